//! What expressions evaluate to while lowering.

use crate::front::tree::{Body, Closure, ForLoop};
use crate::front::types::Ty;
use crate::ir::capture::{BindingId, Path};
use crate::ir::{ArrayId, Label, Nest, Site, Value, VarId};
use crate::location::{Location, NodeId};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub enum Val {
    Scalar(Value),
    /// A tuple or struct. An `Option` is a flag and a payload; an enum is a tag and each variant.
    Record(Rc<[Val]>),
    Array(Rc<[Val]>),
    Ref(Rc<Place>),
    Iter(Rc<Iter>),
    Closure(Same<Bound>),
    /// What a generated iterator gives its items to.
    Emit(Same<Sink>),
    Collected(Collected),
    /// A new `Vec` that a model pushes to, by its position among the outputs.
    Output(usize),
    /// A `Vec` of the user's that has been moved, and is still read where it is.
    Moved(Rc<Place>),
    /// A string literal, which only a panic's message can use.
    Text,
    /// The payload of `None`, or the fields of a variant that the value is not.
    Absent,
}

/// Equal only to itself.
pub struct Same<T>(pub Rc<T>);

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0))
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// A closure with the variables that were in scope where it was made.
pub struct Bound {
    pub closure: Rc<Closure>,
    pub body: Rc<Body>,
    pub locals: HashMap<BindingId, Place>,
}

/// A `Vec` whose items are made only when it is put in an output.
#[derive(Clone, PartialEq)]
pub struct Collected {
    pub items: Rc<Iter>,
    /// The builder's count when `collect` was called.
    pub effects: usize,
    /// Likewise the count of reads.
    pub reads: usize,
}

#[derive(Clone, PartialEq)]
pub enum Place {
    /// A temporary, or a variable that never changes.
    Value(Val),
    Variable(VarId),
    Record(Rc<[Place]>),
    Element {
        layout: Layout,
        index: Value,
        site: Site,
    },
    Run(Run),
    Cursor(Cursor),
    Growing(Growing),
    /// An iterator in a `mut` variable, with how often it has been stepped.
    Stepped(Rc<Iter>, VarId),
    /// The first if the condition holds.
    Either(Value, [Rc<Place>; 2]),
    /// Outside the loop.
    Outer(Path, Ty),
}

/// A `Vec` of an iteration's own, whose length changes.
#[derive(Clone, PartialEq)]
pub struct Growing {
    pub layout: Layout,
    pub length: VarId,
}

/// Consecutive elements: a slice, or a whole array.
#[derive(Clone, PartialEq)]
pub struct Run {
    pub layout: Layout,
    pub offset: Value,
    pub length: Value,
}

/// Where the scalars of an array's elements lie.
#[derive(Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Layout {
    Scalar(ArrayId),
    /// Each field has arrays of its own.
    Record(Rc<[Layout]>),
    Array(u32, Rc<Layout>),
    /// The fields of a variant that no element is.
    Absent,
    /// In the user's data, which is taken apart as needed.
    Host(Path, Ty),
}

/// Makes one scalar of two, either of which may be absent.
pub type Merge<'m> = dyn FnMut(Option<Value>, Option<Value>) -> Option<Value> + 'm;

impl Layout {
    pub fn arrays(&self) -> Vec<ArrayId> {
        match self {
            Self::Scalar(array) => vec![*array],
            Self::Record(fields) => fields.iter().flat_map(Self::arrays).collect(),
            Self::Array(_, inner) => inner.arrays(),
            Self::Host(..) | Self::Absent => Vec::new(),
        }
    }
}

impl Val {
    pub fn unit() -> Self {
        Self::Record([].into())
    }

    pub fn pair(first: Self, second: Self) -> Self {
        Self::Record([first, second].into())
    }

    pub fn scalars(first: Value, second: Value) -> Self {
        Self::pair(Self::Scalar(first), Self::Scalar(second))
    }

    pub fn is_constant(&self, nest: &Nest) -> bool {
        match self {
            Self::Scalar(value) => nest.constant(*value).is_some(),
            Self::Record(parts) | Self::Array(parts) => parts.iter().all(|p| p.is_constant(nest)),
            Self::Ref(place) => matches!(&**place, Place::Value(val) if val.is_constant(nest)),
            Self::Absent | Self::Text => true,
            _ => false,
        }
    }

    /// Whether nothing has been changed since the `Vec`s in it were collected.
    pub fn was_collected_at(&self, effects: usize) -> bool {
        match self {
            Self::Collected(collected) => collected.effects == effects,
            Self::Record(parts) | Self::Array(parts) => {
                parts.iter().all(|part| part.was_collected_at(effects))
            }
            _ => true,
        }
    }

    /// Merges two values scalar by scalar. `None` if they differ in more than their scalars.
    pub fn zip(&self, other: &Self, merge: &mut Merge) -> Option<Self> {
        match (self, other) {
            (Self::Absent, Self::Absent) => Some(Self::Absent),
            (Self::Absent, _) => other.zip_with(other, &mut |_, b| merge(None, b)),
            (_, Self::Absent) => self.zip_with(self, &mut |a, _| merge(a, None)),
            _ => self.zip_with(other, merge),
        }
    }

    fn zip_with(&self, other: &Self, merge: &mut Merge) -> Option<Self> {
        let mut parts = |a: &[Self], b: &[Self]| -> Option<Rc<[Self]>> {
            (a.len() == b.len()).then_some(())?;
            a.iter().zip(b).map(|(a, b)| a.zip(b, merge)).collect()
        };
        Some(match (self, other) {
            (Self::Record(a), Self::Record(b)) => Self::Record(parts(a, b)?),
            (Self::Array(a), Self::Array(b)) => Self::Array(parts(a, b)?),
            (Self::Scalar(a), Self::Scalar(b)) => Self::Scalar(merge(Some(*a), Some(*b))?),
            (Self::Ref(a), Self::Ref(b)) => Self::Ref(a.zip(b, merge)?.into()),
            (Self::Iter(a), Self::Iter(b))
                if let (
                    &Iter::Range { start: Some(s), end: Some(e), inclusive: false },
                    &Iter::Range { start, end: end @ Some(_), inclusive: false },
                ) = (&**a, &**b) =>
            {
                let (start, end) =
                    (Some(merge(Some(s), Some(start?))?), Some(merge(Some(e), end)?));
                Self::Iter(Iter::Range { start, end, inclusive: false }.into())
            }
            _ => return None,
        })
    }
}

impl Place {
    /// The place that holds the elements of a `Vec` which has been moved here.
    pub fn unmoved(&self) -> &Self {
        if let Self::Value(Val::Moved(vec)) = self { vec.unmoved() } else { self }
    }

    pub fn as_growing(&self) -> Option<&Growing> {
        if let Self::Growing(vec) = self.unmoved() { Some(vec) } else { None }
    }

    fn zip(&self, other: &Self, merge: &mut Merge) -> Option<Self> {
        Some(match (self, other) {
            (Self::Value(a), Self::Value(b)) => Self::Value(a.zip(b, merge)?),
            (Self::Run(a), Self::Run(b)) if a.layout == b.layout => Self::Run(Run {
                layout: a.layout.clone(),
                offset: merge(Some(a.offset), Some(b.offset))?,
                length: merge(Some(a.length), Some(b.length))?,
            }),
            (
                Self::Element { layout, index, site },
                Self::Element { layout: same, index: b, .. },
            ) if layout == same => {
                let index = merge(Some(*index), Some(*b))?;
                Self::Element { layout: layout.clone(), index, site: site.clone() }
            }
            (Self::Either(a, [a0, a1]), Self::Either(b, [b0, b1])) => {
                let places = [a0.zip(b0, merge)?.into(), a1.zip(b1, merge)?.into()];
                Self::Either(merge(Some(*a), Some(*b))?, places)
            }
            _ => (self == other).then(|| self.clone())?,
        })
    }
}

#[derive(PartialEq)]
pub enum Iter {
    Range {
        start: Option<Value>,
        end: Option<Value>,
        inclusive: bool,
    },
    /// References to the elements.
    Elements(Run),
    Chunks {
        run: Run,
        size: Value,
        exact: bool,
    },
    Windows(Run, Value),
    Zip(Rc<Iter>, Rc<Iter>),
    Enumerate(Rc<Iter>),
    /// With its length.
    Rev(Rc<Iter>, Value),
    StepBy(Rc<Iter>, Value),
    Skip(Rc<Iter>, Value),
    Take(Rc<Iter>, Value),
    Copied(Rc<Iter>),
    Map(Rc<Iter>, Val),
    /// A closure that calls its argument with each item. It has no positions.
    Generated(Val),
}

impl Iter {
    pub fn has_positions(&self) -> bool {
        !matches!(self, Self::Generated(_))
    }
}

/// What is done with each item.
#[derive(Clone)]
pub enum Consumer {
    Loop(Rc<ForLoop>),
    Output(usize),
    /// It is kept, since there is no other.
    Only,
}

impl Consumer {
    pub(super) fn node(&self) -> Option<NodeId> {
        match self {
            Self::Loop(each) => each.node,
            Self::Output(_) | Self::Only => None,
        }
    }
}

/// A consumer that waits in one of the callers' frames.
pub struct Sink {
    pub(super) consumer: Consumer,
    pub(super) frame: usize,
    /// The block around the whole iteration.
    pub(super) end: Label,
}

/// A variable that refers to an element or a slice of one column, by position.
#[derive(Clone, PartialEq)]
pub struct Cursor {
    pub(super) key: Key,
    pub(super) start: VarId,
    pub(super) length: VarId,
}

/// Where a cursor is declared, and how many were before it there. It is the same in every attempt.
pub(super) type Key = (Location, usize);
