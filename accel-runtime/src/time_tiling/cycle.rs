//! What a joined shader takes for granted about the launches that it stands for.

use crate::kernel::descriptor::{Access, Kernel, Stencil};
use crate::kernel::job::Job;
use crate::kernel::proof::Node;
use crate::memory::value::Type;

/// The threads of a workgroup that runs whole launches.
pub(super) const THREADS: u32 = 256;
/// The most iterations and operations that each of them takes of a light launch. A longer one wants more
/// workgroups, and hides what launching it costs.
pub(super) const LIGHT_ITEMS: u32 = 64;
pub(super) const LIGHT_WORK: f32 = 4096.0;

/// One launch of a stencil, but for the scalars that do not bear on where it loads and stores.
#[derive(Clone)]
pub(crate) struct Sweep {
    pub(super) kernel: &'static Kernel,
    pub(super) stencil: &'static Stencil,
    /// `None` for one that may differ from step to step.
    pub(super) scalars: Vec<Option<u64>>,
    /// The start and the extent of each dimension.
    pub(super) space: Vec<[u64; 2]>,
    pub(super) arrays: Vec<Operand>,
    /// Whether one workgroup can run it.
    pub(super) is_light: bool,
    /// Whether all its scalars, ranges and offsets may differ from step to step. They are then blank here.
    pub(super) is_loose: bool,
}

/// An array on the device.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Operand {
    /// Tells buffers apart. In a [`Cycle`] they count from 0.
    pub buffer: u64,
    pub bytes: u64,
    /// It is added to each index, wrapping.
    pub offset: u32,
}

fn stencil_of(Job { kernel, launch, .. }: &Job) -> Option<&'static Stencil> {
    kernel
        .stencil
        .filter(|it| launch.assumptions_hold() && (launch.is_regular || !it.needs_regular_launch))
}

fn is_light(job: &Job) -> bool {
    let (iterations, threads) = (job.iterations(), THREADS as f32);
    !job.kernel.is_work_guessed
        && iterations <= threads * LIGHT_ITEMS as f32
        && job.work <= iterations.min(threads) * LIGHT_WORK
}

fn space(job: &Job) -> impl Iterator<Item = [u64; 2]> {
    job.launch.starts().iter().zip(job.launch.extents()).map(|(&start, &extent)| [start, extent])
}

/// All that a shader may want to be told of a launch: its scalars, the start and the extent of each dimension,
/// and each array's offset.
pub(crate) fn arguments(job: &Job, offsets: impl Iterator<Item = u32>) -> Vec<u64> {
    let sizes = space(job).flatten().chain(offsets.map(u64::from));
    job.scalars.iter().copied().chain(sizes).collect()
}

impl Operand {
    fn loosened(self) -> Self {
        Self { offset: 0, ..self }
    }
}

impl Sweep {
    /// `None` unless the job is a stencil.
    pub fn of(job: &Job, arrays: impl Iterator<Item = Operand>) -> Option<Self> {
        let stencil = stencil_of(job)?;
        let mut scalars = vec![None; job.scalars.len()];
        for node in stencil.nodes.iter() {
            if let &Node::Input(position, _) = node
                && let Some(scalar) = scalars.get_mut(position as usize)
            {
                *scalar = Some(job.scalars[position as usize]);
            }
        }
        let (space, arrays, is_light) = (space(job).collect(), arrays.collect(), is_light(job));
        Some(Self {
            kernel: job.kernel,
            stencil,
            scalars,
            space,
            arrays,
            is_light,
            is_loose: false,
        })
    }

    /// Whether the launch is one that it stands for, which this finds out with no allocation.
    pub fn is(&self, job: &Job, arrays: impl Iterator<Item = Operand>) -> bool {
        let has_its_sizes = || {
            let mut scalars = self.scalars.iter().zip(&job.scalars);
            space(job).eq(self.space.iter().copied())
                && scalars.all(|(own, bits)| own.is_none_or(|it| it == *bits))
        };
        let arrays = arrays.map(|it| if self.is_loose { it.loosened() } else { it });
        std::ptr::eq(self.kernel, job.kernel)
            && stencil_of(job).is_some()
            && arrays.eq(self.arrays.iter().copied())
            && (!self.is_light || is_light(job))
            && (self.is_loose || has_its_sizes())
    }

    /// Whether both are light, and differ only in their arguments.
    pub fn is_like(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|it| it.arrays.iter().map(|it| it.loosened()));
        self.is_light && other.is_light && std::ptr::eq(self.kernel, other.kernel) && own.eq(others)
    }

    /// Those of the largest array that it writes.
    pub fn written_bytes(&self) -> u64 {
        let written =
            self.arrays.iter().zip(self.kernel.arrays).filter(|it| it.1.access == Access::Write);
        written.map(|it| it.0.bytes).max().unwrap_or(0)
    }

    /// One that stands for all that are like it.
    pub fn loosened(&self) -> Self {
        Self {
            scalars: vec![None; self.scalars.len()],
            space: vec![[0; 2]; self.space.len()],
            arrays: self.arrays.iter().map(|it| it.loosened()).collect(),
            is_loose: true,
            ..*self
        }
    }

    /// Each of its [`arguments`], unless that may differ from step to step.
    pub(super) fn known_arguments(&self) -> Vec<Option<u64>> {
        let offsets = self.arrays.iter().map(|it| it.offset.into());
        let sizes = self.space.iter().flatten().copied().chain(offsets);
        self.scalars.iter().copied().chain(sizes.map(|it| (!self.is_loose).then_some(it))).collect()
    }
}

impl PartialEq for Sweep {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.kernel, other.kernel)
            && (&self.arrays, &self.scalars, &self.space)
                == (&other.arrays, &other.scalars, &other.space)
            && (self.is_light, self.is_loose) == (other.is_light, other.is_loose)
    }
}

/// Sweeps that repeat, on whichever buffers.
#[derive(Clone, PartialEq)]
pub(crate) struct Cycle {
    pub(super) sweeps: Vec<Sweep>,
    /// For each buffer, the first sweep that has it, and its position among that one's arrays.
    pub sources: Vec<(usize, usize)>,
}

impl Cycle {
    pub fn of(sweeps: &[Sweep]) -> Self {
        let (mut sweeps, mut seen, mut sources) = (sweeps.to_vec(), Vec::new(), Vec::new());
        for (position, sweep) in sweeps.iter_mut().enumerate() {
            for (array, Operand { buffer, .. }) in sweep.arrays.iter_mut().enumerate() {
                if !seen.contains(buffer) {
                    seen.push(*buffer);
                    sources.push((position, array));
                }
                *buffer = seen.iter().take_while(|&other| other != buffer).count() as u64;
            }
        }
        Self { sweeps, sources }
    }

    pub fn period(&self) -> usize {
        self.sweeps.len()
    }

    /// The type and the number of a buffer's elements, if all sweeps agree on them.
    pub(super) fn elements(&self, buffer: usize) -> Option<(Type, u64)> {
        let uses = self.sweeps.iter().flat_map(|it| it.arrays.iter().zip(it.kernel.arrays));
        let uses = uses.filter(|it| it.0.buffer == buffer as u64);
        let mut all = uses.map(|(it, param)| (param.element, it.bytes));
        let first @ (element, bytes) = all.next()?;
        all.all(|it| it == first).then(|| (element, bytes / element.size() as u64))
    }
}
