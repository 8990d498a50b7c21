//! Sizes at and beyond what the staging rings, a dispatch and an adapter can take.

use accel_runtime::generated::{Interval, Kernel, Mirror, Type, Variant};
use accel_runtime::{Target, with_target};

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, spin};
use crate::support::*;

#[test]
fn arrays_larger_than_the_staging_rings_need_several_rows_of_workgroups() {
    const N: usize = (17 << 20) + 3;
    // The period shares no factor with a chunk, so a misplaced chunk shows.
    let repeated = |factor| multiples(1009, factor).repeat(N / 1009 + 1);
    let (function, x, mut y) = (function(axpy::kernel()), repeated(1), repeated(5));
    assert!(with_target(Target::Gpu, || axpy::call(function, 2, &x, &mut y)));
    assert!(y == repeated(7));
    assert_ran(function, Target::Gpu, 1);
}

/// A kernel that does nothing to its array, which is therefore never paged in.
fn idle_kernel() -> Kernel {
    let proved = Variant { cpu: |_, _| true, ..spin::kernel().proved };
    Kernel { proved, ..spin::kernel() }
}

fn launch_over(kernel: Kernel, target: Target, length: usize, runs: [u64; 3], reason: &str) {
    let (function, mut words) = (function(kernel), vec![0u32; length]);
    let mut held = Mirror::new().attach_mut(&mut words);
    let ran = with_target(target, || launch(function, &mut [], &mut [held.held()]));
    assert_eq!(ran, runs[2] == 0);
    assert_fell_back(function, runs, reason);
}

#[test]
fn an_array_over_the_binding_size_runs_on_rayon() {
    launch_over(idle_kernel(), Target::Gpu, 1 << 29, [0, 1, 0], "`values` is larger");
}

#[test]
fn too_many_iterations_run_on_rayon() {
    let kernel = Kernel {
        prove: |_, _, launch| launch.dimension(Interval::exact(1), Interval::exact(1 << 31), true),
        ..idle_kernel()
    };
    launch_over(kernel, Target::Gpu, 1, [0, 1, 0], "2^31 iterations");
}

#[test]
fn inexact_bounds_run_as_written() {
    let kernel = Kernel {
        prove: |_, _, launch| launch.dimension(Interval::exact(0), Interval::of(Type::U8), false),
        ..idle_kernel()
    };
    launch_over(kernel, Target::Cpu, 1, [0, 0, 1], "bounds");
}

#[test]
fn a_backup_over_the_memory_limit_runs_as_written() {
    let mut kernel = idle_kernel();
    kernel.proved = Variant { can_fault: true, kept: &[0], ..kernel.proved };
    launch_over(kernel, Target::Cpu, (64 << 20) + 1, [0, 0, 1], "exceed 256 MiB");
}
