//! A load that only a test of data stands before is made on every trip, so that a round's loads are in
//! flight together.
//!
//! ```text
//! for j { if keep[j] { s += a[y * w + j] } }    =>    for j { v = a[y * w + j]; if keep[j] { s += v } }
//! ```
//!
//! It is legal because the launch's proofs learn nothing from such a test, and so cover all trips.

use crate::analysis::guards::is_about_data;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

pub fn load_first(nest: &Nest, each: &mut For) {
    let written = nest.arrays_in(&nest.body, true);
    if !each.body.has_loop() {
        lift(nest, &mut each.body, &written);
    }
}

/// Whether it cannot be what keeps an index in bounds, even by way of a flag.
fn is_mask(nest: &Nest, condition: Value) -> bool {
    nest.parts(condition).all(|part| match nest.op(part) {
        Op::Read(_) => nest.ty(part).is_float(),
        Op::Overflows(..) => false,
        _ => nest.ty(part) != Scalar::Bool || is_about_data(nest, part),
    })
}

fn lift(nest: &Nest, block: &mut Block, written: &BTreeSet<ArrayId>) {
    let is_free = |value| match nest.op(value) {
        Op::Load(from) => {
            nest.arrays[from.array].storage == Storage::Host
                && !written.contains(&from.array)
                && nest.is_speculable(from.index)
        }
        _ => nest.is_speculable(value),
    };
    for mut statement in std::mem::take(block) {
        if let Stmt::If { condition, .. } = statement
            && is_mask(nest, condition)
        {
            for arm in statement.blocks_mut() {
                lift(nest, arm, written);
                // What follows a check or a jump may rest on it.
                let open = arm.iter().take_while(|it| !it.jumps() && it.checks().next().is_none());
                let end = open.count();
                block.extend(arm.extract_if(..end, |it| it.as_let().is_some_and(is_free)));
            }
        }
        block.push(statement);
    }
}
