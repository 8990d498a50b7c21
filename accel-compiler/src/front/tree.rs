//! A function after name resolution and type inference: what lowering reads.
//!
//! Dereferences and coercions are explicit, `while` is a `loop`, and whatever lies outside the
//! subset is [`Kind::Unsupported`], which matters only if a kernel reaches it.

use super::source::{ItemId, ScopeId};
use super::standard::Numeric;
use super::types::{Table, Ty};
use crate::diagnostic::Obstacle;
use crate::ir::capture::{BindingId, Field};
use crate::ir::{Binary, Const, Relation};
use crate::location::{Location, NodeId, Position};
use proc_macro2::TokenTree;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::rc::Rc;

/// A function's variables.
#[derive(Debug, Default)]
pub struct Bindings(Vec<Binding>);

impl Bindings {
    pub fn alloc(&mut self, binding: Binding) -> BindingId {
        self.0.push(binding);
        BindingId(self.0.len() - 1)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (BindingId, &Binding)> {
        self.0.iter().enumerate().map(|(at, binding)| (BindingId(at), binding))
    }

    pub fn values(&self) -> &[Binding] {
        &self.0
    }

    pub fn values_mut(&mut self) -> &mut [Binding] {
        &mut self.0
    }
}

impl Index<BindingId> for Bindings {
    type Output = Binding;

    fn index(&self, id: BindingId) -> &Binding {
        &self.0[id.0]
    }
}

impl IndexMut<BindingId> for Bindings {
    fn index_mut(&mut self, id: BindingId) -> &mut Binding {
        &mut self.0[id.0]
    }
}

pub struct Body {
    pub bindings: Bindings,
    pub parameters: Vec<Pattern>,
    pub value: Expr,
    pub types: Table,
    pub has_return: bool,
    /// Where the annotated function's variables, calls and assignments stand. A helper's are numbered.
    pub positions: Vec<(Rc<Kind>, Position)>,
    /// Values that something which we cannot read is given.
    pub strays: Vec<Expr>,
    /// Places on which a method that we cannot read is called.
    pub receivers: Vec<Expr>,
    /// The marked loops and operands, wherever they stand.
    pub marked: BTreeMap<NodeId, Marked>,
    /// Whether it is part of a model, whose lines mean nothing to the user.
    pub is_model: bool,
    /// The type variables that code which we could not read may have solved.
    pub guessed: BTreeSet<usize>,
    /// The names that mean a plain macro of `std` all through the annotated function.
    pub std_macros: BTreeSet<String>,
    /// The names in its calls of other macros that can reach only the variables which they are given.
    pub hygienic_macros: BTreeSet<Position>,
    /// The type variables that were taken for `usize` only because they index, and so may be ranges.
    pub assumed_indices: BTreeSet<usize>,
    pub unsafe_code: Vec<UnsafeCode>,
}

/// An `unsafe` block, or the body of an `unsafe fn`.
pub struct UnsafeCode {
    pub keyword: Position,
    /// In the order of their evaluation, without those of the blocks inside.
    pub operations: Vec<Unchecked>,
}

/// What could be the reason for an `unsafe`.
pub enum Unchecked {
    Call(Instance),
    /// Code that we cannot read, and that reaches only what it is given.
    Confined {
        operands: Vec<Ty>,
        result: Ty,
    },
    Unread,
}

impl Body {
    pub fn is_std_macro(&self, path: &syn::Path) -> bool {
        path.get_ident().is_some_and(|name| self.std_macros.contains(&name.to_string()))
    }

    /// Whether a word and the tokens after it call some other macro.
    pub fn is_unknown_macro(&self, word: &str, after: &[TokenTree]) -> bool {
        // A negation in brackets looks like a call.
        const BEFORE_A_NEGATION: [&str; 6] = ["if", "while", "match", "return", "break", "in"];
        matches!(after, [TokenTree::Punct(bang), TokenTree::Group(_), ..] if bang.as_char() == '!')
            && !self.std_macros.contains(word)
            && !BEFORE_A_NEGATION.contains(&word)
    }
}

#[expect(clippy::large_enum_variant, reason = "a body has few, and they never move")]
pub enum Marked {
    Root(Root),
    /// An operand of a loop's header.
    Operand {
        /// Those that it names.
        variables: Vec<BindingId>,
        /// The type variables that a launch which takes it compares with rustc's types.
        confirmed: BTreeSet<usize>,
    },
}

/// A loop, or a call that consumes an iterator.
pub struct Root {
    pub expr: Expr,
    pub scope: ScopeId,
    /// The variables that can be named where it stands.
    pub visible: Vec<BindingId>,
    /// Those of them that the function names nowhere else but in their declarations.
    pub own: Vec<BindingId>,
    /// The `mut` ones whose values at its end are never used.
    pub dead: Vec<BindingId>,
    /// The variables that the statements before it have set to literals.
    pub starts: Vec<(BindingId, Expr)>,
    /// For each visible one, how often it is named here, and in the whole function.
    pub mentions: Vec<(BindingId, [usize; 2])>,
    /// Or in an `async` block.
    pub is_in_closure: bool,
    /// Naming one more variable there would move it.
    pub is_in_move_closure: bool,
    /// The type variables that its launch compares with rustc's types.
    pub confirmed: BTreeSet<usize>,
}

/// Which side of `+=` is evaluated first. It is the operand only between two primitives.
#[derive(Clone, Copy, Debug)]
pub enum First {
    Place,
    Operand,
}

/// A function or const, with the arguments of its `impl` or trait and then its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub item: ItemId,
    pub arguments: Vec<Ty>,
}

#[derive(Debug)]
pub struct Closure {
    pub parameters: Vec<Pattern>,
    pub body: Expr,
    pub has_return: bool,
    /// The variables that it takes by `move`.
    pub moved: Vec<BindingId>,
    /// The variables from outside that it may use.
    pub named: Vec<BindingId>,
}

#[derive(Debug)]
pub struct Binding {
    pub name: syn::Ident,
    pub ty: Ty,
    pub mutable: bool,
    pub declared: Declared,
    /// The variables that its value was made from, and so may borrow.
    pub sources: Vec<BindingId>,
    /// Whether its type surely borrows nothing. Known for the annotated function only.
    pub is_owned: bool,
    /// Set if it is bound to a closure for good.
    pub closure: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declared {
    Parameter,
    /// By a `let` with a value.
    Let(Option<NodeId>),
    /// By a `let` without one.
    Deferred,
    /// By the pattern of a loop, arm or closure.
    Pattern,
    /// Perhaps, by a macro or under a `cfg`.
    Doubtful,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: Rc<Kind>,
    pub ty: Ty,
    pub at: Location,
}

/// Identifies a loop or labelled block within a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target(pub usize);

#[derive(Debug)]
pub enum Kind {
    /// The digits of a number whose type is inferred.
    Literal(String),
    Known(Const),
    Local(BindingId),
    /// A const or static; the item is absent where we cannot find it.
    Constant(Option<Instance>, Named),
    /// The value of a const parameter.
    Count(Ty),
    /// A part of a loop's header that the host can evaluate, and whether it is a place.
    Operand(NodeId, Expr, bool),
    Negate(Expr),
    Not(Expr),
    Binary(Binary, Expr, Expr),
    Compare(Relation, Expr, Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Cast(Expr),
    Assign(Expr, Expr),
    /// `_` on the left of an assignment.
    Discard,
    Update(Binary, Expr, Expr, First),
    Borrow(Expr),
    /// A string literal.
    Text,
    Deref(Expr),
    Field(Expr, Field),
    Index {
        base: Expr,
        index: Expr,
        text: Rc<str>,
    },
    /// A tuple or struct: each field's position and value, in the order of evaluation.
    Record(Vec<(usize, Expr)>),
    Array(Vec<Expr>),
    Repeat(Expr),
    Range {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    /// An enum's variant, by its position, with a record of its fields.
    Variant(usize, Expr),
    Call(Instance, Named, Vec<Expr>),
    Closure(Rc<Closure>),
    /// A call of a closure.
    Invoke(Expr, Vec<Expr>),
    Builtin(Builtin, Vec<Expr>),
    Block(Vec<Statement>, Option<Expr>),
    Labelled(Target, Expr),
    If(Expr, Expr, Option<Expr>),
    /// `let` as a condition.
    Matches(Pattern, Expr),
    Match(Expr, Vec<Arm>),
    Loop(Target, Option<NodeId>, Expr),
    For(Rc<ForLoop>),
    Break(Target, Option<Expr>),
    Continue(Target),
    Return(Option<Expr>),
    /// Or another way out that only the loop as written can take: an `exit`, or `?` on an error.
    Panic,
    Unsupported(Obstacle),
}

/// A path as it was written, so that generated code can ask rustc about it.
#[derive(Debug)]
pub struct Named {
    /// Absent where writing it again might not compile.
    pub path: Option<syn::ExprPath>,
    pub scope: ScopeId,
}

/// A function of `std`. A method's receiver is its first argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Numeric(Numeric),
    FromBits,
    Swap,
    Some,
    None,
    Length,
    /// `iter`, `iter_mut` and `into_iter` of a sequence.
    Iterate,
    /// `next` of an iterator in a `mut` variable.
    Next,
}

#[derive(Debug)]
pub struct ForLoop {
    pub target: Target,
    pub node: Option<NodeId>,
    pub pattern: Pattern,
    pub iterable: Expr,
    pub body: Expr,
    pub at: Location,
}

#[derive(Debug)]
pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub body: Expr,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "a body has few, and they never move")]
pub enum Statement {
    Let { pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
    Expr(Expr),
}

#[derive(Debug)]
pub enum Pattern {
    Ignore,
    Bind {
        binding: BindingId,
        by_reference: bool,
    },
    Deref(Box<Pattern>),
    Record(Vec<(Field, Pattern)>),
    Array(Vec<Pattern>),
    Equal(Expr),
    Between {
        start: Option<Expr>,
        end: Option<Expr>,
        inclusive: bool,
    },
    /// Matches a slice of this length.
    Slice(Vec<Pattern>),
    /// Matches a slice with room for the parts, of which the one at `rest` takes all that the others leave.
    Ends {
        parts: Vec<Pattern>,
        rest: usize,
    },
    Some(Box<Pattern>),
    None,
    Variant(usize, Box<Pattern>),
    Either(Vec<Pattern>),
    /// As in `name @ 1..=9`.
    All(Vec<Pattern>),
    Unsupported(Obstacle),
}

impl Pattern {
    /// Whether it has alternatives, for each of which a guard is tried.
    pub fn has_cases(&self) -> bool {
        match self {
            Self::Either(_) => true,
            Self::Deref(inner) | Self::Some(inner) | Self::Variant(_, inner) => inner.has_cases(),
            Self::Record(parts) => parts.iter().any(|(_, part)| part.has_cases()),
            Self::Array(parts)
            | Self::Slice(parts)
            | Self::Ends { parts, .. }
            | Self::All(parts) => parts.iter().any(Self::has_cases),
            _ => false,
        }
    }
}
