//! Names a sequence that an index picks for a loop's header, so that a kernel takes it alone and not the whole table.
//!
//! ```text
//! total += levels[l].u.iter().sum::<f64>();    =>    let u = &levels[l].u; total += (*u).iter().sum::<f64>();
//! ```
//!
//! It moves only past what has no effect and cannot fail.

use super::tree::{Body, Builtin, Declared, Expr, Kind};
use super::types::Head;
use super::{Typed, chains, marks};
use crate::location::Position;
use proc_macro2::Span;
use quote::ToTokens;
use std::collections::HashMap;
use syn::visit_mut::{self, VisitMut};
use syn::{Stmt, parse_quote};

/// What `std` is lent, by the position of the variable that it starts at.
pub type Lent = HashMap<Position, Sequence>;

#[derive(Clone, Copy)]
pub struct Sequence {
    is_mutable: bool,
    is_worth_a_name: bool,
}

pub fn find(function: &Typed) -> Lent {
    let (body, krate) =
        (function.unchosen.as_ref().unwrap_or(&function.body), &function.program.krate);
    let positions: HashMap<_, _> =
        body.positions.iter().map(|(kind, at)| (std::rc::Rc::as_ptr(kind), *at)).collect();
    let arguments = body.value.all().flat_map(|expr| match &*expr.kind {
        Kind::Builtin(Builtin::Iterate, all) => &all[..],
        Kind::Call(instance, _, all) if krate.is_std(instance.item.scope) => all,
        _ => &[],
    });
    let lent = arguments.filter_map(|argument| {
        let mut borrow = argument;
        // A coercion borrows again.
        let place = loop {
            let Kind::Borrow(place) = &*borrow.kind else { return None };
            match &*place.kind {
                Kind::Deref(inner) if matches!(*inner.kind, Kind::Borrow(_)) => borrow = inner,
                _ => break place,
            }
        };
        let ty = body.types.solved(&place.ty);
        ty.is_sequence().then_some(())?;
        let at = *positions.get(&std::rc::Rc::as_ptr(&variable(place)?.kind))?;
        let is_mutable = body.types.solved(&borrow.ty).head == Head::Ref { mutable: true };
        let is_worth_a_name = ty.head == Head::Vec && is_picked_once(body, place);
        Some((at, Sequence { is_mutable, is_worth_a_name }))
    });
    lent.collect()
}

/// The one that a place starts at, if none of the user's code is on the way.
fn variable(place: &Expr) -> Option<&Expr> {
    match &*place.kind {
        Kind::Local(_) => Some(place),
        Kind::Field(base, _) | Kind::Deref(base) | Kind::Index { base, .. } => variable(base),
        _ => None,
    }
}

/// The row that a loop's own counter picks is most likely part of a kernel over all the rows.
fn is_picked_once(body: &Body, place: &Expr) -> bool {
    let is_counter = |expr: &Expr| matches!(*expr.kind, Kind::Local(id) if body.bindings[id].declared == Declared::Pattern);
    match &*place.kind {
        Kind::Field(..) => true,
        Kind::Index { index, .. } => !index.all().any(is_counter),
        _ => false,
    }
}

/// The variable that a place starts at and the brackets of its last index, if working it out makes no call.
fn route(place: &syn::Expr) -> Option<(&syn::Ident, Option<proc_macro2::extra::DelimSpan>)> {
    fn is_arithmetic(index: &syn::Expr) -> bool {
        match index {
            syn::Expr::Lit(_) => true,
            syn::Expr::Binary(both) => is_arithmetic(&both.left) && is_arithmetic(&both.right),
            syn::Expr::Paren(syn::ExprParen { expr, .. })
            | syn::Expr::Cast(syn::ExprCast { expr, .. }) => is_arithmetic(expr),
            syn::Expr::MethodCall(call) => call.method == "len" && route(&call.receiver).is_some(),
            _ => route(index).is_some(),
        }
    }
    match place {
        syn::Expr::Path(path) => Some((path.path.get_ident()?, None)),
        syn::Expr::Field(field) => route(&field.base),
        syn::Expr::Index(index) if is_arithmetic(&index.index) => {
            Some((route(&index.expr)?.0, Some(index.bracket_token.span)))
        }
        _ => None,
    }
}

/// Gets a place and the arguments of the method that is called on it. False if later ones must stay where they are.
type Visit<'v> = dyn FnMut(&mut syn::Expr, &[String]) -> bool + 'v;

/// Visits the places that a header starts with, in order.
fn sources(header: &mut syn::Expr, arguments: &[String], visit: &mut Visit) -> bool {
    match header {
        syn::Expr::MethodCall(call) => {
            let takes_another = chains::is_among("zip copy_from_slice", call);
            sources(&mut call.receiver, &marks::words(call.args.to_token_stream()), visit)
                && match call.args.first_mut() {
                    None => chains::is_among("iter iter_mut enumerate copied", call),
                    Some(other) => takes_another && sources(other, &[], visit),
                }
        }
        syn::Expr::Reference(syn::ExprReference { expr, .. }) => sources(expr, arguments, visit),
        _ => visit(header, arguments),
    }
}

/// The same for the loop that an expression starts with.
fn first_loop(expr: &mut syn::Expr, visit: &mut Visit) {
    use syn::Expr::*;
    let is_name = |expr: &syn::Expr| matches!(expr, Path(_) | Lit(_));
    match expr {
        ForLoop(each) => _ = sources(&mut each.expr, &[], visit),
        MethodCall(call) if chains::may_consume(call) => _ = sources(expr, &[], visit),
        MethodCall(call) => match call.args.first_mut() {
            Some(item) if call.method == "push" && is_name(&call.receiver) => {
                first_loop(item, visit)
            }
            _ => first_loop(&mut call.receiver, visit),
        },
        Binary(both)
            if is_name(&both.left)
                && !matches!(both.op, syn::BinOp::And(_) | syn::BinOp::Or(_)) =>
        {
            first_loop(&mut both.right, visit)
        }
        Binary(both) if !assigns(&both.op) => first_loop(&mut both.left, visit),
        Paren(syn::ExprParen { expr, .. })
        | Cast(syn::ExprCast { expr, .. })
        | Assign(syn::ExprAssign { right: expr, .. })
        | Return(syn::ExprReturn { expr: Some(expr), .. }) => first_loop(expr, visit),
        _ => {}
    }
}

fn assigns(op: &syn::BinOp) -> bool {
    use syn::BinOp::{Eq, Ge, Le, Ne};
    op.to_token_stream().to_string().ends_with('=') && !matches!(op, Eq(_) | Ge(_) | Le(_) | Ne(_))
}

/// Calls `visit` on each statement's places, and puts the statements that it makes above that one.
struct Statements<F>(F);

impl<F: FnMut(&mut syn::Expr, &[String], &mut Vec<Stmt>) -> bool> VisitMut for Statements<F> {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        for mut statement in std::mem::take(&mut block.stmts) {
            if !marks::is_conditional_statement(&statement)
                && let Some(expr) = chains::first_expression(&mut statement)
            {
                first_loop(expr, &mut |place, words| self.0(place, words, &mut block.stmts));
            }
            block.stmts.push(statement);
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Whether it is worth reading the types.
pub fn picks_a_sequence(block: &mut syn::Block) -> bool {
    let mut is_found = false;
    let mut search = Statements(|place: &mut syn::Expr, _: &[String], _: &mut Vec<Stmt>| {
        is_found |= matches!(route(place), Some((_, Some(_))));
        true
    });
    search.visit_block_mut(block);
    is_found
}

pub fn name(block: &mut syn::Block, lent: &Lent) {
    if !lent.values().any(|it| it.is_worth_a_name) {
        return;
    }
    let mut taken = marks::words(block.to_token_stream());
    let mut namer = Statements(|place: &mut syn::Expr, words: &[String], above: &mut Vec<Stmt>| {
        let Some((variable, brackets)) = route(place) else { return false };
        let Some(own) = lent.get(&variable.span().into()) else { return false };
        let Some(brackets) = brackets else { return true };
        // A method's arguments may look at what it borrows mutably, and the code after a `let` may not.
        if !own.is_worth_a_name || own.is_mutable && words.iter().any(|word| variable == word) {
            return false;
        }
        let stem = match &*place {
            syn::Expr::Field(field) => marks::words(field.member.to_token_stream()).pop(),
            _ => marks::words(variable.to_token_stream()).pop(),
        };
        let mut names = (1..).map(|count| format!("_{}_{count}", stem.as_deref().unwrap_or("vec")));
        let name = names.find(|name| !taken.contains(name)).expect("there is no end to them");
        // Tokens are told apart by their places, so each name takes that of another mark.
        let at = |span: Span| syn::Ident::new(&name, span.resolved_at(Span::mixed_site()));
        let (declared, used) = (at(brackets.close()), at(brackets.open()));
        let mutable = own.is_mutable.then(<syn::Token![mut]>::default);
        above.push(parse_quote!(let #declared = &#mutable #place;));
        *place = syn::parse_quote_spanned!(used.span()=> (*#used));
        taken.push(name);
        true
    });
    namer.visit_block_mut(block);
}
