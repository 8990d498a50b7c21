//! Interchange, splitting and wavefronts.

use crate::support::{observe, same_on_all_targets};
use crate::{falls_back, noise, on_copy};
use accel::Target;

fn stir(mut v: u32) -> u32 {
    for _ in 0..12 {
        v = (v ^ (v >> 13)).wrapping_mul(0x2c1b_3c6d);
    }
    v
}

#[test]
fn a_summed_index_outside_keeps_its_order_in_one_launch() {
    #[accel::kernels(strict)]
    fn multiply(a: &[f32], b: &[f32], c: &mut [f32], [n, m, p]: [usize; 3]) {
        for k in 0..m {
            for i in 0..n {
                let left = a[i * m + k];
                for j in 0..p {
                    c[i * p + j] += left * b[k * p + j];
                }
            }
        }
    }
    let (a, b) = (noise(37 * 23, 1, |r| r as f32), noise(23 * 41, 2, |r| r as i32 as f32));
    let run = || on_copy(&[0.5; 37 * 41], |c| multiply(&a, &b, c, [37, 23, 41]));
    same_on_all_targets(&["multiply"], run);
    assert_eq!(observe(Target::Gpu, run).1.of("multiply").runs.gpu, 1);
}

#[test]
fn both_margins_are_two_loops() {
    #[accel::kernels(strict)]
    fn margins(a: &[f32], rows: &mut [f32], columns: &mut [f32]) {
        let w = columns.len();
        for i in 0..rows.len() {
            for j in 0..w {
                rows[i] += a[i * w + j];
                columns[j] += a[i * w + j];
            }
        }
    }
    let a = noise(61 * 300, 1, |r| r as f32);
    same_on_all_targets(&["margins"], || {
        on_copy(&[1.0; 61], |r| on_copy(&[2.0; 300], |c| margins(&a, r, c)))
    });
}

#[test]
fn a_serial_part_between_parallel_ones() {
    #[accel::kernels(strict)]
    fn chain(x: &[u32], before: &mut [u32], after: &mut [u32], table: &[u32]) -> u32 {
        let mut state = 1u32;
        for i in 0..x.len() {
            before[i] = stir(x[i] ^ before[i]);
            state = (state / 3) ^ before[i];
            after[i] = stir(state) ^ table[x[i] as usize];
        }
        state
    }
    let x = noise(5003, 1, |r| r % 10);
    let run =
        |table: &[u32]| on_copy(&x, |before| on_copy(&x, |after| chain(&x, before, after, table)));
    same_on_all_targets(&["chain"], || run(&x[..10]));
    assert!(falls_back("chain", || run(&x[..9])).unwrap_err().starts_with("index out of bounds"));
}

#[test]
fn parts_run_in_the_order_of_their_loads() {
    #[accel::kernels(strict)]
    fn shifted(a: &mut [u32], old: &mut [u32], new: &mut [u32]) {
        for i in 1..a.len() - 1 {
            new[i] = a[i - 1];
            a[i] = stir(i as u32);
            old[i] = a[i + 1];
        }
    }
    let x = noise(5003, 1, |r| r);
    same_on_all_targets(&["shifted"], || {
        on_copy(&x, |a| on_copy(&x, |old| on_copy(&x, |new| shifted(a, old, new))))
    });
}

#[test]
fn a_table_in_rows_of_its_own() {
    #[accel::kernels(strict)]
    fn common(a: &[u8], b: &[u8], d: &mut [Vec<u16>]) {
        for i in (0..a.len()).rev() {
            for j in (0..b.len()).rev() {
                d[i][j] =
                    if a[i] == b[j] { d[i + 1][j + 1] + 1 } else { d[i + 1][j].max(d[i][j + 1]) };
            }
        }
    }
    for (n, m) in [(1, 1), (1, 9), (9, 1), (131, 300)] {
        let (a, b) = (noise(n, 1, |r| r as u8 % 4), noise(m, 2, |r| r as u8 % 4));
        same_on_all_targets(&["common"], || {
            on_copy(&vec![vec![0; m + 1]; n + 1], |d| common(&a, &b, d))
        });
    }
}

#[test]
fn a_sweep_that_needs_the_row_above_on_both_sides() {
    #[accel::kernels(strict)]
    fn sweep(u: &mut [f32], h: usize, w: usize, columns: usize) -> f32 {
        let mut change = 0f32;
        for y in 1..h - 1 {
            for x in 1..columns {
                let i = y * w + x;
                let new = (u[i - 1] + u[i + 1] + u[i - w + 1] + u[i + w]) * 0.25;
                change = change.max((new - u[i]).abs());
                u[i] = new;
            }
        }
        change
    }
    let u = noise(21 * 300, 1, |r| r as f32);
    same_on_all_targets(&["sweep"], || on_copy(&u, |u| sweep(u, 20, 300, 299)));
    // Each row now reaches into the next.
    falls_back("sweep", || on_copy(&u, |u| sweep(u, 20, 300, 301))).unwrap();
}
