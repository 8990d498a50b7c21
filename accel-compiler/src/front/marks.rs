//! Marks that tie syntax nodes to what later stages learn of them, and other reading of tokens.

use crate::location::NodeId;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::HashMap;

const MARK: &str = "accel_node";

pub fn mark(attributes: &mut Vec<syn::Attribute>, node: NodeId) {
    let name = syn::Ident::new(MARK, proc_macro2::Span::call_site());
    let number = proc_macro2::Literal::u32_unsuffixed(node.0);
    attributes.push(syn::parse_quote!(#[#name(#number)]));
}

/// The mark of a loop, a call or an operand. A loop's is on the block around it, if that has its iterators.
pub fn node_of(expr: &syn::Expr) -> Option<NodeId> {
    match expr {
        syn::Expr::ForLoop(each) => node(&each.attrs),
        syn::Expr::While(repeat) => node(&repeat.attrs),
        syn::Expr::Loop(repeat) => node(&repeat.attrs),
        syn::Expr::Block(block) => node(&block.attrs),
        syn::Expr::MethodCall(call) => node(&call.attrs),
        syn::Expr::Call(call) => node(&call.attrs),
        syn::Expr::Group(operand) => node(&operand.attrs),
        _ => None,
    }
}

pub fn node(attributes: &[syn::Attribute]) -> Option<NodeId> {
    let mark = attributes.iter().find(|attribute| attribute.path().is_ident(MARK))?;
    mark.parse_args::<syn::LitInt>().ok()?.base10_parse().ok().map(NodeId)
}

/// Removes the marks from whatever it visits.
pub struct Eraser;

impl syn::visit_mut::VisitMut for Eraser {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        if let syn::Expr::Group(group) = expr
            && node(&group.attrs).is_some()
        {
            *expr = std::mem::replace(&mut *group.expr, syn::Expr::PLACEHOLDER);
        }
        syn::visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        attributes.retain(|attribute| !attribute.path().is_ident(MARK));
    }
}

/// The tokens that the user wrote.
pub fn erased(expr: &syn::Expr) -> TokenStream {
    let mut expr = expr.clone();
    syn::visit_mut::VisitMut::visit_expr_mut(&mut Eraser, &mut expr);
    expr.into_token_stream()
}

pub fn is_conditional(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| match &attribute.meta {
        syn::Meta::List(list) if list.path.is_ident("cfg_attr") => {
            identifiers(list.tokens.clone()).iter().any(|word| word == "cfg")
        }
        meta => meta.path().is_ident("cfg"),
    })
}

/// Whether a `#[cfg]` stands before the statement. `syn` hangs it on the leftmost operand.
pub fn is_conditional_statement(statement: &syn::Stmt) -> bool {
    match statement {
        syn::Stmt::Local(local) => is_conditional(&local.attrs),
        syn::Stmt::Macro(call) => is_conditional(&call.attrs),
        syn::Stmt::Item(_) => false,
        syn::Stmt::Expr(expr, _) => is_conditional_expression(expr),
    }
}

/// Whether a `#[cfg]` may remove one of its elements or arguments.
pub fn has_conditional_part(expr: &syn::Expr) -> bool {
    match expr {
        syn::Expr::Array(syn::ExprArray { elems: parts, .. })
        | syn::Expr::Tuple(syn::ExprTuple { elems: parts, .. })
        | syn::Expr::Call(syn::ExprCall { args: parts, .. })
        | syn::Expr::MethodCall(syn::ExprMethodCall { args: parts, .. }) => {
            parts.iter().any(is_conditional_expression)
        }
        _ => false,
    }
}

fn is_conditional_expression(mut expr: &syn::Expr) -> bool {
    use syn::Expr as E;
    loop {
        expr = match expr {
            E::Assign(inner) if inner.attrs.is_empty() => &inner.left,
            E::Binary(inner) if inner.attrs.is_empty() => &inner.left,
            E::ForLoop(syn::ExprForLoop { attrs, .. })
            | E::While(syn::ExprWhile { attrs, .. })
            | E::If(syn::ExprIf { attrs, .. })
            | E::Block(syn::ExprBlock { attrs, .. })
            | E::Closure(syn::ExprClosure { attrs, .. })
            | E::Lit(syn::ExprLit { attrs, .. })
            | E::Path(syn::ExprPath { attrs, .. })
            | E::Call(syn::ExprCall { attrs, .. })
            | E::MethodCall(syn::ExprMethodCall { attrs, .. })
            | E::Field(syn::ExprField { attrs, .. })
            | E::Index(syn::ExprIndex { attrs, .. })
            | E::Reference(syn::ExprReference { attrs, .. }) => return is_conditional(attrs),
            _ => break,
        };
    }
    is_conditional(&leading_attributes(expr))
}

pub fn leading_attributes(code: &impl ToTokens) -> Vec<syn::Attribute> {
    let leading = |input: syn::parse::ParseStream| {
        let attributes = input.call(syn::Attribute::parse_outer)?;
        input.parse::<TokenStream>().map(|_| attributes)
    };
    syn::parse::Parser::parse2(leading, code.to_token_stream()).unwrap_or_default()
}

/// Every identifier and keyword among the tokens, at any depth.
pub fn identifiers(tokens: TokenStream) -> Vec<syn::Ident> {
    let inside = |token| match token {
        TokenTree::Ident(name) => vec![name],
        TokenTree::Group(group) => identifiers(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(inside).collect()
}

/// Every identifier, and every word in a literal, since a format string can name a variable.
pub fn words(tokens: TokenStream) -> Vec<String> {
    let inside = |token| match token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Punct(_) => Vec::new(),
        other => other
            .to_string()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .map(str::to_owned)
            .collect(),
    };
    tokens.into_iter().flat_map(inside).collect()
}

/// How often each of the `words` occurs.
pub fn counted_words(tokens: TokenStream) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    words(tokens).into_iter().for_each(|word| *counts.entry(word).or_default() += 1);
    counts
}

/// The words in a literal that would name variables, were it a format string.
pub fn format_arguments(literal: &str) -> impl Iterator<Item = &str> {
    let arguments = literal.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    arguments.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'))
}

/// The names in the `use` declarations of a block, at any depth.
pub fn imported_in(block: &syn::Block) -> Vec<syn::Ident> {
    struct Imports(Vec<syn::Ident>);
    impl syn::visit::Visit<'_> for Imports {
        fn visit_use_name(&mut self, import: &syn::UseName) {
            self.0.push(import.ident.clone());
        }

        fn visit_use_rename(&mut self, import: &syn::UseRename) {
            self.0.push(import.rename.clone());
        }
    }
    let mut imports = Imports(Vec::new());
    syn::visit::Visit::visit_block(&mut imports, block);
    imports.0
}

/// The arguments of a macro that only formats them, unless one is named.
pub fn printed(
    call: &syn::Macro,
) -> Option<syn::punctuated::Punctuated<syn::Expr, syn::Token![,]>> {
    const PRINTING: [&str; 7] =
        ["print", "println", "eprint", "eprintln", "format", "write", "writeln"];
    PRINTING.iter().any(|name| call.path.is_ident(name)).then_some(())?;
    let arguments = call.parse_body_with(syn::punctuated::Punctuated::parse_terminated).ok()?;
    (!arguments.iter().any(|argument| matches!(argument, syn::Expr::Assign(_))))
        .then_some(arguments)
}
