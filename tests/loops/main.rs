//! Annotated functions as written, on rayon and on the GPU.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop, clippy::manual_memcpy, reason = "the loops are the subject")]

mod control;
mod drivers;
mod floats;
mod forms;
mod fragments;
mod guards;
mod nesting;
mod nests;
mod panics;
mod reductions;
mod residency;
mod stopping;
#[path = "../support/mod.rs"]
mod support;

/// Seeded values from the whole range of `u32`.
fn noise<T>(length: usize, make: impl Fn(u32) -> T) -> Vec<T> {
    let mix = |z: u64| ((z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32;
    (1..=length as u64).map(|i| make(mix(i.wrapping_mul(0x9e37_79b9_7f4a_7c15)))).collect()
}
