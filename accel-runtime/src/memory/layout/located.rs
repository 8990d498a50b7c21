//! The work behind [`Items`](super::Items), with the items' type erased, so that no user's crate compiles it.

use std::mem::ManuallyDrop;
use std::ptr;

use super::placement::{Axis, Placement, Row};
use crate::memory::span::{Borrow, Span};

/// Items of some type in a borrowed sequence.
pub(super) struct Located {
    /// Dropped by hand, since rustc would copy the code for that into each crate.
    pub placement: ManuallyDrop<Placement>,
    pub borrow: Borrow,
}

impl Drop for Located {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { ManuallyDrop::drop(&mut self.placement) }
    }
}

/// A mirror outlives the borrow that it was made from, and is written back through whichever exposed
/// borrow of that memory is live then.
fn exposed(Row { first, length }: Row) -> Row {
    Row { first: ptr::with_exposed_provenance_mut(first.expose_provenance()), length }
}

fn axis(count: usize, size: usize) -> Axis {
    Axis { count, stride: size as isize }
}

fn placement(rows: Vec<Row>, axes: Vec<Axis>, size: usize) -> Placement {
    let first = rows.first().map_or(0, |row| row.first.addr());
    Placement {
        span: Span { start: first, item: size, count: axes[0].count },
        is_inline: true,
        rows: rows.into(),
        offset: 0,
        axes,
        codec: None,
        is_indexed: false,
        is_lost: false,
    }
}

/// A slice whose items have `size` bytes.
pub(super) fn of_slice(row: Row, size: usize) -> Placement {
    Placement { is_indexed: false, ..Placement::packed(exposed(row).first, row.length, size) }
}

impl Located {
    fn new(placement: Placement, borrow: Borrow) -> Self {
        Self { placement: ManuallyDrop::new(placement), borrow }
    }

    fn copy(&self) -> Self {
        Self::new(Placement::clone(&self.placement), self.borrow)
    }

    pub fn slice(row: Row, size: usize, borrow: Borrow) -> Self {
        Self::new(of_slice(row, size), borrow)
    }

    /// The strides are in cells.
    pub fn grid(
        first: *mut u8,
        (shape, strides): (&[usize], &[isize]),
        size: usize,
        borrow: Borrow,
    ) -> Self {
        let in_bytes = |(&count, stride): (&usize, &isize)| Axis {
            count,
            stride: stride.wrapping_mul(size as isize),
        };
        let mut axes: Vec<_> = shape.iter().zip(strides).map(in_bytes).collect();
        axes.resize(axes.len().max(1), axis(1, size));
        let reach = |axis: &Axis| axis.stride.wrapping_mul(axis.count.saturating_sub(1) as isize);
        let reaches = axes.iter().map(reach);
        let start =
            first.addr().wrapping_add_signed(reaches.clone().filter(|&bytes| bytes < 0).sum());
        let span =
            Span { start, item: reaches.map(isize::unsigned_abs).sum::<usize>() + size, count: 1 };
        let cells = placement(vec![exposed(Row { first, length: axes[0].count })], axes, size);
        Self::new(Placement { span, is_indexed: true, is_inline: false, ..cells }, borrow)
    }

    /// `project` gets a live item of `size` bytes, and gives the address of a part of `part_size` bytes.
    pub fn field(&self, [size, part_size]: [usize; 2], project: &dyn Fn(*mut u8) -> usize) -> Self {
        let mut fields = self.copy();
        let row = self.placement.rows.iter().find(|row| row.length > 0);
        let is_empty = self.placement.is_lost || self.placement.items() == 0;
        let Some(row) = row.filter(|_| !is_empty) else { return fields };
        let item = row.first.wrapping_add(self.placement.offset);
        let offset = project(item).wrapping_sub(item.addr());
        if offset.saturating_add(part_size) <= size {
            fields.placement.offset += offset;
        } else {
            fields.placement.is_lost = true;
        }
        fields
    }

    /// `project` gets each live item. `padding` is an empty row, aligned for elements of `size` bytes.
    pub fn rows(
        &self,
        padding: Row,
        size: usize,
        borrow: Borrow,
        project: &dyn Fn(*mut u8) -> Row,
    ) -> Self {
        assert!(
            borrow == Borrow::Shared || self.borrow == Borrow::Unique,
            "accel: bug: rows of shared items are written"
        );
        let is_lost = self.placement.is_lost || self.placement.is_mostly_padding();
        let items = (0..if is_lost { 0 } else { self.placement.items() })
            .map(|at| self.placement.address(at));
        let rows: Vec<_> =
            items.map(|item| item.map_or(padding, |item| exposed(project(item)))).collect();
        let widest = rows.iter().map(|row| row.length).max().unwrap_or(0);
        let table = placement(rows, vec![axis(widest, size)], size);
        Self::new(
            Placement { span: self.placement.span, is_inline: false, is_lost, ..table },
            borrow,
        )
    }

    /// Each item is an array of `length` elements of `size` bytes, and is taken to have `count`.
    pub fn elements(&self, length: usize, size: usize, count: usize) -> Self {
        let mut elements = self.copy();
        elements.placement.is_lost |= count != length;
        elements.placement.axes.push(axis(length, size));
        elements
    }

    pub fn widest(&self) -> usize {
        self.placement.axes[0].count
    }

    pub fn narrowest(&self) -> usize {
        self.placement.rows.iter().map(|row| row.length).min().unwrap_or(0)
    }
}
