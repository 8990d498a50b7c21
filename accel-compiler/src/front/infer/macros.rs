//! Macro calls: the assertions and `vec!` of `std`, and caution about the rest.

use super::Infer;
use crate::diagnostic::advice;
use crate::front::source::{Expansion, unmarked};
use crate::front::tree::{Expr, Kind, Unchecked};
use crate::front::types::{Head, Ty};
use crate::front::{marks, standard};
use crate::ir::Scalar;
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Token, parse_quote};

const DEEPEST_MACRO: usize = 16;

type Arguments = Punctuated<syn::Expr, Token![,]>;

impl Infer<'_> {
    pub(super) fn is_plain_macro(&self, call: &syn::Macro) -> bool {
        let Some(name) = call.path.get_ident().map(ToString::to_string) else { return false };
        standard::is_plain_macro(&name)
            && self.program.krate.std_macro(&self.site, &call.path) == Some(name)
    }

    /// The plain macros that the block names, and neither defines nor imports anywhere inside.
    pub(super) fn std_macros(&self, block: &syn::Block) -> BTreeSet<String> {
        let is_plain = |name: &String| {
            standard::is_plain_macro(name) && {
                let name = syn::Ident::new(name, proc_macro2::Span::call_site());
                self.is_plain_macro(&parse_quote!(#name!()))
            }
        };
        let words = marks::identifiers(quote::quote!(#block));
        let mut names: BTreeSet<_> = words.iter().map(ToString::to_string).collect();
        names.retain(is_plain);
        let defined = words.windows(2).filter(|pair| pair[0] == "macro_rules");
        for name in defined.map(|pair| pair[1].unraw()).chain(marks::imported_in(block)) {
            names.remove(&name.to_string());
        }
        names
    }

    pub(super) fn macro_statement(&mut self, call: &syn::Macro) -> Expr {
        let expr = self.macro_call(call);
        if !self.is_plain_macro(call) && self.program.krate.macro_may_bind(&self.site, call) {
            self.doubt(marks::identifiers(call.tokens.clone()));
        }
        expr
    }

    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Expr {
        let name = last_name(call);
        let known = if self.is_plain_macro(call) {
            let plain = (!self.has_spans).then(|| unmarked(&call.tokens.to_string())).flatten();
            let tokens = plain.and_then(|text| text.parse().ok()).unwrap_or(call.tokens.clone());
            self.standard_macro(&name, &syn::Macro { tokens, ..call.clone() })
        } else {
            self.note_hygiene(call);
            self.expanded(call)
        };
        known.unwrap_or_else(|| {
            self.note_position(call.bang_token.span);
            if self.words.is_empty() || marks::printed(call).is_none() || !self.is_plain_macro(call)
            {
                self.expose(call);
            }
            let (cause, advice) =
                if name.contains("print") || name.starts_with("write") || name == "dbg" {
                    (format!("`{name}!` writes its output in order"), advice::NO_PRINTING)
                } else {
                    (format!("accel cannot see what `{name}!` does"), advice::MOVE_OUT)
                };
            // The first argument of `write!` has not been read.
            if self.is_plain_macro(call)
                && marks::printed(call).is_some()
                && !name.starts_with("write")
            {
                self.confined(Vec::new(), |infer| infer.unsupported(cause, advice))
            } else {
                self.unsupported(cause, advice)
            }
        })
    }

    /// A `macro_rules!` from outside the function cannot name its variables. What it expands to might.
    fn note_hygiene(&mut self, call: &syn::Macro) {
        let krate = &self.program.krate;
        let is_plain = |expansion: Expansion| {
            let tokens = expansion.text.parse().unwrap_or_default();
            !expansion.text.contains("unsafe") && standard::calls_only_plain_macros(tokens)
        };
        if let Some(name) = call.path.segments.last().filter(|_| self.has_spans)
            && !self.words.contains_key("macro_rules")
            && krate.module_path(self.context.scope).is_some()
            && (krate.is_logging_macro(&self.site, &call.path)
                || self.program.expand_macro(&self.site, call).is_some_and(is_plain))
        {
            self.hygienic_macros.insert(name.ident.span().into());
        }
    }

    fn expanded(&mut self, call: &syn::Macro) -> Option<Expr> {
        (self.macro_depth < DEEPEST_MACRO).then_some(())?;
        let expansion = self.program.expand_macro(&self.site, call)?;
        expansion.own_names.iter().all(|name| self.variable(name).is_none()).then_some(())?;
        let tokens: proc_macro2::TokenStream = expansion.text.parse().ok()?;
        // A block would make a value of a place.
        let syntax = syn::parse2(tokens.clone())
            .or_else(|_| syn::parse2(quote::quote!({ #tokens })))
            .ok()?;
        self.note_position(call.bang_token.span);
        let has_spans = std::mem::replace(&mut self.has_spans, false);
        self.macro_depth += 1;
        let expr = self.expr(&syntax);
        (self.has_spans, self.macro_depth) = (has_spans, self.macro_depth - 1);
        Some(expr)
    }

    fn standard_macro(&mut self, name: &str, call: &syn::Macro) -> Option<Expr> {
        self.note_position(call.bang_token.span);
        match name {
            "vec" => return self.vec_macro(call),
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                self.message(call, 0);
                return Some(self.jump(Kind::Panic));
            }
            "matches" => {
                let tokens = &call.tokens;
                let (subject, pattern) =
                    syn::parse::Parser::parse2(split_at_comma, tokens.clone()).ok()?;
                let choice = quote::quote!(match #subject { #pattern => true, _ => false });
                return Some(self.expr(&syn::parse2(choice).ok()?));
            }
            _ => {}
        }
        if let Some(printed) = marks::printed(call) {
            // The first of `write!` is written to.
            for argument in printed.iter().skip(usize::from(name.starts_with("write"))) {
                let value = self.expr(argument);
                self.strays.push(self.borrow(value, false));
            }
            return None;
        }
        let arguments = call.parse_body_with(Arguments::parse_terminated).ok()?;
        let (first, second) = (arguments.first()?, arguments.get(1));
        let test: syn::Expr = match name.strip_prefix("debug_").unwrap_or(name) {
            "assert" => first.clone(),
            "assert_eq" if second.is_some() => parse_quote!((#first) == (#second)),
            "assert_ne" if second.is_some() => parse_quote!((#first) != (#second)),
            _ => return None,
        };
        let holds = self.coerced(&test, &Scalar::Bool.into());
        self.message(call, if name.ends_with("assert") { 1 } else { 2 });
        let nothing = self.node(Kind::Record(Vec::new()), Ty::unit());
        if name.starts_with("debug_") && !self.program.krate.invocation.debug_assertions {
            self.strays.extend(self.words.is_empty().then_some(holds));
            return Some(nothing);
        }
        let panic = self.jump(Kind::Panic);
        Some(self.node(Kind::If(holds, nothing, Some(panic)), Ty::unit()))
    }

    /// A message is read only for the types that it fixes. A failing loop is run again as written,
    /// and prints it then.
    fn message(&mut self, call: &syn::Macro, start: usize) {
        let Ok(arguments) = call.parse_body_with(Arguments::parse_terminated) else {
            self.note_unchecked(|| Unchecked::Unread);
            return self.expose(call);
        };
        let (known, has_return) = (self.positions.len(), self.has_return);
        for argument in arguments.iter().skip(start + 1) {
            self.expr(if let syn::Expr::Assign(named) = argument {
                &named.right
            } else {
                argument
            });
        }
        self.positions.truncate(known);
        self.has_return = has_return;
    }

    fn vec_macro(&mut self, call: &syn::Macro) -> Option<Expr> {
        let element = self.fresh();
        let tokens = &call.tokens;
        match syn::parse2(quote::quote!([#tokens])).ok()? {
            syn::Expr::Repeat(repeat) => {
                let (value, count) = (&repeat.expr, &repeat.len);
                let has_spans = std::mem::replace(&mut self.has_spans, false);
                let vec = self.expr(&parse_quote!(::std::iter::repeat_n(#value, #count).collect::<::std::vec::Vec<_>>()));
                self.has_spans = has_spans;
                return Some(vec);
            }
            syn::Expr::Array(array) => {
                for part in &array.elems {
                    self.coerced(part, &element);
                }
            }
            _ => return None,
        }
        Some(Expr { ty: element.within(Head::Vec), ..self.allocates(call) })
    }
}

fn last_name(call: &syn::Macro) -> String {
    call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default()
}

fn split_at_comma(input: ParseStream) -> syn::Result<(syn::Expr, proc_macro2::TokenStream)> {
    let subject = input.parse()?;
    input.parse::<Token![,]>()?;
    Ok((subject, input.parse()?))
}
