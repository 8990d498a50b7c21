//! Host code in which an array could come back too early, too late, or not at all.

use crate::support::{as_written, observe};
use crate::{N, bump, checksum, ramp};
use accel::Target;
use std::collections::VecDeque;
use std::fmt::Debug;
use std::ops::{Range, SubAssign};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The kernels may belong to any function.
#[track_caller]
pub fn same<R: PartialEq + Debug>(kernels: &str, run: impl Fn() -> R) {
    let (found, profile) = observe(Target::Gpu, &run);
    assert_eq!(found, as_written(&run));
    assert!(profile.of(kernels).runs.gpu > 0, "{profile:?}");
}

fn on_host(values: &[u32]) -> u32 {
    values[1] ^ values[7]
}

fn head(values: &mut [u32]) -> &mut [u32] {
    &mut values[..N / 2]
}

#[accel::kernels(strict)]
fn bumped(values: &mut [u32]) -> usize {
    values.iter_mut().for_each(|value| *value = value.wrapping_mul(5) ^ 1);
    1
}

#[test]
fn a_later_condition_sees_what_an_earlier_one_launched() {
    #[accel::kernels]
    fn run(a: &mut [u32]) -> [u32; 3] {
        let mut seen = [0; 3];
        if bumped(a) == 0 {
            return seen;
        } else if let Some(last) = a.last_mut() {
            seen[0] = std::mem::replace(last, 100);
        }
        let before = on_host(a);
        match bumped(a) {
            1 if on_host(a) != before => seen[1] = 1,
            _ => {}
        }
        seen[2] = checksum(a);
        seen
    }
    same("bumped", || run(&mut ramp(1)));
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Pair {
    x: u32,
    y: u32,
}

impl SubAssign<u32> for Pair {
    fn sub_assign(&mut self, other: u32) {
        self.x = self.x.wrapping_sub(other);
    }
}

fn pairs() -> Vec<Pair> {
    ramp(1).into_iter().map(|x| Pair { x, y: x / 3 }).collect()
}

#[accel::kernels(strict)]
fn mixed(pairs: &[Pair]) -> u32 {
    pairs.iter().fold(0, |all, pair| all ^ pair.x)
}

#[test]
fn a_launch_between_an_index_and_its_store() {
    #[accel::kernels(strict)]
    fn pick(rows: &[[u32; 2]]) -> usize {
        rows.iter().fold(0, |all, row| all ^ row[0] ^ row[1]) as usize % 2
    }
    #[accel::kernels]
    fn run(pairs: &mut [Pair], rows: &mut [[u32; 2]]) -> (u32, usize) {
        pairs[0] -= mixed(pairs);
        rows[0][pick(rows)] = 1;
        (mixed(pairs), pick(rows))
    }
    same("mixed", || run(&mut pairs(), &mut [[0; 2]; N]));
}

#[test]
fn fields_of_a_slice_s_items_can_be_borrowed_at_once() {
    #[accel::kernels]
    fn run(pairs: &mut [Pair]) -> u32 {
        let before = mixed(pairs);
        let first = &mut pairs[0].x;
        *first ^= pairs[1].y;
        std::mem::swap(&mut pairs[1].x, &mut pairs[2].y);
        mixed(pairs) - before.min(1)
    }
    same("mixed", || run(&mut pairs()));
}

#[test]
fn an_index_of_unknown_type_may_be_a_range() {
    #[accel::kernels]
    fn run(a: &mut [u32], mut parts: VecDeque<Range<usize>>) -> u32 {
        bump(a);
        let part = parts.pop_front().unwrap();
        let first = on_host(&a[part]);
        while let Some(part) = parts.pop_front() {
            a[part].fill(3);
        }
        first ^ checksum(a)
    }
    same("bump", || run(&mut ramp(1), [5..20, 30..90].into()));
}

#[test]
fn a_shared_slice_that_only_the_loop_as_written_reads() {
    #[accel::kernels]
    fn find(keys: &[u32], values: &[u32]) -> u32 {
        for i in 0..keys.len() {
            if keys[i] == 0 {
                return values[i];
            }
        }
        0
    }
    #[accel::kernels]
    fn run(values: &mut [u32], keys: &[u32]) -> u32 {
        bump(values);
        find(keys, values)
    }
    same("bump", || run(&mut ramp(1), &ramp(0)));
}

#[test]
fn type_parameters_that_are_no_scalars() {
    struct Wrapper<T>(T);
    #[accel::kernels]
    fn flip<T>(a: &mut Wrapper<T>, b: &mut Wrapper<T>) {
        std::mem::swap(a, b);
    }
    #[accel::kernels]
    fn duplicate<T: Copy>(from: &[T], to: &mut [T]) -> Vec<T> {
        for i in 0..to.len() {
            to[i] = from[i];
        }
        from.to_vec()
    }
    #[accel::kernels]
    fn run(from: &mut [Pair], to: &mut [Pair]) -> (Vec<Pair>, [u32; 2]) {
        let (mut a, mut b) = (Wrapper([1; N]), Wrapper([10; N]));
        bump(&mut a.0);
        flip(&mut a, &mut b);
        from.iter_mut().for_each(|pair| pair.x ^= 1);
        let copy = duplicate(from, to);
        (copy, [a.0[5], b.0[5]])
    }
    same("bump", || run(&mut pairs(), &mut pairs()));
}

#[test]
fn destructors_and_lenders_see_what_a_dropped_vec_held() {
    static DROPPED: AtomicU32 = AtomicU32::new(0);
    struct Counted(u32);
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPPED.fetch_add(self.0, Relaxed);
        }
    }
    #[accel::kernels]
    fn run(vec: &mut Vec<Counted>, array: &mut accel::Array<Counted>, views: &mut Vec<&mut [u32]>) {
        vec.iter_mut().for_each(|item| item.0 += 1);
        *vec = Vec::new();
        for i in 0..array.len() {
            array[i].0 += 2;
        }
        for i in 0..views.len() {
            for j in 0..10 {
                views[i][j] ^= 1;
            }
        }
        *views = Vec::new();
    }
    same("run", || {
        let (items, mut lender) = (|| (0..99).map(Counted), ramp(1));
        run(&mut items().collect(), &mut items().collect(), &mut lender.chunks_mut(10).collect());
        (DROPPED.swap(0, Relaxed), lender)
    });
}

#[test]
fn what_a_macro_borrows_or_defines() {
    macro_rules! getter {
        ($name:ident) => {
            fn $name(&self) -> u32 {
                self.0[0]
            }
        };
    }
    struct Field(Vec<u32>);
    #[accel::kernels]
    impl Field {
        getter!(first);

        fn run(&mut self, a: &mut [u32]) -> [u32; 2] {
            macro_rules! current {
                () => {
                    head(a)
                };
            }
            let part: &mut [u32] = current!();
            bump(part);
            bump(&mut self.0);
            [on_host(a), self.first()]
        }
    }
    same("bump", || Field(ramp(1)).run(&mut ramp(2)));
}

#[test]
fn an_alias_that_outlives_the_borrower_it_was_made_from() {
    #[accel::kernels]
    fn run(a: &mut [u32], is_local: bool) -> [u32; 2] {
        let (mut b, mut c) = (ramp(2), ramp(3));
        let mut chosen = &mut a[..];
        if is_local {
            let borrower = head(&mut b);
            chosen = borrower;
        }
        bump(chosen);
        let part = {
            let borrower = head(&mut c);
            &mut borrower[..16]
        };
        bump(part);
        [on_host(&b), on_host(&c)]
    }
    same("bump", || run(&mut ramp(1), true));
}

#[test]
#[deny(unreachable_code)]
fn a_block_s_value_may_come_before_a_statement_that_cfg_removes() {
    #[accel::kernels]
    fn run(values: &mut [u32]) -> u32 {
        bump(values);
        #[cfg(test)]
        {
            values[1]
        }
        #[cfg(not(test))]
        {
            values[2]
        }
    }
    same("bump", || run(&mut ramp(1)));
}
