//! Buffers that lie in one array or `Vec`, and are chosen by the parity of the step.

use crate::{N, SIZE, checksum, moved, ramp, step};

#[accel::kernels]
mod cases {
    use super::*;

    pub fn split(buffers: &mut [Vec<u32>]) {
        for turn in 0..6 {
            let (a, b) = buffers.split_at_mut(1);
            let (from, to) = if turn % 2 == 0 { (&a[0], &mut b[0]) } else { (&b[0], &mut a[0]) };
            step(from, to);
        }
    }

    pub fn pattern(buffers: &mut [Vec<u32>; 2]) {
        for turn in 0..6 {
            let [a, b] = &mut *buffers;
            let (from, to) = if turn % 2 == 0 { (a, b) } else { (b, a) };
            step(from, to);
        }
    }

    pub fn indexed(buffers: &mut [Vec<u32>; 2]) {
        for turn in 0..6 {
            for i in 1..N - 1 {
                buffers[1 - turn % 2][i] = buffers[turn % 2][i - 1] ^ buffers[turn % 2][i + 1] >> 1;
            }
        }
    }

    pub fn halves(both: &mut [u32]) {
        for turn in 0..6 {
            let (a, b) = both.split_at_mut(N);
            if turn % 2 == 0 { step(a, b) } else { step(b, a) }
        }
    }

    fn renew(buffer: &mut Vec<u32>) {
        *buffer = buffer.iter().map(|x| x ^ 9).collect();
    }

    /// Uses the buffers one by one and all together, in turn.
    pub fn mixed(buffers: &mut [Vec<u32>; 2]) -> Vec<u32> {
        let mut seen = Vec::new();
        for turn in 0..4 {
            let [a, b] = &mut *buffers;
            step(a, b);
            step(b, a);
            renew(a);
            seen.push(buffers[1][turn]);
            buffers[0][turn] = 5;
            seen.push(checksum(&buffers[0]));
            for row in 0..2 {
                for i in 0..N {
                    buffers[row][i] ^= i as u32;
                }
            }
            let last = &mut buffers[turn % 2];
            last[7] ^= last[8];
            seen.push(checksum(last));
        }
        seen
    }
}

fn with<R>(run: impl Fn(&mut [Vec<u32>; 2]) -> R) -> impl Fn() -> (R, [Vec<u32>; 2]) {
    move || {
        let mut buffers = [ramp(1), ramp(2)];
        (run(&mut buffers), buffers)
    }
}

#[test]
fn each_buffer_crosses_the_bus_once_each_way_at_most() {
    assert_eq!(moved(&["step"], with(|buffers| cases::split(buffers))), [SIZE, 2 * SIZE]);
    assert_eq!(moved(&["step"], with(cases::pattern)), [SIZE, 2 * SIZE]);
    let halves = || {
        let mut both = [ramp(1), ramp(2)].concat();
        cases::halves(&mut both);
        both
    };
    assert_eq!(moved(&["step"], halves), [SIZE, 2 * SIZE]);
    // The lengths of the rows go up too, and each launch sends back its status.
    let bytes = moved(&["indexed"], with(cases::indexed));
    assert!(bytes.iter().all(|&bytes| bytes < 2 * SIZE + 100), "{bytes:?}");
}

#[test]
fn a_buffer_and_the_array_that_holds_it_agree() {
    moved(&["step", "renew", "mixed", "checksum"], with(cases::mixed));
}
