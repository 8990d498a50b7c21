//! Arrays move only when they must, and the host never sees stale contents.

use accel::Target;

use crate::assert_runs;
use crate::kernels::multiples;
use crate::support::observe;

const N: usize = 1000;
const SIZE: u64 = 4 * N as u64;

/// Gives the bytes that went up and came down, in a call of `launches` kernels on the GPU.
#[track_caller]
fn transfers(function: &str, launches: u64, run: impl FnOnce()) -> [u64; 2] {
    let counts = observe(Target::Gpu, run).1.of(function);
    assert_runs(&counts, [launches, 0, 0]);
    [counts.bytes_to_device, counts.bytes_to_host]
}

#[test]
fn a_time_loop_of_many_batches_moves_each_array_once_each_way() {
    #[accel::kernels]
    fn leapfrog(u: &mut Vec<u32>, next: &mut Vec<u32>, steps: u32) {
        for step in 0..steps {
            for i in 0..u.len() {
                next[i] = next[i].wrapping_add(u[i].wrapping_mul(step));
            }
            std::mem::swap(u, next);
        }
    }
    let (mut u, mut next) = (multiples(N, 1), vec![0; N]);
    assert_eq!(transfers("leapfrog", 700, || leapfrog(&mut u, &mut next, 700)), [2 * SIZE; 2]);
    let step = |(u, next): (u32, u32), step| (next.wrapping_add(u.wrapping_mul(step)), u);
    let factors = (0..700).fold((1, 0), step);
    assert_eq!((u, next), (multiples(N, factors.0), multiples(N, factors.1)));
}

#[test]
fn only_the_rounds_in_which_the_host_uses_an_array_move_it() {
    #[accel::kernels]
    fn triple(words: &mut [u32], meddle: impl Fn(&mut [u32])) {
        for round in 0..4 {
            for word in words.iter_mut() {
                *word = word.wrapping_mul(3);
            }
            if round == 1 {
                meddle(words);
            }
        }
    }
    let mut words = multiples(N, 1);
    let meddle = |words: &mut [u32]| {
        assert_eq!(words, multiples(N, 9));
        words.copy_from_slice(&multiples(N, 10));
    };
    assert_eq!(transfers("triple", 4, || triple(&mut words, meddle)), [2 * SIZE; 2]);
    assert_eq!(words, multiples(N, 90));
}

#[test]
fn only_a_wholly_overwritten_array_skips_its_upload() {
    #[accel::kernels(strict)]
    fn number(out: &mut [u32], height: usize, width: usize, stride: usize) {
        for y in 0..height {
            for x in 0..width {
                out[y * stride + x] = (y * stride + x) as u32;
            }
        }
    }
    for (height, width) in [(10, 100), (10, 99), (9, 100)] {
        let mut out = vec![7; N];
        let moved = transfers("number", 1, || number(&mut out, height, width, 100));
        let expected = |i: usize| if i / 100 < height && i % 100 < width { i as u32 } else { 7 };
        assert_eq!(out, (0..N).map(expected).collect::<Vec<_>>());
        if height * width == N {
            assert_eq!(moved, [0, SIZE]);
        }
    }
}
