//! Before a shader's first launch on an adapter, compares it with rayon's code on a sample of that launch.
//!
//! Both sides work on copies, so the launch itself and the profile's counts are as they would have been.

mod results;
mod sample;

use sample::Sample;

use crate::device::{Binding, DeviceInfo, Gpu, ReadyShader};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::residency::Held;
use crate::support::{exit, lock};

/// The most iterations in a sample. One that settles nothing, as by a fault or by taking too long, is
/// followed at the next launch by a smaller one.
const SAMPLES: [u64; 3] = [4096, 256, 16];

/// `bound` gives the arrays that are on the device already.
pub(super) fn spot_check<'b>(
    gpu: Gpu,
    job: &Job,
    ready: ReadyShader,
    holds: &mut [Held<'_>],
    bound: impl Fn(usize) -> Option<&'b Binding>,
) -> Result<(), Reason> {
    let state = ready.state;
    // The stages of a program are checked one by one.
    if state.is_spot_checked() || job.kernel.program.is_some() || !gpu.properties().has_spot_checks
    {
        return state.permit();
    }
    let mut samples = lock(&state.samples);
    if let Some(&iterations) = SAMPLES.get(*samples).filter(|_| !state.is_spot_checked()) {
        *samples += 1;
        let bound = job.bound().map(bound).collect();
        let sample = Sample::new(gpu, job, iterations, holds, bound);
        if let Some(agrees) = sample.and_then(|mut sample| sample.agrees(ready)) {
            ready.note_spot_check(gpu, agrees);
            if !agrees {
                announce(gpu.info(), job.function.name);
            }
        }
    }
    state.permit()
}

fn announce(DeviceInfo { name, driver, .. }: &DeviceInfo, function: &str) {
    exit::print(&format!(
        "accel: {name} ({driver}) got a sample of a loop in `{function}` wrong, so that shader is not used\n"
    ));
}
