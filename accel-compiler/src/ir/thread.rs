//! How one GPU thread runs its own loops and loads.

use super::{Fetch, Label, Value};
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Default)]
pub struct ThreadCode {
    pub batches: BTreeMap<Label, Batch>,
    /// The bytes that are loaded a word at a time.
    pub neighbours: HashMap<Value, Neighbours>,
    pub meter: Meter,
}

/// Trips that are written out, so that their loads are in flight together.
#[derive(Clone)]
pub struct Batch {
    /// The longest first. Each takes what the one before has left.
    pub trips: Vec<u32>,
    /// The loads that come before all of a batch's stores.
    pub ahead: Vec<EarlyLoad>,
    /// Whether the last batch is filled up with trips that assign nothing.
    pub is_padded: bool,
}

#[derive(Clone)]
pub struct EarlyLoad {
    pub fetch: Fetch,
    pub source: Source,
}

/// What a load in a batch finds.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// What was there before the batch.
    Memory,
    /// Likewise, unless its index is the same on every trip.
    MemoryIfItMoves,
    /// After the first trip, this value as the trip before stored it.
    LastTrip(Value),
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
