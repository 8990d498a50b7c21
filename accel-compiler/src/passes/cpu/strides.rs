//! Indexes arrays inside structs by their strides in the user's memory, where padding or other fields may lie between rows.
//!
//! ```text
//! grid[..].cells[i * N + j]    =>    assume j < N; grid[..].cells[i * stride + j]
//! ```
//!
//! Otherwise each access must divide its index by `N`, and no loop vectorises.

use super::items::given;
use crate::analysis::guards::guarded;
use crate::analysis::ranges::Ranges;
use crate::ir::capture::{Captures, Length};
use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// What the tasks that are made from a rewritten kernel must be told.
pub struct Strides {
    given: Vec<(InputId, Given)>,
    arrays: BTreeSet<ArrayId>,
}

/// The positions along an array's axes, outermost first.
type Position = Vec<Polynomial>;

/// A kernel whose fast variant goes by strides. Its launch assumes more than the old one's.
pub fn rewritten(kernel: &Kernel) -> Option<(Kernel, Strides)> {
    // With nothing assumed, no variant would be left for a launch that fails.
    require(!kernel.launch.assumed.is_empty())?;
    let mut arrays: BTreeSet<_> =
        kernel.nest.host_arrays().filter(|&it| kernel.captures.has_spaced_rows(it)).collect();
    require(!arrays.is_empty())?;
    let (mut ir, mut launch) = (Copier::new(&kernel.nest), kernel.launch.clone());
    let mut value = |length| match length {
        Length::Known(count) => ir.size(count.into()),
        Length::Input(input) => ir.input(input),
    };
    let lengths = |&array: &ArrayId| {
        (array, kernel.captures.inner_lengths(array).into_iter().map(&mut value).collect())
    };
    let lengths: HashMap<_, Vec<_>> = arrays.iter().map(lengths).collect();

    let nest = &ir.nest.clone();
    let (columns, mut ranges) =
        (columns(kernel), Ranges::resume(nest, &kernel.dimensions, &mut launch));
    let (mut positions, mut assumed) = (HashMap::new(), Vec::new());
    for (statement, guards) in guarded(nest, &kernel.fast.body) {
        let own = nest.access(statement).filter(|(it, _)| arrays.contains(&it.array));
        let Some((&Access { array, index, .. }, _)) = own else { continue };
        let Some((position, confined)) = split(nest, index, &lengths[&array], &columns) else {
            arrays.remove(&array);
            continue;
        };
        positions.insert((array, index), position);
        for (column, length) in confined {
            let length = ranges.of(length, &guards);
            let column = match column {
                Column::Fixed(at) => ranges.add(Node::Exact(at)),
                Column::Varying(value) => ranges.of(value, &guards),
            };
            let fits = ranges.add(Node::Compare(Less, column, length));
            assumed.push((array, ranges.when(fits, &guards)));
        }
    }
    require(!arrays.is_empty())?;
    launch.formulas = ranges.formulas;
    for (_, formula) in assumed.into_iter().filter(|(array, _)| arrays.contains(array)) {
        if !launch.assumed.contains(&formula) {
            launch.assumed.push(formula);
        }
    }

    let mut strides = Strides { given: Vec::new(), arrays };
    let edit = Edit { captures: &kernel.captures, positions };
    ir.edit(&kernel.fast.body, &mut |ir, statement| edit.apply(ir, statement, &mut strides));
    let (nest, mut captures) = (ir.into_nest(), Captures::clone(&kernel.captures));
    // To the other transformations they are now slices.
    strides.arrays.iter().for_each(|&array| _ = captures.arrays.remove(array));
    let fast = Variant { body: nest.body.clone(), ..kernel.fast.clone() };
    Some((Kernel { nest, fast, launch, captures: Rc::new(captures), ..kernel.clone() }, strides))
}

impl Strides {
    pub fn tell(&self, task: &mut TaskBody) {
        task.given.splice(..0, self.given.iter().copied());
        task.memory.extend(self.arrays.iter().map(|&array| (array, TaskMemory::Strided)));
    }
}

/// A position along an inner axis.
enum Column {
    Fixed(i128),
    Varying(Value),
}

/// The values that a launch can probably confine to a row: counters, and what it has taken over the checks of.
fn columns(Kernel { nest, fast, .. }: &Kernel) -> Vec<(Value, Polynomial)> {
    let checked = |body: &[Stmt]| -> BTreeSet<_> {
        let index = |statement: &Stmt| match *statement {
            Stmt::Check(condition, _) if let Op::Compare(Less, index, _) = *nest.op(condition) => {
                Some(index)
            }
            _ => None,
        };
        body.walk().filter_map(index).collect()
    };
    let counters = nest.loops().map(|each| each.index);
    let all = (&checked(&nest.body) - &checked(&fast.body)).into_iter().chain(counters);
    let sizes = all.filter(|&it| nest.ty(it) == Scalar::Usize);
    sizes.map(|it| (it, Polynomial::wrapping(nest, it))).collect()
}

/// Also gives the inner positions, each with the length that it must be less than.
fn split(
    nest: &Nest,
    index: Value,
    lengths: &[Value],
    columns: &[(Value, Polynomial)],
) -> Option<(Position, Vec<(Column, Value)>)> {
    let (mut rest, mut position, mut confined) =
        (Polynomial::wrapping(nest, index), Vec::new(), Vec::new());
    for &length in lengths.iter().rev() {
        let row = |column: &Polynomial| {
            require(column.atoms().all(|atom| rest.atoms().any(|own| own == atom)))?;
            let [row, left] = rest.minus(column)?.divided(&nest.polynomial(length))?;
            (left.as_constant() == Some(0)).then_some(row)
        };
        let offset = rest.constant_term();
        let at =
            nest.integer(length).and_then(|it| offset.checked_rem_euclid(it)).unwrap_or(offset);
        let fixed = (at >= 0).then(|| (Column::Fixed(at), Polynomial::constant(at)));
        let varying = columns.iter().map(|(value, it)| (Column::Varying(*value), it.clone()));
        let (outer, (column, own)) =
            fixed.into_iter().chain(varying).find_map(|it| Some((row(&it.1)?, it)))?;
        confined.push((column, length));
        position.insert(0, own);
        rest = outer;
    }
    position.insert(0, rest);
    Some((position, confined))
}

struct Edit<'k> {
    captures: &'k Captures,
    positions: HashMap<(ArrayId, Value), Position>,
}

impl Edit<'_> {
    fn apply(&self, ir: &mut Copier, statement: &Stmt, strides: &mut Strides) -> bool {
        if let Stmt::For(each) = statement {
            ir.keep_loop(each, &mut |ir, inner| self.apply(ir, inner, strides));
            return true;
        }
        let own = ir.nest.access(statement).filter(|(it, _)| strides.arrays.contains(&it.array));
        let Some(old) = own.map(|it| it.0.clone()) else { return false };
        let (position, mut index) = (&self.positions[&(old.array, old.index)], ir.size(0));
        for (axis, steps) in position.iter().enumerate() {
            let mut steps = ir.polynomial(steps, Scalar::Usize);
            if axis + 1 < position.len() || !self.captures.ends_in_elements(old.array) {
                let stride = given(ir, &mut strides.given, Given::Stride(old.array, axis));
                let stride = ir.cast(stride, Scalar::Usize);
                steps = ir.binary(Mul, steps, stride);
            }
            index = ir.binary(Add, index, steps);
        }
        let access = Access { index, ..old };
        match *statement {
            Stmt::Store(_, value) => {
                let value = ir.get(value);
                ir.store(access, value);
            }
            Stmt::Let(old) => {
                let ty = ir.ty(old);
                let new = ir.afresh(Op::Load(access), ty);
                ir.set(old, new);
            }
            _ => unreachable!("only those access an array"),
        }
        true
    }
}
