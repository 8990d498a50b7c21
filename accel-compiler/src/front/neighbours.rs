//! Loops that run one directly after another, and so may become one kernel.

use super::marks;
use crate::location::NodeId;
use quote::ToTokens;
use syn::{Expr, Stmt};

/// A `let` that does nothing but name a literal, as before a sum.
pub fn is_inert(statement: &Stmt) -> bool {
    fn is_literal(expr: &Expr) -> bool {
        match expr {
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => is_literal(expr),
            Expr::Tuple(tuple) => tuple.elems.iter().all(is_literal),
            // As `f32::INFINITY`.
            Expr::Path(path) => {
                matches!(path.path.segments.iter().collect::<Vec<_>>()[..], [ty, _] if crate::ir::Scalar::from_name(&ty.ident.to_string()).is_some())
            }
            _ => matches!(expr, Expr::Lit(_)),
        }
    }
    let Stmt::Local(local) = statement else { return false };
    !marks::is_conditional_statement(statement)
        && local.init.as_ref().is_some_and(|init| init.diverge.is_none() && is_literal(&init.expr))
}

/// The loop that the statement starts with, and whether it is all of the statement.
pub fn leading_loop(statement: &Stmt) -> Option<(NodeId, bool)> {
    fn first(expr: &Expr) -> Option<NodeId> {
        match expr {
            Expr::ForLoop(_) => marks::node_of(expr),
            Expr::MethodCall(call) => marks::node_of(expr).or_else(|| first(&call.receiver)),
            Expr::Binary(syn::ExprBinary {
                left: expr,
                op: syn::BinOp::Div(_) | syn::BinOp::Mul(_),
                ..
            })
            | Expr::Paren(syn::ExprParen { expr, .. })
            | Expr::Cast(syn::ExprCast { expr, .. }) => first(expr),
            _ => None,
        }
    }
    match statement {
        _ if marks::is_conditional_statement(statement) => None,
        Stmt::Local(local) => Some((first(&local.init.as_ref()?.expr)?, false)),
        Stmt::Expr(expr, semicolon) => {
            let is_statement = semicolon.is_some() || matches!(expr, Expr::ForLoop(_));
            Some((first(expr)?, is_statement && marks::node_of(expr).is_some()))
        }
        _ => None,
    }
}

/// Each loop with the one that it follows. The `let`s between hide no name that the run so far uses.
pub fn pairs(statements: &[Stmt]) -> Vec<(NodeId, NodeId)> {
    let (mut found, mut last, mut start) = (Vec::new(), None, 0);
    for (at, statement) in statements.iter().enumerate() {
        if let Stmt::Local(local) = statement
            && last.is_some()
            && is_inert(statement)
        {
            let pattern =
                if let syn::Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
            let (run, names) = (&statements[start..at], marks::words(pattern.to_token_stream()));
            let used = marks::words(quote::quote!(#(#run)*));
            last.take_if(|_| names.iter().any(|name| name != "mut" && used.contains(name)));
            continue;
        }
        let own = leading_loop(statement);
        match last.zip(own) {
            Some((earlier, (later, _))) => found.push((earlier, later)),
            None => start = at,
        }
        last = own.filter(|&(_, is_whole)| is_whole).map(|(node, _)| node);
    }
    found
}
