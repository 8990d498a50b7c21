//! Specialises a nest for what is known when each of its iterations begins, and leaves out the arms that cannot run.

use super::forward::{Forward, Hook};
use crate::ir::prelude::*;

/// A flag, with the truth that each iteration finds.
struct Start(Option<(VarId, bool)>);

/// The nest whose iterations all begin with the flag as `truth`.
pub fn assuming(nest: &Nest, flag: VarId, truth: bool) -> Nest {
    specialised(nest, Start(Some((flag, truth))), [])
}

/// The nest for the iterations whose counter is above the point, or else below it.
pub fn beside(nest: &Nest, point: Value, is_after: bool) -> Nest {
    let index = nest.outermost().0.index;
    let [low, high] = if is_after { [point, index] } else { [index, point] };
    let answers = nest.body.lets().filter_map(|value| match *nest.op(value) {
        Op::Compare(op, a, b) if [a, b] == [low, high] => Some((value, op != Equal)),
        Op::Compare(_, a, b) if [a, b] == [high, low] => Some((value, false)),
        _ => None,
    });
    specialised(nest, Start(None), answers)
}

fn specialised(
    nest: &Nest,
    mut start: Start,
    answers: impl IntoIterator<Item = (Value, bool)>,
) -> Nest {
    let captures = Default::default();
    let mut copy = Forward::new(nest, &captures);
    copy.answers.extend(answers);
    copy.block(&nest.body, &mut start);
    copy.ir.into_nest()
}

impl Hook for Start {
    fn statement(&mut self, copy: &mut Forward, statement: &Stmt) -> bool {
        let is_first =
            copy.nest.outermost().0.body.first().is_some_and(|it| std::ptr::eq(it, statement));
        if let Some((flag, truth)) = self.0.filter(|_| is_first) {
            copy.known.insert(flag, copy.ir.value(truth));
        }
        false
    }
}
