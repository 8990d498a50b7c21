//! Sizes at and beyond what the staging rings, a dispatch and an adapter can take.

use accel::Target;

use crate::assert_fell_back;
use crate::kernels::{axpy, follow_sparsely, multiples};
use crate::support::{observe, on_gpu};

#[test]
fn arrays_larger_than_the_staging_rings_need_several_rows_of_workgroups() {
    const N: usize = (17 << 20) + 3;
    // The period shares no factor with a chunk, so a misplaced chunk shows.
    let repeated = |factor| multiples(1009, factor).repeat(N / 1009 + 1);
    let (x, mut y) = (repeated(1), repeated(5));
    on_gpu("axpy", || axpy(&mut y, 2, &x));
    assert!(y == repeated(7));
}

#[test]
fn an_array_over_the_binding_size_gets_the_right_answer() {
    #[accel::kernels(strict)]
    fn number_from(words: &mut [u32], start: usize) {
        for i in start..words.len() {
            words[i] = i as u32;
        }
    }
    const N: u32 = (1 << 29) + 2;
    // Only its end is touched, so the rest is never paged in.
    let (mut words, start) = (vec![0; N as usize], N as usize - 3);
    observe(Target::Gpu, || number_from(&mut words, start));
    assert_eq!(words[start - 1..], [0, N - 3, N - 2, N - 1]);
}

#[test]
fn a_backup_over_the_memory_limit_runs_as_written() {
    let mut links = vec![0; 65 << 20];
    let ((), profile) = observe(Target::Cpu, || follow_sparsely(&mut links, &[7]));
    assert!(links.iter().step_by(1024).all(|&link| link == 7));
    assert_fell_back(&profile.of("follow_sparsely"), [0, 0, 1], "exceed 256 MiB");
}
