//! Whether host code may stand twice in the function, with either copy taking over from the other.
//!
//! A second `static` would be a second variable, and a second closure or struct a second type.

use crate::front::tree::{Body, Declared};
use crate::front::types::{Head, Ty};
use crate::front::{Typed, chains, marks};
use crate::ir::host::Copying;
use crate::location::{NodeId, Position};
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

/// In words. rustc's time grows faster than a function's length.
const LONGEST_COPY: usize = 2000;

struct Search<'s> {
    body: &'s Body,
    /// Those around the place that is being visited.
    loops: Vec<NodeId>,
    is_unique: bool,
    /// The loops around each macro that may define something.
    macros: Vec<Vec<NodeId>>,
    /// And around each closure whose type may be that of some variable or result.
    closures: Vec<Vec<NodeId>>,
    /// A `break` with a value.
    gives_value: bool,
}

/// The iterator of a `for` is left out, since its copies share that.
pub fn terms(function: &Typed, code: &Expr, length: usize) -> Option<Copying> {
    // A check needs no speed, and its lints want the user's loops as they are.
    (length <= LONGEST_COPY && !function.is_only_checked()).then_some(())?;
    let (loops, macros, closures) = Default::default();
    let body = &*function.body;
    let mut search = Search { body, loops, is_unique: false, macros, closures, gives_value: false };
    match code {
        Expr::ForLoop(each) => {
            search.loops.extend(marks::node_of(code));
            search.visit_block(&each.body);
        }
        _ => search.visit_expr(code),
    }
    let may_escape = || {
        search.gives_value || is_opaque(&function.signature.output) || may_store_closure(code, body)
    };
    if !search.closures.is_empty() && may_escape() {
        search.macros.append(&mut search.closures);
    }
    search.macros.dedup();
    (!search.is_unique).then_some(Copying { length, obstacles: search.macros })
}

/// The copies share the items, but for macros.
pub fn terms_of_body(function: &Typed) -> Option<Copying> {
    let mut block = function.marked.clone();
    block
        .stmts
        .retain(|it| !matches!(it, syn::Stmt::Item(item) if !matches!(item, Item::Macro(_))));
    let code = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block });
    terms(function, &code, marks::identifiers(marks::erased(&code)).len())
}

/// Whether it has an `impl Trait`.
pub fn is_opaque(ty: &impl ToTokens) -> bool {
    marks::identifiers(ty.to_token_stream()).iter().any(|word| word == "impl")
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
            Expr::MethodCall(call)
                if chains::is_chain(chain) && marks::node_of(chain).is_none() =>
            {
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
                TokenTree::Punct(punct) if punct.as_char() == '|' => {
                    self.closures.push(self.loops.clone())
                }
                TokenTree::Ident(word) => {
                    let word = word.to_string();
                    if self.body.is_unknown_macro(&word, &tokens[position + 1..])
                        || "async break enum fn impl static struct union"
                            .split(' ')
                            .any(|own| own == word)
                    {
                        self.macros.push(self.loops.clone());
                    }
                }
                _ => {}
            }
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match expr {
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
            Expr::Closure(_) => self.closures.push(self.loops.clone()),
            Expr::Async(_) | Expr::Verbatim(_) => self.is_unique = true,
            Expr::Break(jump) => self.gives_value |= jump.expr.is_some(),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}

impl Visit<'_> for Search<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let outer = self.loops.len();
        self.loops.extend(marks::node_of(expr));
        self.expression(expr);
        self.loops.truncate(outer);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if !self.body.is_std_macro(&call.path) {
            self.macros.push(self.loops.clone());
        }
        self.tokens(call.tokens.clone());
    }

    fn visit_item(&mut self, item: &Item) {
        self.is_unique |= !matches!(item, Item::Const(_) | Item::Use(_) | Item::Type(_));
        visit::visit_item(self, item);
    }
}
