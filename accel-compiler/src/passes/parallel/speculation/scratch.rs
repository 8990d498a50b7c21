//! Guesses are kept as words, which compare by their bits and are valid whatever the scratch held before.

use crate::ir::prelude::*;
use crate::passes::planner::Planner;

/// What a round reads and what it writes. They change places between rounds.
#[derive(Clone, Copy)]
pub struct Pair {
    pub guess: ArrayId,
    pub next: ArrayId,
}

impl Pair {
    pub fn new(planner: &mut Planner, name: &str, word: Scalar, length: InputId) -> Self {
        let guess = planner.scratch(&format!("guessed_{name}"), word, length);
        Self { guess, next: planner.scratch(&format!("next_{name}"), word, length) }
    }
}

pub fn word_for(ty: Scalar) -> Scalar {
    if ty.bits() == 64 { Scalar::U64 } else { Scalar::U32 }
}

pub fn to_word(ir: &mut Copier, value: Value) -> Value {
    let (word, bits) = (word_for(ir.ty(value)), ir.bits(value));
    ir.cast(bits, word)
}

pub fn from_word(ir: &mut Copier, word: Value, ty: Scalar) -> Value {
    if ty == Scalar::Bool { ir.is_nonzero(word) } else { ir.with_bits(word, ty) }
}

/// One stage for several short loops. `body` gets a loop's place among the `counts`, and its counter.
pub fn sweep(
    planner: &mut Planner,
    nest: &Nest,
    counts: &[InputId],
    mut body: impl FnMut(&mut Copier, usize, Value),
) -> Option<()> {
    let Some((&first, others)) = counts.split_first() else { return Some(()) };
    let (mut ir, are_alike) = (planner.copier(nest), others.iter().all(|&other| other == first));
    let mut all = [ir.size(0), ir.input(first)];
    for &other in others.iter().filter(|_| !are_alike) {
        all[1] = ir.binary(Max, all[1], other);
    }
    ir.each(all, |ir, at| {
        for (number, &count) in counts.iter().enumerate() {
            match are_alike {
                true => body(ir, number, at),
                false => ir.when((Less, at, count), |ir| body(ir, number, at)),
            }
        }
    });
    planner.map(ir.into_nest())
}
