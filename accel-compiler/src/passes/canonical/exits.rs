//! Ways out of an inner loop that follow each other become one, which a GPU pays one branch for.
//!
//! ```text
//! loop { if a { break }; b = ..; if b { break }; .. }    =>    loop { b = ..; if a | b { break }; .. }
//! ```
//!
//! It is legal if what lies between them cannot fail. Lowering keeps them apart, so that each can be counted.

use crate::ir::prelude::*;

/// More operations than this are worth a branch around them.
const LONGEST_SPECULATION: usize = 12;

pub fn run(nest: &Nest) -> Option<Nest> {
    let blocks = nest.outermost().0.body.walk().flat_map(Stmt::blocks);
    let tails = blocks.flat_map(|block| (0..block.len()).map(|at| &block[at..]));
    let waiting: Vec<_> = tails.filter(|tail| can_wait(nest, tail)).map(|tail| &tail[0]).collect();
    require(!waiting.is_empty())?;
    let (mut ir, mut pending) = (Copier::new(nest), None);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Some((own, label)) = exit(statement) else { return false };
        let (own, jump) = (ir.get(own), Stmt::Break(ir.label(label)));
        let any = pending.take().map_or(own, |earlier| ir.binary(Or, earlier, own));
        match waiting.iter().any(|&other| std::ptr::eq(other, statement)) {
            true => pending = Some(any),
            false => ir.when(any, |ir| ir.push(jump)),
        }
        true
    });
    Some(ir.into_nest())
}

fn exit(statement: &Stmt) -> Option<(Value, Label)> {
    let Stmt::If { condition, then, otherwise } = statement else { return None };
    if let ([Stmt::Break(label)], []) = (&then[..], &otherwise[..]) {
        Some((*condition, *label))
    } else {
        None
    }
}

/// The legality test: the block starts with an exit that can wait for the next.
fn can_wait(nest: &Nest, block: &[Stmt]) -> bool {
    let is_harmless = |statement: &&Stmt| match **statement {
        Stmt::Let(value) => !matches!(
            nest.op(value),
            Op::Load(_) | Op::Math(..) | Op::Binary(Div | Rem | Shl | Shr, ..)
        ),
        _ => false,
    };
    let target = |at| block.get(at).and_then(exit).map(|(_, label)| label);
    let between = || block[1..].iter().take(LONGEST_SPECULATION).take_while(is_harmless).count();
    target(0).is_some_and(|label| {
        label != nest.outermost_label() && target(between() + 1) == Some(label)
    })
}
