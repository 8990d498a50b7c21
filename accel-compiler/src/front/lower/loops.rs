//! Loops, labelled blocks, and the jumps out of them.

use super::branches::Join;
use super::iterators::Iter;
use super::{Bounds, Flow, Lower, Place, Stop, Val};
use crate::front::capture::{Path, Root};
use crate::front::tree::{Expr, ForLoop, Kind, Target, advice};
use crate::ir::{Label, Range, Scalar, Stmt, Value};
use crate::location::NodeId;

/// Somewhere that `break` or `return` can go.
pub struct Exit {
    /// Absent for the function itself.
    target: Option<Target>,
    label: Label,
    join: Join,
}

/// The rest of a loop's body is simply not reached after a jump.
fn ignoring_divergence<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Diverged) => Ok(None),
        other => other.map(Some),
    }
}

impl Lower<'_> {
    pub(super) fn outermost_loop(&mut self, each: &ForLoop, bounds: Bounds) -> Flow<()> {
        match &*each.iterable.kind {
            Kind::Range { start: Some(start), inclusive, .. } if bounds == Bounds::Host => {
                let ty = self.scalar_type(start)?;
                let [start, end] =
                    [Root::Start, Root::End].map(|bound| Some(self.input(&Path::new(bound), ty)));
                self.iterate(each, &Iter::Range { start, end, inclusive: *inclusive })
            }
            _ => self.inner_loop(each),
        }
    }

    pub(super) fn inner_loop(&mut self, each: &ForLoop) -> Flow<()> {
        match self.expr(&each.iterable)? {
            Val::Iter(iter) => self.iterate(each, &iter),
            _ => self.misread(),
        }
    }

    fn iterate(&mut self, each: &ForLoop, iter: &Iter) -> Flow<()> {
        self.at = each.at.clone();
        let (range, counts_items) = match *iter {
            Iter::Range { start: Some(start), end: Some(end), inclusive } => {
                if !self.same_type(start, end)?.is_integer() {
                    return self.misread();
                }
                (Range { start, end, inclusive }, false)
            }
            _ => match self.length(iter)? {
                Some(end) => (self.up_to(end), true),
                None => return self.obstacle("its range has no end", advice::PLAIN_LOOP),
            },
        };
        let (label, join) = (self.ir.region(each.node, each.at.clone()), self.join());
        let index = self.ir.open_for(label, range);
        let body = self.within(Exit { target: Some(each.target), label, join }, |lower| {
            let item = if counts_items { lower.item(iter, index)? } else { Val::Scalar(index) };
            lower.bind(&each.pattern, &Place::Value(item))?;
            lower.expr(&each.body)
        });
        self.ir.close_for(label, index, range);
        body.map(drop)
    }

    pub(super) fn up_to(&mut self, end: Value) -> Range {
        Range { start: self.ir.integer(Scalar::Usize, 0), end, inclusive: false }
    }

    /// Gives the value that `work` ends with, if it ends, and the join of the jumps to `exit`.
    fn within(
        &mut self,
        exit: Exit,
        work: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<(Option<Val>, Join)> {
        self.frame.exits.push(exit);
        let result = ignoring_divergence(work(self));
        let exit = self.frame.exits.pop().expect("pushed above");
        Ok((result?, exit.join))
    }

    pub(super) fn endless_loop(
        &mut self,
        target: Target,
        node: Option<NodeId>,
        body: &Expr,
    ) -> Flow<Val> {
        let (label, join) = (self.ir.region(node, self.at.clone()), self.join());
        self.ir.open_loop(label);
        let result = self.within(Exit { target: Some(target), label, join }, |l| l.expr(body));
        let block = self.ir.close_loop(label);
        self.ir.push(Stmt::Loop(label, block));
        self.receive(result?.1)
    }

    /// A block that `break` leaves, or with no target a function's body that `return` leaves.
    pub(super) fn labelled(&mut self, target: Option<Target>, body: &Expr) -> Flow<Val> {
        let (label, join) = (self.ir.region(None, self.at.clone()), self.join());
        self.ir.open();
        let result = self.within(Exit { target, label, join }, |lower| lower.expr(body));
        let mut block = self.ir.close();
        let (last, mut join) = result?;
        if let Some(last) = last {
            block.extend(self.send(&mut join, &last)?);
        }
        self.ir.push(Stmt::Block(label, block));
        self.receive(join)
    }

    fn exit(&self, target: Option<Target>) -> Flow<usize> {
        let found = self.frame.exits.iter().position(|exit| exit.target == target);
        let jump = if target.is_some() { "a jump to an outer label" } else { "`return`" };
        found.map_or(self.obstacle(format!("{jump} can leave it early"), advice::NO_EXIT), Ok)
    }

    pub(super) fn leave(&mut self, target: Option<Target>, value: Option<&Expr>) -> Flow<Val> {
        let position = self.exit(target)?;
        let val = value.map_or(Ok(Val::unit()), |value| self.expr(value))?;
        let mut exit = self.frame.exits.remove(position);
        let (label, sent) = (exit.label, self.send(&mut exit.join, &val));
        self.frame.exits.insert(position, exit);
        self.ir.splice(sent?);
        self.ir.push(Stmt::Break(label));
        Err(Stop::Diverged)
    }

    pub(super) fn next_iteration(&mut self, target: Target) -> Flow<Val> {
        let label = self.frame.exits[self.exit(Some(target))?].label;
        self.ir.push(Stmt::Continue(label));
        Err(Stop::Diverged)
    }
}
