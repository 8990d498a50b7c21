//! Long scans, which take one pass on the adapters that let a workgroup wait for another.

use std::fmt::Debug;

use accel::{DeviceKind, Target};

use crate::child::isolated;
use crate::support::{Counts, as_written, observe};
use crate::{assert_fell_back, assert_ran, panic_message};

/// Long enough for a chain, and no whole number of links.
fn long() -> usize {
    if accel::devices()[0].kind == DeviceKind::Software { 140_001 } else { 8_400_001 }
}

fn noise<T>(length: usize, make: impl Fn(u32) -> T) -> Vec<T> {
    let mix = |z: u64| ((z ^ (z >> 29)).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32;
    (1..=length as u64).map(|i| make(mix(i.wrapping_mul(0x9e37_79b9_7f4a_7c15)))).collect()
}

fn can_chain() -> bool {
    let driver = &accel::devices()[0].driver;
    let mesa = driver.strip_prefix("llvmpipe Mesa ").and_then(|it| it.split('.').next());
    driver.starts_with("NVIDIA") || mesa.is_some_and(|major| major.parse().unwrap_or(0) >= 26)
}

fn is_chained(counts: &Counts) -> bool {
    counts.schedules.keys().eq(["a chain of workgroups"])
}

#[track_caller]
fn chained<R>(function: &str, run: impl FnOnce() -> R) -> R {
    let (result, profile) = observe(Target::Gpu, run);
    let counts = profile.of(function);
    assert_ran(&counts, Target::Gpu, 1);
    assert_eq!(is_chained(&counts), can_chain(), "{counts:#?}");
    result
}

#[track_caller]
fn same_when_chained<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) {
    assert!(chained(function, &run) == as_written(&run), "`{function}` differs");
}

/// For a launch that faults, and leaves the loop to run as written.
#[track_caller]
fn same_after_a_fault<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) {
    let (result, profile) = observe(Target::Gpu, &run);
    let counts = profile.of(function);
    assert!(counts.runs.seq == 1 && is_chained(&counts) == can_chain(), "{counts:#?}");
    assert!(result == as_written(&run), "`{function}` differs");
}

#[test]
fn a_long_compaction_and_a_short_one() {
    #[accel::kernels(strict)]
    fn positive(x: &[f32]) -> Vec<f32> {
        x.iter().copied().filter(|&v| v > 0.0).collect()
    }
    // Whole links, and more of them than a workgroup looks back over.
    let x = noise(long().max(70 << 13), |r| r as i32 as f32);
    same_when_chained("positive", || positive(&x));
    let short = observe(Target::Gpu, || positive(&x[..20_000])).1.of("positive");
    assert!(short.runs.gpu == 1 && !is_chained(&short), "{short:#?}");
}

#[test]
fn several_running_values_in_place_beside_a_reduction() {
    #[accel::kernels(strict)]
    fn track(x: &mut [i64], mut sum: i64) -> (i64, u8, bool, u32) {
        let (mut peak, mut parity, mut odd) = (3u8, true, 0u32);
        for v in x.iter_mut() {
            sum += *v;
            peak = peak.max((*v >> 7) as u8 & (*v >> 15) as u8 & (*v >> 23) as u8);
            parity ^= *v < 0;
            odd = odd.wrapping_add(sum as u32 & 1);
            *v = sum ^ i64::from(peak) ^ i64::from(parity);
        }
        (sum, peak, parity, odd)
    }
    let x = noise(long(), |r| i64::from(r as i32) << 3);
    let run = |start| {
        let mut x = x.clone();
        (track(&mut x, start), x)
    };
    same_when_chained("track", || run(-7));
    if cfg!(debug_assertions) {
        same_after_a_fault("track", || panic_message(|| drop(run(i64::MAX - (1 << 40)))));
    }
}

#[test]
fn a_partition_that_fits_meets_or_runs_over() {
    #[accel::kernels(strict)]
    fn partition(x: &[i32], out: &mut [i32], mut high: usize) -> usize {
        let mut low = 0;
        for &v in x {
            if v < 0 {
                out[low] = v;
                low += 1;
            } else {
                high -= 1;
                out[high] = v;
            }
        }
        low
    }
    let x = noise(long(), |r| r as i32);
    let n = x.len();
    let run = |room, high| {
        let mut out = vec![7; room];
        (partition(&x, &mut out, high), out)
    };
    same_when_chained("partition", || run(n + 2, n + 1));
    same_after_a_fault("partition", || run(n, n - 1));
    same_after_a_fault("partition", || panic_message(|| drop(run(n, n + 1))));
}

#[test]
fn a_chain_gets_its_spot_check() {
    #[accel::kernels(strict)]
    fn offsets(x: &[u32], y: &mut [u32]) {
        let mut sum = 0u32;
        for i in 0..x.len() {
            sum = sum.wrapping_add(x[i]);
            y[i] = sum ^ x[i];
        }
    }
    isolated(&[("ACCEL_TEST", "spot-check,miscompile=0"), ("ACCEL_CACHE", "0")], || {
        let (x, mut y) = (noise(long(), |r| r), vec![0; long()]);
        let counts = observe(Target::Gpu, || offsets(&x, &mut y)).1.of("offsets");
        assert_fell_back(&counts, [0, 1, 0], "got a sample of the loop wrong");
    });
}
