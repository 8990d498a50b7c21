//! A kernel as one step of a time loop, which the runtime may join with the steps around it.

use super::{ArrayId, Formula, Formulas, Value};

/// The most dimensions of a stencil, and the most loops inside one of its iterations.
pub const STENCIL_AXES: usize = 3;

/// Which elements one iteration of the kernel's `stencil_form` uses.
///
/// The formulas have more inputs than the kernel: a counter for each of [`STENCIL_AXES`] dimensions, and
/// then the trip, from 0, of each inner loop around a tap.
#[derive(Clone, Default)]
pub struct Stencil {
    pub formulas: Formulas,
    pub loads: Vec<Tap>,
    pub stores: Vec<Tap>,
}

/// A load or a store.
#[derive(Clone)]
pub struct Tap {
    /// The load, or the index of the store.
    pub key: Value,
    pub array: ArrayId,
    pub index: Formula,
    /// Whether the iteration comes to it.
    pub reach: Formula,
    /// The counter and the start of each inner loop around it, outermost first.
    pub loops: Vec<[Value; 2]>,
    /// For a load, a bit for each store that may depend on it.
    pub feeds: u64,
}
