//! Edge values of floats, and a watch for the exceptions of the float contract.

use std::cell::Cell;

/// Stands for a result of which the contract promises nothing.
pub const EXCEPTED: u64 = u64::MAX - 1;

thread_local! {
    static IS_EXCEPTED: Cell<bool> = const { Cell::new(false) };
}

/// Whether the contract promises the bits of what this computes, by the steps that it watches.
pub fn is_promised<T>(compute: impl FnOnce() -> T) -> bool {
    IS_EXCEPTED.set(false);
    compute();
    !IS_EXCEPTED.get()
}

fn excepted_if<T>(condition: bool, value: T) -> T {
    IS_EXCEPTED.set(IS_EXCEPTED.get() | condition);
    value
}

/// Steps at which a GPU may differ. Each method gives what it would without `watched`.
pub trait Watched {
    /// A value whose sign or bits are about to be looked at.
    fn watched_bits(self) -> Self;
    /// Either of two zeros will do.
    fn watched_min(self, other: Self) -> Self;
    /// Likewise.
    fn watched_max(self, other: Self) -> Self;
}

macro_rules! float {
    ($float:ty, $edges:ident) => {
        impl Watched for $float {
            fn watched_bits(self) -> Self {
                excepted_if(self.is_nan(), self)
            }

            fn watched_min(self, other: Self) -> Self {
                excepted_if(self == other && self.to_bits() != other.to_bits(), self.min(other))
            }

            fn watched_max(self, other: Self) -> Self {
                excepted_if(self == other && self.to_bits() != other.to_bits(), self.max(other))
            }
        }

        /// As bits: ties of rounding, the limits of integers and of the type, inexact fractions, and
        /// subnormals.
        pub(super) fn $edges() -> Vec<u64> {
            let near =
                [0.5, 1.0, 8388608.0, 2147483648.0, 4503599627370496.0, 9223372036854775808.0]
                    .into_iter()
                    .flat_map(|value: $float| [value.next_down(), value, value.next_up()]);
            let ordinary = [0.0, 0.1, 1.0 / 3.0, 1.5, 2.0, 2.5, 3.0, 7.3, 127.5, 256.0, 65535.5];
            let far = [1e-30, 1e-12, 4294967296.0, 3e19, <$float>::MAX, <$float>::INFINITY];
            let least = <$float>::MIN_POSITIVE;
            let tiny =
                [<$float>::from_bits(1), 0.3 * least, least, 1.7 * least, 0.1 * least.sqrt()];
            let all = near.chain(ordinary).chain(far).chain(tiny).chain([<$float>::NAN]);
            all.flat_map(|value| [value, -value]).map(|value| value.to_bits().into()).collect()
        }
    };
}

float!(f32, narrow_edges);
float!(f64, wide_edges);
