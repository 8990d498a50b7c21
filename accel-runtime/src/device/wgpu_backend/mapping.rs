//! Waits for submissions, and for the buffers that they let the host map.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wgpu::{MapMode, SubmissionIndex};

use super::connection::Connection;
use crate::kernel::reason::Reason;

/// Waking from a sleep takes tens of microseconds, which matters only after a short wait.
pub(super) const SPIN: Duration = Duration::from_millis(2);

pub(super) struct Stage {
    pub buffer: wgpu::Buffer,
    mapping: Option<Mapping>,
}

/// A request to map a stage once a submission has finished with it.
struct Mapping {
    after: Option<wgpu::SubmissionIndex>,
    outcome: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Stage {
    pub fn new(buffer: wgpu::Buffer) -> Self {
        Self { buffer, mapping: None }
    }

    pub fn request(&mut self, mode: MapMode, size: u64, after: Option<wgpu::SubmissionIndex>) {
        let outcome = Arc::new(OnceLock::new());
        self.mapping = Some(Mapping { after, outcome: Arc::clone(&outcome) });
        self.buffer.map_async(mode, ..size, move |result| drop(outcome.set(result)));
    }

    pub fn is_requested(&self) -> bool {
        self.mapping.is_some()
    }

    pub fn await_mapping(&mut self, device: &Connection) -> Result<(), Reason> {
        let Some(Mapping { after, outcome }) = self.mapping.take() else { return Ok(()) };
        let start = Instant::now();
        while outcome.get().is_none() && !device.is_software && start.elapsed() < SPIN {
            device.raw.poll(wgpu::PollType::Poll).map_err(|e| device.fail(&e.to_string()))?;
        }
        if outcome.get().is_none() {
            wait(device, after, None)?;
            device.await_callback(|| outcome.get().is_some());
        }
        match outcome.get() {
            Some(Ok(())) => device.health(),
            _ => Err(device.fail("a buffer could not be mapped")),
        }
    }
}

/// Sleeps until a submission has finished, by default the last, or until the time is up.
pub(super) fn wait(
    device: &Connection,
    submission_index: Option<SubmissionIndex>,
    timeout: Option<Duration>,
) -> Result<(), Reason> {
    match device.raw.poll(wgpu::PollType::Wait { submission_index, timeout }) {
        Ok(_) | Err(wgpu::PollError::Timeout) => device.health(),
        Err(error) => Err(device.fail(&error.to_string())),
    }
}
