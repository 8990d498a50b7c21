//! Runs two nests in step, with guards that their ranges are equal.
//!
//! ```text
//! for y in 0..h { for x in 0..w { A } }    =>    guard n == h * w
//! for i in 0..n { B }                            for y in 0..h { for x in 0..w { A; i = y * w + x; B } }
//! ```
//!
//! Both have the same number of parallel loops, or one goes flat through an array that the other takes by rows.

use crate::ir::prelude::*;

/// A parallel loop, with the statements before it.
pub struct Level<'n> {
    pub before: &'n [Stmt],
    pub each: &'n For,
}

/// The first so many loops, if they nest directly and nothing in them skips an iteration.
pub fn levels(mut block: &[Stmt], count: usize) -> Option<Vec<Level<'_>>> {
    let level = |_| {
        let (last, before) = block.split_last()?;
        let each = last.as_for().filter(|each| !each.body.jumps())?;
        block = &each.body;
        Some(Level { before, each })
    };
    (0..count).map(level).collect()
}

struct Join<'a> {
    sides: &'a [Vec<Level<'a>>; 2],
    depth: usize,
    is_exact: bool,
}

/// Also gives whether it has needed no guard.
pub fn joined(nest: &Nest, sides: &[Vec<Level>; 2]) -> Option<(Nest, bool)> {
    let (mut ir, depth) = (Copier::new(nest), sides[0].len().max(sides[1].len()));
    let mut join = Join { sides, depth, is_exact: true };
    if let Some(flat) = sides.iter().position(|side| side.len() < depth) {
        require(
            sides[flat].len() == 1 && is_by_rows(nest, sides[flat][0].each, &sides[1 - flat])?,
        )?;
    }
    join.level(&mut ir, 0)?;
    Some((ir.into_nest(), join.is_exact))
}

/// Whether some array has the flat counter for its index in one nest, and the position in the box in the other.
fn is_by_rows(nest: &Nest, flat: &For, levels: &[Level]) -> Option<bool> {
    let is_plain = |each: &For| {
        let Range { start, end, inclusive } = each.range;
        nest.constant(start) == Some(Const::small(Scalar::Usize, 0))
            && nest.is_uniform(end)
            && !inclusive
    };
    require(is_plain(flat) && levels.iter().all(|level| is_plain(level.each)))?;
    let position = levels.iter().try_fold(Polynomial::default(), |outer, Level { each, .. }| {
        outer.times(&nest.polynomial(each.range.end))?.plus(&Polynomial::atom(each.index))
    })?;
    let is_flat =
        |array| nest.accesses_to(array, &flat.body).iter().any(|it| it.0.index == flat.index);
    Some(
        nest.accesses(&levels[0].each.body)
            .any(|(it, _)| is_flat(it.array) && nest.polynomial(it.index) == position),
    )
}

impl Join<'_> {
    fn level(&mut self, ir: &mut Copier, at: usize) -> Option<()> {
        let (boxes, flat): (Vec<_>, Vec<_>) =
            self.sides.iter().partition(|side| side.len() == self.depth);
        let mut loops = boxes[0].iter().map(|level| level.each);
        if at == self.depth {
            for side in flat {
                let first = ir.get(loops.next()?.index);
                let position = loops.by_ref().fold(first, |outer, each| {
                    let [length, own] = [each.range.end, each.index].map(|it| ir.get(it));
                    ir.binary(Add, (Mul, outer, length), own)
                });
                ir.set(side[0].each.index, position);
            }
            self.sides.iter().for_each(|side| ir.copy(&side[side.len() - 1].each.body));
            return Some(());
        }
        self.sides.iter().filter_map(|side| side.get(at)).for_each(|level| ir.copy(level.before));
        if let (Some(side), 0) = (flat.first(), at) {
            let count = loops.fold(ir.size(1), |count, each| {
                let trips = ir.trips(each.range);
                ir.unwrapped(Mul, count, trips)
            });
            self.make_equal(ir, count, ir.get(side[0].each.range.end))?;
        }
        let (own, other) = (boxes[0][at].each, boxes[boxes.len() - 1][at].each);
        let [a, b] = [own, other].map(|each| ir.range(each.range));
        require(a.inclusive == b.inclusive)?;
        self.make_equal(ir, a.start, b.start).and_then(|()| self.make_equal(ir, a.end, b.end))?;
        let mut joined = None;
        ir.copy_loop(own, |ir| {
            ir.replace(other.index, ir.get(own.index));
            joined = self.level(ir, at + 1);
        });
        joined
    }

    /// Where they vary, as the lengths of chunks do, they must be the same arithmetic on equal numbers.
    fn make_equal(&mut self, ir: &mut Copier, a: Value, b: Value) -> Option<()> {
        require(ir.ty(a) == ir.ty(b))?;
        if a == b {
            return Some(());
        }
        if ir.nest.is_uniform(a) && ir.nest.is_uniform(b) {
            let is_equal = ir.compare(Equal, a, b);
            if let Some(known) = ir.nest.integer(is_equal) {
                return require(known == 1);
            }
            // A guard that never holds, such as `h == h - 1`, would make any join look legal.
            let gap = ir.nest.polynomial(a).minus(&ir.nest.polynomial(b));
            require(gap.and_then(|gap| gap.as_constant()).is_none_or(|gap| gap == 0))?;
            self.is_exact = false;
            ir.check(is_equal, Fault::Guard);
            return Some(());
        }
        let [a, b] = [a, b].map(|value| ir.nest.op(value).clone());
        require(!a.is_unknown() && a.head() == b.head())?;
        a.operands().into_iter().zip(b.operands()).try_for_each(|(a, b)| self.make_equal(ir, a, b))
    }
}
