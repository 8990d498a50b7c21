//! The old contents that a loop needs if it has to be run again after a fault.

use std::sync::Mutex;

use super::crew;
use crate::hold::Held;
use crate::job::Job;
use crate::lock;
use crate::reason::Reason;

/// Half of the memory that the runtime may use beyond the user's arrays.
const LIMIT: usize = 256 << 20;

/// Kept between launches, because faulting in new pages costs more than the copy.
static SPARE: Mutex<Vec<u8>> = Mutex::new(Vec::new());

pub(crate) fn backup_size(job: &Job) -> Result<usize, Reason> {
    let size = job.kept().map(|array| job.size(array)).sum();
    if size <= LIMIT { Ok(size) } else { Err(Reason::BackupTooLarge) }
}

pub(super) struct Backup<'a> {
    job: &'a Job,
    bytes: Vec<u8>,
}

impl<'a> Backup<'a> {
    pub fn take(job: &'a Job, holds: &[Held<'_>], size: usize) -> Self {
        let mut bytes = if size > 0 { std::mem::take(&mut *lock(&SPARE)) } else { Vec::new() };
        if bytes.len() < size {
            // Freed first, so that the two never add up.
            drop(bytes);
            bytes = vec![0; size];
        }
        let mut offset = 0;
        for array in job.kept() {
            let old = holds[array].0.bytes();
            crew::copy(old, wgpu::WriteOnly::from_mut(&mut bytes[offset..][..old.len()]));
            offset += old.len();
        }
        Self { job, bytes }
    }

    pub fn restore(&self, holds: &mut [Held<'_>]) {
        let mut offset = 0;
        for array in self.job.kept() {
            let old = &self.bytes[offset..][..self.job.size(array)];
            // SAFETY: these bytes were taken from the same array.
            crew::copy(old, wgpu::WriteOnly::from_mut(unsafe { holds[array].0.bytes_mut() }));
            offset += old.len();
        }
    }
}

impl Drop for Backup<'_> {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            *lock(&SPARE) = std::mem::take(&mut self.bytes);
        }
    }
}
