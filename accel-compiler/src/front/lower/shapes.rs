//! Recipes for the host to build the loop's value, and blanks of the user's types.

use super::values::Layout;
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::{Head, Ty};
use crate::ir::capture::{Case, Constructor, Path, Root, Shape, Step};
use crate::ir::{Const, Home, InputId, Scalar, Value, Variable};
use crate::location::snippet;
use std::rc::Rc;

/// Generated code spells out each element.
const LONGEST_BUILT_ARRAY: u64 = 256;

impl Lower<'_> {
    fn cannot_build<T>(&self, ty: &Ty) -> Flow<T> {
        if ty.has_variable_from(0) {
            return self.obstacle("the type of its result is unknown", advice::ANNOTATE);
        }
        self.obstacle(
            format!("accel cannot make a `{}` here", self.program.describe(ty)),
            advice::PLAIN_DATA,
        )
    }

    fn type_path(&self, ty: &Ty) -> Flow<String> {
        let path = ty
            .item()
            .zip(self.scope)
            .and_then(|(item, scope)| self.program.krate.path_to(item, scope));
        path.map_or_else(
            || {
                self.obstacle(
                    format!("`{}` cannot be named here", self.program.describe(ty)),
                    "import it",
                )
            },
            Ok,
        )
    }

    /// The path and the tag of each variant, and its fields as a type.
    fn variants(&mut self, ty: &Ty) -> Flow<Vec<(Rc<str>, Const, Ty)>> {
        if ty.head == Head::Option {
            let fields = [Ty::unit(), ty.inner().clone().within(Head::Tuple)];
            let cases = [("None", false), ("Some", true)].into_iter().zip(fields);
            return Ok(cases
                .map(|((name, tag), fields)| {
                    (format!("::core::option::Option::{name}").into(), tag.into(), fields)
                })
                .collect());
        }
        // Generated code could not list the variants of one from another crate.
        let krate = &self.program.krate;
        let is_open = |it| krate.has_attribute(it, "non_exhaustive", "non_exhaustive");
        if ty.item().is_some_and(|it| krate.is_model(it.scope) && is_open(it)) {
            return self.cannot_build(ty);
        }
        let (path, Some(variants)) = (self.type_path(ty)?, self.program.variants(ty)) else {
            return self.cannot_build(ty);
        };
        let cases = variants.into_iter().zip(0..);
        Ok(cases
            .map(|(variant, tag)| {
                (
                    format!("{path}::{}", variant.name).into(),
                    Const::wrapping(Scalar::U32, tag),
                    variant.ty,
                )
            })
            .collect())
    }

    pub(super) fn cases(&mut self, ty: &Ty) -> Flow<Rc<[Case]>> {
        let cases = self.variants(ty)?.into_iter().map(|(path, tag, fields)| {
            let can_build = self.is_plain(&fields, 0);
            let blank = can_build.then(|| {
                self.record(Constructor::Literal(path.clone()), &fields, &mut |lower, _, ty| {
                    lower.blank(None, ty)
                })
                .ok()
            });
            Case { path, tag, blank: blank.flatten() }
        });
        Ok(cases.collect())
    }

    fn record(
        &mut self,
        constructor: Constructor,
        ty: &Ty,
        part: &mut dyn FnMut(&mut Self, usize, &Ty) -> Flow<Shape>,
    ) -> Flow<Shape> {
        let Some(fields) = self.program.fields(ty) else { return self.cannot_build(ty) };
        let named = match &constructor {
            Constructor::Host(expression) => Some(
                expression
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .map(str::to_owned)
                    .collect::<Vec<_>>(),
            ),
            _ => None,
        };
        let wanted = fields.iter().filter(|field| {
            named.as_ref().is_none_or(|named| named.contains(&snippet(&field.field.member)))
        });
        let parts = wanted.map(|field| {
            Ok((field.field.member.clone(), part(self, field.field.position, &field.ty)?))
        });
        Ok(Shape::Struct(constructor, parts.collect::<Flow<_>>()?))
    }

    fn constructor(&mut self, ty: &Ty) -> Flow<Constructor> {
        let (krate, Head::Struct(item)) = (&self.program.krate, &ty.head) else {
            return self.cannot_build(ty);
        };
        if let Some((name, expression)) =
            krate.crate_name(item.scope).zip(krate.attribute(*item, "host"))
        {
            return Ok(Constructor::Host(
                expression.replace("crate::", &format!("::{name}::")).into(),
            ));
        }
        self.rule_out_destructor(ty)?;
        let path = self.type_path(ty)?.into();
        match self
            .program
            .fields(ty)
            .unwrap_or_default()
            .iter()
            .any(|field| self.is_hidden(ty, field))
        {
            false => Ok(Constructor::Literal(path)),
            true if krate.derives(*item, "Element") => Ok(Constructor::Derived(path)),
            true => self.obstacle(
                format!(
                    "`{}` has fields that are private to another module",
                    self.program.describe(ty)
                ),
                advice::DERIVE,
            ),
        }
    }

    /// `path` is the column of such values, if they may hold rows.
    pub(super) fn blank(&mut self, path: Option<&Path>, ty: &Ty) -> Flow<Shape> {
        self.count_expression()?;
        let mut part = |lower: &mut Self, position, part: &Ty| {
            let path = path.map(|path| lower.host_part(path, ty, position)).transpose()?;
            lower.blank(path.as_ref().map(|(path, _)| path), part)
        };
        match (&ty.head, ty.arguments.get(1).map(|count| &count.head)) {
            (Head::Scalar(_), _) => Ok(Shape::Zero),
            (Head::Tuple, _) => ty
                .arguments
                .iter()
                .enumerate()
                .map(|(at, ty)| part(self, at, ty))
                .collect::<Flow<_>>()
                .map(Shape::Tuple),
            (Head::Array, Some(&Head::Count(count @ ..=LONGEST_BUILT_ARRAY))) => {
                let element = self.blank(None, ty.inner())?;
                Ok(Shape::Array(vec![element; count as usize]))
            }
            (Head::Option | Head::Enum(_), _) => self
                .cases(ty)?
                .first()
                .and_then(|case| case.blank.clone())
                .map_or_else(|| self.cannot_build(ty), Ok),
            (Head::Vec, _)
                if let Some(rows) = path.map(|path| path.then(Step::Rows))
                    && let Some(&(_, length)) =
                        self.captures.pitches.iter().find(|(other, _)| *other == rows) =>
            {
                Ok(Shape::Vec(length, self.blank(Some(&rows), ty.inner())?.into()))
            }
            _ => self.constructor(ty).and_then(|make| self.record(make, ty, &mut part)),
        }
    }

    pub(super) fn result(&mut self, value: Value) -> InputId {
        let ty = self.ir.ty(value);
        let slot = self.new_input(&Path::new(Root::Result), ty);
        let variable =
            Variable { name: "result".to_owned(), ty, home: Home::Host(slot), at: self.at.clone() };
        let variable = self.ir.nest.variables.alloc(variable);
        self.ir.assign(variable, value);
        slot
    }

    /// Hands the loop's value to the host.
    pub(super) fn export(&mut self, val: &Val, ty: &Ty) -> Flow<Shape> {
        match (val, &ty.head) {
            (&Val::Scalar(value), _) if ty.scalar() == Some(self.ir.ty(value)) => {
                Ok(Shape::Scalar(self.result(value)))
            }
            (Val::Array(parts), Head::Array) => parts
                .iter()
                .map(|part| self.export(part, ty.inner()))
                .collect::<Flow<_>>()
                .map(Shape::Array),
            (Val::Record(parts), Head::Tuple) => parts
                .iter()
                .zip(&ty.arguments)
                .map(|(part, ty)| self.export(part, ty))
                .collect::<Flow<_>>()
                .map(Shape::Tuple),
            (Val::Record(parts), Head::Struct(_)) => {
                let constructor = self.constructor(ty)?;
                self.record(constructor, ty, &mut |lower, at, ty| lower.export(&parts[at], ty))
            }
            (Val::Record(parts), Head::Option | Head::Enum(_)) => self.export_choice(parts, ty),
            (&Val::Output(output), Head::Vec) => {
                self.outputs.loose -= isize::from(self.callees.is_none());
                Ok(Shape::Output(output))
            }
            (Val::Collected(collected), Head::Vec) => {
                self.outputs.loose -= 1;
                self.collect(&collected.items, ty.inner()).map(Shape::Output)
            }
            (Val::Ref(place), Head::Ref { mutable: false })
                if let Place::Element { layout: Layout::Host(path, _), index, .. } = &**place
                    && let (subject, [Step::Each, rest @ ..]) = path.split()
                    && subject.variable().is_some()
                    && rest.iter().all(Step::is_direct) =>
            {
                Ok(Shape::Item(path.clone(), self.result(*index)))
            }
            _ => self.cannot_build(ty),
        }
    }

    fn export_choice(&mut self, parts: &[Val], ty: &Ty) -> Flow<Shape> {
        let slots = match (parts, &ty.head) {
            ([_, Val::Absent], Head::Option) => vec![Val::unit(), Val::Absent],
            ([_, payload], Head::Option) => {
                vec![Val::unit(), Val::Record([payload.clone()].into())]
            }
            _ => parts[1..].to_vec(),
        };
        let (tag, mut cases) = (self.result(self.as_scalar(&parts[0])?), Vec::new());
        for ((path, tag, fields), slot) in self.variants(ty)?.into_iter().zip(slots) {
            if let Val::Record(parts) = slot {
                cases.push((
                    tag,
                    self.record(Constructor::Literal(path), &fields, &mut |lower, at, ty| {
                        lower.export(&parts[at], ty)
                    })?,
                ));
            }
        }
        Ok(Shape::Choice(tag, cases))
    }
}
