//! When a launch is refused, the loops inside get kernels of their own.

use crate::support::{as_written, observe};
use crate::{N, SIZE, bump, moved, ramp};
use accel::Target;
use std::panic::catch_unwind;

const FRAMES: usize = 4;

#[accel::kernels(strict)]
fn overlap_add(out: &mut [u32], frames: &[u32], hop: usize, width: usize) {
    for frame in 0..frames.len() / width {
        for i in 0..width {
            out[frame * hop + i] =
                out[frame * hop + i].rotate_left(1) ^ (7 / frames[frame * width + i]);
        }
    }
}

#[accel::kernels]
fn mix(frames: &[u32], hop: usize) -> Vec<u32> {
    let mut out = ramp(1);
    bump(&mut out);
    overlap_add(&mut out, frames, hop, N / FRAMES);
    bump(&mut out);
    out
}

fn frames() -> Vec<u32> {
    (0..N as u32).map(|i| 1 + i % 5).collect()
}

#[test]
fn frames_that_lie_apart_take_one_launch() {
    let run = || mix(&frames(), N / FRAMES);
    moved(&["overlap_add"], run);
    assert_eq!(observe(Target::Gpu, run).1.of("overlap_add").runs.gpu, 1);
}

#[test]
fn frames_that_overlap_take_one_each_and_stay_on_the_device() {
    let run = || mix(&frames(), 100);
    let (on_cpu, profile) = observe(Target::Cpu, run);
    assert_eq!((on_cpu, profile.of("overlap_add").runs.cpu), (as_written(run), FRAMES as u64));
    let (on_gpu, profile) = observe(Target::Gpu, run);
    let [own, others] = ["overlap_add", "bump"].map(|name| profile.of(name));
    assert_eq!((on_gpu, own.runs.gpu, own.runs.seq), (as_written(run), FRAMES as u64, 1));
    assert_eq!(own.bytes_to_device + others.bytes_to_device, 2 * SIZE);
    // Each launch that may fault also sends back its status.
    assert_eq!((own.bytes_to_host + others.bytes_to_host) / SIZE, 1);
}

#[test]
fn a_fault_in_an_inner_kernel_raises_the_users_panic() {
    let mut frames = frames();
    frames[2 * N / FRAMES + 9] = 0;
    let run = || *catch_unwind(|| mix(&frames, 100)).unwrap_err().downcast::<&str>().unwrap();
    let (message, profile) = observe(Target::Gpu, run);
    assert_eq!((message, profile.of("overlap_add").runs.gpu), ("attempt to divide by zero", 2));
}
