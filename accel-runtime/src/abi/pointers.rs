//! The memory that a kernel reaches through the user's raw pointers.

use std::ptr;

use crate::memory::layout::Column;
use crate::memory::span::Borrow;

/// So many elements from `first` on. None, unless that could be a slice.
#[inline]
pub fn pointee<T>(first: *const T, length: i64) -> *mut [T] {
    let fits = |length: &usize| {
        length.checked_mul(size_of::<T>()).is_some_and(|bytes| isize::try_from(bytes).is_ok())
    };
    match usize::try_from(length).ok().filter(fits) {
        Some(length @ 1..) if !first.is_null() && first.is_aligned() => {
            ptr::slice_from_raw_parts_mut(first.cast_mut(), length)
        }
        _ => ptr::slice_from_raw_parts_mut(ptr::dangling_mut(), 0),
    }
}

/// Whether each of these got a length. A kernel would fail at its first access to one that did not.
pub fn are_known(pointees: &[Column<'_>]) -> bool {
    pointees.iter().all(|column| column.placement().length() > 0)
}

/// Whether no column that is written shares a scalar with another, as the borrow checker shows for slices.
pub fn are_apart(columns: &[Column<'_>]) -> bool {
    let placements: Vec<_> = columns.iter().map(Column::placement).collect();
    let is_written = |at: usize| columns[at].borrow == Borrow::Unique;
    (0..columns.len()).all(|a| {
        (0..a).all(|b| {
            !(is_written(a) || is_written(b)) || placements[a].is_apart_from(&placements[b])
        })
    })
}
