//! Products of which one side is a loop that each iteration folds over.

use crate::{filled, fractions, same_everywhere, whole};

const STAGED: &str = "staged tiles";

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
