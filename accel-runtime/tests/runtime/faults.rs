//! Faults of the program and of the device end in the right answer or in a panic.

use accel_runtime::generated::{Kernel, Mirror, Shader, Variant, destroy_device};
use accel_runtime::{Target, devices, with_target};

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, spin, sum};
use crate::support::*;

#[test]
fn a_fault_restores_the_kept_array_wherever_it_is() {
    const N: usize = 400_000;
    for (target, earlier_runs) in BOTH.into_iter().flat_map(|target| [(target, 0), (target, 2)]) {
        let (function, x, mut y) = (function(axpy::kernel()), multiples(N, 1), multiples(N, 1));
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        with_target(target, || {
            (0..earlier_runs).for_each(|_| assert!(axpy::run(function, N, 1, &mut x, &mut held)));
            assert!(!axpy::run(function, N + 1, 100, &mut x, &mut held));
            assert_eq!(sum::call(crate::support::function(sum::kernel()), 0, &[2]).unwrap().0, 2);
        });
        held.release();
        assert!(y == multiples(N, 1 + earlier_runs), "{target:?}");
        assert_eq!(profile(function).runs[2], 1);
        assert_contains(&profile(function).reasons, "may panic");
    }
}

#[test]
fn a_checked_kernel_that_does_not_fault_keeps_its_results() {
    for target in BOTH {
        let function = function(Kernel { proved: axpy::kernel().checked, ..axpy::kernel() });
        let (x, mut y) = (multiples(99, 1), vec![0; 99]);
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        for _ in 0..3 {
            assert!(with_target(target, || axpy::run(function, 99, 1, &mut x, &mut held)));
        }
        drop(held);
        assert_eq!(y, multiples(99, 3));
        assert_ran(function, target, 3);
    }
}

#[test]
fn an_empty_array_can_be_bound() {
    let function = function(axpy::kernel());
    assert!(!with_target(Target::Gpu, || axpy::call(function, 1, &[], &mut [1, 2])));
    assert_fell_back(function, [0, 0, 1], "may panic");
    assert_eq!(profile(function).bytes[0], 8);
}

#[test]
fn a_seed_that_overflows_is_a_fault() {
    for target in BOTH {
        let function = function(sum::kernel());
        assert_eq!(with_target(target, || sum::call(function, i32::MAX, &[1])), None);
        assert_fell_back(function, [0, 0, 1], "may panic");
    }
}

#[test]
fn a_long_loop_is_right_even_where_the_adapter_cuts_it_short() {
    let (earlier, function) = (function(axpy::kernel()), function(spin::kernel()));
    let mut values = vec![0; 8];
    with_target(Target::Gpu, || {
        let mut held = Mirror::new().attach_mut(&mut values);
        assert!(axpy::run(earlier, 8, 1, &mut Mirror::new().attach(&multiples(8, 1)), &mut held));
        assert!(launch(function, &mut [], &mut [held.held()]));
    });
    assert_eq!(values, (0..8).map(spin::plain).collect::<Vec<_>>());
    if profile(function).runs != [1, 0, 0] {
        assert_fell_back(function, [0, 1, 0], "left a long loop early");
        assert!(devices().iter().any(|device| device.name.contains("llvmpipe")));
    }
}

#[test]
fn a_kernel_with_no_usable_shader_runs_on_rayon() {
    let proved = axpy::kernel().proved;
    let shader = proved.gpu.unwrap();
    for (gpu, reason) in [
        (Err("it calls `exp` on `f64`"), "it calls `exp` on `f64`"),
        (Ok(Shader { wgsl: "not WGSL", ..shader }), "did not compile"),
        (Ok(Shader { workgroup_size: 1 << 20, ..shader }), "workgroups are too small"),
    ] {
        let function = function(Kernel { proved: Variant { gpu, ..proved }, ..axpy::kernel() });
        let mut y = [1, 2];
        assert!(with_target(Target::Gpu, || axpy::call(function, 2, &[3, 4], &mut y)));
        assert_eq!(y, [7, 10]);
        assert_fell_back(function, [0, 1, 0], reason);
    }
}

#[test]
fn a_lost_device_falls_back_or_says_what_was_lost() {
    isolated(&[("ACCEL_TARGET", "gpu")], || {
        let (function, x) = (function(axpy::kernel()), multiples(50, 1));
        let mut x = Mirror::new().attach(&x);
        let mut arrays = [[0u32; 50]; 3];
        let [lost, unwound, mut lent] = arrays.each_mut().map(|array| {
            let mut held = Mirror::new().attach_mut(array);
            assert!(axpy::run(function, 50, 1, &mut x, &mut held));
            held
        });
        let mirror = std::mem::replace(&mut lent, Mirror::new().idle()).lend();
        drop(lent);
        destroy_device();

        let message = panic_message(|| drop(lost));
        assert_contains(&message, "were lost on the GPU: the device failed");
        let first = panic_message(move || panic!("first, with {} held", unwound.length()));
        assert_eq!(first, "first, with 50 held");

        assert!(axpy::run(function, 50, 1, &mut x, &mut mirror.attach_mut(&mut arrays[2])));
        assert_eq!(arrays[2][..], multiples(50, 2));
        assert_fell_back(function, [3, 1, 0], "the device failed");
    });
}

#[test]
fn a_loss_that_shows_during_a_launch_falls_back() {
    isolated(&[("ACCEL_TARGET", "gpu")], || {
        let function = function(sum::kernel());
        assert_eq!(sum::call(function, 0, &[1, 2]).unwrap().0, 3);
        destroy_device();
        assert_eq!(sum::call(function, 0, &[3, 4]).unwrap().0, 7);
        assert_fell_back(function, [1, 1, 0], "the device failed");
    });
}
