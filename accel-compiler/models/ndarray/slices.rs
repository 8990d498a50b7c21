
// A tuple with a piece for each axis. Methods tell ranges from indices, and need no path.
#[macro_export]
macro_rules! s {
    ($($piece:expr $(; $step:expr)?),+ $(,)?) => { ($(($piece).into_slice_piece() $(.stepped($step as isize))?,)+) };
}

pub struct Span<T> { ends: (Option<T>, Option<T>, bool), step: isize }
pub struct Single<T> { index: T }
struct Kept;
struct Dropped;

impl<T> Span<T> {
    pub fn stepped(self, step: isize) -> Self { Span { ends: self.ends, step } }
}

pub trait IntoSlicePiece {
    type Piece;
    fn into_slice_piece(self) -> Self::Piece;
}
impl<T> IntoSlicePiece for Iter<T> {
    type Piece = Span<T>;
    fn into_slice_piece(self) -> Span<T> { Span { ends: bounds(self), step: 1 } }
}
impl<T: Integer> IntoSlicePiece for T {
    type Piece = Single<T>;
    fn into_slice_piece(self) -> Single<T> { Single { index: self } }
}

// What a piece makes of the axes after it.
trait Piece<D> { type Dim; }
impl<D> Piece<D> for Dropped { type Dim = D; }
type Before<P, D> = <<P as Cut>::Fate as Piece<D>>::Dim;

// A negative index counts from the end.
fn absolute<T>(index: T, length: usize) -> usize {
    if index < 0 as T { (length as isize).wrapping_add(index as isize) as usize } else { index as usize }
}

trait Cut {
    type Fate;
    fn cut_axis(piece: Self, layout: Layout, axis: usize) -> Layout;
}
impl<T> Cut for Single<T> {
    type Fate = Dropped;
    fn cut_axis(piece: Self, layout: Layout, axis: usize) -> Layout {
        let index = absolute(piece.index, layout.lengths[axis]);
        guard(index < layout.lengths[axis]);
        layout.fixed(axis, index)
    }
}
impl<T> Cut for Span<T> {
    type Fate = Kept;
    fn cut_axis(piece: Self, layout: Layout, axis: usize) -> Layout {
        let (Span { ends: (start, end, is_inclusive), step }, whole) = (piece, layout.lengths[axis]);
        let start = start.map_or(0usize, |start| absolute(start, whole));
        let end = end.map_or(whole, |end| absolute(end, whole));
        guard(if is_inclusive { end < whole } else { end <= whole });
        let end = end.wrapping_add(is_inclusive as usize);
        guard(start <= end);
        guard(step != 0);
        let (span, stride) = (end.wrapping_sub(start), step.unsigned_abs());
        let length = if stride == 1 { span } else { span.wrapping_add(stride - 1) / stride };
        let offset = layout.placement.moved(axis, if step < 0 { end.wrapping_sub(1) } else { start });
        let strides = from_fn(|k| layout.placement.strides[k].wrapping_mul(if k == axis { step } else { 1 }));
        Layout {
            lengths: from_fn(|k| if k == axis { length } else { layout.lengths[k] }),
            placement: Placement { offset, strides, is_dense: false },
            is_forward: layout.is_forward & (step > 0),
            is_sorted: layout.is_sorted,
        }
    }
}

trait Pieces {
    type Dim;
    fn cut_all(pieces: Self, layout: Layout) -> Layout;
}

// The last axis is cut first, so that the others keep their numbers.
macro_rules! pieces {
    ($($Dim:ty: ($($P:ident)*) $($Last:ident $k:tt)*;)*) => {$(
        impl<$($P),*> Pieces for ($($P,)*) {
            type Dim = $Dim;
            fn cut_all(pieces: Self, layout: Layout) -> Layout {
                $(let layout = <$Last as Cut>::cut_axis(pieces.$k, layout, $k);)*
                layout
            }
        }
    )*};
}
pieces! {
    Before<P, Ix0>: (P) P 0;
    Before<P, Before<Q, Ix0>>: (P Q) Q 1 P 0;
    Before<P, Before<Q, Before<R, Ix0>>>: (P Q R) R 2 Q 1 P 0;
    Before<P, Before<Q, Before<R, Before<T, Ix0>>>>: (P Q R T) T 3 R 2 Q 1 P 0;
}
