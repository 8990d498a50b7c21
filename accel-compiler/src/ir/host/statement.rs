//! Host statements and their operations.

use super::neighbour::{Neighbour, Work};
use super::roots::{Place, Places, Use};
use super::syntax::Syntax;
use crate::ir::Kernel;
use crate::ir::capture::BindingId;
use crate::location::{NodeId, Position};
use proc_macro2::Span;
use std::rc::Rc;

/// A statement, or a part of one.
#[derive(Clone)]
pub struct Stmt {
    pub op: Op,
    pub parts: Vec<Stmt>,
    /// Absent if the operation and its parts are all there is.
    pub syntax: Option<Rc<Syntax>>,
    pub semicolon: Option<syn::Token![;]>,
    /// Those of its own tokens, and those that its operation follows.
    pub uses: Vec<Use>,
    /// Whether its own tokens may `break` or `continue`.
    pub jumps: bool,
    pub neighbour: Option<Neighbour>,
}

#[derive(Clone)]
pub enum Op {
    Opaque,
    Item,

    /// A closure, an `async` or `const` block, or an `unsafe` one that may follow a pointer. It could run
    /// when the data region is gone, or reach an array without naming it, so nothing in it is followed.
    Detached,

    Block,
    /// A block that is compiled under these conditions. Its last part has them written on it.
    Cfg(Vec<syn::Attribute>),
    /// What a `break` may leave.
    Labelled,
    /// An `if` or a `match`. The parts that are blocks are its arms, and run after the others.
    If,
    /// The last part is its body. The one before is the iterator of a `for`, or a block for the test of a `while`.
    Loop(Loop),

    /// Its part runs with a data region.
    Region(Option<Copying>),
    /// The root's mirrors end with this block.
    Scope(BindingId),
    /// A call of an annotated function, which takes its arguments' arrays where they are.
    Call(Call),
    /// Its part gives a `Vec` that goes into this place, or is the function's result.
    Alloc(Option<Place>),
    /// Under an `Alloc`: `vec![x; n]`, which the device can make for itself.
    Fill,
    /// Under an `Alloc`: the `Vec` of another variable.
    Move(Place),
    /// Under an `Alloc`: a copy of scalars.
    Clone(Places),
    Swap(Place, Place),
    /// An index, which moves only the items that it picks.
    Element,
    /// Copies to the host what is newer on the device.
    ToHost(Places),
    /// The same, and then ends the mirrors.
    Invalidate(Places),

    /// Its part is a loop that may get a kernel.
    Nest(Nest),
    /// Its part is in a loop's header, and starts at this span. It has none where a launch has hoisted it.
    Operand(NodeId, Span),
    /// Its parts are those of [`Phase`].
    Launch(Launch),
    /// Its part runs unless a fused kernel has done its work, as the member of this number.
    Fused {
        kernel: usize,
        member: usize,
    },
    /// Its parts are a loop, the transfers that end all need to follow it, and a plain copy of the loop.
    /// The copies change over between turns.
    VersionedLoop {
        has_kernels: bool,
        has_calls: bool,
    },
    /// Its parts are the function's region and a plain copy, for calls that are small.
    VersionedCall(SmallCall),
}

#[derive(Clone)]
pub struct Loop {
    pub copying: Option<Copying>,
    /// False for a `loop` with no `break` of its own.
    pub may_end: bool,
    /// Whether it launches nothing, so that its transfers stand before it.
    pub is_flat: bool,
    /// Whether it goes through all of a range, unless it fails.
    pub is_counted: bool,
    /// Whether it tells the runtime of its turns, so that `auto` can weigh those that are left.
    pub is_followed: bool,
}

/// The terms on which code may stand twice in the function.
#[derive(Clone)]
pub struct Copying {
    /// In words.
    pub length: usize,
    /// For each macro or closure in the way, the loops around it. It is harmless in a kernel, where it has been read.
    pub obstacles: Vec<Vec<NodeId>>,
}

#[derive(Clone)]
pub struct Call {
    /// The hash of its name.
    pub callee: u64,
    pub at: Option<Position>,
    /// Empty for one that is not passed on.
    pub arguments: Vec<Places>,
    /// The arguments that call functions of their own.
    pub paused: Vec<usize>,
}

#[derive(Clone)]
pub struct Nest {
    pub node: NodeId,
    /// Of its first token.
    pub span: Span,
    pub copying: Option<Copying>,
    /// Whether each call runs it exactly once, panics aside.
    pub runs_once: bool,

    /// Whether it may have a `move` closure.
    pub has_move: bool,
}

#[derive(Clone)]
pub struct Launch {
    pub nest: Nest,
    /// The position of its first kernel.
    pub kernel: usize,
    pub site: Site,
    /// In the order of their evaluation.
    pub operands: Vec<NodeId>,
    /// For each captured place, where its mirrors are kept. One with none has them for this launch only.
    pub homes: Vec<Places>,

    /// Whether nothing else in the function launches, and no loop repeats it.
    pub is_alone: bool,
    /// Whether a small run takes a copy of the loop with nothing around it.
    pub has_plain_run: bool,
}

/// The parts of a launch, which are blocks. The first two run before its kernel, and one of the others after it.
#[derive(Clone, Copy)]
pub enum Phase {
    /// Ends with the tuple of its operands.
    Operands,
    Before,
    Done,
    /// Ends with the loop as written, unless the kernel is a fused one.
    Declined,
    /// Only if loops inside have standby kernels: the loop as host code around them.
    Refused,
}

/// What stands around a launch.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Region,
    /// No data region.
    Detached,
    /// The plain copy of a host loop, where nobody looks at small runs.
    Resting,
}

#[derive(Clone)]
pub struct SmallCall {
    /// Each must be small, by the extents of its captures.
    pub kernels: Vec<usize>,
    /// Whether its callees must also have been idle.
    pub has_calls: bool,
    /// Whether each of its loops that has a kernel runs once, so that the profile can count them at its start.
    pub is_regular: bool,
    /// Whether the region goes into a function of its own.
    pub is_outlined: bool,
    /// Whether what then remains should be inlined.
    pub is_inlined: bool,
}

impl Copying {
    pub fn are_met(&self, kernels: &[Kernel]) -> bool {
        let has_kernel = |node: &NodeId| kernels.iter().any(|kernel| kernel.origin.node == *node);
        self.obstacles.iter().all(|loops| loops.iter().any(has_kernel))
    }
}

impl Op {
    /// Whether it is the user's code with a word to the data region.
    pub fn is_step(&self) -> bool {
        use Op::{Alloc, Call, Clone, Element, Fill, Move, Swap};
        matches!(self, Call(_) | Alloc(_) | Fill | Move(_) | Clone(_) | Swap(..) | Element)
    }

    /// Whether it is only a word to the data region.
    pub fn is_notice(&self) -> bool {
        matches!(self, Self::Scope(_) | Self::ToHost(_) | Self::Invalidate(_))
    }
}

impl Stmt {
    pub fn new(op: Op, parts: Vec<Self>) -> Self {
        Self {
            op,
            parts,
            syntax: None,
            semicolon: None,
            uses: Vec::new(),
            jumps: false,
            neighbour: None,
        }
    }

    pub fn block(parts: Vec<Self>) -> Self {
        Self::new(Op::Block, parts)
    }

    /// With no parts and no effects, unless they are added.
    pub fn opaque(expr: syn::Expr) -> Self {
        Self { syntax: Some(Syntax::Expr(expr).into()), ..Self::new(Op::Opaque, Vec::new()) }
    }

    pub fn is_block(&self) -> bool {
        matches!(self.op, Op::Block)
    }

    /// An item that means the same anywhere in its block. A macro does not.
    pub fn is_hoistable_item(&self) -> bool {
        let is_macro = matches!(
            self.syntax.as_deref(),
            Some(Syntax::Statement(syn::Stmt::Item(syn::Item::Macro(_))))
        );
        matches!(self.op, Op::Item) && !is_macro
    }

    pub fn launch(&self) -> Option<&Launch> {
        if let Op::Launch(launch) = &self.op { Some(launch) } else { None }
    }

    /// The loop that it launches, or the call that it is.
    pub fn work(&self) -> Option<Work> {
        match &self.op {
            Op::Launch(launch) => Some(Work::Loop(launch.nest.node)),
            Op::Call(call) => call.at.map(Work::Call),
            _ => None,
        }
    }

    pub fn phase(&self, phase: Phase) -> &Self {
        &self.parts[phase as usize]
    }

    pub fn refused(&self) -> Option<&Self> {
        self.launch().and(self.parts.get(Phase::Refused as usize))
    }

    pub fn followed(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|own| own.is_followed)
    }

    /// Whether it may leave arrays on the device that were not there.
    pub fn launches(&self) -> bool {
        self.passes_arrays() || self.launch().is_some_and(|launch| launch.site == Site::Region)
    }

    pub fn passes_arrays(&self) -> bool {
        matches!(self.op, Op::Call(_)) && self.followed().next().is_some()
    }

    /// Itself and all that is inside it, each before its parts.
    pub fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|it| pending.extend(it.parts.iter().rev()))
        })
    }

    /// In the order of [`Self::all`]. What `edit` leaves is what is walked.
    pub fn walk(&mut self, edit: &mut impl FnMut(&mut Self)) {
        edit(self);
        self.parts.iter_mut().for_each(|part| part.walk(edit));
    }

    /// Puts what `make` makes of it in its place, before its semicolon.
    pub fn replace(&mut self, make: impl FnOnce(Self) -> Self) {
        let semicolon = self.semicolon.take();
        *self = Self { semicolon, ..make(std::mem::replace(self, Self::block(Vec::new()))) };
    }

    /// Leaves a wrapper's last part in its place.
    pub fn unwrap(&mut self) {
        self.replace(|mut wrapper| wrapper.parts.pop().expect("a wrapper has a part"));
    }

    /// Makes a step the user's code again.
    pub fn make_opaque(&mut self) {
        if let (Op::Alloc(_), [value]) = (&self.op, &mut self.parts[..])
            && matches!(value.op, Op::Fill | Op::Move(_) | Op::Clone(_) | Op::Call(_))
            && !value.passes_arrays()
        {
            value.make_opaque();
        }
        self.op = Op::Opaque;
        self.uses.iter_mut().for_each(|own| own.is_followed = false);
    }

    /// Takes out every word to the data region, but for the steps that are `kept`.
    pub fn strip(&mut self, kept: impl Fn(&Op) -> bool) {
        self.walk(&mut |statement| {
            statement.parts.retain(|part| !part.op.is_notice());
            if statement.op.is_step() && !kept(&statement.op) {
                statement.make_opaque();
            }
        });
    }
}
