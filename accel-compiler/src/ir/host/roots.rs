//! The variables that arrays belong to, and the uses of them.

use crate::ir::capture::{BindingId, Path};
use std::collections::{BTreeMap, BTreeSet};

/// An allocation root, and the positions of fields below it. Dereferences do not count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub variable: BindingId,
    pub fields: Vec<usize>,
}

pub const ITEM_FIELDS: [usize; 2] = [0xfffc, 0xfffd];

/// Where an array may be. It is in one of them.
pub type Places = BTreeSet<Place>;

/// A parameter, an owned local, or a reference that leads into one of those in a way that we do not follow.
#[derive(Clone)]
pub struct AllocationRoot {
    /// Its number in generated code. A parameter's is its position.
    pub number: u16,
    /// Whether it is a parameter that may stand for a variable of the caller.
    pub is_borrowed_parameter: bool,
    /// Whether its arrays die with it.
    pub is_dead_at_end: bool,
    /// The variables that it may have borrowed mutably.
    pub lenders: Vec<BindingId>,
}

/// A variable is an allocation root, an alias, or neither. Only the first two have mirrors.
#[derive(Clone, Default)]
pub struct Roots {
    pub all: BTreeMap<BindingId, AllocationRoot>,
    pub aliases: BTreeMap<BindingId, Places>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It takes a length, or makes an alias.
    None,
    Read,
    Write,
}

/// What one token does with a variable.
#[derive(Clone)]
pub struct Use {
    pub variable: BindingId,
    pub places: Places,
    pub access: Access,
    /// Set if it reaches only the items that its first index picks.
    pub items: Option<Items>,
    pub is_followed: bool,
}

#[derive(Clone, Copy)]
pub struct Items {
    pub is_range: bool,
    /// Whether the sequence is borrowed mutably before the index is evaluated, as by `IndexMut`.
    pub is_borrowed_first: bool,
    /// Whether their old values go unread.
    pub are_overwritten: bool,
}

impl Place {
    pub fn whole(variable: BindingId) -> Self {
        Self { variable, fields: Vec::new() }
    }

    pub fn is_under(&self, other: &Self) -> bool {
        self.variable == other.variable && self.fields.starts_with(&other.fields)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.is_under(other) || other.is_under(self)
    }
}

pub fn meet(some: &Places, others: &Places) -> bool {
    some.iter().any(|place| others.iter().any(|other| place.meets(other)))
}

pub fn below(places: Places, field: usize) -> Places {
    let project = |place: Place| Place { fields: [place.fields, vec![field]].concat(), ..place };
    places.into_iter().map(project).collect()
}

/// Where one of the sequences in these sequences is. It is "either of two fields", so that the data
/// region never takes it for all of them. The runtime knows these numbers.
pub fn in_an_item(places: &Places) -> Places {
    ITEM_FIELDS.into_iter().flat_map(|field| below(places.clone(), field)).collect()
}

impl Roots {
    /// What the variable is, or may point to.
    pub fn of_variable(&self, variable: BindingId) -> Places {
        let own = self.all.contains_key(&variable).then(|| Place::whole(variable));
        self.aliases.get(&variable).cloned().unwrap_or_else(|| own.into_iter().collect())
    }

    pub fn of_path(&self, path: &Path) -> Places {
        let places = path.variable().map(|variable| self.of_variable(variable)).unwrap_or_default();
        path.fields().fold(places, |places, field| below(places, field.position))
    }
}

impl Use {
    pub fn new(variable: BindingId, places: Places, access: Access) -> Self {
        Self { variable, places, access, items: None, is_followed: false }
    }
}
