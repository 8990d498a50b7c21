//! What is changed in a function's syntax before it is surveyed.

use super::{Typed, chains, hoisting, picking, plain_chains, sinking};

/// Moves the iterators that `block` names into the loops that consume them, so that a launch can borrow what
/// they would have, and names the `Vec`s that calls pass on or an index picks.
/// `read` is asked for the types only where they matter.
pub fn normalise<'a>(block: &mut syn::Block, read: impl FnOnce(&syn::Block) -> Typed<'a>) {
    syn::visit_mut::VisitMut::visit_block_mut(&mut chains::Joiner, block);
    let needs_types = sinking::names_an_iterator(block)
        || hoisting::nests_calls(block)
        || picking::picks_a_sequence(block);
    let facts = || {
        let function = read(block);
        let body = function.unchosen.as_ref().unwrap_or(&function.body);
        (
            plain_chains::names(&function.program, body),
            hoisting::find(&function),
            picking::find(&function),
        )
    };
    // The reading that follows reports a panic.
    let read = || std::panic::catch_unwind(std::panic::AssertUnwindSafe(facts)).ok();
    let (names, calls, lent) = needs_types.then(read).flatten().unwrap_or_default();
    hoisting::hoist(block, calls);
    picking::name(block, &lent);
    sinking::sink(block, names);
}
