//! The variables that arrays belong to, and the uses of them.

use crate::ir::capture::{BindingId, Path, Step};
use std::collections::{BTreeMap, BTreeSet};

/// An allocation root, and the positions of fields below it. Dereferences and sub-slices do not count.
/// Every way to an array must give the same fields, as far as it gives any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub variable: BindingId,
    pub fields: Vec<usize>,
}

/// In place of a field: some one item of a sequence. The runtime knows this number, and the next.
pub const ITEM: usize = 0xfffd;
/// All of its items at once. Only the home of a column has this.
const EACH: usize = 0xfffc;
/// The numbers among the fields of its items. Code that is given one item reads those unasked, so they are
/// seen to where it is picked.
pub const NUMBERS: usize = 0xfffb;

/// Where an array may be. It is in one of them.
pub type Places = BTreeSet<Place>;

/// A parameter, an owned local, or a reference that leads into one of those in a way that we do not follow.
#[derive(Clone, Default)]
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
    /// Set if it reaches only what its indices pick.
    pub items: Option<Items>,
    pub is_followed: bool,
}

#[derive(Clone, Copy)]
pub struct Items {
    pub pick: Pick,
    /// Whether the sequence is borrowed mutably before the index is evaluated, as by `IndexMut`.
    pub is_borrowed_first: bool,
    /// Whether their old values go unread.
    pub are_overwritten: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    /// By the first index.
    One,
    Range,
    /// All of a `Vec` but the items that `truncate` drops.
    Head,
    /// The number that all the indices lead to, by its address.
    Number,
}

impl Place {
    /// Whether it stands for any of several values.
    pub fn is_in_item(&self) -> bool {
        self.fields.contains(&ITEM)
    }

    /// The sequence, if this is one of its items.
    pub fn without_last_items(mut self) -> Self {
        while self.fields.pop_if(|last| *last == ITEM).is_some() {}
        self
    }

    /// Where the column lies that `route` leads to from here. One row stays apart from the table of all rows.
    pub fn of_column(&self, route: &[Step]) -> Self {
        let mut place = self.followed(route);
        while place.fields.pop_if(|last| *last == EACH).is_some() {}
        place
    }

    fn followed(&self, route: &[Step]) -> Self {
        let (mut place, mut sequence) = (self.clone(), None);
        for step in route {
            match step {
                Step::Field(field) => place.fields.push(field.position),
                Step::Each | Step::Elements(_) | Step::Rows => {
                    sequence = Some(place.fields.len());
                    place.fields.push(EACH);
                }
                Step::Deref(_) | Step::Parts => {}
                Step::Length => return place,
                _ => {
                    place.fields.truncate(sequence.unwrap_or(place.fields.len()));
                    return place;
                }
            }
        }
        if let Some(sequence) = sequence.filter(|at| at + 1 < place.fields.len()) {
            place.fields.splice(sequence.., [NUMBERS]);
        }
        place
    }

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
