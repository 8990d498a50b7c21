//! The kinds of loop. To add one, write a function and list it in `KINDS`.
//!
//! Each gets the array that it may write, and a scope without that array.

use super::ordered::{
    closure, columns, cursor, early_exit, induction, last_value, latch, previous, scratch, shift,
    split, wavefront,
};
use super::tuned::{
    contraction, flattened, folded, in_place, neighbours, pixels, planes, sparse_rows, transposed,
};
use super::{Access, Array, Generator, Scope};
use crate::Overflow;
use crate::tree::{Node, block, code};
use crate::ty::{Class, Ty};

type Kind = fn(&mut Generator, &Array, &Scope) -> Node;

macro_rules! kinds {
    ($($kind:ident $weight:literal),* $(,)?) => { &[$((stringify!($kind), $kind, $weight)),*] };
}

const KINDS: &[(&str, Kind, usize)] = kinds![
    map 8, stencil 3, strided 3, offset 2, recurrence 1, nest 4, rows 2, wide_counter 2,
    reduction 6, iterator 4, chunks 2, chain 4, collect 2, records 2,
    histogram 1, scatter 1, running_sum 1, conditional_push 1, search 1, arg_max 1, last_value 1, induction 1, scratch 1, cursor 1, early_exit 1, split 1, columns 1, wavefront 1,
    previous 1, counting 2, latch 2, shift 1, closure 1,
    contraction 6, folded 2, flattened 4, in_place 4, transposed 1, planes 1, neighbours 3, pixels 2, sparse_rows 2,
];

impl Generator {
    /// A loop of any kind.
    pub(super) fn kernel(&mut self, out: &Array, scope: &Scope) -> Node {
        let weighted = KINDS.iter().flat_map(|kind| std::iter::repeat_n(kind, kind.2));
        let &(name, kind, _) = self.random.pick(&weighted.collect::<Vec<_>>());
        Node::Loop(name, Box::new(kind(self, out, &scope.without(out))))
    }

    /// A body that stores to one element of `out`.
    pub(super) fn store(&mut self, out: &Array, index: &str, scope: Scope) -> Node {
        let place = format!("{}[{index}]", out.name);
        self.store_to(&place, out.ty, scope)
    }

    /// A body that makes one element of `out` from another, so that a wrong order shows.
    fn carry(&mut self, out: &Array, read: &str, written: &str, scope: Scope) -> Node {
        let Array { name, ty, .. } = out;
        self.body(scope, |g, scope| {
            let change = g.assignment("e", *ty, &scope.with("e", *ty));
            code!["let mut e = {name}[{read}];\n", change, "\n{name}[{written}] = e;"]
        })
    }

    fn store_to(&mut self, place: &str, ty: Ty, scope: Scope) -> Node {
        // A loop that overwrites without reading needs no upload, unless it skips an element.
        let scope = if self.random.percent(40) { scope.with(place, ty) } else { scope };
        self.body(scope, |g, scope| match g.random.below(10) {
            0 => code![g.fill("if $B ", ty, scope), block(vec![g.assignment(place, ty, scope)])],
            1 => g.fill(&format!("if $B {{ continue; }}\n{place} = $T;"), ty, scope),
            2..5 => g.assignment(place, ty, scope),
            _ => g.fill(&format!("{place} = $T;"), ty, scope),
        })
    }

    /// A new variable's first value, and how to accumulate into it in any order.
    pub(super) fn accumulator(&mut self, ty: Ty) -> (String, &'static str) {
        let may_overflow = self.overflow == Overflow::Wrapping || self.is_reckless;
        let forms: &[_] = match ty {
            Ty::Bool => &["@ |= $T;", "@ &= $T;", "@ ^= $T;", "@ = @ && $T;", "@ = @ || $T;"],
            // Sums of small whole numbers are exact, and adding zero leaves no negative zero.
            Ty::F32 | Ty::F64 => &[
                "@ += $I as i8 as $t;",
                "@ = @.max($T + 0.0);",
                "{ let e = $T + 0.0; if e < @ { @ = e; } }",
            ],
            _ if may_overflow && self.random.percent(50) => {
                &["@ += $T;", "@ -= $T;", "@ *= $T | 1;"]
            }
            _ if ty.bits() >= 32 && self.random.percent(40) => {
                &["@ += $T % 100 & 127;", "if $B { @ += 1; }"]
            }
            _ => &[
                "@ = @.wrapping_add($T);",
                "@ ^= $T;",
                "@ |= $T;",
                "@ &= $T;",
                "@ = @.min($T);",
                "@ = @.max($T);",
                "{ let e = $T; if e > @ { @ = e; } }",
            ],
        };
        (ty.literal(1 + self.random.below(9) as i64), self.random.pick(forms))
    }

    /// An iterator, and a scope for a closure whose parameter is `e`.
    fn source(&mut self, out: &Array, scope: &Scope) -> (Node, Scope) {
        let Array { name, ty, .. } = self.random.pick(&scope.and(out).arrays);
        let adapter =
            self.random.pick(&["", "", ".rev()", ".skip(off)", ".step_by(3)", ".take(w)"]);
        match self.random.below(4) {
            0 => (code!["(0..n){adapter}"], scope.at("e")),
            1 => (
                code!["{name}.iter().copied().enumerate(){adapter}"],
                scope.with("e.0", Ty::Usize).with("e.1", ty),
            ),
            2 => (code!["{name}.windows(2){adapter}"], scope.with("e[0]", ty).with("e[1]", ty)),
            _ => (code!["{name}.iter(){adapter}"], scope.with("(*e)", ty)),
        }
    }
}

fn map(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let whole = format!("0..{}.len().min(n)", out.name);
    let ranges =
        ["0..n", "0..n", "0..n", &whole, "off..n", "0..=n - 1", "(0..n).rev()", "0..n / 2"];
    let (range, index) = (g.random.pick(&ranges), g.random.pick(&["i", "i", "i", "n - 1 - i"]));
    code!["for i in {range} ", g.store(out, index, scope.at("i"))]
}

/// A `while` with a counter, whose last value is shown.
fn counting(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, start) = (g.name("counter"), g.random.pick(&["0", "0", "off", "n"]));
    let (test, step) =
        (g.random.pick(&["< n", "<= n / 2", "< n - off"]), g.random.pick(&[1, 1, 3]));
    let body =
        g.body(scope.at("i"), |g, scope| g.fill(&format!("{}[i] = $T;", out.name), out.ty, scope));
    code![
        "let mut {name} = {start};\nwhile {name} {test} {{\nlet i = {name};\n",
        body,
        "\n{name} += {step};\n}}\nio.show(&[{name}]);"
    ]
}

fn stencil(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    code!["for i in 1..n - 1 ", g.store(out, "i", scope.at("i - 1").at("i + 1"))]
}

/// Whether the iterations meet depends on `stride` and `off`.
fn strided(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (range, written, read) = g.random.pick(&[
        ("(off..n).step_by(stride + 1)", "i", "i"),
        ("0..n / 2", "2 * i", "2 * i + 1"),
        ("0..n / 3", "3 * i + 1", "3 * i + off % 3"),
        ("0..n / 4", "i * stride", "i * stride"),
        ("0..n / 4", "i * stride", "i * 2"),
        ("0..n / 2", "i", "n - 1 - i"),
    ]);
    code!["for i in {range} ", g.carry(out, read, written, scope.at("i"))]
}

fn offset(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (range, written, read) = g.random.pick(&[
        ("off..n", "i", "i - off"),
        ("0..n.saturating_sub(off)", "i", "i + off"),
        ("0..(n / 2).saturating_sub(off)", "i + n / 2", "i + off"),
        ("0..w.min(n / 2)", "i + w.min(n / 2)", "i + off.min(n / 2)"),
    ]);
    code!["for i in {range} ", g.carry(out, read, written, scope.at("i"))]
}

fn recurrence(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let read = g.random.pick(&["i - 1", "i / 2", "0", "n - i", "(i + 1) % n"]);
    code!["for i in 1..n ", g.carry(out, read, "i", scope.at("i"))]
}

fn nest(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (rows, columns, written, read) = g.random.pick(&[
        ("0..n / w", "0..w", "y * w + x", "y * w + x"),
        ("0..n / w", "0..w", "x * (n / w) + y", "x * (n / w) + y"),
        ("1..n / w", "1..w", "y * w + x", "y * w + x"),
        ("1..n / w", "0..w", "y * w + x", "(y - 1) * w + x"),
        ("0..n / w", "1..w", "y * w + x", "y * w + x - 1"),
        ("0..n / w", "0..w.min(y)", "y * w + x", "y * w + x"),
        ("0..n / w / 2", "0..w + off.min(w)", "y * w + x", "y * w + x"),
    ]);
    let scope = scope.with("y", Ty::Usize).with("x", Ty::Usize).at("y * w + x");
    let body = g.carry(out, read, written, scope);
    code!["for y in {rows} {{\nfor x in {columns} ", body, "\n}}"]
}

fn rows(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Array { name, ty, .. } = out;
    let inner = g.store_to("total", *ty, scope.with("y", Ty::Usize).at("y * w + x"));
    let first = g.fill("let mut total = $T;", *ty, &scope.at("y"));
    code!["for y in 0..n / w {{\n", first, "\nfor x in 0..w ", inner, "\n{name}[y] = total;\n}}"]
}

/// A counter that is negative, narrow, or past 32 bits.
fn wide_counter(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let ty = g.random.pick(Class::Integer.types());
    let start = match ty.bits() {
        64 => ty.literal(g.random.pick(&[(1 << 32) - 20, (1 << 31) - 3, -200, 1 << 40])),
        _ if ty.is(Class::Signed) => ty.literal(-20),
        _ => format!("({ty}::MAX - 99)"),
    };
    let body = g.store(out, &format!("(c - {start}) as usize"), scope.with("c", ty));
    code!["for c in {start}..={start} + (n - 1).min(99) as {ty} ", body]
}

fn reduction(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (mut before, mut updates, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..1 + g.random.below(2) {
        let (name, ty) = (g.name("total"), g.random.pick(Class::Any.types()));
        let (first, update) = g.accumulator(ty);
        before.push(code!["let mut {name} = {first};"]);
        updates.push((update.replace('@', &name), ty));
        after.push(code!["io.show(&[{name}]);"]);
    }
    let scope = if g.random.percent(30) {
        updates.push((format!("{}[i] = $T;", out.name), out.ty));
        scope.at("i")
    } else {
        scope.and(out).at("i")
    };
    let range = g.random.pick(&["0..n", "0..n", "off..n", "(0..n).step_by(2)"]);
    let body = g.body(scope, |g, scope| {
        Node::Lines(updates.iter().map(|(form, ty)| g.fill(form, *ty, scope)).collect())
    });
    code![Node::Lines(before), "for i in {range} ", body, "\n", block(after)]
}

fn iterator(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Array { name, ty, .. } = out;
    let (head, scope) = match scope.arrays.last().filter(|_| g.random.percent(60)) {
        Some(Array { name: other, ty, .. }) => {
            let adapter = g.random.pick(&["", "", ".rev()", ".skip(off)", ".step_by(2)"]);
            (
                code!["(e, &f) in {name}.iter_mut().zip({other}.iter(){adapter})"],
                scope.with("f", *ty),
            )
        }
        None => (code!["(i, e) in {name}[..n].iter_mut().enumerate()"], scope.at("i")),
    };
    code!["for ", head, " ", g.store_to("(*e)", *ty, scope)]
}

fn chunks(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Array { name, ty, .. } = out;
    let method = g.random.pick(&["chunks_mut", "chunks_exact_mut"]);
    let body = g.store_to("row[x]", *ty, scope.with("y", Ty::Usize).at("y * w + x"));
    code![
        "for (y, row) in {name}[..n].{method}(w).enumerate() {{\nfor x in 0..row.len() ",
        body,
        "\n}}"
    ]
}

fn chain(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let ((source, inner), ty) = (g.source(out, scope), g.random.pick(Class::Integer.types()));
    let filter = g.random.pick(&["", "", ".filter(|&e| $B)"]);
    let end = g.random.pick(&[
        ".filter(|&e| $B).count()",
        ".map(|e| $T as i16 as i64).sum::<i64>()",
        ".map(|e| $T & 1).sum::<$t>()",
        ".map(|e| $T as u8 as f64).sum::<f64>() + 0.0",
        ".map(|e| $T).max().unwrap_or(1)",
        ".filter_map(|e| $T.checked_add($T)).min().unwrap_or(1)",
        ".fold(1$t, |total, e| total.wrapping_add($T))",
        ".flat_map(|e| [$T, $T]).fold(0, |total, e| total ^ e)",
    ]);
    let (name, rest) = (g.name("result"), g.fill(&format!("{filter}{end}"), ty, &inner));
    code!["let {name} = ", source, rest, ";\nio.show(&[{name}]);"]
}

fn collect(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, ty) = (g.name("made"), g.random.pick(Class::Any.types()));
    let (source, inner) = g.source(out, scope);
    let (before, after) = g.random.pick(&[
        ("", ".map(|e| $T).collect();"),
        ("vec![$T];\n@.extend(", ".map(|e| $T));"),
        ("Vec::new();\nfor e in ", " {\n@.push($T);\n}"),
    ]);
    let before = g.fill(&before.replace('@', &name), ty, scope);
    let after = g.fill(&after.replace('@', &name), ty, &inner);
    code!["let mut {name}: Vec<{ty}> = ", before, source, after, "\nio.show(&{name});"]
}

fn records(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (record, all) = (g.name("Record"), g.name("all"));
    let [a, b, c] = [(); 3].map(|()| g.random.pick(Class::Any.types()));
    let method = g.expression(a, &Scope::default().with("self.b.0", b).with("self.b.1[1]", c));
    g.items.push(code![
        "#[derive(Clone, Copy)]\nstruct {record} {{ a: {a}, b: ({b}, [{c}; 2]) }}\n",
        "impl {record} {{ fn mix(&self) -> {a} {{ ",
        method,
        " }} }}"
    ]);
    let fields = [("r.a", a), ("r.b.0", b), ("r.b.1[0]", c), ("r.b.1[1]", c)];
    let inner = fields.iter().fold(scope.and(out).with("r.mix()", a), |s, (f, ty)| s.with(f, *ty));
    let (field, ty) = g.random.pick(&fields);
    let shown = fields.map(|(f, _)| code!["io.show(&Vec::from_iter({all}.iter().map(|r| {f})));"]);
    code![
        "let mut {all} = vec![{record} {{ a: io.scalar(), b: (io.scalar(), [io.scalar(); 2]) }}; n];\n",
        "{all}.fill_with(|| {record} {{ a: io.scalar(), b: (io.scalar(), [io.scalar(), io.scalar()]) }});\n",
        "for r in &mut {all} ",
        g.store_to(field, ty, inner),
        "\n",
        block(shown.into())
    ]
}

fn histogram(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, ty) = (g.name("bins"), g.random.pick(Class::Number.types()));
    let ((first, update), count) = (g.accumulator(ty), g.random.pick(&["3", "64", "w", "n"]));
    let update =
        format!("let bin = $Z % {count};\n{}", update.replace('@', &format!("{name}[bin]")));
    let body = g.body(scope.and(out).at("i"), |g, scope| g.fill(&update, ty, scope));
    code!["let mut {name} = vec![{first}; {count}];\nfor i in 0..n ", body, "\nio.show(&{name});"]
}

/// The last write to an element wins.
fn scatter(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let store = format!("{}[$Z % n] = $T;", out.name);
    code!["for i in 0..n ", g.body(scope.at("i"), |g, scope| g.fill(&store, out.ty, scope))]
}

fn running_sum(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, (first, update)) = (g.name("running"), g.accumulator(out.ty));
    let mut steps = [update.replace('@', &name), format!("{}[i] = {name};", out.name)];
    steps.rotate_left(g.random.below(2));
    let body = g.body(scope.at("i"), |g, scope| g.fill(&steps.join("\n"), out.ty, scope));
    code!["let mut {name} = {first};\nfor i in 0..n ", body, "\nio.show(&[{name}]);"]
}

fn conditional_push(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let kept = Array::new(g.name("kept"), g.random.pick(Class::Any.types()), Access::OwnedVec);
    let (Array { name, ty, .. }, scope) = (&kept, scope.and(out).at("i"));
    let form = g.random.pick(&[
        "Vec::new();\nfor i in 0..n {\nif $B { @.push($T); }\n}",
        "vec![io.scalar()];\nfor i in 0..n {\nif $B { continue; }\n@.push($T);\nif $B { @.push($T); }\n}",
        "(0..n).filter(|&i| $B).map(|i| $T).collect();",
    ]);
    let filling = g.fill(&form.replace('@', name), *ty, &scope);
    code!["let mut {name}: Vec<{ty}> = ", filling, "\nio.show(&{name});"]
}

/// A fault after the first hit must not be raised.
fn search(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, scope) = (g.name("found"), scope.and(out).at("i"));
    let search = if g.random.percent(50) {
        let hit = format!("if $B && $B {{\n{name} = Some(i);\nbreak;\n}}");
        code!["None;\nfor i in 0..n ", g.body(scope, |g, scope| g.fill(&hit, Ty::Bool, scope))]
    } else {
        let form = g.random.pick(&[
            "(0..n).position(|i| $B && $B);",
            "(0..n).rev().find(|&i| $B && $B);",
            "(0..n).any(|i| $B && $B).then_some(1);",
            "(0..n).all(|i| $B || $B).then_some(1);",
        ]);
        g.fill(form, Ty::Bool, &scope)
    };
    code!["let mut {name}: Option<usize> = ", search, "\nio.show({name}.as_slice());"]
}

/// Ties show whether the first or the last one wins.
fn arg_max(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, scope) = (g.name("best"), scope.and(out).at("i"));
    let ty = g.random.pick(Class::Number.types());
    if ty.is(Class::Integer) && g.random.percent(40) {
        let method = g.random.pick(&["min_by_key", "max_by_key"]);
        let key = g.expression(ty, &scope);
        return code!["let {name} = (0..n).{method}(|&i| ", key, ");\nio.show({name}.as_slice());"];
    }
    let (first, order) = (g.literal(ty), g.random.pick(&["<", "<=", ">", ">="]));
    let update = format!("let e = $T;\nif e {order} {name} {{\n{name} = e;\n{name}_at = i;\n}}");
    code![
        "let (mut {name}, mut {name}_at) = ({first}, n);\nfor i in 0..n ",
        g.body(scope, |g, scope| g.fill(&update, ty, scope)),
        "\nio.show(&[{name}]);\nio.show(&[{name}_at]);"
    ]
}
