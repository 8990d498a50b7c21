//! Copies of what a launch writes, so that it can run several times on the same arrays.

use super::difference::{Name, Values};
use crate::kernel::job::Job;
use crate::memory::layout::Scalars;
use crate::memory::write_only::WriteOnly;
use crate::residency::Held;

/// The part of one array that a launch may write.
pub(super) struct Part {
    pub array: usize,
    pub name: &'static str,
    pub range: std::ops::Range<usize>,
    host: Scalars,
}

impl Part {
    pub fn name(&self) -> Name<'static> {
        Name { text: self.name, first: Some(self.range.start) }
    }

    /// # Safety
    /// The array is live, and nothing is writing it.
    pub unsafe fn read(&self) -> Values {
        let ty = self.host.element;
        let mut bytes = vec![0; self.range.len() * ty.size()];
        // SAFETY: as the caller vouches.
        unsafe { self.host.read(self.range.start * ty.size(), WriteOnly::from_mut(&mut bytes)) };
        Values { ty, bytes }
    }
}

pub(super) struct Snapshot {
    pub parts: Vec<Part>,
    pub before: Vec<Values>,
}

impl Snapshot {
    pub fn take(job: &Job, holds: &mut [Held<'_>]) -> Self {
        job.bound().for_each(|array| holds[array].0.refresh_host(&job.touched(array)));
        let mut written: Vec<_> = job.written().collect();
        // An enum's tag must be restored before its fields.
        written.sort_by_key(|&array| holds[array].0.key());
        let part = |array: usize| Part {
            array,
            name: job.kernel.arrays[array].name,
            range: job.written_range(array),
            host: holds[array].0.host().clone(),
        };
        let mut snapshot = Self { parts: written.into_iter().map(part).collect(), before: vec![] };
        snapshot.before = snapshot.now(holds);
        snapshot
    }

    /// `holds` are those that it was taken of.
    pub fn now(&self, holds: &mut [Held<'_>]) -> Vec<Values> {
        self.fetch(holds);
        // SAFETY: the holds keep the arrays borrowed.
        self.parts.iter().map(|part| unsafe { part.read() }).collect()
    }

    pub fn fetch(&self, holds: &mut [Held<'_>]) {
        self.parts.iter().for_each(|part| holds[part.array].0.refresh_host(&part.range));
    }

    /// Gives what a run has left in the arrays, and puts back what they had.
    pub fn undo(&self, holds: &mut [Held<'_>]) -> Vec<Values> {
        let after = self.now(holds);
        for (part, before) in self.parts.iter().zip(&self.before) {
            let array = &mut *holds[part.array].0;
            array.invalidate(&part.range);
            // SAFETY: these bytes were taken from the same array.
            unsafe { array.write(part.range.start * before.ty.size(), &before.bytes) };
        }
        after
    }
}
