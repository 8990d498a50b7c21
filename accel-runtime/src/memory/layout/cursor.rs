//! How a kernel on rayon reaches a column that is not a plain slice.

use super::placement::{Placement, Row};
use crate::memory::value::Value;

/// A column of `T` whose rows have `AXES` axes, small enough to live in registers.
pub struct Cursor<'a, T, const AXES: usize> {
    placement: &'a Placement,
    rows: &'a [Row],
    offset: usize,
    strides: [isize; AXES],
    /// The first row's first item, and whether all follow it in order.
    first: *mut T,
    is_contiguous: bool,
}

impl<'a, T, const AXES: usize> Cursor<'a, T, AXES> {
    /// A kernel that only goes by index passes no axes.
    #[inline]
    pub fn new(placement: &'a Placement) -> Self {
        Self {
            placement,
            rows: &placement.rows,
            offset: placement.offset,
            strides: std::array::from_fn(|axis| placement.axes[axis].stride),
            first: placement.first().cast(),
            is_contiguous: placement.contiguous(size_of::<T>()).is_some(),
        }
    }

    #[inline(always)]
    fn distance(&self, position: [usize; AXES]) -> isize {
        let steps = position.into_iter().zip(self.strides);
        steps
            .fold(0, |sum, (steps, stride)| sum.wrapping_add((steps as isize).wrapping_mul(stride)))
    }

    /// The item at this position in the only row.
    #[inline(always)]
    pub fn at(&self, position: [usize; AXES]) -> *mut T {
        self.first.wrapping_byte_offset(self.distance(position))
    }

    /// # Safety
    /// The row exists.
    #[inline(always)]
    pub unsafe fn in_row(&self, row: usize, position: [usize; AXES]) -> *mut T {
        // SAFETY: as the caller vouches.
        let row = unsafe { self.rows.get_unchecked(row) };
        row.first.wrapping_add(self.offset).wrapping_offset(self.distance(position)).cast()
    }

    /// The item with this index in the packed column, which is not padding.
    #[inline(always)]
    pub fn find(&self, index: usize) -> *mut T {
        if self.is_contiguous {
            return self.first.wrapping_add(index);
        }
        self.placement.address(index).unwrap_or(std::ptr::null_mut()).cast()
    }

    /// # Safety
    /// The column is coded or packed and holds `T`, its borrow is live, and the index is inside it.
    #[inline]
    pub unsafe fn get(&self, index: usize) -> T {
        // SAFETY: as the caller vouches.
        unsafe {
            if self.is_contiguous {
                return self.first.add(index).read();
            }
            let bits = self.placement.decode(self.placement.codec.unwrap_unchecked(), index);
            Value::from_bits(bits).unwrap_unchecked()
        }
    }

    /// # Safety
    /// As for `get`. The borrow is unique, and nothing else uses the item.
    #[inline]
    pub unsafe fn set(&self, index: usize, scalar: T) {
        // SAFETY: as the caller vouches.
        unsafe {
            if self.is_contiguous {
                return self.first.add(index).write(scalar);
            }
            let codec = self.placement.codec.unwrap_unchecked();
            self.placement.encode(codec, index, Value::of(&scalar).bits());
        }
    }
}
