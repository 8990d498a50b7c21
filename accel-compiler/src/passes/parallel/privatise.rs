//! A variable that each iteration writes before it reads is private, and ends as the last writer left it.

use crate::ir::defined::{self, Cell};
use crate::ir::{ArgReduction, Binary, Copier, Home, Nest, Rewrite, Scalar, Stmt, VarId};
use crate::passes::serial;

pub fn privatise(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let (each, name) = (nest.outermost().0, &nest.variables[variable].name);
    (!defined::read_early(nest, &each.body).contains(&Cell::Variable(variable))).then_some(())?;

    let mut ir = Copier::new(nest);
    serial::privatise(&mut ir, variable);
    let position = carried(&mut ir, "position", Scalar::Usize);
    let last = carried(&mut ir, name, nest.variables[variable].ty);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Stmt::Assign(to, value) = *statement
            && to == variable
        {
            let (ordinal, value) = (ir.ordinal(each), ir.get(value));
            let number = ir.with(Binary::Add, ordinal, 1);
            ir.assign(position, number);
            ir.assign(last, value);
        }
        false
    });
    let arg_reduction = ArgReduction {
        key: position,
        position,
        followers: vec![last],
        wants_greatest: true,
        wants_last: true,
    };
    conclude(&mut ir, arg_reduction, &[(variable, last)]);
    Some((ir.into_nest(), Rewrite::LastValue(name.clone())))
}

pub fn carried(ir: &mut Copier, name: &str, ty: Scalar) -> VarId {
    let variable = ir.private(name, ty);
    ir.nest.variables[variable].home = Home::Carried;
    variable
}

/// Adds the arg-min reduction. If it has a winner, the host gives the first of each pair the second's value.
pub fn conclude(ir: &mut Copier, arg_reduction: ArgReduction, results: &[(VarId, VarId)]) {
    ir.afterwards(|ir| {
        let position = ir.read(arg_reduction.position);
        let has_winner = ir.is_nonzero(position);
        ir.when(has_winner, |ir| {
            for &(variable, member) in results {
                let value = ir.read(member);
                ir.assign(variable, value);
            }
        });
    });
    ir.nest.arg_reductions.push(arg_reduction);
}
