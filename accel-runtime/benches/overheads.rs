//! What the runtime costs apart from the kernels: `cargo bench -p accel-runtime`.
//!
//! It needs an adapter that can bind 1 GiB, and reports memory on Linux only.

#![allow(dead_code, reason = "the tests use the rest of their modules")]

#[path = "../tests/runtime/kernels/mod.rs"]
mod kernels;
#[path = "../tests/runtime/support.rs"]
mod support;

use std::hint::black_box;
use std::time::Instant;

use accel_runtime::generated::{self, Function, Mirror, Value};
use accel_runtime::{Target, devices, with_target};
use kernels::axpy::{self, multiples};
use kernels::sum;
use support::{assert_ran, function, launch};

const SAMPLES: usize = 7;

fn main() {
    small_call();
    with_target(Target::Gpu, || {
        transfers();
        launches();
        many_calls();
    });
    println!("on {}", devices()[0]);
}

fn seconds(run: impl FnOnce()) -> f64 {
    let start = Instant::now();
    run();
    start.elapsed().as_secs_f64()
}

/// Leaves out a first sample, which compiles and allocates.
fn median(mut sample: impl FnMut() -> f64) -> f64 {
    let mut samples: Vec<f64> = (0..=SAMPLES).map(|_| sample()).collect();
    samples[1..].sort_by(f64::total_cmp);
    samples[1 + SAMPLES / 2]
}

fn median_of_each(count: usize, mut run: impl FnMut()) -> f64 {
    median(|| seconds(|| (0..count).for_each(|_| run()))) / count as f64
}

/// A figure of this process in bytes, where Linux gives it: `VmRSS` now, or `VmHWM` at the peak.
fn memory(figure: &str) -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with(figure))?;
    Some(line.split_whitespace().nth(1)?.parse::<usize>().ok()? << 10)
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

/// All in one function, as generated code is.
#[inline(never)]
fn try_axpy(function: &'static Function, a: u32, x: &[u32], y: &mut [u32]) -> bool {
    function.enter();
    let (work, scalars) = (6.0 * y.len() as f32, &mut [Value::of(&y.len()), Value::of(&a)]);
    let (mut x, mut y) = (Mirror::new().attach(x), Mirror::new().attach_mut(y));
    // SAFETY: the kernel proves or checks its indices.
    unsafe { generated::launch(function, 0, work, || None, scalars, &mut [x.held(), y.held()]) }
}

fn small_call() {
    let (function, x, mut y) = (function(axpy::kernel()), [1; 8], [1; 8]);
    let each = median_of_each(1_000_000, || {
        assert!(!try_axpy(function, 1, black_box(&x), black_box(&mut y)));
    });
    println!("deciding to leave a small loop as written: {:.1} ns", each * 1e9);
}

/// The kernel touches one element, so that the time is the transfer's.
fn transfers() {
    const LENGTH: usize = 1 << 28;
    let (function, mut large) = (function(axpy::kernel()), multiples(LENGTH, 3));
    let rate = |seconds: f64| 4.0 * LENGTH as f64 / seconds / 1e9;

    let upload = median(|| seconds(|| assert!(axpy::call(function, 1, &large, &mut [0]))));
    let mut mirror = Mirror::new();
    let download = median(|| {
        let mut held = std::mem::take(&mut mirror).attach_mut(&mut large);
        assert!(axpy::run(function, 1, 1, &mut Mirror::new().attach(&[0u32]), &mut held));
        seconds(|| mirror = held.lend())
    });
    assert!(large.iter().zip(0u32..).all(|(&value, i)| value == i.wrapping_mul(3)));
    assert_ran(function, Target::Gpu, 2 * (SAMPLES as u64 + 1));
    println!("1 GiB: upload {:.1} GB/s, download {:.1} GB/s", rate(upload), rate(download));
    if let Some(peak) = memory("VmHWM") {
        println!("peak memory beyond that array: {:.0} MiB", mebibytes(peak - 4 * LENGTH));
    }
}

fn launches() {
    const STEPS: usize = 10_000;
    let (map, x, mut y) = (function(axpy::kernel()), multiples(256, 1), vec![0u32; 256]);
    let time_loop = median_of_each(1, || {
        let (mut x, mut y) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        (0..STEPS).for_each(|step| assert!(axpy::run(map, 256, step as u32, &mut x, &mut y)));
    });
    assert_ran(map, Target::Gpu, (STEPS * (SAMPLES + 1)) as u64);
    println!("launch in a batch: {:.1} µs", time_loop / STEPS as f64 * 1e6);

    let (reduce, mut bytes) = (function(sum::kernel()), Mirror::new().attach(&[1u8; 4]));
    let awaited = median_of_each(1000, || {
        assert!(launch(reduce, &mut [Value::of(&0i32), Value::of(&0f32)], &mut [bytes.held()]));
    });
    assert_ran(reduce, Target::Gpu, 1000 * (SAMPLES as u64 + 1));
    println!("launch a reduction and wait for it: {:.1} µs", awaited * 1e6);
}

fn many_calls() {
    const CALLS: usize = 10_000;
    let (function, x) = (function(axpy::kernel()), multiples(1000, 1));
    let call = |n: usize| assert!(axpy::call(function, 1, &x, &mut vec![0; 1 + n % 1000]));
    let mut levels = Vec::new();
    let total = seconds(|| {
        for _ in 0..10 {
            (0..CALLS).for_each(call);
            levels.extend(memory("VmRSS").map(mebibytes));
        }
    });
    assert_ran(function, Target::Gpu, 10 * CALLS as u64);
    println!("whole call on small arrays: {:.1} µs", total / (10 * CALLS) as f64 * 1e6);
    println!("MiB in use after every {CALLS} of them: {levels:.1?}");
}
