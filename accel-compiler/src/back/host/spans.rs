//! Keeps a panic in the user's operation on the user's line, where we have replaced an operand.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr};

/// Generated code that stands where the user's token with this span did.
pub fn standing_for(span: Span, code: TokenStream) -> Expr {
    let (group_token, expr) = (syn::token::Group(span), Expr::Verbatim(code).into());
    Expr::Group(syn::ExprGroup { attrs: Vec::new(), group_token, expr })
}

/// Puts our code around an expression.
pub fn wrap(expr: &mut Expr, around: impl FnOnce(&TokenStream) -> TokenStream) {
    let inner = settled(expr);
    let span = match expr {
        Expr::Group(group) if matches!(*group.expr, Expr::Verbatim(_)) => group.group_token.span,
        _ => first_span(&inner),
    };
    *expr = standing_for(span, around(&inner));
}

pub fn first_span(tokens: &TokenStream) -> Span {
    tokens.clone().into_iter().next().map_or(Span::call_site(), |first| first.span())
}

/// An expression's tokens, for use inside ours.
pub fn settled(expr: &Expr) -> TokenStream {
    let mut expr = expr.clone();
    Settler.visit_expr_mut(&mut expr);
    expr.into_token_stream()
}

/// Turns what `standing_for` gave into plain code, now that its surroundings are known.
pub struct Settler;

impl VisitMut for Settler {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Group(group) if matches!(*group.expr, Expr::Verbatim(_)) => {
                *expr = (*group.expr).clone()
            }
            Expr::Binary(binary) => {
                keep_place(&mut binary.left);
                keep_place(&mut binary.right);
                // Brackets on the right of `+=` would raise a lint.
                if let Expr::Paren(right) = &*binary.right
                    && let Expr::Verbatim(code) = &*right.expr
                    && is_assignment(binary.op)
                {
                    *binary.right =
                        Expr::Verbatim(quote_spanned!(right.paren_token.span.open()=> (#code,).0));
                }
            }
            Expr::Unary(syn::ExprUnary { expr: operand, .. })
            | Expr::Cast(syn::ExprCast { expr: operand, .. })
            | Expr::Index(syn::ExprIndex { expr: operand, .. })
            | Expr::Field(syn::ExprField { base: operand, .. })
            | Expr::MethodCall(syn::ExprMethodCall { receiver: operand, .. })
            | Expr::Try(syn::ExprTry { expr: operand, .. }) => keep_place(operand),
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// A panic in an operation is reported where its operands stand, so those need the user's spans.
fn keep_place(operand: &mut Expr) {
    if let Expr::Group(group) = operand
        && matches!(*group.expr, Expr::Verbatim(_))
    {
        let (paren_token, expr) = (syn::token::Paren(group.group_token.span), group.expr.clone());
        *operand = Expr::Paren(syn::ExprParen { attrs: Vec::new(), paren_token, expr });
    }
}

fn is_assignment(operator: BinOp) -> bool {
    use BinOp::*;
    matches!(operator, AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_))
        || matches!(
            operator,
            BitXorAssign(_) | BitAndAssign(_) | BitOrAssign(_) | ShlAssign(_) | ShrAssign(_)
        )
}
