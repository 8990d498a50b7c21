//! What fusion must know of the syntax around loops that follow each other.

use crate::front::marks;
use crate::location::NodeId;
use quote::ToTokens;
use std::collections::HashSet;
use syn::{Expr, Stmt};

/// A `let` that does nothing but name a literal, as before a sum.
fn is_inert(statement: &Stmt) -> bool {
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

/// The loop that the statement starts with.
pub fn leading_loop(statement: &Stmt) -> Option<NodeId> {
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
        Stmt::Local(local) => first(&local.init.as_ref()?.expr),
        Stmt::Expr(expr, _) => first(expr),
        _ => None,
    }
}

/// For each statement that only names a literal: the loops just before it that use a name which it hides.
pub fn literals(statements: &[Stmt]) -> Vec<Option<Vec<NodeId>>> {
    let last = statements.iter().rposition(is_inert).unwrap_or_default();
    let mut run: Vec<(NodeId, HashSet<String>)> = Vec::new();
    let hidden = |(position, statement): (usize, &Stmt)| match statement {
        Stmt::Local(local) if is_inert(statement) => {
            let pattern =
                if let syn::Pat::Type(typed) = &local.pat { &*typed.pat } else { &local.pat };
            let mut names = marks::words(pattern.to_token_stream());
            names.retain(|name| name != "mut");
            let hidden =
                run.iter().filter(|(_, words)| names.iter().any(|name| words.contains(name)));
            Some(hidden.map(|&(node, _)| node).collect())
        }
        _ => {
            match leading_loop(statement).filter(|_| position < last) {
                Some(node) => run
                    .push((node, marks::words(statement.to_token_stream()).into_iter().collect())),
                None => run.clear(),
            }
            None
        }
    };
    statements.iter().enumerate().map(hidden).collect()
}
