//! Tables that are updated in place, from elements that other iterations write.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy};

#[test]
fn loads_that_run_ahead_of_the_stores() {
    #[accel::kernels]
    fn knapsack(best: &mut [u32], items: &[(usize, u32)]) {
        for &(weight, value) in items {
            #[accel(parallel)]
            for room in (weight..best.len()).rev() {
                best[room] = best[room].max(best[room - weight] + value);
            }
        }
    }
    let items = noise(9, 1, |v| (v as usize % 700, v >> 20));
    same_on_all_targets(&["knapsack"], || on_copy(&[0; 3001], |best| knapsack(best, &items)));

    #[accel::kernels(strict)]
    fn settle(v: &mut [f32]) {
        for i in 0..v.len() - 2 {
            v[i] = 0.3 * v[i + 2] + 0.7 * v[i + 1] - v[i];
        }
    }
    let start = noise(5003, 2, |v| (v % 999) as f32);
    same_on_all_targets(&["settle"], || on_copy(&start, settle));
}

#[test]
fn a_step_that_wraps_round_is_a_recurrence() {
    #[accel::kernels(strict)]
    fn pull(v: &mut [u32], by: usize) {
        for i in (1..v.len() - 1).rev() {
            v[i] ^= v[i.wrapping_sub(by)];
        }
    }
    let start = noise(999, 3, |v| v);
    falls_back("pull", || on_copy(&start, |v| pull(v, usize::MAX))).unwrap();
}

#[test]
fn a_row_may_read_any_part_of_the_row_above() {
    #[accel::kernels(strict)]
    fn table(weights: &[usize], room: usize) -> Vec<Vec<u32>> {
        let mut ways = vec![vec![1; room]; weights.len() + 1];
        for i in 1..=weights.len() {
            for c in 0..room {
                let with = if weights[i - 1] <= c { ways[i - 1][c - weights[i - 1]] } else { 0 };
                ways[i][c] = ways[i - 1][c] + with;
            }
        }
        ways
    }
    same_on_all_targets(&["table"], || table(&[3, 500, 0, 9999, 77], 1001));
}

#[test]
fn shortest_paths_leave_their_pivots_as_they_are() {
    #[accel::kernels]
    fn floyd(d: &mut [i32], n: usize) {
        for k in 0..n {
            for i in 0..n {
                #[accel(parallel)]
                for j in 0..n {
                    if d[i * n + k] + d[k * n + j] < d[i * n + j] {
                        d[i * n + j] = d[i * n + k] + d[k * n + j];
                    }
                }
            }
        }
    }
    let mut start = noise(37 * 37, 4, |v| (v % 999) as i32);
    same_on_all_targets(&["floyd"], || on_copy(&start, |d| floyd(d, 37)));
    start[36 * 37 + 36] = -1;
    falls_back("floyd", || on_copy(&start, |d| floyd(d, 37))).unwrap();
}

#[test]
fn elimination_skips_the_pivot_row() {
    #[accel::kernels(strict, exact)]
    fn eliminate(a: &mut [f32], n: usize) {
        for c in 0..n {
            for r in 0..n {
                if r != c {
                    let factor = a[r * n + c] / a[c * n + c];
                    for j in c + 1..n {
                        a[r * n + j] -= factor * a[c * n + j];
                    }
                }
            }
        }
    }
    let start = noise(19 * 19, 5, |v| 1.0 + (v % 999) as f32);
    same_on_all_targets(&["eliminate"], || on_copy(&start, |a| eliminate(a, 19)));
}

#[test]
fn a_stage_that_gives_up_restores_what_an_earlier_one_read() {
    #[accel::kernels(strict)]
    fn shift_and_sum(a: &mut [i32], x: &[i32]) -> i32 {
        let mut total = 0;
        for i in 0..a.len() - 1 {
            a[i] = a[i + 1];
            total += x[i];
        }
        total
    }
    #[accel::kernels(strict)]
    fn claim(a: &mut [i32], x: &[i32]) -> Option<i32> {
        let mut total = 0;
        for i in 0..a.len() {
            if a[i] != 0 {
                return None;
            }
            a[i] = x[i];
            total += x[i];
        }
        Some(total)
    }
    // No partial sum overflows, but a kernel cannot show that.
    let x = [1_000_000, -1_000_000].repeat(10_000);
    let start = noise(x.len(), 1, |v| v as i32);
    crate::same_wherever_it_runs(|| on_copy(&start, |a| shift_and_sum(a, &x)));
    crate::same_wherever_it_runs(|| on_copy(&vec![0; x.len()], |a| claim(a, &x)));
}
