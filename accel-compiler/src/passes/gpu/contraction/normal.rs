//! Brings every order of a contraction's loops into one form: the dimensions with nothing between them,
//! and inside them the loops that keep their order, likewise. Other loops are written out.
//!
//! ```text
//! for dy { if c { continue }; t = 0; for dx { t += .. }; s += t }
//!     =>    for dy { for dx { if !c { if dx is first { t = 0 }; t += ..; if dx is last { s += t } } } }
//! ```
//!
//! Each thread of the kernel runs just this already, so no new proof is needed. A loop over a chunk gets
//! its limit as its end, which is right for a regular launch.

use super::chain::{Chain, LONGEST_UNROLLED, position_of};
use crate::ir::{
    ArrayId, Binary, Block, Code, Compare, Copier, For, Kernel, Label, Nest, Op, Polynomial, Range,
    Scalar, Stmt, Storage, Value, VarId, edit_blocks, jumps_out_of, runs_to_its_end, statements,
};
use std::collections::BTreeSet;

/// In statements, with the short loops written out.
const LONGEST_NEST: usize = 1200;

/// A nest in this form. Its first loops are the dimensions, the fold if it has one, and the chain. Only
/// before a fold may others stand among them.
pub struct Form {
    pub nest: Nest,
    pub dimensions: usize,
    pub before_fold: usize,
    pub has_fold: bool,
    pub depth: usize,
    /// Whether it loads or divides where the kernel would not.
    pub speculates: bool,
    /// Variables for elements that may not exist unless a trip touches them. Only the trips read them.
    pub unsure: BTreeSet<VarId>,
}

impl Form {
    /// The dimensions, the fold and the chain.
    pub fn loops(&self) -> [Vec<&For>; 3] {
        let mut all = self.nest.loops();
        [(0, self.dimensions), (self.before_fold, self.has_fold.into()), (0, self.depth)]
            .map(|(others, count)| all.by_ref().skip(others).take(count).collect())
    }
}

/// Whether a loop usually runs to its limit, as over a chunk. One that is cut short by an edge, a step
/// more in each iteration, never does.
pub fn reaches_its_limit(kernel: &Kernel, each: &For) -> bool {
    fn follows_an_edge(kernel: &Kernel, end: Value) -> bool {
        let steps = |index| kernel.nest.stride(end, index).is_some_and(|step| step.abs() == 1);
        match *kernel.nest.op(end) {
            Op::Binary(Binary::Min, a, b) => [a, b].iter().any(|&it| follows_an_edge(kernel, it)),
            _ => kernel.dimensions.iter().any(|dimension| steps(dimension.index)),
        }
    }
    let (nest, Range { start, end, .. }) = (&kernel.nest, each.range);
    nest.is_uniform(start)
        && nest.uniform_limit(end).is_some()
        && (kernel.dimension_of(each.label).is_some() || !follows_an_edge(kernel, end))
}

fn range_of(kernel: &Kernel, each: &For) -> Range {
    let limit =
        kernel.nest.uniform_limit(each.range.end).filter(|_| reaches_its_limit(kernel, each));
    Range { end: limit.unwrap_or(each.range.end), ..each.range }
}

/// The body as a block that a `continue` of its loop leaves.
pub fn without_continue(mut body: Block, label: Label) -> Block {
    if jumps_out_of(&body).is_empty() {
        return body;
    }
    edit_blocks(&mut body, &mut |block| {
        for statement in block.iter_mut().filter(|s| **s == Stmt::Continue(label)) {
            *statement = Stmt::Break(label);
        }
    });
    vec![Stmt::Block(label, body)]
}

fn unrolled_length(nest: &Nest, block: &[Stmt], kept: &[&For]) -> usize {
    let length = |statement: &Stmt| {
        let trips = match statement {
            Stmt::For(each) if kept.iter().all(|other| other.label != each.label) => {
                nest.constant_trips(each.range, LONGEST_UNROLLED).map_or(1, Iterator::count)
            }
            _ => 1,
        };
        let inner = statement.blocks().into_iter().map(|inner| unrolled_length(nest, inner, kept));
        (1 + trips * inner.sum::<usize>()).min(LONGEST_NEST + 1)
    };
    block.iter().map(length).sum()
}

pub fn form(
    kernel: &Kernel,
    iteration: &[Stmt],
    chain: &Chain,
    fusible: BTreeSet<Value>,
) -> Option<Form> {
    let nest = &kernel.nest;
    let dimensions: Vec<_> = kernel.dimensions.iter().map(|d| nest.counted_loop(d.label)).collect();
    let kept: Vec<_> = chain.fold.into_iter().chain(chain.loops.iter().copied()).collect();
    let is_counted = |each: &&For| {
        let Range { start, end, .. } = range_of(kernel, each);
        let parts = nest.parts_of(vec![start, end]);
        nest.ty(each.index).bits() >= 32
            && runs_to_its_end(each)
            && [start, end].iter().all(|&bound| nest.is_arithmetic(bound))
            && kept.iter().all(|other| !parts.contains(&other.index))
    };
    let is_plain = kept.iter().all(is_counted)
        && chain.loops[0].body.checks().next().is_none()
        && dimensions.iter().chain(&chain.fold).all(|each| reaches_its_limit(kernel, each))
        && unrolled_length(nest, iteration, &kept) <= LONGEST_NEST;
    is_plain.then_some(())?;

    let mut ir = Copier::new(nest);
    ir.nest.fusible = fusible;
    let (written, fixed_test) = (nest.arrays_in(&nest.body, true), fixed_test(nest, chain));
    let mut copy = Normaliser { kernel, chain, written, fixed_test, last: None };
    copy.dimensions(&mut ir, &dimensions, iteration);
    let fold = chain.fold.map(|fold| ir.label(fold.label));
    let nest = ir.into_nest();
    let before_fold = nest.loops().skip(dimensions.len()).position(|it| Some(it.label) == fold);
    let form = Form {
        nest,
        before_fold: before_fold.unwrap_or(0),
        dimensions: dimensions.len(),
        has_fold: chain.fold.is_some(),
        depth: chain.loops.len(),
        speculates: false,
        unsure: BTreeSet::new(),
    };
    (form.loops()[2].last()?.label == copy.last?).then_some(form)
}

/// A test of the dimensions under which a chain that stores does all that it does. It moves out of the
/// chain, whose elements can then be kept in variables.
fn fixed_test(nest: &Nest, Chain { loops, .. }: &Chain) -> Option<Value> {
    let writes = |block: &[Stmt]| block.walk().filter_map(Stmt::as_write).count();
    let Stmt::If { condition, ref then, ref otherwise } = *loops.last()?.body.last()? else {
        return None;
    };
    let is_fixed = nest.is_speculable(condition)
        && loops.iter().all(|each| !nest.depends_on(condition, each.index));
    let has_all = otherwise.is_empty() && writes(then) == writes(&loops[0].body);
    (is_fixed && has_all && !nest.written_in(then).is_empty()).then_some(condition)
}

struct Normaliser<'a> {
    kernel: &'a Kernel,
    chain: &'a Chain<'a>,
    written: BTreeSet<ArrayId>,
    fixed_test: Option<Value>,
    /// The copy of the chain's innermost loop, once all has gone into it.
    last: Option<Label>,
}

impl Normaliser<'_> {
    fn dimensions(&mut self, ir: &mut Copier, loops: &[&For], iteration: &[Stmt]) {
        let Some((each, rest)) = loops.split_first() else {
            return ir.edit(iteration, &mut |ir, statement| self.outside(ir, statement));
        };
        ir.loop_like(each, range_of(self.kernel, each), |ir, index| {
            ir.set(each.index, index);
            self.dimensions(ir, rest, iteration);
        });
    }

    fn copied_range(&self, ir: &mut Copier, each: &For) -> Range {
        let range = range_of(self.kernel, each);
        Range { start: ir.copy_value(range.start), end: ir.copy_value(range.end), ..range }
    }

    /// A hook for what stands outside the chain.
    fn outside(&mut self, ir: &mut Copier, statement: &Stmt) -> bool {
        let Stmt::For(each) = statement else { return false };
        if self.chain.fold.is_some_and(|fold| fold.label == each.label) {
            let range = self.copied_range(ir, each);
            ir.loop_like(each, range, |ir, index| {
                ir.set(each.index, index);
                ir.edit(&each.body, &mut |ir, statement| self.outside(ir, statement));
            });
        } else if self.chain.loops[0].label == each.label {
            let ranges: Vec<_> =
                self.chain.loops.iter().map(|it| self.copied_range(ir, it)).collect();
            let test = self.fixed_test.map(|test| ir.copy_value(test));
            match test {
                Some(test) => ir.when(test, |ir| self.open(ir, &ranges, 0)),
                None => self.open(ir, &ranges, 0),
            }
        } else {
            return ir.unroll(statement, LONGEST_UNROLLED);
        }
        true
    }

    fn open(&mut self, ir: &mut Copier, ranges: &[Range], level: usize) {
        let loops = &self.chain.loops;
        if let Some(each) = loops.get(level) {
            ir.loop_like(each, ranges[level], |ir, index| {
                ir.set(each.index, index);
                self.open(ir, ranges, level + 1);
            });
            return;
        }
        // Items make their trips together, so each must tell which are its own.
        let mut is_own = ir.constant(true.into());
        for (each, &Range { start, end, inclusive }) in loops.iter().zip(ranges) {
            let below = if inclusive { Compare::LessEqual } else { Compare::Less };
            let index = ir.get(each.index);
            for (bound, op, a, b) in
                [(start, Compare::LessEqual, start, index), (end, below, index, end)]
            {
                if !ir.nest.is_uniform(bound) || bound == end && !ir.nest.is_uniform(start) {
                    let holds = ir.compare(op, a, b);
                    is_own = ir.binary(Binary::And, is_own, holds);
                }
            }
        }
        let label = ir.innermost_loop();
        let step = Step { of: self, ranges };
        self.last = when(ir, is_own, |ir| step.sink(ir, &loops[0].body, 1, true)).and(label);
    }
}

fn when(
    ir: &mut Copier,
    condition: Value,
    then: impl FnOnce(&mut Copier) -> Option<()>,
) -> Option<()> {
    if ir.nest.integer(condition) == Some(1) {
        return then(ir);
    }
    let mut outcome = None;
    ir.when(condition, |ir| outcome = then(ir));
    outcome
}

fn is_let(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Let(_))
}

fn jumps(statement: &Stmt) -> bool {
    !jumps_out_of(std::slice::from_ref(statement)).is_empty()
}

/// Fills the innermost loop.
struct Step<'a> {
    of: &'a Normaliser<'a>,
    ranges: &'a [Range],
}

impl Step<'_> {
    /// Copies a block that has the loop of this level in it. `may_skip` says whether a `continue` has
    /// nothing to skip but the rest of the block.
    fn sink(&self, ir: &mut Copier, block: &[Stmt], level: usize, may_skip: bool) -> Option<()> {
        let (nest, loops) = (&self.of.kernel.nest, &self.of.chain.loops);
        let own = loops[level - 1].label;
        let Some(next) = loops.get(level) else {
            self.copy(ir, &without_continue(block.to_vec(), own));
            return Some(());
        };
        let at = position_of(next.label, block)?;
        let at = block[..at].iter().position(jumps).unwrap_or(at);
        let (stable, once): (Block, Block) =
            block[..at].iter().cloned().partition(|s| self.is_stable(s));
        let needed = nest.needed(&block[at..]);
        once.iter()
            .all(|s| !matches!(s, Stmt::Let(value) if needed.contains(value)))
            .then_some(())?;
        self.copy(ir, &stable);
        self.on_one_trip(ir, &once, level, false)?;

        let after = &block[at + 1..];
        match &block[at] {
            Stmt::For(each) if each.label == next.label => {
                self.sink(ir, &each.body, level + 1, true)
            }
            Stmt::If { condition, then, otherwise } if otherwise.iter().all(is_let) => {
                let condition = ir.get(*condition);
                if may_skip && *then == [Stmt::Continue(own)] {
                    let stays = ir.not(condition);
                    return when(ir, stays, |ir| self.sink(ir, after, level, true));
                }
                let may_skip = may_skip && after.iter().all(is_let);
                when(ir, condition, |ir| self.sink(ir, then, level, may_skip))
            }
            _ => None,
        }?;
        self.on_one_trip(ir, after, level, true)
    }

    /// Whether it computes a value that is the same whenever it does.
    fn is_stable(&self, statement: &Stmt) -> bool {
        let (nest, &Stmt::Let(value)) = (&self.of.kernel.nest, statement) else { return false };
        nest.parts_of(vec![value]).into_iter().all(|part| match nest.op(part) {
            Op::Load(from) => !self.of.written.contains(&from.array),
            op => !matches!(op, Op::Read(_)),
        })
    }

    /// Has the block run on the first trip of the loops from this level on, or on their last.
    fn on_one_trip(
        &self,
        ir: &mut Copier,
        block: &[Stmt],
        level: usize,
        is_last: bool,
    ) -> Option<()> {
        if block.iter().all(is_let) {
            return Some(());
        }
        jumps_out_of(block).is_empty().then_some(())?;
        let mut is_time = ir.constant(true.into());
        for (each, range) in self.of.chain.loops.iter().zip(self.ranges).skip(level) {
            (ir.nest.is_uniform(range.start) && ir.nest.is_uniform(range.end)).then_some(())?;
            let trip = match is_last {
                true => ir.binary(Binary::Sub, range.end, i128::from(!range.inclusive)),
                false => range.start,
            };
            let index = ir.get(each.index);
            let is_there = ir.compare(Compare::Equal, index, trip);
            is_time = ir.binary(Binary::And, is_time, is_there);
        }
        ir.when(is_time, |ir| self.copy(ir, block));
        Some(())
    }

    fn copy(&self, ir: &mut Copier, block: &[Stmt]) {
        ir.edit(block, &mut |ir, statement| match statement {
            Stmt::If { condition, then, .. } if self.of.fixed_test == Some(*condition) => {
                self.copy(ir, then);
                true
            }
            _ => self.regroup(ir, statement).is_some() || ir.unroll(statement, LONGEST_UNROLLED),
        });
    }

    /// Makes a load's index a sum of what is fixed for an item, what all share on a trip, and the rest.
    /// A driver can then keep the first out of the loop, and compute the second once.
    fn regroup(&self, ir: &mut Copier, statement: &Stmt) -> Option<()> {
        let Normaliser { kernel: Kernel { nest, dimensions, .. }, chain, written, .. } = self.of;
        let (&Stmt::Let(load), (from, _)) = (statement, nest.access(statement)?) else {
            return None;
        };
        let is_input =
            nest.arrays[from.array].storage == Storage::Host && !written.contains(&from.array);
        is_input.then_some(())?;

        let mut groups = [0; 3].map(Polynomial::constant);
        for (atoms, factor) in Polynomial::modular(nest, from.index)?.terms() {
            let parts = nest.parts_of(atoms.to_vec());
            let moves = chain.loops.iter().any(|each| parts.contains(&each.index));
            let is_own = dimensions.iter().any(|dimension| parts.contains(&dimension.index));
            let group = &mut groups[usize::from(moves) + usize::from(moves && is_own)];
            *group = group.plus(&Polynomial::term(atoms.to_vec(), factor))?;
        }
        let sums = groups.map(|group| ir.polynomial(&group, Scalar::Usize));
        let mut access = ir.copied_access(from);
        access.index = sums.into_iter().reduce(|a, b| ir.binary(Binary::Add, a, b))?;
        let new = ir.afresh(Op::Load(access), nest.ty(load));
        ir.set(load, new);
        Some(())
    }
}

/// Whether the block has a loop at any depth.
pub fn has_loop(block: &[Stmt]) -> bool {
    statements(block).into_iter().any(|s| matches!(s, Stmt::For(_) | Stmt::Loop(..)))
}
