//! Kernels over raw pointers, which take only the memory that the loop as written would.

#![expect(unsafe_op_in_unsafe_fn, reason = "as code from C is written")]

use crate::support::{as_written, observe, same_on_all_targets};
use crate::{N, SIZE, bump, moved, ramp};
use accel::Target;

#[accel::kernels(strict)]
unsafe fn blend(from: *const u32, to: *mut u32, rows: i32, width: i32, pitch: i32) {
    for y in 0..rows {
        let row = to.offset((y * pitch) as isize);
        for x in 0..width {
            let pair = from.add((y * width + x) as usize);
            *row.offset(x as isize) ^= pair.read() >> 1 ^ *pair.add(1);
        }
    }
}

#[test]
fn pointers_reach_as_far_as_the_loop_surely_does() {
    let run = || {
        let (from, mut to) = (ramp(1), ramp(2));
        // SAFETY: both have more than 900 items.
        unsafe { blend(from.as_ptr(), to.as_mut_ptr(), 30, 30, 30) };
        to
    };
    assert_eq!(moved(&["blend"], run)[0], 4 * (901 + 900));
    // SAFETY: it touches nothing.
    observe(Target::Gpu, || unsafe { blend(std::ptr::null(), std::ptr::null_mut(), 900, 0, 30) });
}

#[test]
fn overlaps_gaps_and_guarded_accesses_run_as_written() {
    #[accel::kernels]
    unsafe fn beyond(from: *const u32, to: &mut [u32]) {
        for i in 0..to.len() {
            to[i] = to[i].wrapping_add(*from.add(i));
            if to[i] % 2 == 1 {
                to[i] ^= *from.add(i + 1);
            }
        }
    }
    let run = || {
        let (from, mut to) = (ramp(1), ramp(2));
        let mut sums = vec![1 ^ from[N - 2] & 1; N - 1];
        let (own, other) = (to.as_mut_ptr(), from.as_ptr());
        // SAFETY: all stay within the `Vec`s.
        unsafe {
            blend(own, own.add(2), 30, 30, 30);
            blend(other, own, 30, 20, 30);
            beyond(other, &mut sums);
        }
        (to, sums)
    };
    for target in [Target::Cpu, Target::Gpu] {
        let (answer, profile) = observe(target, run);
        let runs = profile.of("blend").runs;
        assert_eq!((answer, runs.cpu + runs.gpu), (as_written(run), 0));
        assert!(profile.of("blend").fell_back_because("leave gaps"), "{profile:?}");
    }
}

#[test]
fn a_pointer_may_lead_to_an_array_that_is_on_the_device() {
    struct Cursor(*const u32);
    impl Cursor {
        fn at(&self, index: usize) -> u32 {
            // SAFETY: the test keeps the `Vec`, which is long enough.
            unsafe { *self.0.add(index) }
        }
    }
    #[accel::kernels]
    fn total(values: &mut Vec<u32>, cursor: &Cursor) -> u32 {
        bump(values);
        let mut all = 0;
        for i in 0..N {
            all ^= cursor.at(i);
        }
        all
    }
    let run = || {
        let values = &mut ramp(1);
        let cursor = Cursor(values.as_ptr());
        total(values, &cursor)
    };
    assert_eq!(moved(&["bump", "total"], run)[0], 2 * SIZE);
    #[accel::kernels(strict)]
    fn inside(values: &mut [u32]) {
        // SAFETY: each chunk has four.
        values.chunks_exact_mut(4).for_each(|four| unsafe { *four.as_mut_ptr().add(3) ^= 7 });
    }
    same_on_all_targets(&["inside"], || {
        let mut values = ramp(1);
        inside(&mut values);
        values
    });
}

#[test]
fn pointers_may_walk_and_their_loops_count_by_hand() {
    #[accel::kernels(strict)]
    unsafe fn walk(mut from: *const u32, mut to: *mut u32, first: usize, n: usize) -> *mut u32 {
        let mut i = first;
        while i < n {
            *to.add(i) ^= *from.add(i) / 2;
            i += 1;
        }
        for _ in first..n {
            *to ^= *from;
            (from, to) = (from.add(2), to.add(1));
        }
        to
    }
    #[accel::kernels(strict)]
    unsafe fn rows(from: *const u32, width: usize, to: &mut [u32]) {
        for y in 0..to.len() {
            let mut at = from.add(y * width);
            for _ in 0..width {
                to[y] ^= *at;
                at = at.add(1);
            }
        }
    }
    same_on_all_targets(&["walk", "rows"], || {
        let (from, mut to) = (ramp(1), ramp(2));
        // SAFETY: both have more than 900 items.
        let moved = unsafe {
            rows(from.as_ptr(), 30, &mut to[..30]);
            let start = to.as_mut_ptr();
            walk(from.as_ptr(), start, 7, 450).offset_from(start)
        };
        (to, moved)
    });
    // SAFETY: it touches nothing.
    observe(Target::Gpu, || unsafe {
        walk(std::ptr::null(), std::ptr::null_mut(), usize::MAX, 900)
    });
}
