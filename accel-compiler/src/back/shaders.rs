//! All the shaders of one kernel.

use super::wgsl::{self, Iteration, Shader};
use crate::ir::{Kernel, Place, Program, Step};

/// A kernel's shaders, or why it has none.
pub struct Shaders {
    pub fast: Result<Shader, String>,
    pub checked: Option<Result<Shader, String>>,
    /// Those of the stages that run on the GPU, in order.
    pub stages: Vec<Shaders>,
    /// The fast variant under its other mappings.
    pub alternatives: Vec<Result<Shader, String>>,
    /// If it is a stencil.
    pub iteration: Option<Iteration>,
}

/// Whether naga reads the usual shaders, which takes the macro longer than all else together. The runtime
/// validates a shader in any case, and does without an alternative that fails.
#[derive(Clone, Copy, PartialEq)]
pub enum Validation {
    Now,
    AtRunTime,
}

impl Shaders {
    pub fn new(kernel: &Kernel, validation: Validation) -> Self {
        if let Some(program) = &kernel.program {
            return of_program(program, validation);
        }
        let shader = |variant, mapping| {
            let shader = wgsl::shader(kernel, variant, mapping);
            if validation == Validation::Now { shader.and_then(wgsl::validated) } else { shader }
        };
        let usual = |variant| shader(variant, kernel.usual_mapping(variant));
        let other = |mapping| wgsl::shader(kernel, &kernel.fast, mapping);
        Self {
            iteration: wgsl::iteration(kernel),
            fast: usual(&kernel.fast),
            checked: kernel.checked.as_ref().map(usual),
            alternatives: kernel.schedule.alternatives.iter().map(other).collect(),
            stages: Vec::new(),
        }
    }

    /// For a build that makes no code.
    pub fn unwritten(kernel: &Kernel) -> Self {
        Self {
            stages: Vec::new(),
            alternatives: Vec::new(),
            iteration: None,
            fast: kernel
                .schedule
                .gpu_veto
                .map_or(Ok(Shader::default()), |veto| Err(veto.to_owned())),
            checked: None,
        }
    }

    pub fn refusal(&self) -> Option<&str> {
        [&self.fast].into_iter().chain(&self.checked).find_map(|s| s.as_ref().err()).map(|s| &**s)
    }

    /// Why a faster form is missing although the kernel has a shader.
    pub fn loss(&self) -> Option<&str> {
        let other = self.alternatives.iter().find_map(|shader| shader.as_ref().err());
        other.map(|reason| &**reason).filter(|_| self.refusal().is_none())
    }
}

/// The whole loop gets a shader that does nothing, and says what the stages need of an adapter.
fn of_program(program: &Program, validation: Validation) -> Shaders {
    let (mut stages, mut refusal) = (Vec::new(), None);
    for step in program.on_gpu() {
        match step {
            Step::Run(stage, Place::Target) => stages.push(Shaders::new(stage, validation)),
            &Step::Refuse(reason) => refusal = Some(reason),
            _ => {}
        }
    }
    let needs = |need: fn(&Shader) -> bool| stages.iter().flat_map(|stage| &stage.fast).any(need);
    let fast = match refusal.or(stages.iter().find_map(Shaders::refusal)) {
        Some(reason) => Err(reason.to_owned()),
        None => Ok(Shader {
            wgsl: "@compute @workgroup_size(1) fn main() {}".to_owned(),
            needs_f64: needs(|shader| shader.needs_f64),
            needs_int64: needs(|shader| shader.needs_int64),
            ..Shader::default()
        }),
    };
    Shaders { fast, checked: None, stages, alternatives: Vec::new(), iteration: None }
}
