//! What lowering remembers of the branches, loops, outputs and references that it has met.

use super::values::{Cursor, Key, Layout, Place, Val};
use crate::front::tree::Target;
use crate::front::types::{Head, Ty};
use crate::ir::capture::{BindingId, Path};
use crate::ir::{InputId, Label, Range, Site, Value, VarId};
use crate::location::Location;
use std::collections::{BTreeMap, BTreeSet};

/// Variables that carry a value from several exits to one place.
pub struct Join {
    /// The value, with a read of a variable for each scalar. Absent until an exit is seen.
    pub(super) shape: Option<Val>,
    pub(super) reads: Vec<Value>,
    /// The loop around the place.
    pub(super) within: Option<Label>,
}

/// Somewhere that `break` or `return` can go.
pub struct Exit {
    /// Absent for the function itself.
    pub(super) target: Option<Target>,
    pub(super) label: Label,
    /// The block that `continue` leaves, if the loop is a generated iterator's.
    pub(super) next: Option<Label>,
    pub(super) join: Join,
}

pub struct ArgReduction {
    pub(super) wants_greatest: bool,
    pub(super) wants_last: bool,
    pub(super) position: VarId,
    /// Absent until an item has entered.
    pub(super) key: Option<VarId>,
    pub(super) item: Option<Join>,
    pub(super) followers: Vec<VarId>,
    /// Whether its loop is the outermost.
    pub(super) is_root: bool,
}

#[derive(Default)]
pub struct Choices {
    /// All that have been looked into.
    pub(super) seen: Vec<(Path, Ty)>,
    /// Those that an attempt has found to be assigned.
    pub assigned: Vec<(Path, Ty)>,
    pub(super) copies: Vec<Place>,
}

impl Choices {
    /// The copy that stands for the value at `path`, if there is one.
    pub fn look_into(&mut self, path: &Path, ty: &Ty) -> Option<Place> {
        if matches!(ty.head, Head::Option | Head::Enum(_)) && path.split().1.is_empty() {
            self.seen.push((path.clone(), ty.clone()));
        }
        let position = self.assigned.iter().position(|(other, _)| other == path)?;
        self.copies.get(position).cloned()
    }

    /// Has the next attempt make a copy of a raw pointer. False if this one has.
    pub fn note_step(&mut self, path: &Path, ty: &Ty) -> bool {
        let is_new = !self.assigned.iter().any(|(other, _)| other == path);
        self.assigned.extend(is_new.then(|| (path.clone(), ty.clone())));
        is_new
    }

    /// Has the next attempt make a copy of what `part` belongs to.
    pub fn note_assignment(&mut self, part: &Path) {
        let whole = self.seen.iter().find(|(path, _)| *path == part.split().0);
        let new = whole.filter(|whole| !self.assigned.contains(whole)).cloned();
        self.assigned.extend(new);
    }
}

/// For each output, a number of elements.
pub type Counts = BTreeMap<usize, Value>;

#[derive(Default)]
pub struct Outputs {
    /// The user's `Vec`, if it is one, and the type of the elements.
    pub(super) all: Vec<(Option<Path>, Ty)>,
    /// Since the start of the innermost loop's iteration.
    pub added: Counts,
    pub(super) levels: Vec<Level>,
    /// What one iteration of each loop adds, in the order that loops are met.
    pub(super) per_iteration: Vec<Counts>,
    pub(super) loops_met: usize,
    pub(super) collections_met: usize,
    /// Those made by `collect` that have not been put anywhere.
    pub loose: isize,
    /// Those that have been looked at, and so may grow no more.
    pub(super) sealed: BTreeSet<usize>,
    pub is_uneven: bool,
    /// Whether a loop with no count, or with one that differs between iterations, adds to one.
    pub is_uncounted: bool,
    pub(super) cursors: Vec<VarId>,
    /// The results that say where each cursor ended.
    pub(super) ends: Vec<InputId>,
}

/// A counted loop that is being lowered.
pub(super) struct Level {
    pub(super) number: usize,
    pub(super) index: Value,
    pub(super) range: Range,
    pub(super) added_before: Counts,
}

impl Outputs {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn vec(&self, position: usize) -> Option<&Path> {
        self.all[position].0.as_ref()
    }

    pub fn start_again(&mut self) {
        (self.added, self.loops_met, self.collections_met) = (Counts::new(), 0, 0);
        self.sealed.clear();
    }
}

#[derive(Clone, Default)]
pub struct Cursors {
    /// Whether an attempt has met the assignment of a reference, or of anything else without room.
    pub are_wanted: bool,
    /// What each has been seen to refer to: an element, which has a site, or a slice.
    pub(super) targets: Vec<(Key, Layout, Option<Site>)>,
    pub(super) declared: Vec<Location>,
    /// The `Vec`s from outside that the loop shortens.
    pub(super) emptied: Vec<BindingId>,
}

impl Cursors {
    /// A read may come before the first assignment, so an attempt that adds to this is made again.
    pub fn knowledge(&self) -> usize {
        usize::from(self.are_wanted) + self.targets.len() + self.emptied.len()
    }

    pub fn for_next_attempt(self) -> Self {
        Self { declared: Vec::new(), ..self }
    }

    pub(super) fn target(&self, cursor: &Cursor) -> Option<(Layout, Option<Site>)> {
        let (_, layout, site) = self.targets.iter().find(|target| target.0 == cursor.key)?;
        Some((layout.clone(), site.clone()))
    }
}
