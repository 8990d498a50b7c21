//! Lowers one loop of the annotated function to IR.
//!
//! This is a partial evaluator. Calls are inlined, and references, tuples, structs, closures and
//! iterators exist only here, as [`Val`]s and [`Place`]s; what is left for run time is scalar.

mod arg_reductions;
mod atomics;
mod branches;
mod calls;
mod choices;
mod closures;
mod columns;
mod contracts;
mod effects;
mod exits;
mod expressions;
mod floats;
mod growing;
mod guards;
mod integers;
mod intrinsics;
mod iterators;
mod loops;
mod operators;
mod outer;
mod outputs;
mod patterns;
mod places;
mod references;
mod root;
mod sequences;
mod shapes;
mod sorts;
mod state;
mod storage;
mod values;

pub use root::{lower, lower_parts};

use super::program::Program;
use super::source::{ItemId, ScopeId};
use super::tree::{Body, Expr, Instance};
use super::types::Ty;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::capture::{BindingId, Captures, Path};
use crate::ir::{ArrayId, Builder, Const, Fault, Label, Nest, Scalar, Value, VarId};
use crate::location::{Location, NodeId};
use state::{ArgReduction, Choices, Cursors, Exit, Outputs};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use values::{Growing, Place, Val};

/// Inlining stops here, so that a tree of helpers cannot hold up the build.
const MOST_EXPRESSIONS: usize = 50_000;
/// Lowering recurses on the compiler's stack.
const DEEPEST_EXPRESSION: usize = 400;
/// So do the analyses, along a chain of operations that each use the one before.
const LONGEST_CHAIN: usize = 2000;

/// Why lowering an expression gave no value.
enum Stop {
    /// It jumps or panics.
    Diverged,
    Obstacle(Box<Obstacle>),
}

type Flow<T> = Result<T, Stop>;

/// What becomes of a guard that stands in the outermost loop itself, and prints before it panics or exits.
#[derive(Clone, Copy, PartialEq)]
enum Guards {
    Unmet,
    Assertions,
    /// The kernel does the iterations before it, as for a `return`.
    Exits,
}

struct Lower<'p> {
    program: &'p Program<'p>,
    ir: Builder,
    captures: Captures,
    frame: Frame,
    /// The frames that wait for this one, outermost first.
    callers: Vec<Frame>,
    /// The annotated function.
    host: Rc<Body>,
    /// Where generated code stands, and so what it can name.
    scope: Option<ScopeId>,
    /// Whether that is in a closure or an `async` block.
    is_in_closure: bool,
    /// The guessed types that the launch confirms.
    confirmed: BTreeSet<usize>,
    /// The operands that the host may evaluate.
    hoistable: Vec<NodeId>,
    /// Variables from outside that each iteration gets anew, with their places once it has.
    privatised: Vec<(BindingId, Option<Place>)>,
    /// Scalars outside the loop that it assigns.
    assigned: Vec<(Path, Location)>,
    host_variables: Vec<(Path, VarId)>,
    constants: HashMap<Instance, Option<Val>>,
    /// Sequences that a `for` copies, and that we read in place.
    copied: Vec<Path>,
    /// Arrays that hold a copy of a value, so that a store to one would be lost.
    snapshots: Vec<ArrayId>,
    /// The closures from outside that have been inlined.
    outer_closures: Vec<BindingId>,
    choices: Choices,
    cursors: Cursors,
    outputs: Outputs,
    arg_reductions: Vec<ArgReduction>,
    /// Set for a call that may be fused: the functions that have been inlined outside its loops.
    callees: Option<Vec<Callee>>,
    /// The outermost loop, if the host can start it at any iteration, and whether it has to.
    resumable: Option<Label>,
    is_resumed: bool,
    guards: Guards,
    /// How many `?`s are waiting for the value.
    attempts: usize,
    /// Whether a `Vec` that an iteration collects gets its elements at once, since one is looked into.
    fills_vecs: bool,
    /// What a `Consumer::Only` has been given.
    only: Option<Val>,
    growing: Vec<Growing>,
    /// How often something that can change has been read.
    reads: usize,
    expressions: usize,
    depth: usize,
    /// The longest chain that ends at each value so far.
    chains: Vec<usize>,
    at: Location,
}

#[derive(Clone, Copy)]
pub struct Callee {
    pub item: ItemId,
    pub has_loops: bool,
}

/// The variables and loops of one call.
struct Frame {
    body: Rc<Body>,
    /// Absent for the annotated function and for a closure.
    instance: Option<Instance>,
    locals: HashMap<BindingId, Place>,
    exits: Vec<Exit>,
}

impl Frame {
    fn new(body: Rc<Body>) -> Self {
        Self { body, instance: None, locals: HashMap::new(), exits: Vec::new() }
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
            callers: Vec::new(),
            host: Rc::clone(body),
            scope,
            is_in_closure: true,
            confirmed: BTreeSet::new(),
            hoistable: Vec::new(),
            privatised: Vec::new(),
            assigned: Vec::new(),
            host_variables: Vec::new(),
            constants: HashMap::new(),
            copied: Vec::new(),
            snapshots: Vec::new(),
            outer_closures: Vec::new(),
            choices: Default::default(),
            cursors: Default::default(),
            outputs: Default::default(),
            arg_reductions: Vec::new(),
            callees: None,
            resumable: None,
            is_resumed: false,
            guards: Guards::Unmet,
            attempts: 0,
            fills_vecs: false,
            only: None,
            growing: Vec::new(),
            reads: 0,
            expressions: 0,
            depth: 0,
            chains: Vec::new(),
            at,
        }
    }

    /// Inside a model, the place stays that of the user's call.
    fn go_to(&mut self, at: &Location) {
        if !self.frame.body.is_model {
            self.at = at.clone();
        }
    }

    fn is_in_host(&self) -> bool {
        Rc::ptr_eq(&self.frame.body, &self.host)
    }

    fn obstacle<T>(&self, cause: impl Into<String>, advice: &'static str) -> Flow<T> {
        Err(Stop::Obstacle(Obstacle::new(cause, advice, &self.at).into()))
    }

    /// For one that inference found.
    fn stop_at<T>(&mut self, obstacle: &Obstacle) -> Flow<T> {
        self.go_to(&obstacle.at);
        self.obstacle(&obstacle.cause, obstacle.advice)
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
        if self.depth > DEEPEST_EXPRESSION {
            let cause = format!(
                "with helpers inlined its expressions and `match` arms nest over {DEEPEST_EXPRESSION} deep"
            );
            return self.obstacle(cause, "split the loop");
        }
        for definition in (self.chains.len()..self.ir.nest.values.len())
            .map(|at| &self.ir.nest.values[Value::from_raw((at as u32).into())])
        {
            let before = definition
                .op
                .operands()
                .into_iter()
                .filter_map(|operand| self.chains.get(crate::ir::number(operand) as usize));
            let length = before.max().map_or(1, |longest| longest + 1);
            if length > LONGEST_CHAIN {
                let cause =
                    format!("a value depends on a chain of over {LONGEST_CHAIN} operations");
                return self.obstacle(cause, "write the steps as an inner loop");
            }
            self.chains.push(length);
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

    fn size(&mut self, count: usize) -> Value {
        self.ir.integer(Scalar::Usize, count as i128)
    }
}

/// The rest of a loop's body is simply not reached after a jump.
fn ignoring_divergence<T>(flow: Flow<T>) -> Flow<Option<T>> {
    match flow {
        Err(Stop::Diverged) => Ok(None),
        other => other.map(Some),
    }
}
