//! Whether two iterations of a loop can touch one element, with one of them writing it.

mod cases;
mod colours;
mod confinement;
mod conflict;
mod digits;
pub mod distance;
mod facts;
mod linear;
mod proof;
mod question;
mod rows;
mod shapes;
mod subscripts;

pub use cases::colours_of;
pub use question::{Direction, Scope};
use question::{Question, Use, uses_in};
use std::cell::LazyCell;

use super::ranges::Ranges;
use super::reach::Reach;
use crate::ir::prelude::*;
use digits::Digits;

/// Pairs of accesses are tested one by one.
const MOST_PAIRS: usize = 4096;

#[derive(Clone, Debug)]
pub enum Dependence {
    Independent(Vec<Condition>),
    /// The pair conflicts whatever the arguments, given a few iterations.
    Carried(Pair),
    /// An index is not linear in the counters.
    Unknown(Pair),
    /// There are too many pairs to test.
    Untested,
}

pub fn test(tested: &For, scope: &Scope, ranges: &mut Ranges) -> Dependence {
    let nest = ranges.nest;
    let reach = LazyCell::new(|| Reach::new(nest));
    let mut uses = uses_in(nest, tested, scope.direction);
    uses.retain(|found| !scope.ignored.contains(&found.access.array));
    let (digits, mut conditions) = (Digits::of_crowded(tested, scope, &uses, ranges), Vec::new());
    for (found, _) in uses.iter().zip(&digits).filter(|it| it.1.is_some()) {
        let site = &found.access.site;
        let pair = Pair { write: site.clone(), other: site.clone(), other_writes: found.writes };
        let condition = |formula| Condition { formula, pair: pair.clone(), separates: false };
        conditions
            .extend(ranges.unwrapped(&found.expanded, &found.guards).into_iter().map(condition));
    }
    let pairs = uses.iter().enumerate().filter(|(_, write)| write.writes).flat_map(|(k, write)| {
        let digits = &digits;
        let may_meet = move |j: usize| match (&digits[k], &digits[j]) {
            (Some(first), Some(second)) => !first.never_meets(second),
            _ => true,
        };
        let others = uses.iter().enumerate().filter(move |&(j, other)| {
            !other.writes || j >= k && scope.direction != Direction::Flow
        });
        let others = others.filter(|(_, other)| {
            other.access.array == write.access.array
                && (scope.direction != Direction::Within
                    || other.access.index != write.access.index)
        });
        let others = others.filter(move |&(j, _)| may_meet(j));
        others.map(move |(_, other)| [write, other])
    });
    let mut unknown = None;
    for (count, uses) in pairs.enumerate() {
        let question = Question { nest, tested, scope, uses };
        let [write, other] = uses.map(|found| found.access.site.clone());
        let pair = Pair { write, other, other_writes: uses[1].writes };
        if count == MOST_PAIRS {
            return Dependence::Untested;
        }
        let now = question.prove_now(ranges);
        // The other proofs are about all iterations, and only about different ones.
        if scope.direction.is_about_cells() {
            match now.or_else(|| question.prove_by_subscripts(ranges, &|| true)) {
                Some(proof) => conditions.extend(proof.conditions(&pair)),
                None => return Dependence::Unknown(pair),
            }
            continue;
        }
        let now = now.or_else(|| question.prove_by_shape(ranges));
        let now = now.or_else(|| question.prove_by_own_row(ranges));
        let now =
            now.or_else(|| (!question.is_linear()).then(|| question.prove_by_other_row(ranges))?);
        let conflicts = LazyCell::new(|| question.is_linear() && question.always_conflicts());
        let is_bounded = || question.is_linear() || question.is_nearly_linear(&reach);
        let now = now.or_else(|| question.prove_by_subscripts(ranges, &|| *conflicts));
        // It is slow, and once a pair is unknown only a sure conflict is worth finding.
        let now = now.or_else(|| {
            require(unknown.is_none() || question.is_linear())?;
            let proof = question.prove_by_colours(ranges)?;
            if is_bounded() { question.or_at_launch(proof, ranges) } else { Some(proof) }
        });
        let proof = match now {
            Some(proof) => Some(proof),
            None if *conflicts => return Dependence::Carried(pair),
            None if scope.direction == Direction::Flow => None,
            None if question.is_linear() => question.prove_at_launch(ranges),
            None => {
                let follows = |found: &Use| question.follows(found, &reach);
                let by_rows = question.prove_by_rows(ranges, &follows);
                by_rows.or_else(|| is_bounded().then(|| question.prove_at_launch(ranges))?)
            }
        };
        match proof {
            Some(proof) => conditions.extend(proof.conditions(&pair)),
            None => _ = unknown.get_or_insert(pair),
        }
    }
    unknown.map_or(Dependence::Independent(conditions), Dependence::Unknown)
}

/// Whether the loop is parallel, if only for some arguments.
pub fn may_be_independent(nest: &Nest, each: &For) -> bool {
    matches!(test(each, &Scope::default(), &mut Ranges::new(nest)), Dependence::Independent(_))
}
