//! Whether linear constraints have an integer solution: the GCD test, then Fourier-Motzkin.
//!
//! Cargo does not optimise a macro, so rows are sparse and the loops over them go by patterns.

use crate::ir::prelude::*;
use std::cmp::Ordering;

/// Elimination can square the number of inequalities at each step.
const MOST_INEQUALITIES: usize = 400;

/// Constraints in which each product of atoms is one unknown.
#[derive(Clone)]
pub struct System<A> {
    pub zero: Vec<Polynomial<A>>,
    pub nonnegative: Vec<Polynomial<A>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    /// The unknowns in rising order, with coefficients that are not zero.
    terms: Vec<(usize, i128)>,
    constant: i128,
}

impl<A: Copy + Ord> System<A> {
    pub fn new() -> Self {
        Self { zero: Vec::new(), nonnegative: Vec::new() }
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.zero.extend_from_slice(&other.zero);
        self.nonnegative.extend_from_slice(&other.nonnegative);
        self
    }

    /// Whether `excess` is surely negative.
    pub fn rules_out(&self, excess: Polynomial<A>) -> bool {
        self.is_unsolvable_with(Some(&excess))
    }

    /// `true` is a proof. `false` means that there probably is a solution.
    pub fn is_unsolvable(&self) -> bool {
        self.is_unsolvable_with(None)
    }

    fn is_unsolvable_with(&self, nonnegative: Option<&Polynomial<A>>) -> bool {
        let mut columns = Vec::new();
        let mut row = |polynomial| Row::of(polynomial, &mut columns);
        let equations = self.zero.iter().map(&mut row).collect();
        let inequalities = self.nonnegative.iter().chain(nonnegative).map(row).collect();
        refute(equations, inequalities, columns.len()) == Some(true)
    }
}

impl Row {
    /// `columns` has the products of atoms that have been met, in the order of their unknowns.
    fn of<'p, A: Copy + Ord>(polynomial: &'p Polynomial<A>, columns: &mut Vec<&'p [A]>) -> Self {
        let mut row = Self { terms: Vec::new(), constant: 0 };
        for (atoms, factor) in polynomial.terms() {
            if atoms.is_empty() {
                row.constant = factor;
                continue;
            }
            let (mut k, mut later) = (0, columns.as_slice());
            while let [column, rest @ ..] = later
                && !matches!(Polynomial::order(column, atoms), Ordering::Equal)
            {
                (k, later) = (k + 1, rest);
            }
            if later.is_empty() {
                columns.push(atoms);
            }
            row.terms.insert(row.terms.partition_point(|term| term.0 < k), (k, factor));
        }
        row
    }

    fn coefficient(&self, k: usize) -> i128 {
        let mut terms = self.terms.as_slice();
        while let [(own, factor), rest @ ..] = terms {
            if *own == k {
                return *factor;
            }
            terms = rest;
        }
        0
    }

    /// `x * self + y * other`.
    fn combined(&self, x: i128, other: &Self, y: i128) -> Option<Self> {
        let sum = |a: i128, b: i128| a.checked_mul(x)?.checked_add(b.checked_mul(y)?);
        let (mut left, mut right) = (self.terms.as_slice(), other.terms.as_slice());
        let mut terms = Vec::with_capacity(left.len() + right.len());
        loop {
            let (k, factor);
            (k, factor, left, right) = match (left, right) {
                ([(i, a), left @ ..], [(j, b), right @ ..]) if *i == *j => {
                    (*i, sum(*a, *b)?, left, right)
                }
                ([(i, _), ..], [(j, b), right @ ..]) if *j < *i => {
                    (*j, b.checked_mul(y)?, left, right)
                }
                ([], [(j, b), right @ ..]) => (*j, b.checked_mul(y)?, left, right),
                ([(i, a), left @ ..], _) => (*i, a.checked_mul(x)?, left, right),
                ([], []) => {
                    return Some(Self { terms, constant: sum(self.constant, other.constant)? });
                }
            };
            if factor != 0 {
                terms.push((k, factor));
            }
        }
    }

    /// Divides by the coefficients' GCD and rounds the constant down, as integers allow.
    fn tightened(mut self) -> Self {
        let (mut divisor, mut terms) = (0, self.terms.as_slice());
        while let [(_, factor), rest @ ..] = terms
            && divisor != 1
        {
            let mut other = factor.unsigned_abs();
            while other != 0 {
                (divisor, other) = (other, divisor % other);
            }
            terms = rest;
        }
        if let Ok(divisor @ 2..) = i128::try_from(divisor) {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }
}

/// `None` if the numbers or the system grow too large.
fn refute(mut equations: Vec<Row>, mut inequalities: Vec<Row>, unknowns: usize) -> Option<bool> {
    while let Some(mut equation) = equations.pop() {
        // Euclid's algorithm on the columns changes unknowns one to one, and leaves the GCD alone.
        while let Some(&(pivot, least)) = equation.terms.iter().min_by_key(|it| it.1.unsigned_abs())
        {
            // What the pivot's unknown loses. One that is left alone is known, and loses itself too.
            let is_alone = equation.terms.len() == 1;
            let mut change = Row { terms: Vec::new(), constant: 0 };
            if is_alone {
                if equation.constant.checked_rem(least)? != 0 {
                    return Some(true);
                }
                change = Row {
                    terms: vec![(pivot, 1)],
                    constant: equation.constant.checked_div(least)?,
                };
            }
            for &(k, factor) in equation.terms.iter().filter(|term| term.0 != pivot) {
                change.terms.push((k, factor.checked_div(least)?));
            }
            for row in equations.iter_mut().chain(&mut inequalities).chain([&mut equation]) {
                let factor = row.coefficient(pivot);
                if factor != 0 {
                    *row = row.combined(1, &change, factor.checked_neg()?)?;
                }
            }
        }
        if equation.constant != 0 {
            return Some(true);
        }
    }
    eliminate(inequalities.into_iter().map(Row::tightened).collect(), unknowns)
}

fn eliminate(mut rows: Vec<Row>, unknowns: usize) -> Option<bool> {
    loop {
        // How many lower and upper bounds each unknown has.
        let mut bounds = vec![[0usize; 2]; unknowns];
        let (bounds, mut later) = (bounds.as_mut_slice(), rows.as_slice());
        while let [row, rest @ ..] = later {
            let mut terms = row.terms.as_slice();
            if terms.is_empty() && row.constant < 0 {
                return Some(true);
            }
            while let [(k, factor), rest @ ..] = terms {
                bounds[*k][(*factor < 0) as usize] += 1;
                terms = rest;
            }
            later = rest;
        }
        let (mut k, mut fewest, mut other) = (0, usize::MAX, 0);
        while other < unknowns {
            let [lowers, uppers] = bounds[other];
            if lowers + uppers > 0 && lowers * uppers < fewest {
                (k, fewest) = (other, lowers * uppers);
            }
            other += 1;
        }
        match fewest {
            usize::MAX => return Some(false),
            // Any that is bounded on one side only can satisfy all its rows.
            0 => rows.retain(|row| {
                row.terms.iter().all(|term| !matches!(bounds[term.0], [0, _] | [_, 0]))
            }),
            _ => rows = without(rows, k)?,
        }
    }
}

/// What the rows say of the other unknowns.
fn without(rows: Vec<Row>, k: usize) -> Option<Vec<Row>> {
    let (mut lowers, mut uppers, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for row in rows {
        match row.coefficient(k) {
            0 => others.push(row),
            factor @ 1.. => lowers.push((factor, row)),
            factor => uppers.push((factor.checked_neg()?, row)),
        }
    }
    for (low, lower) in &lowers {
        for (up, upper) in &uppers {
            others.push(lower.combined(*up, upper, *low)?.tightened());
        }
    }
    if lowers.len() * uppers.len() > lowers.len() + uppers.len() {
        // Of rows that differ only in their constants, the first says most.
        others.sort_unstable();
        others.dedup_by(|later, first| later.terms == first.terms);
    }
    (others.len() <= MOST_INEQUALITIES).then_some(others)
}
