//! How a kernel's arguments are reached from the annotated function, and how its results are built.

use super::{ArrayId, Binary, Const, InputId, Value, VarId};
use crate::location::NodeId;
use la_arena::ArenaMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A variable of the annotated function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BindingId(pub usize);

/// What is known of a captured variable beyond its type.
#[derive(Clone, Debug)]
pub struct Local {
    pub is_parameter: bool,
    pub borrows: Borrows,
}

/// The variables that one may borrow from.
#[derive(Clone, Debug)]
pub enum Borrows {
    Only(Vec<BindingId>),
    Anything,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub position: usize,
    pub member: syn::Member,
}

/// A place outside the loop, such as `(*self).scale`, or a column, such as the `mass` of each star.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    Variable(BindingId),
    /// A const, a static or a const parameter, which rustc evaluates.
    Constant(syn::ExprPath),
    /// A part of the loop's header, which the host evaluates.
    Operand(NodeId),
    /// The new elements of the output with this position.
    Output(usize),
    /// A scalar of the loop's value.
    Result,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Deref(Pointer),
    Field(Field),
    /// A struct's fields as a tuple of references, from `derive(Element)`.
    Parts,
    /// A model's expression over `self`.
    Host(Rc<str>),
    /// A reference to so many elements from a raw pointer on.
    Pointee(Rc<Extent>),
    /// A slice with the values of an atomic or of a sequence of them. The host adds to them what a launch has changed.
    Atomics {
        is_one: bool,
        /// Whether another thread may use them meanwhile.
        is_shared: bool,
    },
    /// Each element of the first slice on the way.
    Each,
    /// Each cell of a view with strides.
    Cells,
    /// Each element of each array.
    Elements(Count),
    /// Each element of each slice, with the slices padded to one length.
    Rows,
    /// The variant that has this path. A field follows.
    Variant(Rc<str>),
    Tag(Rc<[Case]>),
    Length,
    /// The lengths of the longest and the shortest of `Rows`.
    Widest,
    Narrowest,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    Known(u32),
    Parameter(Rc<str>),
}

/// A [`Count`] as a kernel has it.
#[derive(Clone, Copy)]
pub enum Length {
    Known(u32),
    Input(InputId),
}

/// A variant of an enum or of `Option`.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub path: Rc<str>,
    pub tag: Const,
    /// A value of it, if we can write one.
    pub blank: Option<Shape>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointer {
    Shared,
    Mutable,
    Box,
}

/// How the host builds a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Zero,
    Scalar(InputId),
    Tuple(Vec<Shape>),
    Array(Vec<Shape>),
    Struct(Constructor, Vec<(syn::Member, Shape)>),
    /// The one whose tag the scalar is.
    Choice(InputId, Vec<(Const, Shape)>),
    /// A reference to the item of a column that has this index.
    Item(Path, InputId),
    /// A raw pointer, moved by so many elements.
    Advanced(Path, InputId),
    Output(usize),
    /// A `Vec` of this length, which [`crate::ir::Nest::sizes`] computes.
    Vec(Value, Box<Shape>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constructor {
    /// The path of a struct or variant.
    Literal(Rc<str>),
    /// The path of a struct with `derive(Element)`.
    Derived(Rc<str>),
    /// A model's expression over the names of the fields.
    Host(Rc<str>),
}

/// A `Vec` that the loop adds a known number of elements to.
#[derive(Clone, Debug)]
pub struct Output {
    /// Absent if the loop makes it.
    pub vec: Option<Path>,
    pub count: Value,
    pub blank: Shape,
    /// If `count` is only the most that it may add, the result that says how many it did.
    pub kept: Option<InputId>,
    /// If a loop with no count adds to it, the variable that holds its length, until a pass has set `count`.
    pub cursor: Option<VarId>,
    /// If `count` is a guess, the input that raises it. A launch whose `kept` is greater has left out the rest, and is
    /// made again with that much room.
    pub room: Option<InputId>,
}

/// What the kernel was made from, for rustc to confirm.
#[derive(Clone, Debug, PartialEq)]
pub enum Assumption {
    Constant(syn::ExprPath, Const),
    /// The path names the function that has this path within the crate.
    Function(syn::ExprPath, String),
    /// Nothing runs when a value of this type is dropped.
    NoDestructor(syn::ExprPath),
}

/// A number that sizes a kernel, in terms of what the function is given. It wraps where Rust would panic.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    Number(i64),
    /// An integer or a length that a parameter or a constant leads to.
    Given(Path),
    /// An element of such a sequence, or zero beyond its end.
    Item(Path, Box<Extent>),
    Binary(Binary, Box<Extent>, Box<Extent>),
}

/// What a scalar will be, as seen from the start of the function.
#[derive(Clone, Debug)]
pub struct Forecast {
    pub extent: Extent,
    /// It is right unless one of these, or an item of one, changes between its declaration and the kernel.
    pub steady: Vec<Path>,
    /// Whether it names a constant, which an item of the function could hide.
    pub names_constant: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Captures {
    pub scalars: ArenaMap<InputId, Path>,
    pub forecasts: ArenaMap<InputId, Forecast>,
    /// The variables that the statements before the loop have set to constants.
    pub starts: ArenaMap<InputId, Const>,
    pub arrays: ArenaMap<ArrayId, Path>,
    /// The length that each `Rows` is padded to.
    pub pitches: Vec<(Path, Value)>,
    pub operands: Vec<NodeId>,
    /// The `let`s of the closures from outside that nothing but this loop uses.
    pub closures: Vec<NodeId>,
    pub outputs: Vec<Output>,
    /// Absent for `()`.
    pub result: Option<Shape>,
    /// The enums from outside that the loop assigns, each with its last value.
    pub rebuilt: Vec<(Path, Shape)>,
    pub assumptions: Vec<Assumption>,
    pub locals: BTreeMap<BindingId, Local>,
    /// The variables that were bound to values, for shaders that people read.
    pub names: Vec<(Value, syn::Ident, crate::location::Location)>,
}

impl Captures {
    /// If so, its arrays may be anybody's, and may overlap.
    pub fn follows_raw_pointer(&self) -> bool {
        self.arrays.values().any(Path::follows_raw_pointer)
    }

    pub fn has_atomics(&self) -> bool {
        self.arrays.values().any(Path::is_atomic)
    }

    /// Whether each index below the array's length is an element. One may lie between two rows.
    pub fn is_dense(&self, array: ArrayId) -> bool {
        let mut steps = self.arrays.get(array).into_iter().flat_map(|path| &path.steps);
        !steps.any(|step| matches!(step, Step::Rows | Step::Cells))
    }

    /// Whether its elements lie next to each other in the user's memory, as those of scratch do too.
    pub fn is_slice(&self, array: ArrayId) -> bool {
        self.arrays.get(array).is_none_or(|path| {
            let mut steps =
                path.steps.iter().rev().skip_while(|step| matches!(step, Step::Elements(_)));
            steps.next() == Some(&Step::Each) && path.first_coded_step().is_none()
        })
    }

    /// The steps from the last sequence whose length is not part of its type.
    fn within_items(&self, array: ArrayId) -> &[Step] {
        let steps = self.arrays.get(array).map_or(&[][..], |path| &path.steps);
        let is_start = |step: &Step| matches!(step, Step::Each | Step::Cells | Step::Rows);
        &steps[steps.iter().rposition(is_start).unwrap_or_default()..]
    }

    /// The lengths of the arrays inside each item, outermost first.
    pub fn inner_lengths(&self, array: ArrayId) -> Vec<Length> {
        let length = |step: &Step| match step {
            Step::Elements(Count::Known(count)) => Some(Length::Known(*count)),
            Step::Elements(Count::Parameter(name)) => {
                let is_it = |root: &Root| matches!(root, Root::Constant(constant) if constant.path.is_ident(&**name));
                self.scalars
                    .iter()
                    .find(|(_, path)| is_it(&path.root))
                    .map(|it| Length::Input(it.0))
            }
            _ => None,
        };
        self.within_items(array).iter().filter_map(length).collect()
    }

    /// Whether it has several axes in one block of memory, with a struct between two of them or below the last.
    pub fn has_spaced_rows(&self, array: ArrayId) -> bool {
        self.is_dense(array)
            && !self.is_slice(array)
            && !self.is_coded(array)
            && !self.inner_lengths(array).is_empty()
    }

    /// Whether neighbours along its last axis are neighbours in memory.
    pub fn ends_in_elements(&self, array: ArrayId) -> bool {
        matches!(self.within_items(array).last(), Some(Step::Elements(_)))
    }

    /// Whether the array is a part of an enum or the like, whose stores must keep their order: a field
    /// needs its tag first.
    pub fn is_coded(&self, array: ArrayId) -> bool {
        self.arrays.get(array).is_some_and(|path| path.first_coded_step().is_some())
    }
}

impl Output {
    /// Its count, and the lengths of the `Vec`s in an element.
    pub fn sizes(&self) -> Vec<Value> {
        let length = |it: &Shape| if let Shape::Vec(length, _) = it { Some(*length) } else { None };
        [self.count].into_iter().chain(self.blank.all().into_iter().filter_map(length)).collect()
    }
}

impl Step {
    /// Whether the borrow checker sees through it.
    pub fn is_direct(&self) -> bool {
        matches!(self, Self::Deref(_) | Self::Field(_) | Self::Pointee(_))
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Self::Each | Self::Cells | Self::Elements(_) | Self::Rows)
    }
}

impl Path {
    pub fn new(root: Root) -> Self {
        Self { root, steps: Vec::new() }
    }

    pub fn variable(&self) -> Option<BindingId> {
        if let Root::Variable(variable) = self.root { Some(variable) } else { None }
    }

    pub fn then(&self, step: Step) -> Self {
        Self { root: self.root.clone(), steps: [&self.steps[..], &[step]].concat() }
    }

    pub fn first(&self, steps: usize) -> Self {
        Self { root: self.root.clone(), steps: self.steps[..steps].to_vec() }
    }

    /// The place that must be borrowed as a whole, and the route on from there.
    pub fn split(&self) -> (Self, &[Step]) {
        let direct = self.steps.iter().take_while(|step| step.is_direct()).count();
        (self.first(direct), &self.steps[direct..])
    }

    /// In a column, the first step from which its scalars have no fixed place in their items.
    pub fn first_coded_step(&self) -> Option<usize> {
        let start = self.steps.iter().position(Step::is_sequence)?;
        (start..self.steps.len()).find(|&at| match &self.steps[at] {
            Step::Variant(_) | Step::Tag(_) | Step::Length => true,
            Step::Deref(_)
                if self.steps[..at].ends_with(&[Step::Parts, self.steps[at - 1].clone()]) =>
            {
                false
            }
            Step::Deref(_) => {
                self.steps[at..].iter().find(|step| !step.is_direct() && **step != Step::Parts)
                    != Some(&Step::Rows)
            }
            _ => false,
        })
    }

    /// The steps that lead on from `prefix` to this place.
    pub fn below(&self, prefix: &Self) -> Option<&[Step]> {
        self.steps.strip_prefix(&*prefix.steps).filter(|_| self.root == prefix.root)
    }

    pub fn follows_raw_pointer(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Pointee(_)))
    }

    pub fn is_atomic(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Atomics { .. }))
    }

    pub fn pointers(&self) -> impl Iterator<Item = Pointer> {
        self.steps.iter().filter_map(|it| if let Step::Deref(own) = it { Some(*own) } else { None })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.steps.iter().filter_map(|it| if let Step::Field(own) = it { Some(own) } else { None })
    }
}

impl Shape {
    pub fn is_unit(&self) -> bool {
        *self == Self::Tuple(Vec::new())
    }

    /// Itself and all that is inside it.
    pub fn all(&self) -> Vec<&Self> {
        let parts: Vec<_> = match self {
            Self::Tuple(parts) | Self::Array(parts) => parts.iter().collect(),
            Self::Struct(_, fields) => fields.iter().map(|(_, part)| part).collect(),
            Self::Choice(_, cases) => cases.iter().map(|(_, case)| case).collect(),
            Self::Vec(_, element) => vec![element],
            _ => Vec::new(),
        };
        [self].into_iter().chain(parts.into_iter().flat_map(Self::all)).collect()
    }
}
