//! Memory for a task's own arrays. Each starts on a cache line, so that no vector straddles two.

use std::alloc::{self, Layout};

/// For an array on the stack.
#[repr(align(64))]
pub struct Aligned<T> {
    /// The array.
    pub items: T,
}

/// Bytes on the heap, for an array that is too large for the stack.
pub struct Buffer(*mut u8, Layout);

impl Buffer {
    /// Its contents are unset, unless it `is_zeroed`. Inlined, so that the optimiser knows that it overlaps nothing.
    #[inline(always)]
    pub fn new(bytes: usize, is_zeroed: bool) -> Self {
        let Ok(layout) = Layout::from_size_align(bytes.max(1), align_of::<Aligned<()>>()) else {
            too_large()
        };
        // SAFETY: the size is not zero.
        let first =
            unsafe { if is_zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        if first.is_null() { alloc::handle_alloc_error(layout) } else { Self(first, layout) }
    }

    /// Its first byte.
    #[inline(always)]
    pub fn first(&self) -> *mut u8 {
        self.0
    }

    /// # Safety
    /// It is zeroed, `T` is made of scalars, and so many fit.
    #[inline(always)]
    pub(super) unsafe fn items<T>(&mut self, count: usize) -> &mut [T] {
        // SAFETY: as the caller vouches. Zero is a valid scalar, and none needs more alignment.
        unsafe { std::slice::from_raw_parts_mut(self.0.cast(), count) }
    }
}

#[inline(never)]
fn too_large() -> ! {
    unreachable!("accel: bug: a task's array is too large")
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it was allocated so.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}
