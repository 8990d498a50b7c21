//! Less usual ways to count, to index and to call.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy};

fn start() -> Vec<i32> {
    noise(600, 1, |bits| bits as i32 >> 20)
}

#[test]
fn a_block_by_its_length() {
    #[accel::kernels(strict)]
    fn number(a: &mut [i32], [end, n, size]: [usize; 3]) {
        for first in (0..end).step_by(size) {
            for i in first..first + size.min(n.wrapping_sub(first)) {
                a[i] += first as i32;
            }
        }
    }
    same_on_all_targets(&["number"], || on_copy(&start(), |a| number(a, [590, 590, 32])));
    falls_back("number", || on_copy(&start(), |a| number(a, [500, 300, 32]))).unwrap();
}

#[test]
fn chains_by_their_paths() {
    #[accel::kernels(strict)]
    fn by_paths(a: &mut [i32]) -> (Vec<u8>, i32) {
        Iterator::for_each(a.iter_mut(), |value| *value = value.abs());
        let bytes = Vec::from_iter(a.iter().map(|&value| value as u8));
        (bytes, std::iter::Iterator::sum(Iterator::map(a.iter(), |value| value / 2)))
    }
    same_on_all_targets(&["by_paths"], || on_copy(&start(), by_paths));
}

#[test]
fn a_trait_that_is_only_named_iterator() {
    trait Iterator: Sized {
        fn for_each(self, _: impl FnMut(&mut i32)) {}
    }
    impl Iterator for std::slice::IterMut<'_, i32> {}
    #[accel::kernels]
    fn idle(a: &mut [i32]) {
        Iterator::for_each(a.iter_mut(), |value| *value = 0);
    }
    assert_eq!(same_on_all_targets(&[], || on_copy(&start(), idle)).0, start());
}

#[test]
fn colours_by_an_exclusive_or() {
    #[accel::kernels(strict)]
    fn sweep(u: &mut [i32], w: usize, colour: usize) {
        for y in 1..u.len() / w - 1 {
            for x in 1..w - 1 {
                if (x ^ y) & 1 == colour {
                    u[y * w + x] = u[y * w + x - 1] + u[(y - 1) * w + x] - u[(y + 1) * w + x];
                }
            }
        }
    }
    same_on_all_targets(&["sweep"], || on_copy(&start(), |u| sweep(u, 30, 1)));
}

#[test]
fn three_fields_a_key() {
    #[accel::kernels(strict)]
    fn summarise(fields: &mut [i32], keys: &[usize], x: &[i32]) {
        for (key, &x) in keys.iter().zip(x) {
            let at = key.wrapping_mul(3);
            fields[at] += x;
            fields[at + 1] = fields[at + 1].min(x);
            fields[at + 2] = fields[at + 2].max(x);
        }
    }
    let mut keys = noise(600, 2, |bits| bits as usize % 9);
    let run = |keys: &[usize]| on_copy(&[0; 30], |fields| summarise(fields, keys, &start()));
    same_on_all_targets(&["summarise"], || run(&keys));
    // Three times this is 1.
    keys[300] = usize::MAX / 3 * 2 + 1;
    falls_back("summarise", || run(&keys)).unwrap();
}

#[test]
fn countdowns() {
    #[accel::kernels(strict)]
    fn down(a: &mut [i32], mut n: usize, mut left: u32) -> (usize, u32) {
        while let Some(i) = n.checked_sub(2) {
            a[i] += 1;
            n = i;
        }
        let mut next: usize = 0;
        loop {
            let before = left;
            left = left.wrapping_sub(1);
            if before == 0 {
                break;
            }
            let at = next;
            next = next.wrapping_add(1);
            a[at] = a[at].min(9);
        }
        (n, left)
    }
    same_on_all_targets(&["down"], || on_copy(&start(), |a| down(a, 599, 600)));
}

#[test]
fn a_flag_that_ends_the_loop() {
    #[accel::kernels(strict)]
    fn halve(a: &mut [i32], n: usize) -> (usize, bool) {
        let (mut i, mut done) = (0, n == 0);
        while !done {
            a[i] /= 2;
            i += 1;
            done = i == n;
        }
        let (mut j, mut more) = (0, true);
        while more {
            a[j] += 1;
            j += 2;
            if j >= n {
                more = false;
            }
        }
        (i + j, done != more)
    }
    same_on_all_targets(&["halve"], || on_copy(&start(), |a| halve(a, 599)));
    falls_back("halve", || on_copy(&start(), |a| halve(a, 0))).unwrap();
}

#[test]
fn a_packed_triangle() {
    #[accel::kernels(strict)]
    fn pack(packed: &mut [i32], x: &[i32], n: usize) {
        for i in 0..n {
            for j in 0..=i {
                packed[i * (i + 1) / 2 + j] += x[i] - x[j];
            }
        }
    }
    same_on_all_targets(&["pack"], || on_copy(&start(), |packed| pack(packed, &start(), 34)));
}
