//! Expressions whose value tells which of several definitions rustc chose.

use super::disguises::Draft;

/// All three may name the `u32` called `x`.
pub struct Question {
    pub items: String,
    pub statements: String,
    pub value: String,
}

type Ask = fn(&mut Draft) -> Question;

pub const KINDS: [(&str, Ask); 10] = [
    ("paths", path),
    ("paths", path),
    ("methods", method),
    ("methods", method),
    ("methods", method),
    ("methods of std", std_method),
    ("destructors", destructor),
    ("macros", expression_macro),
    ("operators", comparison),
    ("operators", index),
];

/// A function, a const or a type, behind globs, imports and blocks.
fn path(draft: &mut Draft) -> Question {
    let (name, value) = draft.random.pick(&[
        ("step", "step(x)"),
        ("STEP", "x + STEP"),
        ("Word", "(x + 70_000) as Word as u32"),
        ("max", "max(x, 7)"),
    ]);
    let define = |draft: &mut Draft, called: &str| match name {
        "step" => format!("fn {called}(x: u32) -> u32 {{ x + {} }}", draft.value()),
        "max" => format!("fn {called}(x: u32, y: u32) -> u32 {{ x + y + {} }}", draft.value()),
        "STEP" => format!("const {called}: u32 = {};", draft.value()),
        _ => format!("type {called} = {};", draft.random.pick(&["u8", "i8", "u16", "i16", "u32"])),
    };
    let foreign = if name == "max" { "std::cmp" } else { "other::names" };
    let base = draft.name("base");
    let mut items = format!("pub mod {base} {{ pub {} }}", define(draft, name));
    let mut latest = base;
    for _ in 0..draft.random.below(4) {
        let (module, earlier) =
            (draft.name("layer"), format!("crate::case{}::{latest}", draft.number));
        let own = draft.perhaps(50, |draft| {
            let item = format!(
                "{} {}",
                draft.random.pick(&["pub", "pub(crate)", "pub(super)"]),
                define(draft, name)
            );
            draft.item(&item)
        });
        let cycle = draft.perhaps(30, |_| "use super::*;".to_owned());
        let inside = format!("pub use {earlier}::*; {cycle} {own}");
        items += &format!("#[path = \".\"] pub mod {module} {{ {inside} }}");
        latest = module;
    }
    let rival = |draft: &mut Draft| {
        let (module, other) = (draft.name("rival"), draft.name("other"));
        let (text, item) = match draft.random.below(7) {
            0 => (
                format!("mod {module} {{ pub {} }}", define(draft, &other)),
                format!("use {module}::{other} as {name};"),
            ),
            1 => {
                (format!("mod {module} {{ {} }}", define(draft, name)), format!("use {module}::*;"))
            }
            2 => (String::new(), format!("use {foreign}::{name};")),
            _ => (String::new(), define(draft, name)),
        };
        text + &draft.item(&item)
    };
    items += &format!("use {latest}::*; {}", draft.perhaps(50, rival));
    let statements = match draft.random.below(10) {
        0 | 1 => rival(draft),
        2 => format!("use {foreign}::*;"),
        3 => format!("mod inner {{ pub {} }} {}", define(draft, name), draft.item("use inner::*;")),
        4 if name == "step" => format!(
            "let step = |x: u32| x + {}; let x = {{ use {latest}::*; step(x) }};",
            draft.value()
        ),
        _ => String::new(),
    };
    Question { items, statements, value: value.to_owned() }
}

fn record(draft: &mut Draft, extra: &[&str]) -> (String, String) {
    let (name, mut derives) = (draft.name("Tile"), Vec::new());
    for derive in ["Clone, Copy", "Default", "Debug", "PartialEq, Eq, PartialOrd, Ord"] {
        derives.extend(draft.random.percent(50).then_some(derive));
    }
    derives.extend(draft.random.percent(20).then(|| draft.random.pick(extra)));
    (format!("#[derive({})] pub struct {name}(pub u32);", derives.join(", ")), name)
}

/// A type's own method, a trait's, or that of the type it dereferences to.
fn method(draft: &mut Draft) -> Question {
    let name = draft.random.pick(&["cost", "cost", "cost", "count", "into", "len", "neg"]);
    let ((mut items, ty), inner) =
        (record(draft, &["procedural::Priced", "procedural::Idle"]), draft.name("Inner"));
    let function = |draft: &mut Draft| {
        format!(
            "fn {name}({}) -> u32 {{ {} }}",
            draft.random.pick(&["self", "self", "&self", "&self", "&mut self"]),
            draft.value()
        )
    };
    items += &format!(
        "pub struct {inner}; impl {inner} {{ pub fn {name}(&self) -> u32 {{ {} }} }}",
        draft.value()
    );
    items += &format!(
        "impl std::ops::Deref for {ty} {{ type Target = {inner}; fn deref(&self) -> &{inner} {{ &{inner} }} }}"
    );
    items += &draft.perhaps(50, |draft| match draft.random.below(8) {
        0 => format!("other::{}!({ty});", draft.random.pick(&["price", "harmless"])),
        1 => {
            let (maker, rules) =
                (draft.name("member"), format!("() => {{ pub {} }}", function(draft)));
            let (definition, path) = draft.macro_with(&maker, &rules);
            format!("{definition} impl {ty} {{ {path}!(); }}")
        }
        _ => {
            let text = format!(
                "impl TYPE {{ {} {} }}",
                draft.random.pick(&["pub", "pub", ""]),
                function(draft)
            );
            draft.implementation(&text, &ty)
        }
    });
    if name == "neg" {
        let value = draft.value();
        items += &format!(
            "impl std::ops::Neg for {ty} {{ type Output = u32; fn neg(self) -> u32 {{ {value} }} }}"
        );
        items += &draft.perhaps(50, |draft| {
            let import = draft.random.pick(&["use std::ops::Neg;", "use std::ops::*;"]);
            draft.item(import)
        });
    }
    let marker = draft.name("Marker");
    items += &format!("pub trait {marker} {{}}");
    items += &draft
        .perhaps(40, |draft| draft.implementation(&format!("impl {marker} for TYPE {{}}"), &ty));
    for _ in 0..draft.random.below(3) {
        let (module, definition) = (draft.name("traits"), draft.name("Cost"));
        items += &format!(
            "pub mod {module} {{ pub trait {definition}: Sized {{ {} }} }}",
            function(draft)
        );
        let bound = draft.random.pick(&[
            "Copy",
            "Default",
            "std::fmt::Debug",
            "Ord",
            "Iterator",
            "Into<u64>",
            "std::ops::Add",
            "other::Marked",
            &marker,
        ]);
        let header = match draft.random.below(5) {
            0 => format!(
                "impl {module}::{definition} for {}TYPE",
                draft.random.pick(&["&", "&", "&mut ", "&&"])
            ),
            1 => format!("impl<T: {bound}> {module}::{definition} for T"),
            2 => format!("impl<T> {module}::{definition} for T where T: {bound}"),
            _ => format!("impl {module}::{definition} for TYPE"),
        };
        items += &draft.implementation(&format!("{header} {{}}"), &ty);
        let import =
            draft.random.pick(&[&*definition, "*", &format!("{definition} as _")]).to_owned();
        items += &draft.item(&format!("use {module}::{import};"));
    }
    items += &draft.perhaps(8, |draft| {
        format!("use other::prelude::{};", draft.random.pick(&["*", "Cheap", "Ends"]))
    });
    let value = match draft.random.pick(&["tile", "tile", "(&tile)", "(&&tile)", "(&mut tile)", ""])
    {
        "" => format!("{ty}::{name}(&tile)"),
        receiver => format!("{receiver}.{name}()"),
    };
    Question {
        items,
        statements: format!("let mut tile = {ty}(x); let answer: u32 = {value};"),
        value: "x + answer".to_owned(),
    }
}

/// A trait's method with the name of one that `std` has, or that only its model has.
fn std_method(draft: &mut Draft) -> Question {
    const NUMBERS: [&str; 3] = ["u32", "&u32", "i32"];
    const SEQUENCES: [&str; 3] = ["[u32]", "[u32; 3]", "&mut [u32]"];
    let (types, call, rest) = draft.random.pick(&[
        (NUMBERS, "saturating_sub_signed(-3)", ", _: i32) -> u32 { 1"),
        (NUMBERS, "count_ones()", ") -> u32 { 100"),
        (NUMBERS, "abs()", ") -> u32 { 100"),
        (NUMBERS, "isqrt()", ") -> u32 { 100"),
        (NUMBERS, "checked_next_power_of_two().unwrap()", ") -> Option<u32> { Some(100)"),
        (NUMBERS, "checked_signed_diff(1).unwrap()", ", _: u32) -> Option<i32> { Some(100)"),
        (NUMBERS, "max(&7).clone()", ", _: &u32) -> u32 { 100"),
        (NUMBERS, "halved()", ") -> u32 { 100"),
        (SEQUENCES, "len()", ") -> usize { 100"),
        (SEQUENCES, "first().copied().unwrap()", ") -> Option<&'static u32> { Some(&100)"),
        (SEQUENCES, "last().copied().unwrap()", ") -> Option<&'static u32> { Some(&100)"),
        (SEQUENCES, "strip_prefix(&[0]).is_some()", ", _: &[u32; 1]) -> Option<u32> { Some(1)"),
        (SEQUENCES, "is_empty()", ") -> bool { true"),
    ]);
    let (name, ty, definition) =
        (&call[..call.find('(').unwrap_or(0)], draft.random.pick(&types), draft.name("Polyfill"));
    let receiver = if ty == "[u32]" { "&self" } else { draft.random.pick(&["self", "&self"]) };
    let bound = if receiver == "self" { ": Sized" } else { "" };
    let mut items = format!("pub trait {definition}{bound} {{ fn {name}({receiver}{rest} }} }}");
    items += &match ty.starts_with('&') {
        true => draft.item(&format!("impl {definition} for {ty} {{}}")),
        false => draft.implementation(&format!("impl {definition} for TYPE {{}}"), ty),
    };
    items += &draft.perhaps(25, |draft| {
        format!("use other::prelude::{};", draft.random.pick(&["*", "Sizes", "Ends", "Streams"]))
    });
    let subject = match types == NUMBERS {
        true => draft.random.pick(&["x", "(&x)", "(x as i32)"]),
        false => draft.random.pick(&["row", "(&row)", "row[..]", "(&mut row[..])", "(&row[1..])"]),
    };
    Question {
        items,
        statements: "let mut row = [x, 1, 2];".to_owned(),
        value: format!("{subject}.{call} as u32"),
    }
}

fn destructor(draft: &mut Draft) -> Question {
    let (ty, outer, renamed) = (draft.name("Ticket"), draft.name("Holder"), draft.name("Finish"));
    let derive = draft.perhaps(15, |draft| {
        format!("#[derive(procedural::{})]", draft.random.pick(&["Counted", "Idle"]))
    });
    let mut items = format!(
        "{derive} pub struct {ty}(u32); pub struct {outer}<T>(T); use std::ops::Drop as {renamed};"
    );
    let definition = draft.random.pick(&["Drop", "core::ops::Drop", &renamed]);
    items += &match draft.random.below(8) {
        0 => format!("other::on_drop!({ty}, crate::note());"),
        1 | 2 => format!("other::harmless!({ty});"),
        _ => draft.implementation(
            &format!("impl {definition} for TYPE {{ fn drop(&mut self) {{ crate::note(); }} }}"),
            &ty,
        ),
    };
    let made = draft.random.pick(&[
        format!("({ty}(x), 0)"),
        format!("{outer}({ty}(x))"),
        format!("([{ty}(x)], 0)"),
    ]);
    Question { items, statements: format!("let _held = {made};"), value: "x + 1".to_owned() }
}

fn expression_macro(draft: &mut Draft) -> Question {
    let (name, call) =
        draft.random.pick(&[("scale", "x + 1"), ("scale", "x | 4"), ("matches", "x, 3")]);
    let rules = |draft: &mut Draft| match (name, draft.random.below(4), draft.value()) {
        ("matches", _, value) => format!("($e:expr, $p:pat) => {{ $e + {value} }}"),
        (_, 0, value) => format!("($($t:tt)*) => {{ $($t)* * {value} }}"),
        (_, 1, value) => format!("($e:expr) => {{{{ let x = {value}; $e * x }}}}"),
        (_, 2, value) => format!(
            "(@ $a:ident + $b:tt) => {{ 0 }}; (@ $($t:tt)*) => {{ $($t)* * {value} }}; ($e:expr) => {{ {name}!(@ $e) }}"
        ),
        (_, _, value) => format!("($e:expr) => {{ $e * {value} }}"),
    };
    let define = |draft: &mut Draft| format!("macro_rules! {name} {{ {} }}", rules(draft));
    let first = rules(draft);
    let (mut items, path) = match name == "matches" && draft.random.percent(50) {
        true => (String::new(), name.to_owned()),
        false => draft.macro_with(name, &first),
    };
    items += &draft.perhaps(40, |draft| {
        let (module, item) = (draft.name("more"), define(draft));
        match draft.random.below(4) {
            0 => format!("#[macro_use] {}", draft.module(&module, &item)),
            1 => draft.module(
                &module,
                &format!("{}\n{item}", if item.len() % 2 == 0 { "#![macro_use]" } else { "" }),
            ),
            _ => draft.item(&item),
        }
    });
    let [before, after] = [(); 2].map(|()| draft.perhaps(20, define));
    let statements = format!("{before} let answer = {path}!({call}) as u32; {after}");
    Question { items, statements, value: "answer".to_owned() }
}

/// Overridden methods that disagree with the one they should follow.
fn comparison(draft: &mut Draft) -> Question {
    let ty = draft.name("Rank");
    let overriding = |draft: &mut Draft, names: &[&str]| {
        let name = draft.random.pick(names);
        let function =
            format!("fn {name}(&self, other: &Self) -> bool {{ self.0 + other.0 > 20 }}");
        let (off, passed) =
            (format!("#[cfg(test)] {function}"), format!("other::pass! {{ {function} }}"));
        draft.random.pick(&[String::new(), function, off, passed])
    };
    let (equal, ordered) =
        (overriding(draft, &["ne"]), overriding(draft, &["lt", "le", "gt", "ge"]));
    let items = format!(
        "pub struct {ty}(u32);
        impl PartialEq for {ty} {{ fn eq(&self, other: &Self) -> bool {{ self.0 == other.0 }} {equal} }}
        impl PartialOrd for {ty} {{
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {{ self.0.partial_cmp(&other.0) }} {ordered}
        }}
        #[derive(PartialEq, PartialOrd)] pub struct Around{ty}({ty});"
    );
    let around = format!("Around{ty}(_)");
    let shape = draft.random.pick(&["_", "_", "&_", "(1, _)", "[_]", "Some(_)", &around]);
    let [left, right] = ["x", "8"].map(|value| shape.replace('_', &format!("{ty}({value})")));
    let operator = draft.random.pick(&["==", "!=", "!=", "<", "<=", ">", ">="]);
    Question {
        items,
        statements: String::new(),
        value: format!("({left} {operator} {right}) as u32"),
    }
}

/// A type's own `Index`, or that of the array it dereferences to.
fn index(draft: &mut Draft) -> Question {
    let (ty, renamed) = (draft.name("Table"), draft.name("At"));
    let mut items = format!(
        "pub struct {ty}([u32; 2]); use std::ops::Index as {renamed};
        impl std::ops::Deref for {ty} {{ type Target = [u32; 2]; fn deref(&self) -> &[u32; 2] {{ &self.0 }} }}"
    );
    let definition = draft.random.pick(&["std::ops::Index", &renamed]);
    let text = format!(
        "impl {definition}<usize> for TYPE {{ type Output = u32; fn index(&self, i: usize) -> &u32 {{ &self.0[i - 1] }} }}"
    );
    items += &draft.implementation(&text, &ty);
    Question {
        items,
        statements: format!("let table = {ty}([x, 5]);"),
        value: "table[1]".to_owned(),
    }
}
