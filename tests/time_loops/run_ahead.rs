//! Loops that wait for a result in each turn.

use std::mem::swap;

use accel::__private::{Joining, with_eager_time_loops};
use accel::Target;

use crate::support::{as_written, observe};
use crate::{noise, share};

const EARLY: &str = "ahead of the host";

/// Every turn changes all cells, so one turn too many shows.
#[accel::kernels]
fn until(u: &mut Vec<u32>, v: &mut Vec<u32>, turns: usize) -> Vec<u32> {
    let mut digests = Vec::new();
    while digests.len() < turns {
        for i in 1..u.len() - 1 {
            v[i] = u[i - 1].wrapping_mul(3).wrapping_add(u[i + 1]);
        }
        let mut digest = 0;
        for i in 1..u.len() {
            digest ^= v[i - 1].wrapping_sub(u[i]);
        }
        swap(u, v);
        digests.push(digest);
    }
    digests
}

#[test]
fn a_loop_may_end_at_any_turn_of_a_window() {
    for turns in (30..46).chain([300]) {
        let share = share("until", EARLY, || {
            let (mut u, mut v) = (noise(700, 1), noise(700, 2));
            (until(&mut u, &mut v, turns), u, v)
        });
        assert!(share > 0.5, "only {share} of {turns} turns ran ahead");
    }
}

#[test]
fn a_scalar_that_changes_is_not_taken_for_the_old_one() {
    #[accel::kernels]
    fn stirred(cells: &mut [u32]) -> Vec<u32> {
        let mut digests = Vec::new();
        for turn in 0..100u32 {
            let (key, mut digest) = (turn / 37, 0);
            for cell in cells.iter_mut() {
                *cell = cell.wrapping_mul(5) ^ key;
                digest ^= *cell;
            }
            digests.push(digest);
        }
        digests
    }
    let share = share("stirred", EARLY, || {
        let mut cells = noise(700, 1);
        (stirred(&mut cells), cells)
    });
    assert!(share > 0.5, "{share}");
}

#[test]
fn a_panic_comes_in_its_turn_and_not_at_all_after_the_end() {
    #[accel::kernels]
    fn climb(heights: &mut [u32], table: &[u32], turns: usize, sums: &mut Vec<u32>) {
        for _ in 0..turns {
            for height in heights.iter_mut() {
                *height = height.wrapping_add(1);
            }
            let mut sum = 0;
            for i in 1..heights.len() {
                sum ^= table[heights[i - 1] as usize];
            }
            sums.push(sum);
        }
    }
    // The turn after the 40th reads beyond the table.
    for turns in [39, 40, 41, 60] {
        let run = || {
            let (mut heights, mut sums) = (Vec::from_iter((0..500).map(|i| i % 10)), Vec::new());
            let climb = std::panic::AssertUnwindSafe(|| {
                climb(&mut heights, &noise(50, 1), turns, &mut sums)
            });
            let panic =
                std::panic::catch_unwind(climb).err().map(|it| it.downcast::<String>().unwrap());
            (panic, heights, sums)
        };
        let (found, profile) = observe(Target::Gpu, || with_eager_time_loops(Joining::AnyWay, run));
        assert_eq!(found.0.is_some(), turns > 40);
        assert_eq!(found, as_written(run));
        let counts = profile.of("climb");
        assert!(
            counts.schedules[EARLY] > 40 && counts.runs.seq == u64::from(turns > 40),
            "{counts:#?}"
        );
    }
}
