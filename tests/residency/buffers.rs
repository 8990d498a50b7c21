//! Every spelling of double buffering, and `Vec`s that are made on the device.

use crate::{N, SIZE, bump, checksum, moved, ramp, step};
use std::mem::swap;

/// Each case leaves its result in `u` after six steps, with a second buffer of its own.
macro_rules! once_each_way {
    ($($name:ident $others:expr),*) => {$(
        #[test]
        fn $name() {
            let run = || { let mut u = ramp(1); cases::$name(&mut u); u };
            assert_eq!(moved(&[$others], run), [SIZE, SIZE]);
        }
    )*};
}

once_each_way!(swapped "step", tuple "step", parity "parity", references "references", two_sweeps "step",
    copy_loop "copy_loop", cloned "cloned", collected "collected", returned "stepped", rotated "step");

#[accel::kernels]
mod cases {
    use super::*;

    pub fn swapped(u: &mut Vec<u32>) {
        let mut next = vec![0; u.len()];
        for _ in 0..6 {
            step(u, &mut next);
            swap(u, &mut next);
        }
    }

    pub fn tuple(out: &mut Vec<u32>) {
        let (mut u, mut next) = (std::mem::take(out), vec![0; N]);
        for _ in 0..6 {
            step(&u, &mut next);
            (u, next) = (next, u);
        }
        *out = u;
    }

    pub fn parity(u: &mut [u32]) {
        let mut other = vec![7; N];
        for turn in 0..6 {
            let (from, to) =
                if turn % 2 == 0 { (&u[..], &mut other[..]) } else { (&other[..], &mut u[..]) };
            for i in 0..N {
                to[i] = from[i] ^ from[N - 1 - i] >> 1;
            }
        }
    }

    pub fn references(u: &mut [u32]) {
        let mut other = vec![0; N];
        let (mut from, mut to) = (u, other.as_mut_slice());
        for _ in 0..6 {
            for i in 0..N {
                to[i] = from[i] ^ from[N - 1 - i] >> 1;
            }
            swap(&mut from, &mut to);
        }
    }

    pub fn two_sweeps(u: &mut [u32]) {
        let mut other = vec![0; N];
        for _ in 0..3 {
            step(u, &mut other);
            step(&other, u);
        }
    }

    pub fn copy_loop(u: &mut [u32]) {
        let mut next = vec![0; N];
        for _ in 0..6 {
            for i in 1..N {
                next[i] = u[i] ^ u[i - 1] >> 1;
            }
            u.copy_from_slice(&next);
        }
    }

    pub fn cloned(u: &mut Vec<u32>) {
        u.iter_mut().for_each(|x| *x ^= 5);
        for _ in 0..6 {
            let old = u.clone();
            for i in 1..N {
                u[i] = old[i] ^ old[i - 1] >> 1;
            }
        }
    }

    pub fn collected(u: &mut Vec<u32>) {
        for _ in 0..6 {
            *u = (0..N).map(|i| u[i] ^ u[N - 1 - i] >> 1).collect();
        }
    }

    fn stepped(u: &[u32]) -> Vec<u32> {
        let mut next = vec![9; u.len()];
        for i in 0..u.len() {
            next[i] ^= u[i] ^ u[i / 2] >> 1;
        }
        next
    }

    pub fn returned(u: &mut Vec<u32>) {
        for _ in 0..6 {
            *u = stepped(u);
        }
    }

    pub fn rotated(out: &mut Vec<u32>) {
        let mut u = std::mem::take(out);
        let mut next = vec![0; N];
        for _ in 0..6 {
            step(&u, &mut next);
            let old = u;
            u = next;
            next = old;
        }
        *out = u;
    }
}

#[test]
fn a_filled_temporary_never_crosses_the_bus() {
    #[accel::kernels]
    fn run(value: u32) -> u32 {
        let mut all = vec![value; N + 1];
        bump(&mut all);
        // Keeps the calls from being fused.
        std::hint::black_box(());
        checksum(&all)
    }
    for value in [0, 0x0102_0304] {
        assert_eq!(moved(&["bump", "checksum"], || run(value)), [0, 8]);
    }
}

#[test]
fn a_new_vec_at_an_old_address_is_uploaded() {
    #[accel::kernels]
    fn run() -> Vec<u32> {
        let (mut sums, mut values) = (Vec::new(), Vec::new());
        for seed in 0..4 {
            drop(values);
            values = ramp(seed);
            sums.push(checksum(&values[1..]));
            let inner = ramp(seed + 9);
            sums.push(checksum(&inner[1..]));
        }
        sums
    }
    moved(&["checksum"], run);
}
