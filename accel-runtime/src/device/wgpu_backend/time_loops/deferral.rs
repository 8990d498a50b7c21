//! Holds back launches of stencils that come round in a cycle, until there are enough for a tiled shader.
//!
//! That shader is compiled in the background once the cycle has run for about as long as compiling takes, and
//! is kept if it wins a trial. Until then nothing is held back.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::context::{Bound, Context, Launch};
use super::tiled::{Held, Tiled};
use crate::device::interface::Dispatch;
use crate::device::switch;
use crate::device::wgpu_backend::hashing::hash;
use crate::kernel::reason::Reason;
use crate::support::background;
use crate::time_tiling::{Cycle, Operand, Sweep};

const LONGEST_PERIOD: usize = 8;
const FEWEST_AFTER_A_COPY: usize = 4;
const MOST_PROSPECTS: usize = 64;
/// The seconds that a cycle runs before its shader is compiled.
const PATIENCE: f32 = 0.04;
/// A fast GPU's operations a second, and the seconds of its shortest launch.
const RATE: f32 = 4e12;
const SHORTEST_LAUNCH: f32 = 3e-6;

#[derive(Default)]
pub(super) struct Deferral {
    /// The last sweeps before the streak, if nothing else has come between them.
    recent: VecDeque<Sweep>,
    /// The last cycle that was seen. It outlasts a break, since most come back.
    current: Option<Current>,
    prospects: Vec<Prospect>,
    /// From the start of the cycle on.
    held: Vec<Held>,
    spares: Vec<Bound>,
}

struct Current {
    sweeps: Vec<Sweep>,
    prospect: usize,
    /// The launches since it was last broken off.
    streak: usize,
}

impl Current {
    fn sweep(&self, position: usize) -> &Sweep {
        &self.sweeps[position % self.sweeps.len()]
    }
}

/// What is known of one cycle.
struct Prospect {
    cycle: Arc<Cycle>,
    seconds: f32,
    longest_streak: usize,
    /// Set once it has been compiled, or has turned out not to be a time loop.
    tiled: Arc<OnceLock<Option<&'static Tiled>>>,
    has_won: Option<bool>,
}

impl Prospect {
    /// The shader, if it can be used by now.
    fn note(&mut self, cx: &Context<'_>, streak: usize, work: f32) -> Option<&'static Tiled> {
        self.seconds += SHORTEST_LAUNCH.max(work / RATE);
        self.longest_streak = self.longest_streak.max(streak);
        let is_eager = switch::is_eager();
        if self.tiled.get().is_none() && (is_eager || self.seconds > PATIENCE) {
            let (cycle, slot) = (Arc::clone(&self.cycle), Arc::clone(&self.tiled));
            // A pair of dispatches must fit in a streak, and each in a watchdog's patience.
            let is_open_ended = is_eager || streak == self.longest_streak;
            let wanted = if is_open_ended { usize::MAX } else { self.longest_streak / 2 };
            let launches = wanted.min((cx.limits.piece / work) as usize);
            let Context { builder, is_trusted, .. } = *cx;
            let compile = move || {
                let tiled = || Tiled::compile(builder, is_trusted, &cycle, launches);
                slot.get_or_init(|| tiled().map(|tiled| &*Box::leak(Box::new(tiled))));
            };
            if is_eager {
                compile();
            } else {
                background::start(compile);
            }
            // The thread may be busy with something else, and asking it costs a lock.
            self.seconds = 0.9 * PATIENCE;
        }
        self.tiled.get().copied().flatten().filter(|_| self.has_won != Some(false))
    }
}

fn operands<'a>(
    dispatch: &'a Dispatch<'_>,
    launch: &'a Launch,
) -> impl Iterator<Item = Operand> + 'a {
    launch.arrays.iter().zip(dispatch.bindings).map(|((buffer, bytes), binding)| Operand {
        // Its address, scrambled one to one. Holding the buffer would keep its memory from being freed.
        buffer: hash(buffer),
        bytes: *bytes,
        offset: binding.offset,
    })
}

fn may_be_held(cx: &Context<'_>, dispatch: &Dispatch<'_>) -> bool {
    let Dispatch { job, piece, .. } = dispatch;
    job.kernel.stencil.is_some()
        && !dispatch.is_awaited
        && !dispatch.is_sample
        && piece.extents() == job.launch.extents()
        // Threads that share a sum add it up in another order than the stencil does.
        && dispatch.partials.is_none()
        // A software adapter has no memory traffic to save.
        && (!cx.device.is_software || switch::is_eager())
}

impl Deferral {
    pub fn launch(
        &mut self,
        cx: &mut Context<'_>,
        dispatch: &Dispatch<'_>,
        launch: Launch,
    ) -> Result<(), Reason> {
        if !may_be_held(cx, dispatch) {
            self.settle(cx)?;
            return cx.push(launch.commands);
        }
        let goes_on =
            |it: &Current| it.sweep(it.streak).is(dispatch.job, operands(dispatch, &launch));
        let mut is_in_cycle = self.current.as_ref().is_some_and(goes_on);
        if !is_in_cycle {
            if let Some(it) = &self.current {
                let last = it.streak.saturating_sub(2 * LONGEST_PERIOD)..it.streak;
                self.recent.extend(last.map(|position| it.sweep(position).clone()));
            }
            self.release(cx)?;
            is_in_cycle = self.current.as_ref().is_some_and(goes_on);
        }
        let Some(current) = self.current.as_mut().filter(|_| is_in_cycle) else {
            match Sweep::of(dispatch.job, operands(dispatch, &launch)) {
                Some(sweep) => self.look_for_a_cycle(sweep),
                None => self.recent.clear(),
            }
            return cx.push(launch.commands);
        };
        let (period, prospect) = (current.sweeps.len(), &mut self.prospects[current.prospect]);
        let can_hold = !self.held.is_empty() || current.streak % period == 0;
        current.streak += 1;
        let Some(tiled) = prospect.note(cx, current.streak, dispatch.job.work).filter(|_| can_hold)
        else {
            return cx.push(launch.commands);
        };
        self.held.push(Held { launch, scalars: dispatch.job.scalars.clone() });
        if self.held.len() == tiled.launches() + period {
            self.run_tiled(cx, false)?;
        }
        Ok(())
    }

    fn look_for_a_cycle(&mut self, sweep: Sweep) {
        self.recent.drain(..self.recent.len().saturating_sub(2 * LONGEST_PERIOD - 1));
        self.recent.push_back(sweep);
        let recent = &*self.recent.make_contiguous();
        let last = |period: usize| &recent[recent.len() - period..];
        let repeats = |&period: &usize| last(2 * period)[..period] == *last(period);
        let Some(sweeps) = (1..=recent.len() / 2).find(repeats).map(last) else { return };
        let cycle = Cycle::of(sweeps);
        self.current = None;
        if self.prospects.len() == MOST_PROSPECTS {
            self.prospects.retain(|prospect| prospect.has_won.is_some());
        }
        let prospect = self.prospects.iter().take_while(|known| *known.cycle != cycle).count();
        if prospect == MOST_PROSPECTS {
            return;
        }
        if prospect == self.prospects.len() {
            let (seconds, longest_streak, tiled, has_won) = Default::default();
            self.prospects.push(Prospect {
                cycle: Arc::new(cycle),
                seconds,
                longest_streak,
                tiled,
                has_won,
            });
        }
        self.current = Some(Current { sweeps: sweeps.to_vec(), prospect, streak: 0 });
    }

    /// Queues as many of the held launches as the shader stands for, if there are so many.
    fn run_tiled(&mut self, cx: &mut Context<'_>, is_last: bool) -> Result<(), Reason> {
        let Some(prospect) = self.current.as_ref().map(|it| &mut self.prospects[it.prospect])
        else {
            return Ok(());
        };
        let tiled = prospect.tiled.get().copied().flatten();
        let Some(tiled) = tiled else { return Ok(()) };
        // A single dispatch needs a copy first, which costs as much as a launch.
        let (pair, half) = (tiled.launches(), tiled.launches() / 2);
        let count = match self.held.len() {
            held if held >= pair => pair,
            held if held >= half && half >= FEWEST_AFTER_A_COPY && prospect.has_won.is_some() => {
                half
            }
            _ => return Ok(()),
        };
        if self.spares.is_empty() {
            self.spares = tiled.spares(cx, &self.held).unwrap_or_default();
        }
        match prospect.has_won {
            _ if self.spares.is_empty() => prospect.has_won = Some(false),
            None => prospect.has_won = Some(tiled.trial(cx, &self.held, &self.spares)?),
            Some(_) if count == half => tiled.run_half(cx, &self.held, &self.spares)?,
            Some(_) => tiled.run(cx, &self.held, &self.spares, is_last)?,
        }
        if !self.spares.is_empty() {
            self.held.drain(..count);
        }
        if prospect.has_won == Some(false) {
            self.queue_held(cx)?;
        }
        Ok(())
    }

    fn queue_held(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        cx.give_back(std::mem::take(&mut self.spares));
        cx.push(self.held.drain(..).flat_map(|held| held.launch.commands))
    }

    /// Breaks off the cycle.
    fn release(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        if !self.held.is_empty() {
            self.run_tiled(cx, true)?;
            self.queue_held(cx)?;
        }
        self.current.iter_mut().for_each(|current| current.streak = 0);
        Ok(())
    }

    pub fn settle(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        self.recent.clear();
        self.release(cx)
    }
}
