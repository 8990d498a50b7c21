//! Code that gives up: it prints and exits, or returns an error. A kernel only has to notice that it gets there.
//!
//! A failed assertion restores all that the kernel wrote, and a search stops before the iteration. Either way
//! the loop as written then does the rest, so it is right to take any code for a guard. It pays only if that ends the loop.

use super::{Flow, Guards, Lower, Stop, Val};
use crate::front::tree::{Arm, Expr, Kind};
use crate::ir::{Code, Fault, Nest, Stmt};

/// Whether each iteration keeps to its own elements, so that a search can surely find the first that leaves.
pub(super) fn suits_a_search(nest: &Nest) -> bool {
    let Some(Stmt::For(each)) = nest.body.last() else { return false };
    let written = nest.written_in(&nest.body);
    nest.shared_in(&nest.body).is_empty()
        && !each.body.has_loop()
        && nest
            .accesses(&nest.body)
            .all(|(at, _)| at.index == each.index || !written.contains(&at.array))
}

impl Lower<'_> {
    pub(super) fn give_up(&mut self) -> Flow<Val> {
        let never = self.ir.constant(false.into());
        self.ir.check(never, Fault::Assertion);
        Err(Stop::Diverged)
    }

    /// For what `way_out` has found.
    pub(super) fn take_way_out(&mut self, last: &Expr) -> Flow<Val> {
        let is_own = self.callers.is_empty()
            && self.resumable.is_some()
            && self.ir.innermost_loop() == self.resumable;
        if is_own && matches!(*last.kind, Kind::Panic | Kind::Block(..)) {
            if let Some(outermost) = self.resumable.filter(|_| self.guards == Guards::Exits) {
                self.is_resumed = true;
                self.ir.push(Stmt::Break(outermost));
                return Err(Stop::Diverged);
            }
            self.guards = Guards::Assertions;
        }
        self.expr(last)
    }

    /// The last statement of a block that surely leaves the loop by it, after calls that no kernel need make.
    pub(super) fn way_out<'e>(&self, block: &'e Expr) -> Option<&'e Expr> {
        let parts = block.parts();
        let (last, before) = parts.split_last()?;
        let is_outside = |target| self.frame.exits.iter().all(|exit| exit.target != target);
        let leaves = match &*last.kind {
            Kind::Panic => true,
            Kind::Block(_, Some(tail)) => {
                matches!(*tail.kind, Kind::Panic) && last.parts().len() == 2
            }
            Kind::Return(Some(value)) if self.is_passed_up(value) => true,
            Kind::Return(_) => is_outside(None),
            Kind::Break(target, _) => is_outside(Some(*target)),
            _ => self.is_passed_up(last),
        };
        let inner = || before.iter().flat_map(|part| part.all()).map(|it| &*it.kind);
        let jumps =
            |kind: &Kind| matches!(kind, Kind::Break(..) | Kind::Continue(_) | Kind::Return(_));
        let calls = |kind: &Kind| matches!(kind, Kind::Call(..) | Kind::Unsupported(_));
        // In its own right, an outermost block is a loop.
        (leaves && self.depth > 1 && inner().any(calls) && !inner().any(jumps)).then_some(last)
    }

    /// Whether the `match` is a `?` on a `Result`, or does as much.
    pub(super) fn is_attempt(&self, subject: &Expr, arms: &[Arm]) -> bool {
        matches!(arms, [_, last] if matches!(*last.body.kind, Kind::Panic))
            && self.program.is_result(&self.solved(&subject.ty))
    }

    /// Whether it makes an error that a `?` is waiting for. A mere number may be an answer, as a binary search's is.
    pub(super) fn is_passed_up(&self, value: &Expr) -> bool {
        self.attempts > 0 && matches!(*value.kind, Kind::Variant(1, _)) && {
            let ty = self.solved(&value.ty);
            self.program.is_result(&ty) && ty.arguments[1].scalar().is_none()
        }
    }
}
