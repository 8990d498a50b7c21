//! A quick hash for the small maps that every dispatch looks into. Their size is capped, so keys that
//! collide cost little.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

pub(super) type QuickMap<K, V> = HashMap<K, V, BuildHasherDefault<WordHasher>>;

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<WordHasher>::new().hash_one(value)
}

#[derive(Default)]
pub(super) struct WordHasher(u64);

impl Hasher for WordHasher {
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|&word| self.write_u64(u64::from_ne_bytes(word)));
        rest.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        // A product's high bits are its best mixed, and the map takes its buckets from the low ones.
        self.0 = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
