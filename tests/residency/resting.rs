//! Host loops and calls that change over between their watched and their plain copies.

use crate::{N, SIZE, bump, checksum, moved, ramp, support};
use std::cell::RefCell;
use std::fmt::Debug;

/// At random, each turn of a host loop is in either copy, and each launch on any target.
#[track_caller]
fn gives<R: PartialEq + Debug>(expected: R, run: impl Fn() -> R) {
    assert_eq!(support::as_written(&run), expected);
    let (found, profile) = support::observe(accel::Target::Gpu, &run);
    assert_eq!(found, expected);
    assert!(["run", "bump", "line"].iter().any(|name| profile.of(name).runs.gpu > 0));
    for seed in 0..12 {
        let random = || accel::__private::with_random_targets(seed, &run);
        assert_eq!(support::observe(accel::Target::Auto, random).0, expected, "seed {seed}");
    }
}

/// Declares `run` with the attribute, and `plain` without.
macro_rules! both {
    (fn run $($rest:tt)*) => {
        #[accel::kernels]
        fn run $($rest)*
        fn plain $($rest)*
    };
}

#[test]
fn jumps_reach_their_loops_from_either_copy() {
    both! {
        fn run(a: &mut [u32]) -> Option<(u32, usize)> {
            let mut seen = 0;
            let found = 'outer: loop {
                'rows: for row in 0..9 {
                    for i in 0..a.len() {
                        a[i] = a[i].wrapping_mul(3) ^ 1;
                    }
                    let mut pending = vec![row, row + 1];
                    while let Some(at) = pending.pop() {
                        seen += 1;
                        match a[at] % 5 {
                            0 => continue 'rows,
                            1 => continue,
                            2 if seen > 30 => break 'outer a[at + 1],
                            3 => break,
                            _ => a[at + 2] ^= *a.get(seen)?,
                        }
                    }
                }
            };
            Some((found, seen))
        }
    }
    let with = |run: fn(&mut [u32]) -> _| {
        let mut a = ramp(1);
        (run(&mut a), a)
    };
    gives(with(plain), || with(run));
}

#[test]
fn an_iterator_is_advanced_and_dropped_as_written() {
    struct Noisy<'l>(u32, &'l RefCell<Vec<u32>>);
    impl Drop for Noisy<'_> {
        fn drop(&mut self) {
            self.1.borrow_mut().push(self.0);
        }
    }
    both! {
        fn run(a: &mut [u32], log: &RefCell<Vec<u32>>) {
            let items = (0..20).map(|number| Noisy(number, log)).collect::<Vec<_>>();
            for item in items.into_iter().take(Noisy(99, log).0 as usize) {
                for value in a.iter_mut() {
                    *value = value.rotate_left(1);
                }
                let _last = Noisy(a[3], log);
                if item.0 == 15 {
                    break;
                }
            }
            log.borrow_mut().push(a[0]);
        }
    }
    let with = |run: fn(&mut [u32], &RefCell<Vec<u32>>)| {
        let log = RefCell::default();
        run(&mut ramp(2), &log);
        log.into_inner()
    };
    gives(with(plain), || with(run));
}

#[test]
fn calls_in_the_plain_copy_see_and_leave_current_arrays() {
    #[accel::kernels]
    fn run() -> Vec<u32> {
        let (mut sums, mut turn) = (Vec::new(), 0);
        let mut a = ramp(3);
        let mut b = vec![7u32; N];
        while checksum(&a) % 64 != 65 && turn < 12 {
            bump(&mut a);
            b[turn] ^= a[turn];
            std::mem::swap(&mut a, &mut b);
            sums.push(checksum(&b));
            turn += 1;
        }
        sums
    }
    gives(support::as_written(run), run);
}

#[test]
fn a_static_or_a_stored_closure_keeps_its_loop_single() {
    #[accel::kernels]
    fn run(a: &mut [u32]) -> (u32, Vec<u32>) {
        let (mut readers, mut calls) = (Vec::new(), 0);
        for turn in 0..9 {
            bump(a);
            let value = a[turn];
            readers.push(move || value);
        }
        for turn in 0..9 {
            static CALLS: std::sync::Mutex<u32> = std::sync::Mutex::new(0);
            bump(a);
            let mut count = CALLS.lock().unwrap();
            *count = if turn == 0 { 1 } else { *count + 1 };
            calls = *count;
        }
        (calls, readers.iter().map(|read| read()).collect())
    }
    #[accel::kernels]
    fn reader(a: &[u32], at: usize) -> impl Fn() -> u32 {
        let value = a[at];
        move || value
    }
    let expected = support::as_written(|| run(&mut ramp(4)));
    assert_eq!((expected.0, reader(&[5, 6], 1)()), (9, 6));
    gives(expected, || run(&mut ramp(4)));
}

#[test]
fn a_long_loop_that_never_touches_an_array_gives_it_up_in_time() {
    #[accel::kernels]
    fn run(a: &mut [u32], turns: u32) -> u32 {
        bump(a);
        let mut state = 1u32;
        for _ in 0..turns {
            state = state.wrapping_mul(state).wrapping_add(state) | 1;
            if state == 0 {
                a[0] = 0;
            }
        }
        bump(a);
        state
    }
    let bytes = |turns| moved(&["bump"], || run(&mut ramp(5), turns));
    assert_eq!(bytes(1000), [SIZE, SIZE]);
    assert_eq!(bytes(100_000), [2 * SIZE, 2 * SIZE]);
}

#[test]
fn a_panic_in_a_small_function_keeps_its_place() {
    struct Row(Vec<u32>);
    impl std::ops::Index<usize> for Row {
        type Output = u32;
        #[accel::kernels]
        fn index(&self, at: usize) -> &u32 {
            LINE.set(std::panic::Location::caller().line());
            &self.0[at]
        }
    }
    #[accel::kernels]
    #[track_caller]
    fn line(a: &[u32]) -> u32 {
        std::panic::Location::caller().line() + a.iter().sum::<u32>()
    }
    thread_local!(static LINE: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    #[accel::kernels]
    fn run(row: &Row) -> [u32; 2] {
        [line(&row.0) - line!(), row[0] + LINE.get() - line!()]
    }
    gives([0, 0], || run(&Row(vec![0; 4])));
}
