//! Arrays stay on the device between a function's loops, and host code sees current values.

use crate::noise;
use crate::support::{as_written, observe, same_on_all_targets};
use accel::Target;
use std::fmt::Debug;

const N: usize = 1000;

/// Gives how many arrays of `N` words went up and came down.
#[track_caller]
fn transfers<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) -> (u64, u64) {
    same_on_all_targets(&[function], &run);
    let counts = observe(Target::Gpu, run).1.of(function);
    (counts.bytes_to_device / (4 * N as u64), counts.bytes_to_host / (4 * N as u64))
}

#[test]
fn a_time_loop_with_a_swap_moves_each_array_once() {
    #[accel::kernels]
    fn smooth(u: &mut Vec<u32>, next: &mut Vec<u32>, steps: usize) {
        for _ in 0..steps {
            let n = u.len();
            for i in 1..n - 1 {
                next[i] = u[i - 1] / 2 + u[i + 1] / 2;
            }
            std::mem::swap(u, next);
        }
    }
    let run = || {
        let (mut u, mut next) = (noise(N, |r| r), vec![3; N]);
        smooth(&mut u, &mut next, 9);
        (u, next)
    };
    // All but the ends of `u` comes back in each, and only the ends of `next` go up.
    assert_eq!(transfers("smooth", run), (1, 1));
}

#[test]
fn overwritten_arrays_do_not_go_up_and_dead_ones_do_not_come_down() {
    #[accel::kernels]
    fn pipeline(out: &mut [u32], input: &[u32]) {
        let mut scratch = vec![0; input.len()];
        for i in 0..input.len() {
            scratch[i] = !input[i];
        }
        for i in 0..out.len() {
            out[i] = scratch[out.len() - 1 - i];
        }
    }
    let run = || {
        let mut out = vec![0; N];
        pipeline(&mut out, &noise(N, |r| r));
        out
    };
    assert_eq!(transfers("pipeline", run), (1, 1));
}

struct Rod {
    heat: Vec<u32>,
    spare: Vec<u32>,
    steps: u32,
}

#[accel::kernels]
impl Rod {
    fn advance(&mut self) {
        while self.steps < 5 {
            for i in 0..self.heat.len() {
                self.spare[i] = self.heat[i] / 2 + self.steps;
            }
            core::mem::swap(&mut self.heat, &mut self.spare);
            self.steps += 1;
        }
    }
}

#[test]
fn fields_stay_while_the_host_uses_others() {
    let run = || {
        let mut rod = Rod { heat: noise(N, |r| r), spare: vec![0; N], steps: 0 };
        rod.advance();
        (rod.heat, rod.spare)
    };
    assert_eq!(transfers("advance", run), (1, 2));
}

#[test]
fn every_kind_of_host_use_sees_current_values() {
    macro_rules! first {
        ($array:expr) => {
            $array[0]
        };
    }
    #[accel::kernels]
    fn meddle(a: &mut Vec<u32>, log: &mut Vec<String>) -> Option<u32> {
        for round in 0..8 {
            for x in a.iter_mut() {
                *x = x.wrapping_mul(3) ^ 1;
            }
            match round {
                0 => a[1] = 5,
                1 => log.push(format!("{a:?}")),
                2 => a.push(first!(a)),
                3 if a[0] != 0 => a.reverse(),
                4 => log.extend((0..2).map(|k| a[k].to_string())),
                5 => {
                    let tail = &mut a[10..];
                    for x in tail.iter_mut() {
                        *x /= 2;
                    }
                }
                6 => *a = a.iter().map(|x| x >> 1).collect(),
                _ => log.last().filter(|line| line.is_empty()).map(drop)?,
            }
        }
        None
    }
    same_on_all_targets(&["meddle"], || {
        let (mut a, mut log) = (noise(N, |r| r), Vec::new());
        (meddle(&mut a, &mut log), a, log)
    });
}

#[test]
fn a_slice_may_bound_a_loop_that_writes_what_it_borrows() {
    #[accel::kernels(strict)]
    fn clear_front(a: &mut [u32]) -> u32 {
        let (front, mut bits) = (&a[..N / 2], 0);
        for x in front {
            bits ^= x;
        }
        for i in 0..front.len() {
            a[i] = 0;
        }
        bits
    }
    same_on_all_targets(&["clear_front"], || {
        let mut a = noise(N, |r| r);
        (clear_front(&mut a), a)
    });
}

#[test]
fn one_statement_may_end_a_borrow_and_then_use_its_lender() {
    #[accel::kernels(strict)]
    fn carry(a: &mut [u32]) {
        let (front, back): (&mut [u32], &mut [u32]) = a.split_at_mut(N / 2);
        for x in front.iter_mut() {
            *x /= 2;
        }
        a[0] = back[0];
    }
    same_on_all_targets(&["carry"], || {
        let mut a = noise(N, |r| r);
        carry(&mut a);
        a
    });
}

#[test]
fn results_come_back_when_host_code_panics() {
    #[accel::kernels]
    fn interrupted(a: &mut [u32], fails: bool) {
        for x in a.iter_mut() {
            *x = !*x;
        }
        assert!(!fails);
    }
    let run = || {
        let mut a = noise(N, |r| r);
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| interrupted(&mut a, true)))
            .unwrap_err();
        a
    };
    assert_eq!(same_on_all_targets(&["interrupted"], run), as_written(|| noise(N, |r| !r)));
}
