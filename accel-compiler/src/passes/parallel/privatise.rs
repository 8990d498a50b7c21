//! A variable that each iteration writes before it reads is private, and ends as the last writer left it.

use crate::ir::prelude::*;
use crate::passes::serial::{self, carried};

pub fn privatise(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let (each, name) = (nest.outermost().0, &nest.variables[variable].name);
    require(!defined::read_early(nest, &each.body).contains(&Cell::Variable(variable)))?;

    let mut ir = Copier::new(nest);
    serial::privatise(&mut ir, variable);
    let position = carried(&mut ir, "position", Scalar::Usize);
    let last = carried(&mut ir, name, nest.variables[variable].ty);
    ir.edit(&nest.body, &mut |ir, statement| {
        if let Stmt::Assign(to, value) = *statement
            && to == variable
        {
            let ordinal = ir.ordinal(each);
            ir.update(position, (Add, ordinal, 1));
            ir.update(last, ir.get(value));
        }
        false
    });
    let (key, followers, [wants_greatest, wants_last]) = (position, vec![last], [true; 2]);
    let arg_reduction = ArgReduction { key, position, followers, wants_greatest, wants_last };
    conclude(&mut ir, arg_reduction, &[(variable, last)]);
    Some((ir.into_nest(), Rewrite::LastValue(name.clone())))
}

/// Adds the arg-min reduction. If it has a winner, the host gives the first of each pair the second's value.
pub fn conclude(ir: &mut Copier, arg_reduction: ArgReduction, results: &[(VarId, VarId)]) {
    ir.afterwards(|ir| {
        let has_winner = ir.is_nonzero(arg_reduction.position);
        ir.when(has_winner, |ir| results.iter().for_each(|&(to, from)| ir.update(to, from)));
    });
    ir.nest.arg_reductions.push(arg_reduction);
}
