//! Bindings, variables and arrays. Bytes and 16-bit integers stay packed as the host has them.

use super::library::Routine;
use super::scalars::{register, wrapped};
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{
    Access, ArrayId, Binary, Const, InputId, Metering, Neighbours, Nest, Op, Polynomial, Scalar,
    Storage, Value, VarId, number,
};

/// The number keeps a name apart from all others and from WGSL's reserved words.
fn identifier(kind: char, number: u32, name: &str) -> String {
    let name: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{kind}{number}_{name}")
}

/// For comparing indices. The device uses only their low halves.
pub(super) fn place(nest: &Nest, access: &Access) -> Option<Polynomial> {
    Polynomial::in_bits(nest, access.index, 32)
}

impl Writer<'_> {
    pub(super) fn input_name(&self, input: InputId) -> String {
        identifier('s', number(input), &self.nest.inputs[input].name)
    }

    pub(super) fn array_name(&self, array: ArrayId) -> String {
        self.note_type(self.nest.arrays[array].element);
        let is_table = matches!(self.nest.arrays[array].storage, Storage::Table(_));
        let prefix = if is_table && self.position.borrow().is_in_stencil { "#" } else { "" };
        prefix.to_owned() + &identifier('a', number(array), &self.nest.arrays[array].name)
    }

    pub(super) fn variable_name(&self, variable: VarId) -> String {
        self.note_type(self.nest.variables[variable].ty);
        identifier('m', number(variable), &self.nest.variables[variable].name)
    }

    pub(super) fn declarations(&self, out: &mut Text, has_status: bool) {
        out.line("struct Params {\nphase: u32, zero: u32, canary: u32, groups: u32, threads: u32, tiles: u32,");
        if !self.kernel.reductions().is_empty() {
            out.line("slot: u32,");
        }
        for d in 0..self.kernel.dimensions.len() {
            out.line(format!("start{d}: u32, start{d}_high: u32, extent{d}: u32,"));
        }
        for array in self.nest.host_arrays() {
            out.line(format!("{}_offset: u32,", self.array_name(array)));
        }
        for name in self.nest.inputs.iter().map(|(input, _)| self.input_name(input)) {
            out.line(format!("{name}: u32, {name}_high: u32,"));
        }
        if self.mapping.has_parts() {
            out.line("budget: u32, stage: u32, width: u32, parts: u32, span: u32,");
        } else if self.meter.metering != Metering::Never {
            out.line("budget: u32,");
        }
        out.line("}\n\n@group(0) @binding(0) var<uniform> params: Params;");
        let mut bindings = (1..).map(|binding| format!("@group(0) @binding({binding})"));
        for (array, binding) in self.nest.host_arrays().zip(&mut bindings) {
            let (element, is_written) =
                (self.nest.arrays[array].element, self.kernel.writes(array));
            let stored = match (element.bits(), is_written) {
                _ if self.has_wide_atomics(array) => "atomic<u64>",
                _ if self.nest.accumulators.contains_key(&array) => "atomic<u32>",
                _ if self.atomic_words(array).is_some() => "atomic<u32>",
                (32.., _) => register(element).name(),
                (_, false) => "u32",
                (_, true) => "atomic<u32>",
            };
            let access = if is_written { "read_write" } else { "read" };
            out.line(format!(
                "{binding} var<storage, {access}> {}: array<{stored}>;",
                self.array_name(array)
            ));
        }
        if let Some(binding) = self.mapping.has_parts().then(|| bindings.next()).flatten() {
            let word = if self.chain().is_some() { "atomic<u64>" } else { "u32" };
            out.line(format!("{binding} var<storage, read_write> partials: array<{word}>;"));
        }
        if let Some(binding) = bindings.next().filter(|_| has_status) {
            out.line(format!("{binding} var<storage, read_write> status: array<u32>;"));
        }
        self.tables(out);
        out.line("\nfn opaque_zero() -> u32 {\nreturn params.zero;\n}");
    }

    /// Floats are kept as bits, since not all of them have a literal.
    pub(super) fn tables(&self, out: &mut Text) {
        for array in self.nest.arrays_in(&self.variant.body, false) {
            if let Storage::Table(table) = &self.nest.arrays[array].storage {
                let as_bits = |c: &Const| {
                    if c.ty.is_float() { Const { ty: c.ty.unsigned(), ..*c } } else { *c }
                };
                let entries: Vec<_> =
                    table.iter().map(|entry| self.constant(as_bits(entry))).collect();
                out.line(format!(
                    "var<private> {} = array({});",
                    self.array_name(array),
                    entries.join(", ")
                ));
                if self.mapping.near_tables.contains(&array) {
                    let ty = register(as_bits(&table[0]).ty);
                    out.line(format!(
                        "var<workgroup> near_{}: array<{ty}, {}>;",
                        self.array_name(array),
                        table.len()
                    ));
                }
            }
        }
    }

    /// The word that holds an element, and the element's place in it, if it is packed.
    fn packing(&self, access: &Access) -> Option<(String, String)> {
        let array = &self.nest.arrays[access.array];
        let (bits, index) = (array.element.bits(), self.position(access));
        (bits < 32 && array.storage == Storage::Host).then(|| {
            let count = 32 / bits;
            let word = format!("{}[{index} >> {}u]", self.array_name(access.array), count.ilog2());
            (word, format!("(({index} & {}u) * {bits}u)", count - 1))
        })
    }

    /// The device may have a larger array around the user's, or only a part of it.
    pub(super) fn position(&self, access: &Access) -> String {
        let index = self.operand(access.index, Scalar::U32);
        if self.position.borrow().clamps_indices {
            return self.clamped(access, &index);
        }
        match self.nest.arrays[access.array].storage {
            Storage::Host if self.position.borrow().is_speculative => {
                format!(
                    "select(0u, {index} + params.{}_offset, is_sound)",
                    self.array_name(access.array)
                )
            }
            Storage::Host => self.in_buffer(access, &index),
            Storage::Private { length }
                if self.segmented().is_some_and(|form| form.scratch.contains(&access.array)) =>
            {
                format!("({index} + scratch_copy * {length}u)")
            }
            _ => index,
        }
    }

    fn in_buffer(&self, access: &Access, index: &str) -> String {
        let offset = format!("params.{}_offset", self.array_name(access.array));
        match *self.nest.op(access.index) {
            Op::Binary(Binary::Add, fixed, moving) if self.position.borrow().is_in_panel => {
                let [fixed, moving] = [fixed, moving].map(|term| self.operand(term, Scalar::U32));
                format!("({fixed} + {offset} + {moving})")
            }
            _ => format!("({index} + {offset})"),
        }
    }

    fn clamped(&self, access: &Access, index: &str) -> String {
        let (name, of) = (self.array_name(access.array), &self.nest.arrays[access.array]);
        match &of.storage {
            Storage::Private { length } => format!("min({index}, {length}u - 1u)"),
            Storage::Table(table) => format!("min({index}, {}u - 1u)", table.len()),
            Storage::Host | Storage::Heap { .. } | Storage::Unused => {
                let each = (32 / of.element.bits()).max(1);
                format!(
                    "min({}, arrayLength(&{name}) * {each}u - 1u)",
                    self.in_buffer(access, index)
                )
            }
        }
    }

    fn element(&self, access: &Access) -> String {
        let near = if self.mapping.near_tables.contains(&access.array) { "near_" } else { "" };
        format!("{near}{}[{}]", self.array_name(access.array), self.position(access))
    }

    pub(super) fn fill_near_tables(&self, out: &mut Text) {
        for &array in &self.mapping.near_tables {
            let Storage::Table(table) = &self.nest.arrays[array].storage else { continue };
            let (name, length, step) =
                (self.array_name(array), table.len(), self.mapping.workgroup);
            out.line(format!(
                "for (var at = lane; at < {length}u; at += {step}u) {{ near_{name}[at] = {name}[at]; }}
                workgroupBarrier();"
            ));
        }
    }

    /// A word whose low byte is the loaded one, if that has neighbours. Each load spells out the whole
    /// word, so that it can stand anywhere, and the driver keeps one copy.
    fn gathered(&self, load: Value, from: &Access) -> Option<String> {
        let is_sound = !self.position.borrow().is_speculative;
        let &Neighbours { before, after } =
            self.variant.thread.neighbours.get(&load).filter(|_| is_sound)?;
        let (name, position) = (self.array_name(from.array), self.position(from));
        let first = format!("({position} - {before}u)");
        let [low, high] = [0, before + after].map(|at| format!("{name}[({first} + {at}u) >> 2u]"));
        // With no shift, both are the same word.
        let shift = format!("({first} * 8u)");
        Some(format!(
            "((({low} >> ({shift} & 31u)) | ({high} << ((0u - {shift}) & 31u))) >> {}u)",
            8 * before
        ))
    }

    pub(super) fn load(&self, value: Value, access: &Access) -> String {
        if let Some(call) = self.tap_load(value, access).or_else(|| self.atomic_load(access)) {
            return call;
        }
        let array = &self.nest.arrays[access.array];
        let ty = array.element;
        let Some((mut word, shift)) = self.packing(access) else {
            return match array.storage {
                Storage::Table(_) if ty.is_float() => {
                    self.call(Routine::FromBits(ty), &[&self.element(access)])
                }
                _ => self.element(access),
            };
        };
        if self.kernel.writes(access.array) {
            word = format!("atomicLoad(&{word})");
        }
        let low = self.gathered(value, access).unwrap_or_else(|| format!("({word} >> {shift})"));
        match ty {
            Scalar::Bool => format!("({low} & 1u) != 0u"),
            _ => self.cast(&low, Scalar::U32, ty),
        }
    }

    pub(super) fn store(&self, access: &Access, value: &str) -> String {
        if let Some(call) = self.tap_store(access, value) {
            return call;
        }
        if self.nest.accumulators.contains_key(&access.array) {
            return self.accumulate_into(access, value);
        }
        let Some((word, shift)) = self.packing(access) else {
            return format!("{} = {value};", self.element(access));
        };
        // Other threads own the rest of the word, and flipping bits leaves theirs alone.
        let ty = self.nest.arrays[access.array].element;
        let change =
            format!("((atomicLoad(&{word}) >> {shift}) ^ {})", self.cast(value, ty, Scalar::U32));
        format!("atomicXor(&{word}, {} << {shift});", wrapped(&change, ty.unsigned()))
    }
}
