//! Products with any operators, loop order and edges.

use accel::Target;

use crate::support::{as_written, run_on};
use crate::{filled, fractions, same_everywhere, under_each_shader, whole};

const STAGED: &str = "staged tiles";
/// Rows, columns and trips, around the sides and depths of the tiles.
const SHAPES: [[usize; 3]; 3] = [[1, 1, 1], [131, 67, 37], [5, 270, 272]];

type Product<T> = fn(&mut [T], &[T], &[T], usize, usize, usize);

fn check<T: From<u8> + PartialEq + std::fmt::Debug>(name: &str, product: Product<T>) {
    for [m, n, p] in SHAPES {
        let (a, b) = (whole(m * p, 1), whole(p * n, 2));
        same_everywhere(name, STAGED, || filled(m * n, |c| product(c, &a, &b, m, n, p)));
    }
}

#[accel::kernels(strict)]
fn scaled(c: &mut [f32], a: &[f32], b: &[f32], m: usize, n: usize, p: usize) {
    for i in 0..m {
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..p {
                sum += a[i * p + k] * b[k * n + j];
            }
            c[i * n + j] = 2.0 * sum - c[i * n + j];
        }
    }
}

#[test]
fn a_sum_in_a_variable() {
    check("scaled", scaled);
    same_everywhere("scaled", "a thread", || filled(6, |c| scaled(c, &[], &[], 2, 3, 0)));
}

#[test]
fn rounding_is_the_same_under_every_shader_and_as_written_on_rayon() {
    let (a, b) = (fractions(70 * 300, 1), fractions(300 * 50, 2));
    let run = || filled(70 * 50, |c| scaled(c, &a, &b, 70, 50, 300));
    assert!(run_on(Target::Cpu, &["scaled"], run) == as_written(run));
    let all = under_each_shader("scaled", STAGED, run);
    assert!(all.len() >= 3 && all.iter().all(|other| *other == all[0]));
}

#[test]
fn a_sum_under_seq_rounds_each_product() {
    #[accel::kernels(strict)]
    fn kept(c: &mut [f32], a: &[f32], n: usize) {
        for i in 0..n {
            for j in 0..n {
                #[accel(seq)]
                for k in 0..n {
                    c[i * n + j] += a[i * n + k] * a[k * n + j];
                }
            }
        }
    }
    let a = fractions(35 * 35, 1);
    same_everywhere("kept", STAGED, || filled(a.len(), |c| kept(c, &a, 35)));
}

#[test]
fn a_sum_in_the_result_with_its_loop_in_the_middle() {
    #[accel::kernels(strict)]
    fn middle(c: &mut [f64], a: &[f64], b: &[f64], m: usize, n: usize, p: usize) {
        for i in 0..m {
            for k in 0..p {
                let factor = a[i * p + k];
                for j in 0..n {
                    c[i * n + j] -= factor * b[k * n + j];
                }
            }
        }
    }
    check("middle", middle);
}

#[test]
fn shortest_paths_with_their_loop_outside() {
    #[accel::kernels(strict)]
    fn outside(c: &mut [u8], a: &[u8], b: &[u8], m: usize, n: usize, p: usize) {
        for k in 0..p {
            for j in 0..n {
                for i in 0..m {
                    let length = a[k * m + i].saturating_add(b[j * p + k]);
                    if length < c[j * m + i] {
                        c[j * m + i] = length;
                    }
                }
            }
        }
    }
    check("outside", outside);
}

#[test]
fn rows_as_chunks_whether_or_not_the_last_is_whole() {
    #[accel::kernels(strict)]
    fn distances(table: &mut [f32], a: &[f32], b: &[f32], n: usize, p: usize) {
        for (i, row) in table.chunks_mut(n).enumerate() {
            for (j, distance) in row.iter_mut().enumerate() {
                let (mut far, mut at) = (0.0, 0u32);
                for k in 0..p {
                    let gap = (a[i * p + k] - b[j * p + k]).abs();
                    if gap <= far {
                        continue;
                    }
                    (far, at) = (gap, k as u32);
                }
                *distance = far + 100.0 * at as f32;
            }
        }
    }
    let (a, b) = (whole(40 * 21, 1), whole(70 * 21, 2));
    for (length, schedule) in [(40 * 70, STAGED), (40 * 70 - 9, "a thread")] {
        same_everywhere("distances", schedule, || filled(length, |t| distances(t, &a, &b, 70, 21)));
    }
}

#[test]
fn a_batch_with_weights_that_all_items_share() {
    #[accel::kernels(strict)]
    fn batch(c: &mut [f32], a: &[f32], weights: &[f32], count: usize, n: usize) {
        for m in 0..count {
            for i in 1..n {
                for j in 2..=n - 1 {
                    c[(m * n + i) * n + j] = 0.0;
                    for k in 3..n {
                        c[(m * n + i) * n + j] +=
                            a[(m * n + i) * n + k] * weights[k] * a[(m * n + j) * n + k];
                    }
                }
            }
        }
    }
    let (a, weights) = (whole(3 * 35 * 35, 1), whole(35, 2));
    same_everywhere("batch", STAGED, || filled(a.len(), |c| batch(c, &a, &weights, 3, 35)));
}

#[test]
fn forces_between_all_pairs_keep_their_bits() {
    #[accel::kernels(strict)]
    fn pull(forces: &mut [[f32; 3]], places: &[[f32; 3]]) {
        for i in 0..forces.len() {
            let mut gap = [0.0f32; 3];
            for j in 0..places.len() {
                let mut square = 0.5;
                for axis in 0..3 {
                    gap[axis] = places[j][axis] - places[i][axis];
                    square += gap[axis] * gap[axis];
                }
                for axis in 0..3 {
                    forces[i][axis] += gap[axis] / (square * square.sqrt());
                }
            }
        }
    }
    let places = fractions(3 * 301, 1).as_chunks().0.to_vec();
    same_everywhere("pull", STAGED, || {
        let mut forces = places.clone();
        pull(&mut forces, &places);
        forces
    });
}

#[test]
fn hints_choose_the_tile() {
    #[accel::kernels(strict)]
    fn hinted(c: &mut [f32], a: &[f32], b: &[f32], m: usize, n: usize, p: usize) {
        #[accel(tile(16, 32), workgroup(16))]
        for i in 0..m {
            for j in 0..n {
                c[i * n + j] =
                    (0..p).map(|k| a[i * p + k] + b[k * n + j]).fold(f32::INFINITY, f32::min);
            }
        }
    }
    let (a, b) = (whole(40 * 21, 1), whole(70 * 21, 2));
    let run = || filled(40 * 70, |c| hinted(c, &a, &b, 40, 70, 21));
    same_everywhere("hinted", "staged tiles of 16 x 32", run);
}

#[test]
fn minima_and_maxima_pass_over_nan_from_either_side() {
    #[accel::kernels(strict)]
    fn spread(c: &mut [f32], a: &[f32], b: &[f32], n: usize, start: f32) {
        for i in 0..n {
            for j in 0..n {
                let (mut least, mut most, mut given) = (f32::INFINITY, -1.0, start);
                for k in 0..n {
                    let length = a[i * n + k] + b[k * n + j];
                    (least, most, given) = (least.min(length), length.max(most), given.min(length));
                }
                c[i * n + j] = least + 64.0 * most + 4096.0 * given;
            }
        }
    }
    let gapped = |x: f32| if x < 9.0 { f32::NAN } else { x };
    let (a, b): (Vec<_>, _) = (whole(1600, 1).into_iter().map(gapped).collect(), whole(1600, 2));
    same_everywhere("spread", STAGED, || filled(1600, |c| spread(c, &a, &b, 40, f32::NAN)));
}

#[test]
fn a_triangle_of_results_with_its_mirror_image() {
    #[accel::kernels(strict)]
    fn gram(c: &mut [f32], a: &[f32], n: usize, p: usize) {
        for i in 0..n {
            for j in i + 1..n {
                let sum: f32 = (0..p).map(|k| a[i * p + k] * a[j * p + k]).sum();
                c[i * n + j] = sum;
                c[j * n + i] = -sum;
            }
        }
    }
    let a = whole(140 * 19, 1);
    same_everywhere("gram", STAGED, || filled(140 * 140, |c| gram(c, &a, 140, 19)));
}

#[test]
fn a_triangular_factor_is_not_read_beyond_its_diagonal() {
    #[accel::kernels(strict)]
    fn lower(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for i in 0..n {
            for j in 0..n {
                c[i * n + j] = (0..=i).map(|k| a[i * n + k] * b[k * n + j]).sum();
            }
        }
    }
    let (mut a, b) = (whole::<f32>(70 * 70, 1), whole(70 * 70, 2));
    (0..a.len()).filter(|at| at % 70 > at / 70).for_each(|at| a[at] = f32::NAN);
    same_everywhere("lower", STAGED, || filled(70 * 70, |c| lower(c, &a, &b, 70)));
}

#[test]
fn few_results_of_many_trips_are_made_in_parts() {
    #[accel::kernels(strict)]
    fn moments(c: &mut [f32], x: &[f32], mean: &[f32], n: usize) {
        let d = mean.len();
        for r in 0..n {
            for i in 0..d {
                for j in 0..d {
                    c[i * d + j] += (x[r * d + i] - mean[i]) * x[r * d + j];
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn upper(c: &mut [f32], x: &[f32], n: usize, d: usize) {
        for i in 0..d {
            for j in i..d {
                for r in 0..n {
                    c[i * d + j] += x[r * d + i] * x[r * d + j];
                }
            }
        }
    }
    let (mut x, mean) = (whole::<f32>(4099 * 61, 1), whole(61, 2));
    let run = |x: &[f32]| filled(61 * 61, |c| moments(c, x, &mean, 4099));
    same_everywhere("moments", "in parts", || run(&x));
    same_everywhere("upper", "in parts", || filled(61 * 61, |c| upper(c, &x, 4099, 61)));

    // This sum stays in range as written, but one part of it does not.
    x.fill(0.0);
    for (r, sign) in [(0, -1.0), (3000, 1.0), (3001, 1.0), (4098, -1.0)] {
        (x[r * 61], x[r * 61 + 1]) = (1e19, sign * 3e19);
    }
    let all = under_each_shader("moments", "in parts", || run(&x)[1]);
    assert!(as_written(|| run(&x)[1]).is_finite() && all.iter().all(|sum| sum.is_finite()));
}
