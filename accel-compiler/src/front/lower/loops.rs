//! Loops, labelled blocks, and the jumps out of them.

use super::state::{Counts, Exit, Join};
use super::values::{Consumer, Iter, Same, Sink};
use super::{Flow, Lower, Place, Stop, Val, ignoring_divergence};
use crate::diagnostic::advice;
use crate::front::tree::{Expr, ForLoop, Target};
use crate::ir::{Binary, Label, Range, Scalar, Stmt, Value, breaks_to, jumps_out_of};
use crate::location::NodeId;
use std::rc::Rc;

impl Lower<'_> {
    pub(super) fn for_loop(&mut self, each: &Rc<ForLoop>) -> Flow<()> {
        let Val::Iter(iter) = self.expr(&each.iterable)? else { return self.misread() };
        self.go_to(&each.at);
        self.consume(&iter, Consumer::Loop(Rc::clone(each)))
    }

    pub(super) fn consume(&mut self, iter: &Iter, consumer: Consumer) -> Flow<()> {
        let (range, counts_items) = match *iter {
            Iter::Generated(ref run) => return self.generate(run, consumer),
            Iter::Range { start: Some(start), end: Some(end), inclusive } => {
                if !self.same_type(start, end)?.is_integer() {
                    return self.misread();
                }
                (Range { start, end, inclusive }, false)
            }
            _ => match self.length(iter)? {
                Some(end) => (self.up_to(end), true),
                None if self.ir.innermost_loop().is_some() => {
                    return self.consume_endless(iter, &consumer);
                }
                None => return self.obstacle("its range has no end", advice::PLAIN_LOOP),
            },
        };
        let label = self.ir.region(consumer.node(), self.at.clone());
        let is_for = matches!(&consumer, Consumer::Loop(each) if each.node.is_some());
        if is_for && self.callers.is_empty() && self.ir.innermost_loop().is_none() {
            self.resumable = self.is_inert(iter).unwrap_or(false).then_some(label);
        }
        let index = self.ir.open_for(label, range);
        self.open_level(index, range);
        let item = if counts_items { self.item(iter, index) } else { Ok(Val::Scalar(index)) };
        let body = ignoring_divergence(
            item.and_then(|item| self.take_item(&consumer, &item, label, None)),
        );
        let has_jumps = !jumps_out_of(self.ir.current_block()).is_empty();
        self.ir.close_for(label, index, range);
        let closed = self.close_level(has_jumps);
        body.and(closed)
    }

    /// For a generator that ends by giving its one item.
    pub(super) fn only_item(&mut self, items: &Iter) -> Flow<Val> {
        self.consume(items, Consumer::Only)?;
        self.only.take().map_or(self.misread(), Ok)
    }

    fn consume_endless(&mut self, iter: &Iter, consumer: &Consumer) -> Flow<()> {
        let (label, added) =
            (self.ir.region(consumer.node(), self.at.clone()), self.outputs.added.clone());
        let (counter, zero) =
            (self.ir.variable("position", Scalar::Usize, self.at.clone()), self.size(0));
        self.ir.assign(counter, zero);
        self.ir.open_loop(label);
        let position = self.ir.read(counter);
        let next = self.with_small(Binary::Add, position, 1);
        self.ir.assign(counter, next);
        let body =
            self.item(iter, position).and_then(|item| self.take_item(consumer, &item, label, None));
        let block = self.ir.close_loop(label);
        self.ir.push(Stmt::Loop(label, block));
        ignoring_divergence(body).and(self.added_nothing_since(&added))
    }

    fn take_item(
        &mut self,
        consumer: &Consumer,
        item: &Val,
        label: Label,
        next: Option<Label>,
    ) -> Flow<()> {
        let each = match consumer {
            Consumer::Loop(each) => each,
            Consumer::Output(output) => return self.append(*output, item),
            Consumer::Only => {
                self.only = Some(item.clone());
                return Ok(());
            }
        };
        let exit = Exit { target: Some(each.target), label, next, join: self.join() };
        let (last, _) = self.within(exit, |lower| {
            lower.bind(&each.pattern, &Place::Value(item.clone()))?;
            lower.expr(&each.body)
        })?;
        last.map(drop).ok_or(Stop::Diverged)
    }

    fn generate(&mut self, run: &Val, consumer: Consumer) -> Flow<()> {
        self.leavable(|lower, end| {
            let sink = Sink { consumer, frame: lower.callers.len(), end };
            lower.invoke(run, vec![Val::Emit(Same(sink.into()))]).map(drop)
        })
    }

    pub(super) fn emit(&mut self, sink: &Sink, item: &Val) -> Flow<Val> {
        std::mem::swap(&mut self.frame, &mut self.callers[sink.frame]);
        let taken = self
            .leavable(|lower, next| lower.take_item(&sink.consumer, item, sink.end, Some(next)));
        std::mem::swap(&mut self.frame, &mut self.callers[sink.frame]);
        taken.map(|()| Val::unit())
    }

    /// Runs `work` in a block that it may leave by the label it is given.
    fn leavable(&mut self, work: impl FnOnce(&mut Self, Label) -> Flow<()>) -> Flow<()> {
        let (label, added) = (self.ir.region(None, self.at.clone()), self.outputs.added.clone());
        self.ir.open();
        let result = work(self, label);
        let block = self.ir.close();
        let is_left = breaks_to(label, &block);
        self.ir.enclose(label, block);
        match result {
            Ok(()) | Err(Stop::Diverged) if is_left && self.outputs.is_uneven => Ok(()),
            Ok(()) | Err(Stop::Diverged) if is_left => self.added_nothing_since(&added),
            _ => result,
        }
    }

    pub(super) fn added_nothing_since(&self, added: &Counts) -> Flow<()> {
        if self.outputs.added == *added { Ok(()) } else { self.uneven_output() }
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
        let added = self.outputs.added.clone();
        if node.is_some() && self.callers.is_empty() && self.ir.innermost_loop().is_none() {
            self.resumable = Some(label);
        }
        self.ir.open_loop(label);
        let result =
            self.within(Exit { target: Some(target), label, next: None, join }, |l| l.expr(body));
        let block = self.ir.close_loop(label);
        self.ir.push(Stmt::Loop(label, block));
        let join = result?.1;
        match self.outputs.is_uneven {
            true if self.outputs.added != added => self.outputs.is_uncounted = true,
            _ => self.added_nothing_since(&added)?,
        }
        self.outputs.added = added;
        match self.resumable == Some(label) && self.is_resumed {
            true => Ok(Val::unit()),
            false => self.receive(join),
        }
    }

    /// A block that `break` leaves, or with no target a function's body that `return` leaves.
    pub(super) fn labelled(&mut self, target: Option<Target>, body: &Expr) -> Flow<Val> {
        let (label, join) = (self.ir.region(None, self.at.clone()), self.join());
        let added = self.outputs.added.clone();
        self.ir.open();
        let result =
            self.within(Exit { target, label, next: None, join }, |lower| lower.expr(body));
        let mut block = self.ir.close();
        let (last, mut join) = result?;
        if !breaks_to(label, &block) {
            self.ir.splice(block);
            return last.ok_or(Stop::Diverged);
        }
        if !self.outputs.is_uneven {
            self.added_nothing_since(&added)?;
        }
        if let Some(last) = last {
            block.extend(self.send(&mut join, &last)?);
        }
        self.ir.push(Stmt::Block(label, block));
        self.receive(join)
    }

    /// A jump past the outermost loop leaves that, and is then made by the loop as written.
    fn exit(&mut self, target: Option<Target>) -> Flow<usize> {
        let found = self.frame.exits.iter().position(|exit| exit.target == target);
        if let Some(outermost) = self.resumable.filter(|&label| {
            found.is_none() && self.ir.nest.is_within(self.ir.innermost_loop(), label)
        }) {
            self.is_resumed = true;
            self.ir.push(Stmt::Break(outermost));
            return Err(Stop::Diverged);
        }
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
        let position = self.exit(Some(target))?;
        let Exit { label, next, .. } = self.frame.exits[position];
        self.ir.push(next.map_or(Stmt::Continue(label), Stmt::Break));
        Err(Stop::Diverged)
    }
}
