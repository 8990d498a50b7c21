//! Rust types as the front end sees them, and their unification.

use super::source::ItemId;
use crate::ir::Scalar;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub struct Ty {
    pub head: Head,
    pub arguments: Vec<Ty>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Variable(usize),
    Scalar(Scalar),
    Tuple,
    Ref {
        mutable: bool,
    },
    Slice,
    /// The element, then the length.
    Array,
    /// The length of an array.
    Count(u64),
    Vec,
    Box,
    Option,
    Struct(ItemId),
    /// A range of the argument's values.
    Range,
    /// Any chain of iterator adapters that yields the argument.
    Iterator,
    /// A type that we can name and no more.
    Opaque(Rc<str>),
}

impl Ty {
    pub fn new(head: Head, arguments: impl Into<Vec<Ty>>) -> Self {
        Self { head, arguments: arguments.into() }
    }

    pub fn unit() -> Self {
        Self::new(Head::Tuple, [])
    }

    pub fn opaque(name: &str) -> Self {
        Self::new(Head::Opaque(name.into()), [])
    }

    pub fn within(self, head: Head) -> Self {
        Self::new(head, [self])
    }

    pub fn reference(self, mutable: bool) -> Self {
        self.within(Head::Ref { mutable })
    }

    /// The first argument: the referent, element or item.
    pub fn inner(&self) -> &Ty {
        &self.arguments[0]
    }

    pub fn scalar(&self) -> Option<Scalar> {
        match self.head {
            Head::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self.head, Head::Slice | Head::Array | Head::Vec)
    }

    /// Whether it surely borrows nothing.
    pub fn owns_only_scalars(&self) -> bool {
        match self.head {
            Head::Scalar(_) => true,
            Head::Slice | Head::Array | Head::Vec | Head::Box => self.inner().owns_only_scalars(),
            _ => false,
        }
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.head, Head::Ref { .. } | Head::Box)
    }

    pub fn is_variable(&self) -> bool {
        matches!(self.head, Head::Variable(_))
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::new(Head::Scalar(scalar), [])
    }
}

/// What an unsolved type may still become.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Any,
    /// Of unknown type but used as a number. It is a guess, which the kernel confirms when it runs.
    Number,
    Integer,
    Float,
}

impl Class {
    fn admits(self, ty: &Ty) -> bool {
        match self {
            Self::Any => true,
            Self::Number => ty.scalar().is_some(),
            Self::Integer => ty.scalar().is_some_and(Scalar::is_integer),
            Self::Float => ty.scalar().is_some_and(Scalar::is_float),
        }
    }

    fn meet(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Any, class) | (class, Self::Any) => Some(class),
            (Self::Number, class) | (class, Self::Number) => Some(class),
            _ => (self == other).then_some(self),
        }
    }
}

#[derive(Debug, Default)]
pub struct Table {
    variables: Vec<Result<Ty, Class>>,
}

impl Table {
    pub fn fresh(&mut self, class: Class) -> Ty {
        self.variables.push(Err(class));
        Ty::new(Head::Variable(self.variables.len() - 1), [])
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty()
    }

    /// `ty` with its head solved as far as is known.
    pub fn shallow(&self, ty: &Ty) -> Ty {
        let mut ty = ty;
        while let Head::Variable(variable) = ty.head
            && let Ok(solution) = &self.variables[variable]
        {
            ty = solution;
        }
        ty.clone()
    }

    pub fn class(&self, ty: &Ty) -> Option<Class> {
        match self.shallow(ty).head {
            Head::Variable(variable) => self.variables[variable].as_ref().err().copied(),
            _ => None,
        }
    }

    /// `ty` once inference is over, with Rust's defaults for literals.
    pub fn solved(&self, ty: &Ty) -> Ty {
        match self.class(ty) {
            Some(Class::Integer) => Scalar::I32.into(),
            Some(Class::Float) => Scalar::F64.into(),
            _ => {
                let Ty { head, arguments } = self.shallow(ty);
                Ty { head, arguments: arguments.iter().map(|ty| self.solved(ty)).collect() }
            }
        }
    }

    /// Makes two types equal where it can. rustc has the last word on whether they are, so a
    /// mismatch means only that we misread something: lowering then finds types that disagree.
    pub fn unify(&mut self, a: &Ty, b: &Ty) {
        let (a, b) = (self.shallow(a), self.shallow(b));
        match (&a.head, &b.head) {
            (&Head::Variable(x), &Head::Variable(y)) => {
                let classes = self.class(&a).zip(self.class(&b));
                if let Some(class) = classes.and_then(|(a, b)| a.meet(b)).filter(|_| x != y) {
                    self.variables[y] = Err(class);
                    self.variables[x] = Ok(b);
                }
            }
            (&Head::Variable(x), _) => {
                let fits = self.class(&a).is_some_and(|class| class.admits(&b));
                if fits && !self.occurs(x, &b) {
                    self.variables[x] = Ok(b);
                }
            }
            (_, Head::Variable(_)) => self.unify(&b, &a),
            (x, y) if x == y || matches!((x, y), (Head::Ref { .. }, Head::Ref { .. })) => {
                a.arguments.iter().zip(&b.arguments).for_each(|(a, b)| self.unify(a, b));
            }
            _ => {}
        }
    }

    fn occurs(&self, variable: usize, ty: &Ty) -> bool {
        let ty = self.shallow(ty);
        ty.head == Head::Variable(variable) || ty.arguments.iter().any(|t| self.occurs(variable, t))
    }
}
