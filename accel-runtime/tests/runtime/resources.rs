//! What calls cost in allocations, threads and memory, and how a process ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use accel_runtime::generated::{Interval, Kernel, Mirror, Task, Value, Variant, profile_json};
use accel_runtime::{DeviceKind, Target, devices, with_target};

use crate::kernels::axpy::multiples;
use crate::kernels::{axpy, grid, spin};
use crate::support::*;

struct Counting;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static ALLOCATIONS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

fn count(size: usize) {
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    PEAK_BYTES.fetch_max(LIVE_BYTES.fetch_add(size, Relaxed) + size, Relaxed);
}

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: the caller's promises hold for it too.
        unsafe { System.alloc(layout) }
    }

    /// The default would touch every page of the huge arrays in `limits`.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size());
        // SAFETY: as in `alloc`.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_small_call_allocates_nothing_and_starts_nothing() {
    isolated(&[], || {
        let function = function(axpy::kernel());
        let call = || assert!(!axpy::call(function, 1, &[1; 100], &mut [1; 100]));
        call();
        let before = ALLOCATIONS.get();
        (0..100).for_each(|_| call());
        assert_eq!(ALLOCATIONS.get(), before);
        assert_contains(&profile_json(), "\"device\": null");
        rayon::ThreadPoolBuilder::new().build_global().expect("rayon has not been started");
    });
}

#[test]
fn a_small_transfer_does_not_start_rayon() {
    isolated(&[("ACCEL_TARGET", "gpu")], || {
        let function = function(axpy::kernel());
        assert!(axpy::call(function, 1, &[1; 10_000], &mut [1; 10_000]));
        assert_ran(function, Target::Gpu, 1);
        rayon::ThreadPoolBuilder::new().build_global().expect("rayon has not been started");
    });
}

#[test]
fn memory_does_not_grow_with_the_number_of_calls() {
    isolated(&[], || {
        let function = function(axpy::kernel());
        let live_after_calls = || {
            for (length, target) in (1..=400).flat_map(|n| BOTH.map(|target| (n, target))) {
                let (x, mut y) = (vec![1; length], vec![1; length]);
                assert!(with_target(target, || axpy::call(function, 1, &x, &mut y)));
            }
            LIVE_BYTES.load(Relaxed)
        };
        // The cache of bind groups is emptied when full, so the level swings.
        let (early, late) =
            ([(); 2].map(|()| live_after_calls()), [(); 4].map(|()| live_after_calls()));
        let growth = late[3].saturating_sub(early[0].max(early[1]));
        assert!(growth < 512 << 10, "{early:?} then {late:?}");
        assert_eq!(profile(function).runs, [2400, 2400, 0]);
    });
}

#[test]
fn the_backups_of_all_threads_share_one_limit() {
    isolated(&[("ACCEL_TARGET", "cpu")], || {
        // Slow, so that the launches would overlap if they were allowed to.
        let cpu = |_: &Task<'_>, _: &mut [u64]| {
            std::thread::sleep(std::time::Duration::from_millis(200));
            true
        };
        let function = function(Kernel {
            prove: |_, _, launch| launch.dimension(Interval::exact(0), Interval::exact(1), false),
            proved: Variant { can_fault: true, kept: &[0], cpu, ..spin::kernel().proved },
            ..spin::kernel()
        });
        let mut arrays = [200, 150, 100, 100, 1].map(|mebibytes| vec![0u32; mebibytes << 18]);
        let with_arrays = LIVE_BYTES.load(Relaxed);
        std::thread::scope(|scope| {
            for array in &mut arrays {
                let mut held = Mirror::new().attach_mut(array);
                scope.spawn(move || assert!(launch(function, &mut [], &mut [held.held()])));
            }
        });
        assert_ran(function, Target::Cpu, 5);
        let extra = PEAK_BYTES.load(Relaxed) - with_arrays;
        assert!(extra < 260 << 20, "{} MiB", extra >> 20);
    });
}

#[test]
fn a_process_may_exit_with_work_in_flight() {
    isolated(&[("ACCEL_TARGET", "gpu")], || {
        let (function, mut out) = (function(grid::kernel()), vec![0u32; 1 << 18]);
        let mut held = Mirror::new().attach_mut(&mut out);
        (0..200).for_each(|_| assert!(grid::run(function, [512; 3], &mut held)));
        assert_ran(function, Target::Gpu, 200);
        std::mem::forget(held);
    });
}

#[test]
fn auto_moves_a_long_time_loop_to_hardware_and_never_to_software() {
    isolated(&[], || {
        const N: usize = 20_000;
        let (function, x, mut y) = (function(axpy::kernel()), multiples(N, 1), vec![0u32; N]);
        let (mut x, mut held) = (Mirror::new().attach(&x), Mirror::new().attach_mut(&mut y));
        let scalars = &mut [Value::of(&N), Value::of(&1u32)];
        let cores = std::thread::available_parallelism().unwrap().get() as f32;
        // Declared as 10 ms on the CPU, so that 200 steps pay for any start.
        for _ in 0..200 {
            assert!(launch_work(function, 3e7 * cores, scalars, &mut [x.held(), held.held()]));
        }
        drop(held);
        assert!(y == multiples(N, 200));

        let Profile { runs: [gpu, cpu, _], bytes, reasons } = profile(function);
        assert_contains(&reasons, "not yet paid for opening the GPU");
        if devices()[0].kind == DeviceKind::Software {
            assert_eq!((gpu, cpu), (0, 200));
            assert_contains(&reasons, "no hardware GPU");
            assert_contains(&profile_json(), "\"device\": null");
        } else {
            assert!(gpu > 0 && cpu > 0, "{reasons}");
            assert_eq!(bytes, [8 * N as u64, 4 * N as u64]);
        }
    });
}
