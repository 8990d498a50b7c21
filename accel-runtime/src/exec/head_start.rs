//! A long launch that finds the device closed. It begins on the CPU, in blocks of its outermost loop, which shows
//! whether the device is worth opening. The GPU takes what is left when it is ready.

use std::time::Instant;

use super::cpu;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::policy::{BLOCKS, HeadStart, Relay};
use crate::residency::Held;

pub(super) enum Reached {
    End(Outcome),
    /// With the part that the GPU is to run.
    Relay(Box<Job>),
}

/// Also gives the seconds that all of it would take on the CPU.
pub(super) fn run(
    job: &Job,
    holds: &mut [Held<'_>],
    predicted: HeadStart,
) -> Result<(Reached, f32), Reason> {
    let (start, extent) = (Instant::now(), job.launch.extents()[0]);
    let (mut done, mut length, mut totals) = (0, extent.div_ceil(BLOCKS), None);
    loop {
        let block = job.block(done, length);
        if !block.launch.is_empty() {
            let Some(own) = cpu::totals(&block, holds, Threads::All)? else {
                return Ok((Reached::End(Outcome::Fault), 0.0));
            };
            job.combine(&mut totals, own);
        }
        done += length;
        let (whole, left) =
            (start.elapsed().as_secs_f32() * extent as f32 / done as f32, extent - done);
        if left == 0 {
            return Ok((Reached::End(job.finish(&totals.unwrap_or_default())), whole));
        }
        let rest = Job { earlier: totals.clone(), ..job.block(done, left) };
        let share = left as f32 / extent as f32;
        length = match predicted.relay(&rest, share, whole) {
            Relay::Gpu if !rest.launch.is_empty() => {
                return Ok((Reached::Relay(rest.into()), whole));
            }
            Relay::CpuForNow => length.min(left),
            _ => left,
        };
    }
}
