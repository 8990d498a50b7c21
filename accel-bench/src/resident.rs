//! The resident memory of this process, in bytes, as Linux reports it.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

pub fn now() -> Result<i64> {
    status("VmRSS:")
}

/// Calls `run`, and returns the peak that the process has reached by its end.
pub fn peak_during<R: Send>(run: impl FnOnce() -> R + Send) -> Result<(R, i64)> {
    thread::scope(|scope| {
        // Some sandboxes keep no high-water mark, so this samples as well.
        let mut peak = now()?;
        let worker = scope.spawn(run);
        while !worker.is_finished() {
            peak = peak.max(now()?);
            thread::sleep(Duration::from_millis(1));
        }
        let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((result, peak.max(now()?).max(status("VmHWM:").unwrap_or(0))))
    })
}

fn status(field: &str) -> Result<i64> {
    let status = std::fs::read_to_string("/proc/self/status")
        .context("measuring memory needs Linux's /proc/self/status")?;
    let value = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
    Ok(value.with_context(|| format!("the status lacks {field}"))?.trim().parse::<i64>()? * 1024)
}
