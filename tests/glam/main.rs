//! The model of `glam` against the crate itself.

#![forbid(unsafe_code)]
#![allow(clippy::op_ref, reason = "operators on references are the subject")]

mod compare;
mod integers;
mod loops;
mod matrices;
#[path = "../support/mod.rs"]
mod support;
mod vectors;
