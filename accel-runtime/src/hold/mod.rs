//! Residency. While an array may be newer on the device, a hold owns its borrow, so host code
//! that could see stale contents does not compile.

mod array;
mod group;

pub(crate) use array::Array;
pub use group::{Holds, Mirrors};

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;

use crate::descriptor::Function;
use crate::gpu::Lease;
use crate::layout::Column;
use crate::value::Type;

/// An array's current contents on the device. A stale copy is dropped, never kept.
pub(crate) struct DeviceCopy {
    pub buffer: Lease,
    element: Option<Type>,
    length: usize,
    /// The function whose kernel made the host's contents stale, if one did.
    pub written_by: Option<&'static Function>,
}

// The future of an annotated function contains mirrors, and would lose these through wgpu's types.
// A panic on the device's side fails the device for good, so no broken state is seen afterwards.
impl UnwindSafe for DeviceCopy {}
impl RefUnwindSafe for DeviceCopy {}

/// An array's device copy, apart from any borrow of the array.
#[derive(Default)]
pub struct Mirror {
    /// Dropped by hand, because the drop glue is a call even for `None`, and small calls pay for it.
    pub(crate) copy: ManuallyDrop<Option<Box<DeviceCopy>>>,
    /// The seconds that `auto` reckons to have lost by leaving the array where it is.
    pub(crate) regret: f32,
    pub(crate) local: bool,
}

impl Mirror {
    /// For an array that outlives its hold.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// For an array that dies with its hold, so that dropping the hold need not download.
    #[inline]
    pub fn local() -> Self {
        Self::empty(true)
    }

    #[inline]
    fn empty(local: bool) -> Self {
        Self { copy: ManuallyDrop::new(None), regret: 0.0, local }
    }

    #[cold]
    pub(crate) fn forget_copy(&mut self) {
        *self.copy = None;
    }

    /// A hold that borrows nothing.
    #[inline]
    pub fn idle<'a>(self) -> Hold<'a> {
        self.hold(NonNull::dangling(), 0, None, Borrow::Idle)
    }

    /// Holds an array that kernels only read.
    #[inline]
    pub fn attach<'a, T>(self, array: &'a [T]) -> Hold<'a> {
        self.hold(NonNull::from(array).cast(), array.len(), Type::of::<T>(), Borrow::Shared)
    }

    /// Holds an array that kernels may write.
    #[inline]
    pub fn attach_mut<'a, T>(self, array: &'a mut [T]) -> Hold<'a> {
        let length = array.len();
        self.hold(NonNull::from(array).cast(), length, Type::of::<T>(), Borrow::Unique)
    }

    pub(crate) fn attach_column(self, column: Column<'_>) -> Hold<'_> {
        let Column { placement, element, borrow, .. } = column;
        let first = element.and_then(|ty| NonNull::new(placement.contiguous(ty.size())?));
        let mut hold =
            self.hold(first.unwrap_or(NonNull::dangling()), placement.length(), element, borrow);
        hold.array.is_contiguous = first.is_some();
        hold.array.placement = Some(Box::new(placement));
        hold
    }

    /// Follows a swap of the two arrays. Being local belongs to the variable, and stays.
    #[inline]
    pub fn exchange(a: &mut Mirror, b: &mut Mirror) {
        std::mem::swap(&mut a.copy, &mut b.copy);
        std::mem::swap(&mut a.regret, &mut b.regret);
    }

    #[inline]
    fn hold<'a>(
        mut self,
        first: NonNull<u8>,
        length: usize,
        element: Option<Type>,
        borrow: Borrow,
    ) -> Hold<'a> {
        let differs = |copy: &DeviceCopy| copy.length != length || copy.element != element;
        if borrow != Borrow::Idle && self.copy.as_deref().is_some_and(differs) {
            // It mirrors an array that the variable no longer holds.
            self.forget_copy();
        }
        let array = Array {
            mirror: self,
            first,
            length,
            element,
            borrow,
            placement: None,
            is_contiguous: true,
        };
        Hold { array, borrow: PhantomData }
    }
}

impl Drop for Mirror {
    #[inline]
    fn drop(&mut self) {
        if self.copy.is_some() {
            self.forget_copy();
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Borrow {
    Idle,
    Shared,
    Unique,
}

/// A mirror and, unless idle, the borrow of its array.
pub struct Hold<'a> {
    array: Array,
    /// Not `&mut`, which is not `UnwindSafe`. The signature of `attach_mut` makes it unique.
    borrow: PhantomData<&'a [u8]>,
}

/// A hold as `launch` takes it, with the borrow's own lifetime hidden.
pub struct Held<'h>(pub(crate) &'h mut Array);

impl Hold<'_> {
    /// Whether it borrows nothing.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.array.borrow == Borrow::Idle
    }

    /// The array's length in elements, or zero if idle.
    #[inline]
    pub fn length(&self) -> usize {
        self.array.length
    }

    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.array.is_tracked()
    }

    /// Lends the hold to a launch.
    #[inline]
    pub fn held(&mut self) -> Held<'_> {
        Held(&mut self.array)
    }

    /// Ends the borrow and moves nothing. The same contents must be attached again at once, and
    /// mutably if they were.
    #[inline]
    pub fn detach(mut self) -> Mirror {
        std::mem::take(&mut self.array.mirror)
    }

    /// Ends the borrow so that the host may do anything with the array.
    #[inline]
    pub fn release(mut self) -> Mirror {
        self.array.refresh_host();
        Mirror::empty(self.array.mirror.local)
    }

    /// Ends the borrow so that the host may read the array. The device copy stays.
    #[inline]
    pub fn lend(mut self) -> Mirror {
        self.array.refresh_host();
        if self.array.borrow == Borrow::Unique {
            // On the device it would have cost a download here, which cancels what it has lost.
            self.array.mirror.regret = 0.0;
        }
        self.detach()
    }
}

impl Drop for Hold<'_> {
    #[inline]
    fn drop(&mut self) {
        if !self.array.mirror.local {
            self.array.refresh_host();
        }
    }
}
