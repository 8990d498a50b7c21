//! What a generated program reads and what it shows.

use std::panic::{self, AssertUnwindSafe, Location};

use super::Random;

/// An element type of generated programs.
pub trait Scalar: Copy {
    /// Converts as `as` does.
    fn from_integer(value: i64) -> Self;
    /// Any value that the float contract covers.
    fn wild(random: &mut Random) -> Self;
    /// Equal for equal values, and for all NaNs.
    fn key(self) -> u64;
}

macro_rules! integers {
    ($($T:ty)*) => {$(
        impl Scalar for $T {
            fn from_integer(value: i64) -> Self { value as Self }
            fn wild(random: &mut Random) -> Self {
                (if random.percent(50) { random.edge() } else { random.bits() }) as Self
            }
            fn key(self) -> u64 { self as u64 }
        }
    )*};
}
integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($T:ident)*) => {$(
        impl Scalar for $T {
            fn from_integer(value: i64) -> Self { value as Self }
            fn wild(random: &mut Random) -> Self {
                let special = [0.0, -0.0, 0.5, -2.5, $T::NAN, $T::INFINITY, -$T::INFINITY, $T::MAX];
                match random.below(5) {
                    0 => random.pick(&special),
                    1 => random.edge() as i64 as Self,
                    _ => random.bits() as i32 as Self / 3e6,
                }
            }
            fn key(self) -> u64 { if self.is_nan() { u64::MAX } else { self.to_bits().into() } }
        }
    )*};
}
floats!(f32 f64);

impl Scalar for bool {
    fn from_integer(value: i64) -> Self {
        value & 1 == 1
    }
    fn wild(random: &mut Random) -> Self {
        random.percent(50)
    }
    fn key(self) -> u64 {
        self.into()
    }
}

/// Values that a line of a program showed.
#[derive(PartialEq)]
pub(super) struct Shown {
    pub line: u32,
    pub keys: Vec<u64>,
}

struct Abandoned;

/// The inputs of one run, and its outputs so far.
pub struct Io {
    /// The length of the arrays, at least 1.
    pub n: usize,
    /// The width of a row, in `1..=n`.
    pub w: usize,
    /// A small offset, often 0.
    pub off: usize,
    /// A small stride, sometimes 0.
    pub stride: usize,
    /// The first iteration that may reach a planted fault. In most runs there is none.
    pub trap: usize,
    wild_percent: usize,
    short_percent: usize,
    random: Random,
    pub(super) shown: Vec<Shown>,
}

impl Io {
    pub(super) const RUNS: u64 = 6;

    pub(super) fn new(seed: u64, run: u64) -> Self {
        let mut random = Random(seed.wrapping_mul(Self::RUNS).wrapping_add(run));
        // Lengths lie around a workgroup, and around the four items that each thread may take.
        let (lengths, wild_percent): (&[usize], _) = match run {
            0 => (&[7, 12, 33, 64], 0),
            1 => (&[255, 256, 257, 300], 100),
            2 => (&[1023, 1024, 1025, 2500], 30),
            3 => (&[1, 2, 3, 4, 5], 50),
            4 => (&[100, 513, 4099], 0),
            _ => (&[40, 600], 30),
        };
        let (n, is_faulty) = (random.pick(lengths), run == 5);
        Self {
            n,
            w: random.pick(&[1, 2, 3, 8, 16, 17, 31]).min(n),
            off: random.pick(&[0, 0, 1, 2, 5]),
            stride: random.pick(&[0, 1, 1, 2, 2, 3, 4]),
            trap: if is_faulty { random.below(n) } else { usize::MAX },
            wild_percent,
            short_percent: if is_faulty { 10 } else { 0 },
            random,
            shown: Vec::new(),
        }
    }

    /// The next input.
    pub fn scalar<T: Scalar>(&mut self) -> T {
        if self.random.percent(self.wild_percent) {
            T::wild(&mut self.random)
        } else {
            T::from_integer(1 + self.random.below(11) as i64)
        }
    }

    /// `n` inputs, or now and then too few.
    pub fn array<T: Scalar>(&mut self) -> Vec<T> {
        let is_short = self.random.percent(self.short_percent);
        let length = if is_short { self.n - 1 - self.random.below(3) } else { self.n };
        (0..length).map(|_| self.scalar()).collect()
    }

    /// Unwinds to `call`.
    pub fn abandon() {
        panic::resume_unwind(Box::new(Abandoned));
    }

    /// Goes on after `abandon`, but not after a panic, which leaves arrays unspecified.
    pub fn call(&mut self, function: impl FnOnce(&mut Self)) {
        match panic::catch_unwind(AssertUnwindSafe(|| function(self))) {
            Err(cause) if !cause.is::<Abandoned>() => panic::resume_unwind(cause),
            _ => {}
        }
    }

    /// Makes `values` part of the result.
    #[track_caller]
    pub fn show<T: Scalar>(&mut self, values: &[T]) {
        let keys = values.iter().map(|value| value.key()).collect();
        self.shown.push(Shown { line: Location::caller().line(), keys });
    }
}
