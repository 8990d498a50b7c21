//! Sweeps over the cells of one colour, whose neighbours wrap round or are clamped.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};

#[test]
fn a_torus_needs_even_sides() {
    #[accel::kernels]
    fn stepped(a: &mut [u32], n: usize) {
        for colour in 0..2 {
            #[accel(parallel)]
            for i in 0..n {
                for j in ((i + colour) % 2..n).step_by(2) {
                    let rows = a[(i + 1) % n * n + j] + a[(i + n - 1) % n * n + j];
                    a[i * n + j] ^= rows + a[i * n + (j + 1) % n] + a[i * n + (j + n - 1) % n];
                }
            }
        }
    }
    let cells = noise(19 * 19, 1, |v| v >> 8);
    same_on_all_targets(&["stepped"], || on_copy(&cells, |a| stepped(a, 18)));
    falls_back("stepped", || on_copy(&cells, |a| stepped(a, 19))).unwrap();

    #[accel::kernels(strict)]
    fn volume(a: &mut [u32], [nx, ny, nz]: [usize; 3], colour: usize) {
        for z in 0..nz {
            for y in 0..ny {
                for x in 0..nx {
                    if (x ^ y ^ z) & 1 == colour {
                        let below = if z == 0 { nz - 1 } else { z - 1 };
                        let (behind, right) = (y.wrapping_sub(1) & (ny - 1), (x + 1).min(nx - 1));
                        a[(z * ny + y) * nx + x] += a[(below * ny + y) * nx + x]
                            + a[(z * ny + behind) * nx + x]
                            + a[(z * ny + y) * nx + right];
                    }
                }
            }
        }
    }
    same_on_all_targets(&["volume"], || on_copy(&cells, |a| volume(a, [7, 8, 6], 1)));
    falls_back("volume", || on_copy(&cells, |a| volume(a, [7, 8, 5], 0))).unwrap();
}

#[test]
fn a_flat_loop_with_a_list_of_neighbours() {
    #[accel::kernels(strict)]
    fn listed(a: &mut [u32], n: usize, colour: usize) {
        for cell in 0..n * n {
            let (i, j) = (cell / n, cell % n);
            if (i + j) % 3 != colour {
                continue;
            }
            let wrapped = |at: usize, by: isize| (at as isize + by).rem_euclid(n as isize) as usize;
            let mut sum = 0;
            for (di, dj) in [(1, 0), (-1, 0), (0, 1), (1, 1)] {
                sum += a[wrapped(i, di) * n + wrapped(j, dj)];
            }
            a[cell] = sum;
        }
    }
    let cells = noise(20 * 20, 2, |v| v >> 8);
    same_on_all_targets(&["listed"], || on_copy(&cells, |a| listed(a, 18, 2)));
    falls_back("listed", || on_copy(&cells, |a| listed(a, 20, 2))).unwrap();
}

#[test]
fn a_diagonal_neighbour_has_the_same_colour() {
    #[accel::kernels]
    fn diagonal(a: &mut [u32], n: usize) {
        for i in 0..n {
            for j in (i % 2..n).step_by(2) {
                a[i * n + j] ^= a[(i + n - 1) % n * n + (j + 1) % n];
            }
        }
    }
    same_wherever_it_runs(|| on_copy(&noise(18 * 18, 3, |v| v), |a| diagonal(a, 18)));
}
