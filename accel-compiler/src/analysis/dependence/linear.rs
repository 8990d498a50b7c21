//! Whether linear constraints have an integer solution: the GCD test, then Fourier-Motzkin.

use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Elimination can square the number of inequalities at each step.
const MOST_INEQUALITIES: usize = 400;

/// Constraints in which each product of atoms is one unknown.
#[derive(Clone)]
pub struct System<A> {
    pub zero: Vec<Polynomial<A>>,
    pub nonnegative: Vec<Polynomial<A>>,
}

/// The constant, then the coefficients.
type Row = Vec<i128>;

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
        let inequalities = || self.nonnegative.iter().chain(nonnegative);
        let mut columns: Vec<&[A]> = vec![&[]];
        for (atoms, _) in self.zero.iter().chain(inequalities()).flat_map(Polynomial::terms) {
            if let Err(at) = columns.binary_search(&atoms) {
                columns.insert(at, atoms);
            }
        }
        let row = |polynomial: &Polynomial<A>| {
            let mut row = vec![0; columns.len()];
            for (atoms, factor) in polynomial.terms() {
                row[columns.binary_search(&atoms).expect("each term has a column")] = factor;
            }
            row
        };
        refute(self.zero.iter().map(row).collect(), inequalities().map(row).collect()) == Some(true)
    }
}

/// `None` if the numbers or the system grow too large.
fn refute(mut equations: Vec<Row>, mut inequalities: Vec<Row>) -> Option<bool> {
    while let Some(mut equation) = equations.pop() {
        // Euclid's algorithm on the columns changes unknowns one to one, and leaves the GCD alone.
        while let Some(pivot) = unknowns(&equation).min_by_key(|&k| equation[k].unsigned_abs()) {
            let Some(other) = unknowns(&equation).find(|&k| k != pivot) else { break };
            let quotient = equation[other].checked_div(equation[pivot])?;
            for row in equations.iter_mut().chain(&mut inequalities).chain([&mut equation]) {
                row[other] = row[other].checked_sub(quotient.checked_mul(row[pivot])?)?;
            }
        }
        let Some(last) = unknowns(&equation).next() else {
            if equation[0] != 0 {
                return Some(true);
            }
            continue;
        };
        if equation[0].checked_rem(equation[last])? != 0 {
            return Some(true);
        }
        let value = equation[0].checked_div(equation[last])?.checked_neg()?;
        for row in equations.iter_mut().chain(&mut inequalities) {
            row[0] = row[0].checked_add(std::mem::take(&mut row[last]).checked_mul(value)?)?;
        }
    }
    eliminate(inequalities)
}

fn unknowns(row: &Row) -> impl Iterator<Item = usize> {
    (1..row.len()).filter(|&k| row[k] != 0)
}

fn eliminate(rows: Vec<Row>) -> Option<bool> {
    let width = rows.first().map_or(0, Vec::len);
    let mut rows: BTreeSet<Row> = rows.into_iter().map(tightened).collect();
    loop {
        // The lower and upper bounds of each unknown, and the unknowns in the order in which they come up.
        let (mut bounds, mut order) = (vec![[0usize; 2]; width], Vec::new());
        for row in &rows {
            let mut is_constant = true;
            for k in unknowns(row) {
                if bounds[k] == [0, 0] {
                    order.push(k);
                }
                bounds[k][usize::from(row[k] < 0)] += 1;
                is_constant = false;
            }
            if is_constant && row[0] < 0 {
                return Some(true);
            }
        }
        let pairs = |&k: &usize| bounds[k][0] * bounds[k][1];
        let Some(k) = order.iter().copied().min_by_key(pairs) else { return Some(false) };
        if pairs(&k) == 0 {
            // Any that is bounded on one side only can satisfy all its rows.
            order.retain(|k| pairs(k) == 0);
            rows.retain(|row| order.iter().all(|&k| row[k] == 0));
            continue;
        }
        let (lowers, uppers): (Vec<_>, Vec<_>) =
            rows.extract_if(.., |row| row[k] != 0).partition(|row| row[k] > 0);
        for lower in &lowers {
            for upper in &uppers {
                let sum = lower.iter().zip(upper).map(|(&low, &up)| {
                    up.checked_mul(lower[k])?.checked_sub(low.checked_mul(upper[k])?)
                });
                rows.insert(tightened(sum.collect::<Option<_>>()?));
            }
        }
        require(rows.len() <= MOST_INEQUALITIES)?;
    }
}

/// Divides by the coefficients' GCD and rounds the constant down, as integers allow.
fn tightened(mut row: Row) -> Row {
    fn gcd(a: u128, b: u128) -> u128 {
        if b == 0 { a } else { gcd(b, a % b) }
    }
    let divisor = row[1..].iter().fold(0, |divisor, factor| gcd(divisor, factor.unsigned_abs()));
    if let Ok(divisor @ 2..) = i128::try_from(divisor) {
        row.iter_mut().for_each(|entry| *entry = entry.div_euclid(divisor));
    }
    row
}
