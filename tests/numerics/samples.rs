//! Seeded operands: every pair of edge values, then draws from the places where routines go wrong.

use std::f64::consts::{FRAC_PI_2, LN_2};

use crate::float::Float;

/// A SplitMix64 generator.
struct Random(u64);

impl Random {
    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    fn between(&mut self, least: i32, greatest: i32) -> i32 {
        least + (self.bits() % (greatest - least + 1) as u64) as i32
    }

    /// Uniform between `-bound` and `bound`.
    fn within(&mut self, bound: f64) -> f64 {
        self.bits() as i64 as f64 / i64::MAX as f64 * bound
    }

    /// Uniform up to a power of two, whose exponent is uniform.
    fn scaled(&mut self, least: i32, greatest: i32) -> f64 {
        let bound = 2f64.powi(self.between(least, greatest));
        self.within(bound)
    }

    fn near<T: Float>(&mut self, value: f64) -> T {
        T::nearest(value).nudged(self.between(-2, 2).into())
    }

    /// Runs of equal bits at both ends, which make ties and long carries.
    fn integer(&mut self) -> u64 {
        let bits = (self.bits() >> self.between(0, 63)) << self.between(0, 63);
        let bits = bits.wrapping_add_signed(self.between(-1, 1).into());
        if self.bits() & 1 == 0 { bits } else { bits.wrapping_neg() }
    }

    fn float<T: Float>(&mut self) -> T {
        let value = match self.between(0, 9) {
            0 | 1 => return T::with_bits(self.bits()),
            2 => self.within(1.1),
            3 => self.within(8.0),
            4 => self.within(f64::from(T::BIAS) * 1.2),
            5 => self.scaled(-70, 70),
            6 => (1.0 + self.scaled(-54, 0)).copysign(self.within(1.0)),
            7 => self.scaled(0, 30).round() * FRAC_PI_2,
            8 => self.scaled(0, 56).round() / 2.0,
            _ => self.integer() as i64 as f64,
        };
        self.near(value)
    }
}

fn edges<T: Float>() -> Vec<T> {
    let greatest = T::nearest(f64::INFINITY).nudged(-1);
    let least_normal = T::with_bits(1 << T::FRACTION);
    let overflow = f64::from(T::BIAS + 1);
    let mut sizes = vec![greatest, least_normal, least_normal.nudged(-1), T::with_bits(1)];
    sizes.extend([0.0, 0.25, 1.5, 2.5, 3.0, 10.0, f64::INFINITY, f64::NAN].map(T::nearest));
    let powers = [-1, 0, 1, 23, 24, 31, 32, 52, 53, 63, 64].map(|exponent| 2f64.powi(exponent));
    for center in powers.into_iter().chain([overflow, overflow * LN_2, (overflow + 1.0) * LN_2]) {
        sizes.extend([-1, 0, 1].map(|steps| T::nearest(center).nudged(steps)));
    }
    sizes.into_iter().flat_map(|size| [size, T::nearest(-size.into())]).collect()
}

/// Triples of floats: those made of edge values, and `count` more.
pub fn floats<T: Float>(count: usize) -> Vec<[T; 3]> {
    let mut random = Random(T::WIDTH.into());
    let edges = edges::<T>();
    let mut triples = Vec::new();
    for (i, &a) in edges.iter().enumerate() {
        let thirds = edges.iter().cycle().skip(i);
        triples.extend(edges.iter().zip(thirds).map(|(&b, &c)| [a, b, c]));
    }
    for _ in 0..count {
        let [mut a, mut b, mut c]: [T; 3] = [(); 3].map(|()| random.float());
        match random.between(0, 7) {
            // A power anywhere in the range, which magnifies the error of its logarithm.
            0 => b = T::nearest(random.within(T::BIAS.into()) / a.into().abs().log2()),
            // A sum that cancels the product.
            1 => c = random.near(-a.into() * b.into()),
            // A quotient next to a whole number, or next to a tie between two floats.
            2 => a = T::nearest(b.into() * random.scaled(0, 30).round()),
            3 => a = T::nearest(b.into() * (c.into() + c.nudged(1).into()) / 2.0),
            _ => {}
        }
        triples.push([a, b, c].map(T::quieted));
    }
    triples
}

/// Bit patterns for two integers of any width, and a zero: each pair of edges, and `count` more.
pub fn integers(count: usize) -> Vec<[u64; 3]> {
    let mut random = Random(0);
    let powers = [0, 1, 15, 16, 24, 31, 32, 53, 62, 63].map(|exponent| 1u64 << exponent);
    let mut edges: Vec<u64> = powers.iter().flat_map(|&n| [n - 1, n, n + 1]).collect();
    // These round differently by way of `f64` than straight to `f32`.
    edges.extend([(1 << 60) + (1 << 36) + 1, (1 << 63) + (1 << 39) + 1]);
    edges.extend(edges.clone().into_iter().map(u64::wrapping_neg));
    let edge_pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b, 0]));
    edge_pairs.chain((0..count).map(|_| [random.integer(), random.integer(), 0])).collect()
}
