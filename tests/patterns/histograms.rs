//! Updates of elements that the data chooses.

use crate::support::{as_written, observe, run_on, same_on_all_targets};
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;

const N: usize = 20_011;
/// With and without copies, and on both sides of what a workgroup keeps.
const SIZES: [u32; 5] = [1, 3, 300, 7169, 120_000];

#[accel::kernels(strict)]
fn count(keys: &[u32], bins: &mut [u16]) {
    for &key in keys {
        bins[key as usize] += 1;
    }
}

#[accel::kernels(strict)]
fn deposit(keys: &[u32], mass: &[f32], grid: &mut [f32]) {
    for (&key, &mass) in keys.iter().zip(mass) {
        grid[key as usize] += mass;
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Bin {
    sum: i64,
    product: u32,
    mask: u8,
    seen: bool,
}

#[test]
fn sums_products_and_bits_in_fields() {
    #[accel::kernels(strict)]
    fn gather(keys: &[u32], x: &[i32], bins: &mut [Bin]) {
        for i in 0..keys.len() {
            let bin = &mut bins[keys[i] as usize];
            bin.sum -= x[i] as i64 * 1000;
            bin.product = bin.product.wrapping_mul(x[i] as u32 | 1);
            bin.mask ^= x[i] as u8;
            bin.seen = true;
        }
    }
    let x = noise(N, 1, |r| r as i32);
    for size in SIZES {
        let (keys, bins) = (
            noise(N, 2, |r| r % size),
            vec![Bin { sum: 5, product: 3, mask: 9, seen: false }; size as usize],
        );
        same_on_all_targets(&["gather"], || on_copy(&bins, |bins| gather(&keys, &x, bins)));
        same_on_all_targets(&["count"], || {
            on_copy(&vec![5; size as usize], |bins| count(&keys, bins))
        });
    }
}

#[test]
fn extremes_of_every_width_pass_over_nan() {
    #[accel::kernels(strict)]
    fn bounds(keys: &[u32], x: &[f32], bins: &mut [(i8, i64, f32, f64)]) {
        for i in 0..keys.len() {
            let bin = &mut bins[keys[i] as usize];
            bin.0 = bin.0.min(x[i] as i8);
            bin.1 = bin.1.max(x[i] as i64 * 77);
            if x[i] > bin.2 {
                bin.2 = x[i];
            }
            bin.3 = bin.3.min(x[i] as f64);
        }
    }
    let x = noise(N, 1, |r| {
        if r % 5 == 0 { f32::NAN } else { r as i32 as f32 / (1 + r % 9_000_000) as f32 }
    });
    for size in SIZES {
        let keys = noise(N, 2, |r| r % size);
        let bins = noise(size as usize, 3, |r| {
            (20, -9, if r % 3 == 0 { f32::NAN } else { -4.0 }, f64::NAN)
        });
        same_on_all_targets(&["bounds"], || {
            format!("{:?}", on_copy(&bins, |bins| bounds(&keys, &x, bins)))
        });
    }
}

#[test]
fn a_key_out_of_range_panics() {
    let mut keys = noise(N, 2, |r| r % 10);
    (keys[7000], keys[15_000]) = (11, 10);
    let outcome = falls_back("count", || on_copy(&[0; 10], |bins| count(&keys, bins)));
    assert_eq!(outcome.unwrap_err(), "index out of bounds: the len is 10 but the index is 11");
}

#[test]
#[cfg(debug_assertions)]
fn a_bin_that_overflows_panics() {
    let keys = vec![1; N];
    let full = u16::MAX - N as u16;
    same_on_all_targets(&["count"], || on_copy(&[0, full], |bins| count(&keys, bins)));
    let outcome = falls_back("count", || on_copy(&[0, full + 1], |bins| count(&keys, bins)));
    assert_eq!(outcome.unwrap_err(), "attempt to add with overflow");
}

#[test]
fn float_sums_that_are_exact_in_order_are_exact() {
    for (size, scale) in SIZES.into_iter().zip([1.0, 2f32.powi(-90), 0.25, 2f32.powi(80), -1.0]) {
        let (keys, mass) =
            (noise(N, 2, |r| r % size), noise(N, 1, |r| (r as i32 % 400) as f32 * scale));
        let bits = || {
            on_copy(&vec![-0.0; size as usize], |grid| deposit(&keys, &mass, grid))
                .0
                .into_iter()
                .map(f32::to_bits)
                .collect::<Vec<_>>()
        };
        same_on_all_targets(&["deposit"], bits);
    }
}

#[test]
fn float_sums_are_close_and_repeat_their_bits() {
    let (keys, mass) =
        (noise(N, 2, |r| r % 37), noise(N, 1, |r| (r as f32).powi(3).recip() + r as f32 * 1e-3));
    let run = || on_copy(&[0.1; 37], |grid| deposit(&keys, &mass, grid)).0;
    for target in [Target::Cpu, Target::Gpu] {
        let first = run_on(target, &["deposit"], run);
        assert!(
            first.iter().zip(as_written(run)).all(|(a, b)| (a - b).abs() < 1e-5 * b),
            "on {target:?}"
        );
        assert!((0..3).all(|_| run_on(target, &["deposit"], run) == first), "on {target:?}");
    }
}

#[test]
fn infinity_and_nan_reach_their_bins() {
    let mass = [1.0, f32::INFINITY, f32::NAN, 2.0, f32::NEG_INFINITY, f32::INFINITY];
    same_wherever_it_runs(|| {
        format!("{:?}", on_copy(&[0.0; 4], |grid| deposit(&[0, 1, 2, 1, 3, 3], &mass, grid)))
    });
}

#[test]
fn the_last_writer_wins() {
    #[accel::kernels(strict)]
    fn place(slots: &[u32], table: &mut [(u8, f64)]) {
        for i in 1..slots.len() {
            table[slots[i] as usize] = (1, i as f64);
            if i % 3 == 0 {
                table[slots[i - 1] as usize] = (2, -0.0);
            }
        }
    }
    for size in SIZES {
        let slots = noise(N, 2, |r| r % size);
        same_on_all_targets(&["place"], || {
            format!("{:?}", on_copy(&vec![(0, 0.5); size as usize], |table| place(&slots, table)))
        });
    }
}

#[test]
fn rows_of_uneven_length_and_a_nest() {
    #[accel::kernels(strict)]
    fn pairs(image: &[u8], w: usize, counts: &mut [Vec<u32>]) {
        for y in 0..image.len() / w {
            for x in 1..w {
                let (a, b) = (image[y * w + x - 1], image[y * w + x]);
                counts[a.max(b) as usize][a.min(b) as usize] += 1;
            }
        }
    }
    let (image, counts) = (
        noise(90 * 70, 1, |r| r as u8 % 8),
        (1..=8).map(|length| vec![1; length]).collect::<Vec<_>>(),
    );
    same_on_all_targets(&["pairs"], || on_copy(&counts, |counts| pairs(&image, 90, counts)));
}

#[test]
fn a_fault_in_the_merge_undoes_the_other_writes() {
    #[accel::kernels(strict)]
    fn age(keys: &mut [u32], mass: &[f32], grid: &mut [f32]) {
        for i in 0..keys.len() {
            keys[i] *= 2;
        }
        for i in 0..keys.len() {
            grid[keys[i] as usize] += mass[i];
            keys[i] += 1;
        }
    }
    let (keys, mut mass) = (noise(N, 2, |r| r % 4), vec![1.0; N]);
    mass[99] = f32::INFINITY;
    let run = || on_copy(&keys, |keys| on_copy(&[0.0; 9], |grid| age(keys, &mass, grid)));
    let (found, profile) = observe(Target::Gpu, run);
    assert_eq!(found, as_written(run));
    assert_eq!(profile.of("age").runs.seq, 1);
}

#[test]
fn what_only_looks_like_a_histogram() {
    #[accel::kernels]
    fn lookalikes(keys: &[u32], bins: &mut [u32], rank: &mut [u32], last: &mut [Option<u32>]) {
        for i in 0..keys.len() {
            rank[i] = bins[keys[i] as usize];
            bins[keys[i] as usize] += 1;
        }
        for i in 1..keys.len() {
            let (a, b) = (bins[keys[i] as usize], bins[keys[i - 1] as usize]);
            bins[keys[i] as usize] = a + 1;
            bins[keys[i - 1] as usize] = b + 1;
        }
        for i in 1..keys.len() {
            bins[keys[i] as usize] = bins[keys[i - 1] as usize] + 1;
        }
        for i in 0..keys.len() {
            last[keys[i] as usize] = if i % 3 == 0 { None } else { Some(i as u32) };
        }
    }
    let keys = noise(5000, 2, |r| r % 9);
    same_wherever_it_runs(|| {
        on_copy(&[0; 9], |bins| {
            on_copy(&keys, |rank| on_copy(&[None; 9], |last| lookalikes(&keys, bins, rank, last)))
        })
    });
}

#[test]
fn a_bin_of_tiny_terms_keeps_its_digits_beside_one_of_huge_terms() {
    #[accel::kernels(strict)]
    fn both(keys: &[u32], x: &[f64], narrow: &mut [f32], wide: &mut [f64]) {
        for i in 0..keys.len() {
            narrow[keys[i] as usize] += x[i] as f32;
            wide[keys[i] as usize] -= x[i] * x[i] * x[i];
        }
    }
    // Each bin has its own scale, and its terms cancel in part.
    let keys = noise(N, 2, |r| r % 150);
    let mut x = noise(N, 1, |r| f64::from(r as i32 % 2000));
    x.iter_mut().zip(&keys).for_each(|(x, &key)| *x *= 2f64.powi(key as i32 - 80));
    same_on_all_targets(&["both"], || {
        let (mut narrow, mut wide) = (vec![0.0; 151], vec![0.0; 151]);
        both(&keys, &x, &mut narrow, &mut wide);
        (narrow, wide)
    });
}

#[test]
fn rows_are_added_to_the_bins_of_their_keys() {
    #[accel::kernels(strict)]
    fn centroids(keys: &[u32], x: &[f32], d: usize, sums: &mut [f32], counts: &mut [u32]) -> u32 {
        let mut odd = 0;
        for (i, &key) in keys.iter().enumerate() {
            if key == 5 {
                continue;
            }
            counts[key as usize] += 1;
            for j in 0..d {
                sums[key as usize * d + j] += x[i * d + j];
            }
            odd ^= key;
        }
        odd
    }
    let (keys, x) = (noise(300, 2, |r| r % 7), noise(300 * 37, 1, |r| (r % 99) as f32));
    let run = |d: usize| {
        let (mut sums, mut counts) = (vec![1.0; 7 * d], vec![2; 7]);
        (centroids(&keys, &x, d, &mut sums, &mut counts), sums, counts)
    };
    same_on_all_targets(&["centroids"], || run(37));
    same_wherever_it_runs(|| run(0));
}

#[test]
fn the_pairs_of_a_triangle_are_spread_over_threads() {
    #[accel::kernels(strict)]
    fn gaps(points: &[[u32; 2]], above: &mut [u32], latest: &mut [u32]) {
        for i in 0..points.len() {
            for j in i + 1..points.len() {
                let mut gap = 0;
                for part in [0, 1].map(|axis| points[i][axis].abs_diff(points[j][axis])) {
                    gap += part as usize;
                }
                above[gap] += 1;
            }
        }
        for i in 3..points.len() {
            for j in 2..=i {
                latest[(points[i][0] + points[j][1]) as usize] = (i * 1000 + j) as u32;
            }
        }
    }
    let points = noise(131, 9, |v| [v % 30, (v >> 8) % 30]);
    same_on_all_targets(&["gaps"], || {
        on_copy(&[0; 60], |above| on_copy(&[0; 60], |latest| gaps(&points, above, latest)))
    });
}
