//! A kernel as a Rust function over a box of its iteration space.

use super::scalars::{binary, constant, from_bits, stem, to_bits};
use crate::back::Text;
use crate::ir::{
    ArrayId, Binary, Code, Compare, For, Given, Home, IdSet, Input, Kernel, Nest, Op, Scalar, Stmt,
    Storage, TaskBody, TaskCode, TaskMemory, Unary, Value, VarId, Vectors, number,
};
use std::collections::BTreeSet;

pub struct Printer<'k> {
    pub kernel: &'k Kernel,
    pub nest: &'k Nest,
    /// Absent for code that is no task's own loop.
    pub task: Option<&'k TaskCode>,
    /// The variables that are known never to hold NaN.
    pub numbers: BTreeSet<VarId>,
    /// The inputs that get no name.
    unused: IdSet<Input>,
}

/// Declares a task. Its accesses are in bounds by the IR's checks or by the launch's proofs.
pub fn task(name: &str, kernel: &Kernel, code: &TaskCode, out: &mut Text) {
    let TaskBody { nest, given, .. } = &code.body;
    let printer = Printer { task: Some(code), ..Printer::of_body(kernel, nest) };
    let knows_width = given.iter().any(|&(_, given)| given == Given::Width);
    let ending = printer.open_task(name, code.vectors, knows_width, out);
    for &(input, given) in given {
        let value = match given {
            Given::Start(d) => format!("__start{d}"),
            Given::Extent(d) => format!("__extent{d}"),
            Given::Width => "__LANES as u64".to_owned(),
            Given::Phase => "__of.share.phase".to_owned(),
            Given::Part => "__of.share.part".to_owned(),
            Given::LogParts => "__of.share.log_parts".to_owned(),
            Given::Stride(array, axis) => printer.stride(array, axis),
        };
        out.line(format!("let __s{} = {value};", number(input)));
    }
    if !code.charges.is_empty() {
        out.line("let mut __meter = __rt::Meter::new(__of);");
    }
    for reduction in kernel.reductions() {
        out.line(format!(
            "let mut {} = {};",
            variable(reduction.variable),
            constant(reduction.operator.identity(reduction.ty))
        ));
    }
    let mut private = nest.variables_in(&nest.body);
    private.retain(|&id| nest.variables[id].home == Home::Private);
    printer.declarations(private, &nest.body, out);
    printer.block(&nest.body, out);
    for (r, reduction) in kernel.reductions().iter().enumerate() {
        out.line(format!(
            "__partial[{r}] = {};",
            to_bits(&variable(reduction.variable), reduction.ty)
        ));
    }
    out.line(ending);
}

/// As many as the runtime has.
const UNITS: usize = 32;

/// Names the first items of a slice, with one test of its length and no code for a panic.
fn unpack(stem: &str, count: usize, slice: &str) -> String {
    let names: String = (0..count).map(|position| format!("{stem}{position}, ")).collect();
    if count == 0 { names } else { format!("let [{names}..] = *{slice} else {{ return false }};") }
}

pub fn variable(id: VarId) -> String {
    format!("__m{}", number(id))
}

impl<'k> Printer<'k> {
    pub fn new(kernel: &'k Kernel, nest: &'k Nest) -> Self {
        Self { kernel, nest, task: None, numbers: BTreeSet::new(), unused: IdSet::default() }
    }

    /// For code that is the nest's body and no more. That names few of a program's many slots.
    pub fn of_body(kernel: &'k Kernel, nest: &'k Nest) -> Self {
        // Addresses may need the loop's own inputs.
        let slots = nest
            .inputs
            .iter()
            .map(|it| it.0)
            .filter(|&id| kernel.captures.scalars.get(id).is_none());
        let mut unused: IdSet<_> = slots.collect();
        let values = &nest.needed(&nest.body) | &nest.parts_of(nest.body.lets().collect());
        let read = values
            .iter()
            .filter_map(|it| if let Op::Input(id) = *nest.op(it) { Some(id) } else { None });
        let seeds = nest.variables.iter().filter_map(|(id, _)| nest.seed(id));
        read.chain(seeds).for_each(|id| _ = unused.remove(&id));
        Self { unused, ..Self::new(kernel, nest) }
    }

    /// Starts a task, up to where its arguments have names. If it `knows_width`, `__LANES` is twice the
    /// `f32`s of a vector. Gives the text that ends it.
    pub fn open_task(
        &self,
        name: &str,
        vectors: Vectors,
        knows_width: bool,
        out: &mut Text,
    ) -> String {
        // Any unit will do, and this spreads them.
        let unit = out.text.len() % UNITS;
        // As parameters, slices tell the optimiser that no store changes them, so it can vectorise.
        let mut parameters = "__of: &__rt::Task<'_>, __partial: &mut [u64]".to_owned();
        let (mut names, count) =
            ("__of, __partial".to_owned(), self.kernel.nest.host_arrays().count());
        out.line(format!(
            "const {name}: __rt::TaskCode = __rt::apart!(n{unit} ({parameters}) {{\nunsafe {{"
        ));
        out.line(
            unpack("__first", count, "__of.arrays") + &unpack("__length", count, "__of.lengths"),
        );
        for (position, array) in self.kernel.nest.host_arrays().enumerate() {
            let ((ty, argument), array) = (self.parameter(array, position), number(array));
            out.line(format!("let __a{array}: {ty} = {argument};"));
            parameters += &format!(", __a{array}: {ty}");
            names += &format!(", __a{array}");
        }
        let (generics, widths) =
            if knows_width { ("<const __LANES: usize>", "by_width") } else { ("", "") };
        let (start, ending) = match vectors {
            Vectors::Baseline => (
                format!("let __run = __rt::apart!(n{unit} #[inline(never)] ({parameters}) {{"),
                format!(");\n__run({names})\n}}"),
            ),
            _ => (
                format!(
                    "return __rt::widest!(n{unit} {vectors:?}, __run({parameters}) {widths});
                    #[inline(always)]
                    unsafe fn __run{generics}({parameters}) -> bool {{"
                ),
                "\n}".to_owned(),
            ),
        };
        out.line(start + "\nunsafe {");
        self.inputs("__of.scalars", "", out);
        let count = self.kernel.dimensions.len();
        out.line(
            unpack("__start", count, "__of.starts") + &unpack("__extent", count, "__of.extents"),
        );
        format!("true\n}}\n}}{ending}\n}});")
    }

    /// `to_bits` follows an item of `slice` to make it a `u64`.
    pub fn inputs(&self, slice: &str, to_bits: &str, out: &mut Text) {
        let count = self.nest.inputs.len() - self.task.map_or(0, |task| task.body.given.len());
        let (mut names, mut casts) = (String::new(), Vec::new());
        for (id, input) in self.nest.inputs.iter().take(count) {
            if self.unused.contains(&id) {
                names += "_, ";
                continue;
            }
            let name = format!("__s{}", number(id));
            casts.push(format!(
                "let {name} = {};",
                from_bits(&format!("{name}{to_bits}"), input.ty)
            ));
            names += &(name + ", ");
        }
        if !casts.is_empty() {
            out.line(format!("let [{names}..] = *{slice} else {{ return false }};"));
            out.line(casts.concat());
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
                _ if self.memory(id) == Some(TaskMemory::Partials) => {
                    out.line(format!("let __a{name} = __of.share.partials;"))
                }
                Storage::Host | Storage::Heap { .. } | Storage::Unused => {}
                Storage::Private { length } => out.line(match self.memory(id) {
                    Some(TaskMemory::Heap { is_zeroed }) => format!(
                        "let __own = __rt::Buffer::new({}, {is_zeroed});\nlet __a{name} = __own.first() as *mut {element};",
                        length * (element.bits() / 8)
                    ),
                    _ => format!(
                        "let mut __a{name} = __rt::Aligned {{ items: [{}; {length}] }};",
                        from_bits("0u64", element)
                    ),
                }),
                Storage::Table(table) => {
                    let entries: Vec<_> = table.iter().copied().map(constant).collect();
                    out.line(format!("let __a{name} = const {{ &[{}] }};", entries.join(", ")));
                }
            }
        }
    }

    pub fn memory(&self, array: ArrayId) -> Option<TaskMemory> {
        self.task?.body.memory.get(&array).copied()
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
            (&Op::Binary(op @ (Binary::Min | Binary::Max), left, right), [a, b])
                if let Some(is_left) = self.number_among(left, right) =>
            {
                let beats = if op == Binary::Min { "<" } else { ">" };
                // A tie goes to the left operand.
                match is_left {
                    true => format!("if {b} {beats} {a} {{ {b} }} else {{ {a} }}"),
                    false => format!("if {a} {beats}= {b} {{ {a} }} else {{ {b} }}"),
                }
            }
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

    /// If one of the two is never NaN, whether the left one is such.
    fn number_among(&self, left: Value, right: Value) -> Option<bool> {
        let is_number =
            |side| matches!(self.nest.op(side), Op::Read(id) if self.numbers.contains(id));
        (is_number(left) || is_number(right)).then(|| is_number(left))
    }

    pub fn block(&self, block: &[Stmt], out: &mut Text) {
        for statement in block {
            let repeated = match *statement {
                Stmt::For(For { label, .. }) | Stmt::Loop(label, _) => Some(label),
                _ => None,
            };
            repeated.into_iter().for_each(|label| self.renew_allowance(label, out));
            if let Stmt::For(each) = statement
                && let Some(lanes) = self.task.and_then(|task| task.split_sums.get(&each.label))
            {
                self.laned_loop(each, lanes, out);
                continue;
            }
            if let Stmt::For(each) = statement
                && let Some(strip) = self.charge_of(each.label).and_then(|charge| charge.strip)
            {
                self.loop_in_strips(each, strip, out);
                continue;
            }
            out.line(self.head(statement));
            repeated.into_iter().for_each(|label| self.charge(label, "1", out));
            if repeated
                .zip(self.task)
                .is_some_and(|(label, task)| task.body.fenced.contains(&label))
            {
                out.line(
                    "::core::sync::atomic::compiler_fence(::core::sync::atomic::Ordering::SeqCst);",
                );
            }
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
            // What follows a `loop` with no `break` would get a lint.
            Stmt::Loop(label, _) => format!("'__l{}: while true {{", number(label)),
            Stmt::Block(label, _) => format!("'__l{}: {{", number(label)),
            Stmt::Break(label) => format!("break '__l{};", number(label)),
            Stmt::Continue(label) => format!("continue '__l{};", number(label)),
        }
    }

    fn counted_loop(&self, each: &For) -> String {
        let (index, range) = (self.operand(each.index), each.range);
        if self.kernel.dimension_of(each.label).is_none() {
            let dots = if range.inclusive { "..=" } else { ".." };
            return format!(
                "for {index} in {}{dots}{} {{",
                self.operand(range.start),
                self.operand(range.end)
            );
        }
        let (start, count) = self.start_and_count(each);
        format!("for __offset in 0..{count} {{\n{}", self.counter(each.index, &start, "__offset"))
    }

    /// Defines a counter from two `u64`s.
    pub fn counter(&self, index: Value, start: &str, offset: &str) -> String {
        format!(
            "let {} = u64::wrapping_add({start}, {offset}) as {};",
            self.operand(index),
            self.nest.ty(index)
        )
    }

    /// The bits of the first index that this task runs of a loop, and how many it runs.
    pub fn start_and_count(&self, each: &For) -> (String, String) {
        let [start, end] = [each.range.start, each.range.end].map(|bound| self.operand(bound));
        let Some(d) = self.kernel.dimension_of(each.label) else {
            let count = format!(
                "(::core::cmp::Ord::max({end}, {start}) as u64).wrapping_sub({start} as u64)"
            );
            return (format!("{start} as u64"), count);
        };
        let count = match self.nest.is_uniform(each.range.end) {
            true => format!("__extent{d}"),
            // Such a range starts at zero.
            false => format!(
                "::core::cmp::Ord::clamp({end} as i128 + {} - __start{d} as i128, 0, __extent{d} as i128) as u64",
                u8::from(each.range.inclusive)
            ),
        };
        (format!("__start{d}"), count)
    }
}
