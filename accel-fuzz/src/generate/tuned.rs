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

pub fn contraction(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let indices = [
        g.random.pick(&["y * w + k", "k * w + y"]),
        g.random.pick(&["k * w + x", "k * w + x", "k"]),
    ];
    let (inner, (first, update)) = (loading(g, out, scope, &indices), g.accumulator(out.ty));
    let (cell, ty) = (format!("{}[y * w + x]", out.name), out.ty);
    let mut step = |total: &str| code![g.fill(&update.replace('@', total), ty, &inner), "\n"];
    let [in_variable, in_cell] = [step("total"), step(&cell)];
    let nest = match g.random.below(3) {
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
        _ => code![
            "for x in 1..columns {{ for y in 0..rows {{ for k in 1..rows {{\n",
            in_cell,
            "}} }} }}"
        ],
    };
    // A cell may start as a negative zero, and Rust does not say whether that is less than zero.
    let settled = if matches!(ty, Ty::F32 | Ty::F64) {
        format!("for e in {}.iter_mut() {{ *e += 0.0; }}\n", out.name)
    } else {
        String::new()
    };
    block(vec![code!["{SIDES}{settled}", nest]])
}

/// Neighbouring elements of one array, which may be bytes of one word.
pub fn pixels(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let narrowest = scope.arrays.iter().min_by_key(|array| array.ty.bits());
    let Array { name, ty, .. } = narrowest.unwrap_or(out);
    let (first, width) = (g.random.pick(&["0", "1", "off.min(3)"]), 3 + g.random.below(3));
    let channels: String =
        (0..width).map(|c| format!("{name}[{first} + {width} * i + {c}], ")).collect();
    let inner =
        (0..width).fold(Scope::default(), |inner, c| inner.with(&format!("pixel.{c}"), *ty));
    let stores =
        (0..3).map(|c| g.fill(&format!("{}[3 * i + {c}] = $T;\n", out.name), out.ty, &inner));
    let body = [code!["let pixel = ({channels});"]].into_iter().chain(stores).collect();
    code!["for i in 0..n.saturating_sub(3) / {width} ", block(body)]
}

/// Inner loops whose bounds are data.
pub fn sparse_rows(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (outer, inner) = (loading(g, out, scope, &["i"]), loading(g, out, scope, &["k", "k / 2"]));
    let ((first, update), name) = (g.accumulator(out.ty), &out.name);
    let counter = g.random.pick(&["u32", "usize"]);
    code![
        "for i in 0..n {{\n",
        g.fill(
            &format!("let end = (i + ($I as u8 % 20) as usize).min(n) as {counter};\n"),
            out.ty,
            &outer
        ),
        "let mut total = {first};\nfor k in i..end as usize {{\n",
        g.fill(&update.replace('@', "total"), out.ty, &inner),
        "\n}}\n{name}[i] = total;\n}}"
    ]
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
