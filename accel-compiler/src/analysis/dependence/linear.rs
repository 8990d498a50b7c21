//! Whether linear constraints have an integer solution: the GCD test, then Fourier-Motzkin.

use crate::ir::Polynomial;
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

    /// Whether `excess` is surely negative.
    pub fn rules_out(&self, excess: Polynomial<A>) -> bool {
        let mut wider = self.clone();
        wider.nonnegative.push(excess);
        wider.is_unsolvable()
    }

    /// `true` is a proof. `false` means that there probably is a solution.
    pub fn is_unsolvable(&self) -> bool {
        let all = self.zero.iter().chain(&self.nonnegative);
        let mut columns: BTreeSet<&[A]> = all.flat_map(|p| p.terms().map(|term| term.0)).collect();
        columns.insert(&[]);
        let row = |polynomial: &Polynomial<A>| {
            let factor =
                |column| polynomial.terms().find(|term| term.0 == column).map_or(0, |t| t.1);
            columns.iter().map(|&column| factor(column)).collect()
        };
        let rows = |polynomials: &[Polynomial<A>]| polynomials.iter().map(row).collect();
        refute(rows(&self.zero), rows(&self.nonnegative)) == Some(true)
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
    let mut rows: BTreeSet<Row> = rows.into_iter().map(tightened).collect();
    loop {
        if rows.iter().any(|row| row[0] < 0 && unknowns(row).next().is_none()) {
            return Some(true);
        }
        let count = |k: usize, sign| rows.iter().filter(|row| row[k].signum() == sign).count();
        let cheapest = rows.iter().flat_map(unknowns).min_by_key(|&k| count(k, 1) * count(k, -1));
        let Some(k) = cheapest else { return Some(false) };
        let mut next: BTreeSet<Row> = rows.iter().filter(|row| row[k] == 0).cloned().collect();
        for lower in rows.iter().filter(|row| row[k] > 0) {
            for upper in rows.iter().filter(|row| row[k] < 0) {
                let sum = lower.iter().zip(upper).map(|(&low, &up)| {
                    up.checked_mul(lower[k])?.checked_sub(low.checked_mul(upper[k])?)
                });
                next.insert(tightened(sum.collect::<Option<_>>()?));
            }
        }
        (next.len() <= MOST_INEQUALITIES).then_some(())?;
        rows = next;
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
