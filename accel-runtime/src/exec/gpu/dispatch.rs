//! Runs a job on buffers that are ready, in pieces that no watchdog will end.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use crate::device::{Binding, Dispatch, Gpu, INDEX_LIMIT, Queue, ReadyShader};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::kernel::split::Split;
use crate::observer::{self, Direction};
use crate::policy;

/// Consumer GPUs are this much slower in `f64`.
const F64_FACTOR: f32 = 8.0;
/// For loops whose length depends on data, until they have been timed.
const GUESS_FACTOR: f32 = 256.0;
const PIECE_SECONDS: f32 = 0.1;
/// Fewer iterations would leave a GPU partly idle, and take no less time.
const SMALLEST_PIECE: f32 = 32768.0;
/// How many times as many pieces a launch gets after one that exceeded its budget.
const REFINEMENT: f32 = 16.0;

/// The same in smaller pieces, if its threads would then have a larger budget.
pub(super) fn refined(gpu: Gpu, job: &Job, ready: ReadyShader) -> Option<ReadyShader> {
    let pieces = pieces(gpu, job, ready) as f32;
    let threads = job.threads(ready.shader) / pieces;
    (gpu.properties().limits.can_raise_budget(threads) && pieces < job.iterations())
        .then_some(())?;
    let refinements = ready.refinements + 1;
    if job.kernel.reductions == 0 {
        ready.state.refinements.store(refinements, Relaxed);
    }
    Some(ReadyShader { refinements, ..ready })
}

/// A reduction's pieces follow from its own arguments alone, since they decide the order of a sum.
fn pieces(gpu: Gpu, job: &Job, ready: ReadyShader) -> u64 {
    let work = job.work * if ready.shader.needs_f64 { F64_FACTOR } else { 1.0 };
    let assumed = work / gpu.properties().limits.piece;
    let by_time = match f32::from_bits(ready.state.slowest_rate.load(Relaxed)) {
        rate if rate > 0.0 && job.kernel.reductions == 0 => job.work * rate / PIECE_SECONDS,
        _ if !job.kernel.is_work_guessed => assumed,
        _ => assumed * GUESS_FACTOR,
    };
    let iterations = job.iterations();
    let pieces = by_time
        .min(iterations / SMALLEST_PIECE)
        .max(iterations / (INDEX_LIMIT as f32 * 0.6))
        .max(if ready.is_metered { 0.0 } else { gpu.properties().limits.fewest_pieces(work) });
    (pieces.ceil().max(1.0) * REFINEMENT.powi(ready.refinements as i32)) as u64
}

/// Gives the totals, or `None` after a fault. `meanwhile` is called once, while the device works.
pub(super) fn dispatch(
    gpu: Gpu,
    queue: &mut dyn Queue,
    job: &Job,
    ready: ReadyShader,
    bindings: &[Binding],
    meanwhile: impl FnOnce(&mut dyn Queue) -> Result<(), Reason>,
) -> Result<Option<Vec<u64>>, Reason> {
    ready.state.runs.fetch_add((!ready.is_sample).into(), Relaxed);
    let split = Split::new(job.launch.starts(), job.launch.extents(), pieces(gpu, job, ready));
    let pieces = split.tasks();
    let budget = gpu.properties().limits.budget(job.threads(ready.shader) / pieces as f32);
    let is_timed = pieces > 1 && job.kernel.reductions == 0 && !ready.is_sample;
    let (mut totals, mut slowest, mut meanwhile) = (None::<Vec<u64>>, 0f32, Some(meanwhile));
    for index in 0..pieces {
        let start = is_timed.then(Instant::now);
        let ReadyShader { shader, pipeline, is_sample, is_trial, .. } = ready;
        let piece = split.task(index);
        let segments = piece.extents().iter().product();
        let partials =
            job.partials(shader, segments).map(|bytes| queue.allocate(bytes)).transpose()?;
        let partials = partials.as_ref();
        let is_awaited = ready.is_awaited(job) || is_timed;
        queue.dispatch(&Dispatch {
            job,
            piece,
            shader,
            pipeline,
            bindings,
            partials,
            budget,
            is_sample,
            is_trial,
            is_awaited,
        })?;
        if !is_awaited {
            queue.submit_if_due(job.work)?;
        }
        // Whatever that gives, a flag must not stay up for the next launch.
        let other_work =
            meanwhile.take_if(|_| index + 1 == pieces).map_or(Ok(()), |work| work(queue));
        let next = if is_awaited {
            queue.await_totals(job.kernel.reductions)
        } else {
            Ok(Some(Vec::new()))
        };
        other_work?;
        let Some(next) = next? else {
            // Only a run on rayon can tell the adapter's fault from the program's.
            return if pipeline.has_canary { Err(Reason::LoopCutShort) } else { Ok(None) };
        };
        slowest = slowest.max(start.map_or(0.0, |start| start.elapsed().as_secs_f32()));
        if !is_sample && !next.is_empty() {
            observer::get().moved(
                job.function,
                Direction::ToHost,
                size_of::<u64>() * job.kernel.reductions,
            );
        }
        job.combine(&mut totals, next);
    }
    if is_timed {
        ready.state.slowest_rate.store((slowest * pieces as f32 / job.work).to_bits(), Relaxed);
    }
    Ok(totals)
}

/// Dispatches the job on an idle device, and tells the autotuner how long that took.
pub(super) fn trial(
    gpu: Gpu,
    queue: &mut dyn Queue,
    job: &Job,
    ready: ReadyShader,
    bindings: &[Binding],
) -> Result<Option<Vec<u64>>, Reason> {
    queue.round_trip()?;
    let start = Instant::now();
    let ready = ReadyShader { is_trial: true, ..ready };
    let totals = dispatch(gpu, queue, job, ready, bindings, |_| Ok(()))?;
    if !ready.is_awaited(job) {
        queue.round_trip()?;
    }
    policy::note_trial(gpu, job, ready.number, start.elapsed().as_secs_f32());
    Ok(totals)
}
