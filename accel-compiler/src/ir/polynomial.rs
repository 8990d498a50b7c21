//! Integer expressions as polynomials over whatever is not a sum or a product.

use super::{Binary, Nest, Op, Unary, Value};
use std::collections::BTreeMap;

/// Beyond these an expression is no index, and is left whole.
const MOST_TERMS: usize = 48;
const MOST_STEPS: usize = 400;

/// Each product of atoms with its factor, all sorted. Arithmetic gives `None` if it overflows.
///
/// Dependence tests spend most of their time here, and cargo does not optimise a macro. So sums grow in place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polynomial<A = Value>(Vec<(Vec<A>, i128)>);

impl<A> Default for Polynomial<A> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<A: Copy + Ord> Polynomial<A> {
    pub fn term(mut atoms: Vec<A>, factor: i128) -> Self {
        atoms.sort();
        Self(if factor == 0 { Vec::new() } else { vec![(atoms, factor)] })
    }

    pub fn constant(value: i128) -> Self {
        Self::term(Vec::new(), value)
    }

    pub fn atom(atom: A) -> Self {
        Self::term(vec![atom], 1)
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&[A], i128)> {
        self.0.iter().map(|(atoms, factor)| (&**atoms, *factor))
    }

    pub fn atoms(&self) -> impl Iterator<Item = A> {
        self.0.iter().flat_map(|(atoms, _)| atoms).copied()
    }

    pub fn as_constant(&self) -> Option<i128> {
        match &*self.0 {
            [] => Some(0),
            [(atoms, factor)] if atoms.is_empty() => Some(*factor),
            _ => None,
        }
    }

    pub fn constant_term(&self) -> i128 {
        self.terms().find(|term| term.0.is_empty()).map_or(0, |term| term.1)
    }

    /// The atoms are sorted.
    fn add_term(&mut self, atoms: &[A], factor: i128) -> Option<()> {
        match self.0.binary_search_by(|(own, _)| (**own).cmp(atoms)) {
            Ok(at) => match self.0[at].1.checked_add(factor)? {
                0 => drop(self.0.remove(at)),
                total => self.0[at].1 = total,
            },
            Err(at) if factor != 0 => self.0.insert(at, (atoms.to_vec(), factor)),
            Err(_) => {}
        }
        Some(())
    }

    fn add(mut self, other: &Self, times: i128) -> Option<Self> {
        for (atoms, factor) in &other.0 {
            self.add_term(atoms, factor.checked_mul(times)?)?;
        }
        (self.0.len() <= MOST_TERMS).then_some(self)
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.clone().add(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.clone().add(other, -1)
    }

    pub fn offset(&self, by: i128) -> Option<Self> {
        self.plus(&Self::constant(by))
    }

    pub fn scaled(&self, by: i128) -> Option<Self> {
        Self::default().add(self, by)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self(Vec::new());
        for (a, x) in &self.0 {
            for (b, y) in &other.0 {
                let mut atoms = [&**a, b].concat();
                atoms.sort();
                product.add_term(&atoms, x.checked_mul(*y)?)?;
                (product.0.len() <= MOST_TERMS).then_some(())?;
            }
        }
        Some(product)
    }

    pub fn substitute<B: Copy + Ord>(
        &self,
        mut replace: impl FnMut(A) -> Option<Polynomial<B>>,
    ) -> Option<Polynomial<B>> {
        let mut sum = Polynomial(Vec::new());
        for (atoms, factor) in &self.0 {
            let Some((&first, rest)) = atoms.split_first() else {
                sum.add_term(&[], *factor)?;
                continue;
            };
            let first = replace(first)?;
            let product = rest.iter().try_fold(first, |all, &atom| all.times(&replace(atom)?))?;
            sum = sum.add(&product, *factor)?;
        }
        Some(sum)
    }

    /// The quotient by a single term, and the remainder with the smallest factors.
    pub fn divided(&self, by: &Self) -> Option<[Self; 2]> {
        let [(divisors, divisor)] = by.terms().collect::<Vec<_>>()[..] else { return None };
        let quotient = self.terms().try_fold(Self::constant(0), |sum, (atoms, factor)| {
            let mut left = atoms.to_vec();
            let divides = divisors.iter().all(|atom| {
                left.iter().position(|other| other == atom).map(|at| left.remove(at)).is_some()
            });
            let nearest =
                factor.checked_add(factor.signum() * ((divisor.abs() - 1) / 2))? / divisor;
            sum.plus(&Self::term(left, if divides { nearest } else { 0 }))
        })?;
        let remainder = self.minus(&quotient.times(by)?)?;
        Some([quotient, remainder])
    }

    /// For each product of the chosen atoms, what it is multiplied by.
    pub fn coefficients(&self, is_chosen: impl Fn(A) -> bool) -> BTreeMap<Vec<A>, Self> {
        let mut groups: BTreeMap<_, Self> = BTreeMap::new();
        for (atoms, factor) in self.terms() {
            let (chosen, rest): (_, Vec<_>) = atoms.iter().partition(|&&atom| is_chosen(atom));
            groups.entry(chosen).or_insert(Self::constant(0)).add_term(&rest, factor);
        }
        groups
    }
}

impl Polynomial {
    /// Equal to `value` as long as none of the operations added to `expanded` wraps.
    pub fn of(nest: &Nest, value: Value, expanded: &mut Vec<Value>) -> Self {
        let mut steps = Vec::new();
        let found = Self::expand(nest, value, 0, &mut steps);
        found.inspect(|_| expanded.extend(steps)).unwrap_or(Self::atom(value))
    }

    /// Equal to `value` modulo 2^64, whatever wraps.
    pub fn modular(nest: &Nest, value: Value) -> Option<Self> {
        Self::in_bits(nest, value, 64)
    }

    /// The same, where all arithmetic in fewer bits is left whole.
    pub fn wrapping(nest: &Nest, value: Value) -> Self {
        Self::expand(nest, value, 64, &mut Vec::new()).unwrap_or(Self::atom(value))
    }

    /// Equal to `value` in this many low bits, whatever wraps.
    pub fn in_bits(nest: &Nest, value: Value, bits: u32) -> Option<Self> {
        let mut steps = Vec::new();
        let found = Self::of(nest, value, &mut steps);
        let operands = steps.iter().map(|&step| nest.op(step).operands()[0]);
        let mut involved = operands.chain(steps.iter().copied()).chain([value]);
        involved.all(|value| nest.ty(value).bits() >= bits).then_some(found)
    }

    fn expand(nest: &Nest, value: Value, least_bits: u32, steps: &mut Vec<Value>) -> Option<Self> {
        (steps.len() < MOST_STEPS).then_some(())?;
        let mut operand = |operand| {
            steps.push(value);
            Self::expand(nest, operand, least_bits, steps)
        };
        match *nest.op(value) {
            Op::Const(constant) => constant.integer().map(Self::constant),
            _ if least_bits > 0 && nest.ty(value).bits() < least_bits => Some(Self::atom(value)),
            Op::Binary(Binary::Add, a, b) => operand(a)?.add(&operand(b)?, 1),
            Op::Binary(Binary::Sub, a, b) => operand(a)?.add(&operand(b)?, -1),
            Op::Binary(Binary::Mul, a, b) => operand(a)?.times(&operand(b)?),
            Op::Binary(Binary::Shl, a, b) if let Some(count @ ..31) = nest.integer(b) => {
                operand(a)?.scaled(1 << count)
            }
            Op::Unary(Unary::Neg, a) => operand(a)?.scaled(-1),
            // A cast to a small type is meant to wrap.
            Op::Cast(a) if nest.ty(a).is_integer() && nest.ty(value).bits() >= 32 => operand(a),
            _ => Some(Self::atom(value)),
        }
    }
}
