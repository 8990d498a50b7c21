//! Helpers and constants of the crate, inlined, and the functions of `std`.

use super::{Callee, Flow, Frame, Lower, Place, Stop, Val};
use crate::diagnostic::{Obstacle, advice};
use crate::front::source::Truth;
use crate::front::tree::{Builtin, Expr, Instance, Named, Pattern};
use crate::front::types::{Head, Table, Ty};
use crate::ir::capture::{Assumption, Path, Root};
use crate::ir::{Op, Stmt};
use crate::location::snippet;
use std::rc::Rc;

impl Lower<'_> {
    /// The path, if it means the same where generated code stands.
    fn nameable<'n>(&self, named: &'n Named) -> Option<&'n syn::ExprPath> {
        named.path.as_ref().filter(|_| Some(named.scope) == self.scope)
    }

    fn believe(&mut self, assumption: Assumption) {
        if !self.captures.assumptions.contains(&assumption) {
            self.captures.assumptions.push(assumption);
        }
    }

    /// The loop is about to drop a value. Where the source leaves a guard, rustc settles it.
    pub(super) fn rule_out_destructor(&mut self, ty: &Ty) -> Flow<()> {
        let truth = self.program.destructor(ty);
        match truth {
            Truth::True => Err(self.destructor(ty)),
            _ if self.believe_no_destructor(ty) || truth == Truth::False => Ok(()),
            _ if let Head::Variant(..) = ty.head => {
                let parts = self.program.parts(ty).unwrap_or_default();
                parts.iter().try_for_each(|part| self.rule_out_destructor(part))
            }
            _ if ty.item().is_none() => {
                ty.arguments.iter().try_for_each(|it| self.rule_out_destructor(it))
            }
            _ => Err(self.destructor(ty)),
        }
    }

    /// False if generated code cannot ask.
    fn believe_no_destructor(&mut self, ty: &Ty) -> bool {
        let (program, krate) = (self.program, &self.program.krate);
        let (Head::Struct(item) | Head::Enum(item)) = ty.head else { return false };
        let can_ask = ty.arguments.is_empty()
            && !krate.is_model(item.scope)
            && !krate.derives(item, "Copy")
            && program.is_plain_data(ty);
        let path = self.scope.filter(|_| can_ask).and_then(|scope| krate.path_to(item, scope));
        let path = path.and_then(|path| syn::parse_str(&path).ok());
        path.map(|path| self.believe(Assumption::NoDestructor(path))).is_some()
    }

    /// The function or const that runs, now that the types are known.
    fn resolved(&self, instance: &Instance) -> Result<Instance, String> {
        let arguments = instance.arguments.iter().map(|ty| self.solved(ty).closed()).collect();
        self.program.implementation(
            Instance { item: instance.item, arguments },
            self.scope.unwrap_or(instance.item.scope),
        )
    }

    pub(super) fn call(
        &mut self,
        instance: &Instance,
        named: &Named,
        arguments: &[Expr],
        call: &Expr,
    ) -> Flow<Val> {
        let (arguments, program) = (self.exprs(arguments)?, self.program);
        let krate = &program.krate;
        self.go_to(&call.at);
        let path = self.nameable(named).filter(|_| instance.arguments.is_empty());
        if let Some((path, full)) = path.zip(krate.item_path(instance.item)) {
            self.believe(Assumption::Function(path.clone(), full));
        }
        let instance =
            self.resolved(instance).or_else(|why| self.obstacle(why, advice::PLAIN_HELPER))?;
        if krate.is_model(instance.item.scope)
            && krate.has_attribute(instance.item, "intrinsic", "intrinsic")
            && let Some(val) =
                self.intrinsic(&krate.name(instance.item), &arguments, &self.solved(&call.ty))?
        {
            return Ok(val);
        }
        self.inline_faithfully(&instance, arguments)
    }

    /// Calls a method that takes only `&self`.
    pub(super) fn call_method(&mut self, ty: &Ty, name: &str, receiver: Val) -> Flow<Val> {
        let (mut table, Some(item)) = (Table::beyond(ty), ty.item()) else { return self.misread() };
        let found = self.program.inherent(ty, name, item.scope, &mut table).found();
        let Some(mut method) = found.map(|member| member.instance) else {
            return self.misread();
        };
        method.arguments.iter_mut().for_each(|ty| *ty = table.solved(ty).closed());
        self.inline(&method, vec![receiver])
    }

    pub(super) fn inline(&mut self, instance: &Instance, arguments: Vec<Val>) -> Flow<Val> {
        let (name, at) = (self.program.krate.name(instance.item), self.at.clone());
        let body =
            self.program.body(instance).or_else(|why| self.obstacle(why, advice::PLAIN_HELPER))?;
        let mut frames = self.callers.iter().chain(Some(&self.frame));
        if !body.is_model && frames.any(|frame| frame.instance.as_ref() == Some(instance)) {
            return self.obstacle(format!("`{name}` is recursive"), "write it as a loop");
        }
        let frame = Frame { instance: Some(instance.clone()), ..Frame::new(Rc::clone(&body)) };
        let start =
            (self.is_between_loops() && !body.is_model).then(|| self.ir.current_block().len());
        let mut result =
            self.in_frame(frame, &body.parameters, arguments, &body.value, body.has_return);
        if let Some((start, callees)) = start.zip(self.callees.as_mut()) {
            let has_loops = self.ir.current_block().iter().skip(start).any(Stmt::is_loop);
            callees.push(Callee { item: instance.item, has_loops });
        }
        if let Err(Stop::Obstacle(obstacle)) = &mut result
            && !body.is_model
        {
            self.find_line(obstacle, instance, &body.value);
            obstacle.calls.push((name, at));
        }
        result
    }

    /// A helper's tokens have no lines, so we look for the first thing that the verdict quotes.
    fn find_line(&self, obstacle: &mut Obstacle, helper: &Instance, body: &Expr) {
        let (at, quoted) = match obstacle.calls.last_mut() {
            Some((name, at)) => (at, Some(&**name)),
            None => (&mut obstacle.at, obstacle.cause.split('`').nth(1)),
        };
        let found = quoted.filter(|_| *at == body.at).and_then(|text| {
            self.program.krate.find_text(helper.item, text.trim_end_matches("()"))
        });
        *at = found.unwrap_or(at.clone());
    }

    pub(super) fn in_frame(
        &mut self,
        frame: Frame,
        parameters: &[Pattern],
        arguments: Vec<Val>,
        body: &Expr,
        has_return: bool,
    ) -> Flow<Val> {
        let at = self.at.clone();
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        let bound = parameters
            .iter()
            .zip(arguments)
            .try_for_each(|(pattern, val)| self.bind(pattern, &Place::Value(val)));
        let result = bound
            .and_then(|()| if has_return { self.labelled(None, body) } else { self.expr(body) });
        (self.frame, self.at) = (self.callers.pop().expect("pushed above"), at);
        result
    }

    pub(super) fn constant(
        &mut self,
        item: Option<&Instance>,
        named: &Named,
        ty: &Ty,
    ) -> Flow<Place> {
        let path = self.nameable(named);
        if let Some(val) = item.and_then(|item| self.value_of(self.resolved(item).ok()?)) {
            if let (Some(path), &Val::Scalar(value)) = (path, &val)
                && let Some(constant) = self.ir.nest.constant(value)
            {
                self.believe(Assumption::Constant(path.clone(), constant));
            }
            return Ok(Place::Value(val));
        }
        if let Some(path) = path {
            return Ok(Place::Outer(Path::new(Root::Constant(path.clone())), self.solved(ty)));
        }
        let name = item.map(|item| self.program.krate.name(item.item));
        let name = name.or(named.path.as_ref().map(snippet)).unwrap_or("a constant".to_owned());
        let advice = "copy it to a variable before the loop, and pass that on";
        self.obstacle(format!("accel cannot work out the value of `{name}`"), advice)
    }

    fn value_of(&mut self, item: Instance) -> Option<Val> {
        if let Some(known) = self.constants.get(&item) {
            return known.clone();
        }
        self.ir.open();
        let val = self.inline(&item, Vec::new()).ok().filter(|val| val.is_constant(&self.ir.nest));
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
        if builtin == Builtin::Iterate {
            return Ok(Val::Iter(self.elements(&arguments[0])?.into()));
        }
        if builtin == Builtin::Next {
            return self.next(&arguments[0]);
        }
        let arguments = self.exprs(arguments)?;
        self.go_to(&call.at);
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
            (Builtin::Length, [Val::Ref(sequence)]) => self.length_of(sequence),
            (Builtin::Some, [payload]) => Ok(Val::pair(Val::Scalar(yes), payload.clone())),
            (Builtin::None, []) => Ok(Val::pair(Val::Scalar(no), Val::Absent)),
            _ => self.misread(),
        }
    }

    pub(super) fn swap(&mut self, a: &Place, b: &Place) -> Flow<Val> {
        if let (Place::Value(_), Place::Run(one), Place::Run(other)) = (a, a.unmoved(), b.unmoved())
        {
            return self.swap_runs([one, other]).map(|()| Val::unit());
        }
        let (old_a, old_b) = (self.read(a)?, self.read(b)?);
        self.write(a, &old_b)?;
        self.write(b, &old_a).map(|()| Val::unit())
    }
}
