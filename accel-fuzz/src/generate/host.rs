//! Host code between kernels, which must never see or leave stale data.
//!
//! To add a step, write a function and list it in `STEPS`. Each gets an array that it may write.

use super::calls::{call, fields, items, method, pipeline, round_trip};
use super::{Access, Array, Generator, Scope};
use crate::tree::{Node, block, code};
use crate::ty::Ty;

type Step = fn(&mut Generator, &Array, &Scope) -> Node;

/// These have no steps inside.
const SIMPLE_STEPS: &[Step] = &[touch, touch, exchange, exchange, reallocate];
const STEPS: &[Step] = &[
    time_loop,
    time_loop,
    time_loop,
    branch,
    parity,
    copy,
    part,
    fields,
    call,
    call,
    call,
    method,
    items,
    items,
    closure,
    round_trip,
    buffer_pair,
    abandon,
    pipeline,
    long_time_loop,
];

impl Generator {
    pub(super) fn steps(&mut self, scope: &Scope) -> Node {
        let (mut scope, mut steps) = (scope.clone(), Vec::new());
        self.host_nesting += 1;
        for _ in 0..2 + self.random.below(if self.host_nesting == 1 { 6 } else { 3 }) {
            let writable = scope.writable();
            let out = self.random.pick(if writable.is_empty() { &scope.arrays } else { &writable });
            steps.push(match self.random.below(100) {
                _ if writable.is_empty() => self.reader(&out, &scope),
                0..40 => self.light_kernel(&out, &scope),
                40..48 if !self.is_quiet => {
                    let (name, Array { name: array, ty, .. }) = (self.name("read"), &out);
                    scope.bind(&name, *ty, false);
                    code!["let {name} = {array}[n / 2];"]
                }
                70.. if self.host_nesting < 3 => self.random.pick(STEPS)(self, &out, &scope),
                _ if self.is_quiet => self.light_kernel(&out, &scope),
                _ => self.random.pick(SIMPLE_STEPS)(self, &out, &scope),
            });
        }
        self.host_nesting -= 1;
        block(steps)
    }

    /// Mostly a loop whose result depends on all that it reads, so that no stale element hides.
    pub(super) fn light_kernel(&mut self, out: &Array, scope: &Scope) -> Node {
        if self.random.percent(35) {
            return self.kernel(out, scope);
        }
        let Array { name, ty, .. } = out;
        let (others, salt) = (scope.without(out).arrays, 1 + self.random.below(9));
        let index = self.random.pick(&["i", "i", "n - 1 - i", "(i + 1) % n"]);
        let read = match &others[..] {
            [] => "i".to_owned(),
            _ => format!("{}[{index}]", self.random.pick(&others).name),
        };
        let own = self.random.pick(&[format!("{name}[i]"), "i".to_owned()]);
        let latest = &scope.values.last().expect("every function has `n`").text;
        let range = self.random.pick(&["0..n", "0..n", "0..n", "1..n - 1", "off..n / 2"]);
        let sum = format!("{own} as i32 as i64 * 3 + {read} as i32 as i64 + {latest} as i8 as i64");
        let text = code!["for i in {range} {{\n{name}[i] = (({sum} + {salt}) % 251) as {ty};\n}}"];
        Node::Loop("update", Box::new(text))
    }

    /// What is left to do where nothing can be written.
    fn reader(&mut self, array: &Array, scope: &Scope) -> Node {
        let own = Array::new(self.name("own"), array.ty, Access::OwnedVec);
        let Array { name, ty, .. } = &own;
        let kernel = self.light_kernel(&own, &scope.and(&own));
        code!["let mut {name} = vec![1{ty}; n];\n", kernel, "\nio.show(&{name});"]
    }

    /// Another array of the same type.
    pub(super) fn partner(&mut self, out: &Array, among: &[Array]) -> Option<Array> {
        let fitting = among.iter().filter(|other| other.ty == out.ty && other.name != out.name);
        let fitting: Vec<_> = fitting.collect();
        (!fitting.is_empty()).then(|| self.random.pick(&fitting).clone())
    }
}

/// Host code that reads or writes the array.
pub(super) fn touch(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let form = g.random.pick(&[
        "io.show(&[@[0], @[n - 1]]);",
        "io.show(&@[..n]);",
        "io.show(&[@.len()]);",
        "io.show(&[@.iter().next_back().copied().unwrap()]);",
        "io.show(&[format!(\"{:?}\", @[n / 3] as i64).len()]);",
        "{ let at = $Z % n; @[at] = $T; }",
        "@[0] = @[n - 1];",
        "{ let new = $T; if let Some(e) = @.first_mut() { *e = new; } }",
        "{ let new = $T; let e = &mut @[n / 2]; *e = new; }",
        "@.reverse();",
        "@[..n].rotate_left(n / 3);",
        "@.swap(0, n / 2);",
        "@.copy_within(..n / 2, n / 3);",
        "{ let new = $T; @[n / 2..].fill(new); }",
        "@.sort_by_key(|&e| e as i64);",
        "{ let new = $T; unsafe { *@.get_unchecked_mut(n / 2) = new; } }",
        "<[$t]>::reverse(&mut @[..n]);",
        "unsafe { *@[..n].as_mut_ptr() = 7 as $t; }",
    ]);
    g.fill(&form.replace('@', &out.name), out.ty, scope)
}

fn exchange(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Some(other) = g.partner(out, &scope.writable()) else { return touch(g, out, scope) };
    let (a, b) = (&out.name, &other.name);
    let is_owned = out.access == Access::OwnedVec && other.access == Access::OwnedVec;
    match (g.random.below(9), out.vec(), other.vec()) {
        (0, ..) if is_owned => code!["({a}, {b}) = ({b}, {a});"],
        (1, ..) if is_owned => code!["{{ let moved = {a}; {a} = {b}; {b} = moved; }}"],
        (0..5, Some(a), Some(b)) => code!["std::mem::swap(&mut {a}, &mut {b});"],
        (5, Some(a), Some(b)) => code!["{a} = std::mem::replace(&mut {b}, {a}.clone());"],
        (6, Some(a), Some(b)) => code!["{a}.clone_from(&{b});"],
        (2 | 7, ..) => code!["{a}[..n].swap_with_slice(&mut {b}[..n]);"],
        _ => code!["{a}[..n].copy_from_slice(&{b}[..n]);"],
    }
}

/// The new memory may well lie where the old did.
fn reallocate(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Some(vec) = out.vec() else { return touch(g, out, scope) };
    let form = g.random.pick(&[
        "@ = @.clone();",
        "{ let length = @.len(); @ = Vec::new(); @ = vec![3 as $t; length]; }",
        "{ @.push(5 as $t); @.remove(0); }",
        "{ @.reserve(5000); @.shrink_to_fit(); }",
        "{ let length = @.len(); @.truncate(length / 2); @.resize(length, 2 as $t); }",
        "@ = @.iter().rev().copied().collect();",
    ]);
    g.fill(&form.replace('@', &vec), out.ty, scope)
}

fn time_loop(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (t, name) = (g.name("t"), &out.name);
    let count = g.random.pick(&["2", "3", "stride", "off"]);
    let head = match g.random.below(3) {
        0 => code!["let mut {t} = 0usize;\nwhile {t} < {count} {{\n{t} += 1;\n"],
        _ => code!["for {t} in 0usize..{count} {{\n"],
    };
    let scope = scope.with(&t, Ty::Usize);
    let mut body = vec![g.light_kernel(out, &scope)];
    if g.random.percent(35) {
        let condition = g.random.pick(&[format!("{t} == 1"), format!("{name}[0] as i64 % 2 == 1")]);
        let jump = g.random.pick(&["break", "continue", "continue", "return"]);
        body.push(code!["if {condition} {{ {jump}; }}"]);
    }
    body.extend([g.steps(&scope), exchange(g, out, &scope)]);
    code![head, Node::Lines(body), "}}"]
}

/// With turns enough for its launches to be joined.
fn long_time_loop(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (t, other) = (g.name("t"), g.random.pick(&scope.writable()));
    let scope = scope.with(&t, Ty::Usize);
    let body = block(vec![g.light_kernel(out, &scope), g.light_kernel(&other, &scope)]);
    code!["for {t} in 0..if n < 70 {{ 48usize }} else {{ 1 }} ", body]
}

fn branch(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let on_element = format!("{}[n - 1] as i64 % 2 == 0", out.name);
    let condition = g.random.pick(&["off == 0", "stride > 1", &on_element]);
    code!["if {condition} ", g.steps(scope), " else ", block(vec![touch(g, out, scope)])]
}

/// Double buffering by a flag, or by swapping references.
fn parity(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Some(other) = g.partner(out, &scope.writable()) else { return time_loop(g, out, scope) };
    let (a, b, t, ty) = (&out.name, &other.name, g.name("t"), out.ty);
    let (from, to) = (g.name("from"), g.name("to"));
    let target = Array::new(&to, ty, Access::Exclusive);
    let rest = scope.without(out).without(&other).and(&Array::new(&from, ty, Access::Shared));
    let inner = rest.and(&target).with(&t, Ty::Usize);
    match g.random.below(4) {
        0 => code![
            "let mut {t} = false;\nfor _ in 0..3 {{\nif {t} ",
            block(vec![g.light_kernel(out, scope)]),
            " else ",
            block(vec![g.light_kernel(&other, scope)]),
            "\n{t} = !{t};\n}}"
        ],
        1 => code![
            "let (mut {from}, mut {to}) = (&mut {a}[..], &mut {b}[..]);\nfor {t} in 0..3usize {{\n",
            g.light_kernel(&target, &inner),
            "\nstd::mem::swap(&mut {from}, &mut {to});\n}}"
        ],
        _ => code![
            "for {t} in 0..3usize {{\nlet ({from}, {to}) = ",
            "if {t} % 2 == 0 {{ (&{a}[..], &mut {b}[..]) }} else {{ (&{b}[..], &mut {a}[..]) }};\n",
            Node::Lines(vec![g.light_kernel(&target, &inner), g.steps(&inner)]),
            "}}"
        ],
    }
}

/// Double buffering by an index.
fn buffer_pair(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (pair, t, Array { name, ty, .. }) = (g.name("pair"), g.name("t"), out);
    let from = Array::new(format!("{pair}[{t} % 2]"), *ty, Access::Shared);
    let (to, sign) = (format!("{pair}[1 - {t} % 2]"), g.random.pick(&["", "vec!"]));
    let value = g.expression(*ty, &scope.and(&from).at("n - 1 - i"));
    code![
        "let mut {pair} = {sign}[{name}[..n].to_vec(), vec![1{ty}; n]];\nfor {t} in 0..3usize {{\n",
        Node::Loop("buffer_pair", Box::new(code!["for i in 0..n {{\n{to}[i] = ", value, ";\n}}"])),
        "\n}}\n{name}[..n].copy_from_slice(&{pair}[1]);"
    ]
}

/// Host code unwinds, and the caller must still see what the kernels before it wrote.
fn abandon(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    block(vec![g.light_kernel(out, scope), code!["if off == 1 {{ Io::abandon(); }}"]])
}

/// Goes on with a clone, or with the array moved to another variable.
fn copy(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let copy = Array::new(g.name("copy"), out.ty, Access::OwnedVec);
    let (old, new) = (&out.name, &copy.name);
    let Some(vec) = out.vec().filter(|_| g.random.percent(50)) else {
        return code![
            "let mut {new} = {old}.to_vec();\n",
            g.steps(&scope.and(&copy)),
            "\nio.show(&{new});"
        ];
    };
    let moved = match out.access {
        Access::OwnedVec => vec.clone(),
        _ => format!("std::mem::take(&mut {vec})"),
    };
    code!["let mut {new} = {moved};\n", g.steps(&scope.without(out).and(&copy)), "\n{vec} = {new};"]
}

/// Goes on with one or two sub-slices, and a smaller `n`.
fn part(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let [low, high] = ["low", "high"].map(|n| Array::new(g.name(n), out.ty, Access::Exclusive));
    let (whole, a, b, inner) = (&out.name, &low.name, &high.name, scope.without(out).and(&low));
    let (borrow, inner) = match g.random.below(3) {
        0 => (code!["let ({a}, {b}) = {whole}.split_at_mut(n / 2);"], inner.and(&high)),
        1 => (code!["let {a} = &mut {whole}[n / 3..];"], inner),
        _ => (code!["let {a} = &mut {whole}[..n / 2];"], inner),
    };
    code![
        "if n > 1 {{\n",
        borrow,
        "\nlet (n, w) = (n / 2, w.min(n / 2));\n",
        g.steps(&inner),
        "\n}}"
    ]
}

/// A closure that borrows the array while kernels read it, or that has a kernel inside.
fn closure(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (closure, name) = (g.name("closure"), &out.name);
    if g.random.percent(50) {
        let kernel = block(vec![g.light_kernel(out, scope)]);
        return code![
            "let mut {closure} = |io: &mut Io| ",
            kernel,
            ";\n{closure}(io);\n{closure}(io);"
        ];
    }
    let shared = scope.without(out).and(&Array::new(name, out.ty, Access::Shared));
    let index = g.expression(Ty::Usize, scope);
    code![
        "let {closure} = |k: usize| {name}[k % n];\n",
        g.steps(&shared),
        "\nio.show(&[{closure}(",
        index,
        ")]);"
    ]
}
