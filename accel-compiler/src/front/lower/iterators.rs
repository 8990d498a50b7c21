//! Iterators as sequences with a length and a `k`th item, so that any chain is one counted loop.

use super::branches::is_pure;
use super::values::Iter;
use super::{Flow, Lower, Place, Val, ignoring_divergence};
use crate::diagnostic::advice;
use crate::front::tree::Expr;
use crate::front::types::Head;
use crate::ir::{Binary, Compare, Fault, Scalar, Stmt, Value, statements};
use std::rc::Rc;

const ONE_LOOP: &str = "consume it in one loop or one chain";

impl Lower<'_> {
    /// `None` if the source is to be gone through item by item.
    pub(super) fn adapter(&mut self, name: &str, arguments: &[Val]) -> Flow<Option<Iter>> {
        let has_positions = arguments
            .iter()
            .all(|argument| !matches!(argument, Val::Iter(source) if !source.has_positions()));
        if let ("chunks" | "chunks_exact" | "windows" | "step_by", &[_, Val::Scalar(size)]) =
            (name, arguments)
        {
            let is_zero = self.equals(size, 0);
            self.forbid(is_zero, Fault::Argument)?;
        }
        Ok(Some(match (name, arguments) {
            ("zip_iter" | "rev", _) if !has_positions => {
                return self.obstacle(
                    "`zip` or `rev` follows `filter` or the like",
                    "put it earlier in the chain",
                );
            }
            _ if !has_positions => return Ok(None),
            ("windows", &[Val::Ref(ref place), Val::Scalar(size)]) => {
                Iter::Windows(self.run(place)?, size)
            }
            (_, &[Val::Ref(ref place), Val::Scalar(size)]) => {
                Iter::Chunks { run: self.run(place)?, size, exact: name == "chunks_exact" }
            }
            ("zip_iter", [Val::Iter(a), Val::Iter(b)]) => self.zip(a, b)?,
            ("enumerate", [Val::Iter(source)]) => Iter::Enumerate(source.clone()),
            ("map", [Val::Iter(source), f]) => Iter::Map(source.clone(), f.clone()),
            ("rev", [Val::Iter(source)]) if self.cuts_off_work(source)? => {
                let cause = "`rev` would make and drop the items that `take` or `zip` leaves out";
                return self.obstacle(cause, "put the `map` after the `rev`");
            }
            ("rev", [Val::Iter(source)]) if let Some(length) = self.length(source)? => {
                Iter::Rev(source.clone(), length)
            }
            // `std` makes the items that these pass over.
            ("step_by" | "skip", [Val::Iter(source), _]) if !self.is_inert(source)? => {
                return Ok(None);
            }
            ("step_by", [Val::Iter(source), Val::Scalar(n)]) => Iter::StepBy(source.clone(), *n),
            ("skip", [Val::Iter(source), Val::Scalar(n)]) => Iter::Skip(source.clone(), *n),
            ("take", [Val::Iter(source), Val::Scalar(n)]) => Iter::Take(source.clone(), *n),
            _ => return self.misread(),
        }))
    }

    fn zip(&mut self, a: &Rc<Iter>, b: &Rc<Iter>) -> Flow<Iter> {
        // `std` may make one more item of the first, to find that the second has ended.
        if !self.is_inert(a)?
            && let Some(limit) = self.length(b)?
        {
            let Some(length) = self.length(a)? else { return self.misread() };
            let ends_first = self.ir.compare(Compare::LessEqual, length, limit);
            self.check(ends_first, Fault::Guard)?;
        }
        Ok(Iter::Zip(a.clone(), b.clone()))
    }

    fn cuts_off_work(&mut self, iter: &Iter) -> Flow<bool> {
        match iter {
            Iter::Take(..) | Iter::Zip(..) => Ok(!self.is_inert(iter)?),
            Iter::Map(source, _)
            | Iter::Enumerate(source)
            | Iter::Copied(source)
            | Iter::Rev(source, _)
            | Iter::StepBy(source, _)
            | Iter::Skip(source, _) => self.cuts_off_work(source),
            _ => Ok(false),
        }
    }

    /// Whether making an item can neither panic nor change anything.
    pub(super) fn is_inert(&mut self, iter: &Iter) -> Flow<bool> {
        match iter {
            Iter::Map(..) | Iter::Generated(_) => {}
            Iter::Zip(a, b) => return Ok(self.is_inert(a)? && self.is_inert(b)?),
            Iter::Enumerate(source)
            | Iter::Copied(source)
            | Iter::Rev(source, _)
            | Iter::StepBy(source, _)
            | Iter::Skip(source, _)
            | Iter::Take(source, _) => return self.is_inert(source),
            _ => return Ok(true),
        }
        let before = (self.outputs.added.clone(), self.outputs.loose, self.ir.effects);
        let older_variables = self.ir.nest.variables.len();
        self.ir.open();
        let position = self.ir.variable("position", Scalar::Usize, self.at.clone());
        let position = self.ir.read(position);
        let item = self.item(iter, position);
        let block = self.ir.close();
        (self.outputs.added, self.outputs.loose, self.ir.effects) = before;
        let has_checks =
            statements(&block).into_iter().any(|statement| matches!(statement, Stmt::Check(..)));
        Ok(ignoring_divergence(item)?.is_some() && !has_checks && is_pure(&block, older_variables))
    }

    pub(super) fn elements(&mut self, source: &Expr) -> Flow<Iter> {
        if let Head::Ref { .. } = self.solved(&source.ty).head {
            let Val::Ref(place) = self.expr(source)? else { return self.misread() };
            return Ok(Iter::Elements(self.run(&place)?));
        }
        let run = match self.place(source)? {
            // Only the user's own arrays may be too long to copy.
            Place::Outer(path, ty) if ty.head == Head::Array => {
                self.copied.push(path.clone());
                self.outer_run(&path, &ty)?
            }
            other => {
                let copy = self.read(&other)?;
                self.run(&Place::Value(copy))?
            }
        };
        Ok(Iter::Copied(Iter::Elements(run).into()))
    }

    pub(super) fn stepped(&mut self, name: &str, iter: &Rc<Iter>) -> Flow<Place> {
        if !iter.has_positions() {
            let cause = format!("the iterator `{name}` is `mut`, and follows `filter` or the like");
            return self.obstacle(cause, ONE_LOOP);
        }
        let (steps, none) = (self.ir.variable(name, Scalar::Usize, self.at.clone()), self.size(0));
        self.ir.assign(steps, none);
        Ok(Place::Stepped(Rc::clone(iter), steps))
    }

    /// It counts the steps beyond the end too, so that they make an induction variable.
    pub(super) fn next(&mut self, iterator: &Expr) -> Flow<Val> {
        let Place::Stepped(iter, steps) = self.place(iterator)? else {
            return self.lent_iterator();
        };
        let (length, position) = (self.length(&iter)?, self.ir.read(steps));
        let is_some = match length {
            Some(length) => self.ir.compare(Compare::Less, position, length),
            None => self.ir.constant(true.into()),
        };
        let next = self.with_small(Binary::Add, position, 1);
        self.ir.assign(steps, next);
        let item =
            self.branch(is_some, |lower| lower.item(&iter, position), |_| Ok(Val::Absent))?;
        Ok(Val::pair(Val::Scalar(is_some), item))
    }

    pub(super) fn lent_iterator<T>(&self) -> Flow<T> {
        self.obstacle("it steps an iterator that is lent, or that other statements use", ONE_LOOP)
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
            Iter::Generated(_) => {
                return self
                    .obstacle("it needs the length of a filtered iterator", advice::PLAIN_LOOP);
            }
            Iter::Enumerate(ref source) | Iter::Copied(ref source) | Iter::Map(ref source, _) => {
                self.length(source)?
            }
            Iter::Rev(_, length) => Some(length),
            Iter::StepBy(ref source, step) => self.length(source)?.map(|n| self.divide_up(n, step)),
            Iter::Skip(ref source, count) => self.length(source)?.map(|n| self.excess(n, count)),
            Iter::Take(ref source, count) => {
                Some(self.length(source)?.map_or(count, |n| self.ir.binary(Binary::Min, n, count)))
            }
        })
    }

    pub(super) fn range_length(
        &mut self,
        start: Value,
        end: Value,
        inclusive: bool,
    ) -> Flow<Value> {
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
        self.forbid(overflows, Fault::Guard)?;
        Ok(self.ir.binary(Binary::Add, a, b))
    }

    /// The item at a position below the length.
    pub(super) fn item(&mut self, iter: &Iter, k: Value) -> Flow<Val> {
        let (source, position) = match *iter {
            Iter::Range { start: Some(start), end, .. } => return self.counted(start, end, k),
            Iter::Range { .. } | Iter::Generated(_) => return self.misread(),
            Iter::Map(ref source, ref f) => {
                let item = self.item(source, k)?;
                return self.invoke(f, vec![item]);
            }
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
            Iter::StepBy(ref source, step) => (source, self.ir.exactly(Binary::Mul, k, step)),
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
            self.check(has_room, Fault::Guard)?;
        }
        let steps = self.ir.cast(k, ty);
        Ok(Val::Scalar(self.ir.exactly(Binary::Add, start, steps)))
    }
}
