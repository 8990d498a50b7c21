//! Holds back launches of stencils that come round in a cycle, until there are enough for a shader that joins them.
//!
//! Such shaders are compiled in the background once the cycle has run for about as long as compiling takes, and
//! the one that does best in a trial is kept. Until then nothing is held back.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::context::{Bound, Context, Launch};
use super::joined::{Held, Joined};
use crate::device::interface::Dispatch;
use crate::device::switch;
use crate::device::wgpu_backend::driver_faults::Workaround;
use crate::device::wgpu_backend::hashing::hash;
use crate::kernel::reason::Reason;
use crate::support::background;
use crate::time_tiling::{self, Capacity, Cycle, Operand, Sweep};

const LONGEST_PERIOD: usize = 8;
const MOST_PROSPECTS: usize = 64;
/// The seconds that a cycle runs before its shader is compiled.
const PATIENCE: f32 = 0.04;
/// A fast GPU's operations a second, and the seconds of its shortest launch.
const RATE: f32 = 4e12;
const SHORTEST_LAUNCH: f32 = 3e-6;
/// The trips after which an adapter that needs a canary leaves its loops.
const CUT_SHORT: u32 = 65535;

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
    /// Set once they have been compiled.
    shaders: Arc<OnceLock<&'static [Joined]>>,
    /// For each of those that has been tried, its time for a launch if it won.
    trials: [Option<Option<Duration>>; 2],
}

fn capacity(cx: &Context<'_>, launches: usize) -> Capacity {
    let limits = &cx.device.limits;
    Capacity {
        threads: limits
            .max_compute_invocations_per_workgroup
            .min(limits.max_compute_workgroup_size_x),
        workgroup_memory: limits.max_compute_workgroup_storage_size,
        launches,
        thread_work: cx.limits.lone_workgroup(),
        thread_trips: if cx.device.needs(Workaround::Canary) { CUT_SHORT } else { u32::MAX },
    }
}

impl Prospect {
    fn note(&mut self, cx: &Context<'_>, streak: usize, work: f32) {
        self.seconds += SHORTEST_LAUNCH.max(work / RATE);
        self.longest_streak = self.longest_streak.max(streak);
        let is_eager = switch::is_eager();
        if self.shaders.get().is_none() && (is_eager || self.seconds > PATIENCE) {
            let (cycle, slot) = (Arc::clone(&self.cycle), Arc::clone(&self.shaders));
            // A pair of dispatches of tiles must fit in a streak, and each in a watchdog's patience.
            let is_open_ended = is_eager || streak == self.longest_streak;
            let wanted = if is_open_ended { usize::MAX } else { self.longest_streak / 2 };
            let capacity = capacity(cx, wanted.min((cx.limits.piece / work) as usize));
            let Context { builder, is_trusted, .. } = *cx;
            let first = usize::from(switch::wants_tiles());
            let compile = move || {
                let methods = [time_tiling::in_one_workgroup, time_tiling::tiled];
                let shaders = methods[first..].iter().filter_map(|it| it(&cycle, capacity));
                let all = shaders.filter_map(|it| Joined::compile(builder, is_trusted, &cycle, it));
                slot.get_or_init(|| Vec::from_iter(all).leak());
            };
            if is_eager {
                compile();
            } else {
                background::start(compile);
            }
            // The thread may be busy with something else, and asking it costs a lock.
            self.seconds = 0.9 * PATIENCE;
        }
    }

    /// The shader for so many launches, with its position and how many it takes: one that is yet to be tried, or
    /// else the fastest.
    fn choose(&self, held: usize) -> Option<(&'static Joined, usize, usize)> {
        let all = self.shaders.get()?.iter().zip(self.trials).enumerate();
        let able =
            all.filter(|(_, (_, trial))| *trial != Some(None)).filter_map(|(at, (it, trial))| {
                Some((trial, (it, at, it.takes(held, trial.is_some())?)))
            });
        able.min_by_key(|it| it.0).map(|it| it.1)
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
                Some(sweep) => self.look_for_a_cycle(cx, sweep),
                None => self.recent.clear(),
            }
            return cx.push(launch.commands);
        };
        let (period, prospect) = (current.sweeps.len(), &mut self.prospects[current.prospect]);
        let can_hold = !self.held.is_empty() || current.streak % period == 0;
        current.streak += 1;
        prospect.note(cx, current.streak, dispatch.job.work);
        let Some((_, _, wanted)) = prospect.choose(usize::MAX).filter(|_| can_hold) else {
            return cx.push(launch.commands);
        };
        let offsets = dispatch.bindings.iter().map(|binding| binding.offset);
        self.held.push(Held { launch, arguments: time_tiling::arguments(dispatch.job, offsets) });
        if self.held.len() >= wanted + period {
            self.run_joined(cx, false)?;
        }
        Ok(())
    }

    /// The shortest that has come round twice. Failing that, one for a single workgroup, whose arguments are free.
    fn cycle(&mut self, cx: &Context<'_>) -> Option<Vec<Sweep>> {
        let recent = &*self.recent.make_contiguous();
        let last = |period: usize| &recent[recent.len() - period..];
        let repeats = |&period: &usize| last(2 * period)[..period] == *last(period);
        if let Some(period) = (1..=recent.len() / 2).find(repeats) {
            return Some(last(period).to_vec());
        }
        // Each launch of a large problem comes by here, so that is ruled out with no allocation.
        let capacity = capacity(cx, 0);
        let may_fit = |it: &Sweep| it.written_bytes() <= capacity.workgroup_memory.into();
        (recent.len() == 2 * LONGEST_PERIOD && recent.iter().all(may_fit)).then_some(())?;
        let recurs =
            |&period: &usize| recent.iter().zip(&recent[period..]).all(|(a, b)| a.is_like(b));
        let sweeps =
            Vec::from_iter(last((1..=LONGEST_PERIOD).find(recurs)?).iter().map(Sweep::loosened));
        time_tiling::fits_a_workgroup(&Cycle::of(&sweeps), capacity).then_some(sweeps)
    }

    fn look_for_a_cycle(&mut self, cx: &Context<'_>, sweep: Sweep) {
        self.recent.drain(..self.recent.len().saturating_sub(2 * LONGEST_PERIOD - 1));
        self.recent.push_back(sweep);
        let Some(sweeps) = self.cycle(cx) else { return };
        let cycle = Cycle::of(&sweeps);
        self.current = None;
        if self.prospects.len() == MOST_PROSPECTS {
            self.prospects.retain(|prospect| prospect.trials.iter().any(Option::is_some));
        }
        let prospect = self.prospects.iter().take_while(|known| *known.cycle != cycle).count();
        if prospect == MOST_PROSPECTS {
            return;
        }
        if prospect == self.prospects.len() {
            let (seconds, longest_streak, shaders, trials) = Default::default();
            self.prospects.push(Prospect {
                cycle: Arc::new(cycle),
                seconds,
                longest_streak,
                shaders,
                trials,
            });
        }
        self.current = Some(Current { sweeps, prospect, streak: 0 });
    }

    /// Queues as many of the held launches as a shader takes. Unless they are the last, it leaves a whole turn.
    fn run_joined(&mut self, cx: &mut Context<'_>, is_last: bool) -> Result<(), Reason> {
        let Some(current) = &self.current else { return Ok(()) };
        let prospect = &mut self.prospects[current.prospect];
        let ready = self.held.len() - if is_last { 0 } else { current.sweeps.len() };
        let Some((shader, at, count)) = prospect.choose(ready) else { return Ok(()) };
        let (held, trial) = (&self.held[..count], &mut prospect.trials[at]);
        if shader.find_spares(cx, held, &mut self.spares) {
            match trial {
                None => *trial = Some(shader.trial(cx, held, &self.spares)?),
                Some(_) => shader.run(cx, held, &self.spares, is_last)?,
            }
            self.held.drain(..count);
        } else {
            *trial = Some(None);
        }
        if prospect.choose(usize::MAX).is_none() {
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
            self.run_joined(cx, true)?;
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
