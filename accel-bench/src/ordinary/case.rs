//! A kernel with its inputs, and the checksum of its output. peers/ordinary_inputs.py makes the same inputs.

use std::hint::black_box;
use std::ops::Range;

use accel::Array;
use rayon::prelude::*;

use crate::data::noise;

pub struct Kernel {
    pub name: &'static str,
    pub case: fn(Size) -> Box<dyn Case>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Full,
    Quick,
}

impl Size {
    pub fn pick<T>(self, full: T, quick: T) -> T {
        if self == Self::Full { full } else { quick }
    }
}

pub trait Case {
    fn run(&mut self);
    /// Returns once all runs have ended.
    fn wait(&self);
    fn checksum(&self) -> f64;
}

/// `run` owns the inputs, and writes `output` last.
pub fn case<T: Item>(output: Array<T>, run: impl FnMut(&mut Array<T>) + 'static) -> Box<dyn Case> {
    Box::new(Call { output, run: Box::new(run) })
}

type Run<T> = Box<dyn FnMut(&mut Array<T>)>;

struct Call<T: Item> {
    output: Array<T>,
    run: Run<T>,
}

impl<T: Item> Case for Call<T> {
    fn run(&mut self) {
        (self.run)(&mut self.output);
    }

    fn wait(&self) {
        // A stencil never writes its first item.
        black_box(self.output[self.output.len() / 2]);
    }

    fn checksum(&self) -> f64 {
        T::checksum(&self.output)
    }
}

/// What an output holds.
pub trait Item: Copy + 'static {
    fn checksum(items: &[Self]) -> f64;
}

impl Item for f32 {
    fn checksum(items: &[Self]) -> f64 {
        checksum(items)
    }
}

impl Item for i32 {
    fn checksum(items: &[Self]) -> f64 {
        checksum(items)
    }
}

impl Item for [f32; 3] {
    fn checksum(items: &[Self]) -> f64 {
        checksum(items.as_flattened())
    }
}

/// The norm, plus half of a sum with random weights of both signs.
///
/// With weights of one sign, the order of many items would average out. The norm keeps the whole away
/// from zero, so that a relative tolerance suits it.
pub fn checksum<T: Copy + Into<f64> + Sync>(items: &[T]) -> f64 {
    let terms = items.par_iter().enumerate().map(|(index, &item)| {
        let value: f64 = item.into();
        (value * value, value * f64::from(noise(0, index)))
    });
    let (squares, weighted) = terms.reduce(|| (0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    squares.sqrt() + weighted / 2.0
}

pub fn tabulate<T: Send>(length: usize, item: impl Fn(usize) -> T + Sync + Send) -> Array<T> {
    (0..length).into_par_iter().map(item).collect::<Vec<T>>().into()
}

pub fn zeros(length: usize) -> Array<f32> {
    vec![0.0; length].into()
}

pub fn uniform(seed: u32, Range { start, end }: Range<f32>, length: usize) -> Array<f32> {
    tabulate(length, |index| (noise(seed, index) + 1.0) * ((end - start) / 2.0) + start)
}

/// A random integer below `bound`, which is at most 2^24.
pub fn integer(seed: u32, bound: usize, index: usize) -> u32 {
    ((noise(seed, index) + 1.0) * 8_388_608.0) as u32 % bound as u32
}

pub fn integers(seed: u32, bound: usize, length: usize) -> Array<u32> {
    tabulate(length, |index| integer(seed, bound, index))
}
