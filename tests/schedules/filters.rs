//! Windows whose size is known only at run time, for which a thread takes several iterations at once.

use crate::{filled, fractions, same_everywhere};

const JAMMED: &str = "jammed";

#[test]
fn a_filter_that_starts_with_fewer_taps() {
    #[accel::kernels(strict)]
    fn causal(out: &mut [f32], x: &[f32], taps: &[f32]) {
        for i in 0..out.len() {
            for t in 0..taps.len() {
                if t <= i {
                    out[i] = out[i] * 0.5 + x[i - t] * taps[t];
                }
            }
            out[i] += 1.0;
        }
    }
    #[accel::kernels(strict)]
    fn shortened(out: &mut [f32], x: &[f32], taps: &[f32]) {
        for i in 0..out.len() {
            out[i] = (0..taps.len().min(i + 1)).map(|t| x[i - t] * taps[t]).sum();
        }
    }
    for (length, taps) in [(3, 2), (1301, 19)] {
        let (x, taps) = (fractions(length, 1), fractions(taps, 2));
        same_everywhere("causal", JAMMED, || filled(length, |out| causal(out, &x, &taps)));
        same_everywhere("shortened", JAMMED, || filled(length, |out| shortened(out, &x, &taps)));
    }
}

#[test]
fn a_square_with_clamped_edges_in_place() {
    #[accel::kernels(strict)]
    fn square(out: &mut [f32], x: &[f32], weights: &[f32], [w, h, r]: [i32; 3]) {
        for y in 0..h {
            for z in 0..w {
                for dy in -r..=r {
                    for dz in -r..=r {
                        let at = (y + dy).clamp(0, h - 1) * w + (z + dz).clamp(0, w - 1);
                        let weight = weights[((dy + r) * (2 * r + 1) + dz + r) as usize];
                        out[(y * w + z) as usize] += x[at as usize] * weight;
                    }
                }
            }
        }
    }
    for sizes @ [w, h, _] in [[2, 3, 1], [38, 13, 3]] {
        let (x, weights) = (fractions((w * h) as usize, 1), fractions(49, 2));
        same_everywhere("square", JAMMED, || {
            filled(x.len(), |out| square(out, &x, &weights, sizes))
        });
    }
}

#[test]
fn windows_that_the_edges_cut_short() {
    #[accel::kernels(strict)]
    fn mean(out: &mut [f32], x: &[f32], w: usize, h: usize, r: usize) {
        for y in 0..h {
            for z in 0..w {
                let (mut sum, mut count) = (0.0, 0.0);
                for row in y.saturating_sub(r)..(y + r + 1).min(h) {
                    for column in z.saturating_sub(r)..=(z + r).min(w - 1) {
                        (sum, count) = (sum + x[row * w + column], count + 1.0);
                    }
                }
                out[y * w + z] = sum / count;
            }
        }
    }
    let x = fractions(29 * 11, 1);
    same_everywhere("mean", JAMMED, || filled(x.len(), |out| mean(out, &x, 29, 11, 2)));
}

#[test]
fn the_interior_of_a_grid_needs_no_clamps_wraps_or_tests() {
    #[accel::kernels(strict)]
    fn edges(out: &mut [f32], x: &[f32], w: usize, h: usize) {
        for i in 0..w * h {
            let (y, z) = (i / w, i % w);
            let wrapped = x[y * w + (z + w - 1) % w] - x[(y + 2) % h * w + z];
            let clamped = x[y.saturating_sub(1) * w + (z + 3).min(w - 1)];
            let skipped = if y + 1 < h && z != 0 { x[(y + 1) * w + z - 1] } else { 9.0 };
            out[y * w + z] = wrapped + 3.0 * clamped + 5.0 * skipped + x[y * w + z];
        }
    }
    for (w, h) in [(131, 19), (5, 4)] {
        let x = fractions(w * h, 1);
        same_everywhere("edges", "edges apart", || filled(w * h, |out| edges(out, &x, w, h)));
    }
}
