//! The old contents that a loop needs if it has to be run again after a fault.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::kernel::job::{BACKUP_LIMIT, Job};
use crate::memory::write_only::WriteOnly;
use crate::residency::Held;
use crate::support::lock;

static STORE: Mutex<Store> = Mutex::new(Store { lent: 0, spare: Vec::new() });
static RETURNED: Condvar = Condvar::new();

/// The two add up to no more than the limit.
struct Store {
    lent: usize,
    /// Kept between launches, because faulting in new pages costs more than the copy.
    spare: Vec<u8>,
}

/// At least `size` bytes, as soon as the limit allows. Running as written instead of waiting would
/// make the bits of a float sum depend on other threads. The wait ends, because a launch that has
/// a backup can do all its tasks itself, and no task launches.
fn borrow_bytes(size: usize) -> Vec<u8> {
    let waited = RETURNED.wait_while(lock(&STORE), |store| store.lent + size > BACKUP_LIMIT);
    let mut store = waited.unwrap_or_else(PoisonError::into_inner);
    // A much larger spare would keep others waiting for nothing.
    let bytes = if (size..=2 * size).contains(&store.spare.len()) {
        std::mem::take(&mut store.spare)
    } else {
        if store.lent + store.spare.len() + size > BACKUP_LIMIT {
            store.spare = Vec::new();
        }
        vec![0; size]
    };
    store.lent += bytes.len();
    bytes
}

fn return_bytes(bytes: Vec<u8>) {
    let mut store = lock(&STORE);
    store.lent -= bytes.len();
    // The other is freed here, before anyone can take its place.
    store.spare = std::cmp::max_by_key(std::mem::take(&mut store.spare), bytes, Vec::len);
    RETURNED.notify_all();
}

pub(super) struct Backup<'a> {
    job: &'a Job,
    bytes: Vec<u8>,
}

impl<'a> Backup<'a> {
    pub fn take(job: &'a Job, holds: &[Held<'_>], size: usize) -> Self {
        let mut backup =
            Self { job, bytes: if size > 0 { borrow_bytes(size) } else { Vec::new() } };
        let mut offset = 0;
        for array in job.kept() {
            let to = &mut backup.bytes[offset..][..job.written_bytes(array).len()];
            holds[array].0.read(job.written_bytes(array).start, WriteOnly::from_mut(to));
            offset += job.written_bytes(array).len();
        }
        backup
    }

    pub fn restore(&self, holds: &mut [Held<'_>]) {
        let mut offset = 0;
        for array in self.job.kept() {
            let old = &self.bytes[offset..][..self.job.written_bytes(array).len()];
            // SAFETY: these bytes were taken from the same array.
            unsafe { holds[array].0.write(self.job.written_bytes(array).start, old) };
            offset += old.len();
        }
    }
}

impl Drop for Backup<'_> {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            return_bytes(std::mem::take(&mut self.bytes));
        }
    }
}
