//! Builds a [`Nest`] statement by statement, folding constants and reusing what is in scope.

use super::fold::{Folded, fold};
use super::{
    Access, Array, ArrayId, Binary, Block, Compare, Const, Definition, Fault, For, Home, Label,
    Nest, Op, Polynomial, Range, Region, Scalar, Stmt, Storage, Unary, Value, VarId, Variable,
    number,
};
use crate::location::{Location, NodeId};
use std::collections::{HashMap, HashSet};

pub struct Builder {
    pub nest: Nest,
    pure: HashMap<(Op, Scalar), Value>,
    current: Scope,
    enclosing: Vec<Scope>,
    innermost_loop: Option<Label>,
    /// How many variables there were when the outermost loop was opened.
    outer_variables: usize,
    /// Products that are known not to wrap.
    exact: HashSet<Value>,
    /// The number of assignments and stores so far.
    pub effects: usize,
}

#[derive(Default)]
struct Scope {
    block: Block,
    computed: HashSet<Value>,
    checked: HashSet<Value>,
    contents: HashMap<Cell, Value>,
}

/// Something that can be overwritten.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Cell {
    Variable(VarId),
    Element(ArrayId, Value),
}

impl Builder {
    /// Adds to the values of `nest`, and starts an empty body.
    pub fn new(nest: Nest) -> Self {
        Self {
            nest,
            pure: HashMap::new(),
            current: Scope::default(),
            enclosing: Vec::new(),
            innermost_loop: None,
            outer_variables: 0,
            exact: HashSet::new(),
            effects: 0,
        }
    }

    /// Like `new`, but an operation that `nest` has already gives the value that it has.
    pub fn resume(nest: Nest) -> Self {
        let pure = nest.values.iter().filter_map(|(value, Definition { op, ty, .. })| {
            let is_pure = !matches!(op, Op::Index(_) | Op::Read(_) | Op::Load(_));
            is_pure.then(|| ((op.clone(), *ty), value))
        });
        Self { pure: pure.collect(), ..Self::new(nest) }
    }

    pub fn finish(mut self) -> Nest {
        self.nest.body = self.current.block;
        self.nest
    }

    pub fn ty(&self, value: Value) -> Scalar {
        self.nest.ty(value)
    }

    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        std::iter::once(&self.current).chain(self.enclosing.iter().rev())
    }

    pub fn push(&mut self, statement: Stmt) {
        if !self.has_left() {
            self.current.block.push(statement);
        }
    }

    /// Whether the end of the current block is unreachable.
    fn has_left(&self) -> bool {
        matches!(self.current.block.last(), Some(Stmt::Break(_) | Stmt::Continue(_)))
    }

    pub fn open(&mut self) {
        self.enclosing.push(std::mem::take(&mut self.current));
    }

    pub fn close(&mut self) -> Block {
        let outer = self.enclosing.pop().expect("a block is open");
        std::mem::replace(&mut self.current, outer).block
    }

    /// Computes a closed block's values here too. The block must hold nothing but `Let`s of
    /// harmless operations, and checks, which are left out.
    pub fn speculate(&mut self, block: &[Stmt]) {
        for statement in block {
            if let Stmt::Let(value) = *statement {
                self.compute(value);
            }
        }
    }

    /// Runs a closed block here.
    pub fn splice(&mut self, block: Block) {
        for statement in block {
            match statement {
                Stmt::Let(value) => self.compute(value),
                _ => self.push(statement),
            }
        }
    }

    pub fn current_block(&self) -> &[Stmt] {
        &self.current.block
    }

    pub fn innermost_loop(&self) -> Option<Label> {
        self.innermost_loop
    }

    /// Whether the value can be used here. An index is taken to be of a loop that is open.
    pub fn has(&self, value: Value) -> bool {
        matches!(self.nest.op(value), Op::Const(_) | Op::Input(_) | Op::Index(_))
            || self.scopes().any(|scope| scope.computed.contains(&value))
    }

    pub fn compute(&mut self, value: Value) {
        if !self.scopes().any(|scope| scope.computed.contains(&value)) {
            self.current.computed.insert(value);
            self.push(Stmt::Let(value));
        }
    }

    /// The value of a pure operation.
    pub fn op(&mut self, op: Op, ty: Scalar) -> Value {
        match fold(&self.nest, &op, ty) {
            Some(Folded::Const(constant)) => return self.constant(constant),
            Some(Folded::Same(value)) => return value,
            None => {}
        }
        let operands = op.operands();
        let loops = operands.iter().map(|&operand| self.nest.values[operand].varies_in);
        // Loops in scope are nested, so the one made last is the innermost.
        let varies_in = loops.max().flatten();
        let values = &mut self.nest.values;
        let value = *self
            .pure
            .entry((op.clone(), ty))
            .or_insert_with(|| values.alloc(Definition { op, ty, varies_in }));
        if !operands.is_empty() {
            self.compute(value);
        }
        value
    }

    pub fn constant(&mut self, constant: Const) -> Value {
        self.op(Op::Const(constant), constant.ty)
    }

    pub fn integer(&mut self, ty: Scalar, value: i128) -> Value {
        self.constant(Const::wrapping(ty, value))
    }

    /// A small whole number of the same type as `like`.
    pub fn small(&mut self, like: Value, value: i8) -> Value {
        self.constant(Const::small(self.ty(like), value))
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = match op {
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => Scalar::U32,
            Unary::Neg | Unary::Not | Unary::ReverseBits => self.ty(a),
        };
        self.op(Op::Unary(op, a), ty)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.unary(Unary::Not, a)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let quotient = (op == Binary::Div).then(|| self.exact_quotient(a, b)).flatten();
        quotient.unwrap_or_else(|| self.op(Op::Binary(op, a, b), self.ty(a)))
    }

    /// An unsigned sum or product that the caller knows not to wrap.
    pub fn exactly(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let value = self.binary(op, a, b);
        if *self.nest.op(value) == Op::Binary(op, a, b) && !self.ty(a).is_signed() {
            self.exact.insert(value);
        }
        value
    }

    /// Keeps `x / 2` linear where `x` goes in steps of 2.
    fn exact_quotient(&mut self, dividend: Value, divisor: Value) -> Option<Value> {
        let by =
            self.nest.integer(divisor).filter(|&by| by > 0 && self.exact.contains(&dividend))?;
        match *self.nest.op(dividend) {
            Op::Binary(Binary::Mul, count, step) if self.nest.integer(step)? % by == 0 => {
                let step = self.binary(Binary::Div, step, divisor);
                Some(self.binary(Binary::Mul, count, step))
            }
            Op::Binary(Binary::Add, start, steps) => {
                let (steps, start) = (
                    self.exact_quotient(steps, divisor)?,
                    self.binary(Binary::Div, start, divisor),
                );
                Some(self.binary(Binary::Add, start, steps))
            }
            _ => None,
        }
    }

    /// Computes here a uniform value that was made elsewhere, with a guard wherever it could go wrong.
    pub fn recompute(&mut self, value: Value) {
        let op = self.nest.op(value).clone();
        if op.operands().is_empty() || self.scopes().any(|scope| scope.computed.contains(&value)) {
            return;
        }
        op.operands().into_iter().for_each(|operand| self.recompute(operand));
        let trouble = match op {
            Op::Binary(op @ (Binary::Add | Binary::Mul), a, b) => Some(self.overflows(op, a, b)),
            Op::Binary(Binary::Div | Binary::Rem, _, b) => {
                let zero = self.small(b, 0);
                Some(self.compare(Compare::Equal, b, zero))
            }
            _ => None,
        };
        if let Some(is_safe) = trouble.map(|trouble| self.not(trouble)) {
            self.check(is_safe, Fault::Guard);
        }
        self.compute(value);
    }

    /// The checks of the current block may fail where the loop as written would not panic.
    pub fn make_guards(&mut self) {
        super::make_guards(&mut self.current.block);
    }

    /// Runs a closed block here, which `label` leaves.
    pub fn enclose(&mut self, label: Label, block: Block) {
        if super::breaks_to(label, &block) {
            self.push(Stmt::Block(label, block))
        } else {
            self.splice(block)
        }
    }

    /// `a - b` of integers, wrapping, and simplified if that leaves nothing that varies.
    pub fn difference(&mut self, a: Value, b: Value) -> Value {
        let (ty, mut expanded) = (self.ty(a), Vec::new());
        let [of_a, of_b] = [a, b].map(|value| Polynomial::of(&self.nest, value, &mut expanded));
        let simple = of_a.minus(&of_b).filter(|difference| {
            expanded.iter().all(|&value| !matches!(self.nest.op(value), Op::Cast(_)))
                && difference.atoms().all(|atom| self.nest.is_uniform(atom))
        });
        let Some(simple) = simple else { return self.binary(Binary::Sub, a, b) };
        let zero = self.integer(ty, 0);
        // What is added comes first, so that no step wraps unless the whole does.
        let (added, taken): (Vec<_>, Vec<_>) = simple.terms().partition(|term| term.1 > 0);
        added.into_iter().chain(taken).fold(zero, |sum, (atoms, factor)| {
            let size = self.integer(ty, factor.abs());
            let term = atoms.iter().fold(size, |product, &x| self.binary(Binary::Mul, product, x));
            self.binary(if factor < 0 { Binary::Sub } else { Binary::Add }, sum, term)
        })
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        match self.nest.integer(b).filter(|_| op == Compare::Equal && self.ty(a) == Scalar::Bool) {
            Some(0) => self.not(a),
            Some(_) => a,
            None => self.op(Op::Compare(op, a, b), Scalar::Bool),
        }
    }

    pub fn overflows(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.op(Op::Overflows(op, a, b), Scalar::Bool)
    }

    pub fn cast(&mut self, a: Value, to: Scalar) -> Value {
        self.op(Op::Cast(a), to)
    }

    /// A float's bits. Any other scalar stays as it is.
    pub fn bits(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        if ty.is_float() { self.op(Op::Bitcast(a), ty.unsigned()) } else { a }
    }

    /// The lesser or the greater of two indices is a minimum or a maximum, as bounds are.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        if let Op::Compare(Compare::Less | Compare::LessEqual, low, high) = *self.nest.op(condition)
            && [[low, high], [high, low]].contains(&[then, otherwise])
            && self.ty(low).is_integer()
            && self.nest.is_arithmetic(condition)
        {
            return self.binary(if then == low { Binary::Min } else { Binary::Max }, low, high);
        }
        self.op(Op::Select(condition, then, otherwise), self.ty(then))
    }

    pub fn check(&mut self, condition: Value, fault: Fault) {
        let known = self.nest.integer(condition) == Some(1)
            || self.scopes().any(|scope| scope.checked.contains(&condition));
        if !known {
            self.current.checked.insert(condition);
            self.push(Stmt::Check(condition, fault));
        }
    }

    pub fn variable(&mut self, name: &str, ty: Scalar, at: Location) -> VarId {
        let home = Home::Private;
        self.nest.variables.alloc(Variable { name: name.to_owned(), ty, home, at })
    }

    pub fn private_array(&mut self, name: &str, element: Scalar, length: u32) -> ArrayId {
        let storage = Storage::Private { length };
        self.nest.arrays.alloc(Array { name: name.to_owned(), element, storage })
    }

    fn contents(&mut self, cell: Cell, op: Op, ty: Scalar) -> Value {
        if let Some(&value) = self.scopes().find_map(|scope| scope.contents.get(&cell)) {
            return value;
        }
        let value = self.afresh(op, ty);
        self.current.contents.insert(cell, value);
        value
    }

    /// A read or a load that reuses no earlier one.
    pub fn afresh(&mut self, op: Op, ty: Scalar) -> Value {
        let value = self.nest.values.alloc(Definition { op, ty, varies_in: self.innermost_loop });
        self.compute(value);
        value
    }

    fn forget(&mut self, stale: impl Fn(Cell) -> bool) {
        for scope in self.enclosing.iter_mut().chain([&mut self.current]) {
            scope.contents.retain(|&cell, _| !stale(cell));
        }
    }

    pub fn read(&mut self, variable: VarId) -> Value {
        self.contents(
            Cell::Variable(variable),
            Op::Read(variable),
            self.nest.variables[variable].ty,
        )
    }

    /// Whether the variable outlives the outermost loop.
    pub fn is_outer(&self, variable: VarId) -> bool {
        self.nest.variables[variable].home != Home::Private
            || self.innermost_loop.is_some() && (number(variable) as usize) < self.outer_variables
    }

    pub fn assign(&mut self, variable: VarId, value: Value) {
        self.forget(|cell| cell == Cell::Variable(variable));
        self.effects += 1;
        // One from outside the loop is read afresh, so that each update of a reduction stands alone.
        if !self.is_outer(variable) {
            self.current.contents.insert(Cell::Variable(variable), value);
        }
        self.push(Stmt::Assign(variable, value));
    }

    pub fn load(&mut self, access: Access) -> Value {
        let array = &self.nest.arrays[access.array];
        if let Storage::Table(table) = &array.storage
            && let Some(index) = self.nest.integer(access.index)
            && let Some(&entry) = table.get(index as usize)
        {
            return self.constant(entry);
        }
        let ty = array.element;
        self.contents(Cell::Element(access.array, access.index), Op::Load(access), ty)
    }

    pub fn store(&mut self, access: Access, value: Value) {
        if self.nest.accumulators.contains_key(&access.array) {
            return self.push(Stmt::Store(access, value));
        }
        // As when a struct is written back with one field changed.
        let cell = Cell::Element(access.array, access.index);
        if self.scopes().find_map(|scope| scope.contents.get(&cell)) == Some(&value) {
            return;
        }
        self.effects += 1;
        self.forget(|cell| matches!(cell, Cell::Element(array, _) if array == access.array));
        self.current.contents.insert(Cell::Element(access.array, access.index), value);
        self.push(Stmt::Store(access, value));
    }

    pub fn region(&mut self, node: Option<NodeId>, at: Location) -> Label {
        self.nest.regions.alloc(Region { parent: self.innermost_loop, node, at })
    }

    pub fn open_loop(&mut self, label: Label) {
        // An earlier iteration may have overwritten anything.
        self.forget(|_| true);
        if self.innermost_loop.replace(label).is_none() {
            self.outer_variables = self.nest.variables.len();
        }
        self.open();
    }

    pub fn close_loop(&mut self, label: Label) -> Block {
        self.innermost_loop = self.nest.regions[label].parent;
        self.close()
    }

    /// Opens a counted loop and gives its counter.
    pub fn open_for(&mut self, label: Label, range: Range) -> Value {
        self.open_loop(label);
        let (op, ty) = (Op::Index(label), self.ty(range.start));
        self.nest.values.alloc(Definition { op, ty, varies_in: Some(label) })
    }

    pub fn close_for(&mut self, label: Label, index: Value, range: Range) {
        let body = self.close_loop(label);
        self.push(Stmt::For(For { label, index, range, body }));
    }
}
