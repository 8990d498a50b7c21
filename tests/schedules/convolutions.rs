//! Products whose sides and trips each take several loops.

use crate::{filled, same_everywhere, whole};

const STAGED: &str = "staged tiles";

#[test]
fn padding_is_skipped_and_not_taken_for_zeros() {
    #[accel::kernels(strict)]
    fn padded(out: &mut [f32], x: &[f32], w: &[f32], [batch, c, s, f]: [usize; 4]) {
        let pad = f / 2;
        for n in 0..batch {
            for o in 0..c {
                for y in 0..s {
                    for z in 0..s {
                        let at = ((n * c + o) * s + y) * s + z;
                        out[at] = w[o];
                        for i in 0..c {
                            for dy in 0..f {
                                if y + dy < pad || y + dy >= s + pad {
                                    continue;
                                }
                                for dz in 0..f {
                                    if z + dz >= pad && z + dz - pad < s {
                                        out[at] += w[((o * c + i) * f + dy) * f + dz]
                                            * x[((n * c + i) * s + y + dy - pad) * s + z + dz
                                                - pad];
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
    let x: Vec<_> = whole::<f32>(2 * 5 * 81, 1).iter().map(|x| x + 1.0).collect();
    let mut w = whole(25 * 9, 2);
    w[18] = f32::INFINITY;
    same_everywhere("padded", STAGED, || filled(x.len(), |out| padded(out, &x, &w, [2, 5, 9, 3])));
}

#[test]
fn channels_last_with_a_stride_and_a_sum_for_each_tap() {
    #[accel::kernels(strict)]
    fn strided(out: &mut [i32], x: &[u8], w: &[u8], [m, s, c, stride]: [usize; 4]) {
        for y in 0..m {
            for z in 0..m {
                for o in 0..c {
                    let mut most = 0;
                    for tap in 0..9 {
                        let (row, column) = (y * stride + tap / 3, z * stride + tap % 3);
                        let mut sum = 0i32;
                        for i in 0..c {
                            let pixel = if column < s { x[(row * s + column) * c + i] } else { 7 };
                            let weight = w[(tap * c + i) * c + o];
                            sum = sum.wrapping_add(i32::from(pixel) * i32::from(weight));
                        }
                        most = most.max(sum);
                    }
                    out[(y * m + z) * c + o] = most;
                }
            }
        }
    }
    let (x, w) = (whole(15 * 14 * 6, 1), whole(9 * 36, 2));
    same_everywhere("strided", STAGED, || {
        filled(49 * 6, |out| strided(out, &x, &w, [7, 14, 6, 2]))
    });
}

#[test]
fn passes_over_a_plane_and_one_flat_counter_are_the_same_product() {
    #[accel::kernels(strict)]
    fn by_planes(out: &mut [f32], x: &[f32], w: &[f32], c: usize, m: usize) {
        for (o, plane) in out.chunks_exact_mut(m * m).enumerate() {
            plane.fill(0.0);
            for i in 0..c {
                for dz in 0..3 {
                    let weight = w[(o * c + i) * 3 + dz];
                    for y in 0..m {
                        for z in 0..m {
                            plane[y * m + z] += weight * x[(i * m + y) * (m + 2) + z + dz];
                        }
                    }
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn flat(out: &mut [f32], x: &[f32], w: &[f32], c: usize, m: usize) {
        for (at, sum) in out.iter_mut().enumerate() {
            let (z, y, o, n) = (at % m, at / m % m, at / (m * m) % c, at / (m * m * c));
            let tap = |i, dz| w[(o * c + i) * 3 + dz] * x[((n * c + i) * m + y) * (m + 2) + z + dz];
            *sum = (0..c).map(|i| (0..3).map(|dz| tap(i, dz)).sum::<f32>()).sum();
        }
    }
    let (x, w) = (whole(2 * 6 * 7 * 9, 1), whole(36 * 3, 2));
    same_everywhere("by_planes", STAGED, || filled(6 * 49, |out| by_planes(out, &x, &w, 6, 7)));
    same_everywhere("flat", STAGED, || filled(12 * 49, |out| flat(out, &x, &w, 6, 7)));
}
