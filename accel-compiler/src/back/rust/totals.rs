//! What the host computes around a kernel: the sizes of its outputs, and its results.

use super::cpu::{Printer, variable};
use super::scalars::{binary, from_bits, to_bits};
use crate::back::Text;
use crate::ir::{Home, Kernel, Operator, Reduction, Value, number};

pub fn combined(reduction: &Reduction, a: &str, b: &str) -> String {
    match reduction.operator {
        Operator::Plain(op) => binary(op, a, b, reduction.ty),
        Operator::Least => format!("if {b} < {a} {{ {b} }} else {{ {a} }}"),
        Operator::Greatest => format!("if {b} > {a} {{ {b} }} else {{ {a} }}"),
        Operator::Saturating => format!("{}::saturating_add({a}, {b})", reduction.ty),
        Operator::Arg(number) => format!("if __wins{number} {{ {b} }} else {{ {a} }}"),
    }
}

/// Declares a function if one is needed, and gives the variant of `Option` for it. So does `finish`.
pub fn combine(kernel: &Kernel, out: &mut Text) -> &'static str {
    if kernel.reductions().is_empty() {
        return "None";
    }
    let both = |r: usize| {
        ["__totals", "__next"]
            .map(|side| from_bits(&format!("{side}[{r}]"), kernel.reductions()[r].ty))
    };
    out.line("fn __combine(__totals: &mut [u64], __next: &[u64]) {");
    for (number, arg_reduction) in kernel.nest.arg_reductions.iter().enumerate() {
        let position_of = |id| {
            kernel
                .reductions()
                .iter()
                .position(|other| other.variable == id)
                .expect("it is a reduction")
        };
        let [[old_key, key], [old_position, position]] =
            [arg_reduction.key, arg_reduction.position].map(|id| both(position_of(id)));
        // The next task's iterations come later.
        let better = [
            if arg_reduction.wants_greatest { ">" } else { "<" },
            if arg_reduction.wants_last { "=" } else { "" },
        ]
        .concat();
        out.line(format!(
            "let __wins{number} = {position} != 0 && ({old_position} == 0 || {key} {better} {old_key});"
        ));
    }
    for (r, reduction) in kernel.reductions().iter().enumerate() {
        let [total, next] = both(r);
        out.line(format!(
            "__totals[{r}] = {};",
            to_bits(&combined(reduction, &total, &next), reduction.ty)
        ));
    }
    out.line("}");
    "Some(__combine)"
}

pub fn finish(kernel: &Kernel, out: &mut Text) -> &'static str {
    let (nest, printer) = (&kernel.nest, Printer::new(kernel, &kernel.nest));
    let totals = kernel
        .reductions()
        .iter()
        .enumerate()
        .map(|(r, found)| (from_bits(&format!("__totals[{r}]"), found.ty), found));
    let code = [&*nest.before, &nest.after].concat();
    if code.is_empty() && kernel.reductions().is_empty() {
        return "None";
    }
    let mut variables = nest.variables_in(&code);
    variables.extend(kernel.reductions().iter().map(|reduction| reduction.variable));
    out.line("fn __finish(__scalars: &mut [u64], __totals: &[u64]) -> bool {\nunsafe {");
    (0..nest.arg_reductions.len())
        .for_each(|number| out.line(format!("let __wins{number} = true;")));
    printer.inputs("__scalars", "", out);
    printer.declarations(variables.clone(), &code, out);
    printer.block(&nest.before, out);
    for (size, tally) in
        totals.clone().filter_map(|(total, r)| Some((format!("({total} as i128)"), r.tally?)))
    {
        let (ty, start) =
            (nest.variables[tally.of].ty, format!("({} as i128)", variable(tally.of)));
        // A tally that has saturated says nothing.
        out.line(format!("if {size} == {} {{ return false; }}", ty.unsigned().greatest()));
        if tally.rises {
            out.line(format!("if {start} + {size} > {} {{ return false; }}", ty.greatest()));
        }
        if tally.falls {
            out.line(format!("if {start} - {size} < {} {{ return false; }}", ty.least()));
        }
    }
    for (total, reduction) in totals.filter(|(_, reduction)| reduction.tally.is_none()) {
        let name = variable(reduction.variable);
        out.line(format!(
            "let __start = {name};\n{name} = {};",
            combined(reduction, "__start", &total)
        ));
    }
    printer.block(&nest.after, out);
    for id in variables {
        if let Home::Host(seed) = nest.variables[id].home {
            out.line(format!(
                "__scalars[{}] = {};",
                number(seed),
                to_bits(&variable(id), nest.variables[id].ty)
            ));
        }
    }
    out.line("true\n}\n}");
    "Some(__finish)"
}

/// Declares `__measure`, which gives these values or fails.
pub fn sizes(kernel: &Kernel, values: &[Value]) -> String {
    let (mut out, printer) = (Text::default(), Printer::new(kernel, &kernel.nest));
    out.line("fn __measure(__scalars: &[__rt::Value], __sizes: &mut [usize]) -> bool {");
    printer.inputs("__scalars", ".bits()", &mut out);
    printer.block(&kernel.nest.sizes, &mut out);
    for (position, &value) in values.iter().enumerate() {
        out.line(format!("__sizes[{position}] = {};", printer.operand(value)));
    }
    out.line("true\n}");
    out.text
}
