//! A loop that can be left early.
//!
//! A *finder* runs just enough of each iteration to tell whether it would leave. The iterations
//! before the first that does are then a loop like any other, and that one runs alone, or as written
//! if it returns. The finder goes through windows that grow, so that it overshoots by a bounded factor.

use super::profit::long_inner_loops;
use crate::analysis::slice::{self, Checks};
use crate::ir::{
    Binary, Block, Compare, For, InputId, Label, Nest, Op, Place, Rewrite, Scalar, Step, Stmt,
    edit_blocks, jumps_out_of, statements,
};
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
        planner.update(nest, |ir| {
            let (count, window) =
                (ir.input(count), if is_gpu { FIRST_WINDOW_ON_GPU } else { FIRST_WINDOW_ON_CPU });
            vec![(end, ir.with(Binary::Min, count, window)), (goes_on, ir.integer(Scalar::Bool, 1))]
        });
        Some(())
    })?;
    let round = planner.apart(|planner| {
        run_finder(planner, &nest.with_iteration(finder), [start, end], first)?;
        planner.update(nest, |ir| {
            let [count, first, old_end] = [count, first, end].map(|slot| ir.input(slot));
            let (none_yet, has_more) = (
                ir.compare(Compare::Equal, first, count),
                ir.compare(Compare::Less, old_end, count),
            );
            let (size, left) = (
                ir.with(Binary::Min, old_end, MOST_GROWN_FROM),
                ir.binary(Binary::Sub, count, old_end),
            );
            let size = ir.with(Binary::Mul, size, GROWTH);
            let size = ir.binary(Binary::Min, size, left);
            vec![
                (start, old_end),
                (end, ir.binary(Binary::Add, old_end, size)),
                (goes_on, ir.binary(Binary::And, none_yet, has_more)),
            ]
        });
        Some(())
    })?;
    planner.push(Step::While(goes_on, round));

    if has_effects(&rest) {
        let earlier = planner.between(&rest, None, first);
        planner.plan(&earlier)?;
    }
    if let Some(resume) = nest.resume {
        planner.update(nest, |ir| {
            let [count, first] = [count, first].map(|slot| ir.input(slot));
            let (is_found, number, none) = (
                ir.compare(Compare::Less, first, count),
                ir.with(Binary::Add, first, 1),
                ir.size(0),
            );
            vec![(resume, ir.select(is_found, number, none))]
        });
        return Some(());
    }
    let [next] = planner.sizes(nest, ["next"], |ir| {
        let [count, first] = [count, first].map(|slot| ir.input(slot));
        let is_found = ir.compare(Compare::Less, first, count);
        let is_found = ir.cast(is_found, Scalar::Usize);
        [ir.binary(Binary::Add, first, is_found)]
    });
    planner.serial(nest, [first, next], Place::Target)
}

fn has_effects(nest: &Nest) -> bool {
    let shared = nest.shared_in(&nest.body);
    let assigns =
        |statement: &Stmt| matches!(statement, Stmt::Assign(to, _) if shared.contains(to));
    !nest.written_in(&nest.body).is_empty() || statements(&nest.body).into_iter().any(assigns)
}

fn is_exit(statement: &Stmt, label: Label) -> bool {
    matches!(*statement, Stmt::Break(to) if to == label)
}

/// The body, for iterations that are known not to leave. What surely leads to an exit goes too.
fn without_exits(nest: &Nest, each: &For) -> Block {
    let mut body = each.body.clone();
    edit_blocks(&mut body, &mut |block| {
        if block.pop_if(|last| is_exit(last, each.label)).is_some() {
            let stays =
                |statement: &Stmt| !jumps_out_of(std::slice::from_ref(statement)).is_empty();
            block.truncate(block.iter().rposition(stays).map_or(0, |last| last + 1));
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
    let finder =
        slice::ahead(nest, &each.body, &|statement| is_exit(statement, each.label), &[], checks)?;
    let count = |block: &[Stmt]| {
        statements(block).into_iter().filter(|s| matches!(s, Stmt::Check(..))).count()
    };
    let finder_rest = without_exits(nest, &For { body: finder.clone(), ..each.clone() });
    (has_effects(rest) || count(&finder_rest) == count(&rest.outermost().0.body)).then_some(())?;

    let changed = &rest.written_in(&rest.body) & &nest.arrays_in(&finder, false);
    let is_own = |array| {
        nest.accesses_to(array, &each.body).iter().all(|(access, _)| access.index == each.index)
    };
    // An iteration beyond the exit would never have run, so it may not end.
    let ends = statements(&finder).into_iter().all(|statement| match statement {
        Stmt::For(inner) => {
            let parts = nest.parts_of(vec![inner.range.start, inner.range.end]);
            parts.into_iter().all(|part| !matches!(nest.op(part), Op::Load(_) | Op::Read(_)))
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
            if is_exit(statement, each.label) {
                let (old, next) = (ir.read(first), Stmt::Continue(ir.label(each.label)));
                let new = ir.binary(Binary::Min, old, ordinal);
                ir.assign(first, new);
                ir.push(next);
            }
            is_exit(statement, each.label)
        });
    });
    planner.map(ir.into_nest())
}
