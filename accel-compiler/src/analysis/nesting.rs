//! How deeply a driver nests a shader's branches.
//!
//! lavapipe keeps masks for 80 levels, and beyond them silently runs the wrong statements. Its levels are
//! not those of the text: what follows a statement that may leave becomes an arm of it, and so does each
//! trip of an unrolled loop with an exit. Other compilers refuse to nest 64 or 127 levels.

use super::faults::can_fault;
use crate::ir::prelude::*;

/// A loop's own level, and that of the branch around it.
pub const LEVELS_OF_A_LOOP: usize = 2;
/// Predication flattens all else.
pub const MOST_NESTED_LOOPS: usize = 24;
/// Mesa's limits on unrolling.
const MOST_UNROLLED_TRIPS: usize = 32;
const MOST_UNROLLED_STATEMENTS: usize = 1000;

pub fn nested_loops(block: &[Stmt]) -> usize {
    let within = |statement: &Stmt| {
        let inner = statement.blocks().into_iter().map(|inner| nested_loops(inner)).max();
        usize::from(is_loop(statement)) + inner.unwrap_or(0)
    };
    block.iter().map(within).max().unwrap_or(0)
}

fn is_loop(statement: &Stmt) -> bool {
    statement.is_loop()
}

pub struct Nesting<'a> {
    pub kernel: &'a Kernel,
    pub nest: &'a Nest,
    /// Whether a failed check leaves the function.
    pub checks_return: bool,
}

impl Nesting<'_> {
    /// Whether the statements, printed as they stand, take no more than so many levels.
    pub fn fits(&self, block: &[Stmt], mut levels: usize) -> bool {
        block.iter().all(|statement| {
            let Some(inside) = levels.checked_sub(self.levels_of(statement)) else { return false };
            let fits = statement.blocks().into_iter().all(|inner| self.fits(inner, inside));
            if fits && self.may_leave(statement.as_block()) {
                levels = levels.saturating_sub(1);
            }
            fits
        })
    }

    pub fn may_leave(&self, block: &[Stmt]) -> bool {
        self.checks_return && can_fault(block) || block.jumps()
    }

    fn levels_of(&self, statement: &Stmt) -> usize {
        let (body, known) = match statement {
            Stmt::Check(..) | Stmt::If { .. } | Stmt::Block(..) => return 1,
            Stmt::For(each) if self.kernel.dimension_of(each.label).is_none() => {
                (&each.body, self.nest.constant_trips(each.range, i128::MAX))
            }
            Stmt::Loop(_, body) => (body, None),
            _ => return 0,
        };
        let all = statements(body);
        let most = MOST_UNROLLED_TRIPS.min(MOST_UNROLLED_STATEMENTS / all.len().max(1));
        let unrolled = match known.map(|trips| (trips.end - trips.start).max(0) as usize) {
            _ if !self.may_leave(body) => 0,
            Some(trips) if trips <= MOST_UNROLLED_TRIPS => trips,
            None if !all.into_iter().any(is_loop) => most,
            _ => 0,
        };
        LEVELS_OF_A_LOOP + unrolled
    }
}
