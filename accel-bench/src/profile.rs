//! Evidence, from accel's profile, that a measurement ran where and how it claims.

use std::collections::BTreeMap;

use accel::{DeviceInfo, Target};
use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Totals over all annotated functions.
#[derive(Default)]
pub struct Activity {
    gpu_runs: u64,
    cpu_runs: u64,
    pub bytes_to_device: u64,
    bytes_to_host: u64,
    /// Counts by reason.
    fallbacks: BTreeMap<String, u64>,
}

/// Calls `run` on `target`, and says what accel did meanwhile.
pub fn observe<R>(target: Target, run: impl FnOnce() -> R) -> Result<(R, Activity)> {
    let before = Activity::of(&read()?)?;
    let result = accel::with_target(target, run);
    Ok((result, Activity::of(&read()?)?.since(&before)))
}

/// The adapter that the `gpu` target uses.
pub fn device() -> Result<DeviceInfo> {
    #[accel::kernels]
    fn open_the_device(values: &mut [u32]) {
        for value in values.iter_mut() {
            *value += 1;
        }
    }

    let devices = accel::devices();
    let best = devices.first().context("no Vulkan, Metal or DX12 adapter was found")?;
    accel::with_target(Target::Gpu, || open_the_device(&mut [0; 16]));
    let profile = read()?;
    Ok(devices.iter().find(|device| profile["device"] == *device.name).unwrap_or(best).clone())
}

fn read() -> Result<Value> {
    let file = tempfile::Builder::new().suffix(".json").tempfile()?;
    accel::write_profile(file.path()).context("cannot write the profile")?;
    Ok(serde_json::from_slice(&std::fs::read(file.path())?)?)
}

impl Activity {
    fn of(profile: &Value) -> Result<Self> {
        fn list(value: &Value) -> Result<&Vec<Value>> {
            value.as_array().context("the profile lacks a list")
        }
        let count = |value: &Value| value.as_u64().context("the profile lacks a count");
        let mut total = Self::default();
        for function in list(&profile["functions"])? {
            total.bytes_to_device += count(&function["bytes_to_device"])?;
            total.bytes_to_host += count(&function["bytes_to_host"])?;
            for kernel in list(&function["kernels"])? {
                total.gpu_runs += count(&kernel["runs"]["gpu"])?;
                total.cpu_runs += count(&kernel["runs"]["cpu"])?;
                for fallback in list(&kernel["fallbacks"])? {
                    let reason = fallback["reason"].to_string();
                    *total.fallbacks.entry(reason).or_default() += count(&fallback["count"])?;
                }
            }
        }
        Ok(total)
    }

    fn since(mut self, before: &Self) -> Self {
        self.gpu_runs -= before.gpu_runs;
        self.cpu_runs -= before.cpu_runs;
        self.bytes_to_device -= before.bytes_to_device;
        self.bytes_to_host -= before.bytes_to_host;
        self.fallbacks.retain(|reason, count| before.fallbacks.get(reason) != Some(count));
        self
    }

    /// Fails unless exactly this many kernels ran on `target`.
    pub fn expect_runs(&self, target: Target, expected: usize) -> Result<()> {
        let runs = if target == Target::Gpu { self.gpu_runs } else { self.cpu_runs };
        let reasons: String = self.fallbacks.keys().map(|reason| format!("; {reason}")).collect();
        ensure!(
            runs == expected as u64,
            "{runs} kernels ran on {target:?}, not {expected}{reasons}"
        );
        Ok(())
    }

    /// Fails unless some kernel ran on `target`, and none fell back.
    pub fn expect_only(&self, target: Target) -> Result<()> {
        let reasons: Vec<_> = self.fallbacks.keys().collect();
        ensure!(reasons.is_empty(), "kernels fell back from {target:?}: {reasons:?}");
        self.expect_runs(target, (self.gpu_runs + self.cpu_runs).max(1) as usize)
    }

    /// Fails if more crossed the bus than scalars and small tables account for.
    pub fn expect_resident(&self) -> Result<()> {
        let moved = self.bytes_to_device + self.bytes_to_host;
        ensure!(moved <= 64 * self.gpu_runs + 1024, "{moved} bytes crossed the bus");
        Ok(())
    }

    /// Fails unless this many `f32` elements crossed the bus each way, and each run brought back so many
    /// totals besides.
    pub fn expect_moved(&self, to_device: usize, to_host: usize, totals: u64) -> Result<()> {
        let [up, down] = [to_device, to_host].map(|count| (count * size_of::<f32>()) as u64);
        let down = down + self.gpu_runs * totals * size_of::<u64>() as u64;
        let Self { bytes_to_device, bytes_to_host, .. } = self;
        ensure!(*bytes_to_device == up, "{bytes_to_device} bytes were uploaded, not {up}");
        ensure!(*bytes_to_host == down, "{bytes_to_host} bytes were downloaded, not {down}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn activity(gpu: u64, uploaded: u64, fallbacks: u64) -> Activity {
        let profile = serde_json::json!({"functions": [{
            "bytes_to_device": uploaded, "bytes_to_host": 8 * gpu,
            "kernels": [{"runs": {"gpu": gpu, "cpu": fallbacks},
                         "fallbacks": [{"count": fallbacks, "reason": "too large"}]}],
        }]});
        Activity::of(&profile).unwrap()
    }

    #[test]
    fn a_fallback_fails_with_its_reason() {
        let activity = activity(7, 0, 2).since(&activity(5, 0, 1));
        activity.expect_runs(Target::Gpu, 2).unwrap();
        let error = activity.expect_runs(Target::Gpu, 3).unwrap_err();
        assert_eq!(error.to_string(), "2 kernels ran on Gpu, not 3; \"too large\"");
    }

    #[test]
    fn transfers_must_be_those_expected() {
        let activity = activity(2, 800, 0);
        activity.expect_moved(200, 0, 1).unwrap();
        assert!(activity.expect_moved(200, 0, 0).is_err());
        assert!(activity.expect_moved(100, 0, 1).is_err());
        assert!(activity.expect_moved(200, 1, 1).is_err());
    }

    #[test]
    fn a_resident_run_moves_no_array() {
        activity(2, 36, 0).expect_resident().unwrap();
        assert!(activity(2, 4000, 0).expect_resident().is_err());
    }
}
