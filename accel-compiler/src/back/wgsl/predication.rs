//! Statements that would nest too deeply, printed one after another instead.
//!
//! Nothing leaves early and no arm holds another. `jump` is zero while the thread runs, and otherwise the
//! number of the place that it is skipping to. Each stretch of plain statements is guarded by that, and
//! its values are variables, so that they outlive the guard:
//!
//! ```text
//! let v1 = ..;                        var v1: bool;
//! if v1 { A } else { B }              if jump == 0u { v1 = ..; }
//!                                     jump = select(jump, ELSE, (jump == 0u) & !v1);
//!                                     if jump == 0u { A }
//!                                     jump = select(jump, END, jump == 0u);
//!                                     jump = select(jump, 0u, jump == ELSE);
//!                                     if jump == 0u { B }
//!                                     jump = select(jump, 0u, jump == END);
//! ```

use super::driver_faults::{Operand, Operation, Side, deepest_nesting};
use super::scalars::register;
use super::statements::jump_number;
use super::writer::{Predication, Writer};
use crate::analysis::nesting::{LEVELS_OF_A_LOOP, Nesting};
use crate::back::Text;
use crate::ir::{For, Label, Stmt, Value, number};

/// The end of the iteration.
const RETURN: u32 = u32::MAX;
/// Those around a segment's round.
const LEVELS_OF_A_ROUND: usize = 6;

fn arrive(place: u32, out: &mut Text) {
    out.line(format!("jump = select(jump, 0u, jump == {place}u);"));
}

fn skip_to(place: u32, out: &mut Text) {
    out.line(format!("jump = select(jump, {place}u, jump == 0u);"));
}

impl Writer<'_> {
    fn nesting(&self) -> Nesting<'_> {
        let checks_return = !self.position.borrow().is_in_round;
        Nesting { kernel: self.kernel, nest: self.nest, checks_return }
    }

    /// The whole body of a function, in whichever form is shallow enough.
    pub(super) fn shallow_body(&self, body: &[Stmt], out: &mut Text) {
        if self.nesting().fits(body, deepest_nesting()) {
            return self.block(body, None, out);
        }
        self.needs.jump.set(true);
        self.predication.replace(Some(Predication::default()));
        self.predicated(body, deepest_nesting(), out);
        self.predication.take();
    }

    /// An iteration of a segment's loop, in the form of the function around it.
    pub(super) fn shallow_round(&self, body: &[Stmt], out: &mut Text) {
        if self.predication.borrow().is_none() {
            return self.block(body, None, out);
        }
        self.predicated_scope(body, deepest_nesting() - LEVELS_OF_A_ROUND, out);
    }

    /// The statement that gives a value its definition.
    pub(super) fn binding(&self, value: Value, definition: &str) -> String {
        let state = self.predication.borrow();
        let is_hoisted = self.is_global(value)
            || state.as_ref().is_some_and(|state| state.hoisted.contains(&value));
        format!(
            "{}{} = {definition};",
            if is_hoisted { "" } else { "let " },
            self.value_name(value)
        )
    }

    fn with_predication<R>(&self, work: impl FnOnce(&mut Predication) -> R) -> R {
        work(self.predication.borrow_mut().as_mut().expect("the function is predicated"))
    }

    /// Its number is above those of all labels.
    fn new_place(&self) -> u32 {
        self.with_predication(|state| {
            state.places += 1;
            2 * self.nest.regions.len() as u32 + state.places
        })
    }

    /// For statements that have braces of their own.
    fn predicated_scope(&self, block: &[Stmt], levels: usize, out: &mut Text) {
        let outer = self.with_predication(|state| state.hoisted.clone());
        self.predicated(block, levels, out);
        self.with_predication(|state| state.hoisted = outer);
    }

    /// `levels` is how many are left.
    fn predicated(&self, mut block: &[Stmt], levels: usize, out: &mut Text) {
        let is_plain = |statement: &Stmt| {
            let alone = std::slice::from_ref(statement);
            match statement {
                Stmt::For(each) if self.kernel.dimension_of(each.label).is_some() => false,
                Stmt::For(each)
                    if self.kernel.schedule.segments.iter().any(|t| t.label == each.label) =>
                {
                    true
                }
                _ => {
                    self.nesting().fits(alone, levels.saturating_sub(1))
                        && !self.nesting().may_leave(alone)
                }
            }
        };
        while !block.is_empty() {
            let length = block.iter().position(|s| !is_plain(s)).unwrap_or(block.len());
            let (plain, rest) = block.split_at(length);
            self.guarded(plain, out);
            let Some((other, rest)) = rest.split_first() else { break };
            self.predicated_statement(other, levels, out);
            block = rest;
        }
    }

    fn guarded(&self, plain: &[Stmt], out: &mut Text) {
        for statement in plain {
            if let &Stmt::Let(value) = statement
                && !self.is_global(value)
                && self.with_predication(|state| state.hoisted.insert(value))
            {
                out.line(format!(
                    "var {}: {};",
                    self.value_name(value),
                    register(self.kept(value))
                ));
            }
        }
        if !plain.is_empty() {
            out.line("if jump == 0u {");
            self.block(plain, None, out);
            out.line("}");
        }
    }

    fn predicated_statement(&self, statement: &Stmt, levels: usize, out: &mut Text) {
        match *statement {
            Stmt::Check(condition, _) => out.line(format!(
                "if (jump == 0u) & !{} {{ status[0] = 1u; jump = {RETURN}u; }}",
                self.whole(condition)
            )),
            Stmt::If { condition, ref then, ref otherwise } => {
                let (second, condition) = (self.new_place(), self.whole(condition));
                out.line(format!("jump = select(jump, {second}u, (jump == 0u) & !{condition});"));
                self.predicated(then, levels, out);
                if otherwise.is_empty() {
                    return arrive(second, out);
                }
                let end = self.new_place();
                skip_to(end, out);
                arrive(second, out);
                self.predicated(otherwise, levels, out);
                arrive(end, out);
            }
            Stmt::For(ref each) if let Some(d) = self.kernel.dimension_of(each.label) => {
                self.counter(d, each.index, out);
                if let Some(is_past) = self.is_past_its_end(each) {
                    out.line(format!("if (jump == 0u) & ({is_past}) {{ jump = {RETURN}u; }}"));
                }
                self.predicated(&each.body, levels, out);
            }
            Stmt::For(ref each) => {
                self.predicated_loop(each.label, Some(each), &each.body, levels, out)
            }
            Stmt::Loop(label, ref body) => self.predicated_loop(label, None, body, levels, out),
            Stmt::Block(label, ref body) => {
                self.predicated(body, levels, out);
                arrive(jump_number((label, true)), out);
            }
            // Nothing arrives at a dimension's label, so a jump to one ends the iteration.
            Stmt::Break(label) => skip_to(jump_number((label, true)), out),
            Stmt::Continue(label) => skip_to(jump_number((label, false)), out),
            Stmt::Let(_) | Stmt::Assign(..) | Stmt::Store(..) => unreachable!("it is plain"),
        }
    }

    fn predicated_loop(
        &self,
        label: Label,
        counted: Option<&For>,
        body: &[Stmt],
        levels: usize,
        out: &mut Text,
    ) {
        let mut step = String::new();
        match counted {
            Some(&For { index, range, .. }) => {
                let (ty, name, index) = (self.kept(index), self.value_name(index), number(index));
                let end = self.shielded(
                    self.operand(range.end, ty),
                    ty,
                    Operand::new(Operation::FlatLoopEnd, Side::Right, ty),
                );
                let start = self.operand(range.start, ty);
                let (below, last) = if range.inclusive { ("<=", "") } else { ("<", " + 1") };
                out.line(format!(
                    "if (jump == 0u) & ({start} {below} {end}) {{
                    var c{index} = {start};\nloop {{\nlet {name} = c{index};"
                ));
                step = format!("if {name}{last} == {end} {{ break; }}\nc{index} += 1;");
            }
            None => out.line("if jump == 0u {\nloop {"),
        }
        self.charge_trip(label, out);
        self.predicated_scope(body, levels.saturating_sub(LEVELS_OF_A_LOOP), out);
        arrive(jump_number((label, false)), out);
        out.line(format!("if jump != 0u {{ break; }}\n{step}\n}}"));
        arrive(jump_number((label, true)), out);
        out.line("}");
    }
}
