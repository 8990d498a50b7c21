//! A `while` that counts, as a `for` over a range.

use super::values::{Consumer, Iter};
use super::{Flow, Lower, Place, Val};
use crate::front::tree::CountedLoop;
use crate::ir::{Binary, Compare, Fault, Value};
use std::rc::Rc;

impl Lower<'_> {
    pub(super) fn counted_loop(&mut self, each: &Rc<CountedLoop>) -> Flow<()> {
        let (at, counter) = (self.at.clone(), self.place(&each.counter)?);
        let start = match &counter {
            // Before the outermost loop, nothing has assigned it.
            Place::Outer(path, ty)
                if let Some(ty) = ty.scalar()
                    && self.ir.innermost_loop().is_none() =>
            {
                self.input(path, ty)
            }
            _ => self.read(&counter).and_then(|start| self.as_scalar(&start))?,
        };
        let end = self.scalar(&each.end)?;
        let (ty, step) = (self.same_type(start, end)?, i128::from(each.step));
        // The last step may overflow, where a range would simply end.
        let overshoot = step - i128::from(!each.inclusive);
        if overshoot > 0 {
            let greatest = self.ir.integer(ty, ty.greatest() - overshoot);
            let has_room = self.ir.compare(Compare::LessEqual, end, greatest);
            self.check(has_room, Fault::Guard)?;
        }
        let mut items =
            Iter::Range { start: Some(start), end: Some(end), inclusive: each.inclusive };
        if step > 1 {
            items = Iter::StepBy(items.into(), self.size(each.step.into()));
        }
        let Some(trips) = self.length(&items)? else { return self.misread() };
        self.at = at;
        self.consume(&items, Consumer::Counted(Rc::clone(each), end))?;
        let (trips, step) = (self.ir.cast(trips, ty), self.ir.integer(ty, step));
        let distance = self.ir.binary(Binary::Mul, trips, step);
        let last = self.ir.binary(Binary::Add, start, distance);
        self.write(&counter, &Val::Scalar(last))
    }

    pub(super) fn counted_iteration(
        &mut self,
        each: &CountedLoop,
        index: &Val,
        end: Value,
    ) -> Flow<()> {
        self.bind(&each.index, &Place::Value(index.clone()))?;
        self.expr(&each.body)?;
        let again = self.scalar(&each.end)?;
        if again == end {
            return Ok(());
        }
        let is_same = self.ir.compare(Compare::Equal, again, end);
        self.check(is_same, Fault::Guard)
    }
}
