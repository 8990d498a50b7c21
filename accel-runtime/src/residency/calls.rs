//! Calls from one annotated function to another, whose parameters then stand for the caller's variables.
//!
//! A function may not write to a shared slice that it was given, even to bring it up to date. Where
//! its host code needs such a slice while it is newer on the device, it gets a copy.

use std::alloc::Layout;
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;

use super::store::Owner;
use super::{Frame, Place, Span};
use crate::lock;

thread_local! {
    /// The frame whose call is about to start.
    static CALLER: Cell<Option<NonNull<Frame>>> = const { Cell::new(None) };
}

/// A call of an annotated function.
pub struct Call {
    /// A hash of the function's name.
    pub callee: u64,
    /// For each of up to 64 arguments, the places that it may point to. None if it is not passed on.
    pub arguments: &'static [&'static [Place]],
    /// Whether a returned `Vec` goes straight into a variable.
    pub takes_result: bool,
}

/// A frame's frozen slices, and its copies of them.
#[derive(Default)]
pub(super) struct Shown {
    pub frozen: usize,
    /// One for each slice that has been copied, by the slice's addresses.
    pub copies: Vec<(std::ops::Range<usize>, Vec<u128>)>,
}

/// Lasts for one call, or for the evaluation of one argument.
pub struct Offer<'f> {
    own: Option<(&'f Frame, &'static Call, Option<&'static Call>)>,
    earlier: Option<NonNull<Frame>>,
}

/// Keeps the functions that an argument calls from taking the offer.
#[inline]
pub fn pause() -> Offer<'static> {
    Offer { own: None, earlier: CALLER.take() }
}

/// Ends the offer once `value` has been evaluated.
#[inline(always)]
pub fn after<T>(offer: Offer<'_>, value: T) -> T {
    if let Some((frame, call, _)) = offer.own.filter(|own| own.0.is_active()) {
        frame.after_call(call);
    }
    value
}

impl Drop for Offer<'_> {
    #[inline]
    fn drop(&mut self) {
        CALLER.set(self.earlier);
        if let Some((frame, call, earlier)) = self.own {
            frame.offered.set(earlier);
            if call.takes_result && frame.is_active() && frame.is_unwinding() {
                frame.discard(Frame::FRESH);
            }
        }
    }
}

impl Frame {
    /// The first thing that an annotated function does.
    #[inline]
    pub fn enter(function: u64) -> Self {
        // SAFETY: it is set only while an `Offer` borrows the frame.
        let outer = CALLER.get().map(|frame| unsafe { frame.as_ref() });
        let caller = outer.and_then(|frame| {
            Some((frame, frame.offered.get().filter(|call| call.callee == function)?))
        });
        caller.inspect(|(frame, _)| frame.offered.set(None));
        Self {
            caller: caller.map(|(frame, call)| (frame.into(), call)),
            root: caller.map(|(frame, _)| frame.outermost().into()),
            depth: caller.map_or(0, |(frame, _)| frame.depth + 1),
            started_in_a_panic: std::thread::panicking(),
            disowned: Cell::new(0),
            offered: Cell::new(None),
            was_shown: Cell::new(false),
            store: OnceCell::new(),
            shown: Cell::new(None),
        }
    }

    /// Before the arguments of a call.
    ///
    /// # Safety
    /// The arguments point to those places, and nothing but the callee is called before `after`.
    #[inline]
    pub unsafe fn offer(&self, call: &'static Call) -> Offer<'_> {
        Offer {
            own: Some((self, call, self.offered.replace(Some(call)))),
            earlier: CALLER.replace(Some(self.into())),
        }
    }

    #[cold]
    fn after_call(&self, call: &Call) {
        if self.offered.get().is_some() {
            let owners = self.owners(&call.arguments.concat());
            let mut store = self.store();
            let is_current = store
                .entries
                .iter()
                .all(|entry| !entry.belongs_to(&owners) || lock(&entry.twin).newer.is_empty());
            assert!(
                is_current,
                "accel: bug: a function that was taken for annotated is not, and saw stale data"
            );
            store.release(|entry| entry.belongs_to(&owners));
        }
        // Or it would be downloaded again for every call.
        if self.was_shown.take() {
            call.arguments.iter().for_each(|places| self.lend(places));
        }
    }

    /// For a parameter that the function cannot follow, or may point elsewhere.
    #[inline]
    pub fn disown(&self, parameter: Place) {
        self.release(&[parameter]);
        self.disowned.update(|bits| bits | 1u64.unbounded_shl(parameter[0].into()));
    }

    /// Tells the optimiser that what a `&mut` parameter points to may be written back.
    #[inline]
    pub fn expose<T: ?Sized>(&self, parameter: &mut T) {
        if self.is_active() {
            std::hint::black_box(std::ptr::from_mut(parameter).expose_provenance());
        }
    }

    /// Takes a shared slice parameter, and gives it back or an up-to-date copy.
    ///
    /// # Safety
    /// As for `show`.
    #[inline]
    pub unsafe fn freeze<'a, T>(
        &self,
        parameter: Place,
        slice: &'a [T],
        is_used_on_host: bool,
    ) -> &'a [T] {
        if self.is_active() && self.note_frozen(parameter, Span::of(slice), is_used_on_host) {
            // SAFETY: passed on from the caller.
            unsafe { self.show(&[parameter], slice) }
        } else {
            slice
        }
    }

    /// True if it needs a copy.
    #[cold]
    fn note_frozen(&self, parameter: Place, span: Span, is_used_on_host: bool) -> bool {
        let (owners, addresses, mut store) =
            (self.owners(&[parameter]), span.addresses(), self.store());
        let newer = store.entries.iter().filter(|entry| {
            let twin = lock(&entry.twin);
            entry.belongs_to(&owners)
                && twin.newer.count(&twin.host.placement.indices_at(&addresses)) > 0
        });
        // A kernel can read it in place only if one twin has all of it.
        let is_whole = newer
            .map(|entry| {
                entry.addresses.start <= addresses.start && addresses.end <= entry.addresses.end
            })
            .min();
        if is_whole.is_some() {
            let mut shown = self.shown.take().unwrap_or_default();
            shown.frozen += 1;
            self.shown.set(Some(shown));
            store.frozen.push(addresses);
        }
        is_whole.is_some_and(|is_whole| is_used_on_host || !is_whole)
    }

    /// The slice, or an up-to-date copy if it is frozen.
    ///
    /// # Safety
    /// The result is not used after this frame. A caller lets a slice be newer on the device only if
    /// its items are plain numbers and the callee's signature lets no borrow of it escape.
    #[inline]
    pub unsafe fn show<'a, T>(&self, places: &[Place], slice: &'a [T]) -> &'a [T] {
        let copy = self.is_active().then(|| {
            self.copy_of(
                &self.owners(places),
                Span::of(slice),
                slice.as_ptr().cast(),
                Layout::for_value(slice),
            )
        });
        // SAFETY: the copy is aligned and has the same items, or newer ones, and lives as long as the frame.
        copy.flatten()
            .map_or(slice, |first| unsafe { std::slice::from_raw_parts(first.cast(), slice.len()) })
    }

    #[cold]
    fn copy_of(
        &self,
        owners: &[Owner],
        span: Span,
        first: *const u8,
        layout: Layout,
    ) -> Option<*const u8> {
        let (addresses, mut store) = (span.addresses(), self.store());
        (!store.write_back(owners, &addresses)).then_some(())?;
        let aligned = |words: *const u128| {
            words.cast::<u8>().map_addr(|address| address.next_multiple_of(layout.align()))
        };
        let shown = self.shown.take();
        let known = shown
            .iter()
            .flat_map(|shown| &shown.copies)
            .find(|copy| copy.0 == addresses)
            .map(|copy| aligned(copy.1.as_ptr()));
        self.shown.set(shown);
        if known.is_some() {
            return known;
        }
        let mut words = Vec::<u128>::with_capacity((layout.size() + layout.align()).div_ceil(16));
        let start = aligned(words.as_mut_ptr()).cast_mut();
        // SAFETY: the slice is borrowed, and the new room is large enough.
        unsafe { start.copy_from_nonoverlapping(first, layout.size()) };
        for entry in store
            .entries
            .iter()
            .filter(|entry| entry.overlaps(&addresses) && entry.belongs_to(owners))
        {
            let twin = lock(&entry.twin);
            let (offset, copy) = twin.host.moved(&addresses, start);
            twin.copy_newer(offset, &copy);
        }
        let mut shown = self.shown.take().unwrap_or_default();
        shown.copies.push((addresses, words));
        self.shown.set(Some(shown));
        // SAFETY: as in `outermost`.
        self.caller.inspect(|(frame, _)| unsafe { frame.as_ref() }.was_shown.set(true));
        Some(start)
    }
}
