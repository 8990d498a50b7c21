//! What the shaders of both methods have in common.
//!
//! **Bindings**: the parameters, and then each of the cycle's buffers. After a carried one comes the one for its
//! next state. **Parameters**: a zero, a word that the [`Method`] gives a meaning, and the arguments that may
//! differ from step to step.

use std::collections::BTreeSet;

use super::cycle::{Cycle, Sweep};
use crate::memory::value::Type;

/// What the adapter and the program allow.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    pub threads: u32,
    pub workgroup_memory: u32,
    /// In one dispatch of tiles.
    pub launches: usize,
    /// The operations of each thread of a lone workgroup, and the trips of all its loops.
    pub thread_work: f32,
    pub thread_trips: u32,
}

pub(crate) struct JoinedShader {
    /// Like a kernel's, it leaves `f64` to be enabled and `is_trusted` to be defined.
    pub wgsl: String,
    pub method: Method,
    pub workgroup_size: u32,
    pub workgroups: u32,
    /// The most launches that one dispatch stands for.
    pub launches: usize,
    /// For each of the cycle's buffers.
    pub roles: Vec<Role>,
    pub words: Vec<Word>,
    /// In bytes, a multiple of 16.
    pub params_size: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// The second parameter says whether transient fields are written, and the words follow.
    Tiles,
    /// The second parameter is the number of turns. From the fifth on, each turn has a row of the words, padded to
    /// a multiple of four.
    OneWorkgroup,
}

/// A launch, one of its arguments, and how far that is shifted right.
pub(crate) type Word = (usize, usize, u32);

/// What a shader does with a buffer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Leaves it to the iterations to read.
    Remote,
    /// Reads it once for all steps.
    Constant,
    /// Reads it, and writes its next state to another buffer.
    Carried,
    /// Each turn of the cycle overwrites some cells before it reads them, and changes no others. So
    /// only those others are read, and the rest are written only if no turn follows.
    Transient,
    /// Keeps all of it in workgroup memory, and writes it back.
    Resident,
}

impl Role {
    pub fn is_written(self) -> bool {
        !matches!(self, Self::Remote | Self::Constant)
    }
}

/// The low bits of a number.
pub(super) fn word(number: impl Into<i128>) -> String {
    format!("{}u", number.into() as u32)
}

impl Cycle {
    pub fn needs_f64(&self) -> bool {
        self.sweeps.iter().any(|it| it.kernel.proved.gpu.is_ok_and(|shader| shader.needs_f64))
    }

    /// The parameters' binding, and the definitions that the iterations need.
    pub(super) fn preamble(&self) -> String {
        let own = [
            "@group(0) @binding(0) var<uniform> params: Params;",
            "fn opaque_zero() -> u32 { return params.zero; }",
        ];
        let library = self.sweeps.iter().flat_map(|sweep| sweep.stencil.library).copied();
        own.into_iter().chain(BTreeSet::from_iter(library)).collect::<Vec<_>>().join("\n")
    }
}

/// Gives a word of an argument that is not known, from the argument's position and how far it is shifted right.
type Varying<'a> = dyn FnMut(usize, u32) -> String + 'a;

impl Sweep {
    fn argument(&self, at: usize, shift: u32, varying: &mut Varying<'_>) -> String {
        let is_narrow = self.kernel.scalars.get(at).is_some_and(|it| it.ty.size() < 8);
        match self.known_arguments()[at] {
            Some(bits) => word(bits >> shift),
            None if shift > 0 && is_narrow => word(0),
            None => varying(at, shift),
        }
    }

    /// The fields of its iteration's `Params`.
    pub(super) fn params(&self, varying: &mut Varying<'_>) -> String {
        let (scalars, dimensions) = (self.scalars.len(), self.space.len());
        let wide = (0..dimensions).map(|d| scalars + 2 * d).chain(0..scalars);
        let offsets = (0..self.arrays.len()).map(|array| (scalars + 2 * dimensions + array, 0));
        let all = wide.flat_map(|at| [(at, 0), (at, 32)]).chain(offsets);
        all.map(|(at, shift)| self.argument(at, shift, varying)).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn extent(&self, dimension: usize, varying: &mut Varying<'_>) -> String {
        self.argument(self.scalars.len() + 2 * dimension + 1, 0, varying)
    }
}

/// An array in a shader. Elements below 32 bits stay packed, and their words are atomic where they are written.
#[derive(Clone, Copy)]
pub(super) struct Elements(pub Type);

impl Elements {
    fn is_packed(self) -> bool {
        self.0.size() < 4
    }

    /// That of a loaded element.
    pub fn ty(self) -> String {
        match self.0 {
            _ if self.is_packed() => Type::U32,
            Type::Usize => Type::U64,
            Type::Isize => Type::I64,
            ty => ty,
        }
        .to_string()
    }

    pub fn is_atomic(self, is_written: bool) -> bool {
        is_written && self.is_packed()
    }

    pub fn stored(self, is_written: bool) -> String {
        if self.is_atomic(is_written) { "atomic<u32>".to_owned() } else { self.ty() }
    }

    /// The word that holds a packed element, the element's place in it, and its mask.
    fn packing(self, array: &str) -> (String, String, u32) {
        let (bits, count) = (8 * self.0.size(), 4 / self.0.size());
        (
            format!("{array}[position / {count}u]"),
            format!("(position % {count}u * {bits}u)"),
            (1 << bits) - 1,
        )
    }

    /// At `position`.
    pub fn load(self, array: &str, is_written: bool) -> String {
        if !self.is_packed() {
            return format!("{array}[position]");
        }
        let (word, shift, mask) = self.packing(array);
        let word = if is_written { format!("atomicLoad(&{word})") } else { word };
        format!("({word} >> {shift}) & {mask}u")
    }

    /// Likewise.
    pub fn store(self, array: &str, value: &str) -> String {
        if !self.is_packed() {
            return format!("{array}[position] = {value};");
        }
        // Other threads own the rest of the word, and neither of these waits for an answer.
        let (word, shift, mask) = self.packing(array);
        format!(
            "atomicAnd(&{word}, ~({mask}u << {shift})); atomicOr(&{word}, ({value} & {mask}u) << {shift});"
        )
    }
}
