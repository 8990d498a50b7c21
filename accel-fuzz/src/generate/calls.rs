//! Steps of host code that hand arrays to structs and to other functions.

use super::host::touch;
use super::{ATTRIBUTE, Access, Array, COMMON_ARGUMENTS, COMMON_PARAMETERS, Generator, Scope};
use crate::tree::{Node, block, code};
use crate::ty::Ty;

impl Generator {
    /// Declares a function, annotated as a rule, whose body has these arrays.
    fn function(&mut self, name: &str, parameters: &str, arrays: Vec<Array>) -> Node {
        let attribute = if self.random.percent(90) { ATTRIBUTE } else { "" };
        let body = self.steps(&Scope { arrays, ..Generator::common_scope() });
        code!["{attribute}\nfn {name}({parameters}, {COMMON_PARAMETERS}) ", body]
    }
}

/// Declares a struct of two arrays, and a variable of it. Gives the names of both.
fn state(g: &mut Generator, out: &Array) -> (String, String, Node) {
    let (record, variable, Array { name, ty, .. }) = (g.name("State"), g.name("state"), out);
    g.items.push(code!["struct {record} {{ u: Vec<{ty}>, v: Vec<{ty}> }}"]);
    let node =
        code!["let mut {variable} = {record} {{ u: {name}[..n].to_vec(), v: vec![1{ty}; n] }};\n"];
    (record, variable, node)
}

fn fields_of(variable: &str, ty: Ty, access: Access) -> [Array; 2] {
    ["u", "v"].map(|field| Array::new(format!("{variable}.{field}"), ty, access))
}

pub(super) fn fields(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (_, variable, declaration) = state(g, out);
    let [u, v] = fields_of(&variable, out.ty, Access::Field);
    let steps = g.steps(&scope.without(out).and(&u).and(&v));
    code![declaration, steps, "\nio.show(&{variable}.u);\nio.show(&{variable}.v);"]
}

/// Calls methods on `&mut self` and `&self`, between kernels on the fields.
pub(super) fn method(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (record, variable, declaration) = state(g, out);
    let advance =
        g.function("advance", "&mut self", fields_of("self", out.ty, Access::Field).into());
    let report = g.function("report", "&self", fields_of("self", out.ty, Access::Shared).into());
    g.items.push(code!["impl {record} ", block(vec![advance, report])]);
    let [u, v] = fields_of(&variable, out.ty, Access::Field);
    let inner = scope.and(&u).and(&v);
    let body = block(vec![
        g.light_kernel(&u, &inner),
        code!["{variable}.advance({COMMON_ARGUMENTS});"],
        code!["{variable}.report({COMMON_ARGUMENTS});"],
        g.light_kernel(out, &inner),
    ]);
    code![declaration, "for _ in 0..2 ", body, "\nio.show(&{variable}.u);\nio.show(&{variable}.v);"]
}

/// Structs in a `Vec`, which are used all at once, and one by one: by index, in a `for`, or through an accessor.
pub(super) fn items(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let [record, all, one, at] = ["Item", "items", "item", "at"].map(|name| g.name(name));
    let Array { name, ty, .. } = out;
    let advance = g.function("advance", "&mut self", fields_of("self", *ty, Access::Field).into());
    g.items.push(code![
        "struct {record} {{ u: Vec<{ty}>, v: Vec<{ty}>, k: {ty} }}\n",
        "impl std::ops::Index<usize> for {record} {{ type Output = {ty}; fn index(&self, i: usize) -> &{ty} {{ &self.u[i] }} }}\n",
        "impl std::ops::IndexMut<usize> for {record} {{ fn index_mut(&mut self, i: usize) -> &mut {ty} {{ &mut self.u[i] }} }}\n",
        "impl {record} {{\nfn u_mut(&mut self) -> &mut [{ty}] {{ self.k = self.v[0]; self.u.as_mut_slice() }}\n",
        advance,
        "\n}}"
    ]);
    let mut lines = Vec::new();
    for _ in 0..3 + g.random.below(3) {
        let [u, v] = fields_of(&one, *ty, Access::Field);
        let (fields, index) = (scope.and(&u).and(&v), g.random.below(3));
        let whole = |text: Node| Node::Loop("items", Box::new(text));
        lines.push(match g.random.below(8) {
            0 => whole(code!["for j in 0..3 {{ for i in 0..n {{ {all}[j].u[i] = if i % 3 == 0 {{ {all}[j].k }} else {{ {all}[j].v[i] }}; }} }}"]),
            1 => whole(code!["for j in 0..3 {{ {all}[j].k = {all}[j].u[n / 2]; }}"]),
            2 => code!["for {one} in &mut {all} {{\nio.show(&[{one}.k]);\n", g.steps(&fields), "\n}}"],
            3 => code!["{{\nlet {one} = &mut {all}[{index}];\n{one}.k = {one}[0];\n", g.steps(&fields), "\n}}"],
            4 => code!["for {at} in 0..2 {{ {all}[{at}].advance({COMMON_ARGUMENTS}); }}"],
            5 => {
                let own = Array::new(&one, *ty, Access::Exclusive);
                code!["{{\nlet {one} = {all}[{index}].u_mut();\n", g.steps(&scope.and(&own)), "\n}}"]
            }
            6 => code!["{all}[{index}][n / 2] = {all}[1].k;\n{all}[2].v[0] = {all}[0][n - 1];"],
            _ => {
                let own = Array::new(format!("{all}[{index}].v"), *ty, Access::Field);
                g.light_kernel(&own, &scope.and(&own))
            }
        });
    }
    code![
        "let mut {all}: Vec<{record}> = Vec::new();\n",
        "for _ in 0..3 {{ {all}.push({record} {{ u: {name}[..n].to_vec(), v: vec![1{ty}; n], k: 2{ty} }}); }}\n",
        Node::Lines(lines),
        "\nfor {one} in &{all} {{ io.show(&{one}.u); io.show(&{one}.v); io.show(&[{one}.k]); }}"
    ]
}

/// Calls another function, between two kernels.
pub(super) fn call(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    use Access::{BorrowedVec, Exclusive, Shared};
    let (name, whole, ty) = (g.name("callee"), &out.name, out.ty);
    let other = g.partner(out, &scope.arrays);
    let half = "let (n, w) = (n / 2, w.min(n / 2));\n";
    let (before, arguments, accesses) = match (g.random.below(7), out.vec(), other) {
        (0, ..) => (half.into(), format!("&{whole}[..n + n / 2], &{whole}[n / 2..]"), [Shared; 2]),
        (1, ..) => ("".into(), format!("&{whole}, &{whole}"), [Shared; 2]),
        (2 | 3, Some(vec), Some(other)) if let Some(second) = other.vec() => {
            ("".into(), format!("&mut {vec}, &mut {second}"), [BorrowedVec; 2])
        }
        (4, Some(vec), Some(Array { name, .. })) => {
            ("".into(), format!("&mut {vec}, &{name}"), [BorrowedVec, Shared])
        }
        (2..6, _, Some(Array { name, .. })) => {
            ("".into(), format!("&mut {whole}[..], &{name}"), [Exclusive, Shared])
        }
        _ => (
            format!("{half}let (left, right) = {whole}.split_at_mut(n);\n"),
            "right, left".to_owned(),
            [Exclusive, g.random.pick(&[Exclusive, Shared])],
        ),
    };
    let arrays = [Array::new("u", ty, accesses[0]), Array::new("v", ty, accesses[1])];
    let parameters = arrays.each_ref().map(Array::parameter).join(", ");
    let callee = g.function(&name, &parameters, arrays.into());
    g.items.push(callee);
    let count = 1 + g.random.below(2);
    let call = code!["if n > 1 {{\n{before}{name}({arguments}, {COMMON_ARGUMENTS});\n}}"];
    let body = block(vec![g.light_kernel(out, scope), call, touch_or_kernel(g, out, scope)]);
    code!["for _ in 0..{count} ", body]
}

fn touch_or_kernel(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let next = g.random.pick(&scope.writable());
    if g.random.percent(30) { touch(g, out, scope) } else { g.light_kernel(&next, scope) }
}

/// Calls a function that takes a `Vec` and gives one back.
pub(super) fn round_trip(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let Some(vec) = out.vec() else { return call(g, out, scope) };
    let (name, ty) = (g.name("callee"), out.ty);
    let [u, v] = ["u", "v"].map(|name| Array::new(name, ty, Access::OwnedVec));
    let inner = Generator::common_scope().and(&u).and(&v);
    let result = g.random.pick(&[u, v]);
    let body = Node::Lines(vec![g.light_kernel(&result, &inner), g.light_kernel(&result, &inner)]);
    g.items.push(code![
        "{ATTRIBUTE}\nfn {name}(mut u: Vec<{ty}>, {COMMON_PARAMETERS}) -> Vec<{ty}> {{\n",
        "let mut v = vec![1{ty}; u.len()];\n",
        body,
        Node::Text(result.name),
        "\n}}"
    ]);
    let call = code!["{vec} = {name}(std::mem::take(&mut {vec}), {COMMON_ARGUMENTS});"];
    block(vec![g.light_kernel(out, scope), call, touch_or_kernel(g, out, scope)])
}

/// The bodies of functions that make a `Vec` from the slice `x`. `F(..)` makes an element, and `#` is a cast for it.
const STAGES: &[&str] = &[
    "x.iter().map(|&e| F(e#)).collect()",
    "x.windows(2).map(|e| F(e[1]#)).collect()",
    "let mut o = vec![F(w#); x.len()];\nfor i in 0..x.len() { o[i] = F(x[x.len() - 1 - i]#); }\no",
    "let mut o = vec![F(2); n];\nfor i in 1..n - 1 { o[i] = F(x[i - 1]# % 9 + x[i + 1]# % 7); }\no",
    "let mut o = vec![F(3); x.len()];\nfor i in off..n { if x[i]# % 2 == 0 { o[i] = F(o[i]#); } }\no",
    "let h = n / w;\nlet mut o = vec![F(4); n];\nfor y in 1..h { for k in 0..w - 1 { o[y * w + k] = F(x[y * w + k - w]#); } }\no",
    "let mut o = vec![F(5); n];\nfor (r, s) in o.chunks_exact_mut(2).zip(x) { r[0] = F(*s#); r[1] = *s; }\no",
    "let mut o = vec![F(6); n];\nfor y in 0..n / w { for k in 0..w { o[k * (n / w) + y] = x[y * w + k]; } }\no",
    "let mut o = Vec::with_capacity(n);\nfor i in 0..n { o.push(F(x[i]#)); }\no",
    "let mut o = x.to_vec();\nfor e in &mut o[off.min(1)..] { *e = F(*e#); }\no",
    "let mut o = x.to_vec();\nfor i in 1..x.len() { o[i] = F(x[i - 1]#); }\no",
    "let t: Vec<_> = x.iter().map(|&e| F(e#)).collect();\n(0..n).map(|i| F(t[(i + off) % n]#)).collect()",
    "let mut t = x.to_vec();\nlet first = t[0];\nfor e in &mut t { *e = F(*e#); }\nt.iter().map(|&e| F(e# % 9 + first# % 5)).collect()",
];

/// Calls that pass `Vec`s on to each other, by name or directly.
pub(super) fn pipeline(g: &mut Generator, out: &Array, _: &Scope) -> Node {
    let (Array { name, ty, .. }, mut lines) = (out, Vec::new());
    let mut value = name.clone();
    for _ in 0..2 + g.random.below(2) {
        let (stage, salt) = (g.name("stage"), g.random.below(9));
        let body =
            g.random.pick(STAGES).replace("F(", &format!("{stage}_of(")).replace('#', " as i64");
        g.items.push(code![
            "fn {stage}_of(e: i64) -> {ty} {{ ((e % 41 * 3 + {salt}) % 101) as {ty} }}\n",
            "{ATTRIBUTE}\nfn {stage}(x: &[{ty}], n: usize, w: usize, off: usize) -> Vec<{ty}> {{\n{body}\n}}"
        ]);
        value = format!("{stage}(&{value}, n, w, off)");
        if g.random.percent(40) {
            let named = g.name("made");
            lines.push(code!["let {named} = {value};"]);
            value = named;
        }
    }
    let last = g.name("made");
    lines.push(code!["let {last} = {value};\nio.show(&{last});"]);
    block(lines)
}
