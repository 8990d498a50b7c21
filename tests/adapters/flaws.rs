//! The self-test keeps the kernels that an adapter would get wrong off it, and no others.

use crate::child::{child, count, under};
use crate::floor::map;
use crate::support::Counts;
use crate::{assert_on_gpu, assert_on_rayon};

/// A kernel for each probe, under the probe's subject.
fn kernels() -> [(&'static str, Counts); 13] {
    [
        ("signed division", map!([7, -7, 9], |x: i32| -> i32 { x % 4 })),
        ("64-bit integers", map!([7, 8, !0], |x: u64| -> u64 { x << 33 })),
        ("`f32` arithmetic", map!([0.1, 2.0, 3.0], |x: f32| -> f32 { x * x - 0.01 })),
        ("`f64` arithmetic", map!([0.1, 2.0, 3.0], |x: f64| -> f64 { x * x - 0.01 })),
        ("`f64` division", map!([0.1, 2.0, 3.0], |x: f64| -> f64 { 1.0 / x })),
        ("`f64::sqrt`", map!([0.1, 2.0, 3.0], |x: f64| -> f64 { x.sqrt() })),
        ("`i32 as f32`", map!([1, -2, i32::MAX], |x: i32| -> f32 { x as f32 })),
        ("`u32 as f32`", map!([1, 2, u32::MAX], |x: u32| -> f32 { x as f32 })),
        ("`i64 as f32`", map!([1, -2, i64::MAX], |x: i64| -> f32 { x as f32 })),
        ("`u64 as f32`", map!([1, 2, u64::MAX], |x: u64| -> f32 { x as f32 })),
        ("`i64 as f64`", map!([1, -2, i64::MAX], |x: i64| -> f64 { x as f64 })),
        ("`u64 as f64`", map!([1, 2, u64::MAX], |x: u64| -> f64 { x as f64 })),
        ("`f64 as f32`", map!([0.1, 2.0, 1e99], |x: f64| -> f32 { x as f32 })),
    ]
}

#[test]
fn a_sound_adapter_passes_every_probe() {
    under("probe", || kernels().into_iter().for_each(|(_, counts)| assert_on_gpu(counts)));
}

#[test]
fn each_failed_probe_refuses_the_kernels_that_depend_on_it() {
    let body = || {
        for (subject, counts) in kernels() {
            if counts.fell_back_because(&format!("failed a self-test of {subject}")) {
                eprintln!("refused for its own subject");
            }
        }
        assert_on_gpu(map!([1, 2, 3], |x: u32| -> u32 { x / 2 }));
    };
    let Some(child) = child(body) else { return };
    let runs = child.sweep("flaw");
    assert_eq!((runs.len(), count(&runs, "refused for its own subject")), (13, 13));
}

/// Without marks, both Mesa and NVIDIA fold Kahan's correction to zero.
#[test]
fn a_driver_that_rewrites_floats_is_found_out() {
    under("unmarked", || {
        let counts = map!([1e9, 2.0, 3e8], |x: f32| -> f32 { ((x + 1.0) - x) - 1.0 });
        assert_on_rayon(counts, "failed a self-test of `f32` arithmetic");
        assert_on_gpu(map!([7, -7, 9], |x: i32| -> i32 { x % 4 }));
    });
}
