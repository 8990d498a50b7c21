//! A loop that tests a flag, which its body sets by a comparison, tests that comparison at its end.
//!
//! ```text
//! loop { if done { break }; ..; done <- i == n }    =>    if !done { loop { ..; done <- i == n; if i == n { break } } }
//! ```
//!
//! For the outermost loop a guard stands for the `if`: with no iteration, the loop runs as written.

use super::forward::{Forward, Hook};
use crate::diagnostic::Obstacle;
use crate::ir::prelude::*;
use crate::passes::context::Context;

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    let nest = &lowered.nest;
    if nest.resume.is_none() && nest.body.walk().any(|it| Flagged::of(nest, it).is_some()) {
        let mut rotation = Rotation { has_rotated: false };
        let new = Forward::new(nest, &cx.captures).run(&mut rotation);
        if let Some(new) = new.filter(|_| rotation.has_rotated) {
            lowered.nest = new;
        }
    }
    Ok(())
}

struct Flagged<'a> {
    label: Label,
    flag: VarId,
    /// What the flag holds while the loop goes on.
    stays: bool,
    /// What follows the test.
    rest: &'a [Stmt],
}

impl<'a> Flagged<'a> {
    /// The legality test: each iteration that another follows comes to the end of the body.
    fn of(nest: &Nest, statement: &'a Stmt) -> Option<Self> {
        let &Stmt::Loop(label, ref body) = statement else { return None };
        let at = body.iter().position(|it| it.as_let().is_none())?;
        let (Stmt::If { condition, then, otherwise }, rest) = (&body[at], &body[at + 1..]) else {
            return None;
        };
        require(matches!(then[..], [Stmt::Break(to)] if to == label) && otherwise.is_empty())?;
        let (read, stays) = match *nest.op(*condition) {
            Op::Unary(Unary::Not, read) => (read, true),
            _ => (*condition, false),
        };
        let Op::Read(flag) = *nest.op(read) else { return None };
        require(body[..at].lets().eq([read].into_iter().chain(stays.then_some(*condition))))?;
        require(!jumps_out_of(rest).contains(&(label, false)))?;
        Some(Self { label, flag, stays, rest })
    }
}

struct Rotation {
    has_rotated: bool,
}

impl Hook for Rotation {
    fn statement(&mut self, copy: &mut Forward, statement: &Stmt) -> bool {
        let Some(flagged) = Flagged::of(copy.nest, statement) else { return false };
        let Flagged { label: old, flag, stays, rest } = flagged;
        let Some(start) = copy.entry([flag]).remove(&flag) else { return false };
        let (known, label) = (copy.known.clone(), copy.ir.region_like(old));
        let held = copy.ir.constant(stays.into());
        copy.forget(&assigned_in(rest));
        let afterwards = copy.known.clone();

        copy.ir.open_loop(label);
        copy.known.insert(flag, held);
        for value in statement.blocks()[0].iter().map_while(Stmt::as_let) {
            let is_read = matches!(copy.nest.op(value), Op::Read(_));
            let truth = copy.ir.constant((is_read && stays).into());
            copy.ir.set(value, truth);
        }
        let is_reached = copy.block(rest, self);
        let last = copy
            .known
            .get(&flag)
            .filter(|_| is_reached)
            .and_then(|&it| comparison(&copy.ir.nest, it));
        if let Some((test, is_same)) = last {
            let test = copy.ir.materialise(test);
            let leaves = if stays == is_same { copy.ir.not(test) } else { test };
            copy.ir.when(leaves, |ir| ir.push(Stmt::Break(label)));
        }
        let rotated = Stmt::Loop(label, copy.ir.close_loop(label));
        if last.is_none() {
            copy.known = known;
            return false;
        }

        let enters = if stays { start } else { copy.ir.not(start) };
        if copy.nest.outermost_label() == old {
            copy.confirm(flag, start);
            copy.ir.check(enters, Fault::Guard);
            copy.ir.push(rotated);
        } else {
            copy.ir.when(enters, |ir| ir.push(rotated));
        }
        (copy.known, copy.has_changed, self.has_rotated) = (afterwards, true, true);
        true
    }
}

/// The comparison of integers that decides a `bool`, and whether the two are equal or opposite.
fn comparison(nest: &Nest, value: Value) -> Option<(Value, bool)> {
    let opposite = |value| comparison(nest, value).map(|(test, is_same)| (test, !is_same));
    match *nest.op(value) {
        Op::Unary(Unary::Not, a) => opposite(a),
        Op::Select(test, a, b) if [a, b].map(|it| nest.integer(it)) == [Some(0), Some(1)] => {
            opposite(test)
        }
        Op::Compare(_, side, _) => nest.ty(side).is_integer().then_some((value, true)),
        _ => None,
    }
}
