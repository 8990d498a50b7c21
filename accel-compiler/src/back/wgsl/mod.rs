//! A kernel as a compute shader. The runtime's `bindings` module describes its bindings.

mod arg_reduction;
mod batches;
mod bins;
mod chain;
mod contraction;
mod driver_faults;
mod entry;
mod expressions;
mod floats;
mod fold;
mod jam;
mod library;
mod memory;
mod meter;
mod packing;
mod parts;
mod pieces;
mod predication;
mod round;
mod scalars;
mod segment;
mod segmented;
mod statements;
mod stencil;
mod tiles;
mod writer;

pub use stencil::Iteration;
pub use writer::Notes;

use super::Text;
use crate::analysis::nesting;
use crate::ir::{Kernel, Mapping, Metering, Scalar, Shape, Variant};
use writer::Writer;

#[derive(Default)]
pub struct Shader {
    pub wgsl: String,
    pub needs_f64: bool,
    pub needs_int64: bool,
    pub has_loops: bool,
    pub has_status: bool,
    pub guards_bits: bool,
    pub metering: Metering,
    /// Absent if it is never dispatched.
    pub mapping: Option<Mapping>,
}

impl Shader {
    /// With what the runtime adds for its adapter, as on one that needs every precaution.
    fn standalone(&self) -> String {
        let extension = if self.needs_f64 { "enable wgpu_f64;\n" } else { "" };
        let defined =
            "const is_metered = true;\nconst is_trusted = false;\nfn deliver(lane: u32) {}";
        format!("{extension}{}{defined}\n", self.wgsl)
    }
}

/// The shader, or why the GPU cannot run this kernel.
pub fn shader(kernel: &Kernel, variant: &Variant, mapping: &Mapping) -> Result<Shader, String> {
    write(kernel, variant, mapping, None)
}

/// The kernel's usual shader, for people and other tools to read.
pub fn listing(kernel: &Kernel, notes: &dyn Notes) -> Result<String, String> {
    let shader = write(kernel, &kernel.fast, kernel.usual_mapping(&kernel.fast), Some(notes))?;
    Ok(shader.standalone())
}

/// For a kernel that is a stencil.
pub fn iteration(kernel: &Kernel) -> Option<Iteration> {
    kernel.schedule.stencil.as_ref()?;
    let mut out = Text::default();
    let writer =
        Writer::new(kernel, kernel.stencil_form(), kernel.usual_mapping(&kernel.fast), None);
    // Where the meter is on, the host waits for each launch, and so joins none.
    let writer = Writer { meter: &Default::default(), ..writer };
    writer.stencil_iteration(&mut out);
    let library = library::definitions(writer.routines.take());
    (!writer.needs.float_flag.get()).then_some(Iteration { wgsl: out.text, library })
}

fn write(
    kernel: &Kernel,
    variant: &Variant,
    mapping: &Mapping,
    notes: Option<&dyn Notes>,
) -> Result<Shader, String> {
    if let Some(veto) = kernel.schedule.gpu_veto {
        return Err(veto.to_owned());
    }
    let (nest, variant) = match (&mapping.shape, &kernel.schedule.contraction) {
        (Shape::Segmented, _) if let Some(form) = &kernel.schedule.segmented => {
            (&form.nest, &form.variant)
        }
        (Shape::Contraction(_), Some(contraction)) => (&contraction.nest, &contraction.variant),
        (Shape::Jam(_), _) if let Some(form) = &kernel.schedule.jammed => {
            (&form.nest, &form.variant)
        }
        _ if let Some(form) = kernel.schedule.unrolled.as_ref().filter(|_| mapping.is_unrolled) => {
            (&form.nest, &form.variant)
        }
        _ => (&kernel.nest, variant),
    };
    if nesting::nested_loops(&variant.body) > nesting::MOST_NESTED_LOOPS {
        return Err(format!("its loops nest over {} deep", nesting::MOST_NESTED_LOOPS));
    }
    let writer = Writer::new(kernel, (nest, variant), mapping, notes);
    let (mut head, mut tail) = (Text::default(), Text::default());
    match &mapping.shape {
        Shape::Contraction(tiling) => writer.staged(tiling).declare(&mut tail),
        Shape::Jam(_) => writer.declare_pieces(writer.jammed(), &mut tail),
        _ if let Some(segments) = writer.segments() => segments.declare(&mut tail),
        _ => writer.iteration(&mut tail),
    }
    let has_loops =
        kernel.schedule.grid.has_loops || writer.routines.borrow().iter().any(|r| r.loops());
    let guards_bits = writer.needs.float_flag.get();
    let has_status =
        has_loops || guards_bits || variant.can_fault || !kernel.reductions().is_empty();
    writer.entry_point(&mut tail, has_loops);
    writer.declarations(&mut head, has_status);
    writer.declare_meter(&mut head);

    let (library, mut types) = library::source(writer.routines.take());
    types.extend(writer.needs.types.take().into_iter().map(scalars::register));
    let needs_f64 = types.contains(&Scalar::F64);
    let needs_int64 = types.contains(&Scalar::U64) || types.contains(&Scalar::I64);
    let at = kernel.origin.at.to_string().replace(['\n', '\r'], " ");
    let wgsl = format!("// The loop at {at}.\n{}\n{}\n{library}", head.text, tail.text);
    Ok(Shader {
        wgsl,
        needs_f64,
        needs_int64,
        has_loops,
        has_status,
        guards_bits,
        metering: writer.meter.metering,
        mapping: Some(mapping.clone()),
    })
}

pub fn validated(shader: Shader) -> Result<Shader, String> {
    validate(&shader)
        .map_err(|error| format!("naga rejects its shader, which is a bug in accel: {error}"))?;
    Ok(shader)
}

/// No shader will run, and there is no naga.
#[cfg(not(feature = "gpu"))]
fn validate(_: &Shader) -> Result<(), String> {
    Ok(())
}

#[cfg(feature = "gpu")]
fn validate(shader: &Shader) -> Result<(), String> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    // naga takes quadratic time in a function's length. The runtime validates each shader too.
    const LONGEST_VALIDATED: usize = 1500;
    if shader.wgsl.lines().count() > LONGEST_VALIDATED {
        return Ok(());
    }
    // A larger tile only repeats more often what the smallest has.
    let is_large = |it: &Mapping| matches!(&it.shape, Shape::Contraction(tiling) if tiling.items[0] * tiling.items[1] > 4);
    if shader.mapping.as_ref().is_some_and(is_large) {
        return Ok(());
    }
    let wgsl = shader.standalone() + "const is_software = false;";
    let module = naga::front::wgsl::parse_str(&wgsl).map_err(|e| e.emit_to_string(&wgsl))?;
    let mut capabilities = Capabilities::SUBGROUP;
    capabilities.set(Capabilities::FLOAT64, shader.needs_f64);
    capabilities.set(Capabilities::SHADER_INT64, shader.needs_int64);
    let validated = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    validated.map(drop).map_err(|error| error.emit_to_string(&wgsl))
}
