//! Works out the room for a `Vec` that is pushed to in a loop which had no count when it was lowered.
//!
//! ```text
//! for i in 0..n { out[length] <- 0; length <- length + 1 }    =>    room for n
//! ```
//!
//! Where data says how much an iteration adds, the room is a guess. Stores beyond it are left out, and the host launches
//! again once it knows the length.

use crate::analysis::cursors;
use crate::diagnostic::{Obstacle, advice, cause};
use crate::ir::capture::{Path, Root};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::HashSet;
use std::rc::Rc;

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    for (position, output) in cx.captures.outputs.iter().enumerate() {
        let Some(cursor) = output.cursor else { continue };
        let (nest, mut ir) = (&lowered.nest, Copier::new(&lowered.nest));
        let count = ir.aside(|ir| cursors::travel(ir, nest, &nest.body, cursor));
        let Some(count) = count.filter(|_| is_tight(nest, nest.outermost().0, cursor)) else {
            let uneven = || Obstacle::new(cause::UNEVEN, advice::FILL_BY_INDEX, &cx.own.at);
            guess_room(lowered, position, cursor).ok_or_else(uneven)?;
            continue;
        };
        let sizes = ir.on_the_host(|ir| ir.recompute(count));
        lowered.nest = Nest { body: nest.body.clone(), ..ir.into_nest() };
        lowered.nest.sizes.extend(sizes);
        drop_repeats(&mut [&mut lowered.nest.sizes], &mut HashSet::new());
        let output = &mut Rc::make_mut(&mut lowered.captures).outputs[position];
        (output.count, output.cursor) = (count, None);
    }
    Ok(())
}

/// The legality test is that a second launch does what the first did.
fn guess_room(lowered: &mut Lowered, position: usize, cursor: VarId) -> Option<()> {
    let (nest, captures) = (&lowered.nest, Rc::make_mut(&mut lowered.captures));
    require(matches!(nest.body.last(), Some(Stmt::For(_))))?;
    require(
        nest.updated_in(&nest.body).is_empty() && nest.resume.is_none() && nest.has_uniform_range(),
    )?;
    // A long loop of one length is better compacted by itself.
    let is_long_row = |each: &For| {
        each.body.assigns(cursor)
            && nest.is_fixed(each.range)
            && nest.constant_trips(each.range, i128::MAX).is_none()
    };
    require(!nest.loops().skip(1).any(is_long_row))?;
    let is_own =
        |array| captures.arrays.get(array).is_some_and(|it| it.root == Root::Output(position));
    require(
        nest.written_in(&nest.body).into_iter().all(|it| !is_own(it) || !captures.is_coded(it)),
    )?;

    let mut ir = Copier::new(nest);
    let room = ir.nest.inputs.alloc(Input { name: "room".to_owned(), ty: Scalar::Usize });
    let guess = |ir: &mut Copier| {
        let trips = ir.trips(nest.outermost().0.range);
        ir.binary(Max, room, trips)
    };
    let (count, mut is_lost) = (ir.aside(guess), false);
    let sizes = ir.on_the_host(|ir| ir.recompute(count));
    let mut new = ir.edited(nest, &mut |ir, statement| match statement {
        Stmt::Store(to, _) if is_own(to.array) => {
            // The elements of an array in the item lie at multiples of its position.
            let position = nest.parts(to.index).find(|&part| *nest.op(part) == Op::Read(cursor));
            is_lost |= position.is_none();
            let (position, count) = (ir.get(position.unwrap_or(to.index)), ir.copy_value(count));
            ir.when((Less, position, count), |ir| ir.copy(statement.as_block()));
            true
        }
        _ => false,
    });
    require(!is_lost)?;
    new.sizes.extend(sizes);
    drop_repeats(&mut [&mut new.sizes], &mut HashSet::new());
    captures.scalars.insert(room, Path::new(Root::Result));
    let output = &mut captures.outputs[position];
    (output.count, output.cursor, output.room) = (count, None, Some(room));
    lowered.nest = new;
    Some(())
}

/// Room for all that two long loops could add would outgrow the input, unless they surely add it.
fn is_tight(nest: &Nest, each: &For, cursor: VarId) -> bool {
    fn is_sure(block: &[Stmt], cursor: VarId) -> bool {
        !block.jumps()
            && block.iter().filter(|it| it.assigns(cursor)).all(|statement| match statement {
                Stmt::For(inner) => is_sure(&inner.body, cursor),
                _ => matches!(statement, Stmt::Assign(..)),
            })
    }
    let is_long = |inner: &&For| nest.constant_trips(inner.range, i128::MAX).is_none();
    let mut inner = nest.loops().filter(|inner| inner.label != each.label).filter(is_long);
    is_sure(&each.body, cursor)
        || inner.all(|inner| !inner.body.iter().any(|it| it.assigns(cursor)))
}
