//! What one call of an annotated function tells the runtime about its variables.

use std::cell::{Cell, OnceCell};
use std::ops::{Bound, Range, RangeBounds};
use std::ptr::NonNull;
use std::sync::MutexGuard;

use super::calls::Call;
use super::store::{Entry, Keeper, Owner, Store};
use super::twin::unless_unwinding;
use crate::aside::aside;
use crate::lock;
use crate::value::{Type, Value};

/// A variable's number, then the positions of fields. A parameter's number is its position.
pub type Place = &'static [u16];

/// Where the items of a slice lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub(crate) start: usize,
    pub(crate) item: usize,
    pub(crate) count: usize,
}

impl Span {
    /// All of `items`.
    #[inline]
    pub fn of<T>(items: &[T]) -> Self {
        Self { start: items.as_ptr().addr(), item: size_of::<T>(), count: items.len() }
    }

    /// The item at `index`, or none. All of them, if the index was wrongly taken for a `usize`.
    #[inline]
    pub fn at<I>(self, index: &I) -> Self {
        if Type::of::<I>() != Type::of::<usize>() {
            return self;
        }
        let index = Value::of(index).bits() as usize;
        self.part(&(index..=index))
    }

    /// Those of `range` that are there.
    #[inline]
    pub fn part(self, range: &impl RangeBounds<usize>) -> Self {
        let first = if let Bound::Included(&first) = range.start_bound() {
            first.min(self.count)
        } else {
            0
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.count,
        };
        Self {
            start: self.start + first * self.item,
            item: self.item,
            count: end.clamp(first, self.count) - first,
        }
    }

    pub(crate) fn addresses(self) -> Range<usize> {
        self.start..self.start.saturating_add(self.item * self.count)
    }
}

/// What host code does with some items.
#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    /// Only reads them.
    Read,
    /// May read and write them.
    Update,
    /// Assigns a scalar.
    Overwrite,
}

/// Declared first in an annotated function, and never moved. Every method is one test while no
/// array of the outermost call has a twin.
pub struct Frame {
    /// The annotated function that called this one directly, and what it passed.
    pub(super) caller: Option<(NonNull<Frame>, &'static Call)>,
    /// Absent in the outermost frame.
    pub(super) root: Option<NonNull<Frame>>,
    pub(super) depth: usize,
    pub(super) started_in_a_panic: bool,
    /// A bit for each parameter that no longer stands for the caller's variable.
    pub(super) disowned: Cell<u64>,
    /// The call that is being made, until its function takes it.
    pub(super) offered: Cell<Option<&'static Call>>,
    /// The bit of each `Concern` that may have something to do.
    pub(super) news: Cell<u64>,
    /// What host loops have spent on telling the frame since a twin last changed, in plain turns.
    pub(super) idle: Cell<usize>,
    pub(super) store: OnceCell<Keeper>,
}

/// Ends a variable's twins just before the variable.
///
/// It has no lifetime, since rustc's borrow check would take quadratic time over many of them.
pub struct Scope {
    frame: NonNull<Frame>,
    place: Place,
    is_dead: bool,
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        let Self { frame, place, is_dead } = *self;
        // SAFETY: whoever made this saw to it that the frame outlives it.
        let frame = unsafe { frame.as_ref() };
        frame.if_active(|| {
            unless_unwinding(frame.started_in_a_panic, || {
                if is_dead { frame.discard(place) } else { frame.release_places(&[place]) }
            })
        });
    }
}

impl Frame {
    /// A `Vec` on its way into a variable.
    pub const FRESH: Place = &[u16::MAX];
    /// The function's result.
    pub const RESULT: Place = &[u16::MAX - 1];

    #[inline]
    pub(super) fn outermost(&self) -> &Frame {
        // SAFETY: a caller's frame outlives its calls, on the same thread.
        self.root.map_or(self, |root| unsafe { root.as_ref() })
    }

    /// Whether some array may have a twin.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.outermost().store.get().is_some()
    }

    /// Whether no annotated function has called this one.
    #[inline]
    pub fn is_outermost(&self) -> bool {
        self.root.is_none()
    }

    pub(super) fn is_unwinding(&self) -> bool {
        std::thread::panicking() && !self.started_in_a_panic
    }

    pub(super) fn keeper(&self) -> &Keeper {
        self.outermost().store.get_or_init(Keeper::default)
    }

    pub(super) fn store(&self) -> MutexGuard<'_, Store> {
        lock(self.keeper())
    }

    /// In terms of the outermost frames that have the variables.
    pub(super) fn owners(&self, places: &[&[u16]]) -> Vec<Owner> {
        let mut owners = Vec::new();
        for &place in places {
            let passed = self.caller.map(|(frame, call)| {
                let variable = usize::from(place[0]);
                let own = call
                    .arguments
                    .get(variable)
                    .filter(|_| self.disowned.get() >> variable & 1 == 0);
                let fresh = (place[..1] == *Self::RESULT && call.takes_result)
                    .then_some(&[Self::FRESH][..]);
                (frame, own.copied().or(fresh).unwrap_or_default())
            });
            match passed {
                Some((frame, passed @ [_, ..])) => {
                    // SAFETY: as in `outermost`.
                    let mut outer = unsafe { frame.as_ref() }.owners(passed);
                    outer.iter_mut().for_each(|owner| owner.path.extend(&place[1..]));
                    owners.append(&mut outer);
                }
                _ => owners.push(Owner { depth: self.depth, path: place.to_vec() }),
            }
        }
        owners
    }

    #[inline]
    pub(super) fn if_active(&self, work: impl FnOnce()) {
        if self.is_active() {
            aside(work)
        }
    }

    pub(super) fn release_places(&self, places: &[Place]) {
        let owners = self.owners(places);
        self.store().release(|entry| entry.belongs_to(&owners));
    }

    /// Before the value in this place is dropped unread.
    #[inline]
    pub fn discard(&self, place: Place) {
        self.if_active(|| {
            let (owners, mut store) = (self.owners(&[place]), self.store());
            if let [only] = &*owners {
                store.entries.retain(|entry| !entry.owners.iter().all(|own| own.is_under(only)));
            }
            store.release(|entry| entry.belongs_to(&owners));
        });
    }

    /// Before two values change places. The arrays that they own stay where they are.
    #[inline]
    pub fn swap(&self, a: Place, b: Place) {
        self.if_active(|| {
            let (a, b, mut store) = (self.owners(&[a]), self.owners(&[b]), self.store());
            let ([a], [b]) = (&*a, &*b) else {
                return store.release(|entry| entry.belongs_to(&a) || entry.belongs_to(&b));
            };
            let is_above =
                |own: &Owner| [a, b].into_iter().any(|moved| moved.is_under(own) && moved != own);
            store.release(|entry| entry.owners.iter().any(is_above));
            for own in store.entries.iter_mut().flat_map(|entry| &mut entry.owners) {
                if let Some((from, to)) =
                    [(a, b), (b, a)].into_iter().find(|(from, _)| own.is_under(from))
                {
                    *own = Owner {
                        depth: to.depth,
                        path: [&to.path, &own.path[from.path.len()..]].concat(),
                    };
                    self.stir();
                }
            }
        });
    }

    /// Passes on a `Vec` that is moved out of `place`, as the fresh one.
    #[inline]
    pub fn take<T>(&self, place: Place, vec: T) -> T {
        self.swap(place, Self::FRESH);
        vec
    }

    /// Passes on the fresh `Vec`, which is about to replace the value in `place`.
    #[inline]
    pub fn put<T>(&self, place: Place, vec: T) -> T {
        self.discard(place);
        self.swap(Self::FRESH, place);
        // Left only if the place has several owners, and then it has been written back.
        self.discard(Self::FRESH);
        vec
    }

    /// For a variable whose contents die with it, or else for one that borrows them.
    ///
    /// # Safety
    /// The result is dropped before the frame.
    #[inline]
    pub unsafe fn scope(&self, place: Place, is_dead: bool) -> Scope {
        Scope { frame: self.into(), place, is_dead }
    }

    fn leave(&self) {
        let mut store = self.store();
        let is_own = |entry: &Entry| entry.owners.iter().any(|own| own.depth == self.depth);
        // Unwinding has dropped any `Vec` that was on its way.
        let is_loose = |own: &Owner| {
            own.depth == self.depth
                && (own.path == Self::FRESH || own.path == Self::RESULT && self.is_unwinding())
        };
        store.entries.retain(|entry| !entry.owners.iter().any(is_loose));
        store.release(is_own);
        if self.root.is_none() {
            store.region.conclude();
        }
    }
}

impl Drop for Frame {
    #[inline]
    fn drop(&mut self) {
        self.if_active(|| unless_unwinding(self.started_in_a_panic, || self.leave()));
    }
}
