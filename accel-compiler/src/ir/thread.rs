//! How one GPU thread runs its own loops and loads.

use super::{Label, Value};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Default)]
pub struct ThreadCode {
    pub batches: BTreeMap<Label, Batch>,
    /// The bytes that are loaded a word at a time.
    pub neighbours: HashMap<Value, Neighbours>,
    pub meter: Meter,
}

/// Trips that are written out, so that their loads are in flight together.
#[derive(Clone, Copy)]
pub struct Batch {
    pub trips: u32,
    /// Whether the last batch is filled up with trips that assign nothing.
    pub is_padded: bool,
}

/// Where a byte lies among neighbours that are loaded whenever it is, and so are in bounds.
#[derive(Clone, Copy)]
pub struct Neighbours {
    pub before: u32,
    pub after: u32,
}

#[derive(Clone, Default)]
pub struct Meter {
    pub metering: Metering,
    /// Of one trip of each loop that is charged.
    pub costs: BTreeMap<Label, u32>,
    /// The loops that are charged for so many trips at a time, which are written out.
    pub repeats: BTreeMap<Label, u32>,
}

/// When the runtime turns a shader's meter on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Metering {
    /// It has none.
    #[default]
    Never,
    UnderWatchdog,
    Always,
}
