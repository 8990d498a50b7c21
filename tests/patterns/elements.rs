//! Single elements that all iterations update or read, and nests that touch rows, columns and blocks.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy};

#[test]
fn accumulators_in_elements_are_variables() {
    #[accel::kernels(strict)]
    fn summary(out: &mut [i32], x: &[i32], [sum, best]: [usize; 2]) {
        for i in 0..x.len() {
            out[sum] += x[i];
            if x[i] > out[best] {
                out[best] = x[i];
                out[best + 1] = i as i32;
            }
        }
    }
    let x = noise(3001, 1, |v| (v % 2000) as i32 - 1000);
    let run = |places| on_copy(&[7; 4], |out| summary(out, &x, places));
    same_on_all_targets(&["summary"], || run([3, 0]));
    falls_back("summary", || run([1, 0])).unwrap();
    falls_back("summary", || run([0, 3])).unwrap_err();

    #[accel::kernels(strict)]
    fn substitute(x: &mut [u32], row: &[u32], at: usize) {
        for j in 0..row.len() {
            x[at] = x[at].wrapping_sub(row[j].wrapping_mul(x[j]));
        }
    }
    let (x, row) = (noise(900, 2, |v| v), noise(700, 3, |v| v));
    same_on_all_targets(&["substitute"], || on_copy(&x, |x| substitute(x, &row, 700)));
    falls_back("substitute", || on_copy(&x, |x| substitute(x, &row, 699))).unwrap();
}

#[test]
fn a_loop_is_split_where_it_overwrites_what_all_read() {
    #[accel::kernels(strict)]
    fn rebase(a: &mut [i32], k: usize) {
        for i in 0..a.len() - 1 {
            a[i] -= a[k] / 2;
        }
    }
    let start = noise(2500, 4, |v| (v % 9999) as i32);
    for k in [0, 1234, 2498, 2499] {
        same_on_all_targets(&["rebase"], || on_copy(&start, |a| rebase(a, k)));
    }
    falls_back("rebase", || on_copy(&start, |a| rebase(a, 2500))).unwrap_err();
}

#[test]
fn old_values_are_loaded_first_whatever_the_order_of_the_statements() {
    #[accel::kernels(strict)]
    fn pairs(v: &mut [i32], w: &mut [i32]) {
        for i in (0..v.len() - 2).step_by(2) {
            v[i] = w[i] + v[i + 1];
            v[i + 1] += v[i + 2];
            w[i] = v[i] - w[i + 2];
        }
    }
    let start = noise(4002, 5, |v| (v % 999) as i32);
    same_on_all_targets(&["pairs"], || on_copy(&start, |v| on_copy(&start, |w| pairs(v, w))));
}

#[test]
fn columns_diagonals_and_triangles_of_rows_are_apart() {
    #[accel::kernels(strict)]
    fn fold(g: &mut [[u32; 40]], h: usize, w: usize) {
        #[accel(parallel)]
        for x in 0..w {
            for y in 1..h {
                g[y][x] ^= g[y - 1][x] / 2;
            }
            g[x][x] = 1;
        }
        #[accel(parallel)]
        for y in 0..w {
            for x in 0..y {
                g[y][x] = g[x][y] / 3;
            }
        }
    }
    #[accel::kernels(strict)]
    fn fold_flat(g: &mut [u32], w: usize) {
        #[accel(parallel)]
        for x in 0..w {
            for y in 1..30 {
                g[y * 40 + x] ^= g[(y - 1) * 40 + x] / 2;
            }
        }
    }
    let start = noise(1600, 6, |v| v);
    let run = |w| on_copy(&start, |g| fold(g.as_chunks_mut().0, 40, w));
    same_on_all_targets(&["fold"], || run(37));
    falls_back("fold", || run(41)).unwrap_err();
    same_on_all_targets(&["fold_flat"], || on_copy(&start, |g| fold_flat(g, 40)));
    falls_back("fold_flat", || on_copy(&start, |g| fold_flat(g, 41))).unwrap();
}

#[test]
fn blocks_that_start_at_a_step_are_a_dimension() {
    #[accel::kernels(strict)]
    fn shade(v: &mut [u32], step: usize, length: usize) {
        for first in (0..v.len()).step_by(step) {
            #[accel(parallel)]
            for at in first..(first + length).min(v.len()) {
                v[at] = v[at] / 2 + first as u32;
            }
        }
    }
    let start = noise(5003, 7, |v| v);
    for (step, length) in [(100, 100), (64, 9), (9000, 9000)] {
        same_on_all_targets(&["shade"], || on_copy(&start, |v| shade(v, step, length)));
    }
    falls_back("shade", || on_copy(&start, |v| shade(v, 100, 101))).unwrap();
}
