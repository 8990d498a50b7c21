//! What each value of a form varies with, and so which items can share it.

use super::normal::Form;
use crate::ir::{Op, Stmt, Storage, Value, statements};
use la_arena::ArenaMap;
use std::ops::BitOr;

/// A set of the things that a value may follow from.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Causes(u32);

impl Causes {
    pub const FOLD: Self = Self(1);
    pub const TRIP: Self = Self(2);
    /// A variable or a private array.
    pub const STATE: Self = Self(4);
    /// A load of the user's data that moves with the trips.
    pub const DATA: Self = Self(8);

    pub fn dimension(position: usize) -> Self {
        Self(16 << position)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Causes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub struct Variation {
    causes: ArenaMap<Value, Causes>,
    /// The loads of the step that move with the trips, and follow from the counters.
    pub sources: Vec<Value>,
}

impl Variation {
    pub fn new(form: &Form) -> Self {
        let (nest, [dimensions, fold, chain]) = (&form.nest, form.loops());
        let mut causes = ArenaMap::<Value, Causes>::new();
        causes
            .extend(dimensions.iter().zip(0..).map(|(each, d)| (each.index, Causes::dimension(d))));
        causes.extend(fold.iter().map(|each| (each.index, Causes::FOLD)));
        causes.extend(chain.iter().map(|each| (each.index, Causes::TRIP)));
        for (value, definition) in nest.values.iter() {
            let given = causes.get(value).copied().unwrap_or_default();
            let inherited =
                definition.op.operands().into_iter().fold(given, |all, it| all | causes[it]);
            let own = match &definition.op {
                Op::Read(_) => Causes::STATE,
                Op::Load(from) => match nest.arrays[from.array].storage {
                    Storage::Private { .. } => Causes::STATE,
                    Storage::Host if inherited.meets(Causes::TRIP) => Causes::DATA,
                    _ => Causes::default(),
                },
                _ => Causes::default(),
            };
            causes.insert(value, inherited | own);
        }

        let step = &chain[chain.len() - 1].body;
        let sources = statements(step).into_iter().filter_map(|statement| {
            let (&Stmt::Let(load), (from, _)) = (statement, nest.access(statement)?) else {
                return None;
            };
            let is_source = nest.arrays[from.array].storage == Storage::Host
                && causes[load].meets(Causes::DATA)
                && !causes[load].meets(Causes::STATE)
                && (nest.is_arithmetic(from.index) || step.contains(statement));
            is_source.then_some(load)
        });
        Self { sources: sources.collect(), causes }
    }

    pub fn has(&self, value: Value, causes: Causes) -> bool {
        self.causes[value].meets(causes)
    }
}
