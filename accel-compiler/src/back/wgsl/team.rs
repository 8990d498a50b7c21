//! A loop that a workgroup's threads share. They go through it in rounds, a few iterations each.
//!
//! All threads run the statements around the loop alike, and only the first has their effects. No
//! thread may leave before a barrier, so inside the loop a fault or a `continue` ends one iteration.

use super::Writer;
use super::scalars::register;
use crate::analysis::coverage::jumps_out_of;
use crate::analysis::reductions::Reduction;
use crate::back::Text;
use crate::ir::{
    Binary, Block, For, Op, Scalar, Stmt, Storage, Value, breaks_to, edit_blocks, number,
    statements,
};
use crate::schedule::{Task, Team, WORKGROUP_SIZE};
use std::collections::{BTreeSet, HashSet};

/// The threads' totals are combined as a square of this side.
const SIDE: u32 = WORKGROUP_SIZE.isqrt();

/// Where the statements that are being printed stand.
#[derive(Default)]
pub struct Round {
    pub is_inside: bool,
    /// The loads that have been made for all of a thread's iterations at once.
    pub loaded: BTreeSet<Value>,
}

impl Writer<'_> {
    pub(super) fn declare_team(&self, team: &Team, out: &mut Text) {
        let (Task::Fold(variables) | Task::Scan(variables)) = &team.task else {
            return self.declare_bins(out);
        };
        let items = team.items_per_thread() * WORKGROUP_SIZE;
        // One unused slot in so many keeps threads that stride through an array in different banks.
        out.line("fn padded(at: u32) -> u32 {\nreturn at + at / 32u;\n}");
        for found in variables {
            let (name, ty) = (self.variable_name(found.variable), register(found.ty));
            out.line(format!(
                "var<workgroup> threads_{name}: array<{ty}, {}>;
                var<workgroup> rows_{name}: array<{ty}, {SIDE}>;",
                WORKGROUP_SIZE + WORKGROUP_SIZE / 32
            ));
            if let Task::Scan(_) = team.task {
                out.line(format!(
                    "var<workgroup> items_{name}: array<{ty}, {}>;",
                    items + items / 32
                ));
            }
        }
    }

    pub(super) fn team_loop(&self, team: &Team, each: &For, out: &mut Text) {
        let ty = self.kept(each.index);
        let (start, end) = (self.operand(each.range.start, ty), self.operand(each.range.end, ty));
        let count = self.cast(&self.binary(Binary::Sub, &end, &start, ty), ty, Scalar::U32);
        out.line(format!("let count = {count};"));
        let variables = match &team.task {
            Task::Fold(variables) | Task::Scan(variables) => &**variables,
            Task::Bins(_) => &[],
        };
        self.for_all(variables, out, |name, found| {
            format!("var carry_{name} = {name};\n{name} = {};", self.identity(found))
        });
        self.open_bins(out);

        self.round.borrow_mut().is_inside = true;
        let step = team.items_per_thread() * WORKGROUP_SIZE;
        out.line(format!("for (var base = 0u; base < count; base += {step}u) {{"));
        self.load_ahead(team, each, out);
        if let Task::Scan(running) = &team.task {
            self.scan_round(team, each, running, out);
        } else {
            self.items_of(team, each, out, |out| self.one_iteration(each, &each.body, out));
        }
        out.line("}");
        self.round.take();

        if let Task::Fold(variables) = &team.task {
            self.for_all(variables, out, |name, _| format!("var own_{name} = {name};"));
            self.scan_threads(variables, out);
        }
        self.for_all(variables, out, |name, _| format!("{name} = carry_{name};"));
        self.close_bins(out);
    }

    fn identity(&self, found: &Reduction) -> String {
        self.constant(found.operator.identity(found.ty))
    }

    fn for_all(
        &self,
        variables: &[Reduction],
        out: &mut Text,
        code: impl Fn(&str, &Reduction) -> String,
    ) {
        variables
            .iter()
            .for_each(|found| out.line(code(&self.variable_name(found.variable), found)));
    }

    /// A thread's iterations lie a workgroup apart, so that each access is coalesced.
    fn each_item(&self, team: &Team, each: &For, out: &mut Text) {
        let ty = self.kept(each.index);
        let offset = self.cast("min(base + item, count - 1u)", Scalar::U32, register(ty));
        out.line(format!(
            "for (var k = 0u; k < {}u; k += 1u) {{
            let item = k * {WORKGROUP_SIZE}u + lane;
            let v{} = {} + {offset};",
            team.items_per_thread(),
            number(each.index),
            self.operand(each.range.start, ty),
        ));
    }

    fn items_of(&self, team: &Team, each: &For, out: &mut Text, body: impl FnOnce(&mut Text)) {
        self.each_item(team, each, out);
        body(out);
        out.line("}");
    }

    fn one_iteration(&self, each: &For, body: &Block, out: &mut Text) {
        let mut body = body.clone();
        edit_blocks(&mut body, &mut |block| {
            for statement in block {
                match *statement {
                    Stmt::Continue(label) if label == each.label => *statement = Stmt::Break(label),
                    Stmt::Check(condition, _) => {
                        let otherwise = vec![statement.clone(), Stmt::Break(each.label)];
                        *statement = Stmt::If { condition, then: Block::new(), otherwise };
                    }
                    _ => {}
                }
            }
        });
        if breaks_to(each.label, &body) {
            body = vec![Stmt::Block(each.label, body)];
        }
        out.line("if base + item < count {");
        self.block(&body, None, out);
        out.line("}");
    }

    /// Makes the loads that nothing guards before any branch, so that they are in flight together.
    fn load_ahead(&self, team: &Team, each: &For, out: &mut Text) {
        let (nest, mut late, mut loads) = (self.nest, HashSet::new(), Vec::new());
        for (at, statement) in each.body.iter().enumerate() {
            let alone = std::slice::from_ref(statement);
            let has_check =
                statements(alone).into_iter().any(|inner| matches!(inner, Stmt::Check(..)));
            if has_check || !jumps_out_of(alone).is_empty() {
                break;
            }
            let &Stmt::Let(value) = statement else { continue };
            match nest.op(value) {
                op if op.operands().iter().any(|operand| late.contains(operand)) => {
                    late.extend([value])
                }
                Op::Load(from)
                    if nest.arrays[from.array].storage == Storage::Host
                        && !nest.arrays_in(&each.body[..at], true).contains(&from.array) =>
                {
                    loads.push(value);
                }
                Op::Load(_) | Op::Read(_) => late.extend([value]),
                _ => {}
            }
        }
        let needed = nest.parts_of(loads.clone());
        let early = each
            .body
            .iter()
            .filter(|statement| matches!(statement, Stmt::Let(value) if needed.contains(value)));
        for &load in &loads {
            out.line(format!(
                "var loaded{}: array<{}, {}>;",
                number(load),
                register(self.kept(load)),
                team.items_per_thread()
            ));
        }
        self.items_of(team, each, out, |out| {
            self.block(&early.cloned().collect::<Vec<_>>(), None, out);
            loads.iter().for_each(|&load| out.line(format!("loaded{0}[k] = v{0};", number(load))));
        });
        self.round.borrow_mut().loaded.extend(loads);
    }

    /// Finds each iteration's own term, scans those in workgroup memory, and runs the iterations.
    fn scan_round(&self, team: &Team, each: &For, running: &[Reduction], out: &mut Text) {
        let items = team.items_per_thread();
        self.items_of(team, each, out, |out| {
            self.for_all(running, out, |name, found| format!("{name} = {};", self.identity(found)));
            self.one_iteration(each, &self.variant.summary, out);
            self.for_all(running, out, |name, _| format!("items_{name}[padded(item)] = {name};"));
        });
        out.line("workgroupBarrier();");
        self.for_all(running, out, |name, found| {
            format!(
                "var own_{name} = {};
                var before_{name}: array<{}, {items}>;
                for (var k = 0u; k < {items}u; k += 1u) {{
                before_{name}[k] = own_{name};
                let term = items_{name}[padded(lane * {items}u + k)];
                own_{name} = {};
                }}",
                self.identity(found),
                register(found.ty),
                self.combined(found, &format!("own_{name}"), "term"),
            )
        });
        self.scan_threads(running, out);
        self.for_all(running, out, |name, found| {
            format!(
                "for (var k = 0u; k < {items}u; k += 1u) {{
                items_{name}[padded(lane * {items}u + k)] = {};
                }}",
                self.combined(found, &format!("own_{name}"), &format!("before_{name}[k]")),
            )
        });
        out.line("workgroupBarrier();");
        self.items_of(team, each, out, |out| {
            self.for_all(running, out, |name, _| format!("{name} = items_{name}[padded(item)];"));
            self.one_iteration(each, &each.body, out);
        });
    }

    /// Makes `own` the carry and all earlier threads' totals, and adds all the totals to the carry.
    fn scan_threads(&self, variables: &[Reduction], out: &mut Text) {
        self.for_all(variables, out, |name, _| {
            format!("threads_{name}[padded(lane)] = own_{name};")
        });
        out.line("workgroupBarrier();");
        self.for_all(variables, out, |name, found| {
            format!(
                "if lane < {SIDE}u {{
                var row = {};
                for (var k = 0u; k < {SIDE}u; k += 1u) {{
                let at = padded(lane * {SIDE}u + k);
                let term = threads_{name}[at];
                threads_{name}[at] = row;
                row = {};
                }}
                rows_{name}[lane] = row;
                }}",
                self.identity(found),
                self.combined(found, "row", "term"),
            )
        });
        out.line("workgroupBarrier();");
        self.for_all(variables, out, |name, found| {
            let (own, carry) = (format!("own_{name}"), format!("carry_{name}"));
            format!(
                "for (var k = 0u; k < {SIDE}u; k += 1u) {{
                {own} = select({own}, {carry}, k == lane / {SIDE}u);
                let term = rows_{name}[k];
                {carry} = {};
                }}
                let nearer_{name} = threads_{name}[padded(lane)];
                {own} = {};",
                self.combined(found, &carry, "term"),
                self.combined(found, &own, &format!("nearer_{name}")),
            )
        });
    }
}
