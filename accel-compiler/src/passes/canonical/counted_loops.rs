//! A loop that ends when a comparison of induction variables fails becomes a counted one.
//!
//! ```text
//! loop {                                  for k in 0..i0 {
//!     if !(0 < i) { break }                   a[i0 - k - 1] <- 0
//!     i <- i - 1                    =>    }
//!     a[i] <- 0                           i <- 0
//! }
//! ```
//!
//! The legality test is [`induction::count`], on each test that every iteration makes. The iteration that
//! fails one begins all the same. Where it does next to nothing, that follows the loop as its *tail*.
//! Otherwise, as with a test at the bottom, the loop gets one more trip and keeps its test.

use super::closed_forms::{self, Counters};
use super::forward::{Forward, Hook};
use crate::analysis::induction::{self, Count, Iteration, Moves};
use crate::analysis::reductions::read_on_entry;
use crate::diagnostic::{Obstacle, advice, cause};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::{BTreeMap, HashMap, HashSet};

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    // An outer loop's counter may move in an inner loop, which must be counted first.
    while lowered.nest.body.walk().any(|it| matches!(it, Stmt::Loop(..))) {
        let mut counting = Counting::default();
        let counted = Forward::new(&lowered.nest, &cx.captures).run(&mut counting);
        let Some(counted) = counted.filter(|_| !counting.counters.is_empty()) else { break };
        let closed = closed_forms::of_counters(&counted, &counting.counters, &cx.captures);
        let Some(new) = closed else { break };
        lowered.nest = new;
    }
    let (cause, advice) = match lowered.nest.body.last() {
        Some(Stmt::Loop(..)) => (cause::UNCOUNTED, advice::COUNT),
        _ if lowered.nest.has_uniform_range() => return Ok(()),
        _ => (cause::DEPENDS_ON_DATA, advice::BOUNDS_FIRST),
    };
    Err(Obstacle::new(cause, advice, &cx.own.at))
}

#[derive(Default)]
struct Counting {
    counters: Counters,
    /// The loops whose `break` is in their last trip anyway, with the steps that it skips.
    last_trips: HashMap<Label, Vec<(VarId, Value)>>,
}

/// A comparison that ends the loop, and when.
struct Test {
    /// Of its `if`, in the body.
    position: usize,
    /// In the old nest, with the truth on which the loop is left.
    condition: (Value, bool),
    count: Count,
    /// Computes the count.
    block: Block,
}

/// A loop that is being counted.
struct Open<'a> {
    label: Label,
    /// Without what has been moved before the loop.
    body: &'a [Stmt],
    iteration: Iteration,
    moves: Moves,
    /// The variables that the tests are made of, each with whether it never wraps.
    counters: BTreeMap<VarId, bool>,
}

impl Hook for Counting {
    fn statement(&mut self, copy: &mut Forward, statement: &Stmt) -> bool {
        match *statement {
            Stmt::Loop(label, ref body) => {
                copy.ir.open();
                let (known, counted) = (copy.known.clone(), self.count(copy, label, body));
                let block = copy.ir.close();
                match counted {
                    Some(()) => copy.ir.splice(block),
                    None => copy.known = known,
                }
                counted.is_some()
            }
            Stmt::Break(label) if let Some(skipped) = self.last_trips.get(&label) => {
                skipped.iter().for_each(|&step| shift(&mut copy.ir, Add, step));
                let next = Stmt::Continue(copy.ir.label(label));
                copy.ir.push(next);
                true
            }
            _ => false,
        }
    }
}

impl Counting {
    fn count(&mut self, copy: &mut Forward, label: Label, body: &[Stmt]) -> Option<()> {
        let (nest, is_outermost) = (copy.nest, copy.nest.outermost_label() == label);
        let body = &hoist_invariants(copy, body, self);
        let mut read = read_on_entry(nest, body);
        read.retain(|&variable| !nest.variables[variable].ty.is_float());
        let entry = copy.entry(read);
        let iteration = induction::of_open(&mut copy.ir, nest, label, body, &entry);
        let moves = Moves::of(&copy.ir, &iteration, &entry);
        let mut open = Open { label, body, iteration, moves, counters: BTreeMap::new() };
        let mut tests = open.tests(copy);
        let first = tests.first()?.position;
        // An inner loop that ends by its data and indexes nothing, as an escape-time loop does, gains nothing
        // from a count, and a GPU runs it faster as it is.
        let indexes = body.walk().any(|it| nest.access(it).is_some());
        require(is_outermost || indexes || !open.has_other_break(nest, &tests))?;
        // The user's own loop takes over at the iteration that would leave.
        let is_resumed = is_outermost && nest.resume.is_some();
        let header = if is_resumed { body.len() } else { open.header(nest) };
        tests.retain(|test| test.position < header.max(first + 1));
        open.note_counters(&copy.ir, &tests);
        let range = shortest(&mut copy.ir, &tests);
        let safe = open.safe_checks(copy, &tests);

        let tail = match is_resumed {
            true => Some(Block::new()),
            false => (first < header).then(|| self.tail(copy, &open, &tests, range)).flatten(),
        };
        copy.has_changed = true;
        match tail {
            Some(tail) => {
                copy.answers.extend(tests.iter().map(|test| (test.condition.0, !test.condition.1)));
                copy.answers.extend(safe.into_iter().map(|overflows| (overflows, false)));
                copy.counted(label, range, body, |copy, _| _ = copy.block(body, self));
                match is_outermost {
                    true => drop(copy.ir.nest.after.splice(..0, tail)),
                    false => copy.ir.splice(tail),
                }
            }
            None => {
                open.counters.values_mut().for_each(|never_wraps| *never_wraps = false);
                self.with_last_trip(copy, &open, &tests, range);
            }
        }
        self.counters.insert(copy.ir.label(label), open.counters);
        Some(())
    }

    /// What the iteration that fails a test does, if that can follow the loop.
    fn tail(
        &mut self,
        copy: &mut Forward,
        open: &Open,
        tests: &[Test],
        range: Range,
    ) -> Option<Block> {
        let (nest, last) = (copy.nest, tests.last()?.position);
        let Stmt::If { then, .. } = &open.body[last] else { return None };
        let mut header = [&open.body[..last], then].concat();
        header.pop_if(|jump| matches!(*jump, Stmt::Break(to) if to == open.label));
        drop_dead_assignments(nest, open, &mut header);

        let (known, end) = (copy.known.clone(), copy.ir.region_like(open.label));
        copy.forget(&assigned_in(open.body));
        for &variable in open.counters.keys() {
            let last = copy.ir.aside(|ir| {
                let trips = ir.trips(range);
                open.moves.after(ir, open.iteration.starts[&variable], trips)
            });
            copy.known.extend(last.map(|last| (variable, last)));
        }
        let answer = if let [only] = tests { Some(only.condition) } else { None };
        copy.answers.extend(answer);
        copy.ir.open();
        copy.block(&header, self);
        let mut tail = copy.ir.close();
        copy.known = known;
        answer.inspect(|answer| _ = copy.answers.remove(&answer.0));

        let mut checks: Vec<_> = tail.checks().map(|check| check.0).collect();
        let acts = tail.assignments().next().is_some()
            || jumps_out_of(&tail).iter().any(|jump| jump.0 != end);
        let is_skipped = open.has_other_break(nest, tests);
        if nest.outermost_label() != open.label {
            let is_empty = !acts && checks.is_empty();
            require(is_empty || !is_skipped)?;
            return Some(if is_empty {
                Block::new()
            } else {
                copy.ir.apart(|ir| ir.enclose(end, tail))
            });
        }

        // The host runs it, and can neither load nor undo the loop.
        let new = &copy.ir.nest;
        let can_guard = |&holds: &Value| new.is_uniform(holds) && new.constant(holds).is_none();
        let has_late_checks = !checks.iter().all(can_guard);
        let acts = acts || has_late_checks;
        let must_undo = has_late_checks && !nest.written_in(&nest.body).is_empty();
        require(!(must_undo || acts && is_skipped))?;
        match has_late_checks {
            true => checks.clear(),
            false => drop_where(&mut tail, |it| matches!(it, Stmt::Check(..))),
        }
        tail.retain(|_| acts);
        new.prune(&mut tail);
        let mut needed: Vec<_> = new.needed(&tail).into_iter().collect();
        require(needed.iter().all(|&value| !matches!(new.op(value), Op::Load(_))))?;
        needed.retain(|&value| new.is_arithmetic(value));
        needed.sort();
        for holds in checks {
            let holds = copy.ir.materialise(holds);
            copy.ir.check(holds, Fault::Guard);
        }
        Some(copy.ir.on_the_host(|ir| {
            needed.into_iter().for_each(|value| _ = ir.materialise(value));
            ir.enclose(end, tail);
        }))
    }

    /// The variables go on moving in the last trip, so that they have closed forms, and are then moved back.
    fn with_last_trip(&mut self, copy: &mut Forward, open: &Open, tests: &[Test], range: Range) {
        let (nest, Open { label, body, iteration, .. }) = (copy.nest, open);
        let passes = copy.ir.trips(range);
        let end = copy.ir.unwrapped(Add, passes, 1);
        let position = tests[0].position;
        let mut skipped = Vec::new();
        if !open.has_other_break(nest, tests)
            && tests.iter().all(|test| test.position == position)
            && let Stmt::If { then, .. } = &body[position]
            && matches!(then.last(), Some(Stmt::Break(to)) if to == label)
        {
            let is_free = |id| !assigned_in(then).contains(id);
            for (&variable, &own) in iteration.starts.iter().filter(|(id, _)| is_free(id)) {
                let from = iteration.reached[position][&variable];
                let step = |&to: &Value| iteration.step(&copy.ir.nest, from, to);
                let step = iteration.ends.get(&variable).and_then(step);
                let size = step.and_then(|step| step.as_constant()).filter(|&size| size != 0);
                if let Some(size) = size.filter(|_| open.moves.0.contains_key(&own)) {
                    skipped.push((variable, copy.ir.integer(nest.variables[variable].ty, size)));
                }
            }
            let moves_on = |id: &VarId| {
                skipped.iter().any(|it| it.0 == *id)
                    || iteration.reached[position][id] == iteration.ends[id]
            };
            match open.counters.keys().all(|id| is_free(id) && moves_on(id)) {
                true => _ = self.last_trips.insert(*label, skipped.clone()),
                false => skipped.clear(),
            }
        }
        let range = Range::until(copy.ir.size(0), end);
        copy.counted(*label, range, body, |copy, _| _ = copy.block(body, self));
        let back = |ir: &mut Copier| skipped.iter().for_each(|&step| shift(ir, Sub, step));
        match nest.outermost_label() == *label {
            true => copy.ir.afterwards(back),
            false => back(&mut copy.ir),
        }
    }
}

fn shift(ir: &mut Copier, op: Binary, (variable, by): (VarId, Value)) {
    let ty = ir.ty(by);
    let old = ir.afresh(Op::Read(variable), ty);
    ir.update(variable, (op, old, by));
}

impl Open<'_> {
    /// The comparisons that end the loop after a known number of iterations.
    fn tests(&self, copy: &mut Forward) -> Vec<Test> {
        let (nest, mut exits) = (copy.nest, Vec::new());
        for (position, statement) in self.body.iter().enumerate().take(self.iteration.reached.len())
        {
            if let Stmt::If { condition, then, otherwise } = statement
                && let Some(jump) = then.last().and_then(Stmt::as_jump)
                && otherwise.is_empty()
                && jumps_out_of(then) == [jump]
                && jump != (self.label, false)
            {
                exits.extend(causes(nest, *condition, true).into_iter().map(|it| (position, it)));
            }
        }
        // Where it has another way out, an inner loop may well rely on a zero step or a limit that is never met.
        let mut jumps = jumps_out_of(self.body);
        jumps.retain(|&jump| jump != (self.label, false));
        let may_guard =
            nest.outermost_label() == self.label || (jumps.len(), exits.len()) == (1, 1);
        let test = |(position, condition): (usize, (Value, bool))| {
            let symbolic = (copy.ir.get(condition.0), condition.1);
            copy.ir.open();
            let count = induction::count(&mut copy.ir, &self.iteration, &self.moves, symbolic);
            let block = copy.ir.close();
            let is_fit =
                block.checks().all(|it| may_guard && copy.ir.nest.constant(it.0).is_none());
            Some(Test { position, condition, count: count.filter(|_| is_fit)?, block })
        };
        exits.into_iter().filter_map(test).collect()
    }

    /// How many statements at the top of the body change nothing that lasts, unless they leave the loop.
    fn header(&self, nest: &Nest) -> usize {
        let is_idle = |statement: &&Stmt| {
            let alone = statement.as_block();
            let is_exit = matches!(statement, Stmt::If { then, otherwise, .. }
                if otherwise.is_empty() && matches!(then.last(), Some(Stmt::Break(_) | Stmt::Continue(_))));
            let is_free = |id: VarId| {
                self.moves.0.contains_key(&self.iteration.starts[&id]) || !self.is_lasting(nest, id)
            };
            !alone.walk().any(|it| it.is_loop() || matches!(it, Stmt::Store(..)))
                && (is_exit || assigned_in(alone).into_iter().all(is_free))
        };
        self.body.iter().take_while(is_idle).count()
    }

    /// Whether what the loop leaves in the variable may be used.
    fn is_lasting(&self, nest: &Nest, variable: VarId) -> bool {
        let reads =
            |block: &[Stmt]| block.lets().filter(|&it| *nest.op(it) == Op::Read(variable)).count();
        let loops = nest.body.walk().filter_map(Stmt::as_loop);
        let mut around =
            loops.filter(|it| it.0 == self.label || nest.is_within(Some(self.label), it.0));
        let inside = around.next_back().map_or(0, |(_, own)| reads(own));
        let is_found_again = around.any(|(_, body)| read_on_entry(nest, body).contains(&variable));
        nest.seed(variable).is_some()
            || is_found_again
            || reads(&nest.body) + reads(&nest.after) > inside
    }

    /// Whether a `break` of this loop is left once the tests are known to pass.
    fn has_other_break(&self, nest: &Nest, tests: &[Test]) -> bool {
        self.body.iter().enumerate().any(|(position, statement)| {
            let count = tests.iter().filter(|test| test.position == position).count();
            let is_answered = matches!(*statement, Stmt::If { condition, .. }
                if causes(nest, condition, true).len() == count);
            !is_answered && breaks_to(self.label, statement.as_block())
        })
    }

    fn note_counters(&mut self, ir: &Copier, tests: &[Test]) {
        for test in tests {
            let parts = ir.nest.parts_of(vec![ir.get(test.condition.0)]);
            for (&variable, &own) in self.iteration.starts.iter().filter(|it| parts.contains(it.1))
            {
                // From zero, it stays below a side that is a little more.
                let is_below = |side: Value| {
                    matches!(*ir.nest.op(side), Op::Binary(Add, a, b)
                        if a == own && ir.nest.constant(b).is_some() && ir.nest.integer(self.moves.0[&own].0) == Some(0))
                };
                let mut sides = test.count.steps.iter().filter(|step| step.0 == Add);
                let rises = sides.any(|step| step.1 == own || is_below(step.1));
                *self.counters.entry(variable).or_default() |= rises;
            }
        }
    }

    /// The old tests for overflow that the counts have ruled out.
    fn safe_checks(&self, copy: &Forward, tests: &[Test]) -> Vec<Value> {
        let (nest, ir) = (copy.nest, &copy.ir);
        let is_safe = |op, a, b| tests.iter().any(|test| test.count.steps.contains(&(op, a, b)));
        let own = nest.needed(self.body).into_iter();
        let safe = own.filter(|&value| match *nest.op(value) {
            Op::Overflows(op, a, b) => {
                is_safe(op, ir.get(a), ir.get(b)) || op == Add && is_safe(op, ir.get(b), ir.get(a))
            }
            _ => false,
        });
        safe.collect()
    }
}

/// The conditions any one of which gives `condition` this truth, each with the truth that it needs.
fn causes(nest: &Nest, condition: Value, truth: bool) -> Vec<(Value, bool)> {
    match (nest.op(condition), truth) {
        (&Op::Unary(Unary::Not, opposite), _) => causes(nest, opposite, !truth),
        (&Op::Binary(Or, a, b), true) | (&Op::Binary(And, a, b), false) => {
            [causes(nest, a, truth), causes(nest, b, truth)].concat()
        }
        _ => vec![(condition, truth)],
    }
}

/// Computes the range of the iterations that pass all tests.
fn shortest(ir: &mut Copier, tests: &[Test]) -> Range {
    for statement in tests.iter().flat_map(|test| &test.block) {
        match *statement {
            Stmt::Let(value) => ir.compute(value),
            Stmt::Check(holds, fault) => ir.check(holds, fault),
            _ => unreachable!("a count is arithmetic"),
        }
    }
    let ranges = tests.iter().map(|test| test.count.range).reduce(|a, b| {
        if (a.start, a.inclusive) == (b.start, b.inclusive) {
            return Range { end: ir.binary(Min, a.end, b.end), ..a };
        }
        let [a, b] = [a, b].map(|range| ir.trips(range));
        Range { start: ir.size(0), end: ir.binary(Min, a, b), inclusive: false }
    });
    ranges.expect("the loop has a test")
}

/// Copies what the body begins with and never changes, such as the load of a bound, and gives the rest.
fn hoist_invariants(copy: &mut Forward, body: &[Stmt], hook: &mut dyn Hook) -> Block {
    let written: HashSet<_> = body.walk().filter_map(Stmt::as_write).map(|it| it.0).collect();
    let (nest, mut varying, mut rest) = (copy.nest, HashSet::new(), Block::new());
    for (position, statement) in body.iter().enumerate() {
        let stays = match *statement {
            Stmt::Let(value) => {
                let changes = nest.op(value).cell().is_some_and(|from| written.contains(&from));
                let operands = nest.op(value).operands();
                (changes || operands.iter().any(|it| varying.contains(it))) && varying.insert(value)
            }
            Stmt::Check(holds, _) if !varying.contains(&holds) => false,
            Stmt::Check(_, Fault::Overflow) | Stmt::Assign(..) => true,
            // What follows may be safe only because of this one.
            _ => return [&rest, &body[position..]].concat(),
        };
        match stays {
            true => rest.push(statement.clone()),
            false => copy.statement(statement, hook),
        }
    }
    rest
}

/// Removes from a loop's tail the assignments that nothing reads.
fn drop_dead_assignments(nest: &Nest, open: &Open, tail: &mut Block) {
    let (needed, mut wanted) = (nest.needed(tail), assigned_in(tail));
    let all = statements(tail);
    wanted.retain(|&variable| {
        let mut later =
            all.iter().skip_while(|it| !it.is_assignment_to(variable)).filter_map(|it| it.as_let());
        open.is_lasting(nest, variable)
            || later.any(|it| needed.contains(&it) && *nest.op(it) == Op::Read(variable))
    });
    drop_where(tail, |it| matches!(it, Stmt::Assign(to, _) if !wanted.contains(to)));
}
