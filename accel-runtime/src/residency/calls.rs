//! Calls from one annotated function to another, whose parameters then stand for the caller's variables.

use std::cell::{Cell, OnceCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::places::Call;
use super::{DataRegion, Place};
use crate::support::aside::aside;
use crate::support::{attention, lock};

thread_local! {
    /// The data region whose call is about to start.
    static CALLER: Cell<Option<NonNull<DataRegion>>> = const { Cell::new(None) };
}

/// Gives the one that it replaces.
#[inline]
fn set_caller(caller: Option<NonNull<DataRegion>>) -> Option<NonNull<DataRegion>> {
    attention::set_offered(caller.is_some());
    CALLER.replace(caller)
}

/// Lasts for one call, or for the evaluation of one argument.
pub struct Offer<'f> {
    own: Option<(&'f DataRegion, &'static Call, Option<&'static Call>)>,
    earlier: Option<NonNull<DataRegion>>,
}

/// Keeps the functions that an argument calls from taking the offer.
#[inline]
pub fn pause() -> Offer<'static> {
    Offer { own: None, earlier: set_caller(None) }
}

/// Ends the offer once `value` has been evaluated.
#[inline(always)]
pub fn after<T>(offer: Offer<'_>, value: T) -> T {
    if let Some((region, call, _)) = offer.own.filter(|own| own.0.is_active()) {
        aside(move || region.after_call(call));
    }
    value
}

impl Drop for Offer<'_> {
    #[inline]
    fn drop(&mut self) {
        set_caller(self.earlier);
        if let Some((region, call, earlier)) = self.own {
            region.offered.set(earlier);
            if call.takes_result {
                region.if_active(move || region.drop_lost_result());
            }
        }
    }
}

impl DataRegion {
    /// The first thing that an annotated function does.
    #[inline(always)]
    pub fn enter(function: u64) -> Self {
        let mut region = Self {
            caller: None,
            outermost: None,
            depth: 0,
            started_in_a_panic: std::thread::panicking(),
            disowned: Cell::new(0),
            offered: Cell::new(None),
            news: Cell::new(0),
            quiet_calls: Cell::default(),
            idle: Cell::new(0),
            table: ManuallyDrop::new(OnceCell::new()),
        };
        if attention::is_offered() {
            region.take_offer(function);
        }
        region
    }

    #[inline]
    fn take_offer(&mut self, function: u64) {
        // SAFETY: it is set only while an `Offer` borrows the data region.
        let Some(outer) = CALLER.get().map(|region| unsafe { region.as_ref() }) else { return };
        let Some(call) = outer.offered.get().filter(|call| call.callee == function) else { return };
        outer.offered.set(None);
        set_caller(None);
        self.caller = Some((outer.into(), call));
        (self.outermost, self.depth) = (Some(outer.outermost().into()), outer.depth + 1);
        self.news.set(if outer.is_active() && !outer.is_quiet(call) { u64::MAX } else { 0 });
    }

    /// Whether the callee gets no array with a mirror. A helper in a hot loop then has nothing to tell.
    #[inline(never)]
    fn is_quiet(&self, call: &'static Call) -> bool {
        let mut known = self.quiet_calls.get();
        if known.iter().flatten().any(|&other| std::ptr::eq(other, call)) {
            return true;
        }
        let roots = self.roots(&call.arguments.concat());
        let is_quiet = !self.table().entries.iter().any(|entry| entry.belongs_to(&roots));
        if is_quiet {
            known.rotate_right(1);
            known[0] = Some(call);
            self.quiet_calls.set(known);
        }
        is_quiet
    }

    /// Before the arguments of a call.
    ///
    /// # Safety
    /// The arguments point to those places, and nothing but the callee is called before `after`.
    #[inline]
    pub unsafe fn offer(&self, call: &'static Call) -> Offer<'_> {
        Offer {
            own: Some((self, call, self.offered.replace(Some(call)))),
            earlier: set_caller(Some(self.into())),
        }
    }

    fn drop_lost_result(&self) {
        if self.is_unwinding() {
            self.discard(Self::FRESH);
        }
    }

    #[cold]
    fn after_call(&self, call: &Call) {
        if self.offered.get().is_some() {
            let roots = self.roots(&call.arguments.concat());
            let mut table = self.table();
            let is_current = table
                .entries
                .iter()
                .all(|entry| !entry.belongs_to(&roots) || lock(&entry.mirror).newer.is_empty());
            assert!(
                is_current,
                "accel: bug: a function that was taken for annotated is not, and saw stale data"
            );
            table.release(|entry| entry.belongs_to(&roots));
        }
    }

    /// For a parameter that the function cannot follow, or may point elsewhere.
    #[inline]
    pub fn disown(&self, parameter: Place) {
        self.if_active(move || self.release_places(&[parameter]));
        self.disowned.update(|bits| bits | 1u64.unbounded_shl(parameter[0].into()));
    }

    /// Tells the optimiser that what a `&mut` parameter points to may be written back.
    #[inline]
    pub fn expose<T: ?Sized>(&self, parameter: &mut T) {
        if self.is_active() {
            std::hint::black_box(std::ptr::from_mut(parameter).expose_provenance());
        }
    }

    /// Takes a shared parameter, and gives the reference that the function must use in its place.
    ///
    /// The optimiser takes what it reads through the parameter to be constant, and a write-back may
    /// still change it. It knows nothing of the pointer that this gives, but for the same address.
    #[inline]
    pub fn reborrow<'a, T: ?Sized>(&self, parameter: &'a T) -> &'a T {
        if !self.is_active() {
            return parameter;
        }
        let pointer = std::ptr::from_ref(parameter);
        pointer.expose_provenance();
        // SAFETY: it is the parameter.
        unsafe { &*std::hint::black_box(pointer) }
    }
}
