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
            let end = if first + length > v.len() { v.len() } else { first + length };
            #[accel(parallel)]
            for at in first..end {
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

#[test]
fn a_loop_that_sees_none_of_its_stores_loads_from_a_copy() {
    #[accel::kernels(strict)]
    fn windows(v: &mut [i32], length: i32) {
        #[accel(parallel)]
        for i in 0..v.len() as i32 - length {
            v[i as usize] = (0..length).map(|k| v[(i + k) as usize]).sum();
        }
    }
    #[accel::kernels(strict)]
    fn upwind(g: &mut [i32], w: usize) {
        for y in 0..g.len() / w - 1 {
            for x in 0..w - 1 {
                g[y * w + x] = g[y * w + x + 1] - g[(y + 1) * w + x];
            }
        }
    }
    let start = noise(3000, 8, |v| (v % 999) as i32);
    same_on_all_targets(&["windows"], || on_copy(&start, |v| windows(v, 7)));
    same_on_all_targets(&["upwind"], || on_copy(&start, |g| upwind(g, 50)));
}

#[test]
fn the_fields_of_one_array_may_have_different_operators() {
    #[accel::kernels(strict)]
    fn by_key(stats: &mut [[i32; 2]], bounds: &mut [[i32; 2]; 2], points: &[[i32; 2]]) {
        for point in points {
            let own = &mut stats[point[0] as usize];
            own[0] += point[1];
            own[1] = own[1].max(point[1]);
        }
        for point in points {
            for axis in 0..2 {
                bounds[0][axis] = bounds[0][axis].min(point[axis]);
                bounds[1][axis] = bounds[1][axis].max(point[axis]);
            }
        }
    }
    let points = noise(3000, 9, |v| [v % 40, v >> 20].map(|part| part as i32));
    same_on_all_targets(&["by_key"], || {
        let mut bounds = [[9; 2]; 2];
        (on_copy(&[[1, 2]; 41], |stats| by_key(stats, &mut bounds, &points)), bounds)
    });
}

#[test]
fn cells_of_one_colour_are_apart() {
    #[accel::kernels(strict)]
    fn sweep(g: &mut [u32], n: usize, colour: usize) {
        for y in 1..n - 1 {
            #[accel(parallel)]
            for x in 1..n - 1 {
                if (x + y) % 2 == colour {
                    g[y * n + x] = g[y * n + x - 1] ^ g[y * n + x + 1] ^ g[(y - 1) * n + x];
                }
            }
        }
    }
    let start = noise(41 * 41, 10, |v| v);
    same_on_all_targets(&["sweep"], || on_copy(&start, |g| sweep(g, 41, 1)));
}

#[test]
fn a_guard_keeps_a_neighbour_within_its_row() {
    #[accel::kernels(strict)]
    fn seams(cost: &mut [u32], w: usize) {
        for y in 1..cost.len() / w {
            for x in 0..w {
                let above = (y - 1) * w + x;
                let left = if x != 0 { cost[above - 1] } else { 99 };
                let right = if x != w - 1 { cost[above + 1] } else { 99 };
                let far = if x + 2 < w { cost[above + 2] } else { 99 };
                cost[y * w + x] += left.min(right).min(far);
            }
        }
    }
    let start = noise(7 * 300, 11, |v| v % 50);
    same_on_all_targets(&["seams"], || on_copy(&start, |cost| seams(cost, 300)));
}

#[test]
fn rows_and_columns_that_run_towards_each_other_are_apart() {
    #[accel::kernels(strict)]
    fn turn(g: &mut [u32], w: usize, last: usize) {
        #[accel(parallel)]
        for y in 0..last.div_ceil(2) {
            for x in 0..w {
                g.swap(y * w + x, (last - y) * w + x);
            }
        }
        for x in 0..w {
            g[last * w + x] = g[(last - 1) * w + w - 1 - x];
        }
    }
    let start = noise(61 * 80, 12, |v| v);
    same_on_all_targets(&["turn"], || on_copy(&start, |g| turn(g, 80, 60)));
}
