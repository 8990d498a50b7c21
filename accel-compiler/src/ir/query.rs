//! Questions about a whole nest.

use super::{
    Access, ArrayId, Binary, Cell, Code, Const, Definition, Floats, For, Home, InputId, Label,
    Nest, Op, Polynomial, Range, Scalar, Stmt, Storage, Unary, Value, Values, VarId, assigned_in,
    breaks_to,
};
use std::collections::BTreeSet;

impl Nest {
    pub fn op(&self, value: Value) -> &Op {
        &self.values[value].op
    }

    pub fn ty(&self, value: Value) -> Scalar {
        self.values[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<Const> {
        if let Op::Const(constant) = *self.op(value) { Some(constant) } else { None }
    }

    pub fn integer(&self, value: Value) -> Option<i128> {
        self.constant(value)?.integer()
    }

    /// The operations of a uniform value in prefix order, to compare it with one of another nest.
    pub fn expression(&self, value: Value) -> Vec<Op> {
        let operands = self.op(value).operands().into_iter().flat_map(|part| self.expression(part));
        [self.op(value).head()].into_iter().chain(operands).collect()
    }

    /// The input that a shared variable starts as, if it is the host's.
    pub fn seed(&self, variable: VarId) -> Option<InputId> {
        if let Home::Host(slot) = self.variables[variable].home { Some(slot) } else { None }
    }

    /// The indices of a loop, if they are known and at most this many.
    pub fn constant_trips(&self, range: Range, most: i128) -> Option<std::ops::Range<i128>> {
        let (start, end) = (self.integer(range.start)?, self.integer(range.end)?);
        Some(start..end + i128::from(range.inclusive)).filter(|all| all.end - all.start <= most)
    }

    /// As over the channels of a pixel.
    pub fn is_short(&self, range: Range) -> bool {
        let bounds = self.integer(range.start).zip(self.integer(range.end));
        bounds.is_some_and(|(start, end)| end - start <= 16)
    }

    /// Whether `exact` rules out the GPU, whose functions such as `sin` give other bits.
    pub fn needs_cpu(&self, floats: Floats) -> bool {
        let is_inexact =
            |value| matches!(self.op(value), Op::Math(function, _) if !function.keeps_bits());
        floats == Floats::Exact && self.needed(&self.body).into_iter().any(is_inexact)
    }

    /// Whether the outermost loop has a `break`.
    pub fn has_exit(&self) -> bool {
        breaks_to(self.outermost().0.label, &self.outermost().0.body)
    }

    /// Whether `inner` is the loop `outer` or lies inside it.
    pub fn is_within(&self, inner: Option<Label>, outer: Label) -> bool {
        std::iter::successors(inner, |&label| self.regions[label].parent).any(|l| l == outer)
    }

    /// The loop that the nest was made from, and the statements before it.
    pub fn outermost(&self) -> (&For, &[Stmt]) {
        match self.body.split_last() {
            Some((Stmt::For(outermost), prelude)) => (outermost, prelude),
            _ => unreachable!("a nest ends with its loop"),
        }
    }

    /// Of the loop that the nest was made from, which need not be counted yet.
    pub fn outermost_label(&self) -> Label {
        self.body.last().and_then(Stmt::as_loop).expect("a nest ends with its loop").0
    }

    /// Whether the host can tell the outermost loop's range, and each thread run what comes before it.
    pub fn has_uniform_range(&self) -> bool {
        let (each, prelude) = self.outermost();
        self.is_fixed(each.range) && self.can_repeat(prelude, None)
    }

    /// The access that a statement makes, and whether it writes.
    pub fn access<'a>(&'a self, statement: &'a Stmt) -> Option<(&'a Access, bool)> {
        match statement {
            Stmt::Store(access, _) => Some((access, true)),
            Stmt::Let(value) if let Op::Load(access) = self.op(*value) => Some((access, false)),
            _ => None,
        }
    }

    /// Each access that `block` makes, and whether it writes.
    pub fn accesses<'a>(&'a self, block: &'a [Stmt]) -> impl Iterator<Item = (&'a Access, bool)> {
        block.walk().filter_map(|statement| self.access(statement))
    }

    pub fn variable_read(&self, value: Value) -> Option<VarId> {
        if let Op::Read(variable) = *self.op(value) { Some(variable) } else { None }
    }

    /// Whether it is the nest's own, so that the host never sees it.
    pub fn is_private(&self, cell: Cell) -> bool {
        match cell {
            Cell::Variable(variable) => self.variables[variable].home == Home::Private,
            Cell::Array(array) => self.arrays[array].storage != Storage::Host,
        }
    }

    pub fn name(&self, cell: Cell) -> String {
        match cell {
            Cell::Variable(variable) => self.variables[variable].name.clone(),
            Cell::Array(array) => self.arrays[array].name.clone(),
        }
    }

    /// Whether the host can compute both ends.
    pub fn is_fixed(&self, range: Range) -> bool {
        self.is_uniform(range.start) && self.is_uniform(range.end)
    }

    /// The value, and all that it is made from.
    pub fn parts(&self, value: Value) -> impl Iterator<Item = Value> + use<> {
        self.parts_of(vec![value]).into_iter()
    }

    /// Equal to the value if nothing in it wraps.
    pub fn polynomial(&self, value: Value) -> Polynomial {
        Polynomial::of(self, value, &mut Vec::new())
    }

    /// `a - b` modulo 2^64.
    pub fn gap(&self, a: Value, b: Value) -> Option<Polynomial> {
        Polynomial::modular(self, a)?.minus(&Polynomial::modular(self, b)?)
    }

    /// The user's arrays that `block` both reads and writes.
    pub fn updated_in(&self, block: &[Stmt]) -> BTreeSet<ArrayId> {
        &self.written_in(block) & &self.arrays_in(block, false)
    }

    /// The arrays that `block` writes, or those that it reads.
    pub fn arrays_in(&self, block: &[Stmt], written: bool) -> BTreeSet<ArrayId> {
        self.accesses(block).filter(|it| it.1 == written).map(|(access, _)| access.array).collect()
    }

    /// The variables that `block` assigns or reads.
    pub fn variables_in(&self, block: &[Stmt]) -> BTreeSet<VarId> {
        let read = block.lets().filter_map(|value| self.variable_read(value));
        read.chain(assigned_in(block)).collect()
    }

    /// Whether running `block` again changes nothing, whatever the rest of the nest has done. It may
    /// skip to the next iteration of `skipped`.
    pub fn can_repeat(&self, block: &[Stmt], skipped: Option<Label>) -> bool {
        let written = self.arrays_in(&self.body, true);
        let is_own = |variable: VarId| {
            self.is_private(Cell::Variable(variable))
                && block.values_of(variable).count() == self.body.values_of(variable).count()
        };
        block.walk().all(|statement| match *statement {
            Stmt::Let(value) => match *self.op(value) {
                Op::Load(ref access) => !written.contains(&access.array),
                Op::Read(variable) => is_own(variable),
                _ => true,
            },
            Stmt::Assign(variable, _) => is_own(variable),
            Stmt::Check(..) | Stmt::If { .. } => true,
            Stmt::Continue(label) => Some(label) == skipped,
            _ => false,
        })
    }

    /// The variables that `block` uses and that outlive an iteration.
    pub fn shared_in(&self, block: &[Stmt]) -> BTreeSet<VarId> {
        let mut all = self.variables_in(block);
        all.retain(|&variable| self.variables[variable].home != Home::Private);
        all
    }

    /// The arrays that `block` writes and that outlive an iteration.
    pub fn written_in(&self, block: &[Stmt]) -> BTreeSet<ArrayId> {
        let mut all = self.arrays_in(block, true);
        all.retain(|&array| self.arrays[array].storage == Storage::Host);
        all
    }

    /// Each access that `block` makes to `array`, and whether it writes.
    pub fn accesses_to<'a>(&'a self, array: ArrayId, block: &'a [Stmt]) -> Vec<(&'a Access, bool)> {
        self.accesses(block).filter(|(access, _)| access.array == array).collect()
    }

    /// The same nest with other statements in its outermost loop.
    pub fn with_iteration(&self, body: Vec<Stmt>) -> Self {
        let mut nest = self.clone();
        if let Some(Stmt::For(outermost)) = nest.body.last_mut() {
            outermost.body = body;
        }
        nest
    }

    pub fn counted_loop(&self, label: Label) -> &For {
        self.loops().find(|found| found.label == label).expect("an index belongs to a loop")
    }

    pub fn loops(&self) -> impl Iterator<Item = &For> {
        self.body.walk().filter_map(Stmt::as_for)
    }

    pub fn host_arrays(&self) -> impl Iterator<Item = ArrayId> {
        self.arrays.iter().filter(|(_, array)| array.storage == Storage::Host).map(|(id, _)| id)
    }

    /// Whether `value` is `part`, or is made from it.
    pub fn depends_on(&self, value: Value, part: Value) -> bool {
        self.parts_of(vec![value]).contains(&part)
    }

    /// Whether `value` is a read of the variable, or is made from one.
    pub fn reads(&self, value: Value, variable: VarId) -> bool {
        self.parts(value).any(|part| *self.op(part) == Op::Read(variable))
    }

    /// Whether the value follows from counters and inputs alone.
    pub fn is_arithmetic(&self, value: Value) -> bool {
        self.parts(value).all(|part| self.op(part).cell().is_none())
    }

    /// Whether the value is such arithmetic as may be computed before the checks that it follows.
    pub fn is_speculable(&self, value: Value) -> bool {
        self.parts(value).all(|part| match *self.op(part) {
            Op::Binary(Binary::Div | Binary::Rem, _, by) => self.integer(by) > Some(0),
            Op::Binary(Binary::Shl | Binary::Shr, _, by) => self.constant(by).is_some(),
            Op::Read(_) | Op::Load(_) => false,
            _ => true,
        })
    }

    /// How far an index moves when the counter rises by one, if that is a constant.
    pub fn stride(&self, index: Value, counter: Value) -> Option<i128> {
        let mut parts = self.polynomial(index).coefficients(|atom| self.depends_on(atom, counter));
        let stride = parts.remove(&vec![counter]).map_or(Some(0), |found| found.as_constant());
        stride.filter(|_| parts.keys().all(Vec::is_empty))
    }

    /// A uniform value that `value` never exceeds: itself, or one side of a minimum.
    pub fn uniform_limit(&self, value: Value) -> Option<Value> {
        match *self.op(value) {
            _ if self.is_uniform(value) => Some(value),
            Op::Binary(Binary::Min, a, b) => {
                self.uniform_limit(a).or_else(|| self.uniform_limit(b))
            }
            _ => None,
        }
    }

    /// Whether a loop with this end usually reaches its limit, as over chunks. One over a triangle never does.
    pub fn is_usually_whole(&self, end: Value) -> bool {
        match *self.op(end) {
            _ if self.is_uniform(end) => true,
            Op::Binary(Binary::Min, a, b) => self.is_usually_whole(a) && self.is_usually_whole(b),
            Op::Binary(Binary::Sub, length, before) => {
                self.is_uniform(length) && matches!(self.op(before), Op::Binary(Binary::Mul, ..))
            }
            _ => false,
        }
    }

    /// Whether the host can compute the value exactly before a launch.
    pub fn is_uniform(&self, value: Value) -> bool {
        if self.values[value].varies_in.is_some() {
            return false;
        }
        let (mut pending, mut seen) = (vec![value], Values::default());
        while let Some(value) = pending.pop() {
            let Definition { op, ty, varies_in } = &self.values[value];
            let computable = match op {
                Op::Read(_) | Op::Load(_) | Op::Bitcast(_) | Op::Math(..) => false,
                Op::Unary(op, _) => matches!(op, Unary::Neg | Unary::Not),
                _ => true,
            };
            if !computable || ty.is_float() || varies_in.is_some() {
                return false;
            }
            pending.extend(op.operands().into_iter().filter(|&operand| seen.insert(operand)));
        }
        true
    }
}
