//! The answer to a question about the source. Absence needs proof; anything less is unknown.

use super::ids::Site;
use super::outline::Path;
use super::vocabulary::Vocabulary;
use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Lookup<T> {
    Found(T),
    /// Everything that could define one was read.
    Absent,
    Unknown(Gap),
}

/// What stood in the way of a lookup.
#[derive(Clone)]
pub struct Gap {
    cause: Rc<str>,
    /// If it is not empty, nothing but these macros' output was in the way.
    pub(super) macros: Vec<Rc<Unread>>,
}

impl Gap {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into().into(), macros: Vec::new() }
    }

    /// The gap, if any, that these macros leave about `what`.
    pub(super) fn of(macros: Vec<Rc<Unread>>, what: impl fmt::Display) -> Option<Self> {
        let cause = format!("{} may define {what}", macros.first()?.title);
        Some(Self { cause: cause.into(), macros })
    }

    pub(super) fn and(mut self, other: Self) -> Self {
        match self.macros.is_empty() || other.macros.is_empty() {
            true => self.macros.clear(),
            false => self.macros.extend(other.macros),
        }
        self
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl fmt::Debug for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl PartialEq for Gap {
    fn eq(&self, other: &Self) -> bool {
        self.cause == other.cause
    }
}

impl<T> Lookup<T> {
    pub fn unknown(cause: impl Into<String>) -> Self {
        Self::Unknown(Gap::new(cause))
    }

    /// Absent, unless something was in the way.
    pub fn unless(gap: Option<Gap>) -> Self {
        gap.map_or(Self::Absent, Self::Unknown)
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Lookup<U>) -> Lookup<U> {
        match self {
            Self::Found(found) => next(found),
            Self::Absent => Lookup::Absent,
            Self::Unknown(gap) => Lookup::Unknown(gap),
        }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Lookup<U> {
        self.and_then(|found| Lookup::Found(convert(found)))
    }

    /// Looks further, but only past a proved absence.
    pub fn or_else(self, further: impl FnOnce() -> Self) -> Self {
        if self.is_absent() { further() } else { self }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// For a caller that gives up on anything else, and so draws no conclusion from `None`.
    pub fn found(self) -> Option<T> {
        if let Self::Found(found) = self { Some(found) } else { None }
    }

    pub fn gap(self) -> Option<Gap> {
        if let Self::Unknown(gap) = self { Some(gap) } else { None }
    }
}

pub(super) type Definition = Option<Vec<Arc<Vocabulary>>>;

pub struct Unread {
    /// As a verdict names it.
    pub title: String,
    pub(super) site: Site,
    /// The tokens that the macro is given.
    pub(super) call: Vocabulary,
    pub(super) writer: Writer,
    /// The words of the macro itself. `None` if it may write anything.
    pub(super) definition: OnceCell<Definition>,
}

pub(super) enum Writer {
    Macro(Path),
    Attribute(Path),
    /// It adds to one type, which it does not declare again.
    Derive(Path, String),
    /// The tokens are all there is, but we cannot tell whether they are compiled.
    Nobody,
    /// A file that we cannot read.
    Anybody,
}
