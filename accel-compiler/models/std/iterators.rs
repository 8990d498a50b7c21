// `Iter` is every iterator, rayon's too. An intrinsic adapter keeps items reachable by position,
// which lets a loop be parallel. Where its source has no positions, its body is used.

pub mod iter {
    use crate::intrinsics::{generate, new_vec, push};
    use crate::num::Number;
    use std::iter::Iter;

    pub trait IntoIterator {
        type Item;
        fn into_iter(self) -> Iter<Self::Item>;
    }

    pub trait Sum<A = Self> {
        fn sum<I: Iterator<Item = A>>(items: I) -> Self;
    }
    impl<T: Number> Sum<T> for T {
        fn sum<I>(items: I) -> T { items.fold(-0.0f32 as T, |sum, item| sum + item) }
    }
    impl<T: Number> Sum<&T> for T {
        fn sum<I>(items: I) -> T { items.fold(-0.0f32 as T, |sum, item| sum + *item) }
    }

    pub trait Product<A = Self> {
        fn product<I: Iterator<Item = A>>(items: I) -> Self;
    }
    impl<T: Number> Product<T> for T {
        fn product<I>(items: I) -> T { items.fold(1 as T, |product, item| product * item) }
    }
    impl<T: Number> Product<&T> for T {
        fn product<I>(items: I) -> T { items.fold(1 as T, |product, item| product * *item) }
    }

    pub fn zip<A, B>(a: impl IntoIterator<Item = A>, b: impl IntoIterator<Item = B>) -> Iter<(A, B)> {
        a.into_iter().zip(b)
    }
    pub fn once<T>(value: T) -> Iter<T> { (0..1usize).map(|_| value) }
    pub fn successors<T>(first: Option<T>, next: impl FnMut(&T) -> Option<T>) -> Iter<T> {
        generate(|emit| {
            let mut current = first;
            while let Some(item) = current {
                current = next(&item);
                emit(item);
            }
        })
    }
    pub fn repeat<T>(value: T) -> Iter<T> { (0usize..).map(|_| Clone::clone(&value)) }
    pub fn repeat_n<T>(value: T, count: usize) -> Iter<T> { (0..count).map(|_| Clone::clone(&value)) }

    impl<T> Iter<T> {
        #[intrinsic] pub fn zip_iter<U>(self, other: Iter<U>) -> Iter<(T, U)> {}
        #[intrinsic] pub fn rev(self) -> Self {}
        #[intrinsic] pub fn collect<C: FromIterator<T>>(self) -> C {}
        #[intrinsic] pub fn len(self) -> usize {}
        #[intrinsic] pub fn contains(self, value: &T) -> bool {}
        #[intrinsic]
        pub fn map<U>(self, f: impl FnMut(T) -> U) -> Iter<U> {
            generate(|emit| for item in self { emit(f(item)) })
        }
        #[intrinsic]
        pub fn enumerate(self) -> Iter<(usize, T)> {
            generate(|emit| {
                let mut position = 0usize;
                for item in self {
                    position = position.wrapping_add(1);
                    emit((position.wrapping_sub(1), item));
                }
            })
        }
        #[intrinsic]
        pub fn skip(self, count: usize) -> Self {
            self.enumerate().filter(|pair| pair.0 >= count).map(|pair| pair.1)
        }
        #[intrinsic]
        pub fn step_by(self, step: usize) -> Self {
            crate::intrinsics::guard(step != 0);
            self.enumerate().filter(|pair| pair.0 % step == 0).map(|pair| pair.1)
        }
        #[intrinsic]
        pub fn take(self, count: usize) -> Self {
            generate(|emit| if count > 0 {
                for (position, item) in self.enumerate() {
                    emit(item);
                    if position == count - 1 { break; }
                }
            })
        }

        pub fn zip<U>(self, other: impl IntoIterator<Item = U>) -> Iter<(T, U)> { self.zip_iter(other.into_iter()) }
        pub fn filter(self, test: impl FnMut(&T) -> bool) -> Self {
            generate(|emit| for item in self { if test(&item) { emit(item) } })
        }
        pub fn filter_map<U>(self, f: impl FnMut(T) -> Option<U>) -> Iter<U> {
            generate(|emit| for item in self { if let Some(value) = f(item) { emit(value) } })
        }
        pub fn flat_map<U, I: IntoIterator<Item = U>>(self, f: impl FnMut(T) -> I) -> Iter<U> {
            generate(|emit| for item in self { for inner in f(item) { emit(inner) } })
        }
        pub fn flatten<U>(self) -> Iter<U> where T: IntoIterator<Item = U> { self.flat_map(|inner| inner) }
        pub fn chain(self, other: impl IntoIterator<Item = T>) -> Self {
            generate(|emit| {
                for item in self { emit(item) }
                for item in other { emit(item) }
            })
        }
        // Each lap would run the source's closures again.
        pub fn cycle(self) -> Self {
            let length = self.len();
            crate::intrinsics::guard(length != 0 && crate::intrinsics::is_inert(self));
            (0usize..).map(|position| crate::intrinsics::item_at(self, position % length))
        }
        pub fn take_while(self, test: impl FnMut(&T) -> bool) -> Self {
            generate(|emit| for item in self { if test(&item) { emit(item) } else { break } })
        }
        pub fn skip_while(self, test: impl FnMut(&T) -> bool) -> Self {
            generate(|emit| {
                let mut has_begun = false;
                for item in self {
                    if has_begun || !test(&item) {
                        has_begun = true;
                        emit(item);
                    }
                }
            })
        }
        pub fn map_while<U>(self, f: impl FnMut(T) -> Option<U>) -> Iter<U> {
            generate(|emit| for item in self { if let Some(value) = f(item) { emit(value) } else { break } })
        }
        pub fn scan<S, U>(self, first: S, f: impl FnMut(&mut S, T) -> Option<U>) -> Iter<U> {
            generate(|emit| {
                let mut state = first;
                for item in self { if let Some(value) = f(&mut state, item) { emit(value) } else { break } }
            })
        }

        pub fn for_each(self, f: impl FnMut(T)) {
            for item in self { f(item); }
        }
        pub fn fold<A>(self, first: A, f: impl FnMut(A, T) -> A) -> A {
            let mut total = first;
            for item in self { total = f(total, item); }
            total
        }
        pub fn reduce(self, f: impl FnMut(T, T) -> T) -> Option<T> {
            self.fold(None, |total: Option<T>, item| Some(total.map_or(item, |total| f(total, item))))
        }
        pub fn sum<S: Sum<T>>(self) -> S { <S as Sum<T>>::sum(self) }
        pub fn product<P: Product<T>>(self) -> P { <P as Product<T>>::product(self) }
        pub fn count(self) -> usize { self.fold(0usize, |count, _| count.wrapping_add(1)) }
        pub fn any(self, test: impl FnMut(T) -> bool) -> bool {
            for item in self { if test(item) { return true; } }
            false
        }
        pub fn all(self, test: impl FnMut(T) -> bool) -> bool { !self.any(|item| !test(item)) }
        pub fn find(self, test: impl FnMut(&T) -> bool) -> Option<T> {
            for item in self { if test(&item) { return Some(item); } }
            None
        }
        pub fn position(self, test: impl FnMut(T) -> bool) -> Option<usize> {
            for (position, item) in self.enumerate() { if test(item) { return Some(position); } }
            None
        }
        pub fn find_map<U>(self, f: impl FnMut(T) -> Option<U>) -> Option<U> { self.filter_map(f).find(|_| true) }
        pub fn rfind(self, test: impl FnMut(&T) -> bool) -> Option<T> { self.rev().find(test) }
        pub fn rposition(self, test: impl FnMut(T) -> bool) -> Option<usize> {
            for (position, item) in self.enumerate().rev() { if test(item) { return Some(position); } }
            None
        }
        pub fn next(self) -> Option<T> { self.find(|_| true) }
        pub fn nth(self, position: usize) -> Option<T> { self.skip(position).find(|_| true) }
        pub fn last(self) -> Option<T> { self.fold(None, |_: Option<T>, item| Some(item)) }
        pub fn partition<V: Extend<T>>(self, test: impl FnMut(&T) -> bool) -> (V, V) {
            let (passed, failed) = (new_vec::<V>(), new_vec::<V>());
            for item in self { if test(&item) { push(&passed, item) } else { push(&failed, item) } }
            (passed, failed)
        }

        // Of equal items, `min` gives the first and `max` the last.
        pub fn min(self) -> Option<T> { self.extreme_by_key(false, false, |item| *item) }
        pub fn max(self) -> Option<T> { self.extreme_by_key(true, true, |item| *item) }
        pub fn min_by_key<K>(self, key: impl FnMut(&T) -> K) -> Option<T> { self.extreme_by_key(false, false, key) }
        pub fn max_by_key<K>(self, key: impl FnMut(&T) -> K) -> Option<T> { self.extreme_by_key(true, true, key) }
        pub fn min_by(self, compare: impl FnMut(&T, &T) -> std::cmp::Ordering) -> Option<T> {
            self.reduce(|a, b| if compare(&a, &b).is_gt() { b } else { a })
        }
        pub fn max_by(self, compare: impl FnMut(&T, &T) -> std::cmp::Ordering) -> Option<T> {
            self.reduce(|a, b| if compare(&a, &b).is_gt() { a } else { b })
        }
        pub fn extreme_by_half<K>(self, greatest: bool, last: bool, half: impl FnMut(&T) -> K) -> Option<T> {
            self.extreme_by_key(greatest, last, |item| crate::intrinsics::key_of(half, item))
        }
        pub fn extreme_by_key<K>(self, greatest: bool, last: bool, key: impl FnMut(&T) -> K) -> Option<T> {
            let arg_reduction = crate::intrinsics::arg_reduction(greatest, last);
            for item in self { crate::intrinsics::enter(arg_reduction, key(&item), item); }
            crate::intrinsics::winner(arg_reduction)
        }

        // rayon's.
        pub fn reduce_with_identity(self, identity: impl Fn() -> T, f: impl Fn(T, T) -> T) -> T { self.fold(identity(), f) }
        pub fn fold_in_parts<A>(self, identity: impl Fn() -> A, f: impl Fn(A, T) -> A) -> Iter<A> {
            generate(|emit| emit(self.fold(identity(), f)))
        }
        pub fn reduce_parts(self, identity: impl Fn() -> T, f: impl Fn(T, T) -> T) -> T {
            let part = crate::intrinsics::only_item(self);
            f(identity(), part)
        }
        pub fn reduce_with(self, f: impl Fn(T, T) -> T) -> Option<T> { self.reduce(f) }
        pub fn find_first(self, test: impl Fn(&T) -> bool) -> Option<T> { self.find(test) }
        pub fn find_any(self, test: impl Fn(&T) -> bool) -> Option<T> { self.find(test) }
        pub fn position_first(self, test: impl Fn(T) -> bool) -> Option<usize> { self.position(test) }
        pub fn position_any(self, test: impl Fn(T) -> bool) -> Option<usize> { self.position(test) }
        pub fn flat_map_iter<U, I: IntoIterator<Item = U>>(self, f: impl FnMut(T) -> I) -> Iter<U> { self.flat_map(f) }
        pub fn zip_eq<U>(self, other: impl IntoIterator<Item = U>) -> Iter<(T, U)> {
            let other = other.into_iter();
            crate::intrinsics::guard(self.len() == other.len());
            self.zip_iter(other)
        }
        pub fn with_min_len(self, _: usize) -> Self { self }
        pub fn with_max_len(self, _: usize) -> Self { self }
    }

    impl<A, B> Iter<(A, B)> {
        pub fn unzip<X, Y, V: Extend<A>, W: Extend<B>>(self) -> (V, W) {
            let (firsts, seconds) = (new_vec::<V>(), new_vec::<W>());
            for (first, second) in self {
                push(&firsts, first);
                push(&seconds, second);
            }
            (firsts, seconds)
        }
    }

    impl<T> Iter<&T> {
        pub fn copied(self) -> Iter<T> { self.map(|item| *item) }
        pub fn cloned(self) -> Iter<T> { self.map(|item| Clone::clone(item)) }
    }
}
