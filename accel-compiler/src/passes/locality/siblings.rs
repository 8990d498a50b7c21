//! Inner loops over one range that follow each other, and only update variables of their own, become one.
//!
//! ```text
//! s = 0; for k { s += .. }; t = 0; for k { t += .. }    =>    s = 0; t = 0; for k { s += ..; t += .. }
//! ```
//!
//! Each variable sees its trips in the old order.

use crate::ir::prelude::*;

/// An item of a product has registers for no more sums.
const MOST_JOINS: usize = 3;

/// The legality test. Gives what stands between the two, as what goes before the one loop and what after.
fn sorted(nest: &Nest, [first, second]: [&For; 2], between: &[Stmt]) -> Option<[Block; 2]> {
    let is_plain =
        |each: &For| !each.body.has_loop() && !each.body.jumps() && each.body.stores().count() == 0;
    let [made, later] = [first, second].map(|each| assigned_in(&each.body));
    let own = nest.variables_in(&first.body);
    require(
        first.range == second.range
            && !nest.is_short(first.range)
            && is_plain(first)
            && is_plain(second)
            && made.is_disjoint(&nest.variables_in(&second.body))
            && later.is_disjoint(&own),
    )?;
    let (mut before, mut after) = (Block::new(), Block::new());
    let waits = |value, after: &[Stmt]| after.lets().any(|it| nest.depends_on(value, it));
    for statement in between {
        let is_late = match *statement {
            Stmt::Let(value) => {
                nest.variable_read(value).is_some_and(|it| made.contains(&it))
                    || waits(value, &after)
            }
            Stmt::Assign(to, value) if !own.contains(&to) && !waits(value, &after) => false,
            Stmt::Check(holds, _) if !waits(holds, &after) => false,
            _ => return None,
        };
        if is_late { &mut after } else { &mut before }.push(statement.clone());
    }
    require(nest.needed(&second.body).iter().all(|value| !after.contains(&Stmt::Let(value))))?;
    Some([before, after])
}

/// Joins the first two loops of the body of the loop `item`.
fn join_two(nest: &Nest, item: Label) -> Option<Nest> {
    let body = &nest.counted_loop(item).body;
    let mut loops = body.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_for()?)));
    let ((start, first), (end, second)) = loops.next().zip(loops.next())?;
    let [before, after] = sorted(nest, [first, second], &body[start + 1..end])?;
    Some(Copier::new(nest).refilled(nest, item, |ir| {
        ir.copy(&body[..start]);
        ir.copy(&before);
        ir.copy_loop(first, |ir| {
            ir.copy(&first.body);
            ir.set(second.index, ir.get(first.index));
            ir.copy(&second.body);
        });
        ir.copy(&after);
        ir.copy(&body[end + 1..]);
    }))
}

/// In the first loop that has any to join.
pub fn join(nest: &Nest) -> Option<Nest> {
    let once = |nest: &Nest| nest.loops().find_map(|item| join_two(nest, item.label));
    std::iter::successors(once(nest), once).take(MOST_JOINS).last()
}
