use std::iter::Iter;

// `len`, `iter` and `iter_mut` are built in. Lowering does not tell `&` from `&mut`.
impl<T> [T] {
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn as_slice(&self) -> &[T] { self }
    pub fn as_mut_slice(&mut self) -> &mut [T] { self }
    pub fn as_ptr(&self) -> pointers::RawPointer<T> { pointers::RawPointer::new(self) }
    pub fn as_mut_ptr(&mut self) -> pointers::RawPointer<T> { self.as_ptr() }
    pub fn first(&self) -> Option<&T> { self.get(0usize) }
    pub fn last(&self) -> Option<&T> { if self.is_empty() { None } else { Some(&self[self.len() - 1]) } }
    pub fn first_mut(&mut self) -> Option<&mut T> { self.first() }
    pub fn last_mut(&mut self) -> Option<&mut T> { self.last() }
    pub fn get<I: slice::SliceIndex<T>>(&self, index: I) -> Option<&I::Output> {
        if slice::SliceIndex::<T>::fits(&index, self.len()) { Some(&self[index]) } else { None }
    }
    pub fn get_mut<I: slice::SliceIndex<T>>(&mut self, index: I) -> Option<&mut I::Output> { self.get(index) }
    pub fn get_unchecked<I: slice::SliceIndex<T>>(&self, index: I) -> &I::Output { &self[index] }
    pub fn get_unchecked_mut<I: slice::SliceIndex<T>>(&mut self, index: I) -> &mut I::Output { &mut self[index] }
    pub fn split_at(&self, middle: usize) -> (&[T], &[T]) { (&self[..middle], &self[middle..]) }
    pub fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) { self.split_at(middle) }
    pub fn swap(&mut self, a: usize, b: usize) { std::mem::swap(&mut self[a], &mut self[b]) }
    pub fn contains(&self, wanted: &T) -> bool { self.iter().any(|value| *value == *wanted) }
    pub fn starts_with(&self, start: &[T]) -> bool { start.len() <= self.len() && self[..start.len()] == *start }
    pub fn ends_with(&self, end: &[T]) -> bool { end.len() <= self.len() && self[self.len() - end.len()..] == *end }
    pub fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> { if self.len() < N { None } else { Some(&self[..N]) } }
    pub fn swap_with_slice(&mut self, other: &mut [T]) {
        intrinsics::guard(self.len() == other.len());
        for i in 0..self.len() {
            std::mem::swap(&mut self[i], &mut other[i]);
        }
    }
    pub fn is_sorted(&self) -> bool { self.windows(2).all(|pair| pair[0] <= pair[1]) }
    // It probes where `std` does, so that it also agrees on equal keys, and where the order is wrong.
    pub fn binary_search_by(&self, compare: impl FnMut(&T) -> std::cmp::Ordering) -> Result<usize, usize> {
        if self.is_empty() { return Err(0); }
        let (mut low, mut width) = (0usize, self.len());
        while width > 1 {
            let probe = low.wrapping_add(width / 2);
            if compare(&self[probe]).is_le() { low = probe; }
            width = width.wrapping_sub(width / 2);
        }
        let order = compare(&self[low]);
        if order.is_eq() { Ok(low) } else { Err(low.wrapping_add(order.is_lt() as usize)) }
    }
    pub fn binary_search(&self, key: &T) -> Result<usize, usize> { self.binary_search_by(|value| Ord::cmp(value, key)) }
    pub fn partition_point(&self, is_before: impl FnMut(&T) -> bool) -> usize {
        use std::cmp::Ordering::{Greater, Less};
        match self.binary_search_by(|value| if is_before(value) { Less } else { Greater }) { Ok(at) => at, Err(at) => at }
    }
    pub fn to_vec(&self) -> Vec<T> {
        intrinsics::between_loops();
        self.iter().cloned().collect::<Vec<T>>()
    }
    pub fn reverse(&mut self) {
        for i in 0..self.len() / 2 {
            self.swap(i, self.len() - 1 - i);
        }
    }
    // Items that `Ord` cannot tell apart are identical, since every part of one is in its key.
    pub fn sort(&mut self) { self.sort_by_key(|item| item) }
    pub fn sort_unstable(&mut self) { self.sort_by_key(|item| item) }
    pub fn sort_by_key<K>(&mut self, key: impl FnMut(&T) -> K) { self.sort_anywhere(true, key) }
    pub fn sort_by_cached_key<K>(&mut self, key: impl FnMut(&T) -> K) { self.sort_by_key(key) }
    pub fn sort_unstable_by_key<K>(&mut self, key: impl FnMut(&T) -> K) { self.sort_anywhere(false, key) }
    fn sort_anywhere<K>(&mut self, is_stable: bool, key: impl FnMut(&T) -> K) {
        if !intrinsics::is_short_and_own(self) || !intrinsics::is_stateless(key) {
            intrinsics::sort(self, is_stable, key);
            return;
        }
        for next in 1..self.len() {
            let (item, mut at) = (self[next], next);
            while at > 0 && intrinsics::precedes(key, &item, &self[at - 1]).0 {
                self[at] = self[at - 1];
                at -= 1;
            }
            self[at] = item;
            // The order is the only one if ties are identical.
            if !is_stable && at > 0 {
                let before = self[at - 1];
                intrinsics::guard(intrinsics::is_identical(before, item) || intrinsics::precedes(key, &before, &item).0);
            }
        }
    }
    // Inference gives a comparison of keys to the methods above.
    pub fn sort_by(&mut self, _: impl FnMut(&T, &T) -> std::cmp::Ordering) { intrinsics::sort_without_keys() }
    pub fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> std::cmp::Ordering) { self.sort_by(compare) }
    pub fn fill(&mut self, value: T) {
        for element in self.iter_mut() {
            *element = Clone::clone(&value);
        }
    }
    pub fn copy_from_slice(&mut self, source: &[T]) {
        intrinsics::guard(self.len() == source.len());
        for i in 0..self.len() {
            self[i] = source[i];
        }
    }
    pub fn clone_from_slice(&mut self, source: &[T]) {
        intrinsics::guard(self.len() == source.len());
        for i in 0..self.len() {
            self[i] = Clone::clone(&source[i]);
        }
    }

    #[intrinsic] pub fn chunks(&self, size: usize) -> Iter<&[T]> {}
    #[intrinsic] pub fn chunks_exact(&self, size: usize) -> Iter<&[T]> {}
    #[intrinsic] pub fn windows(&self, size: usize) -> Iter<&[T]> {}
    pub fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) { (intrinsics::group::<T, [T; N]>(self), &self[self.len() / N * N..]) }
    pub fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]) { self.as_chunks::<N>() }
    pub fn split_first(&self) -> Option<(&T, &[T])> { if self.is_empty() { None } else { Some((&self[0], &self[1..])) } }
    pub fn split_last(&self) -> Option<(&T, &[T])> { self.last().map(|last| (last, &self[..self.len() - 1])) }
    pub fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> { self.split_first() }
    pub fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> { self.split_last() }
    pub fn chunks_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks(size) }
    pub fn chunks_exact_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks_exact(size) }

    // rayon's.
    pub fn par_iter(&self) -> Iter<&T> { self.iter() }
    pub fn par_iter_mut(&mut self) -> Iter<&mut T> { self.iter_mut() }
    pub fn par_sort(&mut self) { self.sort() }
    pub fn par_sort_unstable(&mut self) { self.sort() }
    pub fn par_sort_by_key<K>(&mut self, key: impl Fn(&T) -> K) { self.sort_by_key(key) }
    pub fn par_sort_by_cached_key<K>(&mut self, key: impl Fn(&T) -> K) { self.sort_by_key(key) }
    pub fn par_sort_unstable_by_key<K>(&mut self, key: impl Fn(&T) -> K) { self.sort_unstable_by_key(key) }
    pub fn par_sort_by(&mut self, compare: impl Fn(&T, &T) -> std::cmp::Ordering) { self.sort_by(compare) }
    pub fn par_sort_unstable_by(&mut self, compare: impl Fn(&T, &T) -> std::cmp::Ordering) { self.sort_by(compare) }
    pub fn par_windows(&self, size: usize) -> Iter<&[T]> { self.windows(size) }
    pub fn par_chunks(&self, size: usize) -> Iter<&[T]> { self.chunks(size) }
    pub fn par_chunks_exact(&self, size: usize) -> Iter<&[T]> { self.chunks_exact(size) }
    pub fn par_chunks_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks(size) }
    pub fn par_chunks_exact_mut(&mut self, size: usize) -> Iter<&mut [T]> { self.chunks_exact(size) }
}

pub mod slice {
    pub trait SliceIndex<T> {
        type Output;
        fn fits(&self, length: usize) -> bool;
    }
    impl<T> SliceIndex<T> for usize {
        type Output = T;
        fn fits(&self, length: usize) -> bool { *self < length }
    }
    impl<T> SliceIndex<T> for std::ops::Range<usize> {
        type Output = [T];
        fn fits(&self, length: usize) -> bool { self.start <= self.end && self.end <= length }
    }
}

impl<T, const N: usize> [T; N] {
    pub fn map<U>(self, f: impl FnMut(T) -> U) -> [U; N] { array::from_fn(|i| f(self[i])) }
}

// Only for short arrays of numbers, where every algorithm gives the same.
impl<T: num::Number, const N: usize> [T; N] {
    pub fn sort(&mut self) { self.sort_by(|a, b| Ord::cmp(a, b)) }
    pub fn sort_unstable(&mut self) { self.sort() }
    pub fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> std::cmp::Ordering) { self.sort_by(compare) }
    pub fn sort_by(&mut self, compare: impl FnMut(&T, &T) -> std::cmp::Ordering) {
        if N > 128 || !intrinsics::is_stateless(compare) { return intrinsics::host_only(); }
        if N <= 32 {
            // With constant indices and no branches, the array stays in registers.
            intrinsics::each_exchange(N, |low: usize, high: usize| {
                let (a, b) = (self[low], self[high]);
                let swaps = compare(&b, &a).is_lt();
                self[low] = if swaps { b } else { a };
                self[high] = if swaps { a } else { b };
            });
        } else {
            for next in 1..N {
                let (value, mut at) = (self[next], next);
                while at > 0 && compare(&value, &self[at - 1]).is_lt() {
                    self[at] = self[at - 1];
                    at -= 1;
                }
                self[at] = value;
            }
        }
        // The order is the only one if ties are identical.
        for next in 1..N {
            let (a, b) = (self[next - 1], self[next]);
            intrinsics::guard(intrinsics::is_identical(a, b) || compare(&a, &b).is_lt());
        }
    }
}

pub mod array {
    #[intrinsic] pub fn from_fn<T, const N: usize>(f: impl FnMut(usize) -> T) -> [T; N] {}
}

impl<T> Vec<T> {
    pub fn new() -> Self { Self::with_capacity(0) }
    pub fn with_capacity(capacity: usize) -> Self {
        if !intrinsics::is_in_loop() { intrinsics::between_loops(); }
        // More might overflow.
        intrinsics::guard(capacity <= 0xffff_ffff);
        intrinsics::new_vec::<Self>()
    }
    pub fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { items.into_iter().collect::<Vec<T>>() }
    pub fn resize(&mut self, _: usize, _: T) { intrinsics::allocates() }
    pub fn into_boxed_slice(self) -> Box<[T]> { intrinsics::allocates() }
    #[intrinsic] pub fn push(&mut self, value: T) {}
    pub fn clear(&mut self) { intrinsics::shorten(self, 0usize) }
    pub fn truncate(&mut self, length: usize) { intrinsics::shorten(self, length.min(self.len())) }
    pub fn pop(&mut self) -> Option<T> {
        if self.is_empty() { return None; }
        let last = self[self.len() - 1];
        intrinsics::shorten(self, self.len() - 1);
        Some(last)
    }
    pub fn extend<I: IntoIterator>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
    pub fn par_extend<I: IntoIterator>(&mut self, items: I) { self.extend(items) }
    pub fn extend_from_slice(&mut self, items: &[T]) { self.extend(items.iter().cloned()) }
}

impl<T> Box<T> {
    pub fn new(_: T) -> Self { intrinsics::allocates() }
}

impl<T, const N: usize> [[T; N]] {
    #[intrinsic] pub fn as_flattened(&self) -> &[T] {}
    pub fn as_flattened_mut(&mut self) -> &mut [T] { self.as_flattened() }
}

// `*const T` and `*mut T`. One from outside the loop starts a slice, whose length `passes/canonical/pointees.rs` works out.
pub mod pointers {
    #[derive(Clone, Copy)]
    pub struct RawPointer<T> { #[pointee] base: &[T], #[derived] at: usize }
    impl<T> RawPointer<T> {
        pub fn new(base: &[T]) -> Self { Self { base, at: 0 } }
        fn derived_at(&self) -> usize { 0 }
        pub fn add(self, count: usize) -> Self { Self { base: self.base, at: self.at.wrapping_add(count) } }
        pub fn sub(self, count: usize) -> Self { Self { base: self.base, at: self.at.wrapping_sub(count) } }
        pub fn offset(self, count: isize) -> Self { self.add(count as usize) }
        pub fn target(self) -> &mut T {
            crate::intrinsics::guard(self.at < self.base.len());
            &mut self.base[self.at]
        }
    }
    impl<T: crate::num::Number> RawPointer<T> {
        pub fn read(self) -> T { *self.target() }
        pub fn write(self, value: T) { *self.target() = value }
    }
}
