//! One launch, checked and ready for either target.

use std::ops::Range;

use super::chain::Chain;
use super::descriptor::{Access, Function, Kernel, Rank, Shader, Share, Task, Unit, Variant};
use super::model::{self, Cut};
use super::proof::{Launch, Sharing};
use super::reason::Reason;
use super::split::Piece;
use super::state::VariantState;
use super::stop::Stop;
use super::vectors::Vectors;
use crate::memory::layout::Placement;

/// For the backups of all threads together: half of what the runtime may use beyond the user's arrays.
pub(crate) const BACKUP_LIMIT: usize = 256 << 20;

/// A kernel with arguments of the right types, whose proofs hold, over a space that is not empty.
/// Only `launch`, whose caller vouches for the kernel's code, runs one.
#[derive(Clone)]
pub(crate) struct Job {
    pub function: &'static Function,
    pub kernel: &'static Kernel,
    pub variant: &'static Variant,
    pub state: &'static VariantState,
    pub launch: Launch,
    /// Set if several GPU threads are to share each iteration. Its parts keep it, and so their order.
    pub sharing: Option<Sharing>,
    /// Set if it is a scan that runs in one pass.
    pub chain: Option<Chain>,
    pub scalars: Vec<u64>,
    pub lengths: Vec<usize>,
    /// The estimated number of scalar operations, finite.
    pub work: f32,
    /// The totals of the iterations before these, if it is the rest of a larger job.
    pub earlier: Option<Vec<u64>>,
}

/// How a run ended.
pub(crate) enum Outcome {
    /// With the scalars after the loop.
    Done(Vec<u64>),
    /// With the kept arrays restored.
    Fault,
}

impl Job {
    /// `None` if the loop has no iterations.
    pub fn new(
        function: &'static Function,
        kernel: &'static Kernel,
        work: f32,
        scalars: Vec<u64>,
        lengths: Vec<usize>,
    ) -> Result<Option<Self>, Reason> {
        let launch = kernel.proof.launch(&scalars, None);
        if launch.is_empty() {
            return Ok(None);
        }
        launch.permit()?;
        let (variant, state) = variant_for(kernel, &launch);
        let work = if work.is_nan() { 0.0 } else { work.clamp(0.0, 1e24) };
        let sharing = sharing_for(kernel, variant, &launch);
        Ok(Some(Self {
            sharing,
            chain: None,
            function,
            kernel,
            variant,
            state,
            launch,
            scalars,
            lengths,
            work,
            earlier: None,
        }))
    }

    /// The part with these indices of the outermost loop, counted from its first.
    pub fn block(&self, first: u64, length: u64) -> Self {
        let block = (self.launch.starts()[0].wrapping_add(first), length);
        let launch = self.kernel.proof.launch(&self.scalars, Some(block));
        Self {
            launch,
            work: self.work * length as f32 / self.launch.extents()[0] as f32,
            ..self.clone()
        }
    }

    /// A box with sides no longer than these, from the middle. `None` if it has no iterations.
    pub fn middle(&self, sides: &[u64]) -> Option<Self> {
        let mut part = self.block((self.launch.extents()[0] - sides[0]) / 2, sides[0]);
        (!part.launch.is_empty() && part.launch.permit().is_ok()).then_some(())?;
        part.launch.narrow(sides);
        part.work = self.work * part.iterations() / self.iterations();
        Some(part)
    }

    /// For a chain, its first links, the last of them short. Any other job as it is.
    pub fn first_links(&self, links: u64) -> Option<Self> {
        let Some(chain) = self.chain else { return Some(self.clone()) };
        let (mut scalars, all) = (self.scalars.clone(), chain.iterations(&self.scalars));
        let iterations = all.min(links * chain.trips - chain.trips / 3);
        chain.cover(&mut scalars, iterations);
        let work = self.work * iterations as f32 / all as f32;
        let part = Self::new(self.function, self.kernel, work, scalars, self.lengths.clone());
        Some(Self { chain: self.chain, ..part.ok()?? })
    }

    /// The bytes in which the shader's workgroups hand on their results, for so many iterations.
    pub fn partials(&self, shader: &Shader, iterations: u64) -> Option<usize> {
        let of_chain = self.chain.map(|chain| chain.bytes(&self.scalars));
        of_chain.or_else(|| Some(self.sharing(shader)?.partials(iterations)))
    }

    pub fn gpu_threads(&self) -> f32 {
        self.iterations()
            * self.sharing.map_or(1.0, |sharing| (sharing.width * sharing.parts) as f32)
    }

    /// How the shader shares each iteration among threads, if it does.
    pub fn sharing(&self, shader: &Shader) -> Option<Sharing> {
        self.sharing.filter(|sharing| match sharing.tiles {
            Some(position) => std::ptr::eq(shader, &self.variant.alternatives[position]),
            None => shader.unit == Unit::Segment,
        })
    }

    /// Number 0 is the usual one.
    pub fn shader(&self, number: usize) -> Result<&'static Shader, Reason> {
        match number {
            0 => self.variant.gpu.as_ref().map_err(|&reason| Reason::Compiler(reason)),
            _ => Ok(&self.variant.alternatives[number - 1]),
        }
    }

    /// The boxes that the shader cuts the space into.
    pub fn units(&self, shader: &Shader) -> f32 {
        shader.units(self.launch.extents()) as f32
    }

    pub fn workgroups(&self, shader: &Shader) -> f32 {
        match shader.unit {
            Unit::Thread => self.units(shader) / shader.workgroup_size as f32,
            Unit::Workgroup => self.units(shader),
            Unit::Part | Unit::Turns(_) => {
                self.units(shader) * self.sharing.map_or(1.0, |it| it.parts as f32)
            }
            Unit::Link { .. } => self.chain.map_or(1, |it| it.links(&self.scalars)) as f32,
            Unit::Segment => self.gpu_threads() / shader.workgroup_size as f32,
        }
    }

    pub fn threads(&self, shader: &Shader) -> f32 {
        self.workgroups(shader) * shader.workgroup_size as f32
    }

    /// All that the items of a box do, on the host.
    pub fn task<'a>(
        &'a self,
        arrays: &'a [*mut u8],
        placements: &'a [Option<&'a Placement>],
        piece: &'a Piece,
        stop: &'a Stop,
    ) -> Task<'a> {
        let (scalars, lengths) = (&self.scalars, &self.lengths);
        let (starts, extents) = (piece.starts(), piece.extents());
        let (share, vectors) = (Share::WHOLE, Vectors::present());
        Task { scalars, lengths, arrays, placements, starts, extents, share, vectors, stop }
    }

    pub fn iterations(&self) -> f32 {
        self.launch.extents().iter().map(|&extent| extent as f32).product()
    }

    /// The elements that the kernel may read or write.
    pub fn touched(&self, array: usize) -> Range<usize> {
        self.inside(array, &self.launch.footprint(array).touched)
    }

    pub fn written_range(&self, array: usize) -> Range<usize> {
        self.inside(array, &self.launch.footprint(array).written)
    }

    fn inside(&self, array: usize, range: &Range<usize>) -> Range<usize> {
        range.start.min(self.lengths[array])..range.end.min(self.lengths[array])
    }

    /// Folds the totals of later iterations into those so far.
    pub fn combine(&self, totals: &mut Option<Vec<u64>>, next: Vec<u64>) {
        match totals {
            Some(totals) => self.kernel.combine(totals, &next),
            None => *totals = Some(next),
        }
    }

    pub fn access(&self, array: usize) -> Access {
        self.kernel.arrays[array].access
    }

    /// The arrays whose contents the kernel uses.
    pub fn bound(&self) -> Range<usize> {
        0..self.lengths.len()
    }

    pub fn written(&self) -> impl Iterator<Item = usize> {
        self.bound().filter(|&array| self.access(array) == Access::Write)
    }

    /// The arrays to restore after a fault.
    pub fn kept(&self) -> impl Iterator<Item = usize> {
        self.written().filter(|array| self.variant.can_fault && self.variant.kept.contains(array))
    }

    pub fn written_bytes(&self, array: usize) -> Range<usize> {
        let (range, size) = (self.written_range(array), self.kernel.arrays[array].element.size());
        range.start * size..range.end * size
    }

    /// The bytes that the host must save in order to undo it on rayon.
    pub fn backup_size(&self) -> Result<usize, Reason> {
        let is_needed =
            |array: &usize| self.kernel.program.is_none_or(|it| it.kept_on_cpu.contains(array));
        self.size_of_backup(self.kept().filter(is_needed))
    }

    pub fn size_of_backup(&self, arrays: impl Iterator<Item = usize>) -> Result<usize, Reason> {
        let sizes = arrays.map(|array| self.written_bytes(array).len());
        let size = sizes.fold(0, usize::saturating_add);
        if size <= BACKUP_LIMIT { Ok(size) } else { Err(Reason::BackupTooLarge) }
    }

    /// Whether the kernel needs none of the old contents of what it touches.
    pub fn overwrites(&self, array: usize) -> bool {
        self.launch.footprint(array).is_overwritten
    }

    pub fn size(&self, array: usize) -> usize {
        self.lengths[array].saturating_mul(self.kernel.arrays[array].element.size())
    }

    pub fn finish(&self, totals: &[u64]) -> Outcome {
        let mut scalars = self.scalars.clone();
        let mut all = self.earlier.clone();
        self.combine(&mut all, totals.to_vec());
        let finished =
            self.kernel.finish.is_none_or(|finish| finish(&mut scalars, &all.unwrap_or_default()));
        if finished { Outcome::Done(scalars) } else { Outcome::Fault }
    }
}

fn sharing_for(kernel: &Kernel, variant: &Variant, launch: &Launch) -> Option<Sharing> {
    let (of, length) = kernel.proof.segments.zip(launch.segment_length)?;
    let segments = of.share(launch.extents().iter().copied().fold(1, u64::saturating_mul), length);
    let shaders = if launch.is_regular && launch.is_rated { variant.alternatives } else { &[] };
    if shaders.iter().all(|shader| !matches!(shader.rank, Rank::Rated(_))) {
        return segments;
    }
    match model::fastest_cut(shaders, launch, length, segments.is_some()) {
        Cut::None => None,
        Cut::Segments => segments,
        Cut::Parts { position, parts } => {
            let width = model::combiners(launch.extents(), parts);
            Some(Sharing { of, width, parts, span: 0, tiles: Some(position) })
        }
    }
}

fn variant_for(
    kernel: &'static Kernel,
    launch: &Launch,
) -> (&'static Variant, &'static VariantState) {
    if launch.assumptions_hold() {
        (&kernel.proved, &kernel.state.proved)
    } else {
        (&kernel.checked, &kernel.state.checked)
    }
}
