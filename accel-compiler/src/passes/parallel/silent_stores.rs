//! A step of a closure, as in Floyd and Warshall's `d[i][j] = d[i][j].min(d[i][k] + d[k][j])`.
//!
//! Every iteration reads row `k` and column `k`, which some also update, but almost never change.
//! Those iterations check that instead of storing. So the new nest does the same or faults, whatever
//! the data, and the usual test shows that it is parallel.

use crate::ir::{
    Access, Binary, Compare, Copier, Nest, Op, Polynomial, Rewrite, Stmt, Value, statements,
};

pub(super) fn spare(nest: &Nest) -> Option<(Nest, Rewrite)> {
    let all = statements(&nest.body);
    let (store, pivots) = all.iter().find_map(|&statement| {
        let Stmt::Store(to, value) = statement else { return None };
        is_relaxation(nest, to, *value).then_some(())?;
        Some((statement, pivots(nest, to)?))
    })?;
    let Stmt::Store(to, value) = store else { return None };
    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        if !std::ptr::eq(statement, store) {
            return false;
        }
        let never = ir.constant(false.into());
        let is_pivot = pivots.iter().fold(never, |any, &(counter, pivot)| {
            let counter = ir.get(counter);
            let this = ir.compare(Compare::Equal, counter, pivot);
            ir.binary(Binary::Or, any, this)
        });
        let (element, new) = (ir.copied_access(to), ir.get(*value));
        ir.when(is_pivot, |ir| {
            let old = ir.load(element.clone());
            let [old, new] = [old, new].map(|value| ir.bits(value));
            ir.guard(Compare::Equal, old, new);
        });
        let is_other = ir.not(is_pivot);
        ir.when(is_other, |ir| ir.store(element, new));
        true
    });
    Some((ir.into_nest(), Rewrite::Pivots(nest.arrays[to.array].name.clone())))
}

/// Whether the store keeps the better of its element and something else.
fn is_relaxation(nest: &Nest, to: &Access, value: Value) -> bool {
    let is_own = |side: Value| matches!(nest.op(side), Op::Load(from) if from.array == to.array && from.index == to.index);
    let chooses = |op: &Op| match *op {
        Op::Binary(Binary::Min | Binary::Max | Binary::Or, a, b)
        | Op::Compare(Compare::Less | Compare::LessEqual, a, b) => is_own(a) || is_own(b),
        _ => false,
    };
    nest.constant(value).is_some() || nest.values.values().any(|found| chooses(&found.op))
}

/// Each counter with the input that a load has in its place, if the outermost counter is one of them.
fn pivots(nest: &Nest, to: &Access) -> Option<Vec<(Value, Value)>> {
    let stored = Polynomial::modular(nest, to.index)?;
    let mut found = Vec::new();
    for (from, _) in nest.accesses_to(to.array, &nest.body) {
        let loaded = Polynomial::modular(nest, from.index)?;
        let inputs = loaded.atoms().filter(|&atom| matches!(nest.op(atom), Op::Input(_)));
        for pivot in inputs {
            let is_replaced = |each: &&crate::ir::For| {
                let swap =
                    |atom| Some(Polynomial::atom(if atom == each.index { pivot } else { atom }));
                // A loop that starts or ends at the pivot steers clear of it.
                ![each.range.start, each.range.end]
                    .iter()
                    .any(|&bound| nest.depends_on(bound, pivot))
                    && nest.ty(each.index) == nest.ty(pivot)
                    && loaded != stored
                    && stored.substitute(swap).as_ref() == Some(&loaded)
            };
            found.extend(nest.loops().filter(is_replaced).map(|each| (each.index, pivot)));
        }
    }
    found.sort();
    found.dedup();
    found.iter().any(|pair| pair.0 == nest.outermost().0.index).then_some(found)
}
