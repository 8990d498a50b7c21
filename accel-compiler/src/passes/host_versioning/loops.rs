//! Gives a host loop a plain copy, in which it goes on once its data region has nothing to learn.
//!
//! Kernels in that copy keep a test of their size, so a large one is never missed.

use super::contents::{host_code, levels, without_region};
use crate::analysis::host::effects::{Effects, transfer};
use crate::ir::host::{Access, Op, Phase, Places, Site, Stmt};
use crate::ir::{self, Kernel};
use std::collections::BTreeSet;

/// Each loop around a statement adds a copy of it, so only the inner ones of a deep nest get theirs.
const MOST_LEVELS: usize = 5;
/// A turn with this many statements to run does not notice the data region, so a copy would only cost build time.
const LONG_TURN: usize = 600;
/// What a short loop is taken to make.
const FEW_TRIPS: usize = 3;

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
        && levels(statement) <= MOST_LEVELS
        && !is_long(statement, kernels))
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

/// Whether its kernels make each turn long, however short their loops are.
fn is_long(repeat: &Stmt, kernels: &[Kernel]) -> bool {
    fn in_kernel(block: &[ir::Stmt]) -> usize {
        let length = |statement: &ir::Stmt| match statement {
            ir::Stmt::For(each) => FEW_TRIPS * in_kernel(&each.body),
            ir::Stmt::Block(_, body) => in_kernel(body),
            _ => 1,
        };
        block.iter().map(length).sum::<usize>().min(LONG_TURN)
    }
    fn in_turn(statement: &Stmt, kernels: &[Kernel]) -> usize {
        let parts = statement.parts.iter().map(|part| in_turn(part, kernels));
        match &statement.op {
            // A fused kernel's loops count for themselves.
            Op::Launch(launch) if !kernels[launch.kernel].origin.members.is_empty() => 0,
            Op::Launch(launch) => in_kernel(&kernels[launch.kernel].fast.body),
            Op::Loop(_) => parts.sum::<usize>().min(LONG_TURN) * FEW_TRIPS,
            Op::If => {
                let arms = statement.parts.iter().zip(parts).filter(|(part, _)| part.is_block());
                let arms: Vec<_> = arms.map(|(_, length)| length).collect();
                arms.iter().copied().min().filter(|_| arms.len() > 1).unwrap_or(0)
            }
            _ => parts.sum(),
        }
    }
    // A jump may skip the kernels.
    !host_code(repeat).any(|inner| inner.jumps) && in_turn(repeat, kernels) >= FEW_TRIPS * LONG_TURN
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
            launch.site = Site::Resting;
            launch.homes.iter_mut().for_each(Places::clear);
            // A refused launch ends the rest, so its standby kernels wait for one turn at most.
            statement.parts.truncate(Phase::Refused as usize);
            statement.uses.iter_mut().for_each(|own| own.is_followed = false);
        }
        _ => {}
    });
    plain
}
