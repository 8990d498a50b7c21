//! Products as users write them, which the launch must run in tiles by its own choice.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use accel::Target;

use crate::support::{as_written, observe, run_on};
use crate::{filled, whole};

const N: usize = 45;

#[track_caller]
fn in_tiles<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) {
    let expected = as_written(&run);
    assert!(run_on(Target::Cpu, &[function], &run) == expected, "rayon differs");
    let (result, profile) = observe(Target::Gpu, run);
    let counts = profile.of(function);
    let is_tiled = counts.schedules.keys().all(|name| name.contains("staged tiles"));
    assert!(is_tiled && counts.runs.gpu > 0 && counts.fallbacks.is_empty(), "{counts:#?}");
    assert!(result == expected, "the GPU differs");
}

fn dot(x: &[f32], y: &[f32]) -> f32 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

#[test]
fn a_skipped_zero_keeps_an_infinite_factor_out() {
    #[accel::kernels(strict)]
    fn sparse(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for i in 0..n {
            for k in 0..n {
                let factor = a[i * n + k];
                if factor == 0.0 {
                    continue;
                }
                for j in 0..n {
                    c[i * n + j] += factor * b[k * n + j];
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn sparse_by_rows(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for (row, factors) in c.chunks_exact_mut(n).zip(a.chunks_exact(n)) {
            row.fill(0.0);
            for (k, &factor) in factors.iter().enumerate() {
                if factor != 0.0 {
                    row.iter_mut().zip(&b[k * n..][..n]).for_each(|(c, b)| *c += factor * b);
                }
            }
        }
    }
    let (mut a, mut b) = (whole::<f32>(N * N, 1), whole::<f32>(N * N, 2));
    a.iter_mut().skip(N - 1).step_by(N).for_each(|last| *last = 0.0);
    b[N * N - 7] = f32::INFINITY;
    in_tiles("sparse", || filled(N * N, |c| sparse(c, &a, &b, N)));
    in_tiles("sparse_by_rows", || filled(N * N, |c| sparse_by_rows(c, &a, &b, N)));

    // The row that is always skipped need not exist.
    let short = || filled(N * N, |c| sparse_by_rows(c, &a, &b[..N * N - N], N));
    assert!(observe(Target::Gpu, short).0 == as_written(short));
}

#[test]
fn a_rank_update_of_one_triangle() {
    #[accel::kernels(strict)]
    fn scatter(c: &mut [f32], samples: &[f32], mean: &[f32]) {
        let n = mean.len();
        for x in samples.chunks_exact(n) {
            for i in 0..n {
                let own = x[i] - mean[i];
                for j in i..n {
                    c[i * n + j] += own * (x[j] - mean[j]);
                }
            }
        }
    }
    let (samples, mean) = (whole(37 * N, 1), whole(N, 2));
    in_tiles("scatter", || filled(N * N, |c| scatter(c, &samples, &mean)));
}

#[test]
fn what_lies_outside_a_triangle_need_not_exist() {
    #[accel::kernels(strict)]
    fn below(c: &mut [f32], a: &[f32], b: &[f32], [n, depth]: [usize; 2]) {
        for i in 0..n {
            for j in 0..i {
                for k in 0..depth {
                    c[i * n + j] += a[i * depth + k] * b[j * depth + k];
                }
            }
        }
    }
    // Some blocks then lie wholly outside, and the last column has no item.
    let sizes @ [n, depth] = [530, 9];
    let (a, b) = (whole(n * depth, 1), whole((n - 1) * depth, 2));
    let run = || filled(n * n - 1, |c| below(c, &a, &b, sizes));
    let expected = as_written(run);
    for target in [Target::Cpu, Target::Gpu] {
        assert!(crate::run_on(target, &["below"], run) == expected);
    }
}

#[test]
fn a_product_with_a_matrix_and_its_transpose_passes_through_an_array() {
    #[accel::kernels(strict)]
    fn there_and_back(y: &mut [f32], between: &mut [f32], a: &[f32], x: &[f32]) {
        let n = x.len();
        for i in 0..between.len() {
            between[i] = 0.0;
            for j in 0..n {
                between[i] += a[i * n + j] * x[j];
            }
            for j in 0..n {
                y[j] += a[i * n + j] * between[i];
            }
        }
    }
    let (a, x) = (whole(23 * N, 1), whole(N, 2));
    let run = || {
        filled(N + 23, |all| {
            let (y, between) = all.split_at_mut(N);
            there_and_back(y, between, &a, &x)
        })
    };
    let (found, profile) = observe(Target::Gpu, run);
    assert!(found == as_written(run) && profile.of("there_and_back").runs.gpu == 1);
}

#[test]
fn a_row_with_no_trips_is_left_alone() {
    #[accel::kernels(strict)]
    fn strictly_lower(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for i in 0..n {
            for k in 0..i {
                for j in 0..n {
                    c[i * n + j] -= a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
    let (a, b) = (whole(N * N, 1), whole(N * N, 2));
    in_tiles("strictly_lower", || filled(N * N, |c| strictly_lower(c, &a, &b, N)));
}

#[test]
fn only_a_wide_band_gets_tiles() {
    #[accel::kernels(strict)]
    fn banded(c: &mut [f32], a: &[f32], b: &[f32], n: usize, reach: usize) {
        let w = b.len() / n;
        for i in 0..n {
            let band = i.saturating_sub(reach)..n.min(i + reach + 1);
            for j in 0..w {
                c[i * w + j] = band.clone().map(|k| a[i * n + k] * b[k * w + j]).sum();
            }
        }
    }
    let (a, b) = (whole(170 * 170, 1), whole(170 * N, 2));
    let run = |reach| filled(170 * N, |c| banded(c, &a, &b, 170, reach));
    in_tiles("banded", || run(70));
    let (narrow, profile) = observe(Target::Gpu, || run(2));
    assert!(profile.of("banded").schedules.keys().any(|name| name.contains("a thread")));
    assert!(narrow == as_written(|| run(2)));
}

#[test]
fn several_sums_for_each_result_and_a_column_by_steps() {
    #[accel::kernels(strict)]
    fn projections(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for i in 0..n {
            for j in 0..n {
                let (x, y) = (&a[i * n..][..n], &b[j * n..][..n]);
                c[i * n + j] = dot(x, y) / (dot(x, x) * dot(y, y)).sqrt();
            }
        }
    }
    #[accel::kernels(strict)]
    fn stepped(c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
        for (row, x) in c.chunks_exact_mut(n).zip(a.chunks_exact(n)) {
            for (j, c) in row.iter_mut().enumerate() {
                *c = x.iter().zip(b[j..].iter().step_by(n)).map(|(x, y)| x * y).sum();
            }
        }
    }
    let (a, b) = (whole(N * N, 1), whole(N * N, 2));
    in_tiles("projections", || filled(N * N, |c| projections(c, &a, &b, N)));
    in_tiles("stepped", || filled(N * N, |c| stepped(c, &a, &b, N)));
}

#[test]
fn checks_around_the_inner_loop_panic_as_written() {
    #[accel::kernels(strict)]
    fn picked(c: &mut [f32], rows: &[u32], a: &[f32], n: usize) {
        for i in 0..rows.len() {
            let x = &a[rows[i] as usize * n..][..n];
            for j in 0..n {
                c[i * n + j] = dot(x, &a[j * n..][..n]);
            }
        }
    }
    #[accel::kernels(strict)]
    fn classify(out: &mut [u32], a: &[f32], known: &[f32], classes: &[u32], n: usize) {
        for (class, x) in out.iter_mut().zip(a.chunks_exact(n)) {
            let norm = dot(x, x);
            let scores = known.chunks_exact(n).map(|y| dot(x, y) / norm).enumerate();
            *class = classes[scores.max_by(|a, b| a.1.partial_cmp(&b.1).unwrap()).unwrap().0];
        }
    }
    #[track_caller]
    fn same_panic(run: impl Fn() -> Vec<u32>) {
        let message = || {
            let payload = catch_unwind(AssertUnwindSafe(&run)).expect_err("it panics");
            (payload.downcast_ref::<&str>().copied(), payload.downcast_ref::<String>().cloned())
        };
        assert_eq!(observe(Target::Gpu, message).0, as_written(message));
    }
    let (a, mut rows) = (whole(N * N, 1), whole(N, 2));
    in_tiles("picked", || filled(N * N, |c| picked(c, &rows, &a, N)));
    rows[40] = 1 << 30;
    same_panic(|| (filled(N * N, |c| picked(c, &rows, &a, N)), Vec::new()).1);

    // The longer search is made in parts.
    for count in [70, 3001] {
        let (mut known, classes) = (whole(count * N, 3), Vec::from_iter(0..count as u32));
        let run = |known: &[f32]| filled(N, |out| classify(out, &a, known, &classes, N));
        in_tiles("classify", || run(&known));
        known[50 * N] = f32::NAN;
        same_panic(|| run(&known));
    }
}
