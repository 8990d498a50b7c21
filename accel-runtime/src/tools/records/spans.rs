//! Spans for `tracing`, or nothing without that feature.

#![cfg_attr(not(feature = "tracing"), expect(unused_variables))]

use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::reason::Reason;
use crate::observer::{Direction, Place};

/// Open until it is dropped.
pub(crate) struct Span(#[cfg(feature = "tracing")] tracing::span::EnteredSpan);

pub(crate) fn launch(function: &Function, kernel: &Kernel) -> Span {
    Span(
        #[cfg(feature = "tracing")]
        tracing::info_span!(
            target: "accel",
            "launch",
            function = function.name,
            file = kernel.sources[0].file,
            line = kernel.sources[0].first_line,
            ran = tracing::field::Empty,
            reason = tracing::field::Empty,
        )
        .entered(),
    )
}

pub(super) fn transfer(direction: Direction, function: &Function, bytes: usize) -> Span {
    Span(
        #[cfg(feature = "tracing")]
        match direction {
            Direction::ToDevice => {
                tracing::info_span!(target: "accel", "upload", function = function.name, bytes)
            }
            Direction::ToHost => {
                tracing::info_span!(target: "accel", "download", function = function.name, bytes)
            }
        }
        .entered(),
    )
}

impl Span {
    pub fn ran(&self, place: Place, reason: Option<&Reason>) {
        #[cfg(feature = "tracing")]
        self.0.record("ran", place.name()).record("reason", reason.map(tracing::field::display));
    }
}
