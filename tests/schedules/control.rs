//! Rows that threads share although their loops end early, stand in other loops or carry more than totals.

use accel::Target;

use crate::support::{as_written, observe};
use crate::{filled, same_everywhere, under_each_shader, whole};

const SEGMENTED: &str = "segmented";
/// Rows and their length: a few threads each, and several workgroups each.
const ROWS: [(usize, usize); 2] = [(500, 70), (3, 40_001)];

#[test]
fn a_search_finds_the_first_of_its_hits_or_none() {
    #[accel::kernels(strict)]
    fn find(found: &mut [u32], x: &[u32], w: usize) {
        for (found, row) in found.iter_mut().zip(x.chunks_exact(w)) {
            let first = row.iter().position(|&x| x == 99).unwrap_or(w);
            *found = 2 * first as u32 + u32::from(row.iter().rev().all(|&x| x != 98));
        }
    }
    for (h, w) in ROWS {
        let mut x = whole(h * w, 1);
        for row in 1..h {
            x[row * w + row * 7919 % w] = 98 + row as u32 % 2;
            x[row * w + w - 1] = 99;
        }
        same_everywhere("find", SEGMENTED, || filled(h, |found| find(found, &x, w)));
    }
}

#[test]
fn what_follows_a_sentinel_is_neither_added_nor_checked() {
    #[accel::kernels(strict)]
    fn gather(sums: &mut [u32], lists: &[u32], values: &[u32], w: usize) {
        'rows: for (sum, list) in sums.iter_mut().zip(lists.chunks_exact(w)) {
            let mut total = 0u32;
            for &at in list {
                if at == u32::MAX {
                    break;
                }
                if values[at as usize] == 77 {
                    continue 'rows;
                }
                total = total.wrapping_add(values[at as usize]);
            }
            *sum = total;
        }
    }
    let (h, w, mut values) = (5, 3000, whole(24, 2));
    let mut lists: Vec<u32> = whole(h * w, 1);
    (values[23], lists[w + 2000]) = (77, 23);
    for (row, length) in [(0, 0), (2, 1234), (3, w - 1)] {
        lists[row * w + length..(row + 1) * w].fill(1 << 20);
        lists[row * w + length] = u32::MAX;
    }
    same_everywhere("gather", SEGMENTED, || filled(h, |sums| gather(sums, &lists, &values, w)));

    lists[2 * w + 1233] = 500;
    let run = || std::panic::catch_unwind(|| filled(h, |sums| gather(sums, &lists, &values, w)));
    let message = *observe(Target::Gpu, run).0.unwrap_err().downcast::<String>().unwrap();
    assert_eq!(message, "index out of bounds: the len is 24 but the index is 500");
}

#[test]
fn passes_are_repeated_until_each_row_settles() {
    #[accel::kernels(strict)]
    fn shrink(x: &mut [u32], turns: &mut [u32], w: usize, most: u32) {
        for (y, turns) in turns.iter_mut().enumerate() {
            let mut last = None;
            for turn in 0..most {
                let top = (0..w).map(|j| x[y * w + w - 1 - j]).fold(0, u32::max);
                if last == Some(top) || top < y as u32 % 7 {
                    break;
                }
                last = Some(top);
                for j in 0..w {
                    x[y * w + j] = x[y * w + j].min(top / 2 + 1);
                }
                *turns = turn;
            }
        }
    }
    for (h, w) in [(500, 70), (7, 3001)] {
        same_everywhere("shrink", SEGMENTED, || {
            let mut x = whole(h * w, 1);
            (filled(h, |turns| shrink(&mut x, turns, w, 9)), x)
        });
    }
}

#[test]
fn a_helper_returns_between_its_passes_over_a_row_that_data_cuts_short() {
    fn spread(row: &[f32], used: usize) -> f32 {
        if used % 5 == 4 {
            return -1.0;
        }
        let most = row[..used].iter().filter(|&&x| x != 22.0).fold(0.0, |a, &b| f32::max(a, b));
        if most < 9.0 {
            return most;
        }
        row.iter().map(|x| most - x).sum()
    }
    #[accel::kernels(strict)]
    fn spreads(out: &mut [f32], x: &[f32], used: &[u32], w: usize) {
        for y in 0..out.len() {
            out[y] = spread(&x[y * w..(y + 1) * w], used[y] as usize);
        }
    }
    for (h, w) in ROWS {
        let (x, used) = (whole(h * w, 1), Vec::from_iter((0..h).map(|y| (y * 7919 % w) as u32)));
        same_everywhere("spreads", SEGMENTED, || filled(h, |out| spreads(out, &x, &used, w)));
    }
}

#[test]
fn a_loop_carries_its_last_item_its_last_match_and_a_small_array() {
    #[accel::kernels(strict)]
    fn describe(out: &mut [[f32; 5]], x: &[f32], w: usize) {
        for (out, row) in out.iter_mut().zip(x.chunks_exact(w)) {
            let (mut before, mut last, mut steps) = (3.0, -1.0, [0.0f32; 3]);
            for (j, &x) in row.iter().enumerate() {
                for d in 0..3 {
                    steps[d] += (x - before).abs() + d as f32;
                }
                before = x;
                if x == 7.0 {
                    last = j as f32;
                }
            }
            *out = [before, last, steps[0], steps[1], steps[2]];
        }
    }
    for (h, w) in ROWS {
        let x = whole(h * w, 1);
        same_everywhere("describe", SEGMENTED, || {
            let mut out = vec![[0.0; 5]; h];
            describe(&mut out, &x, w);
            out
        });
    }
}

#[test]
fn a_nan_starts_a_maximum_with_else_afresh() {
    #[accel::kernels(strict)]
    fn tops(out: &mut [f32], x: &[f32], w: usize) {
        for (out, row) in out.iter_mut().zip(x.chunks_exact(w)) {
            *out = row.iter().fold(1.0, |a, &b| if a > b { a } else { b });
        }
    }
    let (w, mut x) = (3000, whole::<f32>(3 * 3000, 1));
    x[..3 * w].chunks_mut(w).for_each(|row| row[500] = 50.0);
    (x[w + 501], x[3 * w - 1]) = (f32::NAN, f32::NAN);
    let run = || format!("{:?}", filled(3, |out| tops(out, &x, w)));
    assert_eq!(as_written(run), "[50.0, 22.0, NaN]");
    for result in under_each_shader("tops", SEGMENTED, run) {
        assert_eq!(result, "[50.0, 22.0, NaN]");
    }
}

#[test]
fn threads_count_into_the_bins_of_their_row() {
    #[accel::kernels(strict)]
    fn count(bins: &mut [i32], x: &[u8], w: usize) {
        for (y, bins) in bins.chunks_mut(23).enumerate() {
            for j in 0..w {
                let bin = x[y * w + j] as usize;
                bins[bin] = bins[bin].wrapping_sub(j as i32);
            }
        }
    }
    #[accel::kernels(strict)]
    fn rank(ranks: &mut [u32], x: &[u8], w: usize) {
        for (ranks, row) in ranks.chunks_exact_mut(w).zip(x.chunks_exact(w)) {
            let mut counts = [u64::from(u32::MAX) - 9; 32];
            for &x in row {
                counts[x as usize] = counts[x as usize].wrapping_add(1);
            }
            for bin in 1..32 {
                counts[bin] = counts[bin].wrapping_add(counts[bin - 1]);
            }
            for (rank, &x) in ranks.iter_mut().zip(row) {
                *rank = (counts[x as usize] % 1_000_003) as u32;
            }
        }
    }
    for (h, w) in ROWS {
        let x = whole(h * w, 1);
        // A few very long rows would be a histogram.
        let short = w.min(5001);
        same_everywhere("count", SEGMENTED, || filled(h * 23, |bins| count(bins, &x, short)));
        same_everywhere("rank", SEGMENTED, || filled(h * w, |ranks| rank(ranks, &x, w)));
    }

    let mut x = whole(3 * 300, 1);
    x[400] = 23;
    let run = || std::panic::catch_unwind(|| filled(3 * 23, |bins| count(bins, &x, 300)));
    let message = *observe(Target::Gpu, run).0.unwrap_err().downcast::<String>().unwrap();
    assert_eq!(message, "index out of bounds: the len is 23 but the index is 23");
}

#[test]
fn a_sum_beside_other_variables_overflows_only_if_it_does_in_order() {
    #[accel::kernels(strict)]
    fn summarise(out: &mut [f32], x: &[f32], w: usize) {
        for y in 0..out.len() {
            let (mut sum, mut most, mut at, mut zeros) = (0.0, 0.0, 0, 0u32);
            for j in 0..w {
                sum += x[y * w + j];
                zeros = zeros.wrapping_add(u32::from(x[y * w + j] == 0.0));
                if x[y * w + j] > most {
                    (most, at) = (x[y * w + j], j);
                }
            }
            out[y] = sum + at as f32 + zeros as f32;
        }
    }
    let x = [0.0, 0.0, f32::MAX, -f32::MAX].repeat(1024);
    same_everywhere("summarise", SEGMENTED, || filled(2, |out| summarise(out, &x, 2048)));
}

#[test]
fn slices_whose_ends_move_together_keep_their_schedule() {
    #[accel::kernels(strict)]
    fn triangles(sums: &mut [f32], a: &[f32], n: usize) {
        for i in 0..sums.len() {
            let upper: f32 = a[i * n + i..i * n + n].iter().sum();
            sums[i] = upper - a[i * n..i * n + i].iter().sum::<f32>();
        }
    }
    #[accel::kernels(strict)]
    fn bands(sums: &mut [f32], a: &[f32], n: usize, reach: usize) {
        for i in 0..sums.len() {
            let (low, high) = (i.saturating_sub(reach), (i + reach + 1).min(n));
            sums[i] = a[i * n + low..i * n + high].iter().sum();
        }
    }
    let a = whole(310 * 300, 1);
    same_everywhere("triangles", SEGMENTED, || filled(300, |sums| triangles(sums, &a, 300)));
    same_everywhere("bands", SEGMENTED, || filled(300, |sums| bands(sums, &a, 300, 140)));

    let run = || std::panic::catch_unwind(|| filled(310, |sums| bands(sums, &a, 300, 2)));
    let message = *observe(Target::Gpu, run).0.unwrap_err().downcast::<String>().unwrap();
    assert_eq!(message, "slice index starts at 91201 but ends at 91200");
}

#[test]
fn a_flat_loop_adds_up_rows_and_columns() {
    #[accel::kernels(strict)]
    fn by_column(sums: &mut [f32], x: &[f32], w: usize) {
        for (i, x) in x.iter().enumerate() {
            sums[i % w] += x;
        }
    }
    #[accel::kernels(strict)]
    fn by_row(sums: &mut [f32], x: &[f32], w: usize) {
        for i in 0..x.len() {
            sums[i / w] += x[i];
        }
    }
    #[accel::kernels(strict)]
    fn by_difference(sums: &mut [f32], x: &[f32], w: usize) {
        for i in 0..x.len() {
            let row = i / w;
            sums[2 + (i - row * w)] += x[i];
        }
    }
    for (h, w) in [(9000, 5), (300, 301)] {
        let x = whole(h * w - 2, 1);
        same_everywhere("by_difference", SEGMENTED, || {
            filled(w + 2, |sums| by_difference(sums, &x, w))
        });
        same_everywhere("by_column", SEGMENTED, || filled(w, |sums| by_column(sums, &x, w)));
        same_everywhere("by_row", SEGMENTED, || filled(w, |sums| by_row(sums, &x, h)));
    }
}
