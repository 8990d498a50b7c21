//! Whether all that a block does with a variable, or with an array's elements, is to accumulate.

use crate::ir::prelude::*;
use std::collections::HashSet;

/// Why a variable is no reduction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// An iteration uses what an earlier one left.
    Carried,
    /// It ends with the value that the last iteration gave it.
    Overwritten,
    CheckedProduct,
}

pub struct Updates {
    pub operator: Operator,
    pub checks: Vec<CheckedTerm>,
    /// Comparisons, each with a term that is taken where it fails. A NaN wipes out all before it.
    pub wiping: Vec<(Value, Value)>,
}

pub fn updates(nest: &Nest, block: &[Stmt], cell: Cell) -> Result<Updates, Refusal> {
    let (index, tainted, current, operator, checks, wiping) = Default::default();
    let mut search = Search { nest, cell, index, tainted, current, operator, checks, wiping };
    search.block(block)?;
    let ty = match cell {
        Cell::Variable(variable) => nest.variables[variable].ty,
        Cell::Array(array) => nest.arrays[array].element,
    };
    // With no operator it is assigned only itself, and any would do.
    let any = Operator::Plain(if ty == Scalar::Bool { Or } else { Add });
    let Search { operator, checks, wiping, .. } = search;
    Ok(Updates { operator: operator.unwrap_or(any), checks, wiping })
}

/// The overflow check of `variable op term`.
pub struct CheckedTerm {
    pub condition: Value,
    pub op: Binary,
    pub term: Value,
    /// Of the element, in an array.
    pub index: Option<Value>,
}

struct Search<'n> {
    nest: &'n Nest,
    cell: Cell,
    /// In an array, the element that was loaded last. It counts as the variable.
    index: Option<Value>,
    /// The values that depend on the variable.
    tainted: HashSet<Value>,
    /// Its reads since it was last assigned.
    current: HashSet<Value>,
    operator: Option<Operator>,
    checks: Vec<CheckedTerm>,
    wiping: Vec<(Value, Value)>,
}

impl Search<'_> {
    fn block(&mut self, block: &[Stmt]) -> Result<(), Refusal> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Stmt) -> Result<(), Refusal> {
        let is_tainted = statement.uses().iter().any(|value| self.tainted.contains(value));
        match *statement {
            Stmt::Let(value) => return self.note(value),
            Stmt::Store(ref to, _) if self.tainted.contains(&to.index) => {
                return Err(Refusal::Carried);
            }
            _ if let Some((index, value)) = self.write(statement) => {
                let accumulates = match self.nest.integer(value) {
                    Some(bit) if self.nest.ty(value) == Scalar::Bool => {
                        self.uses(Operator::Plain(if bit == 1 { Or } else { And }))
                    }
                    _ if is_tainted && index != self.index => Err(Refusal::Carried),
                    _ if is_tainted => self.accumulates(value),
                    _ => Err(Refusal::Overwritten),
                };
                self.current.clear();
                return accumulates;
            }
            Stmt::Check(condition, Fault::Overflow) if is_tainted => {
                return self.checked(condition);
            }
            Stmt::If { condition, ref then, ref otherwise } if is_tainted => {
                let effects = |block| effects(self.nest, block);
                let (truth, write) = match (&*effects(then), &*effects(otherwise)) {
                    ([only], []) => (true, self.write(only)),
                    ([], [only]) => (false, self.write(only)),
                    _ => return Err(Refusal::Carried),
                };
                let (_, taken) =
                    write.filter(|write| write.0 == self.index).ok_or(Refusal::Carried)?;
                let kept = self.extreme(condition, truth, taken)?;
                let is_current = self.current.contains(&kept);
                self.current.clear();
                return if is_current { Ok(()) } else { Err(Refusal::Carried) };
            }
            _ if is_tainted => return Err(Refusal::Carried),
            Stmt::For(_) | Stmt::Loop(..) if self.is_used_in(statement) => self.current.clear(),
            _ => {}
        }
        statement.blocks().into_iter().try_for_each(|inner| self.block(inner))
    }

    fn is_used_in(&self, statement: &Stmt) -> bool {
        let block = statement.as_block();
        match self.cell {
            Cell::Variable(variable) => self.nest.variables_in(block).contains(&variable),
            Cell::Array(array) => !self.nest.accesses_to(array, block).is_empty(),
        }
    }

    /// The index and the value, if the statement writes the cell.
    fn write(&self, statement: &Stmt) -> Option<(Option<Value>, Value)> {
        let (_, value) = statement.as_write().filter(|it| it.0 == self.cell)?;
        Some((self.nest.access(statement).map(|(to, _)| to.index), value))
    }

    fn note(&mut self, value: Value) -> Result<(), Refusal> {
        let op = self.nest.op(value);
        if let Op::Load(from) = op
            && Cell::Array(from.array) == self.cell
            && !self.tainted.contains(&from.index)
        {
            if self.index.replace(from.index) != Some(from.index) {
                self.current.clear();
            }
            self.current.insert(value);
            self.tainted.insert(value);
            return Ok(());
        }
        if matches!(op, Op::Read(_)) && op.cell() == Some(self.cell) {
            self.current.insert(value);
        } else if !op.operands().iter().any(|operand| self.tainted.contains(operand)) {
            return Ok(());
        }
        self.tainted.insert(value);
        if let Op::Load(_) = op { Err(Refusal::Carried) } else { Ok(()) }
    }

    fn uses(&mut self, operator: Operator) -> Result<(), Refusal> {
        (*self.operator.get_or_insert(operator) == operator).then_some(()).ok_or(Refusal::Carried)
    }

    /// Of the operands of `op`, the one that carries the variable and the term.
    fn sides(&self, op: Binary, a: Value, b: Value) -> Result<(Value, Value), Refusal> {
        match (self.tainted.contains(&a), self.tainted.contains(&b)) {
            (true, false) => Ok((a, b)),
            (false, true) if op != Sub => Ok((b, a)),
            _ => Err(Refusal::Carried),
        }
    }

    /// Succeeds if `value` is the variable's current value, combined with any number of terms.
    fn accumulates(&mut self, value: Value) -> Result<(), Refusal> {
        match *self.nest.op(value) {
            _ if self.current.contains(&value) => Ok(()),
            // A thread that starts from 1 ends with the product of the reciprocals.
            Op::Binary(Div, a, b)
                if self.nest.ty(a).is_float()
                    && self.index.is_none()
                    && !self.tainted.contains(&b) =>
            {
                self.uses(Operator::Plain(Mul)).and_then(|()| self.accumulates(a))
            }
            Op::Binary(Div | Rem | Shl | Shr, ..) => Err(Refusal::Carried),
            Op::Binary(op, a, b) => {
                self.uses(Operator::Plain(if op == Sub { Add } else { op }))?;
                self.accumulates(self.sides(op, a, b)?.0)
            }
            Op::Select(condition, a, b) if !self.tainted.contains(&condition) => {
                self.accumulates(a).and_then(|()| self.accumulates(b))
            }
            Op::Select(condition, a, b) => {
                let (kept, taken) = self.sides(Max, a, b)?;
                let compared = self.extreme(condition, taken == a, taken)?;
                if compared == kept { self.accumulates(kept) } else { Err(Refusal::Carried) }
            }
            _ => Err(Refusal::Carried),
        }
    }

    /// Reads "take `taken` where `condition` has this truth" as a minimum or maximum, and gives what
    /// it is compared with.
    fn extreme(&mut self, condition: Value, truth: bool, taken: Value) -> Result<Value, Refusal> {
        if let Op::Unary(Unary::Not, opposite) = *self.nest.op(condition) {
            return self.extreme(opposite, !truth, taken);
        }
        let Op::Compare(Less | LessEqual, low, high) = *self.nest.op(condition) else {
            return Err(Refusal::Carried);
        };
        let (kept, term) = self.sides(Max, low, high)?;
        let is_float = self.nest.ty(term).is_float();
        // With no NaN among the terms this is `min` or `max`, which replace a NaN they start from.
        self.wiping.extend((is_float && !truth).then_some((condition, term)));
        let operator = match (is_float && truth, (term == high) == truth) {
            _ if term != taken => return Err(Refusal::Carried),
            (true, true) => Operator::Greatest,
            (true, false) => Operator::Least,
            (false, true) => Operator::Plain(Max),
            (false, false) => Operator::Plain(Min),
        };
        self.uses(operator).map(|()| kept)
    }

    fn checked(&mut self, condition: Value) -> Result<(), Refusal> {
        let Op::Unary(Unary::Not, overflows) = *self.nest.op(condition) else {
            return Err(Refusal::Carried);
        };
        let Op::Overflows(op, a, b) = *self.nest.op(overflows) else {
            return Err(Refusal::Carried);
        };
        if op == Mul {
            return Err(Refusal::CheckedProduct);
        }
        let (sum, term) = self.sides(op, a, b)?;
        self.checks.push(CheckedTerm { condition, op, term, index: self.index });
        self.uses(Operator::Plain(Add)).and_then(|()| self.accumulates(sum))
    }
}

/// What a block does, beyond computing values.
fn effects<'b>(nest: &Nest, block: &'b [Stmt]) -> Vec<&'b Stmt> {
    block.iter().filter(|it| it.as_let().is_none_or(|it| nest.op(it).cell().is_some())).collect()
}
