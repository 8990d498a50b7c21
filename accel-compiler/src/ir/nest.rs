//! One loop nest with every call inlined. The module above gives its semantics.

use super::id_set::IdSet;
use super::{Const, Math, Scalar};
use crate::location::{Location, NodeId};
use la_arena::{Arena, ArenaMap, Idx};
use std::collections::{BTreeMap, BTreeSet};

pub type Value = Idx<Definition>;
pub type Values = IdSet<Definition>;
pub type InputId = Idx<Input>;
pub type ArrayId = Idx<Array>;
pub type VarId = Idx<Variable>;
pub type Label = Idx<Region>;
pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, Default)]
pub struct Nest {
    pub values: Arena<Definition>,
    pub inputs: Arena<Input>,
    pub arrays: Arena<Array>,
    pub variables: Arena<Variable>,
    pub regions: Arena<Region>,
    /// What the bounds need, then one loop. The first pass makes that a [`Stmt::For`].
    pub body: Block,
    /// What the host runs before it folds in the reductions, to start the carried variables.
    pub before: Block,
    /// What the host runs after that, to give the results.
    pub after: Block,
    /// Computes the sizes of the outputs from the inputs alone.
    pub sizes: Block,
    pub arg_reductions: Vec<ArgReduction>,
    pub sort: Option<Sort>,
    /// Whether its loop has one iteration, and only holds together the loops inside.
    pub is_sequence: bool,
    /// A store to one of these combines the value with the element. They are never loaded.
    pub accumulators: BTreeMap<ArrayId, Binary>,
    /// If set, the first iteration that would leave the loop does not run at all. This input ends as
    /// its number, from 1, and the user's own loop goes on from there. It stays 0 if none leaves.
    pub resume: Option<InputId>,
    /// Float sums and differences that a GPU may fuse with the product that is their term, and the
    /// `mul_add`s that stand for such sums.
    pub fusible: BTreeSet<Value>,
    /// Whether its inner float sums keep their order and their roundings, for the sake of another such sum.
    pub keeps_sums: bool,
    /// Carried variables that add up the sizes of float terms, for a [`Fault::Reordering`] in `after`.
    pub magnitudes: BTreeSet<VarId>,
    /// The variables that hold a branch's value. Where an arm leaves one unset, its value is not used.
    pub branch_values: BTreeSet<VarId>,
    /// For a value that a pass has made, the one that was lowered, whose name it has in a listing.
    pub originals: ArenaMap<Value, Value>,
}

/// Carried variables that end as those of the iteration with the best key.
#[derive(Clone, Debug)]
pub struct ArgReduction {
    pub key: VarId,
    /// The number of the iteration, from 1. It is 0 until one has entered.
    pub position: VarId,
    pub followers: Vec<VarId>,
    pub wants_greatest: bool,
    /// Of equal keys.
    pub wants_last: bool,
}

/// Each iteration stores the elements of one item as it found them. The items then change places, so that their keys ascend.
#[derive(Clone, Debug)]
pub struct Sort {
    /// Carried variables of `u32` that each iteration assigns, from the one that counts most.
    pub keys: Vec<VarId>,
    /// If so, items with equal keys keep their order. Otherwise it is a fault if they differ.
    pub is_stable: bool,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub op: Op,
    pub ty: Scalar,
    /// The innermost loop over whose iterations the value can change.
    pub varies_in: Option<Label>,
}

/// A scalar that the host passes in.
#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub ty: Scalar,
}

#[derive(Clone, Debug)]
pub struct Array {
    pub name: String,
    pub element: Scalar,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// A column of the user's data, or scratch that lasts from one stage to the next.
    Host,
    /// One that the nest turned out not to touch.
    Unused,
    /// Declared inside the nest, and written before it is read.
    Private {
        length: u32,
    },
    /// The same with a uniform length, as of a `Vec`. No kernel has one: `parallel/scratch` finds it room.
    Heap {
        length: Value,
    },
    Table(Vec<Const>),
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Scalar,
    pub home: Home,
    /// Where it is first assigned.
    pub at: Location,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home {
    /// Declared outside the nest: it starts as this input, and the host sees its last value.
    Host(InputId),
    /// Started by [`Nest::before`], accumulated in the nest, and read by [`Nest::after`].
    Carried,
    /// Declared inside the nest.
    Private,
}

/// A loop, or a block that can be left early.
#[derive(Clone, Debug)]
pub struct Region {
    /// The loop around it.
    pub parent: Option<Label>,
    /// Set for a loop written in the annotated function itself.
    pub node: Option<NodeId>,
    pub at: Location,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(Const),
    Input(InputId),
    /// The counter of a [`Stmt::For`].
    Index(Label),
    /// A variable as it is at this value's `Let`.
    Read(VarId),
    /// An element as it is at this value's `Let`.
    Load(Access),
    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    Compare(Compare, Value, Value),
    /// Whether `Add`, `Sub` or `Mul` would leave the operands' type.
    Overflows(Binary, Value, Value),
    Cast(Value),
    /// Between a float and the unsigned integer of its width.
    Bitcast(Value),
    Select(Value, Value, Value),
    Math(Math, Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub array: ArrayId,
    pub index: Value,
    pub site: Site,
}

/// An access as the user wrote it, for verdicts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub text: std::rc::Rc<str>,
    pub at: Location,
}

/// The three counts give `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    ReverseBits,
}

/// Both operands have the result's type, but for a shift's count: a `u32` below the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// False where an operand is NaN. `>` swaps its operands, and `!=` is a negated `==`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Compare {
    Less,
    LessEqual,
    Equal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Stmt {
    Let(Value),
    Assign(VarId, Value),
    Store(Access, Value),
    /// Faults unless the value is true.
    Check(Value, Fault),
    If {
        condition: Value,
        then: Block,
        otherwise: Block,
    },
    For(For),
    Loop(Label, Block),
    /// Runs once; [`Stmt::Break`] leaves it.
    Block(Label, Block),
    Break(Label),
    Continue(Label),
}

/// `for index in start..end`. The bounds are read once.
#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub label: Label,
    pub index: Value,
    pub range: Range,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub start: Value,
    pub end: Value,
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Bounds,
    Division,
    Overflow,
    /// A `std` method refuses its argument.
    Argument,
    /// `assert!` and its kin, whose message may print anything.
    Assertion,
    /// Not surely a panic: only the loop as written can tell.
    Guard,
    /// No panic: a float sum or product may have left its range in one order only.
    Reordering,
}

/// Memory that statements read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    Variable(VarId),
    Array(ArrayId),
}

/// A label, and whether the jump to it is a `break`.
pub type Jump = (Label, bool);

impl Op {
    /// What it reads.
    pub fn cell(&self) -> Option<Cell> {
        match self {
            Self::Read(variable) => Some(Cell::Variable(*variable)),
            Self::Load(from) => Some(Cell::Array(from.array)),
            _ => None,
        }
    }

    /// The operation apart from its operands, for comparing it with another.
    pub fn head(&self) -> Self {
        self.clone().map(|_| Value::from_raw(0.into()))
    }

    /// Whether it follows neither from its operands nor from the inputs.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Index(_) | Self::Read(_) | Self::Load(_))
    }

    /// The same operation on other operands.
    pub fn map(self, mut new: impl FnMut(Value) -> Value) -> Self {
        match self {
            Self::Const(_) | Self::Input(_) | Self::Index(_) | Self::Read(_) => self,
            Self::Load(access) => Self::Load(Access { index: new(access.index), ..access }),
            Self::Unary(op, a) => Self::Unary(op, new(a)),
            Self::Binary(op, a, b) => Self::Binary(op, new(a), new(b)),
            Self::Compare(op, a, b) => Self::Compare(op, new(a), new(b)),
            Self::Overflows(op, a, b) => Self::Overflows(op, new(a), new(b)),
            Self::Cast(a) => Self::Cast(new(a)),
            Self::Bitcast(a) => Self::Bitcast(new(a)),
            Self::Select(a, b, c) => Self::Select(new(a), new(b), new(c)),
            Self::Math(function, all) => Self::Math(function, all.into_iter().map(new).collect()),
        }
    }

    pub fn operands(&self) -> Vec<Value> {
        match *self {
            Self::Const(_) | Self::Input(_) | Self::Index(_) | Self::Read(_) => Vec::new(),
            Self::Load(ref access) => vec![access.index],
            Self::Unary(_, a) | Self::Cast(a) | Self::Bitcast(a) => vec![a],
            Self::Binary(_, a, b) | Self::Compare(_, a, b) | Self::Overflows(_, a, b) => vec![a, b],
            Self::Select(a, b, c) => vec![a, b, c],
            Self::Math(_, ref operands) => operands.clone(),
        }
    }
}

impl Range {
    pub fn until(start: Value, end: Value) -> Self {
        Self { start, end, inclusive: false }
    }
}

impl For {
    /// The loop that its body ends with, and the statements before that.
    pub fn last_loop(&self) -> Option<(&Self, &[Stmt])> {
        let (last, before) = self.body.split_last()?;
        Some((last.as_for()?, before))
    }
}

impl Stmt {
    pub fn as_let(&self) -> Option<Value> {
        if let Self::Let(value) = *self { Some(value) } else { None }
    }

    pub fn as_for(&self) -> Option<&For> {
        if let Self::For(each) = self { Some(each) } else { None }
    }

    /// The label and the body of a loop of either kind.
    pub fn as_loop(&self) -> Option<(Label, &Block)> {
        match self {
            Self::For(For { label, body, .. }) | Self::Loop(label, body) => Some((*label, body)),
            _ => None,
        }
    }

    pub fn is_loop(&self) -> bool {
        self.as_loop().is_some()
    }

    pub fn as_jump(&self) -> Option<Jump> {
        match *self {
            Self::Break(label) | Self::Continue(label) => {
                Some((label, *self == Self::Break(label)))
            }
            _ => None,
        }
    }

    /// What it writes, and the value.
    pub fn as_write(&self) -> Option<(Cell, Value)> {
        match *self {
            Self::Assign(to, value) => Some((Cell::Variable(to), value)),
            Self::Store(ref to, value) => Some((Cell::Array(to.array), value)),
            _ => None,
        }
    }

    pub fn is_assignment_to(&self, variable: VarId) -> bool {
        matches!(*self, Self::Assign(to, _) if to == variable)
    }

    /// The values that the statement itself consumes. A `Let` consumes none.
    pub fn uses(&self) -> Vec<Value> {
        match *self {
            Self::Assign(_, value) | Self::Check(value, _) => vec![value],
            Self::Store(ref access, value) => vec![access.index, value],
            Self::If { condition, .. } => vec![condition],
            Self::For(For { range, .. }) => vec![range.start, range.end],
            _ => Vec::new(),
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::For(For { body, .. }) | Self::Loop(_, body) | Self::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::For(For { body, .. }) | Self::Loop(_, body) | Self::Block(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}
