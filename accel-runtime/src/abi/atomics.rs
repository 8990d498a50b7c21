//! The user's atomics, as plain numbers for the length of a launch.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI32, AtomicI64, AtomicIsize, AtomicU32, AtomicU64, AtomicUsize};

use crate::support::settings::{self, Target};

/// In operations, for each counter.
const COST_OF_A_COPY: f32 = 8.0;

/// An atomic integer.
pub trait Counter {
    /// What it holds.
    type Value: Copy + PartialEq;

    /// Its value now.
    fn get(&self) -> Self::Value;

    /// Adds `new - old`, which keeps what other threads have added since.
    fn advance(&self, old: Self::Value, new: Self::Value);
}

macro_rules! counters {
    ($($Atomic:ty: $Value:ty),*) => {$(
        impl Counter for $Atomic {
            type Value = $Value;

            #[inline]
            fn get(&self) -> $Value {
                self.load(Relaxed)
            }

            #[inline]
            fn advance(&self, old: $Value, new: $Value) {
                self.fetch_add(new.wrapping_sub(old), Relaxed);
            }
        }
    )*};
}
counters!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64, AtomicUsize: usize, AtomicIsize: isize);

/// A copy of the values of some counters. They stay as they are unless it is committed.
pub struct Tally<'a, A: Counter> {
    counters: &'a [A],
    old: Vec<A::Value>,
    new: Vec<A::Value>,
}

impl<'a, A: Counter> Tally<'a, A> {
    /// With their values now, unless they are too many for a loop of this many operations.
    pub fn new(counters: &'a [A], work: f32) -> Option<Self> {
        if settings::target() == Target::Auto && counters.len() as f32 * COST_OF_A_COPY > work {
            return None;
        }
        let old = Vec::from_iter(counters.iter().map(A::get));
        Some(Self { counters, new: old.clone(), old })
    }

    /// What a kernel works on.
    pub fn values(&mut self) -> &mut [A::Value] {
        &mut self.new
    }

    /// Passes on the changes.
    pub fn commit(&self) {
        for ((counter, &old), &new) in self.counters.iter().zip(&self.old).zip(&self.new) {
            if old != new {
                counter.advance(old, new);
            }
        }
    }
}
