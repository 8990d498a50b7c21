//! Finds the GPU more threads in a parallel loop whose body is a sequence of nests.
//!
//! Nests that all go over the same lines are joined, and each line gets a thread. Others get a kernel each.
//!
//! ```text
//! map k { for i { a[k][0][i] = 0 }  for j { for i { a[k][j + 1][i] += a[k][j][i] } } }
//!     =>    map k, i { a[k][0][i] = 0;  for j { a[k][j + 1][i] += a[k][j][i] } }
//! ```
//!
//! Rayon keeps the loop as it is, which the user wrote for the cache.

pub mod segments;

use super::early_proofs;
use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use crate::passes::planner::staged;
use crate::passes::space::Space;
use segments::{Segment, is_long};
use std::collections::{BTreeMap, BTreeSet};

const MOST_DIMENSIONS: usize = 4;
/// Each kernel costs a launch and a shader. One dimension is too few threads at almost any price.
const MOST_PIECES_OF_A_PLANE: usize = 16;
const MOST_PIECES_OF_A_LINE: usize = 4;

/// A nest whose first loops, each the last statement of the one before, are parallel.
#[derive(Clone)]
pub struct Piece {
    pub nest: Nest,
    pub dimensions: usize,
    /// What that rests on.
    pub required: Vec<Condition>,
}

pub struct Spreader<'a> {
    cx: &'a Context<'a>,
    /// The arrays of which each iteration of this many loops will have a copy.
    depths: &'a BTreeMap<ArrayId, usize>,
    pub formulas: Formulas,
}

/// How far each written array's index moves with a counter.
type Steps = BTreeMap<ArrayId, Polynomial>;

/// A segment's loop that threads could share, and the loop around it that each would run in order.
#[derive(Clone)]
struct Choice<'s> {
    across: &'s For,
    along: Option<(&'s For, &'s [Stmt])>,
}

/// For a kernel with a thread for each plane of a grid.
pub fn planes(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let is_deep = |each: &For| {
        let mut inner = each.body.iter().filter_map(Stmt::as_for);
        !old.nest.is_short(each.range) && inner.any(|it| !old.nest.is_short(it.range))
    };
    let nests = Vec::from_iter(old.nest.outermost().0.body.iter().filter_map(Stmt::as_for));
    require(old.is_one_loop() && old.remarks.vouched.is_none() && !cx.writes_coded(&old.nest))?;
    require(nests.len() > 1 && nests.into_iter().any(is_deep))?;
    let depths = BTreeMap::new();
    let mut spreader = Spreader::new(cx, &depths, old.launch.formulas.clone());
    let mut required = old.launch.required.clone();
    let mut new = staged(&old.nest, cx, &[], |planner, nest| {
        let mut whole = Piece { nest: nest.clone(), dimensions: 1, required: Vec::new() };
        let mut pieces = spreader.pieces(whole.clone());
        require(pieces.iter().any(|piece| piece.dimensions > 2))?;
        required.extend(spreader.conditions(pieces.iter_mut().chain([&mut whole])));
        planner.rewrites.push(Rewrite::Spreading(pieces.len()));
        planner.by_target(|planner, is_gpu| match is_gpu {
            false => planner.map(whole.nest.clone()),
            true => pieces.iter().try_for_each(|piece| {
                let stage =
                    planner.stage(piece.nest.clone(), space(&piece.nest, piece.dimensions))?;
                planner.run(stage, Place::Target);
                Some(())
            }),
        })
    })?;
    (new.launch.formulas, new.launch.required) = (spreader.formulas, required);
    Some(new)
}

fn chain(nest: &Nest) -> impl Iterator<Item = &For> {
    std::iter::successors(Some(nest.outermost().0), |each| Some(each.last_loop()?.0))
}

/// Over the first loops of a piece's nest, or of a copy.
pub fn space(nest: &Nest, dimensions: usize) -> Space {
    Space {
        loops: chain(nest).take(dimensions).map(|each| each.label).collect(),
        ..Space::default()
    }
}

impl Piece {
    fn last(&self) -> &For {
        chain(&self.nest).nth(self.dimensions - 1).expect("its dimensions nest")
    }

    fn with_body(&self, body: Block) -> Self {
        let mut nest = self.nest.clone();
        let mut block = &mut nest.body;
        for _ in 0..self.dimensions {
            block = block.last_mut().expect("its dimensions nest").blocks_mut().remove(0);
        }
        *block = body;
        let mut body = std::mem::take(&mut nest.body);
        nest.prune(&mut body);
        Self { nest: Nest { body, ..nest }, dimensions: self.dimensions, required: Vec::new() }
    }
}

impl<'a> Spreader<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        depths: &'a BTreeMap<ArrayId, usize>,
        formulas: Formulas,
    ) -> Self {
        Self { cx, depths, formulas }
    }

    /// What the independence of a piece's last dimension rests on.
    pub fn test(&mut self, piece: &Piece) -> Option<Vec<Condition>> {
        let copied = self.depths.iter().filter(|it| *it.1 >= piece.dimensions);
        let ignored: Vec<_> = copied.map(|it| *it.0).collect();
        let (mut ranges, tested) = (Ranges::new(&piece.nest), piece.last());
        // The conditions are for the whole loop, which is never cut into blocks.
        ranges.first_dimension = tested.range.start;
        ranges.formulas = std::mem::take(&mut self.formulas);
        let scope = Scope { ignored: &ignored, ..Scope::default() };
        let found = dependence::test(tested, &scope, &mut ranges);
        self.formulas = ranges.formulas;
        if let Dependence::Independent(conditions) = found { Some(conditions) } else { None }
    }

    /// All that the launch must show for these pieces, which then have fewer checks to make.
    pub fn conditions<'p>(&mut self, all: impl Iterator<Item = &'p mut Piece>) -> Vec<Condition> {
        let of_piece = |piece: &mut Piece| {
            let checks = early_proofs::leave_to_launch(&mut piece.nest, &mut self.formulas);
            [std::mem::take(&mut piece.required), checks].concat()
        };
        all.flat_map(of_piece).collect()
    }

    /// Kernels that do what the piece does, if they run in this order.
    pub fn pieces(&mut self, whole: Piece) -> Vec<Piece> {
        if whole.dimensions == MOST_DIMENSIONS {
            return vec![whole];
        }
        let (nest, written) = (&whole.nest, whole.nest.arrays_in(&whole.nest.body, true));
        let segments = segments::of(nest, &whole.last().body, &written);
        if let Some(joined) = self.join(&whole, &segments, &written) {
            return self.pieces(joined);
        }
        self.split(&whole, &segments).unwrap_or_else(|| vec![whole])
    }

    /// It is legal since the loops around the segments are parallel.
    fn split(&mut self, whole: &Piece, segments: &[Segment]) -> Option<Vec<Piece>> {
        let (nest, own) = (&whole.nest, whole.dimensions);
        let most = if own == 1 { MOST_PIECES_OF_A_PLANE } else { MOST_PIECES_OF_A_LINE };
        require((2..=most).contains(&segments.len()))?;
        // A checked sum's terms must stay in one kernel, which can tell whether any order overflows.
        let shared = Vec::from_iter(segments.iter().flat_map(|it| nest.shared_in(&it.own)));
        require(BTreeSet::from_iter(&shared).len() == shared.len())?;

        let part = |run: &[Segment]| {
            let mut body = Block::new();
            let mut seen = 0;
            for Segment { lead, own } in run {
                // Repeatable statements amid a segment are in it, and in the next one's lead.
                body.extend(lead[seen..].iter().chain(own).cloned());
                seen = lead.len();
            }
            drop_repeats(&mut [&mut body], &mut Default::default());
            whole.with_body(body)
        };
        let (mut all, mut waiting, mut has_sweep) = (Vec::new(), 0, false);
        for (at, segment) in segments.iter().enumerate() {
            let found = segment.as_loop().map(|_| self.pieces(part(&segments[at..=at])));
            match found.filter(|found| found.iter().any(|piece| piece.dimensions > own)) {
                Some(found) => {
                    all.extend((waiting < at).then(|| part(&segments[waiting..at])));
                    all.extend(found);
                    waiting = at + 1;
                }
                None => has_sweep |= is_long(nest, &segment.own),
            }
        }
        all.extend((waiting < segments.len()).then(|| part(&segments[waiting..])));
        // A sweep takes as long as all the rest, unless that has many more threads.
        let gain = all.iter().map(|piece| piece.dimensions - own).max()?;
        require(all.len() <= most && gain > usize::from(has_sweep))?;
        all[0].required.extend_from_slice(&whole.required);
        Some(all)
    }

    /// One more dimension, which each segment has a loop for.
    fn join(
        &mut self,
        whole: &Piece,
        segments: &[Segment],
        written: &BTreeSet<ArrayId>,
    ) -> Option<Piece> {
        let nest = &whole.nest;
        let choices = segments.iter().map(|segment| self.choices(whole, segment, written));
        let choices: Vec<_> = choices.collect::<Option<_>>()?;
        choices[0].iter().find_map(|first| {
            let (range, mut steps) = (first.0.across.range, Steps::new());
            let chosen = choices.iter().enumerate().map(|(at, own)| {
                let is_alike = |(choice, own): &&(Choice, Steps)| {
                    is_same(nest, choice.across.range, range)
                        && own
                            .iter()
                            .all(|(array, own)| steps.get(array).is_none_or(|it| it == own))
                };
                let (choice, own) = if at == 0 { first } else { own.iter().find(is_alike)? };
                steps.extend(own.clone());
                Some(choice.clone())
            });
            let chosen: Vec<_> = chosen.collect::<Option<_>>()?;
            let nest = joined(whole, segments, &chosen);
            let new = Piece { nest, dimensions: whole.dimensions + 1, required: Vec::new() };
            // Each line keeps its order, so it is legal if no two lines meet.
            let required = [self.test(&new)?, whole.required.clone()].concat();
            Some(Piece { required, ..new })
        })
    }

    fn choices<'s>(
        &self,
        Piece { nest, dimensions, .. }: &Piece,
        segment: &'s Segment,
        written: &BTreeSet<ArrayId>,
    ) -> Option<Vec<(Choice<'s>, Steps)>> {
        let outer = segment.as_loop()?;
        let is_deeper = |array: &ArrayId| self.depths.get(array) > Some(dimensions);
        require(segments::carries_nothing(nest, outer))?;
        let inner = outer.last_loop().filter(|_| {
            segments::is_perfect(nest, outer, written)
                && !nest.arrays_in(&outer.body, true).iter().any(is_deeper)
        });
        let below = inner.map(|(across, before)| Choice { across, along: Some((outer, before)) });
        let all = [Choice { across: outer, along: None }].into_iter().chain(below);
        let with_steps = |choice: Choice<'s>| {
            let (each, mut steps) = (choice.across, Steps::new());
            require(nest.is_fixed(each.range) && !nest.is_short(each.range))?;
            require(self.cx.is_free(nest, each))?;
            for (Access { array, index, .. }, _) in nest.accesses(&each.body) {
                let is_shared = !nest.is_private(Cell::Array(*array)) && !is_deeper(array);
                if is_shared && written.contains(array) && !steps.contains_key(array) {
                    let mut parts = nest.polynomial(*index).coefficients(|atom| atom == each.index);
                    steps.insert(*array, parts.remove(&vec![each.index])?);
                }
            }
            Some((choice, steps))
        };
        Some(all.filter_map(with_steps).collect())
    }
}

fn is_same(nest: &Nest, a: Range, b: Range) -> bool {
    let are_equal = |a, b| a == b || nest.gap(a, b).and_then(|gap| gap.as_constant()) == Some(0);
    nest.ty(a.start) == nest.ty(b.start)
        && a.inclusive == b.inclusive
        && are_equal(a.start, b.start)
        && are_equal(a.end, b.end)
}

/// The piece's nest with one loop around all the segments, in place of those that were chosen.
fn joined(whole: &Piece, segments: &[Segment], chosen: &[Choice]) -> Nest {
    Copier::new(&whole.nest).refilled(&whole.nest, whole.last().label, |ir| {
        let range = chosen[0].across.range;
        [range.start, range.end].into_iter().for_each(|bound| ir.recompute(bound));
        ir.loop_like(chosen[0].across, range, |ir, index| {
            let mut seen = 0;
            for (segment, Choice { across, along }) in segments.iter().zip(chosen) {
                ir.copy(&segment.lead[seen..]);
                seen = segment.lead.len();
                ir.set(across.index, index);
                match along {
                    None => trip(ir, across),
                    Some((outer, before)) => ir.copy_loop(outer, |ir| {
                        ir.copy(before);
                        trip(ir, across);
                    }),
                }
            }
        });
    })
}

/// The body of a loop, as a block that `continue` leaves.
pub fn trip(ir: &mut Copier, each: &For) {
    let label = ir.region_like(each.label);
    let block = ir.apart(|ir| {
        ir.edit(&each.body, &mut |ir, statement| {
            let skips = *statement == Stmt::Continue(each.label);
            skips.then(|| ir.push(Stmt::Break(label))).is_some()
        })
    });
    ir.enclose(label, block);
}
