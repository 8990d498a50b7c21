//! The signal that ends the tasks of a launch early.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// Tells the tasks of one launch to stop.
#[derive(Debug, Default)]
pub(crate) struct Stop {
    is_raised: AtomicBool,
    deadline: Option<Instant>,
}

impl Stop {
    pub fn at(deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..Self::default() }
    }

    pub fn raise(&self) {
        self.is_raised.store(true, Relaxed);
    }

    #[cold]
    pub fn is_due(&self) -> bool {
        self.is_raised.load(Relaxed) || self.deadline.is_some_and(|end| Instant::now() > end)
    }
}
