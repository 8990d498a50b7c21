//! What the latest inspections of a loop found, by the scalars that they depend on.

use std::sync::Mutex;

use crate::support::lock;

/// Enough for the levels of a multigrid cycle.
const MOST_REMEMBERED: usize = 12;

/// `None` for an inspection that failed.
type Results = Option<Vec<u64>>;

/// The memory of one inspection.
#[derive(Default)]
pub struct Outcomes(Mutex<Vec<(Vec<u64>, Results)>>);

impl Outcomes {
    /// With nothing in it.
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub(crate) fn recall(&self, keys: &[u64]) -> Option<Results> {
        lock(&self.0).iter().find(|known| known.0 == keys).map(|known| known.1.clone())
    }

    pub(crate) fn remember(&self, keys: Vec<u64>, results: Results) {
        let mut all = lock(&self.0);
        all.insert(0, (keys, results));
        all.truncate(MOST_REMEMBERED);
    }
}
