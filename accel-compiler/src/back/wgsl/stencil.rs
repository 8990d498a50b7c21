//! An iteration that leaves its loads and stores to the runtime, whose `Stencil` says how.

use super::scalars::wrapped;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Access, Scalar, Stencil, Value};

/// Parts of a shader. `#` stands for a prefix that keeps their names apart from another kernel's.
pub struct Iteration {
    pub wgsl: String,
    /// The definitions that it needs, which kernels may have in common.
    pub library: Vec<String>,
}

impl Writer<'_> {
    pub(super) fn stencil_iteration(&self, out: &mut Text) {
        self.position.borrow_mut().is_in_stencil = true;
        let starts = (0..self.kernel.dimensions.len()).map(|d| format!("start{d}"));
        let inputs = self.nest.inputs.iter().map(|(input, _)| self.input_name(input));
        self.tables(out);
        out.line("struct #Params {");
        starts.chain(inputs).for_each(|name| out.line(format!("{name}: u32, {name}_high: u32,")));
        for array in self.nest.host_arrays() {
            out.line(format!("{}_offset: u32,", self.array_name(array)));
        }
        let offsets = self.offsets(": u32").join(", ");
        out.line(format!("}}\nfn #iteration(params: #Params, {offsets}) {{"));
        self.function_body(&self.variant.body, &[], out);
        out.line("}");
    }

    fn stencil(&self) -> Option<&Stencil> {
        self.kernel.schedule.stencil.as_deref().filter(|_| self.position.borrow().is_in_stencil)
    }

    /// `None` outside such an iteration, and for the thread's own arrays.
    pub(super) fn tap_load(&self, value: Value, access: &Access) -> Option<String> {
        let mut loads = self.stencil()?.loads.iter().enumerate();
        let (number, tap) = loads.find(|(_, load)| load.key == value)?;
        let trips = tap.loops.iter().map(|bounds| {
            let [counter, start] = bounds.map(|bound| self.operand(bound, Scalar::U32));
            format!(", {counter} - {start}")
        });
        let call = format!("#load{number}({}{})", self.position(access), trips.collect::<String>());
        Some(match self.nest.arrays[access.array].element {
            Scalar::Bool => format!("({call} & 1u) != 0u"),
            ty if ty.bits() < 32 => self.cast(&call, Scalar::U32, ty),
            _ => call,
        })
    }

    pub(super) fn tap_store(&self, access: &Access, value: &str) -> Option<String> {
        let mut stores = self.stencil()?.stores.iter();
        let number = stores.position(|tap| (tap.array, tap.key) == (access.array, access.index))?;
        let ty = self.nest.arrays[access.array].element;
        let bits = match ty.bits() {
            32.. => value.to_owned(),
            _ => wrapped(&self.cast(value, ty, Scalar::U32), ty.unsigned()),
        };
        Some(format!("#store{number}({}, {bits});", self.position(access)))
    }
}
