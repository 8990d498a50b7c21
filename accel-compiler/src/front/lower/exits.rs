//! Brings the outermost loop out of the blocks that it jumps out of, as in `any` and `position`.
//!
//! `'b: { before; for { .. break 'b }; after }` becomes `before; for { .. left = true; break };
//! if !left { after }`, which is the one form of early exit that the schedule knows.

use crate::ir::{Block, Builder, Label, Nest, Scalar, Stmt, breaks_to, edit_blocks};

pub fn normalise(nest: &mut Nest, body: &mut Block) {
    let is_loop = |statement: &Stmt| matches!(statement, Stmt::For(_));
    if body.iter().any(is_loop) {
        return;
    }
    for at in (0..body.len()).rev() {
        let Stmt::Block(label, inner) = &mut body[at] else { continue };
        normalise(nest, inner);
        if let Some(last) = inner.iter().rposition(is_loop) {
            if !breaks_to(*label, &inner[..last]) {
                let opened = open(nest, *label, std::mem::take(inner), last);
                body.splice(at..=at, opened);
            }
            return;
        }
    }
}

/// `block[last]` is the loop.
fn open(nest: &mut Nest, label: Label, mut block: Block, last: usize) -> Block {
    let mut ir = Builder::resume(std::mem::take(nest));
    let after = block.split_off(last + 1);
    let Some(Stmt::For(mut each)) = block.pop() else { unreachable!("it is the loop") };
    let left = ir.variable("left", Scalar::Bool, ir.nest.regions[each.label].at.clone());
    let [no, yes] = [false, true].map(|truth| ir.constant(truth.into()));
    edit_blocks(&mut each.body, &mut |inner| {
        if inner.pop_if(|jump| matches!(*jump, Stmt::Break(to) if to == label)).is_some() {
            inner.extend([Stmt::Assign(left, yes), Stmt::Break(each.label)]);
        }
    });
    block.extend([Stmt::Assign(left, no), Stmt::For(each)]);

    let condition = ir.read(left);
    ir.push(Stmt::If { condition, then: Block::new(), otherwise: vec![Stmt::Block(label, after)] });
    block.extend(ir.current_block().iter().cloned());
    *nest = Nest { body: Block::new(), ..ir.finish() };
    block
}
