//! Loads that a thread makes for all its items before it runs any, so that they are in flight together
//! and items that want the same element share it.

use super::kernel::Dimension;
use crate::analysis::coverage::jumps_out_of;
use crate::ir::{Block, Nest, Op, Polynomial, Stmt, Storage, Value, statements};
use std::collections::HashSet;

/// A load, and the statements that make it from the counters.
#[derive(Clone)]
pub struct Fetch {
    pub load: Value,
    pub index: Value,
    pub block: Block,
}

impl Fetch {
    /// `block` has the `Let` of each part of `load`, in order.
    pub fn new(nest: &Nest, load: Value, block: &[Stmt]) -> Self {
        let Op::Load(from) = nest.op(load) else { unreachable!("only loads are fetched") };
        Self { load, index: from.index, block: lets_of(nest, vec![load], block) }
    }
}

/// The `Let`s at the top of `block` that make these values.
pub fn lets_of(nest: &Nest, values: Vec<Value>, block: &[Stmt]) -> Block {
    let mut needed = nest.parts_of(values);
    let is_needed =
        |statement: &&Stmt| matches!(statement, Stmt::Let(value) if needed.remove(value));
    block.iter().filter(is_needed).cloned().collect()
}

/// The loads of an iteration that nothing guards or precedes.
pub fn early_loads(nest: &Nest, body: &[Stmt]) -> Vec<Value> {
    let (mut late, mut loads) = (HashSet::new(), Vec::new());
    for (at, statement) in body.iter().enumerate() {
        let alone = std::slice::from_ref(statement);
        let has_check = statements(alone).into_iter().any(|inner| matches!(inner, Stmt::Check(..)));
        if has_check || !jumps_out_of(alone).is_empty() {
            break;
        }
        let &Stmt::Let(value) = statement else { continue };
        match nest.op(value) {
            op if op.operands().iter().any(|operand| late.contains(operand)) => {
                late.extend([value])
            }
            Op::Load(from)
                if nest.arrays[from.array].storage == Storage::Host
                    && !nest.arrays_in(&body[..at], true).contains(&from.array) =>
            {
                loads.push(value);
            }
            Op::Load(_) | Op::Read(_) => late.extend([value]),
            _ => {}
        }
    }
    loads
}

/// The early loads of one iteration of a kernel whose dimensions are nested directly.
pub fn fetches(nest: &Nest, body: &[Stmt], dimensions: &[Dimension]) -> Vec<Fetch> {
    let mut iteration = body.to_vec();
    for dimension in dimensions {
        match iteration.pop() {
            Some(Stmt::For(each)) if each.label == dimension.label => iteration.extend(each.body),
            _ => return Vec::new(),
        }
    }
    let loads = early_loads(nest, &iteration).into_iter();
    loads.map(|load| Fetch::new(nest, load, &iteration)).collect()
}

/// The offsets of the items in a box with these sides.
pub fn items(spans: &[u32]) -> Vec<Vec<u32>> {
    spans.iter().fold(vec![Vec::new()], |outer, &span| {
        let row = |item: Vec<u32>| (0..span).map(move |next| [&item[..], &[next]].concat());
        outer.into_iter().flat_map(row).collect()
    })
}

/// For each item and fetch, the first item and fetch that surely load the same element.
pub fn sources(
    nest: &Nest,
    fetches: &[Fetch],
    dimensions: &[Dimension],
    items: &[Vec<u32>],
) -> Vec<Vec<(usize, usize)>> {
    let mut known = Vec::new();
    let of_item = |(item, shifts): (usize, &Vec<u32>)| {
        let of_fetch = |(position, fetch): (usize, &Fetch)| {
            let Op::Load(from) = nest.op(fetch.load) else { return (item, position) };
            let Some(index) = shifted(nest, from.index, dimensions, shifts) else {
                return (item, position);
            };
            let element = (from.array, index);
            let earlier = known.iter().find(|(other, _)| *other == element).map(|known| known.1);
            earlier.unwrap_or_else(|| {
                known.push((element, (item, position)));
                (item, position)
            })
        };
        fetches.iter().enumerate().map(of_fetch).collect()
    };
    items.iter().enumerate().map(of_item).collect()
}

/// An index with the counters moved on, modulo 2^32, which is all of it that a shader uses. An atom
/// that is no counter carries the shifts that it depends on.
fn shifted(
    nest: &Nest,
    index: Value,
    dimensions: &[Dimension],
    shifts: &[u32],
) -> Option<Polynomial<(Value, u128)>> {
    let mut steps = Vec::new();
    let polynomial = Polynomial::of(nest, index, &mut steps);
    steps.iter().all(|&step| nest.ty(step).bits() >= 32).then_some(())?;
    polynomial.substitute(|atom| {
        let all = dimensions.iter().zip(shifts);
        if let Some((_, &shift)) = all.clone().find(|(dimension, _)| dimension.index == atom) {
            return Polynomial::atom((atom, 0)).plus(&Polynomial::constant(shift.into()));
        }
        let code = all.fold(0, |code, (dimension, &shift)| {
            code << 20 | u128::from(if nest.depends_on(atom, dimension.index) { shift } else { 0 })
        });
        Some(Polynomial::atom((atom, code)))
    })
}
