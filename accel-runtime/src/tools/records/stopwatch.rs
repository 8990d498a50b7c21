//! What the calling thread's launches and transfers did while a comparison looked on.

use std::cell::RefCell;
use std::time::Duration;

use crate::kernel::descriptor::Kernel;
use crate::kernel::reason::Reason;
use crate::support::settings;

#[derive(Default)]
pub(crate) struct Readings {
    pub upload: Duration,
    pub download: Duration,
    pub launches: u64,
    /// The first reason why a launch missed its target.
    pub fallback: Option<Reason>,
    /// What showed an `unsafe(independent)` to be false.
    pub conflict: Option<String>,
    /// If those claims are being tested, the kernel of each launch that made one, and how many did.
    probed: Option<Vec<(*const Kernel, u64)>>,
}

thread_local!(static READINGS: RefCell<Option<Readings>> = const { RefCell::new(None) });

pub(crate) fn read<R>(probes: bool, work: impl FnOnce() -> R) -> (R, Readings) {
    struct Restore(Option<Readings>, bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            READINGS.set(self.0.take());
            settings::set_compared_by_caller(self.1);
        }
    }
    let fresh = Readings { probed: probes.then(Vec::new), ..Readings::default() };
    let _restore = Restore(READINGS.replace(Some(fresh)), settings::set_compared_by_caller(true));
    let result = work();
    (result, READINGS.take().unwrap_or_default())
}

/// `None` if nobody is looking.
pub(super) fn update<R>(change: impl FnOnce(&mut Readings) -> R) -> Option<R> {
    READINGS.try_with(|readings| readings.borrow_mut().as_mut().map(change)).ok().flatten()
}

pub(crate) fn is_running() -> bool {
    update(|_| ()).is_some()
}

pub(super) fn note_launch(fallback: Option<&Reason>) {
    update(|readings| {
        readings.launches += 1;
        readings.fallback = readings.fallback.take().or(fallback.cloned());
    });
}

/// Whether this launch's claim is to be tested. That is slow, so ever fewer are.
pub(crate) fn takes_probe(kernel: &Kernel) -> bool {
    let count = |readings: &mut Readings| {
        let probed = readings.probed.as_mut()?;
        let known = probed.iter().position(|&(other, _)| std::ptr::eq(other, kernel));
        let position = known.unwrap_or(probed.len());
        probed.extend(known.is_none().then_some((std::ptr::from_ref(kernel), 0)));
        probed[position].1 += 1;
        Some(probed[position].1)
    };
    update(count).flatten().is_some_and(u64::is_power_of_two)
}

pub(crate) fn note_conflict(conflict: Option<String>) {
    update(|readings| readings.conflict = readings.conflict.take().or(conflict));
}
