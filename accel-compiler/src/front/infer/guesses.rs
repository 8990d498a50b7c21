//! A literal with no suffix is an `i32` or an `f64` only if nothing says otherwise. Code that we
//! cannot read may, so there the default is a guess, which a kernel may use only if it is confirmed.

use super::Infer;
use crate::front::program::Demand;
use crate::front::tree::{Kind, Marked, Root};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use std::collections::BTreeSet;

impl Infer<'_> {
    /// Notes that unread code may fix the types of the variables that it names.
    pub(super) fn expose(&mut self, syntax: &impl quote::ToTokens) {
        let named = self.variables_in(syntax).into_iter();
        self.exposed.extend(named.map(|id| self.bindings[id].ty.clone()));
    }

    /// The type variables that unread code may have solved. Each root learns which its launch confirms.
    pub(super) fn guesses(&mut self) -> BTreeSet<usize> {
        // Whatever fixes a collection's type fixes that of its items.
        for demand in &self.pending {
            if let Demand::Collects(_, item) | Demand::Extends(_, item) | Demand::Yields(_, item) =
                demand
            {
                self.exposed.push(item.clone());
            }
        }
        let guessed = self.variables_of(&self.exposed);
        let mut marked = std::mem::take(&mut self.marked);
        for found in marked.values_mut().filter(|_| !guessed.is_empty()) {
            if let Marked::Root(root) = found {
                // A launch sees the types of only those variables that it takes.
                let ty = |id: &BindingId| std::slice::from_ref(&self.bindings[*id].ty);
                root.dead.retain(|id| self.variables_of(ty(id)).is_disjoint(&guessed));
                root.confirmed = self.variables_of(&self.types_taken_by(root));
            }
        }
        for (node, ty) in &self.operands {
            if let Some(Marked::Operand { confirmed, .. }) = marked.get_mut(node) {
                *confirmed = self.variables_of(std::slice::from_ref(ty));
            }
        }
        self.marked = marked;
        guessed
    }

    fn variables_of(&self, types: &[Ty]) -> BTreeSet<usize> {
        let (mut pending, mut all): (Vec<_>, _) =
            (types.iter().map(|ty| self.table.known(ty)).collect(), BTreeSet::new());
        while let Some(ty) = pending.pop() {
            if let Head::Variable(variable) = ty.head {
                all.insert(variable);
            }
            pending.extend(ty.arguments);
        }
        all
    }

    /// Those of a loop's result, and of what it or its closures take from the host.
    fn types_taken_by(&self, root: &Root) -> Vec<Ty> {
        let named = root.mentions.iter().filter(|(_, [inside, _])| *inside > 0);
        let (mut variables, mut known): (Vec<BindingId>, _) =
            (named.map(|&(id, _)| id).collect(), 0);
        let mut types = vec![root.expr.ty.clone()];
        while let Some(&id) = variables.get(known) {
            match self.bindings[id].closure.as_ref().map(|closure| &*closure.kind) {
                Some(Kind::Closure(closure)) => {
                    let new: Vec<_> =
                        closure.named.iter().filter(|id| !variables.contains(id)).collect();
                    variables.extend(new);
                }
                _ => types.push(self.bindings[id].ty.clone()),
            }
            known += 1;
        }
        types
    }
}
