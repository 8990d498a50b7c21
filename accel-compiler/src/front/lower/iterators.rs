//! Iterators as sequences with a length and a `k`th item, so that any chain is one counted loop.

use super::values::Run;
use super::{Flow, Lower, Place, Val};
use crate::front::tree::{Adapter, Expr, advice};
use crate::front::types::Head;
use crate::ir::{Binary, Compare, Fault, Scalar, Value};
use std::rc::Rc;

#[derive(Debug, PartialEq)]
pub enum Iter {
    Range {
        start: Option<Value>,
        end: Option<Value>,
        inclusive: bool,
    },
    /// References to the elements.
    Elements(Run),
    Chunks {
        run: Run,
        size: Value,
        exact: bool,
    },
    Windows(Run, Value),
    Zip(Rc<Iter>, Rc<Iter>),
    Enumerate(Rc<Iter>),
    /// With its length.
    Rev(Rc<Iter>, Value),
    StepBy(Rc<Iter>, Value),
    Skip(Rc<Iter>, Value),
    Take(Rc<Iter>, Value),
    Copied(Rc<Iter>),
}

impl Lower<'_> {
    pub(super) fn adapter(&mut self, adapter: Adapter, arguments: &[Expr]) -> Flow<Iter> {
        if adapter == Adapter::Iterate {
            return self.elements(&arguments[0]);
        }
        let arguments = self.exprs(arguments)?;
        if let Adapter::Chunks | Adapter::ChunksExact | Adapter::Windows | Adapter::StepBy = adapter
        {
            let is_zero = self.equals(self.as_scalar(&arguments[1])?, 0);
            self.forbid(is_zero, Fault::Argument)?;
        }
        Ok(match (adapter, &*arguments) {
            (Adapter::Windows, &[Val::Ref(ref place), Val::Scalar(size)]) => {
                Iter::Windows(self.run(place)?, size)
            }
            (_, &[Val::Ref(ref place), Val::Scalar(size)]) => {
                Iter::Chunks { run: self.run(place)?, size, exact: adapter == Adapter::ChunksExact }
            }
            (Adapter::Zip, [Val::Iter(a), Val::Iter(b)]) => Iter::Zip(a.clone(), b.clone()),
            (Adapter::Enumerate, [Val::Iter(source)]) => Iter::Enumerate(source.clone()),
            (Adapter::Copied, [Val::Iter(source)]) => Iter::Copied(source.clone()),
            (Adapter::Rev, [Val::Iter(source)]) => match self.length(source)? {
                Some(length) => Iter::Rev(source.clone(), length),
                None => return self.misread(),
            },
            (Adapter::StepBy, [Val::Iter(source), Val::Scalar(n)]) => {
                Iter::StepBy(source.clone(), *n)
            }
            (Adapter::Skip, [Val::Iter(source), Val::Scalar(n)]) => Iter::Skip(source.clone(), *n),
            (Adapter::Take, [Val::Iter(source), Val::Scalar(n)]) => Iter::Take(source.clone(), *n),
            _ => return self.misread(),
        })
    }

    fn elements(&mut self, source: &Expr) -> Flow<Iter> {
        if let Head::Ref { .. } = self.solved(&source.ty).head {
            let Val::Ref(place) = self.expr(source)? else { return self.misread() };
            return Ok(Iter::Elements(self.run(&place)?));
        }
        let run = match self.place(source)? {
            // Only the user's own arrays may be too long to copy.
            outer @ Place::Outer(..) => {
                let run = self.run(&outer)?;
                self.copied.extend(run.layout.arrays());
                run
            }
            local => {
                let copy = self.read(&local)?;
                self.run(&Place::Value(copy))?
            }
        };
        Ok(Iter::Copied(Iter::Elements(run).into()))
    }

    /// `a.saturating_sub(b)`, for any integer type, as the unsigned type of its width.
    fn excess(&mut self, a: Value, b: Value) -> Value {
        let greater = self.ir.binary(Binary::Max, a, b);
        let difference = self.ir.binary(Binary::Sub, greater, b);
        self.ir.cast(difference, self.ir.ty(a).unsigned())
    }

    /// `None` for an endless iterator.
    pub(super) fn length(&mut self, iter: &Iter) -> Flow<Option<Value>> {
        Ok(match *iter {
            Iter::Range { start: None, .. } => return self.misread(),
            Iter::Range { end: None, .. } => None,
            Iter::Range { start: Some(start), end: Some(end), inclusive } => {
                Some(self.range_length(start, end, inclusive)?)
            }
            Iter::Elements(ref run) => Some(run.length),
            Iter::Chunks { ref run, size, exact: true } => {
                Some(self.ir.binary(Binary::Div, run.length, size))
            }
            Iter::Chunks { ref run, size, .. } => Some(self.divide_up(run.length, size)),
            Iter::Windows(ref run, size) => {
                let overlap = self.with_small(Binary::Sub, size, 1);
                Some(self.excess(run.length, overlap))
            }
            Iter::Zip(ref a, ref b) => match (self.length(a)?, self.length(b)?) {
                (Some(a), Some(b)) => Some(self.ir.binary(Binary::Min, a, b)),
                (a, b) => a.or(b),
            },
            Iter::Enumerate(ref source) | Iter::Copied(ref source) => self.length(source)?,
            Iter::Rev(_, length) => Some(length),
            Iter::StepBy(ref source, step) => self.length(source)?.map(|n| self.divide_up(n, step)),
            Iter::Skip(ref source, count) => self.length(source)?.map(|n| self.excess(n, count)),
            Iter::Take(ref source, count) => {
                Some(self.length(source)?.map_or(count, |n| self.ir.binary(Binary::Min, n, count)))
            }
        })
    }

    fn range_length(&mut self, start: Value, end: Value, inclusive: bool) -> Flow<Value> {
        if !self.same_type(start, end)?.is_integer() {
            return self.obstacle("it counts in something other than integers", advice::PLAIN_LOOP);
        }
        let span = self.excess(end, start);
        let span = self.ir.cast(span, Scalar::Usize);
        if !inclusive {
            return Ok(span);
        }
        let has_end = self.ir.compare(Compare::LessEqual, start, end);
        let has_end = self.ir.cast(has_end, Scalar::Usize);
        self.sum_in_doubt(span, has_end)
    }

    /// A sum that `std` need not compute, and so survives if it overflows.
    fn sum_in_doubt(&mut self, a: Value, b: Value) -> Flow<Value> {
        let overflows = self.ir.overflows(Binary::Add, a, b);
        self.forbid(overflows, Fault::Doubt)?;
        Ok(self.ir.binary(Binary::Add, a, b))
    }

    /// The item at a position below the length.
    pub(super) fn item(&mut self, iter: &Iter, k: Value) -> Flow<Val> {
        let (source, position) = match *iter {
            Iter::Range { start: Some(start), end, .. } => return self.counted(start, end, k),
            Iter::Range { .. } => return self.misread(),
            Iter::Elements(ref run) => return Ok(Val::Ref(self.element(run, k, None).into())),
            Iter::Chunks { ref run, size, exact } => {
                let start = self.ir.binary(Binary::Mul, k, size);
                let rest = self.ir.binary(Binary::Sub, run.length, start);
                let length = if exact { size } else { self.ir.binary(Binary::Min, size, rest) };
                return Ok(Val::Ref(self.part_of(run, start, length).into()));
            }
            Iter::Windows(ref run, size) => return Ok(Val::Ref(self.part_of(run, k, size).into())),
            Iter::Zip(ref a, ref b) => return Ok(Val::pair(self.item(a, k)?, self.item(b, k)?)),
            Iter::Enumerate(ref source) => {
                return Ok(Val::pair(Val::Scalar(k), self.item(source, k)?));
            }
            Iter::Copied(ref source) => {
                let Val::Ref(place) = self.item(source, k)? else { return self.misread() };
                return self.read(&place);
            }
            Iter::Rev(ref source, length) => {
                let last = self.with_small(Binary::Sub, length, 1);
                (source, self.ir.binary(Binary::Sub, last, k))
            }
            Iter::StepBy(ref source, step) => (source, self.ir.binary(Binary::Mul, k, step)),
            Iter::Skip(ref source, count) => (source, self.ir.binary(Binary::Add, k, count)),
            Iter::Take(ref source, _) => (source, k),
        };
        self.item(source, position)
    }

    fn counted(&mut self, start: Value, end: Option<Value>, k: Value) -> Flow<Val> {
        let ty = self.ir.ty(start);
        if !ty.is_integer() {
            return self.misread();
        }
        if end.is_none() {
            // An open range may overflow two steps beyond the last item that is used.
            let greatest = self.ir.integer(ty, ty.greatest() - 2);
            let room = self.excess(greatest, start);
            let room = self.ir.cast(room, Scalar::Usize);
            let has_room = self.ir.compare(Compare::Less, k, room);
            self.check(has_room, Fault::Doubt)?;
        }
        let steps = self.ir.cast(k, ty);
        Ok(Val::Scalar(self.ir.binary(Binary::Add, start, steps)))
    }
}
