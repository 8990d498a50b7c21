//! How many iterations lie between two accesses to one element.

use crate::ir::{ArrayId, For, Nest, Polynomial, Value};

/// An index as a base, and a step for the counter of each of some loops. It is right modulo 2^64.
#[derive(Clone, PartialEq)]
pub struct Subscript {
    pub base: Polynomial,
    pub steps: Vec<Polynomial>,
}

impl Subscript {
    /// `None` if anything else in the index varies within the first of the loops.
    pub fn of(nest: &Nest, index: Value, loops: &[&For]) -> Option<Self> {
        let varies = |atom: Value| nest.is_within(nest.values[atom].varies_in, loops[0].label);
        let mut parts = Polynomial::modular(nest, index)?.coefficients(varies);
        let mut part = |atoms: &[Value]| parts.remove(atoms).unwrap_or(Polynomial::constant(0));
        let found =
            Self { base: part(&[]), steps: loops.iter().map(|each| part(&[each.index])).collect() };
        parts.is_empty().then_some(found)
    }

    /// The step of the innermost loop, if it is a constant that cannot take an index round 2^64.
    pub fn stride(&self) -> Option<i128> {
        self.steps.last()?.as_constant().filter(|stride| (1..1 << 20).contains(&stride.abs()))
    }
}

/// The one element of the array that each iteration touches, if no other iteration does.
pub fn own_element(nest: &Nest, each: &For, array: ArrayId) -> Option<Subscript> {
    let accesses = nest.accesses_to(array, &each.body);
    let mut all = accesses.iter().map(|(access, _)| Subscript::of(nest, access.index, &[each]));
    let first = all.next()?.filter(|first| first.stride().is_some())?;
    all.all(|other| other.as_ref() == Some(&first)).then_some(first)
}
