//! Other ways to write a nest, which must get the same schedules.

use std::panic::{AssertUnwindSafe, catch_unwind};

use accel::Target;

use crate::support::{as_written, observe, same_on_all_targets};
use crate::{filled, same_everywhere, whole};

const STAGED: &str = "staged tiles";
const SHARED_ROWS: &str = "segmented";

/// For launches that may fall back. A panic is given as its message.
#[track_caller]
fn same_ending<R: PartialEq + std::fmt::Debug>(run: impl Fn() -> R) -> Result<R, String> {
    let ending = || {
        catch_unwind(AssertUnwindSafe(&run)).map_err(|payload| match payload.downcast::<String>() {
            Ok(message) => *message,
            Err(other) => (*other.downcast::<&str>().unwrap()).to_owned(),
        })
    };
    let expected = as_written(ending);
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(observe(target, ending).0, expected, "on {target:?}");
    }
    expected
}

#[test]
fn a_product_with_one_counter() {
    #[accel::kernels(strict)]
    fn flat_product(c: &mut [f32], a: &[f32], b: &[f32], n: usize, p: usize) {
        for (at, c) in c.iter_mut().enumerate() {
            let (i, j) = (at / n, at % n);
            *c = (0..p).map(|k| a[i * p + k] * b[k * n + j]).sum();
        }
    }
    let (a, b) = (whole(70 * 37, 1), whole(37 * 45, 2));
    let run = |length| filled(length, |c| flat_product(c, &a, &b, 45, 37));
    same_everywhere("flat_product", STAGED, || run(70 * 45));
    same_on_all_targets(&["flat_product"], || run(70 * 45 - 4));
}

#[test]
fn a_transpose_with_one_counter() {
    #[accel::kernels(strict)]
    fn flat_transpose(to: &mut [u32], from: &[u32], w: usize, h: usize) {
        for i in 0..w * h {
            let y = i / w;
            to[(i - y * w) * h + y] = from[i];
        }
    }
    let from = whole(67 * 41, 1);
    same_everywhere("flat_transpose", "transposed tiles", || {
        filled(from.len(), |to| flat_transpose(to, &from, 67, 41))
    });
}

#[test]
fn a_volume_with_one_counter() {
    #[accel::kernels(strict)]
    fn volume(out: &mut [u32], w: usize, h: usize) {
        for (i, out) in out.iter_mut().enumerate() {
            let (x, y, z) = (i % w, i / w % h, i / (w * h));
            *out = x as u32 | (y as u32) << 8 | (z as u32) << 16;
        }
    }
    same_everywhere("volume", "1 x 4 x 1", || filled(9 * 7 * 5, |out| volume(out, 9, 7)));
    same_on_all_targets(&["volume"], || filled(9 * 7 * 5 + 11, |out| volume(out, 9, 7)));
}

#[test]
fn pairs_that_skip_the_diagonal() {
    #[accel::kernels(strict)]
    fn gaps(out: &mut [f32], points: &[f32], others: usize) {
        for i in 0..out.len() {
            out[i] = 0.0;
            for j in 0..others {
                if i == j {
                    continue;
                }
                out[i] += (points[2 * j] - points[2 * j + 1] * i as f32).abs();
            }
        }
    }
    let points = whole(600, 1);
    same_everywhere("gaps", STAGED, || filled(300, |out| gaps(out, &points, 300)));
    assert_eq!(same_ending(|| filled(1, |out| gaps(out, &[], 1))), Ok(vec![0.0]));
}

#[test]
fn one_counter_with_any_width() {
    #[accel::kernels(strict)]
    fn places(out: &mut [i64], w: i64) {
        for i in 0..out.len() as i64 {
            out[i as usize] = i / w * 1000 + i % w;
        }
    }
    let run = |w| filled(100, |out| places(out, w));
    for w in [1, 7, 100, 101, i64::MAX] {
        same_on_all_targets(&["places"], || run(w));
    }
    assert_eq!(same_ending(|| run(-7)).unwrap()[8], -999);
    assert_eq!(same_ending(|| run(0)).unwrap_err(), "attempt to divide by zero");
}

#[test]
fn a_product_that_prepares_and_finishes_each_row() {
    #[accel::kernels(strict)]
    fn in_passes(c: &mut [f32], a: &[f32], b: &[f32], m: usize, n: usize, p: usize) {
        for i in 0..m {
            for j in 0..n {
                c[i * n + j] *= 2.0;
            }
            for k in 0..p {
                let factor = a[i * p + k];
                for j in 0..n {
                    c[i * n + j] += factor * b[k * n + j];
                }
            }
            for j in 0..n {
                c[i * n + j] = c[i * n + j].min(4000.0);
            }
        }
    }
    let (a, b) = (whole(70 * 37, 1), whole(37 * 45, 2));
    let run = |m, n, p| filled(m * n, |c| in_passes(c, &a, &b, m, n, p));
    same_everywhere("in_passes", STAGED, || run(70, 45, 37));
    same_on_all_targets(&["in_passes"], || run(70, 45, 0));
    assert!(same_ending(|| run(71, 0, 37)).unwrap_err().contains("out of bounds"));
}

#[test]
fn a_product_over_chunks_that_clears_each_row() {
    #[accel::kernels(strict)]
    fn by_rows(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for (row, factors) in c.chunks_mut(n).zip(a.chunks(n)) {
            row.fill(0.0);
            for (factor, other) in factors.iter().zip(b.chunks(n)) {
                row.iter_mut().zip(other).for_each(|(c, b)| *c += factor * b);
            }
        }
    }
    let (a, b) = (whole(45 * 45, 1), whole(45 * 45, 2));
    let run = |short: usize| filled(45 * 45, |c| by_rows(c, &a, &b[short..], 45));
    same_everywhere("by_rows", STAGED, || run(0));
    same_ending(|| run(3)).unwrap();
}

#[test]
fn passes_that_cross_columns_keep_their_order() {
    #[accel::kernels(strict)]
    fn crossing(c: &mut [u32], a: &[u32], n: usize) {
        for i in 0..n {
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] ^= a[i * n + k] & a[k * n + j];
                }
            }
            for j in 0..n {
                c[i * n + j] ^= c[i * n + n - 1 - j] >> 1;
            }
        }
    }
    let a = whole(40 * 40, 1);
    same_on_all_targets(&["crossing"], || filled(a.len(), |c| crossing(c, &a, 40)));
}

#[test]
fn passes_that_a_launch_could_not_join_keep_their_kernel() {
    #[accel::kernels(strict)]
    fn triangle(c: &mut [f32], a: &[f32], n: usize) {
        for i in 0..n {
            let end = n.min(i + 1);
            for j in 0..end {
                c[i * n + j] *= 2.0;
            }
            for k in 0..n {
                for j in 0..end {
                    c[i * n + j] += a[i * n + k] * a[k * n + j];
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn relative(c: &mut [f32], d: &mut [f32], e: &mut [f32], a: &[f32], n: usize, q: usize) {
        for i in 0..n {
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] += a[i * n + k] * a[k * n + j];
                }
            }
            for j in 0..n {
                d[i * n + j] = 2.0 * c[i * n + j];
            }
            for j in 0..n {
                e[i * n + j] = d[i * n + j] - d[i * n + q];
            }
        }
    }
    let a = whole(20 * 20, 1);
    same_on_all_targets(&["triangle"], || filled(400, |c| triangle(c, &a, 20)));
    same_on_all_targets(&["relative"], || {
        filled(400, |e| relative(&mut a.clone(), &mut a.clone(), e, &a, 20, 3))
    });
}

#[test]
fn an_output_with_one_counter_is_not_uploaded_unless_some_of_it_stays() {
    #[accel::kernels(strict)]
    fn drawn(out: &mut [u32], length: usize, w: usize) {
        for i in 0..length {
            out[i] = ((i / w) ^ (i % w)) as u32;
        }
    }
    let run = |length| filled(600, |out| drawn(out, length, 30));
    assert_eq!(observe(Target::Gpu, || run(600)).1.of("drawn").bytes_to_device, 0);
    for length in [600, 590] {
        same_on_all_targets(&["drawn"], || run(length));
    }
    assert!(same_ending(|| run(601)).unwrap_err().contains("the index is 600"));
}

#[test]
fn an_option_that_an_inner_loop_sets() {
    #[accel::kernels(strict)]
    fn first_of_row(best: &mut [Option<u32>], a: &[u32], w: usize) {
        for i in 0..best.len() {
            for j in 0..w {
                if best[i].is_none() && a[i * w + j] > 20 {
                    best[i] = Some(j as u32);
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn last_of_pair(last: &mut [Option<u32>], a: &[u32], n: usize) {
        for i in 0..n {
            for j in 0..n {
                for k in 0..n {
                    last[i * n + j] = Some(a[i * n + k] ^ a[k * n + j]);
                }
            }
        }
    }
    let a = whole(20 * 20, 1);
    same_on_all_targets(&["first_of_row", "last_of_pair"], || {
        let (mut best, mut last) = (vec![None; 20], vec![None; 400]);
        first_of_row(&mut best, &a, 20);
        last_of_pair(&mut last, &a, 20);
        (best, last)
    });
}

#[test]
fn a_sum_that_starts_in_its_element() {
    #[accel::kernels(strict)]
    fn cleared(y: &mut [f32], a: &[f32], x: &[f32]) {
        for i in 0..y.len() {
            y[i] = 1.0;
            for j in 0..x.len() {
                if i != j {
                    y[i] += a[i * x.len() + j] * x[j];
                }
            }
            y[i] *= 0.5;
        }
    }
    let (a, x) = (whole(3 * 2500, 1), whole(2500, 2));
    same_everywhere("cleared", SHARED_ROWS, || filled(3, |y| cleared(y, &a, &x)));
}

#[test]
fn elements_that_only_the_inner_loop_touches() {
    #[accel::kernels(strict)]
    fn added(y: &mut [f32], a: &[f32], h: usize, w: usize) {
        for i in 0..h {
            for j in 0..w {
                y[2 * i] += a[i * w + j];
                y[2 * i + 1] = y[2 * i + 1].max(a[i * w + j]);
            }
        }
    }
    let a = whole(4 * 2500, 1);
    let run = |h, w| filled(6, |y| added(y, &a, h, w));
    same_everywhere("added", SHARED_ROWS, || run(3, 2500));
    assert_eq!(same_ending(|| run(4000, 0)), Ok(whole(6, 99)));
    assert!(same_ending(|| run(4, 2500)).unwrap_err().contains("the index is 6"));
}

#[test]
fn sparse_rows_with_a_signed_counter_and_empty_rows() {
    #[accel::kernels(strict)]
    fn signed_rows(y: &mut [i32], starts: &[i32], x: &[i32]) {
        for row in 0..y.len() {
            for at in starts[row]..starts[row + 1] {
                y[row] ^= x[(at & 63) as usize];
            }
            y[row] ^= 64;
        }
    }
    let starts = [-20, -3, -3, 9, i32::MIN, i32::MIN + 11, i32::MIN];
    let (near_the_top, x) = ([i32::MAX - 13, i32::MAX, 0], whole(64, 1));
    for starts in [&starts[..], &near_the_top] {
        same_on_all_targets(&["signed_rows"], || {
            filled(starts.len() - 1, |y| signed_rows(y, starts, &x))
        });
    }
}

#[test]
fn pixels_with_32_bit_indices() {
    #[accel::kernels(strict)]
    fn rotated(to: &mut [u8], from: &[u8], pixels: u32) {
        for at in 0..pixels {
            let [r, g, b] = [0, 1, 2].map(|channel| from[(3 * at + channel) as usize]);
            to[(3 * at + 1) as usize] = b;
            to[(3 * at + 2) as usize] = r;
            to[(3 * at + 3) as usize] = g;
        }
    }
    let from = whole(3 * 333, 1);
    same_on_all_targets(&["rotated"], || filled(3 * 333 + 2, |to| rotated(to, &from, 333)));
}

#[test]
fn a_chunk_may_be_far_longer_than_its_slice() {
    #[accel::kernels(strict)]
    fn numbered(out: &mut [u32], size: usize) {
        for (number, chunk) in out.chunks_mut(size).enumerate() {
            for element in chunk {
                *element += number as u32 + 1;
            }
        }
    }
    same_on_all_targets(&["numbered"], || filled(100, |out| numbered(out, 1 << 50)));
}

#[test]
fn blocks_of_a_fixed_size_and_a_body_in_a_closure() {
    #[accel::kernels(strict)]
    fn blocked(out: &mut [i32], a: &[i32], first: usize, end: usize) {
        let mut put = |i: usize| out[i] = a[i] - a[i - 1];
        for start in (first..end).step_by(64) {
            for i in start..(start + 64).min(end) {
                put(i);
            }
        }
    }
    let a = whole(1000, 1);
    let run = |first, end| filled(1000, |out| blocked(out, &a, first, end));
    same_everywhere("blocked", "4 a thread", || run(3, 1000));
    assert!(same_ending(|| run(900, 5)).is_ok());
    assert!(same_ending(|| run(0, 70)).is_err() && same_ending(|| run(1, 1001)).is_err());
}
