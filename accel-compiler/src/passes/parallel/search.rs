//! A loop that can be left early.
//!
//! A *finder* runs just enough of each iteration to tell whether it would leave. The iterations
//! before the first that does are then a loop like any other, and that one runs alone, or as written
//! if it returns. The finder goes through windows that grow, so that it overshoots by a bounded factor.

use super::profit::long_inner_loops;
use crate::analysis::slice::{self, Checks};
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, in_slot, span_of};

/// Each is worth about one launch.
const FIRST_WINDOW_ON_GPU: i128 = 1 << 22;
const FIRST_WINDOW_ON_CPU: i128 = span_of(1 << 12);
const GROWTH: i128 = 7;
/// Keeps a window within one launch's reach.
const MOST_GROWN_FROM: i128 = 1 << 27;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let each = nest.outermost().0;
    let rest = nest.with_iteration(without_exits(nest, each));
    let finder = finder(nest, &rest)?;
    planner.rewrites.push(Rewrite::Search);
    planner.push(Step::MayEndEarly);

    let [count, first, start] = planner.sizes(nest, ["iterations", "first", "start"], |ir| {
        let count = ir.trips(each.range);
        [count, count, ir.size(0)]
    });
    let (end, goes_on) =
        (planner.slot("end", Scalar::Usize), planner.slot("goes_on", Scalar::Bool));
    planner.by_target(|planner, is_gpu| {
        let window = if is_gpu { FIRST_WINDOW_ON_GPU } else { FIRST_WINDOW_ON_CPU };
        planner.update(nest, |ir| {
            vec![(end, ir.binary(Min, count, window)), (goes_on, ir.value(true))]
        });
        Some(())
    })?;
    let round = planner.apart(|planner| {
        run_finder(planner, &nest.with_iteration(finder), [start, end], first)?;
        planner.update(nest, |ir| {
            let size = (Min, (Mul, (Min, end, MOST_GROWN_FROM), GROWTH), (Sub, count, end));
            let has_more = ir.binary(And, (Equal, first, count), (Less, end, count));
            vec![(start, ir.input(end)), (end, ir.binary(Add, end, size)), (goes_on, has_more)]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, round));

    if has_effects(&rest) {
        planner.plan(&planner.between(&rest, None, first))?;
    }
    if let Some(resume) = nest.resume {
        planner
            .update(nest, |ir| vec![(resume, ir.select((Less, first, count), (Add, first, 1), 0))]);
        return Some(());
    }
    planner.alone(nest, first, count).map(drop)
}

fn has_effects(nest: &Nest) -> bool {
    nest.body.walk().filter_map(Stmt::as_write).any(|(to, _)| !nest.is_private(to))
}

/// The body, for iterations that are known not to leave. What surely leads to an exit goes too.
fn without_exits(nest: &Nest, each: &For) -> Block {
    let mut body = each.body.clone();
    edit_blocks(&mut body, &mut |block| {
        if block.pop_if(|last| *last == Stmt::Break(each.label)).is_some() {
            block.truncate(block.iter().rposition(Stmt::jumps).map_or(0, |last| last + 1));
        }
    });
    nest.prune(&mut body);
    body
}

/// The legality test: whether an iteration leaves must not depend on those before it.
fn finder(nest: &Nest, rest: &Nest) -> Option<Block> {
    let each = nest.outermost().0;
    // Where no stage runs the earlier iterations, their checks are made here.
    let checks = if has_effects(rest) { Checks::Guards } else { Checks::All };
    let is_exit = |statement: &Stmt| *statement == Stmt::Break(each.label);
    let finder = slice::ahead(nest, &each.body, &is_exit, &[], checks)?;
    let count = |block: &[Stmt]| block.checks().count();
    let finder_rest = without_exits(nest, &For { body: finder.clone(), ..each.clone() });
    require(has_effects(rest) || count(&finder_rest) == count(&rest.outermost().0.body))?;

    let changed = &rest.written_in(&rest.body) & &nest.arrays_in(&finder, false);
    let is_own = |array| {
        nest.accesses_to(array, &each.body).iter().all(|(access, _)| access.index == each.index)
    };
    // An iteration beyond the exit would never have run, so it may not end.
    let ends = finder.walk().all(|statement| match statement {
        Stmt::For(inner) => {
            nest.is_arithmetic(inner.range.start) && nest.is_arithmetic(inner.range.end)
        }
        _ => !matches!(statement, Stmt::Loop(..)),
    });
    // A long inner loop that always runs to its end is the better kernel.
    let is_outer_better =
        long_inner_loops(nest).all(|inner| jumps_out_of(&inner.body).iter().any(|jump| jump.1));
    (changed.into_iter().all(is_own) && ends && is_outer_better).then_some(finder)
}

/// Lowers `first` to the least ordinal in the window at which the loop would be left.
fn run_finder(
    planner: &mut Planner,
    finder: &Nest,
    window: [InputId; 2],
    first: InputId,
) -> Option<()> {
    let ((each, prelude), mut ir) = (finder.outermost(), planner.copier(finder));
    let first = in_slot(&mut ir, first);
    ir.copy(prelude);
    let window = window.map(|slot| ir.input(slot));
    ir.part_of(each, window, |ir, ordinal| {
        ir.edit(&each.body, &mut |ir, statement| {
            if *statement == Stmt::Break(each.label) {
                let next = Stmt::Continue(ir.label(each.label));
                ir.update(first, (Min, first, ordinal));
                ir.push(next);
            }
            *statement == Stmt::Break(each.label)
        });
    });
    planner.map(ir.into_nest())
}
