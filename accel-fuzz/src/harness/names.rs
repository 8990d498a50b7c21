//! Compares a kernel with its loop as written, whose names rustc resolved.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use accel::Target;

use super::{Case, Tally, share};

static NOTES: AtomicU32 = AtomicU32::new(0);

/// What a generated destructor calls.
pub fn note() {
    NOTES.fetch_add(1, Relaxed);
}

/// A crate full of name traps.
pub struct Names {
    /// Its seed.
    pub number: u64,
    /// What it asks about.
    pub kind: &'static str,
    /// Fills 16 elements.
    pub run: fn(&mut [u32]),
}

impl Case for Names {
    fn number(&self) -> u64 {
        self.number
    }

    fn check(&self, tally: &mut Tally) -> Result<(), String> {
        let [expected, found] = [Target::Seq, Target::Cpu].map(|target| {
            let mut values = [0; 16];
            accel::with_target(target, || (self.run)(&mut values));
            (values, NOTES.swap(0, Relaxed))
        });
        let has_kernel = share::kernels(self.number).iter().any(|kernel| kernel.cpu_runs > 0);
        tally.count(Tally::CRATES, has_kernel);
        tally.count(self.kind, has_kernel);
        (found == expected).then_some(()).ok_or_else(|| format!("{found:?}, not {expected:?}"))
    }
}
