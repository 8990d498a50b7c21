//! Cuts an item into the control flow that neighbouring items have in common, and pieces that each runs for
//! itself. Any statement can be left whole inside a piece, so there is always a cut.

use super::edges::{Edges, Known, Search};

use crate::ir::prelude::*;
use crate::passes::cpu::items::Items;
use std::collections::{BTreeSet, HashSet};

pub enum Part<'n> {
    /// A `Let` or a jump that is the same for all.
    Once(&'n Stmt),
    Each(Piece),
    /// A loop or a branch that all go through together, with the parts of its blocks.
    Together(&'n Stmt, Vec<Vec<Self>>),
    /// A loop that each item leaves in its own time, with its body.
    Masked(&'n Stmt, Piece),
}

#[derive(Default)]
pub struct Piece {
    /// Without the integers that follow from the counters, which are computed where they are needed.
    pub statements: Block,
    /// The region whose trip it ends with, if it jumps there.
    pub exit: Option<Label>,
    /// The values that later pieces need.
    pub kept: Vec<Value>,
    pub is_in_loop: bool,
}

pub struct Cut<'n> {
    pub items: &'n Items,
    pub across: usize,
    /// The dimension of which each lane takes several items.
    pub rows: Option<usize>,
    /// The values that differ between the items.
    pub varying: HashSet<Value>,
    /// Those among them that are no integer arithmetic on the counters.
    pub data: HashSet<Value>,
    pub edges: Edges,
    /// Whether all lanes make the loads of a trip before any stores.
    stores_last: bool,
    pub parts: Vec<Part<'n>>,
    /// The private variables and arrays that outlive a piece, and so need a place for each item.
    pub expanded: BTreeSet<Cell>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Rows,
    Registers,
    Chains,
}

/// Says which loops the items go through together, where they can.
pub type Jams<'j> = dyn Fn(&Stmt) -> bool + 'j;

/// The values that the statement itself needs.
pub fn needs(nest: &Nest, statement: &Stmt) -> Vec<Value> {
    if let Stmt::Let(value) = *statement { nest.op(value).operands() } else { statement.uses() }
}

impl<'n> Cut<'n> {
    /// In registers, it is for the strips that pass the tests of its `edges`.
    pub fn new(
        items: &'n Items,
        across: usize,
        rows: Option<usize>,
        purpose: Purpose,
        jams: &Jams,
    ) -> Self {
        let (nest, item) = (items.nest(), items.item());
        let (varying, data, edges, parts, expanded) = Default::default();
        let mut cut = Self {
            items,
            across,
            rows,
            varying,
            data,
            edges,
            stores_last: purpose == Purpose::Chains,
            parts,
            expanded,
        };
        cut.find_variation();
        if purpose == Purpose::Registers && item.body.has_loop() {
            cut.edges = cut.search().around_loops(item);
            cut.find_variation();
        }
        let parts = cut.block(&item.body, Some((item.label, false)), false, jams);
        cut.parts = parts.expect("an item jumps only to its own end");
        let early =
            cut.pieces().into_iter().flat_map(|piece| defined::read_early(nest, &piece.statements));
        let is_private = |cell: &Cell| match *cell {
            Cell::Variable(id) => nest.variables[id].home == Home::Private,
            Cell::Array(id) => matches!(nest.arrays[id].storage, Storage::Private { .. }),
        };
        cut.expanded = early.filter(is_private).collect();
        cut
    }

    fn find_variation(&mut self) {
        let (nest, item, offsets) = (self.items.nest(), self.items.item(), self.items.offsets());
        let written = nest.arrays_in(&item.body, true);
        self.varying = [self.across].into_iter().chain(self.rows).map(|d| offsets[d]).collect();
        self.data.clear();
        for statement in statements(&item.body) {
            let &Stmt::Let(value) = statement else { continue };
            let (op, operands) = (nest.op(value), nest.op(value).operands());
            let varies = match op {
                _ if self.edges.known.get(&value) == Some(&Known::Level) => {
                    self.rows.is_some_and(|d| nest.depends_on(value, offsets[d]))
                }
                Op::Load(from) if written.contains(&from.array) => true,
                Op::Read(_) => true,
                _ => operands.iter().any(|operand| self.varying.contains(operand)),
            };
            let is_data = op.is_unknown()
                || nest.ty(value).is_float()
                || operands.iter().any(|operand| self.data.contains(operand));
            self.varying.extend(varies.then_some(value));
            self.data.extend((varies && is_data).then_some(value));
        }
    }

    pub fn search(&self) -> Search<'_> {
        let (nest, counter) = (self.items.nest(), self.items.offsets()[self.across]);
        Search { nest, counter, data: &self.data, given: &self.edges }
    }

    /// All parts at any depth.
    pub fn all(&self) -> Vec<&Part<'n>> {
        let mut all: Vec<_> = self.parts.iter().collect();
        let mut next = 0;
        while let Some(&part) = all.get(next) {
            if let Part::Together(_, blocks) = part {
                all.extend(blocks.iter().flatten());
            }
            next += 1;
        }
        all
    }

    pub fn pieces(&self) -> Vec<&Piece> {
        let all = self.all().into_iter();
        all.filter_map(|part| {
            if let Part::Each(own) | Part::Masked(_, own) = part { Some(own) } else { None }
        })
        .collect()
    }

    /// `None` if only some items would take a jump, other than `end`, which leads to the end of the block.
    fn block(
        &self,
        block: &'n [Stmt],
        end: Option<(Label, bool)>,
        is_in_loop: bool,
        jams: &Jams,
    ) -> Option<Vec<Part<'n>>> {
        let (mut parts, mut piece) = (Vec::new(), Piece { is_in_loop, ..Piece::default() });
        for (at, statement) in block.iter().enumerate() {
            let part = match *statement {
                Stmt::Let(value) if !self.varying.contains(&value) => {
                    parts.push(Part::Once(statement));
                    continue;
                }
                Stmt::Let(value) if !self.data.contains(&value) => continue,
                Stmt::Break(_) | Stmt::Continue(_) => Some(Part::Once(statement)),
                _ => self
                    .together(statement, is_in_loop, jams)
                    .or_else(|| self.masked(statement, jams)),
            };
            if let Some(part) = part {
                let next = Piece { is_in_loop, ..Piece::default() };
                parts.extend(self.finish(std::mem::replace(&mut piece, next), &block[at..]));
                parts.push(part);
            } else if !statement.jumps() {
                // A load waits for a store just before it whose address ends alike, as in rows of 4 KiB.
                if self.stores_last && is_in_loop && matches!(statement, Stmt::Store(..)) {
                    let next = Piece { is_in_loop, ..Piece::default() };
                    parts.extend(self.finish(std::mem::replace(&mut piece, next), &block[at..]));
                }
                piece.statements.push(statement.clone());
            } else {
                jumps_out_of(&block[at..]).iter().all(|&jump| Some(jump) == end).then_some(())?;
                piece.statements.extend_from_slice(&block[at..]);
                piece.exit = end.map(|(label, _)| label);
                break;
            }
        }
        parts.extend(self.finish(piece, &[]));
        Some(parts)
    }

    fn finish(&self, mut piece: Piece, rest: &[Stmt]) -> Option<Part<'n>> {
        piece.statements.first()?;
        let later = rest.walk().flat_map(|it| needs(self.items.nest(), it));
        let later: HashSet<_> = later.collect();
        let is_kept = |statement: &Stmt| match *statement {
            Stmt::Let(value) => later.contains(&value).then_some(value),
            _ => None,
        };
        piece.kept = piece.statements.iter().filter_map(is_kept).collect();
        Some(Part::Each(piece))
    }

    fn is_uniform(&self, statement: &Stmt) -> bool {
        statement.uses().iter().all(|value| !self.varying.contains(value))
    }

    fn together(&self, statement: &'n Stmt, is_in_loop: bool, jams: &Jams) -> Option<Part<'n>> {
        let end = match *statement {
            Stmt::For(For { label, .. }) if jams(statement) => Some((label, false)),
            Stmt::Block(label, ref body) if body.has_loop() => Some((label, true)),
            Stmt::If { .. } => None,
            _ => return None,
        };
        self.is_uniform(statement).then_some(())?;
        let blocks = statement.blocks().into_iter();
        let blocks =
            blocks.map(|block| self.block(block, end, is_in_loop || statement.is_loop(), jams));
        Some(Part::Together(statement, blocks.collect::<Option<_>>()?))
    }

    fn masked(&self, statement: &'n Stmt, jams: &Jams) -> Option<Part<'n>> {
        let (&Stmt::For(For { label, ref body, .. }) | &Stmt::Loop(label, ref body)) = statement
        else {
            return None;
        };
        let is_plain = jams(statement)
            && self.is_uniform(statement)
            && !body.has_loop()
            && jumps_out_of(body).iter().all(|&(to, _)| to == label);
        let piece = || Piece {
            statements: body.clone(),
            exit: Some(label),
            kept: Vec::new(),
            is_in_loop: true,
        };
        is_plain.then(|| Part::Masked(statement, piece()))
    }
}
