//! Goes through a program as the GPU would, with the host's arithmetic alone. That shows its launches before any is made.

use super::{Run, Site, values};
use crate::kernel::descriptor::{Program, Stage, Step};
use crate::kernel::job::Job;
use crate::memory::executor::Threads;
use crate::policy::Launches;
use crate::residency::Held;

/// Of each power of two of a loop's turns, so many stand for the rest.
const SAMPLES: u32 = 16;
const MOST_TURNS: u32 = 1 << 22;

/// Why it ends early.
enum End {
    /// `auto` would not run it on the GPU.
    Unpaid,
    /// What follows depends on data.
    Unknown,
}

struct Rehearsal<'a, 'h> {
    run: Run<'a, 'h>,
    /// Of the job's arrays and the scratch.
    lengths: Vec<usize>,
    launches: Launches,
    /// How many launches so far would have changed the scalars.
    results: usize,
}

pub(crate) fn rehearse(job: &Job, program: &'static Program, holds: &mut [Held<'_>]) -> Launches {
    let run = Run::new(job, program, holds, Site::Cpu(Threads::One));
    let (lengths, launches) = (job.lengths.clone(), Launches::of(job));
    let mut own = Rehearsal { run, lengths, launches, results: 0 };
    let end = own.steps(program.steps, 1.0);
    own.launches.pays = !matches!(end, Err(End::Unpaid));
    own.launches
}

impl Rehearsal<'_, '_> {
    /// Each launch counts so many `times`.
    fn steps(&mut self, steps: &'static [Step], times: f32) -> Result<(), End> {
        steps.iter().try_for_each(|step| self.step(step, times))
    }

    fn step(&mut self, step: &'static Step, times: f32) -> Result<(), End> {
        let scalars = &self.run.scalars;
        match *step {
            Step::Compute(_) | Step::Measure { .. } | Step::Room(_) | Step::Inspect { .. } => {
                self.run.step(step).map_err(|_| End::Unknown)?
            }
            Step::Allocate { array, length, .. } => {
                self.lengths.resize(self.lengths.len().max(array + 1), 0);
                self.lengths[array] = scalars[length] as usize;
            }
            Step::Swap(a, b) => self.lengths.swap(a, b),
            Step::Run(ref stage) => self.stage(stage, times),
            Step::While(slot, steps) => self.repeat(slot, steps, times)?,
            Step::If(slot, then, otherwise) => {
                self.steps(if scalars[slot] != 0 { then } else { otherwise }, times)?
            }
            Step::ByTarget { gpu: steps, .. } | Step::UnlessChained(_, steps) => {
                self.steps(steps, times)?
            }
            Step::Pays(slot) if scalars[slot] == 0 && self.launches.is_empty() => {
                return Err(End::Unpaid);
            }
            Step::Refuse(_) if self.results == 0 => return Err(End::Unpaid),
            Step::Pays(_) | Step::MayEndEarly | Step::Refuse(_) => {}
        }
        Ok(())
    }

    /// A loop whose launches have results may end by them, and gets one turn.
    fn repeat(&mut self, goes_on: usize, steps: &'static [Step], times: f32) -> Result<(), End> {
        let before = self.results;
        for turn in 0..MOST_TURNS {
            if self.run.scalars[goes_on] == 0 || self.results > before {
                return Ok(());
            }
            let stride = (turn.next_power_of_two() / SAMPLES).max(1);
            self.steps(steps, if turn % stride == 0 { times * stride as f32 } else { 0.0 })?;
        }
        Err(End::Unknown)
    }

    fn stage(&mut self, stage: &Stage, times: f32) {
        self.results += usize::from(stage.kernel.finish.is_some());
        if times == 0.0 {
            return;
        }
        let scalars = values(stage, &self.run.scalars);
        let (function, work) = (self.run.job.function, (stage.work)(&scalars));
        let lengths = stage.arrays.iter().map(|&array| self.lengths.get(array).map_or(0, |it| *it));
        let bits = scalars.iter().map(|value| value.bits()).collect();
        if let Ok(Some(job)) = Job::new(function, stage.kernel, work, bits, lengths.collect()) {
            self.launches.add(job, stage.is_on_host, times);
        }
    }
}
