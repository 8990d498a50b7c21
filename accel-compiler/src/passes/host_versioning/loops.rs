//! Gives a host loop a plain copy, in which it goes on once its data region has nothing to learn.
//!
//! Kernels in that copy keep a test of their size, so a large one is never missed.

use super::contents::{levels, without_region};
use crate::analysis::host::effects::{Effects, transfer};
use crate::ir::Kernel;
use crate::ir::host::{Access, Op, Phase, Places, Site, Stmt};
use std::collections::BTreeSet;

/// Each loop around a statement adds a copy of it, so only the inner ones of a deep nest get theirs.
const MOST_LEVELS: usize = 5;

pub fn version(statement: &mut Stmt, kernels: &[Kernel]) {
    let versioned = plain_parts(statement, kernels);
    statement.parts.iter_mut().for_each(|part| version(part, kernels));
    if let Some(mut versioned) = versioned {
        statement.replace(|watched| {
            versioned.parts.insert(0, watched);
            versioned
        });
    }
}

/// The versioned loop, but for its first part.
fn plain_parts(statement: &Stmt, kernels: &[Kernel]) -> Option<Stmt> {
    let Op::Loop(own) = &statement.op else { return None };
    let turn = || statement.parts.iter().filter(|part| part.is_block()).flat_map(Stmt::all);
    (turn().any(|inner| inner.launches() || inner.op.is_step() || inner.op.is_notice())
        && own.copying.as_ref()?.are_met(kernels)
        && levels(statement) <= MOST_LEVELS)
        .then_some(())?;
    let needs: BTreeSet<_> = turn().flat_map(needs).collect();
    let change_over = if own.is_flat {
        // Each is the very concern of an element, so the loop rests as soon as those are settled.
        needs.into_iter().map(|(access, places)| transfer(places.clone(), access)).collect()
    } else {
        let mut all = Effects::default();
        needs.into_iter().for_each(|(access, places)| all.add(places, access));
        all.transfers()
    };
    let has_calls = turn().any(Stmt::passes_arrays);
    let has_kernels = turn().any(|inner| inner.launches() && inner.launch().is_some());
    let parts = vec![Stmt::block(change_over), resting(statement.clone(), kernels)];
    Some(Stmt::new(Op::VersionedLoop { has_kernels, has_calls }, parts))
}

/// What must be on the host if the statement is to do without the data region.
fn needs(statement: &Stmt) -> Vec<(Access, &Places)> {
    match &statement.op {
        Op::ToHost(places) => vec![(Access::Read, places)],
        Op::Invalidate(places) => vec![(Access::Write, places)],
        _ => statement.followed().map(|own| (own.access, &own.places)).collect(),
    }
}

fn resting(mut repeat: Stmt, kernels: &[Kernel]) -> Stmt {
    // The copies share the iterator.
    if let Some(items) = repeat.parts.first_mut().filter(|part| !part.is_block()) {
        *items = Stmt::opaque(syn::parse_quote!(()));
    }
    let mut plain = without_region(Stmt { semicolon: None, ..repeat }, kernels);
    plain.walk(&mut |statement| match &mut statement.op {
        Op::Launch(launch) if launch.site == Site::Region => {
            (launch.site, launch.fused) = (Site::Resting, None);
            launch.homes.iter_mut().for_each(Places::clear);
            // A refused launch ends the rest, so its standby kernels wait for one turn at most.
            statement.parts.truncate(Phase::Refused as usize);
            statement.uses.iter_mut().for_each(|own| own.is_followed = false);
        }
        _ => {}
    });
    plain
}
