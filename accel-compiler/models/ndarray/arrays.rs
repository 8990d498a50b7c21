// Arrays of one to four axes, and views of them. Inside the model every index has four.

use std::array::from_fn;
use std::intrinsics::{bounds, guard, generate, host_only, is_stateless, item_at};
use std::iter::Iter;
use std::num::{Integer, Number, Real};
use std::ops::{Index, IndexMut};

pub mod prelude {
    pub use crate::{Array, Array1, Array2, Array3, Array4, ArrayBase, Axis, Ix1, Ix2, Ix3, Ix4, s};
    pub use crate::{ArrayRef, ArrayRef1, ArrayRef2, ArrayRef3, ArrayRef4};
    pub use crate::{ArrayView, ArrayView1, ArrayView2, ArrayView3, ArrayView4};
    pub use crate::{ArrayViewMut, ArrayViewMut1, ArrayViewMut2, ArrayViewMut3, ArrayViewMut4};
}
pub mod parallel {
    pub mod prelude {}
}

type Axes = [usize; 4];
// `T`. Working out `U` tells inference about the types in it.
type Also<T, U> = T;

#[derive(Clone, Copy, PartialEq)]
pub struct Axis(pub usize);

pub struct Ix0;
#[host(crate::Dim([n0]))]
pub struct Ix1 { #[host(self[0])] n0: usize }
#[host(crate::Dim([n0, n1]))]
pub struct Ix2 { #[host(self[0])] n0: usize, #[host(self[1])] n1: usize }
#[host(crate::Dim([n0, n1, n2]))]
pub struct Ix3 { #[host(self[0])] n0: usize, #[host(self[1])] n1: usize, #[host(self[2])] n2: usize }
#[host(crate::Dim([n0, n1, n2, n3]))]
pub struct Ix4 { #[host(self[0])] n0: usize, #[host(self[1])] n1: usize, #[host(self[2])] n2: usize, #[host(self[3])] n3: usize }

trait Rank {
    type Pattern;
    type Smaller;
    const AXES: usize;
    fn from_axes(axes: Axes) -> Self;
    fn to_axes(dim: &Self) -> Axes;
    fn to_pattern(axes: Axes) -> Self::Pattern;
    fn to_slice(dim: &Self) -> &[usize];
}
type Pattern<D> = <D as Rank>::Pattern;
type Smaller<D> = <D as Rank>::Smaller;

// An index or a shape.
trait Coordinates<D> {
    type Dim;
    fn padded(index: Self) -> Axes;
}

macro_rules! ranks {
    ($($D:ident $N:literal $Smaller:ident $Pattern:ty, [$($n:ident $k:tt)*] [$($pad:literal)*];)*) => {$(
        impl Rank for $D {
            type Pattern = $Pattern;
            type Smaller = $Smaller;
            const AXES: usize = $N;
            fn from_axes(axes: Axes) -> Self { $D { $($n: axes[$k]),* } }
            fn to_axes(dim: &Self) -> Axes { [$(dim.$n,)* $($pad,)*] }
            fn to_pattern(axes: Axes) -> $Pattern { ($(axes[$k]),*) }
            fn to_slice(dim: &Self) -> &[usize] { &[$(dim.$n),*] }
        }
        impl Piece<$Smaller> for Kept { type Dim = $D; }
        impl Coordinates<$D> for $Pattern {
            type Dim = $D;
            fn padded(($($n),*): Self) -> Axes { [$($n,)* $($pad,)*] }
        }
        impl Coordinates<$D> for [usize; $N] {
            type Dim = $D;
            fn padded(index: Self) -> Axes { [$(index[$k],)* $($pad,)*] }
        }
        impl Coordinates<$D> for $D {
            type Dim = $D;
            fn padded(index: Self) -> Axes { <$D as Rank>::to_axes(&index) }
        }
        impl Index<usize> for $D {
            type Output = usize;
            fn index(&self, axis: usize) -> &usize { &<$D as Rank>::to_slice(self)[axis] }
        }
    )*};
}
ranks! {
    Ix1 1 Ix0 usize, [n0 0] [1 1 1];
    Ix2 2 Ix1 (usize, usize), [n0 0 n1 1] [1 1];
    Ix3 3 Ix2 (usize, usize, usize), [n0 0 n1 1 n2 2] [1];
    Ix4 4 Ix3 (usize, usize, usize, usize), [n0 0 n1 1 n2 2 n3 3] [];
}

fn axes<D>() -> usize { <D as Rank>::AXES }

// Unlike indexing, this keeps the choice visible to the analysis.
fn pick<T>(all: [T; 4], axis: usize) -> T {
    if axis == 0 { all[0] } else if axis == 1 { all[1] } else if axis == 2 { all[2] } else { all[3] }
}

fn without<T>(all: [T; 4], axis: usize, last: T) -> [T; 4] {
    [if axis > 0 { all[0] } else { all[1] }, if axis > 1 { all[1] } else { all[2] }, if axis > 2 { all[2] } else { all[3] }, last]
}

fn indices<D>(lengths: Axes) -> Iter<Axes> {
    let [a, b, c, d] = lengths;
    match axes::<D>() {
        1 => (0..a).map(|i| [i, 0usize, 0, 0]),
        2 => generate(|emit| for i in 0..a { for j in 0..b { emit([i, j, 0, 0]) } }),
        3 => generate(|emit| for i in 0..a { for j in 0..b { for k in 0..c { emit([i, j, k, 0]) } } }),
        _ => generate(|emit| for i in 0..a { for j in 0..b { for k in 0..c { for l in 0..d { emit([i, j, k, l]) } } } }),
    }
}

// Where a view's cells lie among those that the kernel was given.
struct Placement {
    offset: isize,
    strides: [isize; 4],
    is_dense: bool,
}

struct Layout {
    lengths: Axes,
    placement: Placement,
    is_forward: bool,
    is_sorted: bool,
}

impl Placement {
    fn moved(&self, axis: usize, steps: usize) -> isize {
        self.offset.wrapping_add((steps as isize).wrapping_mul(pick(self.strides, axis)))
    }
    fn position(&self, at: Axes) -> isize {
        let [a, b, c, d]: [isize; 4] = from_fn(|axis| (at[axis] as isize).wrapping_mul(self.strides[axis]));
        self.offset.wrapping_add(a).wrapping_add(b).wrapping_add(c).wrapping_add(d)
    }
}

impl Layout {
    fn with(&self, lengths: Axes, placement: Placement) -> Layout {
        Layout { lengths, placement, is_forward: self.is_forward, is_sorted: self.is_sorted }
    }
    fn fixed(&self, axis: usize, index: usize) -> Layout {
        let (offset, strides) = (self.placement.moved(axis, index), without(self.placement.strides, axis, 0));
        self.with(without(self.lengths, axis, 1), Placement { offset, strides, is_dense: self.placement.is_dense & (axis == 0) })
    }
}

pub trait RawData { type Elem; }
#[host(items)]
pub struct OwnedRepr<A> { items: Vec<A> }
pub struct ViewRepr<R> {}
struct Unsized<R> {}
impl<A> RawData for OwnedRepr<A> { type Elem = A; }
impl<A> RawData for ViewRepr<&A> { type Elem = A; }
impl<A> RawData for ViewRepr<&mut A> { type Elem = A; }

#[host(crate::Array::from_shape_vec(dim, storage).unwrap())]
pub struct ArrayBase<S, D, A = <S as RawData>::Elem> {
    #[strided] cells: &[A],
    // The loop that fills it must come before the other results.
    #[derived] storage: S,
    #[host(self.raw_dim())] dim: D,
    #[derived] placement: Placement,
    // If both hold of the real strides, the order in memory is the logical one.
    #[host(self.is_empty() || self.strides().iter().zip(self.shape()).all(|axis| *axis.0 > 0 || *axis.1 < 2))]
    is_forward: bool,
    #[host(self.is_empty() || self.strides().iter().zip(self.shape()).filter(|axis| *axis.1 > 1).is_sorted_by(|outer, inner| outer.0 > inner.0))]
    is_sorted: bool,
}

pub type Array<A, D> = ArrayBase<OwnedRepr<A>, D, A>;
pub type ArrayView<A, D> = ArrayBase<ViewRepr<&A>, D, A>;
pub type ArrayViewMut<A, D> = ArrayBase<ViewRepr<&mut A>, D, A>;
pub type ArrayRef<A, D> = ArrayBase<Unsized<&A>, D, A>;

macro_rules! aliases {
    ($($D:ident $Owned:ident $View:ident $Unique:ident $Ref:ident;)*) => {$(
        pub type $Owned<A> = Array<A, $D>;
        pub type $View<A> = ArrayView<A, $D>;
        pub type $Unique<A> = ArrayViewMut<A, $D>;
        pub type $Ref<A> = ArrayRef<A, $D>;
    )*};
}
aliases! {
    Ix1 Array1 ArrayView1 ArrayViewMut1 ArrayRef1;
    Ix2 Array2 ArrayView2 ArrayViewMut2 ArrayRef2;
    Ix3 Array3 ArrayView3 ArrayViewMut3 ArrayRef3;
    Ix4 Array4 ArrayView4 ArrayViewMut4 ArrayRef4;
}

fn viewed<R, E, A>(cells: &[A], layout: Layout) -> ArrayBase<ViewRepr<R>, E, A> {
    let Layout { lengths, placement, is_forward, is_sorted } = layout;
    ArrayBase { cells, dim: <E as Rank>::from_axes(lengths), placement, storage: ViewRepr {}, is_forward, is_sorted }
}

// An array for the host. A kernel cannot read it.
fn collected<A, D>(lengths: Axes, items: Iter<A>) -> Array<A, D> {
    let (storage, placement) = (OwnedRepr { items: items.collect::<Vec<A>>() }, Placement { offset: 0, strides: [0; 4], is_dense: true });
    ArrayBase { cells: &[], dim: <D as Rank>::from_axes(lengths), placement, storage, is_forward: true, is_sorted: true }
}

impl<R, D, A> ArrayBase<ViewRepr<R>, D, A> {
    fn derived_storage(&self) -> ViewRepr<R> { ViewRepr {} }
}

impl<S, D, A> Clone for ArrayBase<S, D, A> {
    fn clone(&self) -> Self { host_only() }
}

impl<S, D, A> ArrayBase<S, D, A> {
    pub fn zeros<I>(_: I) -> Also<Self, <I as Coordinates<D>>::Dim> { host_only() }
    pub fn ones<I>(_: I) -> Also<Self, <I as Coordinates<D>>::Dim> { host_only() }
    pub fn from_elem<I>(_: I, _: A) -> Also<Self, <I as Coordinates<D>>::Dim> { host_only() }
    pub fn from_shape_fn<I, F>(_: I, _: F) -> Also<Self, <I as Coordinates<D>>::Dim> { host_only() }
    pub fn from_shape_vec<I>(_: I, _: Vec<A>) -> Also<Result<Self, ()>, <I as Coordinates<D>>::Dim> { host_only() }
    pub fn from_vec(_: Vec<A>) -> ArrayBase<S, Ix1, A> { host_only() }
    pub fn linspace(_: A, _: A, _: usize) -> ArrayBase<S, Ix1, A> { host_only() }
    pub fn eye(_: usize) -> ArrayBase<S, Ix2, A> { host_only() }
    pub fn to_owned(&self) -> Array<A, D> { host_only() }
    pub fn to_vec(&self) -> Vec<A> { host_only() }
    pub fn reversed_axes(self) -> Self { host_only() }
    pub fn sum_axis(&self, _: Axis) -> Array<A, Smaller<D>> { host_only() }
    pub fn mean_axis(&self, _: Axis) -> Option<Array<A, Smaller<D>>> { host_only() }
    pub fn as_slice(&self) -> Option<&[A]> { host_only() }
    pub fn as_slice_mut(&mut self) -> Option<&mut [A]> { host_only() }

    fn derived_placement(&self) -> Placement {
        let [_, b, c, d] = self.lengths();
        let all = [b.wrapping_mul(c).wrapping_mul(d), c.wrapping_mul(d), d, 1];
        Placement { offset: 0, strides: from_fn(|axis| if axis < axes::<D>() { all[axis] as isize } else { 0 }), is_dense: true }
    }
    fn lengths(&self) -> Axes { <D as Rank>::to_axes(&self.dim) }
    fn layout(&self) -> Layout {
        Layout { lengths: self.lengths(), placement: self.placement, is_forward: self.is_forward, is_sorted: self.is_sorted }
    }
    fn is_row_major(&self) -> bool { self.is_forward & (axes::<D>() == 1 || self.is_sorted) }
    fn cell(&self, at: Axes) -> &mut A { &mut self.cells[self.placement.position(at) as usize] }
    fn all_indices(&self) -> Iter<Axes> { indices::<D>(self.lengths()) }
    fn holds(&self, at: Axes, axis: usize) -> bool { axis >= axes::<D>() || at[axis] < self.lengths()[axis] }
    fn checked_cell(&self, at: Axes) -> &mut A {
        let _: [(); 4] = from_fn(|axis| assert!(self.holds(at, axis)));
        self.cell(at)
    }

    pub fn dim(&self) -> Pattern<D> { <D as Rank>::to_pattern(self.lengths()) }
    pub fn raw_dim(&self) -> D { self.dim }
    pub fn shape(&self) -> &[usize] { <D as Rank>::to_slice(&self.dim) }
    pub fn ndim(&self) -> usize { axes::<D>() }
    pub fn nrows(&self) -> usize { self.lengths()[0] }
    pub fn ncols(&self) -> usize { self.lengths()[1] }
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn len(&self) -> usize {
        let [a, b, c, d] = self.lengths();
        a.wrapping_mul(b).wrapping_mul(c).wrapping_mul(d)
    }
    pub fn len_of(&self, axis: Axis) -> usize {
        assert!(axis.0 < axes::<D>());
        pick(self.lengths(), axis.0)
    }

    pub fn get<I>(&self, index: I) -> Also<Option<&A>, <I as Coordinates<D>>::Dim> { self.get_mut(index) }
    pub fn get_mut<I>(&mut self, index: I) -> Also<Option<&mut A>, <I as Coordinates<D>>::Dim> {
        let at = <I as Coordinates<D>>::padded(index);
        if self.holds(at, 0) && self.holds(at, 1) && self.holds(at, 2) && self.holds(at, 3) { Some(self.cell(at)) } else { None }
    }
    pub fn uget<I>(&self, index: I) -> Also<&A, <I as Coordinates<D>>::Dim> { &self[index] }
    pub fn uget_mut<I>(&mut self, index: I) -> Also<&mut A, <I as Coordinates<D>>::Dim> { &mut self[index] }

    pub fn view(&self) -> ArrayView<A, D> { viewed(self.cells, self.layout()) }
    pub fn view_mut(&mut self) -> ArrayViewMut<A, D> { viewed(self.cells, self.layout()) }
    pub fn t(&self) -> ArrayView<A, D> {
        let (old, count) = (self.layout(), axes::<D>());
        let from: Axes = from_fn(|axis| if axis < count { count - 1 - axis } else { axis });
        let strides = from.map(|axis| old.placement.strides[axis]);
        let placement = Placement { offset: old.placement.offset, strides, is_dense: old.placement.is_dense & (count == 1) };
        viewed(self.cells, Layout { lengths: from.map(|axis| old.lengths[axis]), placement, is_forward: old.is_forward, is_sorted: false })
    }
    fn section(&self, axis: Axis, index: usize) -> Layout {
        assert!(index < self.len_of(axis));
        self.layout().fixed(axis.0, index)
    }
    pub fn index_axis(&self, axis: Axis, index: usize) -> ArrayView<A, Smaller<D>> { viewed(self.cells, self.section(axis, index)) }
    pub fn index_axis_mut(&mut self, axis: Axis, index: usize) -> ArrayViewMut<A, Smaller<D>> { viewed(self.cells, self.section(axis, index)) }
    pub fn row(&self, index: usize) -> ArrayView<A, Ix1> { self.index_axis(Axis(0), index) }
    pub fn row_mut(&mut self, index: usize) -> ArrayViewMut<A, Ix1> { self.index_axis_mut(Axis(0), index) }
    pub fn column(&self, index: usize) -> ArrayView<A, Ix1> { self.index_axis(Axis(1), index) }
    pub fn column_mut(&mut self, index: usize) -> ArrayViewMut<A, Ix1> { self.index_axis_mut(Axis(1), index) }
    pub fn slice<I>(&self, pieces: I) -> ArrayView<A, <I as Pieces>::Dim> {
        viewed(self.cells, <I as Pieces>::cut_all(pieces, self.layout()))
    }
    pub fn slice_mut<I>(&mut self, pieces: I) -> ArrayViewMut<A, <I as Pieces>::Dim> {
        viewed(self.cells, <I as Pieces>::cut_all(pieces, self.layout()))
    }
}

impl<S, D, A, I> Index<I> for ArrayBase<S, D, A> {
    type Output = Also<A, <I as Coordinates<D>>::Dim>;
    fn index(&self, index: I) -> &A { self.checked_cell(<I as Coordinates<D>>::padded(index)) }
}
impl<S, D, A, I> IndexMut<I> for ArrayBase<S, D, A> {
    fn index_mut(&mut self, index: I) -> &mut A { self.checked_cell(<I as Coordinates<D>>::padded(index)) }
}
