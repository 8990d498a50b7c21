//! Stops a task in an inner loop that the loop as written might never have reached.

use crate::kernel::descriptor::Task;
use crate::kernel::stop::Stop;

/// Operations between two looks at the signal.
const BETWEEN_LOOKS: i64 = 1 << 16;
/// For one run of an inner loop, in a kernel that would find an earlier panic or exit only afterwards.
const ALLOWANCE: i64 = 1 << 30;

/// Counts a task's operations.
pub struct Meter<'a> {
    until_look: i64,
    allowance: i64,
    stop: &'a Stop,
}

// These are inlined, so that the counts stay in registers.
impl<'a> Meter<'a> {
    /// For the start of a task.
    #[inline(always)]
    pub fn new(task: &Task<'a>) -> Self {
        Self { until_look: BETWEEN_LOOKS, allowance: ALLOWANCE, stop: task.stop }
    }

    /// Starts the allowance afresh.
    #[inline(always)]
    pub fn renew(&mut self) {
        self.allowance = ALLOWANCE;
    }

    /// Whether the task may go on. The work counts against the allowance if it `is_limited`.
    #[inline(always)]
    pub fn spend(&mut self, work: i64, is_limited: bool) -> bool {
        self.until_look = self.until_look.wrapping_sub(work);
        if self.until_look >= 0 {
            return true;
        }
        if is_limited {
            self.allowance -= BETWEEN_LOOKS - self.until_look;
        }
        self.until_look = BETWEEN_LOOKS;
        self.allowance >= 0 && !self.stop.is_due()
    }
}
