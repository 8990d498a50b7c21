//! Makes a well-typed program from a seed.

mod calls;
mod expressions;
mod forms;
mod host;
mod loops;
mod ordered;
mod rows;
mod scope;
mod statements;
mod tuned;

use crate::harness::Random;
use crate::tree::{Edits, Node, block, code};
use crate::ty::{Class, Ty};
use crate::{ATTRIBUTE, Overflow};
use scope::{Access, Array, Scope};

/// What a program is meant to test.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Family {
    /// A few loops with large bodies
    Loops,
    /// Many light loops, among host code and calls
    Residency,
    /// Loops over rows with several passes inside
    Rows,
}

/// Every function has these. `Io` describes them.
const COMMON_PARAMETERS: &str =
    "n: usize, w: usize, off: usize, stride: usize, trap: usize, io: &mut Io";
const COMMON_ARGUMENTS: &str = "n, w, off, stride, trap, io";

struct Generator {
    random: Random,
    overflow: Overflow,
    /// Whether operations that can panic appear outside the planted faults.
    is_reckless: bool,
    /// Whether host code seldom touches the arrays, so that they stay on the device for long.
    is_quiet: bool,
    /// Whether expressions keep to `forms::FUSIBLE`.
    is_fusible: bool,
    /// The levels left for expressions, and for statements within an iteration.
    depth: u32,
    nesting: u32,
    /// The levels of host statements that are open.
    host_nesting: u32,
    helpers_left: u32,
    names: u32,
    items: Vec<Node>,
}

/// A module whose function `run` reads inputs from an `Io` and shows its results there.
pub fn program(seed: u64, family: Option<Family>, overflow: Overflow) -> Node {
    let mut random = Random(seed);
    let usual = if random.percent(12) { Family::Residency } else { Family::Loops };
    let family = family.unwrap_or(usual);
    let (depth, nesting) = match family {
        Family::Loops => random.pick(&[(1, 2), (2, 1), (2, 2), (3, 0), (3, 1)]),
        Family::Residency | Family::Rows => (1, 0),
    };
    let (is_reckless, is_quiet) = (random.percent(20), random.percent(35));
    let plain = Generator::new(random, overflow);
    Generator { is_reckless, is_quiet, depth, nesting, helpers_left: 3, ..plain }.program(family)
}

/// Of `x`, `y`, `w` and `u`, which have the type `ty`, and of `v`. None panics where overflow wraps.
pub struct Expressions {
    pub ty: Ty,
    pub other: Ty,
    pub texts: Vec<String>,
    /// The functions that they call.
    pub helpers: String,
}

pub fn expressions(seed: u64, count: usize, is_float: bool) -> Expressions {
    let mut g = Generator::new(Random(seed), Overflow::Wrapping);
    let [mut ty, other] = [(); 2].map(|()| g.random.pick(Class::Integer.types()));
    g.is_fusible = g.random.percent(70) || is_float;
    if is_float {
        ty = g.random.pick(&[Ty::F32, Ty::F32, Ty::F64]);
    } else if g.is_fusible && g.random.percent(50) {
        ty = g.random.pick(&[Ty::I32, Ty::I32, Ty::U32]);
    }
    let scope = Scope::default().with("v", other);
    let scope = ["u", "w", "y", "x"].into_iter().fold(scope, |scope, name| scope.with(name, ty));
    let text = |node: Node| node.print(&Edits::new()).text;
    let helpers = text(Node::Lines(g.float_helpers()));
    let one = |_| {
        g.depth = g.random.pick(&[1, 2, 2, 3]);
        text(g.form(if g.is_fusible { forms::FUSIBLE } else { forms::TOTAL }, ty, &scope))
    };
    Expressions { ty, other, texts: (0..count).map(one).collect(), helpers }
}

impl Generator {
    fn new(random: Random, overflow: Overflow) -> Self {
        Self {
            random,
            overflow,
            is_reckless: false,
            is_quiet: false,
            is_fusible: false,
            depth: 0,
            nesting: 0,
            host_nesting: 0,
            helpers_left: 0,
            names: 0,
            items: Vec::new(),
        }
    }

    fn float_helpers(&mut self) -> Vec<Node> {
        let all = [Ty::F32, Ty::F64].map(|ty| forms::FLOAT_HELPERS.iter().map(move |&h| (h, ty)));
        all.into_iter().flatten().map(|(text, ty)| self.fill(text, ty, &Scope::default())).collect()
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}_{}", self.names)
    }

    fn common_scope() -> Scope {
        Scope::default().with("off", Ty::Usize).with("n", Ty::Usize)
    }

    fn arrays(&mut self, family: Family) -> Vec<Array> {
        use Access::{BorrowedVec, Exclusive, OwnedVec, Shared};
        let class = if family == Family::Residency { Class::Number } else { Class::Any };
        let usual = self.random.pick(class.types());
        let array = |position| {
            let (is_usual, accesses): (_, &[_]) = match (family, position) {
                (Family::Loops | Family::Rows, 0) => (true, &[Exclusive, Exclusive, BorrowedVec]),
                (Family::Loops | Family::Rows, _) => {
                    (self.random.percent(30), &[Shared, Shared, Exclusive])
                }
                (Family::Residency, 0..2) => (true, &[Exclusive, BorrowedVec, OwnedVec, OwnedVec]),
                (Family::Residency, _) => (self.random.percent(50), &[Shared, BorrowedVec]),
            };
            let ty = if is_usual { usual } else { self.random.pick(class.types()) };
            Array::new(format!("a{position}"), ty, self.random.pick(accesses))
        };
        (0..3).map(array).collect()
    }

    fn program(mut self, family: Family) -> Node {
        let (scalar, constant) =
            (self.random.pick(Class::Number.types()), self.random.pick(Class::Number.types()));
        let mut scope = Self::common_scope().with("LIMIT", constant).with("s0", scalar);
        scope.arrays = self.arrays(family);
        let mut body = match family {
            Family::Residency => vec![self.steps(&scope)],
            Family::Rows => {
                let out = &scope.arrays[0];
                vec![Node::Loop("passes", rows::passes(&mut self, out, &scope.without(out)).into())]
            }
            Family::Loops => {
                (0..1 + self.random.below(3)).map(|_| self.shown_loop(&scope)).collect()
            }
        };
        let (mut inputs, mut parameters, mut arguments, mut outputs) =
            <[String; 4]>::default().into();
        for array @ Array { name, ty, access } in &scope.arrays {
            inputs += &format!("let mut {name}: Vec<{ty}> = io.array();\n");
            parameters += &format!("{}, ", array.parameter());
            if *access == Access::OwnedVec {
                arguments += &format!("{name}.clone(), ");
                body.push(code!["io.show(&{name});"]);
            } else {
                arguments += &format!("&mut {name}, ");
                outputs += &format!("io.show(&{name});\n");
            }
        }
        let limit = self.literal(constant);
        self.items.push(code!["const LIMIT: {constant} = {limit};"]);
        let helpers = self.float_helpers();
        self.items.extend(helpers);
        code![
            "use harness::Io;\n{ATTRIBUTE}\nfn subject({parameters}s0: {scalar}, {COMMON_PARAMETERS}) ",
            block(body),
            "\n",
            Node::Lines(self.items),
            "pub fn run(io: &mut Io) {{\n{inputs}",
            "io.call(|io| subject({arguments}io.scalar(), io.n, io.w, io.off, io.stride, io.trap, io));\n{outputs}}}\n"
        ]
    }

    /// The next loop may overwrite what this one wrote.
    fn shown_loop(&mut self, scope: &Scope) -> Node {
        let out = self.random.pick(&scope.writable());
        let name = &out.name;
        code![self.kernel(&out, scope), "\nio.show(&{name});"]
    }
}
