//! Where the order of a float sum or product changes more than its rounding.

use crate::support::{as_written, observe, run_on, same_on_all_targets};
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;

const TARGETS: [Target; 2] = [Target::Cpu, Target::Gpu];

/// Positive, over many orders of magnitude, and zero now and then.
fn weights(length: usize) -> Vec<f32> {
    noise(length, 3, |r| if r % 5 == 0 { 0.0 } else { ((r >> 8) as f32 * -1.5e-6).exp() })
}

#[test]
fn a_running_sum_moves_only_as_its_terms_do() {
    #[accel::kernels(strict)]
    fn intervals(widths: &[f32], out: &mut [[f32; 3]], mut edge: f32) -> f32 {
        for (&width, out) in widths.iter().zip(out) {
            out[0] = edge;
            edge += width * 0.3;
            out[1] = edge;
            if width != 0.0 {
                edge += width;
            }
            out[2] = edge;
        }
        edge
    }
    // The sign changes in the middle of a tile.
    let mut widths = weights(70_001);
    widths[40_000..].iter_mut().for_each(|width| *width *= -0.5);
    let run = || on_copy(&vec![[0.0; 3]; widths.len()], |out| intervals(&widths, out, 0.7));
    for target in TARGETS {
        let ((out, total), mut edge) = (run_on(target, &["intervals"], run), 0.7);
        for (&width, &[start, middle, end]) in widths.iter().zip(&out) {
            assert_eq!(start, edge, "on {target:?}");
            assert!(width < 0.0 || start <= middle && middle <= end, "on {target:?}");
            assert!(width > 0.0 || start >= middle && middle >= end, "on {target:?}");
            edge = end;
        }
        let sum: f64 = widths.iter().map(|&width| 1.3 * f64::from(width)).sum();
        assert_eq!(total, edge);
        assert!((f64::from(total) / (0.7 + sum) - 1.0).abs() < 1e-4, "{total} on {target:?}");
    }
}

#[test]
fn a_running_sum_ends_at_a_total_that_is_kept_beside_it() {
    #[accel::kernels(strict)]
    fn offsets(widths: &[f32], out: &mut [f32]) -> f32 {
        let mut total = 0.0;
        for i in 0..widths.len() {
            total += widths[i];
            out[i + 1] = out[i] + widths[i];
        }
        total
    }
    for (target, length) in
        TARGETS.into_iter().flat_map(|on| [9001, 20_011, 50_000].map(|n| (on, n)))
    {
        let run = || on_copy(&vec![0.0; length + 1], |out| offsets(&weights(length), out));
        let (out, total) = run_on(target, &["offsets"], run);
        assert_eq!(out[length], total, "on {target:?}");
    }
}

#[accel::kernels(strict)]
fn accumulate(a: &mut [f64]) {
    for i in 1..a.len() {
        a[i] += a[i - 1];
    }
}

#[test]
fn a_sum_in_place_is_sorted_and_stays_in_range() {
    let terms: Vec<_> = weights(30_000).into_iter().map(|w| f64::from(w).powi(3)).collect();
    for target in TARGETS {
        let (sums, ()) = run_on(target, &["accumulate"], || on_copy(&terms, accumulate));
        assert!(sums.is_sorted() && sums[0] < sums[29_999], "on {target:?}");
    }
    let mut huge = vec![0.0; 9000];
    (huge[0], huge[5000], huge[5001]) = (-1.5e308, 1.5e308, 1.5e308);
    falls_back("accumulate", || on_copy(&huge, accumulate)).unwrap();
}

#[test]
fn a_sum_that_is_measured_keeps_its_order() {
    #[accel::kernels]
    fn errors(x: &[f32], out: &mut [f32], sums: &mut [f32]) -> [f32; 4] {
        let (mut sum, mut lost) = (0.0f32, 0.0);
        for &v in x {
            let (before, v) = (-sum, v.sin());
            sum += v;
            lost += v - (sum + before);
        }
        let (mut narrow, mut wide) = (0.0f32, 0.0f64);
        for i in 0..x.len() {
            narrow += x[i];
            wide += 1.0;
            out[i] = (f64::from(narrow) - wide) as f32;
        }
        let mut clock = 0.0;
        for i in 0..x.len() {
            out[i] += clock - i as f32 * 0.1;
            clock += 0.1;
        }
        for i in 1..x.len() {
            sums[i] = sums[i - 1] + x[i];
            out[i] += sums[i] - sums[i - 1];
        }
        [sum, lost, narrow, clock]
    }
    // The sine of a number this small is itself.
    let x = noise(20_011, 1, |r| r as f32 * 1e-15);
    same_wherever_it_runs(|| on_copy(&x, |out| on_copy(&x, |sums| errors(&x, out, sums))));
}

#[test]
fn a_sum_that_decides_keeps_its_order() {
    #[accel::kernels]
    fn signals(step: f32, table: &[u32], out: &mut [(u32, f32)]) -> usize {
        let (mut t, mut late) = (0.0f32, 0);
        for _ in 0..out.len() {
            t += step;
            late += usize::from(t > 1000.0);
        }
        for out in out.iter_mut() {
            t -= step;
            out.0 = table[t.abs() as usize % table.len()];
        }
        for out in out.iter_mut() {
            t += step;
            out.1 = t.fract();
        }
        late
    }
    let table = noise(77, 1, |r| r);
    same_wherever_it_runs(|| on_copy(&vec![(0, 0.0); 50_000], |out| signals(0.1, &table, out)));
}

#[test]
fn a_sum_that_an_outer_loop_decides_by_keeps_its_order() {
    #[accel::kernels]
    fn deadlines(steps: &[f32], goal: f32, out: &mut [f32]) -> [f32; 2] {
        let (mut total, mut t) = (0.0, 0.0);
        for row in steps.chunks(500) {
            for step in row {
                total += step;
            }
            if total > goal {
                break;
            }
        }
        while t < goal {
            for _ in 0..500 {
                t += 0.1;
            }
        }
        for out in out {
            let mut clock = *out;
            while clock < goal {
                for step in steps {
                    clock += step;
                }
            }
            *out = clock;
        }
        [total, t]
    }
    let steps = vec![0.1; 10_000];
    same_wherever_it_runs(|| on_copy(&[0.0, 7.0], |out| deadlines(&steps, 900.0, out)));
}

#[test]
fn a_sum_that_starts_afresh_may_decide() {
    #[accel::kernels]
    fn decay(x: &mut [f32]) -> usize {
        let mut size = f32::INFINITY;
        for round in 0..100 {
            if size < 1.0 {
                return round;
            }
            size = 0.0;
            for v in x.iter_mut() {
                *v *= 0.5;
                size += *v;
            }
        }
        100
    }
    assert_eq!(same_on_all_targets(&["decay"], || decay(&mut [1.0; 1000])), 10);
}

#[test]
fn a_sum_that_is_only_used_is_still_a_scan() {
    #[accel::kernels(strict)]
    fn travel(pushes: &[f32], out: &mut [[f32; 2]]) -> f32 {
        let (mut speed, mut place) = (0.0f32, 0.0);
        for i in 0..pushes.len() {
            speed += pushes[i];
            place += speed * 0.5;
            out[i] = [speed * speed + speed.abs().sqrt(), speed - pushes[i]];
        }
        place
    }
    let pushes = noise(5000, 1, |r| (r % 3) as f32 - 1.0);
    same_on_all_targets(&["travel"], || on_copy(&vec![[0.0; 2]; 5000], |out| travel(&pushes, out)));
}

/// Powers of two whose products in order stay near 1. `swing` is the exponent of every other one.
fn factors(length: usize, swing: i32) -> Vec<f32> {
    (0..length).map(|i| 2f32.powi(if i % 2 == 0 { swing } else { -swing })).collect()
}

#[test]
fn a_product_is_reordered_only_within_its_range() {
    #[accel::kernels(strict)]
    fn scale(x: &mut [f32], mut product: f32) -> f32 {
        for v in x {
            product *= *v;
            *v += 1.0;
        }
        product
    }
    #[accel::kernels(strict)]
    fn products(x: &[f32], out: &mut [f32], mut product: f32) -> f32 {
        for i in 0..x.len() {
            product *= x[i];
            out[i] = product;
        }
        product
    }
    let mut tame = vec![-1.0; 9001];
    tame[100..140].copy_from_slice(&factors(40, 1));
    let mut with_zero = tame.clone();
    with_zero[5000] = 0.0;
    for x in [&tame, &with_zero] {
        same_on_all_targets(&["scale"], || on_copy(x, |x| scale(x, 3.0)));
        same_on_all_targets(&["products"], || on_copy(x, |out| products(x, out, 3.0)));
    }
    // In order, the last two overflow or vanish for good, and the first never does.
    let mut sinking = vec![1.0; 9000];
    (sinking[0], sinking[1], sinking[8000], sinking[8001]) = (1e-30, 1e-30, 1e30, 1e30);
    for (x, start) in [(factors(9000, 20), 1.0), (tame, 2e38), (sinking, 1.0)] {
        falls_back("scale", || on_copy(&x, |x| scale(x, start))).unwrap();
        falls_back("products", || on_copy(&x, |out| products(&x, out, start))).unwrap();
    }
}

#[test]
fn rows_and_bins_stay_in_range() {
    #[accel::kernels]
    fn of_rows(x: &[f32], y: &[f32], width: usize, out: &mut [[f32; 2]], bins: &mut [f32]) {
        for row in 0..out.len() {
            out[row][0] = x[row * width..][..width].iter().product();
        }
        for row in 0..out.len() {
            out[row][1] = y[row * width..][..width].iter().sum();
        }
        for (i, &v) in x.iter().enumerate() {
            bins[i / 9000] *= v;
        }
        for (i, &v) in y.iter().enumerate() {
            bins[i / 9000 + 2] += v;
        }
    }
    let x = factors(4 * 4096, 20);
    let y: Vec<_> = x.iter().map(|&v| if v > 1.0 { 3e38 } else { -3e38 }).collect();
    let run =
        || on_copy(&[[7.0; 2]; 4], |out| on_copy(&[1.0; 4], |b| of_rows(&x, &y, 4096, out, b)));
    same_wherever_it_runs(run);
    assert_eq!(as_written(run).0, [[1.0, 0.0]; 4]);
    assert!(observe(Target::Gpu, run).1.of("of_rows").runs.gpu >= 2);
}

#[test]
fn a_sum_overflows_where_it_does_in_order() {
    #[accel::kernels(strict)]
    fn net(x: &[f32]) -> f32 {
        x.iter().sum()
    }
    let by_turns: Vec<_> = (0..9000).map(|i| if i % 2 == 0 { 3e38 } else { -3e38 }).collect();
    let by_halves: Vec<_> = (0..8192).map(|i| if i < 4096 { 1e35 } else { -1e35 }).collect();
    assert_eq!(falls_back("net", || net(&by_turns)), Ok(0.0));
    assert_eq!(falls_back("net", || net(&by_halves)), Ok(f32::INFINITY));
    same_on_all_targets(&["net"], || net(&[1.0, f32::NEG_INFINITY, 2.0]));
}

#[test]
fn a_running_sum_ends_on_a_total_from_another_loop() {
    #[accel::kernels]
    fn in_three_loops(weights: &[f32], shares: &mut [f32]) {
        let total: f32 = weights.iter().sum();
        let mut so_far = 0.0;
        for i in 0..weights.len() {
            so_far += weights[i];
            shares[i] = so_far;
        }
        shares.iter_mut().for_each(|share| *share /= total);
    }
    #[accel::kernels]
    fn shares_in_place(shares: &mut [f32]) {
        let total: f32 = shares.iter().sum();
        for i in 1..shares.len() {
            shares[i] += shares[i - 1];
        }
        shares.iter_mut().for_each(|share| *share /= total);
    }
    #[accel::kernels]
    fn of_a_given_total(weights: &[f32], total: f32, shares: &mut [f32]) {
        let mut so_far = 0.0;
        for (share, weight) in shares.iter_mut().zip(weights) {
            so_far += weight;
            *share = so_far / total;
        }
    }
    let weights = weights(100_003);
    let last = || {
        let [mut first, mut second] = [0, 1].map(|_| vec![0.0; weights.len()]);
        in_three_loops(&weights, &mut first);
        of_a_given_total(&weights, weights.iter().sum(), &mut second);
        let mut third = weights.clone();
        shares_in_place(&mut third);
        [first.pop(), second.pop(), third.pop()]
    };
    assert_eq!(same_on_all_targets(&["in_three_loops", "shares_in_place"], last), [Some(1.0); 3]);
}
