//! A nest as text, for people and for snapshots.
//!
//! Values are folded into the expressions that use them. Those that are long and shared, or that are used
//! after their memory has changed, are `%0`, `%1` and so on. Counters are `i0`, labels `'0` and the nest's own
//! variables `v0`. All are numbered as they appear, so two nests that do the same print the same.

use super::{
    Access, ArrayId, Binary, Compare, Fault, For, Home, Input, InputId, Label, Nest, Op, ParOp,
    Reduction, Stmt, Unary, Value, VarId, jumps_out_of, number, statements,
};
use la_arena::Arena;
use std::collections::{HashMap, HashSet};
use std::fmt;

/// In operations and operands, the longest expression that is written out at each use.
const LONGEST_REPEATED: usize = 7;
/// The precedence of what needs no brackets, and that of a prefix operator.
pub(super) const ATOM: u8 = 10;
const PREFIX: u8 = 9;

impl fmt::Display for Nest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text(&self.body, &|_| None))
    }
}

impl Nest {
    /// With `body` for its own, and each loop as the parallel operation that it is.
    pub fn text<'a>(&'a self, body: &[Stmt], operation: &'a Operations<'a>) -> String {
        let all: Vec<_> = [&self.before, body, &self.after].map(statements).concat();
        let (named, fresh, numbers) = (self.long_and_shared(&all), HashSet::new(), HashMap::new());
        let mut printer = Printer { nest: self, operation, named, fresh, numbers };
        // A round that finds reads or loads which cannot be folded is followed by another.
        loop {
            let known = printer.named.len();
            printer.numbers.clear();
            let [before, body, after] = [&self.before, body, &self.after].map(|b| printer.block(b));
            if printer.named.len() == known {
                return headed("first:", &before) + &body + &headed("last:", &after);
            }
        }
    }

    fn long_and_shared(&self, all: &[&Stmt]) -> HashSet<Value> {
        let defined = all.iter().filter_map(|s| if let Stmt::Let(v) = s { Some(*v) } else { None });
        let operands = defined.clone().flat_map(|value| self.op(value).operands());
        let (mut uses, mut sizes, mut named) = (HashMap::new(), HashMap::new(), HashSet::new());
        for value in operands.chain(all.iter().flat_map(|statement| statement.uses())) {
            *uses.entry(value).or_insert(0) += 1;
        }
        for value in defined {
            let operands = self.op(value).operands().into_iter();
            let size = 1 + operands.map(|part| sizes.get(&part).unwrap_or(&1)).sum::<usize>();
            match size > LONGEST_REPEATED && uses.get(&value) > Some(&1) {
                true => _ = named.insert(value),
                false => _ = sizes.insert(value, size),
            }
        }
        named
    }

    pub(super) fn array_name(&self, array: ArrayId) -> String {
        let names = self.arrays.values().map(|array| &*array.name);
        distinct(names.take(number(array) as usize + 1))
    }
}

pub(super) fn input_name(inputs: &Arena<Input>, input: InputId) -> String {
    distinct(inputs.values().map(|input| &*input.name).take(number(input) as usize + 1))
}

/// The last name, with a number if an earlier one is the same.
pub(super) fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.collect();
    let last = names[names.len() - 1];
    match names.iter().filter(|&&name| name == last).count() {
        1 => last.to_owned(),
        count => format!("{last}#{count}"),
    }
}

/// The lines under a heading, or nothing if there are none.
pub(super) fn headed(heading: &str, lines: &str) -> String {
    if lines.is_empty() { String::new() } else { format!("{heading}\n{}", indented(lines)) }
}

pub(super) fn indented(lines: &str) -> String {
    lines.lines().map(|line| format!("    {line}\n")).collect()
}

/// With its precedence, or with none if it is written as a call.
pub(super) fn symbol(op: Binary) -> (&'static str, Option<u8>) {
    match op {
        Binary::Mul => ("*", Some(7)),
        Binary::Div => ("/", Some(7)),
        Binary::Rem => ("%", Some(7)),
        Binary::Add => ("+", Some(6)),
        Binary::Sub => ("-", Some(6)),
        Binary::Shl => ("<<", Some(5)),
        Binary::Shr => (">>", Some(5)),
        Binary::And => ("&", Some(4)),
        Binary::Xor => ("^", Some(3)),
        Binary::Or => ("|", Some(2)),
        Binary::Min => ("min", None),
        Binary::Max => ("max", None),
    }
}

pub(super) fn relation(op: Compare) -> &'static str {
    match op {
        Compare::Less => "<",
        Compare::LessEqual => "<=",
        Compare::Equal => "==",
    }
}

type Operations<'a> = dyn Fn(Label) -> Option<&'a ParOp> + 'a;

struct Printer<'a> {
    nest: &'a Nest,
    operation: &'a Operations<'a>,
    named: HashSet<Value>,
    /// The reads and loads that would give the same value here.
    fresh: HashSet<Value>,
    /// For each prefix, the ids in the order of their appearance.
    numbers: HashMap<char, Vec<u32>>,
}

impl Printer<'_> {
    fn numbered(&mut self, prefix: char, id: u32) -> String {
        let known = self.numbers.entry(prefix).or_default();
        let at = known.iter().position(|&other| other == id).unwrap_or(known.len());
        known.extend((at == known.len()).then_some(id));
        format!("{prefix}{at}")
    }

    fn variable(&mut self, variable: VarId) -> String {
        match self.nest.variables[variable].home {
            Home::Host(seed) => input_name(&self.nest.inputs, seed),
            Home::Carried | Home::Private => self.numbered('v', number(variable)),
        }
    }

    fn element(&mut self, access: &Access) -> String {
        format!("{}[{}]", self.nest.array_name(access.array), self.value(access.index, 0))
    }

    /// In brackets if its precedence is below `least`.
    fn value(&mut self, value: Value, least: u8) -> String {
        if matches!(self.nest.op(value), Op::Read(_) | Op::Load(_)) && !self.fresh.contains(&value)
        {
            self.named.insert(value);
        }
        match self.named.contains(&value) {
            true => self.numbered('%', number(value)),
            false => match self.definition(value) {
                (text, precedence) if precedence < least => format!("({text})"),
                (text, _) => text,
            },
        }
    }

    fn call(&mut self, name: &str, operands: &[Value]) -> (String, u8) {
        let operands: Vec<_> = operands.iter().map(|&operand| self.value(operand, 0)).collect();
        (format!("{name}({})", operands.join(", ")), ATOM)
    }

    fn infix(&mut self, a: Value, symbol: &str, b: Value, precedence: u8) -> (String, u8) {
        let (a, b) = (self.value(a, precedence.max(2)), self.value(b, precedence + 1));
        (format!("{a} {symbol} {b}"), precedence)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> (String, u8) {
        match symbol(op) {
            (symbol, Some(precedence)) => self.infix(a, symbol, b, precedence),
            (name, None) => self.call(name, &[a, b]),
        }
    }

    fn definition(&mut self, value: Value) -> (String, u8) {
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let atom = match *nest.op(value) {
            Op::Const(constant) => constant.to_string().trim_end_matches(ty.name()).to_owned(),
            Op::Input(input) if nest.variables.values().any(|v| v.home == Home::Host(input)) => {
                format!("old({})", input_name(&nest.inputs, input))
            }
            Op::Input(input) => input_name(&nest.inputs, input),
            Op::Index(label) => self.numbered('i', number(label)),
            Op::Read(variable) => self.variable(variable),
            Op::Load(ref access) => self.element(access),
            Op::Overflows(op, a, b) => format!("overflows({})", self.binary(op, a, b).0),
            Op::Unary(Unary::Not, a) => return (format!("!{}", self.value(a, PREFIX)), PREFIX),
            Op::Unary(Unary::Neg, a) => return (format!("-{}", self.value(a, PREFIX)), PREFIX),
            Op::Unary(op, a) => return self.call(&format!("{op:?}"), &[a]),
            Op::Binary(op, a, b) => return self.binary(op, a, b),
            Op::Compare(op, a, b) => return self.infix(a, relation(op), b, 1),
            Op::Cast(a) => return self.call(ty.name(), &[a]),
            Op::Bitcast(a) => return self.call("bitcast", &[a]),
            Op::Select(condition, a, b) => return self.call("select", &[condition, a, b]),
            Op::Math(function, ref operands) => return self.call(function.name(), operands),
        };
        (atom, ATOM)
    }

    fn block(&mut self, block: &[Stmt]) -> String {
        block.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt) -> String {
        let nest = self.nest;
        let line = match *statement {
            Stmt::Let(value) if self.named.contains(&value) => {
                format!("{} = {}", self.numbered('%', number(value)), self.definition(value).0)
            }
            Stmt::Let(value) => {
                self.fresh.insert(value);
                return String::new();
            }
            Stmt::Assign(to, value) => {
                let line = format!("{} = {}", self.variable(to), self.value(value, 0));
                self.fresh.retain(|&read| *nest.op(read) != Op::Read(to));
                line
            }
            Stmt::Store(ref to, value) => {
                let op = nest.accumulators.get(&to.array).map_or("", |&op| symbol(op).0);
                let line = format!("{} {op}= {}", self.element(to), self.value(value, 0));
                self.fresh.retain(|&v| !matches!(nest.op(v), Op::Load(it) if it.array == to.array));
                line
            }
            Stmt::Check(condition, Fault::Guard | Fault::Reordering) => {
                format!("guard {}", self.value(condition, 0))
            }
            Stmt::Check(condition, _) => format!("check {}", self.value(condition, 0)),
            Stmt::If { condition, ref then, ref otherwise } => {
                let (condition, then) = (self.value(condition, 0), indented(&self.block(then)));
                return format!("if {condition}\n{then}{}", headed("else", &self.block(otherwise)));
            }
            Stmt::For(For { label, index, range, ref body }) => {
                let (keyword, index) = (self.keyword(label), self.value(index, 0));
                let [start, end] = [range.start, range.end].map(|bound| self.value(bound, 0));
                let dots = if range.inclusive { "..=" } else { ".." };
                return self.region(
                    label,
                    format!("{keyword} {index} in {start}{dots}{end}"),
                    body,
                );
            }
            Stmt::Loop(label, ref body) => return self.region(label, "loop".to_owned(), body),
            Stmt::Block(label, ref body) => return self.region(label, "block".to_owned(), body),
            Stmt::Break(label) => format!("break {}", self.numbered('\'', number(label))),
            Stmt::Continue(label) => format!("continue {}", self.numbered('\'', number(label))),
        };
        line + "\n"
    }

    fn region(&mut self, label: Label, mut heading: String, body: &[Stmt]) -> String {
        if jumps_out_of(body).iter().any(|jump| jump.0 == label) {
            heading = format!("{}: {heading}", self.numbered('\'', number(label)));
        }
        // What is read before a loop is shown before it.
        self.fresh.clear();
        format!("{heading}\n{}", indented(&self.block(body)))
    }

    fn keyword(&mut self, label: Label) -> String {
        let (nest, operation) = (self.nest, (self.operation)(label));
        let mut variables = |all: &[Reduction]| -> Vec<_> {
            all.iter().map(|it| (self.variable(it.variable), Some(it.operator))).collect()
        };
        let (keyword, targets) = match operation {
            None => return "for".to_owned(),
            Some(ParOp::Map) => return "map".to_owned(),
            Some(ParOp::Reduce(all)) => ("reduce", variables(all)),
            Some(ParOp::Scan(all)) => ("scan", variables(all)),
            Some(ParOp::Histogram(all)) => {
                ("histogram", all.iter().map(|&(id, op)| (nest.array_name(id), op)).collect())
            }
        };
        let targets = targets.iter().map(|(name, operator)| {
            format!("{name}: {}", operator.map_or("last", |operator| operator.name()))
        });
        format!("{keyword}({})", targets.collect::<Vec<_>>().join(", "))
    }
}
