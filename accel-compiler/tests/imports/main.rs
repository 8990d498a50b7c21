//! Imports run one way, in the compiler and in the runtime.
//!
//! A file *imports* from another if it names an item that is defined there: in a `use`, in a path, or among
//! a macro's arguments. Re-exports are followed to the definition. A `mod` declaration is no import, and
//! neither is a re-export from a module's own children. Code under `#[cfg(test)]` or in `quote!` is left out.
//!
//! - **No cycle, at any level.** Within each module, take its own file and each child with all that is
//!   below it. Their imports from each other form no cycle. So no files do, and a `mod.rs` either defines
//!   what its children use or uses what they define, but not both of one child.
//! - **Layers.** Each top-level module has a layer, and imports only from lower ones.
//!
//! A method call names no module, so it is no import. That lets a recursive walk such as `Lower` spread
//! its `impl` blocks over files that each import the type.

mod modules;
mod rules;

use std::path::Path;

use modules::Crate;
use rules::{Layers, violations};

const COMPILER: Layers = Layers {
    bottom_up: &[
        &["location"],
        &["diagnostic"],
        &["ir"],
        &["front", "analysis"],
        &["passes", "back"],
        &["pipeline", "verdicts"],
        &["expansion", "element"],
        &["explain"],
        &["check"],
    ],
};

const RUNTIME: Layers = Layers {
    bottom_up: &[
        &["support"],
        &["memory"],
        &["kernel"],
        &["observer", "time_tiling"],
        &["device"],
        &["residency"],
        &["policy"],
        &["exec"],
        &["tools"],
        &["abi", "interop"],
    ],
};

fn assert_one_way(package: &str, layers: &Layers) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src");
    let imports = Crate::read(&|file| std::fs::read_to_string(source.join(file)).ok()).imports();
    assert!(imports.len() > 100, "only {} imports were found", imports.len());
    let found = violations(&imports, layers);
    assert!(found.is_empty(), "in {package}:\n\n{}\n", found.join("\n\n"));
}

#[test]
fn the_compilers_imports_run_one_way() {
    assert_one_way("accel-compiler", &COMPILER);
}

#[test]
fn the_runtimes_imports_run_one_way() {
    assert_one_way("accel-runtime", &RUNTIME);
}

/// What is wrong with a crate of these files, whose `high` and `side` lie above its `low`.
fn check(files: &[(&str, &str)]) -> Vec<String> {
    let read = |file: &str| match files.iter().find(|own| own.0 == file) {
        Some((_, text)) => Some(text.to_string()),
        None if file == "lib.rs" => Some("mod low; mod high; mod side;".to_owned()),
        None => (!file.contains('/') && !files.iter().any(|own| own.0.starts_with(&file[..3])))
            .then(String::new),
    };
    violations(&Crate::read(&read).imports(), &Layers { bottom_up: &[&["low"], &["high", "side"]] })
}

#[test]
fn a_cycle_is_found_however_it_is_spelt() {
    for back in [
        "use super::a::A;",
        "use crate::low::{a::{A as Other}};",
        "use super::A;",
        "use super::a::*;",
        "fn f() -> crate::low::A {}",
        "use super::a; fn f() { a::A::new(); }",
        "fn f() { use self::super::a::A; }",
        "fn f() { assert!([super::a::A].is_empty()); }",
        "mod inner { impl super::super::A {} }",
    ] {
        let b = format!("pub struct B; {back}");
        let found = check(&[
            ("low/mod.rs", "mod a; mod b; pub use a::A;"),
            ("low/a.rs", "use super::b::B; pub struct A;"),
            ("low/b.rs", &b),
        ]);
        assert_eq!(found.len(), 1, "{back}: {found:?}");
        assert!(found[0].starts_with("a cycle:\n  low::a imports B from low::b\n  low::b imports"));
    }
}

#[test]
fn folders_and_parents_are_part_of_cycles() {
    let folders = check(&[
        ("low/mod.rs", "mod a; mod b;"),
        ("low/a/mod.rs", "pub mod x; pub mod y;"),
        ("low/a/x.rs", "use crate::low::b::B;"),
        ("low/a/y.rs", "pub struct Y;"),
        ("low/b.rs", "use super::a::y::Y; pub struct B;"),
    ]);
    let cycle = "a cycle:\n  low::a::x imports B from low::b\n  low::b imports Y from low::a::y";
    assert_eq!(folders, [cycle]);
    let parent = check(&[
        ("low/mod.rs", "mod a; struct Parent(a::A);"),
        ("low/a.rs", "pub struct A(Box<super::Parent>);"),
    ]);
    assert_eq!(parent, ["a cycle:\n  low imports A from low::a\n  low::a imports Parent from low"]);
}

#[test]
fn an_import_from_the_same_layer_or_a_higher_one_is_found() {
    let high = ("high.rs", "pub struct High;");
    for (from, text) in [("low", "use crate::high::High;"), ("side", "pub use crate::high::High;")]
    {
        let expected = format!("against the layers: {from} imports High from high");
        assert_eq!(check(&[high, (&format!("{from}.rs"), text)]), [expected]);
    }
    let unlisted =
        check(&[("lib.rs", "mod high; mod new;"), high, ("new.rs", "use crate::high::High;")]);
    assert_eq!(unlisted, ["`new` has no layer"]);
}

#[test]
fn re_exports_tests_and_spread_impls_are_no_cycles() {
    let found = check(&[
        ("high.rs", "use crate::low::{A, Walk}; pub struct High;"),
        ("low/mod.rs", "mod a; mod b; pub use a::A; pub use b::B; pub struct Walk;"),
        (
            "low/a.rs",
            "use super::{B, Walk}; pub struct A(B); impl Walk { fn a(&self) { self.b() } }",
        ),
        (
            "low/b.rs",
            "pub struct B; impl super::Walk { pub(in crate::low) fn b(&self) { self.a() } }
             fn f() { quote!(crate::high::High); }
             #[cfg(test)] mod tests { use crate::high::High; }",
        ),
    ]);
    assert_eq!(found, [""; 0]);
}
