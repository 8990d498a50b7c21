//! The static that describes a function to the runtime, with each kernel's code for rayon.
//!
//! None of it uses the user's tokens, so it is printed as text. Every name starts with `__`, which
//! keeps it apart from the user's constants and quiets the lints about unused things.

mod addresses;
mod cpu;
mod program;
mod proof;
mod scalars;
mod totals;
mod work;

pub use scalars::type_name;
pub use totals::sizes;
pub use work::estimate;

use super::Text;
use super::wgsl::{self, Shader};
use crate::ir::{ArrayId, Nest};
use crate::schedule::{Kernel, Variant, WORKGROUP_SIZE};

/// A kernel's shaders, or why it has none.
pub struct Shaders {
    pub proved: Result<Shader, String>,
    pub checked: Option<Result<Shader, String>>,
    /// Those of the stages that run on the GPU, in order, or of the kernel for few rows.
    pub stages: Vec<Shaders>,
}

impl Shaders {
    pub fn new(kernel: &Kernel) -> Self {
        if let Some(program) = &kernel.program {
            return program::shaders(program);
        }
        let checked = kernel.checked.as_ref().map(|variant| wgsl::shader(kernel, variant));
        Self {
            proved: wgsl::shader(kernel, &kernel.proved),
            checked,
            stages: kernel.by_rows.iter().map(|rows| Self::new(rows)).collect(),
        }
    }

    /// For a build that makes no code.
    pub fn unwritten(kernel: &Kernel) -> Self {
        Self {
            stages: Vec::new(),
            proved: kernel.gpu_veto.map_or(Ok(Shader::default()), |veto| Err(veto.to_owned())),
            checked: None,
        }
    }

    pub fn refusal(&self) -> Option<&str> {
        [&self.proved].into_iter().chain(&self.checked).find_map(|s| s.as_ref().err()).map(|s| &**s)
    }
}

/// The runtime's name for an array.
fn array_position(nest: &Nest, array: ArrayId) -> usize {
    nest.host_arrays().position(|other| other == array).expect("the array is the user's")
}

/// The statements that give the static its value, where `__rt` names the runtime.
pub fn function(name: &str, report: &str, kernels: &[Kernel], shaders: &[Shaders]) -> String {
    let mut out = Text::default();
    out.line("use ::core::primitive::*;");
    out.line(format!("static __KERNELS: [__rt::Kernel; {}] = [", kernels.len()));
    kernels.iter().zip(shaders).for_each(|(kernel, shaders)| {
        describe(kernel, shaders, kernel.program.is_none(), &mut out);
        out.line(",");
    });
    out.line("];");
    out.line(format!(
        "__rt::Function {{ name: {name:?}, report: {report:?}, kernels: &__KERNELS, state: __rt::FunctionState::new() }}"
    ));
    out.text
}

/// An expression of the runtime's `Kernel`. One that never runs on rayon needs no task.
fn describe(kernel: &Kernel, shaders: &Shaders, has_task: bool, out: &mut Text) {
    let nest = &kernel.nest;
    out.line("{");
    proof::prove(kernel, out);
    totals::combine(kernel, out);
    totals::finish(kernel, out);
    variant("__PROVED", kernel, &kernel.proved, &shaders.proved, has_task, out);
    match kernel.checked.as_ref().zip(shaders.checked.as_ref()) {
        Some((checked, shader)) => variant("__CHECKED", kernel, checked, shader, has_task, out),
        None => out.line("const __CHECKED: __rt::Variant = __PROVED;"),
    }
    out.line("__rt::Kernel {\nprogram:");
    match &kernel.program {
        Some(program) => program::describe(kernel, program, &shaders.stages, out),
        None => out.line("::core::option::Option::None"),
    }
    out.line(",\nby_rows:");
    match kernel
        .by_rows
        .as_ref()
        .zip(shaders.stages.first())
        .filter(|(_, shaders)| shaders.refusal().is_none())
    {
        Some((rows, shaders)) => {
            out.line("{\nstatic __ROWS: __rt::Kernel =");
            describe(rows, shaders, false, out);
            out.line(";\n::core::option::Option::Some(&__ROWS)\n}");
        }
        None => out.line("::core::option::Option::None"),
    }
    out.line(",\nsources: &[");
    for (first, last) in &kernel.lines {
        out.line(format!(
            "__rt::Source {{ file: {:?}, first_line: {first}, last_line: {last} }},",
            kernel.at.file
        ));
    }
    out.line("],\nscalars: &[");
    for input in nest.inputs.values() {
        out.line(format!(
            "__rt::ScalarParam {{ name: {:?}, ty: {} }},",
            input.name,
            type_name(input.ty)
        ));
    }
    out.line("],\narrays: &[");
    for array in nest.host_arrays() {
        let access = if kernel.writes(array) { "Write" } else { "Read" };
        let (name, element) = (&nest.arrays[array].name, type_name(nest.arrays[array].element));
        out.line(format!("__rt::ArrayParam {{ name: {name:?}, element: {element}, access: __rt::Access::{access} }},"));
    }
    out.line(format!(
        "],
        reductions: {},
        is_work_guessed: {}, prove: __prove, combine: __combine, finish: __finish,
        proved: __PROVED, checked: __CHECKED, state: __rt::KernelState::new(),
        }}
        }}",
        kernel.reductions.len(),
        work::is_guess(kernel)
    ));
}

fn variant(
    name: &str,
    kernel: &Kernel,
    variant: &Variant,
    shader: &Result<Shader, String>,
    has_task: bool,
    out: &mut Text,
) {
    out.line(format!("const {name}: __rt::Variant = {{"));
    match has_task {
        true => cpu::task(kernel, variant, out),
        false => out.line("fn __task(_: &__rt::Task<'_>, _: &mut [u64]) -> bool { false }"),
    }
    let (can_fault, kept) = match &kernel.program {
        Some(program) => (true, &program.kept),
        None => (variant.can_fault, &variant.kept),
    };
    let kept: Vec<_> = kept.iter().map(|&array| array_position(&kernel.nest, array)).collect();
    let gpu = match shader {
        Err(reason) => format!("Err({reason:?})"),
        Ok(Shader { wgsl, needs_f64, needs_int64, has_loops, has_status, guards_bits }) => format!(
            "Ok(__rt::Shader {{ wgsl: {wgsl:?}, needs_f64: {needs_f64}, needs_int64: {needs_int64}, \
            has_loops: {has_loops}, has_status: {has_status}, guards_bits: {guards_bits}, workgroup_size: {WORKGROUP_SIZE}, \
            items_per_thread: {}, blocked_dimension: {}, has_teams: {} }})",
            kernel.grid.items_per_thread,
            kernel.grid.blocked,
            kernel.team.is_some()
        ),
    };
    out.line(format!(
        "__rt::Variant {{ can_fault: {can_fault}, kept: &{kept:?}, cpu: __task, gpu: ::core::result::Result::{gpu} }}\n}};"));
}
