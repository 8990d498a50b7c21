//! Which arrays may have a mirror at each statement, and which may be newer there.

use super::flow::{Direction, Flow};
use super::numbering::{Numbering, Set, without};
use crate::ir::host::{Access, Host, Op, Place, Stmt};
use std::ops::BitOr;

/// The most that may be true of some places.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Residence {
    Host,
    Mirrored,
    Newer,
}

pub struct Residency {
    pub(super) numbering: Numbering,
    /// Before each statement's operation.
    pub(super) states: Vec<State>,
    /// The places that may have a mirror at some time.
    ever: Set,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct State {
    mirrored: Set,
    newer: Set,
}

impl Residence {
    /// Whether host code would need a transfer for this access.
    pub fn hinders(self, access: Access) -> bool {
        match access {
            Access::None => false,
            Access::Read => self == Self::Newer,
            Access::Write => self != Self::Host,
        }
    }
}

impl Residency {
    pub fn new(host: &Host) -> Self {
        let numbering = Numbering::new(host);
        let act = |statement: &Stmt, state| after(statement, state, &numbering);
        let states = Flow::new(&host.body).solve(Direction::Forwards, act);
        let beyond = host.body.all().zip(&states).map(|(statement, &state)| act(statement, state));
        let ever = beyond.fold(0, |ever, state| ever | state.mirrored);
        Self { numbering, states, ever }
    }

    /// A statement's number is its position in [`Stmt::all`].
    pub fn at<'p>(
        &self,
        statement: usize,
        places: impl IntoIterator<Item = &'p Place>,
    ) -> Residence {
        self.states[statement].of(self.numbering.of(places))
    }

    pub fn is_ever_mirrored(&self, place: &Place) -> bool {
        self.ever & self.numbering.of([place]) != 0
    }
}

fn after(statement: &Stmt, state: State, numbering: &Numbering) -> State {
    match &statement.op {
        Op::Region(_) => state.raised(numbering.borrowed, Residence::Newer),
        Op::ToHost(places) => State { newer: without(state.newer, numbering.of(places)), ..state },
        Op::Invalidate(places) => state.without(numbering.of(places)),
        Op::Launch(_) | Op::Call(_) => statement.followed().fold(state, |state, own| {
            let residence = match own.access {
                Access::None => Residence::Host,
                Access::Read => Residence::Mirrored,
                Access::Write => Residence::Newer,
            };
            state.raised(numbering.of(&own.places), residence)
        }),
        Op::Swap(a, b) => {
            let both = numbering.of([a, b]);
            state.raised(both, state.of(both))
        }
        Op::Alloc(place) => {
            let residence = match &statement.parts[0].op {
                Op::Fill => Residence::Mirrored,
                Op::Move(from) => state.of(numbering.of([from])),
                Op::Clone(from) => state.of(numbering.of(from)),
                Op::Call(_) | Op::Launch(_) | Op::Fused { .. } => Residence::Newer,
                _ => Residence::Host,
            };
            state.without(numbering.of(place)).raised(numbering.of(place), residence)
        }
        // The variables of the turn before are gone.
        Op::Loop(_) => statement.all().fold(state, |state, inner| match inner.op {
            Op::Scope(root) => state.without(numbering.of([&Place::whole(root)])),
            _ => state,
        }),
        _ => state,
    }
}

impl State {
    pub fn of(self, places: Set) -> Residence {
        match places {
            _ if self.newer & places != 0 => Residence::Newer,
            _ if self.mirrored & places != 0 => Residence::Mirrored,
            _ => Residence::Host,
        }
    }

    fn raised(self, places: Set, residence: Residence) -> Self {
        let from = |least| if residence >= least { places } else { 0 };
        self | Self { mirrored: from(Residence::Mirrored), newer: from(Residence::Newer) }
    }

    fn without(self, places: Set) -> Self {
        Self { mirrored: without(self.mirrored, places), newer: without(self.newer, places) }
    }
}

impl BitOr for State {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { mirrored: self.mirrored | other.mirrored, newer: self.newer | other.newer }
    }
}
