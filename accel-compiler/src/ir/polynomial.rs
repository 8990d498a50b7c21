//! Integer expressions as polynomials over whatever is not a sum or a product.

use super::{Binary, Definition, Nest, Op, Unary, Value};
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// Beyond these an expression is no index, and is left whole.
const MOST_TERMS: usize = 48;
const MOST_STEPS: usize = 400;

/// Each product of atoms with its factor, all sorted. Arithmetic gives `None` if it overflows.
///
/// Dependence tests spend most of their time here, and cargo does not optimise a macro. So sums grow in place,
/// and the hottest loops go by patterns, which are then far cheaper than iterators.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Polynomial<A = Value>(Vec<(Vec<A>, i128)>);

impl<A> Default for Polynomial<A> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<A: Copy + Ord> Polynomial<A> {
    pub fn term(mut atoms: Vec<A>, factor: i128) -> Self {
        if atoms.len() > 1 {
            atoms.sort();
        }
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
        let (mut at, mut later) = (0, self.0.as_mut_slice());
        while let [(own, total), rest @ ..] = later {
            match Self::order(own, atoms) {
                Ordering::Less => (at, later) = (at + 1, rest),
                Ordering::Greater => break,
                Ordering::Equal => {
                    *total = total.checked_add(factor)?;
                    if *total == 0 {
                        self.0.remove(at);
                    }
                    return Some(());
                }
            }
        }
        if factor != 0 {
            self.0.insert(at, (atoms.to_vec(), factor));
        }
        Some(())
    }

    /// That of slices.
    pub fn order(mut left: &[A], mut right: &[A]) -> Ordering {
        loop {
            (left, right) = match (left, right) {
                ([], []) => return Ordering::Equal,
                ([], _) => return Ordering::Less,
                (_, []) => return Ordering::Greater,
                ([a, left @ ..], [b, right @ ..]) => match a.cmp(b) {
                    Ordering::Equal => (left, right),
                    unequal => return unequal,
                },
            }
        }
    }

    fn add(mut self, other: &Self, times: i128) -> Option<Self> {
        let mut terms = other.0.as_slice();
        while let [(atoms, factor), rest @ ..] = terms {
            self.add_term(atoms, factor.checked_mul(times)?)?;
            terms = rest;
        }
        self.unless_long()
    }

    fn unless_long(self) -> Option<Self> {
        if self.0.len() <= MOST_TERMS { Some(self) } else { None }
    }

    pub fn plus(&self, other: &Self) -> Option<Self> {
        self.clone().add(other, 1)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.clone().add(other, -1)
    }

    pub fn offset(&self, by: i128) -> Option<Self> {
        let mut sum = self.clone();
        sum.add_term(&[], by)?;
        sum.unless_long()
    }

    pub fn scaled(&self, by: i128) -> Option<Self> {
        Self::default().add(self, by)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        let mut product = Self(Vec::new());
        for (a, x) in &self.0 {
            for (b, y) in &other.0 {
                let mut atoms = a.clone();
                for &atom in b {
                    atoms.insert(atoms.partition_point(|&own| own < atom), atom);
                }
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

    /// With other names for its atoms, which keep their order.
    pub fn renamed<B>(&self, name: impl Fn(A) -> B) -> Polynomial<B> {
        let (mut all, mut terms) = (Vec::with_capacity(self.0.len()), self.0.as_slice());
        while let [(atoms, factor), rest @ ..] = terms {
            let (mut names, mut atoms) = (Vec::with_capacity(atoms.len()), atoms.as_slice());
            while let [atom, later @ ..] = atoms {
                names.push(name(*atom));
                atoms = later;
            }
            all.push((names, *factor));
            terms = rest;
        }
        Polynomial(all)
    }

    /// `self - other`, if that is a constant.
    pub fn constant_gap(&self, other: &Self) -> Option<i128> {
        fn split<A>(of: &Polynomial<A>) -> (i128, &[(Vec<A>, i128)]) {
            match of.0.as_slice() {
                [(atoms, constant), rest @ ..] if atoms.is_empty() => (*constant, rest),
                all => (0, all),
            }
        }
        let ((own, left), (others, right)) = (split(self), split(other));
        if left == right { own.checked_sub(others) } else { None }
    }

    /// The quotient by a single term, and the remainder with the smallest factors.
    pub fn divided(&self, by: &Self) -> Option<[Self; 2]> {
        let [(divisors, divisor)] = by.terms().collect::<Vec<_>>()[..] else { return None };
        let (mut quotient, mut remainder) = (Self::default(), Self::default());
        for (atoms, factor) in self.terms() {
            let mut left = atoms.to_vec();
            let divides = divisors.iter().all(|atom| {
                left.iter().position(|other| other == atom).map(|at| left.remove(at)).is_some()
            });
            let nearest =
                factor.checked_add(factor.signum() * ((divisor.abs() - 1) / 2))? / divisor;
            let times = if divides { nearest } else { 0 };
            quotient.add_term(&left, times)?;
            remainder.add_term(atoms, factor.checked_sub(times.checked_mul(divisor)?)?)?;
        }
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
        let is_wide = |value| nest.ty(value).bits() >= bits;
        // Only a cast changes the type.
        let is_all_wide =
            |&step: &Value| is_wide(step) && !matches!(*nest.op(step), Op::Cast(a) if !is_wide(a));
        (is_wide(value) && steps.iter().all(is_all_wide)).then_some(found)
    }

    fn expand(nest: &Nest, value: Value, least_bits: u32, steps: &mut Vec<Value>) -> Option<Self> {
        Self::default().plus_value(nest, (value, 1), least_bits, steps)
    }

    /// Adds a multiple of a value, whose parts go straight into this sum.
    fn plus_value(
        mut self,
        nest: &Nest,
        (value, times): (Value, i128),
        least_bits: u32,
        steps: &mut Vec<Value>,
    ) -> Option<Self> {
        if steps.len() >= MOST_STEPS {
            return None;
        }
        let mut plus = |sum: Self, operand, times| {
            steps.push(value);
            sum.plus_value(nest, (operand, times), least_bits, steps)
        };
        let Definition { op, ty, .. } = &nest.values[value];
        match *op {
            Op::Const(constant) => {
                self.add_term(&[], constant.integer()?.checked_mul(times)?)?;
                return self.unless_long();
            }
            _ if least_bits > 0 && ty.bits() < least_bits => {}
            Op::Binary(op @ (Binary::Add | Binary::Sub), a, b) => {
                let sum = plus(self, a, times)?;
                return plus(sum, b, if op == Binary::Add { times } else { times.checked_neg()? });
            }
            Op::Binary(Binary::Mul, a, b) if let Some(factor) = nest.integer(b) => {
                let sum = plus(self, a, times.checked_mul(factor)?)?;
                return plus(sum, b, 0);
            }
            Op::Binary(Binary::Mul, a, b) => {
                let product = plus(Self::default(), a, 1)?.times(&plus(Self::default(), b, 1)?)?;
                return self.add(&product, times);
            }
            Op::Binary(Binary::Shl, a, b) if let Some(count @ ..31) = nest.integer(b) => {
                return plus(self, a, times.checked_mul(1 << count)?);
            }
            Op::Unary(Unary::Neg, a) => return plus(self, a, times.checked_neg()?),
            // A cast to a small type is meant to wrap.
            Op::Cast(a) if nest.ty(a).is_integer() && ty.bits() >= 32 => {
                return plus(self, a, times);
            }
            _ => {}
        }
        self.add_term(&[value], times)?;
        self.unless_long()
    }
}
