//! Passes over one row become a loop over its columns, with the passes inside. Passes over a plane
//! become two loops.
//!
//! So `row.fill(0.0); for k { for j { row[j] += .. } }` gives each `j` its own thread. Each column sees
//! its statements in the old order, so this is right if the new loops turn out to be parallel.

use crate::ir::defined;
use crate::ir::prelude::*;

/// The loops of a pass, if this is one: an innermost loop, and one around it that chooses other elements.
fn axes<'n>(nest: &Nest, each: &'n For) -> Option<Vec<&'n For>> {
    if !each.body.has_loop() {
        return Some(vec![each]);
    }
    let (Stmt::For(inner), between) = each.body.split_last()? else { return None };
    let mut stores = inner.body.stores().peekable();
    let is_plane =
        stores.peek().is_some() && stores.all(|to| nest.depends_on(to.index, each.index));
    (is_plane && !inner.body.has_loop() && between.iter().all(|it| can_repeat(nest, it)))
        .then(|| vec![each, inner])
}

fn can_repeat(nest: &Nest, statement: &Stmt) -> bool {
    match statement {
        Stmt::Let(value) => match nest.op(*value) {
            Op::Load(from) => !nest.arrays_in(&nest.body, true).contains(&from.array),
            op => !matches!(op, Op::Read(_)),
        },
        _ => matches!(statement, Stmt::Check(..)),
    }
}

/// If what stands between them can be repeated for each column.
fn passes<'n>(nest: &Nest, block: &'n [Stmt]) -> Option<Vec<Vec<&'n For>>> {
    let mut found = Vec::new();
    for statement in block {
        match statement {
            Stmt::For(each) if let Some(pass) = axes(nest, each) => found.push(pass),
            Stmt::For(each) => found.extend(passes(nest, &each.body)?),
            _ => require(can_repeat(nest, statement))?,
        }
    }
    Some(found)
}

/// Whether each column keeps to one element of what it writes. Otherwise the launch might refuse the
/// new nest, where the old one would have run.
fn keeps_to_its_column(nest: &Nest) -> bool {
    nest.written_in(&nest.body).into_iter().all(|array| {
        let accesses = nest.accesses_to(array, &nest.body);
        let mut indices =
            accesses.iter().map(|(at, _)| Polynomial::of(nest, at.index, &mut Vec::new()));
        let first = indices.next();
        indices.all(|index| Some(index) == first)
    })
}

/// Whether the one range goes over as many elements as the two, as a plane's `fill` does.
fn is_flattened(nest: &Nest, flat: &[Range], plane: &[Range]) -> bool {
    let ([all], [rows, columns]) = (flat, plane) else { return false };
    let [all, rows, columns] = [all, rows, columns].map(|range| {
        let is_plain = nest.integer(range.start) == Some(0)
            && !range.inclusive
            && nest.ty(range.end) == Scalar::Usize;
        Polynomial::modular(nest, range.end).filter(|_| is_plain)
    });
    all.is_some() && all == rows.zip(columns).and_then(|(rows, columns)| rows.times(&columns))
}

/// For the body of the loop `row`. Also says how many loops it has made.
pub fn join(nest: &Nest, row: Label) -> Option<(Nest, usize)> {
    let body = &nest.counted_loop(row).body;
    let all = passes(nest, body).filter(|all| all.len() > 1)?;
    let is_repeated = |pass: &&Vec<&For>| {
        !body.iter().any(|s| matches!(s, Stmt::For(own) if own.label == pass[0].label))
    };
    let main = all.iter().find(is_repeated)?;
    let limited = |pass: &[&For]| -> Option<Vec<_>> {
        let range = |each: &&For| {
            require(nest.is_uniform(each.range.start) && nest.is_usually_whole(each.range.end))?;
            Some(Range { end: nest.uniform_limit(each.range.end)?, ..each.range })
        };
        pass.iter().map(range).collect()
    };
    let ranges = limited(main)?;
    let stands_alone = |pass: &Vec<&For>| {
        let body = &pass[pass.len() - 1].body;
        limited(pass).is_some_and(|own| own == ranges || is_flattened(nest, &own, &ranges))
            && !body.jumps()
            && defined::read_early(nest, body).is_empty()
            && nest.shared_in(body).is_empty()
    };
    require(all.iter().all(stands_alone))?;

    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Stmt::For(each) = statement else { return false };
        if each.label == row {
            ir.loop_like(each, ir.range(each.range), |ir, index| {
                ir.set(each.index, index);
                for range in &ranges {
                    ir.recompute(range.start);
                    ir.recompute(range.end);
                    // With no column, the checks between the passes would not be made.
                    ir.guard(Less, range.start, range.end);
                }
                Column { passes: &all, ranges: &ranges, indices: Vec::new() }.copy(ir, main, body);
            });
        }
        each.label == row
    });
    Some((ir.into_nest(), ranges.len())).filter(|(nest, _)| keeps_to_its_column(nest))
}

struct Column<'a> {
    passes: &'a [Vec<&'a For>],
    ranges: &'a [Range],
    /// Of the new loops that are open.
    indices: Vec<Value>,
}

impl Column<'_> {
    /// Opens the remaining loops, and puts the body inside.
    fn copy(&mut self, ir: &mut Copier, main: &[&For], body: &[Stmt]) {
        let Some(each) = main.get(self.indices.len()) else {
            return ir.edit(body, &mut |ir, statement| self.without_passes(ir, statement));
        };
        ir.loop_like(each, self.ranges[self.indices.len()], |ir, index| {
            self.indices.push(index);
            self.copy(ir, main, body);
        });
    }

    fn without_passes(&self, ir: &mut Copier, statement: &Stmt) -> bool {
        let Stmt::For(each) = statement else { return false };
        let axis = |pass: &Vec<&For>| {
            Some((pass.iter().position(|it| it.label == each.label)?, pass.len()))
        };
        let Some((axis, count)) = self.passes.iter().find_map(axis) else { return false };
        let (mut index, mut limit) = (self.indices[axis], self.ranges[axis].end);
        if count < self.ranges.len() {
            limit = ir.unwrapped(Mul, limit, self.ranges[1].end);
            index = ir.binary(Add, (Mul, index, self.ranges[1].end), self.indices[1]);
        }
        // A ragged pass must reach its limit.
        let end = ir.get(each.range.end);
        ir.guard(LessEqual, limit, end);
        ir.set(each.index, index);
        ir.edit(&each.body, &mut |ir, statement| self.without_passes(ir, statement));
        true
    }
}
