//! Gives a loop's inputs, arrays, variables and outputs their places in the nest of the loops before it.

use crate::ir::capture::{BindingId, Captures, Output, Path, Root, Shape, Step};
use crate::ir::prelude::*;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

/// A nest, with other bodies that it has had.
pub struct Source<'a> {
    pub nest: &'a Nest,
    pub captures: &'a Captures,
    pub others: Vec<&'a Block>,
}

pub struct Imported {
    /// With its old body, and what the host does for both.
    pub nest: Nest,
    pub captures: Captures,
    pub body: Block,
    pub others: Vec<Block>,
    pub value: Option<Shape>,
}

/// `made` has the variables that stand for outputs of `first`. So many of those are not the next nest's too.
pub fn import(
    first: &Nest,
    captures: &Captures,
    (made, outputs): (&[(BindingId, usize)], usize),
    next: &Source,
) -> Option<Imported> {
    let (mut ir, mut captures, theirs) = (Copier::new(first), captures.clone(), next.captures);
    let moved = |path: &Path| {
        let root = match path.root {
            Root::Output(own) => Root::Output(outputs + own),
            Root::Variable(id) if let Some(own) = made.iter().find(|it| it.0 == id) => {
                Root::Output(own.1)
            }
            ref other => other.clone(),
        };
        Path { root, steps: path.steps.clone() }
    };
    let (inputs, lengths) = scalars(&mut ir, &mut captures, next, &moved)?;
    let mut import = places(&mut ir, &mut captures, next, &inputs, &moved, outputs)?;
    for (value, definition) in next.nest.values.iter() {
        let new = match definition.op {
            Op::Const(constant) => ir.constant(constant),
            Op::Input(input) if let Some(&length) = lengths.get(&input) => length,
            // An input is what a variable held before the first loop.
            Op::Input(input)
                if first.variables.values().any(|it| it.home == Home::Host(inputs[&input])) =>
            {
                return None;
            }
            Op::Input(input) => ir.input(inputs[&input]),
            _ => continue,
        };
        import.values.insert(value, new);
    }
    let mut counts = Vec::from_iter(lengths.into_values());
    counts.sort();
    let mut copy = |block: &Block| {
        ir.on_the_host(|ir| {
            counts
                .iter()
                .filter(|_| !block.is_empty())
                .for_each(|&count| _ = ir.materialise(count));
            ir.importing(&mut import, |ir| ir.copy(block));
        })
    };
    let others = next.others.iter().map(|block| copy(block)).collect();
    let Nest { sizes, before, body, after, .. } = next.nest;
    let [sizes, before, body, after] = [sizes, before, body, after].map(copy);
    let mut nest = std::mem::take(&mut ir.nest);
    // The host finishes the first loop's variables only after both have run.
    let [own, later] =
        [&first.after[..], &[&before[..], &body, &after].concat()].map(|it| nest.variables_in(it));
    require(
        own.is_disjoint(&later)
            && nest.variables_in(&before).is_disjoint(&nest.variables_in(&first.body)),
    )?;
    nest.sizes.extend(sizes);
    nest.before.extend(before);
    nest.after.extend(after);
    drop_repeats(&mut [&mut nest.sizes], &mut HashSet::new());
    for (path, pitch) in &theirs.pitches {
        if captures.pitches.iter().all(|(known, _)| known != path) {
            captures.pitches.push((moved(path), *import.values.get(*pitch)?));
        }
    }
    for output in &theirs.outputs[captures.outputs.len() - outputs..] {
        captures
            .outputs
            .push(Output { count: *import.values.get(output.count)?, ..output.clone() });
    }
    let new = theirs.assumptions.iter().filter(|it| !captures.assumptions.contains(it));
    captures.assumptions.extend(new.cloned().collect::<Vec<_>>());
    captures.locals.extend(theirs.locals.clone());
    let mut value = theirs.result.clone();
    value.iter_mut().for_each(|shape| renumber(shape, &inputs, outputs));
    Some(Imported { nest, captures, body, others, value })
}

type Inputs = HashMap<InputId, InputId>;

/// What each input becomes: another, or the count of the output whose length it is.
fn scalars(
    ir: &mut Copier,
    captures: &mut Captures,
    next: &Source,
    moved: &dyn Fn(&Path) -> Path,
) -> Option<(Inputs, HashMap<InputId, Value>)> {
    let (mut inputs, mut lengths) = (Inputs::new(), HashMap::new());
    for (id, path) in next.captures.scalars.iter() {
        let (path, own) = (moved(path), &next.nest.inputs[id]);
        if let Root::Output(output) = path.root {
            lengths.insert(
                id,
                captures.outputs.get(output).filter(|_| path.steps == [Step::Length])?.count,
            );
            continue;
        }
        let is_it = |it: &(InputId, &Path)| *it.1 == path && ir.nest.inputs[it.0].ty == own.ty;
        let known = captures
            .scalars
            .iter()
            .find(is_it)
            .filter(|_| path.root != Root::Result)
            .map(|it| it.0);
        let input = known.unwrap_or_else(|| ir.nest.inputs.alloc(own.clone()));
        captures.scalars.insert(input, path);
        inputs.insert(id, input);
    }
    Some((inputs, lengths))
}

fn places(
    ir: &mut Copier,
    captures: &mut Captures,
    next: &Source,
    inputs: &Inputs,
    moved: &dyn Fn(&Path) -> Path,
    outputs: usize,
) -> Option<Import> {
    let mut import = Import { nest: Some(Rc::new(next.nest.clone())), ..Import::default() };
    for (id, variable) in next.nest.variables.iter() {
        let home = match variable.home {
            Home::Host(seed) => Home::Host(*inputs.get(&seed)?),
            other => other,
        };
        let is_it = |other: &Variable| other.home == home && matches!(home, Home::Host(_));
        let known = ir.nest.variables.iter().find(|it| is_it(it.1)).map(|it| it.0);
        let new =
            known.unwrap_or_else(|| ir.nest.variables.alloc(Variable { home, ..variable.clone() }));
        import.variables.insert(id, new);
    }
    for (id, array) in next.nest.arrays.iter() {
        let path = next.captures.arrays.get(id).map(moved);
        let known = captures.arrays.iter().find(|it| Some(it.1) == path.as_ref()).map(|it| it.0);
        let new = known.unwrap_or_else(|| ir.nest.arrays.alloc(array.clone()));
        // A column that the loop which made the `Vec` does not write is none of the launch's.
        let is_missing = known.is_none()
            && path
                .as_ref()
                .is_some_and(|it| matches!(it.root, Root::Output(own) if own < outputs));
        require(!is_missing)?;
        path.into_iter().for_each(|path| _ = captures.arrays.insert(new, path));
        import.arrays.insert(id, new);
    }
    Some(import)
}

fn renumber(shape: &mut Shape, inputs: &Inputs, outputs: usize) {
    let parts: Vec<_> = match shape {
        Shape::Zero | Shape::Vec(..) => Vec::new(),
        Shape::Output(own) => return *own += outputs,
        Shape::Scalar(input) | Shape::Item(_, input) | Shape::Advanced(_, input) => {
            return *input = inputs[input];
        }
        Shape::Tuple(parts) | Shape::Array(parts) => parts.iter_mut().collect(),
        Shape::Struct(_, fields) => fields.iter_mut().map(|field| &mut field.1).collect(),
        Shape::Choice(tag, cases) => {
            *tag = inputs[tag];
            cases.iter_mut().map(|case| &mut case.1).collect()
        }
    };
    parts.into_iter().for_each(|part| renumber(part, inputs, outputs));
}
