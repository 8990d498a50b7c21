//! The kinds of loop that get a schedule of their own. `loops` lists them.

use super::{Array, Generator, Scope};
use crate::tree::{Node, block, code};
use crate::ty::Ty;

/// A scope whose only loads are these elements of arrays that it has.
fn loading(g: &mut Generator, out: &Array, scope: &Scope, indices: &[&str]) -> Scope {
    let arrays = if scope.arrays.is_empty() { vec![out.clone()] } else { scope.arrays.clone() };
    indices.iter().fold(Scope::default(), |inner, index| {
        let Array { name, ty, .. } = g.random.pick(&arrays);
        inner.with(&format!("{name}[{index}]"), ty)
    })
}

/// The sides fit in the arrays, and are short enough for a software adapter.
const SIDES: &str = "let (rows, columns) = ((n / w).min(w).min(70), w.min(45));\n";

/// The same, but mostly with one operand that is made from all those loads, so that a term needs each.
fn factors(g: &mut Generator, out: &Array, scope: &Scope, indices: &[&str]) -> Scope {
    if scope.arrays.is_empty() || g.random.percent(40) {
        return loading(g, out, scope, indices);
    }
    let load = |index| format!("{}[{index}] as u32", g.random.pick(&scope.arrays).name);
    let all: Vec<_> = indices.iter().map(load).collect();
    Scope::default().with(&format!("({})", all.join(" ^ ")), Ty::U32)
}

/// A float sum is exact only from a whole number, and Rust does not say whether a negative zero is less than zero.
fn settled(out: &Array, update: &str) -> String {
    match out.ty {
        Ty::F32 | Ty::F64 if update.contains("@ +=") => {
            format!("for e in {}.iter_mut() {{ *e = *e as i8 as {}; }}\n", out.name, out.ty)
        }
        Ty::F32 | Ty::F64 => format!("for e in {}.iter_mut() {{ *e += 0.0; }}\n", out.name),
        _ => String::new(),
    }
}

pub fn contraction(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let indices = [
        g.random.pick(&["y * w + k", "k * w + y"]),
        g.random.pick(&["k * w + x", "k * w + x", "k"]),
    ];
    let (inner, (first, update)) = (factors(g, out, scope, &indices), g.accumulator(out.ty));
    let (cell, ty) = (format!("{}[y * w + x]", out.name), out.ty);
    let mut step = |total: &str| code![g.fill(&update.replace('@', total), ty, &inner), "\n"];
    let [in_variable, in_other, in_cell] = [step("total"), step("other"), step(&cell)];
    let own = loading(g, out, scope, &indices[..1]);
    let fill = format!("for x in 0..columns {{ {cell} = {first}; }}\n");
    let first_pass = g.random.pick(&["", &fill]);
    let from = g.random.pick(&["0", "off"]);
    let last = match g.random.pick(&["", "", "x", "0", "columns - 1 - x"]) {
        "" => String::new(),
        x => format!("for x in 0..columns {{ {cell} = {}[y * w + ({x})]; }}\n", out.name),
    };
    let skip = g.fill("if $B { continue; }\n", ty, &own);
    let band = g.random.pick(&["0..y", "y..rows", "y.saturating_sub(off)..rows.min(y + 3)"]);
    let triangle = g.random.pick(&["0..=y", "0..y", "y..rows", "y + 1..rows"]);
    let nest = match g.random.below(11) {
        6 => code![
            "for y in 0..rows {{\n{first_pass}for k in 0..rows {{\n",
            skip,
            "for x in 0..columns {{\n",
            in_cell,
            "}} }} }}"
        ],
        7 => code![
            "for k in 0..rows {{ for y in 0..rows {{\n",
            skip,
            "for x in 0..columns {{\n",
            in_cell,
            "}} }} }}"
        ],
        8 => code![
            "for y in 0..rows {{ for k in {band} {{ for x in 0..columns {{\n",
            in_cell,
            "}} }} }}"
        ],
        9 => code![
            "for k in 0..rows {{ for y in 0..rows {{ for x in {triangle} {{\n",
            in_cell,
            "}} }} }}"
        ],
        10 => code![
            "for y in 0..rows {{ for x in 0..columns {{\nlet mut total = {first};\n({band}).for_each(|k| {{\n",
            in_variable,
            "}});\nlet mut other = {first};\n({band}).for_each(|k| {{\n",
            in_other,
            "}});\n{cell} = if total < other {{ total }} else {{ other }};\n}} }}"
        ],
        0 => code![
            "for y in 0..rows {{ for x in 0..columns {{\nlet mut total = {first};\nfor k in 0..rows {{\n",
            in_variable,
            "}}\n{cell} = total;\n}} }}"
        ],
        1 => code![
            "for y in 0..rows {{ for k in 0..rows {{ for x in 0..columns {{\n",
            in_cell,
            "}} }} }}"
        ],
        2 => code![
            "for at in 0..rows * w.min(45) {{\nlet (y, x) = (at / columns, at % columns);\n",
            "let mut total = {first};\nfor k in 0..rows {{\n",
            in_variable,
            "}}\n{cell} = total;\n}}"
        ],
        3 | 4 => code![
            "for y in 0..rows {{\n{fill}for k in {from}..rows {{ for x in 0..columns {{\n",
            in_cell,
            "}} }}\n{last}}}"
        ],
        _ => code![
            "for x in 1..columns {{ for y in 0..rows {{ for k in 1..rows {{\n",
            in_cell,
            "}} }} }}"
        ],
    };
    let settled = settled(out, update);
    block(vec![code!["{SIDES}{settled}", nest]])
}

/// A product whose results are folded along each row.
pub fn folded(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let indices = ["y * w + k", g.random.pick(&["k * w + x", "x % rows * w + k"])];
    let (inner, name, ty) = (factors(g, out, scope, &indices), &out.name, out.ty);
    let ((first, update), (start, fold)) = (g.accumulator(ty), g.accumulator(ty));
    let step = g.fill(&update.replace('@', "total"), ty, &inner);
    let result = Scope::default().with("total", ty);
    let fold = g.fill(&fold.replace('@', "all"), ty, &result);
    let turn = match g.random.pick(&["", "", "<", "<=", ">", ">="]) {
        "" => fold,
        beats if g.random.percent(50) => {
            code!["if total {beats} best {{ (best, at) = (total, x); }}"]
        }
        beats => code![fold, "\nif total {beats} best {{ (best, at) = (total, x); }}"],
    };
    let place = g.random.pick(&["y", "y * w + at", "y * w + at % rows"]);
    block(vec![code![
        "{SIDES}for y in 0..rows {{\nlet (mut all, mut best, mut at) = ({start}, {first}, 0);\n",
        "for x in 0..w.min(300) {{\nlet mut total = {first};\nfor k in 0..rows {{\n",
        step,
        "\n}}\n",
        turn,
        "\n}}\n{name}[{place}] = if at % 2 == 0 {{ all }} else {{ best }};\n}}"
    ]])
}

/// Neighbouring elements of one array, which may be bytes of one word.
pub fn pixels(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let narrowest = scope.arrays.iter().min_by_key(|array| array.ty.bits());
    let Array { name, ty, .. } = narrowest.unwrap_or(out);
    let (first, width) = (g.random.pick(&["0", "1", "off.min(3)"]), 3 + g.random.below(3));
    let counter = g.random.pick(&["u32", "i32", "usize"]);
    let channel = |c| format!("{name}[({first} as {counter} + {width} * i + {c}) as usize], ");
    let channels: String = (0..width).map(channel).collect();
    let inner =
        (0..width).fold(Scope::default(), |inner, c| inner.with(&format!("pixel.{c}"), *ty));
    let stores = (0..3)
        .map(|c| g.fill(&format!("{}[(3 * i + {c}) as usize] = $T;\n", out.name), out.ty, &inner));
    let body = [code!["let pixel = ({channels});"]].into_iter().chain(stores).collect();
    code!["for i in 0..(n.saturating_sub(3) / {width}) as {counter} ", block(body)]
}

/// Inner loops whose bounds are data.
pub fn sparse_rows(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (outer, inner) = (loading(g, out, scope, &["i"]), loading(g, out, scope, &["k", "k / 2"]));
    let ((first, update), name) = (g.accumulator(out.ty), &out.name);
    let counter = g.random.pick(&["u32", "i32", "i64", "usize"]);
    code![
        "for i in 0..n {{\n",
        g.fill(
            &format!("let end = (i + ($I as u8 % 20) as usize).min(n) as {counter};\n"),
            out.ty,
            &outer
        ),
        "let mut total = {first};\nfor k in i as {counter}..end {{\nlet k = k as usize;\n",
        g.fill(&update.replace('@', "total"), out.ty, &inner),
        "\n}}\n{name}[i] = total;\n}}"
    ]
}

/// Inner loops that update elements where they lie.
pub fn in_place(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, ty) = (&out.name, out.ty);
    let (inner, count) = (loading(g, out, scope, &["k", "i", "k"]), 1 + g.random.below(2));
    let ends = ["n.min(300)", "off", "(i + 5).min(n).min(i % 7 * 3)", "(i % 4 + trap % 2).min(n)"];
    let (mut before, mut inside, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for at in 0..count {
        let (cell, (first, update)) = (format!("{name}[{count} * i + {at}]"), g.accumulator(ty));
        // A float sum is exact only from a whole number.
        if g.random.percent(40) || matches!(ty, Ty::F32 | Ty::F64) {
            before.push(code!["{cell} = {first};"]);
        }
        let update = g.fill(&update.replace('@', &cell), ty, &inner);
        inside.push(if g.random.percent(40) {
            code!["if k != i ", block(vec![update])]
        } else {
            update
        });
        if g.random.percent(30) {
            after.push(g.fill(&format!("{cell} = $T;"), ty, &Scope::default().with(&cell, ty)));
        }
    }
    let (end, beyond) = (g.random.pick(&ends), g.random.pick(&["", "", "", " + 9 * (off % 2)"]));
    before.push(code!["for k in 0..{end} ", block(inside)]);
    before.extend(after);
    code!["for i in 0..(n / {count}).min(90){beyond} ", block(before)]
}

/// One counter, from which a row and a column are worked out.
pub fn flattened(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let counter = g.random.pick(&["u32", "i32", "usize", "usize"]);
    let width = g.random.pick(&["w", "w", "off", "19", "n + 5", "w * stride", "usize::MAX"]);
    let column = g.random.pick(&["at % side", "at - at / side * side"]);
    let inner = loading(g, out, scope, &["x", "y", "i", "(x * 3 + y) % n"]);
    let inner = inner.with("x", Ty::Usize).with("y", Ty::Usize).with("z", Ty::Usize);
    let planes =
        ["0", "at / (side * high) + at / side % high", "at / side / high ^ at / side % high"];
    let (plane, high) = (g.random.pick(&planes), g.random.pick(&["stride", "off + 1", "w"]));
    let (index, end) =
        (g.random.pick(&["i", "y * side as usize + x"]), g.random.pick(&["n", "n / w * w"]));
    block(vec![code![
        "let (side, high) = (({width}) as {counter}, ({high}) as {counter});\nfor at in 0..({end}) as {counter} {{\n",
        "let (i, y, x) = (at as usize, (at / side) as usize, ({column}) as usize);\n",
        "let z = ({plane}) as usize;\n",
        g.store(out, index, inner),
        "\n}}"
    ]])
}

pub fn transposed(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let inner = loading(g, out, scope, &["x * rows + y", "x * rows + y", "y * w + x"]);
    let body = g.store(out, "y * w + x", inner);
    block(vec![code!["{SIDES}for y in 0..rows {{ for x in 0..columns ", body, " }}"]])
}

pub fn planes(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let at = "(z * 7 + y) * 3 + x";
    let around = ["", " - 1", " - 3", " + 3", " - 21", " + 21"].map(|step| format!("{at}{step}"));
    let inner = loading(g, out, scope, &around.each_ref().map(String::as_str));
    let body = g.store(out, at, inner);
    code!["for z in 1..(n / 21).max(1) - 1 {{ for y in 0..7 {{ for x in 0..3 ", body, " }} }}"]
}

/// Loops that may be fused, if the second needs nothing of the first's other iterations.
pub fn neighbours(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (name, ty, total) = (&out.name, out.ty, g.name("total"));
    let (first, update) = g.accumulator(ty);
    let (range, read) =
        (g.random.pick(&["0..n", "0..n", "off..n"]), g.random.pick(&["i", "i", "n - 1 - i"]));
    let inner = loading(g, out, scope, &["i"]);
    let later = inner.with(&format!("{name}[{read}]"), ty);
    code![
        "for i in 0..n {{ ",
        g.fill(&format!("{name}[i] = $T;"), ty, &inner),
        " }}\nlet mut {total} = {first};\nfor i in {range} {{\n",
        g.fill(&update.replace('@', &total), ty, &later),
        "\n}}\nio.show(&[{total}]);"
    ]
}
