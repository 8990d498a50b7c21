//! Both targets give the answers of the loop as written.

use accel_runtime::generated::{self, Mirror, Type, Value};
use accel_runtime::{Target, devices, with_target};

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, floats, grid, sum};
use crate::support::*;

#[test]
fn a_map_at_awkward_sizes() {
    for target in BOTH {
        let function = function(axpy::kernel());
        for length in [1, 3, 255, 256, 257, 65_537, 300_001] {
            let mut y = multiples(length, 1);
            assert!(with_target(target, || axpy::call(function, 3, &multiples(length, 2), &mut y)));
            assert!(y == multiples(length, 7), "{length} elements on {target:?}");
        }
        assert_ran(function, target, 7);
    }
}

#[test]
fn a_nest_with_a_run_time_stride() {
    for target in BOTH {
        let function = function(grid::kernel());
        for shape @ [h, _, stride] in [[1, 900, 900], [900, 1, 2], [37, 41, 41], [3, 70, 75]] {
            let mut out = vec![9; h * stride];
            let run = || grid::run(function, shape, &mut Mirror::new().attach_mut(&mut out));
            assert!(with_target(target, run));
            assert_eq!(out, grid::plain(shape, vec![9; h * stride]));
        }
        assert_ran(function, target, 4);
    }
}

#[test]
fn reductions_over_bytes_fold_into_their_seeds() {
    for target in BOTH {
        let function = function(sum::kernel());
        for length in [1, 2, 63, 1001, 600_003] {
            let bytes: Vec<u8> = (0..length).map(|i| (i % 251 + 1) as u8).collect();
            let expected: i32 = bytes.iter().map(|&byte| i32::from(byte)).sum();
            let (total, tenths) = with_target(target, || sum::call(function, -5, &bytes)).unwrap();
            assert_eq!(total, expected - 5);
            assert!((tenths * 10.0 / expected as f32 - 1.0).abs() < 1e-3, "{tenths}");
        }
        assert_ran(function, target, 5);
    }
}

macro_rules! floats_have_rusts_bits {
    ($name:ident, $float:ty, $element:expr) => {
        #[test]
        fn $name() {
            let special = [[1e30, 1.0], [0.0, 1.0], [<$float>::INFINITY, 1.0]];
            let ordinary = (1..200).map(|i| [1.0 + 1.0 / i as $float, 1.1]);
            let mut groups: Vec<[$float; 4]> =
                special.into_iter().chain(ordinary).map(|[a, b]| [a, b, 0.0, 0.0]).collect();
            let expected: Vec<_> = groups.iter().copied().map(floats::expressions).collect();

            let function = function(floats::kernel($element));
            let mut hold = Mirror::new().attach_mut(groups.as_flattened_mut());
            with_target(Target::Gpu, || launch(function, &mut [], &mut [hold.held()]));
            drop(hold);
            assert_ran(function, Target::Gpu, 1);
            // Printing tells every value apart, and makes all NaNs alike.
            for (got, expected) in groups.iter().zip(expected) {
                assert_eq!(format!("{got:?}"), format!("{expected:?}"));
            }
        }
    };
}
floats_have_rusts_bits!(f32_operations_are_not_rewritten, f32, Type::F32);
floats_have_rusts_bits!(f64_operations_are_not_rewritten, f64, Type::F64);

#[test]
fn an_empty_loop_is_no_run_even_if_a_requirement_fails() {
    let function = function(grid::kernel());
    let run = || grid::run(function, [5, 0, 0], &mut Mirror::new().attach_mut(&mut [0u32; 0]));
    assert!(!with_target(Target::Gpu, run));
    assert_eq!(profile(function).runs, [0, 0, 0]);
}

#[test]
fn a_failed_requirement_runs_as_written() {
    let function = function(grid::kernel());
    let run = || grid::run(function, [2, 5, 4], &mut Mirror::new().attach_mut(&mut [0u32; 20]));
    assert!(!with_target(Target::Gpu, run));
    assert_fell_back(function, [0, 0, 1], "the rows overlap");
}

#[test]
fn arguments_that_the_kernel_was_not_made_for_run_as_written() {
    let function = function(axpy::kernel());
    let mut x = Mirror::new().attach(&[1u32]);
    with_target(Target::Cpu, || {
        assert!(!axpy::run(function, 1, 1, &mut x, &mut Mirror::new().attach_mut(&mut [1i32])));
        assert_fell_back(function, [0, 0, 1], "`y` does not hold `u32`");
        assert!(!axpy::run(function, 1, 1, &mut x, &mut Mirror::new().attach(&[1u32])));
        assert!(!axpy::run(function, 1, 1, &mut x, &mut Mirror::new().idle()));
        assert_fell_back(
            function,
            [0, 0, 3],
            "\"count\":2,\"ran\":\"seq\",\"reason\":\"`y` was not",
        );

        let scalars = &mut [Value::of(&1usize), Value::of("text")];
        assert!(!launch(function, scalars, &mut [x.held(), Mirror::new().idle().held()]));
        assert_fell_back(function, [0, 0, 4], "`a` does not hold `u32`");

        // SAFETY: the kernel does not run.
        let ran = unsafe { generated::launch(function, 0, 1.0, || Some("cfg"), &mut [], &mut []) };
        assert!(!ran);
        assert_fell_back(function, [0, 0, 5], "cfg");
    });
}

#[test]
fn values_keep_their_type_and_sign() {
    assert_eq!(Value::of(&-2i8).bits(), -2i64 as u64);
    assert_eq!(Value::of(&u16::MAX).bits(), 65535);
    assert!(Value::of(&-2i32).is(Type::I32, 0xffff_fffe));
    assert!(Value::of(&true).is(Type::Bool, 3));
    assert!(!Value::of(&2u64).is(Type::Usize, 2));
    let (mut same, mut other) = (0f64, 0u64);
    Value::of(&1.5f64).store(&mut same);
    Value::of(&1.5f64).store(&mut other);
    assert_eq!((same, other), (1.5, 0));
}

/// `scripts/test` runs this one by name, to learn whether to install a driver.
#[test]
fn there_is_an_adapter() {
    assert!(!devices().is_empty(), "these tests need an adapter; scripts/test installs one");
}

#[test]
fn devices_are_numbered_best_first() {
    let devices = devices();
    assert!(devices.is_sorted_by_key(|device| device.kind));
    assert!(devices.iter().enumerate().all(|(index, device)| device.index == index));
}
