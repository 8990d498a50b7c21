//! Products of which one side is a loop that each iteration folds over.

use accel::Target;

use crate::support::{as_written, observe, on_gpu};
use crate::{filled, fractions, same_everywhere, whole};

const STAGED: &str = "staged tiles";
const IN_PARTS: &str = "in parts";

#[test]
fn the_first_of_the_nearest_centres_wins() {
    #[accel::kernels(strict)]
    fn assign(labels: &mut [u32], points: &[f32], centres: &[f32], d: usize) {
        for (label, point) in labels.iter_mut().zip(points.chunks_exact(d)) {
            let mut least = *label as f32 * 9.0;
            for (c, centre) in centres.chunks_exact(d).enumerate() {
                let distance: f32 = point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum();
                if distance < least {
                    (least, *label) = (distance, c as u32);
                }
            }
        }
    }
    // Each centre comes twice, and the first is near to nothing.
    let (points, mut centres) = (fractions(141 * 19, 1), fractions(37 * 19, 2).repeat(2));
    centres[3] = f32::NAN;
    same_everywhere("assign", STAGED, || {
        filled(141, |labels| assign(labels, &points, &centres, 19))
    });
}

#[test]
fn a_fold_over_a_triangle_that_stores_and_adds_to_a_total() {
    #[accel::kernels(strict)]
    fn earlier(scores: &mut [f32], x: &[f32], n: usize, d: usize) -> f32 {
        let mut total = 0.0f32;
        for i in 0..n {
            let (own, mut best) = (x[i * d], [0.0f32; 2]);
            for j in 0..i {
                let dot: f32 = (0..d).map(|k| x[i * d + k] * x[j * d + k]).sum();
                scores[i * n + j] = dot - own;
                best = [best[0].max(dot), best[1].max(best[0].min(dot))];
            }
            total = total.max(best[0] - best[1] + own);
        }
        total
    }
    let x = whole(135 * 18, 1);
    same_everywhere("earlier", STAGED, || {
        let mut scores = whole(135 * 135, 2);
        (earlier(&mut scores, &x, 135, 18), scores)
    });
}

#[test]
fn a_function_of_each_distance_is_summed_in_order() {
    #[accel::kernels(strict)]
    fn density(out: &mut [f32], points: &[f32], weights: &[f32], d: usize) {
        for (i, total) in out.iter_mut().enumerate() {
            for (j, weight) in weights.iter().enumerate() {
                let gap = |k: usize| (points[i * d + k] - points[j * d + k]).abs();
                *total += weight / (1.0f32 + (0..d).map(gap).sum::<f32>()).sqrt();
            }
        }
    }
    let (points, weights) = (fractions(70 * 5, 1), fractions(45, 2));
    same_everywhere("density", STAGED, || filled(70, |out| density(out, &points, &weights, 5)));
}

#[test]
fn few_rows_share_a_long_sum_among_workgroups() {
    #[accel::kernels(strict)]
    fn weighted(out: &mut [f32], a: &[f32], b: &[f32], weights: &[f32], d: usize) {
        for i in 0..out.len() {
            let mut total = out[i];
            for j in 0..weights.len() {
                total += weights[j] * (0..d).map(|k| a[i * d + k] * b[j * d + k]).sum::<f32>();
            }
            out[i] = total / 2.0;
        }
    }
    let (mut a, mut b) = (whole::<f32>(35 * 30, 1), whole::<f32>(3001 * 30, 2));
    let mut weights: Vec<f32> = (0..3001).map(|j| (j % 3) as f32 - 1.0).collect();
    let check = |a: &[f32], b: &[f32], weights: &[f32]| {
        let run = || filled(35, |out| weighted(out, a, b, weights, 30));
        let (sums, profile) = observe(Target::Gpu, run);
        assert!(
            profile.of("weighted").schedules.keys().any(|name| name.contains(IN_PARTS)),
            "{profile:#?}"
        );
        assert_eq!(sums, as_written(run));
    };
    check(&a, &b, &weights);

    // The first row's sum stays in range as written, but one part of it does not.
    a.iter_mut().step_by(30).for_each(|first| *first = 0.0);
    a[0] = 1e19;
    weights.fill(0.0);
    for (j, sign) in [(0, -1.0), (1500, 1.0), (1501, 1.0), (3000, -1.0)] {
        (b[j * 30], weights[j]) = (3e19, sign);
    }
    check(&a, &b, &weights);
}

#[test]
fn few_points_share_many_centres_and_keep_the_winner_of_a_tie() {
    #[accel::kernels(strict)]
    fn last_nearest(labels: &mut [u32], points: &[f32], centres: &[f32], d: usize) -> u32 {
        let mut pairs = 0u32;
        for (label, point) in labels.iter_mut().zip(points.chunks_exact(d)) {
            let (mut least, mut at, mut near) = (*label as f32 * 200.0, u32::MAX, 0u32);
            for (c, centre) in centres.chunks_exact(d).enumerate() {
                let distance: f32 = point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum();
                near = near.wrapping_add(u32::from(distance < 2000.0));
                if distance <= least {
                    (least, at) = (distance, c as u32);
                }
            }
            (*label, pairs) = (at, pairs.wrapping_add(near));
        }
        pairs
    }
    let (points, mut centres) = (whole::<f32>(35 * 30, 100_000), whole(1001 * 30, 2).repeat(3));
    centres[3] = f32::NAN;
    same_everywhere("last_nearest", IN_PARTS, || {
        let mut labels = whole(35, 3);
        (last_nearest(&mut labels, &points, &centres, 30), labels)
    });
}

#[test]
fn a_fold_with_two_winners_keeps_both() {
    #[accel::kernels(strict)]
    fn extremes(out: &mut [u32], a: &[f32], b: &[f32], d: usize) {
        for (both, x) in out.iter_mut().zip(a.chunks_exact(d)) {
            let (mut least, mut most, mut low, mut high) = (f32::MAX, f32::MIN, 0, 0);
            for (j, y) in b.chunks_exact(d).enumerate() {
                let dot: f32 = x.iter().zip(y).map(|(x, y)| x * y).sum();
                if dot < least {
                    (least, low) = (dot, j as u32);
                }
                if dot > most {
                    (most, high) = (dot, j as u32);
                }
            }
            *both = low << 16 | high;
        }
    }
    let (a, b) = (whole(35 * 30, 1), whole(3001 * 30, 2));
    let run = || filled(35, |out| extremes(out, &a, &b, 30));
    assert_eq!(on_gpu("extremes", run), as_written(run));
}
