//! The options of `#[accel::kernels(..)]` and the directives `#[accel(..)]` on loops.

use crate::ir::{Directives, Floats};
use crate::location::snippet;
use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;

const OPTIONS: &str = "`strict`, `report`, `exact`, `fast_math` and `crate = path`";
const DIRECTIVES: &str = "`parallel`, `seq`, `gpu_if(..)`, `collapse(..)`, `tile(..)`, \
    `workgroup(..)` and `unsafe(independent)`";

#[derive(Clone)]
pub struct Options {
    pub strict: bool,
    pub report: bool,
    pub floats: Floats,
    /// The path of the facade crate.
    pub krate: syn::Path,
}

/// The arguments of a hint: from one to `count` literals, each from 1 to `most`.
fn numbers(meta: &ParseNestedMeta, count: usize, most: u32) -> Option<Vec<u32>> {
    let parse = || {
        let list;
        syn::parenthesized!(list in meta.input);
        list.parse::<TokenStream>()
    };
    let parser = syn::punctuated::Punctuated::<syn::LitInt, syn::Token![,]>::parse_terminated;
    let all = parser.parse2(parse().ok()?).ok()?;
    let all =
        all.iter().map(|number| number.base10_parse().ok().filter(|n| (1..=most).contains(n)));
    all.collect::<Option<Vec<_>>>().filter(|all| (1..=count).contains(&all.len()))
}

impl Options {
    pub fn parse(tokens: TokenStream, errors: &mut Vec<syn::Error>) -> Self {
        let krate = syn::parse_quote!(::accel);
        let mut options = Self { strict: false, report: false, floats: Floats::Standard, krate };
        let (mut exact, mut fast) = (false, false);
        let span = tokens.span();
        let parser = syn::meta::parser(|meta| {
            let flag = match &*snippet(&meta.path) {
                "strict" => &mut options.strict,
                "report" => &mut options.report,
                "exact" => &mut exact,
                "fast_math" => &mut fast,
                "crate" => {
                    let path = meta.value().and_then(syn::Path::parse_mod_style);
                    options.krate =
                        path.map_err(|_| meta.error("write `crate = path`, with no quotes"))?;
                    return Ok(());
                }
                name => {
                    return skip(
                        &meta,
                        format!("unknown option `{name}`; the options are {OPTIONS}"),
                        errors,
                    );
                }
            };
            *flag = true;
            no_value(&meta, errors)
        });
        let parsed = parser.parse2(tokens);
        errors.extend(parsed.err());
        match (exact, fast) {
            (true, true) => {
                errors.push(syn::Error::new(span, "`exact` and `fast_math` contradict each other"))
            }
            (true, _) => options.floats = Floats::Exact,
            (_, true) => options.floats = Floats::Fast,
            _ => {}
        }
        options
    }
}

pub fn is_directive(attribute: &syn::Attribute) -> bool {
    attribute.path().is_ident("accel")
}

impl Directives {
    /// Removes the directives from a loop's attributes.
    pub fn take(attributes: &mut Vec<syn::Attribute>, errors: &mut Vec<syn::Error>) -> Self {
        let mut found = Self::default();
        for attribute in attributes.extract_if(.., |attribute| is_directive(attribute)) {
            let parsed = match &attribute.meta {
                syn::Meta::List(list) if !list.tokens.is_empty() => {
                    list.parse_nested_meta(|meta| found.add(&meta, errors))
                }
                other => {
                    Err(syn::Error::new_spanned(other, format!("expected one of {DIRECTIVES}")))
                }
            };
            errors.extend(parsed.err());
        }
        if let Some(seq) = found.seq.filter(|_| !Self { seq: None, ..found.clone() }.is_empty()) {
            errors.push(syn::Error::new(
                seq,
                "`seq` keeps a loop in order, so it goes with no other directive",
            ));
            return Self::default();
        }
        found
    }

    fn add(&mut self, meta: &ParseNestedMeta, errors: &mut Vec<syn::Error>) -> syn::Result<()> {
        let span = Some(meta.path.span());
        match &*snippet(&meta.path) {
            "parallel" => self.parallel = span,
            "seq" => self.seq = span,
            "gpu_if" if meta.input.peek(syn::token::Paren) => {
                let condition;
                syn::parenthesized!(condition in meta.input);
                self.gpu_if = Some(condition.parse()?);
            }
            "collapse" => match numbers(meta, 1, 6) {
                Some(count) => self.hints.collapse = Some(count[0]),
                None => return skip(meta, "write `collapse(2)`, with 1 to 6 loops".into(), errors),
            },
            "tile" => match numbers(meta, 2, 16384) {
                Some(sides) => self.hints.tile = sides,
                None => {
                    let message =
                        "write `tile(1024)` or `tile(16, 16)`, with sides from 1 to 16384";
                    return skip(meta, message.into(), errors);
                }
            },
            "workgroup" => match numbers(meta, 1, 1024) {
                Some(threads) => self.hints.workgroup = Some(threads[0]),
                None => {
                    let message = "write `workgroup(128)`, with 1 to 1024 threads";
                    return skip(meta, message.into(), errors);
                }
            },
            "gpu_if" => return skip(meta, "write `gpu_if(condition)`".into(), errors),
            "unsafe" if meta.input.peek(syn::token::Paren) => {
                return meta.parse_nested_meta(|inner| {
                    if !inner.path.is_ident("independent") {
                        return Err(inner.error("the only unsafe directive is `independent`"));
                    }
                    self.independent = span;
                    Ok(())
                });
            }
            "independent" => {
                return skip(
                    meta,
                    "write `unsafe(independent)`: a wrong claim is a data race".into(),
                    errors,
                );
            }
            name => {
                return skip(
                    meta,
                    format!("unknown directive `{name}`; the directives are {DIRECTIVES}"),
                    errors,
                );
            }
        }
        no_value(meta, errors)
    }
}

fn is_at_end(meta: &ParseNestedMeta) -> bool {
    meta.input.is_empty() || meta.input.peek(syn::Token![,])
}

fn no_value(meta: &ParseNestedMeta, errors: &mut Vec<syn::Error>) -> syn::Result<()> {
    if is_at_end(meta) {
        Ok(())
    } else {
        skip(meta, format!("`{}` takes no value", snippet(&meta.path)), errors)
    }
}

/// Reports one entry of a list and moves past it, so that all mistakes show at once.
fn skip(meta: &ParseNestedMeta, message: String, errors: &mut Vec<syn::Error>) -> syn::Result<()> {
    errors.push(syn::Error::new_spanned(&meta.path, message));
    while !is_at_end(meta) {
        meta.input.parse::<proc_macro2::TokenTree>()?;
    }
    Ok(())
}
