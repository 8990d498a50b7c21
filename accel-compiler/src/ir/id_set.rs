//! Sets of ids as bits. Cargo does not optimise a macro, and the sets of `std` then take microseconds for each id.

use la_arena::Idx;
use std::marker::PhantomData;
use std::ops::{BitAnd, BitOr, Sub};

/// The number of an id, for names in generated code.
pub fn number<T>(id: Idx<T>) -> u32 {
    id.into_raw().into_u32()
}

/// It gives its ids in rising order.
pub struct IdSet<T> {
    words: Box<[u64]>,
    of: PhantomData<Idx<T>>,
}

impl<T> IdSet<T> {
    fn with_words(count: usize) -> Self {
        Self { words: vec![0; count].into_boxed_slice(), of: PhantomData }
    }

    pub fn contains(&self, id: &Idx<T>) -> bool {
        let at = number(*id) as usize;
        at / 64 < self.words.len() && self.words[at / 64] >> (at % 64) & 1 != 0
    }

    /// Whether it is new.
    pub fn insert(&mut self, id: Idx<T>) -> bool {
        let at = number(id) as usize;
        if at / 64 >= self.words.len() {
            let old = std::mem::replace(self, Self::with_words(at / 32 + 2)).words;
            self.words[..old.len()].copy_from_slice(&old);
        }
        let before = self.words[at / 64];
        self.words[at / 64] |= 1 << (at % 64);
        self.words[at / 64] != before
    }

    /// Whether it was there.
    pub fn remove(&mut self, id: &Idx<T>) -> bool {
        let (at, was_there) = (number(*id) as usize, self.contains(id));
        if was_there {
            self.words[at / 64] ^= 1 << (at % 64);
        }
        was_there
    }

    pub fn retain(&mut self, mut stays: impl FnMut(&Idx<T>) -> bool) {
        self.iter().filter(|id| !stays(id)).for_each(|id| _ = self.remove(&id));
    }

    pub fn iter(&self) -> std::vec::IntoIter<Idx<T>> {
        let (mut all, mut at) = (Vec::new(), 0);
        while at < self.words.len() {
            let mut word = self.words[at];
            while word != 0 {
                all.push(Idx::from_raw((at as u32 * 64 + word.trailing_zeros()).into()));
                word &= word - 1;
            }
            at += 1;
        }
        all.into_iter()
    }

    fn combined(&self, other: &Self, combine: fn(u64, u64) -> u64) -> Self {
        let word = |of: &Self, at| if at < of.words.len() { of.words[at] } else { 0 };
        let mut both = Self::with_words(self.words.len().max(other.words.len()));
        for at in 0..both.words.len() {
            both.words[at] = combine(word(self, at), word(other, at));
        }
        both
    }
}

impl<T> Default for IdSet<T> {
    fn default() -> Self {
        Self::with_words(0)
    }
}

impl<T> Clone for IdSet<T> {
    fn clone(&self) -> Self {
        Self { words: self.words.clone(), of: PhantomData }
    }
}

impl<T> Extend<Idx<T>> for IdSet<T> {
    fn extend<I: IntoIterator<Item = Idx<T>>>(&mut self, ids: I) {
        ids.into_iter().for_each(|id| _ = self.insert(id));
    }
}

impl<T> FromIterator<Idx<T>> for IdSet<T> {
    fn from_iter<I: IntoIterator<Item = Idx<T>>>(ids: I) -> Self {
        let mut all = Self::default();
        all.extend(ids);
        all
    }
}

impl<T> IntoIterator for IdSet<T> {
    type Item = Idx<T>;
    type IntoIter = std::vec::IntoIter<Idx<T>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T> BitOr for &IdSet<T> {
    type Output = IdSet<T>;

    fn bitor(self, other: Self) -> IdSet<T> {
        self.combined(other, |a, b| a | b)
    }
}

impl<T> BitAnd for &IdSet<T> {
    type Output = IdSet<T>;

    fn bitand(self, other: Self) -> IdSet<T> {
        self.combined(other, |a, b| a & b)
    }
}

impl<T> Sub for &IdSet<T> {
    type Output = IdSet<T>;

    fn sub(self, other: Self) -> IdSet<T> {
        self.combined(other, |a, b| a & !b)
    }
}
