//! Follows a loop that runs as written after its launch, for comparisons, the timeline and `auto`.

use std::mem::ManuallyDrop;
use std::time::Instant;

use crate::observer::Subject;
use crate::policy::Lap;
use crate::tools::compare::Trial;
use crate::tools::records::timeline::{self, Lane};

/// A local beside each launch. It holds nothing, and costs next to nothing, unless one of them is on.
pub struct Watch {
    pub(crate) is_vouched: bool,
    pub(crate) is_refused: bool,
    /// Dropped by hand, since rustc would copy the code for that into each crate.
    pending: Option<ManuallyDrop<Box<Pending>>>,
}

impl Drop for Watch {
    #[inline(always)]
    fn drop(&mut self) {
        #[cold]
        #[inline(never)]
        fn conclude(pending: ManuallyDrop<Box<Pending>>) {
            drop(ManuallyDrop::into_inner(pending));
        }
        if let Some(pending) = self.pending.take() {
            conclude(pending);
        }
    }
}

struct Pending {
    subject: Option<Subject>,
    trial: Option<Trial>,
    lap: Option<Lap>,
    start: Instant,
    end: Option<Instant>,
}

impl Watch {
    /// `is_vouched` if the kernel rests on `unsafe(independent)`.
    #[inline(always)]
    pub fn new(is_vouched: bool) -> Self {
        Self { is_vouched, is_refused: false, pending: None }
    }

    /// Whether the launch was wanted but its kernel did not suit, so that those inside are worth trying.
    #[inline(always)]
    pub fn is_refused(&self) -> bool {
        self.is_refused
    }

    pub(crate) fn follow(
        &mut self,
        subject: Option<Subject>,
        trial: Option<Trial>,
        lap: Option<Lap>,
    ) {
        let pending = Pending { subject, trial, lap, start: Instant::now(), end: None };
        self.pending = Some(ManuallyDrop::new(Box::new(pending)));
    }

    /// Before the loop. `counts` has each new array that it may not fill, with the scalar that says
    /// how far it did.
    #[inline(always)]
    pub fn start(&mut self, counts: &[(usize, usize)]) {
        if let Some(pending) = &mut self.pending {
            pending.start(counts);
        }
    }

    /// After the loop. Gives the comparison that wants to see its results, if there is one.
    #[inline(always)]
    pub fn end(&mut self) -> Option<&mut Trial> {
        self.pending.as_mut()?.end()
    }
}

impl Pending {
    #[cold]
    fn start(&mut self, counts: &[(usize, usize)]) {
        self.trial.iter_mut().for_each(|trial| trial.trim(counts));
        self.start = Instant::now();
    }

    #[cold]
    fn end(&mut self) -> Option<&mut Trial> {
        self.end = Some(Instant::now());
        self.trial.as_mut()
    }
}

impl Drop for Pending {
    #[cold]
    #[inline(never)]
    fn drop(&mut self) {
        let end = self.end.unwrap_or_else(Instant::now);
        if let Some(subject) = self.subject {
            timeline::record(Lane::AsWritten, subject, self.start..end, 0);
        }
        if std::thread::panicking() {
            return;
        }
        if let Some(lap) = &self.lap {
            lap.note(0.0, Some((end - self.start).as_secs_f32()));
        }
        if let Some(trial) = self.trial.take() {
            trial.conclude((end - self.start).into());
        }
    }
}
