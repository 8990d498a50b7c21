//! What a user ports with: comparisons, the HTML profile, spans, and their own device.

#![allow(clippy::needless_range_loop, reason = "the loops are the subject")]

mod calls;
#[path = "../runtime/child.rs"]
#[expect(dead_code, reason = "no test here exits early")]
mod child;
mod interop;
mod kernels;
mod launches;
mod page;
mod spans;
#[path = "../support/mod.rs"]
mod support;

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
