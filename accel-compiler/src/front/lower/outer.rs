//! What the loop uses from outside: these become the kernel's arguments.

use super::values::{Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::front::capture::{HostArray, Path, Pointer, Step};
use crate::front::tree::advice;
use crate::front::types::{Head, Ty};
use crate::ir::{Array, Binary, Home, Input, InputId, Op, Scalar, Storage, Value, VarId, Variable};

impl Lower<'_> {
    fn unusable<T>(&self, path: &Path, ty: &Ty) -> Flow<T> {
        let (name, described) = (path.name(&self.host), self.program.describe(ty));
        if ty.is_variable() || ty.arguments.iter().any(Ty::is_variable) {
            return self.obstacle(format!("the type of `{name}` is unknown"), advice::ANNOTATE);
        }
        self.obstacle(format!("`{name}` is a `{described}`"), advice::PLAIN_DATA)
    }

    fn input_id(&mut self, path: &Path, ty: Scalar) -> InputId {
        let inputs = &mut self.ir.nest.inputs;
        let known = self
            .captures
            .scalars
            .iter()
            .find(|&(id, other)| other == path && inputs[id].ty == ty)
            .map(|(id, _)| id);
        known.unwrap_or_else(|| {
            let id = inputs.alloc(Input { name: path.name(&self.host), ty });
            self.captures.scalars.insert(id, path.clone());
            id
        })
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
        let place = Place::Outer(path.clone(), ty.clone());
        if let Some(pointer) = Pointer::of(ty) {
            return Ok(Val::Ref(
                Place::Outer(path.then(Step::Deref(pointer)), ty.inner().clone()).into(),
            ));
        }
        match (&ty.head, ty.arguments.get(1).map(|count| &count.head)) {
            (&Head::Scalar(scalar), _) => Ok(Val::Scalar(match self.host_variable(path, scalar) {
                Some(variable) => self.ir.read(variable),
                None => self.input(path, scalar),
            })),
            (Head::Array, Some(&Head::Count(count))) => self.read_array(&place, Some(count.into())),
            (Head::Vec, _) => {
                let cause = format!("it moves or swaps `{}`", path.name(&self.host));
                self.obstacle(cause, advice::MOVE_OUT)
            }
            _ => match self.program.fields(ty) {
                Some(fields) => self.read_record(&place, fields.len()),
                None => self.unusable(path, ty),
            },
        }
    }

    pub(super) fn write_outer(&mut self, path: &Path, ty: &Ty, value: Value) -> Flow<()> {
        if ty.scalar() != Some(self.ir.ty(value)) {
            return self.unusable(path, ty);
        }
        if !self.assigned.iter().any(|(other, _)| other == path) {
            self.assigned.push((path.clone(), self.at.clone()));
        }
        let variable = self.host_variable(path, self.ir.ty(value)).expect("it is assigned");
        self.ir.assign(variable, value);
        Ok(())
    }

    pub(super) fn outer_field(&mut self, path: &Path, ty: &Ty, position: usize) -> Flow<Place> {
        let found = self.program.fields(ty).and_then(|fields| fields.into_iter().nth(position));
        let (Some(found), Some(scope)) = (found, self.scope) else {
            return self.unusable(path, ty);
        };
        let path = path.then(Step::Field(found.field));
        if let Head::Struct(item) = ty.head
            && !self.program.krate.is_visible(found.visibility, item.scope, scope)
        {
            let cause = format!("`{}` is private to another module", path.name(&self.host));
            return self.obstacle(cause, "make the field `pub(crate)`");
        }
        Ok(Place::Outer(path, found.ty))
    }

    pub(super) fn outer_run(&mut self, path: &Path, ty: &Ty) -> Flow<Run> {
        if !ty.is_sequence() {
            return self.unusable(path, ty);
        }
        let (mut element, mut counts) = (ty.inner(), Vec::new());
        while let (Head::Array, [inner, count]) = (&element.head, &*element.arguments) {
            let Head::Count(count @ 1..=0xffff_ffff) = count.head else { break };
            counts.push(count as u32);
            element = inner;
        }
        let Some(element) = element.scalar() else { return self.unusable(path, ty) };
        let host = HostArray { path: path.clone(), nesting: counts.len() };
        let known =
            self.captures.arrays.iter().find(|(_, other)| **other == host).map(|(id, _)| id);
        let array = known.unwrap_or_else(|| {
            let name = path.name(&self.host);
            self.ir.nest.arrays.alloc(Array { name, element, storage: Storage::Host })
        });
        self.captures.arrays.insert(array, host);
        let mut layout = Layout::Scalar(array);
        let mut length = self.ir.op(Op::Length(array), Scalar::Usize);
        for count in counts.into_iter().rev() {
            layout = Layout::Array(count, layout.into());
            let count = self.ir.integer(Scalar::Usize, count.into());
            length = self.ir.binary(Binary::Div, length, count);
        }
        Ok(Run { layout, offset: self.ir.integer(Scalar::Usize, 0), length })
    }
}
