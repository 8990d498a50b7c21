//! Keeps a small dense block in values while straight code works on it, as in a 5 x 5 solve.
//!
//! ```text
//! a[5 * i] <- x; a[5 * i + 1] <- y; a[5 * i] <- a[5 * i] / y    =>    a[5 * i + 1] <- y; a[5 * i] <- x / y
//! ```
//!
//! Indices that differ by a constant are different elements. A shader's compiler cannot see that once they are
//! interleaved with those of other threads, and would wait for memory at each step.

use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::{BTreeMap, HashSet};

const MOST_TRIPS: i128 = 6;
/// In loads and stores, once it is written out.
const LONGEST_LOOP: usize = 320;

/// With the shortest inner loops written out, and no load or store that straight code makes needless.
pub fn in_values(nest: &Nest, cx: &Context) -> Nest {
    let length = |statement: &Stmt| written_out(nest, statement.as_block());
    let unrolled = Copier::new(nest).edited(nest, &mut |ir, statement| {
        let inner = statement.as_for().filter(|each| each.label != nest.outermost().0.label);
        inner.is_some_and(|each| cx.own_loop(nest, each).directives.is_empty())
            && length(statement).is_some_and(|length| length <= LONGEST_LOOP)
            && ir.unroll(statement, MOST_TRIPS)
    });
    let mut ir = Copier::new(&unrolled);
    let is_plain = |array| !cx.captures.is_coded(array) && !nest.accumulators.contains_key(&array);
    forward(&mut ir, &unrolled, &unrolled.body, &is_plain);
    ir.into_nest()
}

/// Its accesses with all loops written out, if they are that short.
fn written_out(nest: &Nest, block: &[Stmt]) -> Option<usize> {
    block.iter().try_fold(0, |sum: usize, statement| {
        let trips = match statement {
            Stmt::For(each) => nest.constant_trips(each.range, MOST_TRIPS)?.count(),
            Stmt::Loop(..) => return None,
            _ => 1,
        };
        let inner = statement.blocks().into_iter().map(|inner| written_out(nest, inner));
        let own = usize::from(nest.access(statement).is_some() || statement.is_loop());
        Some(
            sum.saturating_add(trips.saturating_mul(inner.sum::<Option<usize>>()?))
                .saturating_add(own),
        )
    })
}

/// What is known of the elements of one array whose indices are `base` and a constant.
#[derive(Default)]
struct Elements {
    base: Polynomial,
    /// Their values in the new nest, by that constant.
    values: BTreeMap<i128, Value>,
}

fn parts(nest: &Nest, index: Value) -> (Polynomial, i128) {
    let whole = Polynomial::wrapping(nest, index);
    let offset = whole.constant_term();
    // Constants that differ by 2^64 would be one element.
    (whole.offset(-offset).expect("it gains no term"), (offset as i64).into())
}

fn is_straight(statement: &Stmt) -> bool {
    statement.blocks().is_empty() && statement.as_jump().is_none()
}

fn forward(ir: &mut Copier, nest: &Nest, block: &[Stmt], is_plain: &dyn Fn(ArrayId) -> bool) {
    let places = block.iter().map(|it| nest.access(it).map(|it| parts(nest, it.0.index)));
    let places: Vec<_> = places.collect();
    let (needless, mut known) = (overwritten(nest, block, &places), BTreeMap::<_, Elements>::new());
    for (at, (statement, place)) in block.iter().zip(places).enumerate() {
        let Some(((access, _), (base, offset))) =
            nest.access(statement).filter(|it| is_plain(it.0.array)).zip(place)
        else {
            match statement {
                Stmt::For(each) => ir.copy_loop(each, |ir| forward(ir, nest, &each.body, is_plain)),
                _ => ir.copy(statement.as_block()),
            }
            known.retain(|_, _| is_straight(statement));
            continue;
        };
        let own = known.entry(access.array).or_default();
        if own.base != base {
            *own = Elements { base, values: BTreeMap::new() };
        }
        match (statement, own.values.get(&offset)) {
            (&Stmt::Let(old), Some(&held)) => ir.set(old, held),
            (&Stmt::Let(old), None) => {
                ir.copy(statement.as_block());
                own.values.insert(offset, ir.get(old));
            }
            (&Stmt::Store(_, value), _) => {
                if !needless.contains(&at) {
                    ir.copy(statement.as_block());
                }
                own.values.insert(offset, ir.get(value));
            }
            _ => unreachable!("nothing else is an access"),
        }
    }
}

/// The positions of the stores whose elements are stored to again while their values are still known.
fn overwritten(
    nest: &Nest,
    block: &[Stmt],
    places: &[Option<(Polynomial, i128)>],
) -> HashSet<usize> {
    let (mut found, mut latest) = (HashSet::new(), BTreeMap::new());
    for (at, (statement, place)) in block.iter().zip(places).enumerate() {
        let Some(((access, writes), (base, offset))) = nest.access(statement).zip(place.as_ref())
        else {
            latest.retain(|_, _| is_straight(statement));
            continue;
        };
        let (own, stores) = latest.entry(access.array).or_insert((base, BTreeMap::new()));
        if *own != base {
            (*own, *stores) = (base, BTreeMap::new());
        }
        found.extend(writes.then(|| stores.insert(offset, at)).flatten());
    }
    found
}
