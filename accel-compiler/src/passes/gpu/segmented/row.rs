//! The elements that a shared loop's iterations touch in turn.

use super::loops::Shareable;
use crate::analysis::dependence::distance::Subscript;
use crate::ir::prelude::*;

/// The element that an iteration touches, by its number. Equal ones in two loops belong to one thread.
#[derive(Clone, PartialEq)]
pub struct Row {
    pub array: ArrayId,
    first: Polynomial,
    step: Polynomial,
}

impl Row {
    pub fn of(nest: &Nest, each: &Shareable, access: &Access) -> Option<Self> {
        let [(_, range)] = each.axes[..] else { return None };
        let Subscript { base, mut steps } = Subscript::of(nest, access.index, &[&each.whole])?;
        let step = steps.pop().filter(|step| step.as_constant() != Some(0))?;
        let first = base.plus(&step.times(&Polynomial::modular(nest, range.start)?)?)?;
        let is_steady = |atom: Value| {
            each.repeat.is_none_or(|it| !nest.is_within(nest.values[atom].varies_in, it))
        };
        require(first.atoms().chain(step.atoms()).all(is_steady))?;
        Some(Self { array: access.array, first, step })
    }

    /// Whether the loops touch no other element of the array.
    pub fn is_alone(&self, nest: &Nest, loops: &[&Shareable]) -> bool {
        loops.iter().all(|each| {
            let mut all = nest.accesses_to(self.array, &each.body).into_iter();
            all.all(|(access, _)| Self::of(nest, each, access).as_ref() == Some(self))
        })
    }
}
