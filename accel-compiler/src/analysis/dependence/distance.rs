//! How many iterations lie between two accesses to one element.

use crate::analysis::guards::{Guards, guarded};
use crate::ir::prelude::*;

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
        let mut part = |atoms: &[Value]| parts.remove(atoms).unwrap_or_default();
        let (base, steps) = (part(&[]), loops.iter().map(|each| part(&[each.index])).collect());
        parts.is_empty().then_some(Self { base, steps })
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

/// How many iterations after a store a load comes to the same element.
#[derive(Clone, PartialEq)]
pub enum Lag {
    Never,
    /// The load sees the store if this is positive, and must not if it is negative.
    Exactly(i128),
    /// The load is this many elements ahead of the store, unless that wraps beyond 2^63.
    Ahead(Polynomial),
    Unknown,
}

pub fn lag(nest: &Nest, each: &For, stored: Value, loaded: Value) -> Lag {
    Stored::at(nest, each, stored).lag(nest, Polynomial::modular(nest, loaded).as_ref())
}

/// The index of a store and its stride, if it has one, to be compared with many loads.
pub struct Stored(Option<(Polynomial, i128)>);

impl Stored {
    fn at(nest: &Nest, each: &For, index: Value) -> Self {
        let stride = Subscript::of(nest, index, &[each]).and_then(|it| it.stride());
        Self(Polynomial::modular(nest, index).zip(stride))
    }

    /// The stores among these statements of the outermost loop, with their positions.
    pub fn among<'n>(nest: &Nest, all: &[&'n Stmt]) -> Vec<(usize, &'n Access, Self)> {
        let stores = all.iter().enumerate().filter_map(|(position, statement)| {
            let Stmt::Store(to, _) = statement else { return None };
            Some((position, to, Self::at(nest, nest.outermost().0, to.index)))
        });
        stores.collect()
    }

    /// `loaded` is the load's index modulo 2^64.
    pub fn lag(&self, nest: &Nest, loaded: Option<&Polynomial>) -> Lag {
        let (Some((stored, stride)), Some(loaded)) = (&self.0, loaded) else { return Lag::Unknown };
        let is_natural = |(atoms, factor): (&[Value], i128)| {
            factor > 0 && atoms.iter().all(|&atom| !nest.ty(atom).is_signed())
        };
        match loaded.constant_gap(stored) {
            // A loop with stages has under 2^39 iterations, so this cannot wrap.
            Some(gap) if gap.unsigned_abs() >= 1 << 40 => Lag::Unknown,
            Some(gap) if gap % stride == 0 => Lag::Exactly(-gap / stride),
            Some(_) => Lag::Never,
            None => {
                let ahead = if *stride > 0 { loaded.minus(stored) } else { stored.minus(loaded) };
                ahead.filter(|it| it.terms().all(is_natural)).map_or(Lag::Unknown, Lag::Ahead)
            }
        }
    }
}

/// The iterations of two nested loops from one access to another of the same element, if they are few.
/// It is the only such pair as long as no row reaches into the next.
pub fn vector(first: &Subscript, second: &Subscript) -> Option<[i128; 2]> {
    const FARTHEST: i128 = 8;
    let step = first.stride().filter(|step| step.abs() == 1 && first.steps == second.steps)?;
    let gap = first.base.minus(&second.base)?;
    let candidates = (-FARTHEST..=FARTHEST).filter_map(|rows| {
        let columns = gap.minus(&first.steps[0].scaled(rows)?)?.as_constant()? * step;
        (columns.abs() <= FARTHEST).then_some([rows, columns])
    });
    candidates.min_by_key(|[_, columns]| columns.abs())
}

/// A store that passes what all iterations of a loop load, as `a[i]` passes `a[k]`.
pub struct Crossing<'n> {
    pub store: &'n Stmt,
    /// The value of the counter at which it does, in uniform values.
    pub at: Polynomial,
}

/// Those that the loop is likely to reach: at a constant or at one argument, which no guard leaves out.
pub fn crossings<'n>(nest: &'n Nest, each: &'n For) -> Vec<Crossing<'n>> {
    let bounds = nest.parts_of(vec![each.range.start, each.range.end]);
    let [start, end] = [each.range.start, each.range.end].map(|bound| nest.polynomial(bound));
    let point = |stored: Value, loaded: &Polynomial, guards: &Guards| {
        let mut parts = Polynomial::modular(nest, stored)?.coefficients(|atom| atom == each.index);
        let (step, base) = (parts.remove(&vec![each.index])?, parts.remove(&Vec::new()));
        let [at, rest] = loaded.minus(&base.unwrap_or_default())?.divided(&step)?;
        let follows = |left| nest.depends_on(left, each.index) && nest.is_arithmetic(left);
        let is_skipped =
            guards.facts(nest).any(|it| it.relation != Relation::Equal && follows(it.left));
        let exceeds =
            |a: &Polynomial, b, least| a.minus(b).and_then(|gap| gap.as_constant()) >= Some(least);
        let is_plain = at.terms().all(|(atoms, _)| atoms.len() <= 1)
            && at.atoms().all(|atom| nest.is_uniform(atom) && nest.is_speculable(atom))
            && at.atoms().filter(|atom| !bounds.contains(atom)).count() <= 1;
        let is_outside = exceeds(&start, &at, 1) || exceeds(&at, &end, each.range.inclusive.into());
        (rest.as_constant() == Some(0) && is_plain && !is_skipped && !is_outside).then_some(at)
    };
    let fixed = nest.accesses(&each.body).filter_map(|(from, writes)| {
        require(!writes && nest.arrays[from.array].storage == Storage::Host)?;
        let index = Polynomial::modular(nest, from.index)?;
        require(index.atoms().all(|atom| atom != each.index))?;
        Some((from.array, index))
    });
    let (fixed, mut found): (Vec<_>, _) = (fixed.collect(), Vec::new());
    for (store, guards) in guarded(nest, &each.body) {
        let Stmt::Store(to, _) = store else { continue };
        let loads = fixed.iter().filter(|(array, _)| *array == to.array);
        let points = loads.filter_map(|(_, loaded)| point(to.index, loaded, &guards));
        found.extend(points.map(|at| Crossing { store, at }));
    }
    found
}
