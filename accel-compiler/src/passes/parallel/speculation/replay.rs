//! The loop with its loads answered by the guess, and with no store to an array that the guess holds.

use super::claimed::{self, Claimed};
use super::clock::Clock;
use super::owned::{self, Element};
use super::state::Rounds;
use crate::analysis::slice::Flat;
use crate::analysis::termination::inner_loops;
use crate::ir::prelude::*;
use crate::passes::planner::in_slot;
use std::collections::HashSet;

/// A wrong guess may send an iteration round a cycle that the loop as written never meets.
const MOST_ERRATIC_TRIPS: i128 = 1 << 16;

/// One iteration, while it is copied.
pub struct Replay<'a> {
    rounds: &'a Rounds,
    nest: &'a Nest,
    /// Set in a round, whose stores make the next guess.
    differs: Option<VarId>,
    elements: Vec<Element<'a>>,
    clock: Option<Clock>,
    /// The loads that may follow a store of their iteration.
    affected: HashSet<Value>,
    /// The first statements of the loops that may not end, and the count of their trips.
    erratic: (Vec<&'a Stmt>, VarId),
    /// The block whose end a `continue` leads to, if something follows the iteration.
    end: Option<Label>,
}

impl<'a> Replay<'a> {
    /// Unless it `is_round`, it only has the loop's other effects.
    pub fn of(rounds: &'a Rounds, mut ir: Copier, nest: &'a Nest, is_round: bool) -> Nest {
        let (each, prelude) = nest.outermost();
        let differs = is_round.then(|| in_slot(&mut ir, rounds.differs));
        let pairs = rounds.claimed.iter().flat_map(Claimed::pairs).filter(|_| is_round);
        ir.nest.accumulators.extend(pairs.map(|pair| (pair.next, Max)));
        ir.copy(prelude);
        let firsts: Vec<_> = rounds.owned.iter().map(|it| it.own.first(&mut ir, each)).collect();
        ir.copy_loop(each, |ir| {
            let elements = rounds.owned.iter().zip(firsts);
            let elements: Vec<_> = elements.map(|(it, first)| it.begin(ir, each, first)).collect();
            let loops = inner_loops(nest, &each.body, &|_| false).into_iter();
            let erratic =
                loops.filter(|it| is_round && it.is_erratic).flat_map(|it| it.body.first());
            let (trips, at) = (ir.private("trips", Scalar::U32), &nest.regions[each.label].at);
            ir.update(trips, 0);
            let mut replay = Self {
                rounds,
                nest,
                differs,
                end: (is_round && !elements.is_empty()).then(|| ir.region(None, at.clone())),
                elements,
                clock: rounds.scale.map(|scale| Clock::start(ir, scale, each)),
                affected: Flat::new(nest, &each.body).affected(),
                erratic: (erratic.collect(), trips),
            };
            let Some((end, differs)) = replay.end.zip(differs) else {
                return replay.block(ir, &each.body);
            };
            let body = ir.apart(|ir| replay.block(ir, &each.body));
            ir.enclose(end, body);
            owned::end(ir, &replay.elements, rounds.has_guess, differs);
        });
        ir.into_nest()
    }

    fn block(&mut self, ir: &mut Copier, block: &[Stmt]) {
        ir.edit(block, &mut |ir, statement| self.statement(ir, statement).is_some());
    }

    /// `None` if the statement is to be copied.
    fn statement(&mut self, ir: &mut Copier, statement: &Stmt) -> Option<()> {
        let (firsts, trips) = &self.erratic;
        if firsts.iter().any(|&first| std::ptr::eq(first, statement)) {
            ir.guard(Less, *trips, MOST_ERRATIC_TRIPS);
            ir.update(*trips, (Add, *trips, 1));
        }
        match *statement {
            Stmt::Let(load) => {
                let seen = self.load(ir, load, self.nest.access(statement)?.0)?;
                ir.set(load, seen);
            }
            Stmt::Store(ref to, value) => self.store(ir, to, ir.get(value))?,
            Stmt::Continue(label) if label == self.nest.outermost().0.label => {
                ir.push(Stmt::Break(self.end?));
            }
            Stmt::For(ref inner) => {
                inner.body.stores().find_map(|to| self.claimed(to))?;
                let first = self.clock.as_ref()?.reserve(ir, inner);
                ir.copy_loop(inner, |ir| {
                    self.clock.iter_mut().for_each(|clock| clock.enter_trip(ir, inner, first));
                    self.block(ir, &inner.body);
                });
                self.clock.iter_mut().for_each(Clock::leave_loop);
            }
            _ => return None,
        }
        Some(())
    }

    fn element(&self, access: &Access) -> Option<&Element<'a>> {
        self.elements.iter().find(|element| element.of.own.array == access.array)
    }

    fn claimed(&self, access: &Access) -> Option<&'a Claimed> {
        self.rounds.claimed.iter().find(|claimed| claimed.array == access.array)
    }

    fn load(&self, ir: &mut Copier, load: Value, from: &Access) -> Option<Value> {
        let has_guess = self.rounds.has_guess;
        if let Some(element) = self.element(from) {
            return Some(element.load(ir, from, has_guess, self.affected.contains(&load)));
        }
        let (claimed, now) = (self.claimed(from)?, self.clock.as_ref()?.now(ir));
        match claimed.saved() {
            Some(_) if claimed::is_update(self.nest, from) => None,
            Some(saved) if self.differs.is_none() => Some(ir.fetch(saved, ir.get(from.index))),
            _ => Some(claimed.load(ir, from, now, has_guess)),
        }
    }

    fn store(&mut self, ir: &mut Copier, to: &Access, value: Value) -> Option<()> {
        if let Some(element) = self.element(to) {
            ir.assign(element.current, value);
            return Some(());
        }
        let (claimed, clock) = (self.claimed(to)?, self.clock.as_mut()?);
        if let Some(differs) = self.differs {
            let now = clock.now(ir);
            claimed.store(ir, [ir.get(to.index), value], now, self.rounds.has_guess, differs);
        }
        clock.pass_store();
        require(self.differs.is_some() || claimed.saved().is_none())
    }
}
