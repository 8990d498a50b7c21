//! Estimates a kernel's operations for each byte moved, with no sizes to go by.

use crate::front::marks::identifiers;
use crate::ir::{Binary, Kernel, Nest, Op, Range, Stmt, Value, statements};
use crate::location::Position;
use quote::ToTokens;
use std::collections::{BTreeMap, HashMap};
use syn::visit::{self, Visit};

/// For a counted loop whose bounds are not constants.
const LONG: f64 = 1000.0;
/// For a loop whose length depends on data.
const OPEN: f64 = 32.0;
/// For a host loop that launches the kernel on the same data.
const STEPS: f64 = 100.0;
/// Even a kernel with no arrays sends parameters and fetches a result.
const LEAST_BYTES: f64 = 256.0;

pub fn of(nest: &Nest) -> f64 {
    let mut spreads = Spreads { nest, known: HashMap::new() };
    let bytes = nest.host_arrays().flat_map(|array| [(array, false), (array, true)]);
    let bytes = bytes.map(|(array, is_write)| {
        let accesses = nest.accesses_to(array, &nest.body).into_iter();
        let own = accesses.filter(|&(_, writes)| writes == is_write);
        let elements = own.map(|(access, _)| spreads.of(access.index).values().product());
        elements.fold(0.0, f64::max) * f64::from(nest.arrays[array].element.bits().div_ceil(8))
    });
    work(nest, &nest.body) / bytes.sum::<f64>().max(LEAST_BYTES)
}

fn trips(nest: &Nest, range: Range) -> f64 {
    match (nest.integer(range.start), nest.integer(range.end)) {
        (Some(start), Some(end)) => (end - start + i128::from(range.inclusive)).max(1) as f64,
        _ => LONG,
    }
}

fn work(nest: &Nest, block: &[Stmt]) -> f64 {
    let each = block.iter().map(|statement| match statement {
        Stmt::Let(value) if is_index(nest, *value) => 0.0,
        Stmt::Let(value) => crate::analysis::work::weight(nest.op(*value)),
        Stmt::If { then, otherwise, .. } => (work(nest, then) + work(nest, otherwise)) / 2.0,
        Stmt::For(each) => trips(nest, each.range) * work(nest, &each.body),
        Stmt::Loop(_, body) => OPEN * work(nest, body),
        Stmt::Block(_, body) => work(nest, body),
        Stmt::Store(..) => 1.0,
        _ => 0.0,
    });
    each.sum()
}

/// Addresses and their checks are not the work that the user came for.
fn is_index(nest: &Nest, value: Value) -> bool {
    use crate::ir::Scalar::{Bool, Usize};
    matches!(nest.ty(value), Usize | Bool) && !matches!(nest.op(value), Op::Load(_))
}

/// How many values an index takes at each stride. Counters of one stride overlap, as in
/// `x + tap`, and so add up; those of different strides multiply, as in `y * w + x`.
type Spread = BTreeMap<Vec<Value>, f64>;

struct Spreads<'a> {
    nest: &'a Nest,
    known: HashMap<Value, Spread>,
}

impl Spreads<'_> {
    fn of(&mut self, value: Value) -> Spread {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let nest = self.nest;
        let spread = match *nest.op(value) {
            _ if nest.is_uniform(value) => Spread::new(),
            Op::Index(label) => {
                let range = nest.loops().find(|each| each.label == label).map(|each| each.range);
                [(Vec::new(), range.map_or(LONG, |range| trips(nest, range)))].into()
            }
            Op::Read(_) => [(vec![value], LONG)].into(),
            Op::Binary(Binary::Mul, a, b) if nest.is_uniform(a) || nest.is_uniform(b) => {
                let (factor, rest) = if nest.is_uniform(a) { (a, b) } else { (b, a) };
                let scaled =
                    |(stride, count): (Vec<_>, _)| ([stride, vec![factor]].concat(), count);
                self.of(rest).into_iter().map(scaled).collect()
            }
            ref op => {
                let adds = matches!(op, Op::Binary(Binary::Add | Binary::Sub, ..));
                let mut spread = Spread::new();
                for (stride, count) in op.operands().into_iter().flat_map(|part| self.of(part)) {
                    let total = spread.entry(stride).or_insert(0.0);
                    *total = if adds { *total + count } else { total.max(count) };
                }
                spread
            }
        };
        self.known.insert(value, spread.clone());
        spread
    }
}

/// How often arrays are used for one transfer, given the keywords of the host loops around the
/// kernel. A loop whose counter is in an index goes on to other data, and gains nothing.
pub fn repeats(kernel: &Kernel, hosts: &[Position], body: &syn::Block) -> f64 {
    let nest = &kernel.nest;
    let accesses = statements(&nest.body).into_iter().filter_map(|each| nest.access(each));
    let parts = nest.parts_of(accesses.map(|(access, _)| access.index).collect());
    let inputs = parts.into_iter().filter_map(|part| match *nest.op(part) {
        Op::Input(input) => Some(input),
        _ => None,
    });
    let arrays = nest.host_arrays().map(|array| &nest.arrays[array].name);
    let names: Vec<_> = inputs.map(|input| &nest.inputs[input].name).chain(arrays).collect();
    let mut counters = Counters(Vec::new());
    counters.visit_block(body);
    let moves_on = |host: &Position| {
        let own = counters.0.iter().filter(|(keyword, _)| keyword == host);
        own.map(|(_, counter)| counter).any(|counter| names.iter().any(|name| counter == name))
    };
    if hosts.iter().all(moves_on) { 1.0 } else { STEPS }
}

/// The variables that each `for` binds.
struct Counters(Vec<(Position, syn::Ident)>);

impl Visit<'_> for Counters {
    fn visit_expr_for_loop(&mut self, each: &syn::ExprForLoop) {
        let names = identifiers(each.pat.to_token_stream()).into_iter();
        self.0.extend(names.map(|name| (each.for_token.span.into(), name)));
        visit::visit_expr_for_loop(self, each);
    }
}
