//! Random and damaged text for the readers of tokens. `ACCEL_FUZZ_CASES` sets the number of cases.

use super::cfg::{self, Setting};
use super::lex::{self, Docs, Kind};
use super::outline::File;
use super::vocabulary::Vocabulary;
use super::{Crate, Meaning, Namespace, macro_rules, survey};
use crate::front::Invocation;
use crate::front::library::Edition;
use crate::front::truth::Truth;
use proc_macro2::{TokenStream, TokenTree};
use proptest::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;

const WORDS: &str = "a b r r#fn br c 'a 'b' '\\'' \"s\" \"\\\"}\" r#\"\"{\"# b\"x\" 1 1.5e-3 0x1e é _ , ; : :: \
    => -> = < > << & && | * + ? - ! # $ . .. @ fn impl for where mod use as pub const static let \
    if else struct enum trait type macro_rules extern crate self super mut unsafe cfg cfg_attr all \
    any not derive path include concat env $a $b $crate $a:tt $a:expr $b:ty $b:ident $a:item $b:pat \
    $a:vis $b:stmt $a:literal $b:block $a:meta $b:lifetime $a:path m m! /*c*/ /**d*/";
const LITTER: [&str; 20] = [
    "\"",
    "'",
    "\\",
    "r#",
    "/*",
    "*/",
    "//",
    "\n",
    "\r\n",
    "\r",
    "#!",
    "\u{feff}",
    "\u{85}",
    "\u{2028}",
    "(",
    "}",
    "]",
    "{",
    "😀",
    "__accel_fragment",
];

fn config() -> ProptestConfig {
    let cases = std::env::var("ACCEL_FUZZ_CASES").map_or(400, |count| count.parse().unwrap());
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Tokens whose delimiters balance.
fn soup() -> impl Strategy<Value = String> {
    let word = prop::sample::select(WORDS.split(' ').collect::<Vec<_>>()).prop_map(str::to_owned);
    let groups = [
        ("(", ")"),
        ("[", "]"),
        ("{", "}"),
        ("$(", ")*"),
        ("$(", "),+"),
        ("$(", ")?"),
        ("#[", "]"),
    ];
    let tree = word.prop_recursive(4, 24, 6, move |inner| {
        (prop::sample::select(groups.to_vec()), prop::collection::vec(inner, 0..6))
            .prop_map(|((open, close), inside)| format!("{open} {} {close}", inside.join(" ")))
    });
    prop::collection::vec(tree, 0..10).prop_map(|all| all.join(" "))
}

fn damaged() -> impl Strategy<Value = String> {
    let edits =
        prop::collection::vec((any::<usize>(), prop::sample::select(LITTER.to_vec())), 0..4);
    (soup(), edits).prop_map(|(mut text, edits)| {
        for (at, litter) in edits {
            text.insert_str(text.floor_char_boundary(at % (text.len() + 1)), litter);
        }
        text
    })
}

/// A predicate, and its truth where `a` and `k = "v"` hold, `b` does not, and `u` is unknown.
fn predicate() -> impl Strategy<Value = (String, Truth)> {
    use Truth::{False, True, Unknown};
    let leaves = [
        ("a", True),
        ("r#a", True),
        ("b", False),
        ("u", Unknown),
        ("true", True),
        ("false", False),
        ("k = \"v\"", True),
        ("k=r\"v\"", True),
        ("k = \"\\x76\"", True),
        ("k = \"w\"", False),
        ("k", False),
    ];
    let leaf =
        prop::sample::select(leaves.to_vec()).prop_map(|(text, truth)| (text.to_owned(), truth));
    leaf.prop_recursive(5, 30, 4, |inner| {
        let list = (any::<bool>(), any::<bool>(), prop::collection::vec(inner.clone(), 0..4));
        prop_oneof![
            inner.prop_map(|(text, truth)| (format!("not({text},)"), !truth)),
            list.prop_map(|(is_all, has_comma, parts)| {
                let (texts, truths): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
                let (name, decisive) = if is_all { ("all", False) } else { ("any", True) };
                let truth = [decisive, Unknown].into_iter().find(|it| truths.contains(it));
                let comma = if has_comma && !texts.is_empty() { "," } else { "" };
                (format!("{name}({}{comma})", texts.join(", ")), truth.unwrap_or(!decisive))
            })
        ]
    })
}

fn truth_of(setting: Setting) -> Truth {
    match &*setting.to_string() {
        "u" => Truth::Unknown,
        text => matches!(text, "a" | "k=\"v\"").into(),
    }
}

fn groups_in(tokens: TokenStream) -> usize {
    let inside =
        |token| if let TokenTree::Group(it) = token { 1 + groups_in(it.stream()) } else { 0 };
    tokens.into_iter().map(inside).sum()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_lexer_finds_the_groups_that_proc_macro2_does(text in damaged()) {
        let text = lex::normalised(&text);
        let tokens = lex::lex(&text, Docs::Kept);
        if let (Ok(expected), false) = (text.parse(), text.starts_with('\u{feff}')) {
            // A doc comment is an attribute there.
            let is_group = |token: &&lex::Token| matches!(token.kind, Kind::Open(..) | Kind::Doc);
            prop_assert_eq!(tokens.map(|all| all.iter().filter(is_group).count()), Some(groups_in(expected)));
        }
    }

    #[test]
    fn any_text_can_be_read_as_a_crate(text in damaged()) {
        let Some(file) = File::new(PathBuf::new(), lex::normalised(&text)).map(Arc::new) else { return Ok(()) };
        let invocation = Invocation::default();
        let krate = Crate::new(&invocation);
        let root = krate.add_root(&file);
        krate.settle();
        let (meaning, _) = krate.resolve(root, &syn::parse_quote!(absent::name), Namespace::Types);
        prop_assert!(!matches!(meaning, Meaning::Item(_) | Meaning::Module(_)));
        krate.index(root);
        krate.other_methods(root, "a").found();
        Vocabulary::default().add_written_by(&file);
        survey::Survey::of_files(crate::front::library::Library::at("".as_ref()), vec![file]);
    }

    #[test]
    fn any_rule_and_call_give_balanced_text_or_none(matcher in soup(), body in soup(), call in damaged()) {
        for (matcher, call) in [(&*matcher, &*call), (&matcher, &matcher), ("$($a:tt)*", &call), ("$($a:expr),* $(; $b:ty)?", &call)] {
            let made = macro_rules::expand(&format!("({matcher}) => {{ {body} $($a)* }}"), call, Edition::Of2024);
            let is_valid = call.parse::<TokenStream>().is_ok();
            prop_assert!(made.is_none_or(|made| !is_valid || lex::lex(&made.text, Docs::Dropped).is_some()));
        }
    }

    #[test]
    fn predicates_have_their_truth((text, expected) in predicate(), other in damaged()) {
        let file = File::new(PathBuf::new(), text).unwrap();
        prop_assert_eq!(cfg::evaluate(&file, &file.all(), &truth_of), expected);
        if let Some(file) = File::new(PathBuf::new(), format!("any(a, {other})")) {
            prop_assert_ne!(cfg::evaluate(&file, &file.all(), &truth_of), Truth::False);
        }
    }
}

#[test]
fn runaway_macros_and_deep_nesting_come_to_an_end() {
    let deep = |open: &str, close: &str| open.repeat(20_000) + &close.repeat(20_000);
    for text in [
        "macro_rules! m { () => { m!(); m!(); } } m!();".to_owned(),
        "macro_rules! m { ($($a:tt)*) => { m!($($a)* $($a)*); } } m!(a);".to_owned(),
        format!(
            "macro_rules! m {{ ({}) => {{}} }} m!({});",
            "$($(a)*)* ".repeat(30),
            "a ".repeat(300)
        ),
        format!("macro_rules! m {{ ($a:expr) => {{}} }} m!({} 1);", "- ".repeat(20_000)),
        format!("#[cfg({})] fn f() {{}}", deep("not(", ")")),
        format!("use {};", deep("{", "}")),
    ] {
        let invocation = Invocation::default();
        let krate = Crate::new(&invocation);
        let root =
            krate.add_root(&File::new(PathBuf::new(), text + " struct Last;").unwrap().into());
        krate.settle();
        assert!(matches!(
            krate.resolve(root, &syn::parse_quote!(Last), Namespace::Types).0,
            Meaning::Item(_)
        ));
    }
}

#[test]
fn modules_that_all_import_each_other_are_searched_once() {
    let globs = (0..40).map(|other| format!("pub use m{other}::*; ")).collect::<String>();
    let modules = (0..40)
        .map(|own| format!("pub mod m{own} {{ use super::*; {globs} pub fn f{own}() {{}} }}"));
    let invocation = Invocation::default();
    let krate = Crate::new(&invocation);
    let root = krate.add_root(&File::new(PathBuf::new(), modules.collect()).unwrap().into());
    krate.settle();
    let resolve = |path| krate.resolve(root, &syn::parse_str(path).unwrap(), Namespace::Values).0;
    assert!(matches!(resolve("m0::f39"), Meaning::Item(_)));
    assert_eq!(resolve("m0::f39"), resolve("m39::f39"));
    assert_eq!(resolve("m0::f40"), Meaning::Unknown);
}
