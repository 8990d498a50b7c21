//! Parses a file of any edition, and lists the functions that may have loops.

use crate::front::directives::Options;
use crate::front::{Invocation, chains, holds};
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::visit::{self, Visit};

pub struct Function<'a> {
    pub signature: &'a syn::Signature,
    pub block: &'a syn::Block,
    pub options: Options,
    pub is_annotated: bool,
}

pub fn parse(text: &str) -> Result<syn::File, String> {
    syn::parse_file(text).or_else(|error| {
        let tokens = text.trim_start_matches('\u{feff}').parse().ok();
        let old = tokens.and_then(|tokens| syn::parse2(from_2015(tokens)).ok());
        old.ok_or_else(|| format!("line {}: {error}", error.span().start().line))
    })
}

/// Respells the names that have become keywords, the trait objects that now need `dyn`, and the
/// parameters that now need a name.
fn from_2015(tokens: TokenStream) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let text = |at: usize| match tokens.get(at) {
        Some(TokenTree::Group(_)) | None => String::new(),
        Some(token) => token.to_string(),
    };
    let respell = |(at, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) => {
            let is_group = |&at: &usize| matches!(tokens[at], TokenTree::Group(_));
            let mut since_a_group = (0..at).rev().take_while(|at| !is_group(at));
            let is_parameters = group.delimiter() == Delimiter::Parenthesis
                && since_a_group.any(|at| text(at) == "fn");
            let inside = from_2015(group.stream());
            let inside = if is_parameters { with_names(inside) } else { inside };
            let mut new = Group::new(group.delimiter(), inside);
            new.set_span(group.span());
            vec![new.into()]
        }
        TokenTree::Ident(word) => {
            let is_before_a_name = matches!(tokens.get(at + 1), Some(TokenTree::Ident(_)));
            let is_bound = ["dyn", "impl", ":", "+"].contains(&&*text(at.wrapping_sub(1)));
            match &*word.to_string() {
                "dyn" if is_before_a_name => vec![token.clone()],
                name @ ("async" | "await" | "dyn" | "try") => {
                    vec![Ident::new_raw(name, word.span()).into()]
                }
                "Fn" | "FnMut" | "FnOnce" if !is_bound => {
                    vec![Ident::new("dyn", word.span()).into(), token.clone()]
                }
                _ => vec![token.clone()],
            }
        }
        _ => vec![token.clone()],
    };
    tokens.iter().enumerate().flat_map(respell).collect()
}

fn with_names(parameters: TokenStream) -> TokenStream {
    let name_each = |input: syn::parse::ParseStream| {
        let mut named = TokenStream::new();
        while !input.is_empty() {
            let has_name = input.fork().parse::<syn::FnArg>().is_ok();
            let parameter = match has_name {
                true => input.parse::<syn::FnArg>()?.into_token_stream(),
                false => input.parse::<syn::Type>().map(|ty| quote!(_: #ty))?,
            };
            input.parse::<Option<syn::Token![,]>>()?;
            named.extend(quote!(#parameter,));
        }
        Ok(named)
    };
    name_each.parse2(parameters.clone()).unwrap_or(parameters)
}

pub fn with_loops<'a>(file: &'a syn::File, invocation: &Invocation) -> Vec<Function<'a>> {
    let mut search = Search { invocation, arguments: None, found: Vec::new() };
    search.under(&file.attrs, |search| visit::visit_file(search, file));
    search.found
}

struct Search<'a, 'i> {
    invocation: &'i Invocation,
    /// Those of the nearest attribute around this place.
    arguments: Option<TokenStream>,
    found: Vec<Function<'a>>,
}

impl<'a> Search<'a, '_> {
    fn under(&mut self, attributes: &[syn::Attribute], visit: impl FnOnce(&mut Self)) {
        let outer = self.arguments.clone();
        let mut is_compiled = true;
        for attribute in attributes {
            let tokens = attribute.meta.require_list().map(|list| list.tokens.clone());
            let tokens = tokens.unwrap_or_default();
            match attribute.path().segments.last().map(|last| last.ident.to_string()).as_deref() {
                Some("cfg") => is_compiled &= holds(&tokens.to_string(), self.invocation),
                Some("test") => is_compiled &= holds("test", self.invocation),
                Some("kernels") => self.arguments = Some(tokens),
                _ => {}
            }
        }
        if is_compiled {
            visit(self);
        }
        self.arguments = outer;
    }

    fn function(&mut self, signature: &'a syn::Signature, block: &'a syn::Block) {
        let mut any = AnyLoop(false);
        any.visit_block(block);
        if any.0 {
            let arguments = self.arguments.clone().unwrap_or_default();
            let options = Options::parse(arguments, &mut Vec::new());
            let is_annotated = self.arguments.is_some();
            self.found.push(Function { signature, block, options, is_annotated });
        }
        // The attribute does not reach a function inside another.
        self.arguments = None;
        self.visit_block(block);
    }
}

impl<'a> Visit<'a> for Search<'a, '_> {
    fn visit_item_mod(&mut self, item: &'a syn::ItemMod) {
        self.under(&item.attrs, |search| visit::visit_item_mod(search, item));
    }

    fn visit_item_impl(&mut self, item: &'a syn::ItemImpl) {
        self.under(&item.attrs, |search| visit::visit_item_impl(search, item));
    }

    fn visit_item_trait(&mut self, item: &'a syn::ItemTrait) {
        self.under(&item.attrs, |search| visit::visit_item_trait(search, item));
    }

    fn visit_item_fn(&mut self, item: &'a syn::ItemFn) {
        self.under(&item.attrs, |search| search.function(&item.sig, &item.block));
    }

    fn visit_impl_item_fn(&mut self, item: &'a syn::ImplItemFn) {
        self.under(&item.attrs, |search| search.function(&item.sig, &item.block));
    }

    fn visit_trait_item_fn(&mut self, item: &'a syn::TraitItemFn) {
        if let Some(block) = &item.default {
            self.under(&item.attrs, |search| search.function(&item.sig, block));
        }
    }
}

struct AnyLoop(bool);

impl Visit<'_> for AnyLoop {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        use syn::Expr::{Call, ForLoop, Loop, MethodCall, While};
        self.0 |= matches!(expr, ForLoop(_) | While(_) | Loop(_))
            || matches!(expr, MethodCall(call) if chains::may_consume(call))
            || matches!(expr, Call(call) if chains::may_consume_by_path(call));
        visit::visit_expr(self, expr);
    }

    fn visit_item(&mut self, _: &syn::Item) {}
}
