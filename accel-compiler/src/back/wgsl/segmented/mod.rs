//! A segmented reduction or scan.
//!
//! No thread may miss a barrier, so one whose segment has ended or failed a check only stops calling its sections.

mod atomics;
mod exchange;
mod fold;
mod rounds;
mod scan;
mod sections;
mod segments;
mod widening;
