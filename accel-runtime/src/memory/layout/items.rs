//! Describes a column step by step, from a borrowed sequence down to scalars.

use std::marker::PhantomData;
use std::ptr;

use super::located::{self, Located};
use super::placement::{Codec, Placement, Row};
use crate::memory::span::Borrow;
use crate::memory::value::{Type, Value};

/// Values of type `E` somewhere in a borrowed sequence.
pub struct Items<'a, E>(Located, PhantomData<(&'a (), *const E)>);

/// Scalars somewhere in a borrowed sequence. It owns nothing, so the code around a launch drops nothing.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    cells: Cells<'a>,
    pub(crate) element: Option<Type>,
    pub(crate) borrow: Borrow,
}

#[derive(Clone, Copy)]
enum Cells<'a> {
    /// With the size of an item.
    Slice(Row, usize),
    Placed(&'a Placement),
    Coded(&'a Placement, Codec),
}

#[inline(always)]
fn row_of<E>(slice: *const [E]) -> Row {
    Row { first: slice as *mut u8, length: slice.len() }
}

impl<'a> Column<'a> {
    /// A slice that kernels only read. Unless its elements are scalars, it matches no parameter.
    #[inline]
    pub fn shared<E>(slice: &'a [E]) -> Self {
        let cells = Cells::Slice(row_of(slice), size_of::<E>());
        Self { cells, element: Type::of::<E>(), borrow: Borrow::Shared }
    }

    /// One that they may write.
    #[inline]
    pub fn unique<E>(slice: &'a mut [E]) -> Self {
        let cells = Cells::Slice(row_of(&raw mut *slice), size_of::<E>());
        Self { cells, element: Type::of::<E>(), borrow: Borrow::Unique }
    }

    pub(crate) fn placement(&self) -> Placement {
        match self.cells {
            Cells::Slice(row, size) => located::of_slice(row, size),
            Cells::Placed(placement) => placement.clone(),
            Cells::Coded(placement, codec) => {
                Placement { codec: Some(codec), is_indexed: true, ..placement.clone() }
            }
        }
    }
}

impl<'a, E> Items<'a, E> {
    /// The elements of a slice that kernels only read.
    pub fn shared(slice: &'a [E]) -> Self {
        Self(Located::slice(row_of(slice), size_of::<E>(), Borrow::Shared), PhantomData)
    }

    /// The elements of a slice that kernels may write.
    pub fn unique(slice: &'a mut [E]) -> Self {
        Self(Located::slice(row_of(&raw mut *slice), size_of::<E>(), Borrow::Unique), PhantomData)
    }

    /// The cells of a view, which `describe` gives as its first, its shape and its strides.
    ///
    /// # Safety
    /// Those describe cells that the view borrows.
    pub unsafe fn strided<V: ?Sized>(view: &'a V, describe: fn(&V) -> Grid<'_, *const E>) -> Self {
        let (first, shape, strides) = describe(view);
        Self(
            Located::grid(first as *mut u8, (shape, strides), size_of::<E>(), Borrow::Shared),
            PhantomData,
        )
    }

    /// # Safety
    /// As for `strided`, and no two cells are one.
    pub unsafe fn strided_mut<V: ?Sized>(
        view: &'a mut V,
        describe: fn(&mut V) -> Grid<'_, *mut E>,
    ) -> Self {
        let (first, shape, strides) = describe(view);
        Self(
            Located::grid(first.cast(), (shape, strides), size_of::<E>(), Borrow::Unique),
            PhantomData,
        )
    }

    /// A part that lies at the same place inside each item.
    pub fn field<F>(&self, project: fn(&E) -> &F) -> Items<'a, F> {
        // SAFETY: it is given one of the items, and the borrow is live.
        let project = |item: *mut u8| ptr::from_ref(project(unsafe { &*item.cast() })).addr();
        Items(self.0.field([size_of::<E>(), size_of::<F>()], &project), PhantomData)
    }

    /// The elements of a slice that each item owns or borrows, for reading.
    pub fn rows<F>(&self, project: fn(&E) -> &[F]) -> Items<'a, F> {
        // SAFETY: it is given one of the items, and the borrow is live.
        let project = |item: *mut u8| row_of(project(unsafe { &*item.cast() }));
        Items(self.0.rows(row_of::<F>(&[]), size_of::<F>(), Borrow::Shared, &project), PhantomData)
    }

    /// Likewise for writing. A second call on the same slices ends the first one's borrow.
    pub fn rows_mut<F>(&self, project: fn(&mut E) -> &mut [F]) -> Items<'a, F> {
        // SAFETY: it is given one of the items, and only if the borrow, which is live, is unique.
        let project = |item: *mut u8| row_of(&raw mut *project(unsafe { &mut *item.cast() }));
        Items(self.0.rows(row_of::<F>(&[]), size_of::<F>(), Borrow::Unique, &project), PhantomData)
    }

    /// The length that rows are padded to.
    pub fn widest(&self) -> usize {
        self.0.widest()
    }

    /// The length of the shortest row.
    pub fn narrowest(&self) -> usize {
        self.0.narrowest()
    }

    /// The items themselves. Unless they are scalars, they match no parameter.
    pub fn column(&self) -> Column<'_> {
        Column {
            cells: Cells::Placed(&self.0.placement),
            element: Type::of::<E>(),
            borrow: self.0.borrow,
        }
    }

    /// `parts` scalars of each item, reached through accessors. One that is absent reads as zero.
    pub fn coded<F>(&self, parts: usize, get: Get<E, F>, set: Set<E, F>) -> Column<'_> {
        // SAFETY: function pointers have one size, and `read` and `write` restore these types.
        let accessors = unsafe {
            [
                std::mem::transmute::<Get<E, F>, fn()>(get),
                std::mem::transmute::<Set<E, F>, fn()>(set),
            ]
        };
        let codec = Codec { parts, accessors, read: read::<E, F>, write: write::<E, F> };
        Column {
            cells: Cells::Coded(&self.0.placement, codec),
            element: Type::of::<F>(),
            borrow: self.0.borrow,
        }
    }
}

impl<'a, E, const N: usize> Items<'a, [E; N]> {
    /// The elements of each array, which the kernel takes to have `count`.
    pub fn elements(&self, count: usize) -> Items<'a, E> {
        Items(self.0.elements(N, size_of::<E>(), count), PhantomData)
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
