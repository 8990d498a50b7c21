//! Stores to neighbouring bytes or 16-bit integers, as of a pixel's channels, made a word at a time.

use super::driver_faults::{Operand, Operation, Side};
use super::memory::place;
use super::scalars::wrapped;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Access, Scalar, Stmt, Storage, Value};

/// Stores to rising indices, no wider than a word together, with nothing but other arrays' loads and
/// the thread's own work between them.
pub(super) struct Run<'b> {
    first: &'b Access,
    values: Vec<Value>,
    /// In statements.
    pub length: usize,
}

impl Run<'_> {
    /// Whether a statement within its length is one of its stores.
    pub fn includes(&self, statement: &Stmt) -> bool {
        matches!(statement, Stmt::Store(to, _) if to.array == self.first.array)
    }
}

impl Writer<'_> {
    /// The run that the block starts with.
    pub(super) fn run_of_stores<'b>(&self, block: &'b [Stmt]) -> Option<Run<'b>> {
        let (nest, Stmt::Store(first, value)) = (self.nest, block.first()?) else { return None };
        let (array, mut run) =
            (&nest.arrays[first.array], Run { first, values: vec![*value], length: 1 });
        let is_packed = array.storage == Storage::Host && array.element.bits() < 32;
        let is_direct = !self.position.borrow().is_in_stencil;
        (is_packed && is_direct && !nest.accumulators.contains_key(&first.array)).then_some(())?;
        let start = place(nest, first)?;
        let gap = |to: &Access| place(nest, to)?.minus(&start)?.as_constant();
        for (at, statement) in block.iter().enumerate().skip(1) {
            let has_room = (run.values.len() as u32) < 32 / array.element.bits();
            match statement {
                Stmt::Store(to, value)
                    if has_room
                        && to.array == first.array
                        && gap(to) == Some(run.values.len() as i128) =>
                {
                    run.values.push(*value);
                    run.length = at + 1;
                }
                Stmt::Store(to, _) if nest.arrays[to.array].storage != Storage::Host => {}
                Stmt::Let(_) | Stmt::Assign(..)
                    if nest.access(statement).is_none_or(|(from, _)| from.array != first.array) => {
                }
                _ => break,
            }
        }
        (run.values.len() > 1).then_some(run)
    }

    /// Other threads own the rest of each word, so this clears and sets only its own bits. Neither waits.
    pub(super) fn store_run(&self, run: &Run, out: &mut Text) {
        let (name, ty) =
            (self.array_name(run.first.array), self.nest.arrays[run.first.array].element);
        let (bits, count) = (ty.bits(), run.values.len() as u32);
        let part = |(&value, at): (&Value, u32)| {
            let word = wrapped(&self.cast(&self.whole(value), ty, Scalar::U32), ty.unsigned());
            let count = Operand::new(Operation::Packing, Side::Right, Scalar::U32);
            format!("({word} << {})", self.shielded(format!("{}u", at * bits), Scalar::U32, count))
        };
        let joined: Vec<_> = run.values.iter().zip(0..).map(part).collect();
        let (position, mask, each) =
            (self.position(run.first), u32::MAX >> (32 - count * bits), 32 / bits);
        out.line(format!(
            "{{
            let joined = {};
            let word = {position} / {each}u;
            let shift = {position} % {each}u * {bits}u;
            if ({mask}u << shift) == 0xffffffffu {{
            atomicStore(&{name}[word], joined);
            }} else {{
            atomicAnd(&{name}[word], ~({mask}u << shift));
            atomicOr(&{name}[word], joined << shift);
            }}
            if shift > {}u {{
            let rest = 32u - shift;
            atomicAnd(&{name}[word + 1u], ~({mask}u >> rest));
            atomicOr(&{name}[word + 1u], joined >> rest);
            }}
            }}",
            joined.join(" | "),
            32 - count * bits
        ));
    }
}
