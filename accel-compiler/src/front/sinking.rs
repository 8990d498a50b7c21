//! Moves a named iterator past other statements, to the loop that uses it up.
//!
//! ```text
//! let rows = a[1..].chunks(n * 2);           let part = &a[1..]; let size = n * 2; [(); 0].chunks(size);
//! let gain = b[0];                     =>    let gain = b[0];
//! for row in rows { .. }                     for row in part.chunks(size) { .. }
//! ```
//!
//! All that could panic or change stays where it was. An iterator that the loop steps by hand keeps its
//! `let`, in a block with the loop, and so does a closure that changes what it borrows. That block then
//! stands for the loop.

use super::{chains, marks};
use crate::location::NodeId;
use proc_macro2::Span;
use quote::{ToTokens, quote};
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt, parse_quote_spanned};

/// These can neither panic nor run a closure before the first item is asked for.
const INERT: &str = "iter iter_mut into_iter map filter filter_map flat_map flatten enumerate zip chain rev \
    take_while skip_while copied cloned cycle";
/// These take a number.
const COUNTED: &str = "skip take";
/// These panic if theirs is zero.
const SIZED: &str = "chunks chunks_mut chunks_exact chunks_exact_mut windows step_by";

/// These take their iterator by value, so that it is gone before a block around them ends.
const CONSUMING: &str = "for_each fold sum product count collect extend";

/// What the types say of the function's variables.
#[derive(Default)]
pub struct Names {
    /// The iterators that may be made later.
    pub iterators: BTreeSet<String>,
    /// Those that never change.
    pub fixed: BTreeSet<String>,
}

struct Sinker {
    names: Names,
    /// All the words of the function, and the names that we have made.
    taken: Vec<String>,
}

pub fn names_an_iterator(block: &syn::Block) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_stmt(&mut self, statement: &Stmt) {
            self.0 |= named(statement).is_some_and(|(_, value)| chains::is_chain(value));
            if !matches!(statement, Stmt::Item(_)) {
                visit::visit_stmt(self, statement);
            }
        }
    }
    let mut search = Search(false);
    search.visit_block(block);
    search.0
}

pub fn sink(block: &mut syn::Block, names: Names) {
    // Only an iterator's operands get names.
    let taken =
        if names.iterators.is_empty() { Vec::new() } else { marks::words(block.to_token_stream()) };
    Sinker { names, taken }.visit_block_mut(block);
}

/// Gives a block that `sink` has made the mark of its loop.
pub fn lift_mark(block: &mut syn::ExprBlock) {
    let Some(Stmt::Expr(own, _)) = block.block.stmts.last_mut() else { return };
    let (node, attributes) =
        (marks::node_of(own), loop_attributes(own).expect("it ends with a loop"));
    for attributes in [attributes, &mut block.attrs] {
        marks::Eraser.visit_attributes_mut(attributes);
    }
    marks::mark(&mut block.attrs, node.expect("the loop has been surveyed"));
}

fn loop_attributes(expr: &mut Expr) -> Option<&mut Vec<syn::Attribute>> {
    match expr {
        Expr::ForLoop(syn::ExprForLoop { attrs, .. })
        | Expr::While(syn::ExprWhile { attrs, .. })
        | Expr::Loop(syn::ExprLoop { attrs, .. }) => Some(attrs),
        Expr::MethodCall(call) => (chains::is_among(CONSUMING, call) && chains::may_consume(call))
            .then_some(&mut call.attrs),
        _ => None,
    }
}

fn named(statement: &Stmt) -> Option<(&syn::PatIdent, &Expr)> {
    let Stmt::Local(local) = statement else { return None };
    let (syn::Pat::Ident(name), init) = (&local.pat, local.init.as_ref()?) else { return None };
    let is_plain = local.attrs.is_empty() && name.by_ref.is_none() && name.subpat.is_none();
    is_plain.then_some((name, &init.expr))
}

fn mentions(code: &impl ToTokens, name: &syn::Ident) -> usize {
    marks::words(code.to_token_stream()).iter().filter(|word| name == word).count()
}

/// Whether a name in the chain could mean something else after the statement.
fn may_hide(statement: &Stmt, chain: &[String]) -> bool {
    let words = match statement {
        Stmt::Local(local) => marks::words(local.pat.to_token_stream()),
        Stmt::Macro(call) if marks::printed(&call.mac).is_some() => Vec::new(),
        Stmt::Macro(call) if call.mac.path.to_token_stream().to_string().contains("assert") => {
            Vec::new()
        }
        Stmt::Macro(_) | Stmt::Item(syn::Item::Macro(_)) => return true,
        Stmt::Item(_) | Stmt::Expr(..) => Vec::new(),
    };
    words.iter().any(|word| word != "mut" && chain.contains(word))
}

/// Visits the operands of the chain that a statement names, or of the loop that it begins with.
fn header(statement: &mut Stmt, visit: &mut impl FnMut(&mut Expr)) {
    fn first(expr: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
        match expr {
            Expr::ForLoop(each) => chains::operands(&mut each.expr, visit),
            Expr::MethodCall(call) if chains::may_consume(call) => {
                chains::call_operands(call, visit)
            }
            Expr::MethodCall(call) if is_lazy(call) => chains::call_operands(call, visit),
            Expr::MethodCall(syn::ExprMethodCall { receiver: expr, .. })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. })
            | Expr::Binary(syn::ExprBinary { left: expr, .. })
            | Expr::Return(syn::ExprReturn { expr: Some(expr), .. }) => first(expr, visit),
            _ => {}
        }
    }
    chains::first_expression(statement).into_iter().for_each(|expr| first(expr, visit));
}

fn is_lazy(call: &syn::ExprMethodCall) -> bool {
    [INERT, COUNTED, SIZED].into_iter().any(|names| chains::is_among(names, call))
}

impl VisitMut for Sinker {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        let mut position = 0;
        while position < block.stmts.len() {
            position += self.sink_from(&mut block.stmts, position).unwrap_or(1);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

impl Sinker {
    /// Gives how many statements stand in for the `let` at this position, if it has gone.
    fn sink_from(&mut self, statements: &mut Vec<Stmt>, position: usize) -> Option<usize> {
        let (name, chain) = named(&statements[position])?;
        let (is_stepped, name, mut chain) =
            (name.mutability.is_some(), name.ident.clone(), chain.clone());
        let borrows = is_stepped && matches!(&chain, Expr::Closure(it) if it.capture.is_none());
        (borrows || self.names.iterators.contains(&name.to_string())).then_some(())?;
        // A later `let` of the same name ends its life.
        let later = &statements[position + 1..];
        let hides = |it: &Stmt| {
            named(it)
                .is_some_and(|(other, value)| other.ident == name && mentions(value, &name) == 0)
        };
        let end =
            later.iter().position(hides).filter(|&at| !marks::is_conditional_statement(&later[at]));
        let mut users = later[..end.unwrap_or(later.len())]
            .iter()
            .enumerate()
            .filter(|it| mentions(it.1, &name) > 0);
        let ((distance, user), None) = (users.next()?, users.next()) else { return None };

        let mut stays = Vec::new();
        self.settle(&mut chain, &mut stays)?;
        let words = marks::words(chain.to_token_stream());
        let is_hidden = later[..distance].iter().any(|statement| may_hide(statement, &words));
        (!is_hidden && !marks::is_conditional_statement(user)).then_some(())?;
        let mut user = user.clone();
        if is_stepped {
            let Stmt::Local(mut local) = statements[position].clone() else { return None };
            *local.init.as_mut()?.expr = chain;
            enclose(&mut user, local, &name, &words)?;
        } else {
            let mut chain = (mentions(&user, &name) == 1).then_some(chain);
            chain.as_ref()?;
            header(&mut user, &mut |operand| {
                if matches!(operand, Expr::Path(path) if path.path.is_ident(&name)) {
                    *operand = match chain.take().expect("it is named once") {
                        range @ Expr::Range(_) => syn::parse_quote!((#range)),
                        other => other,
                    };
                }
            });
            chain.is_none().then_some(())?;
        }
        statements[position + 1 + distance] = user;
        let count = stays.len();
        statements.splice(position..=position, stays);
        Some(count)
    }

    /// Takes out of a chain all that must happen now, in its order.
    fn settle(&mut self, chain: &mut Expr, stays: &mut Vec<Stmt>) -> Option<()> {
        match chain {
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.settle(expr, stays)
            }
            Expr::Range(range) => {
                range
                    .start
                    .iter_mut()
                    .chain(&mut range.end)
                    .for_each(|bound| self.number(bound, stays));
                Some(())
            }
            Expr::MethodCall(call) if is_lazy(call) => self.settle_call(call, stays),
            Expr::Reference(borrow) if is_indexed(&borrow.expr) => {
                self.name(chain, stays);
                Some(())
            }
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. })
                if !is_indexed(expr) =>
            {
                self.settle(expr, stays)
            }
            Expr::Path(_) | Expr::Closure(_) => Some(()),
            _ => None,
        }
    }

    fn settle_call(&mut self, call: &mut syn::ExprMethodCall, stays: &mut Vec<Stmt>) -> Option<()> {
        let (method, span) = (call.method.clone(), call.method.span());
        if is_indexed(&call.receiver) && !method.to_string().starts_with("into_") {
            let (place, is_unique) = (&call.receiver, method.to_string().ends_with("_mut"));
            let unique = is_unique.then(|| quote!(mut));
            *call.receiver = parse_quote_spanned!(span=> &#unique #place);
        }
        self.settle(&mut call.receiver, stays)?;
        if chains::is_among(INERT, call) {
            return call.args.iter_mut().try_for_each(|argument| self.settle(argument, stays));
        }
        let is_sized = chains::is_among(SIZED, call);
        let size = call.args.first_mut()?;
        self.number(size, stays);
        let is_positive = matches!(size, Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. }) if it.base10_digits() != "0");
        if is_sized && !is_positive {
            // rayon's have messages of their own.
            (!chains::is_parallel(&call.receiver) && !method.to_string().starts_with("par_"))
                .then_some(())?;
            let items = (method == "step_by").then(|| quote!(.iter()));
            stays.push(parse_quote_spanned!(span=> let _ = [(); 0] #items.#method(#size);));
        }
        Some(())
    }

    fn number(&mut self, value: &mut Expr, stays: &mut Vec<Stmt>) {
        let is_fixed = |name: String| self.names.fixed.contains(&name);
        let is_constant = |name: &syn::Ident| !name.to_string().contains(char::is_lowercase);
        match value {
            Expr::Lit(_) => {}
            Expr::Path(path)
                if path.path.get_ident().is_some_and(|it| is_fixed(it.to_string())) => {}
            Expr::Path(path)
                if path.path.segments.last().is_some_and(|it| is_constant(&it.ident)) => {}
            _ => self.name(value, stays),
        }
    }

    /// Evaluates it now, into a variable of ours.
    fn name(&mut self, value: &mut Expr, stays: &mut Vec<Stmt>) {
        while let Expr::Paren(inner) = value {
            *value = (*inner.expr).clone();
        }
        // Verdicts speak of it, so it is named after what it is made from.
        let words = marks::words(value.to_token_stream());
        let stem = words.iter().find(|word| word.starts_with(char::is_lowercase) && *word != "mut");
        let mut names = (1..).map(|count| format!("{}_{count}", stem.map_or("operand", |it| it)));
        let name = names.find(|name| !self.taken.contains(name)).expect("there is no end to them");
        let span = value.span().resolved_at(Span::mixed_site());
        self.taken.push(name.clone());
        let name = syn::Ident::new(&name, span);
        stays.push(parse_quote_spanned!(span=> let #name = #value;));
        self.names.fixed.insert(name.to_string());
        *value = syn::parse_quote!(#name);
    }
}

fn is_indexed(place: &Expr) -> bool {
    match place {
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Field(syn::ExprField { base: expr, .. })
        | Expr::Unary(syn::ExprUnary { expr, .. }) => is_indexed(expr),
        _ => matches!(place, Expr::Index(_)),
    }
}

/// Puts the `let` in a block with the loop that uses it.
fn enclose(user: &mut Stmt, local: syn::Local, name: &syn::Ident, chain: &[String]) -> Option<()> {
    let expr = chains::first_expression(user)?;
    if marks::node_of(expr).is_none() {
        loop_attributes(expr)?;
        let mut attrs = Vec::new();
        marks::mark(&mut attrs, NodeId(0));
        let stmts = vec![Stmt::Expr(std::mem::replace(expr, Expr::PLACEHOLDER), None)];
        let block = syn::Block { brace_token: Default::default(), stmts };
        *expr = Expr::Block(syn::ExprBlock { attrs, label: None, block });
    }
    let Expr::Block(syn::ExprBlock { block, .. }) = expr else { return None };
    let (own, lets) = block.stmts.split_last_mut()?;
    // The host may evaluate an operand before the block.
    let mut is_in_header = false;
    header(own, &mut |operand| {
        is_in_header |= !matches!(operand, Expr::Path(_)) && mentions(operand, name) > 0
    });
    let clashes = |other: &Stmt| mentions(other, name) > 0 || may_hide(other, chain);
    (!is_in_header && !lets.iter().any(clashes)).then_some(())?;
    block.stmts.insert(block.stmts.len() - 1, Stmt::Local(local));
    Some(())
}
