//! A contraction's pieces as closures, which the runtime runs in blocks that fit the caches.

use super::cpu::{Printer, variable};
use crate::back::Text;
use crate::ir::{Blocking, Contraction, Kernel, Stmt, VarId, Vectors};

/// As the runtime's `Record` has it: `(a, (b, ()))`.
fn record(fields: impl DoubleEndedIterator<Item = String>) -> String {
    fields.rfold("()".to_owned(), |rest, field| format!("({field}, {rest})"))
}

/// Declares `__blocked`.
pub fn task(
    kernel: &Kernel,
    of: &Contraction,
    Blocking { rows, numbers, .. }: &Blocking,
    out: &mut Text,
) {
    let (nest, mut printer) = (&of.nest, Printer::new(kernel, &of.nest));
    printer.numbers = numbers.clone();
    let ending = printer.open_task("__blocked", Vectors::Avx512, true, out);
    let (sides, inner) = (of.sides.each_ref().map(|side| side.first().copied()), &of.loops[0]);
    let others = || (0..of.counters.len()).filter(|&d| !sides.contains(&Some(d)));
    let counter =
        |d: usize, offset: &str| printer.counter(of.counters[d], &format!("__start{d}"), offset);
    others().for_each(|d| {
        out.line(format!("for __offset in 0..__extent{d} {{\n{}", counter(d, "__offset")))
    });
    printer.block(&inner.bounds, out);

    let values = || of.values.iter().map(|&value| printer.operand(value));
    let state = |prefix: &str| {
        record(of.variables.iter().map(|&id| format!("{prefix}{}", variable(id))).chain(values()))
    };
    let state_type = of.variables.iter().map(|&id| nest.variables[id].ty);
    let state_type = state_type.chain(of.values.iter().map(|&value| nest.ty(value)));
    let state_type = record(state_type.map(|ty| ty.to_string()));
    let panels = |side| of.panels.iter().filter(move |panel| panel.side == side);
    let loads = |side| record(panels(side).map(|panel| printer.operand(panel.value)));
    let extent = |d: Option<usize>| d.map_or("1".to_owned(), |d| format!("__extent{d}"));
    let [start, end] = [inner.range.start, inner.range.end].map(|bound| printer.operand(bound));
    out.line(format!(
        "__rt::contract::<__LANES, {rows}, {}, {state_type}, _, _, _>([{}, {}], {start} as u64..{end} as u64,",
        of.speculates,
        extent(sides[0]),
        extent(sides[1])
    ));
    let mut closure = |parameters: String, fresh: &[VarId], block: &[Stmt], result: String| {
        out.line(format!("#[inline(always)] |[__x, __y, __trip]: [u64; 3]{parameters}| {{"));
        for (d, offset) in sides.iter().flatten().zip(["__x", "__y"]) {
            out.line(counter(*d, offset));
        }
        out.line(printer.counter(inner.index, "0", "__trip"));
        let mut variables = nest.variables_in(block);
        variables.retain(|id| !of.variables.contains(id));
        variables.extend(fresh);
        printer.declarations(variables, block, out);
        printer.block(block, out);
        out.line(format!("{result}\n}},"));
    };
    let tests =
        of.conditions.iter().map(|&(it, truth)| format!(" & ({} == {truth})", printer.operand(it)));
    closure(
        String::new(),
        &[],
        of.outline.as_deref().unwrap_or_default(),
        "true".to_owned() + &String::from_iter(tests),
    );
    closure(String::new(), &of.variables, &of.begin, state(""));
    for side in [Some(0), Some(1), None] {
        let block: Vec<_> = panels(side).flat_map(|panel| panel.block.clone()).collect();
        closure(String::new(), &[], &block, loads(side));
    }
    let given = [Some(0), Some(1), None].map(loads).join(", ");
    closure(format!(", {}, ({given})", state("mut ")), &[], &of.step, state(""));
    let result =
        |id: &VarId| of.results.iter().find(|it| it.0 == *id).map(|it| printer.operand(it.1));
    let results = of.variables.iter().map(|id| result(id).unwrap_or("_".to_owned()));
    let results = record(results.chain(of.values.iter().map(|_| "_".to_owned())));
    closure(format!(", {results}"), &of.variables, &of.end, String::new());
    out.line(");");
    others().for_each(|_| out.line("}"));
    out.line(ending);
}
