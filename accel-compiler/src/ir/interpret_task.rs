//! Runs a launch as one box of the code that rayon's transformations have made, with strips of a few lanes.

use super::capture::Length;
use super::interpret::{Memory, Stop, Thread, Variables, garbage, scrambled};
use super::{Const, Given, Kernel, Reduction, Scalar, TaskBody, TaskMemory};

const LOG_PARTS: u32 = 2;

pub(super) struct Tasks<'k> {
    pub kernel: &'k Kernel,
    /// The first index and the extent of each dimension.
    pub sides: Vec<(i128, i128)>,
    pub is_regular: bool,
    /// Combines two partial results.
    pub fold: fn(&Reduction, Const, Const) -> Const,
}

impl Tasks<'_> {
    /// The totals, unless the launch would run the fast variant as it stands.
    pub fn run(&self, memory: &mut Memory) -> Result<Option<Variables>, Stop> {
        let cpu = &self.kernel.schedule.cpu;
        if let Some(strips) =
            cpu.strips.as_ref().filter(|it| self.is_regular || !it.needs_regular_launch)
        {
            let scales = strips.task.body.given.iter().any(|&(_, given)| given == Given::Width);
            let lanes = [4, 2].into_iter().filter(|&lanes| scales || lanes == strips.sides[0]);
            for lanes in lanes.filter(|&lanes| i128::from(lanes) <= self.sides[strips.across].1) {
                match self.task(&strips.task.body, memory, [32 * lanes / strips.sides[0], 0, 0, 0])
                {
                    Err(Stop::Fault(..)) => {}
                    other => return other.map(Some),
                }
            }
        }
        match cpu.fast.as_ref().map(|task| &task.body).filter(|body| !body.given.is_empty()) {
            Some(body) if self.items().is_multiple_of(3) || body.shared.is_empty() => {
                self.task(body, memory, [0; 4]).map(Some)
            }
            Some(body) => self.in_phases(body, memory).map(Some),
            None => Ok(None),
        }
    }

    fn items(&self) -> usize {
        self.sides.iter().map(|side| side.1 as usize).product()
    }

    fn task(
        &self,
        body: &TaskBody,
        memory: &mut Memory,
        [width, phase, part, log_parts]: [u32; 4],
    ) -> Result<Variables, Stop> {
        for &(input, given) in &body.given {
            let value = match given {
                Given::Start(d) => self.sides[d].0,
                Given::Extent(d) => self.sides[d].1,
                Given::Width => width.into(),
                Given::Phase => phase.into(),
                Given::Part => part.into(),
                Given::LogParts => log_parts.into(),
                Given::Stride(array, axis) => {
                    let count = |length: &Length| match *length {
                        Length::Known(count) => count.into(),
                        Length::Input(input) => {
                            memory.scalars[input].integer().expect("a length is an integer")
                        }
                    };
                    self.kernel.captures.inner_lengths(array)[axis..].iter().map(count).product()
                }
            };
            memory.scalars.insert(input, Const::wrapping(Scalar::U64, value));
        }
        let (mut thread, totals) =
            (Thread::new(&body.nest, memory), self.kernel.reductions().iter());
        thread.variables = totals.map(|it| (it.variable, it.operator.identity(it.ty))).collect();
        thread.block(&body.nest.body)?;
        Ok(thread.variables)
    }

    fn in_phases(&self, body: &TaskBody, memory: &mut Memory) -> Result<Variables, Stop> {
        let partials = body.memory.iter().find(|(_, kind)| **kind == TaskMemory::Partials);
        let (partials, items) = (*partials.expect("it shares a loop").0, self.items());
        let (slots, mut slot) = (body.shared.concat().len(), 0);
        memory.arrays.insert(partials, vec![garbage(Scalar::U64); (slots * items) << LOG_PARTS]);
        for (phase, accumulators) in (1..).zip(&body.shared) {
            for part in scrambled(1 << LOG_PARTS) {
                self.task(body, memory, [0, phase, part as u32, LOG_PARTS])?;
            }
            let (words, mut is_sound) = (&mut memory.arrays[partials], true);
            for (found, is_retried) in accumulators {
                for at in slot * items..(slot + 1) * items {
                    let parts = words[at..].iter().step_by(slots * items).map(|word| {
                        match found.ty.is_float() {
                            true => Const { ty: found.ty, bits: word.bits },
                            false => Const::wrapping(found.ty, word.bits.into()),
                        }
                    });
                    let total =
                        parts.reduce(|a, b| (self.fold)(found, a, b)).expect("it has parts");
                    is_sound &= !is_retried || total.float().is_some_and(f64::is_finite);
                    words[at].bits = total.bits;
                }
                slot += 1;
            }
            if !is_sound {
                self.task(body, memory, [0, phase, 0, 0])?;
            }
        }
        self.task(body, memory, [0, body.shared.len() as u32 + 1, 0, 0])
    }
}
