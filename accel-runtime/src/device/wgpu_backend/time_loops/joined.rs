//! Runs the launches of a time loop through a shader that joins them.
//!
//! A tile's workgroup cannot write a field in place while others read their margins from it. So dispatches of tiles
//! come in pairs, of which the first leaves each carried field in a spare buffer and the second brings it home.

use std::ops::RangeInclusive;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::context::{Bound, Context, Launch};
use crate::device::switch::{self, Fault};
use crate::device::wgpu_backend::batches::{Command, PARAMS_SIZE};
use crate::device::wgpu_backend::pipeline::{self, Builder, Compiled, Signature};
use crate::device::wgpu_backend::source::{Source, completed, on_deep_stack};
use crate::kernel::reason::Reason;
use crate::support::lock;
use crate::time_tiling::{Cycle, JoinedShader, Method, Role, Word};

/// The share of the launches' own time that the shader may take.
const CLEARLY_BETTER: f32 = 0.95;
/// The bytes that are compared at the start, in the middle and at the end of a buffer.
const SAMPLE: u64 = 256 << 10;
/// The fewest launches that are worth a copy of their arrays, to spares or to workgroup memory.
const FEWEST_AFTER_A_COPY: usize = 4;
/// The launches in the trial of one workgroup, which may turn out slow.
const TRIAL: RangeInclusive<usize> = 8..=64;

/// A launch that has not been queued yet.
pub(super) struct Held {
    pub launch: Launch,
    pub arguments: Vec<u64>,
}

/// To the spare buffers, or back from them.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Out,
    Home { is_last: bool },
}

pub(super) struct Joined {
    shader: JoinedShader,
    pipeline: Compiled,
    sources: Vec<(usize, usize)>,
    period: usize,
}

impl Joined {
    /// `None` unless this adapter can run it. The cycle's kernels have passed the self-test.
    pub fn compile(
        builder: Builder<'_>,
        is_trusted: bool,
        cycle: &Cycle,
        shader: JoinedShader,
    ) -> Option<Self> {
        let (limits, params_size) = (&builder.device.limits, shader.params_size);
        let is_read_only = shader.roles.iter().flat_map(|role| match role {
            Role::Remote | Role::Constant => &[true][..],
            Role::Carried => &[true, false],
            Role::Transient | Role::Resident => &[false],
        });
        let is_read_only: Vec<_> = is_read_only.copied().collect();
        let fits = is_read_only.len() <= limits.max_storage_buffers_per_shader_stage as usize
            && params_size <= limits.max_uniform_buffer_binding_size.min(PARAMS_SIZE);
        fits.then_some(())?;
        let compiled = on_deep_stack(|| {
            let mut source =
                Source::parse(completed(&shader.wgsl, cycle.needs_f64(), false, is_trusted))?;
            pipeline::translate_if_asked(&source);
            if switch::get().strikes(Fault::Miscompile) {
                source.miscompile();
            }
            let signature = Signature {
                params_size,
                is_read_only: is_read_only.clone(),
                has_status: false,
                mailbox: None,
            };
            builder.compile("time steps", source, shader.workgroup_size, signature)
        });
        let (sources, period) = (cycle.sources.clone(), cycle.period());
        Some(Self { pipeline: compiled.ok()?.0, shader, sources, period })
    }

    /// How many of so many launches it would run, in a trial unless it `is_tried`.
    pub fn takes(&self, held: usize, is_tried: bool) -> Option<usize> {
        let own = self.shader.launches;
        let (fewest, most) = match self.shader.method {
            Method::Tiles if held >= 2 * own => return Some(2 * own),
            Method::Tiles if is_tried => (own.max(FEWEST_AFTER_A_COPY), own),
            Method::Tiles => return None,
            Method::OneWorkgroup if is_tried => (FEWEST_AFTER_A_COPY, own),
            Method::OneWorkgroup => (*TRIAL.start(), own.min(*TRIAL.end())),
        };
        Some(held.min(most) / self.period * self.period).filter(|&count| count >= fewest)
    }

    fn buffers<'a>(&self, held: &'a [Held]) -> impl Iterator<Item = (&'a Bound, Role)> {
        let buffers =
            self.sources.iter().map(|&(launch, array)| &held[launch].launch.arrays[array]);
        buffers.zip(self.shader.roles.iter().copied())
    }

    fn carried<'a>(&self, held: &'a [Held]) -> impl Iterator<Item = &'a Bound> {
        self.buffers(held).filter(|&(_, role)| role == Role::Carried).map(|(buffer, _)| buffer)
    }

    /// Sees to it that there is one for each carried field. False if there is no memory.
    pub fn find_spares(&self, cx: &Context<'_>, held: &[Held], spares: &mut Vec<Bound>) -> bool {
        if spares.is_empty() {
            let launches = held.iter().map(|it| &it.launch);
            *spares = cx.spares(self.carried(held), launches).unwrap_or_default();
        }
        spares.len() >= self.carried(held).count()
    }

    /// Runs launches that it [takes](Self::takes). `is_last` unless a whole turn of the cycle is sure to follow.
    pub fn run(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        spares: &[Bound],
        is_last: bool,
    ) -> Result<(), Reason> {
        for Held { launch: Launch { kernel, .. }, .. } in held {
            match self.shader.method {
                Method::Tiles => kernel.state.tiled_runs.fetch_add(1, Relaxed),
                Method::OneWorkgroup => kernel.state.workgroup_runs.fetch_add(1, Relaxed),
            };
        }
        let buffers: Vec<_> = self.buffers(held).map(|(buffer, _)| buffer).collect();
        self.run_on(cx, held, &buffers, spares, is_last)
    }

    fn run_on(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        buffers: &[&Bound],
        spares: &[Bound],
        is_last: bool,
    ) -> Result<(), Reason> {
        match self.shader.method {
            Method::Tiles if held.len() == self.shader.launches => {
                cx.copy(self.carried(held).zip(spares))?;
                self.dispatch(cx, held, buffers, spares, Way::Home { is_last: true })
            }
            Method::Tiles => {
                let (out, home) = held.split_at(self.shader.launches);
                self.dispatch(cx, out, buffers, spares, Way::Out)?;
                self.dispatch(cx, home, buffers, spares, Way::Home { is_last })
            }
            Method::OneWorkgroup => {
                self.dispatch(cx, held, buffers, spares, Way::Home { is_last })?;
                // A full one takes far longer than its work would lead a batch to expect.
                if is_last { Ok(()) } else { cx.submit() }
            }
        }
    }

    fn params(&self, held: &[Held], way: Way) -> Vec<u32> {
        let (mut params, row) = match self.shader.method {
            Method::Tiles => (vec![0, u32::from(way == Way::Home { is_last: true })], held.len()),
            Method::OneWorkgroup => (vec![0, (held.len() / self.period) as u32, 0, 0], self.period),
        };
        for held in held.chunks(row) {
            let word = |&(launch, at, shift): &Word| (held[launch].arguments[at] >> shift) as u32;
            params.extend(self.shader.words.iter().map(word));
            params.resize(params.len().next_multiple_of(4), 0);
        }
        params.resize(self.pipeline.params_size as usize / 4, 0);
        params
    }

    fn dispatch(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        buffers: &[&Bound],
        spares: &[Bound],
        way: Way,
    ) -> Result<(), Reason> {
        let (mut arrays, mut spares) = (Vec::new(), spares.iter());
        for (&home, &role) in buffers.iter().zip(&self.shader.roles) {
            match (role == Role::Carried).then(|| spares.next()).flatten() {
                Some(spare) if way != Way::Out => arrays.extend([spare.clone(), home.clone()]),
                Some(spare) => arrays.extend([home.clone(), spare.clone()]),
                None => arrays.push(home.clone()),
            }
        }
        let (params, shared) =
            (self.params(held, way), [&cx.engine.queue.params_buffer, cx.status]);
        let bind_group = lock(cx.pool).bind_group(cx.device, &self.pipeline, shared, &arrays);
        let (grid, subject) = ([self.shader.workgroups, 1], held[0].launch.commands[0].subject);
        cx.push([Command { pipeline: &self.pipeline, bind_group, params, grid, subject }])
    }

    /// Runs the launches as they are, and the shader on copies of what they write. Gives its time for each
    /// launch, if it was faster and gave the same bytes in a sample.
    pub fn trial(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        spares: &[Bound],
    ) -> Result<Option<Duration>, Reason> {
        let plainly = |cx: &mut Context<'_>| {
            cx.push(held.iter().flat_map(|it| it.launch.commands.iter().cloned()))
        };
        let written: Vec<_> =
            self.buffers(held).filter(|it| it.1.is_written()).map(|it| it.0).collect();
        let Some(copies) = cx.spares(written.iter().copied(), held.iter().map(|it| &it.launch))
        else {
            return plainly(cx).map(|()| None);
        };
        let mut unused = copies.iter();
        let copy_of = |(own, role): (_, Role)| {
            role.is_written().then(|| unused.next()).flatten().unwrap_or(own)
        };
        let buffers: Vec<_> = self.buffers(held).map(copy_of).collect();
        let joined = |cx: &mut Context<'_>| self.run_on(cx, held, &buffers, spares, true);
        cx.copy(written.iter().copied().zip(&copies))?;
        let (first, plain) = (timed(cx, joined)?, timed(cx, plainly)?);
        let mut agrees = true;
        for (own, copy) in written.iter().zip(&copies) {
            agrees &= sample(cx, own)? == sample(cx, copy)?;
        }
        let (best, idle) = (first.min(timed(cx, joined)?), timed(cx, |_| Ok(()))?);
        cx.give_back(copies);
        let each = (!switch::is_eager()).then(|| best.saturating_sub(idle) / held.len() as u32);
        let is_faster = each.is_none() || best < plain.mul_f32(CLEARLY_BETTER);
        Ok((agrees && is_faster).then(|| each.unwrap_or_default()))
    }
}

fn timed(
    cx: &mut Context<'_>,
    work: impl Fn(&mut Context<'_>) -> Result<(), Reason>,
) -> Result<Duration, Reason> {
    cx.engine.round_trip(cx.device, cx.status)?;
    let start = Instant::now();
    work(cx)?;
    cx.engine.round_trip(cx.device, cx.status)?;
    Ok(start.elapsed())
}

fn sample(cx: &mut Context<'_>, (buffer, size): &Bound) -> Result<Vec<u8>, Reason> {
    let (length, mut bytes) = (SAMPLE.min(*size) as usize, Vec::new());
    let last = *size as usize - length;
    for start in [0, last / 2, last] {
        let mut receive = |_, part: &[u8]| bytes.extend_from_slice(part);
        cx.engine.download(cx.device, buffer, start..start + length, &mut receive)?;
    }
    Ok(bytes)
}
