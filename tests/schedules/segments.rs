//! Inner loops that several GPU threads share, along rows and across columns, at many shapes.

use accel::Target;

use crate::support::{as_written, observe, run_on};
use crate::{filled, fractions, same_everywhere, under_each_shader, whole};

const SEGMENTED: &str = "segmented";
/// Rows and their length: a few threads each, a workgroup each, and several workgroups each.
const ROWS: [(usize, usize); 4] = [(2500, 14), (7, 300), (3, 5000), (2, 40_001)];
/// The same for columns, whose length comes first.
const COLUMNS: [(usize, usize); 3] = [(300, 70), (9000, 3), (2100, 33)];

#[test]
fn columns_accumulate_in_their_elements() {
    #[accel::kernels(strict)]
    fn moments(sums: &mut [f32], most: &mut [f32], at: &mut [u32], a: &[f32], h: usize) {
        let w = sums.len();
        for i in 0..h {
            for j in 0..w {
                let x = a[i * w + j];
                if x != 3.0 {
                    sums[j] += x;
                }
                if x > most[j] {
                    (most[j], at[j]) = (x, i as u32);
                }
            }
        }
    }
    for (h, w) in COLUMNS {
        let a: Vec<f32> = (0..h * w).map(|i| (i * 7919 % 1013) as f32).collect();
        same_everywhere("moments", SEGMENTED, || {
            let (mut sums, mut most, mut at) = (whole(w, 1), whole(w, 2), whole(w, 3));
            moments(&mut sums, &mut most, &mut at, &a, h);
            (sums, most, at)
        });
    }
}

#[test]
fn a_row_is_read_and_rewritten_in_place() {
    #[accel::kernels(strict)]
    fn centre(x: &mut [f32], tops: &mut [f32], w: usize) {
        for (y, row) in x.chunks_mut(w).enumerate() {
            tops[y] += row.iter().copied().reduce(f32::max).unwrap();
            let mut sum = 0.0;
            for x in row.iter_mut().take(w - 2) {
                if *x > 4.0 {
                    *x = tops[y] - *x;
                }
                sum += *x;
            }
            if y % 3 != 1 {
                row.iter_mut().for_each(|x| *x -= sum);
            }
        }
    }
    for (h, w) in ROWS {
        same_everywhere("centre", SEGMENTED, || {
            let (mut x, mut tops) = (whole(h * w - 5, 1), whole(h, 2));
            centre(&mut x, &mut tops, w);
            (x, tops)
        });
    }
}

#[test]
fn several_axes_reduce_and_are_mapped_together() {
    #[accel::kernels(strict)]
    fn normalise(out: &mut [f32], x: &[f32], channels: usize, batch: usize, area: usize) -> f32 {
        let mut all = 0.0;
        for c in 0..channels {
            let plane = |n: usize| (n * channels + c) * area;
            let sum: f32 = (0..batch).map(|n| x[plane(n)..][..area].iter().sum::<f32>()).sum();
            all += sum;
            for n in 0..batch {
                for i in 0..area {
                    out[plane(n) + i] = x[plane(n) + i] - sum;
                }
            }
        }
        all
    }
    for (channels, batch, area) in [(5, 100, 7), (2, 3, 9001)] {
        let x = whole(channels * batch * area, 1);
        same_everywhere("normalise", SEGMENTED, || {
            let mut out = x.clone();
            (normalise(&mut out, &x, channels, batch, area), out)
        });
    }
}

#[test]
fn ties_go_to_the_item_that_the_comparison_picks() {
    #[accel::kernels(strict)]
    fn places(out: &mut [u32], x: &[f32], w: usize) {
        for (row, out) in x.chunks_exact(w).zip(out) {
            let mut first = 0;
            for j in 1..w {
                if row[j] < row[first] {
                    first = j;
                }
            }
            let last = row.iter().enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap().0;
            *out = (first << 16 | last) as u32;
        }
    }
    for (h, w) in ROWS {
        let mut x = whole(h * w, 1);
        (x[w], x[5]) = (f32::NAN, f32::NAN);
        same_everywhere("places", SEGMENTED, || filled(h, |out| places(out, &x, w)));
    }
}

#[accel::kernels(strict)]
fn running_sums(out: &mut [f32], totals: &mut [f32], x: &[f32], w: usize) {
    for y in 0..totals.len() {
        let (mut sum, mut count) = (1.0, 0u32);
        for j in 0..w {
            sum += x[y * w + j];
            out[y * w + j] = if x[y * w + j] == -1.0 { count as f32 } else { sum };
            count ^= j as u32;
        }
        totals[y] = sum;
    }
}

#[test]
fn rows_and_columns_are_scanned() {
    #[accel::kernels(strict)]
    fn down(out: &mut [f32], highest: &mut [f32], x: &[f32], h: usize) {
        let w = highest.len();
        for i in 0..h {
            for j in 0..w {
                out[i * w + j] = highest[j];
                highest[j] = highest[j].max(x[i * w + j] + i as f32 / 64.0);
            }
        }
    }
    for (h, w) in ROWS {
        let x: Vec<_> = whole::<f32>(h * w, 1).iter().map(|x| x - 1.0).collect();
        same_everywhere("running_sums", SEGMENTED, || {
            let (mut out, mut totals) = (x.clone(), whole(h, 2));
            running_sums(&mut out, &mut totals, &x, w);
            (out, totals)
        });
    }
    for (h, w) in COLUMNS {
        let x = whole(h * w, 1);
        same_everywhere("down", SEGMENTED, || {
            let (mut out, mut highest) = (x.clone(), whole(w, 2));
            down(&mut out, &mut highest, &x, h);
            (out, highest)
        });
    }
}

#[test]
fn a_running_sum_never_falls_and_has_the_same_bits_under_each_shader() {
    for (h, w) in ROWS {
        let x: Vec<_> = fractions(h * w, 1).iter().map(|x| x.max(0.0).powi(9)).collect();
        let results = under_each_shader("running_sums", SEGMENTED, || {
            let (mut out, mut totals) = (x.clone(), whole(h, 2));
            running_sums(&mut out, &mut totals, &x, w);
            (out, totals)
        });
        let (out, totals) = &results[0];
        assert!(
            out.chunks(w).zip(totals).all(|(row, total)| row.is_sorted() && row[w - 1] == *total)
        );
        assert!(results.iter().all(|result| *result == results[0]));
    }
}

#[accel::kernels(strict)]
fn sparse(y: &mut [f32], starts: &[u32], columns: &[u32], x: &[f32]) -> f32 {
    let mut most = 0.0f32;
    for row in 0..y.len() {
        for at in starts[row] as usize..starts[row + 1] as usize {
            y[row] += x[columns[at] as usize];
        }
        most = most.max(y[row]);
    }
    most
}

/// Most are short, and some take a subgroup or a workgroup.
fn uneven_rows() -> Vec<u32> {
    let length =
        |row: u32| [row % 11, 200, 3000][usize::from(row % 97 < 3) + usize::from(row % 970 == 1)];
    (0..=3000).scan(0, |end, row| Some(std::mem::replace(end, *end + length(row)))).collect()
}

#[test]
fn long_rows_among_short_ones_get_more_threads() {
    let starts = uneven_rows();
    let (columns, x) = (whole(starts[3000] as usize, 1), whole(23, 2));
    same_everywhere("sparse", SEGMENTED, || {
        let mut y = whole(3000, 3);
        (sparse(&mut y, &starts, &columns, &x), y)
    });
}

#[test]
fn a_bad_index_or_a_bad_end_in_a_shared_row_panics() {
    let mut starts = uneven_rows();
    let (mut columns, x) = (whole::<u32>(starts[3000] as usize, 1), whole(23, 2));
    let message = |starts: &[u32], columns: &[u32]| {
        let run = || std::panic::catch_unwind(|| sparse(&mut whole(3000, 3), starts, columns, &x));
        *observe(Target::Gpu, run).0.unwrap_err().downcast::<String>().unwrap()
    };
    starts[3000] = u32::MAX;
    let length = columns.len();
    let expected = format!("index out of bounds: the len is {length} but the index is {length}");
    assert_eq!(message(&starts, &columns), expected);
    columns[starts[971] as usize + 2999] = 1 << 29;
    assert_eq!(
        message(&starts, &columns),
        "index out of bounds: the len is 23 but the index is 536870912"
    );
}

#[test]
fn a_scratch_row_passes_between_threads() {
    #[accel::kernels(strict)]
    fn mirrored(out: &mut [f32], x: &[f32], w: usize) {
        for y in 0..out.len() {
            let mut row = [1.0; 400];
            for j in 0..w {
                row[j] = x[y * w + j] * 2.0;
            }
            out[y] = (0..400).map(|j| row[399 - j] * (j % 5) as f32).sum();
        }
    }
    let x = whole(21 * 300, 1);
    same_everywhere("mirrored", SEGMENTED, || filled(21, |out| mirrored(out, &x, 300)));
}

#[test]
fn a_sum_that_overflows_only_out_of_order_is_added_again() {
    #[accel::kernels(strict)]
    fn totals(out: &mut [f32], x: &[f32], w: usize) {
        for (out, row) in out.iter_mut().zip(x.chunks_exact(w)) {
            *out = row.iter().sum();
        }
    }
    for (h, w) in [(5, 600), (2, 20_000)] {
        let x: Vec<_> = (0..h * w).map(|i| [f32::MAX, -f32::MAX][i % 2]).collect();
        let run = || filled(h, |out| totals(out, &x, w));
        assert_eq!(run_on(Target::Gpu, &["totals"], run), as_written(run));
    }
}

#[test]
fn ordered_loops_of_any_depth_and_spelling_become_one_segment() {
    #[accel::kernels(strict)]
    fn channels(sums: &mut [f32], x: &[f32], skips: &[u32], h: usize) {
        let c = sums.len();
        for n in 0..skips.len() {
            if skips[n] == 4 {
                continue;
            }
            for y in 0..h {
                for k in 0..c {
                    sums[k] += x[(n * h + y) * c + k];
                }
            }
        }
    }
    #[accel::kernels(strict)]
    fn chunked(sums: &mut [f32], x: &[f32]) {
        for row in x.chunks(sums.len()) {
            sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
        }
    }
    let (x, skips) = (whole(30 * 50 * 19, 1), whole(30, 2));
    same_everywhere("channels", SEGMENTED, || filled(19, |sums| channels(sums, &x, &skips, 50)));
    same_everywhere("chunked", SEGMENTED, || filled(19, |sums| chunked(sums, &x)));
    let short = || filled(19, |sums| chunked(sums, &x[7..]));
    assert_eq!(observe(Target::Gpu, short).0, as_written(short));
}

#[test]
fn sums_along_both_axes_of_one_nest_get_a_stage_each() {
    #[accel::kernels(strict)]
    fn gradient(g: &mut [f32], totals: &mut [f32], x: &[f32], w: &[f32], h: usize) -> f32 {
        let (d, mut loss) = (w.len(), 0.0);
        for i in 0..h {
            let error = (0..d).map(|j| x[i * d + j] * w[j]).sum::<f32>() % 5.0 - 2.0;
            loss += error * error;
            for j in 0..d {
                g[j] += error * x[i * d + j];
                totals[j] += x[i * d + j];
            }
        }
        loss
    }
    let (x, w) = (whole(700 * 20, 1), whole(20, 2));
    same_everywhere("gradient", SEGMENTED, || {
        let (mut g, mut totals) = (whole(20, 3), whole(20, 4));
        (gradient(&mut g, &mut totals, &x, &w, 700), g, totals)
    });
}

#[test]
fn elements_that_build_on_their_neighbours_are_scanned() {
    #[accel::kernels(strict)]
    fn integral(a: &mut [f32], h: usize, w: usize) {
        for y in 0..h {
            for x in 1..w {
                a[y * w + x] += a[y * w + x - 1];
            }
        }
        for y in 1..h {
            for x in 0..w {
                a[y * w + x] += a[(y - 1) * w + x];
            }
        }
    }
    for (h, w) in [(300, 290), (2, 20_000), (9000, 1)] {
        same_everywhere("integral", SEGMENTED, || filled(h * w, |a| integral(a, h, w)));
    }
}

#[test]
fn long_rows_of_a_sparse_matrix_product_get_more_threads() {
    #[accel::kernels(strict)]
    fn product(out: &mut [f32], starts: &[u32], columns: &[u32], x: &[f32], w: usize) {
        for (row, out) in out.chunks_exact_mut(w).enumerate() {
            let own = &columns[starts[row] as usize..starts[row + 1] as usize];
            for (j, out) in out.iter_mut().enumerate() {
                *out = own.iter().map(|&column| x[column as usize * w + j]).sum::<f32>() + 1.0;
            }
        }
    }
    let starts = uneven_rows();
    let (columns, x) = (whole(starts[3000] as usize, 1), whole(23 * 11, 2));
    same_everywhere("product", SEGMENTED, || {
        filled(3000 * 11, |out| product(out, &starts, &columns, &x, 11))
    });
}

#[test]
fn a_table_of_sums_made_in_one_nest_is_two_scans() {
    #[accel::kernels(strict)]
    fn table(sums: &mut [f32], a: &[f32], h: usize, w: usize) {
        for y in 0..h {
            let mut row = 0.0;
            for x in 0..w {
                row += a[y * w + x];
                sums[(y + 1) * (w + 1) + x + 1] = sums[y * (w + 1) + x + 1] + row;
            }
        }
    }
    let a = whole(260 * 300, 1);
    same_everywhere("table", SEGMENTED, || filled(261 * 301, |sums| table(sums, &a, 260, 300)));
}

#[test]
fn gathered_rows_are_added_to_a_row_in_order() {
    #[accel::kernels(strict)]
    fn gather(sums: &mut [f32], table: &[f32], starts: &[u32], ids: &[u32], w: usize) {
        for (bag, sum) in sums.chunks_exact_mut(w).enumerate() {
            sum.fill(0.5);
            for &id in &ids[starts[bag] as usize..starts[bag + 1] as usize] {
                let row = &table[id as usize * w..][..w];
                sum.iter_mut().zip(row).for_each(|(total, x)| *total = *total * 0.75 + x);
            }
        }
    }
    let (bags, w) = (700, 50);
    let starts: Vec<u32> = (0..=bags as u32).map(|bag| bag / 3 * 11 + bag % 3 / 2 * 4).collect();
    let ids: Vec<u32> = (0..5 * bags as u32).map(|i| i * 31 % 97).collect();
    let table = fractions(97 * w, 1);
    same_everywhere("gather", SEGMENTED, || {
        filled(bags * w, |sums| gather(sums, &table, &starts, &ids, w))
    });
}

#[test]
fn a_rows_running_sum_ends_on_its_total() {
    #[accel::kernels]
    fn in_one_nest(a: &[f32], picks: &mut [f32], w: usize) {
        for (row, pick) in a.chunks_exact(w).zip(picks) {
            let (total, mut so_far): (f32, _) = (row.iter().sum(), 0.0);
            for (x, weight) in row.iter().enumerate() {
                so_far += weight;
                if so_far >= total {
                    *pick = x as f32;
                    break;
                }
            }
        }
    }
    #[accel::kernels]
    fn in_two(a: &[f32], left: &mut [f32], w: usize) {
        let mut totals = vec![0.0; w];
        for y in 0..a.len() / w {
            for x in 0..w {
                totals[x] += a[y * w + x];
            }
        }
        for x in 0..w {
            let mut rest = totals[x];
            for y in 0..a.len() / w {
                rest -= a[y * w + x];
                left[y * w + x] = rest;
            }
        }
    }
    let a: Vec<_> = fractions(300 * 333, 1).iter().map(|x| x.abs() + 0.1).collect();
    same_everywhere("in_one_nest", "a thread", || filled(300, |picks| in_one_nest(&a, picks, 333)));
    same_everywhere("in_two", "a thread", || filled(a.len(), |left| in_two(&a, left, 333)));
}
