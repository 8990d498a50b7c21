//! Loops that take several kernels, such as scans and histograms.
//!
//! A program's steps share the launch's scalars and arrays, and add slots and scratch arrays after
//! them. Each stage is an ordinary job. All run on one target, and a failure anywhere undoes all.

mod chain;
mod rehearsal;
mod scratch;
mod undo;

pub(super) use rehearsal::rehearse;
use scratch::Scratch;
use undo::Undo;

use super::{arguments, cpu, gpu};
use crate::device::Gpu;
use crate::kernel::descriptor::{Function, Program, Stage, Step, Tiles};
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::memory::executor::Threads;
use crate::memory::value::Value;
use crate::policy;
use crate::residency::Held;
use crate::support::cores;
use crate::support::settings::{self, Target};

/// Stages go over the data about twice, and so need this many cores to gain.
const FEWEST_CORES: usize = 4;
/// The operations in an iteration from which a search is worth threads wherever it may end.
const HEAVY_ITERATION: f32 = 64.0;

/// In bytes. A loop whose iterations want more runs in batches.
const MOST_SCRATCH: u64 = 1 << 30;

/// The items from the one with this number on, counted from 1. All, if no kernel ran.
#[inline(always)]
pub fn resume<I: IntoIterator>(items: I, number: Option<usize>) -> I::IntoIter {
    let mut items = items.into_iter();
    if let Some(number @ 2..) = number {
        items.nth(number - 2);
    }
    items
}

#[derive(Clone, Copy)]
pub(crate) enum Site {
    Gpu(Gpu),
    Cpu(Threads),
}

enum Stop {
    Fault,
    Refused(Reason),
}

impl From<Reason> for Stop {
    fn from(reason: Reason) -> Self {
        Self::Refused(reason)
    }
}

struct Run<'a, 'h> {
    job: &'a Job,
    program: &'static Program,
    site: Site,
    scalars: Vec<u64>,
    holds: &'a mut [Held<'h>],
    /// By position, from the end of `holds` on.
    scratch: Vec<Option<Scratch>>,
    /// Made before the first stage.
    undo: Option<Undo>,
}

/// Runs a job's stages, or else its kernel. After a fault or an `Err`, the loop can run afresh.
pub(crate) fn run(job: &Job, holds: &mut [Held<'_>], site: Site) -> Result<Outcome, Reason> {
    match site {
        Site::Cpu(threads) => match job.kernel.program {
            Some(program) => run_program(job, program, holds, site),
            None => cpu::run(job, holds, threads),
        },
        Site::Gpu(gpu) => {
            let likeliest = policy::likeliest_shader(gpu, job)?;
            match job.kernel.program {
                Some(program) => run_program(job, program, holds, site),
                None => gpu::run(gpu, job, likeliest, holds),
            }
        }
    }
}

fn run_program(
    job: &Job,
    program: &'static Program,
    holds: &mut [Held<'_>],
    site: Site,
) -> Result<Outcome, Reason> {
    let mut run = Run::new(job, program, holds, site);
    let has_threads =
        !matches!(site, Site::Cpu(threads) if threads == Threads::One || cores() < FEWEST_CORES);
    let Err(stop) = run.pays(has_threads).and_then(|()| run.steps(program.steps)) else {
        run.scalars.truncate(job.scalars.len());
        return Ok(Outcome::Done(run.scalars));
    };
    if let Some(undo) = run.undo {
        undo.restore(run.holds);
    }
    match stop {
        Stop::Fault => Ok(Outcome::Fault),
        Stop::Refused(reason) => Err(reason),
    }
}

impl<'a, 'h> Run<'a, 'h> {
    fn new(job: &'a Job, program: &'static Program, holds: &'a mut [Held<'h>], site: Site) -> Self {
        let mut scalars = job.scalars.clone();
        scalars.resize(program.scalars, 0);
        Self { job, program, site, scalars, holds, scratch: Vec::new(), undo: None }
    }

    fn steps(&mut self, mut steps: &'static [Step]) -> Result<(), Stop> {
        loop {
            steps = match steps {
                [] => return Ok(()),
                [Step::UnlessChained(tiles, _), Step::Run(last), rest @ ..]
                    if self.chain(*tiles, last)? =>
                {
                    rest
                }
                [step, rest @ ..] => self.step(step).map(|()| rest)?,
            };
        }
    }

    fn step(&mut self, step: &'static Step) -> Result<(), Stop> {
        let is_gpu = matches!(self.site, Site::Gpu(_));
        match *step {
            Step::Compute(compute) => {
                compute(&mut self.scalars).then_some(()).ok_or(Stop::Fault)?
            }
            Step::Measure { array, slot } => self.scalars[slot] = self.job.lengths[array] as u64,
            Step::Room(slot) => {
                self.scalars[slot] = match self.site {
                    Site::Gpu(gpu) => gpu.properties().largest_binding.min(MOST_SCRATCH),
                    Site::Cpu(_) => MOST_SCRATCH,
                }
            }
            Step::Inspect { keys, results, outcomes, steps } => {
                let keys: Vec<_> = keys.iter().map(|&slot| self.scalars[slot]).collect();
                let found = match outcomes.recall(&keys) {
                    Some(found) => found,
                    None => self
                        .inspect(steps, results)
                        .inspect(|found| outcomes.remember(keys, found.clone()))?,
                };
                let found = found.ok_or(Reason::ScratchCarries)?;
                results.iter().zip(found).for_each(|(&slot, bits)| self.scalars[slot] = bits);
            }
            Step::Allocate { array, element, length } => {
                let (position, length) = (array - self.holds.len(), self.scalars[length] as usize);
                let scratch = match self.site {
                    Site::Gpu(gpu) if !self.program.uses_host => {
                        Scratch::on_device(gpu, element, length)
                    }
                    Site::Gpu(_) => Scratch::new(element, length),
                    Site::Cpu(_) => Scratch::reused(element, length),
                };
                self.scratch.resize_with(self.scratch.len().max(position + 1), || None);
                self.scratch[position] = Some(scratch?);
            }
            Step::Swap(a, b) => self.scratch.swap(a - self.holds.len(), b - self.holds.len()),
            Step::Run(ref stage) => self.stage(stage)?,
            Step::While(slot, steps) => {
                while self.scalars[slot] != 0 {
                    self.steps(steps)?;
                }
            }
            Step::If(slot, then, otherwise) => {
                self.steps(if self.scalars[slot] != 0 { then } else { otherwise })?
            }
            Step::ByTarget { gpu, cpu } => self.steps(if is_gpu { gpu } else { cpu })?,
            Step::UnlessChained(_, steps) => self.steps(steps)?,
            Step::Pays(slot) => self.pays(self.scalars[slot] != 0)?,
            Step::MayEndEarly => {
                let is_there = is_gpu
                    && !self.holds.is_empty()
                    && self.holds.iter().all(|held| held.0.is_resident());
                self.pays(is_there || self.job.work >= HEAVY_ITERATION * self.job.iterations())?;
            }
            Step::Refuse(reason) => return Err(Reason::Compiler(reason).into()),
        }
        Ok(())
    }

    /// The results of steps that need neither the target nor an undo, unless they fault.
    fn inspect(
        &mut self,
        steps: &'static [Step],
        results: &[usize],
    ) -> Result<Option<Vec<u64>>, Reason> {
        let mut aside = Run {
            site: Site::Cpu(Threads::One),
            scalars: self.scalars.clone(),
            holds: self.holds,
            scratch: Vec::new(),
            undo: Some(Undo::default()),
            ..*self
        };
        match aside.steps(steps) {
            Ok(()) => Ok(Some(results.iter().map(|&slot| aside.scalars[slot]).collect())),
            Err(Stop::Fault) => Ok(None),
            Err(Stop::Refused(reason)) => Err(reason),
        }
    }

    /// Once a stage has run, going on is cheaper than starting again.
    fn pays(&self, truth: bool) -> Result<(), Stop> {
        let goes_on = truth || self.undo.is_some() || settings::target() != Target::Auto;
        goes_on.then_some(()).ok_or(Reason::StagesUnpaid.into())
    }

    fn stage(&mut self, stage: &Stage) -> Result<(), Stop> {
        self.keep_undo()?;
        let holds = &mut holds_of(stage, self.holds, &mut self.scratch);
        let Some(job) = job_of(stage, self.job.function, &self.scalars, holds)? else {
            return stage.is_one_loop.then_some(()).ok_or(Reason::LittleWork.into());
        };
        let site = if stage.is_on_host { Site::Cpu(Threads::One) } else { self.site };
        let outcome = run(&job, holds, site)?;
        self.take_results(outcome)
    }

    /// Runs a scan's last stage with no others, if the GPU can. False if it has done nothing.
    fn chain(&mut self, tiles: Tiles, stage: &Stage) -> Result<bool, Stop> {
        let Site::Gpu(gpu) = self.site else { return Ok(false) };
        let Some((number, chain)) = chain::offered(gpu, stage, tiles, &self.scalars) else {
            return Ok(false);
        };
        self.keep_undo()?;
        let (mut scalars, iterations) = (self.scalars.clone(), chain.iterations(&self.scalars));
        chain.cover(&mut scalars, iterations);
        let holds = &mut holds_of(stage, self.holds, &mut self.scratch);
        let Ok(Some(job)) = job_of(stage, self.job.function, &scalars, holds) else {
            return Ok(false);
        };
        let job = Job { chain: Some(chain), ..job };
        let Some(ready) = chain::ready(gpu, &job, number, holds) else { return Ok(false) };
        let outcome = gpu::run(gpu, &job, ready, holds)?;
        self.take_results(outcome).map(|()| true)
    }

    fn keep_undo(&mut self) -> Result<(), Reason> {
        if self.undo.is_none() {
            self.undo = Some(match self.site {
                Site::Gpu(gpu) if !self.program.uses_host => {
                    Undo::on_device(gpu, self.job, self.holds)?
                }
                Site::Gpu(_) => Undo::on_host(self.job, self.holds, |_| true)?,
                Site::Cpu(_) => {
                    let kept = self.program.kept_on_cpu;
                    Undo::on_host(self.job, self.holds, |array| kept.contains(array))?
                }
            });
        }
        Ok(())
    }

    fn take_results(&mut self, outcome: Outcome) -> Result<(), Stop> {
        let Outcome::Done(results) = outcome else { return Err(Stop::Fault) };
        self.scalars[..results.len()].copy_from_slice(&results);
        Ok(())
    }
}

fn holds_of<'a>(
    stage: &Stage,
    given: &'a mut [Held<'_>],
    scratch: &'a mut [Option<Scratch>],
) -> Vec<Held<'a>> {
    let given = given.iter_mut().map(|held| Some(&mut *held.0));
    let all = given.chain(scratch.iter_mut().map(|scratch| scratch.as_mut().map(Scratch::array)));
    let own = all.enumerate().filter(|(position, _)| stage.arrays.contains(position));
    own.filter_map(|(_, array)| array.map(Held)).collect()
}

/// `None` if the stage has no iterations.
fn job_of(
    stage: &Stage,
    function: &'static Function,
    scalars: &[u64],
    holds: &[Held<'_>],
) -> Result<Option<Job>, Reason> {
    let scalars = values(stage, scalars);
    arguments::prepare(function, stage.kernel, (stage.work)(&scalars), &scalars, holds)
}

fn values(stage: &Stage, scalars: &[u64]) -> Vec<Value> {
    let all = stage.kernel.scalars.iter().zip(scalars).map(|(param, &bits)| {
        let mut value = Value::zero(param.ty);
        value.set_bits(bits);
        value
    });
    all.collect()
}
