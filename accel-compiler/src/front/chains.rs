//! The syntax of iterator chains, before types are known.

use super::marks;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Stmt};

const SOURCES: &str = "iter iter_mut into_iter chunks chunks_mut chunks_exact chunks_exact_mut \
    windows bytes indexed_iter indexed_iter_mut outer_iter outer_iter_mut axis_iter axis_iter_mut rows \
    rows_mut columns columns_mut lanes lanes_mut pixels pixels_mut enumerate_pixels \
    enumerate_pixels_mut enumerate_rows enumerate_rows_mut";
const ADAPTERS: &str = "map filter filter_map flat_map flat_map_iter flatten enumerate zip zip_eq chain \
    rev skip take step_by take_while skip_while cycle copied cloned with_min_len with_max_len and";
const CONSUMERS: &str = "for_each fold reduce sum product count min max min_by max_by min_by_key \
    max_by_key collect partition unzip any all find find_map rfind position rposition try_fold \
    try_for_each reduce_with find_first find_any position_first position_any is_sorted extend extend_from_slice fill copy_from_slice \
    clone_from_slice mapv mapv_inplace map_inplace map_collect assign dot scaled_add zip_mut_with \
    mean";
pub const SORTS: &str = "sort sort_unstable sort_by sort_unstable_by sort_by_key sort_unstable_by_key sort_by_cached_key";

pub fn is_among(names: &str, call: &syn::ExprMethodCall) -> bool {
    let name = call.method.to_string().replace("par_", "");
    names.split_whitespace().any(|other| other == name)
}

/// Whether the call may run a loop.
pub fn may_consume(call: &syn::ExprMethodCall) -> bool {
    match &*call.method.to_string() {
        "min" | "max" => call.args.is_empty(),
        "fold" => !is_parallel(&call.receiver),
        "last" => is_chain(&call.receiver),
        _ => is_among(CONSUMERS, call) || is_among(SORTS, call),
    }
}

/// `Iterator::name(chain, ..)` as `chain.name(..)`, which it equals for the standard trait and iterators.
pub fn as_method(call: &syn::ExprCall) -> Option<syn::ExprMethodCall> {
    let Expr::Path(syn::ExprPath { qself: None, path, .. }) = &*call.func else { return None };
    let mut names = path.segments.iter().rev();
    let (method, _) = (names.next()?, names.next().filter(|owner| owner.ident == "Iterator")?);
    let turbofish = match &method.arguments {
        syn::PathArguments::AngleBracketed(types) => Some(types.clone()),
        _ => None,
    };
    Some(syn::ExprMethodCall {
        attrs: call.attrs.clone(),
        receiver: Box::new(call.args.first()?.clone()),
        dot_token: Default::default(),
        method: method.ident.clone(),
        turbofish,
        paren_token: call.paren_token,
        args: call.args.iter().skip(1).cloned().collect(),
    })
}

/// Whether a call by its path may run a loop.
pub fn may_consume_by_path(call: &syn::ExprCall) -> bool {
    let is_collecting =
        |path: &syn::Path| path.segments.last().is_some_and(|it| it.ident == "from_iter");
    matches!(&*call.func, Expr::Path(name) if is_collecting(&name.path))
        || as_method(call).is_some_and(|it| may_consume(&it))
}

/// Whether the chain is rayon's, whose `fold` gives an iterator.
pub fn is_parallel(expr: &Expr) -> bool {
    match expr {
        Expr::MethodCall(call) => {
            is_among(SOURCES, call) && call.method.to_string().contains("par_")
                || is_parallel(&call.receiver)
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_parallel(expr)
        }
        _ => false,
    }
}

/// Whether the call gives an iterator that is made from another.
fn is_adapter(call: &syn::ExprMethodCall) -> bool {
    is_among(ADAPTERS, call) || call.method == "fold" && is_parallel(&call.receiver)
}

/// Whether the expression reads as an iterator.
pub fn is_chain(expr: &Expr) -> bool {
    match expr {
        Expr::MethodCall(call) => {
            is_among(SOURCES, call) || is_adapter(call) && is_chain(&call.receiver)
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            is_chain(expr)
        }
        _ => matches!(expr, Expr::Range(_)),
    }
}

/// Visits what the header of a loop computes before the first iteration, in that order.
pub fn operands(expr: &mut Expr, visit: &mut impl FnMut(&mut Expr)) {
    match expr {
        Expr::MethodCall(call) if is_among(SOURCES, call) || is_adapter(call) => {
            call_operands(call, visit)
        }
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. }) => operands(expr, visit),
        Expr::Range(range) => {
            [&mut range.start, &mut range.end].into_iter().flatten().for_each(|bound| visit(bound))
        }
        Expr::Index(index) if matches!(*index.index, Expr::Range(_)) => {
            operands(&mut index.expr, visit);
            operands(&mut index.index, visit);
        }
        Expr::Call(call) if matches!(&*call.func, Expr::Path(path) if path.path.segments.iter().any(|name| name.ident == "Zip" || name.ident == "zip")) =>
        {
            call.args.iter_mut().for_each(|argument| operands(argument, visit));
        }
        Expr::Closure(_) | Expr::Lit(_) => {}
        _ => visit(expr),
    }
}

pub fn call_operands(call: &mut syn::ExprMethodCall, visit: &mut impl FnMut(&mut Expr)) {
    operands(&mut call.receiver, visit);
    call.args.iter_mut().for_each(|argument| operands(argument, visit));
}

/// Moves `let name = chain;` into the next statement, if that starts by consuming it. A launch can
/// then borrow what the chain would have.
pub(super) struct Joiner;

impl VisitMut for Joiner {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        visit_mut::visit_block_mut(self, block);
        for position in (1..block.stmts.len()).rev() {
            let (before, rest) = block.stmts.split_at_mut(position);
            if let Some((name, chain)) = named_chain(&before[position - 1])
                && let words = marks::words(quote::quote!(#(#rest)*))
                && words.iter().filter(|word| name == word).count() == 1
                && !marks::is_conditional_statement(&rest[0])
                && let Some(place) =
                    first_expression(&mut rest[0]).and_then(|first| start_of_loop(first, name))
            {
                *place = match chain {
                    Expr::Range(_) => syn::parse_quote!((#chain)),
                    _ => chain.clone(),
                };
                block.stmts.remove(position - 1);
            }
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

fn named_chain(statement: &Stmt) -> Option<(&syn::Ident, &Expr)> {
    let Stmt::Local(local) = statement else { return None };
    let (syn::Pat::Ident(name), init) = (&local.pat, local.init.as_ref()?) else { return None };
    let is_plain = local.attrs.is_empty() && name.to_token_stream().into_iter().count() == 1;
    (is_plain && is_chain(&init.expr) && !may_hold_guard(&init.expr))
        .then_some((&name.ident, &init.expr))
}

/// Whether an operand may make a temporary with a destructor, as `cell.borrow().len()` does.
/// It ends with the `let`, and in a loop's header would last as long as the loop.
fn may_hold_guard(chain: &Expr) -> bool {
    fn is_simple(expr: &Expr, may_call: bool) -> bool {
        let are_simple = |all: &Punctuated<Expr, _>| all.iter().all(|each| is_simple(each, true));
        match expr {
            Expr::Path(_) | Expr::Lit(_) | Expr::Closure(_) => true,
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                is_simple(expr, may_call)
            }
            Expr::Cast(cast) => is_simple(&cast.expr, true),
            Expr::Field(syn::ExprField { base: expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. })
            | Expr::Reference(syn::ExprReference { expr, .. }) => is_simple(expr, false),
            Expr::Index(index) => is_simple(&index.expr, false) && is_simple(&index.index, true),
            Expr::Binary(both) => is_simple(&both.left, true) && is_simple(&both.right, true),
            Expr::Range(range) => {
                range.start.iter().chain(&range.end).all(|end| is_simple(end, true))
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().all(|each| is_simple(each, may_call))
            }
            Expr::Call(call) => may_call && are_simple(&call.args),
            Expr::MethodCall(call) => {
                (may_call || is_among("len min max", call))
                    && is_simple(&call.receiver, false)
                    && are_simple(&call.args)
            }
            _ => false,
        }
    }
    // What a chain consumes is moved into it, and what it borrows must outlive the `let`.
    let mut is_found = false;
    operands(&mut chain.clone(), &mut |operand| is_found |= !is_simple(operand, true));
    is_found
}

pub fn first_expression(statement: &mut Stmt) -> Option<&mut Expr> {
    match statement {
        Stmt::Local(local) => Some(&mut local.init.as_mut()?.expr),
        Stmt::Expr(expr, _) => Some(expr),
        _ => None,
    }
}

/// Where the variable starts a loop that is the first thing `expr` does.
fn start_of_loop<'e>(expr: &'e mut Expr, name: &syn::Ident) -> Option<&'e mut Expr> {
    match expr {
        Expr::ForLoop(each) => start_of_chain(&mut each.expr, name),
        Expr::MethodCall(call) => match may_consume(call) {
            true => start_of_chain(&mut call.receiver, name),
            false => start_of_loop(&mut call.receiver, name),
        },
        Expr::Binary(syn::ExprBinary { left: expr, .. })
        | Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Cast(syn::ExprCast { expr, .. })
        | Expr::Return(syn::ExprReturn { expr: Some(expr), .. }) => start_of_loop(expr, name),
        _ => None,
    }
}

fn start_of_chain<'e>(expr: &'e mut Expr, name: &syn::Ident) -> Option<&'e mut Expr> {
    if matches!(expr, Expr::Path(path) if path.path.is_ident(name)) {
        return Some(expr);
    }
    let Expr::MethodCall(call) = expr else { return None };
    is_adapter(call).then_some(())?;
    // Naming another variable does nothing, so in `a.zip(b)` both come first.
    if matches!(&*call.receiver, Expr::Path(path) if !path.path.is_ident(name)) {
        return start_of_chain(call.args.first_mut()?, name);
    }
    start_of_chain(&mut call.receiver, name)
}
