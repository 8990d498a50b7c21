//! Runs unchanged Rust loops on the GPU or on rayon, with the same answers and the same panics.
//!
//! ```
//! #[accel::kernels]
//! fn axpy(y: &mut [f32], a: f32, x: &[f32]) {
//!     for i in 0..y.len() {
//!         y[i] += a * x[i];
//!     }
//! }
//!
//! let mut y = [1.0, 2.0];
//! accel::with_target(accel::Target::Cpu, || axpy(&mut y, 2.0, &[10.0, 20.0]));
//! assert_eq!(y, [21.0, 42.0]);
//! ```
//!
//! [`kernels`] lists the directives. These variables steer a program as it runs:
//!
//! | Variable | Values |
//! |---|---|
//! | `ACCEL_TARGET` | `auto` (the default), `gpu`, `cpu` (rayon) or `seq` (as written) |
//! | `ACCEL_DEVICE` | an adapter's index, or part of its name |
//! | `ACCEL_DEVICE_MEMORY` | the most that arrays may take on the device, such as `512M` |
//! | `ACCEL_REPORT` | `1`: print a function's verdicts at its first call |
//! | `ACCEL_PROFILE` | `1`: print a table at exit; `FILE.json` or `FILE.html`: write that file |
//! | `ACCEL_COMPARE` | `1`: run each kernel on all three targets, and compare them |
//!
//! In a test, [`compare()`] holds rayon and the GPU to the function as written. An [`Array`] stays
//! on the GPU between calls:
//!
//! ```
//! #[accel::kernels]
//! fn halve(levels: &mut accel::Array<f32>) {
//!     for level in levels.iter_mut() {
//!         *level *= 0.5;
//!     }
//! }
//!
//! let decay = |mut levels| {
//!     (0..10).for_each(|_| halve(&mut levels));
//!     levels
//! };
//! let comparison = accel::compare(|| accel::Array::from(vec![1024.0; 4096]), decay);
//! comparison.assert_agrees().assert_ran_on(accel::Target::Cpu);
//! ```
//!
//! | Feature | Effect |
//! |---|---|
//! | `gpu` (default) | The GPU target, and the `interop` module. Without it, wgpu is not built. |
//! | `tracing` | A span for each launch and each transfer |

pub use accel_macros::{Element, kernels};
#[cfg(feature = "gpu")]
pub use accel_runtime::interop;
pub use accel_runtime::{
    Array, Comparable, Comparison, DeviceInfo, DeviceKind, Sweep, Target, compare, devices,
    select_device, sweep, with_target, write_profile,
};

#[doc(hidden)]
pub use accel_runtime::generated as __private;
