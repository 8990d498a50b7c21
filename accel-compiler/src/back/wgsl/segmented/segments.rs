//! The state of printing a segmented shader. The other files add its methods.

use crate::back::Text;
use crate::back::wgsl::scalars::register;
use crate::back::wgsl::writer::Writer;
use crate::ir::{Layout, Segmented, Stmt, VarId, WORKGROUP_SIZE};

pub const BARRIER: &str = "storageBarrier();\nworkgroupBarrier();";

#[derive(Clone, Copy)]
pub(in crate::back::wgsl) struct Segments<'a> {
    pub(super) writer: &'a Writer<'a>,
    pub(super) of: &'a Segmented,
}

impl<'a> Writer<'a> {
    /// Under the mapping of that name.
    pub(in crate::back::wgsl) fn segments(&'a self) -> Option<Segments<'a>> {
        self.segmented().map(|of| Segments { writer: self, of })
    }
}

impl Segments<'_> {
    pub(super) fn name(self, variable: VarId) -> String {
        self.writer.variable_name(variable)
    }

    pub(super) fn ty(self, variable: VarId) -> &'static str {
        register(self.of.nest.variables[variable].ty).name()
    }

    /// A function that has the counters of the dimensions, and begins with `first`.
    pub(super) fn function(self, head: &str, first: &str, block: &[Stmt], out: &mut Text) {
        self.open_function(head, first, out);
        self.writer.function_body(block, &[], out);
        out.line("}");
    }

    pub(super) fn open_function(self, head: &str, first: &str, out: &mut Text) {
        out.line(format!("\nfn {head} {{"));
        self.counters(out);
        out.line(first);
    }

    pub(super) fn counters(self, out: &mut Text) {
        let dimensions = self.writer.kernel.dimensions.iter().enumerate();
        dimensions.for_each(|(d, dimension)| self.writer.counter(d, dimension.index, out));
    }

    /// Which of its workgroup's segments a thread takes.
    pub(super) fn own_segment(self, width: &str) -> String {
        match self.of.sharing.layout {
            Layout::Along => format!("(lane >> firstTrailingBit({width}))"),
            Layout::Across => {
                format!("(lane & ({}u >> firstTrailingBit({width})))", WORKGROUP_SIZE - 1)
            }
        }
    }
}
