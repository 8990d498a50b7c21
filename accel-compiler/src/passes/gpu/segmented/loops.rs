//! Whether a loop can be shared, and how many of the loops inside it are shared along with it.

use super::length::is_long;
use super::normal::Normal;
use super::searches::Finder;
use super::selection::Selection;
use crate::analysis::dependence::{self, Dependence, Scope, distance};
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::{magnitudes, rounding, slice, width};
use crate::ir::defined::{self, Cell};
use crate::ir::{
    Binary, Block, Code, Compare, Fault, For, Formula, Home, Kernel, Label, Nest, Node, Op,
    Polynomial, Range, Reduction, Retry, RowScan, Scalar, Stmt, Storage, Value, VarId, edit_blocks,
    jumps_out_of, runs_to_its_end, statements,
};
use crate::passes::context::Context;
use crate::passes::parallel::nested;

const MOST_AXES: usize = 4;

/// What the legality test finds.
pub struct Shareable {
    /// As it stands in the nest.
    pub whole: For,
    pub axes: Vec<(Value, Range)>,
    /// What one iteration of the innermost axis runs, with what stands between the axes.
    pub body: Block,
    pub accumulators: Vec<Reduction>,
    pub selections: Vec<Selection>,
    pub scan: Option<RowScan>,
    pub retry: Option<Retry>,
    pub lengths: Vec<[Formula; 2]>,
    pub is_ragged: bool,
    pub finder: Option<Finder>,
    /// The outermost repeat around it.
    pub repeat: Option<Label>,
}

impl Shareable {
    pub fn combines(&self) -> bool {
        !self.accumulators.is_empty() || !self.selections.is_empty()
    }

    pub fn ends_in_exchange(&self) -> bool {
        self.combines() && self.scan.is_none()
    }
}

/// The nest that is asked about, with what its launch must show.
pub struct Judge<'a> {
    pub kernel: &'a Kernel,
    pub cx: &'a Context<'a>,
    pub ranges: Ranges<'a>,
    pub conditions: Vec<Formula>,
    pub form: &'a Normal,
}

impl Judge<'_> {
    pub fn require(&mut self, op: Compare, a: Value, b: Value) {
        let [a, b] = [a, b].map(|side| self.ranges.of(side, &Guards::default()));
        self.conditions.push(self.ranges.add(Node::Compare(op, a, b)));
    }

    pub fn require_trips(&mut self, range: Range) {
        self.require(
            if range.inclusive { Compare::LessEqual } else { Compare::Less },
            range.start,
            range.end,
        );
    }

    /// Every thread counts its trips, also where the segment has ended or failed a check.
    pub fn repeat(&mut self, range: Range, most: u32) -> Option<()> {
        let nest = self.ranges.nest;
        let is_safe = |bound| nest.is_uniform(bound) && nest.is_speculable(bound);
        (is_safe(range.start) && is_safe(range.end)).then_some(())?;
        let [start, end] =
            [range.start, range.end].map(|it| self.ranges.of(it, &Guards::default()));
        let trips = self.ranges.add(Node::Binary(Binary::Sub, end, start, Scalar::I64));
        let most = self.ranges.add(Node::Exact(most.into()));
        self.conditions.push(self.ranges.add(Node::Compare(Compare::LessEqual, trips, most)));
        self.conditions.extend(width::exact(
            &self.form.widths,
            &[range.start, range.end],
            &mut self.ranges,
        ));
        self.require_trips(range);
        Some(())
    }

    pub fn share(&mut self, whole: &For) -> Option<Shareable> {
        let nest = self.ranges.nest;
        self.is_parallel(whole).then_some(())?;
        let (length, is_ragged) = match self.bounds(whole.range).or_else(|| self.cut_short(whole)) {
            Some(length) => (length, false),
            None => (self.walked(whole)?, true),
        };
        let mut found = Shareable {
            whole: whole.clone(),
            axes: vec![(whole.index, whole.range)],
            body: Block::new(),
            accumulators: Vec::new(),
            selections: Vec::new(),
            scan: None,
            retry: None,
            lengths: vec![length],
            is_ragged,
            finder: self.form.finders.iter().copied().find(|it| it.label == whole.label),
            repeat: self
                .form
                .repeats
                .keys()
                .copied()
                .filter(|&it| nest.is_within(Some(whole.label), it))
                .reduce(|a, b| if nest.is_within(Some(a), b) { b } else { a }),
        };
        let (carried, mut innermost) = (nested::carried(nest, whole), whole);
        while let Some((Stmt::For(inner), before)) = innermost.body.split_last()
            && !is_ragged
            && found.axes.len() < MOST_AXES
            && let Some(range) = self.next_axis(before, inner, &carried)
        {
            found.axes.push((inner.index, range));
            found.lengths.extend(self.bounds(range));
            found.body.extend_from_slice(before);
            innermost = inner;
        }
        found.body.extend_from_slice(&innermost.body);
        (found.axes.len() > 1 || is_long(nest, &Stmt::For(For { body: Block::new(), ..*whole })))
            .then_some(())?;
        self.classify(&mut found, &carried)?;
        Some(found)
    }

    /// As far as arrays go.
    fn is_parallel(&mut self, each: &For) -> bool {
        let nest = self.ranges.nest;
        let (mut contended, early) =
            (nest.arrays_in(&each.body, true), defined::read_early(nest, &each.body));
        contended.retain(|array| !nest.accumulators.contains_key(array));
        contended.retain(|&array| {
            let is_local = nest.arrays[array].storage != Storage::Host
                && !early.contains(&Cell::Array(array))
                && nest.accesses_to(array, &each.body).len()
                    == nest.accesses_to(array, &nest.body).len();
            let mut stored =
                each.body.walk().filter_map(Stmt::as_write).filter(|it| it.0 == Cell::Array(array));
            let is_combined = stored.all(|(_, value)| self.form.atomics.terms.contains_key(&value))
                && !nest.arrays_in(&each.body, false).contains(&array);
            !is_local && !is_combined && distance::own_element(nest, each, array).is_none()
        });
        let is_plain = self.cx.is_free(nest, each)
            && runs_to_its_end(each)
            && nest.ty(each.index).bits() >= 32
            && contended.iter().all(|&array| nest.arrays[array].storage == Storage::Host);
        if !is_plain || contended.is_empty() {
            return is_plain;
        }
        let ignored: Vec<_> =
            nest.host_arrays().filter(|array| !contended.contains(array)).collect();
        let scope = Scope { ignored: &ignored, ..Scope::default() };
        let Dependence::Independent(conditions) = dependence::test(each, &scope, &mut self.ranges)
        else {
            return false;
        };
        self.conditions.extend(conditions.iter().map(|condition| condition.formula));
        true
    }

    /// The range of a loop that is the same for each trip of those around it.
    fn next_axis(&mut self, before: &[Stmt], inner: &For, carried: &[VarId]) -> Option<Range> {
        let nest = self.ranges.nest;
        let (own, written) = (nest.variables_in(&inner.body), nest.arrays_in(&inner.body, true));
        let can_repeat = statements(before).into_iter().all(|statement| match *statement {
            Stmt::Let(value) => match *nest.op(value) {
                Op::Read(variable) => !own.contains(&variable) || !carried.contains(&variable),
                Op::Load(ref from) => !written.contains(&from.array),
                _ => true,
            },
            _ => matches!(statement, Stmt::Check(..) | Stmt::If { .. } | Stmt::Continue(_)),
        });
        let range = Range { end: nest.uniform_limit(inner.range.end)?, ..inner.range };
        let is_axis = can_repeat
            && nest.is_uniform(range.start)
            && nest.is_arithmetic(inner.range.end)
            && !nest.is_short(range)
            && nested::carried(nest, inner).iter().all(|variable| carried.contains(variable))
            && self.is_parallel(inner);
        is_axis.then_some(())?;
        self.require(Compare::LessEqual, range.end, inner.range.end);
        self.require_trips(range);
        Some(range)
    }

    /// Formulas whose distance no trip count exceeds, if that is near the longest.
    fn bounds(&mut self, Range { start, end, inclusive }: Range) -> Option<[Formula; 2]> {
        let (nest, always) = (self.ranges.nest, Guards::default());
        let span = || Polynomial::modular(nest, end)?.minus(&Polynomial::modular(nest, start)?);
        let (first, last) = match nest.uniform_limit(end) {
            Some(limit) if nest.is_uniform(start) => {
                (self.ranges.of(start, &always), self.ranges.of(limit, &always))
            }
            _ if let Some(span) =
                span().filter(|span| span.atoms().all(|atom| nest.is_uniform(atom))) =>
            {
                let span = self.ranges.polynomial(&span, &always, &mut self.conditions);
                let zero = self.ranges.add(Node::Exact(0));
                self.conditions.push(self.ranges.add(Node::Compare(
                    Compare::LessEqual,
                    zero,
                    span,
                )));
                (zero, span)
            }
            // A triangle.
            _ if [start, end].iter().all(|&bound| nest.is_arithmetic(bound))
                && [start, end].iter().any(|&bound| nest.is_uniform(bound)) =>
            {
                (self.ranges.of(start, &always), self.ranges.of(end, &always))
            }
            // A window that edges cut short.
            _ if [start, end].iter().all(|&bound| nest.is_arithmetic(bound)) => {
                let span = self.ranges.span(start, end)?;
                self.conditions.push(span.holds);
                (self.ranges.add(Node::Exact(0)), span.interval)
            }
            _ => return None,
        };
        if !inclusive {
            return Some([first, last]);
        }
        let one = self.ranges.add(Node::Exact(1));
        Some([self.ranges.add(Node::Binary(Binary::Sub, first, one, Scalar::I64)), last])
    }

    /// The same for a row that data cuts short, as in `row[..used]`.
    fn cut_short(&mut self, each: &For) -> Option<[Formula; 2]> {
        let (nest, Range { start, end, inclusive }) = (self.ranges.nest, each.range);
        let holds_it =
            |own: &Stmt| own.walk().any(|it| it.as_for().is_some_and(|it| it.label == each.label));
        let (mut block, mut passed) = (&nest.body, Vec::new());
        while let Some(at) = block.iter().position(holds_it) {
            passed.extend(&block[..at]);
            let Some(inner) = block[at].blocks().into_iter().find(|it| it.iter().any(holds_it))
            else {
                break;
            };
            block = inner;
        }
        let limit = passed.into_iter().find_map(|statement| match *statement {
            Stmt::Check(holds, Fault::Bounds)
                if let Op::Compare(Compare::LessEqual, used, limit) = *nest.op(holds) =>
            {
                (used == end && nest.is_uniform(limit)).then_some(limit)
            }
            _ => None,
        })?;
        nest.is_uniform(start).then_some(())?;
        self.bounds(Range { start, end: limit, inclusive })
    }

    /// The length of an array that a loop whose range is data walks through, which bounds all such loops of a
    /// launch together if they do not overlap. A longer loop fails that check, which ends it.
    fn walked(&mut self, each: &For) -> Option<[Formula; 2]> {
        let nest = self.ranges.nest;
        (!nest.is_arithmetic(each.range.start) || !nest.is_arithmetic(each.range.end))
            .then_some(())?;
        let sure = &each.body[..each.body.iter().take_while(|own| !own.jumps()).count()];
        let steps = |index| nest.stride(index, each.index) == Some(1);
        let length = sure.iter().find_map(|statement| match *statement {
            Stmt::Check(holds, Fault::Bounds)
                if let Op::Compare(Compare::Less, index, length) = *nest.op(holds) =>
            {
                (steps(index) && nest.is_uniform(length)).then_some(length)
            }
            _ => None,
        });
        // Over a slice, the one check comes before the loop.
        let mut accesses = sure.iter().filter_map(|own| nest.access(own));
        let walks = accesses
            .any(|(at, _)| nest.arrays[at.array].storage == Storage::Host && steps(at.index));
        let length = length.or_else(|| self.sliced(each).filter(|_| walks))?;
        Some([self.ranges.add(Node::Exact(0)), self.ranges.of(length, &Guards::default())])
    }

    /// The length that a check outside the loop holds the data in its range against.
    fn sliced(&self, each: &For) -> Option<Value> {
        let nest = self.ranges.nest;
        let mut data = nest.parts_of(vec![each.range.end]);
        data.retain(|&part| nest.op(part).cell().is_some());
        let mut outside = nest
            .body
            .walk()
            .take_while(|own| !matches!(own, Stmt::For(it) if it.label == each.label));
        outside.find_map(|statement| match *statement {
            Stmt::Check(holds, Fault::Bounds)
                if let Op::Compare(Compare::LessEqual, end, length) = *nest.op(holds) =>
            {
                (nest.is_uniform(length) && nest.parts(end).any(|part| data.contains(&part)))
                    .then_some(length)
            }
            _ => None,
        })
    }

    /// Finds what the loop does with the variables that it carries.
    fn classify(&self, found: &mut Shareable, carried: &[VarId]) -> Option<()> {
        let (nest, whole) = (self.ranges.nest, &found.whole);
        let (mut others, nans) = (Vec::new(), self.form.nans.get(&whole.label));
        for &variable in carried {
            let is_own = nest.variables[variable].home == Home::Private;
            match nested::reduction_of_numbers(nest, &whole.body, variable, self.cx, nans.is_some())
            {
                Some(accumulator) => found.accumulators.extend(is_own.then_some(accumulator)),
                None if is_own => others.push(variable),
                None => return None,
            }
        }
        if others.is_empty() {
            found.retry = retry(nest, whole, &found.accumulators, &[]);
            let is_retried = |sum| found.retry.as_ref().is_some_and(|it| it.sums.contains(sum));
            return nans.is_none_or(is_retried).then_some(());
        }
        nans.is_none().then_some(())?;
        let unversioned = self
            .kernel
            .nest
            .loops()
            .filter(|each| found.axes.iter().any(|axis| axis.0 == each.index));
        let passed = unversioned.flat_map(|each| {
            each.body.iter().take_while(|own| jumps_out_of(std::slice::from_ref(own)).is_empty())
        });
        let checks: Vec<_> = passed
            .filter_map(|own| if let Stmt::Check(holds, _) = *own { Some(holds) } else { None })
            .collect();
        found.selections = Selection::all(nest, whole, &others, &checks).unwrap_or_default();
        if !found.selections.is_empty() {
            found.retry = retry(nest, whole, &found.accumulators, &others);
        } else {
            others.extend(found.accumulators.iter().map(|accumulator| accumulator.variable));
            (!found.is_ragged && rounding::in_order(nest, &whole.body).is_empty()).then_some(())?;
            let joined = For { body: found.body.clone(), ..*whole };
            let summary = slice::updates_of(nest, &joined, &others)?;
            let running =
                others.iter().map(|&variable| nested::reduction(nest, &summary, variable, self.cx));
            found.accumulators = running.collect::<Option<_>>()?;
            let sums = found.accumulators.iter().filter(|sum| sum.rounding().is_some());
            let ends = sums.map(|sum| Some((end_of(nest, &joined, sum.variable)?, sum.variable)));
            found.scan = Some(RowScan { summary, ends: ends.collect::<Option<_>>()? });
        }
        Some(())
    }
}

/// The new value of a running float sum, if an iteration adds one term and uses that value only where it
/// has assigned it. A sum that is set against a total from elsewhere must end on that total's bits.
fn end_of(nest: &Nest, each: &For, variable: VarId) -> Option<Value> {
    let all = statements(&each.body);
    let assigned = all.iter().filter_map(|own| match **own {
        Stmt::Assign(to, new) if to == variable => Some(new),
        _ => None,
    });
    let [new] = assigned.collect::<Vec<_>>()[..] else { return None };
    let mut blocks = all.iter().flat_map(|own| own.blocks()).chain([&each.body]);
    let block = blocks.find(|block| block.contains(&Stmt::Assign(variable, new)))?;
    let [first, last] = [Stmt::Let(new), Stmt::Assign(variable, new)]
        .map(|it| block.iter().position(|own| *own == it));
    let is_in_inner_loop =
        all.iter().any(|own| matches!(own, Stmt::Loop(..) | Stmt::For(_)) && own.assigns(variable));
    let is_running = |value: Value| nest.reads(value, variable);
    let running = nest.parts_of(vec![new]).into_iter().filter(|&part| is_running(part));
    let adds = running.filter(|&part| matches!(nest.op(part), Op::Binary(..))).count();
    let is_share = all.iter().any(|own| match **own {
        Stmt::Let(value)
            if let Op::Binary(Binary::Div, sum, total) | Op::Binary(Binary::Sub, total, sum) =
                *nest.op(value) =>
        {
            is_running(sum) && nest.constant(total).is_none() && !nest.depends_on(total, each.index)
        }
        _ => false,
    });
    (adds == 1 && !is_share && !is_in_inner_loop && jumps_out_of(&block[first?..last?]).is_empty())
        .then_some(new)
}

/// The `selected` variables are right already, and no sum depends on them.
fn retry(nest: &Nest, each: &For, accumulators: &[Reduction], selected: &[VarId]) -> Option<Retry> {
    let mut block = vec![Stmt::For(each.clone())];
    edit_blocks(&mut block, &mut |inner| {
        inner.retain(|statement| match *statement {
            Stmt::Store(ref to, _) => {
                !nest.accesses_to(to.array, &each.body).iter().all(|(_, writes)| *writes)
            }
            Stmt::Assign(to, _) => {
                nest.variables[to].home == Home::Private && !selected.contains(&to)
            }
            _ => true,
        });
    });
    let Stmt::For(bare) = &block[0] else { return None };
    let sums = magnitudes::retried(nest, bare, accumulators);
    let waits = !nest.arrays_in(&block, false).is_disjoint(&nest.arrays_in(&nest.body, true));
    (!sums.is_empty()).then_some(Retry { sums, block, waits })
}
