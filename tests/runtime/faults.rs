//! Faults of the program and of the device end in the right answer or in a panic.

use accel::__private::destroy_device;
use accel::{Target, devices};

use crate::child::isolated;
use crate::kernels::{axpy, check_axpy, multiples};
use crate::support::{as_written, observe, on_gpu};
use crate::{BOTH, assert_contains, assert_fell_back, assert_ran, panic_message};

/// The old contents of `links` decide where it panics, so a fault must restore them.
#[accel::kernels]
fn follow(links: &mut [u32], table: &[u32], steps: u32) {
    #[accel(seq)]
    for _ in 0..steps {
        for link in links.iter_mut() {
            *link = table[*link as usize];
        }
    }
}

#[test]
fn a_fault_restores_the_array_wherever_it_is() {
    let table: Vec<u32> = (1..=10).collect();
    for earlier in [0, 2] {
        let run = || {
            let mut links = vec![0; 400_000];
            links[200_000] = 10 - earlier as u32;
            (panic_message(|| follow(&mut links, &table, 3)), links)
        };
        let expected = as_written(run);
        for (target, runs) in [(Target::Gpu, [earlier, 0, 1]), (Target::Cpu, [0, earlier, 1])] {
            let (found, profile) = observe(target, run);
            assert!(found == expected, "on {target:?}");
            assert_fell_back(&profile.of("follow"), runs, "may panic");
        }
    }
}

#[test]
fn a_checked_kernel_that_does_not_fault_keeps_its_results() {
    for target in BOTH {
        let mut links = [0, 1, 2];
        let ((), profile) = observe(target, || follow(&mut links, &[1, 2, 3, 4, 5], 3));
        assert_eq!(links, [3, 4, 5]);
        assert_ran(&profile.of("follow"), target, 3);
    }
}

#[test]
fn an_empty_array_can_be_bound() {
    let (message, profile) = observe(Target::Gpu, || panic_message(|| axpy(&mut [1, 2], 1, &[])));
    assert_eq!(message, "index out of bounds: the len is 0 but the index is 0");
    assert_fell_back(&profile.of("axpy"), [0, 0, 1], "may panic");
}

#[accel::kernels(strict)]
fn add_up(mut total: i32, bytes: &[u8]) -> i32 {
    for &byte in bytes {
        total += byte as i32;
    }
    total
}

#[test]
#[cfg(debug_assertions)]
fn a_seed_that_overflows_is_a_fault() {
    for target in BOTH {
        let (message, profile) = observe(target, || panic_message(|| _ = add_up(i32::MAX, &[1])));
        assert_eq!(message, "attempt to add with overflow");
        assert_fell_back(&profile.of("add_up"), [0, 0, 1], "may panic");
    }
}

#[test]
fn a_long_loop_is_right_even_where_the_adapter_cuts_it_short() {
    #[accel::kernels(strict)]
    fn spin(values: &mut [u32], trips: u32) {
        // Leaves the only current copy on the device.
        for value in values.iter_mut() {
            *value = !*value;
        }
        std::hint::black_box(());
        for value in values.iter_mut() {
            for _ in 0..trips {
                *value = value.wrapping_mul(5).wrapping_add(1);
            }
        }
    }
    let run = || {
        let mut values = multiples(8, 1);
        // More trips than lavapipe makes before Mesa 26.
        spin(&mut values, 100_000);
        values
    };
    let (values, profile) = observe(Target::Gpu, run);
    assert_eq!(values, as_written(run));
    let counts = profile.of("spin");
    if counts.runs.gpu != 2 {
        assert_fell_back(&counts, [1, 1, 0], "left a long loop early");
        assert!(devices().iter().any(|device| device.name.contains("llvmpipe")));
    }
}

#[test]
fn a_kernel_with_no_shader_runs_on_rayon() {
    #[accel::kernels(exact)]
    fn grow(values: &mut [f64]) {
        for value in values.iter_mut() {
            *value = value.exp();
        }
    }
    let mut values = [0.0, f64::NEG_INFINITY];
    let ((), profile) = observe(Target::Gpu, || grow(&mut values));
    assert_eq!(values, [1.0, 0.0]);
    assert_fell_back(
        &profile.of("grow"),
        [0, 1, 0],
        "`exact` keeps functions such as `sin` off the GPU",
    );
}

#[accel::kernels(strict)]
fn invert_and_then(words: &mut [u32], then: fn()) {
    for word in words.iter_mut() {
        *word = !*word;
    }
    then();
}

#[test]
fn results_that_were_only_on_a_lost_device_are_a_panic() {
    isolated(&[], || {
        let run = || panic_message(|| invert_and_then(&mut [0; 50], destroy_device));
        assert_contains(&on_gpu("invert_and_then", run), "were lost on the GPU: the device failed");
    });
}

#[test]
fn lost_results_do_not_abort_a_thread_that_is_panicking() {
    fn fail() {
        destroy_device();
        panic!("the first panic");
    }
    isolated(&[], || {
        let run = || panic_message(|| invert_and_then(&mut [0; 50], fail));
        assert_eq!(on_gpu("invert_and_then", run), "the first panic");
    });
}

#[test]
fn results_that_the_host_has_read_survive_a_lost_device() {
    #[accel::kernels]
    fn triple_twice(words: &mut [u32], between: fn(&[u32])) {
        for word in words.iter_mut() {
            *word = word.wrapping_mul(3);
        }
        between(&*words);
        for word in words.iter_mut() {
            *word = word.wrapping_mul(3);
        }
    }
    fn lose_the_device(_: &[u32]) {
        destroy_device();
        // A loss shows only when something waits for the device.
        assert_eq!(add_up(0, &[1]), 1);
    }
    isolated(&[], || {
        let mut words = multiples(50, 1);
        let ((), profile) = observe(Target::Gpu, || triple_twice(&mut words, lose_the_device));
        assert_eq!(words, multiples(50, 9));
        assert_fell_back(&profile.of("triple_twice"), [1, 1, 0], "the device failed");
    });
}

#[test]
fn calls_after_the_loss_of_the_device_run_on_rayon() {
    isolated(&[], || {
        let ((), profile) = observe(Target::Gpu, || {
            assert_eq!(add_up(0, &[1, 2]), 3);
            destroy_device();
            assert_eq!(add_up(0, &[3, 4]), 7);
            check_axpy(50, 1);
        });
        assert_fell_back(&profile.of("add_up"), [1, 1, 0], "the device failed");
        assert_fell_back(&profile.of("axpy"), [0, 1, 0], "the device failed");
    });
}
