//! The loops as the user wrote them, with their directives.

use super::Scalar;
use crate::location::{Location, NodeId};
use proc_macro2::Span;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    For,
    /// A call that consumes an iterator, if its types turn out so.
    Chain,
    /// A `while` or a `loop`.
    Open,
    /// Calls of annotated functions, whose loops have been fused. These come last in a function's list.
    Calls,
}

#[derive(Clone)]
pub struct Loop {
    pub node: NodeId,
    /// The position in the list of the loop around it.
    pub parent: Option<usize>,
    pub form: Form,
    /// The `let`s of the closures around it, outermost first.
    pub closures: Vec<NodeId>,
    /// What its header computes, in order.
    pub operands: Vec<NodeId>,
    pub directives: Directives,
    pub keyword: Span,
    pub at: Location,
    pub last_line: u32,
    /// Whether it stands for a nest that is compiled only to be fused.
    pub is_for_fusion: bool,
    /// Whether it is a call of `sort` or the like, of which `strict` asks nothing.
    pub is_sort: bool,
}

/// How far floats may differ from those of plain Rust.
#[derive(Clone, Copy, PartialEq)]
pub enum Floats {
    Exact,
    Standard,
    Fast,
}

/// Each directive keeps its span, for what is said about it.
#[derive(Clone, Default)]
pub struct Directives {
    pub parallel: Option<Span>,
    pub seq: Option<Span>,
    pub independent: Option<Span>,
    pub gpu_if: Option<syn::Expr>,
    pub hints: Hints,
}

/// Wishes for the schedule, none of which can change what is proved.
#[derive(Clone, Default, PartialEq)]
pub struct Hints {
    /// The most loops that become dimensions.
    pub collapse: Option<u32>,
    /// The indices that a workgroup takes of the last one or two dimensions.
    pub tile: Vec<u32>,
    pub workgroup: Option<u32>,
}

/// A scalar for some of the parameters. Nothing is known of the others.
pub type Choice = Vec<(syn::Ident, Scalar)>;

impl Loop {
    /// Stands for a `for` loop in a helper.
    pub fn unwritten(at: Location) -> Self {
        let (directives, keyword) = (Directives::default(), Span::call_site());
        Self {
            node: NodeId(0),
            parent: None,
            form: Form::For,
            closures: Vec::new(),
            operands: Vec::new(),
            directives,
            keyword,
            last_line: at.line,
            is_for_fusion: false,
            is_sort: false,
            at,
        }
    }
}

impl Directives {
    pub fn is_empty(&self) -> bool {
        self.parallel.or(self.seq).or(self.independent).is_none()
            && self.gpu_if.is_none()
            && self.hints == Hints::default()
    }
}
