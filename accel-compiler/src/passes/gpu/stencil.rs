//! Writes down where a short iteration loads and stores, as formulas in its counters.
//!
//! ```text
//! if x > 0 { left = x - 1 } else { left = 0 }    =>    load u at y * w + select(0 < x, x - 1, 0)
//! v[y * w + x] = u[y * w + left]                       store v at y * w + x
//! ```
//!
//! Nothing here asks whether those are neighbours. The runtime finds that out once it has the sizes, so
//! every way to write an edge is the same to it.

use crate::ir::{
    Access, ArrayId, Binary, Compare, Const, Floats, For, Formula, InputId, Kernel, Label, Nest,
    Node, Op, Rank, STENCIL_AXES, Scalar, Stencil, Stmt, Storage, Tap, Unary, Value, VarId,
    assigned_in, jumps_out_of, statements,
};
use std::collections::HashMap;

/// In statements. A longer body is not held up by memory.
const LONGEST_BODY: usize = 600;
/// Enough for the weights or the offsets of a filter.
const LONGEST_TABLE: usize = 64;

pub fn of(kernel: &Kernel) -> Option<Stencil> {
    let ((nest, fast), schedule) = (kernel.stencil_form(), &kernel.schedule);
    // Under `fast_math` a driver might round two steps in one shader otherwise than apart.
    let is_plain = kernel.reductions().is_empty()
        && !fast.can_fault
        && kernel.origin.floats != Floats::Fast
        && nest.accumulators.is_empty()
        && schedule.segments.is_empty()
        && schedule.alternatives.iter().all(|mapping| mapping.rank != Rank::Hinted)
        && kernel.dimensions.len() <= STENCIL_AXES
        && statements(&fast.body).len() <= LONGEST_BODY
        && nest
            .arrays_in(&fast.body, false)
            .into_iter()
            .all(|array| table(nest, array).len() <= LONGEST_TABLE);
    is_plain.then_some(())?;
    let (mut stencil, values, variables, jumps, loops) = <(Stencil, _, _, _, _)>::default();
    let reach = stencil.formulas.add(Node::Exact(1));
    let mut walk = Walk { kernel, nest, stencil, reach, values, variables, jumps, loops };
    walk.block(&fast.body)?;
    // Only in straight code do operands show all that a store depends on.
    let is_straight = statements(&fast.body).into_iter().all(|statement| match statement {
        Stmt::Store(access, _) => nest.arrays[access.array].storage == Storage::Host,
        Stmt::For(each) => {
            kernel.dimension_of(each.label).is_some() && nest.is_uniform(each.range.end)
        }
        Stmt::Let(value) if let Op::Load(access) = nest.op(*value) => {
            nest.is_arithmetic(access.index)
        }
        other => matches!(other, Stmt::Let(_)),
    });
    walk.stencil.loads.iter_mut().filter(|_| !is_straight).for_each(|load| load.feeds = u64::MAX);
    (1..=64).contains(&walk.stencil.stores.len()).then_some(walk.stencil)
}

/// Empty for any other array.
fn table(nest: &Nest, array: ArrayId) -> &[Const] {
    match &nest.arrays[array].storage {
        Storage::Table(entries) => entries,
        _ => &[],
    }
}

/// Goes through all arms of the body, with the condition under which each statement runs.
struct Walk<'k> {
    kernel: &'k Kernel,
    nest: &'k Nest,
    stencil: Stencil,
    reach: Formula,
    values: HashMap<Value, Formula>,
    variables: HashMap<VarId, Formula>,
    /// Whether the iteration has jumped to each label.
    jumps: HashMap<Label, Formula>,
    loops: Vec<[Value; 2]>,
}

impl Walk<'_> {
    fn add(&mut self, node: Node) -> Formula {
        self.stencil.formulas.add(node)
    }

    fn join(&mut self, op: Binary, a: Formula, b: Formula) -> Formula {
        match (op, &self.stencil.formulas.nodes[a]) {
            (Binary::And, Node::Exact(1)) | (Binary::Or, Node::Exact(0)) => b,
            _ => self.add(Node::Binary(op, a, b, Scalar::Bool)),
        }
    }

    /// The input so many places after the kernel's own.
    fn extra_input(&mut self, number: usize, ty: Scalar) -> Formula {
        let position = self.nest.inputs.len() + number;
        self.add(Node::Input(InputId::from_raw((position as u32).into()), ty))
    }

    fn formula(&mut self, value: Value) -> Formula {
        if let Some(&known) = self.values.get(&value) {
            return known;
        }
        let (nest, ty) = (self.nest, self.nest.ty(value));
        let node = match *nest.op(value) {
            _ if ty.is_float() => Node::Any(ty),
            Op::Const(constant) => constant.integer().map_or(Node::Any(ty), Node::Exact),
            Op::Input(input) => Node::Input(input, ty),
            Op::Unary(Unary::Neg, a) => Node::Negated(self.formula(a), ty),
            Op::Unary(Unary::Not, a) => Node::Inverted(self.formula(a), ty),
            Op::Cast(a) => Node::Cast(self.formula(a), ty),
            Op::Binary(op, a, b) => Node::Binary(op, self.formula(a), self.formula(b), ty),
            Op::Overflows(op, a, b) => {
                Node::Overflows(op, self.formula(a), self.formula(b), nest.ty(a))
            }
            Op::Compare(op, a, b) => Node::Compare(op, self.formula(a), self.formula(b)),
            Op::Select(a, b, c) => Node::Select(self.formula(a), self.formula(b), self.formula(c)),
            Op::Load(ref access) => table(nest, access.array).iter().zip(0..).fold(
                Node::Any(ty),
                |other, (entry, at)| {
                    let [entry, at, other] = [
                        entry.integer().map_or(Node::Any(ty), Node::Exact),
                        Node::Exact(at),
                        other,
                    ]
                    .map(|node| self.add(node));
                    let index = self.formula(access.index);
                    Node::Select(self.add(Node::Compare(Compare::Equal, index, at)), entry, other)
                },
            ),
            _ => Node::Any(ty),
        };
        let formula = self.add(node);
        self.values.insert(value, formula);
        formula
    }

    fn tap(&mut self, key: Value, access: &Access) -> Option<Tap> {
        (self.nest.arrays[access.array].storage == Storage::Host).then(|| Tap {
            key,
            feeds: 0,
            array: access.array,
            index: self.formula(access.index),
            reach: self.reach,
            loops: self.loops.clone(),
        })
    }

    fn block(&mut self, block: &[Stmt]) -> Option<()> {
        for statement in block {
            let entry = self.reach;
            self.statement(statement)?;
            if self.reach != entry && jumps_out_of(std::slice::from_ref(statement)).is_empty() {
                self.reach = entry;
            }
        }
        Some(())
    }

    fn statement(&mut self, statement: &Stmt) -> Option<()> {
        let nest = self.nest;
        match *statement {
            Stmt::Let(value) => match nest.op(value) {
                Op::Read(variable) => {
                    self.values.extend(self.variables.get(variable).map(|&held| (value, held)));
                }
                Op::Load(access) if let Some(tap) = self.tap(value, access) => {
                    // A shader tells loads apart by their values.
                    self.stencil.loads.iter().all(|other| other.key != value).then_some(())?;
                    self.stencil.loads.push(tap);
                }
                _ => {}
            },
            Stmt::Assign(_, value) if nest.ty(value).is_float() => {}
            Stmt::Assign(variable, value) => {
                let mut new = self.formula(value);
                if let Some(&old) = self.variables.get(&variable) {
                    new = self.add(Node::Select(self.reach, new, old));
                }
                self.variables.insert(variable, new);
            }
            Stmt::Store(ref access, value) => {
                if let Some(tap) = self.tap(access.index, access) {
                    let (bit, parts) = (
                        1u64.checked_shl(self.stencil.stores.len() as u32)?,
                        nest.parts_of(vec![value]),
                    );
                    let operands =
                        self.stencil.loads.iter_mut().filter(|it| parts.contains(&it.key));
                    operands.for_each(|load| load.feeds |= bit);
                    self.stencil.stores.push(tap);
                }
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                self.branches(condition, [then, otherwise])?;
            }
            Stmt::For(ref each) => self.counted_loop(each)?,
            Stmt::Block(label, ref body) => {
                self.block(body)?;
                if let Some(&jumped) = self.jumps.get(&label) {
                    self.reach = self.join(Binary::Or, self.reach, jumped);
                }
            }
            Stmt::Break(label) | Stmt::Continue(label) => {
                let never = self.add(Node::Exact(0));
                let earlier = self.jumps.get(&label).copied().unwrap_or(never);
                let jumped = self.join(Binary::Or, earlier, self.reach);
                self.jumps.insert(label, jumped);
                self.reach = never;
            }
            Stmt::Check(..) | Stmt::Loop(..) => return None,
        }
        Some(())
    }

    fn branches(&mut self, condition: Value, arms: [&[Stmt]; 2]) -> Option<()> {
        let (entry, condition) = (self.reach, self.formula(condition));
        let conditions = [condition, self.stencil.formulas.not(condition)];
        let [first, second] = conditions.map(|holds| self.join(Binary::And, entry, holds));
        let mut ends = Vec::new();
        for (start, arm) in [first, second].into_iter().zip(arms) {
            self.reach = start;
            self.block(arm)?;
            ends.push(self.reach);
        }
        self.reach = self.join(Binary::Or, ends[0], ends[1]);
        // What both arms store is stored even if only the data can tell which of them runs.
        let at = |reach| self.stencil.stores.iter().filter(move |tap| tap.reach == reach);
        let both = at(first).filter(|tap| at(second).any(|other| other.array == tap.array));
        let both: Vec<_> = both.map(|tap| Tap { reach: entry, ..tap.clone() }).collect();
        self.stencil.stores.extend(both);
        Some(())
    }

    fn counted_loop(&mut self, each: &For) -> Option<()> {
        let (nest, entry) = (self.nest, self.reach);
        let (ty, dimension) = (nest.ty(each.index), self.kernel.dimension_of(each.label));
        let counter = match dimension {
            Some(d) => self.extra_input(d, ty),
            None if self.loops.len() == STENCIL_AXES => return None,
            // A tile's margins hold wrong data, on which such a loop might go on for ever.
            None if ![each.range.start, each.range.end]
                .iter()
                .all(|&it| nest.is_arithmetic(it)) =>
            {
                return None;
            }
            None => {
                let trip = self.extra_input(STENCIL_AXES + self.loops.len(), ty);
                let start = self.formula(each.range.start);
                self.add(Node::Binary(Binary::Add, start, trip, ty))
            }
        };
        self.values.insert(each.index, counter);
        if dimension.is_none() || !nest.is_uniform(each.range.end) {
            let op = if each.range.inclusive { Compare::LessEqual } else { Compare::Less };
            let end = self.formula(each.range.end);
            let is_inside = self.add(Node::Compare(op, counter, end));
            self.reach = self.join(Binary::And, entry, is_inside);
        }
        if dimension.is_some() {
            return self.block(&each.body);
        }
        self.forget_assigned(&each.body);
        self.loops.push([each.index, each.range.start]);
        self.block(&each.body)?;
        self.loops.pop();
        self.forget_assigned(&each.body);
        let has_stayed = self.add(Node::Any(Scalar::Bool));
        self.reach = self.join(Binary::And, entry, has_stayed);
        Some(())
    }

    fn forget_assigned(&mut self, body: &[Stmt]) {
        for variable in assigned_in(body) {
            let any = self.add(Node::Any(self.nest.variables[variable].ty));
            self.variables.insert(variable, any);
        }
    }
}
