//! A task as instructions for the runtime's interpreter, which cost rustc next to nothing.
//!
//! Each value has the register of its number. Those of variables come next, and then whatever else needs one.

use crate::back::Text;
use crate::ir::prelude::*;
use std::collections::BTreeMap;
use std::fmt::Write;

struct Printer<'k> {
    kernel: &'k Kernel,
    nest: &'k Nest,
    text: String,
    registers: u32,
    marks: u32,
    /// The marks that a `continue` and a `break` go to.
    jumps: BTreeMap<Label, [u32; 2]>,
    /// How an element of each array is named, but for its index.
    arrays: BTreeMap<ArrayId, String>,
}

macro_rules! emit {
    ($printer:expr, $($words:tt)*) => {{
        _ = write!($printer.text, $($words)*);
        $printer.text.push(' ');
    }};
}

/// Declares a task.
pub fn task(name: &str, kernel: &Kernel, nest: &Nest, out: &mut Text) {
    let registers = (nest.values.len() + nest.variables.len()) as u32;
    let (text, marks, jumps, arrays) = Default::default();
    let mut printer = Printer { kernel, nest, text, registers, marks, jumps, arrays };
    printer.arguments();
    printer.block(&nest.body);
    for (position, reduction) in kernel.reductions().iter().enumerate() {
        let total = printer.variable(reduction.variable);
        emit!(printer, "Total {position} {total}");
    }
    let Printer { text, registers, marks, .. } = printer;
    out.line(format!(
        "unsafe fn {name}(__of: &__rt::Task<'_>, __partial: &mut [u64]) -> bool {{
        static __CODE: __rt::Interpreted = __rt::Interpreted::new(\"{registers} {marks} {text}\");
        unsafe {{ __CODE.run(__of, __partial) }}
        }}"
    ));
}

impl Printer<'_> {
    fn variable(&self, id: VarId) -> u32 {
        self.nest.values.len() as u32 + number(id)
    }

    /// The first of so many.
    fn new_registers(&mut self, count: u32) -> u32 {
        self.registers += count;
        self.registers - count
    }

    fn new_mark(&mut self) -> u32 {
        self.marks += 1;
        self.marks - 1
    }

    fn arguments(&mut self) {
        let (kernel, nest) = (self.kernel, self.nest);
        let lets = nest.body.lets().collect();
        for value in &nest.needed(&nest.body) | &nest.parts_of(lets) {
            let (to, ty) = (number(value), nest.ty(value));
            match *nest.op(value) {
                Op::Const(constant) => emit!(self, "Set {to} {}", constant.bits),
                Op::Input(input) => emit!(self, "Scalar {to} {} {ty:?}", number(input)),
                _ => {}
            }
        }
        for reduction in kernel.reductions() {
            let to = self.variable(reduction.variable);
            emit!(self, "Set {to} {}", reduction.operator.identity(reduction.ty).bits);
        }
        for (position, array) in kernel.nest.host_arrays().enumerate() {
            let kind = if kernel.captures.is_slice(array) { "InSlice" } else { "Placed" };
            self.arrays
                .insert(array, format!("{kind} {position} {:?}", nest.arrays[array].element));
        }
        for array in &nest.arrays_in(&nest.body, false) | &nest.arrays_in(&nest.body, true) {
            let (length, entries) = match &nest.arrays[array].storage {
                &Storage::Private { length } => (length, &[][..]),
                Storage::Table(table) => (table.len() as u32, &**table),
                _ => continue,
            };
            let first = self.new_registers(length);
            (first..).zip(entries).for_each(|(to, entry)| emit!(self, "Set {to} {}", entry.bits));
            self.arrays.insert(array, format!("Private {first} {length}"));
        }
    }

    fn element(&self, access: &Access) -> String {
        format!("{} {}", self.arrays[&access.array], number(access.index))
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match *statement {
            Stmt::Let(value) => self.definition(value),
            Stmt::Assign(to, value) => {
                let to = self.variable(to);
                emit!(self, "Copy {to} {}", number(value))
            }
            Stmt::Store(ref to, value) => {
                let (element, mut value) = (self.element(to), number(value));
                if let Some(op) = self.nest.accumulators.get(&to.array) {
                    let (total, ty) = (self.new_registers(1), self.nest.arrays[to.array].element);
                    emit!(
                        self,
                        "Load {total} {element} Binary {total} {op:?} {total} {value} {ty:?}"
                    );
                    value = total;
                }
                emit!(self, "Store {element} {value}")
            }
            Stmt::Check(condition, _) => emit!(self, "Check {}", number(condition)),
            Stmt::If { condition, ref then, ref otherwise } => {
                let [middle, end] = [self.new_mark(), self.new_mark()];
                emit!(self, "JumpIfZero {} {middle}", number(condition));
                self.block(then);
                emit!(self, "Jump {end} Mark {middle}");
                self.block(otherwise);
                emit!(self, "Mark {end}")
            }
            Stmt::For(ref each) => self.counted_loop(each),
            Stmt::Loop(label, ref body) => {
                let [again, end] = self.enter(label);
                emit!(self, "Mark {again}");
                self.block(body);
                emit!(self, "Jump {again} Mark {end}")
            }
            Stmt::Block(label, ref body) => {
                let [_, end] = self.enter(label);
                self.block(body);
                emit!(self, "Mark {end}")
            }
            Stmt::Continue(label) => emit!(self, "Jump {}", self.jumps[&label][0]),
            Stmt::Break(label) => emit!(self, "Jump {}", self.jumps[&label][1]),
        }
    }

    fn enter(&mut self, label: Label) -> [u32; 2] {
        let marks = [self.new_mark(), self.new_mark()];
        self.jumps.insert(label, marks);
        marks
    }

    fn counted_loop(&mut self, each: &For) {
        let (Range { start, end, inclusive }, ty) = (each.range, self.nest.ty(each.index));
        let ([counter, first, last], left) =
            ([each.index, start, end].map(number), self.new_registers(2));
        let trips = |to| format!("Trips {to} {counter} {last} {inclusive} {ty:?}");
        match self.kernel.dimension_of(each.label) {
            None => emit!(self, "Copy {counter} {first} {}", trips(left)),
            Some(dimension) => {
                emit!(
                    self,
                    "Side {counter} {left} {dimension} Cast {counter} {counter} U64 {ty:?}"
                );
                if !self.nest.is_uniform(end) {
                    let own = left + 1;
                    emit!(self, "{} Binary {left} Min {left} {own} U64", trips(own));
                }
            }
        }
        let (top, [again, end]) = (self.new_mark(), self.enter(each.label));
        emit!(self, "Mark {top} JumpIfZero {left} {end}");
        self.block(&each.body);
        emit!(self, "Mark {again} Next {counter} {left} {ty:?} Jump {top} Mark {end}");
    }

    fn definition(&mut self, value: Value) {
        let (op, to) = (self.nest.op(value), number(value));
        let operands = op.operands();
        let [a, b, c] = [0, 1, 2].map(|at| operands.get(at).map_or(0, |&it| number(it)));
        let ty = self.nest.ty(*operands.first().unwrap_or(&value));
        match op {
            Op::Const(_) | Op::Input(_) | Op::Index(_) => {}
            &Op::Read(variable) => {
                let from = self.variable(variable);
                emit!(self, "Copy {to} {from}")
            }
            Op::Load(from) => {
                let element = self.element(from);
                emit!(self, "Load {to} {element}")
            }
            Op::Unary(op, _) => emit!(self, "Unary {to} {op:?} {a} {ty:?}"),
            Op::Binary(op, ..) => emit!(self, "Binary {to} {op:?} {a} {b} {ty:?}"),
            Op::Overflows(op, ..) => emit!(self, "Overflows {to} {op:?} {a} {b} {ty:?}"),
            Op::Compare(op, ..) => emit!(self, "{op:?} {to} {a} {b} {ty:?}"),
            Op::Cast(_) => emit!(self, "Cast {to} {a} {ty:?} {:?}", self.nest.ty(value)),
            Op::Bitcast(_) => emit!(self, "Copy {to} {a}"),
            Op::Select(..) => emit!(self, "Select {to} {a} {b} {c}"),
            Op::Math(method, _) => emit!(self, "Math {to} {} {a} {b} {c} {ty:?}", method.name()),
        }
    }
}
