//! Running totals, compaction and partition.

use crate::support::{observe, same_on_all_targets};
use crate::{LENGTHS, falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;

#[accel::kernels(strict)]
fn exclusive(x: &[i32], y: &mut [i32], mut total: i32) -> i32 {
    for i in 0..x.len() {
        y[i] = total;
        total += x[i];
    }
    total
}

#[test]
fn several_running_values_beside_a_reduction() {
    #[accel::kernels(strict)]
    fn track(x: &[i32], out: &mut [(i64, u8, f32)]) -> (i64, u8, f32, u32) {
        let (mut sum, mut product, mut peak, mut odd) = (7i64, 3u8, -5.0f32, 0);
        for (v, out) in x.iter().zip(out) {
            if v % 7 == 0 {
                continue;
            }
            sum -= *v as i64;
            product = product.wrapping_mul(*v as u8 | 1);
            if *v as f32 > peak {
                peak = *v as f32;
            }
            odd += (sum & 1) as u32;
            *out = (sum, product, peak);
        }
        (sum, product, peak, odd)
    }
    for n in LENGTHS {
        let x = noise(n, 1, |r| r as i32);
        same_on_all_targets(&["track"], || on_copy(&vec![(1, 2, 3.0); n], |out| track(&x, out)));
    }
}

#[test]
fn more_tiles_than_one_round_scans() {
    let x = noise(2049 * 4096 + 5, 1, |r| (r % 201) as i32 - 100);
    same_on_all_targets(&["exclusive"], || on_copy(&x, |y| exclusive(&x, y, -77)));
}

#[test]
fn a_scan_moves_no_scratch_and_uploads_no_output() {
    let x = noise(10_000, 1, |r| r as i32 % 100);
    let counts = observe(Target::Gpu, || on_copy(&x, |y| exclusive(&x, y, 0))).1.of("exclusive");
    assert_eq!(
        (counts.runs.gpu, counts.bytes_to_device, counts.bytes_to_host),
        (1, 40_000, 40_008)
    );
}

#[test]
#[cfg(debug_assertions)]
fn only_a_prefix_that_overflows_panics() {
    let mut x: Vec<_> = (0..9000).map(|i| if i % 2 == 0 { i32::MAX } else { -i32::MAX }).collect();
    same_on_all_targets(&["exclusive"], || on_copy(&x, |y| exclusive(&x, y, 0)));
    x[5001] += 1;
    let outcome = falls_back("exclusive", || on_copy(&x, |y| exclusive(&x, y, 0)));
    assert_eq!(outcome.unwrap_err(), "attempt to add with overflow");
}

#[test]
fn through_the_previous_element() {
    #[accel::kernels(strict)]
    fn sums(x: &[u32], offsets: &mut [usize], peaks: &mut [f64]) {
        for i in 0..x.len() {
            offsets[i + 1] = offsets[i] + x[i] as usize;
        }
        for i in (0..peaks.len() - 1).rev() {
            peaks[i] = peaks[i].max(peaks[i + 1]);
        }
    }
    for n in LENGTHS {
        let (x, peaks) = (noise(n, 1, |r| r), noise(n + 1, 2, f64::from));
        same_on_all_targets(&["sums"], || {
            on_copy(&vec![9; n + 1], |o| on_copy(&peaks, |p| sums(&x, o, p)))
        });
    }
}

#[test]
fn the_scan_adapter() {
    #[accel::kernels(strict)]
    fn cumulative(x: &[f32]) -> Vec<f32> {
        x.iter()
            .scan(0.5, |sum, v| {
                *sum += v;
                Some(*sum)
            })
            .collect()
    }
    let x = noise(20_011, 1, |r| (r % 16) as f32);
    same_on_all_targets(&["cumulative"], || cumulative(&x));
}

#[test]
fn a_cursor_fills_exactly_or_panics() {
    #[accel::kernels(strict)]
    fn expand(x: &[u8], out: &mut [u8], mut k: usize) -> usize {
        for &v in x {
            for copy in 0..v % 4 {
                out[k] = v;
                out[k + 1] = copy;
                k += 2;
            }
        }
        k
    }
    let x = noise(9001, 1, |r| r as u8);
    let end = 3 + x.iter().map(|&v| 2 * usize::from(v % 4)).sum::<usize>();
    assert_eq!(
        same_on_all_targets(&["expand"], || on_copy(&vec![7; end + 2], |out| expand(&x, out, 3))).1,
        end
    );
    let outcome = falls_back("expand", || on_copy(&vec![7; end - 1], |out| expand(&x, out, 3)));
    assert!(outcome.unwrap_err().starts_with("index out of bounds"));
}

#[test]
fn a_partition_whose_halves_may_meet() {
    #[accel::kernels(strict)]
    fn partition(x: &[i32], out: &mut [i32]) -> usize {
        let (mut low, mut high) = (0, out.len());
        for &v in x {
            if v < 0 {
                out[low] = v;
                low += 1;
            } else {
                high -= 1;
                out[high] = v;
            }
        }
        low
    }
    let x = noise(9001, 1, |r| r as i32);
    same_on_all_targets(&["partition"], || on_copy(&x, |out| partition(&x, out)));
    falls_back("partition", || on_copy(&x[..8000], |out| partition(&x, out))).unwrap();
}

#[test]
fn conditional_pushes_and_filters() {
    type Piles = (Vec<usize>, Vec<(u8, i32)>, Vec<Option<i32>>);
    #[accel::kernels(strict)]
    fn sort_out(x: &[i32], floor: i32) -> Piles {
        let (mut high, mut low) = (vec![42], Vec::new());
        for (i, &v) in x.iter().enumerate() {
            if v >= floor {
                high.push(i);
                continue;
            }
            low.push((1, v));
            if v % 2 == 0 {
                low.push((2, v));
            }
        }
        let halves = x
            .iter()
            .filter_map(|&v| {
                if v < floor { Some(if v % 2 == 0 { Some(v / 2) } else { None }) } else { None }
            })
            .collect();
        (high, low, halves)
    }
    for (n, floor) in [(1, 0), (2049, -2000), (2049, 2000), (20_011, 300)] {
        let x = noise(n, 1, |r| r as i32 % 1000);
        same_on_all_targets(&["sort_out"], || sort_out(&x, floor));
    }
}

#[test]
fn what_only_looks_like_a_scan() {
    #[accel::kernels]
    fn lookalikes(x: &mut [u32], out: &mut [u32]) -> (usize, usize, u32) {
        let (mut kept, mut at, mut level) = (0, 0, 0);
        for i in 0..x.len() {
            out[at] = x[i];
            at += (x[i] & 1) as usize;
        }
        for i in 0..x.len() {
            if x[i] > 9 {
                x[kept] = x[i];
                kept += 1;
            }
        }
        for i in 0..x.len() {
            level += if level < 500 { x[i] } else { 0 };
            x[i] = level;
        }
        (kept, at, level)
    }
    let x = noise(5000, 1, |r| r % 20);
    same_wherever_it_runs(|| on_copy(&x, |out| on_copy(&x, |x| lookalikes(x, out))));
}

#[test]
fn a_running_parity() {
    #[accel::kernels(strict)]
    fn parities(bits: &[bool], out: &mut [bool]) {
        let mut parity = true;
        for i in 0..bits.len() {
            parity ^= bits[i];
            out[i] = parity;
        }
    }
    let bits = noise(5000, 1, |r| r % 3 == 0);
    same_on_all_targets(&["parities"], || on_copy(&bits, |out| parities(&bits, out)));
}

#[test]
fn a_conditional_push_leaves_room_only_for_what_it_added() {
    #[accel::kernels(strict)]
    fn rare(values: &[u32], found: &mut Vec<u32>) -> Vec<u32> {
        for &value in values {
            if value % 1000 == 0 {
                found.push(value);
            }
        }
        values.iter().copied().filter(|value| value % 1000 == 1).collect()
    }
    let values: Vec<u32> = (0..50_000).collect();
    // The profile is on, so under `seq` and `auto` too a launch is prepared, and then declined.
    for target in [Target::Seq, Target::Auto, Target::Cpu, Target::Gpu] {
        for (before, most) in [(0, 100), (8, 100), (300, 300)] {
            let mut found = Vec::with_capacity(before);
            let address = found.as_ptr();
            let collected = observe(target, || rare(&values, &mut found)).0;
            assert!(before < 50 || found.as_ptr() == address, "{target:?} moved it");
            assert_eq!((found.len(), collected.len()), (50, 50));
            assert!(
                (before..=most).contains(&found.capacity()),
                "{target:?}: {}",
                found.capacity()
            );
            assert!(collected.capacity() <= 100, "{target:?}: {}", collected.capacity());
        }
    }
}
