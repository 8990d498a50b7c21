// The traits of `std`. Operators on numbers are built in, and need no impls here.

pub mod ops {
    macro_rules! operators {
        ($($Op:ident $op:ident $Update:ident $update:ident $symbol:tt;)*) => {$(
            pub trait $Op<Rhs = Self> {
                type Output;
                fn $op(self, right: Rhs) -> Self::Output;
            }
            pub trait $Update<Rhs = Self> {
                fn $update(&mut self, right: Rhs);
            }
            impl<T: crate::num::Number> $Op<T> for T {
                type Output = T;
                fn $op(self, right: T) -> T { self $symbol right }
            }
        )*};
    }
    operators! {
        Add add AddAssign add_assign +;
        Sub sub SubAssign sub_assign -;
        Mul mul MulAssign mul_assign *;
        Div div DivAssign div_assign /;
        Rem rem RemAssign rem_assign %;
        Shl shl ShlAssign shl_assign <<;
        Shr shr ShrAssign shr_assign >>;
        BitAnd bitand BitAndAssign bitand_assign &;
        BitOr bitor BitOrAssign bitor_assign |;
        BitXor bitxor BitXorAssign bitxor_assign ^;
    }
    pub trait Neg {
        type Output;
        fn neg(self) -> Self::Output;
    }
    pub trait Not {
        type Output;
        fn not(self) -> Self::Output;
    }
    pub trait Index<I> {
        type Output;
        fn index(&self, index: I) -> &Self::Output;
    }
    pub trait IndexMut<I>: Index<I> {
        fn index_mut(&mut self, index: I) -> &mut Self::Output;
    }
    pub trait Deref {
        type Target;
        fn deref(&self) -> &Self::Target;
    }
    pub trait DerefMut: Deref {
        fn deref_mut(&mut self) -> &mut Self::Target;
    }
}

pub mod marker {
    #[derive(Clone, Default)]
    pub struct PhantomData<T>;
}

pub mod clone {
    pub trait Clone {
        fn clone(&self) -> Self;
    }
    impl<T: crate::num::Number> Clone for T {
        fn clone(&self) -> T { *self }
    }
    impl<T> Clone for &T {
        fn clone(&self) -> Self { *self }
    }
    impl<T> Clone for Option<T> {
        fn clone(&self) -> Self { self.as_ref().map(|value| Clone::clone(value)) }
    }
    impl<T, const N: usize> Clone for [T; N] {
        fn clone(&self) -> Self { std::array::from_fn(|i| Clone::clone(&self[i])) }
    }
    impl<T> Clone for Vec<T> {
        fn clone(&self) -> Self { self.to_vec() }
    }
    impl<T> Clone for Box<T> {
        fn clone(&self) -> Self { crate::intrinsics::allocates() }
    }
    impl<T> Clone for std::ops::Range<T> {
        fn clone(&self) -> Self { self.start..self.end }
    }
    impl<T> Clone for std::iter::Iter<T> {
        fn clone(&self) -> Self { *self }
    }
}

pub mod default {
    pub trait Default {
        fn default() -> Self;
    }
    impl Default for bool {
        fn default() -> bool { false }
    }
    impl<T: crate::num::Number> Default for T {
        fn default() -> T { 0 as T }
    }
    impl<T> Default for Option<T> {
        fn default() -> Self { None }
    }
    impl<T, const N: usize> Default for [T; N] {
        fn default() -> Self { std::array::from_fn(|_| Default::default()) }
    }
}

pub mod cmp {
    use crate::num::Number;

    #[derive(Clone, PartialEq)]
    pub enum Ordering {
        Less = -1,
        Equal = 0,
        Greater = 1,
    }
    impl Ordering {
        pub fn is_lt(self) -> bool { matches!(self, Self::Less) }
        pub fn is_eq(self) -> bool { matches!(self, Self::Equal) }
        pub fn is_gt(self) -> bool { matches!(self, Self::Greater) }
        pub fn is_le(self) -> bool { !self.is_gt() }
        pub fn is_ne(self) -> bool { !self.is_eq() }
        pub fn is_ge(self) -> bool { !self.is_lt() }
        pub fn then(self, other: Self) -> Self { if self.is_eq() { other } else { self } }
        pub fn reverse(self) -> Self {
            match self { Self::Less => Self::Greater, Self::Equal => self, Self::Greater => Self::Less }
        }
    }

    #[derive(Clone, Copy, PartialEq)]
    pub struct Reverse<T>(pub T);

    pub trait PartialEq<Rhs = Self> {
        fn eq(&self, other: &Rhs) -> bool;
        fn ne(&self, other: &Rhs) -> bool { !PartialEq::eq(self, other) }
    }
    impl<T: Number> PartialEq for T {
        fn eq(&self, other: &T) -> bool { *self == *other }
    }
    impl<T> PartialEq for Option<T> {
        fn eq(&self, other: &Self) -> bool {
            match (self, other) { (Some(a), Some(b)) => *a == *b, (None, None) => true, _ => false }
        }
    }
    impl<T, const N: usize> PartialEq for [T; N] {
        fn eq(&self, other: &Self) -> bool { self[..] == other[..] }
    }
    impl<T> PartialEq for [T] {
        fn eq(&self, other: &Self) -> bool {
            self.len() == other.len() && self.iter().zip(other).all(|(a, b)| *a == *b)
        }
    }

    pub trait PartialOrd<Rhs = Self> {
        fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;
        fn lt(&self, other: &Rhs) -> bool { PartialOrd::partial_cmp(self, other).is_some_and(|o| o.is_lt()) }
        fn le(&self, other: &Rhs) -> bool { PartialOrd::partial_cmp(self, other).is_some_and(|o| o.is_le()) }
        fn gt(&self, other: &Rhs) -> bool { PartialOrd::partial_cmp(self, other).is_some_and(|o| o.is_gt()) }
        fn ge(&self, other: &Rhs) -> bool { PartialOrd::partial_cmp(self, other).is_some_and(|o| o.is_ge()) }
    }
    impl<T: Number> PartialOrd for T {
        fn partial_cmp(&self, other: &T) -> Option<Ordering> {
            (*self <= *other || *self > *other).then_some(Ord::cmp(self, other))
        }
    }
    impl<T> PartialOrd for &T {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> { PartialOrd::partial_cmp(*self, *other) }
    }

    pub trait Ord {
        fn cmp(&self, other: &Self) -> Ordering;
    }
    impl<T: Number> Ord for T {
        fn cmp(&self, other: &T) -> Ordering {
            if *self < *other { Ordering::Less } else if *self == *other { Ordering::Equal } else { Ordering::Greater }
        }
    }
    impl<T> Ord for &T {
        fn cmp(&self, other: &Self) -> Ordering { Ord::cmp(*self, *other) }
    }
}

macro_rules! tuples {
    ($(($($T:ident $at:tt),+))*) => {$(
        impl<$($T),+> Clone for ($($T),+) {
            fn clone(&self) -> Self { ($(Clone::clone(&self.$at)),+) }
        }
        impl<$($T),+> Default for ($($T),+) {
            fn default() -> Self { ($(<$T as Default>::default()),+) }
        }
        impl<$($T),+> PartialOrd for ($($T),+) {
            fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
                $(match PartialOrd::partial_cmp(&self.$at, &other.$at) { Some(cmp::Ordering::Equal) => {} order => return order })+
                Some(cmp::Ordering::Equal)
            }
        }
        impl<$($T),+> PartialEq for ($($T),+) {
            fn eq(&self, other: &Self) -> bool { $(self.$at == other.$at)&&+ }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

pub mod convert {
    use crate::num::{Integer, Number};

    pub trait From<T> {
        fn from(value: T) -> Self;
    }
    impl<A: Number, B: Number> From<A> for B {
        fn from(value: A) -> B { value as B }
    }
    impl<T> From<T> for T {
        fn from(value: T) -> T { value }
    }

    pub trait AsRef<T> {
        fn as_ref(&self) -> &T;
    }
    pub trait AsMut<T> {
        fn as_mut(&mut self) -> &mut T;
    }
    // A `Vec` also gives itself, which leads to the same items.
    impl<T> AsRef<[T]> for Vec<T> { fn as_ref(&self) -> &[T] { self } }
    impl<T> AsMut<[T]> for Vec<T> { fn as_mut(&mut self) -> &mut [T] { self } }
    impl<T> AsRef<[T]> for [T] { fn as_ref(&self) -> &[T] { self } }
    impl<T> AsMut<[T]> for [T] { fn as_mut(&mut self) -> &mut [T] { self } }
    impl<T, const N: usize> AsRef<[T]> for [T; N] { fn as_ref(&self) -> &[T] { self } }
    impl<T, const N: usize> AsMut<[T]> for [T; N] { fn as_mut(&mut self) -> &mut [T] { self } }
    impl<T> AsRef<T> for Box<T> { fn as_ref(&self) -> &T { &**self } }
    impl<T> AsMut<T> for Box<T> { fn as_mut(&mut self) -> &mut T { &mut **self } }

    pub trait Into<T> {
        fn into(self) -> T where T: From<Self> { From::from(self) }
    }
    impl<A, B> Into<B> for A {}

    pub trait TryFrom<T> {
        type Error;
        fn try_from(value: T) -> Result<Self, Self::Error>;
    }
    impl<A: Integer, B: Integer> TryFrom<A> for B {
        type Error = ();
        fn try_from(value: A) -> Result<B, ()> {
            let cast = value as B;
            if cast as A == value && (cast < 0) == (value < 0) { Ok(cast) } else { Err(()) }
        }
    }
    impl<T, const N: usize> TryFrom<&[T]> for [T; N] {
        type Error = ();
        fn try_from(slice: &[T]) -> Result<Self, ()> {
            if slice.len() == N { Ok(std::array::from_fn(|i| slice[i])) } else { Err(()) }
        }
    }

    impl<T, const N: usize> TryFrom<&[T]> for &[T; N] {
        type Error = ();
        fn try_from(slice: &[T]) -> Result<Self, ()> { if slice.len() == N { Ok(&slice[..N]) } else { Err(()) } }
    }
    impl<T, const N: usize> TryFrom<&mut [T]> for &mut [T; N] {
        type Error = ();
        fn try_from(slice: &mut [T]) -> Result<Self, ()> { if slice.len() == N { Ok(&mut slice[..N]) } else { Err(()) } }
    }
    impl<T, const N: usize> TryFrom<&mut [T]> for [T; N] {
        type Error = ();
        fn try_from(slice: &mut [T]) -> Result<Self, ()> { <[T; N] as TryFrom<&[T]>>::try_from(slice) }
    }
    pub trait TryInto<T> {
        fn try_into(self) -> Result<T, ()> { TryFrom::try_from(self) }
    }
    impl<A, B> TryInto<B> for A {}

    pub fn identity<T>(value: T) -> T { value }
}

pub mod hint {
    pub fn black_box<T>(value: T) -> T { value }
}

macro_rules! shared {
    ($T:ident) => {
        pub struct $T<T> { #[host(*self)] shared: &T }
        impl<T> $T<T> {
            pub fn new(_: T) -> Self { crate::intrinsics::allocates() }
            pub fn as_ref(&self) -> &T { self.shared }
        }
        impl<T> Clone for $T<T> { fn clone(&self) -> Self { crate::intrinsics::allocates() } }
        impl<T> std::ops::Deref for $T<T> { type Target = T; fn deref(&self) -> &T { self.shared } }
    };
}

pub mod rc {
    shared!(Rc);
}

pub mod sync {
    shared!(Arc);

    // A kernel works on a copy of their values, which `front/lower/atomics.rs` gives it.
    pub mod atomic {
        #[non_exhaustive]
        #[derive(Clone, Copy)]
        pub enum Ordering { Relaxed, Release, Acquire, AcqRel, SeqCst }

        macro_rules! integers {
            ($($A:ident $T:ident),*) => {$(
                pub struct $A { value: std::cell::UnsafeCell<$T> }
                impl $A {
                    pub fn new(_: $T) -> Self { crate::intrinsics::host_only() }
                    pub fn into_inner(self) -> $T { crate::intrinsics::host_only() }
                    fn change(&self, order: Ordering, new: impl FnOnce($T) -> $T) -> $T {
                        let value = crate::intrinsics::atomic::<Self, $T>(self, matches!(order, Ordering::Relaxed));
                        let old = *value;
                        *value = new(old);
                        old
                    }
                    pub fn load(&self, order: Ordering) -> $T {
                        crate::intrinsics::guard(!matches!(order, Ordering::Release | Ordering::AcqRel));
                        self.change(order, |old| old)
                    }
                    pub fn store(&self, value: $T, order: Ordering) {
                        crate::intrinsics::guard(!matches!(order, Ordering::Acquire | Ordering::AcqRel));
                        self.swap(value, order);
                    }
                    pub fn swap(&self, value: $T, order: Ordering) -> $T { self.change(order, |_| value) }
                    pub fn fetch_add(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old.wrapping_add(value)) }
                    pub fn fetch_sub(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old.wrapping_sub(value)) }
                    pub fn fetch_and(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old & value) }
                    pub fn fetch_or(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old | value) }
                    pub fn fetch_xor(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old ^ value) }
                    pub fn fetch_min(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old.min(value)) }
                    pub fn fetch_max(&self, value: $T, order: Ordering) -> $T { self.change(order, |old| old.max(value)) }
                }
            )*};
        }
        integers!(AtomicU32 u32, AtomicI32 i32, AtomicU64 u64, AtomicI64 i64, AtomicUsize usize, AtomicIsize isize);
    }
}

pub mod mem {
    pub fn replace<T>(place: &mut T, value: T) -> T {
        let old = *place;
        *place = value;
        old
    }
    pub fn take<T>(place: &mut T) -> T { replace(place, Default::default()) }
}

// What lowering does itself. `front/lower/intrinsics.rs` has the meanings.
pub mod intrinsics {
    use std::iter::Iter;

    #[intrinsic] pub fn allocates<T>() -> T {}
    #[intrinsic] pub fn between_loops() {}
    #[intrinsic] pub fn new_vec<V>() -> V {}
    #[intrinsic] pub fn push<V, T>(vec: &V, item: T) {}
    #[intrinsic] pub fn is_in_loop() -> bool {}
    #[intrinsic] pub fn shorten<V>(vec: &V, length: usize) {}
    #[intrinsic] pub fn host_only<T>() -> T {}
    #[intrinsic] pub fn guard(condition: bool) {}
    #[intrinsic] pub fn generate<T>(run: impl FnOnce(fn(T))) -> Iter<T> {}
    #[intrinsic] pub fn arg_reduction(greatest: bool, last: bool) -> usize {}
    #[intrinsic] pub fn enter<K, T>(arg_reduction: usize, key: K, item: T) {}
    #[intrinsic] pub fn key_of<T, K>(key: impl FnMut(&T) -> K, item: &T) -> K {}
    #[intrinsic] pub fn sort<T, K>(items: &mut [T], is_stable: bool, key: impl FnMut(&T) -> K) -> K {}
    #[intrinsic] pub fn is_short_and_own<T>(items: &[T]) -> bool {}
    #[intrinsic] pub fn precedes<T, K>(key: impl FnMut(&T) -> K, a: &T, b: &T) -> (bool, K) {}
    #[intrinsic] pub fn sort_without_keys() {}
    #[intrinsic] pub fn atomic<A, T>(atomic: &A, is_relaxed: bool) -> &mut T {}
    #[intrinsic] pub fn only_item<T>(items: Iter<T>) -> T {}
    #[intrinsic] pub fn winner<T>(arg_reduction: usize) -> Option<T> {}
    #[intrinsic] pub fn item_at<T>(items: Iter<T>, position: usize) -> T {}
    #[intrinsic] pub fn is_inert<T>(items: Iter<T>) -> bool {}
    #[intrinsic] pub fn is_identical<T>(a: T, b: T) -> bool {}
    #[intrinsic] pub fn each_exchange(length: usize, exchange: impl FnMut(usize, usize)) {}
    #[intrinsic] pub fn is_stateless<F>(closure: F) -> bool {}
    #[intrinsic] pub fn bounds<T>(range: Iter<T>) -> (Option<T>, Option<T>, bool) {}
    #[intrinsic] pub fn group<T, G>(scalars: &[T]) -> &mut [G] {}
}
