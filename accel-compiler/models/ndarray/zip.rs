
// Loops over arrays. The model goes in logical order, while many of the crate's loops follow memory.
// They agree if the arrays are row-major, or if the closure keeps no state.

impl<S, D, A> ArrayBase<S, D, A> {
    pub fn iter(&self) -> Iter<&A> {
        if self.placement.is_dense || axes::<D>() == 1 {
            self.iter_mut()
        } else {
            // Nested loops would have no positions, which `zip` needs.
            let [_, b, c, d] = self.lengths();
            (0..self.len()).map(|k| self.cell([k / d / c / b, k / d / c % b, k / d % c, k % d]))
        }
    }
    pub fn iter_mut(&mut self) -> Iter<&mut A> {
        if self.placement.is_dense {
            let start = self.placement.offset as usize;
            self.cells[start..start.wrapping_add(self.len())].iter_mut()
        } else {
            self.each_cell()
        }
    }
    fn each_cell(&self) -> Iter<&mut A> { self.all_indices().map(|at| self.cell(at)) }
    pub fn indexed_iter(&self) -> Iter<(Pattern<D>, &A)> { self.indexed_iter_mut() }
    pub fn indexed_iter_mut(&mut self) -> Iter<(Pattern<D>, &mut A)> {
        self.all_indices().map(|at| (<D as Rank>::to_pattern(at), self.cell(at)))
    }
    pub fn par_iter(&self) -> Iter<&A> { self.par_iter_mut() }
    pub fn par_iter_mut(&mut self) -> Iter<&mut A> {
        guard(self.is_row_major());
        self.each_cell()
    }

    fn sections<R>(&self, axis: Axis) -> Iter<ArrayBase<ViewRepr<R>, Smaller<D>, A>> {
        (0..self.len_of(axis)).map(|index| viewed::<R, Smaller<D>, A>(self.cells, self.layout().fixed(axis.0, index)))
    }
    pub fn axis_iter(&self, axis: Axis) -> Iter<ArrayView<A, Smaller<D>>> { self.sections::<&A>(axis) }
    pub fn axis_iter_mut(&mut self, axis: Axis) -> Iter<ArrayViewMut<A, Smaller<D>>> { self.sections::<&mut A>(axis) }
    pub fn outer_iter(&self) -> Iter<ArrayView<A, Smaller<D>>> { self.axis_iter(Axis(0)) }
    pub fn outer_iter_mut(&mut self) -> Iter<ArrayViewMut<A, Smaller<D>>> { self.axis_iter_mut(Axis(0)) }

    fn along<R>(&self, axis: Axis) -> Lanes<R, Smaller<D>, A> {
        let (layout, length) = (self.layout(), self.len_of(axis));
        let is_dense = layout.placement.is_dense & (axis.0 == axes::<D>() - 1);
        Lanes { cells: self.cells, starts: layout.fixed(axis.0, 0), length, stride: pick(layout.placement.strides, axis.0), is_dense }
    }
    pub fn lanes(&self, axis: Axis) -> Lanes<&A, Smaller<D>, A> { self.along::<&A>(axis) }
    pub fn lanes_mut(&mut self, axis: Axis) -> Lanes<&mut A, Smaller<D>, A> { self.along::<&mut A>(axis) }
    pub fn rows(&self) -> Lanes<&A, Smaller<D>, A> { self.lanes(Axis(axes::<D>() - 1)) }
    pub fn rows_mut(&mut self) -> Lanes<&mut A, Smaller<D>, A> { self.lanes_mut(Axis(axes::<D>() - 1)) }
    pub fn columns(&self) -> Lanes<&A, Smaller<D>, A> { self.lanes(Axis(0)) }
    pub fn columns_mut(&mut self) -> Lanes<&mut A, Smaller<D>, A> { self.lanes_mut(Axis(0)) }

    // The crate's result is laid out like a contiguous input.
    pub fn map<B>(&self, f: impl FnMut(&A) -> B) -> Array<B, D> {
        guard(self.is_row_major());
        collected::<B, D>(self.lengths(), self.each_cell().map(|cell| f(cell)))
    }
    pub fn mapv<B>(&self, f: impl FnMut(A) -> B) -> Array<B, D> { self.map(|cell| f(Clone::clone(cell))) }

    fn cells_for<F>(&self, f: F) -> Iter<&mut A> {
        guard(is_stateless(f) || self.is_row_major());
        self.each_cell()
    }
    pub fn for_each(&self, f: impl FnMut(&A)) { for cell in self.cells_for(f) { f(cell); } }
    pub fn map_inplace(&mut self, f: impl FnMut(&mut A)) { for cell in self.cells_for(f) { f(cell); } }
    pub fn mapv_inplace(&mut self, f: impl FnMut(A) -> A) {
        for cell in self.cells_for(f) { *cell = f(Clone::clone(cell)); }
    }
    pub fn par_map_inplace(&mut self, f: impl Fn(&mut A)) { for cell in self.each_cell() { f(cell); } }
    pub fn par_mapv_inplace(&mut self, f: impl Fn(A) -> A) {
        for cell in self.each_cell() { *cell = f(Clone::clone(cell)); }
    }
    pub fn fill(&mut self, value: A) { for cell in self.each_cell() { *cell = Clone::clone(&value); } }
    pub fn fold<B>(&self, first: B, f: impl FnMut(B, &A) -> B) -> B {
        guard(self.is_row_major());
        self.each_cell().fold(first, |total, cell| f(total, cell))
    }
    pub fn sum(&self) -> A { total(self.each_cell().map(|cell| *cell), self.len()) }
    pub fn mean(&self) -> Option<A> {
        if is_integer::<A>() { host_only() } else { (self.len() > 0).then_some(self.sum() / self.len() as A) }
    }

    // Broadcasting is left to the crate.
    fn paired<T, E, B>(&self, other: &ArrayBase<T, E, B>) -> Iter<(&mut A, &B)> {
        if axes::<D>() != axes::<E>() { host_only::<()>() }
        guard_same(self.lengths(), other.lengths());
        self.all_indices().map(|at| (self.cell(at), other.cell(at)))
    }
    pub fn zip_mut_with<T, E, B>(&mut self, other: &ArrayBase<T, E, B>, f: impl FnMut(&mut A, &B)) {
        guard(is_stateless(f) || self.is_row_major() & other.is_row_major());
        for (a, b) in self.paired(other) { f(a, b); }
    }
    pub fn assign<T, E>(&mut self, other: &ArrayBase<T, E, A>) {
        for (a, b) in self.paired(other) { *a = Clone::clone(b); }
    }
    pub fn scaled_add<T, E>(&mut self, factor: A, other: &ArrayBase<T, E, A>) {
        for (a, b) in self.paired(other) { *a = *a + factor * *b; }
    }
}

fn guard_same(a: Axes, b: Axes) {
    let _: [(); 4] = from_fn(|axis| guard(a[axis] == b[axis]));
}

fn is_integer<A>() -> bool { 0.5f32 as A == 0 as A }

fn total<A>(terms: Iter<A>, count: usize) -> A {
    terms.fold(0 as A, |sum, term| {
        // The crate adds in another order, in which signed terms must not overflow either.
        if is_integer::<A>() && (-1i8 as A) < 0 as A {
            guard((term as f32).abs() * (count as f32) < 0.999 * A::MAX as f32);
        }
        sum + term
    })
}

pub mod linalg {
    pub trait Dot<R> {
        type Output;
        fn dot(&self, other: &R) -> Self::Output;
    }
}
use linalg::Dot;

impl<S, T, A> Dot<ArrayBase<T, Ix1, A>> for ArrayBase<S, Ix1, A> {
    type Output = A;
    fn dot(&self, other: &ArrayBase<T, Ix1, A>) -> A { total(self.paired(other).map(|(a, b)| *a * *b), self.len()) }
}
impl<S, T, A> Dot<ArrayBase<T, Ix1, A>> for ArrayBase<S, Ix2, A> {
    type Output = Array1<A>;
    fn dot(&self, other: &ArrayBase<T, Ix1, A>) -> Array1<A> {
        guard(self.ncols() == other.len());
        collected::<A, Ix1>([self.nrows(), 1, 1, 1], self.outer_iter().map(|row| row.dot(other)))
    }
}
impl<S, T, D, A> Dot<ArrayBase<T, Ix2, A>> for ArrayBase<S, D, A> {
    type Output = Array<A, D>;
    fn dot(&self, _: &ArrayBase<T, Ix2, A>) -> Array<A, D> { host_only() }
}

macro_rules! arithmetic {
    ($($Op:ident $op:ident $Update:ident $update:ident $symbol:tt;)*) => {$(
        impl<S, D, A: Number> std::ops::$Update<A> for ArrayBase<S, D, A> {
            fn $update(&mut self, right: A) { for cell in self.each_cell() { *cell $symbol right; } }
        }
        impl<S, T, D, E, A> std::ops::$Update<&ArrayBase<T, E, A>> for ArrayBase<S, D, A> {
            fn $update(&mut self, right: &ArrayBase<T, E, A>) { for (a, b) in self.paired(right) { *a $symbol *b; } }
        }
        impl<S, D, A: Number> std::ops::$Op<A> for &ArrayBase<S, D, A> {
            type Output = Array<A, D>;
            fn $op(self, _: A) -> Array<A, D> { host_only() }
        }
        impl<S, T, D, A> std::ops::$Op<&ArrayBase<T, D, A>> for &ArrayBase<S, D, A> {
            type Output = Array<A, D>;
            fn $op(self, _: &ArrayBase<T, D, A>) -> Array<A, D> { host_only() }
        }
    )*};
}
arithmetic! {
    Add add AddAssign add_assign +=;
    Sub sub SubAssign sub_assign -=;
    Mul mul MulAssign mul_assign *=;
    Div div DivAssign div_assign /=;
}

// What `Zip` goes over.
trait Producer {
    type Cell;
    type Dim;
    fn produced_lengths(source: &Self) -> Axes;
    fn produces_in_order(source: &Self) -> bool;
    fn produce(source: &Self, at: Axes) -> Self::Cell;
}
type Cell<P> = <P as Producer>::Cell;

macro_rules! array_producers {
    ($([$($S:ident)?] $Source:ty => $Cell:ty, $iter:ident;)*) => {$(
        impl<$($S,)? D, A> Producer for $Source {
            type Cell = $Cell;
            type Dim = D;
            fn produced_lengths(source: &Self) -> Axes { source.lengths() }
            fn produces_in_order(source: &Self) -> bool { source.is_row_major() }
            fn produce(source: &Self, at: Axes) -> $Cell { source.cell(at) }
        }
        impl<$($S,)? D, A> IntoIterator for $Source {
            type Item = $Cell;
            // This is also `into_par_iter`, which follows memory.
            fn into_iter(self) -> Iter<$Cell> {
                guard(self.is_row_major());
                self.$iter()
            }
        }
    )*};
}
array_producers! {
    [S] &ArrayBase<S, D, A> => &A, iter;
    [S] &mut ArrayBase<S, D, A> => &mut A, iter_mut;
    [] ArrayBase<ViewRepr<&A>, D, A> => &A, iter;
    [] ArrayBase<ViewRepr<&mut A>, D, A> => &mut A, iter_mut;
}

macro_rules! line_producers {
    ($($Source:ty => $Cell:ty, |$source:ident, $k:ident| $item:expr;)*) => {$(
        impl<A> Producer for $Source {
            type Cell = $Cell;
            type Dim = Ix1;
            fn produced_lengths($source: &Self) -> Axes { [$source.len(), 1, 1, 1] }
            fn produces_in_order(_: &Self) -> bool { true }
            fn produce($source: &Self, [$k, _, _, _]: Axes) -> $Cell { $item }
        }
    )*};
}
line_producers! {
    &[A] => &A, |items, k| &items[k];
    &mut [A] => &mut A, |items, k| &mut items[k];
    &Vec<A> => &A, |items, k| &items[k];
    &mut Vec<A> => &mut A, |items, k| &mut items[k];
    Iter<A> => A, |items, k| item_at(*items, k);
}

pub struct Lanes<R, D, A> { cells: &[A], starts: Layout, length: usize, stride: isize, is_dense: bool }

impl<R, D, A> Producer for Lanes<R, D, A> {
    type Cell = ArrayBase<ViewRepr<R>, Ix1, A>;
    type Dim = D;
    fn produced_lengths(source: &Self) -> Axes { source.starts.lengths }
    fn produces_in_order(source: &Self) -> bool { source.starts.is_forward & source.starts.is_sorted }
    fn produce(source: &Self, at: Axes) -> ArrayBase<ViewRepr<R>, Ix1, A> {
        let offset = source.starts.placement.position(at);
        let placement = Placement { offset, strides: [source.stride, 0, 0, 0], is_dense: source.is_dense };
        viewed(source.cells, source.starts.with([source.length, 1, 1, 1], placement))
    }
}
impl<R, D, A> IntoIterator for Lanes<R, D, A> {
    type Item = ArrayBase<ViewRepr<R>, Ix1, A>;
    fn into_iter(self) -> Iter<ArrayBase<ViewRepr<R>, Ix1, A>> {
        indices::<D>(self.starts.lengths).map(|at| <Self as Producer>::produce(&self, at))
    }
}

pub struct Indices<D> { lengths: Axes }

impl<D> Producer for Indices<D> {
    type Cell = Pattern<D>;
    type Dim = D;
    fn produced_lengths(source: &Self) -> Axes { source.lengths }
    fn produces_in_order(_: &Self) -> bool { true }
    fn produce(_: &Self, at: Axes) -> Pattern<D> { <D as Rank>::to_pattern(at) }
}

pub struct Zip<Parts, D> { parts: Parts, lengths: Axes, is_in_order: bool }

impl<Parts, D> Zip<Parts, D> {
    pub fn from<P>(part: P) -> Zip<(P,), <P as Producer>::Dim> {
        let (lengths, is_in_order) = (<P as Producer>::produced_lengths(&part), <P as Producer>::produces_in_order(&part));
        Zip { parts: (part,), lengths, is_in_order }
    }
    pub fn indexed<P>(part: P) -> Zip<(Indices<<P as Producer>::Dim>, P), <P as Producer>::Dim> {
        let (lengths, is_in_order) = (<P as Producer>::produced_lengths(&part), <P as Producer>::produces_in_order(&part));
        Zip { parts: (Indices { lengths }, part), lengths, is_in_order }
    }
    fn all_indices(&self, may_reorder: bool) -> Iter<Axes> {
        guard(may_reorder || axes::<D>() == 1 || self.is_in_order);
        indices::<D>(self.lengths)
    }
}

macro_rules! zips {
    ($(($($P:ident $k:tt)*))*) => {$(
        impl<$($P,)* D> Zip<($($P,)*), D> {
            pub fn and<N>(self, part: N) -> Zip<($($P,)* N), D> {
                guard_same(self.lengths, <N as Producer>::produced_lengths(&part));
                let is_in_order = self.is_in_order & <N as Producer>::produces_in_order(&part);
                Zip { parts: ($(self.parts.$k,)* part), lengths: self.lengths, is_in_order }
            }
            pub fn for_each(self, f: impl FnMut($(Cell<$P>),*)) {
                for at in self.all_indices(is_stateless(f)) { f($(<$P as Producer>::produce(&self.parts.$k, at)),*); }
            }
            pub fn par_for_each(self, f: impl Fn($(Cell<$P>),*)) {
                for at in self.all_indices(true) { f($(<$P as Producer>::produce(&self.parts.$k, at)),*); }
            }
            pub fn fold<B>(self, first: B, f: impl FnMut(B, $(Cell<$P>),*) -> B) -> B {
                self.all_indices(false).fold(first, |total, at| f(total, $(<$P as Producer>::produce(&self.parts.$k, at)),*))
            }
            // The crate's result is column-major if its inputs lean that way.
            pub fn map_collect<B>(self, f: impl FnMut($(Cell<$P>),*) -> B) -> Array<B, D> {
                let items = self.all_indices(false).map(|at| f($(<$P as Producer>::produce(&self.parts.$k, at)),*));
                collected::<B, D>(self.lengths, items)
            }
            pub fn par_map_collect<B>(self, f: impl Fn($(Cell<$P>),*) -> B) -> Array<B, D> { self.map_collect(f) }
        }
    )*};
}
zips!((P 0) (P 0 Q 1) (P 0 Q 1 R 2) (P 0 Q 1 R 2 T 3) (P 0 Q 1 R 2 T 3 U 4) (P 0 Q 1 R 2 T 3 U 4 V 5));
