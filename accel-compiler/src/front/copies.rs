//! Whether host code may stand twice in the function, with either copy taking over from the other.
//!
//! A second `static` would be a second variable, and a second closure or struct a second type.

use super::tree::{Body, Declared};
use super::types::{Head, Ty};
use super::{chains, marks};
use crate::location::Position;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::{BTreeSet, HashSet};
use syn::visit::{self, Visit};
use syn::{Expr, Item};

/// Besides those that end an iterator, the methods of `std` whose result says nothing of the type of
/// their closure.
const CALL_AT_ONCE: &str = "sort_by sort_by_key sort_unstable_by sort_unstable_by_key retain \
    dedup_by_key binary_search_by partition_point unwrap_or_else ok_or_else or_insert_with map_or \
    map_or_else map_err is_some_and is_none_or and_then resize_with fill_with";

struct Search<'s> {
    body: &'s Body,
    is_kernel: &'s dyn Fn(&Expr) -> bool,
    in_kernel: bool,
    is_unique: bool,
    /// A closure whose type may be that of some variable or result.
    has_closure: bool,
    /// A `break` with a value.
    gives_value: bool,
}

/// `is_kernel` picks the loops whose macros and closures have all been read.
pub fn may_copy(
    code: &Expr,
    body: &Body,
    output: &syn::ReturnType,
    is_kernel: &dyn Fn(&Expr) -> bool,
) -> bool {
    let (is_unique, has_closure, gives_value) = (false, false, false);
    let mut search =
        Search { body, is_kernel, in_kernel: false, is_unique, has_closure, gives_value };
    search.visit_expr(code);
    let is_opaque =
        || marks::identifiers(output.to_token_stream()).iter().any(|word| word == "impl");
    let may_escape = || search.gives_value || is_opaque() || may_store_closure(code, body);
    !(search.is_unique || search.has_closure && may_escape())
}

/// Whether it names a variable from outside whose type it could still settle.
fn may_store_closure(code: &Expr, body: &Body) -> bool {
    let words = marks::identifiers(code.to_token_stream());
    let positions: BTreeSet<Position> = words.iter().map(|word| word.span().into()).collect();
    let names: HashSet<_> = words.iter().collect();
    body.bindings.values().iter().any(|binding| {
        binding.declared != Declared::Parameter
            && binding.closure.is_none()
            && names.contains(&binding.name)
            && !positions.contains(&binding.name.span().into())
            && may_hold_closure(&body.types.solved(&binding.ty))
    })
}

fn may_hold_closure(ty: &Ty) -> bool {
    matches!(ty.head, Head::Variable(_) | Head::Callable | Head::Iterator | Head::Opaque(_))
        || ty.arguments.iter().any(may_hold_closure)
}

impl Search<'_> {
    /// An iterator that is used up here, so that the types of its own closures go no further.
    fn consumed(&mut self, chain: &Expr) {
        match chain {
            Expr::MethodCall(call) if chains::is_chain(chain) && !(self.is_kernel)(chain) => {
                self.consumed(&call.receiver);
                call.args.iter().for_each(|argument| self.called(argument));
            }
            _ => self.visit_expr(chain),
        }
    }

    fn called(&mut self, argument: &Expr) {
        match argument {
            Expr::Closure(closure) if closure.asyncness.is_none() => self.visit_expr(&closure.body),
            _ => self.visit_expr(argument),
        }
    }

    /// The arguments of a macro of `std`.
    fn tokens(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        for (position, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.tokens(group.stream()),
                TokenTree::Punct(punct) => self.has_closure |= punct.as_char() == '|',
                TokenTree::Ident(word) => {
                    let word = word.to_string();
                    self.is_unique |= self.body.is_unknown_macro(&word, &tokens[position + 1..])
                        || "async break enum fn impl static struct union"
                            .split(' ')
                            .any(|own| own == word);
                }
                TokenTree::Literal(_) => {}
            }
        }
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if !self.in_kernel && (self.is_kernel)(expr) => {
                let has_closure = self.has_closure;
                self.in_kernel = true;
                visit::visit_expr(self, expr);
                (self.in_kernel, self.has_closure) = (false, has_closure);
                return;
            }
            Expr::ForLoop(each) => {
                self.consumed(&each.expr);
                return self.visit_block(&each.body);
            }
            Expr::MethodCall(call)
                if chains::may_consume(call) && chains::is_chain(&call.receiver)
                    || CALL_AT_ONCE.split_whitespace().any(|name| call.method == name) =>
            {
                self.consumed(&call.receiver);
                return call.args.iter().for_each(|argument| self.called(argument));
            }
            Expr::Closure(_) => self.has_closure = true,
            Expr::Async(_) | Expr::Verbatim(_) => self.is_unique = true,
            Expr::Break(jump) => self.gives_value |= jump.expr.is_some(),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !self.in_kernel {
            self.is_unique |= !self.body.is_std_macro(&call.path);
            self.tokens(call.tokens.clone());
        }
    }

    fn visit_item(&mut self, item: &Item) {
        self.is_unique |= !matches!(item, Item::Const(_) | Item::Use(_) | Item::Type(_));
        visit::visit_item(self, item);
    }
}
