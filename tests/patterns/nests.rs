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
    #[accel::kernels(strict, exact)]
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
    let a = noise(61 * 300, 1, |r| (r % 4096) as f32);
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

#[test]
fn few_long_rows_get_a_workgroup_each() {
    #[accel::kernels(strict)]
    fn rows(a: &[f32], picks: &[u32], w: usize, out: &mut [f32]) -> f32 {
        let mut peak = 0f32;
        for i in 0..out.len() {
            let (mut sum, mut least) = (out[i], u32::MAX);
            for j in 1..w {
                sum += a[i * w + picks[j] as usize];
                least = least.min(picks[j] ^ i as u32);
            }
            out[i] = sum + least as f32;
            peak = peak.max(sum);
        }
        peak
    }
    let (a, picks) = (noise(3 * 5001, 1, |r| (r % 99) as f32), noise(5001, 2, |r| r % 5001));
    let run = |a: &[f32]| on_copy(&[0.5; 3], |out| rows(a, &picks, 5001, out));
    same_on_all_targets(&["rows"], || run(&a));
    assert!(falls_back("rows", || run(&a[..14_000])).is_err());
    // One thread would lose every term after the first.
    let steep: Vec<_> = (0..3 * 5001).map(|at| if at == picks[1] { 1e8 } else { 1.0 }).collect();
    assert!(observe(Target::Gpu, || run(&steep)).0.1 > observe(Target::Cpu, || run(&steep)).0.1);
}

#[test]
fn a_bitonic_sort() {
    #[accel::kernels(strict)]
    fn sort(a: &mut [u32]) {
        let mut size = 2;
        while size <= a.len() {
            let mut gap = size / 2;
            while gap > 0 {
                for i in 0..a.len() {
                    let partner = i ^ gap;
                    if partner > i && (a[i] > a[partner]) == (i & size == 0) {
                        a.swap(i, partner);
                    }
                }
                gap /= 2;
            }
            size *= 2;
        }
    }
    let x = noise(2048, 1, |r| r);
    assert!(same_on_all_targets(&["sort"], || on_copy(&x, sort)).0.is_sorted());
}

#[test]
fn butterflies_in_three_spellings() {
    #[accel::kernels(strict)]
    fn transform(a: &mut [i64]) {
        let (n, mut h) = (a.len(), 1);
        while h < n {
            for start in (0..n).step_by(2 * h) {
                for offset in 0..h {
                    let k = start + offset;
                    (a[k], a[k + h]) = (a[k] + a[k + h], a[k] - a[k + h]);
                }
            }
            for i in 0..n {
                if i & h == 0 {
                    (a[i], a[i | h]) = (a[i] - a[i | h], a[i] + 1);
                }
            }
            for t in 0..n / 2 {
                let i = t / h * 2 * h + t % h;
                (a[i], a[i + h]) = (a[i + h] + 3, a[i] ^ 5);
            }
            h *= 2;
        }
    }
    let x = noise(1024, 1, |r| i64::from(r % 100));
    same_on_all_targets(&["transform"], || on_copy(&x, transform));
    assert_eq!(observe(Target::Gpu, || on_copy(&x, transform)).1.of("transform").runs.gpu, 30);
}

#[test]
fn triangles_mirrored_and_packed() {
    #[accel::kernels(strict)]
    fn triangles(m: &mut [u32], packed: &mut [u32], n: usize) -> usize {
        for i in 0..n {
            for j in 0..i {
                m.swap(i * n + j, j * n + i);
            }
        }
        let mut at = 0;
        for i in 0..n {
            for j in i..n {
                packed[at] = m[i * n + j];
                at += 1;
            }
        }
        at
    }
    let m = noise(70 * 70, 1, |r| r);
    let run = || on_copy(&m, |m| on_copy(&[0; 2485], |packed| triangles(m, packed, 70)));
    same_on_all_targets(&["triangles"], run);
    assert_eq!(observe(Target::Gpu, run).1.of("triangles").runs.gpu, 2);
}

#[test]
fn the_steps_of_a_sweep_in_place_follow_each_other_in_one_wavefront() {
    #[accel::kernels(strict)]
    fn relax(a: &mut [f32], [h, w, steps]: [usize; 3], pair: &mut [f32; 2]) {
        for step in 0..steps {
            let weight = 4.0 + step as f32;
            for i in 1..h - 1 {
                for j in 2..w - 2 {
                    let at = i * w + j;
                    *pair = [a[at - w + 2] + a[at - 1], a[at + w + 1] + a[at + w - 2]];
                    a[at] = (pair[0] + pair[1]) / weight;
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn mix(a: &mut [u32], [h, w, steps]: [usize; 3]) {
        for _ in 0..steps {
            for i in (1..h - 1).rev() {
                for j in 1..w - 1 {
                    let at = i * w + j;
                    a[at] = a[at + w + 1].wrapping_add(a[at - 1]) ^ a[at - w].rotate_left(1);
                }
            }
        }
    }
    for sizes in [[3, 5, 1], [75, 300, 3], [20, 21, 30]] {
        let (floats, integers) =
            (noise(sizes[0] * sizes[1], 1, |r| r as f32), noise(sizes[0] * sizes[1], 2, |r| r));
        let run = || {
            let relaxed = on_copy(&floats, |a| {
                let mut pair = [0.0; 2];
                relax(a, sizes, &mut pair);
                pair
            });
            (relaxed, on_copy(&integers, |a| mix(a, sizes)))
        };
        same_on_all_targets(&["relax", "mix"], run);
        assert_eq!(observe(Target::Cpu, run).1.of("relax").runs.cpu, 1);
    }
    assert!(falls_back("mix", || on_copy(&[1; 99], |a| mix(a, [10, 11, 2]))).is_err());
}
