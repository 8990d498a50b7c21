//! Loops as they come from C and Fortran: scratch that iterations reuse, planes of nests, and sweeps over a grid.

use crate::support::{observe, same_on_all_targets};
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;

const SIDE: usize = 20;
type Plane = [[[f64; 2]; SIDE]; SIDE];

fn grid(planes: usize) -> Vec<Plane> {
    let mut all = vec![[[[0.0; 2]; SIDE]; SIDE]; planes];
    let cells = all.as_flattened_mut().as_flattened_mut().as_flattened_mut();
    cells.copy_from_slice(&noise(cells.len(), 1, |r| f64::from(r % 64) / 8.0));
    all
}

#[test]
fn a_lent_line_is_copied_only_where_each_iteration_fills_what_it_reads() {
    #[accel::kernels]
    fn columns(field: &mut [u32], [w, h, from, to]: [usize; 4], line: &mut [u32]) -> u32 {
        let mut total = 0;
        for x in 0..w {
            for y in from..to {
                line[y] = field[y * w + x] / 2;
            }
            for y in 1..h {
                line[y] = line[y] / 2 + line[y - 1] / 4;
            }
            for y in 0..h {
                field[y * w + x] = line[y + 1] ^ line[y];
                total ^= line[y];
            }
        }
        total
    }
    let run = |sizes: [usize; 4], room: usize| {
        let (field, line) = (noise(sizes[0] * 40, 1, |r| r), noise(room, 2, |r| r));
        on_copy(&field, |field| on_copy(&line, |line| columns(field, sizes, line)))
    };
    // In the last two, the ends of the line are the caller's, and no iteration changes them.
    for sizes in [[9, 30, 0, 40], [700, 30, 0, 31], [300, 30, 0, 30], [300, 30, 1, 30]] {
        same_on_all_targets(&["columns"], || run(sizes, 50));
    }
    falls_back("columns", || run([300, 30, 2, 31], 50)).unwrap();
    assert!(falls_back("columns", || run([300, 30, 0, 30], 30)).is_err());
}

#[test]
fn nests_over_the_lines_of_a_plane_share_a_thread() {
    #[accel::kernels(strict)]
    fn solve(u: &mut [Plane], factors: &mut Plane, line: &mut [f64]) {
        let mut pivot;
        for k in 0..u.len() {
            for i in 1..SIDE {
                for j in 0..SIDE {
                    line[j] = u[k][j][i][0] + 1.0;
                }
                for j in 0..SIDE {
                    factors[j][i] = [line[j], line[SIDE - 1 - j]];
                }
            }
            for j in 1..SIDE {
                for i in 1..SIDE {
                    pivot = factors[j][i][1] / factors[j - 1][i][0];
                    factors[j][i][0] += pivot;
                    for m in 0..2 {
                        u[k][j][i][m] -= u[k][j - 1][i][m] / pivot;
                    }
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn across(u: &mut [Plane]) {
        for k in 0..u.len() {
            for j in 0..SIDE {
                for i in 0..SIDE {
                    u[k][j][i][0] += u[k][j][i][1];
                }
            }
            for j in 0..SIDE {
                for i in 0..SIDE {
                    u[k][j][i][1] = u[k][i][j][0];
                }
            }
        }
    }
    same_on_all_targets(&["solve", "across"], || {
        let (mut u, mut factors, mut line) = (grid(11), grid(1), [0.5; SIDE + 3]);
        solve(&mut u, &mut factors[0], &mut line);
        across(&mut u);
        (u, factors, line)
    });
}

#[test]
fn a_wiped_table_takes_any_index_and_a_made_one_any_length() {
    #[accel::kernels]
    fn tables(keys: &[[u8; 20]], n: usize, seen: &mut [u32], bins: &mut [u32], out: &mut [u32]) {
        for r in 0..keys.len() {
            seen[..n].fill(0);
            for key in keys[r] {
                seen[key as usize] += 1;
            }
            let mut runs = vec![(1, 0); n + 1];
            for at in 0..n {
                runs[at + 1] = (runs[at].0 + seen[at], runs[at].1 ^ seen[at]);
            }
            out[r] = runs[n / 2].0 * 32 + runs[n].1;
            bins[seen[0] as usize] += 1;
        }
    }
    let run = |limit: u32| {
        let keys = noise(20 * 500, 1, |r| (r % limit) as u8);
        let (mut seen, mut bins, mut out) = ([3; 40], [1; 21], [0; 500]);
        tables(keys.as_chunks().0, 30, &mut seen, &mut bins, &mut out);
        (seen, bins, out)
    };
    same_on_all_targets(&["tables"], || run(30));
    // The last key's count is never wiped.
    falls_back("tables", || run(31)).unwrap();
}

#[test]
fn a_sweep_runs_by_hyperplanes_unless_a_cell_looks_ahead() {
    #[accel::kernels(strict)]
    fn straight(u: &mut [Plane], weights: &mut Plane) {
        for k in (0..u.len() - 1).rev() {
            for j in 1..SIDE - 1 {
                for i in 1..SIDE - 1 {
                    weights[j][i] = [u[k + 1][j][i][0] / 4.0, u[k][j][i][1] / 2.0];
                }
            }
            for j in (1..SIDE - 1).rev() {
                for i in (1..SIDE - 1).rev() {
                    let [a, b] = weights[j][i];
                    u[k][j][i] = [a + u[k][j + 1][i][0] / 4.0, b - u[k][j][i + 1][1] / 2.0];
                }
            }
        }
    }
    #[accel::kernels]
    fn slanted(u: &mut [Plane], weights: &mut Plane) {
        for k in (0..u.len() - 1).rev() {
            for j in 1..SIDE - 1 {
                for i in 1..SIDE - 1 {
                    weights[j][i] = [u[k + 1][j][i][0] / 4.0, u[k][j][i][1] / 2.0];
                }
            }
            for j in (1..SIDE - 1).rev() {
                for i in (1..SIDE - 1).rev() {
                    let [a, b] = weights[j][i];
                    u[k][j][i] = [a + u[k][j + 1][i - 1][0] / 4.0, b - u[k][j][i + 1][1] / 2.0];
                }
            }
        }
    }
    let run = |sweep: fn(&mut [Plane], &mut Plane)| {
        on_copy(&grid(7), |u| on_copy(&grid(1), |weights| sweep(u, &mut weights[0])))
    };
    same_on_all_targets(&["straight"], || run(straight));
    same_wherever_it_runs(|| run(slanted));
}

#[test]
fn scratch_may_grow_with_the_counter_or_keep_its_first_element() {
    #[accel::kernels]
    fn causal(a: &[u32], out: &mut [[u32; 30]], ahead: usize, scores: &mut [u32]) {
        for head in 0..out.len() {
            for i in 0..30 {
                for j in 0..=i {
                    scores[j] = a[head + i] ^ a[j];
                }
                for j in 0..=i {
                    out[head][i] ^= scores[j] / 2 + scores[i + ahead - j] / 2;
                }
            }
        }
    }
    #[accel::kernels]
    fn butterflies(g: &mut [u32], n: usize, line: &mut [u32]) {
        for c in 0..n {
            for r in 1..=n {
                line[r] = line[r - 1] / 2 + g[(r - 1) * n + c] / 2;
            }
            let mut half = 1;
            while half < n {
                for s in (1..=n).step_by(2 * half) {
                    for k in s..s + half {
                        (line[k], line[k + half]) = (line[k] ^ line[k + half], line[k]);
                    }
                }
                half *= 2;
            }
            for r in 0..n {
                g[r * n + c] = line[r + 1];
            }
        }
    }
    let a = noise(1024, 1, |r| r);
    let run =
        |ahead| on_copy(&[[1; 30]; 9], |out| on_copy(&[7; 40], |s| causal(&a, out, ahead, s)));
    same_on_all_targets(&["causal"], || run(0));
    falls_back("causal", || run(1)).unwrap();
    let run = || on_copy(&a, |g| on_copy(&[7; 40], |line| butterflies(g, 32, line)));
    same_on_all_targets(&["butterflies"], run);
    assert_eq!(observe(Target::Gpu, run).1.of("butterflies").runs.gpu, 1);
}

#[test]
fn each_cell_of_a_sweep_has_its_own_temporary_unless_it_reads_the_last_cells() {
    #[accel::kernels(strict)]
    fn own(u: &mut [Plane], t: &mut [f64; 2]) {
        for k in 1..u.len() {
            for j in 1..SIDE {
                for i in (0..SIDE - 1).rev() {
                    for m in 0..2 {
                        t[m] = (u[k - 1][j][i][m] + u[k][j - 1][i][m] + u[k][j][i + 1][m]) / 4.0;
                    }
                    u[k][j][i] = [t[1], t[0]];
                }
            }
        }
    }
    #[accel::kernels]
    fn carried(u: &mut [Plane], t: &mut [f64; 2]) {
        for k in 1..u.len() {
            for j in 1..SIDE {
                for i in 1..SIDE {
                    t[0] = (u[k - 1][j][i][0] + u[k][j - 1][i][0] + u[k][j][i - 1][0]) / 4.0;
                    u[k][j][i][0] = t[0] - t[1];
                    t[1] = t[0] / 2.0;
                }
            }
        }
    }
    let run = |sweep: fn(&mut [Plane], &mut [f64; 2])| {
        on_copy(&grid(5), |u| on_copy(&[[1.0; 2]], |t| sweep(u, &mut t[0])))
    };
    same_on_all_targets(&["own"], || run(own));
    same_wherever_it_runs(|| run(carried));
}

#[test]
fn a_vec_of_an_iterations_own_may_grow_shrink_and_change_places() {
    #[accel::kernels(strict)]
    fn peaks(a: &[u32], reach: usize, out: &mut [u32]) {
        let mut kept = Vec::new();
        for i in 0..out.len() {
            kept.clear();
            for j in i.saturating_sub(reach)..(i + reach + 1).min(a.len()) {
                if a[j] % 4 == 1 {
                    kept.pop();
                } else {
                    kept.push((a[j], j));
                }
            }
            let mut ends = Vec::with_capacity(2);
            ends.extend(&a[i..i + 2]);
            ends.truncate(kept.len());
            out[i] =
                kept.iter().fold(0, |all, it| (all / 2) ^ it.0) ^ ends.iter().fold(0, |a, b| a ^ b);
        }
    }
    #[accel::kernels(strict)]
    fn distances(a: &[u32], m: usize, out: &mut [u32]) {
        for i in 0..out.len() {
            let (mut old, mut new) = (vec![a[i]; m], vec![0; m]);
            for row in 0..i % 4 {
                for j in 1..m {
                    new[j] = (new[j - 1] ^ old[j]) / 2 + a[row + j] / 2;
                }
                std::mem::swap(&mut old, &mut new);
            }
            out[i] = old[m - 1] ^ new[1];
        }
    }
    #[accel::kernels]
    fn carried(a: &[u32], out: &mut [u32]) -> usize {
        let (mut run, mut last) = (Vec::new(), Vec::new());
        for i in 0..out.len() {
            if a[i] % 3 == 1 {
                run.clear();
            }
            run.push(a[i]);
            out[i] ^= run[0];
        }
        for i in 0..out.len() {
            last.clear();
            last.push(a[i]);
            out[i] ^= last[0] / 2;
        }
        last.len()
    }
    let a = noise(700, 1, |r| r);
    same_on_all_targets(&["peaks"], || on_copy(&[0; 699], |out| peaks(&a, 5, out)));
    same_on_all_targets(&["distances"], || on_copy(&[0; 699], |out| distances(&a, 9, out)));
    same_wherever_it_runs(|| on_copy(&[0; 699], |out| carried(&a, out)));
}

#[test]
fn each_level_gets_a_kernel_where_it_needs_the_one_before() {
    #[accel::kernels]
    fn prolong(levels: &mut [Vec<u32>]) {
        for k in (0..levels.len() - 1).rev() {
            for i in 0..levels[k].len() {
                levels[k][i] ^= levels[k + 1][i / 2] / 2;
            }
        }
    }
    let levels = [0, 1, 2].map(|k| noise(1024 >> k, k, |r| r));
    same_wherever_it_runs(|| on_copy(&levels, prolong));
    assert_eq!(observe(Target::Gpu, || on_copy(&levels, prolong)).1.of("prolong").runs.gpu, 2);
}

#[test]
fn a_buffer_that_is_used_as_it_is_filled_is_stored_only_by_the_last_iteration() {
    #[accel::kernels(strict)]
    fn darts(rounds: u32, n: usize, buffer: &mut [u32], rings: &mut [u32; 4]) -> u32 {
        let mut all = 0;
        for round in 1..=rounds {
            let mut r = round;
            for j in 0..2 * n {
                r = r.wrapping_mul(747_796_405) ^ (r >> 7);
                buffer[j] = r >> 8;
            }
            for j in 0..n {
                r = buffer[2 * j] ^ (buffer[2 * j + 1] / 2);
                rings[r as usize % 4] += 1;
                all ^= r;
            }
        }
        all
    }
    #[accel::kernels(strict)]
    fn after_all(n: usize, buffer: &mut [u32], out: &mut [u32]) {
        for i in 0..out.len() {
            let mut r = out[i];
            for j in 0..n {
                r = r.wrapping_mul(747_796_405) ^ (r >> 7);
                buffer[j] = r;
            }
            for j in 0..n {
                out[i] ^= buffer[j] & r;
            }
        }
    }
    let run = |room| {
        let (mut buffer, mut rings, mut out) = (vec![1; room], [0; 4], noise(300, 1, |r| r));
        let all = darts(300, 40, &mut buffer, &mut rings);
        after_all(30, &mut buffer, &mut out);
        (all, buffer, rings, out)
    };
    same_on_all_targets(&["darts", "after_all"], || run(90));
    assert!(falls_back("darts", || run(79)).is_err());
}

#[test]
fn an_iteration_sorts_its_own_short_slice_unless_ties_leave_the_order_open() {
    #[accel::kernels(strict)]
    fn medians(a: &[f32], out: &mut [f32]) {
        let mut window: Vec<f32> = Vec::new();
        for i in 0..out.len() {
            window.clear();
            window.extend(a[i..i + 7].iter().filter(|&&v| v != 3.0));
            window.push(0.5);
            window.sort_unstable_by(|a, b| a.partial_cmp(b).unwrap());
            let mut pairs = [0, 1, 2].map(|at| (a[i + at] as u8 / 8, at));
            pairs[..2 + i % 2].sort_by_key(|pair| pair.0);
            out[i] = window[window.len() / 2] + pairs[1].1 as f32;
        }
    }
    let run = |a: &[f32]| on_copy(&[0.0; 500], |out| medians(a, out));
    let mut a = noise(506, 1, |r| (r % 20) as f32);
    same_on_all_targets(&["medians"], || run(&a));
    (a[9], a[10]) = (0.0, -0.0);
    falls_back("medians", || run(&a)).unwrap();
    a[9] = f32::NAN;
    assert!(falls_back("medians", || run(&a)).is_err());
}
