//! Where a loop's body can be cut, so that nothing but elements of arrays passes from one part to the next.

use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashSet};

/// Some statements, with the arithmetic before them that any thread can do again.
pub struct Segment {
    /// All of that from the start of the body.
    pub lead: Block,
    pub own: Block,
}

impl Segment {
    pub fn as_loop(&self) -> Option<&For> {
        if let [Stmt::For(only)] = &*self.own { Some(only) } else { None }
    }
}

/// What the statements that cannot be repeated have left behind.
#[derive(Default)]
struct Traces {
    values: HashSet<Value>,
    cells: BTreeSet<Cell>,
}

/// Each long loop is a segment of its own where that is legal. `written` are the arrays that change.
pub fn of(nest: &Nest, body: &[Stmt], written: &BTreeSet<ArrayId>) -> Vec<Segment> {
    if body.jumps() {
        return vec![Segment { lead: Block::new(), own: body.to_vec() }];
    }
    let (mut all, mut lead, mut traces) = (Vec::<Segment>::new(), Block::new(), Traces::default());
    // How much of the lead the last segment has passed, and whether it ends in a long loop.
    let (mut passed, mut follows_loop) = (0, false);
    for (at, statement) in body.iter().enumerate() {
        if traces.can_repeat(nest, statement, written) {
            if let Stmt::Assign(to, _) = *statement {
                traces.cells.remove(&Cell::Variable(to));
            }
            lead.push(statement.clone());
            continue;
        }
        let is_loop = is_long(nest, statement.as_block());
        let starts = (is_loop || follows_loop) && !traces.reach(nest, &body[at..]);
        match all.last_mut() {
            Some(last) if !starts => {
                last.own.extend(lead[passed..].iter().chain([statement]).cloned())
            }
            _ => all.push(Segment { lead: lead.clone(), own: vec![statement.clone()] }),
        }
        (passed, follows_loop) = (lead.len(), is_loop);
        traces.values.extend(statement.as_let());
        let cells = statement.walk().filter_map(Stmt::as_write).map(|write| write.0);
        traces.cells.extend(cells.filter(|&cell| nest.is_private(cell)));
    }
    // What is left can only fault, which it may do earlier.
    match all.last_mut() {
        Some(last) if last.lead.len() == passed && assigned_in(&lead[passed..]).is_empty() => {
            let is_free = |it: &Stmt| it.lets().all(|value| nest.variable_read(value).is_none());
            let to =
                if lead[passed..].iter().all(is_free) { &mut last.lead } else { &mut last.own };
            to.extend_from_slice(&lead[passed..]);
        }
        Some(last) => last.own.extend_from_slice(&lead[passed..]),
        None => all.push(Segment { lead, own: Block::new() }),
    }
    all
}

/// Whether there is a loop over more than a few channels.
pub fn is_long(nest: &Nest, block: &[Stmt]) -> bool {
    block.walk().any(|it| it.is_loop() && it.as_for().is_none_or(|each| !nest.is_short(each.range)))
}

/// Whether no trip leaves the loop, or hands the next one anything but elements of the user's arrays.
pub fn carries_nothing(nest: &Nest, each: &For) -> bool {
    let early = defined::read_early(nest, &each.body);
    let mut cells = each.body.walk().filter_map(Stmt::as_write).map(|write| write.0);
    runs_to_its_end(each) && !cells.any(|cell| nest.is_private(cell) && early.contains(&cell))
}

/// Whether it holds only such a loop, after arithmetic that each trip of that could do again.
pub fn is_perfect(nest: &Nest, outer: &For, written: &BTreeSet<ArrayId>) -> bool {
    let inside = of(nest, &outer.body, written);
    let inner = if let [only] = &*inside { only.as_loop() } else { None };
    outer.last_loop().is_some() && inner.is_some_and(|inner| carries_nothing(nest, inner))
}

impl Traces {
    fn can_repeat(&self, nest: &Nest, statement: &Stmt, written: &BTreeSet<ArrayId>) -> bool {
        let is_clean = |cell| nest.is_private(cell) && !self.cells.contains(&cell);
        let is_harmless = |inner: &Stmt| match *inner {
            Stmt::Let(value) => match nest.op(value).cell() {
                Some(Cell::Array(array)) => !written.contains(&array),
                cell => cell.is_none_or(is_clean),
            },
            Stmt::Assign(to, _) if inner == statement => nest.is_private(Cell::Variable(to)),
            Stmt::Assign(to, _) => is_clean(Cell::Variable(to)),
            Stmt::Check(..) | Stmt::If { .. } => true,
            _ => false,
        };
        !statement.is_loop()
            && statement.walk().all(|it| is_harmless(it) && !self.is_used(nest, it))
    }

    fn is_used(&self, nest: &Nest, statement: &Stmt) -> bool {
        let used = statement.as_let().map_or_else(|| statement.uses(), |it| nest.op(it).operands());
        used.iter().any(|value| self.values.contains(value))
    }

    /// Whether the rest of the body needs any of them.
    fn reach(&self, nest: &Nest, rest: &[Stmt]) -> bool {
        rest.walk().any(|statement| self.is_used(nest, statement))
            || !self.cells.is_empty() && !defined::read_early(nest, rest).is_disjoint(&self.cells)
    }
}
