//! Removes anti-dependences: loads of elements that are still to be overwritten move to a stage before.
//!
//! ```text
//! for i { a[i] <- f(a[i + 1]) }    =>    map i { saved[i] <- a[i + 1] }; for i { a[i] <- f(saved[i]) }
//! ```

use super::recognise;
use crate::analysis::dependence::distance::{Lag, Stored, Subscript};
use crate::analysis::slice::{Checks, Flat};
use crate::ir::prelude::*;
use crate::passes::planner::{Planner, trips};

/// A load that no store before it can reach.
struct OldValue {
    load: Value,
    array: ArrayId,
    /// Whether a later iteration may overwrite its element.
    is_overwritten: bool,
    /// How far ahead it is of the stores whose distance is no constant.
    gaps: Vec<Polynomial>,
}

/// The legality test, but for gaps that wrap, which the first stage checks.
fn old_values(nest: &Nest, flat: &Flat) -> Vec<OldValue> {
    let (stores, written) = (Stored::among(nest, &flat.all), nest.written_in(&nest.body));
    let old_value = |at: usize| {
        let &Stmt::Let(load) = flat.all[at] else { return None };
        let (from, _) =
            nest.access(flat.all[at]).filter(|(from, _)| written.contains(&from.array))?;
        let mut found =
            OldValue { load, array: from.array, is_overwritten: false, gaps: Vec::new() };
        require(flat.loop_around(at).is_none())?;
        let loaded = Polynomial::modular(nest, from.index);
        for &(other, to, ref stored) in stores.iter().filter(|it| it.1.array == from.array) {
            match stored.lag(nest, loaded.as_ref()) {
                Lag::Never => {}
                Lag::Exactly(..0) => found.is_overwritten = true,
                Lag::Exactly(0) if !flat.may_precede(other, at) => {}
                Lag::Ahead(gap) if !flat.may_precede(other, at) && nest.is_speculable(to.index) => {
                    found.is_overwritten = true;
                    found.gaps.push(gap);
                }
                _ => return None,
            }
        }
        Some(found)
    };
    (0..flat.all.len()).filter_map(old_value).collect()
}

/// The gaps that decide whether the loop has anti-dependences at all.
pub(super) fn gaps(nest: &Nest) -> Vec<Polynomial> {
    let all = old_values(nest, &Flat::new(nest, &nest.outermost().0.body));
    all.into_iter().flat_map(|found| found.gaps).collect()
}

/// With one stage only, for the launches whose loads lie beyond all their stores.
pub(super) fn plan_where_needed(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let (gaps, each) = (gaps(nest), nest.outermost().0);
    let strides =
        each.body.stores().filter_map(|to| Subscript::of(nest, to.index, &[each])?.stride());
    let (least, most) =
        strides.fold((0, 1), |(least, most), stride| (stride.min(least), stride.abs().max(most)));
    // People go backwards where the loads do not.
    if least < 0 || !gaps.iter().flat_map(Polynomial::atoms).all(|atom| nest.is_uniform(atom)) {
        return plan(planner, nest);
    }
    let condition = planner.slot("is_apart", Scalar::Bool);
    planner.update(nest, |ir| {
        let (count, yes) = (trips(ir, nest), ir.constant(true.into()));

        let is_apart = gaps.iter().fold(yes, |all, gap| {
            gap.atoms().for_each(|atom| ir.recompute(atom));
            let gap = ir.polynomial(gap, Scalar::Usize);
            ir.binary(And, all, (LessEqual, (Mul, count, most), gap))
        });
        vec![(condition, is_apart)]
    });
    let then = planner.apart(|planner| recognise::plan(planner, nest))?;
    let otherwise = planner.apart(|planner| plan(planner, nest))?;
    planner.push(Step::If { condition, then, otherwise });
    Some(())
}

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let ((each, _), written) = (nest.outermost(), nest.written_in(&nest.body));
    let flat = Flat::new(nest, &each.body);
    let (mut moved, mut unknown) = (old_values(nest, &flat), flat.affected());
    let is_written =
        |value| matches!(nest.op(value), Op::Load(from) if written.contains(&from.array));
    unknown.extend(nest.body.lets().filter(|&value| is_written(value)));
    unknown.retain(|&value| moved.iter().all(|found| found.load != value));
    moved.retain(|found| found.is_overwritten);
    require(!moved.is_empty())?;
    let position = |own: &Stmt| moved.iter().position(|found| own.as_let() == Some(found.load));
    let loading =
        flat.slice(&|statement| position(statement).is_some(), &unknown, Checks::Guards)?;
    require(loading.block.lets().all(|value| !unknown.contains(&value)))?;

    let [count] = planner.sizes(nest, ["iterations"], |ir| [trips(ir, nest)]);
    let mut saved = Vec::new();
    for found in &moved {
        planner.rewrites.push(Rewrite::AntiDependence(nest.arrays[found.array].name.clone()));
        saved.push(planner.scratch("saved", nest.ty(found.load), count));
    }
    let saving = planner.copier(nest).refilled(nest, each.label, |ir| {
        let ordinal = ir.ordinal(each);
        ir.edit(&loading.block, &mut |ir, statement| {
            let Some(at) = position(statement) else { return false };
            for gap in &moved[at].gaps {
                let gap = ir.polynomial(gap, Scalar::Usize);
                ir.guard(LessEqual, gap, Scalar::I64.greatest());
            }
            ir.copy(statement.as_block());
            ir.put(saved[at], ordinal, ir.get(moved[at].load));
            true
        });
    });
    planner.map(saving)?;
    planner.plan(&planner.copier(nest).edited(nest, &mut |ir, statement| {
        let Some(at) = position(statement) else { return false };
        let ordinal = ir.ordinal(each);
        let value = ir.fetch(saved[at], ordinal);
        ir.replace(moved[at].load, value)
    }))
}
