//! One launch on arrays too large for the device, in blocks of its outermost loop.
//!
//! The footprint of a block, halos included, goes up while the block before it runs. What a block
//! wrote comes back before the next starts, so after a failure rayon can go on from there.

use std::ops::Range;
use std::sync::Arc;

use super::dispatch::dispatch;
use super::run::{bind, check_size};
use super::spot_check::spot_check;
use crate::device::{Binding, Gpu, Queue, ReadyShader};
use crate::kernel::descriptor::Access;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::observer::{self, Direction};
use crate::policy;
use crate::residency::{Held, report_loss};

/// For all arrays of a block together. Two blocks are on the device at a time.
const BLOCK: u64 = 256 << 20;
const MOST_BLOCKS: usize = 1 << 16;
/// Blocks that between them move an array over this many times are not worth it.
const MOST_REPEATS: usize = 4;

pub(crate) enum Streamed {
    Ended(Outcome),
    /// With the part of the job that is still to do.
    Stopped(Box<Job>, Reason),
}

/// After `Err`, nothing has run.
pub(crate) fn stream(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Result<Streamed, Reason> {
    let ready = policy::likeliest_shader(gpu, job)?;
    if job.kept().next().is_some() {
        return Err(Reason::StreamMayFault);
    }
    let budget = BLOCK.min(gpu.properties().largest_binding).min(gpu.room() / 3);
    let is_streamed = |array: usize| {
        job.access(array) == Access::Write
            || !holds[array].0.is_resident()
                && job.size(array) as u64 > budget / (4 * holds.len() as u64)
    };
    let mut streamed: Vec<_> = job.bound().filter(|&array| is_streamed(array)).collect();
    // One that each block reads all of, such as the second matrix of a product, goes up once.
    let first = job.block(0, 1);
    streamed.retain(|&array| {
        job.access(array) == Access::Write
            || 2 * first.touched(array).len() < job.touched(array).len()
            || check_size(gpu, job, array, holds[array].0).is_err()
            || job.size(array) as u64 > gpu.room()
    });
    let mut bindings = Vec::new();
    for array in job.bound() {
        bindings.push(
            (!streamed.contains(&array))
                .then(|| bind(gpu, job, array, holds[array].0))
                .transpose()?,
        );
    }
    let blocks = cut(job, &streamed, budget.min(gpu.room() / 3))?;
    spot_check(gpu, job, ready, holds, |array| bindings[array].as_ref())?;
    for &array in &streamed {
        holds[array].0.refresh_host(&job.touched(array));
        holds[array].0.invalidate(&job.written_range(array));
    }
    let mut stream =
        Stream { gpu, ready, resident: bindings, totals: None, done: 0, is_torn: false };
    Ok(match gpu.with_queue(|queue| stream.run(queue, &blocks, holds)) {
        Ok(true) => Streamed::Ended(job.finish(&stream.totals.unwrap_or_default())),
        Ok(false) => Streamed::Ended(Outcome::Fault),
        Err(reason) => {
            if stream.is_torn {
                report_loss(job.function, &reason);
            }
            let rest = job.block(stream.done, job.launch.extents()[0] - stream.done);
            Streamed::Stopped(Box::new(Job { earlier: stream.totals, ..rest }), reason)
        }
    })
}

fn cut(job: &Job, streamed: &[usize], budget: u64) -> Result<Vec<Job>, Reason> {
    let size = |block: &Job| {
        streamed.iter().map(|&array| bytes(block, array, block.touched(array)).len()).sum::<usize>()
    };
    let largest =
        streamed.iter().copied().max_by_key(|&array| job.size(array)).ok_or(Reason::OutOfMemory)?;
    let refusal = Reason::NoBlocks(job.kernel.arrays[largest].name);
    let (extent, mut blocks, mut done, mut moved) = (job.launch.extents()[0], Vec::new(), 0, 0);
    let mut length = extent;
    while done < extent {
        let block = job.block(done, length.min(extent - done));
        match size(&block) {
            size if size as u64 <= budget => {
                (done, moved) = (done + block.launch.extents()[0], moved + size);
                blocks.push(block);
            }
            _ if length > 1 => length = length.div_ceil(2),
            _ => return Err(refusal),
        }
        if blocks.len() > MOST_BLOCKS || moved / MOST_REPEATS > size(job) {
            return Err(refusal);
        }
    }
    Ok(blocks)
}

fn bytes(job: &Job, array: usize, range: Range<usize>) -> Range<usize> {
    let size = job.kernel.arrays[array].element.size();
    range.start * size..range.end * size
}

struct Stream {
    gpu: Gpu,
    ready: ReadyShader,
    /// Absent for the arrays that are streamed.
    resident: Vec<Option<Binding>>,
    totals: Option<Vec<u64>>,
    /// The indices of the outermost loop whose results are on the host.
    done: u64,
    /// Whether the host has part of a block, which cannot be run again.
    is_torn: bool,
}

impl Stream {
    /// False after a fault.
    fn run(
        &mut self,
        queue: &mut dyn Queue,
        blocks: &[Job],
        holds: &mut [Held<'_>],
    ) -> Result<bool, Reason> {
        let mut uploaded = None;
        for (position, block) in blocks.iter().enumerate() {
            let bindings = uploaded.take().map_or_else(|| self.upload(queue, block, holds), Ok)?;
            let is_apart = |next: &&Job| {
                block.written().all(|array| {
                    let (written, touched) = (block.written_range(array), next.touched(array));
                    written.end <= touched.start || touched.end <= written.start
                })
            };
            let totals = dispatch(self.gpu, queue, block, self.ready, &bindings, |queue| {
                let next = blocks.get(position + 1).filter(is_apart);
                uploaded = next.map(|next| self.upload(queue, next, holds)).transpose()?;
                Ok(())
            })?;
            let Some(totals) = totals else { return Ok(false) };
            for array in block.written() {
                let (start, written) = (
                    bytes(block, array, block.touched(array)).start,
                    bytes(block, array, block.written_range(array)),
                );
                let part = written.start.saturating_sub(start)..written.end.saturating_sub(start);
                queue.read(&bindings[array].buffer, part, &mut |offset, from| {
                    self.is_torn |= block.written().any(|other| !block.overwrites(other));
                    // SAFETY: the caller of `launch` vouched for what the kernel stored.
                    unsafe { holds[array].0.write(start + offset, from) }
                })?;
                observer::get().moved(block.function, Direction::ToHost, written.len());
            }
            block.combine(&mut self.totals, totals);
            (self.done, self.is_torn) = (self.done + block.launch.extents()[0], false);
        }
        Ok(true)
    }

    fn upload(
        &self,
        queue: &mut dyn Queue,
        block: &Job,
        holds: &[Held<'_>],
    ) -> Result<Vec<Binding>, Reason> {
        let bind = |array: usize| {
            if let Some(Binding { buffer, offset }) = &self.resident[array] {
                return Ok(Binding { buffer: Arc::clone(buffer), offset: *offset });
            }
            let (touched, range) =
                (block.touched(array), bytes(block, array, block.touched(array)));
            let buffer = queue.allocate(range.len())?;
            if !block.overwrites(array) {
                buffer.upload_with(queue, 0..range.len(), false, &|offset, to| {
                    holds[array].0.read(range.start + offset, to)
                })?;
                observer::get().moved(block.function, Direction::ToDevice, range.len());
            }
            Ok(Binding { buffer: Arc::new(buffer), offset: (touched.start as u32).wrapping_neg() })
        };
        block.bound().map(bind).collect()
    }
}
