//! Loads of three or four neighbouring bytes, as of a pixel's channels, taken from one unaligned word.

use crate::ir::{
    ArrayId, Kernel, Neighbours, Nest, Op, Polynomial, Stmt, Storage, Value, jumps_out_of,
    statements,
};
use std::collections::{BTreeMap, HashMap};

/// Two bytes need two loads either way.
const FEWEST_BYTES: usize = 3;
const BYTES_OF_A_WORD: i128 = 4;

pub(super) fn find(kernel: &Kernel, nest: &Nest, body: &[Stmt]) -> HashMap<Value, Neighbours> {
    // A segment's summary runs some of the loads without the others' checks.
    if !kernel.schedule.segments.is_empty() {
        return HashMap::new();
    }
    let may_leave = |statement: &Stmt| {
        let alone = std::slice::from_ref(statement);
        statements(alone).into_iter().any(|inner| matches!(inner, Stmt::Check(..)))
            || !jumps_out_of(alone).is_empty()
    };
    let has_bytes = |array: ArrayId| {
        let of = &nest.arrays[array];
        of.storage == Storage::Host && of.element.bits() == 8 && !kernel.writes(array)
    };
    if !nest.host_arrays().any(has_bytes) {
        return HashMap::new();
    }
    let blocks = statements(body).into_iter().flat_map(Stmt::blocks).map(|block| &block[..]);
    let stretches = blocks.chain([body]).flat_map(|block| block.split(may_leave));
    stretches
        .flat_map(|stretch| groups(nest, stretch, &has_bytes))
        .flat_map(|group| in_words(&group))
        .collect()
}

/// The loads whose indices differ by constants, under those constants.
fn groups(
    nest: &Nest,
    stretch: &[Stmt],
    has_bytes: &dyn Fn(ArrayId) -> bool,
) -> Vec<BTreeMap<i128, Value>> {
    let mut all: Vec<(ArrayId, Polynomial, BTreeMap<i128, Value>)> = Vec::new();
    for statement in stretch {
        let &Stmt::Let(load) = statement else { continue };
        let Op::Load(from) = nest.op(load) else { continue };
        let index = has_bytes(from.array).then(|| Polynomial::in_bits(nest, from.index, 32));
        let Some(index) = index.flatten() else { continue };
        let mut same = all.iter_mut().filter(|group| group.0 == from.array);
        match same.find_map(|(_, first, loads)| Some((index.minus(first)?.as_constant()?, loads))) {
            Some((gap, loads)) => _ = loads.insert(gap, load),
            None => all.push((from.array, index, BTreeMap::from([(0, load)]))),
        }
    }
    all.into_iter().map(|group| group.2).collect()
}

fn in_words(group: &BTreeMap<i128, Value>) -> Vec<(Value, Neighbours)> {
    let (mut found, mut next) = (Vec::new(), i128::MIN);
    while let Some((&first, _)) = group.range(next..).next() {
        let word: Vec<_> = group.range(first..first + BYTES_OF_A_WORD).collect();
        let last = *word[word.len() - 1].0;
        let placed = |(&at, &load): (&i128, &Value)| {
            (load, Neighbours { before: (at - first) as u32, after: (last - at) as u32 })
        };
        found.extend(word.iter().copied().filter(|_| word.len() >= FEWEST_BYTES).map(placed));
        next = last + 1;
    }
    found
}
