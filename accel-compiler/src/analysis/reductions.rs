//! Finds the variables that a nest only accumulates into.
//!
//! Each thread runs the body unchanged on a copy that starts at the operator's identity. That is
//! right if every assignment combines the variable's current value with something that does not
//! depend on it, and nothing else looks at it.

use crate::ir::{
    Binary, Block, Builder, Compare, Const, Fault, Home, Nest, Op, Scalar, Stmt, Unary, Value,
    VarId, edit_blocks,
};
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    /// `Add`, `Mul`, `And`, `Or`, `Xor`, `Min` or `Max`.
    Plain(Binary),
    /// Of floats by `<` and `>`, which keep a NaN that they start from.
    Least,
    Greatest,
    /// A sum of unsigned integers that stops at the greatest.
    Saturating,
    /// A member of the nest's contest.
    Contest,
}

#[derive(Clone, Copy, Debug)]
pub struct Reduction {
    pub variable: VarId,
    pub ty: Scalar,
    pub operator: Operator,
    /// Set if this adds up the sizes of the terms of an overflow-checked sum.
    pub tally: Option<Tally>,
}

/// A checked sum panics if any prefix overflows, which the sizes of its terms can rule out.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub of: VarId,
    pub rises: bool,
    pub falls: bool,
}

/// Why a variable is no reduction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Refusal {
    /// An iteration uses what an earlier one left.
    Carried,
    /// It ends with the value that the last iteration gave it.
    Overwritten,
    CheckedProduct,
}

impl Operator {
    pub fn identity(self, ty: Scalar) -> Const {
        match self {
            Self::Plain(Binary::Add) if ty.is_float() => Const::rounding(ty, -0.0),
            Self::Plain(Binary::Min | Binary::Max) if ty.is_float() => {
                Const::rounding(ty, f64::NAN)
            }
            Self::Least => Const::rounding(ty, f64::INFINITY),
            Self::Greatest => Const::rounding(ty, f64::NEG_INFINITY),
            Self::Plain(Binary::Min) => Const::wrapping(ty, ty.greatest()),
            Self::Plain(Binary::Max) => Const::wrapping(ty, ty.least()),
            Self::Plain(Binary::Mul) => Const::small(ty, 1),
            Self::Plain(Binary::And) => Const::wrapping(ty, -1),
            Self::Plain(_) | Self::Saturating | Self::Contest => Const::small(ty, 0),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain(Binary::Min) | Self::Least => "minimum",
            Self::Plain(Binary::Max) | Self::Greatest => "maximum",
            Self::Plain(Binary::Mul) => "product",
            Self::Plain(Binary::And) => "and",
            Self::Plain(Binary::Or) => "or",
            Self::Plain(Binary::Xor) => "xor",
            Self::Contest => "best by key",
            Self::Plain(_) | Self::Saturating => "sum",
        }
    }
}

/// The reductions, with their overflow checks turned into tallies, or a variable that is none.
pub fn find(nest: &mut Nest) -> Result<Vec<Reduction>, (VarId, Refusal)> {
    let mut shared = nest.variables_in(&nest.body);
    shared.retain(|&variable| nest.variables[variable].home != Home::Private);
    let mut reductions = Vec::new();
    for variable in shared {
        if nest.contest.as_ref().is_some_and(|c| {
            [c.key, c.position].contains(&variable) || c.followers.contains(&variable)
        }) {
            reductions.push(Reduction {
                variable,
                ty: nest.variables[variable].ty,
                operator: Operator::Contest,
                tally: None,
            });
            continue;
        }
        let mut search = Search {
            nest,
            variable,
            tainted: HashSet::new(),
            current: HashSet::new(),
            operator: None,
            checks: Vec::new(),
            wiping: Vec::new(),
        };
        search.block(&nest.body).map_err(|refusal| (variable, refusal))?;
        let (Search { operator, checks, wiping, .. }, ty) = (search, nest.variables[variable].ty);
        if !wiping.is_empty() {
            doubt_nan(nest, &wiping);
        }
        // With no operator it is assigned only itself, and any would do.
        let operator = operator.unwrap_or(Operator::Plain(if ty == Scalar::Bool {
            Binary::Or
        } else {
            Binary::Add
        }));
        reductions.push(Reduction { variable, ty, operator, tally: None });
        if !checks.is_empty() {
            reductions.push(tally(nest, variable, &checks));
        }
    }
    Ok(reductions)
}

/// The overflow check of `variable op term`.
struct CheckedTerm {
    condition: Value,
    op: Binary,
    term: Value,
}

struct Search<'n> {
    nest: &'n Nest,
    variable: VarId,
    /// The values that depend on the variable.
    tainted: HashSet<Value>,
    /// Its reads since it was last assigned.
    current: HashSet<Value>,
    operator: Option<Operator>,
    checks: Vec<CheckedTerm>,
    /// Comparisons, each with a term that is taken where it fails. A NaN wipes out all before it.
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
            Stmt::Assign(variable, value) if variable == self.variable => {
                let accumulates = match self.nest.integer(value) {
                    Some(1) if self.nest.ty(value) == Scalar::Bool => {
                        self.uses(Operator::Plain(Binary::Or))
                    }
                    Some(0) if self.nest.ty(value) == Scalar::Bool => {
                        self.uses(Operator::Plain(Binary::And))
                    }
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
                let (truth, taken) = match (&*effects(then), &*effects(otherwise)) {
                    (&[&Stmt::Assign(to, taken)], []) if to == self.variable => (true, taken),
                    ([], &[&Stmt::Assign(to, taken)]) if to == self.variable => (false, taken),
                    _ => return Err(Refusal::Carried),
                };
                let kept = self.extreme(condition, truth, taken)?;
                let is_current = self.current.contains(&kept);
                self.current.clear();
                return if is_current { Ok(()) } else { Err(Refusal::Carried) };
            }
            _ if is_tainted => return Err(Refusal::Carried),
            Stmt::For(_) | Stmt::Loop(..)
                if self
                    .nest
                    .variables_in(std::slice::from_ref(statement))
                    .contains(&self.variable) =>
            {
                self.current.clear()
            }
            _ => {}
        }
        statement.blocks().into_iter().try_for_each(|inner| self.block(inner))
    }

    fn note(&mut self, value: Value) -> Result<(), Refusal> {
        let op = self.nest.op(value);
        if *op == Op::Read(self.variable) {
            self.current.insert(value);
        } else if !op.operands().iter().any(|operand| self.tainted.contains(operand)) {
            return Ok(());
        }
        self.tainted.insert(value);
        if let Op::Load(_) = op { Err(Refusal::Carried) } else { Ok(()) }
    }

    fn uses(&mut self, operator: Operator) -> Result<(), Refusal> {
        if *self.operator.get_or_insert(operator) == operator {
            Ok(())
        } else {
            Err(Refusal::Carried)
        }
    }

    /// Of the operands of `op`, the one that carries the variable and the term.
    fn sides(&self, op: Binary, a: Value, b: Value) -> Result<(Value, Value), Refusal> {
        match (self.tainted.contains(&a), self.tainted.contains(&b)) {
            (true, false) => Ok((a, b)),
            (false, true) if op != Binary::Sub => Ok((b, a)),
            _ => Err(Refusal::Carried),
        }
    }

    /// Succeeds if `value` is the variable's current value, combined with any number of terms.
    fn accumulates(&mut self, value: Value) -> Result<(), Refusal> {
        match *self.nest.op(value) {
            Op::Read(_) if self.current.contains(&value) => Ok(()),
            Op::Binary(Binary::Div | Binary::Rem | Binary::Shl | Binary::Shr, ..) => {
                Err(Refusal::Carried)
            }
            Op::Binary(op, a, b) => {
                self.uses(Operator::Plain(if op == Binary::Sub { Binary::Add } else { op }))?;
                self.accumulates(self.sides(op, a, b)?.0)
            }
            Op::Select(condition, a, b) if !self.tainted.contains(&condition) => {
                self.accumulates(a).and_then(|()| self.accumulates(b))
            }
            Op::Select(condition, a, b) => {
                let (kept, taken) = self.sides(Binary::Max, a, b)?;
                let compared = self.extreme(condition, taken == a, taken)?;
                if compared == kept { self.accumulates(kept) } else { Err(Refusal::Carried) }
            }
            _ => Err(Refusal::Carried),
        }
    }

    /// Reads "take `taken` where `condition` has this truth" as a minimum or maximum, and gives what
    /// it is compared with.
    fn extreme(&mut self, condition: Value, truth: bool, taken: Value) -> Result<Value, Refusal> {
        let Op::Compare(Compare::Less | Compare::LessEqual, low, high) = *self.nest.op(condition)
        else {
            return Err(Refusal::Carried);
        };
        let (kept, term) = self.sides(Binary::Max, low, high)?;
        let is_float = self.nest.ty(term).is_float();
        // With no NaN among the terms this is `min` or `max`, which replace a NaN they start from.
        self.wiping.extend((is_float && !truth).then_some((condition, term)));
        let operator = match (is_float && truth, (term == high) == truth) {
            _ if term != taken => return Err(Refusal::Carried),
            (true, true) => Operator::Greatest,
            (true, false) => Operator::Least,
            (false, true) => Operator::Plain(Binary::Max),
            (false, false) => Operator::Plain(Binary::Min),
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
        if op == Binary::Mul {
            return Err(Refusal::CheckedProduct);
        }
        let (sum, term) = self.sides(op, a, b)?;
        self.checks.push(CheckedTerm { condition, op, term });
        self.uses(Operator::Plain(Binary::Add)).and_then(|()| self.accumulates(sum))
    }
}

/// What a block does, beyond computing values.
fn effects<'b>(nest: &Nest, block: &'b [Stmt]) -> Vec<&'b Stmt> {
    let is_effect = |statement: &&Stmt| match **statement {
        Stmt::Let(value) => matches!(nest.op(value), Op::Read(_) | Op::Load(_)),
        _ => true,
    };
    block.iter().filter(is_effect).collect()
}

/// Leaves it to the loop as written if the term of one of these comparisons is NaN.
fn doubt_nan(nest: &mut Nest, wiping: &[(Value, Value)]) {
    let mut body = std::mem::take(&mut nest.body);
    let mut ir = Builder::new(std::mem::take(nest));
    edit_blocks(&mut body, &mut |block| {
        let guard = |statement: Stmt| {
            ir.open();
            if let Stmt::Let(value) = statement
                && let Some(&(_, term)) = wiping.iter().find(|known| known.0 == value)
            {
                let is_number = ir.compare(Compare::Equal, term, term);
                ir.check(is_number, Fault::Doubt);
            }
            ir.push(statement);
            ir.close()
        };
        *block = std::mem::take(block).into_iter().flat_map(guard).collect();
    });
    *nest = ir.finish();
    nest.body = body;
}

fn tally(nest: &mut Nest, of: VarId, checks: &[CheckedTerm]) -> Reduction {
    let mut body = std::mem::take(&mut nest.body);
    let (ty, at) = (nest.variables[of].ty, nest.variables[of].at.clone());
    let mut ir = Builder::new(std::mem::take(nest));
    let variable = ir.variable("tally", ty.unsigned(), at);
    edit_blocks(&mut body, &mut |block| {
        let replace = |statement: Stmt| match statement {
            Stmt::Check(condition, Fault::Overflow)
                if let Some(check) = checks.iter().find(|check| check.condition == condition) =>
            {
                add_size(&mut ir, variable, check.term)
            }
            other => vec![other],
        };
        *block = std::mem::take(block).into_iter().flat_map(replace).collect();
    });
    *nest = ir.finish();
    // From here on it is a reduction like any other, whose total the host wants.
    nest.variables[variable].home = Home::Carried;
    nest.prune(&mut body);
    nest.body = body;
    let has = |op| ty.is_signed() || checks.iter().any(|check| check.op == op);
    let tally = Some(Tally { of, rises: has(Binary::Add), falls: has(Binary::Sub) });
    Reduction { variable, ty: ty.unsigned(), operator: Operator::Saturating, tally }
}

fn add_size(ir: &mut Builder, tally: VarId, term: Value) -> Block {
    ir.open();
    let negated = if ir.ty(term).is_signed() { ir.unary(Unary::Neg, term) } else { term };
    let size = ir.binary(Binary::Max, term, negated);
    let (size, old) = (ir.cast(size, ir.ty(term).unsigned()), ir.read(tally));
    let room = ir.not(old);
    let step = ir.binary(Binary::Min, size, room);
    let new = ir.binary(Binary::Add, old, step);
    ir.assign(tally, new);
    ir.close()
}
