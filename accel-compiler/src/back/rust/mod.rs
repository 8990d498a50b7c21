//! The static that describes a function to the runtime, with each kernel's code for rayon.
//!
//! None of it uses the user's tokens, so it is printed as text. Every name starts with `__`, which
//! keeps it apart from the user's constants and quiets the lints about unused things.

mod addresses;
mod blocked;
mod contraction;
mod cpu;
mod instructions;
mod lanes;
mod meter;
mod program;
mod proof;
mod scalars;
mod stencil;
mod tables;
mod totals;
mod work;

pub use scalars::type_name;
pub use totals::sizes;
pub use work::Size;

use super::Text;
use super::shaders::Shaders;
use super::wgsl::Shader;
use crate::analysis::work::Work;
use crate::diagnostic::Report;
use crate::ir::defined::Cell;
use crate::ir::host::Premises;
use crate::ir::{Chain, CpuCode, Input, Kernel, Mapping, Program, Rank, Shape, TaskCode, Variant};
use crate::location::Location;
use la_arena::Arena;
use tables::{array_position, list};

/// The statements that give the static its value, where `__rt` names the runtime.
pub fn function(
    name: &str,
    report: &Report,
    premises: &Premises,
    kernels: &[Kernel],
    shaders: &[Shaders],
) -> String {
    let Report { text, at: Location { file, line }, notes } = report;
    let mut out = Text::default();
    out.line("use ::core::primitive::*;");
    out.line(format!("static __KERNELS: [__rt::Kernel; {}] = [", kernels.len()));
    kernels.iter().zip(shaders).for_each(|(kernel, shaders)| {
        describe(kernel, shaders, None, &mut out);
        out.line(",");
    });
    out.line("];");
    out.line(format!(
        "__rt::Function {{ name: {name:?}, report: __rt::Report {{ text: {text:?}, file: {file:?}, line: {line}, notes: &{notes:?} }}, \
         guards: {}, kernels: &__KERNELS, state: __rt::FunctionState::new() }}",
 guards(premises)
    ));
    out.text
}

/// Has rustc confirm what the reader took for granted about the whole function.
fn guards(Premises { module_path, conditions }: &Premises) -> String {
    let module = module_path.iter().map(|path| {
        let holds =
            format!("__rt::has_path(::core::module_path!(), ::core::module_path!(), {path:?})");
        (holds, "the function is in another module than accel read".to_owned())
    });
    let conditions = conditions.iter().map(|(predicate, truth)| {
        (
            format!("::core::cfg!({predicate}) == {truth}"),
            format!("accel misjudged `cfg({predicate})`"),
        )
    });
    list(module.chain(conditions).map(|(holds, reason)| format!("({holds}, {reason:?})")))
}

/// An expression of the runtime's `Kernel`. A stage is `within` its program.
fn describe(kernel: &Kernel, shaders: &Shaders, within: Option<&Program>, out: &mut Text) {
    let nest = &kernel.nest;
    out.line("{");
    let (combine, finish) = (totals::combine(kernel, out), totals::finish(kernel, out));
    let CpuCode { fast, checked, .. } = &kernel.schedule.cpu;
    let [fast, checked] = [("__fast", fast), ("__checked", checked)].map(|(name, code)| {
        let code = code.as_ref()?;
        match code.is_interpreted {
            true => instructions::task(name, kernel, &code.body.nest, out),
            false => cpu::task(name, kernel, code, out),
        }
        Some((name, code))
    });
    let (fast, checked) = (fast.or(checked), checked.or(fast));
    variant("__PROVED", kernel, &kernel.fast, (&shaders.fast, &shaders.alternatives), fast, out);
    match kernel.checked.as_ref().zip(shaders.checked.as_ref()) {
        Some((own, shader)) => variant("__CHECKED", kernel, own, (shader, &[]), checked, out),
        None => out.line("const __CHECKED: __rt::Variant = __PROVED;"),
    }
    if let Some(program) = &kernel.program {
        out.line(format!(
            "const __SLOTS: &[__rt::ScalarParam] = {};",
            parameters(&program.scalars)
        ));
    }
    out.line("__rt::Kernel {\nprogram:");
    match &kernel.program {
        Some(program) => program::describe(kernel, program, &shaders.stages, describe, out),
        None => out.line("::core::option::Option::None"),
    }
    out.line(",\nsources: &[");
    for (Location { file, line }, last) in &kernel.origin.lines {
        out.line(format!(
            "__rt::Source {{ file: {file:?}, first_line: {line}, last_line: {last} }},"
        ));
    }
    let is_start_of = |program: &Program| {
        let mut slots = program.scalars.values().map(|slot| (&slot.name, slot.ty));
        nest.inputs.values().all(|own| slots.next() == Some((&own.name, own.ty)))
    };
    let scalars = match within.is_some_and(is_start_of) {
        true => format!("__SLOTS.split_at({}).0", nest.inputs.len()),
        false => parameters(&nest.inputs),
    };
    out.line(format!("],\nscalars: {scalars},\ntotals: &["));
    let agreements = &kernel.schedule.agreements;
    for reduction in kernel.reductions() {
        let (ty, agreement) =
            (type_name(reduction.ty), agreements[&Cell::Variable(reduction.variable)]);
        out.line(format!("__rt::Total {{ ty: {ty}, agreement: __rt::Agreement::{agreement:?} }},"));
    }
    out.line("],\narrays: &[");
    for array in nest.host_arrays() {
        let access = if kernel.writes(array) { "Write" } else { "Read" };
        let (name, element) = (&nest.arrays[array].name, type_name(nest.arrays[array].element));
        out.line(format!(
            "__rt::ArrayParam {{ name: {name:?}, element: {element}, access: __rt::Access::{access}, \
            agreement: __rt::Agreement::{:?} }},",
            agreements[&Cell::Array(array)]
        ));
    }
    out.line(format!(
        "],
        reductions: {},
        is_work_guessed: {},
        
        crossing: ::core::option::Option::{:?},
        is_fused: {}, proof: {}, stencil: {},
        combine: ::core::option::Option::{combine}, finish: ::core::option::Option::{finish},
        proved: __PROVED, checked: __CHECKED, state: __rt::KernelState::new(),
        }}
        }}",
        kernel.reductions().len(),
        Work::of(kernel).is_guess,
        kernel.schedule.grid.crossing,
        !kernel.origin.members.is_empty(),
        proof::describe(kernel),
        stencil::describe(kernel, shaders.iteration.as_ref()),
    ));
}

fn parameters(inputs: &Arena<Input>) -> String {
    list(inputs.values().map(|Input { name, ty }| {
        format!("__rt::ScalarParam {{ name: {name:?}, ty: {} }}", type_name(*ty))
    }))
}

fn variant(
    name: &str,
    kernel: &Kernel,
    variant: &Variant,
    (shader, alternatives): (&Result<Shader, String>, &[Result<Shader, String>]),
    task: Option<(&str, &TaskCode)>,
    out: &mut Text,
) {
    out.line(format!("const {name}: __rt::Variant = {{"));
    let (can_fault, kept) = match &kernel.program {
        Some(program) => (true, &program.kept),
        None => (variant.can_fault, &variant.kept),
    };
    let kept: Vec<_> = kept.iter().map(|&array| array_position(&kernel.nest, array)).collect();
    let gpu = match shader {
        Err(reason) => format!("Err({reason:?})"),
        Ok(shader) => {
            format!("Ok({})", shader_description(kernel, shader, !kernel.is_fast(variant)))
        }
    };
    let others = alternatives
        .iter()
        .flatten()
        .map(|shader| shader_description(kernel, shader, false) + ", ");
    let blocked = kernel.is_fast(variant).then(|| blocked::describe(kernel, out)).flatten();
    let blocked = blocked.map_or("None".to_owned(), |fields| {
        format!("Some(__rt::Blocked {{ task: __blocked, {fields} }})")
    });
    let is_interpreted = task.is_some_and(|(_, code)| code.is_interpreted);
    let (task, lanes, shared) = task.map_or(("__rt::no_task", None, &[][..]), |(name, code)| {
        (name, code.body.lanes, &code.body.shared)
    });
    let shared =
        list(shared.iter().map(|accumulators| list(accumulators.iter().map(blocked::accumulator))));
    out.line(format!(
        "__rt::Variant {{ can_fault: {can_fault}, kept: &{kept:?}, cpu: {task}, is_interpreted: {is_interpreted}, \
        blocked: ::core::option::Option::{blocked}, \
        lanes: ::core::option::Option::{lanes:?}, shared: {shared}, \
        gpu: ::core::result::Result::{gpu}, alternatives: &[{}] }}\n}};",
        others.collect::<String>()
    ));
}

fn shader_description(kernel: &Kernel, shader: &Shader, is_checked: bool) -> String {
    let Shader {
        wgsl,
        needs_f64,
        needs_int64,
        has_loops,
        has_status,
        guards_bits,
        metering,
        mapping,
    } = shader;
    let mapping = mapping.clone().unwrap_or(Mapping::new(Shape::Segments, Rank::Possible));
    let unit = match &mapping.shape {
        Shape::Flat { lanes: None, .. } | Shape::Jam(_) => "Thread",
        Shape::Segmented => "Segment",
        Shape::Contraction(tiling) if tiling.has_parts && tiling.dimensions[0].is_empty() => {
            &format!("Turns({})", tiling.sides[0])
        }
        Shape::Chain(Chain { length, words, .. }) => {
            &format!("Link {{ trips: {length}, words: {words} }}")
        }
        _ if mapping.has_parts() => "Part",
        _ => "Workgroup",
    };
    format!(
        "__rt::Shader {{ wgsl: {wgsl:?}, name: {:?}, needs_f64: {needs_f64}, needs_int64: {needs_int64}, \
        needs_subgroups: {}, needs_regular_launch: {}, has_loops: {has_loops}, has_status: {has_status}, guards_bits: {guards_bits}, \
        metering: __rt::Metering::{metering:?}, workgroup_size: {}, spans: &{:?}, joins: &{:?}, unit: __rt::Unit::{unit}, rank: __rt::Rank::{:?} }}",
        format!("{mapping}{}", if is_checked { ", every check" } else { "" }),
        mapping.uses_subgroups,
        mapping.needs_regular_launch(),
        mapping.workgroup,
        mapping.spans(kernel.dimensions.len()),
        mapping.joins(kernel.dimensions.len()),
        mapping.rank,
    )
}
