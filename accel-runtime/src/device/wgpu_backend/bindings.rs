//! What a generated shader expects of a launch.
//!
//! **Bindings**, in group 0: the uniform parameters; each array whose contents are used, holding
//! the host's bytes padded to a word; a segmented shader's partial results; and the status buffer, if the shader has one. Where it can,
//! `pipeline` turns the parameters into immediates.
//!
//! **Parameters**, as `u32` words padded to 16 bytes: phase, zero, canary, groups, threads, tiles;
//! for a reduction the slot of the `mailbox`, which is zero until that sets it;
//! for each dimension the start's low and high word and the extent; each array's offset, which
//! is added to every index, wrapping; each
//! scalar's low and high word; the budget of a thread; and for a segmented shader the stage, the width, the
//! parts and the span. A chain has those four too, with its links for parts.
//!
//! A thread that exceeds its budget sets the second flag to 3.
//!
//! **Status**, as words: the fault flag at 0, the flag for floats that may not be Rust's at 1, the
//! total of reduction `r` at `2 + 2r`, low word first, and from 64 on the workgroups' partial results,
//! which phase 1 folds into the totals. A lone workgroup writes the totals itself.

use crate::device::interface::{Dispatch, INDEX_LIMIT};
use crate::kernel::descriptor::{Kernel, MAX_REDUCTIONS, Shader, Unit};
use crate::kernel::proof::Sharing;
use crate::kernel::reason::Reason;

/// The workgroups of a reduction. Being fixed, it makes the order of a sum depend on length alone.
const MAX_REDUCTION_GROUPS: u32 = 4096;
/// Enough to fill a large GPU once. Each takes links until there are none left.
const MAX_CHAIN_GROUPS: u32 = 1024;
const MAX_GROUPS_IN_A_ROW: u32 = 65535;
/// Asks the shader to set the fault flag if the adapter leaves one of its loops early.
const CANARY: u32 = 2;
const OVER_BUDGET: u32 = 3;

/// What the flag for floats is set to after a subnormal. `exact` sets it to 1.
pub(super) const FLUSHED: u32 = 2;

/// Among the parameters.
pub(super) const SLOT: usize = 6;

pub(super) const STATUS_HEAD: usize = 256;
pub(super) const STATUS_SIZE: u64 =
    (STATUS_HEAD + 8 * MAX_REDUCTIONS * MAX_REDUCTION_GROUPS as usize) as u64;

pub(super) fn params_size(kernel: &Kernel, shader: &Shader, dimensions: usize) -> u64 {
    let fixed = if shader.unit.is_shared() { 11 } else { 7 };
    let words = fixed
        + usize::from(kernel.reductions > 0)
        + 3 * dimensions
        + kernel.arrays.len()
        + 2 * kernel.scalars.len();
    4 * words.next_multiple_of(4) as u64
}

/// The parameters and the grid of one dispatch.
pub(super) struct Phase {
    pub params: Vec<u32>,
    pub grid: [u32; 2],
}

impl Phase {
    /// Those of a launch, in order.
    pub fn all(dispatch: &Dispatch<'_>, canary: bool) -> Result<Vec<Self>, Reason> {
        let stages = dispatch.job.sharing(dispatch.shader).map_or(1, Sharing::stages);
        // A chain's first stage clears its records.
        let stages = if dispatch.job.chain.is_some() { 2 } else { stages };
        let all = (0..stages).map(|stage| Self::of_stage(dispatch, stage, canary));
        let mut all = all.collect::<Result<Vec<_>, _>>()?;
        let has_partials = |last: &&Self| dispatch.job.kernel.reductions > 0 && last.grid != [1, 1];
        all.extend(all.last().filter(has_partials).map(Self::second));
        Ok(all)
    }

    fn of_stage(dispatch: &Dispatch<'_>, stage: u32, canary: bool) -> Result<Self, Reason> {
        let &Dispatch { job, ref piece, shader, bindings, budget, .. } = dispatch;
        let narrow = |value: u64| (value < INDEX_LIMIT).then_some(value as u32);
        let extents = piece.extents();
        let threads = narrow(shader.units(extents)).ok_or(Reason::TooManyIterations)?;
        let shared =
            job.sharing(shader).map(|sharing| (sharing, sharing.grid(stage, threads.into())));
        let links = job.chain.map(|chain| chain.links(&job.scalars));
        let tiles = match shared {
            _ if let Some(links) = links => match stage {
                0 => links.div_ceil(shader.workgroup_size),
                _ => links.min(MAX_CHAIN_GROUPS),
            },
            Some((Sharing { parts, tiles: Some(_), .. }, _)) if stage == 0 => threads * parts,
            Some(_) if matches!(shader.unit, Unit::Turns(_)) => threads,
            Some((Sharing { tiles: Some(_), width, .. }, _)) => {
                (extents.iter().product::<u64>() as u32).div_ceil(shader.workgroup_size / width)
            }
            Some((_, (_, workgroups))) => narrow(workgroups).ok_or(Reason::TooManyIterations)?,
            None if shader.unit == Unit::Thread => threads.div_ceil(shader.workgroup_size),
            None => threads,
        };
        let groups =
            if job.kernel.reductions > 0 { tiles.min(MAX_REDUCTION_GROUPS) } else { tiles };

        let words = params_size(job.kernel, shader, extents.len()) as usize / 4;
        let mut params = Vec::with_capacity(words);
        params.extend([0, 0, if canary { CANARY } else { 0 }, groups, threads, tiles]);
        params.extend((job.kernel.reductions > 0).then_some(0));
        for (&start, &extent) in piece.starts().iter().zip(extents) {
            params.extend(halves(start));
            params.push(narrow(extent).ok_or(Reason::TooManyIterations)?);
        }
        params.extend(bindings.iter().map(|binding| binding.offset));
        params.extend(job.scalars.iter().copied().flat_map(halves));
        params.push(budget);
        if let Some((Sharing { parts, span, .. }, (width, _))) = shared {
            params.extend([stage, width, parts, span]);
        }
        params.extend(links.into_iter().flat_map(|links| [stage, 0, links]));
        params.resize(words, 0);

        let rows = groups.div_ceil(MAX_GROUPS_IN_A_ROW);
        Ok(Self { params, grid: [groups.div_ceil(rows), rows] })
    }

    /// The single workgroup that folds a reduction's partial results.
    fn second(&self) -> Self {
        let mut params = self.params.clone();
        params[0] = 1;
        Self { params, grid: [1, 1] }
    }
}

/// Of a dispatch's parameters, those that a shader may take for constants. The driver must not know zero, a
/// float, a negative number or the high half of anything: see the compiler's `driver_faults`.
pub(super) fn sizes(dispatch: &Dispatch<'_>, params: &[u32]) -> Vec<Option<u32>> {
    let Dispatch { job, piece, bindings, .. } = dispatch;
    let mut is_size = vec![true, false, true, true, true, true];
    is_size.extend((job.kernel.reductions > 0).then_some(false));
    is_size.extend(piece.extents().iter().flat_map(|_| [true, false, true]));
    is_size.extend(bindings.iter().map(|_| true));
    is_size.extend(job.kernel.scalars.iter().flat_map(|param| [!param.ty.is_float(), false]));
    is_size.extend([false, true, true, true, true]);
    let size = |(&word, is_size): (&u32, bool)| (is_size && word < 1 << 31).then_some(word);
    params.iter().zip(is_size).map(size).collect()
}

fn halves(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}

/// The part of the status buffer that the host reads.
pub(super) struct StatusHead(pub [u8; STATUS_HEAD]);

impl StatusHead {
    pub const CLEAR: Self = Self([0; STATUS_HEAD]);

    /// The bytes of it that are in use.
    pub fn size(reductions: usize) -> usize {
        8 + 8 * reductions
    }

    /// The totals, or `None` after a fault.
    pub fn outcome(&self, reductions: usize) -> Result<Option<Vec<u64>>, Reason> {
        let [fault, second] = [0, 1].map(|word| u32::from_le_bytes(self.0.as_chunks().0[word]));
        let totals = self.0.as_chunks().0[1..=reductions].iter().copied().map(u64::from_le_bytes);
        match second {
            0 => Ok((fault == 0).then(|| totals.collect())),
            OVER_BUDGET => Err(Reason::LongIteration),
            FLUSHED => Err(Reason::Flushed),
            _ => Err(Reason::Inexact),
        }
    }
}
