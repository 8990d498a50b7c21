//! Speculates that a store changes nothing where it crosses what all iterations load.
//!
//! ```text
//! for i { d[i] <- min(d[i], d[k] + w) }    =>    for i { if i == k { check same } else { d[i] <- .. } }
//! ```
//!
//! The new nest does the same or faults, whatever the data. A step of a transitive closure is then one
//! operation, where splitting it round its pivots would take nine.

use super::profit;
use crate::analysis::dependence::distance;
use crate::ir::prelude::*;

pub(super) fn speculate(nest: &Nest) -> Option<(Nest, Rewrite)> {
    let store = distance::crossings(nest, nest.outermost().0).first()?.store;
    let Stmt::Store(to, value) = store else { return None };
    require(profit::is_mostly_silent(nest, to, *value))?;
    let mut points = Vec::new();
    for each in nest.loops() {
        let all = distance::crossings(nest, each).into_iter();
        let own = all.filter(|found| std::ptr::eq(found.store, store));
        points.extend(own.map(|found| (each.index, found.at)));
    }
    let spared = Copier::new(nest).edited(nest, &mut |ir, statement| {
        if !std::ptr::eq(statement, store) {
            return false;
        }

        let is_crossing = points.iter().fold(ir.value(false), |any, (counter, at)| {
            let (counter, at) = (ir.get(*counter), ir.polynomial(at, nest.ty(*counter)));
            ir.binary(Or, any, (Equal, counter, at))
        });
        let (element, new) = (ir.copied_access(to), ir.get(*value));
        ir.when(is_crossing, |ir| {
            let old = ir.load(element.clone());
            let [old, new] = [old, new].map(|value| ir.bits(value));
            ir.guard(Equal, old, new);
        });
        let is_other = ir.not(is_crossing);
        ir.when(is_other, |ir| ir.store(element, new));
        true
    });
    Some((spared, Rewrite::SilentStores(nest.arrays[to.array].name.clone())))
}
