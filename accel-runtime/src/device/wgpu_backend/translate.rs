//! Shows in tests that a shader has a Metal and a DX12 form, on machines that have neither.

use naga::back::{hlsl, msl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::source::Source;

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Panics, because a fallback would pass for that of a weak adapter.
pub(super) fn assert_translates(source: &Source<'_>) {
    let module = &source.module;
    // wgpu offers `f64` on neither, so such a shader never reaches them.
    if module.types.iter().any(|(_, ty)| ty.inner.scalar() == Some(naga::Scalar::F64)) {
        return;
    }
    for (language, outcome) in [("MSL", to_msl(module)), ("HLSL", to_hlsl(module))] {
        if let Err(error) = outcome {
            panic!("accel: a shader has no {language} form: {error:?}\n{}", source.wgsl);
        }
    }
}

fn validate(module: &naga::Module, allowed: Capabilities) -> Result<ModuleInfo, String> {
    let validated = Validator::new(ValidationFlags::all(), allowed).validate(module);
    validated.map_err(|error| format!("{:?}", error.as_inner()))
}

fn to_msl(module: &naga::Module) -> Outcome {
    let info = validate(module, msl::supported_capabilities())?;
    // The first version for which wgpu offers 64-bit integers.
    let options = msl::Options { lang_version: (2, 3), ..Default::default() };
    let (_, written) = msl::write_string(module, &info, &options, &Default::default())?;
    Ok(written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?)
}

fn to_hlsl(module: &naga::Module) -> Outcome {
    let info = validate(module, hlsl::supported_capabilities())?;
    let options = hlsl::Options { shader_model: hlsl::ShaderModel::V6_0, ..Default::default() };
    let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, &info, None)?;
    Ok(written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "has no MSL form"]
    fn what_metal_lacks_is_noticed() {
        let wgsl = "
            @group(0) @binding(0) var<storage, read_write> sum: atomic<u64>;
            @compute @workgroup_size(1) fn main() { atomicAdd(&sum, 1lu); }";
        assert_translates(&Source::parse(wgsl).unwrap());
    }
}
