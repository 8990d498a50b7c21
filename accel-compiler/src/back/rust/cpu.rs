//! A kernel as a Rust function over a box of its iteration space.

use super::scalars::{binary, constant, from_bits, stem, to_bits};
use crate::back::Text;
use crate::ir::{Compare, For, Home, Nest, Op, Scalar, Stmt, Storage, Unary, Value, VarId, number};
use crate::schedule::{Kernel, Variant};
use std::collections::BTreeSet;

pub struct Printer<'k> {
    pub kernel: &'k Kernel,
    pub nest: &'k Nest,
}

/// Declares `__task`. Its accesses are in bounds by the IR's checks or by the launch's proofs.
pub fn task(kernel: &Kernel, variant: &Variant, out: &mut Text) {
    let nest = &kernel.nest;
    // As parameters, slices tell the optimiser that no store changes them, so it can vectorise.
    let (printer, mut parameters, mut arguments) =
        (Printer { kernel, nest }, String::new(), String::new());
    for (position, array) in nest.host_arrays().enumerate() {
        let (ty, argument) = printer.parameter(array, position);
        parameters += &format!("__a{}: {ty}, ", number(array));
        arguments += &format!("{argument}, ");
    }
    out.line(format!(
        "unsafe fn __task(__of: &__rt::Task<'_>, __partial: &mut [u64]) -> bool {{
        unsafe {{
        let mut __run = |{parameters}| {{"
    ));
    printer.inputs(|at| format!("__of.scalars[{at}]"), out);
    for d in 0..kernel.dimensions.len() {
        out.line(format!("let (__start{d}, __extent{d}) = (__of.starts[{d}], __of.extents[{d}]);"));
    }
    for reduction in &kernel.reductions {
        out.line(format!(
            "let mut {} = {};",
            variable(reduction.variable),
            constant(reduction.operator.identity(reduction.ty))
        ));
    }
    let mut private = nest.variables_in(&variant.body);
    private.retain(|&id| nest.variables[id].home == Home::Private);
    printer.declarations(private, &variant.body, out);
    printer.block(&variant.body, out);
    for (r, reduction) in kernel.reductions.iter().enumerate() {
        out.line(format!(
            "__partial[{r}] = {};",
            to_bits(&variable(reduction.variable), reduction.ty)
        ));
    }
    out.line(format!("true\n}};\n__run({arguments})\n}}\n}}"));
}

pub fn variable(id: VarId) -> String {
    format!("__m{}", number(id))
}

impl Printer<'_> {
    pub fn inputs(&self, bits: impl Fn(u32) -> String, out: &mut Text) {
        for (id, input) in self.nest.inputs.iter() {
            out.line(format!(
                "let __s{} = {};",
                number(id),
                from_bits(&bits(number(id)), input.ty)
            ));
        }
    }

    /// Declares these variables, and the arrays of `body` that are not the user's.
    pub fn declarations(&self, variables: BTreeSet<VarId>, body: &[Stmt], out: &mut Text) {
        let nest = self.nest;
        for id in variables {
            let start = match nest.variables[id].home {
                Home::Host(seed) => format!("__s{}", number(seed)),
                _ => from_bits("0u64", nest.variables[id].ty),
            };
            out.line(format!("let mut {} = {start};", variable(id)));
        }
        for id in &nest.arrays_in(body, false) | &nest.arrays_in(body, true) {
            let (name, element) = (number(id), nest.arrays[id].element);
            match &nest.arrays[id].storage {
                Storage::Host | Storage::Unused => {}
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

    pub fn operand(&self, value: Value) -> String {
        match *self.nest.op(value) {
            Op::Const(known) => constant(known),
            Op::Input(input) => format!("__s{}", number(input)),
            _ => format!("__v{}", number(value)),
        }
    }

    fn definition(&self, value: Value) -> String {
        let (op, ty) = (self.nest.op(value), self.nest.ty(value));
        let operands: Vec<_> =
            op.operands().into_iter().map(|operand| self.operand(operand)).collect();
        let from = op.operands().first().map_or(ty, |&first| self.nest.ty(first));
        let method = |name: &str| format!("{from}::{name}({})", operands.join(", "));
        match (op, &*operands) {
            (&Op::Read(id), _) => variable(id),
            (Op::Load(access), _) => self.load(access),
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

    pub fn block(&self, block: &[Stmt], out: &mut Text) {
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
            Stmt::Store(ref access, value) => self.store(access, &self.operand(value)),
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
        // Such a range starts at zero.
        let extent = match self.nest.is_uniform(range.end) {
            true => format!("__extent{d}"),
            false => format!(
                "::core::cmp::Ord::clamp({} as i128 + {} - __start{d} as i128, 0, __extent{d} as i128) as u64",
                self.operand(range.end),
                u8::from(range.inclusive)
            ),
        };
        format!(
            "for __offset in 0..{extent} {{\nlet {index} = u64::wrapping_add(__start{d}, __offset) as {ty};"
        )
    }
}
