//! How a kernel's arguments are reached from the annotated function.

use super::tree::{BindingId, Body, Expr, Field, Kind};
use super::types::{Head, Ty};
use crate::ir::{ArrayId, Const, InputId};
use crate::location::snippet;
use la_arena::ArenaMap;

/// A place outside the loop, such as `(*self).weights`.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Root {
    Variable(BindingId),
    /// A const or static, which rustc evaluates.
    Constant(syn::ExprPath),
    /// A bound of the loop's range, which the host evaluates.
    Start,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Deref(Pointer),
    Field(Field),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointer {
    Shared,
    Mutable,
    Box,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HostArray {
    pub path: Path,
    /// How many levels of fixed-size arrays lie between it and its scalars.
    pub nesting: usize,
}

/// What the kernel was made from, for rustc to confirm.
#[derive(Clone, Debug, PartialEq)]
pub enum Belief {
    Constant(syn::ExprPath, Const),
    /// The path names the function that has this path within the crate.
    Function(syn::ExprPath, String),
}

#[derive(Clone, Debug, Default)]
pub struct Captures {
    pub scalars: ArenaMap<InputId, Path>,
    pub arrays: ArenaMap<ArrayId, HostArray>,
    pub beliefs: Vec<Belief>,
}

impl Pointer {
    pub fn of(ty: &Ty) -> Option<Self> {
        match ty.head {
            Head::Ref { mutable: true } => Some(Self::Mutable),
            Head::Ref { mutable: false } => Some(Self::Shared),
            Head::Box => Some(Self::Box),
            _ => None,
        }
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

    /// The place that a reference points to, if it is made of variables and fields alone.
    pub fn behind(reference: &Expr, body: &Body) -> Option<Self> {
        if let Kind::Borrow(place) = &*reference.kind {
            return Self::of(place, body);
        }
        let pointer = Pointer::of(&body.types.solved(&reference.ty))?;
        Some(Self::of(reference, body)?.then(Step::Deref(pointer)))
    }

    fn of(place: &Expr, body: &Body) -> Option<Self> {
        match &*place.kind {
            Kind::Local(variable) => Some(Self::new(Root::Variable(*variable))),
            Kind::Deref(pointer) => Self::behind(pointer, body),
            Kind::Field(base, field) => {
                Some(Self::of(base, body)?.then(Step::Field(field.clone())))
            }
            _ => None,
        }
    }

    /// The steps that lead on from `prefix` to this place.
    pub fn below(&self, prefix: &Self) -> Option<&[Step]> {
        self.steps.strip_prefix(&*prefix.steps).filter(|_| self.root == prefix.root)
    }

    pub fn pointers(&self) -> impl Iterator<Item = Pointer> {
        self.steps.iter().filter_map(|step| match step {
            Step::Deref(pointer) => Some(*pointer),
            Step::Field(_) => None,
        })
    }

    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        self.steps.iter().filter_map(|step| match step {
            Step::Field(field) => Some(field),
            Step::Deref(_) => None,
        })
    }

    /// As the user would write it.
    pub fn name(&self, body: &Body) -> String {
        let root = match &self.root {
            Root::Variable(variable) => body.bindings[*variable].name.to_string(),
            Root::Constant(path) => snippet(path),
            Root::Start => "start".to_owned(),
            Root::End => "end".to_owned(),
        };
        self.fields().fold(root, |name, field| format!("{name}.{}", snippet(&field.member)))
    }
}
