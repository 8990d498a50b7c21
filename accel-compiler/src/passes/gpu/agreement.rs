//! How closely a sound GPU's results must match those of rayon's code, for the runtime's spot check.
//!
//! A last digit that differs can grow into any difference, by cancelling or by deciding a branch. So each
//! result is held only to what follows from the operations that lead to it.

use crate::ir::defined::{self, Cell};
use crate::ir::{
    Agreement, ArrayId, Binary, Code, Const, Floats, Home, Kernel, Math, Nest, Op, Operator,
    Reduction, Stmt, Storage, Unary, Value, VarId, edit_blocks, number, statements,
};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// How far a value may be from rayon's, beyond the sign and payload of a NaN.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Drift {
    #[default]
    None,
    SignOfZero,
    LastDigits,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Value(Value),
    Variable(VarId),
    Array(ArrayId),
}

struct Agreements<'k> {
    kernel: &'k Kernel,
    drifts: HashMap<Holder, Drift>,
    /// Whether a value that drifts decides a branch, a bound or an index.
    is_steered: bool,
    is_plain_sum: bool,
    /// What may come from a variable that was never set, as the field of a `None` does.
    unset: HashSet<Holder>,
}

pub fn of(kernel: &Kernel) -> BTreeMap<Cell, Agreement> {
    let found = Agreements::new(kernel);
    let arrays = kernel
        .nest
        .host_arrays()
        .map(|array| (Cell::Array(array), found.agreement(Holder::Array(array))));
    let totals = kernel
        .reductions()
        .iter()
        .map(|total| (Cell::Variable(total.variable), found.of_total(total)));
    arrays.chain(totals).collect()
}

impl<'k> Agreements<'k> {
    fn new(kernel: &'k Kernel) -> Self {
        let (nest, all) = (&kernel.nest, statements(&kernel.nest.body));
        let shared = kernel.schedule.segments.iter().flat_map(|segment| segment.exchanged());
        let segmented = kernel.schedule.segmented.as_deref();
        let in_segments =
            segmented.iter().flat_map(|form| form.loops()).flat_map(|each| &each.accumulators);
        let holders = |variable| match segmented.and_then(|form| form.promoted.get(&variable)) {
            Some(&array) => vec![Holder::Array(array)],
            None if (number(variable) as usize) < nest.variables.len() => {
                vec![Holder::Variable(variable)]
            }
            // The segmented form made it, and does not say from what.
            None => private_floats(nest),
        };
        let reordered: Vec<Reduction> = shared
            .chain(in_segments.copied())
            .chain(
                kernel.reductions().iter().chain(kernel.schedule.cpu.split_accumulators()).copied(),
            )
            .filter(|found| found.ty.is_float())
            .collect();
        let drift = |found: &Reduction| match found.operator {
            Operator::Plain(Binary::Min | Binary::Max)
            | Operator::Least
            | Operator::Greatest
            | Operator::Arg(_) => Drift::SignOfZero,
            _ => Drift::Any,
        };
        let is_sum = |found: &Reduction| found.operator == Operator::Plain(Binary::Add);
        let unset =
            defined::read_early(nest, &nest.body).into_iter().filter_map(|cell| match cell {
                Cell::Variable(id) => {
                    (nest.variables[id].home == Home::Private).then_some(Holder::Variable(id))
                }
                Cell::Array(id) => Some(Holder::Array(id)),
            });
        let mut drifts = HashMap::<_, Drift>::new();
        for found in &reordered {
            for holder in holders(found.variable) {
                let known = drifts.entry(holder).or_default();
                *known = drift(found).max(*known);
            }
        }
        let mut own = Self {
            kernel,
            unset: unset.collect(),
            drifts,
            is_steered: false,
            is_plain_sum: reordered.iter().all(is_sum) && only_adds_products(nest),
        };
        while all.iter().filter(|statement| own.spread(statement)).count() > 0 {}
        own.is_steered = all.iter().any(|statement| {
            let deciding = match nest.access(statement) {
                Some((access, _)) => vec![access.index],
                None if matches!(statement, Stmt::If { .. } | Stmt::For(_)) => statement.uses(),
                None => Vec::new(),
            };
            deciding.into_iter().any(|value| own.drift(Holder::Value(value)) != Drift::None)
        });
        own
    }

    fn of_total(&self, reduction: &Reduction) -> Agreement {
        match self.kernel.nest.magnitudes.contains(&reduction.variable) {
            true => Agreement::None,
            false => self.agreement(Holder::Variable(reduction.variable)),
        }
    }

    fn agreement(&self, holder: Holder) -> Agreement {
        // The user never sees an unset value, so none reaches a plain array.
        let captures = &self.kernel.captures;
        let is_plain = matches!(holder, Holder::Array(array) if captures.arrays.get(array).is_some() && !captures.is_coded(array));
        match self.drift(holder) {
            _ if !is_plain && self.unset.contains(&holder) => Agreement::None,
            // A false `independent` is not the driver's fault.
            _ if self.is_steered || self.kernel.remarks.vouched.is_some() => Agreement::None,
            Drift::None | Drift::SignOfZero => Agreement::Bits,
            Drift::LastDigits => Agreement::Digits,
            Drift::Any if self.is_plain_sum => Agreement::Sum,
            Drift::Any => Agreement::None,
        }
    }

    fn drift(&self, holder: Holder) -> Drift {
        self.drifts.get(&holder).copied().unwrap_or_default()
    }

    /// Whether the statement adds to what was known.
    fn spread(&mut self, statement: &Stmt) -> bool {
        let (holder, sources) = match *statement {
            Stmt::Let(value) => (
                Holder::Value(value),
                match self.kernel.nest.op(value) {
                    &Op::Read(variable) => vec![Holder::Variable(variable)],
                    Op::Load(from) => vec![Holder::Array(from.array)],
                    op => op.operands().into_iter().map(Holder::Value).collect(),
                },
            ),
            Stmt::Assign(to, value) => (Holder::Variable(to), vec![Holder::Value(value)]),
            Stmt::Store(ref to, value) => (Holder::Array(to.array), vec![Holder::Value(value)]),
            _ => return false,
        };
        let inherited = sources.iter().map(|&source| self.drift(source)).max().unwrap_or_default();
        let drift = match holder {
            Holder::Value(value) => self.of_definition(value, inherited),
            _ => inherited,
        };
        let is_unset = sources.iter().any(|source| self.unset.contains(source));
        let known = self.drifts.entry(holder).or_default();
        let has_grown = std::mem::replace(known, drift.max(*known)) < drift;
        is_unset && self.unset.insert(holder) || has_grown
    }

    /// `inherited` is the most that any of its sources drifts.
    fn of_definition(&self, value: Value, inherited: Drift) -> Drift {
        let nest = &self.kernel.nest;
        let (op, is_float) = (nest.op(value), nest.ty(value).is_float());
        let may_be_new_nan = |operand| {
            nest.ty(operand).is_float()
                && !matches!(nest.op(operand), Op::Load(_) | Op::Input(_) | Op::Const(_))
        };
        let is_nonzero =
            |side| nest.constant(side).and_then(Const::float).is_some_and(|k| k != 0.0);
        let is_fast = self.kernel.origin.floats == Floats::Fast && is_float;
        match *op {
            Op::Binary(..) | Op::Math(..) if is_fast || nest.fusible.contains(&value) => Drift::Any,
            Op::Bitcast(of) if may_be_new_nan(of) => Drift::Any,
            Op::Math(Math::Copysign, ref operands) if may_be_new_nan(operands[1]) => Drift::Any,
            Op::Binary(Binary::Min | Binary::Max, a, b) if is_float => {
                let may_tie = !is_nonzero(a) && !is_nonzero(b);
                inherited.max(if may_tie { Drift::SignOfZero } else { Drift::None })
            }
            Op::Math(Math::Signum | Math::Atan2 | Math::Powi | Math::Powf, _) | Op::Bitcast(_)
                if inherited != Drift::None =>
            {
                Drift::Any
            }
            Op::Math(function, _) if !function.keeps_bits() && inherited <= Drift::SignOfZero => {
                Drift::LastDigits
            }
            Op::Binary(Binary::Div, _, by)
                if self.drift(Holder::Value(by)) == Drift::SignOfZero =>
            {
                Drift::Any
            }
            // These keep a relative error small.
            Op::Binary(Binary::Mul | Binary::Div, ..)
            | Op::Unary(Unary::Neg, _)
            | Op::Math(Math::Abs | Math::Sqrt, _)
            | Op::Cast(_)
            | Op::Select(..)
                if is_float =>
            {
                inherited
            }
            _ if !is_float && inherited == Drift::SignOfZero => Drift::None,
            // A sum may cancel, and a variable may gather an error on each trip of a loop.
            _ if inherited == Drift::LastDigits => Drift::Any,
            _ => inherited,
        }
    }
}

fn private_floats(nest: &Nest) -> Vec<Holder> {
    let written = nest.body.walk().filter_map(Stmt::as_write);
    let own = written.filter(|&(cell, value)| nest.is_private(cell) && nest.ty(value).is_float());
    let holder = |(cell, _)| match cell {
        Cell::Variable(id) => Holder::Variable(id),
        Cell::Array(id) => Holder::Array(id),
    };
    own.map(holder).collect()
}

/// Whether floats of one type are only added and multiplied, and none is negative unless an argument is.
fn only_adds_products(nest: &Nest) -> bool {
    let mut body = nest.body.clone();
    edit_blocks(&mut body, &mut |block| {
        block.retain(|s| !matches!(s, Stmt::Assign(to, _) if nest.magnitudes.contains(to)));
    });
    nest.prune(&mut body);
    let is_float = |value: Value| nest.ty(value).is_float();
    let is_negative = |constant: &Const| constant.float().is_some_and(|k| k < 0.0);
    let mut values = BTreeSet::new();
    for statement in statements(&body) {
        values.extend(statement.uses());
        if let Stmt::Let(value) = *statement {
            values.extend(nest.op(value).operands().into_iter().chain([value]));
        }
    }
    let types: Vec<_> = values.iter().filter(|&&v| is_float(v)).map(|&v| nest.ty(v)).collect();
    let is_plain = |&value: &Value| match nest.op(value) {
        op if !is_float(value) => !op.operands().into_iter().any(is_float),
        Op::Const(constant) => !is_negative(constant),
        Op::Load(from) => match &nest.arrays[from.array].storage {
            Storage::Table(table) => !table.iter().any(is_negative),
            _ => true,
        },
        &Op::Cast(from) => !nest.ty(from).is_signed(),
        Op::Input(_) | Op::Read(_) | Op::Select(..) => true,
        op => matches!(op, Op::Binary(Binary::Add | Binary::Mul, ..) | Op::Math(Math::MulAdd, _)),
    };
    types.iter().all(|&ty| ty == types[0]) && values.iter().all(is_plain)
}
