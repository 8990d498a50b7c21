//! Helpers and constants of the crate, inlined, and the functions of `std`.

use super::{Flow, Frame, Lower, Place, Stop, Val};
use crate::front::capture::{Belief, Path, Root};
use crate::front::source::ItemId;
use crate::front::tree::{Builtin, Expr, Named, advice};
use crate::front::types::Ty;
use crate::ir::{Fault, Op, Scalar};
use crate::location::{Location, snippet};
use std::rc::Rc;

/// Lowering recurses on the compiler's stack.
const DEEPEST_CALL: usize = 24;

impl Lower<'_> {
    /// The path, if it means the same where generated code stands.
    fn nameable<'n>(&self, named: &'n Named) -> Option<&'n syn::ExprPath> {
        named.path.as_ref().filter(|_| Some(named.scope) == self.scope)
    }

    fn believe(&mut self, belief: Belief) {
        if !self.captures.beliefs.contains(&belief) {
            self.captures.beliefs.push(belief);
        }
    }

    pub(super) fn call(
        &mut self,
        item: ItemId,
        named: &Named,
        arguments: &[Expr],
        at: &Location,
    ) -> Flow<Val> {
        let arguments = self.exprs(arguments)?;
        self.at = at.clone();
        if let Some((path, full)) = self.nameable(named).zip(self.program.krate.item_path(item)) {
            self.believe(Belief::Function(path.clone(), full));
        }
        self.inline(item, arguments)
    }

    fn inline(&mut self, item: ItemId, arguments: Vec<Val>) -> Flow<Val> {
        let (name, at) = (self.program.krate.name(item), self.at.clone());
        if self.calls.contains(&item) {
            return self.obstacle(format!("`{name}` is recursive"), "write it as a loop");
        }
        if self.calls.len() == DEEPEST_CALL {
            let cause = format!("helpers nest over {DEEPEST_CALL} deep");
            return self.obstacle(cause, advice::PLAIN_HELPER);
        }
        let body =
            self.program.body(item).or_else(|why| self.obstacle(why, advice::PLAIN_HELPER))?;
        let caller = std::mem::replace(&mut self.frame, Frame::new(Rc::clone(&body)));
        self.calls.push(item);
        let mut parameters = body.parameters.iter().zip(arguments);
        let mut result = parameters
            .try_for_each(|(pattern, val)| self.bind(pattern, &Place::Value(val)))
            .and_then(|()| match body.has_return {
                true => self.labelled(None, &body.value),
                false => self.expr(&body.value),
            });
        self.calls.pop();
        self.frame = caller;
        if let Err(Stop::Obstacle(obstacle)) = &mut result {
            obstacle.calls.push((name, at.clone()));
        }
        self.at = at;
        result
    }

    pub(super) fn constant(&mut self, item: Option<ItemId>, named: &Named, ty: &Ty) -> Flow<Place> {
        let path = self.nameable(named);
        if let Some(val) = item.and_then(|item| self.value_of(item)) {
            if let (Some(path), &Val::Scalar(value)) = (path, &val)
                && let Some(constant) = self.ir.nest.constant(value)
            {
                self.believe(Belief::Constant(path.clone(), constant));
            }
            return Ok(Place::Value(val));
        }
        if let Some(path) = path {
            return Ok(Place::Outer(Path::new(Root::Constant(path.clone())), self.solved(ty)));
        }
        let name = item.map(|item| self.program.krate.name(item));
        let name = name.or(named.path.as_ref().map(snippet)).unwrap_or("a constant".to_owned());
        let advice = "copy it to a variable before the loop, and pass that on";
        self.obstacle(format!("accel cannot work out the value of `{name}`"), advice)
    }

    fn value_of(&mut self, item: ItemId) -> Option<Val> {
        if let Some(known) = self.constants.get(&item) {
            return known.clone();
        }
        self.ir.open();
        let val = self.inline(item, Vec::new()).ok().filter(|val| val.is_constant(&self.ir.nest));
        self.ir.close();
        self.constants.insert(item, val.clone());
        val
    }

    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        arguments: &[Expr],
        call: &Expr,
    ) -> Flow<Val> {
        if let Builtin::Adapter(adapter) = builtin {
            return Ok(Val::Iter(self.adapter(adapter, arguments)?.into()));
        }
        let arguments = self.exprs(arguments)?;
        self.at = call.at.clone();
        let (yes, no) = (self.ir.constant(true.into()), self.ir.constant(false.into()));
        match (builtin, &*arguments) {
            (Builtin::Numeric(method), _) => {
                let values: Vec<_> =
                    arguments.iter().map(|a| self.as_scalar(a)).collect::<Flow<_>>()?;
                self.numeric(method, &values)
            }
            (Builtin::FromBits, &[Val::Scalar(bits)]) => {
                let ty = self.scalar_type(call)?;
                if self.ir.ty(bits) != ty.unsigned() {
                    return self.misread();
                }
                Ok(Val::Scalar(self.ir.op(Op::Bitcast(bits), ty)))
            }
            (Builtin::Swap, [Val::Ref(a), Val::Ref(b)]) => self.swap(a, b),
            (Builtin::SwapElements, [Val::Ref(sequence), Val::Scalar(a), Val::Scalar(b)]) => {
                let (a, b) = (self.index(sequence, *a, None)?, self.index(sequence, *b, None)?);
                self.swap(&a, &b)
            }
            (Builtin::Length, [Val::Ref(sequence)]) => Ok(Val::Scalar(self.run(sequence)?.length)),
            (Builtin::IsEmpty, [Val::Ref(sequence)]) => {
                let length = self.run(sequence)?.length;
                Ok(Val::Scalar(self.equals(length, 0)))
            }
            (Builtin::Some, [payload]) => Ok(Val::pair(Val::Scalar(yes), payload.clone())),
            (Builtin::None, []) => Ok(Val::pair(Val::Scalar(no), Val::Absent)),
            (_, [Val::Record(option), rest @ ..]) => self.option_method(builtin, option, rest),
            _ => self.misread(),
        }
    }

    fn option_method(&mut self, method: Builtin, option: &[Val], rest: &[Val]) -> Flow<Val> {
        let &[Val::Scalar(is_some), ref payload] = option else { return self.misread() };
        match (method, rest) {
            _ if self.ir.ty(is_some) != Scalar::Bool => self.misread(),
            (Builtin::IsSome, []) => Ok(Val::Scalar(is_some)),
            (Builtin::IsNone, []) => Ok(Val::Scalar(self.ir.not(is_some))),
            (Builtin::Unwrap, []) => self.check(is_some, Fault::Argument).map(|()| payload.clone()),
            (Builtin::UnwrapOr, [default]) => {
                self.branch(is_some, |_| Ok(payload.clone()), |_| Ok(default.clone()))
            }
            _ => self.misread(),
        }
    }

    fn swap(&mut self, a: &Place, b: &Place) -> Flow<Val> {
        let (old_a, old_b) = (self.read(a)?, self.read(b)?);
        self.write(a, &old_b)?;
        self.write(b, &old_a).map(|()| Val::unit())
    }
}
