//! Rayon's strips and shared loops, with every kind of vectors and several thread counts.

use accel::__private::{Vectors, with_vectors};
use accel::{Target, with_target};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::sync::LazyLock;

use crate::support::{as_written, run_on};
use crate::{filled, fractions, whole};

/// The result on rayon, which must not depend on the threads or the vectors.
#[track_caller]
fn on_rayon<R: PartialEq + Send>(function: &str, run: impl Fn() -> R + Sync) -> R {
    static POOLS: LazyLock<[ThreadPool; 3]> = LazyLock::new(|| {
        [1, 3, 8].map(|n| ThreadPoolBuilder::new().num_threads(n).build().unwrap())
    });
    let kinds = POOLS.iter().zip([Vectors::Avx512, Vectors::Baseline, Vectors::Avx2]);
    let each = |(pool, vectors): (&ThreadPool, _)| {
        pool.install(|| with_vectors(vectors, || with_target(Target::Cpu, &run)))
    };
    let mut results: Vec<_> = run_on(Target::Cpu, &[function], || kinds.map(each).collect());
    assert!(results.iter().all(|other| *other == results[0]), "the threads or the vectors show");
    results.remove(0)
}

#[track_caller]
fn same_on_rayon<R: PartialEq + Send>(function: &str, run: impl Fn() -> R + Sync) {
    assert!(on_rayon(function, &run) == as_written(&run), "rayon differs");
}

#[test]
fn a_padded_convolution_in_place_keeps_its_bits_at_any_width() {
    #[accel::kernels(strict)]
    fn convolve(out: &mut [f32], x: &[f32], taps: &[f32], filters: usize, w: usize, k: usize) {
        for f in 0..filters {
            for i in 0..w {
                let mut sum = 0.0;
                for t in 0..k {
                    if i + t >= 2 && i + t < w + 2 {
                        sum += x[i + t - 2] * taps[f * k + t];
                    }
                }
                out[f * w + i] += sum;
            }
        }
    }
    for (filters, w) in [(1, 7), (5, 8), (3, 31), (9, 33), (6, 200)] {
        let (x, taps) = (fractions(w, 1), fractions(filters * 5, 2));
        same_on_rayon("convolve", || {
            filled(filters * w, |out| convolve(out, &x, &taps, filters, w, 5))
        });
    }
}

#[test]
fn rows_are_packed_unless_they_are_too_long() {
    #[accel::kernels(strict)]
    fn classify(labels: &mut [u32], points: &[f64], centres: &[f64], d: usize) {
        for (label, point) in labels.iter_mut().zip(points.chunks_exact(d)) {
            let mut best = f64::INFINITY;
            for (number, centre) in centres.chunks_exact(d).enumerate() {
                let distance: f64 = point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum();
                if distance < best {
                    (best, *label) = (distance, number as u32);
                }
            }
        }
    }
    for (count, d) in [(101, 3), (35, 1024), (35, 1025)] {
        let (points, centres) = (whole(count * d, 1), whole(3 * d, 50));
        same_on_rayon("classify", || {
            filled(count, |labels| classify(labels, &points, &centres, d))
        });
    }
}

#[test]
fn items_leave_a_loop_in_their_own_time() {
    #[accel::kernels(strict)]
    fn halve(x: &mut [f32]) -> f32 {
        let mut total = 0.0;
        for value in x.iter_mut() {
            let (mut rest, mut steps) = (*value, 0.0);
            while rest > 1.0 {
                (rest, steps) = (0.6 * rest, steps + 1.0);
            }
            *value = rest + 7.0;
            total += steps;
        }
        total
    }
    same_on_rayon("halve", || {
        let mut x = whole(203, 1);
        (halve(&mut x), x)
    });
}

#[test]
fn tasks_share_the_loop_down_a_few_columns() {
    #[accel::kernels(strict)]
    fn columns(sums: &mut [f32], least: &mut [i16], x: &[f32], h: usize, w: usize) {
        for i in 0..h {
            for j in 0..w {
                sums[j] += x[i * w + j];
                least[j] = least[j].min((x[i * w + j] * (i % 999) as f32) as i16);
            }
        }
    }
    let run = |x: &[f32], w: usize| {
        let (mut sums, mut least) = (whole(w, 3), vec![5; w]);
        columns(&mut sums, &mut least, x, x.len() / w, w);
        (sums.into_iter().map(f32::to_bits).collect::<Vec<_>>(), least)
    };
    let mut x: Vec<f32> = whole::<f32>(30_000, 1).into_iter().map(|x| x - 11.0).collect();
    for w in [3, 17, 2500] {
        same_on_rayon("columns", || run(&x, w));
    }
    let rounded = fractions(30_000, 1);
    let (shared, in_order) =
        (on_rayon("columns", || run(&rounded, 3)), as_written(|| run(&rounded, 3)));
    assert_ne!(shared.0, in_order.0, "the loop was not shared");
    // The last part alone would overflow.
    (x[0], x[29_994], x[29_997]) = (-f32::MAX, f32::MAX, f32::MAX);
    same_on_rayon("columns", || run(&x, 3));
}

#[test]
fn tasks_share_each_pass_over_a_few_rows() {
    #[accel::kernels(strict)]
    fn centre(x: &mut [f64], tops: &mut [f64], w: usize) -> f64 {
        let mut total = 0.0;
        for (row, top) in x.chunks_mut(w).zip(tops) {
            let most = row.iter().copied().fold(0.0, f64::max);
            *top = most;
            let sum: f64 = row.iter().map(|value| most - value).sum();
            row.iter_mut().for_each(|value| *value -= sum);
            total += sum;
        }
        total
    }
    same_on_rayon("centre", || {
        let (mut x, mut tops) = (whole(50_000, 1), [0.0; 3]);
        (centre(&mut x, &mut tops, 20_001), x, tops)
    });
}
