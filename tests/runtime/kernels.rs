//! Annotated functions that several modules use.

use accel::Target;

use crate::support::{Counts, observe};

#[accel::kernels(strict)]
pub fn axpy(y: &mut [u32], a: u32, x: &[u32]) {
    for i in 0..y.len() {
        y[i] = y[i].wrapping_add(a.wrapping_mul(x[i]));
    }
}

/// The first and last lines of the loop above.
pub const AXPY_LINES: [u32; 2] = [line!() - 6, line!() - 4];

pub fn multiples(length: usize, factor: u32) -> Vec<u32> {
    (0..length as u32).map(|i| i.wrapping_mul(factor)).collect()
}

pub fn check_axpy(length: usize, a: u32) {
    let mut y = multiples(length, 5);
    axpy(&mut y, a, &multiples(length, 1));
    assert!(y == multiples(length, 5 + a), "{length} elements");
}

/// Adds one to each word. Its estimated work grows with `weight`, but takes no time.
#[accel::kernels]
fn seemingly_heavy(words: &mut [u32], weight: usize, steps: usize) {
    #[accel(seq)]
    for _ in 0..steps {
        for word in words.iter_mut() {
            if *word == u32::MAX {
                for _ in 0..weight {
                    *word = word.wrapping_mul(*word) ^ 5;
                }
            }
            *word = word.wrapping_add(1);
        }
    }
}

/// Runs a time loop of 200 steps under `auto`, which together pay for opening a GPU.
pub fn long_time_loop() -> Counts {
    let mut words = vec![0; 20_000];
    let weight = 1000 * std::thread::available_parallelism().unwrap().get();
    let ((), profile) = observe(Target::Auto, || seemingly_heavy(&mut words, weight, 200));
    assert!(words == [200; 20_000]);
    profile.of("seemingly_heavy")
}

/// May panic, so rayon needs a backup. It spans a large array in few iterations.
#[accel::kernels(strict)]
pub fn follow_sparsely(links: &mut [u32], table: &[u32]) {
    for i in 0..links.len() / 1024 {
        links[1024 * i] = table[links[1024 * i] as usize];
    }
}
