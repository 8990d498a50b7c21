//! Tables whose cells need whole rows and columns of others.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};

#[test]
fn a_factorisation_goes_by_diagonals() {
    #[accel::kernels(strict)]
    fn factor(a: &mut [u32], n: usize, pitch: usize) {
        for row in 0..n {
            for column in 0..row {
                for k in 0..column {
                    let term = a[row * pitch + k].wrapping_mul(a[k * pitch + column]);
                    a[row * pitch + column] = a[row * pitch + column].wrapping_sub(term);
                }
                a[row * pitch + column] /= a[column * pitch + column] % 7 + 1;
            }
            for column in row..n {
                let mut sum = a[row * pitch + column];
                for k in 0..row {
                    sum ^= a[row * pitch + k].wrapping_mul(a[k * pitch + column]);
                }
                a[row * pitch + column] = sum;
            }
        }
    }
    let start = noise(70 * 70, 1, |v| v);
    same_on_all_targets(&["factor"], || {
        on_copy(&start, |a| (factor(a, 70, 70), factor(a, 33, 40)))
    });
    same_wherever_it_runs(|| on_copy(&start, |a| factor(a, 40, 33)));
    falls_back("factor", || on_copy(&start, |a| factor(a, 70, 71))).unwrap_err();
}

#[test]
fn a_recurrence_over_intervals_goes_by_diagonals_unless_it_looks_ahead() {
    #[accel::kernels(strict)]
    fn cheapest(sizes: &[u32], cost: &mut [Vec<u32>]) {
        for first in (0..sizes.len()).rev() {
            cost[first][first] = sizes[first];
            for last in first + 1..sizes.len() {
                let cuts =
                    (first..last).map(|cut| cost[first][cut].wrapping_add(cost[cut + 1][last]));
                cost[first][last] = cuts.fold(u32::MAX, u32::min) ^ sizes[last];
            }
        }
    }
    let (sizes, table) = (noise(67, 2, |v| v % 999), vec![vec![5; 67]; 67]);
    same_on_all_targets(&["cheapest"], || on_copy(&table, |cost| cheapest(&sizes, cost)));

    #[accel::kernels]
    fn ahead(table: &mut [[u32; 40]; 40]) {
        for row in 1..40 {
            for column in 1..row {
                table[row][column] =
                    table[row][column - 1] / 2 + table[row - 1][39 - column] / 3 + 1;
            }
        }
    }
    same_wherever_it_runs(|| on_copy(&[[[900; 40]; 40]], |tables| ahead(&mut tables[0])));
}

#[test]
fn an_element_is_a_sum_beside_other_rows_of_its_array() {
    #[accel::kernels]
    fn times_triangle(a: &[u32], b: &mut [u32], n: usize, from: usize) {
        for i in 0..n {
            for j in 0..n {
                for k in i + from..n {
                    b[i * n + j] ^= a[k * n + i].wrapping_mul(b[k * n + j]);
                }
            }
            for j in 0..n {
                for k in i + 1..n {
                    b[i * n + j] ^= a[k * n + i].wrapping_mul(b[k * n + j]);
                }
            }
        }
    }
    let [a, start] = [3, 4].map(|seed| noise(40 * 40, seed, |v| v));
    same_on_all_targets(&["times_triangle"], || on_copy(&start, |b| times_triangle(&a, b, 40, 0)));
}

#[test]
fn a_packed_triangle_is_updated_through_a_cursor() {
    #[accel::kernels(strict)]
    fn gaps(x: &[u32], out: &mut [u32], starts: &mut [u32]) {
        let mut at = 0;
        for row in 0..x.len() {
            for column in row + 1..x.len() {
                out[at] += x[row].abs_diff(x[column]);
                at += 1;
            }
        }
        for row in 1..x.len() {
            starts[row] = starts[row - 1];
            let below = x.iter().filter(|&&other| other < x[row]).count();
            starts[row] = starts[row].wrapping_add(below as u32);
        }
    }
    let x = noise(600, 5, |v| v % 999);
    same_on_all_targets(&["gaps"], || {
        on_copy(&vec![1; 300 * 599], |out| on_copy(&[2; 600], |starts| gaps(&x, out, starts)))
    });
}
