//! One launch on arrays that fit the device, from its uploads to undoing it after a fault.

use std::sync::Arc;

use super::dispatch;
use super::spot_check::spot_check;
use crate::device::{Binding, Gpu, ReadyShader, binding_size};
use crate::kernel::descriptor::Access;
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::layout::Placement;
use crate::residency::{Held, Hold};
use crate::support::settings;
use crate::{observer, policy};

/// Runs a kernel that has no stages.
///
/// After `Err`, the arrays are as they were, so that rayon can take over.
pub(crate) fn run(
    gpu: Gpu,
    job: &Job,
    likeliest: ReadyShader,
    holds: &mut [Held<'_>],
) -> Result<Outcome, Reason> {
    let (mut ready, is_trial) = policy::entrant(gpu, job, likeliest).unwrap_or((likeliest, false));
    let mut outcome = attempt(gpu, job, holds, ready, is_trial);
    while matches!(outcome, Err(Reason::LongIteration))
        && let Some(refined) = dispatch::refined(gpu, job, ready)
    {
        (outcome, ready) = (attempt(gpu, job, holds, refined, false), refined);
    }
    outcome
}

/// Does all that comes before the job's dispatch, so that the rest can be timed. Gives its shader.
pub(crate) fn warm_up(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Result<ReadyShader, Reason> {
    let ready = policy::likeliest_shader(gpu, job)?;
    admit(gpu, job, ready, holds).map(|()| ready)
}

/// Gives the device the job's arrays, and the shader its spot check.
pub(crate) fn admit(
    gpu: Gpu,
    job: &Job,
    ready: ReadyShader,
    holds: &mut [Held<'_>],
) -> Result<(), Reason> {
    let bindings = stage(gpu, job, holds)?;
    spot_check(gpu, job, ready, holds, |array| bindings.get(array))
}

fn attempt(
    gpu: Gpu,
    job: &Job,
    holds: &mut [Held<'_>],
    ready: ReadyShader,
    is_trial: bool,
) -> Result<Outcome, Reason> {
    let mut bindings = stage(gpu, job, holds)?;
    spot_check(gpu, job, ready, holds, |array| bindings.get(array))?;
    // One buffer cannot be bound both for reading and for writing, as two halves of a slice may be.
    for array in job.bound().filter(|&array| job.access(array) == Access::Read) {
        if job.written().any(|other| Arc::ptr_eq(&bindings[other].buffer, &bindings[array].buffer))
        {
            bindings[array].buffer = bindings[array].buffer.whole_copy()?;
        }
    }
    let mut backups = Vec::new();
    let may_be_spoilt = |array| ready.may_be_refused() && !job.overwrites(array);
    let is_kept = |array| job.kept().any(|kept| kept == array);
    for array in job.written().filter(|&array| may_be_spoilt(array) || is_kept(array)) {
        let (mirror, written) = holds[array].0.mirror(&job.written_range(array));
        if mirror.newer.count(&written) > 0 {
            backups.push((array, bindings[array].buffer.whole_copy()?));
        }
    }
    let totals = gpu.with_queue(|queue| match is_trial {
        true => dispatch::trial(gpu, queue, job, ready, &bindings),
        false => dispatch::dispatch(gpu, queue, job, ready, &bindings, |_| Ok(())),
    });
    let outcome = totals.map(|totals| totals.map_or(Outcome::Fault, |totals| job.finish(&totals)));
    for array in job.written() {
        let (mut mirror, written) = holds[array].0.mirror(&job.written_range(array));
        if let Ok(Outcome::Done(_)) = outcome {
            mirror.note_written(written, job.function);
            continue;
        }
        // The host has the rest.
        mirror.newer.gaps(&written).iter().for_each(|gap| mirror.invalidate(gap));
        if let Some((_, backup)) = backups.iter().find(|backup| backup.0 == array) {
            mirror.buffer = Some(Arc::clone(backup));
        }
    }
    outcome
}

/// Gives the device what the job needs of each array.
pub(crate) fn stage(gpu: Gpu, job: &Job, holds: &mut [Held<'_>]) -> Result<Vec<Binding>, Reason> {
    // The usual case in a time loop, which takes each mirror's lock only once.
    let present = job.bound().map(|array| present(job, array, holds[array].0));
    if let Some(bindings) = present.collect() {
        return Ok(bindings);
    }
    job.bound().try_for_each(|array| check_size(gpu, job, array, holds[array].0))?;
    let wanted = job
        .bound()
        .filter(|&array| !holds[array].0.is_resident())
        .map(|array| job.size(array) as u64);
    if wanted.sum::<u64>() > gpu.room() {
        return Err(Reason::OutOfMemory);
    }
    // All allocations come first, so that running out of memory wastes no upload.
    job.bound().try_for_each(|array| holds[array].0.mirror(&(0..0)).0.allocate(gpu).map(drop))?;
    job.bound().map(|array| bind(gpu, job, array, holds[array].0)).collect()
}

/// If the device has all that the job needs of the array.
fn present(job: &Job, position: usize, array: &mut Hold) -> Option<Binding> {
    let touched = job.touched(position);
    let (mirror, range) = array.is_linked().then(|| array.mirror(&touched))?;
    let buffer = mirror
        .buffer
        .as_ref()
        .filter(|_| job.overwrites(position) || mirror.missing(&range) == 0)?;
    Some(Binding { buffer: Arc::clone(buffer), offset: (range.start - touched.start) as u32 })
}

pub(super) fn check_size(gpu: Gpu, job: &Job, position: usize, array: &Hold) -> Result<(), Reason> {
    let name = job.kernel.arrays[position].name;
    if array.is_resident() {
        Ok(())
    } else if array.placement().is_some_and(Placement::is_mostly_padding) {
        Err(Reason::MostlyPadding(name))
    } else if binding_size(array.size()) > gpu.properties().largest_binding {
        Err(Reason::ArrayTooLarge(name))
    } else {
        Ok(())
    }
}

pub(super) fn bind(
    gpu: Gpu,
    job: &Job,
    position: usize,
    array: &mut Hold,
) -> Result<Binding, Reason> {
    let touched = job.touched(position);
    if settings::keeps_timeline() && !job.overwrites(position) && !touched.is_empty() {
        let (mirror, range) = array.mirror(&touched);
        let is_whole = mirror.missing(&range) == range.len();
        drop(mirror);
        if is_whole {
            // SAFETY: the hold keeps the array borrowed.
            unsafe { observer::get().before_whole_upload(job, position, array.host()) };
        }
    }
    let (mut mirror, range) = array.mirror(&touched);
    let buffer = mirror.allocate(gpu)?;
    if !job.overwrites(position) {
        mirror.upload(&range, job.function)?;
    }
    Ok(Binding { buffer, offset: (range.start - touched.start) as u32 })
}
