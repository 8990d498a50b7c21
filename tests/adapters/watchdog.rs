//! No submission outlasts the watchdog of a GPU that drives a display.

use crate::child::under;
use crate::support::Runs;
use crate::{assert_on_gpu, assert_on_rayon, right_answer};

const WATCHDOG: &str = "watchdog=200000";
const TOO_LONG: &str = "too long for one GPU thread";

#[test]
fn long_iterations_of_a_known_length_run_in_pieces_or_on_rayon() {
    #[accel::kernels(strict)]
    fn stir(states: &mut [u32], rounds: u32) {
        for state in states.iter_mut() {
            for round in 0..rounds {
                *state = (*state ^ round).wrapping_mul(77) ^ (*state >> 9);
            }
        }
    }
    let run = |length, rounds| {
        let mut states: Vec<u32> = (0..length).collect();
        stir(&mut states, rounds);
        states
    };
    under(WATCHDOG, || {
        assert_on_gpu(right_answer("stir", || run(1000, 1000)));
        assert_on_rayon(right_answer("stir", || run(300, 50_000)), TOO_LONG);
    });
}

#[test]
fn a_length_that_the_host_does_not_estimate_is_counted() {
    #[accel::kernels(strict)]
    fn advance(states: &mut [u32], time: f32, step: f32) {
        for state in states.iter_mut() {
            for round in 0..(time / step) as u32 {
                *state = (*state ^ round).wrapping_mul(77) ^ (*state >> 9);
            }
        }
    }
    let run = |step| {
        let mut states: Vec<u32> = (0..50).collect();
        advance(&mut states, 1.0, step);
        states
    };
    under(WATCHDOG, || {
        assert_on_gpu(right_answer("advance", || run(1e-3)));
        assert_on_rayon(right_answer("advance", || run(2e-5)), TOO_LONG);
    });
}

#[test]
fn a_thread_that_exceeds_its_budget_gets_a_larger_one_or_leaves_the_launch_to_rayon() {
    // The first loop leaves `states` newer on the device, so an attempt has to be undone there.
    #[accel::kernels(strict)]
    fn churn(states: &mut [u32], rounds: &[u32]) {
        for state in states.iter_mut() {
            *state ^= 9;
        }
        for i in (0..rounds.len()).rev() {
            let (mut left, mut state) = (rounds[i], states[i]);
            while left != 0 {
                state = (state ^ left).wrapping_mul(77) ^ (state >> 9);
                left = left.wrapping_sub(1);
            }
            states[i] = state;
        }
    }
    let run = |longest| {
        let (mut states, mut rounds): (Vec<u32>, _) = ((0..8000).collect(), vec![3; 8000]);
        rounds[5000] = longest;
        churn(&mut states, &rounds);
        states
    };
    under(WATCHDOG, || {
        let counts = right_answer("churn", || run(9000));
        assert_eq!(counts.runs, Runs { gpu: 2, cpu: 0, seq: 0 }, "{counts:#?}");
        // The second attempt needs `rounds` no second time, and `states` is restored on the device.
        assert_eq!(counts.bytes_to_device, 2 * 4 * 8000);
        let counts = right_answer("churn", || run(50_000));
        assert_eq!(counts.runs, Runs { gpu: 1, cpu: 1, seq: 0 }, "{counts:#?}");
        assert!(counts.fell_back_because(TOO_LONG), "{counts:#?}");
    });
}
