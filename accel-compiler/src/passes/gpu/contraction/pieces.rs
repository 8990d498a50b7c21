//! Cuts an item around its chain of loops.
//!
//! `begin` is the way to the loops, taken whatever the branches say and with no stores. `end` is the item
//! as written, but for the loops. So anything may stand around them, and little passes from piece to piece.

use super::branches::needs_its_guards;
use super::chain::position_of;
use super::finish;
use super::normal::{Form, has_loop, without_continue};
use super::variation::{Causes, Variation};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::termination::inner_loops;
use crate::analysis::{faults, reuse, width};
use crate::ir::prelude::*;
use std::collections::{BTreeSet, HashSet};

/// Variables and values that pass from one piece to the next.
const MOST_STATE: usize = 24;

type Values = BTreeSet<Value>;

/// What the step is given: as panels, and by `begin`.
pub struct Given {
    pub shared: Values,
    held: Values,
}

/// Of the values that the step is made from, the last that are `is_shared` or come from before it.
pub fn given(form: &Form, variation: &Variation, is_shared: &dyn Fn(Value) -> bool) -> Given {
    let (nest, step) = (&form.nest, &form.loops()[2][form.depth - 1].body);
    let (own, early) = (lets(&statements(step)), reuse::early_loads(nest, step));
    let is_held = |value| match own.contains(&value) {
        true => early.contains(&value) && !variation.has(value, Causes::TRIP),
        false => !nest.is_arithmetic(value),
    };
    let (shared, held) = last_of(nest, step, |value| is_shared(value) || is_held(value))
        .into_iter()
        .partition(|&it| is_shared(it));
    Given { shared, held }
}

/// Of the values that a block is made from, those that pass the test and are used by one that does not.
fn last_of(nest: &Nest, block: &[Stmt], test: impl Fn(Value) -> bool) -> Values {
    let (mut found, mut seen) = (Values::new(), HashSet::new());
    let uses = statements(block).into_iter().flat_map(Stmt::uses);
    let mut pending: Vec<_> = uses.map(|value| (value, false)).collect();
    while let Some(next @ (value, is_absorbed)) = pending.pop() {
        if !is_absorbed && test(value) {
            found.insert(value);
        } else if seen.insert(next) {
            let operands = nest.op(value).operands().into_iter();
            pending.extend(operands.map(|operand| (operand, absorbs(nest, value, operand))));
        }
    }
    found
}

/// Whether a shader may make one operation of the two, from the operand's own operands.
fn absorbs(nest: &Nest, user: Value, operand: Value) -> bool {
    nest.ty(operand).is_float()
        && matches!(
            (nest.op(user), nest.op(operand)),
            (Op::Binary(Binary::Add | Binary::Sub, ..), Op::Binary(Binary::Mul, ..))
                | (Op::Binary(Binary::Div, ..), Op::Math(Math::Sqrt, _))
        )
}

pub fn cut(form: &Form, Given { shared, held }: Given) -> Option<Pieces> {
    let (mut nest, [dimensions, fold, chain]) = (form.nest.clone(), form.loops());
    let (last, root, step) =
        (dimensions[dimensions.len() - 1], chain[0], &chain[chain.len() - 1].body);
    let item = fold.first().unwrap_or(&last);

    let (mut way, mut conditions) = (Block::new(), Vec::new());
    follow(&item.body, root.label, &mut way, &mut conditions)?;
    let (stored, mut is_guarded) = (nest.written_in(&way), !conditions.is_empty());
    is_guarded |= way.jumps() || faults::can_fault(&way);
    let leaves = jumps_out_of(&way);
    let has_outline = !faults::can_fault(&way) && is_decided_by(&nest, &way, &conditions);
    edit_blocks(&mut way, &mut |block| {
        block.retain(|statement| match *statement {
            Stmt::Store(ref to, _) => !stored.contains(&to.array),
            Stmt::Break(to) => !leaves.contains(&(to, true)),
            Stmt::Continue(to) => !leaves.contains(&(to, false)),
            Stmt::Check(..) => false,
            _ => true,
        })
    });
    let kept: Vec<_> = held.iter().copied().chain(conditions.iter().map(|it| it.0)).collect();
    let begin = completed(&nest, &way, &kept, &Values::new());
    let whole = [&begin[..], &completed(&nest, step, &[], &held)].concat();
    // `begin` runs before the item's own stores, and before all that a fold does.
    let unseen = if form.has_fold { nest.written_in(&nest.body) } else { stored };
    let is_apart = nest.arrays_in(&whole, false).is_disjoint(&unseen)
        && (!form.has_fold
            || defined::read_early(&nest, &whole).is_empty()
                && borrows_no_read(&nest, &begin, &way))
        && nest.shared_in(&whole).is_empty()
        && !has_loop(&whole);
    is_apart.then_some(())?;

    let results = results(&mut nest, root);
    let restored: Block =
        results.iter().map(|&(variable, value)| Stmt::Assign(variable, value)).collect();
    let (mut end, mut known) =
        (replaced(item, root, &restored), results.iter().map(|it| it.1).collect());
    // Their first values may come from beyond an array, and `end` clamps no index.
    drop_where(&mut end, |it| {
        form.unsure.iter().any(|&id| it.is_assignment_to(id)) && !restored.contains(it)
    });
    let mut finish = Block::new();
    if let Some(handed) = form.has_fold.then(|| handed(&nest, item, root, &results)).flatten() {
        let made = completed(&nest, &[], &Vec::from_iter(handed.iter().copied()), &Values::new());
        (finish, end, known) = ([restored, made].concat(), replaced(item, root, &[]), handed);
    }
    let mut fold = match fold.first() {
        Some(each) => Some(around(&nest, last, each, &end, finish, &known)?),
        None if has_loop(&end) => return None,
        None => None,
    };
    known.extend(fold.iter().flat_map(|it| &it.values));
    let mut end = completed(&nest, &end, &[], &known);
    if let Some(fold) = fold.as_mut().filter(|_| faults::can_fault(&end)) {
        stop_after_a_fault(&mut nest, fold, &mut end);
    }

    let sure = step.iter().take_while(|s| jumps_out_of(std::slice::from_ref(s)).is_empty());
    let mut guarded = lets(&statements(step));
    lets(&Vec::from_iter(sure)).iter().for_each(|value| _ = guarded.remove(value));
    let moved = nest.parts_of(shared.iter().copied().collect());
    let is_early =
        guarded.iter().any(|value| moved.contains(value) && needs_its_guards(&nest, *value));

    let step = completed(&nest, step, &[], &(&shared | &held));
    let early = defined::read_early(&nest, &step);
    let mut variables = nest.variables_in(&step);
    variables
        .retain(|&id| early.contains(&Cell::Variable(id)) || results.iter().any(|it| it.0 == id));
    (!results.is_empty() && variables.len() + held.len() <= MOST_STATE).then_some(())?;

    let divides =
        |it: Value| matches!(nest.op(it), Op::Binary(Div | Rem, ..)) && nest.ty(it).is_integer();
    let is_harmless = |value| !divides(value) && !matches!(nest.op(value), Op::Load(_));
    let outline = (has_outline && !form.speculates && !is_early && step.lets().all(is_harmless))
        .then(|| {
            completed(&nest, &[], &Vec::from_iter(conditions.iter().map(|it| it.0)), &Values::new())
        });
    let panel = |value| {
        let block = completed(&nest, &[], &[value], &Values::new());
        Panel { value, block, side: None, lies_along_trips: false }
    };
    let widths = width::narrowed(&Ranges::new(&nest), &Reach::new(&nest));
    let mut pieces = Pieces {
        variant: faults::variant(&nest, nest.body.clone(), widths, false),
        counters: dimensions.iter().map(|each| each.index).collect(),
        loops: chain.iter().map(|each| inner_loop(&nest, each)).collect(),
        panels: shared.into_iter().map(panel).collect(),
        variables: variables.into_iter().collect(),
        values: held.into_iter().collect(),
        speculates: form.speculates || is_guarded || is_early,
        outline,
        nest,
        begin,
        conditions,
        step,
        end,
        results,
        fold,
    };
    if pieces.loops.iter().any(|inner| pieces.is_ragged(inner)) {
        (pieces.speculates, pieces.outline) = (true, None);
    }
    Some(pieces)
}

/// Whether these are tests of the counters, and nothing else keeps an item from its loops.
fn is_decided_by(nest: &Nest, way: &[Stmt], conditions: &[(Value, bool)]) -> bool {
    let is_listed = |statement: &Stmt| {
        matches!(statement, Stmt::If { condition, otherwise, .. }
            if conditions.contains(&(*condition, false)) && !otherwise.jumps())
    };
    !conditions.is_empty()
        && conditions.iter().all(|it| nest.is_speculable(it.0))
        && way.iter().all(|statement| !statement.jumps() || is_listed(statement))
}

/// The body of `item`, with these statements in place of the loop `root`.
fn replaced(item: &For, root: &For, with: &[Stmt]) -> Block {
    let mut body = item.body.clone();
    edit_blocks(&mut body, &mut |block| {
        if let Some(at) =
            block.iter().position(|s| matches!(s, Stmt::For(each) if each.label == root.label))
        {
            block.splice(at..=at, with.iter().cloned());
        }
    });
    without_continue(body, item.label)
}

/// What a turn needs of its results, if it takes a function to make that and no more room to hand it over.
fn handed(nest: &Nest, turn: &For, root: &For, results: &[(VarId, Value)]) -> Option<Values> {
    let at =
        turn.body.iter().position(|s| matches!(s, Stmt::For(each) if each.label == root.label))?;
    let (own, rest) =
        (finish::own_values(nest, &turn.body[at + 1..], results), replaced(turn, root, &[]));
    let handed = last_of(nest, &rest, |value| own.contains(&value));
    let is_costly =
        |value: Value| matches!(nest.op(value), Op::Math(..) | Op::Binary(Binary::Div, ..));
    let left = nest.variables_in(&completed(nest, &rest, &[], &handed));
    let pays = (1..=results.len()).contains(&handed.len())
        && nest.parts_of(handed.iter().copied().collect()).iter().any(is_costly);
    (pays && results.iter().all(|it| !left.contains(&it.0))).then_some(handed)
}

/// Gathers the statements on the way to the loop, and what some of its branches must say.
fn follow(
    block: &[Stmt],
    to: Label,
    way: &mut Block,
    conditions: &mut Vec<(Value, bool)>,
) -> Option<()> {
    let at = position_of(to, block)?;
    for statement in &block[..at] {
        if let Stmt::If { condition, then, .. } = statement
            && let [lead @ .., Stmt::Continue(_)] = &then[..]
            && jumps_out_of(lead).is_empty()
        {
            conditions.push((*condition, false));
        }
        way.push(statement.clone());
    }
    match &block[at] {
        Stmt::For(each) if each.label == to => Some(()),
        Stmt::If { condition, then, otherwise } => {
            let truth = position_of(to, then).is_some();
            conditions.push((*condition, truth));
            follow(if truth { then } else { otherwise }, to, way, conditions)
        }
        _ => None,
    }
}

/// Whether all that `begin` has taken from before a fold can be computed again.
fn borrows_no_read(nest: &Nest, begin: &[Stmt], way: &[Stmt]) -> bool {
    (&lets(&statements(begin)) - &lets(&statements(way))).into_iter().all(|value| {
        match nest.op(value) {
            Op::Load(from) => !matches!(nest.arrays[from.array].storage, Storage::Private { .. }),
            op => !matches!(op, Op::Read(_)),
        }
    })
}

/// A new value for each variable that the loop assigns and something outside it reads.
fn results(nest: &mut Nest, root: &For) -> Vec<(VarId, Value)> {
    let outside = &lets(&statements(&nest.body)) - &lets(&statements(&root.body));
    let mut variables = assigned_in(&root.body);
    variables.retain(|&id| outside.iter().any(|&value| *nest.op(value) == Op::Read(id)));
    let result = |id: VarId| {
        let (op, ty) = (Op::Read(id), nest.variables[id].ty);
        (id, nest.values.alloc(Definition { op, ty, varies_in: Some(root.label) }))
    };
    variables.into_iter().map(result).collect()
}

/// What the iteration of `last` does around the loop `fold`, of which `turn` is the body.
fn around(
    nest: &Nest,
    last: &For,
    fold: &For,
    turn: &[Stmt],
    finish: Block,
    handed: &Values,
) -> Option<Fold> {
    let at =
        last.body.iter().position(|s| matches!(s, Stmt::For(each) if each.label == fold.label))?;
    let (open, close) =
        (&last.body[..at], without_continue(last.body[at + 1..].to_vec(), last.label));
    // These run with no meter.
    let can_fault = faults::can_fault(&nest.body);
    let ends_soon = |block| {
        let all = inner_loops(nest, block, &|_| false);
        all.iter().all(|each| each.is_foreseen && (each.is_bounded || !can_fault))
    };
    (!open.jumps() && !faults::can_fault(open) && [open, turn, &close].into_iter().all(ends_soon))
        .then_some(())?;

    let needed = &nest.needed(turn) | &nest.needed(&close);
    let mut values = lets(&Vec::from_iter(open));
    values.retain(|value| needed.contains(value) && !nest.is_arithmetic(*value));
    let kept = Vec::from_iter(values.iter().copied());
    Some(Fold {
        turns: inner_loop(nest, fold),
        open: completed(nest, open, &kept, &Values::new()),
        close: completed(nest, &close, &[], &values),
        values: kept,
        finish,
        handed: handed.iter().copied().collect(),
        original: fold.index,
        is_sound: None,
        parts: None,
    })
}

/// A failed check leaves only its own piece, so a flag keeps the row's later pieces from running.
fn stop_after_a_fault(nest: &mut Nest, fold: &mut Fold, end: &mut Block) {
    let at = nest.regions[nest.outermost_label()].at.clone();
    let own = Variable { name: "is_sound".into(), ty: Scalar::Bool, home: Home::Private, at };
    let is_sound = *fold.is_sound.insert(nest.variables.alloc(own));
    let [set, clear] = [true, false].map(|truth| {
        nest.block_of(|ir| {
            let truth = ir.value(truth);
            ir.assign(is_sound, truth);
        })
    });
    fold.open.extend(set.clone());
    let turn = [clear, std::mem::take(end), set].concat();
    for (then, piece) in [(turn, end), (std::mem::take(&mut fold.close), &mut fold.close)] {
        *piece = nest.block_of(|ir| {
            let condition = ir.read(is_sound);
            ir.push(Stmt::If { condition, then, otherwise: Block::new() });
        });
    }
}

fn inner_loop(nest: &Nest, &For { index, range, .. }: &For) -> InnerLoop {
    InnerLoop {
        index,
        range,
        bounds: completed(nest, &[], &[range.start, range.end], &Values::new()),
    }
}

fn lets(all: &[&Stmt]) -> Values {
    all.iter().filter_map(|s| if let Stmt::Let(value) = s { Some(*value) } else { None }).collect()
}

/// The values that need a `Let` for these to be made from the `given` ones. Operands come first.
fn computed(nest: &Nest, mut pending: Vec<Value>, given: &Values) -> Values {
    let mut needed = Values::new();
    while let Some(value) = pending.pop() {
        let is_given = matches!(nest.op(value), Op::Const(_) | Op::Input(_) | Op::Index(_));
        if !is_given && !given.contains(&value) && needed.insert(value) {
            pending.extend(nest.op(value).operands());
        }
    }
    needed
}

/// A piece with just the `Let`s that it needs, after which the `handed` values are in scope.
fn completed(nest: &Nest, piece: &[Stmt], handed: &[Value], given: &Values) -> Block {
    let uses: Vec<_> = statements(piece).into_iter().flat_map(Stmt::uses).collect();
    let needed = computed(nest, [&uses, handed].concat(), given);
    let mut body = piece.to_vec();
    edit_blocks(&mut body, &mut |block| {
        block.retain(|statement| !matches!(statement, Stmt::Let(value) if !needed.contains(value)))
    });
    let own = lets(&statements(&body));
    let before =
        &computed(nest, uses.into_iter().chain(own.iter().copied()).collect(), given) - &own;
    let mut block: Block = before.into_iter().map(Stmt::Let).chain(body).collect();
    let in_scope = given | &lets(&Vec::from_iter(&block));
    block.extend(computed(nest, handed.to_vec(), &in_scope).into_iter().map(Stmt::Let));
    block
}
