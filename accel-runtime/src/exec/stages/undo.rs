//! Takes back what a program's stages have written, as far as running the loop again needs.

use std::sync::Arc;

use crate::device::{Buffer, Gpu};
use crate::exec::gpu;
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::write_only::WriteOnly;
use crate::residency::{Held, Stretches};

#[derive(Default)]
pub(super) struct Undo(Vec<(usize, Before)>);

/// How a written array was.
enum Before {
    /// Its bytes from this element on.
    OnHost(usize, Vec<u8>),
    /// No stage writes to the host, so that still has all but what was newer on the device.
    OnDevice { newer: Stretches, copy: Option<Arc<Buffer>> },
}

impl Undo {
    pub fn on_host(
        job: &Job,
        holds: &mut [Held<'_>],
        is_needed: impl Fn(&usize) -> bool,
    ) -> Result<Self, Reason> {
        job.size_of_backup(job.kept().filter(&is_needed))?;
        let saved = job.kept().filter(is_needed).map(|array| {
            let (range, size) = (job.written_range(array), job.kernel.arrays[array].element.size());
            let mut bytes = vec![0; range.len() * size];
            holds[array].0.refresh_host(&range);
            holds[array].0.read(range.start * size, WriteOnly::from_mut(&mut bytes));
            (array, Before::OnHost(range.start, bytes))
        });
        Ok(Self(saved.collect()))
    }

    /// Also moves the arrays there. No stage alone could tell that one is overwritten.
    pub fn on_device(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Result<Self, Reason> {
        gpu::stage(gpu, job, holds)?;
        let saved = job.written().map(|array| {
            let (mirror, written) = holds[array].0.mirror(&job.written_range(array));
            let is_needed =
                job.kept().any(|kept| kept == array) && mirror.newer.count(&written) > 0;
            let copy =
                mirror.buffer.as_ref().filter(|_| is_needed).map(|buffer| buffer.whole_copy());
            Ok((array, Before::OnDevice { newer: mirror.newer.clone(), copy: copy.transpose()? }))
        });
        let undo = Self(saved.collect::<Result<_, Reason>>()?);
        for array in job.written().filter(|&array| job.overwrites(array)) {
            let (mut mirror, touched) = holds[array].0.mirror(&job.touched(array));
            mirror.valid.add(touched);
        }
        Ok(undo)
    }

    pub fn restore(self, holds: &mut [Held<'_>]) {
        for (array, before) in self.0 {
            let array = &mut *holds[array].0;
            match before {
                Before::OnHost(start, bytes) => {
                    let size = array.element().map_or(1, |element| element.size());
                    array.invalidate(&(start..start + bytes.len() / size));
                    // SAFETY: these bytes were taken from the same array.
                    unsafe { array.write(start * size, &bytes) };
                }
                Before::OnDevice { newer, copy } => {
                    let (mut mirror, all) = array.mirror(&(0..array.length()));
                    newer.gaps(&all).iter().for_each(|gap| mirror.invalidate(gap));
                    mirror.buffer = copy.or(mirror.buffer.take());
                }
            }
        }
    }
}
