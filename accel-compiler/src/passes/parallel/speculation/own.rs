//! The element that an iteration has to itself.

use crate::ir::prelude::*;

/// The index of all stores to an array, which moves by one element an iteration.
#[derive(Clone, Copy)]
pub struct Own {
    pub array: ArrayId,
    pub index: Value,
    pub rises: bool,
}

impl Own {
    pub fn of(nest: &Nest, array: ArrayId) -> Option<Self> {
        let each = nest.outermost().0;
        let mut indices = each.body.stores().filter(|to| to.array == array).map(|to| to.index);
        let index = indices.next().filter(|&first| indices.all(|other| other == first))?;
        let is_inner = |part| part != each.index && nest.op(part).is_unknown();
        require(nest.is_speculable(index) && !nest.parts(index).any(is_inner))?;
        let stride = nest.stride(index, each.index).filter(|stride| stride.abs() == 1)?;
        (nest.ty(index) == Scalar::Usize).then_some(Self { array, index, rises: stride == 1 })
    }

    pub fn is_loaded_by_others(self, nest: &Nest) -> bool {
        nest.accesses_to(self.array, &nest.body).iter().any(|(at, _)| at.index != self.index)
    }

    /// The first iteration's index. It leaves the loop's counter to be set again.
    pub fn first(self, ir: &mut Copier, each: &For) -> Value {
        let start = ir.get(each.range.start);
        ir.recompute(start);
        ir.set(each.index, start);
        ir.copy_value(self.index)
    }
}
