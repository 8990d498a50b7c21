//! What each use of a variable does to the arrays that it leads to.
//!
//! Every variable is an *allocation root*, an *alias* of places in roots, or untracked. A token that is
//! not listed here may do anything with all of its variable, so what we cannot read costs only speed.

mod calls;
mod escapes;
mod helpers;
mod iteration;
mod kinds;
mod patterns;
mod places;
mod reached;
mod references;
mod summary;
mod table;
mod unchecked;
mod walk;

use super::tree::{Binding, Body, Declared, Pattern};
use super::types::Head;
use super::{Typed, marks};
use crate::ir::capture::BindingId;
use crate::ir::host::{AllocationRoot, Pick, Places, meet};
use crate::location::Position;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use syn::ext::IdentExt;

pub use calls::{MOST_PARAMETERS, has_region, name_hash, reference, shared_parameter};
pub use kinds::{VecOf, is_plain, may_have_inline_array, vec_of};
pub use table::{Step, Uses};

pub fn find(function: &Typed) -> Uses {
    let (body, mut counts) = (&*function.body, HashMap::<Position, usize>::new());
    let names = marks::identifiers(quote::ToTokens::to_token_stream(&function.marked));
    names.iter().for_each(|name| *counts.entry(name.span().into()).or_default() += 1);
    let ordinary = unchecked::ordinary(function);
    let helpers = helpers::Helpers::default();
    let mut walk = walk::Walk::new(function, &helpers, roots(function, &ordinary));
    walk.settle(|walk| {
        walk.round(|walk| walk.value(&body.value));
        // A macro may have repeated a token.
        walk.uses.tokens.retain(|position, _| counts.get(position) == Some(&1));
        // Code that we cannot read may point a mutable alias elsewhere.
        let unread =
            names.iter().filter(|name| !walk.uses.tokens.contains_key(&name.span().into()));
        let unread: BTreeSet<_> = unread.map(|name| name.unraw()).collect();
        let aliases = walk.uses.roots.aliases.keys().filter(|&&id| body.bindings[id].mutable);
        walk.spoiled
            .extend(aliases.filter(|&&id| unread.contains(&body.bindings[id].name.unraw())));
    });
    let mut uses = Uses { ordinary, ..walk.uses };
    for own in uses.tokens.values_mut() {
        let is_in = |(variable, places): &(_, Places)| {
            *variable == own.variable && meet(places, &own.places)
        };
        own.items.take_if(|items| items.pick != Pick::Number && walk.pinned.iter().any(is_in));
    }
    uses.roots.all.retain(|id, _| !uses.roots.aliases.contains_key(id));
    for (id, binding) in body.bindings.iter() {
        let ty = body.types.solved(&binding.ty);
        uses.shared.extend((ty.head == Head::Ref { mutable: false }).then_some(id));
    }
    uses
}

/// The parameters and the owned locals, and the references that surely lead into those.
fn roots(function: &Typed, ordinary: &BTreeSet<Position>) -> BTreeMap<BindingId, AllocationRoot> {
    if escapes::takes_addresses(function, ordinary) {
        return BTreeMap::new();
    }
    let (body, derived): (&Body, _) = (&function.body, escapes::derived_references(function));
    let is_traced = |id: &BindingId| {
        let binding = &body.bindings[*id];
        binding.is_owned || binding.declared == Declared::Parameter || derived.contains(id)
    };
    let root = |(id, binding): (BindingId, &Binding)| {
        let ty = body.types.solved(&binding.ty);
        kinds::may_hold_arrays(&ty).then_some(())?;
        let is_it = |pattern: &Pattern| matches!(pattern, Pattern::Bind { binding, by_reference: false } if *binding == id);
        let (number, lenders) = match binding.declared {
            Declared::Parameter => {
                (body.parameters.iter().take(MOST_PARAMETERS).position(is_it)?, Vec::new())
            }
            // A reference that can be pointed elsewhere may come to borrow from anything.
            Declared::Let(Some(_))
                if binding.is_owned
                    || !binding.mutable && !kinds::has_inner_reference(function, &ty) =>
            {
                let lenders = if binding.is_owned || ty.head == (Head::Ref { mutable: false }) {
                    Vec::new()
                } else {
                    body.lenders(id).filter(|all| is_traced(&id) && all.iter().all(is_traced))?
                };
                (MOST_PARAMETERS + id.0, lenders)
            }
            _ => return None,
        };
        let root = AllocationRoot {
            number: u16::try_from(number).ok().filter(|&number| number < u16::MAX - 1)?,
            is_borrowed_parameter: binding.declared == Declared::Parameter && !binding.is_owned,
            is_dead_at_end: binding.is_owned && !function.program.has_destructor(&ty),
            lenders,
        };
        Some((id, root))
    };
    body.bindings.iter().filter_map(root).collect()
}
