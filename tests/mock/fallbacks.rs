//! Steps down from the GPU: to blocks, to rayon, and to the loop as written.

use std::panic::{AssertUnwindSafe, catch_unwind};

use accel::__private::mock::Event::{Compile, Copy, Dispatch, Download, Open, Upload};
use accel::__private::mock::{Flaw, Mock, Setup};
use accel::{Array, Target, with_target};

use crate::support::observe;
use crate::{BYTES, N, assert_runs, ramp, traffic};

macro_rules! triple {
    ($name:ident) => {
        #[accel::kernels(strict)]
        fn $name(values: &mut [u32]) {
            for value in values.iter_mut() {
                *value = value.wrapping_mul(3);
            }
        }
    };
}

fn times(factor: u32, length: usize) -> Vec<u32> {
    ramp(length).iter().map(|value| value * factor).collect()
}

fn flawed(flaw: Flaw) -> Setup {
    Setup { flaw: Some(flaw), ..Setup::default() }
}

#[test]
fn a_rejected_shader_is_compiled_once_and_nothing_moves() {
    triple!(rejected);
    Mock::with(flawed(Flaw::RejectsShaders), |mock| {
        let mut values = ramp(N);
        let ((), profile) = observe(Target::Gpu, || (0..2).for_each(|_| rejected(&mut values)));
        assert_runs(&profile, "rejected", [0, 2, 0], "did not compile");
        assert_eq!((mock.events(), values), (vec![Open, Compile], times(9, N)));
    });
}

#[test]
fn a_shader_that_fails_its_spot_check_never_runs_on_the_users_data() {
    triple!(miscompiled);
    Mock::with(Setup { has_spot_checks: true, ..flawed(Flaw::DropsStores) }, |mock| {
        let mut values = ramp(N);
        let ((), profile) = observe(Target::Gpu, || miscompiled(&mut values));
        assert_runs(&profile, "miscompiled", [0, 1, 0], "got a sample");
        mock.events();
        with_target(Target::Gpu, || miscompiled(&mut values));
        assert_eq!((mock.events(), values), (vec![], times(9, N)));
    });
}

#[test]
fn an_array_that_is_too_large_goes_through_in_blocks() {
    triple!(streamed);
    Mock::with(Setup { largest_binding: BYTES as u64 / 2, ..Setup::default() }, |mock| {
        let mut values = ramp(N);
        let ((), profile) = observe(Target::Gpu, || streamed(&mut values));
        assert_runs(&profile, "streamed", [1, 0, 0], "");
        // The second block goes up while the first runs.
        let (up, run, down) =
            (|| Upload(0..BYTES / 2), || Dispatch(N as u64 / 2), || Download(0..BYTES / 2));
        assert_eq!(traffic(mock), [up(), run(), up(), down(), run(), down()]);
        assert_eq!(values, times(3, N));
    });
}

#[test]
fn rayon_takes_over_from_the_block_in_which_the_device_is_lost() {
    triple!(cut_off);
    Mock::with(
        Setup { largest_binding: BYTES as u64 / 4, ..flawed(Flaw::LostInDispatch(2)) },
        |mock| {
            let mut values = ramp(N);
            let ((), profile) = observe(Target::Gpu, || cut_off(&mut values));
            assert_runs(&profile, "cut_off", [0, 1, 0], "it was lost");
            assert_eq!(
                traffic(mock).iter().filter(|event| matches!(event, Download(_))).count(),
                2
            );
            assert_eq!(values, times(3, N));
        },
    );
}

#[test]
fn with_no_room_and_no_blocks_rayon_runs_and_nothing_moves() {
    #[accel::kernels(strict)]
    fn gather(to: &mut [u32], from: &[u32]) {
        for i in 0..to.len() {
            to[i] = from[(to[i] % 1000) as usize];
        }
    }
    Mock::with(Setup { memory: BYTES as u64 / 2, ..Setup::default() }, |mock| {
        let mut to = times(2, N);
        let ((), profile) = observe(Target::Gpu, || gather(&mut to, &times(3, N)));
        assert_runs(&profile, "gather", [0, 1, 0], "does not fit");
        assert_eq!((traffic(mock), &to[..3]), (vec![], &[0, 6, 12][..]));
    });
}

#[test]
fn a_fault_restores_what_only_the_device_had_and_the_loop_runs_as_written() {
    #[accel::kernels(strict)]
    fn divide(values: &mut Array<u32>) {
        for i in 0..values.len() {
            values[i] = 64 / values[i];
        }
    }
    Mock::with(Setup::default(), |mock| {
        let mut values = Array::from(vec![2; N]);
        values[2] = 128;
        with_target(Target::Gpu, || divide(&mut values));
        mock.events();
        let (outcome, profile) =
            observe(Target::Gpu, || catch_unwind(AssertUnwindSafe(|| divide(&mut values))));
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"attempt to divide by zero"));
        assert_runs(&profile, "divide", [0, 0, 1], "may panic");
        assert_eq!(traffic(mock)[..2], [Copy(BYTES), Dispatch(N as u64)]);
        assert_eq!(values[..4], [2, 2, 0, 32]);
    });
}

#[test]
fn results_that_are_lost_with_the_device_are_never_read() {
    #[accel::kernels(strict)]
    fn doomed(values: &mut Array<u32>) {
        for i in 0..values.len() {
            values[i] ^= 1;
        }
    }
    Mock::with(Setup::default(), |_| {
        let mut values = Array::from(ramp(N));
        with_target(Target::Gpu, || doomed(&mut values));
        accel::__private::destroy_device();
        let panic = catch_unwind(|| values[0]).unwrap_err();
        let expected =
            "accel: the results of `doomed` were lost on the GPU: the device failed: it was lost";
        assert_eq!(panic.downcast_ref::<String>().unwrap(), expected);
    });
}
