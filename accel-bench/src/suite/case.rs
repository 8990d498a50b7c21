//! A workload, and its data at one size.

use std::any::Any;
use std::fmt;

use anyhow::{Result, bail, ensure};
use rayon::prelude::*;

use super::clock::Clock;
use super::peers::Peer;
use crate::data::noise;

pub struct Workload {
    pub name: &'static str,
    pub case: fn(Size) -> Case,
    /// The annotated loops.
    pub ours: fn(&mut Case, &mut Clock),
    /// The obvious rayon version, which is also the reference.
    pub by_hand: fn(&mut Case),
    /// Beside straightforward CUDA and OpenACC, with the least ratio of our speed to its.
    pub rival: Option<(Peer, f64)>,
    /// The share of the work that is timed on the CPU, and the least ratio to `by_hand` there.
    pub on_cpu: (f64, f64),
    pub tolerance: Tolerance,
}

impl Workload {
    /// The name of the same loops without `fast_math`.
    pub fn standard_name(&self) -> &'static str {
        self.name.trim_end_matches("-fast")
    }

    pub fn is_fast_math(&self) -> bool {
        self.standard_name() != self.name
    }
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    /// For each element, as a share of its size or of the mean size, whichever is larger.
    Each(f64),
    /// Rounding may change the whole course of one element in a hundred.
    Chaotic,
}

#[derive(Clone, Copy)]
pub struct Size {
    /// Of the work.
    pub scale: f64,
    pub is_awkward: bool,
}

impl Size {
    /// A length that is `full` at scale 1, where the work grows with this power of it.
    pub fn side(self, full: usize, power: u32) -> usize {
        let side = (full as f64 * self.scale.powf(1.0 / f64::from(power))).max(8.0);
        if self.is_awkward { (0.977 * side) as usize | 1 } else { side.round() as usize }
    }
}

pub trait Element: Copy + Default + Into<f64> + Send + Sync + 'static {
    /// As the peers name it.
    const CODE: char;
    fn of(value: f64) -> Self;
}

macro_rules! elements {
    ($($ty:ty: $code:literal),*) => {$(impl Element for $ty {
        const CODE: char = $code;
        fn of(value: f64) -> Self {
            value as Self
        }
    })*};
}
elements!(f32: 'f', f64: 'd', u32: 'u', u8: 'b');

/// An array of any element type.
pub trait Buffer: Any {
    fn zero(&mut self);
    fn duplicate(&self) -> Box<dyn Buffer>;
    fn check(&self, expected: &dyn Buffer, tolerance: Tolerance) -> Result<()>;
    /// The sums of the elements, and of their sizes, in each of `BUCKETS` residue classes.
    fn digest(&self) -> Vec<[f64; 2]>;
}

/// A prime, so that rows and columns spread over all.
pub const BUCKETS: usize = 4093;

impl<T: Element> Buffer for Vec<T> {
    fn zero(&mut self) {
        self.par_chunks_mut(1 << 16).for_each(|part| part.fill(T::default()));
    }

    fn duplicate(&self) -> Box<dyn Buffer> {
        Box::new(self.par_iter().copied().collect::<Vec<T>>())
    }

    fn check(&self, expected: &dyn Buffer, tolerance: Tolerance) -> Result<()> {
        let expected =
            &(expected as &dyn Any).downcast_ref::<Self>().expect("one case has one type")[..];
        let pairs = || self.par_iter().zip(expected).map(|(&a, &b)| (a.into(), b.into()));
        let Tolerance::Each(share) = tolerance else {
            let wrong = pairs().filter(|(a, b): &(f64, f64)| a != b).count();
            ensure!(100 * wrong <= expected.len(), "{wrong} elements differ");
            return Ok(());
        };
        let mean = pairs().map(|(_, b)| b.abs()).sum::<f64>() / expected.len() as f64;
        let is_right = |(a, b): (f64, f64)| (a - b).abs() <= share * b.abs().max(mean);
        match pairs().position_first(|pair| !is_right(pair)) {
            Some(i) => bail!("element {i} is {}, not {}", self[i].into(), expected[i].into()),
            None => Ok(()),
        }
    }

    fn digest(&self) -> Vec<[f64; 2]> {
        let zeros = || vec![[0.0; 2]; BUCKETS];
        let add = |mut sums: Vec<[f64; 2]>, row: &[T]| {
            for ([sum, size], &value) in sums.iter_mut().zip(row) {
                (*sum, *size) = (*sum + value.into(), *size + value.into().abs());
            }
            sums
        };
        let join = |a: Vec<[f64; 2]>, b: Vec<[f64; 2]>| {
            a.iter().zip(b).map(|(a, b)| [a[0] + b[0], a[1] + b[1]]).collect()
        };
        self.par_chunks(BUCKETS).fold(zeros, add).reduce(zeros, join)
    }
}

/// Element `i` is `slope * i` plus seeded noise in `low..high`. Peers make the same from this.
struct Recipe {
    code: char,
    length: usize,
    slope: f64,
    range: [f64; 2],
}

pub struct Case {
    pub sizes: Vec<usize>,
    pub inputs: Inputs,
    pub output: Output,
    /// The least traffic, and the arithmetic, of one run.
    pub bytes: f64,
    pub operations: f64,
    recipes: Vec<Recipe>,
}

#[derive(Default)]
pub struct Inputs(pub Vec<Box<dyn Buffer>>);
pub struct Output(pub Box<dyn Buffer>);

impl Inputs {
    pub fn get<T: Element>(&self, position: usize) -> &[T] {
        (&*self.0[position] as &dyn Any).downcast_ref::<Vec<T>>().expect("the input has this type")
    }
}

impl Output {
    pub fn get<T: Element>(&mut self) -> &mut [T] {
        (&mut *self.0 as &mut dyn Any).downcast_mut::<Vec<T>>().expect("the output has this type")
    }
}

impl Case {
    /// With an output of zeros. Each array counts as moved once.
    pub fn new<T: Element>(sizes: &[usize], length: usize) -> Self {
        Self {
            sizes: sizes.to_vec(),
            inputs: Inputs::default(),
            output: Output(Box::new(vec![T::default(); length])),
            bytes: (length * size_of::<T>()) as f64,
            operations: 0.0,
            recipes: vec![Recipe { code: T::CODE, length, slope: 0.0, range: [0.0; 2] }],
        }
    }

    /// Adds an input in -1..1.
    pub fn input<T: Element>(self, length: usize) -> Self {
        self.ramp::<T>(length, 0.0, [-1.0, 1.0])
    }

    pub fn ramp<T: Element>(
        mut self,
        length: usize,
        slope: f64,
        range @ [low, high]: [f64; 2],
    ) -> Self {
        let seed = self.recipes.len() as u32;
        let value = |i| {
            T::of(slope * i as f64 + low + (high - low) * (f64::from(noise(seed, i)) + 1.0) / 2.0)
        };
        self.inputs.0.push(Box::new((0..length).into_par_iter().map(value).collect::<Vec<_>>()));
        self.recipes.push(Recipe { code: T::CODE, length, slope, range });
        self.bytes += (length * size_of::<T>()) as f64;
        self
    }

    pub fn operations(self, operations: usize) -> Self {
        Self { operations: operations as f64, ..self }
    }

    pub fn is_double(&self) -> bool {
        self.recipes[0].code == f64::CODE
    }
}

/// As a peer reads it: the sizes, and then the output and the inputs, each list after its length.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.sizes.len())?;
        self.sizes.iter().try_for_each(|size| write!(f, " {size}"))?;
        write!(f, " {}", self.recipes.len())?;
        self.recipes.iter().try_for_each(|Recipe { code, length, slope, range: [low, high] }| {
            write!(f, " {code} {length} {slope} {low} {high}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_element_and_a_nan_fail() {
        let expected = vec![1.0f32, 2.0, 3.0];
        let check = |found: [f32; 3]| found.to_vec().check(&expected, Tolerance::Each(0.01));
        check([1.01, 2.0, 3.02]).unwrap();
        assert_eq!(check([1.0, 2.5, 3.0]).unwrap_err().to_string(), "element 1 is 2.5, not 2");
        assert!(check([1.0, 2.0, f32::NAN]).is_err());
    }
}
