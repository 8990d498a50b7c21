//! Builds a [`Nest`] statement by statement, folding constants and reusing what is in scope.

use super::fold::{Folded, fold};
use super::numbering::Numbering;
use super::{
    Access, Array, ArrayId, Binary, Block, Compare, Definition, Fault, For, Home, Label, Nest, Op,
    Range, Region, Scalar, Stmt, Storage, Value, Values, VarId, Variable, number,
};
use crate::location::{Location, NodeId};
use std::collections::HashMap;

#[derive(Default)]
pub struct Builder {
    pub nest: Nest,
    pure: Numbering,
    current: Scope,
    enclosing: Vec<Scope>,
    innermost_loop: Option<Label>,
    /// How many variables there were when the outermost loop was opened.
    outer_variables: usize,
    /// Products that are known not to wrap.
    pub(super) exact: Values,
    /// The number of assignments and stores so far.
    pub effects: usize,
}

#[derive(Default)]
struct Scope {
    block: Block,
    computed: Values,
    checked: Values,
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
        Self { nest, ..Self::default() }
    }

    /// Like `new`, but an operation that `nest` has already gives the value that it has.
    pub fn resume(nest: Nest) -> Self {
        Self { pure: Numbering::of(&nest.values), ..Self::new(nest) }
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

    fn is_computed(&self, value: Value) -> bool {
        self.current.computed.contains(&value)
            || self.enclosing.iter().any(|scope| scope.computed.contains(&value))
    }

    pub fn push(&mut self, statement: Stmt) {
        // What follows a jump is never reached.
        if self.current.block.last().and_then(Stmt::as_jump).is_none() {
            self.current.block.push(statement);
        }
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
        block.iter().filter_map(Stmt::as_let).for_each(|value| self.compute(value));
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
            || self.is_computed(value)
    }

    pub fn compute(&mut self, value: Value) {
        if !self.is_computed(value) {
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
        let value = self.pure.value(&mut self.nest.values, Definition { op, ty, varies_in });
        if !operands.is_empty() {
            self.compute(value);
        }
        value
    }

    /// Computes here a uniform value that was made elsewhere, with a guard wherever it could go wrong.
    pub fn recompute(&mut self, value: Value) {
        let op = self.nest.op(value).clone();
        if op.operands().is_empty() || self.is_computed(value) {
            return;
        }
        op.operands().into_iter().for_each(|operand| self.recompute(operand));
        let trouble = match op {
            Op::Binary(op @ (Binary::Add | Binary::Mul), a, b) => Some(self.overflows(op, a, b)),
            Op::Binary(Binary::Div | Binary::Rem, _, by) => {
                Some(self.compare(Compare::Equal, by, 0))
            }
            _ => None,
        };
        trouble.into_iter().for_each(|trouble| self.rule_out(trouble));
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

    pub fn check(&mut self, condition: Value, fault: Fault) {
        let known = self.nest.integer(condition) == Some(1)
            || self.scopes().any(|scope| scope.checked.contains(&condition));
        if !known {
            self.current.checked.insert(condition);
            self.push(Stmt::Check(condition, fault));
        }
    }

    pub fn variable(&mut self, name: &str, ty: Scalar, at: Location) -> VarId {
        self.nest.variables.alloc(Variable { name: name.to_owned(), ty, home: Home::Private, at })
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

    /// Keeps the next store of an element's own value from being left out.
    pub fn forget_elements(&mut self) {
        self.forget(|cell| matches!(cell, Cell::Element(..)));
    }

    pub fn read(&mut self, variable: VarId) -> Value {
        let ty = self.nest.variables[variable].ty;
        self.contents(Cell::Variable(variable), Op::Read(variable), ty)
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
