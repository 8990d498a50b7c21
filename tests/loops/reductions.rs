//! Variables that a loop accumulates into.

use crate::noise;
use crate::support::{as_written, observe, run_on, same_on_all_targets};
use accel::Target;

#[accel::kernels(strict)]
fn summarise(x: &[i32]) -> (i64, u32, i32, i32, [u8; 3], usize, bool, bool) {
    let (mut sum, mut product, mut least, mut greatest) = (5i64, 3u32, i32::MAX, i32::MIN);
    let (mut and, mut or, mut xor) = (0xffu8, 0u8, 0u8);
    let (mut count, mut all, mut any) = (0, true, false);
    for &v in x {
        sum -= v as i64;
        product = product.wrapping_mul(v as u32 | 1);
        least = least.min(v);
        if v > greatest {
            greatest = v;
        }
        and &= v as u8 | 0x81;
        or |= v as u8 & 0x3c;
        xor ^= v as u8;
        if v % 3 == 0 {
            count += 1;
        }
        all = all && v != 17;
        any |= v == 4;
    }
    (sum, product, least, greatest, [and, or, xor], count, all, any)
}

#[test]
fn every_operator_at_every_length() {
    for length in [1, 2, 255, 1024, 1025, 70_001] {
        let x = noise(length, |r| r as i32 % 5000);
        same_on_all_targets(&["summarise"], || summarise(&x));
    }
}

#[test]
fn an_empty_loop_leaves_its_variables() {
    assert_eq!(observe(Target::Gpu, || summarise(&[])).0, as_written(|| summarise(&[])));
}

#[accel::kernels(strict)]
fn total(x: &[f32]) -> f32 {
    let mut sum = 0.0;
    for v in x {
        sum += v;
    }
    sum
}

#[test]
fn a_float_sum_is_close_and_repeats_its_bits() {
    let x = noise(300_007, |r| r as f32 / u32::MAX as f32);
    let expected: f64 = x.iter().map(|&v| f64::from(v)).sum();
    for target in [Target::Cpu, Target::Gpu] {
        let [first, second] = [(); 2].map(|()| run_on(target, &["total"], || total(&x)));
        assert_eq!(first.to_bits(), second.to_bits());
        assert!((f64::from(first) / expected - 1.0).abs() < 1e-5, "{first} on {target:?}");
    }
}

#[test]
fn nan_is_passed_over_as_in_rust() {
    #[accel::kernels(strict)]
    fn extremes(x: &[f64], seed: f64) -> [u64; 2] {
        let (mut by_method, mut by_test) = (seed, seed);
        for &v in x {
            by_method = by_method.max(v);
            if v < by_test {
                by_test = v;
            }
        }
        [by_method, by_test].map(|v| if v.is_nan() { 0 } else { v.to_bits() })
    }
    let x = noise(3001, |r| if r % 5 == 0 { f64::NAN } else { f64::from(r) });
    for seed in [1e9, f64::NAN] {
        same_on_all_targets(&["extremes"], || extremes(&x, seed));
    }
}

#[test]
fn exact_keeps_the_order_of_a_float_sum() {
    #[accel::kernels(exact)]
    fn in_order(x: &[f32]) -> f32 {
        let mut sum = 0.0;
        for v in x {
            sum += v;
        }
        sum
    }
    let x = noise(100_003, |r| r as f32);
    assert_eq!(observe(Target::Gpu, || in_order(&x)).0, as_written(|| total(&x)));
}
