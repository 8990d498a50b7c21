//! Runs the launches of a time loop through a tiled shader.
//!
//! A workgroup cannot write a field in place while others read their margins from it. So dispatches come in
//! pairs, of which the first leaves each carried field in a spare buffer and the second brings it home.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::context::{Bound, Context, Launch};
use crate::device::switch::{self, Fault};
use crate::device::wgpu_backend::batches::{Command, PARAMS_SIZE};
use crate::device::wgpu_backend::pipeline::{self, Builder, Compiled, Signature};
use crate::device::wgpu_backend::source::{Source, completed, on_deep_stack};
use crate::kernel::reason::Reason;
use crate::support::lock;
use crate::time_tiling::{self, Capacity, Cycle, Role, TiledShader, Tiling};

/// The share of the launches' own time that the shader may take.
const CLEARLY_BETTER: f32 = 0.95;
/// The bytes that are compared at the start, in the middle and at the end of a buffer.
const SAMPLE: u64 = 256 << 10;

/// A launch that has not been queued yet.
pub(super) struct Held {
    pub launch: Launch,
    pub scalars: Vec<u64>,
}

/// To the spare buffers, or back from them.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Out,
    Home { is_last: bool },
}

pub(super) struct Tiled {
    shader: TiledShader,
    pipeline: Compiled,
    sources: Vec<(usize, usize)>,
}

impl Tiled {
    /// `None` unless the cycle can be tiled on this adapter. Its kernels have passed the self-test.
    pub fn compile(
        builder: Builder<'_>,
        is_trusted: bool,
        cycle: &Cycle,
        launches: usize,
    ) -> Option<Self> {
        let limits = &builder.device.limits;
        let capacity = Capacity {
            threads: limits
                .max_compute_invocations_per_workgroup
                .min(limits.max_compute_workgroup_size_x),
            workgroup_memory: limits.max_compute_workgroup_storage_size,
            launches,
        };
        let shader = time_tiling::shader(&Tiling::of(cycle.clone(), capacity)?);
        let is_read_only = shader.roles.iter().flat_map(|role| match role {
            Role::Remote | Role::Constant => &[true][..],
            Role::Carried => &[true, false],
            Role::Transient => &[false],
        });
        let is_read_only: Vec<_> = is_read_only.copied().collect();
        let params_size = 4 * (2 + shader.scalars.len() as u64).next_multiple_of(4);
        let fits = is_read_only.len() <= limits.max_storage_buffers_per_shader_stage as usize
            && params_size <= limits.max_uniform_buffer_binding_size.min(PARAMS_SIZE);
        fits.then_some(())?;
        let compiled = on_deep_stack(|| {
            let mut source =
                Source::parse(completed(&shader.wgsl, shader.needs_f64, false, is_trusted))?;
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
        Some(Self { pipeline: compiled.ok()?.0, shader, sources: cycle.sources.clone() })
    }

    /// The launches that one pair of dispatches stands for.
    pub fn launches(&self) -> usize {
        2 * self.shader.launches
    }

    fn buffers<'a>(&self, held: &'a [Held]) -> impl Iterator<Item = (&'a Bound, Role)> {
        let buffers =
            self.sources.iter().map(|&(launch, array)| &held[launch].launch.arrays[array]);
        buffers.zip(self.shader.roles.iter().copied())
    }

    /// One for each carried field.
    pub fn spares(&self, cx: &Context<'_>, held: &[Held]) -> Option<Vec<Bound>> {
        let carried = self.buffers(held).filter(|&(_, role)| role == Role::Carried);
        cx.spares(carried.map(|(buffer, _)| buffer), held.iter().map(|it| &it.launch))
    }

    /// Runs as many of the first launches as one dispatch stands for.
    pub fn run_half(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        spares: &[Bound],
    ) -> Result<(), Reason> {
        count(&held[..self.shader.launches]);
        let carried = self.buffers(held).filter(|&(_, role)| role == Role::Carried);
        cx.copy(carried.map(|(buffer, _)| buffer).zip(spares))?;
        let buffers: Vec<_> = self.buffers(held).map(|(buffer, _)| buffer).collect();
        self.dispatch(cx, held, &buffers, spares, Way::Home { is_last: true })
    }

    /// Runs the first launches. `is_last` unless a whole turn of the cycle is sure to follow.
    pub fn run(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        spares: &[Bound],
        is_last: bool,
    ) -> Result<(), Reason> {
        count(&held[..self.launches()]);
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
        self.dispatch(cx, held, buffers, spares, Way::Out)?;
        self.dispatch(cx, &held[self.shader.launches..], buffers, spares, Way::Home { is_last })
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
        let word = |&(launch, scalar, shift): &(usize, usize, u32)| {
            (held[launch].scalars[scalar] >> shift) as u32
        };
        let mut params = vec![0, u32::from(way == Way::Home { is_last: true })];
        params.extend(self.shader.scalars.iter().map(word));
        params.resize(self.pipeline.params_size as usize / 4, 0);
        let shared = [&cx.engine.queue.params_buffer, cx.status];
        let bind_group = lock(cx.pool).bind_group(cx.device, &self.pipeline, shared, &arrays);
        let (grid, subject) = ([self.shader.workgroups, 1], held[0].launch.commands[0].subject);
        cx.push([Command { pipeline: &self.pipeline, bind_group, params, grid, subject }])
    }

    /// Runs the first launches as they are, and the shader on copies of what they write. Says whether that
    /// was faster, and gave the same bytes in a sample.
    pub fn trial(
        &'static self,
        cx: &mut Context<'_>,
        held: &[Held],
        spares: &[Bound],
    ) -> Result<bool, Reason> {
        let plainly = |cx: &mut Context<'_>| {
            cx.push(
                held[..self.launches()].iter().flat_map(|it| it.launch.commands.iter().cloned()),
            )
        };
        let is_written = |role| matches!(role, Role::Carried | Role::Transient);
        let written: Vec<_> =
            self.buffers(held).filter(|it| is_written(it.1)).map(|it| it.0).collect();
        let Some(copies) = cx.spares(written.iter().copied(), held.iter().map(|it| &it.launch))
        else {
            return plainly(cx).map(|()| false);
        };
        let mut unused = copies.iter();
        let copy_of =
            |(own, role)| is_written(role).then(|| unused.next()).flatten().unwrap_or(own);
        let buffers: Vec<_> = self.buffers(held).map(copy_of).collect();
        let tiled = |cx: &mut Context<'_>| self.run_on(cx, held, &buffers, spares, true);
        cx.copy(written.iter().copied().zip(&copies))?;
        let (first, plain) = (timed(cx, tiled)?, timed(cx, plainly)?);
        let mut agrees = true;
        for (own, copy) in written.iter().zip(&copies) {
            agrees &= sample(cx, own)? == sample(cx, copy)?;
        }
        let best = first.min(timed(cx, tiled)?);
        cx.give_back(copies);
        Ok(agrees && (switch::is_eager() || best < plain.mul_f32(CLEARLY_BETTER)))
    }
}

fn count(held: &[Held]) {
    held.iter().for_each(|it| _ = it.launch.kernel.state.tiled_runs.fetch_add(1, Relaxed));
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
