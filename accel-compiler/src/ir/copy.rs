//! Copies statements into a new body, which is how a rewrite makes one nest from another.

use super::{
    Access, ArrayId, Binary, Block, Builder, Code, Compare, For, Label, Nest, Op, Operand,
    Polynomial, Range, Scalar, Site, Stmt, Value, VarId, drop_repeats,
};
use la_arena::ArenaMap;
use std::collections::{HashMap, HashSet};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

/// Sees each statement before it is copied, and returns true if it has dealt with it.
pub type Hook<'h> = dyn FnMut(&mut Copier, &Stmt) -> bool + 'h;

/// A builder that knows what the old nest's values and labels have become.
pub struct Copier {
    ir: Builder,
    values: ArenaMap<Value, Value>,
    labels: HashMap<Label, Label>,
    /// The nest whose statements are copied, if it is not the one that is being built.
    source: Option<Rc<Nest>>,

    /// What stands in for these variables and arrays in the statements that are copied.
    pub variables: HashMap<VarId, VarId>,
    pub arrays: HashMap<ArrayId, ArrayId>,
    /// The old outermost loop, whose place new loops and accesses are said to be in.
    origin: Label,
}

/// Another nest, with what its values and places are in the one that is being built.
#[derive(Default)]
pub struct Import {
    pub nest: Option<Rc<Nest>>,
    pub values: ArenaMap<Value, Value>,
    pub labels: HashMap<Label, Label>,
    pub variables: HashMap<VarId, VarId>,
    pub arrays: HashMap<ArrayId, ArrayId>,
}

impl Deref for Copier {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.ir
    }
}

impl DerefMut for Copier {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.ir
    }
}

impl Copier {
    /// Starts an empty body. All else is as in `nest`.
    pub fn new(nest: &Nest) -> Self {
        let (values, labels, source, variables, arrays) = Default::default();
        let (ir, origin) = (Builder::resume(nest.clone()), nest.outermost_label());
        Self { ir, values, labels, source, variables, arrays, origin }
    }

    /// Within `work`, statements are copied from the other nest.
    pub fn importing<T>(&mut self, other: &mut Import, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut exchange = |this: &mut Self| {
            std::mem::swap(&mut this.source, &mut other.nest);
            std::mem::swap(&mut this.values, &mut other.values);
            std::mem::swap(&mut this.labels, &mut other.labels);
            std::mem::swap(&mut this.variables, &mut other.variables);
            std::mem::swap(&mut this.arrays, &mut other.arrays);
        };
        exchange(self);
        let result = work(self);
        exchange(self);
        result
    }

    pub fn source(&self) -> &Nest {
        self.source.as_deref().unwrap_or(&self.ir.nest)
    }

    pub fn into_nest(self) -> Nest {
        let mut nest = self.ir.finish();
        let mut body = std::mem::take(&mut nest.body);
        nest.prune(&mut body);
        drop_repeats(&mut [&mut nest.before, &mut nest.after], &mut HashSet::new());
        Nest { body, ..nest }
    }

    /// The copy of an old value.
    pub fn get(&self, old: Value) -> Value {
        self.values.get(old).copied().unwrap_or(old)
    }

    pub fn set(&mut self, old: Value, new: Value) {
        if self.source.is_none() && new > old {
            let original = self.nest.originals.get(old).copied().unwrap_or(old);
            self.nest.originals.entry(new).or_insert(original);
        }
        self.values.insert(old, new);
    }

    /// The same for a hook, which has then dealt with the `Let`.
    pub fn replace(&mut self, old: Value, new: impl Operand) -> bool {
        let new = self.value(new);
        self.set(old, new);
        true
    }

    /// The nest with the changes that the hook makes.
    pub fn edited(mut self, nest: &Nest, hook: &mut Hook) -> Nest {
        self.edit(&nest.body, hook);
        self.into_nest()
    }

    /// The nest with what `body` makes for the body of one of its loops.
    pub fn refilled(self, nest: &Nest, label: Label, mut body: impl FnMut(&mut Self)) -> Nest {
        self.edited(nest, &mut |ir, statement| {
            let own = statement.as_for().filter(|each| each.label == label);
            own.map(|each| ir.copy_loop(each, &mut body)).is_some()
        })
    }

    /// A loop like `old`, with its counter set, and what `body` makes inside.
    pub fn copy_loop(&mut self, old: &For, body: impl FnOnce(&mut Self)) {
        self.loop_like(old, self.range(old.range), |this, index| {
            this.set(old.index, index);
            body(this);
        });
    }

    /// What `build` makes, as a block that is not run here.
    pub fn apart(&mut self, build: impl FnOnce(&mut Self)) -> Block {
        self.open();
        build(self);
        self.close()
    }

    pub fn label(&self, old: Label) -> Label {
        self.labels.get(&old).copied().unwrap_or(old)
    }

    pub fn copy(&mut self, block: &[Stmt]) {
        self.edit(block, &mut |_, _| false);
    }

    pub fn edit(&mut self, block: &[Stmt], hook: &mut Hook) {
        for statement in block {
            if !hook(self, statement) {
                self.statement(statement, hook);
            }
        }
    }

    /// Copies one statement. The hook sees those inside it.
    pub fn statement(&mut self, statement: &Stmt, hook: &mut Hook) {
        match *statement {
            Stmt::Let(old) => {
                let (op, ty) =
                    (self.copied_op(self.source().op(old).clone()), self.source().ty(old));
                let new = match op {
                    Op::Read(_) | Op::Load(_) => self.afresh(op, ty),
                    _ => self.op(op, ty),
                };
                if self.source().fusible.contains(&old) {
                    self.nest.fusible.insert(new);
                }
                self.set(old, new);
            }
            Stmt::Assign(to, value) => self.ir.assign(self.copied_variable(to), self.get(value)),
            Stmt::Store(ref to, value) => self.ir.store(self.copied_access(to), self.get(value)),
            Stmt::Check(condition, fault) => self.ir.check(self.get(condition), fault),
            Stmt::If { condition, ref then, ref otherwise } => {
                let [then, otherwise] =
                    [then, otherwise].map(|it| self.apart(|ir| ir.edit(it, hook)));
                self.ir.push(Stmt::If { condition: self.get(condition), then, otherwise });
            }

            Stmt::For(ref each) => self.copy_loop(each, |this| this.edit(&each.body, hook)),
            Stmt::Loop(old, ref body) => {
                let label = self.region_like(old);
                self.open_loop(label);
                self.edit(body, hook);
                let body = self.close_loop(label);
                self.push(Stmt::Loop(label, body));
            }
            Stmt::Block(old, ref body) => {
                let label = self.region_like(old);
                let body = self.apart(|this| this.edit(body, hook));
                self.push(Stmt::Block(label, body));
            }
            Stmt::Break(label) => self.ir.push(Stmt::Break(self.label(label))),
            Stmt::Continue(label) => self.ir.push(Stmt::Continue(self.label(label))),
        }
    }

    /// Copies a loop whose range is uniform, with its own label and counter.
    pub fn keep_loop(&mut self, each: &For, hook: &mut Hook) {
        self.open_loop(each.label);
        self.edit(&each.body, hook);
        let (body, range) = (self.close_loop(each.label), self.range(each.range));
        self.push(Stmt::For(For { body, range, ..*each }));
    }

    pub fn range(&self, old: Range) -> Range {
        Range { start: self.get(old.start), end: self.get(old.end), ..old }
    }

    pub fn copied_variable(&self, old: VarId) -> VarId {
        self.variables.get(&old).copied().unwrap_or(old)
    }

    pub fn copied_access(&self, old: &Access) -> Access {
        let array = self.arrays.get(&old.array).copied().unwrap_or(old.array);
        Access { array, index: self.get(old.index), site: old.site.clone() }
    }

    fn copied_op(&self, op: Op) -> Op {
        match op {
            Op::Read(variable) => Op::Read(self.copied_variable(variable)),
            Op::Load(access) => Op::Load(self.copied_access(&access)),
            _ => op.map(|operand| self.get(operand)),
        }
    }

    /// A new label that takes over the jumps to `old`.
    pub fn region_like(&mut self, old: Label) -> Label {
        let region = self.source().regions[old].clone();
        let label = self.region(region.node, region.at);
        self.labels.insert(old, label);
        label
    }

    /// A loop that takes over the jumps to `old`.
    pub fn loop_like(
        &mut self,
        old: &For,
        range: Range,
        body: impl FnOnce(&mut Self, Value),
    ) -> Label {
        let label = self.region_like(old.label);
        self.fill(label, range, body)
    }

    /// A loop that the user did not write.
    pub fn each(&mut self, [start, end]: [Value; 2], body: impl FnOnce(&mut Self, Value)) -> Label {
        let label = self.ir.region(None, self.nest.regions[self.origin].at.clone());
        self.fill(label, Range { start, end, inclusive: false }, body)
    }

    fn fill(&mut self, label: Label, range: Range, body: impl FnOnce(&mut Self, Value)) -> Label {
        let index = self.open_for(label, range);
        body(self, index);
        self.close_for(label, index, range);
        label
    }

    /// Some iterations of `old`, counted from 0. `body` gets that number, and `old`'s counter is set.
    pub fn part_of(
        &mut self,
        old: &For,
        [start, end]: [Value; 2],
        body: impl FnOnce(&mut Self, Value),
    ) -> Label {
        self.loop_like(old, Range { start, end, inclusive: false }, |this, ordinal| {
            let steps = this.ir.cast(ordinal, this.ty(old.index));
            this.replace(old.index, (Binary::Add, this.get(old.range.start), steps));
            body(this, ordinal);
        })
    }

    /// A hook that writes out the loops of at most this many trips.
    pub fn unroll(&mut self, statement: &Stmt, most: i128) -> bool {
        self.unroll_where(statement, most, &|_| true)
    }

    /// The same for some of them.
    pub fn unroll_where(
        &mut self,
        statement: &Stmt,
        most: i128,
        is_due: &dyn Fn(&For) -> bool,
    ) -> bool {
        let Some(each) = statement.as_for().filter(|each| is_due(each)) else { return false };
        let trips = self.nest.constant_trips(self.range(each.range), most);
        let Some(trips) = trips.filter(|_| !each.body.jumps()) else {
            return false;
        };
        for trip in trips {
            let index = self.ir.integer(self.ty(each.index), trip);
            self.set(each.index, index);
            self.edit(&each.body, &mut |this, statement| {
                this.unroll_where(statement, most, is_due)
            });
        }
        true
    }

    pub fn when(&mut self, condition: impl Operand, then: impl FnOnce(&mut Self)) {
        let (condition, then) = (self.value(condition), self.apart(then));
        self.push(Stmt::If { condition, then, otherwise: Vec::new() });
    }

    /// Assigns an expression.
    pub fn update(&mut self, variable: VarId, value: impl Operand) {
        let ty = self.nest.variables[variable].ty;
        let value = value.compute(self, ty);
        self.assign(variable, value);
    }

    /// How many iterations of the copy of `old` came before this one.
    pub fn ordinal(&mut self, old: &For) -> Value {
        self.distance(self.get(old.range.start), self.get(old.index))
    }

    /// `to - from` as a `usize`, where that is not negative.
    pub fn distance(&mut self, from: Value, to: Value) -> Value {
        let ty = self.ty(to).unsigned();
        let steps = self.cast((Binary::Sub, to, from), ty);
        self.cast(steps, Scalar::Usize)
    }

    /// The length of a uniform range, wherever its bounds were computed.
    pub fn trips(&mut self, Range { start, end, inclusive }: Range) -> Value {
        self.recompute(start);
        self.recompute(end);
        let last = self.binary(Binary::Max, end, start);
        let span = self.distance(start, last);
        if !inclusive {
            return span;
        }
        let has_end = self.cast((Compare::LessEqual, start, end), Scalar::Usize);
        let trips = self.binary(Binary::Add, span, has_end);
        self.guard(Compare::LessEqual, span, trips);
        trips
    }

    /// Computes a new value here, with some of its parts replaced. Its reads and loads must be in scope,
    /// and its divisors checked.
    pub fn substitute(&mut self, value: Value, replaced: &mut HashMap<Value, Value>) -> Value {
        let (op, ty) = (self.nest.op(value).clone(), self.ty(value));
        if let Some(&known) = replaced.get(&value) {
            return known;
        }
        if op.is_unknown() || replaced.is_empty() && self.has(value) {
            return value;
        }
        let op = op.map(|operand| self.substitute(operand, replaced));
        let new = self.op(op, ty);
        replaced.insert(value, new);
        new
    }

    /// Computes here a value that was made elsewhere, on the terms of [`Self::substitute`].
    pub fn materialise(&mut self, value: Value) -> Value {
        self.substitute(value, &mut HashMap::new())
    }

    /// Makes values without computing them here.
    pub fn aside<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.open();
        let made = build(self);
        self.close();
        made
    }

    /// Copies the arithmetic of an old value to this place.
    pub fn copy_value(&mut self, old: Value) -> Value {
        let op = self.nest.op(old);
        if !matches!(op, Op::Load(_))
            && let operands @ [_, ..] = &op.operands()[..]
        {
            operands.iter().for_each(|&operand| _ = self.copy_value(operand));
            self.copy(&[Stmt::Let(old)]);
        }
        self.get(old)
    }

    /// A polynomial in old values, wrapping. Its atoms must be safe to compute here.
    pub fn polynomial(&mut self, polynomial: &Polynomial, ty: Scalar) -> Value {
        let copied = polynomial.substitute(|atom| Some(Polynomial::atom(self.copy_value(atom))));
        self.sum_of(&copied.expect("it gains no term"), ty)
    }

    /// Puts what `build` makes at the start of [`Nest::after`].
    pub fn afterwards(&mut self, build: impl FnOnce(&mut Self)) {
        let block = self.on_the_host(build);
        self.nest.after.splice(..0, block);
    }

    /// What `build` makes, as a block in which none of the body's values are in scope.
    pub fn on_the_host(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Stmt> {
        let own = Builder::resume(std::mem::take(&mut self.ir.nest));
        let body = std::mem::replace(&mut self.ir, own);
        let block = self.apart(build);
        self.ir.nest = std::mem::replace(&mut self.ir, body).nest;
        block
    }

    pub fn private(&mut self, name: &str, ty: Scalar) -> VarId {
        self.ir.variable(name, ty, self.nest.regions[self.origin].at.clone())
    }

    /// An access that the user did not write.
    pub fn element(&self, array: ArrayId, index: Value) -> Access {
        let (text, at) = (&*self.nest.arrays[array].name, &self.nest.regions[self.origin].at);
        Access { array, index, site: Site { text: text.into(), at: at.clone() } }
    }

    pub fn fetch(&mut self, array: ArrayId, index: Value) -> Value {
        self.ir.load(self.element(array, index))
    }

    pub fn put(&mut self, array: ArrayId, index: Value, value: Value) {
        self.ir.store(self.element(array, index), value);
    }
}
