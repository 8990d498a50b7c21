//! What a piece of host code may do to the tracked places. Every token that could name one counts.

use super::concerns::{Debts, Purpose};
use crate::front::tree::Body;
use crate::front::uses::{Access, Place, Places, Uses};
use crate::ir::capture::BindingId;
use crate::location::Position;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeMap, BTreeSet};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;

/// What can stand between two launches.
pub trait Syntax: ToTokens + Clone {
    fn accept(&mut self, visitor: &mut impl VisitMut);
}

impl Syntax for syn::Stmt {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_stmt_mut(self);
    }
}

impl Syntax for syn::Expr {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_expr_mut(self);
    }
}

impl Syntax for syn::ExprMatch {
    fn accept(&mut self, visitor: &mut impl VisitMut) {
        visitor.visit_expr_match_mut(self);
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Mentions {
    pub places: BTreeMap<Place, Access>,
    /// Even those whose arrays are not looked at.
    pub variables: BTreeSet<BindingId>,
}

/// Reads tokens.
pub struct Scan<'a> {
    pub uses: &'a Uses,
    pub body: &'a Body,
    /// The mentions that have been seen to otherwise.
    pub covered: &'a BTreeSet<Position>,
    pub found: Mentions,
}

impl Mentions {
    pub fn add(&mut self, places: Places, access: Access) {
        for place in places.into_iter().filter(|_| access != Access::None) {
            self.places
                .entry(place)
                .and_modify(|known| *known = access.max(*known))
                .or_insert(access);
        }
    }

    /// What the frame must be told before such code.
    pub fn debts(&self) -> Debts {
        let debts = [(Access::Read, Purpose::Lend), (Access::Write, Purpose::Release)].map(
            |(access, purpose)| {
                let own = self.places.iter().filter(|(_, own)| **own == access);
                (purpose, own.map(|(place, _)| place.clone()).collect::<Places>())
            },
        );
        debts.into_iter().filter(|(_, places)| !places.is_empty()).collect()
    }

    /// Whether bringing these back does all that this access needs.
    pub fn cover(&self, places: &Places, access: Access) -> bool {
        places.iter().all(|place| {
            self.places.iter().any(|(own, &other)| {
                other >= access && own.meets(place) && own.fields.len() <= place.fields.len()
            })
        })
    }

    /// Whether this access, somewhere in the same statement, could leave a stale copy on either side.
    pub fn clashes(&self, places: &Places, access: Access) -> bool {
        self.places.iter().any(|(own, &other)| {
            access.max(other) == Access::Write && places.iter().any(|place| place.meets(own))
        })
    }

    /// Adds the mutable borrowers that a mention of their lenders shows to have ended.
    pub fn add_borrowers(&mut self, uses: &Uses, is_in_use: impl Fn(BindingId) -> bool) {
        for (&id, owner) in uses.owners.iter().filter(|(id, _)| !is_in_use(**id)) {
            if owner.lenders.iter().any(|lender| self.variables.contains(lender)) {
                self.add(uses.of_variable(id), Access::Read);
            }
        }
    }
}

impl Scan<'_> {
    pub fn tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..position], &tokens[position + 1..]);
            match token {
                TokenTree::Group(group) => self.tokens(group.stream()),
                TokenTree::Literal(literal) => self.format_string(&literal.to_string()),
                TokenTree::Ident(name) if !is_member_access(before) => self.identifier(name, after),
                _ => {}
            }
        }
    }

    fn identifier(&mut self, name: &syn::Ident, after: &[TokenTree]) {
        let (position, name) = (name.span().into(), name.unraw().to_string());
        // A macro of the user's can name anything, and unsafe code can follow a pointer.
        if name == "unsafe" || self.body.is_unknown_macro(&name, after) {
            return self.uses.owners.keys().for_each(|&id| self.variable(id, Access::Write));
        }
        match self
            .uses
            .mentions
            .get(&position)
            .filter(|found| self.body.bindings[found.variable].name.unraw() == name)
        {
            Some(found) => {
                self.found.variables.insert(found.variable);
                self.found.add(
                    found.places.clone(),
                    if self.covered.contains(&position) { Access::None } else { found.access },
                );
            }
            None => self.named(&name, Access::Write),
        }
    }

    fn named(&mut self, name: &str, access: Access) {
        let all = self.body.bindings.iter().filter(|(_, binding)| binding.name.unraw() == name);
        all.for_each(|(id, _)| self.variable(id, access));
    }

    fn variable(&mut self, id: BindingId, access: Access) {
        let is_fixed = self.uses.shared.contains(&id) && !self.body.bindings[id].mutable;
        self.found.variables.insert(id);
        self.found.add(self.uses.of_variable(id), if is_fixed { Access::Read } else { access });
    }

    fn format_string(&mut self, literal: &str) {
        let arguments = literal.split('{').skip(1).filter_map(|rest| rest.split('}').next());
        let words =
            arguments.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.for_each(|word| self.named(word, Access::Read));
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// Whether the tokens end with a `.` that is no part of a `..`.
fn is_member_access(before: &[TokenTree]) -> bool {
    matches!(before, [.., other, dot] if is_punct(dot, '.') && !is_punct(other, '.'))
}
