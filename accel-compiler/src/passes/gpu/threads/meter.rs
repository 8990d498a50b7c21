//! Which loops of a thread count their work, so that a budget can stop them.

use crate::analysis::nesting::Nesting;
use crate::analysis::termination::{self, InnerLoop};
use crate::ir::{Kernel, Meter, Metering, Nest, Op, Stmt, statements};

/// A thread waits for a load about as long as this many operations take.
const COST_OF_A_LOAD: u32 = 64;
const REPEATS: u32 = 4;
const LONGEST_REPEATED: usize = 32;
/// All repeats together nest no deeper than `nesting` expects an unrolled loop to.
const LEVELS_OF_A_REPEAT: usize = 6;

pub fn of(kernel: &Kernel, nest: &Nest, loops: &[InnerLoop], can_fault: bool) -> Meter {
    let metering = if can_fault && loops.iter().any(|each| !each.is_bounded) {
        Metering::Always
    } else if loops.iter().any(|each| !each.is_foreseen) {
        Metering::UnderWatchdog
    } else {
        return Meter::default();
    };
    let weight = |op: &Op| if matches!(op, Op::Load(_)) { COST_OF_A_LOAD } else { 1 };
    let cost = |each: &InnerLoop| (each.label, termination::trip_cost(nest, each.body, &weight));
    let is_light = |&&InnerLoop { body, .. }: &&InnerLoop| {
        let all = statements(body);
        metering == Metering::Always
            && all.len() <= LONGEST_REPEATED
            && !all.iter().any(|s| matches!(s, Stmt::For(_) | Stmt::Loop(..)))
            && !matches!(body.last(), Some(Stmt::Break(_) | Stmt::Continue(_)))
            && Nesting { kernel, nest, checks_return: true }.fits(body, LEVELS_OF_A_REPEAT)
    };
    let repeats = loops.iter().filter(is_light).map(|each| (each.label, REPEATS)).collect();
    Meter { metering, costs: loops.iter().map(cost).collect(), repeats }
}
