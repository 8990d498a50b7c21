//! Has a shader raise a flag wherever an adapter that flushes subnormals may have changed a value.
//!
//! ```text
//! let c = a * b;    =>    let c = a * b;
//!                         watch_operand_f32(a); watch_operand_f32(b); watch_multiply_f32(a, b, c);
//! ```
//!
//! That is where an operand is subnormal, or a result is zero that in Rust may not be. A routine of the
//! compiler's library counts as one operation, since what it flushes on the way is below its last digit.

use std::collections::HashMap;

use naga::valid::FunctionInfo;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, MathFunction, Module, Scalar, Statement,
};

use super::bindings::FLUSHED;
use super::source::{Source, Text};
use crate::kernel::reason::Reason;

const WATCHERS: &str = include_str!("flushes.wgsl");
const PLACEHOLDERS: [(&str, [&str; 2]); 5] = [
    ("FLOAT", ["f32", "f64"]),
    ("UINT", ["u32", "u64"]),
    ("WIDTH", ["32", "64"]),
    ("FRACTION", ["23", "52"]),
    ("BIAS", ["127", "1023"]),
];

/// The library's routines that only move bits, or that make the same of a subnormal as of zero.
const UNAFFECTED: &[&str] = &[
    "to_bits",
    "abs",
    "copysign",
    "signum",
    "magnitude",
    "is_nan",
    "is_finite",
    "is_infinite",
    "to_i32",
    "to_u32",
    "to_i64",
    "to_u64",
];

/// The shader with its checks, and with the status buffer after its `arrays` bindings.
pub(super) fn watched(original: &Text<'_>, arrays: usize) -> Result<Source<'static>, Reason> {
    // A function must come before its callers.
    let (shader, mut text) = (original.shader, String::new());
    for width in 0..=usize::from(shader.needs_f64) {
        let fill =
            |text: String, (name, values): &(&str, [&str; 2])| text.replace(name, values[width]);
        text += &PLACEHOLDERS.iter().fold(WATCHERS.to_owned(), fill);
    }
    text += &format!(
        "var<private> watch_flushed: bool;
        fn watch_report() {{ if watch_flushed {{ status[1] = {FLUSHED}u; }} }}\n"
    );
    if !shader.has_status {
        let binding = arrays + 1;
        text += &format!(
            "@group(0) @binding({binding}) var<storage, read_write> status: array<u32>;\n"
        );
    }
    let source = Source::parse(original.with(&text))?;
    let (old, mut module) = (&source.module, source.module.clone());
    let named = old.functions.iter().filter_map(|(handle, f)| Some((f.name.as_deref()?, handle)));
    let functions = &named.collect();
    for (handle, function) in old.functions.iter() {
        let name = function.name.as_deref().unwrap_or_default();
        if !name.starts_with("rs_") && !name.starts_with("watch_") {
            let info = &source.info[handle];
            let pass = Pass { module: old, functions, function, info, is_entry: false };
            pass.block(&mut module.functions[handle].body);
        }
    }
    for (index, entry) in old.entry_points.iter().enumerate() {
        let (function, info) = (&entry.function, source.info.get_entry_point(index));
        let pass = Pass { module: old, functions, function, info, is_entry: true };
        pass.block(&mut module.entry_points[index].function.body);
    }
    Source::validate(source.wgsl, module)
}

struct Pass<'a> {
    module: &'a Module,
    functions: &'a HashMap<&'a str, Handle<Function>>,
    function: &'a Function,
    info: &'a FunctionInfo,
    is_entry: bool,
}

impl Pass<'_> {
    fn block(&self, block: &mut Block) {
        for (mut statement, span) in std::mem::take(block).span_into_iter() {
            let mut checks = Vec::new();
            match &mut statement {
                Statement::Emit(range) => {
                    checks.extend(range.clone().flat_map(|value| self.of_expression(value)));
                }
                Statement::Call { function, arguments, result: Some(result) } => {
                    checks = self.of_call(*function, arguments, *result);
                }
                Statement::Return { .. } if self.is_entry => {
                    block.extend(self.call("watch_report", Vec::new()).map(|call| (call, span)));
                }
                Statement::Block(inner) => self.block(inner),
                Statement::If { accept: first, reject: second, .. }
                | Statement::Loop { body: first, continuing: second, .. } => {
                    self.block(first);
                    self.block(second);
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| self.block(&mut case.body));
                }
                _ => {}
            }
            block.push(statement, span);
            checks.into_iter().for_each(|check| block.push(check, span));
        }
    }

    fn of_expression(&self, value: Handle<Expression>) -> Vec<Statement> {
        let (name, operands) = match self.function.expressions[value] {
            Expression::Unary { expr, .. } => (None, vec![expr]),
            Expression::Binary { op, left, right } => {
                let name = match op {
                    BinaryOperator::Add | BinaryOperator::Subtract => Some("add"),
                    BinaryOperator::Multiply => Some("multiply"),
                    BinaryOperator::Divide => Some("divide"),
                    _ => None,
                };
                (name, vec![left, right])
            }
            Expression::Math { fun, arg, arg1, arg2, .. } => {
                let name = match fun {
                    MathFunction::Fma => Some("mul_add"),
                    MathFunction::Exp => Some("exp"),
                    MathFunction::Exp2 => Some("exp2"),
                    _ => None,
                };
                (name, [Some(arg), arg1, arg2].into_iter().flatten().collect())
            }
            _ => return Vec::new(),
        };
        self.checks(name, &operands, value)
    }

    fn of_call(
        &self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Handle<Expression>,
    ) -> Vec<Statement> {
        let name = self.module.functions[callee].name.as_deref();
        match name.and_then(|name| name.strip_prefix("rs_")?.rsplit_once('_')) {
            Some((name, _)) if !UNAFFECTED.contains(&name) => {
                self.checks(Some(name), arguments, result)
            }
            _ => Vec::new(),
        }
    }

    /// An operation that has no watcher makes no subnormal from normal operands.
    fn checks(
        &self,
        operation: Option<&str>,
        operands: &[Handle<Expression>],
        result: Handle<Expression>,
    ) -> Vec<Statement> {
        let of_operands = operands.iter().filter_map(|&operand| {
            self.call(&format!("watch_operand_{}", self.float_type(operand)?), vec![operand])
        });
        let ty = operands.first().and_then(|&first| self.float_type(first));
        let of_result = operation.zip(ty).and_then(|(name, ty)| {
            self.call(&format!("watch_{name}_{ty}"), [operands, &[result]].concat())
        });
        of_operands.chain(of_result).collect()
    }

    fn float_type(&self, value: Handle<Expression>) -> Option<&'static str> {
        match self.info[value].ty.inner_with(&self.module.types).scalar()? {
            Scalar::F32 => Some("f32"),
            Scalar::F64 => Some("f64"),
            _ => None,
        }
    }

    fn call(&self, name: &str, arguments: Vec<Handle<Expression>>) -> Option<Statement> {
        Some(Statement::Call { function: *self.functions.get(name)?, arguments, result: None })
    }
}
