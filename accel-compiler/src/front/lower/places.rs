//! Place expressions, and reading and writing them.

use super::values::{Iter, Layout, Run};
use super::{Flow, Lower, Place, Stop, Val};
use crate::diagnostic::advice;
use crate::front::tree::{Expr, Kind};
use crate::front::types::Head;
use crate::ir::capture::BindingId;
use crate::ir::{Access, Binary, Compare, Fault, Scalar, Site, Value};
use std::rc::Rc;

/// An array of equal values that is longer than this is filled by a loop.
const LONGEST_UNROLLED_FILL: usize = 16;
/// Arrays are copied element by element.
const LONGEST_COPY: i128 = 256;

impl Lower<'_> {
    pub(super) fn place(&mut self, expr: &Expr) -> Flow<Place> {
        self.go_to(&expr.at);
        match &*expr.kind {
            Kind::Local(variable) => self.variable(*variable),
            Kind::Constant(item, named) => self.constant(item.as_ref(), named, &expr.ty),
            Kind::Operand(node, inner, is_place) => self.operand(*node, inner, *is_place),
            Kind::Deref(pointer) => {
                let pointer = self.place(pointer)?;
                self.deref(&pointer)
            }
            Kind::Field(base, field) => {
                let base = self.place(base)?;
                self.part(&base, field.position)
            }
            Kind::Index { base, index, text } => {
                let (base, index) = (self.place(base)?, self.expr(index)?);
                self.go_to(&expr.at);
                match index {
                    Val::Scalar(index) => {
                        self.index(&base, index, Some(text).filter(|_| !self.frame.body.is_model))
                    }
                    Val::Iter(range) => self.slice(&base, &range),
                    _ => self.misread(),
                }
            }
            _ => self.expr(expr).map(Place::Value),
        }
    }

    /// A temporary that is borrowed mutably gets room, once an attempt has seen that it needs some.
    pub(super) fn borrow(&mut self, whole: &Expr, expr: &Expr) -> Flow<Val> {
        let is_unique = self.solved(&whole.ty).head == Head::Ref { mutable: true };
        let is_temporary = !matches!(
            *expr.kind,
            Kind::Local(_)
                | Kind::Deref(_)
                | Kind::Field(..)
                | Kind::Index { .. }
                | Kind::Operand(..)
        );
        let place = match self.place(expr)? {
            Place::Value(val) if is_unique && is_temporary && self.cursors.are_wanted => {
                self.settle("temporary", &self.solved(&expr.ty), val)?
            }
            Place::Stepped(..) if is_unique => return self.lent_iterator(),
            place => place,
        };
        Ok(Val::Ref(place.into()))
    }

    pub(super) fn variable(&mut self, id: BindingId) -> Flow<Place> {
        match self.frame.locals.get(&id) {
            Some(place) => Ok(place.clone()),
            None if self.is_in_host() => self.outer_variable(id),
            None => self.misread(),
        }
    }

    pub(super) fn deref(&mut self, pointer: &Place) -> Flow<Place> {
        match self.read(pointer)? {
            Val::Ref(place) => Ok((*place).clone()),
            Val::Absent if self.cursors.are_wanted => Err(Stop::Diverged),
            // Inference does not tell a closure from a reference to one.
            closure @ Val::Closure(_) => Ok(Place::Value(closure)),
            _ => self.misread(),
        }
    }

    /// A field of a record, or the flag or payload of an `Option`.
    pub(super) fn part(&mut self, record: &Place, position: usize) -> Flow<Place> {
        let part = match record {
            Place::Value(Val::Record(parts)) => parts.get(position).cloned().map(Place::Value),
            Place::Record(parts) => parts.get(position).cloned(),
            Place::Element { layout: Layout::Record(parts), index, site } => {
                let layout = parts.get(position).cloned();
                layout.map(|layout| Place::Element { layout, index: *index, site: site.clone() })
            }
            Place::Element { layout: Layout::Host(path, ty), index, site } => {
                let (path, ty) = self.host_part(path, ty, position)?;
                Some(Place::Element {
                    layout: Layout::Host(path, ty),
                    index: *index,
                    site: site.clone(),
                })
            }
            Place::Value(Val::Iter(range)) if let Iter::Range { start, end, .. } = **range => {
                [start, end]
                    .get(position)
                    .copied()
                    .flatten()
                    .map(|bound| Place::Value(Val::Scalar(bound)))
            }
            Place::Outer(path, ty) => return self.outer_part(path, ty, position),
            Place::Either(condition, places) => {
                return self.within_either(*condition, places, &|lower, place| {
                    lower.part(place, position)
                });
            }
            _ => None,
        };
        part.map_or(self.misread(), Ok)
    }

    /// The elements of a slice, `Vec` or array.
    pub(super) fn run(&mut self, sequence: &Place) -> Flow<Run> {
        match sequence {
            Place::Run(run) => Ok(run.clone()),
            Place::Growing(vec) => Ok(self.growing_run(vec)),
            Place::Either(..) => self.chooses_between_arrays(),
            Place::Outer(path, ty) => self.outer_run(path, ty),
            Place::Value(Val::Array(elements)) => self.lay_out(elements),
            Place::Value(Val::Moved(vec)) => self.run(vec),
            &Place::Value(Val::Output(output)) => self.output_run(output),
            Place::Value(Val::Collected(_)) => {
                self.fills_vecs = true;
                self.obstacle("it allocates in an iteration", advice::NO_HEAP)
            }
            Place::Element { layout: Layout::Host(path, ty), index, site } => {
                self.inner_run(path, ty, *index, site)
            }
            Place::Element { layout: Layout::Array(count, inner), index, .. } => {
                let length = self.ir.integer(Scalar::Usize, (*count).into());
                let offset = self.ir.binary(Binary::Mul, *index, length);
                Ok(Run { layout: (**inner).clone(), offset, length })
            }
            _ => self.misread(),
        }
    }

    pub(super) fn index(
        &mut self,
        base: &Place,
        index: Value,
        text: Option<&Rc<str>>,
    ) -> Flow<Place> {
        if let Place::Value(Val::Array(elements)) = base
            && let Some(position) = self.ir.nest.integer(index)
            && let Some(element) = elements.get(position as usize)
        {
            return Ok(Place::Value(element.clone()));
        }
        if let Place::Either(condition, places) = base {
            return self
                .within_either(*condition, places, &|lower, base| lower.index(base, index, text));
        }
        let run = self.run(base)?;
        self.same_type(index, run.length)?;
        let in_bounds = self.ir.compare(Compare::Less, index, run.length);
        self.check(in_bounds, Fault::Bounds)?;
        Ok(self.element(&run, index, text))
    }

    /// An element that is known to be there.
    pub(super) fn element(&mut self, run: &Run, position: Value, text: Option<&Rc<str>>) -> Place {
        let text = text
            .cloned()
            .unwrap_or_else(|| format!("{}[..]", self.layout_name(&run.layout)).into());
        let index = self.ir.binary(Binary::Add, run.offset, position);
        Place::Element {
            layout: run.layout.clone(),
            index,
            site: Site { text, at: self.at.clone() },
        }
    }

    fn layout_name(&self, layout: &Layout) -> String {
        match layout {
            Layout::Scalar(array) => self.ir.nest.arrays[*array].name.clone(),
            Layout::Host(path, _) => self.column_name(path),
            Layout::Absent => String::new(),
            Layout::Array(_, inner) => self.layout_name(inner),
            Layout::Record(fields) => {
                fields.first().map(|first| self.layout_name(first)).unwrap_or_default()
            }
        }
    }

    pub(super) fn part_of(&mut self, run: &Run, start: Value, length: Value) -> Place {
        let offset = self.ir.binary(Binary::Add, run.offset, start);
        Place::Run(Run { layout: run.layout.clone(), offset, length })
    }

    fn slice(&mut self, base: &Place, range: &Iter) -> Flow<Place> {
        let &Iter::Range { start, end, inclusive } = range else { return self.misread() };
        let run = self.run(base)?;
        let start = start.unwrap_or_else(|| self.ir.integer(Scalar::Usize, 0));
        let end = end.unwrap_or(run.length);
        self.same_type(start, run.length).and(self.same_type(end, run.length))?;
        let relation = if inclusive { Compare::Less } else { Compare::LessEqual };
        let ends_inside = self.ir.compare(relation, end, run.length);
        self.check(ends_inside, Fault::Bounds)?;
        let end = self.with_small(Binary::Add, end, inclusive.into());
        let length = self.ir.difference(end, start);
        // Where the difference is known outright, it says more to the analysis than the two ends.
        let is_ordered = if self.ir.nest.is_uniform(length) {
            let is_short = self.ir.compare(Compare::LessEqual, length, run.length);
            let starts_inside = self.ir.compare(Compare::LessEqual, start, run.length);
            self.ir.binary(Binary::And, is_short, starts_inside)
        } else {
            self.ir.compare(Compare::LessEqual, start, end)
        };
        self.check(is_ordered, Fault::Bounds)?;
        Ok(self.part_of(&run, start, length))
    }

    pub(super) fn nth(&mut self, sequence: &Place, position: usize) -> Flow<Place> {
        let index = self.ir.integer(Scalar::Usize, position as i128);
        self.index(sequence, index, None)
    }

    pub(super) fn read_array(&mut self, array: &Place, count: Option<i128>) -> Flow<Val> {
        let Some(count) = count.filter(|&count| count <= LONGEST_COPY) else {
            let cause = format!("it copies an array that may have over {LONGEST_COPY} elements");
            return self.obstacle(cause, "borrow the array instead");
        };
        let elements = (0..count as usize).map(|position| {
            self.count_expression()?;
            let element = self.nth(array, position)?;
            self.read(&element)
        });
        elements.collect::<Flow<_>>().map(Val::Array)
    }

    pub(super) fn read_record(&mut self, record: &Place, fields: usize) -> Flow<Val> {
        let parts = (0..fields).map(|position| {
            let part = self.part(record, position)?;
            self.read(&part)
        });
        parts.collect::<Flow<_>>().map(Val::Record)
    }

    pub(super) fn read(&mut self, place: &Place) -> Flow<Val> {
        self.reads += usize::from(!matches!(place, Place::Value(_)));
        match place {
            Place::Value(val) => Ok(val.clone()),
            Place::Variable(variable) => Ok(Val::Scalar(self.ir.read(*variable))),
            Place::Record(parts) => self.read_record(place, parts.len()),
            Place::Run(run) => self.read_array(place, self.ir.nest.integer(run.length)),
            Place::Outer(path, ty) => self.read_outer(path, ty),
            Place::Stepped(iter, steps) => {
                Ok(Val::Iter(Iter::Skip(Rc::clone(iter), self.ir.read(*steps)).into()))
            }
            Place::Cursor(cursor) => Ok(self.read_cursor(cursor)),
            Place::Growing(_) => Ok(Val::Moved(place.clone().into())),
            Place::Either(condition, places) => self.on_either(*condition, places, &Self::read),
            Place::Element { layout, index, site } => match layout {
                &Layout::Scalar(array) => Ok(Val::Scalar(self.ir.load(Access {
                    array,
                    index: *index,
                    site: site.clone(),
                }))),
                Layout::Absent => Ok(Val::Absent),
                Layout::Host(path, ty) => self.read_item(path, ty, *index, site),
                Layout::Record(parts) => self.read_record(place, parts.len()),
                Layout::Array(count, _) => self.read_array(place, Some((*count).into())),
            },
        }
    }

    pub(super) fn write(&mut self, place: &Place, val: &Val) -> Flow<()> {
        self.count_expression()?;
        match (place, val) {
            // As when a fold's closure gives back the `Vec`s that it was given.
            (Place::Value(old), _) if old == val && self.is_outputs(val) => Ok(()),
            (Place::Cursor(cursor), Val::Ref(target)) => self.write_cursor(cursor, target),
            (Place::Either(condition, places), _) => {
                let write =
                    |lower: &mut Self, place: &Place| lower.write(place, val).map(|()| Val::unit());
                self.on_either(*condition, places, &write).map(drop)
            }
            // As when a raw pointer moves along its slice.
            (Place::Value(Val::Ref(old)), Val::Ref(new)) if old == new => Ok(()),
            (Place::Outer(path, ty), _)
                if self.program.is_raw_pointer(ty)
                    && path.split().1.is_empty()
                    && !path.follows_raw_pointer()
                    && self.choices.note_step(path, ty) =>
            {
                self.changes_reference()
            }
            (Place::Value(_), _) | (_, Val::Ref(_) | Val::Iter(_)) => {
                self.cursors.are_wanted |= matches!(place, Place::Value(_));
                self.changes_reference()
            }
            (Place::Element { layout: Layout::Scalar(array), .. }, _)
                if self.snapshots.contains(array) =>
            {
                self.cursors.are_wanted = true;
                self.changes_reference()
            }
            // Changing a variant wipes the old one's fields, so they count as written.
            (Place::Element { layout: Layout::Host(_, ty), .. }, Val::Absent)
                if let Some(zero) = self.zero(ty) =>
            {
                self.write(place, &zero)
            }
            (_, Val::Absent) => Ok(()),
            (_, Val::Text) => self.obstacle("it stores a string", advice::PLAIN_DATA),
            (_, Val::Moved(vec))
                if let Place::Outer(path, _)
                | Place::Element { layout: Layout::Host(path, _), .. } = &**vec =>
            {
                self.obstacle(
                    format!("it moves or swaps `{}`", path.name(&self.host)),
                    advice::MOVE_OUT,
                )
            }
            (Place::Element { layout: Layout::Host(path, ty), index, .. }, Val::Collected(row)) => {
                self.write_row(path, ty, *index, row)
            }
            (_, Val::Collected(_) | Val::Moved(_)) => {
                self.obstacle("it allocates in an iteration", advice::NO_HEAP)
            }
            (
                Place::Element { layout: Layout::Host(path, ty), index, site },
                &Val::Scalar(value),
            ) => self.write_item(path, ty, *index, site, value),
            (Place::Element { layout: Layout::Host(_, ty), .. }, Val::Record(_))
                if let Err(stop) = self.rule_out_destructor(ty) =>
            {
                Err(stop)
            }
            (_, Val::Record(parts)) => parts.iter().enumerate().try_for_each(|(position, part)| {
                let field = self.part(place, position)?;
                self.write(&field, part)
            }),
            (_, Val::Array(elements)) => self.write_array(place, elements),
            (Place::Outer(path, ty), &Val::Scalar(value)) => self.write_outer(path, ty, value),
            (&Place::Variable(variable), &Val::Scalar(value))
                if self.ir.nest.variables[variable].ty == self.ir.ty(value) =>
            {
                self.ir.assign(variable, value);
                Ok(())
            }
            (
                &Place::Element { layout: Layout::Scalar(array), index, ref site },
                &Val::Scalar(value),
            ) if self.ir.nest.arrays[array].element == self.ir.ty(value) => {
                self.ir.store(Access { array, index, site: site.clone() }, value);
                Ok(())
            }
            _ => self.misread(),
        }
    }

    fn write_array(&mut self, array: &Place, elements: &[Val]) -> Flow<()> {
        if elements.len() <= LONGEST_UNROLLED_FILL || elements.iter().any(|e| *e != elements[0]) {
            return elements.iter().enumerate().try_for_each(|(position, val)| {
                let element = self.nth(array, position)?;
                self.write(&element, val)
            });
        }
        let count = self.ir.integer(Scalar::Usize, elements.len() as i128);
        let (label, range) = (self.ir.region(None, self.at.clone()), self.up_to(count));
        let index = self.ir.open_for(label, range);
        let written = self.index(array, index, None).and_then(|to| self.write(&to, &elements[0]));
        self.ir.close_for(label, index, range);
        written
    }
}
