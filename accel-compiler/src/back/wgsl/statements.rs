//! One iteration of a kernel, as a WGSL function.
//!
//! WGSL has no labels. A jump past the innermost loop sets `jump` to its number, and each loop on
//! the way out looks at it.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::defined::Cell;
use crate::ir::{
    Fetch, For, Home, Interior, Label, Scalar, Stmt, Storage, Value, VarId, jumps_out_of, number,
};

/// A label, and whether the jump is a `break`.
type Jump = (Label, bool);

pub(super) fn jump_number((label, breaks): Jump) -> u32 {
    1 + 2 * number(label) + u32::from(breaks)
}

fn keyword((_, breaks): Jump) -> &'static str {
    if breaks { "break" } else { "continue" }
}

impl Writer<'_> {
    pub(super) fn iteration(&self, out: &mut Text) {
        self.declare_reductions(out);
        self.declare_segments(out);
        self.declare_iteration("iteration", &self.variant.body, self.mapping.fetches(), out);
        let form = self.kernel.schedule.unrolled.as_ref().and_then(|form| form.interior.as_ref());
        if let Some((Interior { test, is_inside, body }, ahead)) =
            form.zip(self.mapping.interior.as_ref())
        {
            self.declare_iteration("inner_iteration", body, ahead, out);
            out.line(format!("fn is_inside({}) -> bool {{", self.offsets(": u32").join(", ")));
            self.kernel
                .dimensions
                .iter()
                .enumerate()
                .for_each(|(d, it)| self.counter(d, it.index, out));
            self.block(test, None, out);
            out.line(format!("return {};\n}}", self.whole(*is_inside)));
        }
    }

    fn declare_iteration(&self, name: &str, body: &[Stmt], fetches: &[Fetch], out: &mut Text) {
        let mut parameters = self.offsets(": u32");
        parameters.extend(self.kernel.schedule.segments.first().map(|_| "lane: u32".to_owned()));
        let counters: Vec<_> = self.kernel.dimensions.iter().map(|d| d.index).collect();
        for fetch in fetches {
            self.declare_fetch(fetch, &counters, out);
            parameters.push(format!(
                "loaded{}_0: {}",
                number(fetch.load),
                register(self.kept(fetch.load))
            ));
        }
        self.position.borrow_mut().loaded.extend(fetches.iter().map(|fetch| fetch.load));
        out.line(format!("fn {name}({}) {{", parameters.join(", ")));
        self.function_body(body, &[], out);
        out.line("}");
    }

    /// Each thread has a copy of each reduction's variable.
    pub(super) fn declare_reductions(&self, out: &mut Text) {
        for reduction in self.kernel.reductions() {
            let name = self.variable_name(reduction.variable);
            out.line(format!("var<private> {name}: {};", register(reduction.ty)));
        }
    }

    /// The names of the offsets in each dimension, with a suffix.
    pub(super) fn offsets(&self, suffix: &str) -> Vec<String> {
        (0..self.kernel.dimensions.len()).map(|d| format!("offset{d}{suffix}")).collect()
    }

    /// The statements of a function, after declaring what is private to them and not `declared`.
    pub(super) fn function_body(&self, body: &[Stmt], declared: &[VarId], out: &mut Text) {
        self.declare_privates("var", body, declared, out);
        self.bare_function_body(body, out);
    }

    pub(super) fn declare_privates(
        &self,
        keyword: &str,
        body: &[Stmt],
        declared: &[VarId],
        out: &mut Text,
    ) {
        let is_local = |cell| self.segmented().is_none_or(|form| !form.cells.contains(&cell));
        for id in self.nest.variables_in(body) {
            let variable = &self.nest.variables[id];
            if variable.home == Home::Private
                && !declared.contains(&id)
                && is_local(Cell::Variable(id))
            {
                out.line(format!(
                    "{keyword} {}: {};",
                    self.variable_name(id),
                    register(variable.ty)
                ));
            }
        }
        for id in &self.nest.arrays_in(body, false) | &self.nest.arrays_in(body, true) {
            let array = &self.nest.arrays[id];
            if let Storage::Private { length } = array.storage
                && is_local(Cell::Array(id))
            {
                let (name, ty) = (self.array_name(id), register(array.element));
                out.line(format!("{keyword} {name}: array<{ty}, {length}>;"));
            }
        }
    }

    pub(super) fn bare_function_body(&self, body: &[Stmt], out: &mut Text) {
        let mut code = Text { depth: out.depth, ..Text::default() };
        self.shallow_body(body, &mut code);
        if self.needs.jump.take() {
            out.line("var jump = 0u;");
        }
        out.text.push_str(&code.text);
    }

    /// Defines the counter of a dimension from its offset.
    pub(super) fn counter(&self, d: usize, counter: Value, out: &mut Text) {
        let ty = self.kept(counter);
        let start =
            self.unpacked(&format!("params.start{d}"), &format!("params.start{d}_high"), ty);
        let offset = self.cast(&format!("offset{d}"), Scalar::U32, register(ty));
        out.line(format!("let {} = {start} + {offset};", self.value_name(counter)));
    }

    /// A function from the offsets to the loaded value.
    pub(super) fn declare_fetch(&self, fetch: &Fetch, counters: &[Value], out: &mut Text) {
        let (load, parameters) = (number(fetch.load), self.offsets(": u32"));

        out.line(format!(
            "fn fetch{load}({}) -> {} {{",
            parameters.join(", "),
            register(self.kept(fetch.load))
        ));
        for (d, &counter) in counters.iter().enumerate() {
            if self.nest.depends_on(fetch.load, counter) {
                self.counter(d, counter, out);
            }
        }
        self.block(&fetch.block, None, out);
        out.line(format!("return {};\n}}", self.value_name(fetch.load)));
    }

    pub(super) fn parameter(&self, value: Value) -> String {
        format!("{}: {}", self.value_name(value), register(self.kept(value)))
    }

    /// `within` is the innermost construct that WGSL sees as a loop.
    pub(super) fn block(&self, block: &[Stmt], within: Option<Label>, out: &mut Text) {
        let mut at = 0;
        while at < block.len() {
            let Some(run) = self.run_of_stores(&block[at..]) else {
                self.statement(&block[at], within, out);
                at += 1;
                continue;
            };
            let between = block[at..at + run.length].iter().filter(|s| !run.includes(s));
            between.for_each(|statement| self.statement(statement, within, out));
            self.comment(&block[at], out);
            self.store_run(&run, out);
            at += run.length;
        }
    }

    fn comment(&self, statement: &Stmt, out: &mut Text) {
        if let Some(comment) = self.notes.and_then(|notes| notes.comment(statement)) {
            out.verbatim(&format!("// {comment}"));
        }
    }

    fn statement(&self, statement: &Stmt, within: Option<Label>, out: &mut Text) {
        self.comment(statement, out);
        let is_in_round = self.position.borrow().is_in_round;
        let is_repeated = !self.kernel.schedule.segments.is_empty() && !is_in_round;
        match *statement {
            Stmt::Let(value) if self.position.borrow().loaded.contains(&value) => {
                let item = self.position.borrow().item;
                out.line(self.binding(value, &format!("loaded{}_{item}", number(value))));
            }
            Stmt::Assign(variable, value)
                if is_repeated && self.nest.variables[variable].home != Home::Private =>
            {
                out.line(format!(
                    "if lane == 0u {{ {} = {}; }}",
                    self.variable_name(variable),
                    self.whole(value)
                ));
            }
            Stmt::Check(condition, _) if self.position.borrow().is_speculative => {
                out.line(format!("is_sound &= {};", self.whole(condition)));
            }
            Stmt::Assign(variable, value) if self.position.borrow().is_speculative => {
                let name = self.variable_name(variable);
                out.line(format!("{name} = select({name}, {}, is_real);", self.whole(value)));
            }
            Stmt::Check(..) if is_in_round => out.line("status[0] = 1u;"),
            Stmt::For(ref each)
                if let Some(segment) = self
                    .kernel
                    .schedule
                    .segments
                    .iter()
                    .find(|segment| segment.label == each.label) =>
            {
                self.segment_loop(segment, each, out);
            }
            Stmt::Let(value) => {
                let special = self.running_value(value).or_else(|| self.fast_definition(value));
                let definition = special.unwrap_or_else(|| self.definition(value));
                out.line(self.binding(value, &definition));
                if let Some(is_inexact) = self.inexactness(value) {
                    self.needs.float_flag.set(true);
                    out.line(format!("if {is_inexact} {{ status[1] = 1u; }}"));
                }
            }
            Stmt::Assign(variable, value) => {
                out.line(format!("{} = {};", self.variable_name(variable), self.whole(value)));
            }
            Stmt::Store(ref access, value) if let Some(text) = self.atomic_store(access, value) => {
                out.line(text)
            }
            Stmt::Store(ref access, value) => out.line(self.store(access, &self.whole(value))),
            Stmt::Check(condition, _) => {
                out.line(format!("if !{} {{ status[0] = 1u; return; }}", self.whole(condition)));
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                out.line(format!("if {} {{", self.whole(condition)));
                self.block(then, within, out);
                if !otherwise.is_empty() {
                    out.line("} else {");
                    self.block(otherwise, within, out);
                }
                out.line("}");
            }
            Stmt::For(ref each) if let Some(d) = self.kernel.dimension_of(each.label) => {
                self.counter(d, each.index, out);
                if let Some(is_past) = self.is_past_its_end(each) {
                    out.line(format!("if {is_past} {{ return; }}"));
                }
                self.block(&each.body, within, out);
            }
            Stmt::For(ref each) => self.charged_loop(each, out),
            Stmt::Loop(label, ref body) | Stmt::Block(label, ref body) => {
                out.line("loop {");
                self.charged_body(label, body, out);
                let jumps = matches!(body.last(), Some(Stmt::Break(_) | Stmt::Continue(_)));
                out.line(if matches!(statement, Stmt::Block(..)) && !jumps {
                    "break;\n}"
                } else {
                    "}"
                });
            }
            Stmt::Break(label) => self.jump((label, true), within, out),
            Stmt::Continue(label) => self.jump((label, false), within, out),
        }
        if let Stmt::For(_) | Stmt::Loop(..) | Stmt::Block(..) = statement {
            self.pass_on(jumps_out_of(std::slice::from_ref(statement)), within, out);
        }
    }

    /// For a ragged dimension, whose threads go up to its limit.
    pub(super) fn is_past_its_end(&self, each: &For) -> Option<String> {
        let For { index, range, .. } = *each;
        (!self.nest.is_uniform(range.end)).then(|| {
            let beyond = if range.inclusive { ">" } else { ">=" };
            format!(
                "{} {beyond} {}",
                self.value_name(index),
                self.operand(range.end, self.kept(index))
            )
        })
    }

    pub(super) fn counted_loop(&self, each: &For, out: &mut Text) {
        let (ty, name, index) =
            (self.kept(each.index), self.value_name(each.index), number(each.index));
        let (start, end) = (self.operand(each.range.start, ty), self.operand(each.range.end, ty));
        if each.range.inclusive {
            // The counter cannot pass the end, which may be the greatest of its type.
            out.line(format!(
                "if {start} <= {end} {{\nvar c{index} = {start};\nloop {{\nlet {name} = c{index};"
            ));
            self.counted_body(each, out);
            out.line(format!(
                "continuing {{\nc{index} += 1;\nbreak if {name} == {end};\n}}\n}}\n}}"
            ));
        } else if let Some(batch) = self.variant.thread.batches.get(&each.label) {
            self.batched_loop(each, batch, [&start, &end], out);
        } else {
            out.line(format!("for (var c{index} = {start}; c{index} < {end}; c{index} += 1) {{\nlet {name} = c{index};"));
            self.counted_body(each, out);
            out.line("}");
        }
    }

    fn jump(&self, jump: Jump, within: Option<Label>, out: &mut Text) {
        if self.kernel.dimension_of(jump.0).is_some() {
            out.line("return;");
        } else if within == Some(jump.0) {
            out.line(format!("{};", keyword(jump)));
        } else {
            self.needs.jump.set(true);
            out.line(format!("jump = {}u;\nbreak;", jump_number(jump)));
        }
    }

    /// Takes the jumps that have just left a loop one step further.
    fn pass_on(&self, mut jumps: Vec<Jump>, within: Option<Label>, out: &mut Text) {
        jumps.retain(|jump| self.kernel.dimension_of(jump.0).is_none());
        jumps.sort();
        jumps.dedup();
        let (arrived, further): (Vec<Jump>, Vec<Jump>) =
            jumps.iter().partition(|jump| within == Some(jump.0));
        for jump in arrived {
            out.line(format!(
                "if jump == {}u {{ jump = 0u; {}; }}",
                jump_number(jump),
                keyword(jump)
            ));
        }
        if !further.is_empty() {
            out.line("if jump != 0u { break; }");
        }
    }
}
