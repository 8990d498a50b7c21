//! An iteration that would never end does not hold up the panic or the exit of an earlier one.

use crate::panics::assert_panics;
use crate::support::{observe, same_on_all_targets};
use accel::Target;
use std::panic::{AssertUnwindSafe, catch_unwind};

const LENGTH: usize = 3000;

/// Ones, then the value that stops the loop, and after that only endless iterations.
fn inputs(stopping: u64, endless: u64) -> Vec<u64> {
    [vec![1; LENGTH / 3], vec![stopping], vec![endless; LENGTH / 3 * 2 - 1]].concat()
}

#[track_caller]
fn assert_panics_after_a_launch(function: &str, expected: &str, run: impl Fn()) {
    for target in [Target::Cpu, Target::Gpu] {
        let (outcome, profile) = observe(target, || catch_unwind(AssertUnwindSafe(&run)));
        assert_eq!(outcome.unwrap_err().downcast_ref::<&str>(), Some(&expected), "on {target:?}");
        assert!(profile.of(function).fell_back_because("may panic"), "{profile:?}");
    }
}

/// In an arm that is never taken, this makes each trip of a loop count for much.
fn burden(mut n: u64) -> u64 {
    for _ in 0..60 {
        for _ in 0..60 {
            n = n.wrapping_mul(n) ^ 5;
        }
    }
    n
}

/// Never ends from zero.
fn steps_to_one(mut n: u64) -> u32 {
    let mut steps = 0u32;
    while n != 1 {
        if n == u64::MAX {
            n = burden(n);
        }
        n = if n.is_multiple_of(2) { n / 2 } else { n.wrapping_mul(3).wrapping_add(1) };
        steps = steps.wrapping_add(1);
    }
    steps
}

#[test]
fn a_check_that_stands_after_the_endless_loop() {
    #[accel::kernels(strict)]
    fn rates(starts: &[u64], out: &mut [u32]) {
        for (&start, rate) in starts.iter().zip(out) {
            *rate = 1000 / (steps_to_one(start) ^ 1);
        }
    }
    assert_panics_after_a_launch("rates", "attempt to divide by zero", || {
        rates(&inputs(2, 0), &mut [0; LENGTH]);
    });
}

#[test]
fn a_cycle_of_links_after_one_that_is_out_of_bounds() {
    #[accel::kernels(strict)]
    fn depths(parents: &[u32]) -> Vec<u32> {
        let depth = |mut at: usize| {
            let mut steps = 0u32;
            while parents[at] as usize != at {
                (at, steps) = (parents[at] as usize, steps.wrapping_add(1));
            }
            steps
        };
        (0..parents.len()).map(depth).collect()
    }
    let mut parents: Vec<u32> = (0..LENGTH as u32).map(|at| at - u32::from(at % 11 > 0)).collect();
    assert_eq!(same_on_all_targets(&["depths"], || depths(&parents))[9..13], [9, 10, 0, 1]);
    (parents[5], parents[2000]) = (9999, 2001);
    assert_panics("depths", "index out of bounds: the len is 3000 but the index is 9999", || {
        depths(&parents);
    });
}

#[test]
fn counted_loops_of_a_length_from_data() {
    #[accel::kernels(strict)]
    fn hashes(counts: &[u64], out: &mut [u64]) {
        for (&count, hash) in counts.iter().zip(out) {
            let mut state = 100 / count;
            for round in 0..count {
                state = state.rotate_left(5) ^ round;
            }
            for round in 1..=count {
                state = state.rotate_left(3).wrapping_add(round);
            }
            *hash = state;
        }
    }
    let run = |counts: &[u64]| {
        let mut out = vec![0; counts.len()];
        hashes(counts, &mut out);
        out
    };
    same_on_all_targets(&["hashes"], || run(&[1, 4095, 4096, 4097, 9000]));
    assert_panics_after_a_launch("hashes", "attempt to divide by zero", || {
        run(&inputs(0, u64::MAX));
    });
}

#[test]
fn a_check_that_a_later_stage_makes() {
    #[accel::kernels(strict)]
    fn shares(starts: &[u64], out: &mut [u32]) {
        let mut total = 0u32;
        for (&start, share) in starts.iter().zip(out) {
            total = total.wrapping_add(steps_to_one(start));
            *share = 1000 / (total ^ 1);
        }
    }
    assert_panics_after_a_launch("shares", "attempt to divide by zero", || {
        shares(&inputs(2, 0), &mut [0; LENGTH]);
    });
}

#[test]
#[cfg(debug_assertions)]
fn a_sum_that_overflows_first() {
    #[accel::kernels(strict)]
    fn all_steps(starts: &[u64], mut total: u32) -> u32 {
        for &start in starts {
            total += steps_to_one(start);
        }
        total
    }
    assert_eq!(same_on_all_targets(&["all_steps"], || all_steps(&[1, 2, 27], 0)), 112);
    assert_panics_after_a_launch("all_steps", "attempt to add with overflow", || {
        all_steps(&inputs(2, 0), u32::MAX);
    });
}

#[test]
fn an_outer_loop_with_no_end_in_sight() {
    #[accel::kernels(strict)]
    fn mix(end: u64) -> u64 {
        let mut bits = 0;
        for i in 0..end {
            bits ^= 1000 / (i ^ 5);
        }
        bits
    }
    let (outcome, profile) = observe(Target::Cpu, || catch_unwind(|| mix(1 << 50)));
    assert_eq!(outcome.unwrap_err().downcast_ref::<&str>(), Some(&"attempt to divide by zero"));
    assert!(profile.of("mix").fell_back_because("may panic"), "{profile:?}");
}

#[test]
fn a_search_that_looks_past_its_exit() {
    #[accel::kernels(strict)]
    fn first_beyond(end: u32, limit: u32) -> Option<u32> {
        let is_special = |n: u64| n == u64::MAX - 1 && burden(n) == 0;
        (0..end).find(|&bits| (0..1u64 << (bits % 63)).any(is_special) || bits > limit)
    }
    for target in [Target::Cpu, Target::Gpu] {
        let (found, profile) = observe(target, || first_beyond(1000, 6));
        assert_eq!((found, profile.of("first_beyond").runs.seq), (Some(7), 1), "{profile:?}");
    }
}

#[test]
#[deny(unreachable_code)]
fn a_search_of_an_open_range() {
    #[accel::kernels(strict)]
    fn roots(squares: &[u32]) -> Vec<u32> {
        squares.iter().map(|&square| (0u32..).find(|k| k * k >= square).unwrap()).collect()
    }
    assert_eq!(same_on_all_targets(&["roots"], || roots(&[0, 9, 10])), [0, 3, 4]);
}
