//! Ways to write an item so that it is hard to find, or only seems to be there.

use crate::harness::Random;

const TRUE: [&str; 7] = [
    "all()",
    "not(test)",
    "any(unix, windows)",
    "feature = \"on\"",
    "any(target_env = \"gnu\", target_env = \"msvc\", target_env = \"musl\", target_env = \"\")",
    "target_has_atomic = \"32\"",
    "all(debug_assertions, panic = \"unwind\",)",
];
const FALSE: [&str; 5] =
    ["any()", "test", "false", "feature = \"off\"", "target_vendor = \"nintendo\""];

/// The files of one case, as they are being written.
pub struct Draft {
    pub random: Random,
    pub number: u64,
    /// By their names within the case's folder.
    pub files: Vec<(String, String)>,
    made: u32,
}

impl Draft {
    pub fn new(number: u64) -> Self {
        Self { random: Random(number), number, files: Vec::new(), made: 0 }
    }

    /// A number that no other definition in the case gives.
    pub fn value(&mut self) -> u32 {
        self.made += 1;
        self.made * 3
    }

    /// A name that nothing else in the batch has.
    pub fn name(&mut self, stem: &str) -> String {
        let value = self.value();
        format!("{stem}{}x{value}", self.number)
    }

    /// `make`'s text that many times in a hundred, and otherwise none.
    pub fn perhaps(&mut self, chance: usize, make: impl FnOnce(&mut Self) -> String) -> String {
        if self.random.percent(chance) { make(self) } else { String::new() }
    }

    fn predicate(&mut self, holds: bool) -> String {
        let is_negated = self.random.percent(30);
        let plain = self.random.pick(if holds != is_negated { &TRUE[..] } else { &FALSE[..] });
        if is_negated { format!("not({plain})") } else { plain.to_owned() }
    }

    /// Saves a file as one editor or another would, and gives its name.
    pub fn file(&mut self, text: &str) -> String {
        let (name, start) =
            (self.name("f") + ".rs", self.random.pick(&["", "", "\u{feff}", "#!/bin/sh (\n"]));
        let ending = self.random.pick(&["\n", "\r\n"]);
        self.files.push((name.clone(), format!("{start}{text}\n").replace('\n', ending)));
        name
    }

    /// Items that define a macro, and a path that then names it.
    pub fn macro_with(&mut self, name: &str, rules: &str) -> (String, String) {
        let (module, other) = (self.name("m"), self.name("r"));
        let definition = format!("macro_rules! {name} {{ {rules} }}");
        let decoy = format!("macro_rules! {name} {{ ($($t:tt)*) => {{}} }}");
        let exporter = format!("mod {module} {{ {definition} pub(crate) use {name}; }}");
        match self.random.below(9) {
            0 => (format!("{decoy}\n{definition}"), name.to_owned()),
            1 => (format!("{exporter} use {module}::{name};"), name.to_owned()),
            2 => (format!("{exporter} use {module}::{name} as {other};"), other),
            3 => (format!("{exporter} use {module}::*;"), name.to_owned()),
            4 => (format!("{decoy} {exporter}"), format!("{module}::{name}")),
            5 => (format!("{decoy} #[macro_use] mod {module} {{ {definition} }}"), name.to_owned()),
            6 => (format!("{definition} mod {module} {{ {decoy} }}"), name.to_owned()),
            7 => {
                (format!("{definition} #[cfg({})] {decoy}", self.predicate(false)), name.to_owned())
            }
            _ => (definition, name.to_owned()),
        }
    }

    fn through_macro(&mut self, rules: &str, arguments: &str) -> String {
        let name = self.name("make");
        let (definition, path) = self.macro_with(&name, rules);
        let later = self.perhaps(20, |_| format!("macro_rules! {name} {{ ($($t:tt)*) => {{}} }}"));
        format!("{definition}\n{path}! {{ {arguments} }}\n{later}")
    }

    /// One item, which stays in its scope or vanishes.
    pub fn item(&mut self, item: &str) -> String {
        let is_kept = self.random.percent(75);
        let predicate = self.predicate(is_kept);
        let marked = match self.random.below(12) {
            0..=2 => format!("#[cfg({predicate})] {item}"),
            3 => format!("#[cfg_attr({}, cfg({predicate}))] {item}", self.predicate(true)),
            4 => format!("#[cfg_attr({predicate}, allow(unused), cfg(any()))] {item}"),
            5 if self.random.percent(30) => {
                format!("#[procedural::{}] {item}", if is_kept { "keep" } else { "remove" })
            }
            6 => format!("/// Not a {{ brace.\n{item}"),
            _ => item.to_owned(),
        };
        (0..self.random.below(3)).fold(marked, |items, _| self.wrapped(&items))
    }

    fn wrapped(&mut self, items: &str) -> String {
        match self.random.below(14) {
            0 | 1 if !items.contains('$') => {
                self.through_macro(&format!("() => {{ {items} }}"), "")
            }
            2 => self.through_macro("($($i:item)*) => { $($i)* }", items),
            3 => self.through_macro("(no $($t:tt)*) => {}; ($($t:tt)*) => { $($t)* }", items),
            4 => {
                let (inner, kind) =
                    (self.name("inner"), self.random.pick(&["tt", "expr", "literal"]));
                let rules = "(1 $($t:tt)*) => {}; ($e:tt $($t:tt)*) => { $($t)* }";
                let outer = format!("($e:{kind}; $($t:tt)*) => {{ {inner}! {{ $e $($t)* }} }}");
                format!(
                    "macro_rules! {inner} {{ {rules} }} {}",
                    self.through_macro(&outer, &format!("1; {items}"))
                )
            }
            5 => format!(
                "{}! {{ {items} }}",
                self.random.pick(&["other::pass", "other::relay", "procedural::echo"])
            ),
            6 => {
                let holds = self.random.percent(70);
                format!("cfg_select! {{ {} => {{ {items} }} _ => {{}} }}", self.predicate(holds))
            }
            7 => format!("include!(\"{}\");", self.file(items)),
            8 => {
                let (number, file) = (self.number, self.file(items));
                format!("include!(concat!(env!(\"BATCH\"), \"/case{number}/\", \"{file}\"));")
            }
            _ => items.to_owned(),
        }
    }

    /// A module with these items, in the text or in a file.
    pub fn module(&mut self, name: &str, items: &str) -> String {
        let holds = self.random.percent(70);
        let predicate = self.predicate(holds);
        match self.random.below(5) {
            0 => format!("#[path = \"{}\"] pub mod {name};", self.file(items)),
            1 => {
                let (first, second) = (self.file(items), self.file(""));
                format!(
                    "#[cfg_attr({predicate}, path = \"{first}\")] #[cfg_attr(not({predicate}), path = \"{second}\")] pub mod {name};"
                )
            }
            _ if items.contains(".rs\"]") => {
                format!("#[path = \".\"] pub mod {name} {{ {items} }}")
            }
            _ => format!("pub mod {name} {{ {items} }}"),
        }
    }

    /// An `impl`, which counts wherever it is. `TYPE` in its text stands for `ty`.
    pub fn implementation(&mut self, text: &str, ty: &str) -> String {
        let (alias, place) = (self.name("Alias"), self.name("place"));
        let (naming, name) = match self.random.below(6) {
            0 => (format!("type {alias} = {ty};"), &*alias),
            1 if ty.starts_with(char::is_uppercase) && !ty.contains('<') => {
                (format!("use {ty} as {alias};"), &*alias)
            }
            _ => (String::new(), ty),
        };
        let items = match self.random.percent(15) && !text.contains('$') {
            true => self
                .through_macro(&format!("($t:ty) => {{ {} }}", text.replace("TYPE", "$t")), name),
            false => self.item(&text.replace("TYPE", name)),
        };
        if self.random.percent(10) && !items.contains('$') {
            let maker = self.name("later");
            let (definition, path) = self.macro_with(&maker, &format!("() => {{ {items} }}"));
            return format!("{naming} {definition} fn {place}() {{ let _ = {{ {path}!(); }}; }}");
        }
        // In a block, `include!` takes an expression.
        let kinds = if items.contains("include!") { 5 } else { 10 };
        let items = format!("{naming} {items}");
        match self.random.below(kinds) {
            0 => self.module(&place, &format!("use super::*; {items}")),
            1 => {
                let holds = self.random.percent(50);
                let inside = format!("#![cfg({})]\nuse super::*; {items}", self.predicate(holds));
                self.module(&place, &inside)
            }
            5 => format!("const _: () = {{ {items} }};"),
            6 => format!("fn {place}() {{ {items} }}"),
            7 => format!("fn {place}(n: u32) {{ if n > 0 {{ let _ = || {{ {items} }}; }} }}"),
            8 => format!("struct {place}; impl {place} {{ fn inside() {{ {items} }} }}"),
            _ => items,
        }
    }
}
