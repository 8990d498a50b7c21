//! Merges the nests of neighbouring loops into one, whose iteration runs an iteration of each.
//!
//! That is the same as running them in turn if they have the same ranges, which a launch checks, and if
//! no two of its iterations meet, which the dependence test has to show.

use crate::ir::capture::{self, BindingId, Borrows, Captures, Local, Path, Root, Step};
use crate::ir::{
    Compare, Copier, Fault, For, Home, Import, InputId, Lowered, Nest, Op, Stmt, Storage, Variable,
    edit_blocks, jumps_out_of,
};
use std::collections::HashMap;
use std::rc::Rc;

pub fn merge(loops: &[&Lowered]) -> Option<(Nest, Captures)> {
    let (mut nest, mut captures) = (loops[0].nest.clone(), Captures::clone(&loops[0].captures));
    for next in &loops[1..] {
        let is_plain = |nest: &Nest, captures: &Captures| {
            nest.resume.is_none()
                && nest.arg_reductions.is_empty()
                && captures.outputs.is_empty()
                && captures.rebuilt.is_empty()
        };
        let is_over = captures.result.is_none() && nest.before.is_empty() && nest.after.is_empty();
        (is_over && is_plain(&nest, &captures) && is_plain(&next.nest, &next.captures))
            .then_some(())?;
        nest = append(&nest, &mut captures, next)?;
    }
    (nest.can_repeat(nest.outermost().1, None) && can_borrow_first(&captures)).then_some(())?;

    let loaded = nest.arrays_in(&nest.body, false);
    let is_dead = |(array, path): (_, &Path)| {
        let is_local = path.steps == [Step::Each] && is_temporary(loops, path.variable()?);
        (is_local && !loaded.contains(&array)).then_some(array)
    };
    for array in captures.arrays.iter().filter_map(is_dead).collect::<Vec<_>>() {
        edit_blocks(&mut nest.body, &mut |block| {
            block.retain(|statement| !matches!(statement, Stmt::Store(to, _) if to.array == array))
        });
        nest.arrays[array].storage = Storage::Unused;
        captures.arrays.remove(array);
    }
    Some((nest, captures))
}

/// Whether all can be borrowed at once, before the first loop has fixed any type or ended any borrow.
fn can_borrow_first(Captures { arrays, scalars, locals, .. }: &Captures) -> bool {
    let is_plain = |path: &Path| {
        path.variable().is_none_or(|id| locals[&id].is_parameter) || path.split().1.len() <= 1
    };
    let may_borrow = |(id, local): (&BindingId, &Local)| {
        let mut others = locals.keys().filter(|&other| other != id);
        others.any(|other| !matches!(&local.borrows, Borrows::Only(all) if !all.contains(other)))
    };
    arrays.values().chain(scalars.values()).all(is_plain) && !locals.iter().any(may_borrow)
}

/// Whether the variable owns its elements, and nothing but its `let` and these loops names it.
fn is_temporary(loops: &[&Lowered], variable: BindingId) -> bool {
    let counts = loops.iter().filter_map(|own| own.captures.locals.get(&variable)?.uses);
    let (here, all) = counts.fold((0, 0), |(sum, _), [here, all]| (sum + here, all));
    all == here + 1
}

fn append(first: &Nest, captures: &mut Captures, next: &Lowered) -> Option<Nest> {
    let mut ir = Copier::new(first);
    let import = &mut unify(&mut ir, captures, next)?;
    interleave(&mut ir, import, &first.body, &next.nest.body, true)?;
    ir.afterwards(|ir| ir.importing(import, |ir| ir.copy(&next.nest.before)));
    ir.nest.before = std::mem::take(&mut ir.nest.after);
    ir.afterwards(|ir| ir.importing(import, |ir| ir.copy(&next.nest.after)));
    Some(ir.into_nest())
}

/// Gives each input, array and variable of `next` its place in the merged nest.
fn unify(ir: &mut Copier, captures: &mut Captures, next: &Lowered) -> Option<Import> {
    let (nest, theirs, mut import) = (&next.nest, &next.captures, Import::default());
    let mut inputs = HashMap::new();
    for (id, path) in theirs.scalars.iter() {
        let is_it = |&(known, other): &(InputId, &Path)| {
            other == path
                && path.root != Root::Result
                && ir.nest.inputs[known].ty == nest.inputs[id].ty
        };
        let known = captures.scalars.iter().find(is_it).map(|(known, _)| known);
        let input = known.unwrap_or_else(|| ir.nest.inputs.alloc(nest.inputs[id].clone()));
        captures.scalars.insert(input, path.clone());
        inputs.insert(id, input);
    }
    let assigned: Vec<_> =
        ir.nest.variables.iter().filter_map(|(id, _)| Some((ir.nest.seed(id)?, id))).collect();
    let variable_of = |input| assigned.iter().find(|(seed, _)| *seed == input).map(|&(_, id)| id);
    for (id, variable) in nest.variables.iter() {
        let seed = nest.seed(id).map(|seed| inputs[&seed]);
        let home = seed.map_or(variable.home, Home::Host);
        let new = || ir.nest.variables.alloc(Variable { home, ..variable.clone() });
        import.variables.insert(id, seed.and_then(variable_of).unwrap_or_else(new));
    }
    for (id, array) in nest.arrays.iter() {
        let path = theirs.arrays.get(id);
        let known =
            captures.arrays.iter().find(|&(_, other)| Some(other) == path).map(|(known, _)| known);
        let new = known.unwrap_or_else(|| ir.nest.arrays.alloc(array.clone()));
        path.into_iter().for_each(|path| _ = captures.arrays.insert(new, path.clone()));
        import.arrays.insert(id, new);
    }
    for (value, definition) in nest.values.iter() {
        let op = match definition.op {
            Op::Const(constant) => Op::Const(constant),
            // An input is what a variable held before the first loop.
            Op::Input(input) => {
                Op::Input(Some(inputs[&input]).filter(|&it| variable_of(it).is_none())?)
            }
            _ => continue,
        };
        import.values.insert(value, ir.op(op, definition.ty));
    }
    for (path, pitch) in &theirs.pitches {
        if captures.pitches.iter().all(|(known, _)| known != path) {
            captures.pitches.push((path.clone(), *import.values.get(pitch)?));
        }
    }
    captures.result = match &theirs.result {
        Some(shape) => Some(renumbered(shape, &inputs)?),
        None => None,
    };
    let new =
        theirs.assumptions.iter().filter(|assumption| !captures.assumptions.contains(assumption));
    captures.assumptions.extend(new.cloned().collect::<Vec<_>>());
    captures.locals.extend(theirs.locals.clone());
    Some(Import { nest: Some(Rc::new(nest.clone())), ..import })
}

fn renumbered(
    shape: &capture::Shape,
    inputs: &HashMap<InputId, InputId>,
) -> Option<capture::Shape> {
    use capture::Shape::{Array, Choice, Scalar, Struct, Tuple, Zero};
    let all =
        |parts: &[_]| parts.iter().map(|part| renumbered(part, inputs)).collect::<Option<_>>();
    Some(match shape {
        Zero => Zero,
        Scalar(input) => Scalar(inputs[input]),
        Tuple(parts) => Tuple(all(parts)?),
        Array(parts) => Array(all(parts)?),
        Struct(maker, fields) => {
            let fields =
                fields.iter().map(|(name, part)| Some((name.clone(), renumbered(part, inputs)?)));
            Struct(maker.clone(), fields.collect::<Option<_>>()?)
        }
        Choice(tag, cases) => {
            let cases = cases.iter().map(|(tag, case)| Some((*tag, renumbered(case, inputs)?)));
            Choice(inputs[tag], cases.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Runs both blocks. If each ends with a loop, those become one, with checks that their ranges are equal.
fn interleave(
    ir: &mut Copier,
    import: &mut Import,
    first: &[Stmt],
    second: &[Stmt],
    is_outermost: bool,
) -> Option<()> {
    let (Some((Stmt::For(a), before_a)), Some((Stmt::For(b), before_b))) =
        (first.split_last(), second.split_last())
    else {
        ir.edit(first, &mut forward);
        ir.importing(import, |ir| ir.edit(second, &mut forward));
        return Some(());
    };
    let can_join = |nest: &Nest, each: &For, before: &[Stmt]| {
        let is_harmless = |statement: &Stmt| match *statement {
            Stmt::Let(value) => nest.is_arithmetic(value),
            _ => matches!(statement, Stmt::Check(..)),
        };
        (is_outermost || before.iter().all(is_harmless))
            && nest.is_uniform(each.range.start)
            && nest.is_uniform(each.range.end)
            && jumps_out_of(&each.body).is_empty()
    };
    (can_join(&ir.nest, a, before_a) && can_join(import.nest.as_deref()?, b, before_b))
        .then_some(())?;
    ir.copy(before_a);
    let own = ir.range(a.range);
    let theirs = ir.importing(import, |ir| {
        ir.copy(before_b);
        ir.range(b.range)
    });
    (own.inclusive == theirs.inclusive && ir.ty(own.start) == ir.ty(theirs.start)).then_some(())?;
    for (own, theirs) in [(own.start, theirs.start), (own.end, theirs.end)] {
        let is_equal = ir.compare(Compare::Equal, own, theirs);
        (ir.nest.integer(is_equal) != Some(0)).then_some(())?;
        ir.check(is_equal, Fault::Guard);
    }
    let mut joined = None;
    ir.loop_like(a, own, |ir, index| {
        ir.set(a.index, index);
        import.values.insert(b.index, index);
        joined = interleave(ir, import, &a.body, &b.body, false);
    });
    joined
}

/// A hook that has a load take what was just stored.
fn forward(ir: &mut Copier, statement: &Stmt) -> bool {
    let Stmt::Let(old) = *statement else { return false };
    let Op::Load(from) = ir.source().op(old) else { return false };
    let from = ir.copied_access(from);
    let new = ir.load(from);
    ir.set(old, new);
    true
}
