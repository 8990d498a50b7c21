//! A kernel as a Rust function over a box of its iteration space, and the joining of reductions.

use super::scalars::{binary, constant, from_bits, stem, to_bits};
use crate::analysis::reductions::{Operator, Reduction};
use crate::back::Text;
use crate::ir::{
    Access, Compare, For, Home, Nest, Op, Scalar, Stmt, Storage, Unary, Value, VarId, number,
};
use crate::schedule::{Kernel, Usage, Variant};

struct Printer<'k> {
    kernel: &'k Kernel,
    nest: &'k Nest,
}

/// Declares `__task`. Its accesses are in bounds by the IR's checks or by the launch's proofs.
pub fn task(kernel: &Kernel, variant: &Variant, out: &mut Text) {
    let nest = &kernel.nest;
    // As parameters, slices tell the optimiser that no store changes them, so it can vectorise.
    let (mut parameters, mut arguments) = (String::new(), String::new());
    for (position, array) in nest.host_arrays().enumerate() {
        let (name, element) = (number(array), nest.arrays[array].element);
        let pointer = format!("__of.arrays[{position}] as *mut {element}");
        let (ty, argument) = match kernel.usage(array) {
            Usage::Write => (format!("*mut {element}"), pointer),
            _ => (
                format!("&[{element}]"),
                format!("::core::slice::from_raw_parts({pointer}, __of.lengths[{position}])"),
            ),
        };
        parameters += &format!("__a{name}: {ty}, __n{name}: usize, ");
        arguments += &format!("{argument}, __of.lengths[{position}], ");
    }
    out.line(format!(
        "unsafe fn __task(__of: &__rt::Task<'_>, __partial: &mut [u64]) -> bool {{
        unsafe {{
        let mut __run = |{parameters}| {{"
    ));
    let printer = Printer { kernel, nest };
    printer.declarations(&variant.body, out);
    printer.block(&variant.body, out);
    for (r, reduction) in kernel.reductions.iter().enumerate() {
        out.line(format!(
            "__partial[{r}] = {};",
            to_bits(&variable(reduction.variable), reduction.ty)
        ));
    }
    out.line(format!("true\n}};\n__run({arguments})\n}}\n}}"));
}

fn variable(id: VarId) -> String {
    format!("__m{}", number(id))
}

/// The bits of a reduction of two values, given as bits.
fn combined(reduction: &Reduction, a: &str, b: &str) -> String {
    let ty = reduction.ty;
    let (a, b) = (from_bits(a, ty), from_bits(b, ty));
    let value = match reduction.operator {
        Operator::Plain(op) => binary(op, &a, &b, ty),
        Operator::Least => format!("if {b} < {a} {{ {b} }} else {{ {a} }}"),
        Operator::Greatest => format!("if {b} > {a} {{ {b} }} else {{ {a} }}"),
        Operator::Saturating => format!("{ty}::saturating_add({a}, {b})"),
    };
    to_bits(&value, ty)
}

pub fn combine(kernel: &Kernel, out: &mut Text) {
    out.line("fn __combine(__totals: &mut [u64], __next: &[u64]) {");
    for (r, reduction) in kernel.reductions.iter().enumerate() {
        let total = format!("__totals[{r}]");
        out.line(format!("{total} = {};", combined(reduction, &total, &format!("__next[{r}]"))));
    }
    out.line("}");
}

pub fn finish(kernel: &Kernel, out: &mut Text) {
    let seed = |variable| format!("__scalars[{}]", number(kernel.seed_of(variable)));
    let reductions =
        kernel.reductions.iter().enumerate().map(|(r, found)| (format!("__totals[{r}]"), found));
    out.line("fn __finish(__scalars: &mut [u64], __totals: &[u64]) -> bool {");
    for (total, tally) in reductions.clone().filter_map(|(total, r)| Some((total, r.tally?))) {
        let ty = kernel.nest.variables[tally.of].ty;
        let start = format!("({} as i128)", from_bits(&seed(tally.of), ty));
        let size = format!("({} as i128)", from_bits(&total, ty.unsigned()));
        // A tally that has saturated says nothing.
        out.line(format!("if {size} == {} {{ return false; }}", ty.unsigned().greatest()));
        if tally.rises {
            out.line(format!("if {start} + {size} > {} {{ return false; }}", ty.greatest()));
        }
        if tally.falls {
            out.line(format!("if {start} - {size} < {} {{ return false; }}", ty.least()));
        }
    }
    for (total, reduction) in reductions.filter(|(_, reduction)| reduction.tally.is_none()) {
        let seed = seed(reduction.variable);
        out.line(format!("{seed} = {};", combined(reduction, &seed, &total)));
    }
    out.line("true\n}");
}

impl Printer<'_> {
    fn declarations(&self, body: &[Stmt], out: &mut Text) {
        let nest = self.nest;
        for (id, input) in nest.inputs.iter() {
            let bits = format!("__of.scalars[{}]", number(id));
            out.line(format!("let __s{} = {};", number(id), from_bits(&bits, input.ty)));
        }
        for d in 0..self.kernel.dimensions.len() {
            out.line(format!(
                "let (__start{d}, __extent{d}) = (__of.starts[{d}], __of.extents[{d}]);"
            ));
        }
        for reduction in &self.kernel.reductions {
            let identity = constant(reduction.operator.identity(reduction.ty));
            out.line(format!("let mut {} = {identity};", variable(reduction.variable)));
        }
        for id in nest
            .variables_in(body)
            .into_iter()
            .filter(|&id| nest.variables[id].home == Home::Private)
        {
            out.line(format!(
                "let mut {} = {};",
                variable(id),
                from_bits("0u64", nest.variables[id].ty)
            ));
        }
        for id in &nest.arrays_in(body, false) | &nest.arrays_in(body, true) {
            let (name, element) = (number(id), nest.arrays[id].element);
            match &nest.arrays[id].storage {
                Storage::Host => {}
                Storage::Private { length } => {
                    out.line(format!(
                        "let mut __a{name} = [{}; {length}];",
                        from_bits("0u64", element)
                    ));
                }
                Storage::Table(table) => {
                    let entries: Vec<_> = table.iter().copied().map(constant).collect();
                    out.line(format!("let __a{name} = const {{ &[{}] }};", entries.join(", ")));
                }
            }
        }
    }

    fn operand(&self, value: Value) -> String {
        match *self.nest.op(value) {
            Op::Const(known) => constant(known),
            Op::Input(input) => format!("__s{}", number(input)),
            Op::Length(array) => format!("__n{}", number(array)),
            _ => format!("__v{}", number(value)),
        }
    }

    fn element(&self, access: &Access) -> String {
        let first = match self.nest.arrays[access.array].storage {
            Storage::Host if self.kernel.usage(access.array).is_written() => "",
            Storage::Private { .. } => ".as_mut_ptr()",
            _ => ".as_ptr()",
        };
        format!("*__a{}{first}.add({})", number(access.array), self.operand(access.index))
    }

    fn definition(&self, value: Value) -> String {
        let (op, ty) = (self.nest.op(value), self.nest.ty(value));
        let operands: Vec<_> =
            op.operands().into_iter().map(|operand| self.operand(operand)).collect();
        let from = op.operands().first().map_or(ty, |&first| self.nest.ty(first));
        let method = |name: &str| format!("{from}::{name}({})", operands.join(", "));
        match (op, &*operands) {
            (&Op::Read(id), _) => variable(id),
            (Op::Load(access), _) => self.element(access),
            (Op::Unary(Unary::Neg, _), [a]) if ty.is_float() => format!("-{a}"),
            (Op::Unary(Unary::Neg, _), _) => method("wrapping_neg"),
            (Op::Unary(Unary::Not, _), [a]) => format!("!{a}"),
            (Op::Unary(Unary::CountOnes, _), _) => method("count_ones"),
            (Op::Unary(Unary::LeadingZeros, _), _) => method("leading_zeros"),
            (Op::Unary(Unary::TrailingZeros, _), _) => method("trailing_zeros"),
            (Op::Unary(Unary::ReverseBits, _), _) => method("reverse_bits"),
            (&Op::Binary(op, ..), [a, b]) => binary(op, a, b, ty),
            (Op::Compare(Compare::Less, ..), [a, b]) => format!("{a} < {b}"),
            (Op::Compare(Compare::LessEqual, ..), [a, b]) => format!("{a} <= {b}"),
            (Op::Compare(Compare::Equal, ..), [a, b]) => format!("{a} == {b}"),
            (&Op::Overflows(op, ..), _) => method(&format!("overflowing_{}", stem(op))) + ".1",
            (Op::Cast(_), [a]) if from == Scalar::Bool => format!("{a} as u8 as {ty}"),
            (Op::Cast(_), [a]) => format!("{a} as {ty}"),
            (Op::Bitcast(_), [a]) if ty.is_float() => format!("{ty}::from_bits({a})"),
            (Op::Bitcast(_), _) => method("to_bits"),
            (Op::Select(..), [condition, a, b]) => {
                format!("if {condition} {{ {a} }} else {{ {b} }}")
            }
            (Op::Math(function, _), _) => method(function.name()),
            _ => self.operand(value),
        }
    }

    fn block(&self, block: &[Stmt], out: &mut Text) {
        for statement in block {
            out.line(self.head(statement));
            for (position, inner) in statement.blocks().into_iter().enumerate() {
                out.line(if position == 0 { "" } else { "else {" });
                self.block(inner, out);
                out.line("}");
            }
        }
    }

    /// A statement, up to its first block.
    fn head(&self, statement: &Stmt) -> String {
        match *statement {
            Stmt::Let(value) => {
                format!(
                    "let {}: {} = {};",
                    self.operand(value),
                    self.nest.ty(value),
                    self.definition(value)
                )
            }
            Stmt::Assign(id, value) => format!("{} = {};", variable(id), self.operand(value)),
            Stmt::Store(ref access, value) => {
                format!("{} = {};", self.element(access), self.operand(value))
            }
            Stmt::Check(condition, _) => {
                format!("if !{} {{ return false; }}", self.operand(condition))
            }
            Stmt::If { condition, .. } => format!("if {} {{", self.operand(condition)),
            Stmt::For(ref each) => {
                format!("'__l{}: {}", number(each.label), self.counted_loop(each))
            }
            Stmt::Loop(label, _) => format!("'__l{}: loop {{", number(label)),
            Stmt::Block(label, _) => format!("'__l{}: {{", number(label)),
            Stmt::Break(label) => format!("break '__l{};", number(label)),
            Stmt::Continue(label) => format!("continue '__l{};", number(label)),
        }
    }

    fn counted_loop(&self, each: &For) -> String {
        let (index, range) = (self.operand(each.index), each.range);
        let Some(d) = self.kernel.dimension_of(each.label) else {
            let dots = if range.inclusive { "..=" } else { ".." };
            return format!(
                "for {index} in {}{dots}{} {{",
                self.operand(range.start),
                self.operand(range.end)
            );
        };
        let ty = self.nest.ty(each.index);
        format!(
            "for __offset in 0..__extent{d} {{\nlet {index} = u64::wrapping_add(__start{d}, __offset) as {ty};"
        )
    }
}
