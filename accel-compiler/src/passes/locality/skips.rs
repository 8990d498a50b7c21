//! A test of data that skips a whole inner loop moves into that loop, so that nothing but arithmetic stands
//! between the loops.
//!
//! ```text
//! for k { if a[k] == 0 { continue }; for j { .. } }    =>    for k { for j { if !(a[k] == 0) { .. } } }
//! ```

use crate::analysis::guards::is_about_data;
use crate::ir::prelude::*;

/// The test of a `continue` of this loop, if only values, checks and the loop that it ends with follow.
fn skip_of<'n>(nest: &Nest, each: &'n For) -> Option<(&'n Stmt, Value)> {
    let (inner, before) = each.last_loop()?;
    let last = before.iter().rfind(|it| !matches!(it, Stmt::Let(_) | Stmt::Check(..)))?;
    let Stmt::If { condition, ref then, ref otherwise } = *last else { return None };
    let is_skip = *then == [Stmt::Continue(each.label)] && otherwise.is_empty();
    (is_skip && is_about_data(nest, condition) && nest.is_arithmetic(inner.range.end))
        .then_some((last, condition))
}

pub fn sink(nest: &Nest) -> Option<Nest> {
    let (each, (skip, test)) = nest.loops().find_map(|it| Some((it, skip_of(nest, it)?)))?;
    let levels: Vec<_> =
        std::iter::successors(Some(each), |outer| Some(outer.last_loop()?.0)).collect();
    let (innermost, between) = levels[1..].split_last()?;
    let is_idle = |it: &Stmt| matches!(it, Stmt::Let(_) | Stmt::Check(..));
    require(between.iter().all(|it| it.body.iter().rev().skip(1).all(is_idle)))?;

    let mut has_passed = false;
    Some(Copier::new(nest).edited(nest, &mut |ir, statement| {
        match *statement {
            _ if std::ptr::eq(statement, skip) => has_passed = true,
            // The loop as written may never come to it.
            Stmt::Check(holds, _) if has_passed => {
                let holds = ir.get(holds);
                ir.check(holds, Fault::Guard);
            }
            Stmt::For(ref own) if own.label == innermost.label => {
                has_passed = false;
                ir.copy_loop(own, |ir| {
                    let stays = ir.get(test);
                    let stays = ir.not(stays);
                    ir.when(stays, |ir| ir.copy(&own.body));
                });
            }
            _ => return false,
        }
        true
    }))
}
