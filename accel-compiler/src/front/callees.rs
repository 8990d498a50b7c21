//! The loops of an annotated callee, lowered where it is called, so that they can be fused with their neighbours.

use super::tree::{Expr, Instance, Kind, Root};
use super::types::{Head, Ty};
use super::{Typed, lower};
use crate::ir::{Floats, Lowered, Origin};
use crate::location::{Location, NodeId, Position};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Whether it is a `Vec` of scalars.
pub(super) fn is_numbers(ty: &Ty) -> bool {
    ty.head == Head::Vec && ty.inner().scalar().is_some()
}

impl Typed<'_> {
    /// The call whose arguments open here.
    pub(super) fn call_at(&self, at: Position) -> Option<&Expr> {
        let is_call = |kind: &Kind| matches!(kind, Kind::Call(..));
        let (kind, _) = self.body.positions.iter().find(|it| it.1 == at && is_call(&it.0))?;
        self.body.expressions().find(|expr| Rc::ptr_eq(&expr.kind, kind))
    }

    /// A nest for each of the callee's loops, if those are all that the call does, on the caller's terms.
    pub fn lower_call(&self, at: Position, floats: Floats) -> Option<Vec<Lowered>> {
        let (call, types) =
            (self.call_at(at).filter(|_| self.unchosen.is_none())?, &self.body.types);
        let Kind::Call(Instance { item, arguments: generics }, named, arguments) = &*call.kind
        else {
            return None;
        };
        let generics = generics.iter().map(|ty| types.solved(ty).closed()).collect();
        let callee =
            self.program.implementation(Instance { item: *item, arguments: generics }, named.scope);
        let (callee, krate) = (callee.ok()?.item, &self.program.krate);
        // A call that is skipped drops nothing, which goes unseen only for numbers.
        let is_fit = |it: &Expr| match types.solved(&it.ty) {
            Ty { head: Head::Ref { .. } | Head::Scalar(_), .. } => true,
            ty => is_numbers(&ty) && matches!(*it.kind, Kind::Local(_)),
        };
        // No directive is read from another function's source.
        let agrees = |callee| {
            let options = krate.options(callee)?;
            let has = |word: &str| options.iter().any(|own| own == word);
            let is_alike = [has("exact"), has("fast_math")]
                == [Floats::Exact, Floats::Fast].map(|it| it == floats);
            Some(is_alike && krate.find_text(callee, "accel(").is_none())
        };
        (agrees(callee)? && arguments.iter().all(is_fit)).then_some(())?;
        let variable = |it: &Expr| if let Kind::Local(id) = *it.kind { Some(id) } else { None };
        let root = Root {
            expr: call.clone(),
            scope: named.scope,
            visible: call.all().filter_map(variable).collect(),
            own: Vec::new(),
            dead: Vec::new(),
            starts: Vec::new(),
            mentions: Vec::new(),
            is_in_closure: true,
            is_in_move_closure: false,
            confirmed: BTreeSet::new(),
        };
        let (parts, mut inner) = lower::lower_parts(&self.program, &self.body, &root)?;
        inner.retain(|it| it.has_loops && it.item != callee && krate.is_annotated(it.item));
        inner.iter().all(|it| agrees(it.item) == Some(true)).then_some(())?;
        let lines = |item| {
            let start = krate.location(item);
            let is_here = start.file.ends_with(&*call.at.file);
            let start =
                if is_here { Location { line: start.line, ..call.at.clone() } } else { start };
            (start, krate.last_line(item))
        };
        let origin = Rc::new(Origin {
            position: 0,
            node: NodeId(0),
            members: Vec::new(),
            at: call.at.clone(),
            lines: [callee].into_iter().chain(inner.iter().map(|it| it.item)).map(lines).collect(),
            choice: Vec::new(),
            floats,
            gpu_if: None,
        });
        Some(
            parts
                .into_iter()
                .map(|(nest, captures)| Lowered {
                    origin: Rc::clone(&origin),
                    captures: captures.into(),
                    nest,
                    rewrites: Vec::new(),
                })
                .collect(),
        )
    }
}
