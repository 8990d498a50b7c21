//! Finds the float sums and products whose roundings a loop depends on, and which so keep their order.
//!
//! A loop *decides* by a running value if something made from it is compared, made an integer or cut to a
//! whole number. It *measures* the rounding if two multiples of the running value meet in a sum or a
//! quotient, as in `(sum - next) + x`: the values cancel, and their errors are what is left.

use crate::ir::prelude::*;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// How a value follows from a running one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Link {
    /// Through a function or another accumulator, so that it cannot cancel the running value.
    Remote,
    /// It is the running value itself.
    Same,
    /// A multiple of it, plus other terms.
    Linear,
    /// Likewise, in a wider type.
    Widened,
}

/// Of the variables and arrays that a loop with this body writes, those that must be updated in order:
/// the running values that it depends on so, and what it collects their errors in.
pub fn in_order(nest: &Nest, body: &[Stmt]) -> BTreeSet<Cell> {
    let (early, body) = (defined::read_early(nest, body), Body::new(nest, body));
    let may_be_carried =
        |cell| early.contains(&cell) || matches!(cell, Cell::Array(_)) && !nest.is_private(cell);
    let mut found = BTreeSet::new();
    for &cell in body.writes.keys().filter(|&&cell| body.holds_floats(cell) && may_be_carried(cell))
    {
        let flow = Flow::of(&body, cell);
        if flow.is_measured() {
            found.extend(flow.cells.keys().filter(|cell| body.holds_floats(**cell)));
        } else if flow.is_decided_by() {
            found.insert(cell);
        }
    }
    found
}

/// The running variables that an outer loop of the nest depends on so, and never starts afresh. The loops
/// inside it must keep their order too.
pub fn across_inner_loops(nest: &Nest) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    for (_, body) in nest.body.walk().filter_map(Stmt::as_loop).filter(|it| it.1.has_loop()) {
        let body = Body::new(nest, body);
        for (&cell, values) in body.writes.iter().filter(|(cell, _)| body.holds_floats(**cell)) {
            if let Cell::Variable(variable) = cell
                && values.iter().all(|&value| nest.reads(value, variable))
                && let flow = Flow::of(&body, cell)
                && (flow.is_measured() || flow.is_decided_by())
            {
                found.insert(variable);
            }
        }
    }
    found
}

/// Whether the least change of an operand can change the value by a whole step.
fn decides(nest: &Nest, value: Value) -> bool {
    use Math::{Ceil, Copysign, Floor, Round, RoundTiesEven, Signum, Trunc};
    !nest.ty(value).is_float()
        || matches!(
            nest.op(value),
            Op::Binary(Rem, ..)
                | Op::Math(Floor | Ceil | Trunc | Round | RoundTiesEven | Signum | Copysign, _)
        )
}

struct Body<'a> {
    nest: &'a Nest,
    all: Vec<&'a Stmt>,
    writes: BTreeMap<Cell, Vec<Value>>,
    /// The reads and loads that may see what the loop has written.
    fed: HashMap<Value, Cell>,
    /// The updates `other += term` of variables that have no other.
    sole_updates: HashMap<Value, VarId>,
}

impl<'a> Body<'a> {
    fn new(nest: &'a Nest, block: &'a [Stmt]) -> Self {
        let all = statements(block);
        let mut unwritten: HashSet<_> = block.stores().map(|to| (to.array, to.index)).collect();
        let (mut writes, mut fed) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
        for &statement in &all {
            if let Some((to, value)) = statement.as_write() {
                writes.entry(to).or_default().push(value);
            }
            match (nest.access(statement), statement.as_let()) {
                (Some((to, true)), _) => _ = unwritten.remove(&(to.array, to.index)),
                // What an iteration is about to replace is its input, as in `a[i] += a[i - 1]`.
                (Some((from, _)), _) if unwritten.contains(&(from.array, from.index)) => {}
                (_, value) => fed.extend(value.and_then(|it| Some((it, nest.op(it).cell()?)))),
            }
        }
        let sole_updates = writes.iter().filter_map(|(&cell, values)| {
            let (Cell::Variable(variable), &[value]) = (cell, &values[..]) else { return None };
            let Op::Binary(Add | Sub, a, b) = *nest.op(value) else { return None };
            [a, b].iter().any(|side| fed.get(side) == Some(&cell)).then_some((value, variable))
        });
        Self { nest, sole_updates: sole_updates.collect(), all, writes, fed }
    }

    fn holds_floats(&self, cell: Cell) -> bool {
        self.nest.ty(self.writes[&cell][0]).is_float()
    }
}

/// All that follows from one running value.
struct Flow<'a> {
    body: &'a Body<'a>,
    source: Cell,
    /// All that its new values are made from.
    update: Values,
    links: HashMap<Value, Link>,
    cells: BTreeMap<Cell, Link>,
}

impl<'a> Flow<'a> {
    fn of(body: &'a Body<'a>, source: Cell) -> Self {
        let cells = BTreeMap::from([(source, Link::Same)]);
        let update = body.nest.parts_of(body.writes[&source].clone());
        let mut flow = Self { body, source, update, links: HashMap::new(), cells };
        loop {
            let before = flow.cells.clone();
            for value in body.all.iter().filter_map(|statement| statement.as_let()) {
                flow.links.extend(flow.derive(value).map(|link| (value, link)));
            }
            for (&cell, values) in body.writes.iter().filter(|(cell, _)| **cell != source) {
                let link = flow.closest(values).max(before.get(&cell).copied());
                flow.cells.extend(link.map(|link| (cell, link)));
            }
            if flow.cells == before {
                return flow;
            }
        }
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        self.links.keys().copied()
    }

    fn closest(&self, values: &[Value]) -> Option<Link> {
        values.iter().filter_map(|value| self.links.get(value).copied()).max()
    }

    fn can_cancel(&self, values: &[Value]) -> bool {
        self.closest(values) >= Some(Link::Same)
    }

    fn derive(&self, value: Value) -> Option<Link> {
        let (nest, op) = (self.body.nest, self.body.nest.op(value));
        if let Some(cell) = self.body.fed.get(&value) {
            return self.cells.get(cell).copied();
        }
        let link = self.closest(&op.operands())?;
        Some(match *op {
            _ if link == Link::Remote || self.integrates(value) => Link::Remote,
            Op::Unary(..) | Op::Select(..) | Op::Math(Math::Abs, _) => link,
            Op::Binary(Min | Max, ..) => link,
            Op::Cast(_) if nest.ty(value) == Scalar::F64 => Link::Widened,
            Op::Binary(Mul, a, b) if self.can_cancel(&[a]) && self.can_cancel(&[b]) => Link::Remote,
            Op::Cast(_) | Op::Math(Math::MulAdd, _) => link.max(Link::Linear),
            Op::Binary(Add | Sub | Mul, ..) => link.max(Link::Linear),
            Op::Binary(Div, _, by) if !self.can_cancel(&[by]) => link.max(Link::Linear),
            _ => Link::Remote,
        })
    }

    /// As `position += speed * dt` does, where the speed is the running value.
    fn integrates(&self, value: Value) -> bool {
        self.body.sole_updates.get(&value).is_some_and(|&to| Cell::Variable(to) != self.source)
    }

    /// Whether the source is rounded on its way from one iteration to the next.
    fn is_accumulated(&self) -> bool {
        self.closest(&self.body.writes[&self.source]) >= Some(Link::Linear)
    }

    /// Multiples that meet in the update itself make a filter, whose output is no error.
    fn is_measured(&self) -> bool {
        self.is_accumulated()
            && self.values().any(|value| !self.update.contains(&value) && self.measures(value))
    }

    fn is_decided_by(&self) -> bool {
        self.is_accumulated() && self.values().any(|value| decides(self.body.nest, value))
    }

    fn measures(&self, value: Value) -> bool {
        let meet =
            |left: &[Value], right: Value| self.can_cancel(left) && self.can_cancel(&[right]);
        match *self.body.nest.op(value) {
            _ if self.integrates(value) => false,
            Op::Binary(Sub, a, b) if self.checks(a, b) || self.checks(b, a) => true,
            Op::Binary(Add | Sub | Div, a, b) => meet(&[a], b),
            Op::Math(Math::MulAdd, ref operands) => meet(&operands[..2], operands[2]),
            _ => false,
        }
    }

    /// Whether `other` may be a better version of `running`: a wider sum, or its closed form.
    fn checks(&self, running: Value, other: Value) -> bool {
        let nest = self.body.nest;
        let varies = || nest.values[other].varies_in.is_some();
        let follows_counters = || {
            self.update
                .iter()
                .all(|it| nest.op(it).cell().is_none() || self.links.contains_key(&it))
        };
        match self.closest(&[running]) {
            Some(Link::Widened) => varies(),
            Some(Link::Same | Link::Linear) => {
                !self.update.contains(&other)
                    && varies()
                    && nest.is_arithmetic(other)
                    && follows_counters()
            }
            _ => false,
        }
    }
}
