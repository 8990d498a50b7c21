//! What names a scope, an item, and a place between items.

use std::rc::Rc;
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemId {
    pub scope: ScopeId,
    pub(super) position: usize,
}

/// A place in the text of a scope, which decides the macros that it sees.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub scope: ScopeId,
    /// Its offset, after those of the macro calls that made it. Empty if it is not known.
    pub(super) order: Rc<[usize]>,
}

impl Site {
    pub fn somewhere_in(scope: ScopeId) -> Self {
        Self { scope, order: [].into() }
    }

    pub fn at(scope: ScopeId, offset: usize) -> Self {
        Self { scope, order: [offset].into() }
    }
}
