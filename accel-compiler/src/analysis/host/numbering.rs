//! Sets of places as bits. A place's own bit stands for what lies in no numbered place below it.

use crate::ir::host::{Host, Op, Place};
use std::collections::{BTreeMap, BTreeSet};

pub type Set = u128;

/// Stands for all the places that get no bit of their own, so none of them may clear it.
pub const OTHERS: Set = 1 << 127;

pub struct Numbering {
    /// Each place with those below it.
    sets: BTreeMap<Place, Set>,
    /// The parameters that may stand for variables of the caller.
    pub borrowed: Set,
}

impl Numbering {
    pub fn new(host: &Host) -> Self {
        let mut all: BTreeSet<_> = host.roots.all.keys().map(|&id| Place::whole(id)).collect();
        for statement in host.body.all() {
            all.extend(statement.uses.iter().flat_map(|own| &own.places).cloned());
            match &statement.op {
                Op::Alloc(Some(place)) | Op::Move(place) => all.extend([place.clone()]),
                Op::Swap(a, b) => all.extend([a.clone(), b.clone()]),
                Op::Clone(some) | Op::ToHost(some) | Op::Invalidate(some) => {
                    all.extend(some.clone())
                }
                Op::Call(call) => all.extend(call.arguments.iter().flatten().cloned()),
                _ => {}
            }
        }
        // In this order, the places below one follow it.
        let all: Vec<_> = all.into_iter().collect();
        let set = |(first, place): (usize, &Place)| {
            let below = (first..all.len()).take_while(|&other| all[other].is_under(place));
            (place.clone(), below.fold(0, |set, number| set | 1 << number.min(127)))
        };
        let sets: BTreeMap<_, Set> = all.iter().enumerate().map(set).collect();
        let borrowed = host.roots.all.iter().filter(|(_, root)| root.is_borrowed_parameter);
        let borrowed = borrowed.fold(0, |set, (&id, _)| set | sets[&Place::whole(id)]);
        Self { sets, borrowed }
    }

    pub fn of<'p>(&self, places: impl IntoIterator<Item = &'p Place>) -> Set {
        places.into_iter().fold(0, |set, place| set | self.sets[place])
    }
}

pub fn without(set: Set, removed: Set) -> Set {
    set & (!removed | OTHERS)
}
