//! Kernels and whole functions as text, at any point of the list of passes.

use super::defined::Cell;
use super::host::Work;
use super::print::{ATOM, distinct, headed, indented, input_name, relation, symbol};
use super::{
    ArrayId, Condition, Formula, Function, Kernel, Nest, Node, Place, Program, State, Step, Strips,
    number,
};
use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

/// Formulas share their parts, so one that is written out in full may be very long.
const DEEPEST_FORMULA: usize = 6;

impl fmt::Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for position in 0..self.loops.len() {
            let depth = self.outwards(position).count() - 1;
            f.write_str(&(0..depth).fold(self.loop_text(position), |text, _| indented(&text)))?;
        }
        f.write_str(&headed("host:", &self.host.to_string()))
    }
}

impl Function {
    /// What the loop is by now, for the first choice of type arguments. Nothing if it awaits its turn.
    pub fn loop_text(&self, position: usize) -> String {
        let line = self.loops[position].at.line;
        let own = || self.kernels.iter().filter(|kernel| kernel.origin.position == position);
        let mut text = match (&self.states[position], own().next(), self.nest_of(position)) {
            (State::Refused(why), ..) => format!("line {line}, as written: {}\n", why.cause),
            (_, Some(kernel), _) => headed(&format!("line {line}:"), &kernel.to_string()),
            (_, _, Some(lowered)) => headed(&format!("line {line}:"), &lowered.nest.to_string()),
            _ => String::new(),
        };
        for fused in own().filter(|kernel| !kernel.origin.members.is_empty()) {
            let members =
                self.loops.iter().filter(|it| fused.origin.members.contains(&Work::Loop(it.node)));
            let heading = format!("lines {}, fused:", list(members.map(|it| it.at.line)));
            text += &headed(&heading, &fused.to_string());
        }
        text
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A line of the items, each once, or nothing if there are none.
fn line(heading: &str, items: impl IntoIterator<Item = String>) -> String {
    let mut seen = BTreeSet::new();
    let items = list(items.into_iter().filter(|item| seen.insert(item.clone())));
    if items.is_empty() { items } else { format!("{heading} {items}\n") }
}

/// `{:#}` leaves out the schedules.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = |all: &BTreeSet<ArrayId>| -> Vec<_> {
            all.iter().map(|&array| self.nest.array_name(array)).collect()
        };
        if let Some(program) = &self.program {
            let kept = line("after a fault, restore", names(&program.kept));
            return write!(f, "{}{kept}", program.text(&program.steps, f.alternate()));
        }
        let (nest, launch) = (&self.nest, &self.launch);
        let required =
            launch.required.iter().map(|Condition { pair, separates, .. }| match separates {
                true => format!("apart({}, {})", pair.write.text, pair.other.text),
                false => "no index wraps".to_owned(),
            });
        f.write_str(&line("require", required))?;
        f.write_str(&line("assume", launch.assumed.iter().map(|&it| self.formula(it, 0, 0))))?;
        let operation = |label| match self.dimension_of(label) {
            Some(_) => Some(&self.op),
            None => self.nested.get(&label),
        };
        let body = if self.is_versioned() { &self.fast.body } else { &nest.body };
        f.write_str(&nest.text(body, &operation))?;
        f.write_str(&line("after a fault, restore", names(&self.fast.kept)))?;
        if let Some(checked) = &self.checked {
            let kept = line("; after a fault, restore", names(&checked.kept));
            writeln!(f, "or else, the same with every check{}", kept.trim_end())?;
        }
        let overwritten = launch.overwritten.iter().map(|&(array, _)| nest.array_name(array));
        f.write_str(&line("may overwrite", overwritten))?;
        if f.alternate() { Ok(()) } else { f.write_str(&self.schedule_text()) }
    }
}

impl Kernel {
    /// Without the guards that narrow it, and in brackets if its precedence is below `least`.
    fn formula(&self, formula: Formula, least: u8, depth: usize) -> String {
        let operand = |part, least| self.formula(part, least, depth + 1);
        let call = |name: &str, all: &[Formula]| {
            format!("{name}({})", list(all.iter().map(|&part| operand(part, 0))))
        };
        let infix = |a, symbol: &str, b, own: u8| {
            let text = format!("{} {symbol} {}", operand(a, own.max(2)), operand(b, own + 1));
            if own < least { format!("({text})") } else { text }
        };
        match self.launch.formulas.nodes[formula] {
            _ if depth > DEEPEST_FORMULA => "_".to_owned(),
            Node::Exact(value) => value.to_string(),
            Node::Any(ty) => format!("any {ty}"),
            Node::Input(input, _) => input_name(&self.nest.inputs, input),
            Node::Block(a) | Node::Where(a, ..) | Node::When(a, _) | Node::Rank(a, _) => {
                self.formula(a, least, depth)
            }
            Node::Binary(op, a, b, _) => match symbol(op) {
                (symbol, Some(precedence)) => infix(a, symbol, b, precedence),
                (name, None) => call(name, &[a, b]),
            },
            Node::Overflows(op, a, b, _) => {
                format!("overflows({})", infix(a, symbol(op).0, b, ATOM))
            }
            Node::Compare(op, a, b) => infix(a, relation(op), b, 1),
            Node::Between(a, b, inclusive) => {
                format!(
                    "[{}..{}{}]",
                    operand(a, 0),
                    if inclusive { "=" } else { "" },
                    operand(b, 0)
                )
            }
            Node::Negated(a, _) => format!("-{}", operand(a, ATOM)),
            Node::Inverted(a, _) => format!("!{}", operand(a, ATOM)),
            Node::Cast(a, ty) | Node::Converted(a, _, ty) => call(ty.name(), &[a]),
            Node::Fits(_, ty) => format!("sizes fit {ty}"),
            Node::Hull(a, b) => call("hull", &[a, b]),
            Node::Peak(a) => call("peak", &[a]),
            Node::Select(a, b, c) => call("select", &[a, b, c]),
            Node::Disjoint(..) => "disjoint(..)".to_owned(),
            Node::Covers { .. } => "covers(..)".to_owned(),
        }
    }

    fn schedule_text(&self) -> String {
        let (nest, schedule) = (&self.nest, &self.schedule);
        let mappings = schedule.usual.first().into_iter().chain(&schedule.alternatives);
        let mappings: Vec<_> = mappings.map(ToString::to_string).collect();
        let order = (schedule.grid.order.len() > 1)
            .then(|| format!("gpu: dimensions {:?}, fastest first\n", schedule.grid.order));
        let (split, cpu) = (schedule.cpu.split_accumulators(), &schedule.cpu);
        let body = cpu.fast.as_ref().map(|task| &task.body);
        let shared = body.map(|body| body.shared.len()).filter(|&loops| loops > 0);
        let strips = cpu.strips.as_ref().map(|Strips { across, sides: [lanes, rows], .. }| {
            format!("{rows} x {lanes}, along dimension {across}")
        });
        let agreements = schedule.agreements.iter().map(|(&cell, agreement)| match cell {
            Cell::Array(array) => format!("{} ({agreement:?})", nest.array_name(array)),
            Cell::Variable(id) => format!("{} ({agreement:?})", nest.variables[id].name),
        });
        [
            line("gpu: never, since", schedule.gpu_veto.map(str::to_owned)),
            order.unwrap_or_default(),
            line("gpu:", (!mappings.is_empty()).then(|| mappings.join(" | "))),
            line("cpu: split", split.map(|found| nest.variables[found.variable].name.clone())),
            line("cpu: inner loops that tasks can share:", shared.map(|loops| loops.to_string())),
            line(
                "cpu: rows along dimension",
                body.and_then(|body| body.lanes).map(|d| d.to_string()),
            ),
            line("cpu: strips of", strips),
            line("spot check:", agreements),
        ]
        .concat()
    }
}

impl Program {
    fn text(&self, steps: &[Step], is_bare: bool) -> String {
        let inner = |steps: &[Step]| self.text(steps, is_bare);
        let kernel = |it: &Kernel| if is_bare { format!("{it:#}") } else { it.to_string() };
        let slot = |slot| input_name(&self.scalars, slot);
        let array = |array: ArrayId| {
            distinct(self.arrays.values().map(|it| &*it.name).take(number(array) as usize + 1))
        };
        let step = |step: &_| match *step {
            Step::Compute(ref nest, _) => {
                let body = Nest { before: Vec::new(), after: Vec::new(), ..Nest::clone(nest) };
                headed("host:", &body.to_string())
            }
            Step::Measure(id, to) => format!("{} = {}.len()\n", slot(to), array(id)),
            Step::Room(to) => format!("{} = room for scratch\n", slot(to)),
            Step::Inspect(ref own) => headed("unless remembered:", &inner(&own.steps)),
            Step::Allocate(id, length) => {
                format!("allocate {}: [{}; {}]\n", array(id), self.arrays[id].element, slot(length))
            }
            Step::Swap(a, b) => format!("swap {}, {}\n", array(a), array(b)),
            Step::Run(ref stage, Place::Target) => headed("stage:", &kernel(stage)),
            Step::Run(ref stage, Place::Host) => headed("stage, on the host:", &kernel(stage)),
            Step::While(condition, ref steps) => {
                headed(&format!("while {}", slot(condition)), &inner(steps))
            }
            Step::If { condition, ref then, ref otherwise } => {
                let (then, otherwise) = (indented(&inner(then)), inner(otherwise));
                format!("if {}\n{then}{}", slot(condition), headed("else", &otherwise))
            }
            Step::ByTarget { ref gpu, ref cpu } => {
                headed("on the GPU:", &inner(gpu)) + &headed("on rayon:", &inner(cpu))
            }
            Step::UnlessChained(_, ref steps) => headed("unless chained:", &inner(steps)),
            Step::Pays(condition) => format!("pays if {}\n", slot(condition)),
            Step::MayEndEarly => "may end early\n".to_owned(),
            Step::Refuse(reason) => format!("refuse: {reason}\n"),
        };
        steps.iter().map(step).collect()
    }
}
