//! A fold into new `Vec`s, which is several loops: one fills them, one folds, and rayon's `reduce` has more.
//!
//! They become the body of a loop with one iteration.

use super::{Flow, Lower, Val};
use crate::diagnostic::advice;
use crate::front::program::Program;
use crate::front::tree::{Expr, Kind};
use crate::ir::capture::{Constructor, Shape};
use crate::ir::{Builder, Nest, Range, Stmt, make_guards};

pub(super) fn is_fold(program: &Program, root: &Expr) -> bool {
    matches!(&*root.kind, Kind::Call(instance, ..) if ["fold", "reduce_parts"].contains(&&*program.krate.name(instance.item)))
}

impl Lower<'_> {
    pub(super) fn is_outputs(&self, val: &Val) -> bool {
        match val {
            Val::Record(parts) => !parts.is_empty() && parts.iter().all(|it| self.is_outputs(it)),
            _ => matches!(val, Val::Output(_)),
        }
    }

    pub(super) fn wrap_sequence(&mut self, nest: &mut Nest) -> Flow<()> {
        let mut body = std::mem::take(&mut nest.body);
        nest.prune(&mut body);
        let (loops, mut prelude): (Vec<_>, Vec<_>) =
            body.into_iter().partition(|it| matches!(it, Stmt::For(_)));
        let is_arithmetic = |statement: &Stmt| match *statement {
            Stmt::Let(value) | Stmt::Check(value, _) => nest.is_arithmetic(value),
            _ => false,
        };
        if loops.len() < 2 || !prelude.iter().all(is_arithmetic) || self.outputs.is_empty() {
            return self.obstacle("it is not one loop of known length", advice::PLAIN_LOOP);
        }
        make_guards(&mut prelude);
        let mut ir = Builder::resume(std::mem::take(nest));
        let (label, range) =
            (ir.region(None, self.at.clone()), Range::until(ir.size(0), ir.size(1)));
        for (other, region) in ir.nest.regions.iter_mut() {
            region.parent = region.parent.or((other != label).then_some(label));
        }
        ir.splice(prelude);
        let index = ir.open_for(label, range);
        ir.splice(loops);
        ir.close_for(label, index, range);
        *nest = Nest { is_sequence: true, ..ir.finish() };
        self.name_types_of_temporaries()
    }

    /// rustc has no other way to tell the type of a `Vec` that is no part of the value.
    fn name_types_of_temporaries(&mut self) -> Flow<()> {
        let value = self.captures.result.clone();
        for (position, (vec, ty)) in self.outputs.all.clone().into_iter().enumerate() {
            if vec.is_some()
                || value.iter().flat_map(Shape::all).any(|it| *it == Shape::Output(position))
            {
                continue;
            }
            let Some(scalar) = ty.scalar() else {
                return self
                    .obstacle("it folds into a `Vec` of more than numbers", advice::PLAIN_DATA);
            };
            let zero =
                format!("<::core::primitive::{scalar} as ::core::default::Default>::default()");
            self.captures.outputs[position].blank =
                Shape::Struct(Constructor::Host(zero.into()), Vec::new());
        }
        Ok(())
    }
}
