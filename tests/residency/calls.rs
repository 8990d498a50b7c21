//! An annotated function is the data region of those that it calls.

use crate::support::{as_written, observe};
use crate::{N, SIZE, bump, checksum, moved, ramp, step};
use accel::Target;
use std::panic::{AssertUnwindSafe, catch_unwind};

mod sealed {
    #[derive(Debug, PartialEq)]
    pub struct Field {
        u: Vec<u32>,
        gains: Vec<u32>,
        log: Vec<u32>,
        scale: u32,
    }

    #[accel::kernels]
    impl Field {
        pub fn new() -> Self {
            Self { u: crate::ramp(1), gains: crate::ramp(2), log: Vec::new(), scale: 3 }
        }

        pub fn scale(&self) -> u32 {
            self.scale
        }

        pub fn amplify(&mut self, by: u32) {
            let Self { u, gains, .. } = self;
            for i in 0..u.len() {
                u[i] = u[i].wrapping_mul(by) ^ gains[i];
            }
        }

        pub fn note(&mut self) {
            self.log.push(crate::checksum(&self.u));
        }

        pub fn median(&self) -> u32 {
            let mut sorted = std::collections::BinaryHeap::<u32>::new();
            sorted.extend(&self.u);
            sorted.into_sorted_vec()[crate::N / 2]
        }
    }
}

#[test]
fn private_fields_go_up_once() {
    #[accel::kernels]
    fn drive(field: &mut sealed::Field) -> u32 {
        for _ in 0..5 {
            field.amplify(field.scale());
            field.note();
        }
        field.median()
    }
    let run = || {
        let mut field = sealed::Field::new();
        (drive(&mut field), field)
    };
    assert_eq!(moved(&["amplify", "checksum"], run), [2 * SIZE, SIZE + 5 * 8]);
}

#[test]
fn sub_slices_share_their_array() {
    #[accel::kernels]
    fn run(all: &mut [u32]) -> u32 {
        bump(all);
        for part in 0..4 {
            bump(&mut all[part * 250..][..200]);
        }
        let (low, high) = all.split_at_mut(N / 2);
        step(low, high);
        checksum(&all[7..])
    }
    let run = || {
        let mut all = ramp(1);
        (run(&mut all), all)
    };
    assert_eq!(moved(&["bump", "step", "checksum"], run), [SIZE, SIZE + 8]);
}

#[test]
fn parts_that_were_written_apart_are_read_together() {
    #[accel::kernels]
    fn run(all: &mut Vec<u32>) -> [u32; 2] {
        bump(&mut all[..600]);
        bump(&mut all[400..900]);
        let first = checksum(all);
        bump(all);
        bump(&mut all[..600]);
        [first, checksum(&all[500..])]
    }
    moved(&["bump"], || {
        let mut all = ramp(1);
        (run(&mut all), all)
    });
}

fn plain_sum(values: &[u32]) -> u64 {
    values.iter().map(|&value| u64::from(value)).sum()
}

#[test]
fn host_code_in_a_callee_sees_a_shared_slice_that_is_newer_on_the_device() {
    #[accel::kernels]
    fn inspect(values: &[u32]) -> u64 {
        let tail = &values[3..];
        plain_sum(tail) + u64::from(checksum(values))
    }
    #[accel::kernels]
    fn longer<'a>(a: &'a [u32], b: &'a [u32]) -> &'a [u32] {
        if a.len() > b.len() { a } else { b }
    }
    #[accel::kernels]
    fn run() -> [u64; 4] {
        let mut all = ramp(1);
        bump(&mut all);
        let seen = [inspect(&all), inspect(&all[5..50])];
        bump(&mut all);
        let borrowed = plain_sum(longer(&all, &[]));
        bump(&mut all);
        let captured = || plain_sum(&all);
        [seen[0], seen[1], borrowed, captured()]
    }
    moved(&["bump", "checksum"], run);
}

#[test]
fn a_fault_in_a_callee_is_replayed_on_current_data() {
    #[accel::kernels]
    fn look_up(indices: &[u32], out: &mut [u32]) {
        for i in 0..out.len() {
            out[i] = [1, 2, 3][indices[i] as usize];
        }
    }
    #[accel::kernels]
    fn run(indices: &mut Vec<u32>) {
        let mut out = vec![0; N];
        bump(indices);
        look_up(indices, &mut out);
    }
    let run = || {
        let mut indices = vec![0; N];
        indices[77] = 4;
        let panic = catch_unwind(AssertUnwindSafe(|| run(&mut indices))).unwrap_err();
        (panic.downcast::<String>().unwrap(), indices)
    };
    let (outcome, profile) = observe(Target::Gpu, run);
    assert_eq!(outcome, as_written(run));
    assert!(outcome.0.ends_with("the index is 13") && profile.of("bump").runs.gpu == 1);
}

#[test]
fn a_callee_may_recurse_repoint_or_be_called_by_its_own_argument() {
    #[accel::kernels]
    fn deep(mut values: &mut [u32], depth: usize) -> usize {
        bump(values);
        if depth > 0 {
            values = &mut values[100..];
            deep(values, depth - 1);
        }
        values[0] as usize % 3
    }
    fn aside() -> usize {
        deep(&mut ramp(5), 1)
    }
    #[accel::kernels]
    fn run() -> Vec<u32> {
        let mut all = ramp(1);
        bump(&mut all);
        deep(&mut all, aside() + 1);
        bump(&mut all);
        all
    }
    moved(&["bump"], run);
}

#[test]
fn a_borrow_that_is_not_followed_ends_before_its_lender_is_used() {
    fn middle(values: &mut Vec<u32>) -> &mut [u32] {
        &mut values[100..900]
    }
    #[accel::kernels]
    fn run() -> (u32, Vec<u32>) {
        let mut all = ramp(1);
        bump(&mut all);
        let part = middle(&mut all);
        bump(part);
        bump(part);
        (checksum(&all), all)
    }
    moved(&["bump", "checksum"], run);
}
