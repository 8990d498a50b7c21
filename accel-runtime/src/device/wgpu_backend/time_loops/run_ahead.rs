//! Runs a loop that waits for a result in each turn, such as `while change > tolerance`, ahead of the host.
//!
//! Once the very same launches have come round for a while, the buffers that they write are saved, and a
//! *window* of further turns is queued at once. Each result goes to a slot of the mailbox, where the host finds
//! it when it comes to that launch. If the host does anything else, as when its loop ends, the buffers are put
//! back and the launches that it did ask for run again. They give the same bits.
//!
//! A window grows with the turns so far, so that the last one wastes less than the others have saved.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::context::{Bound, Context, Launch};
use crate::device::interface::Dispatch;
use crate::device::switch;
use crate::device::wgpu_backend::bindings::StatusHead;
use crate::device::wgpu_backend::mailbox::{Mailbox, SLOTS};
use crate::kernel::descriptor::{Access, Metering};
use crate::kernel::reason::Reason;

const LONGEST_PERIOD: usize = 8;
/// The fewest and the most waits in a window.
const SHORTEST_WINDOW: usize = 4;
const LONGEST_WINDOW: usize = 48;
/// The seconds that a wait costs beyond its kernels, less a margin.
const SAVING: f32 = 12e-6;
/// The bytes that may be saved for each wait in a window.
const BYTES_A_WAIT: u64 = 2 << 20;
/// The device starts on so many launches while the next are being queued.
const LAUNCHES_A_SUBMISSION: usize = 8;

// Slot 0 is for launches that are made in their turn.
const _: () = assert!(LONGEST_WINDOW < SLOTS);

#[derive(Clone)]
struct Step {
    launch: Launch,
    is_awaited: bool,
}

impl Step {
    fn is(&self, launch: &Launch, is_awaited: bool) -> bool {
        self.is_awaited == is_awaited && self.launch.commands == launch.commands
    }
}

#[derive(Default)]
pub(super) struct RunAhead {
    /// The last launches, if one of them was waited for.
    recent: VecDeque<Step>,
    streak: Option<Streak>,
    window: Option<Window>,
}

/// Turns that have all been the same.
struct Streak {
    period: usize,
    waits: usize,
    /// The waits that the host has really made, and the seconds of their turns.
    timed: (usize, f32),
    /// The start of the present wait's turn, unless a window came since.
    since: Option<Instant>,
}

struct Window {
    mailbox: &'static Mailbox,
    cycle: Vec<Step>,
    launches: usize,
    /// The launches that the host has come to, and how many of those it waits for.
    taken: usize,
    waits: usize,
    /// Each buffer that is written, and its contents before the window.
    written: Vec<Bound>,
    saved: Vec<Bound>,
}

impl RunAhead {
    /// Whether the launch is in a window. `before_window` queues whatever else has been held back.
    pub fn has_made(
        &mut self,
        cx: &mut Context<'_>,
        dispatch: &Dispatch<'_>,
        launch: &Launch,
        before_window: impl FnOnce(&mut Context<'_>) -> Result<(), Reason>,
    ) -> Result<bool, Reason> {
        let is_awaited = dispatch.is_awaited;
        if !is_awaited && self.recent.is_empty() {
            return Ok(false);
        }
        // A loop whose length follows data might not end on data that the program never comes to.
        let is_safe = !dispatch.is_sample && dispatch.shader.metering == Metering::Never;
        if !is_safe || cx.device.is_software && !switch::is_eager() {
            return self.settle(cx).map(|()| false);
        }
        let is_next = |it: &Window| {
            it.taken < it.launches && it.cycle[it.taken % it.cycle.len()].is(launch, is_awaited)
        };
        if !self.window.as_ref().is_some_and(is_next) {
            self.close(cx)?;
        }
        self.note(launch, is_awaited);
        if self.window.is_none()
            && let Some(window) = self.plan(cx)
        {
            before_window(cx)?;
            self.window.insert(window).queue(cx)?;
        }
        let Some(window) = &mut self.window else { return Ok(false) };
        (window.taken, window.waits) = (window.taken + 1, window.waits + usize::from(is_awaited));
        self.streak.iter_mut().for_each(|streak| streak.since = None);
        launch.kernel.state.early_runs.fetch_add(1, Relaxed);
        Ok(true)
    }

    fn note(&mut self, launch: &Launch, is_awaited: bool) {
        let recent = &self.recent;
        let repeats = |period: usize| {
            recent.len().checked_sub(period).is_some_and(|at| recent[at].is(launch, is_awaited))
        };
        if !self.streak.as_ref().is_some_and(|streak| repeats(streak.period)) {
            // A shorter period has just failed, if there was one.
            let least = self.streak.as_ref().map_or(0, |streak| streak.period);
            let period =
                (least + 1..=LONGEST_PERIOD).chain(1..least).find(|&period| repeats(period));
            self.streak =
                period.map(|period| Streak { period, waits: 0, timed: (0, 0.0), since: None });
        }
        if let Some(streak) = self.streak.as_mut().filter(|_| is_awaited) {
            streak.waits += 1;
            if let Some(since) = streak.since.replace(Instant::now()) {
                streak.timed = (streak.timed.0 + 1, streak.timed.1 + since.elapsed().as_secs_f32());
            }
        }
        self.recent.drain(..self.recent.len().saturating_sub(LONGEST_PERIOD - 1));
        self.recent.push_back(Step { launch: launch.clone(), is_awaited });
        if self.recent.iter().all(|step| !step.is_awaited) {
            (self.streak, self.recent) = Default::default();
        }
    }

    /// A window that starts with the last launch, if that is worth it.
    fn plan(&self, cx: &Context<'_>) -> Option<Window> {
        let Streak { period, waits, timed: (count, seconds), .. } = *self.streak.as_ref()?;
        let share =
            if switch::is_eager() { 0.5 } else { (SAVING * count as f32 / seconds).min(0.5) };
        let waits = ((waits as f32 * share) as usize).min(LONGEST_WINDOW);
        (waits >= SHORTEST_WINDOW).then_some(())?;
        let mut cycle: Vec<_> = self.recent.range(self.recent.len() - period..).cloned().collect();
        cycle.rotate_right(1);
        let turns = waits.checked_div(cycle.iter().filter(|step| step.is_awaited).count())?;
        let mut written = Vec::new();
        for Step { launch, .. } in &cycle {
            for (array, param) in launch.arrays.iter().zip(launch.kernel.arrays) {
                if param.access == Access::Write && !written.contains(array) {
                    written.push(array.clone());
                }
            }
        }
        // With nothing written, each turn has the same results, and no loop would wait for them.
        let bytes: u64 = written.iter().map(|(_, size)| size).sum();
        (turns > 0 && (1..=BYTES_A_WAIT * waits as u64).contains(&bytes)).then_some(())?;
        let mailbox = cx.mailbox.get(&cx.builder, cx.status)?;
        let saved = cx.spares(written.iter(), cycle.iter().map(|step| &step.launch))?;
        Some(Window {
            mailbox,
            launches: turns * period,
            cycle,
            taken: 0,
            waits: 0,
            written,
            saved,
        })
    }

    pub fn status_head(&mut self, cx: &mut Context<'_>) -> Result<Option<StatusHead>, Reason> {
        let Some(window) = &self.window else { return Ok(None) };
        let (slot, last) = (window.waits, &window.cycle[(window.taken - 1) % window.cycle.len()]);
        let reductions = last.launch.kernel.reductions;
        let mut head = window.mailbox.spin(cx.device, slot, reductions);
        if head.is_none() {
            cx.engine.queue.wait_for_all(cx.device, None)?;
            head = window.mailbox.read(slot, reductions);
        }
        head.take_if(|head| !matches!(head.outcome(reductions), Ok(Some(_))));
        if head.is_none() {
            self.settle(cx)?;
        }
        Ok(head)
    }

    /// Leaves the buffers as they are after the launches that the host has come to.
    fn close(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        let Some(Window { cycle, launches, taken, written, saved, .. }) = self.window.take() else {
            return Ok(());
        };
        if taken < launches {
            self.streak = None;
            cx.copy(saved.iter().zip(&written))?;
            cx.engine.queue.write(cx.device, cx.status, 0, &StatusHead::CLEAR.0)?;
            let steps = cycle.iter().cycle().take(taken);
            cx.push(steps.flat_map(|step| step.launch.commands.iter().cloned()))?;
        }
        cx.give_back(saved);
        Ok(())
    }

    pub fn settle(&mut self, cx: &mut Context<'_>) -> Result<(), Reason> {
        self.recent.clear();
        self.streak = None;
        self.close(cx)
    }
}

impl Window {
    fn queue(&self, cx: &mut Context<'_>) -> Result<(), Reason> {
        cx.copy(self.written.iter().zip(&self.saved))?;
        let mut slot = 0;
        for (Step { launch, is_awaited }, count) in self.cycle.iter().cycle().zip(1..=self.launches)
        {
            cx.push(launch.commands.iter().cloned())?;
            if *is_awaited {
                slot += 1;
                self.mailbox.request(
                    cx.device,
                    &mut cx.engine.queue,
                    slot,
                    launch.kernel.reductions,
                )?;
            }
            if count % LAUNCHES_A_SUBMISSION == 0 || count == self.launches {
                cx.submit()?;
            }
        }
        Ok(())
    }
}
