//! Describes a column step by step, from a borrowed sequence down to scalars.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use super::placement::{Axis, Codec, Placement, Row};
use crate::memory::span::{Borrow, Span};
use crate::memory::value::{Type, Value};

/// Values of type `E` somewhere in a borrowed sequence.
pub struct Items<'a, E> {
    placement: Placement,
    borrow: Borrow,
    items: PhantomData<(&'a (), *const E)>,
}

/// Scalars somewhere in a borrowed sequence.
pub struct Column<'a> {
    pub(crate) placement: Placement,
    pub(crate) element: Option<Type>,
    pub(crate) borrow: Borrow,
    lifetime: PhantomData<&'a ()>,
}

fn axis_of<E>(count: usize) -> Axis {
    Axis { count, stride: size_of::<E>() as isize }
}

/// A mirror outlives the borrow that it was made from, and is written back through whichever exposed
/// borrow of that memory is live then.
fn exposed(address: *const u8) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address.expose_provenance())
}

fn row_of<E>(slice: *const [E]) -> Row {
    Row { first: exposed(slice.cast()), length: slice.len() }
}

impl<'a, E> Items<'a, E> {
    fn new(rows: Vec<Row>, axes: Vec<Axis>, borrow: Borrow) -> Self {
        let first = rows.first().map_or(0, |row| row.first.addr());
        let span = Span { start: first, item: size_of::<E>(), count: axes[0].count };
        let placement = Placement {
            span,
            is_inline: true,
            rows: rows.into(),
            offset: 0,
            axes,
            codec: None,
            is_indexed: false,
            is_lost: false,
        };
        Self { placement, borrow, items: PhantomData }
    }

    /// The elements of a slice that kernels only read.
    pub fn shared(slice: &'a [E]) -> Self {
        Self::new(vec![row_of(slice)], vec![axis_of::<E>(slice.len())], Borrow::Shared)
    }

    /// The elements of a slice that kernels may write.
    pub fn unique(slice: &'a mut [E]) -> Self {
        let axes = vec![axis_of::<E>(slice.len())];
        Self::new(vec![row_of(ptr::from_mut(slice))], axes, Borrow::Unique)
    }

    /// The cells of a view, which `describe` gives as its first, its shape and its strides.
    ///
    /// # Safety
    /// Those describe cells that the view borrows.
    pub unsafe fn strided<V: ?Sized>(view: &'a V, describe: fn(&V) -> Grid<'_, *const E>) -> Self {
        Self::grid(describe(view), Borrow::Shared)
    }

    /// # Safety
    /// As for `strided`, and no two cells are one.
    pub unsafe fn strided_mut<V: ?Sized>(
        view: &'a mut V,
        describe: fn(&mut V) -> Grid<'_, *mut E>,
    ) -> Self {
        let (first, shape, strides) = describe(view);
        Self::grid((first, shape, strides), Borrow::Unique)
    }

    fn grid((first, shape, strides): Grid<'_, *const E>, borrow: Borrow) -> Self {
        let axis = |(&count, stride): (&usize, &isize)| Axis {
            count,
            stride: stride.wrapping_mul(size_of::<E>() as isize),
        };
        let mut axes: Vec<_> = shape.iter().zip(strides).map(axis).collect();
        axes.resize(axes.len().max(1), axis_of::<E>(1));
        let mut cells = Self::new(
            vec![Row { first: exposed(first.cast()), length: axes[0].count }],
            axes,
            borrow,
        );
        let reach = |axis: &Axis| axis.stride.wrapping_mul(axis.count.saturating_sub(1) as isize);
        let reaches = cells.placement.axes.iter().map(reach);
        let start =
            first.addr().wrapping_add_signed(reaches.clone().filter(|&bytes| bytes < 0).sum());
        let item = reaches.map(isize::unsigned_abs).sum::<usize>() + size_of::<E>();
        cells.placement.span = Span { start, item, count: 1 };
        (cells.placement.is_indexed, cells.placement.is_inline) = (true, false);
        cells
    }

    fn retyped<F>(&self) -> Items<'a, F> {
        Items { placement: self.placement.clone(), borrow: self.borrow, items: PhantomData }
    }

    /// Each item, or `None` for padding.
    fn each(&self) -> impl Iterator<Item = Option<*mut E>> {
        let count = if self.placement.is_lost { 0 } else { self.placement.items() };
        (0..count).map(|index| Some(self.placement.address(index)?.cast()))
    }

    /// A part that lies at the same place inside each item.
    pub fn field<F>(&self, project: fn(&E) -> &F) -> Items<'a, F> {
        let mut fields = self.retyped();
        let row = self.placement.rows.iter().find(|row| row.length > 0);
        let is_empty = self.placement.is_lost || self.placement.items() == 0;
        let Some(row) = row.filter(|_| !is_empty) else { return fields };
        let item = row.first.wrapping_add(self.placement.offset).cast::<E>();
        // SAFETY: it is the first item of a row that has one, and the borrow is live.
        let field = ptr::from_ref(project(unsafe { &*item }));
        let offset = field.addr().wrapping_sub(item.addr());
        if offset.saturating_add(size_of::<F>()) <= size_of::<E>() {
            fields.placement.offset += offset;
        } else {
            fields.placement.is_lost = true;
        }
        fields
    }

    /// The elements of a slice that each item owns or borrows, for reading.
    pub fn rows<F>(&self, project: fn(&E) -> &[F]) -> Items<'a, F> {
        // SAFETY: the borrow is live.
        self.table(Borrow::Shared, |item| row_of(project(unsafe { &*item })))
    }

    /// Likewise for writing. A second call on the same slices ends the first one's borrow.
    pub fn rows_mut<F>(&self, project: fn(&mut E) -> &mut [F]) -> Items<'a, F> {
        assert!(self.borrow == Borrow::Unique, "accel: bug: rows of shared items are written");
        // SAFETY: the borrow is live and unique.
        self.table(Borrow::Unique, |item| row_of(ptr::from_mut(project(unsafe { &mut *item }))))
    }

    fn table<F>(&self, borrow: Borrow, row: impl Fn(*mut E) -> Row) -> Items<'a, F> {
        let is_lost = self.placement.is_lost || self.placement.is_mostly_padding();
        let padding = Row { first: NonNull::<F>::dangling().as_ptr().cast(), length: 0 };
        let items = self.each().take(if is_lost { 0 } else { usize::MAX });
        let rows: Vec<_> = items.map(|item| item.map_or(padding, &row)).collect();
        let widest = rows.iter().map(|row| row.length).max().unwrap_or(0);
        let mut table = Items::new(rows, vec![axis_of::<F>(widest)], borrow);
        table.placement.is_lost = is_lost;
        (table.placement.span, table.placement.is_inline) = (self.placement.span, false);
        table
    }

    /// The length that rows are padded to.
    pub fn widest(&self) -> usize {
        self.placement.axes[0].count
    }

    /// The length of the shortest row.
    pub fn narrowest(&self) -> usize {
        self.placement.rows.iter().map(|row| row.length).min().unwrap_or(0)
    }

    /// The items themselves. Unless they are scalars, they match no parameter.
    pub fn column(&self) -> Column<'a> {
        let (placement, borrow) = (self.placement.clone(), self.borrow);
        Column { placement, element: Type::of::<E>(), borrow, lifetime: PhantomData }
    }

    /// `parts` scalars of each item, reached through accessors. One that is absent reads as zero.
    pub fn coded<F>(&self, parts: usize, get: Get<E, F>, set: Set<E, F>) -> Column<'a> {
        let mut column = self.retyped::<F>().column();
        // SAFETY: function pointers have one size, and `read` and `write` restore these types.
        let accessors = unsafe {
            [
                std::mem::transmute::<Get<E, F>, fn()>(get),
                std::mem::transmute::<Set<E, F>, fn()>(set),
            ]
        };
        column.placement.is_indexed = true;
        column.placement.codec =
            Some(Codec { parts, accessors, read: read::<E, F>, write: write::<E, F> });
        column
    }
}

impl<'a, E, const N: usize> Items<'a, [E; N]> {
    /// The elements of each array, which the kernel takes to have `count`.
    pub fn elements(&self, count: usize) -> Items<'a, E> {
        let mut elements = self.retyped();
        elements.placement.is_lost |= count != N;
        elements.placement.axes.push(axis_of::<E>(N));
        elements
    }
}

/// A view's first cell, its shape, and its strides in cells.
type Grid<'v, P> = (P, &'v [usize], &'v [isize]);
type Get<E, F> = fn(&E, usize) -> Option<F>;
type Set<E, F> = fn(&mut E, usize, F) -> Option<()>;

/// # Safety
/// `get` is a `Get<E, F>`, and `item` is a live `E`.
unsafe fn read<E, F>(get: fn(), item: *mut u8, part: usize) -> u64 {
    // SAFETY: as the caller vouches.
    let scalar = unsafe { std::mem::transmute::<fn(), Get<E, F>>(get)(&*item.cast(), part) };
    scalar.map_or(0, |scalar| Value::of(&scalar).bits())
}

/// # Safety
/// `set` is a `Set<E, F>`, and `item` is a live `E` that nothing else uses.
unsafe fn write<E, F>(set: fn(), item: *mut u8, part: usize, bits: u64) {
    if let Some(scalar) = Value::from_bits::<F>(bits) {
        // SAFETY: as the caller vouches.
        unsafe { std::mem::transmute::<fn(), Set<E, F>>(set)(&mut *item.cast(), part, scalar) };
    }
}
