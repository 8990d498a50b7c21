//! Long rows: several threads for each on the GPU, and several accumulators on rayon.

use accel::Target;

use crate::support::{as_written, observe, run_on};
use crate::{filled, fractions, same_everywhere, whole};

#[test]
fn several_passes_over_each_row() {
    #[accel::kernels(strict)]
    fn centre(out: &mut [f32], x: &[f32], w: usize) -> u32 {
        let mut rows = 0u32;
        for (out, x) in out.chunks_mut(w).zip(x.chunks(w)) {
            let most = x.iter().copied().fold(0.0, f32::max);
            let mut sum = 1.0;
            for (out, x) in out.iter_mut().zip(x) {
                *out = most - x;
                sum += *out;
            }
            for out in out.iter_mut() {
                *out /= sum;
            }
            rows ^= sum as u32;
        }
        rows
    }
    let x = whole(4 * 2500 + 77, 1);
    same_everywhere("centre", "segmented", || {
        let mut out = x.clone();
        (centre(&mut out, &x, 2500), out)
    });
}

#[test]
fn a_row_changes_hands_between_two_loops() {
    #[accel::kernels(strict)]
    fn mirror(out: &mut [f32], sums: &mut [f32], w: usize) {
        for i in 0..sums.len() {
            for j in 0..w {
                out[i * w + j] += 1.0;
            }
            let mut sum = 0.0;
            for j in 0..w {
                sum += out[i * w + (w - 1 - j)] * (j % 3) as f32;
            }
            sums[i] = sum;
        }
    }
    same_everywhere("mirror", "segmented", || {
        filled(3, |sums| mirror(&mut whole(9000, 1), sums, 3000))
    });
}

#[test]
fn lanes_skip_items_and_finish_the_remainder() {
    #[accel::kernels(strict)]
    fn measure(x: &[f32]) -> (f32, f32, u32) {
        let (mut sum, mut least, mut bits) = (5.0, 99.0f32, 0);
        for i in 3..x.len() {
            if x[i] == 7.0 {
                continue;
            }
            sum -= x[i];
            least = least.min(x[i] - i as f32);
            bits ^= i as u32;
        }
        (sum, least, bits)
    }
    let x = whole(256 * 171 + 19, 1);
    same_everywhere("measure", "a thread", || measure(&x));
}

#[test]
fn an_inner_loop_marked_seq_keeps_its_order() {
    #[accel::kernels(strict)]
    fn totals(sums: &mut [f32], x: &[f32], w: usize) {
        for i in 0..sums.len() {
            let mut sum = 0.0;
            #[accel(seq)]
            for j in 0..w {
                sum += x[i * w + j];
            }
            sums[i] = sum;
        }
    }
    let x = fractions(3 * 5000, 1);
    let run = || filled(3, |sums| totals(sums, &x, 5000));
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(run_on(target, &["totals"], run), as_written(run));
    }
}

#[test]
fn a_bad_index_in_a_batch_of_trips_panics() {
    #[accel::kernels(strict)]
    fn gather(y: &mut [f32], starts: &[u32], columns: &[u32], x: &[f32]) {
        for row in 0..y.len() {
            y[row] =
                (starts[row]..starts[row + 1]).map(|at| x[columns[at as usize] as usize]).sum();
        }
    }
    let (starts, mut columns, x) = ([0, 9, 4, 4, 40], whole(40, 1), whole(23, 2));
    same_everywhere("gather", "a thread", || filled(4, |y| gather(y, &starts, &columns, &x)));
    columns[21] = u32::MAX / 8;
    let run = || std::panic::catch_unwind(|| filled(4, |y| gather(y, &starts, &columns, &x)));
    let message = *observe(Target::Gpu, run).0.unwrap_err().downcast::<String>().unwrap();
    assert_eq!(message, "index out of bounds: the len is 23 but the index is 536870911");
}

#[test]
fn the_padding_of_a_ragged_row_neither_counts_nor_panics() {
    #[accel::kernels(strict)]
    fn survey(out: &mut [u32], starts: &[u32], columns: &[u32], x: &[u32]) -> u32 {
        let mut all = 0;
        for row in 0..out.len() {
            let (mut count, mut least, mut last) = (0, u32::MAX, 77);
            for at in starts[row] as usize..starts[row + 1] as usize {
                let value = x[columns[at] as usize];
                (count, least, last) = (count | 1 << (at % 16), least.min(value), value);
                all ^= value;
            }
            out[row] = count ^ least << 16 ^ last << 24;
        }
        all
    }
    // The rows have 0 to 19 entries, and padding would read the first, which is in none.
    let starts: Vec<_> = (0..=20u32).map(|row| 1 + row * row.saturating_sub(1) / 2).collect();
    let (mut columns, x) = (whole(starts[20] as usize, 1), whole(23, 2));
    columns[0] = u32::MAX;
    same_everywhere("survey", "a thread", || {
        let mut out = [0; 20];
        (survey(&mut out, &starts, &columns, &x), out)
    });
}

#[test]
fn a_ragged_row_may_end_at_the_greatest_index() {
    #[accel::kernels(strict)]
    fn total(out: &mut [u32], ends: &[u32], x: &[u32]) {
        for row in 0..out.len() {
            for_row(&mut out[row], ends[row], x);
        }
    }
    fn for_row(out: &mut u32, end: u32, x: &[u32]) {
        let mut bits = 0;
        for at in end.saturating_sub(11) as usize..end as usize {
            bits = u32::rotate_left(bits, 1) ^ x[at % 16];
        }
        *out = bits;
    }
    let (ends, x) = ([0, 5, 1 << 31, u32::MAX - 1, u32::MAX], whole(16, 1));
    same_everywhere("total", "a thread", || filled(5, |out| total(out, &ends, &x)));
}
