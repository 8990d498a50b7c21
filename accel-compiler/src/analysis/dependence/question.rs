//! A pair of accesses in a loop, as every test of dependence sees it.

use super::confinement::{Row, rows_of};
use crate::analysis::guards::{Guards, checked, guarded};
use crate::analysis::reach::{Reach, SHORT};
use crate::ir::prelude::*;
use std::cell::OnceCell;
use std::collections::HashSet;

/// Further accesses to one element, as in the arms of a `match`, are tested as one.
const MOST_ALIKE: usize = 8;

/// An access with its index taken apart.
#[derive(Clone)]
pub struct Use<'n> {
    pub access: &'n Access,
    pub writes: bool,
    pub guards: Guards,
    /// The checks that it has passed.
    pub checks: Guards,
    pub index: Polynomial,
    /// The operations that must not wrap for `index` to be right.
    pub expanded: Vec<Value>,
    rows: OnceCell<Vec<Row>>,
}

impl Use<'_> {
    pub fn rows(&self, nest: &Nest) -> &[Row] {
        let facts = self.checks.facts(nest).chain(self.guards.facts(nest));
        self.rows.get_or_init(|| rows_of(nest, self.access.index, facts))
    }

    /// With another form of its index, which is right whatever wraps.
    pub fn indexed_by(&self, index: Polynomial) -> Self {
        Self { index, expanded: Vec::new(), ..self.clone() }
    }
}

/// Two uses in different iterations of a loop, and in the same one of each loop around it.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub nest: &'a Nest,
    pub tested: &'a For,
    pub scope: &'a Scope<'a>,
    pub uses: [&'a Use<'a>; 2],
}

/// One of the two uses of a question.
pub type Side = usize;

/// The dependences that a test looks for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Direction {
    #[default]
    Any,
    /// From a store to a load in a later iteration.
    Flow,
    /// From one iteration to a later one, in an earlier trip of the loop that they end with.
    Backward,
    /// Between two indices that are written differently, where the `fixed` counters are all the same.
    Within,
}

impl Direction {
    /// Whether it is about the cells of a table, which only rows and columns can tell apart.
    pub fn is_about_cells(self) -> bool {
        matches!(self, Self::Backward | Self::Within)
    }
}

/// What a test leaves out, and what it adds.
#[derive(Default)]
pub struct Scope<'a> {
    pub direction: Direction,
    /// Arrays that are dealt with in another way.
    pub ignored: &'a [ArrayId],
    /// A loop around the tested one. Its iterations may differ too, and those of the loops between.
    pub across: Option<Label>,
    /// The counters between that are the same for both uses all the same.
    pub fixed: &'a [Value],
}

pub fn uses_in<'n>(nest: &'n Nest, tested: &For, direction: Direction) -> Vec<Use<'n>> {
    // The caller may have a copy of the loop.
    let inside = nest.counted_loop(tested.label).body.walk();
    let inside: HashSet<_> = inside.map(std::ptr::from_ref).collect();
    let (mut uses, all) = (Vec::<Use>::new(), guarded(nest, &nest.body));
    for ((statement, guards), checks) in all.into_iter().zip(checked(nest, &nest.body)) {
        let Some((access, writes)) = nest.access(statement) else { continue };
        if !inside.contains(&std::ptr::from_ref(statement))
            || nest.is_private(Cell::Array(access.array))
        {
            continue;
        }
        let is_same = |other: &Access| (other.array, other.index) == (access.array, access.index);
        let mut same: Vec<_> = uses.iter_mut().filter(|other| is_same(other.access)).collect();
        let covers = |other: &Use| other.writes == writes || !writes && direction == Direction::Any;
        let covering = same.iter().position(|other| other.guards == guards && covers(other));
        let alike = || (0..same.len()).filter(|&at| same[at].writes == writes).nth(MOST_ALIKE);
        if let Some(at) = covering.or_else(alike) {
            (same[at].guards, same[at].checks) =
                (same[at].guards.or(&guards), same[at].checks.or(&checks));
            continue;
        }
        let mut expanded = Vec::new();
        let index = Polynomial::of(nest, access.index, &mut expanded);
        uses.push(Use { access, writes, guards, checks, index, expanded, rows: OnceCell::new() });
    }
    uses
}

impl Question<'_> {
    /// Whether the two uses may see different values of this atom.
    pub fn varies(&self, atom: Value) -> bool {
        let outermost = self.scope.across.unwrap_or(self.tested.label);
        self.nest.is_within(self.nest.values[atom].varies_in, outermost)
            && !self.scope.fixed.contains(&atom)
    }

    /// The counter that a backward dependence goes back on.
    pub fn column(&self) -> Option<Value> {
        require(self.scope.direction == Direction::Backward)?;
        Some(self.tested.last_loop()?.0.index)
    }

    pub fn is_counter(&self, atom: Value) -> bool {
        matches!(self.nest.op(atom), Op::Index(_))
    }

    pub fn is_linear(&self) -> bool {
        self.uses.iter().all(|found| self.is_linear_in_counters(&found.index))
    }

    pub fn is_linear_in_counters(&self, index: &Polynomial) -> bool {
        index.terms().all(|(atoms, _)| {
            let varying: Vec<_> = atoms.iter().filter(|&&atom| self.varies(atom)).collect();
            varying.len() <= 1 && varying.into_iter().all(|&atom| self.is_counter(atom))
        })
    }

    /// Whether both indices follow the counter, give or take something that is bounded.
    pub fn is_nearly_linear(&self, reach: &Reach) -> bool {
        self.uses.iter().all(|found| self.follows(found, reach)) && !self.always_conflicts()
    }

    pub fn follows(&self, found: &Use, reach: &Reach) -> bool {
        let is_capped = |atom| found.guards.show_at_most(self.nest, atom, self.tested.index);
        let is_bounded = |atom| !self.varies(atom) || reach.of(atom) <= SHORT || is_capped(atom);
        found.index.atoms().any(|atom| atom == self.tested.index)
            && found.index.atoms().all(is_bounded)
    }
}
