//! A loop over rows or columns with several passes inside, whose iterations GPU threads may share.

use super::{Array, Generator, Scope};
use crate::tree::{Node, block, code};
use crate::ty::Ty;

const SCRATCH: usize = 40;

struct Row<'a> {
    out: &'a Array,
    inputs: Vec<Array>,
    is_column: bool,
    /// What the earlier passes have left.
    scope: Scope,
    scratch: Option<String>,
    /// The loops and blocks around the present pass.
    depth: u32,
}

pub fn passes(g: &mut Generator, out: &Array, scope: &Scope) -> Node {
    let (inputs, is_column) = (scope.and(out).arrays, g.random.percent(30));
    let scope = Scope::default().with("y", Ty::Usize);
    let mut row = Row { out, inputs, is_column, scope, scratch: None, depth: 0 };
    let mut body: Vec<_> = (0..1 + g.random.below(4)).map(|_| row.pass(g)).collect();
    let (total, (first, update)) = (g.name("total"), g.accumulator(out.ty));
    body.push(match g.random.below(4) {
        0 => g.fill(&update.replace('@', &total), out.ty, &row.scope),
        1 => g.fill(&format!("{} = $T;", row.cell("0")), out.ty, &row.scope),
        _ => row.map(g),
    });
    let length = g.random.pick(&["w", "w", "n / w", "n.min(700)"]);
    block(vec![code![
        "let length = {length};\nlet rows = (n / length).min(37);\nlet mut {total} = {first};\n",
        "'rows: for y in 0..rows ",
        block(body),
        "\nio.show(&[{total}]);"
    ]])
}

impl Row<'_> {
    fn index(&self, x: &str) -> String {
        if self.is_column { format!("({x}) * rows + y") } else { format!("y * length + ({x})") }
    }

    fn cell(&self, x: &str) -> String {
        format!("{}[{}]", self.out.name, self.index(x))
    }

    /// For the inside of a pass.
    fn loads(&self, g: &mut Generator) -> Scope {
        let mut scope = self.scope.with("x", Ty::Usize);
        for _ in 0..2 {
            let Array { name, ty, .. } = g.random.pick(&self.inputs);
            let index = match g.random.below(8) {
                0 if name != self.out.name => "x".to_owned(),
                1 => self.index(g.random.pick(&["0", "length - 1 - x", "x / 2"])),
                _ => self.index("x"),
            };
            scope = scope.with(&format!("{name}[{index}]"), ty);
        }
        match &self.scratch {
            Some(name) => scope.with(&format!("{name}[(x * 3) % {SCRATCH}]"), self.out.ty),
            None => scope,
        }
    }

    fn each(g: &mut Generator, body: Node) -> Node {
        let ranges = ["0..length", "0..length", "0..length", "off..length", "0..length.min(y + 1)"];
        let range = g.random.pick(&ranges);
        code!["for x in {range} {{\n", body, "\n}}"]
    }

    fn fill(&self, g: &mut Generator, text: &str) -> Node {
        let scope = self.loads(g);
        let test = g.random.pick(&["", "", "", "", "if $B { continue; }\n"]);
        g.fill(&format!("{test}{text}"), self.out.ty, &scope)
    }

    fn map(&self, g: &mut Generator) -> Node {
        let store = self.fill(g, &format!("{} = $T;", self.cell("x")));
        Self::each(g, store)
    }

    /// A pass that updates bins which data picks, and perhaps one that goes through them in order.
    fn counts(&mut self, g: &mut Generator, name: &str, first: &str, update: &str) -> Node {
        let step = update.replace('@', &format!("{name}[bin]"));
        let key = format!("{}[{}]", self.out.name, self.index("x"));
        let body = self.fill(g, &format!("let bin = {key} as usize % {SCRATCH}; {step}"));
        let in_order = g
            .random
            .pick(&["", "for b in 1..@.len() { @[b] ^= @[b - 1] >> 1; }"])
            .replace('@', name);
        self.scratch = Some(name.to_owned());
        code!["let mut {name} = [{first}; {SCRATCH}];\n", Self::each(g, body), "\n{in_order}"]
    }

    /// A pass that ends at an element, in most rows well before the last.
    fn search(&mut self, g: &mut Generator, name: &str, first: &str, step: &str) -> Node {
        let (at, label) = (g.name("at"), g.name("'found"));
        let store = format!("{} = $T;", self.cell("x"));
        let mut text = String::new();
        for _ in 0..1 + g.random.below(2) {
            let test = g.random.pick(&[
                "$B",
                "($U as usize).wrapping_add(x) % 41 == 0",
                "$B && x % 29 == 17",
            ]);
            let exit =
                g.random.pick(&[format!("break {label}"), "break".into(), "continue 'rows".into()]);
            let [hit, stays] = [(); 2].map(|()| g.random.pick(&[step, &store, "", ""]));
            text += &format!("if {test} {{ {at} = x; {hit} {exit}; }}\n{stays}\n");
        }
        let body = self.fill(g, &text);
        let pass = Self::each(g, body);
        self.scope = self.scope.with(name, self.out.ty).with(&at, Ty::Usize);
        code![
            "let (mut {name}, mut {at}) = ({first}, 0usize);\n{label}: {{\n",
            pass,
            "\n{at} += 1;\n}}"
        ]
    }

    /// Passes in a loop that must keep its order, or in a block that may be left.
    fn enclosed(&mut self, g: &mut Generator) -> Node {
        let (ty, name, label, trip) =
            (self.out.ty, g.name("own"), g.name("'around"), g.name("trip"));
        let (first, update) = g.accumulator(ty);
        let (outside, scratch) = (self.scope.with(&name, ty), self.scratch.clone());
        let trips = g.random.pick(&["", "0..3usize", "0..stride + 1", "off..=off + 1"]);
        self.scope =
            if trips.is_empty() { outside.clone() } else { outside.with(&trip, Ty::Usize) };
        self.depth += 1;
        let mut body = Vec::new();
        for _ in 0..1 + g.random.below(2) {
            body.push(self.pass(g));
            let jump = if trips.is_empty() || g.random.percent(50) { "break" } else { "continue" };
            let exit = if g.random.percent(40) {
                format!("if $B {{ {jump} {label}; }}")
            } else {
                String::new()
            };
            body.push(g.fill(&format!("{}\n{exit}", update.replace('@', &name)), ty, &self.scope));
        }
        (self.scope, self.scratch, self.depth) = (outside, scratch, self.depth - 1);
        let head = if trips.is_empty() { String::new() } else { format!("for {trip} in {trips} ") };
        code!["let mut {name} = {first};\n{label}: {head}", block(body)]
    }

    fn pass(&mut self, g: &mut Generator) -> Node {
        let (ty, name, cell) = (self.out.ty, g.name("own"), self.cell("x"));
        let (first, update) = g.accumulator(ty);
        let step = update.replace('@', &name);
        let (start, text) = match g.random.below(25) {
            0 => return self.map(g),
            1 => return g.fill("if $B { continue 'rows; }", ty, &self.scope),
            2 => return g.fill(&format!("{} = $T;", self.cell("length / 2")), ty, &self.scope),
            3 => {
                let (previous, head) = (self.cell("x - 1"), self.cell("0"));
                let text = format!("let mut {name} = {previous};\n{step}\n{cell} = {name};");
                let body = self.loads(g);
                let body = g.fill(&text, ty, &body);
                return code!["{head} = {first};\nfor x in 1..length {{\n", body, "\n}}"];
            }
            4 => {
                let again = self.map(g);
                let trips = g.random.pick(&["stride", "y % 3", "off + 6"]);
                return code!["for _ in 0..{trips} {{\n", again, "\n}}"];
            }
            5 => {
                let store = self.fill(g, &format!("{name}[x] = $T;"));
                self.scratch = Some(name.clone());
                return code![
                    "let mut {name} = [{first}; {SCRATCH}];\nfor x in 0..length.min({SCRATCH}) {{\n",
                    store,
                    "\n}}"
                ];
            }
            6 => {
                let (at, better) = (g.name("at"), g.random.pick(&["<", "<=", ">", ">="]));
                let text = format!("let e = $T; if e {better} {name} {{ {name} = e; {at} = x; }}");
                let body = self.fill(g, &text);
                self.scope = self.scope.with(&at, Ty::Usize);
                let search = Self::each(g, body);
                return code!["let (mut {name}, mut {at}) = ({first}, 0);\n", search];
            }
            7 => ("for _ in 0..stride + 1 ", step),
            8 => ("", format!("{step}\n{cell} = {name};")),
            9 => ("", format!("{cell} = {name};\n{step}")),
            10 => ("", format!("if $B {{ {step} break; }}\n{step}")),
            11..=14 => return self.search(g, &name, &first, &step),
            15..=17 if self.depth < 2 => return self.enclosed(g),
            18 => {
                let before = g.name("before");
                let text = format!("{{ let e = $T; if e != {before} {{ {step} }} {before} = e; }}");
                let body = self.fill(g, &text);
                let pass = Self::each(g, body);
                self.scope = self.scope.with(&name, ty).with(&before, ty);
                return code!["let (mut {name}, mut {before}) = ({first}, {first});\n", pass];
            }
            19 => ("", format!("if $B {{ {name} = $T; }}")),
            20 if matches!(ty, Ty::F32 | Ty::F64) => {
                ("", format!("let e = $T + 0.0; {name} = if {name} > e {{ {name} }} else {{ e }};"))
            }
            21 => {
                let step = update.replace('@', &format!("{name}[d]"));
                let body = self.fill(g, &format!("for d in 0..3 {{ {step} }}"));
                let pass = Self::each(g, body);
                self.scope =
                    self.scope.with(&format!("{name}[2]"), ty).with(&format!("{name}[0]"), ty);
                return code!["let mut {name} = [{first}; 3];\n", pass];
            }
            22 | 23 if !matches!(ty, Ty::Bool | Ty::F32 | Ty::F64) => {
                return self.counts(g, &name, &first, update);
            }
            _ => ("", step),
        };
        let body = self.fill(g, &text);
        self.scope = self.scope.with(&name, ty);
        code!["let mut {name} = {first};\n{start}{{\n", Self::each(g, body), "\n}}"]
    }
}
