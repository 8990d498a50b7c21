//! Subnormals, `exact` and `fast_math`.

use crate::support::{as_written, observe, on_gpu, on_gpu_unless_flushed};
use accel::Target;

#[accel::kernels(exact, strict)]
fn exactly(a: &[f32], b: &[f32]) -> Vec<u32> {
    a.iter().zip(b).map(|(&x, &y)| ((x * y + x / y).max(x).abs().sqrt() - y).to_bits()).collect()
}

#[test]
fn exact_uses_the_gpu_for_ordinary_floats() {
    let (a, b): (Vec<_>, Vec<_>) = (1..999).map(|i| (i as f32 / 7.0, 3.3 - i as f32)).unzip();
    assert_eq!(on_gpu("exactly", || exactly(&a, &b)), as_written(|| exactly(&a, &b)));
}

#[test]
fn exact_leaves_nan_to_rayon() {
    let run = || exactly(&[1.0, 0.0], &[2.0, 0.0]);
    let (result, profile) = observe(Target::Gpu, run);
    assert_eq!(result, as_written(run));
    assert!(profile.of("exactly").fell_back_because("`exact`"), "{profile:?}");
}

#[test]
fn fused_products_keep_subnormals() {
    #[accel::kernels(strict)]
    fn products(a: &[f32], b: &[f32], n: usize, c: &mut [f32], d: &mut [f32]) {
        for i in 0..n {
            for j in 0..n {
                c[i * n + j] = (0..n).map(|k| a[i * n + k] * b[k * n + j]).sum();
            }
        }
        for i in 0..n {
            for j in 0..n {
                d[i * n + j] = (0..n).fold(0.0, |sum, k| a[i * n + k].mul_add(b[k * n + j], sum));
            }
        }
    }
    // Both factors are the same in every iteration.
    #[accel::kernels(strict)]
    fn shift(a: f32, b: f32, x: &mut [f32]) {
        for x in x {
            *x = a.mul_add(b, *x);
        }
    }
    let run = |a: f32, b: f32| {
        let (mut c, mut d, mut x) = ([0.0; 256], [0.0; 256], [0.0, -0.3, 1e-44, -a * b]);
        products(&[a; 256], &[b; 256], 16, &mut c, &mut d);
        shift(a, b, &mut x);
        (c[17], d[17], x)
    };
    let least = f32::from_bits(1);
    for (a, b) in [(3.0 * least, 1024.0), (2f32.powi(-70), 2f32.powi(-75))] {
        assert_eq!(on_gpu_unless_flushed("products", || run(a, b)), as_written(|| run(a, b)));
    }
    let (found, expected) = (on_gpu("products", || run(0.1, 0.7)), as_written(|| run(0.1, 0.7)));
    assert_eq!((found.1, found.2), (expected.1, expected.2));
}

#[test]
fn subnormals_count_wherever_they_turn_up() {
    #[accel::kernels(strict)]
    fn magnify(pairs: &mut [[f32; 2]], wide: f64) -> f32 {
        let mut sum = 0.0;
        for [x, y] in pairs {
            sum += y.abs().min(1e-37);
            *x = (*x * *y + wide as f32) * 1e30 + f32::from(u8::from(*x - *y > 0.0));
        }
        sum
    }
    // The first launch leaves the array newer on the device.
    #[accel::kernels]
    fn both(pairs: &mut [[f32; 2]], wide: f64) -> f32 {
        for [x, _] in pairs.iter_mut() {
            *x = x.abs();
        }
        // Keeps the call from being fused with the loop.
        std::hint::black_box(());
        magnify(pairs, wide)
    }
    let run = |x: f32, y: f32, wide: f64| {
        let mut pairs = [[-3.0, 0.0], [-x, y]];
        (both(&mut pairs, wide), pairs)
    };
    for (x, y, wide) in [(1e-30, 1e-30, 1e-60), (0.0, 5.0, 0.0), (2.0, 2.0, 1.0)] {
        assert_eq!(on_gpu("magnify", || run(x, y, wide)), as_written(|| run(x, y, wide)));
    }
    let tiny = [(1e-40, 0.0, 0.0), (1e-20, 1e-22, 0.0), (1.5e-38, 1.4e-38, 0.0), (0.0, 1.0, 1e-42)];
    for (x, y, wide) in tiny {
        let found = on_gpu_unless_flushed("magnify", || run(x, y, wide));
        assert_eq!(found, as_written(|| run(x, y, wide)), "{x} {y} {wide}");
    }
}

#[test]
fn fast_math_is_close() {
    #[accel::kernels(fast_math, strict)]
    fn roughly(a: &[f32]) -> Vec<f32> {
        a.iter()
            .map(|&x| 3.0 - x * x.sin() + (x * x - 1.0) / x.sqrt() + (-x).exp() / (x + 1.0).ln())
            .collect()
    }
    let a: Vec<_> = (10..500).map(|i| i as f32 / 100.0).collect();
    for (found, expected) in
        on_gpu("roughly", || roughly(&a)).into_iter().zip(as_written(|| roughly(&a)))
    {
        assert!((found - expected).abs() < 1e-3 * expected.abs(), "{found} {expected}");
    }
}

#[test]
fn neighbours_and_classes_are_rusts() {
    #[accel::kernels(strict)]
    fn neighbours(a: &[f32]) -> Vec<(u32, u32, bool, bool)> {
        a.iter()
            .map(|x| {
                (x.next_up().to_bits(), x.next_down().to_bits(), x.is_normal(), x.is_subnormal())
            })
            .collect()
    }
    let a = [0.0, 1.0, 1e-45, 1e-40, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY].map(|x| [x, -x]);
    crate::support::same_on_all_targets(&["neighbours"], || neighbours(a.as_flattened()));
}
