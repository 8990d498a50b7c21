//! Arrays larger than a binding or than the device's memory, and a loop of over 2^32 iterations.

use accel::Target;
use anyhow::{Result, ensure};
use clap::Args;
use rayon::prelude::*;
use std::time::Instant;

use crate::{profile, resident};

const WIDTH: usize = 40_000;

#[derive(Args)]
pub struct Options {
    /// The size of each of the two arrays, in MiB
    #[arg(long, default_value_t = 6144)]
    mebibytes: usize,
}

#[accel::kernels(strict)]
fn scramble(values: &mut [u32]) {
    for (i, value) in values.iter_mut().enumerate() {
        *value = value.wrapping_mul(3) ^ i as u32;
    }
}

#[accel::kernels(strict)]
fn total(values: &[u32]) -> u64 {
    values.iter().map(|&value| u64::from(value)).sum()
}

#[accel::kernels(strict)]
fn stencil(from: &[u32], to: &mut [u32], w: usize) {
    for y in 1..from.len() / w - 1 {
        for x in 1..w - 1 {
            let i = y * w + x;
            to[i] = from[i - w] ^ from[i + w] >> 1 ^ from[i - 1] >> 2 ^ from[i + 1] >> 3;
        }
    }
}

#[accel::kernels(strict)]
fn multiples(below: u64) -> usize {
    (0..below).filter(|i| i % 7 == 0).count()
}

fn on_gpu<R: Send>(name: &str, bytes: usize, work: impl FnOnce() -> R + Send) -> Result<R> {
    let start = Instant::now();
    let (observed, peak) = resident::peak_during(|| profile::observe(Target::Gpu, work))?;
    let (result, activity) = observed?;
    activity.expect_runs(Target::Gpu, 1)?;
    println!("| {name} | {:.2} | {} |", start.elapsed().as_secs_f64(), (peak - bytes as i64) >> 20);
    Ok(result)
}

pub fn run(options: &Options) -> Result<()> {
    let length = (options.mebibytes << 20) / 4;
    let (mut from, mut to): (Vec<_>, Vec<_>) =
        (0..length).into_par_iter().map(|i| (i as u32 >> 3, 1)).unzip();
    let (bytes, expected) = (8 * length, |i: usize| (i as u32 >> 3).wrapping_mul(3) ^ i as u32);
    println!(
        "{}, two arrays of {} MiB\n\n| Loop | Seconds | Peak host memory beyond the arrays, MiB |\n|---|--:|--:|",
        profile::device()?,
        options.mebibytes
    );
    on_gpu("map, with start-up", bytes, || scramble(&mut from))?;
    ensure!(
        from.par_iter().enumerate().all(|(i, &value)| value == expected(i)),
        "the map is wrong"
    );
    let sum = on_gpu("sum", bytes, || total(&from))?;
    ensure!(sum == from.par_iter().map(|&value| u64::from(value)).sum::<u64>(), "the sum is wrong");
    on_gpu("stencil", bytes, || stencil(&from, &mut to, WIDTH))?;
    let is_inner = |i: usize| {
        (1..length / WIDTH - 1).contains(&(i / WIDTH)) && (1..WIDTH - 1).contains(&(i % WIDTH))
    };
    let cell = |i: usize| {
        if is_inner(i) {
            from[i - WIDTH] ^ from[i + WIDTH] >> 1 ^ from[i - 1] >> 2 ^ from[i + 1] >> 3
        } else {
            1
        }
    };
    ensure!(to.par_iter().enumerate().all(|(i, &value)| value == cell(i)), "the stencil is wrong");
    let below = (1u64 << 33) + 5;
    ensure!(
        on_gpu("2^33 iterations", bytes, || multiples(below))? as u64 == below.div_ceil(7),
        "the count is wrong"
    );
    Ok(())
}
