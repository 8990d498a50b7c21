//! What one call of an annotated function tells the runtime about its variables.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::MutexGuard;

use super::mirror::unless_unwinding;
use super::places::{Call, Place};
use super::present_table::{AllocationRoot, Entry, PresentTable, SharedTable};
use crate::support::aside::aside;
use crate::support::lock;

/// Declared first in an annotated function, and never moved. Every method is one test while no
/// array of the outermost call has a mirror.
pub struct DataRegion {
    /// The annotated function that called this one directly, and what it passed.
    pub(super) caller: Option<(NonNull<DataRegion>, &'static Call)>,
    /// Absent in the outermost data region.
    pub(super) outermost: Option<NonNull<DataRegion>>,
    pub(super) depth: usize,
    pub(super) started_in_a_panic: bool,
    /// A bit for each parameter that no longer stands for the caller's variable.
    pub(super) disowned: Cell<u64>,
    /// The call that is being made, until its function takes it.
    pub(super) offered: Cell<Option<&'static Call>>,
    /// The bit of each `Concern` that may have something to do.
    pub(super) news: Cell<u64>,
    /// The latest calls whose arguments have no mirrors, since a mirror last changed.
    pub(super) quiet_calls: Cell<[Option<&'static Call>; 6]>,
    /// What host loops have spent on telling the data region since a mirror last changed, in plain turns.
    pub(super) idle: Cell<usize>,
    /// Dropped by `leave`, since rustc would copy the code for that into each crate.
    pub(super) table: ManuallyDrop<OnceCell<SharedTable>>,
}

/// Ends a variable's mirrors just before the variable.
///
/// It has no lifetime, since rustc's borrow check would take quadratic time over many of them.
pub struct Scope {
    region: NonNull<DataRegion>,
    place: Place,
    is_dead: bool,
}

impl Drop for Scope {
    #[inline]
    fn drop(&mut self) {
        let Self { region, place, is_dead } = *self;
        // SAFETY: whoever made this saw to it that the data region outlives it.
        let region = unsafe { region.as_ref() };
        region.if_active(move || region.end_scope(place, is_dead));
    }
}

impl DataRegion {
    /// A `Vec` on its way into a variable.
    pub const FRESH: Place = &[u16::MAX];
    /// The function's result.
    pub const RESULT: Place = &[u16::MAX - 1];

    #[inline]
    pub(super) fn outermost(&self) -> &DataRegion {
        // SAFETY: a caller's data region outlives its calls, on the same thread.
        self.outermost.map_or(self, |outermost| unsafe { outermost.as_ref() })
    }

    /// Whether some array may have a mirror.
    #[inline]
    pub fn is_active(&self) -> bool {
        self.outermost().table.get().is_some()
    }

    /// Whether no annotated function has called this one.
    #[inline]
    pub fn is_outermost(&self) -> bool {
        self.outermost.is_none()
    }

    /// After a mirror has come or changed.
    pub(super) fn stir(&self) {
        // SAFETY: a caller's data region outlives its calls, on the same thread.
        let outer =
            |region: &&DataRegion| region.caller.map(|(outer, _)| unsafe { outer.as_ref() });
        for region in std::iter::successors(Some(self), outer) {
            region.news.set(u64::MAX);
            region.quiet_calls.take();
            region.idle.set(0);
        }
    }

    pub(super) fn is_unwinding(&self) -> bool {
        std::thread::panicking() && !self.started_in_a_panic
    }

    pub(super) fn shared_table(&self) -> &SharedTable {
        self.outermost().table.get_or_init(SharedTable::default)
    }

    pub(super) fn table(&self) -> MutexGuard<'_, PresentTable> {
        lock(self.shared_table())
    }

    /// In terms of the outermost data regions that have the variables.
    pub(super) fn roots(&self, places: &[&[u16]]) -> Vec<AllocationRoot> {
        let mut roots = Vec::new();
        for &place in places {
            let passed = self.caller.map(|(region, call)| {
                let variable = usize::from(place[0]);
                let own = call
                    .arguments
                    .get(variable)
                    .filter(|_| self.disowned.get() >> variable & 1 == 0);
                let fresh = (place[..1] == *Self::RESULT && call.takes_result)
                    .then_some(&[Self::FRESH][..]);
                (region, own.copied().or(fresh).unwrap_or_default())
            });
            match passed {
                Some((region, passed @ [_, ..])) => {
                    // SAFETY: as in `outermost`.
                    let mut outer = unsafe { region.as_ref() }.roots(passed);
                    outer.iter_mut().for_each(|root| root.path.extend(&place[1..]));
                    roots.append(&mut outer);
                }
                _ => roots.push(AllocationRoot { depth: self.depth, path: place.to_vec() }),
            }
        }
        roots
    }

    #[inline]
    pub(super) fn if_active(&self, work: impl FnOnce()) {
        if self.is_active() {
            aside(work)
        }
    }

    pub(super) fn release_places(&self, places: &[Place]) {
        let roots = self.roots(places);
        self.table().release(|entry| entry.belongs_to(&roots));
    }

    fn end_scope(&self, place: Place, is_dead: bool) {
        unless_unwinding(self.started_in_a_panic, || {
            if is_dead { self.discard(place) } else { self.release_places(&[place]) }
        })
    }

    /// Before the value in this place is dropped unread.
    pub(super) fn discard(&self, place: Place) {
        let (roots, mut table) = (self.roots(&[place]), self.table());
        if let Some(only) = only(&roots) {
            table.entries.retain(|entry| !entry.roots.iter().all(|own| own.is_under(only)));
        }
        table.release(|entry| entry.belongs_to(&roots));
    }

    /// Before two values change places. The arrays that they own stay where they are.
    #[inline]
    pub fn swap(&self, a: Place, b: Place) {
        self.if_active(move || self.swap_roots(a, b));
    }

    fn swap_roots(&self, a: Place, b: Place) {
        let is_fresh = a == Self::FRESH || b == Self::FRESH;
        let (a, b, mut table) = (self.roots(&[a]), self.roots(&[b]), self.table());
        let Some((a, b)) = only(&a).zip(only(&b)) else {
            if is_fresh {
                return table.release(|entry| entry.belongs_to(&a) || entry.belongs_to(&b));
            }
            table.share_roots(&a, &b);
            return self.stir();
        };
        let is_above = |own: &AllocationRoot| {
            [a, b].into_iter().any(|moved| moved.is_under(own) && moved != own)
        };
        table.release(|entry| entry.roots.iter().any(is_above));
        for own in table.entries.iter_mut().flat_map(|entry| &mut entry.roots) {
            if let Some((from, to)) =
                [(a, b), (b, a)].into_iter().find(|(from, _)| own.is_under(from))
            {
                *own = AllocationRoot {
                    depth: to.depth,
                    path: [&to.path, &own.path[from.path.len()..]].concat(),
                };
                self.stir();
            }
        }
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
        self.if_active(move || self.put_fresh(place));
        vec
    }

    fn put_fresh(&self, place: Place) {
        self.discard(place);
        self.swap_roots(Self::FRESH, place);
        // Left only if the place has several allocation roots, and then it has been written back.
        self.discard(Self::FRESH);
    }

    /// For a variable whose contents die with it, or else for one that borrows them.
    ///
    /// # Safety
    /// The result is dropped before the data region.
    #[inline]
    pub unsafe fn scope(&self, place: Place, is_dead: bool) -> Scope {
        Scope { region: self.into(), place, is_dead }
    }

    fn leave(&mut self) {
        let table = self.table.take().unwrap_or_else(|| self.shared_table().clone());
        unless_unwinding(self.started_in_a_panic, || self.release_own(&mut lock(&table)));
    }

    fn release_own(&self, table: &mut PresentTable) {
        let is_own = |entry: &Entry| entry.roots.iter().any(|own| own.depth == self.depth);
        // Unwinding has dropped any `Vec` that was on its way.
        let is_loose = |own: &AllocationRoot| {
            own.depth == self.depth
                && (own.path == Self::FRESH || own.path == Self::RESULT && self.is_unwinding())
        };
        table.entries.retain(|entry| !entry.roots.iter().any(is_loose));
        table.release(is_own);
        if self.outermost.is_none() {
            table.account.conclude();
        }
    }
}

/// The root, if these stand for just one value.
fn only(roots: &[AllocationRoot]) -> Option<&AllocationRoot> {
    roots.first().filter(|first| roots.len() == 1 && first.level() == 0)
}

impl Drop for DataRegion {
    #[inline]
    fn drop(&mut self) {
        if self.is_active() {
            aside(move || self.leave());
        }
    }
}
