//! The user's data, taken apart as far as the loop goes into it. Each scalar that it reaches in the
//! elements of a sequence is an array of its own.

use super::values::{Iter, Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::program::{Capture, StructField};
use crate::front::source::ItemId;
use crate::front::types::{Head, Ty};
use crate::ir::capture::{Count, Extent, Field, Path, Pointer, Root, Step};
use crate::ir::{Access, Array, ArrayId, Binary, Compare, Fault, Scalar, Site, Storage, Value};
use crate::location::snippet;

impl Lower<'_> {
    /// A field of a struct, or the tag or a variant of an enum.
    pub(super) fn host_part(&mut self, path: &Path, ty: &Ty, position: usize) -> Flow<(Path, Ty)> {
        let Some(part) = self.program.parts(ty).and_then(|parts| parts.into_iter().nth(position))
        else {
            return self.unusable(path, ty);
        };
        let path = match ty.head {
            Head::Option | Head::Enum(_) if position == 0 => path.then(Step::Tag(self.cases(ty)?)),
            Head::Option => {
                let field = Step::Field(Field { position: 0, member: 0.into() });
                path.then(Step::Variant(self.cases(ty)?[1].path.clone())).then(field)
            }
            Head::Enum(_) => path.then(Step::Variant(self.cases(ty)?[position - 1].path.clone())),
            _ => self.host_field(path, ty, position)?,
        };
        Ok((path, part))
    }

    pub(super) fn is_hidden(&self, owner: &Ty, field: &StructField) -> bool {
        let is_visible = |item: ItemId| {
            self.scope.is_some_and(|scope| {
                self.program.krate.is_visible(field.visibility, item.scope, scope)
            })
        };
        !owner.item().is_none_or(is_visible)
    }

    fn host_field(&mut self, path: &Path, ty: &Ty, position: usize) -> Flow<Path> {
        let fields = self.program.fields(ty).unwrap_or_default();
        let (field, krate) = (&fields[position], &self.program.krate);
        let direct = path.then(Step::Field(field.field.clone()));
        let is_of_std = ty.item().is_some_and(|item| krate.is_std(item.scope));
        if field.capture != Capture::Field || is_of_std && self.is_hidden(ty, field) {
            return self.unusable(path, ty);
        }
        // Generated code may not even hold a value of a type that is private elsewhere.
        let uses_parts = ty.item().is_some_and(|item| krate.derives(item, "Element"))
            && fields.iter().any(|f| self.is_hidden(ty, f));
        let mut types = fields
            .iter()
            .filter(|other| uses_parts || other.field == field.field)
            .flat_map(|other| other.ty.items());
        if let Some(private) =
            types.find(|&item| self.scope.is_some_and(|scope| !krate.is_item_visible(item, scope)))
        {
            return self.obstacle(
                format!("the type `{}` is private to another module", krate.name(private)),
                "make it `pub(crate)`",
            );
        }
        // One borrow must give all the fields, or none.
        if uses_parts {
            return Ok([
                Step::Parts,
                Step::Field(field.field.clone()),
                Step::Deref(Pointer::Mutable),
            ]
            .into_iter()
            .fold(path.clone(), |path, step| path.then(step)));
        }
        if self.is_hidden(ty, field) {
            let cause = format!("`{}` is private to another module", direct.name(&self.host));
            return self.obstacle(cause, advice::DERIVE);
        }
        Ok(direct)
    }

    /// A part of a single value. Here a model may say how to get it.
    pub(super) fn outer_part(&mut self, path: &Path, ty: &Ty, position: usize) -> Flow<Place> {
        if let Some(copy) = self.choices.look_into(path, ty) {
            return self.part(&copy, position);
        }
        let field = self.program.fields(ty).and_then(|fields| fields.get(position).cloned());
        let Some(field) = field.filter(|field| field.capture != Capture::Field) else {
            return self.host_part(path, ty, position).map(|(path, ty)| Place::Outer(path, ty));
        };
        let place = match &field.capture {
            Capture::Host(expression) if !field.ty.is_pointer() => {
                return Ok(Place::Outer(path.then(Step::Host(expression.clone())), field.ty));
            }
            Capture::Host(expression) => {
                Place::Outer(path.then(Step::Host(expression.clone())), field.ty.inner().clone())
            }
            Capture::Pointee => {
                let slice = path.then(Step::Pointee(Extent::Number(0).into()));
                Place::Outer(slice.then(Step::Deref(Pointer::Mutable)), field.ty.inner().clone())
            }
            Capture::Strided => {
                Place::Run(self.sequence(path, Step::Cells, field.ty.inner().inner())?)
            }
            Capture::Derived | Capture::Field => {
                let name = format!("derived_{}", snippet(&field.field.member));
                return self
                    .call_method(ty, &name, Val::Ref(Place::Outer(path.clone(), ty.clone()).into()))
                    .map(Place::Value);
            }
        };
        Ok(Place::Value(Val::Ref(place.into())))
    }

    /// A copy of the aggregate at `place`.
    pub(super) fn read_host(&mut self, place: &Place, path: &Path, ty: &Ty) -> Flow<Val> {
        match (&ty.head, ty.arguments.get(1).map(|count| &count.head)) {
            (Head::Array, Some(&Head::Count(count))) => self.read_array(place, Some(count.into())),
            (Head::Array, _) => self.read_array(place, None),
            _ if let Err(stop) = self.rule_out_destructor(ty) => Err(stop),
            // The call owns it from here on, and may change it or give it back.
            (Head::Vec, _) if self.is_between_loops() && ty.inner().scalar().is_some() => {
                let items = Iter::Copied(Iter::Elements(self.run(place)?).into());
                self.collect(&items.into(), ty.inner()).map(Val::Output)
            }
            (Head::Vec, _) => {
                self.copied.push(path.clone());
                Ok(Val::Moved(place.clone().into()))
            }
            (Head::Range { is_plain: true }, _) => {
                let Val::Record(ends) = self.read_record(place, 2)? else { return self.misread() };
                let (start, end) =
                    (Some(self.as_scalar(&ends[0])?), Some(self.as_scalar(&ends[1])?));
                Ok(Val::Iter(Iter::Range { start, end, inclusive: false }.into()))
            }
            _ => match self.program.parts(ty) {
                Some(parts) => self.read_record(place, parts.len()),
                None => self.unusable(path, ty),
            },
        }
    }

    pub(super) fn outer_run(&mut self, path: &Path, ty: &Ty) -> Flow<Run> {
        if !ty.is_sequence() {
            return self.unusable(path, ty);
        }
        self.sequence(path, Step::Each, ty.inner())
    }

    fn sequence(&mut self, path: &Path, step: Step, element: &Ty) -> Flow<Run> {
        self.outside_enums(path)?;
        let length = self.input(&path.then(Step::Length), Scalar::Usize);
        Ok(Run {
            layout: Layout::Host(path.then(step), element.clone()),
            offset: self.size(0),
            length,
        })
    }

    fn outside_enums(&self, path: &Path) -> Flow<()> {
        if path.steps.iter().any(|step| matches!(step, Step::Variant(_) | Step::Cells)) {
            let cause =
                format!("`{}` is a sequence inside an enum or a view", path.name(&self.host));
            return self.obstacle(cause, "borrow it as a slice before the loop");
        }
        Ok(())
    }

    /// The elements of a sequence that is itself the item of a column at `index`.
    pub(super) fn inner_run(
        &mut self,
        path: &Path,
        ty: &Ty,
        index: Value,
        site: &Site,
    ) -> Flow<Run> {
        let (step, pitch, length) = match (&ty.head, ty.arguments.get(1).map(|count| &count.head)) {
            (Head::Array, Some(&Head::Count(count @ 1..=0xffff_ffff))) => {
                let length = self.size(count as usize);
                (Step::Elements(Count::Known(count as u32)), length, length)
            }
            (Head::Array, Some(Head::ConstParameter(name)))
                if path.first_coded_step().is_none() =>
            {
                let length = self.const_parameter(name, Scalar::Usize)?;
                (Step::Elements(Count::Parameter(name.clone())), length, length)
            }
            (Head::Vec | Head::Slice, _) => {
                let (pitch, length) = self.row(path, index, site)?;
                (Step::Rows, pitch, length)
            }
            _ => return self.unusable(path, ty),
        };
        let offset = self.ir.binary(Binary::Mul, index, pitch);
        Ok(Run { layout: Layout::Host(path.then(step), ty.inner().clone()), offset, length })
    }

    /// The length that rows are padded to, and the length of this one.
    fn row(&mut self, path: &Path, index: Value, site: &Site) -> Flow<(Value, Value)> {
        self.outside_enums(path)?;
        let rows = path.then(Step::Rows);
        if rows.first_coded_step().is_some() {
            return self.obstacle(
                format!("`{}` lies behind a pointer", path.name(&self.host)),
                advice::PLAIN_DATA,
            );
        }
        let [narrowest, widest] =
            [Step::Narrowest, Step::Widest].map(|step| self.input(&rows.then(step), Scalar::Usize));
        self.captures.pitches.push((rows, widest));
        let limit = self.size(u32::MAX as usize);
        let fits = self.ir.compare(Compare::LessEqual, widest, limit);
        self.check(fits, Fault::Guard)?;
        let array = self.column(&path.then(Step::Length), Scalar::U32);
        let length = self.ir.load(Access { array, index, site: site.clone() });
        // Where all rows are as long, this lets the launch prove the bounds.
        let length = self.ir.cast(length, Scalar::Usize);
        let length = self.ir.binary(Binary::Max, length, narrowest);
        Ok((widest, self.ir.binary(Binary::Min, length, widest)))
    }

    pub(super) fn const_parameter(&mut self, name: &str, ty: Scalar) -> Flow<Value> {
        match syn::parse_str(name) {
            Ok(path) => Ok(self.input(&Path::new(Root::Constant(path)), ty)),
            Err(_) => self.misread(),
        }
    }

    pub(super) fn column(&mut self, path: &Path, element: Scalar) -> ArrayId {
        let known = self.captures.arrays.iter().find(|(_, other)| *other == path).map(|(id, _)| id);
        known.unwrap_or_else(|| {
            let array = self.ir.nest.arrays.alloc(Array {
                name: self.column_name(path),
                element,
                storage: Storage::Host,
            });
            self.captures.arrays.insert(array, path.clone());
            array
        })
    }

    pub(super) fn column_name(&self, path: &Path) -> String {
        match path.root {
            Root::Output(position) if let Some(vec) = self.outputs.vec(position) => {
                Path { root: vec.root.clone(), steps: [&*vec.steps, &path.steps].concat() }
                    .name(&self.host)
            }
            _ => path.name(&self.host),
        }
    }

    pub(super) fn read_item(
        &mut self,
        path: &Path,
        ty: &Ty,
        index: Value,
        site: &Site,
    ) -> Flow<Val> {
        let item =
            |path, ty| Place::Element { layout: Layout::Host(path, ty), index, site: site.clone() };
        if let Some(pointer) = Pointer::of(ty) {
            return Ok(Val::Ref(item(path.then(Step::Deref(pointer)), ty.inner().clone()).into()));
        }
        let Some(scalar) = ty.scalar() else {
            return self.read_host(&item(path.clone(), ty.clone()), path, ty);
        };
        let array = self.column(path, scalar);
        Ok(Val::Scalar(self.ir.load(Access { array, index, site: site.clone() })))
    }

    pub(super) fn write_item(
        &mut self,
        path: &Path,
        ty: &Ty,
        index: Value,
        site: &Site,
        value: Value,
    ) -> Flow<()> {
        if ty.scalar() != Some(self.ir.ty(value)) {
            return self.unusable(path, ty);
        }
        if matches!(path.steps.last(), Some(Step::Tag(cases)) if cases.iter().any(|case| case.blank.is_none()))
        {
            let cause = format!(
                "a variant of `{}` holds more than numbers",
                path.first(path.steps.len() - 1).name(&self.host)
            );
            return self.obstacle(cause, advice::PLAIN_DATA);
        }
        let array = self.column(path, self.ir.ty(value));
        self.ir.store(Access { array, index, site: site.clone() }, value);
        Ok(())
    }
}
