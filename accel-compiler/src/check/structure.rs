//! A function's parallel structure: its nest of operations, with their ranks and operators.

use super::source::{Failure, Source};
use crate::ir::{
    Binary, Form, Function, Kernel, Nest, Operator, ParOp, Place, Reduction, State, Step, Stmt,
};
use std::collections::BTreeMap;
use std::fmt;

/// Operations in the order in which they run. What runs in order shows only where it holds some.
#[derive(Clone, Default, PartialEq)]
pub struct Structure(Vec<Operation>);

#[derive(Clone, PartialEq)]
struct Operation {
    kind: Kind,
    rank: usize,
    /// With none for a histogram's last writer.
    operators: Vec<Option<Operator>>,
    inner: Structure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Serial,
    Map,
    Reduce,
    Scan,
    Histogram,
}

/// Of the last function that is compiled.
pub fn structure(source: Source) -> Result<Structure, Failure> {
    let mut kernels = BTreeMap::<_, Structure>::new();
    let functions = source.compile(&mut |function, _, ir| {
        for kernel in ir.kernels.iter().rev().filter(|kernel| kernel.origin.members.is_empty()) {
            let (known, new) =
                (kernels.entry((function, kernel.origin.position)).or_default(), of_kernel(kernel));
            // The tiles that a scan or a histogram is cut into are the schedule's business.
            if new.has_to_be_expanded() || !known.has_to_be_expanded() {
                *known = new;
            }
        }
        Ok(())
    })?;
    let Some((last, earlier)) = functions.split_last() else { return Ok(Structure::default()) };
    Ok(of_loops(last, None, &|position| kernels[&(earlier.len(), position)].clone()))
}

fn of_loops(
    function: &Function,
    parent: Option<usize>,
    kernel: &dyn Fn(usize) -> Structure,
) -> Structure {
    let children = (0..function.loops.len()).filter(|&at| {
        function.loops[at].parent == parent && function.loops[at].form != Form::Calls
    });
    let each = children.map(|position| match function.states[position] {
        State::Open | State::Launched => kernel(position),
        State::Waiting | State::Refused(_) => {
            of_loops(function, Some(position), kernel).in_a_loop()
        }
    });
    each.collect()
}

fn of_kernel(kernel: &Kernel) -> Structure {
    let (nest, inner) = (&kernel.nest, of_block(kernel, &kernel.nest.body));
    let is_one_thread = nest.constant_trips(nest.outermost().0.range, 1).is_some();
    match &kernel.program {
        Some(program) => of_steps(&program.steps),
        None if is_one_thread && kernel.is_one_loop() => inner,
        None => operation(nest, &kernel.op, kernel.dimensions.len(), inner),
    }
}

fn of_steps(steps: &[Step]) -> Structure {
    let each = steps.iter().map(|step| match step {
        Step::Run(stage, Place::Target) => of_kernel(stage),
        Step::While(_, steps) => of_steps(steps).in_a_loop(),
        other => other.blocks().first().map_or(Structure::default(), |steps| of_steps(steps)),
    });
    each.collect()
}

fn of_block(kernel: &Kernel, block: &[Stmt]) -> Structure {
    let each = block.iter().map(|statement| {
        let inner = statement.blocks().into_iter().map(|inner| of_block(kernel, inner)).collect();
        match statement {
            Stmt::For(each) if kernel.dimension_of(each.label).is_some() => inner,
            Stmt::For(each) if let Some(op) = kernel.nested.get(&each.label) => {
                operation(&kernel.nest, op, 1, inner)
            }
            Stmt::For(_) | Stmt::Loop(..) => inner.in_a_loop(),
            _ => inner,
        }
    });
    each.collect()
}

fn operation(nest: &Nest, op: &ParOp, rank: usize, inner: Structure) -> Structure {
    // Those that only guard another are left out, and an arg-min reduction counts once.
    let is_own = |found: &&Reduction| match found.operator {
        Operator::Arg(number) => nest.arg_reductions[number].position == found.variable,
        _ => found.tally.is_none() && !nest.magnitudes.contains(&found.variable),
    };
    let own = |all: &[Reduction]| all.iter().filter(is_own).map(|it| Some(it.operator)).collect();
    let (kind, mut operators): (_, Vec<_>) = match op {
        ParOp::Map => (Kind::Map, Vec::new()),
        ParOp::Reduce(all) => (Kind::Reduce, own(all)),
        ParOp::Scan(all) => (Kind::Scan, own(all)),
        ParOp::Histogram(all) => (Kind::Histogram, all.iter().map(|target| target.1).collect()),
    };
    for operator in operators.iter_mut().flatten() {
        *operator = match *operator {
            Operator::Least => Operator::Plain(Binary::Min),
            Operator::Greatest => Operator::Plain(Binary::Max),
            Operator::Arg(_) => Operator::Arg(0),
            other => other,
        };
    }
    operators.sort_by_key(|operator| operator.map(Operator::name));
    Structure(vec![Operation { kind, rank, operators, inner }])
}

impl Structure {
    /// Whether nothing is parallel.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn in_a_loop(self) -> Self {
        let (kind, operators) = (Kind::Serial, Vec::new());
        if self.is_empty() {
            self
        } else {
            Self(vec![Operation { kind, rank: 1, operators, inner: self }])
        }
    }

    fn has_to_be_expanded(&self) -> bool {
        self.0.iter().any(|operation| match operation.kind {
            Kind::Serial => operation.inner.has_to_be_expanded(),
            kind => matches!(kind, Kind::Scan | Kind::Histogram),
        })
    }
}

impl FromIterator<Self> for Structure {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl fmt::Display for Structure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|Operation { kind, rank, operators, inner }| {
            let names: Vec<_> =
                operators.iter().map(|it| it.map_or("last", Operator::name)).collect();
            let parts = [
                Some(format!("{kind:?}").to_lowercase()),
                (!names.is_empty()).then(|| format!("({})", names.join(", "))),
                (*rank > 1).then(|| format!(" {rank}-D")),
                (!inner.is_empty()).then(|| format!(" {{ {inner} }}")),
            ];
            parts.into_iter().flatten().collect::<String>()
        });
        let text = each.collect::<Vec<_>>().join("; ");
        f.write_str(if self.is_empty() { "nothing parallel" } else { &text })
    }
}
