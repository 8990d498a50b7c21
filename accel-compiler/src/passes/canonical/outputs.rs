//! Works out the room for a `Vec` that is pushed to in a loop which had no count when it was lowered.
//!
//! ```text
//! for i in 0..n { out[length] <- 0; length <- length + 1 }    =>    room for n
//! ```

use crate::analysis::cursors;
use crate::diagnostic::{Obstacle, advice, cause};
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
            return Err(Obstacle::new(cause::UNEVEN, advice::FILL_BY_INDEX, &cx.own.at));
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
