//! Rows that are indexed by anything at all, and that only a check keeps apart.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};

#[test]
fn a_slice_confines_a_search_for_a_slot() {
    #[accel::kernels(strict)]
    fn best(scores: &[u32], top: &mut [u32], ids: &mut [u32], width: usize, k: usize) {
        for ((row, top), ids) in scores.chunks(width).zip(top.chunks_mut(k)).zip(ids.chunks_mut(k))
        {
            for (id, &score) in row.iter().enumerate() {
                let mut slot = k - 1;
                if score <= top[slot] {
                    continue;
                }
                while slot > 0 && top[slot - 1] < score {
                    (top[slot], ids[slot]) = (top[slot - 1], ids[slot - 1]);
                    slot -= 1;
                }
                (top[slot], ids[slot]) = (score, id as u32);
            }
        }
    }
    let scores = noise(301 * 20, 1, |v| v % 99);
    same_on_all_targets(&["best"], || {
        on_copy(&[0; 301 * 3], |top| on_copy(&[0; 301 * 3], |ids| best(&scores, top, ids, 20, 3)))
    });

    #[accel::kernels(strict)]
    fn heaps(a: &mut [u32], rows: usize, pitch: usize, k: usize) {
        for i in 0..rows {
            let row = &mut a[i * pitch..][..k];
            for last in 1..k {
                let mut at = last;
                while at > 0 && row[(at - 1) / 2] < row[at] {
                    row.swap(at, (at - 1) / 2);
                    at = (at - 1) / 2;
                }
            }
        }
    }
    same_on_all_targets(&["heaps"], || on_copy(&scores, |a| heaps(a, 301, 20, 17)));
    falls_back("heaps", || on_copy(&scores, |a| heaps(a, 300, 20, 21))).unwrap();
}

#[test]
fn a_flat_index_is_checked_to_stay_in_its_row() {
    #[accel::kernels(strict)]
    fn chase(a: &mut [u32], rows: u32, k: u32) {
        for i in 0..rows {
            let mut at = 0;
            for step in 0..5 {
                let next = a[(i * k + at) as usize];
                a[(i * k + at) as usize] = step;
                at = next;
            }
        }
    }
    let mut links = noise(300 * 9, 2, |v| v % 9);
    same_on_all_targets(&["chase"], || on_copy(&links, |a| chase(a, 300, 9)));
    links[100 * 9] = 9;
    falls_back("chase", || on_copy(&links, |a| chase(a, 300, 9))).unwrap();
    links[299 * 9] = 9;
    falls_back("chase", || on_copy(&links, |a| chase(a, 300, 9))).unwrap_err();

    #[accel::kernels]
    fn from_above(table: &mut [Vec<u32>], keys: &[usize]) {
        for i in 1..table.len() {
            table[i][keys[i]] += table[i - 1][keys[i - 1]];
        }
    }
    let keys = noise(300, 3, |v| v as usize % 4);
    same_wherever_it_runs(|| on_copy(&vec![vec![1; 4]; 300], |table| from_above(table, &keys)));
}

#[test]
fn few_long_rows_of_bins_are_a_histogram() {
    #[accel::kernels(strict)]
    fn weigh(keys: &[u32], sums: &mut [f32], width: usize) {
        for (row, sums) in keys.chunks_exact(width).zip(sums.chunks_exact_mut(7)) {
            for &key in row {
                sums[key as usize] += key as f32;
            }
        }
    }
    let keys = noise(40_000, 4, |v| v % 7);
    for width in [20, 20_000] {
        let sums = vec![1.0; keys.len() / width * 7];
        same_on_all_targets(&["weigh"], || on_copy(&sums, |sums| weigh(&keys, sums, width)));
    }
}

#[test]
fn rows_between_offsets_are_apart_if_those_ascend() {
    #[accel::kernels(strict)]
    fn centre(offsets: &[u32], values: &mut [u32], ranks: &mut [u32]) {
        for ends in offsets.windows(2) {
            let (start, end) = (ends[0] as usize, ends[1] as usize);
            let least = (start..end).map(|at| values[at]).fold(u32::MAX, u32::min);
            for at in start..end {
                values[at] -= least;
                ranks[2 * at + 1] = (at - start) as u32;
            }
        }
    }
    let mut offsets = noise(400, 5, |v| v % 9000);
    offsets.sort_unstable();
    let values = noise(9000, 6, |v| v);
    let run =
        |at: &[u32]| on_copy(&values, |v| on_copy(&[9; 18_000], |ranks| centre(at, v, ranks)));
    same_on_all_targets(&["centre"], || run(&offsets));
    offsets.swap(100, 300);
    falls_back("centre", || run(&offsets)).unwrap();

    #[accel::kernels(strict)]
    fn gather(starts: &[usize], keys: &[u32], out: &mut [u32]) {
        for (&start, row) in starts.iter().zip(keys.chunks(8)) {
            let mut next = start;
            for &key in row {
                if key % 2 == 0 {
                    out[next] = out[next] / 2 + key / 2;
                    next += 1;
                }
            }
        }
    }
    let run = |pitch: usize| {
        let starts: Vec<_> = (0..1000).map(|row| row * pitch).collect();
        on_copy(&values, |out| gather(&starts, &values, out))
    };
    same_on_all_targets(&["gather"], || run(8));
    falls_back("gather", || run(5)).unwrap();
}

#[test]
fn a_large_array_is_restored_on_the_device_after_a_stray() {
    #[accel::kernels(strict)]
    fn halve(a: &mut [u32], slots: &[usize], k: usize) {
        for (at, own) in a.iter_mut().enumerate() {
            *own = at as u32;
        }
        for (i, &slot) in slots.iter().enumerate() {
            a[i * k + slot] = a[i * k + slot] / 2 + 1;
        }
    }
    let mut slots = vec![2; 33_333];
    slots[7] = 5;
    falls_back("halve", || on_copy(&vec![0; 99_999], |a| halve(a, &slots, 3))).unwrap();
}

#[test]
fn rows_of_any_length_are_pushed_in_turn() {
    #[accel::kernels(strict)]
    fn expand(counts: &[u32], out: &mut Vec<[u32; 2]>) -> u32 {
        let mut longest = 0;
        for (row, &count) in counts.iter().enumerate() {
            for k in 0..count {
                out.push([row as u32, 99 / (9 - k)]);
            }
            longest = longest.max(count);
        }
        longest
    }
    let run = |counts: &[u32]| {
        let mut out = vec![[7; 2]];
        (expand(counts, &mut out), out)
    };
    let [sparse, dense, bad] = [2, 9, 11].map(|below| noise(3001, 9, |v| v % below));
    same_on_all_targets(&["expand"], || (run(&sparse), run(&dense), run(&[0; 9])));
    falls_back("expand", || run(&bad)).unwrap_err();
}
