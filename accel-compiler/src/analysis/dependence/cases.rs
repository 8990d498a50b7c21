//! Linear constraints for the operations that find a neighbour at an edge: remainders, masks, clamps and choices.
//!
//! `(i + 1) % n` is `i + 1` less some multiple of `n`. If a *period* divides `n`, it is `i + 1` less a multiple
//! of the period, which is linear. A clamp or a choice is one of two values, and each is tried in turn.

use super::facts::{Atom, parity};
use super::linear::System;
use super::question::{Question, Side};
use crate::analysis::guards::{Fact, Guards, facts};
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

pub const MOST_COLOURS: i128 = 8;
/// Each may double the systems to solve.
const MOST_CHOICES: usize = 6;

/// How many values it takes, if it is a cell's colour such as `(i + j) % 2`.
pub fn colours_of(nest: &Nest, value: Value) -> Option<i128> {
    let count = match *nest.op(value) {
        Op::Binary(Rem, _, by) => nest.integer(by)?,
        Op::Binary(And, _, mask) => nest.integer(mask).filter(|mask| mask & (mask + 1) == 0)? + 1,
        _ => return None,
    };
    let is_of_cells = || nest.is_arithmetic(value) && !nest.is_uniform(value);
    ((2..=MOST_COLOURS).contains(&count) && is_of_cells()).then_some(count)
}

/// What is known of the atoms in some polynomials.
pub struct Cases<'a, 'n> {
    question: &'a Question<'a>,
    ranges: &'a mut Ranges<'n>,
    period: i128,
    pub atoms: BTreeSet<Atom>,
    /// What holds in every case.
    pub system: System<Atom>,
    /// One system of each holds too.
    pub choices: Vec<[System<Atom>; 2]>,
    /// The launch must show that these operations do not wrap,
    pub unwrapped: Vec<Formula>,
    /// and that the period divides these lengths.
    pub divisible: Vec<Formula>,
}

impl<'a, 'n> Cases<'a, 'n> {
    pub fn new(question: &'a Question<'a>, ranges: &'a mut Ranges<'n>, period: i128) -> Self {
        let (atoms, choices, unwrapped, divisible) = Default::default();
        Self {
            question,
            ranges,
            period,
            atoms,
            system: System::new(),
            choices,
            unwrapped,
            divisible,
        }
    }

    /// The polynomial as this side sees it, once its atoms are described.
    pub fn seen(&mut self, side: Side, polynomial: &Polynomial) -> Option<Polynomial<Atom>> {
        polynomial.atoms().try_for_each(|atom| self.describe(side, atom))?;
        self.question.seen_from(side, polynomial)
    }

    /// The same for a value, which is right where the guards hold.
    pub fn value(&mut self, side: Side, of: Value, guards: &Guards) -> Option<Polynomial<Atom>> {
        let mut steps = Vec::new();
        let polynomial = Polynomial::of(self.question.nest, of, &mut steps);
        self.unwrapped.extend(self.ranges.unwrapped(&steps, guards));
        self.seen(side, &polynomial)
    }

    fn describe(&mut self, side: Side, value: Value) -> Option<()> {
        let (nest, guards) = (self.question.nest, &self.question.uses[side].guards);
        let atom = (value, self.question.varies(value).then_some(side));
        if !self.atoms.insert(atom) || is_size(nest, value) || !nest.is_arithmetic(value) {
            return Some(());
        }
        let own = Polynomial::atom(atom);
        match *nest.op(value) {
            Op::Binary(Rem, of, by) if nest.is_uniform(by) => self.remainder(side, atom, of, by)?,
            Op::Binary(And, of, mask) | Op::Binary(And, mask, of) if nest.is_uniform(mask) => {
                self.low_bits(side, atom, of, mask)?
            }
            Op::Binary(op @ (Min | Max), a, b) => {
                let [a, b] = [self.value(side, a, guards)?, self.value(side, b, guards)?];
                let case = |kept: &Polynomial<Atom>, other: &Polynomial<Atom>| {
                    let slack = other.minus(kept)?.scaled(if op == Min { 1 } else { -1 })?;
                    Some(System { zero: vec![own.minus(kept)?], nonnegative: vec![slack] })
                };
                self.choices.push([case(&a, &b)?, case(&b, &a)?]);
            }
            Op::Select(test, a, b) => {
                let cases = [
                    self.arm(side, &own, (test, true), a)?,
                    self.arm(side, &own, (test, false), b)?,
                ];
                self.choices.push(cases);
            }
            _ => {}
        }
        require(self.choices.len() <= MOST_CHOICES)
    }

    fn remainder(&mut self, side: Side, atom: Atom, of: Value, by: Value) -> Option<()> {
        let nest = self.question.nest;
        let constant = nest.integer(by).filter(|&by| by > 0);
        if constant.is_some() || !nest.ty(by).is_signed() {
            let by = self.value(side, by, &self.question.uses[side].guards)?;
            self.system.nonnegative.push(by.minus(&Polynomial::atom(atom))?.offset(-1)?);
        }
        if constant.is_none() {
            self.assume_multiple(side, by, 0)?;
        }
        self.congruent(side, atom, of, constant.unwrap_or(self.period))
    }

    fn low_bits(&mut self, side: Side, atom: Atom, of: Value, mask: Value) -> Option<()> {
        match self.question.nest.integer(mask) {
            Some(mask) if is_power_of_two(mask + 1) => {
                let own = Polynomial::atom(atom);
                self.system.nonnegative.extend([Polynomial::constant(mask).minus(&own)?, own]);
                self.congruent(side, atom, of, mask + 1)
            }
            None if is_power_of_two(self.period) => {
                self.assume_multiple(side, mask, 1)?;
                self.congruent(side, atom, of, self.period)
            }
            _ => Some(()),
        }
    }

    /// The atom is `of`, less a multiple of the modulus. Nothing that wraps changes the low bits.
    fn congruent(&mut self, side: Side, atom: Atom, of: Value, modulus: i128) -> Option<()> {
        let nest = self.question.nest;
        let of = match modulus {
            1 => return Some(()),
            2 => self.seen(side, &parity(nest, of)?)?,
            _ if is_power_of_two(modulus) => {
                self.seen(side, &Polynomial::in_bits(nest, of, modulus.ilog2())?)?
            }
            _ => self.value(side, of, &self.question.uses[side].guards)?,
        };
        self.system.zero.push(of.minus(&Polynomial::atom(atom))?.minus(&multiple(atom, modulus))?);
        Some(())
    }

    /// What holds where a select takes this value. The sizes that it speaks of are sides of the grid.
    fn arm(
        &mut self,
        side: Side,
        own: &Polynomial<Atom>,
        (test, truth): (Value, bool),
        value: Value,
    ) -> Option<System<Atom>> {
        let (nest, guards) = (self.question.nest, &self.question.uses[side].guards);
        let inside = self.ranges.arm(guards, test, truth);
        let mut case = System::new();
        case.zero.push(own.minus(&self.value(side, value, &inside)?)?);
        for Fact { left, relation, right } in facts(nest, test, truth) {
            let is_two_colours = colours_of(nest, left) == Some(2) && !nest.ty(left).is_signed();
            let margin = match relation {
                Relation::NotEqual
                    if is_two_colours && let Some(one @ (0 | 1)) = nest.integer(right) =>
                {
                    case.zero.push(self.value(side, left, guards)?.offset(one - 1)?);
                    continue;
                }
                Relation::Less => 1,
                Relation::LessEqual | Relation::Equal => 0,
                _ => continue,
            };
            let gap = self.value(side, right, guards)?.minus(&self.value(side, left, guards)?)?;
            case.nonnegative.push(gap.offset(-margin)?);
        }
        // An equation shows a parity, which two inequalities do not.
        let mut pairs = case.nonnegative.iter().zip(case.nonnegative.iter().skip(1));
        let equation = pairs.find(|(a, b)| a.plus(b).and_then(|it| it.as_constant()) == Some(0));
        case.zero.extend(equation.map(|pair| pair.0.clone()));
        let atoms = case.zero.iter().chain(&case.nonnegative).flat_map(Polynomial::atoms);
        let sides: BTreeSet<_> = atoms.map(|it| it.0).filter(|&it| is_size(nest, it)).collect();
        sides.into_iter().try_for_each(|size| self.assume_multiple(side, size, 0))?;
        Some(case)
    }

    /// Has the launch show that the period divides `size + offset`. With an offset, it is a power of two.
    fn assume_multiple(&mut self, side: Side, size: Value, offset: i128) -> Option<()> {
        let (ty, period, always) = (self.question.nest.ty(size), self.period, &Guards::default());
        if period == 1 {
            return Some(());
        }
        let (op, by, rest) =
            if offset == 0 { (Rem, period, 0) } else { (And, period - 1, period - offset) };
        let [by, rest] = [by, rest].map(|number| self.ranges.add(Node::Exact(number)));
        let found = Node::Binary(op, self.ranges.of(size, always), by, ty);
        let holds = Node::Compare(Equal, self.ranges.add(found), rest);
        self.divisible.push(self.ranges.add(holds));
        let own = self.value(side, size, always)?.offset(offset)?;
        let quotient = Polynomial::term(vec![(size, Some(7 + offset as usize))], period);
        self.system.zero.push(own.minus(&quotient)?);
        Some(())
    }
}

/// Whether it is uniform, and no colour that the host has worked out.
fn is_size(nest: &Nest, value: Value) -> bool {
    let is_colour =
        matches!(*nest.op(value), Op::Binary(Rem | And, _, by) if nest.constant(by).is_some());
    nest.is_uniform(value) && !is_colour
}

fn is_power_of_two(number: i128) -> bool {
    number > 0 && number.count_ones() == 1
}

/// An unknown multiple that belongs to this atom, as no side sees it.
fn multiple((value, side): Atom, of: i128) -> Polynomial<Atom> {
    Polynomial::term(vec![(value, Some(side.map_or(4, |side| side + 5)))], of)
}
