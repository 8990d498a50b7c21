//! Whether two affine indices can ever be equal: a bounded linear Diophantine equation.
//!
//! Every step keeps all solutions, and at most adds some, so "no solution" is a proof. Overflow
//! and a spent budget give `None`, which proves nothing.

use super::Interval;

/// Values tried in one search. Indices that nest, like `y * w + x`, need a handful.
const STEP_BUDGET: u32 = 2000;

/// A variable that occurs in either of two indices.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    /// Its coefficient in the first index.
    pub first: Interval,
    /// Its coefficient in the second index.
    pub second: Interval,
    /// The values it takes.
    pub range: Interval,
    /// How its values in the two accesses are related.
    pub role: Role,
}

/// How a variable's values in two accesses are related.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// They are the same.
    Shared,
    /// They are any two different values: this is the loop under test.
    Differs,
    /// They are unrelated.
    Free,
}

/// True if `first + Σ term.first * x` can never equal `second + Σ term.second * x'`, and otherwise
/// undecided. Of several `Differs` terms, only one is taken to differ at a time.
pub fn disjoint(first: Interval, second: Interval, terms: &[Term]) -> Interval {
    let operands = terms.iter().flat_map(|term| [term.first, term.second, term.range]);
    if operands.chain([first, second]).any(Interval::is_empty) {
        return Interval::EMPTY;
    }
    let mut tested = (0..terms.len()).filter(|&i| terms[i].role == Role::Differs).peekable();
    let proved = if tested.peek().is_none() {
        Equation::new(first, second, terms.iter()).is_some_and(Equation::has_no_solution)
    } else {
        tested.all(|i| {
            let others = terms[..i].iter().chain(&terms[i + 1..]);
            let rest = Equation::new(first, second, others);
            rest.and_then(|rest| never_across_iterations(&rest, &terms[i])) == Some(true)
        })
    };
    if proved { Interval::TRUE } else { Interval::UNDECIDED }
}

/// The pairs `earlier < later` form a triangle, which no box describes. Two boxes contain it: one
/// in `(earlier, distance)` and one in `(earlier, later)`. Either may supply the proof.
fn never_across_iterations(rest: &Equation, term: &Term) -> Option<bool> {
    let (a, b) = (term.first.value()?, term.second.value()?.checked_neg()?);
    let (range, span) = (term.range, term.range.span()?);
    if span == 0 {
        return Some(true);
    }
    let (earlier, later) = (range.if_less(range), range.if_greater(range));
    let unsolvable = |variables: [(i128, Interval); 2]| {
        let mut equation = rest.clone();
        variables.into_iter().all(|(coefficient, range)| equation.add(coefficient, range).is_some())
            && equation.has_no_solution()
    };
    let sum = a.checked_add(b)?;
    Some([(a, b), (b, a)].into_iter().all(|(of_earlier, of_later)| {
        unsolvable([(sum, earlier), (of_later, Interval::new(1, span))])
            || unsolvable([(of_earlier, earlier), (of_later, later)])
    }))
}

/// The values `stride * x` for `x` in `0..=steps`. Both are positive.
#[derive(Clone, Copy)]
struct Variable {
    stride: i128,
    steps: i128,
}

/// The sum of the variables lies in `low..=high`.
#[derive(Clone)]
struct Equation {
    variables: Vec<Variable>,
    low: i128,
    high: i128,
}

impl Equation {
    fn new<'a>(
        first: Interval,
        second: Interval,
        terms: impl Iterator<Item = &'a Term>,
    ) -> Option<Self> {
        let low = second.low.checked_sub(first.high)?;
        let high = second.high.checked_sub(first.low)?;
        let mut equation = Self { variables: Vec::new(), low, high };
        for term in terms {
            let (a, b) = (term.first.value()?, term.second.value()?.checked_neg()?);
            if term.role == Role::Shared {
                equation.add(a.checked_add(b)?, term.range)?;
            } else {
                equation.add(a, term.range)?;
                equation.add(b, term.range)?;
            }
        }
        Some(equation)
    }

    fn add(&mut self, coefficient: i128, range: Interval) -> Option<()> {
        if coefficient == 0 {
            return Some(());
        }
        let least =
            coefficient.checked_mul(if coefficient < 0 { range.high } else { range.low })?;
        self.low = self.low.checked_sub(least)?;
        self.high = self.high.checked_sub(least)?;
        let variable = Variable { stride: coefficient.checked_abs()?, steps: range.span()? };
        if variable.steps > 0 {
            self.variables.push(variable);
        }
        Some(())
    }

    fn has_no_solution(self) -> bool {
        let mut budget = STEP_BUDGET;
        let (low, high) = (self.low, self.high);
        self.levels().and_then(|levels| search(&levels, low, high, &mut budget)) == Some(false)
    }

    /// Sorts the variables by stride, and merges those that together leave no gap.
    fn levels(mut self) -> Option<Vec<Level>> {
        self.variables.sort_unstable_by_key(|variable| variable.stride);
        let mut levels: Vec<Level> = Vec::with_capacity(self.variables.len());
        for variable in self.variables {
            let (reach, divisor) = levels.last().map_or((0, 0), |last| (last.reach, last.divisor));
            let reach = reach.checked_add(variable.stride.checked_mul(variable.steps)?)?;
            if let Some(Level { variable: finer, reach: finer_reach, .. }) = levels.last_mut()
                && variable.stride % finer.stride == 0
                && variable.stride / finer.stride - 1 <= finer.steps
            {
                // No overflow: it is at most `reach`.
                finer.steps += variable.stride / finer.stride * variable.steps;
                *finer_reach = reach;
            } else {
                levels.push(Level { variable, reach, divisor: gcd(divisor, variable.stride) });
            }
        }
        Some(levels)
    }
}

/// A variable, with what it and all finer ones can add up to: multiples of `divisor` up to `reach`.
struct Level {
    variable: Variable,
    reach: i128,
    divisor: i128,
}

/// Whether the levels can add up to a value in `low..=high`. Branches on the coarsest.
fn search(levels: &[Level], low: i128, high: i128, budget: &mut u32) -> Option<bool> {
    let Some((level, finer)) = levels.split_last() else { return Some(low <= 0 && 0 <= high) };
    let (low, high) = (low.max(0), high.min(level.reach));
    if low > high || high - high % level.divisor < low {
        return Some(false);
    }
    let Variable { stride, steps } = level.variable;
    let needed = (low - finer.last().map_or(0, |next| next.reach)).max(0);
    let fewest = needed / stride + i128::from(needed % stride != 0);
    for x in fewest..=steps.min(high / stride) {
        *budget = budget.checked_sub(1)?;
        if search(finer, low - stride * x, high - stride * x, budget)? {
            return Some(true);
        }
    }
    Some(false)
}

fn gcd(a: i128, b: i128) -> i128 {
    if a == 0 { b } else { gcd(b % a, a) }
}
