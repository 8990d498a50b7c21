//! What an item's attributes do to it: remove it, leave it alone, or rewrite it unseen.

use super::outline::{File, Item};
use crate::front::Invocation;
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

/// Attributes that change nothing the front end reads. Ours keeps a function's meaning.
const INERT: &[&str] = &[
    "accel",
    "allow",
    "automatically_derived",
    "cfg",
    "clippy",
    "cold",
    "default",
    "deny",
    "deprecated",
    "derive",
    "diagnostic",
    "doc",
    "expect",
    "forbid",
    "host",
    "inline",
    "intrinsic",
    "macro_export",
    "macro_use",
    "must_use",
    "no_mangle",
    "non_exhaustive",
    "path",
    "repr",
    "rustfmt",
    "track_caller",
    "unsafe",
    "warn",
];

/// Settings of the machine that runs the macro, which is the likeliest target.
const HOST_FLAGS: [(&str, bool); 6] = [
    ("unix", cfg!(unix)),
    ("windows", cfg!(windows)),
    ("target_pointer_width=\"64\"", cfg!(target_pointer_width = "64")),
    ("target_pointer_width=\"32\"", cfg!(target_pointer_width = "32")),
    ("target_endian=\"little\"", cfg!(target_endian = "little")),
    ("panic=\"unwind\"", true),
];

/// The predicates of an item's `#[cfg]`s.
pub fn conditions<'a>(file: &'a File, item: &'a Item) -> impl Iterator<Item = &'a str> {
    let is_cfg = |tokens: &&_| name(file, tokens) == "cfg" && tokens.len() > 2;
    item.attributes.iter().filter(is_cfg).map(|t| file.text_of(&(t.start + 2..t.end - 1)))
}

fn name<'a>(file: &'a File, tokens: &std::ops::Range<usize>) -> &'a str {
    file.token(tokens.start)
}

/// An attribute that may be a macro which rewrites the item.
pub fn rewriter<'a>(file: &'a File, item: &Item) -> Option<&'a str> {
    // After a derive, unknown attributes are taken for its helpers.
    let derive = item.attributes.iter().position(|t| file.words(t).any(|word| word == "derive"));
    let before_derive = &item.attributes[..derive.unwrap_or(item.attributes.len())];
    before_derive
        .iter()
        .map(|tokens| file.text_of(tokens))
        .find(|text| !syn::parse_str::<Meta>(text).is_ok_and(|meta| is_inert(&meta)))
}

fn is_inert(meta: &Meta) -> bool {
    let segments = &meta.path().segments;
    match meta {
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let is_safe = |inner: &Meta| is_inert(inner) && !inner.path().is_ident("path");
            arguments(list).is_some_and(|all| all.iter().skip(1).all(is_safe))
        }
        _ => {
            segments.first().is_some_and(|first| INERT.iter().any(|name| first.ident == name))
                || segments.last().is_some_and(|last| last.ident == "kernels")
        }
    }
}

fn arguments(list: &syn::MetaList) -> Option<Punctuated<Meta, Token![,]>> {
    list.parse_args_with(Punctuated::parse_terminated).ok()
}

/// Where `#[path = "..."]` points.
pub fn path(file: &File, item: &Item) -> Option<String> {
    let tokens = item.attributes.iter().find(|tokens| name(file, tokens) == "path")?;
    syn::parse_str::<syn::LitStr>(file.token(tokens.start + 2)).ok().map(|text| text.value())
}

/// Whether fields may be unaligned, so that generated code cannot borrow them.
pub fn is_packed(file: &File, item: &Item) -> bool {
    item.attributes.iter().any(|tokens| file.words(tokens).any(|word| word == "packed"))
}

/// Our best reading of a `cfg` predicate. Generated code confirms it with `cfg!`.
pub fn holds(predicate: &str, invocation: &Invocation) -> bool {
    predicate == "true" || syn::parse_str(predicate).is_ok_and(|meta| evaluate(&meta, invocation))
}

fn evaluate(meta: &Meta, invocation: &Invocation) -> bool {
    if let Meta::List(list) = meta {
        let parts = arguments(list).unwrap_or_default();
        let mut truths = parts.iter().map(|part| evaluate(part, invocation));
        return if list.path.is_ident("all") {
            truths.all(|truth| truth)
        } else {
            truths.any(|truth| truth) != list.path.is_ident("not")
        };
    }
    let setting = quote::quote!(#meta).to_string().replace(' ', "");
    invocation.cfg.contains(&setting)
        || HOST_FLAGS.contains(&(&setting, true))
        || setting == "debug_assertions" && invocation.debug_assertions
        || setting == format!("target_os={:?}", std::env::consts::OS)
        || setting == format!("target_arch={:?}", std::env::consts::ARCH)
        || setting == format!("target_family={:?}", std::env::consts::FAMILY)
}

/// Whether one of the item's attributes has both words, as `derive(Clone)` does.
pub fn has(file: &File, item: &Item, attribute: &str, word: &str) -> bool {
    let says = |tokens, wanted| file.words(tokens).any(|other| other == wanted);
    item.attributes.iter().any(|tokens| name(file, tokens) == attribute && says(tokens, word))
}

/// The predicate with the truth put in for each setting of the user's own. Those are known from
/// rustc's arguments, and naming one again could raise a lint that the user has allowed.
pub fn without_own_settings(predicate: &str, invocation: &Invocation) -> String {
    fn rewritten(meta: &Meta, invocation: &Invocation) -> String {
        let name = meta.path().get_ident().map(ToString::to_string).unwrap_or_default();
        let is_built_in = name.starts_with("target_")
            || ["unix", "windows", "panic", "debug_assertions", "proc_macro", "doc", "doctest"]
                .contains(&&*name);
        match meta {
            Meta::List(list) if let Some(parts) = arguments(list) => {
                let parts: Vec<_> = parts.iter().map(|part| rewritten(part, invocation)).collect();
                format!("{name}({})", parts.join(", "))
            }
            Meta::Path(_) | Meta::NameValue(_) if !is_built_in => {
                evaluate(meta, invocation).to_string()
            }
            _ => quote::quote!(#meta).to_string(),
        }
    }
    syn::parse_str(predicate).map_or(predicate.to_owned(), |meta| rewritten(&meta, invocation))
}
