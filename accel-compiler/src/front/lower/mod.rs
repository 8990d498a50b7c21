//! Lowers one `for` loop of the annotated function to IR.
//!
//! This is a partial evaluator. Calls are inlined, and references, tuples, structs and iterators
//! exist only here, as [`Val`]s and [`Place`]s; what is left for run time is scalar.

mod branches;
mod calls;
mod expressions;
mod floats;
mod integers;
mod iterators;
mod loops;
mod operators;
mod outer;
mod patterns;
mod places;
mod storage;
mod values;

use super::capture::{Captures, Path};
use super::program::Program;
use super::source::{ItemId, ScopeId};
use super::tree::{BindingId, Body, Expr, ForLoop, Kind, Obstacle, advice};
use super::types::Ty;
use crate::ir::{ArrayId, Builder, Const, Fault, Home, Nest, Value, VarId};
use crate::location::Location;
use loops::Exit;
use std::collections::HashMap;
use std::rc::Rc;
use values::{Place, Val};

/// Inlining stops here, so that a tree of helpers cannot hold up the build.
const MOST_EXPRESSIONS: usize = 50_000;

/// A loop as IR, with what ties it to the function.
pub struct Lowered {
    pub nest: Nest,
    pub captures: Captures,
}

/// Why lowering an expression gave no value.
enum Stop {
    /// It jumps or panics.
    Diverged,
    Obstacle(Box<Obstacle>),
}

type Flow<T> = Result<T, Stop>;

struct Lower<'p> {
    program: &'p Program<'p>,
    ir: Builder,
    captures: Captures,
    frame: Frame,
    /// The annotated function.
    host: Rc<Body>,
    /// Where generated code stands, and so what it can name.
    scope: Option<ScopeId>,
    /// The helpers being inlined.
    calls: Vec<ItemId>,
    /// Scalars outside the loop that it assigns.
    assigned: Vec<(Path, Location)>,
    host_variables: Vec<(Path, VarId)>,
    constants: HashMap<ItemId, Option<Val>>,
    /// Arrays that a `for` copies, and that we read in place.
    copied: Vec<ArrayId>,
    expressions: usize,
    at: Location,
}

/// One function's variables and loops.
struct Frame {
    body: Rc<Body>,
    locals: HashMap<BindingId, Place>,
    exits: Vec<Exit>,
}

impl Frame {
    fn new(body: Rc<Body>) -> Self {
        Self { body, locals: HashMap::new(), exits: Vec::new() }
    }
}

/// Who evaluates the bounds of the outermost loop.
#[derive(Clone, Copy, PartialEq)]
enum Bounds {
    Kernel,
    Host,
}

pub fn for_loop(program: &Program, body: &Rc<Body>, each: &ForLoop) -> Result<Lowered, Obstacle> {
    let lowered = attempt(program, body, each, Bounds::Kernel)
        .and_then(|lowered| can_borrow_at_once(lowered, body, each));
    let is_range = matches!(*each.iterable.kind, Kind::Range { start: Some(_), end: Some(_), .. });
    if lowered.is_err() && is_range { attempt(program, body, each, Bounds::Host) } else { lowered }
}

/// A launch borrows what it writes before the loop as written has evaluated its header.
fn can_borrow_at_once(lowered: Lowered, body: &Body, each: &ForLoop) -> Result<Lowered, Obstacle> {
    let Lowered { nest, captures } = &lowered;
    let roots = |written| {
        let arrays = nest.arrays_in(&nest.body, written).into_iter();
        arrays.filter_map(|array| captures.arrays.get(array)?.path.variable()).collect::<Vec<_>>()
    };
    let (read, mut written) = (roots(false), roots(true));
    let used = [read, written.clone()].concat();
    written.extend(nest.variables.values().filter_map(|variable| match variable.home {
        Home::Host(seed) => captures.scalars[seed].variable(),
        Home::Private => None,
    }));
    let mut ending = each.header_only.iter().filter(|id| !used.contains(id));
    match ending.find(|&&id| written.iter().any(|&root| body.may_borrow(id, root))) {
        Some(&id) => {
            let cause = format!("`{}` may borrow what the loop changes", body.bindings[id].name);
            Err(Obstacle::new(cause, "compute the bounds in variables before the loop", &each.at))
        }
        None => Ok(lowered),
    }
}

fn attempt(
    program: &Program,
    body: &Rc<Body>,
    each: &ForLoop,
    bounds: Bounds,
) -> Result<Lowered, Obstacle> {
    // A scalar is an input or a variable from its first use on, so a first pass finds out which.
    let mut assigned = Vec::new();
    loop {
        let mut lower = Lower::new(program, body, Some(each.scope), each.at.clone());
        let known = assigned.len();
        lower.assigned = assigned;
        match lower.outermost_loop(each, bounds) {
            Err(Stop::Obstacle(obstacle)) => return Err(*obstacle),
            Err(Stop::Diverged) => {
                return Err(Obstacle::new("its range always panics", advice::PLAIN_LOOP, &each.at));
            }
            Ok(()) if lower.assigned.len() > known => assigned = lower.assigned,
            Ok(()) => return lower.finish(&each.at),
        }
    }
}

/// The value of a constant expression.
pub fn evaluate(program: &Program, body: &Rc<Body>) -> Option<Const> {
    let mut lower = Lower::new(program, body, None, body.value.at.clone());
    let value = lower.scalar(&body.value).ok()?;
    lower.ir.nest.constant(value)
}

impl<'p> Lower<'p> {
    fn new(
        program: &'p Program<'p>,
        body: &Rc<Body>,
        scope: Option<ScopeId>,
        at: Location,
    ) -> Self {
        Self {
            program,
            ir: Builder::new(Nest::default()),
            captures: Captures::default(),
            frame: Frame::new(Rc::clone(body)),
            host: Rc::clone(body),
            scope,
            calls: Vec::new(),
            assigned: Vec::new(),
            host_variables: Vec::new(),
            constants: HashMap::new(),
            copied: Vec::new(),
            expressions: 0,
            at,
        }
    }

    fn finish(self, at: &Location) -> Result<Lowered, Obstacle> {
        let mut nest = self.ir.finish();
        let mut body = std::mem::take(&mut nest.body);
        nest.prune(&mut body);
        nest.body = body;
        let written = nest.arrays_in(&nest.body, true);
        if let Some(&array) = self.copied.iter().find(|array| written.contains(array)) {
            let cause = format!("it changes `{}` while going over a copy", nest.arrays[array].name);
            return Err(Obstacle::new(cause, "make the copy in a variable of its own", at));
        }
        let (outermost, prelude) = nest.outermost();
        let range = outermost.range;
        if !nest.is_uniform(range.start)
            || !nest.is_uniform(range.end)
            || !nest.can_repeat(prelude, None)
        {
            let advice = "compute the bounds in variables before the loop";
            return Err(Obstacle::new("its length depends on data", advice, at));
        }
        Ok(Lowered { nest, captures: self.captures })
    }

    fn obstacle<T>(&self, cause: impl Into<String>, advice: &'static str) -> Flow<T> {
        Err(Stop::Obstacle(Obstacle::new(cause, advice, &self.at).into()))
    }

    /// For code that rustc accepts and that makes no sense as we read it.
    fn misread<T>(&self) -> Flow<T> {
        self.obstacle("accel cannot tell the types in this expression", advice::ANNOTATE)
    }

    fn count_expression(&mut self) -> Flow<()> {
        self.expressions += 1;
        if self.expressions > MOST_EXPRESSIONS {
            let cause = format!("with helpers inlined it has over {MOST_EXPRESSIONS} expressions");
            return self.obstacle(cause, "split the loop");
        }
        Ok(())
    }

    fn solved(&self, ty: &Ty) -> Ty {
        self.frame.body.types.solved(ty)
    }

    fn check(&mut self, condition: Value, fault: Fault) -> Flow<()> {
        self.ir.check(condition, fault);
        if self.ir.nest.integer(condition) == Some(0) { Err(Stop::Diverged) } else { Ok(()) }
    }

    fn forbid(&mut self, condition: Value, fault: Fault) -> Flow<()> {
        let opposite = self.ir.not(condition);
        self.check(opposite, fault)
    }

    fn as_scalar(&self, val: &Val) -> Flow<Value> {
        match val {
            Val::Scalar(value) => Ok(*value),
            _ => self.misread(),
        }
    }

    fn scalar(&mut self, expr: &Expr) -> Flow<Value> {
        let val = self.expr(expr)?;
        self.as_scalar(&val)
    }
}
