//! WGSL to SPIR-V in which floats behave as in Rust.
//!
//! Given plain WGSL, drivers fuse, reorder and fold float operations: `x / x` becomes 1. Marking
//! each operation `NoContraction`, and the entry point `SignedZeroInfNanPreserve`, forbids that.
//! `DenormPreserve` keeps them from taking subnormals for zero.

use naga::back::spv;
use spirv::{Capability, Decoration, ExecutionMode, GlslStd450Op, Op};

use super::connection::one_line;
use super::float_controls::FloatControls;
use super::source::{Source, UNMARKED};
use super::spirv::{HEADER_WORDS, emit, instructions};
use crate::kernel::reason::Reason;

const EXTENSION: &[u8; 24] = b"SPV_KHR_float_controls\0\0";

pub(super) fn marked_spirv(
    source: &Source<'_>,
    controls: FloatControls,
) -> Result<Vec<u32>, Reason> {
    // The compiler has put in the checks that Rust makes, and naga's cost up to 4 times the time.
    let options = spv::Options {
        lang_version: if controls.specials.f32 { (1, 3) } else { (1, 0) },
        // For the names of functions.
        flags: spv::WriterFlags::DEBUG,
        bounds_check_policies: naga::proc::BoundsCheckPolicies {
            index: naga::proc::BoundsCheckPolicy::Unchecked,
            buffer: naga::proc::BoundsCheckPolicy::Unchecked,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let entry = spv::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: "main".into(),
    };
    let words = spv::write_vec(&source.module, &source.info, &options, Some(&entry));
    mark(&words.map_err(|error| Reason::Pipeline(one_line(&error.to_string())))?, controls)
}

fn is_text(words: &[u32], text: &str) -> bool {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    bytes.take_while(|&byte| byte != 0).eq(text.bytes())
}

fn mark(module: &[u32], controls: FloatControls) -> Result<Vec<u32>, Reason> {
    let (mut widths, mut operations) = (Vec::new(), Vec::new());
    let (mut unmarked, mut function) = (None, 0);
    for (op, words) in instructions(module) {
        match op {
            Some(Op::TypeFloat) => widths.push(words[2]),
            Some(Op::Name) if is_text(&words[2..], UNMARKED) => unmarked = Some(words[1]),
            Some(Op::Function) => function = words[2],
            _ if unmarked == Some(function) => {}
            Some(Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod)
            | Some(Op::VectorTimesScalar | Op::Dot) => operations.push(words[2]),
            _ => {}
        }
    }
    if widths.is_empty() {
        return Ok(module.to_vec());
    }
    if !widths.iter().all(|&width| controls.specials.contains(width)) {
        return Err(Reason::LooseFloats);
    }

    // SPIR-V fixes the order of its sections, so each addition goes beside its own kind.
    let mut marked = module[..HEADER_WORDS].to_vec();
    emit(&mut marked, Op::Capability, &[Capability::SignedZeroInfNanPreserve as u32]);
    if widths.iter().any(|&width| controls.subnormals.contains(width)) {
        emit(&mut marked, Op::Capability, &[Capability::DenormPreserve as u32]);
    }
    let mut extension = Some(EXTENSION.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    for (op, words) in instructions(module) {
        if op != Some(Op::Capability)
            && let Some(name) = extension.take()
        {
            emit(&mut marked, Op::Extension, &name.collect::<Vec<_>>());
        }
        marked.extend(words);
        match op {
            // These are undefined for a NaN, and their replacements pass over it as Rust does.
            Some(Op::ExtInst) => {
                let at = marked.len() - words.len() + 4;
                marked[at] = match GlslStd450Op::from_u32(words[4]) {
                    Some(GlslStd450Op::FMin) => GlslStd450Op::NMin as u32,
                    Some(GlslStd450Op::FMax) => GlslStd450Op::NMax as u32,
                    _ => words[4],
                };
            }
            Some(Op::ExecutionMode) => {
                for width in widths.drain(..) {
                    let mode = ExecutionMode::SignedZeroInfNanPreserve as u32;
                    emit(&mut marked, Op::ExecutionMode, &[words[1], mode, width]);
                    if controls.subnormals.contains(width) {
                        let mode = ExecutionMode::DenormPreserve as u32;
                        emit(&mut marked, Op::ExecutionMode, &[words[1], mode, width]);
                    }
                }
            }
            // There is one, since every array has a binding and every index is a built-in.
            Some(Op::Decorate) => {
                for result in operations.drain(..) {
                    emit(&mut marked, Op::Decorate, &[result, Decoration::NoContraction as u32]);
                }
            }
            _ => {}
        }
    }
    Ok(marked)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::wgpu_backend::float_controls::Widths;

    const WGSL: &str = "
        @group(0) @binding(0) var<storage, read_write> a: array<f32>;
        fn rs_unmarked(a: f32, b: f32, c: f32) -> f32 { return a * b + c; }
        @compute @workgroup_size(1) fn main() {
            a[0] = rs_unmarked(a[1] * a[2] - a[3] / a[4], a[5], a[6]);
        }";

    #[test]
    fn every_float_operation_is_marked_but_those_to_be_fused() {
        let narrow = Widths { f32: true, f64: false };
        let controls = FloatControls { specials: narrow, subnormals: narrow };
        let module = marked_spirv(&Source::parse(WGSL).unwrap(), controls).unwrap();
        let count = |wanted: Op, operand: u32| {
            let matches = |(op, words): &(_, &[u32])| *op == Some(wanted) && words[2] == operand;
            instructions(&module).filter(matches).count()
        };
        assert_eq!(count(Op::Decorate, Decoration::NoContraction as u32), 3);
        assert_eq!(count(Op::ExecutionMode, ExecutionMode::SignedZeroInfNanPreserve as u32), 1);
        assert_eq!(count(Op::ExecutionMode, ExecutionMode::DenormPreserve as u32), 1);
    }

    #[test]
    fn a_driver_that_may_drop_nan_gets_no_floats() {
        let specials = Widths { f32: false, f64: true };
        let controls = FloatControls { specials, ..FloatControls::default() };
        assert_eq!(marked_spirv(&Source::parse(WGSL).unwrap(), controls), Err(Reason::LooseFloats));
    }
}
