//! Before a shader's first launch on an adapter, compares it with rayon's code on a sample of that launch.
//!
//! Both sides work on copies, so the launch itself and the profile's counts are as they would have been.

mod results;
mod sample;

use std::sync::{Mutex, Once, OnceLock};

use sample::Sample;

use super::Gpu;
use super::cache::{Entry, Kind};
use super::dispatch::{Binding, Program};
use super::switch::{self, Fault};
use crate::kernel::descriptor::Shader;
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::residency::Held;
use crate::support::{exit, lock};

/// The most iterations in a sample. One that settles nothing, as by a fault or by taking too long, is
/// followed at the next launch by a smaller one.
const SAMPLES: [u64; 3] = [4096, 256, 16];

/// Of one shader.
pub(super) struct Verdict {
    agrees: OnceLock<bool>,
    recalled: Once,
    /// Held during a check, so that other threads wait for its outcome.
    attempts: Mutex<usize>,
}

impl Default for Verdict {
    fn default() -> Self {
        Self { agrees: OnceLock::new(), recalled: Once::new(), attempts: Mutex::new(0) }
    }
}

impl Verdict {
    pub fn permit(&self) -> Result<(), Reason> {
        if self.agrees.get() == Some(&false) { Err(Reason::Miscompiled) } else { Ok(()) }
    }
}

impl Gpu {
    fn verdict_entry(&self, shader: &Shader) -> Option<Entry> {
        let is_spoilt = switch::get().injects(Fault::Miscompile);
        let form = (self.is_metered(shader), self.float_controls.is_some(), is_spoilt);
        Entry::new(self.info, Kind::Verdict, (shader.wgsl, form))
    }

    /// Refuses a shader that has failed, in this process or an earlier one.
    pub(super) fn recall(&self, shader: &Shader, verdict: &Verdict) -> Result<(), Reason> {
        verdict.recalled.call_once(|| {
            if let Some(&[known]) = self.verdict_entry(shader).and_then(|e| e.read()).as_deref() {
                _ = verdict.agrees.set(known == 1);
            }
        });
        verdict.permit()
    }

    /// `on_host` is the same launch of a kernel that has code for rayon. `bound` gives the arrays that
    /// are on the device already.
    pub(super) fn spot_check<'b>(
        &'static self,
        [job, on_host]: [&Job; 2],
        program: Program,
        holds: &mut [Held<'_>],
        bound: impl Fn(usize) -> Option<&'b Binding>,
    ) -> Result<(), Reason> {
        let verdict = &job.state.shaders.slot(job, program.number).verdict;
        // The stages of a program are checked one by one.
        let is_checked = job.kernel.program.is_none() && switch::get().has_spot_checks();
        if verdict.agrees.get().is_some() || !is_checked {
            return verdict.permit();
        }
        let mut attempts = lock(&verdict.attempts);
        if let (None, Some(&iterations)) = (verdict.agrees.get(), SAMPLES.get(*attempts)) {
            *attempts += 1;
            let bound = job.bound().map(bound).collect();
            let sample = Sample::new(self, [job, on_host], iterations, holds, bound);
            if let Some(agrees) = sample.and_then(|mut sample| sample.agrees(program)) {
                _ = verdict.agrees.set(agrees);
                self.announce(job, program.shader, agrees);
            }
        }
        verdict.permit()
    }

    fn announce(&self, job: &Job, shader: &Shader, agrees: bool) {
        self.verdict_entry(shader).iter().for_each(|entry| entry.write(&[agrees.into()]));
        if !agrees {
            let (function, device) = (job.function.name, self.info);
            exit::print(&format!(
                "accel: {} ({}) got a sample of a loop in `{function}` wrong, so that shader is not used\n",
                device.name, device.driver
            ));
        }
    }
}
