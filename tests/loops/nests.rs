//! Which loops of a nest run in parallel, and the checks that a launch makes.

use crate::noise;
use crate::support::{as_written, observe, same_on_all_targets};
use accel::Target;

#[accel::kernels]
fn stamp(a: &mut [u32], stride: usize, width: usize, height: usize) {
    for y in 0..height {
        for x in 0..width {
            a[y * stride + x] = a[y * stride + x].wrapping_mul(31) ^ y as u32;
        }
    }
}

#[accel::kernels]
fn shift(a: &mut [u32], from: usize, count: usize) {
    for i in 0..count {
        a[i] = a[i + from] / 2;
    }
}

fn changed(change: impl Fn(&mut [u32])) -> Vec<u32> {
    let mut a = noise(5000, |r| r);
    change(&mut a);
    a
}

#[test]
fn run_time_strides_and_offsets_are_checked_at_launch() {
    same_on_all_targets(&["stamp"], || changed(|a| stamp(a, 70, 70, 61)));
    same_on_all_targets(&["stamp"], || changed(|a| stamp(a, 73, 70, 61)));
    same_on_all_targets(&["shift"], || changed(|a| shift(a, 2000, 2000)));
    same_on_all_targets(&["shift"], || changed(|a| shift(a, 1999, 2000)));
}

#[test]
fn overlapping_iterations_run_as_written_and_say_why() {
    #[accel::kernels(strict)]
    fn spread(a: &mut [u32], to: usize, n: usize) {
        for i in 0..n {
            a[i + to] = a[i] / 2;
        }
    }
    let run = || (changed(|a| stamp(a, 69, 70, 61)), changed(|a| spread(a, 1999, 2000)));
    for target in [Target::Cpu, Target::Gpu] {
        let (result, profile) = observe(target, run);
        assert_eq!(result, as_written(run));
        // Each row of `stamp` is then a launch of its own.
        for (counts, inner) in [(profile.of("stamp"), 61), (profile.of("spread"), 0)] {
            assert_eq!((counts.runs.gpu + counts.runs.cpu, counts.runs.seq), (inner, 1));
            assert!(counts.fell_back_because("may write"), "{counts:?}");
        }
    }
}

#[test]
fn the_parallel_loop_is_found_inside_or_outside_a_serial_one() {
    #[accel::kernels(strict)]
    fn sweep(a: &mut [u32], w: usize, h: usize) {
        for y in 1..h {
            #[accel(parallel)]
            for x in 0..w {
                a[y * w + x] ^= a[(y - 1) * w + x] >> 1;
            }
        }
        #[accel(parallel)]
        for y in 0..h {
            for x in 1..w {
                a[y * w + x] ^= a[y * w + x - 1] >> 1;
            }
        }
    }
    let run = || changed(|a| sweep(a, 101, 13));
    same_on_all_targets(&["sweep"], run);
    assert_eq!(observe(Target::Gpu, run).1.of("sweep").runs.gpu, 2);
}

#[test]
fn three_levels_of_nested_arrays_are_one_launch() {
    #[accel::kernels(strict)]
    fn label(cells: &mut [[[i32; 5]; 7]]) {
        for z in 0..cells.len() {
            for y in 1..=6 {
                #[accel(parallel)]
                for x in -2..3 {
                    cells[z][y][(x + 2) as usize] = x * 100 + (y * z) as i32;
                }
            }
        }
    }
    same_on_all_targets(&["label"], || {
        let mut cells = vec![[[9; 5]; 7]; 33];
        label(&mut cells);
        cells
    });
}

#[test]
fn bounds_with_side_effects_are_evaluated_once() {
    #[accel::kernels(strict)]
    fn fill(a: &mut [u32], ends: &mut Vec<usize>) {
        for i in ends.pop().unwrap()..ends.pop().unwrap() {
            a[i] = 1;
        }
    }
    let result = same_on_all_targets(&["fill"], || {
        let (mut a, mut ends) = ([0; 5], vec![9, 4, 2]);
        fill(&mut a, &mut ends);
        (a, ends)
    });
    assert_eq!(result, ([0, 0, 1, 1, 0], vec![9]));
}

#[test]
fn seq_keeps_a_loop_in_order() {
    #[accel::kernels(strict)]
    fn ordered(a: &mut [u32]) {
        #[accel(seq)]
        for x in a.iter_mut() {
            *x = 2;
        }
    }
    let (a, profile) = observe(Target::Gpu, || changed(ordered));
    assert_eq!((a, profile.of("ordered")), (vec![2; 5000], Default::default()));
}
