//! `let`, and patterns: whether one matches, and what it binds.

use super::values::Layout;
use super::{Flow, Lower, Place, Stop, Val};
use crate::diagnostic::advice;
use crate::front::tree::{Expr, Pattern};
use crate::ir::capture::BindingId;
use crate::ir::{Binary, Relation, Scalar, Value};
use std::cmp::Ordering;

/// A longer array goes to memory where it is declared, not wherever it is indexed.
const LONGEST_UNSTORED_ARRAY: usize = 16;

impl Lower<'_> {
    pub(super) fn declare(
        &mut self,
        pattern: &Pattern,
        value: Option<&Expr>,
        otherwise: Option<&Expr>,
    ) -> Flow<()> {
        let Some(value) = value else { return self.reserve(pattern) };
        let subject = self.place(value)?;
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &subject)?;
            self.branch(matches, |_| Ok(Val::unit()), |lower| lower.expr(otherwise))?;
        }
        self.bind(pattern, &subject)
    }

    fn reserve(&mut self, pattern: &Pattern) -> Flow<()> {
        match pattern {
            Pattern::Bind { binding, .. } if let Some(place) = self.room_for(*binding)? => {
                self.frame.locals.insert(*binding, place);
                Ok(())
            }
            Pattern::Record(parts) => parts.iter().try_for_each(|(_, part)| self.reserve(part)),
            _ => self.obstacle("a variable has no value where it is declared", advice::ANNOTATE),
        }
    }

    pub(super) fn room_for(&mut self, binding: BindingId) -> Flow<Option<Place>> {
        let binding = &self.frame.body.bindings[binding];
        let (name, ty) = (binding.name.to_string(), self.solved(&binding.ty));
        self.is_plain(&ty, 0).then(|| self.allocate(&name, &ty)).transpose()
    }

    pub(super) fn bind(&mut self, pattern: &Pattern, subject: &Place) -> Flow<()> {
        if let Pattern::Bind { binding, by_reference } = *pattern {
            if by_reference && matches!(subject, Place::Stepped(..)) {
                return self.lent_iterator();
            }
            let val =
                if by_reference { Val::Ref(subject.clone().into()) } else { self.read(subject)? };
            let place = self.variable_holding(binding, val)?;
            self.frame.locals.insert(binding, place);
            return Ok(());
        }
        let parts = self.subpatterns(pattern, subject)?;
        parts.into_iter().try_for_each(|(pattern, part)| self.bind(pattern, &part))
    }

    fn variable_holding(&mut self, binding: BindingId, val: Val) -> Flow<Place> {
        if let Val::Collected(vec) = &val
            && self.fills_vecs
            && val.was_collected_at(self.ir.effects)
        {
            let declared = &self.frame.body.bindings[binding];
            let (name, ty) = (declared.name.to_string(), self.solved(&declared.ty));
            return self.local_vec(&name, &ty, vec);
        }
        if let Val::Iter(iter) = &val
            && self.frame.body.bindings[binding].mutable
        {
            let name = self.frame.body.bindings[binding].name.to_string();
            return self.stepped(&name, iter);
        }
        if self.frame.body.bindings[binding].mutable
            && let Some(place) = self.room_for(binding)?
        {
            return self.write(&place, &val).map(|()| place);
        }
        let declared = &self.frame.body.bindings[binding];
        if declared.mutable && self.cursors.are_wanted {
            let (name, ty) = (declared.name.to_string(), self.solved(&declared.ty));
            // A raw pointer from outside stays with its slice.
            if let Val::Record(parts) = &val
                && let Some(Val::Ref(base)) = parts.first()
                && matches!(&**base, Place::Outer(path, _) if path.follows_raw_pointer())
                && self.program.is_raw_pointer(&ty)
            {
                return self.settle(&name, &ty, val);
            }
            return match self.room_with_cursors(&name, &ty, 0)? {
                Some(place) => self.write(&place, &val).map(|()| place),
                None => self.settle(&name, &ty, val),
            };
        }
        match &val {
            Val::Array(elements)
                if elements.len() > LONGEST_UNSTORED_ARRAY && !val.is_constant(&self.ir.nest) =>
            {
                self.lay_out(elements).map(Place::Run)
            }
            &Val::Scalar(value) if !self.frame.body.is_model => {
                let name = self.frame.body.bindings[binding].name.clone();
                self.captures.names.push((value, name, self.at.clone()));
                Ok(Place::Value(val))
            }
            _ => Ok(Place::Value(val)),
        }
    }

    fn subpatterns<'t>(
        &mut self,
        pattern: &'t Pattern,
        subject: &Place,
    ) -> Flow<Vec<(&'t Pattern, Place)>> {
        match pattern {
            Pattern::Deref(inner) => Ok(vec![(inner, self.deref(subject)?)]),
            Pattern::Some(inner) => Ok(vec![(inner, self.payload(subject, 0)?)]),
            Pattern::Variant(position, inner) => {
                Ok(vec![(inner, self.payload(subject, *position)?)])
            }
            Pattern::Record(parts) => parts
                .iter()
                .map(|(field, part)| Ok((part, self.part(subject, field.position)?)))
                .collect(),
            Pattern::Array(parts) | Pattern::Slice(parts) => parts
                .iter()
                .enumerate()
                .map(|(k, part)| Ok((part, self.nth(subject, k)?)))
                .collect(),
            &Pattern::Ends { ref parts, rest } => {
                let (run, others) = (self.run(subject)?, parts.len() as i128 - 1);
                let length = self.ir.binary(Binary::Sub, run.length, others);
                let places = (0..parts.len() as i128).map(|at| {
                    let start = self.ir.size(at);
                    match at.cmp(&(rest as i128)) {
                        Ordering::Less => self.index(subject, start, None),
                        Ordering::Equal => Ok(self.part_of(&run, start, length)),
                        Ordering::Greater => {
                            let index = self.ir.binary(Binary::Add, length, at - 1);
                            self.index(subject, index, None)
                        }
                    }
                });
                Ok(parts.iter().zip(places.collect::<Flow<Vec<_>>>()?).collect())
            }
            Pattern::All(parts) => Ok(parts.iter().map(|part| (part, subject.clone())).collect()),
            Pattern::Unsupported(obstacle) => self.stop_at(obstacle),
            _ => Ok(Vec::new()),
        }
    }

    /// Code for a variant that the value never is cannot be reached.
    fn payload(&mut self, subject: &Place, variant: usize) -> Flow<Place> {
        match self.part(subject, 1 + variant)? {
            Place::Value(Val::Absent) | Place::Element { layout: Layout::Absent, .. } => {
                Err(Stop::Diverged)
            }
            place => Ok(place),
        }
    }

    /// The flag of an `Option`, or the position of an enum's variant.
    pub(super) fn tag(&mut self, subject: &Place) -> Flow<Value> {
        let tag = self.part(subject, 0)?;
        let tag = self.read(&tag)?;
        self.as_scalar(&tag)
    }

    pub(super) fn test(&mut self, pattern: &Pattern, subject: &Place) -> Flow<Value> {
        match pattern {
            Pattern::Equal(constant) => self.stands(subject, Relation::Equal, Some(constant)),
            Pattern::Between { start, end, inclusive } => {
                let below = if *inclusive { Relation::LessEqual } else { Relation::Less };
                let from = self.stands(subject, Relation::GreaterEqual, start.as_ref())?;
                let to = self.stands(subject, below, end.as_ref())?;
                Ok(self.ir.binary(Binary::And, from, to))
            }
            Pattern::None => self.tag(subject).map(|is_some| self.ir.not(is_some)),
            Pattern::Some(_) | Pattern::Variant(..) | Pattern::Slice(_) => {
                let (found, wanted) = match pattern {
                    Pattern::Slice(parts) => (self.run(subject)?.length, parts.len()),
                    Pattern::Variant(position, _) => (self.tag(subject)?, *position),
                    _ => (self.tag(subject)?, 1),
                };
                let is_it = match self.ir.ty(found) {
                    Scalar::Bool => found,
                    ty => {
                        let wanted = self.ir.integer(ty, wanted as i128);
                        self.relate(Relation::Equal, found, wanted)?
                    }
                };
                self.test_parts_if(is_it, pattern, subject)
            }
            Pattern::Ends { parts, .. } => {
                let (length, others) = (self.run(subject)?.length, self.size(parts.len() - 1));
                let has_room = self.relate(Relation::GreaterEqual, length, others)?;
                self.test_parts_if(has_room, pattern, subject)
            }
            Pattern::Either(cases) => {
                let none = self.ir.constant(false.into());
                cases.iter().try_fold(none, |any, case| {
                    self.test(case, subject).map(|this| self.ir.binary(Binary::Or, any, this))
                })
            }
            _ => self.test_parts(pattern, subject),
        }
    }

    fn test_parts_if(&mut self, fits: Value, pattern: &Pattern, subject: &Place) -> Flow<Value> {
        self.short_circuit(Binary::And, fits, |lower| match lower.test_parts(pattern, subject) {
            Err(Stop::Diverged) => Ok(lower.ir.constant(false.into())),
            tested => tested,
        })
    }

    fn test_parts(&mut self, pattern: &Pattern, subject: &Place) -> Flow<Value> {
        let mut all = self.ir.constant(true.into());
        for (pattern, part) in self.subpatterns(pattern, subject)? {
            let this = self.test(pattern, &part)?;
            all = self.ir.binary(Binary::And, all, this);
        }
        Ok(all)
    }

    /// Whether the subject stands in this relation to a bound, if there is one.
    fn stands(&mut self, subject: &Place, relation: Relation, bound: Option<&Expr>) -> Flow<Value> {
        let Some(bound) = bound else { return Ok(self.ir.constant(true.into())) };
        let (subject, bound) = (self.read(subject)?, self.scalar(bound)?);
        self.relate(relation, self.as_scalar(&subject)?, bound)
    }
}
