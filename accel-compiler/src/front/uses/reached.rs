//! A place expression, as far as it has been walked.

use super::summary::Effect;
use crate::front::tree::{Expr, Kind};
use crate::front::types::Ty;
use crate::ir::capture::BindingId;
use crate::ir::host::{ITEM, NUMBERS, Place, Places, below};
use crate::location::Position;

/// A place expression that starts at a variable.
#[derive(Clone)]
pub struct Reached {
    pub variable: BindingId,
    pub position: Option<Position>,
    pub places: Places,
    /// Whether `places` stop short of it, so that nothing may be added to them.
    pub is_vague: bool,
    /// The numbers of the last item that it picks.
    pub numbers: Places,
    /// Whether it is the variable itself.
    pub is_bare: bool,
    /// Whether the way leads through a shared reference.
    pub is_shared: bool,
    /// Whether a launch may take it as an operand, which must then be on the host.
    pub is_operand: bool,
    pub first_index: Option<Indexed>,
    /// How many items it picks, one within the other.
    pub levels: usize,
    pub ends_with_index: bool,
    pub way: Way,
    /// What the accessors on the way look at.
    pub effects: Vec<Effect<Places>>,
}

#[derive(Clone)]
pub struct Indexed {
    pub sequence: Ty,
    pub places: Places,
    pub is_range: bool,
}

/// What stands between a variable and a place.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Way {
    BuiltIn,
    /// Impls of `Index` and `Deref`.
    Operators,
    Methods,
}

impl Reached {
    /// The least that holds it, for a use that is over at once.
    pub fn narrowest(&self, ty: &Ty) -> Places {
        let is_item = self.places.iter().all(|place| place.fields.last() == Some(&ITEM));
        match ty.scalar() {
            _ if is_item => self.places.iter().cloned().map(Place::without_last_items).collect(),
            Some(_) if self.levels > 0 && !ty.is_parameter && !self.is_vague => {
                self.numbers.clone()
            }
            _ if ty.is_sequence() => self.places.clone(),
            _ => &self.places | &self.numbers,
        }
    }

    pub fn field(self, position: usize) -> Self {
        let places = if self.is_vague { self.places } else { below(self.places, position) };
        Self { places, is_bare: false, ends_with_index: false, ..self }
    }

    pub fn item(self) -> Self {
        let numbers =
            if self.is_vague { self.numbers.clone() } else { below(self.places.clone(), NUMBERS) };
        Self { numbers, levels: self.levels + 1, ..self.field(ITEM) }
    }
}

/// The place that a reference points to.
pub fn target_of(reference: &Expr, ty: &Ty) -> Expr {
    Expr {
        ty: ty.arguments.first().unwrap_or(ty).clone(),
        kind: Kind::Deref(reference.clone()).into(),
        at: reference.at.clone(),
    }
}

pub fn along(places: &Places, route: &[usize]) -> Places {
    route.iter().copied().fold(places.clone(), below)
}
