//! Keeps a kernel from hanging where the loop as written would have panicked or left.
//!
//! On rayon, the earliest task that has not ended always has a thread. So the first fault is found, and it
//! is enough that the other threads notice. That fails for a kernel that *runs ahead*, which finds the
//! fault or the exit only after later iterations have ended. It gives up on a very long inner loop instead.

use super::patterns::Rewrite;
use super::{Kernel, Variant};
use crate::analysis::faults;
use crate::analysis::termination::{InnerLoop, inner_loops, runs_to_its_end};
use crate::ir::{Nest, Stmt};

impl Kernel {
    /// The inner loops that one GPU thread runs by itself. `body` is that of a variant.
    pub fn loops_of_a_thread<'a>(&self, nest: &Nest, body: &'a [Stmt]) -> Vec<InnerLoop<'a>> {
        let is_team = |label| self.teams.iter().any(|team| team.label == label);
        let is_shared = |label| is_team(label) || self.dimension_of(label).is_some();
        let (Some(Stmt::For(dimension)), false) = (body.last(), self.teams.is_empty()) else {
            return inner_loops(nest, body, &is_shared);
        };
        // Before and between the teams' loops, all threads of a workgroup must do the same.
        let is_team_loop = |s: &Stmt| matches!(s, Stmt::For(each) if is_team(each.label));
        let last = dimension.body.iter().rposition(is_team_loop).unwrap_or(0);
        let own = dimension.body.iter().enumerate().filter(|&(at, s)| at > last || is_team_loop(s));
        own.flat_map(|(_, s)| inner_loops(nest, std::slice::from_ref(s), &is_shared)).collect()
    }

    /// The inner loops of a task on rayon.
    pub fn loops_of_a_task<'a>(&self, variant: &'a Variant) -> Vec<InnerLoop<'a>> {
        inner_loops(&self.nest, &variant.body, &|label| self.dimension_of(label).is_some())
    }

    /// For a kernel whose own checks may come later than they are written.
    pub(super) fn note_reordering(&mut self) {
        let reorders =
            |rewrite: &Rewrite| matches!(rewrite, Rewrite::Interchange(_) | Rewrite::Columns);
        let has_tally = self.reductions.iter().any(|reduction| reduction.tally.is_some());
        if has_tally || self.rewrites.iter().any(reorders) {
            self.run_ahead(|variant| variant.can_fault);
        }
    }

    /// Lets the variants that it `applies` to give up, if they have a loop that needs it.
    pub(super) fn run_ahead(&mut self, applies: impl Fn(&Variant) -> bool) {
        let needs_it = |variant: &Variant| {
            applies(variant) && self.loops_of_a_task(variant).iter().any(|each| each.is_erratic)
        };
        let needs = [needs_it(&self.proved), self.checked.as_ref().is_some_and(needs_it)];
        let variants = [&mut self.proved].into_iter().chain(&mut self.checked);
        for (variant, _) in variants.zip(needs).filter(|&(_, needs_it)| needs_it) {
            (variant.runs_ahead, variant.can_fault) = (true, true);
            variant.kept = faults::kept_arrays(&self.nest, &variant.body, true);
        }
    }
}

/// Whether one of the nest's iterations may never end, while an earlier one panics or leaves.
pub(super) fn may_hang(nest: &Nest) -> bool {
    let each = nest.outermost().0;
    let may_stop = faults::can_fault(&each.body) || !runs_to_its_end(each);
    may_stop && inner_loops(nest, &each.body, &|_| false).iter().any(|inner| !inner.is_bounded)
}
