//! Says in the user's terms why a loop keeps its order.

use crate::analysis::updates::Refusal;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::prelude::*;

/// What stops a loop before its body is looked at.
pub fn of_directives(own: &Loop) -> Result<(), Obstacle> {
    match own.directives.seq {
        Some(_) => Err(Obstacle::new("it is marked `seq`", "remove the directive", &own.at)),
        None => Ok(()),
    }
}

pub fn of_variable(variable: &Variable, refusal: Refusal) -> Obstacle {
    let name = &variable.name;
    let (cause, advice) = match refusal {
        Refusal::Carried => (
            format!("an iteration uses the `{name}` that an earlier one left"),
            "only accumulate into it, with one of `+`, `*`, `min`, `max`, `&`, `|` and `^`",
        ),
        Refusal::Overwritten => (
            format!("`{name}` is declared outside the loop and assigned in it"),
            "declare it inside the loop",
        ),
        Refusal::CheckedProduct => (
            format!("whether the product `{name}` overflows depends on the order of its factors"),
            "use `wrapping_mul`, or build without overflow checks",
        ),
    };
    Obstacle::new(cause, advice, &variable.at)
}

pub fn of_carried(pair: &Pair, own: &Loop) -> Obstacle {
    let (verb, advice) = match (pair.other_writes, pair.write == pair.other) {
        (true, true) => {
            ("write", "accumulate in a variable, or give each iteration its own element")
        }
        (true, false) => ("writes", "give each iteration elements of its own"),
        (false, _) => {
            ("writes", "read from one array and write to another, if that is what it means")
        }
    };
    Obstacle::new(pair.meeting(verb), advice, &own.at)
}

pub fn of_unknown(pair: &Pair, own: &Loop) -> Obstacle {
    let cause = format!("{}: an index is not linear in the counters", pair.meeting("may write"));
    let advice = advice::VOUCH;
    Obstacle::new(cause, advice, &own.at)
}
