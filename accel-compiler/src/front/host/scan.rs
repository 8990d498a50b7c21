//! What a statement's own tokens may do to variables. Every token that could name one counts.

use crate::front::marks;
use crate::front::tree::Body;
use crate::front::uses::Uses;
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, Stmt, Use};
use crate::location::Position;
use proc_macro2::{TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};
use syn::ext::IdentExt;

pub struct Scanner<'a> {
    uses: &'a Uses,
    body: &'a Body,
    namesakes: HashMap<String, Vec<BindingId>>,
    /// The tokens whose uses a step has taken over.
    pub claimed: HashSet<Position>,
}

impl<'a> Scanner<'a> {
    pub fn new(uses: &'a Uses, body: &'a Body) -> Self {
        let mut namesakes = HashMap::<_, Vec<_>>::new();
        for (id, binding) in body.bindings.iter() {
            namesakes.entry(binding.name.unraw().to_string()).or_default().push(id);
        }
        Self { uses, body, namesakes, claimed: HashSet::new() }
    }

    pub fn scan(&self, tokens: TokenStream, into: &mut Stmt) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..position], &tokens[position + 1..]);
            match token {
                TokenTree::Group(group) => self.scan(group.stream(), into),
                TokenTree::Literal(literal) => self.format_string(&literal.to_string(), into),
                TokenTree::Ident(name) if !is_member_access(before) => {
                    self.identifier(name, after, into)
                }
                _ => {}
            }
        }
    }

    fn identifier(&self, name: &syn::Ident, after: &[TokenTree], into: &mut Stmt) {
        let (position, name) = (name.span().into(), name.unraw().to_string());
        let is_unknown_macro = self.body.is_unknown_macro(&name, after);
        into.jumps |= is_unknown_macro || name == "break" || name == "continue";
        // Some macros can name anything, and some unsafe code can follow a pointer.
        if is_unknown_macro && !self.body.hygienic_macros.contains(&position)
            || name == "unsafe" && !self.uses.ordinary.contains(&position)
        {
            let all = self.uses.roots.all.keys();
            return into.uses.extend(all.map(|&id| self.unread(id, Access::Write)));
        }
        let is_it = |own: &&Use| self.named(&name).any(|id| id == own.variable);
        into.uses
            .extend(self.uses.extras.get(&position).into_iter().flatten().filter(is_it).cloned());
        match self.uses.tokens.get(&position).filter(is_it) {
            Some(_) if self.claimed.contains(&position) => {}
            Some(own) => into.uses.push(own.clone()),
            None => into.uses.extend(self.named(&name).map(|id| self.unread(id, Access::Write))),
        }
    }

    fn named(&self, name: &str) -> impl Iterator<Item = BindingId> {
        self.namesakes.get(name).into_iter().flatten().copied()
    }

    fn unread(&self, id: BindingId, access: Access) -> Use {
        let is_fixed = self.uses.shared.contains(&id) && !self.body.bindings[id].mutable;
        Use::new(id, self.uses.roots.of_variable(id), if is_fixed { Access::Read } else { access })
    }

    fn format_string(&self, literal: &str, into: &mut Stmt) {
        let named = marks::format_arguments(literal).flat_map(|word| self.named(word));
        into.uses.extend(named.map(|id| self.unread(id, Access::Read)));
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

/// Whether the tokens end with a `.` that is no part of a `..`.
fn is_member_access(before: &[TokenTree]) -> bool {
    matches!(before, [.., other, dot] if is_punct(dot, '.') && !is_punct(other, '.'))
}
