//! Specialises a nest for what is known when each of its iterations begins.

use super::{Compare, Copier, Home, Nest, Op, Stmt, Value, VarId, statements};
use std::collections::HashMap;

/// What the variables are known to hold.
type Known = HashMap<VarId, Value>;

impl Nest {
    /// The nest whose iterations all begin with the flag as `truth`.
    pub fn assuming(&self, flag: VarId, truth: bool) -> Self {
        self.specialised(&[(flag, truth)], &[])
    }

    /// The nest for the iterations whose counter is above the point, or else below it.
    pub fn beside(&self, point: Value, is_after: bool) -> Self {
        let index = self.outermost().0.index;
        let (rising, falling) = if is_after {
            ([point, index], [index, point])
        } else {
            ([index, point], [point, index])
        };
        let answers =
            self.needed(&self.body).into_iter().filter_map(|value| match *self.op(value) {
                Op::Compare(op, a, b) if [a, b] == rising => Some((value, op != Compare::Equal)),
                Op::Compare(_, a, b) if [a, b] == falling => Some((value, false)),
                _ => None,
            });
        self.specialised(&[], &answers.collect::<Vec<_>>())
    }

    /// It leaves out the arms that cannot run.
    fn specialised(&self, flags: &[(VarId, bool)], answers: &[(Value, bool)]) -> Self {
        let ((each, prelude), mut ir) = (self.outermost(), Copier::new(self));
        ir.copy(prelude);
        ir.loop_like(each, each.range, |ir, index| {
            ir.set(each.index, index);
            let mut known =
                flags.iter().map(|&(flag, truth)| (flag, ir.constant(truth.into()))).collect();
            Given { nest: self, flags, answers }.forward(ir, &each.body, &mut known);
        });
        ir.into_nest()
    }
}

struct Given<'a> {
    nest: &'a Nest,
    flags: &'a [(VarId, bool)],
    answers: &'a [(Value, bool)],
}

impl Given<'_> {
    /// Other variables are read afresh, so that each update of a reduction stands alone.
    fn follows(&self, variable: VarId) -> bool {
        self.nest.variables[variable].home == Home::Private
            || self.flags.iter().any(|flag| flag.0 == variable)
    }

    fn forward(&self, ir: &mut Copier, block: &[Stmt], known: &mut Known) {
        for statement in block {
            match *statement {
                Stmt::Let(value)
                    if let Op::Read(variable) = self.nest.op(value)
                        && let Some(&held) = known.get(variable) =>
                {
                    ir.set(value, held)
                }
                Stmt::Let(value)
                    if let Some(answer) = self.answers.iter().find(|answer| answer.0 == value) =>
                {
                    let truth = ir.constant(answer.1.into());
                    ir.set(value, truth);
                }
                Stmt::If { condition, ref then, ref otherwise }
                    if let Some(truth) = ir.nest.integer(ir.get(condition)) =>
                {
                    self.forward(ir, if truth == 0 { otherwise } else { then }, known)
                }
                Stmt::Assign(to, value) if self.follows(to) => {
                    known.insert(to, ir.get(value));
                    ir.copy(std::slice::from_ref(statement));
                }
                _ => self.forward_inside(ir, statement, known),
            }
        }
    }

    fn forward_inside(&self, ir: &mut Copier, statement: &Stmt, known: &mut Known) {
        let on_entry = known.clone();
        for inner in statements(std::slice::from_ref(statement)) {
            if let Stmt::Assign(to, value) = *inner
                && self.nest.constant(value).is_none_or(|_| known.get(&to) != Some(&value))
            {
                known.remove(&to);
            }
        }
        // A loop's later trips find what it has assigned.
        let is_loop = matches!(statement, Stmt::For(_) | Stmt::Loop(..));
        let (blocks, inside) = (statement.blocks(), if is_loop { known } else { &on_entry });
        ir.statement(statement, &mut |ir, inner| {
            let starts =
                |block: &&&Vec<Stmt>| block.first().is_some_and(|first| std::ptr::eq(first, inner));
            if let Some(block) = blocks.iter().find(starts) {
                self.forward(ir, block, &mut inside.clone());
            }
            true
        });
    }
}
