//! Rust types as the front end sees them, and their unification.

use super::source::ItemId;
use crate::ir::Scalar;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Ty {
    pub head: Head,
    pub arguments: Vec<Ty>,
    /// Set where the code sees a type parameter, whose methods come from its bounds. It is no part
    /// of the type's identity.
    pub is_parameter: bool,
}

impl PartialEq for Ty {
    fn eq(&self, other: &Self) -> bool {
        self.head == other.head && self.arguments == other.arguments
    }
}

impl Eq for Ty {}

impl Hash for Ty {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.head, &self.arguments).hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// The length of an array, or another const argument.
    Count(u64),
    /// A const parameter of the annotated function.
    ConstParameter(Rc<str>),
    Vec,
    Box,
    Option,
    Struct(ItemId),
    Enum(ItemId),
    /// The fields of one variant, as a struct.
    Variant(ItemId, usize),
    /// A closure or function: its parameters, then its result.
    Callable,
    /// A range of the argument's values. Only `start..end` is plain, and has fields.
    Range {
        is_plain: bool,
    },
    /// Any chain of iterator adapters that yields the argument.
    Iterator,
    /// A type that we can name and no more.
    Opaque(Rc<str>),
}

impl Ty {
    pub fn new(head: Head, arguments: impl Into<Vec<Ty>>) -> Self {
        Self { head, arguments: arguments.into(), is_parameter: false }
    }

    pub fn unit() -> Self {
        Self::new(Head::Tuple, [])
    }

    pub fn opaque(name: &str) -> Self {
        let name = name.replace(" < ", "<").replace(" >", ">");
        Self::new(Head::Opaque(name.trim_end().into()), [])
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

    /// The declaration of a struct or enum.
    pub fn item(&self) -> Option<ItemId> {
        match self.head {
            Head::Struct(item) | Head::Enum(item) | Head::Variant(item, _) => Some(item),
            _ => None,
        }
    }

    /// The declarations of all the structs and enums in it.
    pub fn items(&self) -> Vec<ItemId> {
        self.item().into_iter().chain(self.arguments.iter().flat_map(Self::items)).collect()
    }

    pub fn size(&self) -> usize {
        1 + self.arguments.iter().map(Self::size).sum::<usize>()
    }

    /// With no variables, which mean nothing outside their table.
    pub fn closed(&self) -> Self {
        match self.head {
            Head::Variable(_) => Self::opaque("_"),
            _ => Self::new(
                self.head.clone(),
                self.arguments.iter().map(Self::closed).collect::<Vec<_>>(),
            ),
        }
    }

    pub fn has_variable_from(&self, first: usize) -> bool {
        matches!(self.head, Head::Variable(variable) if variable >= first)
            || self.arguments.iter().any(|ty| ty.has_variable_from(first))
    }

    pub fn is_iterator(&self) -> bool {
        matches!(self.head, Head::Iterator | Head::Range { .. })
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
    /// Each variable that has been narrowed, with its class before.
    trail: Vec<(usize, Class)>,
}

impl Table {
    pub fn fresh(&mut self, class: Class) -> Ty {
        self.variables.push(Err(class));
        Ty::new(Head::Variable(self.variables.len() - 1), [])
    }

    /// A table in which the variables of `ty`, from another table, stay unsolved.
    pub fn beyond(ty: &Ty) -> Self {
        let mut table = Self::default();
        while ty.has_variable_from(table.size()) {
            table.fresh(Class::Any);
        }
        table
    }

    pub fn size(&self) -> usize {
        self.variables.len()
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
                let ty = self.shallow(ty);
                Ty { arguments: ty.arguments.iter().map(|ty| self.solved(ty)).collect(), ..ty }
            }
        }
    }

    /// Makes two types equal where it can. rustc has the last word on whether they are, so a
    /// mismatch means only that we misread something: lowering then finds types that disagree.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let (a, b) = (self.shallow(a), self.shallow(b));
        match (&a.head, &b.head) {
            (&Head::Variable(x), &Head::Variable(y)) => {
                let class = self.class(&a).zip(self.class(&b)).and_then(|(a, b)| a.meet(b));
                if let Some(class) = class.filter(|_| x != y) {
                    self.narrow(y, Err(class));
                    self.narrow(x, Ok(b));
                }
                class.is_some()
            }
            (&Head::Variable(x), _) => {
                let fits =
                    self.class(&a).is_some_and(|class| class.admits(&b)) && !self.occurs(x, &b);
                if fits {
                    self.narrow(x, Ok(b));
                }
                fits
            }
            (_, Head::Variable(_)) => self.unify(&b, &a),
            (x, y)
                if x == y
                    || matches!((x, y), (Head::Ref { .. }, Head::Ref { .. }))
                    || a.is_iterator() && b.is_iterator() =>
            {
                let pairs = a.arguments.iter().zip(&b.arguments);
                let matched = pairs.filter(|(a, b)| self.unify(a, b)).count();
                x == y && matched == a.arguments.len() && matched == b.arguments.len()
            }
            _ => false,
        }
    }

    fn narrow(&mut self, variable: usize, to: Result<Ty, Class>) {
        let before = std::mem::replace(&mut self.variables[variable], to);
        self.trail.extend(before.err().map(|class| (variable, class)));
    }

    /// Runs `work`, and then undoes all that it unified.
    pub fn try_out<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let known = self.trail.len();
        let result = work(self);
        for (variable, class) in self.trail.split_off(known).into_iter().rev() {
            self.variables[variable] = Err(class);
        }
        result
    }

    /// `ty` with all that is known so far, and no defaults.
    pub fn known(&self, ty: &Ty) -> Ty {
        let ty = self.shallow(ty);
        Ty { arguments: ty.arguments.iter().map(|ty| self.known(ty)).collect(), ..ty }
    }

    fn occurs(&self, variable: usize, ty: &Ty) -> bool {
        let ty = self.shallow(ty);
        ty.head == Head::Variable(variable) || ty.arguments.iter().any(|t| self.occurs(variable, t))
    }
}
