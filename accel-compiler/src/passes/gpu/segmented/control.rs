//! Leaves only branches and counted loops around the loops that threads share, since all must come to each barrier.
//!
//! ```text
//! 'a: { if c { break 'a } for j { .. } }    =>    left = false; if c { left = true } if !left { for j { .. } }
//! ```

use super::edit::{branch, private, set};
use super::length::is_long;
use super::normal::Normal;
use super::{carried, searches};
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::parallel::nested;

/// Threads idle through the trips that their segment skips, so there must not be very many.
const MOST_REPEATS: u32 = 1 << 16;
const MOST_REPEATS_WITH_EXIT: u32 = 1 << 8;

fn holds_long_loop(nest: &Nest, block: &[Stmt]) -> bool {
    block.iter().any(|statement| is_long(nest, statement))
}

pub fn simplify(form: &mut Normal, cx: &Context) -> Option<()> {
    carried::scalarise(&mut form.nest, &mut form.widths, &mut form.segment);
    form.assemble();
    let segment = std::mem::take(&mut form.segment);
    form.segment = plain(form, segment, cx)?;
    form.is_last_resort = true;
    form.assemble();
    Some(())
}

fn plain(form: &mut Normal, block: Block, cx: &Context) -> Option<Block> {
    let mut new = Block::new();
    for statement in block {
        let nest = &mut form.nest;
        match statement {
            _ if !is_long(nest, &statement) => new.push(statement),
            Stmt::If { condition, then, otherwise } => {
                let (then, otherwise) = (plain(form, then, cx)?, plain(form, otherwise, cx)?);
                new.push(Stmt::If { condition, then, otherwise });
            }
            Stmt::Block(label, body) => {
                let body = plain(form, body, cx)?;
                new.extend(without(&mut form.nest, Stmt::Break(label), body)?);
            }
            Stmt::For(each) if is_repeat(nest, &each, cx) => {
                let most =
                    if runs_to_its_end(&each) { MOST_REPEATS } else { MOST_REPEATS_WITH_EXIT };
                form.repeats.insert(each.label, most);
                let body = plain(form, each.body, cx)?;
                let body = without(&mut form.nest, Stmt::Continue(each.label), body)?;
                let repeat = vec![Stmt::For(For { body, ..each })];
                new.extend(without(&mut form.nest, Stmt::Break(each.label), repeat)?);
            }
            Stmt::For(each)
                if !runs_to_its_end(&each)
                    && cx.is_free(nest, &each)
                    && let Some((finder, parts)) =
                        searches::split(nest, &mut form.widths, &each) =>
            {
                form.finders.push(finder);
                new.extend(parts);
            }
            _ => new.push(statement),
        }
    }
    Some(new)
}

/// Whether all threads are to run the loop in step, and share those inside it.
fn is_repeat(nest: &Nest, each: &For, cx: &Context) -> bool {
    let is_shared = || {
        let operation = nested::operation(nest, each, cx);
        !nest.is_short(each.range) && operation.is_some_and(|it| !matches!(it, ParOp::Histogram(_)))
    };
    holds_long_loop(nest, &each.body) && !is_shared()
}

/// The block with a flag in place of each such jump, which must lead to its end.
fn without(nest: &mut Nest, jump: Stmt, block: Block) -> Option<Block> {
    if !block.walk().any(|statement| *statement == jump) {
        return Some(block);
    }
    let has_left = private(nest, "has_left", Scalar::Bool);
    Some([vec![set(nest, has_left, false)], flagged(nest, &jump, has_left, block)?].concat())
}

fn flagged(nest: &mut Nest, jump: &Stmt, has_left: VarId, mut block: Block) -> Option<Block> {
    let Some(at) = block.iter().position(|own| own.walk().any(|inner| inner == jump)) else {
        return Some(block);
    };
    let (rest, mut statement) = (block.split_off(at + 1), block.pop()?);
    if statement == *jump {
        block.push(set(nest, has_left, true));
        return Some(block);
    }
    require(!matches!(statement, Stmt::Loop(..)))?;
    let is_loop = statement.is_loop();
    for inner in statement.blocks_mut() {
        let new = flagged(nest, jump, has_left, std::mem::take(inner))?;
        *inner = if is_loop { branch(nest, has_left, false, new) } else { new };
    }
    let rest = flagged(nest, jump, has_left, rest)?;
    block.push(statement);
    block.extend(branch(nest, has_left, false, rest));
    Some(block)
}
