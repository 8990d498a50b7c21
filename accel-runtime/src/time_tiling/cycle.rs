//! What a tiled shader takes for granted about the launches that it stands for.

use crate::kernel::descriptor::{Kernel, Stencil};
use crate::kernel::job::Job;
use crate::kernel::proof::Node;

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

impl Sweep {
    /// `None` unless the job is a stencil.
    pub fn of(job: &Job, arrays: impl Iterator<Item = Operand>) -> Option<Self> {
        let stencil = stencil_of(job)?;
        let mut scalars = vec![None; job.scalars.len()];
        for node in stencil.nodes {
            if let &Node::Input(position, _) = node
                && let Some(scalar) = scalars.get_mut(position as usize)
            {
                *scalar = Some(job.scalars[position as usize]);
            }
        }
        let space = job.launch.starts().iter().zip(job.launch.extents());
        let space = space.map(|(&start, &extent)| [start, extent]).collect();
        Some(Self { kernel: job.kernel, stencil, scalars, space, arrays: arrays.collect() })
    }

    /// Whether [`Self::of`] would give the same, which this finds out with no allocation.
    pub fn is(&self, job: &Job, arrays: impl Iterator<Item = Operand>) -> bool {
        let space = job.launch.starts().iter().zip(job.launch.extents());
        std::ptr::eq(self.kernel, job.kernel)
            && stencil_of(job).is_some()
            && arrays.eq(self.arrays.iter().copied())
            && space.map(|(&start, &extent)| [start, extent]).eq(self.space.iter().copied())
            && self
                .scalars
                .iter()
                .zip(&job.scalars)
                .all(|(own, bits)| own.is_none_or(|it| it == *bits))
    }
}

impl PartialEq for Sweep {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.kernel, other.kernel)
            && (&self.arrays, &self.scalars, &self.space)
                == (&other.arrays, &other.scalars, &other.space)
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
}
