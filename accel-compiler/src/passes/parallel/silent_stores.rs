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
use crate::ir::{Binary, Compare, Copier, Nest, Rewrite, Stmt};

pub(super) fn speculate(nest: &Nest) -> Option<(Nest, Rewrite)> {
    let store = distance::crossings(nest, nest.outermost().0).first()?.store;
    let Stmt::Store(to, value) = store else { return None };
    profit::is_mostly_silent(nest, to, *value).then_some(())?;
    let mut points = Vec::new();
    for each in nest.loops() {
        let own = distance::crossings(nest, each)
            .into_iter()
            .filter(|found| std::ptr::eq(found.store, store));
        points.extend(own.map(|found| (each.index, found.at)));
    }
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if !std::ptr::eq(statement, store) {
            return false;
        }
        let never = ir.constant(false.into());
        let is_crossing = points.iter().fold(never, |any, (counter, at)| {
            let (counter, at) = (ir.get(*counter), ir.polynomial(at, nest.ty(*counter)));
            let this = ir.compare(Compare::Equal, counter, at);
            ir.binary(Binary::Or, any, this)
        });
        let (element, new) = (ir.copied_access(to), ir.get(*value));
        ir.when(is_crossing, |ir| {
            let old = ir.load(element.clone());
            let [old, new] = [old, new].map(|value| ir.bits(value));
            ir.guard(Compare::Equal, old, new);
        });
        let is_other = ir.not(is_crossing);
        ir.when(is_other, |ir| ir.store(element, new));
        true
    });
    Some((ir.into_nest(), Rewrite::SilentStores(nest.arrays[to.array].name.clone())))
}
