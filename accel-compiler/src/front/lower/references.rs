//! References that are not known until the loop runs: those in variables that change, and those that a
//! branch picks from unlike places.

use super::values::{Cursor, Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::{Head, Ty};
use crate::ir::{Scalar, Value};
use std::rc::Rc;

/// No type is this deep unless it holds itself.
const DEEPEST_TYPE: usize = 8;

impl Lower<'_> {
    /// Room for a mutable value that has references among its numbers.
    pub(super) fn room_with_cursors(
        &mut self,
        name: &str,
        ty: &Ty,
        depth: usize,
    ) -> Flow<Option<Place>> {
        if self.is_plain(ty, 0) {
            return self.allocate(name, ty).map(Some);
        }
        if let Head::Ref { .. } = ty.head {
            let earlier = self.cursors.declared.iter().filter(|&at| *at == self.at).count();
            self.cursors.declared.push(self.at.clone());
            let [start, length] =
                [(); 2].map(|()| self.ir.variable(name, Scalar::Usize, self.at.clone()));
            return Ok(Some(Place::Cursor(Cursor {
                key: (self.at.clone(), earlier),
                start,
                length,
            })));
        }
        let is_record = depth < DEEPEST_TYPE && !matches!(ty.head, Head::Range { .. });
        let Some(parts) = self.program.parts(ty).filter(|_| is_record) else {
            return Ok(None);
        };
        let parts = parts.iter().map(|part| self.room_with_cursors(name, part, depth + 1));
        Ok(parts.collect::<Flow<Option<_>>>()?.map(Place::Record))
    }

    pub(super) fn read_cursor(&mut self, cursor: &Cursor) -> Val {
        // One that is never assigned lies in a variant that the value never is.
        let Some((layout, site)) = self.cursors.target(cursor) else { return Val::Absent };
        let start = self.ir.read(cursor.start);
        let place = match site {
            Some(site) => Place::Element { layout, index: start, site },
            None => Place::Run(Run { layout, offset: start, length: self.ir.read(cursor.length) }),
        };
        Val::Ref(place.into())
    }

    pub(super) fn write_cursor(&mut self, cursor: &Cursor, place: &Place) -> Flow<()> {
        let (layout, start, site) = match place {
            Place::Element { layout, index, site } => (layout.clone(), *index, Some(site.clone())),
            Place::Run(_) | Place::Outer(_, Ty { head: Head::Slice | Head::Vec, .. }) => {
                let run = self.run(place)?;
                self.ir.assign(cursor.length, run.length);
                (run.layout, run.offset, None)
            }
            _ => return self.changes_reference(),
        };
        match self.cursors.target(cursor) {
            // Private arrays are numbered anew in each attempt.
            _ if !matches!(layout, Layout::Host(..)) => return self.changes_reference(),
            None => self.cursors.targets.push((cursor.key.clone(), layout, site)),
            Some(known) if known.0 == layout && known.1.is_some() == site.is_some() => {}
            Some(_) => return self.chooses_between_arrays(),
        }
        self.ir.assign(cursor.start, start);
        Ok(())
    }

    pub(super) fn changes_reference<T>(&self) -> Flow<T> {
        self.obstacle("it changes a reference, an iterator or a temporary", advice::SIMPLIFY)
    }

    pub(super) fn chooses_between_arrays<T>(&self) -> Flow<T> {
        self.obstacle("it chooses between arrays or iterators", advice::SIMPLIFY)
    }

    /// One of two values that are both in scope.
    pub(super) fn choose(&mut self, condition: Value, a: &Val, b: &Val) -> Option<Val> {
        let ir = &mut self.ir;
        let selected = a.zip(b, &mut |a, b| match (a, b) {
            (Some(a), Some(b)) => (ir.ty(a) == ir.ty(b)).then(|| ir.select(condition, a, b)),
            _ => a.or(b),
        });
        selected.or_else(|| match (a, b) {
            (Val::Ref(a), Val::Ref(b)) => {
                Some(Val::Ref(Place::Either(condition, [a.clone(), b.clone()]).into()))
            }
            (Val::Record(a), Val::Record(b)) if a.len() == b.len() => {
                let parts = a.iter().zip(b.iter()).map(|(a, b)| self.choose(condition, a, b));
                parts.collect::<Option<_>>().map(Val::Record)
            }
            _ => None,
        })
    }

    /// Does `work` to whichever of two places the condition has picked.
    pub(super) fn on_either(
        &mut self,
        condition: Value,
        [a, b]: &[Rc<Place>; 2],
        work: &dyn Fn(&mut Self, &Place) -> Flow<Val>,
    ) -> Flow<Val> {
        self.branch(condition, |lower| work(lower, a), |lower| work(lower, b))
    }

    /// The same for work that gives a place.
    pub(super) fn within_either(
        &mut self,
        condition: Value,
        places: &[Rc<Place>; 2],
        work: &dyn Fn(&mut Self, &Place) -> Flow<Place>,
    ) -> Flow<Place> {
        let found = self.on_either(condition, places, &|lower, place| {
            Ok(Val::Ref(work(lower, place)?.into()))
        })?;
        self.deref(&Place::Value(found))
    }

    pub(super) fn length_of(&mut self, sequence: &Place) -> Flow<Val> {
        match sequence {
            Place::Either(condition, places) => {
                self.on_either(*condition, places, &Self::length_of)
            }
            _ => Ok(Val::Scalar(self.run(sequence)?.length)),
        }
    }
}
