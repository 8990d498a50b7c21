//! Cuts a segment into its shared loops and what stands between them, and finds where its threads must
//! wait for each other.

use super::edit::computing;
use super::length::is_long;
use super::loops::{Judge, Shareable};
use super::row::Row;
use crate::ir::prelude::*;
use crate::passes::parallel::nested;
use std::collections::BTreeSet;

/// As over the bins of a histogram.
const LONGEST_IN_ORDER: i128 = 1024;

pub struct Cut {
    pub guards: Vec<(Value, bool)>,
    pub piece: Piece,
}

pub enum Piece {
    Alike(Block),
    /// The leader runs it for all.
    Alone(Block),
    Shared(Box<Shareable>),
    /// The cuts up to its `End` are the body of this loop.
    Repeat(For),
    End,
}

pub struct Cuts(pub Vec<Cut>);

impl Cuts {
    pub fn add(
        &mut self,
        judge: &mut Judge,
        block: &[Stmt],
        guards: &[(Value, bool)],
    ) -> Option<()> {
        let nest = judge.ranges.nest;
        for statement in block {
            match statement {
                Stmt::For(each) if !is_long(nest, statement) && goes_through_bins(judge, each) => {
                    self.0.push(Cut {
                        guards: guards.to_vec(),
                        piece: Piece::Alone(vec![statement.clone()]),
                    })
                }
                _ if !is_long(nest, statement) => {
                    self.add_alike(nest, vec![statement.clone()], guards)
                }
                Stmt::For(each) if let Some(&most) = judge.form.repeats.get(&each.label) => {
                    judge.repeat(each.range, most)?;
                    self.0
                        .push(Cut { guards: guards.to_vec(), piece: Piece::Repeat(each.clone()) });
                    self.add(judge, &each.body, guards)?;
                    self.0.push(Cut { guards: guards.to_vec(), piece: Piece::End });
                }
                Stmt::For(each) => {
                    let known = judge.conditions.len();
                    let Some(shared) = judge.share(each) else {
                        judge.conditions.truncate(known);
                        require(
                            judge.form.is_last_resort
                                && !each.body.iter().any(|it| is_long(nest, it)),
                        )?;
                        nest.constant_trips(each.range, LONGEST_IN_ORDER)?;
                        let piece = if is_apart(nest, each) { Piece::Alone } else { Piece::Alike };
                        self.0.push(Cut {
                            guards: guards.to_vec(),
                            piece: piece(vec![statement.clone()]),
                        });
                        continue;
                    };
                    let inner =
                        shared.axes[1..].iter().flat_map(|(_, range)| [range.start, range.end]);
                    self.add_alike(nest, computing(nest, inner.collect()), guards);
                    self.0
                        .push(Cut { guards: guards.to_vec(), piece: Piece::Shared(shared.into()) });
                }
                &Stmt::If { condition, ref then, ref otherwise } => {
                    for (arm, truth) in [(then, true), (otherwise, false)] {
                        self.add(judge, arm, &[guards, &[(condition, truth)]].concat())?;
                    }
                }
                _ => return None,
            }
        }
        Some(())
    }

    /// A barrier may have to come between a load and a store of one array, so they get a section each.
    fn add_alike(&mut self, nest: &Nest, block: Block, guards: &[(Value, bool)]) {
        let is_apart = |known: &Block| {
            [true, false].iter().all(|&writes| {
                nest.arrays_in(known, writes).is_disjoint(&nest.arrays_in(&block, !writes))
            })
        };
        match self.0.last_mut() {
            Some(Cut { guards: own, piece: Piece::Alike(known) })
                if own == guards && is_apart(known) =>
            {
                known.extend(block)
            }
            _ if block.is_empty() => {}
            _ => self.0.push(Cut { guards: guards.to_vec(), piece: Piece::Alike(block) }),
        }
    }

    /// One ragged loop has all run as ragged ones do, which a scan cannot.
    pub fn spread_raggedness(&mut self) -> Option<()> {
        let is_ragged = self.loops().iter().any(|each| each.is_ragged);
        for cut in self.0.iter_mut().filter(|_| is_ragged) {
            if let Piece::Shared(each) = &mut cut.piece {
                require(each.scan.is_none())?;
                each.is_ragged = true;
            }
        }
        Some(())
    }

    pub fn loops(&self) -> Vec<&Shareable> {
        let all = self.0.iter().filter_map(|cut| match &cut.piece {
            Piece::Shared(each) => Some(&**each),
            _ => None,
        });
        all.collect()
    }

    /// The position after the last loop. Only the leader runs what follows.
    pub fn tail(&self) -> usize {
        self.0.iter().rposition(|cut| !matches!(cut.piece, Piece::Alike(_))).map_or(0, |at| at + 1)
    }

    /// The local arrays that a loop fills for another section.
    pub fn scratch(&self, nest: &Nest) -> Vec<ArrayId> {
        let filled: BTreeSet<_> = self
            .0
            .iter()
            .filter(|cut| !matches!(cut.piece, Piece::Alike(_)))
            .flat_map(|cut| nest.arrays_in(cut.block(), true))
            .collect();
        let is_scratch = |&array: &ArrayId| {
            nest.arrays[array].storage != Storage::Host && self.users(nest, array).count() > 1
        };
        filled.into_iter().filter(is_scratch).collect()
    }

    fn users<'a>(
        &'a self,
        nest: &'a Nest,
        array: ArrayId,
    ) -> impl Iterator<Item = (usize, &'a Cut)> {
        self.0
            .iter()
            .enumerate()
            .filter(move |(_, cut)| !nest.accesses_to(array, cut.block()).is_empty())
    }

    /// Whether an element of an array that the segment writes may pass from one thread to another.
    pub fn is_exchanged(&self, nest: &Nest, array: ArrayId, seeds: &[Value]) -> bool {
        let (mut loops, mut loads_early, mut is_used_alike) = (Vec::new(), false, false);
        let is_seed = |value: &Value| {
            seeds.contains(value) && nest.op(*value).cell() == Some(Cell::Array(array))
        };
        for (at, cut) in self.users(nest, array) {
            match &cut.piece {
                // One in a repeat follows itself.
                Piece::Shared(each) => {
                    loops.extend(each.repeat.map(|_| &**each).into_iter().chain([&**each]))
                }
                Piece::Repeat(_) | Piece::End => {}
                Piece::Alike(block)
                    if nest.accesses_to(array, block).len()
                        == block.lets().filter(is_seed).count() => {}
                Piece::Alike(block) | Piece::Alone(block) => {
                    is_used_alike = true;
                    loads_early |=
                        at < self.tail() && nest.arrays_in(block, false).contains(&array);
                }
            }
        }
        let row =
            |first: &&Shareable| Row::of(nest, first, nest.accesses_to(array, &first.body)[0].0);
        match loops.len() {
            0 => loads_early,
            1 => is_used_alike,
            _ => {
                is_used_alike
                    || !loops.first().and_then(row).is_some_and(|row| row.is_alone(nest, &loops))
            }
        }
    }
}

/// Whether it both loads and stores bins, which threads that all ran it would race for.
fn goes_through_bins(judge: &Judge, each: &For) -> bool {
    let nest = judge.ranges.nest;
    let updated = &nest.arrays_in(&each.body, true) & &nest.arrays_in(&each.body, false);
    !updated.is_disjoint(&judge.form.atomics.arrays) && is_apart(nest, each)
}

/// Whether the loop leaves nothing behind but in arrays.
fn is_apart(nest: &Nest, each: &For) -> bool {
    runs_to_its_end(each)
        && nested::carried(nest, each).iter().all(|&id| {
            let uses = |block: &[Stmt]| {
                block.lets().filter(|&it| nest.variable_read(it) == Some(id)).count()
            };
            uses(&each.body) == uses(&nest.body) && nest.is_private(Cell::Variable(id))
        })
}

impl Cut {
    pub fn block(&self) -> &[Stmt] {
        match &self.piece {
            Piece::Alike(block) | Piece::Alone(block) => block,
            Piece::Shared(each) => &each.body,
            Piece::Repeat(_) | Piece::End => &[],
        }
    }

    /// Whether it adds to one of the kernel's own reductions.
    pub fn accumulates(&self, nest: &Nest) -> bool {
        assigned_in(self.block()).iter().any(|&id| nest.variables[id].home != Home::Private)
    }

    /// Whether it has effects that the leader makes for all.
    pub fn is_led(&self, nest: &Nest) -> bool {
        matches!(&self.piece, Piece::Alike(block) | Piece::Alone(block) if self.accumulates(nest) || !nest.written_in(block).is_empty())
    }
}
