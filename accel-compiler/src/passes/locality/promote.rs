//! An element that an inner loop keeps updating, as `y[i]` in `for j { y[i] += .. }`, moves to a variable.
//!
//! The loop then stores nothing, so its trips can be batched, vectorised or shared by a workgroup.

use crate::ir::capture::Captures;
use crate::ir::{
    Access, ArrayId, Code, Compare, Const, Copier, For, Label, Nest, Op, Stmt, VarId, jumps_out_of,
    statements,
};
use crate::passes::elements::Variables;
use crate::passes::elements::{differ, redirect};

/// An element, with the place that shows it to be in bounds.
struct Cell<'n> {
    access: &'n Access,
    is_stored: bool,
    /// Of the statement of the iteration that first touches it.
    position: usize,
    /// If that is a loop: the loop, and how many of its statements lead up to the element.
    within: Option<(&'n For, usize)>,
}

/// What is known of the loads at other indices than those that an iteration stores at.
#[derive(Clone, Copy, PartialEq)]
pub enum Loads {
    Any,
    /// They never meet those, and stay as they are.
    Apart,
}

fn touches(nest: &Nest, statement: &Stmt, cell: &Access) -> bool {
    nest.access(statement).is_some_and(|(at, _)| (at.array, at.index) == (cell.array, cell.index))
}

/// The elements of the array, if they are surely distinct, and the same throughout an iteration.
fn cells<'n>(
    nest: &'n Nest,
    iteration: &'n For,
    array: ArrayId,
    loads: Loads,
) -> Option<Vec<Cell<'n>>> {
    let mut found: Vec<Cell> = Vec::new();
    let is_stored =
        |at: &Access| iteration.body.stores().any(|to| (to.array, to.index) == (array, at.index));
    let mut accesses = nest.accesses_to(array, &iteration.body);
    accesses.retain(|(at, _)| loads == Loads::Any || is_stored(at));
    for (access, writes) in accesses {
        if let Some(known) = found.iter_mut().find(|known| known.access.index == access.index) {
            known.is_stored |= writes;
            continue;
        }
        let varies_in = nest.values[access.index].varies_in;
        (nest.is_arithmetic(access.index)
            && varies_in.is_none_or(|label| nest.is_within(Some(iteration.label), label))
            && found.iter().all(|other| differ(nest, other.access.index, access.index)))
        .then_some(())?;
        let first = |block: &[Stmt]| {
            let reaches = |statement| {
                statements(std::slice::from_ref(statement)).iter().any(|s| touches(nest, s, access))
            };
            block.iter().position(reaches)
        };
        let position = first(&iteration.body)?;
        let within = match &iteration.body[position] {
            Stmt::For(each) if !each.range.inclusive => Some((each, first(&each.body)? + 1)),
            other if touches(nest, other, access) => None,
            _ => return None,
        };
        within
            .is_none_or(|(each, lead)| can_rehearse(nest, &each.body[..lead], array))
            .then_some(())?;
        found.push(Cell { access, is_stored: writes, position, within });
    }
    Some(found)
}

/// Whether the statements make the same checks without their stores to the array.
fn can_rehearse(nest: &Nest, lead: &[Stmt], array: ArrayId) -> bool {
    lead.iter().enumerate().all(|(at, statement)| match statement {
        Stmt::Store(to, _) => {
            to.array == array && !lead[at + 1..].iter().any(|s| touches(nest, s, to))
        }
        _ => matches!(statement, Stmt::Let(_) | Stmt::Check(..)),
    })
}

/// For the body of the loop `iteration`.
pub fn promote(nest: &Nest, iteration: Label, captures: &Captures, loads: Loads) -> Option<Nest> {
    let iteration = nest.counted_loop(iteration);
    let mut arrays = nest.written_in(&iteration.body);
    arrays.retain(|array| {
        let updates_it = |s: &Stmt| matches!(s, Stmt::For(each) if !nest.is_short(each.range) && nest.written_in(&each.body).contains(array));
        iteration.body.iter().any(updates_it) && !nest.accumulators.contains_key(array) && !captures.is_coded(*array)
    });
    let all: Vec<_> = arrays
        .into_iter()
        .filter_map(|array| cells(nest, iteration, array, loads))
        .flatten()
        .collect();
    // A jump would skip the stores at the end.
    let first = all.iter().map(|cell| cell.position).min()?;
    jumps_out_of(&iteration.body[first..]).is_empty().then_some(())?;

    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let is_it = matches!(statement, Stmt::For(each) if each.label == iteration.label);
        if is_it {
            ir.loop_like(iteration, ir.range(iteration.range), |ir, index| {
                ir.set(iteration.index, index);
                copy_in_variables(ir, &iteration.body, &all);
            });
        }
        is_it
    });
    Some(ir.into_nest())
}

fn copy_in_variables(ir: &mut Copier, body: &[Stmt], all: &[Cell]) {
    let mut variables = Variables::new();
    for (position, statement) in body.iter().enumerate() {
        let own = || all.iter().filter(|cell| cell.position == position);
        for cell in own() {
            let variable = cell.load(ir, statement, &variables);
            variables.insert((cell.access.array, cell.access.index), variable);
        }
        ir.edit(std::slice::from_ref(statement), &mut |ir, s| redirect(ir, s, &variables));
        // What follows could not tell whether these were loaded.
        own().filter(|cell| cell.within.is_some()).for_each(|cell| cell.store(ir, &mut variables));
    }
    all.iter().filter(|cell| cell.within.is_none()).for_each(|cell| cell.store(ir, &mut variables));
}

impl Cell<'_> {
    /// A loop with no trips never touches the element, which may then be out of bounds.
    fn if_touched(&self, ir: &mut Copier, then: impl FnOnce(&mut Copier)) {
        let Some((each, _)) = self.within else { return then(ir) };
        let range = ir.range(each.range);
        let has_trips = ir.compare(Compare::Less, range.start, range.end);
        ir.when(has_trips, then);
    }

    /// Before `first`, the statement that first touches it. The `loaded` cells are in their variables.
    fn load(&self, ir: &mut Copier, first: &Stmt, loaded: &Variables) -> VarId {
        let of = ir.nest.arrays[self.access.array].clone();
        let (variable, ty) = (ir.private(&of.name, of.element), of.element);
        let zero = ir.constant(Const { ty, bits: 0 });
        if self.within.is_some() {
            ir.assign(variable, zero);
        } else if matches!(first, Stmt::Store(..)) {
            return variable;
        }
        self.if_touched(ir, |ir| {
            // The first trip's checks keep it in bounds.
            if let Some((each, lead)) = self.within {
                ir.set(each.index, ir.get(each.range.start));
                ir.edit(&each.body[..lead], &mut |ir, statement| {
                    matches!(statement, Stmt::Store(..)) || redirect(ir, statement, loaded)
                });
            }
            let access = ir.copied_access(self.access);
            let old = ir.afresh(Op::Load(access), ty);
            ir.assign(variable, old);
        });
        variable
    }

    fn store(&self, ir: &mut Copier, variables: &mut Variables) {
        let variable = variables.remove(&(self.access.array, self.access.index));
        let Some(variable) = variable.filter(|_| self.is_stored) else { return };
        self.if_touched(ir, |ir| {
            ir.copy_value(self.access.index);
            let (access, new) = (ir.copied_access(self.access), ir.read(variable));
            ir.store(access, new);
        });
    }
}
