//! Arrays move only when they must, and host code never sees stale contents.

#![allow(
    clippy::needless_range_loop,
    clippy::manual_memcpy,
    clippy::ptr_arg,
    clippy::manual_swap,
    reason = "the loops are the subject"
)]

mod arrays;
mod buffers;
mod calls;
mod elements;
mod escapes;
mod hazards;
mod items;
mod lines;
mod parity;
mod pointers;
mod refusals;
mod resting;
mod rows;
#[path = "../support/mod.rs"]
mod support;
mod views;

use accel::Target;
use std::fmt::Debug;

const N: usize = 1000;
const SIZE: u64 = 4 * N as u64;

fn ramp(seed: u32) -> Vec<u32> {
    (0..N as u32).map(|i| i.wrapping_mul(2_654_435_761) ^ seed).collect()
}

/// Checks the answer on every target, and gives the bytes that the GPU moved up and down.
#[track_caller]
fn moved<R: PartialEq + Debug>(functions: &[&str], run: impl Fn() -> R) -> [u64; 2] {
    support::same_on_all_targets(functions, &run);
    traffic(functions, run)
}

fn traffic<R>(functions: &[&str], run: impl FnOnce() -> R) -> [u64; 2] {
    let (_, profile) = support::observe(Target::Gpu, run);
    let all = functions.iter().map(|name| profile.of(name));
    all.fold([0, 0], |[up, down], own| [up + own.bytes_to_device, down + own.bytes_to_host])
}

#[accel::kernels(strict)]
fn step(from: &[u32], to: &mut [u32]) {
    for i in 0..to.len() {
        to[i] = from[i].rotate_left(3) ^ from[(i + 1) % from.len()];
    }
}

#[accel::kernels(strict)]
fn bump(values: &mut [u32]) {
    values.iter_mut().for_each(|value| *value = value.wrapping_mul(3) ^ 1);
}

#[accel::kernels(strict)]
fn checksum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, value| sum ^ value)
}
