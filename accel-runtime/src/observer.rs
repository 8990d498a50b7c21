//! The one way in which the layers below `tools` tell it what they do.

use std::ops::Range;
use std::sync::OnceLock;
use std::time::Instant;

use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::memory::layout::Scalars;

/// Where a loop really ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Gpu,
    Cpu,
    Seq,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// A transfer belongs to a function, and all else to one of its kernels.
#[derive(Clone, Copy)]
pub(crate) struct Subject(pub &'static Function, pub Option<&'static Kernel>);

/// Each method does nothing unless it is overridden.
pub(crate) trait Observer: Sync {
    /// Calls `transfer` once, and may time it.
    fn around_transfer(
        &self,
        _: &'static Function,
        _: Direction,
        _bytes: usize,
        transfer: &mut dyn FnMut(),
    ) {
        transfer();
    }

    /// After so many bytes have crossed the bus.
    fn moved(&self, _: &'static Function, _: Direction, _bytes: usize) {}

    /// Before all that a job touches of an array is uploaded, if the timeline is kept.
    ///
    /// # Safety
    /// The column's memory is live, and nothing is writing it.
    unsafe fn before_whole_upload(&self, _: &Job, _array: usize, _: &Scalars) {}

    /// After a run that `auto` chose and timed, in seconds.
    fn timed_choice(&self, _: &Kernel, _: Place, _predicted: f32, _measured: f32) {}

    /// Whose dispatches this thread is queueing.
    fn launching(&self) -> Option<Subject> {
        None
    }

    /// After the GPU's own clock has timed a dispatch.
    fn timed_dispatch(&self, _: Subject, _: Range<Instant>) {}
}

static OBSERVER: OnceLock<&dyn Observer> = OnceLock::new();

/// The first stays for the rest of the process.
pub(crate) fn install(observer: &'static dyn Observer) {
    OBSERVER.get_or_init(|| observer);
}

pub(crate) fn get() -> &'static dyn Observer {
    struct Nobody;
    impl Observer for Nobody {}
    OBSERVER.get().copied().unwrap_or(&Nobody)
}

/// Does a transfer in the observer's sight.
pub(crate) fn transfer(
    function: &'static Function,
    direction: Direction,
    bytes: usize,
    mut work: impl FnMut() -> Result<(), Reason>,
) -> Result<(), Reason> {
    let mut outcome = None;
    get().around_transfer(function, direction, bytes, &mut || outcome = Some(work()));
    outcome.expect("accel: bug: the observer left out a transfer")?;
    get().moved(function, direction, bytes);
    Ok(())
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Cpu => "cpu",
            Self::Seq => "seq",
        }
    }
}
