//! The scalars that the loop uses from outside, which become the kernel's inputs.

use super::{Flow, Lower, Place, Stop, Val};
use crate::diagnostic::{Obstacle, advice};
use crate::front::tree::{Expr, Marked};
use crate::front::types::{Head, Ty};
use crate::ir::capture::{BindingId, Path, Pointer, Root, Step};
use crate::ir::{Home, Input, InputId, Op, Scalar, Value, VarId, Variable};
use crate::location::NodeId;

impl Lower<'_> {
    pub(super) fn unusable<T>(&self, path: &Path, ty: &Ty) -> Flow<T> {
        let (name, described) = (path.name(&self.host), self.program.describe(ty));
        if ty.has_variable_from(0) {
            return self.obstacle(format!("the type of `{name}` is unknown"), advice::ANNOTATE);
        }
        let verb = if path.steps.last().is_some_and(Step::is_sequence) { "holds" } else { "is a" };
        self.obstacle(format!("`{name}` {verb} `{described}`"), advice::PLAIN_DATA)
    }

    /// A variable of the annotated function that is declared before the loop.
    pub(super) fn outer_variable(&mut self, id: BindingId) -> Flow<Place> {
        if let Some(closure) = self.outer_closure(id)? {
            return Ok(Place::Value(closure));
        }
        let position = self.privatised.iter().position(|(other, _)| *other == id);
        if let Some(position) = position {
            if self.privatised[position].1.is_none() {
                let binding = &self.host.bindings[id];
                let (name, ty) = (binding.name.to_string(), self.solved(&binding.ty));
                self.privatised[position].1 = match ty.head {
                    Head::Vec if self.cursors.emptied.contains(&id) => {
                        Some(Place::Growing(self.growing(&name, ty.inner())?))
                    }
                    _ => self.room_for(id).ok().flatten(),
                };
            }
            if let Some(place) = &self.privatised[position].1 {
                return Ok(place.clone());
            }
        }
        Ok(Place::Outer(Path::new(Root::Variable(id)), self.solved(&self.host.bindings[id].ty)))
    }

    /// A part of the loop's header. The host evaluates it, if it may and the value is no constant.
    pub(super) fn operand(&mut self, node: NodeId, inner: &Expr, is_place: bool) -> Flow<Place> {
        let ty = self.solved(&inner.ty);
        let is_data = !ty.has_variable_from(0)
            && !ty.is_iterator()
            && !matches!(ty.head, Head::Callable | Head::Opaque(_));
        if !self.is_in_host()
            || !self.hoistable.contains(&node)
            || !is_data
            || is_place && ty.scalar().is_none()
        {
            return self.place(inner);
        }
        let mut trial = Lower::new(self.program, &self.host, self.scope, self.at.clone());
        if trial.expr(inner).is_ok_and(|val| val.is_constant(&trial.ir.nest))
            && trial.ir.effects == 0
        {
            return self.place(inner);
        }
        self.rule_out_destructor(&ty)?;
        self.captures.operands.push(node);
        if let Some(Marked::Operand { confirmed, .. }) = self.host.marked.get(&node) {
            self.confirmed.extend(confirmed);
        }
        Ok(Place::Outer(Path::new(Root::Operand(node)), ty))
    }

    pub(super) fn destructor(&self, ty: &Ty) -> Stop {
        let cause =
            format!("it drops a `{}`, which may have a destructor", self.program.describe(ty));
        Stop::Obstacle(Obstacle::new(cause, advice::MOVE_OUT, &self.at).into())
    }

    pub(super) fn new_input(&mut self, path: &Path, ty: Scalar) -> InputId {
        let id = self.ir.nest.inputs.alloc(Input { name: path.name(&self.host), ty });
        self.captures.scalars.insert(id, path.clone());
        id
    }

    fn input_id(&mut self, path: &Path, ty: Scalar) -> InputId {
        let is_it =
            |&(id, other): &(InputId, &Path)| other == path && self.ir.nest.inputs[id].ty == ty;
        let known = self.captures.scalars.iter().find(is_it).map(|(id, _)| id);
        known.unwrap_or_else(|| self.new_input(path, ty))
    }

    pub(super) fn input(&mut self, path: &Path, ty: Scalar) -> Value {
        let id = self.input_id(path, ty);
        self.ir.op(Op::Input(id), ty)
    }

    /// The variable that stands for `path`, if the loop assigns it.
    fn host_variable(&mut self, path: &Path, ty: Scalar) -> Option<VarId> {
        if let Some(&(_, known)) = self.host_variables.iter().find(|(other, _)| other == path) {
            return Some(known);
        }
        let at = self.assigned.iter().find(|(other, _)| other == path)?.1.clone();
        let (name, home) = (path.name(&self.host), Home::Host(self.input_id(path, ty)));
        let variable = self.ir.nest.variables.alloc(Variable { name, ty, home, at });
        self.host_variables.push((path.clone(), variable));
        Some(variable)
    }

    pub(super) fn read_outer(&mut self, path: &Path, ty: &Ty) -> Flow<Val> {
        if let Some(pointer) = Pointer::of(ty) {
            return Ok(Val::Ref(
                Place::Outer(path.then(Step::Deref(pointer)), ty.inner().clone()).into(),
            ));
        }
        let Some(scalar) = ty.scalar() else {
            return self.read_host(&Place::Outer(path.clone(), ty.clone()), path, ty);
        };
        Ok(Val::Scalar(match self.host_variable(path, scalar) {
            Some(variable) => self.ir.read(variable),
            None => self.input(path, scalar),
        }))
    }

    pub(super) fn write_outer(&mut self, path: &Path, ty: &Ty, value: Value) -> Flow<()> {
        if ty.scalar() != Some(self.ir.ty(value)) {
            return self.unusable(path, ty);
        }
        if !path.split().1.is_empty() {
            self.choices.note_assignment(path);
            let cause = format!("it assigns `{}`, which is private", path.name(&self.host));
            return self
                .obstacle(cause, "accumulate in a variable, and assign that after the loop");
        }
        if !self.assigned.iter().any(|(other, _)| other == path) {
            self.assigned.push((path.clone(), self.at.clone()));
        }
        let variable = self.host_variable(path, self.ir.ty(value)).expect("it is assigned");
        self.ir.assign(variable, value);
        Ok(())
    }
}
