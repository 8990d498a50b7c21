//! What each call of an annotated function does first, and how its small loops are counted.

use std::sync::atomic::Ordering::Relaxed;

use super::refresh::refresh_attention;
use crate::kernel::descriptor::Function;
use crate::memory::value::Value;
use crate::support::aside::aside;
use crate::support::attention::{self, Audience};
use crate::support::{exit, settings};
use crate::tools::records::counters;

impl Function {
    /// The first statement of every call.
    #[inline(always)]
    pub fn enter(&'static self) {
        if attention::calls_are_watched()
            && !(attention::calls_are_only_counted() && counters::try_count_call(self))
        {
            aside(move || self.enter_watched());
        }
    }

    /// Counts a call in which each loop that has a kernel runs once and is small, if only the profile
    /// is watching and that is quick.
    #[inline(always)]
    pub fn counts_small_call(&self) -> bool {
        attention::is_only_profiled() && counters::try_count_small_call(self)
    }

    /// The same for a generic function with one loop, which ran as this kernel's.
    #[inline(always)]
    pub fn counts_small_call_of(&self, kernel: usize) -> bool {
        attention::is_only_profiled()
            && self.kernels.get(kernel).is_some_and(counters::try_count_sole_run)
    }

    /// Whether a small loop may run as written with no word to `launch`. If so it has been counted.
    #[inline(always)]
    pub fn lets_pass(&'static self, kernel: usize, is_empty: bool) -> bool {
        match attention::audience() {
            Audience::Nobody => true,
            Audience::Profile => {
                if !is_empty && let Some(kernel) = self.kernels.get(kernel) {
                    counters::count_small_run(kernel);
                }
                true
            }
            Audience::Launch => false,
        }
    }

    /// The zero of a scalar's type, which depends on a generic function's kernel.
    pub fn blank(&self, kernel: usize, scalar: usize) -> Value {
        self.kernels
            .get(kernel)
            .map_or(Value::NONE, |kernel| Value::zero(kernel.scalars[scalar].ty))
    }

    #[cold]
    fn enter_watched(&'static self) {
        refresh_attention();
        let report = settings::get().report && !self.state.is_reported.load(Relaxed);
        if report && !self.state.is_reported.swap(true, Relaxed) {
            exit::print(&format!("{}\n", self.report.text.trim_end()));
        }
        if settings::is_profiling() {
            counters::count_call(self);
        }
    }
}
