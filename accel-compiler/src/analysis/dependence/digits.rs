//! A quick test for arrays with hundreds of accesses, as where small dense blocks are written out.
//!
//! With constant pitches an index is a number in a mixed radix. Two are equal only if the tested counter's
//! digit is, which a few integer operations can show for each pair.

use super::question::{Question, Scope, Use};
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeMap;

/// Fewer uses of an array are left to the other tests, which may need no conditions at launch.
const CROWD: usize = 12;
/// Keeps the arithmetic here from overflowing.
const LARGEST: i128 = 1 << 48;

/// An index as `fixed + step * counter + low + period * anything`.
pub struct Digits {
    /// The same for all iterations.
    fixed: Polynomial,
    step: i128,
    /// The most values that the tested counter takes, if that is known.
    trips: Option<i128>,
    /// The least and the greatest.
    low: [i128; 2],
    /// Zero if nothing above the counter's digit varies.
    period: i128,
}

impl Digits {
    /// For each use of a crowded array that is written, if its index is of this form.
    pub fn of_crowded(
        tested: &For,
        scope: &Scope,
        uses: &[Use],
        ranges: &Ranges,
    ) -> Vec<Option<Self>> {
        let mut counts = BTreeMap::<_, (usize, bool)>::new();
        for found in uses {
            let (count, is_written) = counts.entry(found.access.array).or_default();
            (*count, *is_written) = (*count + 1, *is_written || found.writes);
        }
        let digits = |found| {
            let question = Question { nest: ranges.nest, tested, scope, uses: [found; 2] };
            // Digits tell iterations apart, and say nothing about what one of them does.
            require(!scope.direction.is_about_cells())?;
            require(matches!(counts[&found.access.array], (CROWD.., true)))?;
            Self::of(&question, ranges)
        };
        uses.iter().map(digits).collect()
    }

    fn of(question: &Question, ranges: &Ranges) -> Option<Self> {
        let (own, index) = (question.tested.index, &question.uses[0].index);
        let mut parts = index.coefficients(|atom| question.varies(atom));
        let small = |factor: Polynomial| factor.as_constant().filter(|it| it.abs() < LARGEST);
        let step = small(parts.remove(&vec![own])?)?;
        let base = parts.remove(&Vec::new()).unwrap_or_default();
        let offset = small(Polynomial::constant(base.constant_term()))?;
        let (mut low, mut period) = ([offset; 2], 0);
        for (atoms, factor) in parts {
            let factor = small(factor)?;
            match *atoms {
                _ if factor.abs() > step.abs() => period = gcd(period, factor),
                [atom] => {
                    let [a, b] = bounds(question, atom, ranges)?.map(|bound| bound * factor);
                    low = [low[0] + a.min(b), low[1] + a.max(b)];
                }
                _ => return None,
            }
        }
        let trips = bounds(question, own, ranges).map(|[least, greatest]| greatest - least + 1);
        Some(Self { fixed: base.offset(-offset)?, step, trips, low, period })
    }

    /// Whether the two are equal only in one iteration, as long as neither wraps.
    pub fn never_meets(&self, other: &Self) -> bool {
        if self.step != other.step || self.fixed != other.fixed {
            return false;
        }
        let (step, period) = (self.step.abs(), gcd(self.period, other.period));
        // The low parts must differ by a multiple of this.
        let unit = gcd(step, period);
        let (least, greatest) = (self.low[0] - other.low[1], self.low[1] - other.low[0]);
        let gap = greatest.div_euclid(unit) * unit;
        // Both counters must lie in one span that the period has room for.
        let stays_inside = || {
            unit == step
                && self.trips == other.trips
                && self.trips.is_some_and(|it| it * step <= period)
        };
        gap < least
            || gap - unit < least
                && if period == 0 { gap == 0 } else { gap % period == 0 && stays_inside() }
    }
}

/// The least and the greatest value of an atom, from its loop's range or else from a check.
fn bounds(question: &Question, atom: Value, ranges: &Ranges) -> Option<[i128; 2]> {
    let nest = question.nest;
    let counted = ranges.range_of(atom).and_then(|range| nest.constant_trips(range, LARGEST));
    let checked = || {
        let facts = question.uses[0].checks.facts(nest);
        let own = facts.filter(|it| it.left == atom && it.relation == Relation::Less);
        let end = own.filter_map(|it| nest.integer(it.right)).min();
        end.filter(|_| !nest.ty(atom).is_signed()).map(|end| 0..end)
    };
    let all = counted.or_else(checked).filter(|it| !it.is_empty())?;
    Some([all.start, all.end - 1]).filter(|ends| ends.iter().all(|end| end.abs() < LARGEST))
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
