//! Arrays that do not fit on the device, long work, and `gpu_if`.

use crate::child::isolated;
use crate::support::{as_written, observe, same_on_all_targets};
use accel::Target;

const CAP: [(&str, &str); 1] = [("ACCEL_DEVICE_MEMORY", "256K")];
/// Of `u32`, four times the cap.
const N: usize = 1 << 18;

fn ramp() -> Vec<u32> {
    (0..N as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect()
}

#[test]
fn a_map_a_sum_and_a_stencil_are_streamed() {
    #[accel::kernels(strict)]
    fn streamed(u: &mut [u32], next: &mut [u8], table: &[u32], w: usize) -> u32 {
        u.iter_mut().for_each(|x| *x ^= table[*x as usize & 15]);
        for y in 1..u.len() / w - 1 {
            for x in 1..w - 1 {
                let i = y * w + x;
                next[i] = (u[i - w] ^ u[i + w] >> 9 ^ u[i - 1] >> 17) as u8;
            }
        }
        (0..u.len()).fold(0u32, |sum, i| sum.wrapping_add(u[i] ^ u32::from(next[i])))
    }
    isolated(&CAP, || {
        same_on_all_targets(&["streamed"], || {
            let (mut u, mut next) = (ramp(), vec![7; N]);
            (streamed(&mut u, &mut next, &ramp()[..16], 511), u, next)
        });
    });
}

#[test]
fn accesses_that_allow_no_blocks_run_on_rayon() {
    #[accel::kernels(strict)]
    fn gather(from: &[u32]) -> Vec<u32> {
        from.iter().map(|&x| from[x as usize % N]).collect()
    }
    isolated(&CAP, || {
        let (result, profile) = observe(Target::Gpu, || gather(&ramp()));
        assert!(result == as_written(|| gather(&ramp())));
        assert!(profile.of("gather").fell_back_because("allow no blocks"), "{profile:?}");
    });
}

#[test]
fn a_fault_in_a_late_block_is_the_loops_own_panic() {
    #[accel::kernels(strict)]
    fn invert(from: &[u32]) -> Vec<u32> {
        from.iter().map(|x| u32::MAX / x).collect()
    }
    isolated(&CAP, || {
        let mut from = vec![3; N];
        from[N - 9] = 0;
        let (panic, profile) = observe(Target::Gpu, || std::panic::catch_unwind(|| invert(&from)));
        assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"attempt to divide by zero"));
        assert!(profile.of("invert").bytes_to_host > 0);
    });
}

#[test]
fn work_of_unknown_length_is_cut_into_pieces() {
    #[accel::kernels(strict)]
    fn halvings(count: u32) -> (Vec<u32>, u32) {
        fn steps(start: u32) -> u32 {
            let (mut left, mut steps) = (start, 0u32);
            while left % 2 == 1 {
                (left, steps) = (left / 2, steps.wrapping_add(1));
            }
            steps
        }
        (
            (0..count).map(steps).collect(),
            (0..count).fold(0u32, |sum, i| sum.wrapping_add(steps(i))),
        )
    }
    let (_, profile) = observe(Target::Gpu, || halvings(1 << 20));
    assert!(profile.of("halvings").bytes_to_host > (4 << 20) + 8, "each piece has a total");
    same_on_all_targets(&["halvings"], || halvings(1 << 20));
}

#[test]
fn gpu_if_replaces_the_cost_model() {
    #[accel::kernels]
    fn negate(values: &mut [u32], least: usize) {
        #[accel(gpu_if(values.len() >= least))]
        for value in values.iter_mut() {
            *value = !*value;
        }
    }
    let mut values = ramp();
    let (_, unwanted) = observe(Target::Auto, || negate(&mut values, N + 1));
    assert!(unwanted.of("negate").fell_back_because("`gpu_if` is false"));
    let wanted = observe(Target::Auto, || negate(&mut values[..2], 1)).1.of("negate");
    assert!(wanted.runs.gpu == 1 || wanted.fell_back_because("no hardware GPU"), "{wanted:?}");
    assert_eq!(values[1..3], [ramp()[1], !ramp()[2]]);
}
