//! A shader as naga reads it, and what it asks of an adapter.

use std::borrow::Cow;
use std::collections::HashSet;

use naga::valid::{Capabilities, FunctionInfo, ModuleInfo, ValidationFlags, Validator};
use naga::{BinaryOperator, Expression, MathFunction, Module, Scalar};

use super::connection::one_line;
use crate::kernel::descriptor::Shader;
use crate::kernel::reason::Reason;

/// The library's function whose product and sum are left for the driver to fuse.
pub(super) const UNMARKED: &str = "rs_unmarked";

pub(super) struct Source<'a> {
    pub wgsl: Cow<'a, str>,
    pub module: Module,
    pub info: ModuleInfo,
}

/// Something that an adapter may get wrong, with the type of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    /// Any operator or built-in function, comparisons and shifts included.
    Arithmetic(Scalar),
    /// A quotient or a remainder.
    Division(Scalar),
    Sqrt(Scalar),
    /// A product and a sum that a trusted driver is relied on to fuse.
    Unmarked,
    Conversion(Scalar, Scalar),
}

/// A generated shader's text, with the declarations that it leaves to the runtime.
pub(super) struct Text<'a> {
    pub shader: &'a Shader,
    pub is_metered: bool,
    pub is_trusted: bool,
    pub is_software: bool,
    /// Its `deliver`, if that does anything.
    pub delivery: Option<String>,
}

impl Text<'_> {
    /// `functions` come before the shader's own.
    pub fn with(&self, functions: &str) -> String {
        let Self {
            shader: Shader { wgsl, needs_f64, .. },
            is_metered,
            is_trusted,
            is_software,
            delivery,
        } = self;
        let delivery = delivery.as_deref().unwrap_or("fn deliver(lane: u32) {}");
        let wgsl = format!("{functions}{delivery}{wgsl}const is_software = {is_software};");
        completed(&wgsl, *needs_f64, *is_metered, *is_trusted)
    }
}

pub(super) fn completed(wgsl: &str, needs_f64: bool, is_metered: bool, is_trusted: bool) -> String {
    let extension = if needs_f64 { "enable wgpu_f64;" } else { "" };
    format!("{extension}{wgsl}const is_metered = {is_metered}; const is_trusted = {is_trusted};")
}

/// naga recurses over nested branches, with about 45 KB a level in a debug build, and the caller's
/// stack may be small.
pub(super) fn on_deep_stack<R: Send>(work: impl Fn() -> R + Sync) -> R {
    const STACK: usize = 32 << 20;
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("accel".to_owned()).stack_size(STACK);
        match builder.spawn_scoped(scope, &work) {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(_) => work(),
        }
    })
}

fn failed(message: String) -> Reason {
    // Another shader would take its place, and no test would notice.
    #[cfg(feature = "__test")]
    assert!(!crate::device::switch::get().translate, "accel: a shader is invalid: {message}");
    Reason::Pipeline(one_line(&message))
}

impl<'a> Source<'a> {
    pub fn parse(wgsl: impl Into<Cow<'a, str>>) -> Result<Self, Reason> {
        let wgsl = wgsl.into();
        let module = naga::front::wgsl::parse_str(&wgsl).map_err(|e| failed(e.to_string()))?;
        Self::validate(wgsl, module)
    }

    /// For a module that was made from this text.
    pub fn validate(wgsl: Cow<'a, str>, module: Module) -> Result<Self, Reason> {
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| failed(format!("{:?}", error.as_inner())))?;
        Ok(Self { wgsl, module, info })
    }

    /// The same shader with its parameters in the command buffer, where it is loaded as SPIR-V.
    pub fn with_immediates(mut self) -> Result<Self, Reason> {
        for (_, variable) in self.module.global_variables.iter_mut() {
            if variable.space == naga::AddressSpace::Uniform {
                (variable.space, variable.binding) = (naga::AddressSpace::Immediate, None);
            }
            // wgpu numbers a Vulkan layout's bindings with no gaps.
            variable.binding.iter_mut().for_each(|place| place.binding -= 1);
        }
        Self::validate(self.wgsl, self.module)
    }

    /// For tests of the spot check: takes each `^` for `|`, where the shader is loaded as SPIR-V.
    pub fn miscompile(&mut self) {
        let Module { functions, entry_points, .. } = &mut self.module;
        let functions = functions.iter_mut().map(|(_, function)| function);
        for function in functions.chain(entry_points.iter_mut().map(|entry| &mut entry.function)) {
            for (_, expression) in function.expressions.iter_mut() {
                if let Expression::Binary { op: op @ BinaryOperator::ExclusiveOr, .. } = expression
                {
                    *op = BinaryOperator::InclusiveOr;
                }
            }
        }
    }

    /// In bytes, as WebGPU counts them. wgpu does not check this of marked SPIR-V.
    pub fn workgroup_memory(&self) -> u32 {
        let variables = self.module.global_variables.iter().map(|(_, variable)| variable);
        variables
            .filter(|variable| variable.space == naga::AddressSpace::WorkGroup)
            .map(|variable| self.module.types[variable.ty].inner.size(self.module.to_ctx()))
            .map(|size| size.next_multiple_of(16))
            .sum()
    }

    pub fn has_wide_atomics(&self) -> bool {
        self.module.types.iter().any(|(_, ty)| ty.inner == naga::TypeInner::Atomic(Scalar::U64))
    }

    pub fn operations(&self) -> HashSet<Operation> {
        let mut found = HashSet::new();
        for (handle, function) in self.module.functions.iter() {
            self.add_operations(function, &self.info[handle], &mut found);
            let is_unmarked = function.name.as_deref() == Some(UNMARKED);
            found.extend(is_unmarked.then_some(Operation::Unmarked));
        }
        for (index, entry) in self.module.entry_points.iter().enumerate() {
            self.add_operations(&entry.function, self.info.get_entry_point(index), &mut found);
        }
        found
    }

    fn add_operations(
        &self,
        function: &naga::Function,
        info: &FunctionInfo,
        found: &mut HashSet<Operation>,
    ) {
        let scalar = |value: naga::Handle<Expression>| {
            info[value].ty.inner_with(&self.module.types).scalar()
        };
        for (_, expression) in function.expressions.iter() {
            match *expression {
                Expression::Binary { op, left, .. } => {
                    found.extend(scalar(left).map(Operation::Arithmetic));
                    if matches!(op, BinaryOperator::Divide | BinaryOperator::Modulo) {
                        found.extend(scalar(left).map(Operation::Division));
                    }
                }
                Expression::Math { fun, arg, .. } => {
                    found.extend(scalar(arg).map(Operation::Arithmetic));
                    if fun == MathFunction::Sqrt {
                        found.extend(scalar(arg).map(Operation::Sqrt));
                    }
                }
                Expression::Unary { expr, .. } => {
                    found.extend(scalar(expr).map(Operation::Arithmetic));
                }
                Expression::As { expr, target } => {
                    found.extend(scalar(expr).map(|from| Operation::Conversion(from, target)));
                }
                _ => {}
            }
        }
    }
}
