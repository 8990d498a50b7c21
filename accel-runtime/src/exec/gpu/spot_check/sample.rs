//! A box from the middle of a launch, run on copies of its arrays.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::results::{Output, Results};
use crate::device::{Binding, Gpu, ReadyShader};
use crate::exec::cpu;
use crate::exec::gpu::dispatch::dispatch;
use crate::kernel::descriptor::{Access, Agreement};
use crate::kernel::job::Job;
use crate::memory::layout::filled;
use crate::memory::write_only::WriteOnly;
use crate::residency::Held;

/// Operations that a core does in some milliseconds, and the most for a single iteration.
const WORK: f32 = 2e7;
const MOST_WORK: f32 = 1e9;
/// How many times longer an operation takes if it is interpreted.
const INTERPRETATION: f32 = 16.0;
/// Of a chain, whose only iteration is the whole loop.
const LINKS: u64 = 8;
/// For loops whose length depends on data.
const PATIENCE: Duration = Duration::from_millis(500);
/// Of the arrays that are copied. What is written is held three times.
const MOST_BYTES: usize = 96 << 20;
/// How far the true number of a sum's terms may exceed a guess.
const GUESS_MARGIN: f32 = 1024.0;
/// Fills what the kernel is to overwrite, so that a store that is dropped shows. Any scalar may hold it.
const UNWRITTEN: u8 = 1;

pub(super) struct Sample<'a, 'h> {
    gpu: Gpu,
    job: Job,
    holds: &'a mut [Held<'h>],
    bound: Vec<Option<&'a Binding>>,
}

/// What rayon's code is given of each float.
#[derive(Clone, Copy, PartialEq)]
enum Given {
    Values,
    Sizes,
}

impl<'a, 'h> Sample<'a, 'h> {
    /// `None` if no sample is small enough.
    pub fn new(
        gpu: Gpu,
        job: &Job,
        iterations: u64,
        holds: &'a mut [Held<'h>],
        bound: Vec<Option<&'a Binding>>,
    ) -> Option<Self> {
        let job = &job.first_links(LINKS)?;
        let slowness = if job.variant.is_interpreted { INTERPRETATION } else { 1.0 };
        let each = slowness * job.work / job.iterations();
        (each <= MOST_WORK).then_some(())?;
        let mut extents = job.launch.extents().to_vec();
        let most = (WORK / each).clamp(1.0, iterations as f32);
        while extents.iter().map(|&extent| extent as f32).product::<f32>() > most {
            *extents.iter_mut().max()? /= 2;
        }
        let mut sample = Self { gpu, job: job.middle(&extents)?, holds, bound };
        while !sample.fits(Given::Values) {
            extents[0] =
                Some(extents[0] / 8).filter(|&outer| outer > 0).or((extents[0] > 1).then_some(1))?;
            sample.job = job.middle(&extents)?;
        }
        Some(sample)
    }

    /// `None` if either side could not run it to its end.
    pub fn agrees(&mut self, ready: ReadyShader) -> Option<bool> {
        let (expected, found) = (self.run_on_host(Given::Values)?, self.run_on_gpu(ready)?);
        let own = self.job.kernel;
        let margin = if own.is_work_guessed { GUESS_MARGIN } else { 1.0 };
        let (terms, mut outputs) = (self.job.work * margin, Vec::new());
        for array in self.job.written().collect::<Vec<_>>() {
            let mut before = vec![0; self.bytes(array).len()];
            self.read(array, &mut before)?;
            outputs.push(Output {
                ty: own.arrays[array].element,
                agreement: own.arrays[array].agreement,
                terms: terms / self.job.iterations(),
                before: Some(before),
                is_overwritten: self.job.overwrites(array),
            });
        }
        outputs.extend(own.totals.iter().map(|own| Output {
            ty: own.ty,
            agreement: own.agreement,
            terms,
            before: None,
            is_overwritten: false,
        }));
        let needs_sizes = outputs.iter().any(|output| output.agreement == Agreement::Sum)
            && expected != found
            && self.fits(Given::Sizes);
        let sizes = needs_sizes.then(|| self.run_on_host(Given::Sizes)).flatten();
        Some(outputs.iter().enumerate().all(|(at, output)| {
            output.agrees(&expected.0[at], &found.0[at], sizes.as_ref().map(|all| &*all.0[at]))
        }))
    }

    /// The part of an array that the sample may touch.
    fn bytes(&self, array: usize) -> Range<usize> {
        let touched = self.job.touched(array);
        let size = self.job.kernel.arrays[array].element.size();
        touched.start * size..touched.end * size
    }

    fn is_written(&self, array: usize) -> bool {
        self.job.access(array) == Access::Write
    }

    /// Whether rayon's code gets a copy of the array, and not the user's own.
    fn is_copied(&mut self, array: usize, given: Given) -> bool {
        let all = 0..self.job.lengths[array];
        let is_float = self.job.kernel.arrays[array].element.is_float();
        self.is_written(array) || given == Given::Sizes && is_float || {
            let held = &mut *self.holds[array].0;
            held.is_resident() && {
                let (mirror, all) = held.mirror(&all);
                mirror.newer.count(&all) > 0
            }
        }
    }

    fn fits(&mut self, given: Given) -> bool {
        let all = self.job.bound();
        let size = |array| {
            let is_moved = self.is_copied(array, given) || self.bound[array].is_none();
            let copies = if self.is_written(array) { 3 } else { usize::from(is_moved) };
            copies * self.bytes(array).len()
        };
        all.map(size).sum::<usize>() <= MOST_BYTES
    }

    /// Gathers the current contents of an array's part from whichever side has them.
    fn read(&mut self, array: usize, to: &mut [u8]) -> Option<()> {
        if self.job.overwrites(array) {
            to.fill(UNWRITTEN);
            return Some(());
        }
        let (bytes, size) = (self.bytes(array), self.job.kernel.arrays[array].element.size());
        let held = &mut *self.holds[array].0;
        held.read(bytes.start, WriteOnly::from_mut(to));
        if held.is_resident() {
            let (mirror, range) = held.mirror(&(bytes.start / size..bytes.end / size));
            let start = mirror.bytes(&range).start;
            for newer in mirror.newer.within(&range) {
                let mut receive =
                    |at, from: &[u8]| to[at - start..][..from.len()].copy_from_slice(from);
                mirror.buffer.as_ref()?.download(mirror.bytes(&newer), &mut receive).ok()?;
            }
        }
        Some(())
    }

    fn run_on_host(&mut self, given: Given) -> Option<Results> {
        let (mut job, mut copies) = (self.job.clone(), Vec::new());
        for array in job.bound() {
            let element = job.kernel.arrays[array].element;
            let mut copy = None;
            if self.is_copied(array, given) {
                // The code indexes the whole array, and pages that nothing touches cost nothing.
                let words = copy.insert(filled(job.size(array).div_ceil(8), || Some(0u64))?);
                let part = &mut bytes_of(words)[self.bytes(array)];
                self.read(array, part)?;
                if given == Given::Sizes && element.is_float() {
                    part.chunks_mut(element.size())
                        .for_each(|float| float[float.len() - 1] &= 0x7f);
                }
            }
            copies.push(copy);
        }
        for (bits, param) in job.scalars.iter_mut().zip(job.kernel.scalars) {
            if given == Given::Sizes && param.ty.is_float() {
                *bits &= !(1 << (param.ty.width() - 1));
            }
        }
        let totals = cpu::run_on_copies(&job, self.holds, &mut copies, PATIENCE)?;
        let written = job
            .written()
            .map(|array| Some(bytes_of(&mut copies[array].take()?)[self.bytes(array)].to_vec()));
        Some(Results::new(written.collect::<Option<_>>()?, job.kernel, &totals))
    }

    fn run_on_gpu(&mut self, ready: ReadyShader) -> Option<Results> {
        let (gpu, mut bindings) = (self.gpu, Vec::new());
        for array in self.job.bound() {
            if let Some(binding) = self.bound[array].filter(|_| !self.is_written(array)) {
                bindings.push(binding.clone());
                continue;
            }
            let bytes = self.bytes(array);
            let (mut contents, buffer) = (vec![0; bytes.len()], gpu.allocate(bytes.len()).ok()?);
            self.read(array, &mut contents)?;
            let send = |at, mut to: WriteOnly<'_>| {
                to.copy_from_slice(&contents[at..at + to.len()]);
            };
            buffer.upload(0..bytes.len(), false, &send).ok()?;
            let first = bytes.start / self.job.kernel.arrays[array].element.size();
            bindings
                .push(Binding { buffer: Arc::new(buffer), offset: (first as u32).wrapping_neg() });
        }
        let (job, ready) = (&self.job, ReadyShader { is_sample: true, ..ready });
        let totals = gpu
            .with_queue(|queue| dispatch(gpu, queue, job, ready, &bindings, |_| Ok(())))
            .ok()??;
        let written = job.written().map(|array| {
            let mut contents = vec![0; self.bytes(array).len()];
            let all = 0..contents.len();
            let mut receive = |at, from: &[u8]| contents[at..at + from.len()].copy_from_slice(from);
            bindings[array].buffer.download(all, &mut receive).ok().map(|()| contents)
        });
        Some(Results::new(written.collect::<Option<_>>()?, job.kernel, &totals))
    }
}

fn bytes_of(words: &mut [u64]) -> &mut [u8] {
    // SAFETY: these are the words' own bytes, and any bytes are valid in either type.
    unsafe { std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size_of_val(words)) }
}
