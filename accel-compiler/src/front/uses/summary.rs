//! What is known of a call from the callee's source.

use crate::front::Typed;
use crate::front::tree::Instance;
use crate::ir::host::Access;
use std::rc::Rc;

/// Making one takes a walk, and a walk needs those of its callees.
pub trait Summaries {
    fn summary(&self, caller: &Typed, helper: Instance) -> Option<Rc<Summary>>;
}

/// A function that only leads into its first argument.
pub enum Accessor {
    /// To all of it, or a part of the same type.
    Same,
    Field(usize),
    /// To what its second argument picks.
    Index,
    Helper {
        routes: Vec<Vec<usize>>,
        effects: Vec<Effect<Vec<usize>>>,
        names: Vec<u64>,
    },
}

/// An access to what lies at `at`. With none, it is to a field that holds no array.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Effect<At> {
    pub at: Option<At>,
    pub access: Access,
}

pub struct Summary {
    /// For each parameter that could be followed, by the fields that lead there from it.
    pub effects: Vec<Option<Vec<Effect<Vec<usize>>>>>,
    /// If it does nothing but pick a part of its first argument: where that may be.
    pub result: Option<Vec<Vec<usize>>>,
    /// Its own, and those of the accessors that it calls.
    pub names: Vec<u64>,
}

impl<At> Effect<At> {
    pub fn read(at: At) -> Self {
        Self { at: Some(at), access: Access::Read }
    }

    pub fn map<To>(&self, convert: impl FnOnce(&At) -> To) -> Effect<To> {
        Effect { at: self.at.as_ref().map(convert), access: self.access }
    }
}

impl Summary {
    pub fn accessor(&self) -> Option<Accessor> {
        let (routes, effects) = (self.result.clone()?, self.effects.first()?.clone()?);
        Some(Accessor::Helper { routes, effects, names: self.names.clone() })
    }
}
