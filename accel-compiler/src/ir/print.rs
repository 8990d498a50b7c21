//! The IR as text, for snapshots and debugging.

use super::{Access, For, Home, Nest, Op, Stmt, Value, VarId, number};
use std::fmt::{self, Formatter};

impl fmt::Display for Nest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.print_block(f, &self.body, 0)
    }
}

impl Nest {
    fn value_name(&self, value: Value) -> String {
        match *self.op(value) {
            Op::Const(constant) => constant.to_string(),
            Op::Input(input) => self.inputs[input].name.clone(),
            _ => format!("v{}", number(value)),
        }
    }

    /// A uniform value, written out in full.
    pub fn expression(&self, value: Value) -> String {
        let operands: Vec<_> =
            self.op(value).operands().into_iter().map(|operand| self.expression(operand)).collect();
        let name =
            if operands.is_empty() { self.value_name(value) } else { self.op_text(self.op(value)) };
        format!("{}({})", name.split('(').next().unwrap_or_default(), operands.join(", "))
    }

    fn variable_name(&self, id: VarId) -> String {
        let variable = &self.variables[id];
        match variable.home {
            Home::Host(_) => format!("host {}", variable.name),
            Home::Carried => format!("carried {}#{}", variable.name, number(id)),
            Home::Private => format!("{}#{}", variable.name, number(id)),
        }
    }

    fn access_text(&self, access: &Access) -> String {
        format!("{}[{}]", self.arrays[access.array].name, self.value_name(access.index))
    }

    fn op_text(&self, op: &Op) -> String {
        let name = match op {
            Op::Read(variable) => return self.variable_name(*variable),
            Op::Load(access) => return self.access_text(access),
            Op::Unary(op, _) => format!("{op:?}"),
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Compare(op, ..) => format!("{op:?}"),
            Op::Overflows(op, ..) => format!("{op:?}Overflows"),
            Op::Math(function, _) => format!("{function:?}"),
            Op::Cast(_) => "Cast".to_owned(),
            Op::Bitcast(_) => "Bitcast".to_owned(),
            Op::Select(..) => "Select".to_owned(),
            Op::Const(_) | Op::Input(_) | Op::Index(_) => format!("{op:?}"),
        };
        let operands: Vec<_> = op.operands().into_iter().map(|v| self.value_name(v)).collect();
        format!("{name}({})", operands.join(", "))
    }

    fn print_block(&self, f: &mut Formatter<'_>, block: &[Stmt], depth: usize) -> fmt::Result {
        let name = |&value: &Value| self.value_name(value);
        for statement in block {
            let line = match statement {
                Stmt::Let(v) => {
                    format!("{}: {} = {}", name(v), self.ty(*v), self.op_text(self.op(*v)))
                }
                Stmt::Assign(var, v) => format!("{} <- {}", self.variable_name(*var), name(v)),
                Stmt::Store(access, v) => format!("{} <- {}", self.access_text(access), name(v)),
                Stmt::Check(v, fault) => format!("check {} ({fault:?})", name(v)),
                Stmt::If { condition, .. } => format!("if {}", name(condition)),
                Stmt::For(For { label, index, range, .. }) => format!(
                    "'l{}: for {} in {}{}{}",
                    number(*label),
                    name(index),
                    name(&range.start),
                    if range.inclusive { "..=" } else { ".." },
                    name(&range.end)
                ),
                Stmt::Loop(label, _) => format!("'l{}: loop", number(*label)),
                Stmt::Block(label, _) => format!("'l{}: block", number(*label)),
                Stmt::Break(label) => format!("break 'l{}", number(*label)),
                Stmt::Continue(label) => format!("continue 'l{}", number(*label)),
            };
            let indent = "    ".repeat(depth);
            writeln!(f, "{indent}{line}")?;
            for (position, inner) in statement.blocks().into_iter().enumerate() {
                if position == 1 && !inner.is_empty() {
                    writeln!(f, "{indent}else")?;
                }
                self.print_block(f, inner, depth + 1)?;
            }
        }
        Ok(())
    }
}
