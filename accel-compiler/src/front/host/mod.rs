//! From the function's syntax, and what each of its tokens does, to host statements.

mod build;
mod copies;
mod exits;
mod harmless;
mod neighbours;
mod scan;
mod signature;
mod steps;

use super::tree::Declared;
use super::{Typed, uses};
use crate::ir::Loop;
use crate::ir::host::{Host, Op, Stmt};
use build::Builder;

pub use signature::entry_of_unread;
pub use uses::has_region;

/// Each of `loops` becomes a nest. Every step is followed, until a pass finds that it cannot be.
pub fn lower(function: &Typed, loops: &[Loop]) -> Host {
    let (uses, has_region) = (uses::find(function), has_region(&function.signature));
    let mut builder = Builder::new(function, &uses, loops, has_region);
    let mut body = builder.block(function.marked.stmts.clone(), true);
    if has_region {
        let is_owned = |id| uses.roots.all[&id].is_dead_at_end;
        let scopes = builder.scopes(|id, declared| declared == Declared::Parameter && is_owned(id));
        let items = body.parts.iter().take_while(|statement| statement.is_hoistable_item()).count();
        body.parts.splice(items..items, scopes);
        body = Stmt::new(Op::Region(copies::terms_of_body(function)), vec![body]);
    }
    let names =
        function.body.bindings.values().iter().map(|binding| binding.name.clone()).collect();
    Host {
        signature: signature::of(function, &uses.roots),
        body,
        has_transfers: false,
        roots: uses.roots,
        names,
    }
}
