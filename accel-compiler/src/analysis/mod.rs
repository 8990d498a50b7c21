//! What can be known about a nest: at compile time, or as a formula that the launch evaluates.

pub mod coverage;
pub mod cursors;
pub mod dependence;
pub mod faults;
pub mod footprint;
pub mod guards;
pub mod host;
pub mod induction;
pub mod magnitudes;
pub mod nesting;
pub mod numbers;
pub mod ranges;
pub mod reach;
pub mod reductions;
pub mod reuse;
pub mod rounding;
pub mod slice;
pub mod termination;
pub mod triangles;
pub mod updates;
pub mod width;
pub mod work;
