//! What calls cost in allocations, threads and memory, and how a process ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use accel::__private::profile_json;
use accel::{DeviceKind, Target, devices, with_target};

use crate::child::{self, isolated};
use crate::kernels::{axpy, check_axpy, follow_sparsely, long_time_loop};
use crate::support::{observe, on_gpu};
use crate::{BOTH, assert_contains, assert_fell_back, assert_ran, assert_runs};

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

fn assert_rayon_has_not_started() {
    rayon::ThreadPoolBuilder::new().build_global().expect("rayon has not been started");
}

fn assert_no_device_is_open() {
    assert_contains(&profile_json(), "\"device\": null");
}

#[test]
fn a_small_call_allocates_nothing_and_starts_nothing() {
    isolated(&[], || {
        let mut y = [0; 100];
        // The first call reads the variables.
        axpy(&mut y, 1, &[1; 100]);
        let before = ALLOCATIONS.get();
        (0..100).for_each(|_| axpy(&mut y, 1, &[1; 100]));
        assert_eq!(ALLOCATIONS.get(), before);
        assert_eq!(y, [101; 100]);
        assert_no_device_is_open();
        assert_rayon_has_not_started();
    });
}

#[test]
fn a_small_transfer_does_not_start_rayon() {
    isolated(&[], || {
        on_gpu("axpy", || check_axpy(10_000, 1));
        assert_rayon_has_not_started();
    });
}

#[test]
fn memory_does_not_grow_with_the_number_of_calls() {
    isolated(&[], || {
        let live_after_calls = || {
            for (length, target) in (1..=400).flat_map(|n| BOTH.map(|target| (n, target))) {
                with_target(target, || check_axpy(length, 1));
            }
            LIVE_BYTES.load(Relaxed)
        };
        let (levels, profile) = observe(Target::Auto, || [(); 6].map(|()| live_after_calls()));
        // The cache of bind groups is emptied when full, so the level swings.
        let growth = levels[5].saturating_sub(levels[0].max(levels[1]));
        assert!(growth < 512 << 10, "{levels:?}");
        assert_runs(&profile.of("axpy"), [2400, 2400, 0]);
    });
}

#[test]
fn the_backups_of_all_threads_share_one_limit() {
    isolated(&[("ACCEL_TARGET", "cpu")], || {
        let mut arrays = [200, 150, 100, 100, 1].map(|mebibytes| vec![0u32; mebibytes << 18]);
        // The launches would overlap if they were allowed to.
        let start = Barrier::new(arrays.len());
        let with_arrays = LIVE_BYTES.load(Relaxed);
        let ((), profile) = observe(Target::Cpu, || {
            std::thread::scope(|scope| {
                for array in &mut arrays {
                    scope.spawn(|| {
                        start.wait();
                        follow_sparsely(array, &[7]);
                    });
                }
            });
        });
        assert_ran(&profile.of("follow_sparsely"), Target::Cpu, 5);
        assert!(arrays.iter().all(|array| array.iter().step_by(1024).all(|&link| link == 7)));
        let extra = PEAK_BYTES.load(Relaxed) - with_arrays;
        assert!(extra < 260 << 20, "{} MiB", extra >> 20);
    });
}

#[test]
fn a_process_may_exit_with_work_in_flight() {
    #[accel::kernels]
    fn stir_and_then(words: &mut [u32], then: fn()) {
        #[accel(seq)]
        for step in 0..200u32 {
            for word in words.iter_mut() {
                *word = word.wrapping_mul(3) ^ step;
            }
        }
        then();
    }
    fn exit() {
        let profile: serde_json::Value = serde_json::from_str(&profile_json()).unwrap();
        let function = &profile["functions"][0];
        assert_eq!(function["kernels"][0]["runs"]["gpu"], 200);
        assert_eq!(function["bytes_to_host"], 0, "a download would have waited for the work");
        child::exit();
    }
    isolated(&[("ACCEL_TARGET", "gpu")], || stir_and_then(&mut vec![0; 1 << 18], exit));
}

#[test]
fn auto_moves_a_long_time_loop_to_hardware_and_never_to_software() {
    isolated(&[], || {
        let counts = long_time_loop();
        assert!(counts.fell_back_because("not yet paid"), "{counts:#?}");
        if devices()[0].kind == DeviceKind::Software {
            assert_fell_back(&counts, [0, 200, 0], "not yet paid");
            assert_no_device_is_open();
        } else {
            // The device opens in the background, so when the loop moves is a matter of timing.
            assert!(
                counts.runs.cpu > 0 && (0..50).any(|_| long_time_loop().runs.gpu > 0),
                "{counts:#?}"
            );
        }
    });
}
