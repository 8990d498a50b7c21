//! Loads that a thread makes for all its items before it runs any, so that they are in flight together
//! and items that want the same element share it.

use crate::ir::{
    Block, Dimension, Fetch, Nest, Op, Pieces, Polynomial, Stmt, Storage, Value, jumps_out_of,
    statements,
};
use std::collections::{BTreeSet, HashSet};

/// `block` has the `Let` of each part of `load`, in order.
pub fn fetch(nest: &Nest, load: Value, block: &[Stmt]) -> Fetch {
    let Op::Load(from) = nest.op(load) else { unreachable!("only loads are fetched") };
    Fetch { load, array: from.array, index: from.index, block: lets_of(nest, vec![load], block) }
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
    let mut written = BTreeSet::new();
    for statement in body {
        let alone = std::slice::from_ref(statement);
        let has_check = statements(alone).into_iter().any(|inner| matches!(inner, Stmt::Check(..)));
        if has_check || !jumps_out_of(alone).is_empty() {
            break;
        }
        written.extend(nest.arrays_in(alone, true));
        let &Stmt::Let(value) = statement else { continue };
        match nest.op(value) {
            op if op.operands().iter().any(|operand| late.contains(operand)) => {
                late.extend([value])
            }
            Op::Load(from)
                if nest.arrays[from.array].storage == Storage::Host
                    && !written.contains(&from.array) =>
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
    loads.map(|load| fetch(nest, load, &iteration)).collect()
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
    let counters = dimensions.iter().map(|dimension| dimension.index).collect();
    let mut numbering = Numbering { nest, counters, forms: Vec::new() };
    let mut known = Vec::new();
    let of_item = |(item, shifts): (usize, &Vec<u32>)| {
        let of_fetch = |(position, fetch): (usize, &Fetch)| {
            // A shader uses no more of an index than its low word.
            let element = (fetch.array, numbering.shifted(fetch.index, 32, shifts, 0));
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

/// For each run of a step, the first run in which a panel surely has the same value. A run is one of the
/// `items`, and a trip of the innermost loop. They are no neighbours in the `interleaved` dimension.
pub fn in_block(
    of: &Pieces,
    panel: Value,
    interleaved: Option<usize>,
    items: &[Vec<u32>],
    runs: &[(usize, u32)],
) -> Vec<usize> {
    let (nest, parts) = (&of.nest, of.nest.parts_of(vec![panel]));
    // Items whose loop starts elsewhere are never on the same trip.
    let is_own =
        of.loops.iter().any(|it| parts.contains(&it.index) && !nest.is_uniform(it.range.start));
    let apart = interleaved.filter(|&d| parts.contains(&of.counters[d]));
    let counters = [&of.counters[..], &[of.loops[of.loops.len() - 1].index]].concat();
    let mut numbering = Numbering { nest, counters, forms: Vec::new() };
    let (value, bits) = match nest.op(panel) {
        Op::Load(from) => (from.index, 32),
        _ => (panel, nest.ty(panel).bits()),
    };
    let key = |&(item, trip): &(usize, u32)| {
        let mut shifts = [&items[item][..], &[trip]].concat();
        let column = apart.map(|d| std::mem::take(&mut shifts[d]));
        (is_own.then_some(item), column, numbering.shifted(value, bits, &shifts, 0))
    };
    let keys: Vec<_> = runs.iter().map(key).collect();
    let first = |(run, key)| keys[..run].iter().position(|other| other == key).unwrap_or(run);
    keys.iter().enumerate().map(first).collect()
}

/// Gives equal numbers to what is surely equal in two items, such as `min(y + 1, h)` in one row and
/// `min(y, h)` in the next.
struct Numbering<'a> {
    nest: &'a Nest,
    counters: Vec<Value>,
    forms: Vec<Form>,
}

#[derive(PartialEq)]
enum Form {
    /// With the shifts of the counters that it depends on.
    Opaque(Value, Vec<u32>),
    /// The operation of the first value with that form, on these operands.
    Applied(Value, Vec<Polynomial<usize>>),
}

impl Numbering<'_> {
    const DEEPEST: usize = 5;

    /// A value with the counters moved on, as a polynomial that is right in this many low bits.
    fn shifted(
        &mut self,
        value: Value,
        bits: u32,
        shifts: &[u32],
        depth: usize,
    ) -> Polynomial<usize> {
        let mut steps = Vec::new();
        let polynomial = Polynomial::of(self.nest, value, &mut steps);
        let is_right = steps.iter().all(|&step| self.nest.ty(step).bits() >= bits);
        let found = is_right.then(|| polynomial.substitute(|atom| self.atom(atom, shifts, depth)));
        found.flatten().unwrap_or_else(|| self.opaque(value, shifts))
    }

    fn atom(&mut self, atom: Value, shifts: &[u32], depth: usize) -> Option<Polynomial<usize>> {
        if let Some(d) = self.counters.iter().position(|&counter| counter == atom) {
            let counter = self.number(Form::Opaque(atom, Vec::new()));
            return counter.plus(&Polynomial::constant(shifts[d].into()));
        }
        let (nest, operands) = (self.nest, self.nest.op(atom).operands());
        let is_like = |other: Value| {
            let is_same = match (nest.op(atom), nest.op(other)) {
                (Op::Binary(a, ..), Op::Binary(b, ..))
                | (Op::Overflows(a, ..), Op::Overflows(b, ..)) => a == b,
                (Op::Compare(a, ..), Op::Compare(b, ..)) => a == b,
                (Op::Select(..), Op::Select(..)) | (Op::Cast(_), Op::Cast(_)) => true,
                _ => false,
            };
            let types =
                |value| nest.op(value).operands().into_iter().chain([value]).map(|v| nest.ty(v));
            is_same && types(atom).eq(types(other))
        };
        if depth == Self::DEEPEST
            || !is_like(atom)
            || operands.iter().any(|&v| nest.ty(v).is_float())
        {
            return Some(self.opaque(atom, shifts));
        }
        let operands =
            operands.into_iter().map(|v| self.shifted(v, nest.ty(v).bits(), shifts, depth + 1));
        let operands = operands.collect();
        let first = self.forms.iter().find_map(|form| match *form {
            Form::Applied(other, _) if is_like(other) => Some(other),
            _ => None,
        });
        Some(self.number(Form::Applied(first.unwrap_or(atom), operands)))
    }

    fn opaque(&mut self, value: Value, shifts: &[u32]) -> Polynomial<usize> {
        let parts = self.nest.parts_of(vec![value]);
        let own = self.counters.iter().zip(shifts).filter(|(counter, _)| parts.contains(counter));
        self.number(Form::Opaque(value, own.map(|(_, &shift)| shift).collect()))
    }

    fn number(&mut self, form: Form) -> Polynomial<usize> {
        Polynomial::atom(self.forms.iter().position(|other| *other == form).unwrap_or_else(|| {
            self.forms.push(form);
            self.forms.len() - 1
        }))
    }
}
