//! The kinds of loop that are parallel only after a rewrite. `loops` lists them.

use super::{Array, Generator, Scope};
use crate::tree::{Node, code};

/// A loop over `i`, in whose statements `#` is the array and `@` a variable that starts as `first`.
fn with_variable(
    g: &mut Generator,
    out: &Array,
    scope: &Scope,
    first: &str,
    range: &str,
    statements: &str,
) -> Node {
    let name = g.name("carried");
    let statements = statements.replace('@', &name).replace('#', &out.name);
    let body = g.body(scope.at("i"), |g, scope| g.fill(&statements, out.ty, scope));
    code![
        "let mut {name} = ",
        g.fill(first, out.ty, scope),
        ";\nfor i in {range} ",
        body,
        "\nio.show(&[{name}]);"
    ]
}

pub fn last_value(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form = g.random.pick(&[
        "@ = $T;\n#[i] = @;",
        "if $B { @ = $T; }\n#[i] = $T;",
        "if $B { @ = $T; }\n#[i] = @;",
    ]);
    with_variable(g, out, scope, "$T", "0..n", form)
}

pub fn previous(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form =
        g.random.pick(&["#[i] = @;\n@ = $T;", "let e = $T;\nif e != @ {\n#[i] = @;\n@ = e;\n}"]);
    with_variable(g, out, scope, "$T", "0..n", form)
}

/// An `Option` that is set on the way, as the best so far is.
pub fn latch(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, first) = (g.name("best"), g.random.pick(&["None", "None", "Some(($T, 0))"]));
    let form = g.random.pick(&[
        "let e = $T;\nif $B && @.is_none_or(|old| e < old.0) { @ = Some((e, i)); }",
        "let e = $T;\nmatch @ { Some((old, _)) if old > e => {} _ => @ = Some((e, i)) }",
        "if @.is_none() && $B { @ = Some(($T, i)); }\n#[i] = @.map_or($T, |found| found.0);",
        "if $B { @ = Some(($T, i)); } else if i == 0 { @ = None; }",
    ]);
    let form = form.replace('@', &name).replace('#', &out.name);
    let body = g.body(scope.at("i"), |g, scope| g.fill(&form, out.ty, scope));
    code![
        "let mut {name}: ",
        g.fill(&format!("Option<($t, usize)> = {first}"), out.ty, scope),
        ";\nfor i in 0..n ",
        body,
        "\nif let Some((e, at)) = {name} {{\nio.show(&[e]);\nio.show(&[at]);\n}}"
    ]
}

pub fn shift(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (range, read) = g.random.pick(&[
        ("0..n / 2", "i + 1"),
        ("(off..n).rev()", "i - off"),
        ("(2..n).rev()", "i - 1 - $Z % 2"),
    ]);
    let form = format!("let e = {0}[{read}];\n{0}[i] = if $B {{ $T }} else {{ e }};", out.name);
    let body = g.body(scope.at("i"), |g, scope| g.fill(&form, out.ty, scope));
    code!["for i in {range} ", body]
}

pub fn closure(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form = "let (a, b) = (#[y * w + k], #[k * w + x]);\nlet e = if a < b { b } else { a };\n\
        if e < #[y * w + x] { #[y * w + x] = e; }";
    let form = form.replace('#', &out.name);
    let body = g.body(scope.at("y * w + x"), |g, scope| g.fill(&form, out.ty, scope));
    code![
        "let side = w.min(n / w).min(9);\nfor k in 0..side {{\nfor y in 0..side {{\nfor x in 0..side ",
        body,
        "\n}}\n}}"
    ]
}

pub fn induction(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (first, form) = g.random.pick(&[
        ("0usize", "#[@] = $T;\n@ += 2;"),
        ("n", "@ -= 2;\n#[@] = $T;"),
        ("off", "#[@] = $T;\n@ += stride;"),
    ]);
    with_variable(g, out, scope, first, "0..n / 4", form)
}

pub fn cursor(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (first, form) = g.random.pick(&[
        ("0usize", "if $B {\n#[@] = $T;\n@ += 1;\n}"),
        ("n", "if $B { continue; }\n@ -= 2;\n#[@ + 1] = $T;\n#[@] = $T;"),
        ("0usize", "#[@] = $T;\nif $B { @ += 1; }"),
    ]);
    with_variable(g, out, scope, first, "0..n / 2", form)
}

pub fn early_exit(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form = g.random.pick(&[
        "if $B && $B && $B {\n@ = $T;\nbreak;\n}\n#[i] = $T;",
        "#[i] = $T;\n@ = $T;\nif i > off && $B { break; }",
    ]);
    with_variable(g, out, scope, "$T", "0..n", form)
}

/// The variable keeps its order, and the array need not.
pub fn split(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form = "@ = if (@ < $T) ^ $B { $T } else { @ };\nlet mut e = @;\nfor _ in 0..3 { e = if e < $T { $T } else { e }; }\n#[i] = e;";
    with_variable(g, out, scope, "$T", "0..n", form)
}

pub fn scratch(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, filled) = (g.name("scratch"), g.random.pick(&[2, 3, 3]));
    let form =
        format!("for k in 0..{filled} {{ {name}[k] = $T; }}\n{}[i] = {name}[$Z % 3];", out.name);
    let body = g.body(scope.at("i"), |g, scope| g.fill(&form, out.ty, scope));
    code![
        "let mut {name} = [",
        g.fill("$T", out.ty, scope),
        "; 3];\nfor i in 0..n ",
        body,
        "\nio.show(&{name});"
    ]
}

/// A nest in which each cell is made from two others, so that a wrong order shows.
fn cells(
    g: &mut Generator,
    out: &Array,
    scope: &Scope,
    ranges: [&str; 2],
    [written, a, b]: [&str; 3],
) -> Node {
    let (Array { name, ty, .. }, [rows, columns]) = (out, ranges);
    let scope = scope.at("y * w + x").with(&format!("{name}[{b}]"), *ty);
    let body = g.body(scope, |g, scope| {
        let change = g.assignment("e", *ty, &scope.with("e", *ty));
        code![
            "let mut e = {name}[{a}];\n",
            change,
            "\n{name}[{written}] = if e < {name}[{b}] {{ {name}[{b}] }} else {{ e }};"
        ]
    });
    code!["for y in {rows} {{\nfor x in {columns} ", body, "\n}}"]
}

pub fn columns(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let other = g.random.pick(&["x", "x", "x / 2"]);
    cells(g, out, scope, ["0..n / w", "0..w"], ["x", "x", other])
}

pub fn wavefront(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let above = g.random.pick(&["(y - 1) * w + x", "(y - 1) * w + x - 1", "(y - 1) * w + x + 1"]);
    cells(
        g,
        out,
        scope,
        ["1..(n / w).min(40)", "1..w.min(40)"],
        ["y * w + x", "y * w + x - 1", above],
    )
}
