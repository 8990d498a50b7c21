//! Copies a row that an item reads again and again into a private array. Side by side, those arrays lie lane by
//! lane, so that rows far apart in memory can be loaded as vectors.
//!
//! ```text
//! for c { for t in 0..d { .. p[i * d + t] .. } }    =>    for t in 0..d { row[t] = p[i * d + t] }
//!                                                         for c { for t in 0..d { .. row[t] .. } }
//! ```

use crate::ir::prelude::*;
use crate::passes::cpu::items::Items;
use std::collections::BTreeMap;

/// A strip's panel then fits the second cache. Longer rows gain as much from split sums.
const LONGEST_ROW: i128 = 1024;

struct Row<'n> {
    load: Value,
    from: &'n Access,
    /// The loops that read it again, outermost first.
    around: Vec<&'n For>,
    along: Option<&'n For>,
}

/// The legality test: nothing writes the row, and it is loaded on every trip of loops whose ranges the launch knows.
fn gather<'n>(
    nest: &'n Nest,
    block: &'n [Stmt],
    loops: &mut Vec<&'n For>,
    is_wanted: &dyn Fn(&Access) -> bool,
    found: &mut Vec<Row<'n>>,
) {
    for statement in block.iter().take_while(|it| !it.jumps()) {
        match statement {
            Stmt::For(each @ For { range, .. })
                if nest.is_uniform(range.start)
                    && nest.is_uniform(range.end)
                    && !range.inclusive
                    && !breaks_to(each.label, &each.body) =>
            {
                loops.push(each);
                gather(nest, &each.body, loops, is_wanted, found);
                loops.pop();
            }
            &Stmt::Let(load)
                if let Op::Load(from) = nest.op(load)
                    && is_wanted(from) =>
            {
                let moves = |each: &&For| nest.depends_on(from.index, each.index);
                let along = loops.last().copied().filter(moves);
                let others = &loops[..loops.len() - usize::from(along.is_some())];
                let around = &others[others.iter().rposition(moves).map_or(0, |at| at + 1)..];
                let can_move = |each: &&For| {
                    [each.range.start, each.range.end].iter().all(|&it| nest.is_speculable(it))
                };
                if around.iter().any(|each| !nest.is_short(each.range))
                    && around[1..].iter().chain(&along).all(can_move)
                {
                    found.push(Row { load, from, around: around.to_vec(), along });
                }
            }
            _ => {}
        }
    }
}

pub fn pack(items: &Items, across: usize) -> Option<Items> {
    let (nest, item, counter) = (items.nest(), items.item(), items.offsets()[across]);
    let (written, mut rows) = (nest.arrays_in(&item.body, true), Vec::new());
    let is_wanted = |from: &Access| {
        nest.arrays[from.array].storage == Storage::Host
            && !written.contains(&from.array)
            && nest.is_speculable(from.index)
            && nest.depends_on(from.index, counter)
    };
    gather(nest, &item.body, &mut Vec::new(), &is_wanted, &mut rows);
    rows.first()?;
    let mut ir = Copier::new(nest);
    for each in rows.iter().filter_map(|row| row.along) {
        let (trips, most) = (ir.trips(each.range), ir.size(LONGEST_ROW));
        ir.guard(LessEqual, trips, most);
    }
    Some(items.with_item(ir, |ir, task| {
        let mut arrays = BTreeMap::new();
        for row in &rows {
            let known = |each: &For| nest.constant_trips(each.range, LONGEST_ROW).map(Iterator::count);
            let length = row.along.map_or(1, |each| known(each).unwrap_or(LONGEST_ROW as usize));
            let of = &nest.arrays[row.from.array];
            let array = ir.private_array(&of.name, of.element, length.max(1) as u32);
            task.memory.insert(array, TaskMemory::Heap { is_zeroed: false });
            arrays.insert(row.load, array);
        }
        let place = |ir: &mut Copier, row: &Row| match row.along {
            Some(each) => ir.distance(each.range.start, ir.get(each.index)),
            None => ir.size(0),
        };
        ir.edit(&item.body, &mut |ir, statement| {
            let is_before = |row: &&Row| matches!(statement, Stmt::For(each) if each.label == row.around[0].label);
            for row in rows.iter().filter(is_before) {
                row.for_each_element(ir, |ir| {
                    ir.copy_value(row.from.index);
                    let (from, at) = (ir.copied_access(row.from), place(ir, row));
                    let value = ir.load(from);
                    ir.put(arrays[&row.load], at, value);
                });
            }
            let Some(row) = rows.iter().find(|row| *statement == Stmt::Let(row.load)) else { return false };
            let at = place(ir, row);
            let value = ir.fetch(arrays[&row.load], at);
            ir.set(row.load, value);
            true
        });
    }))
}

impl Row<'_> {
    /// Loops with no trips never load the row, which may then be out of bounds.
    fn for_each_element(&self, ir: &mut Copier, body: impl FnOnce(&mut Copier)) {
        let mut is_read = ir.value(true);
        for each in &self.around {
            let Range { start, end, .. } = here(ir, each.range);
            let has_trips = ir.compare(Less, start, end);
            is_read = ir.binary(And, is_read, has_trips);
        }
        ir.when(is_read, |ir| match self.along {
            Some(each) => {
                let range = here(ir, each.range);
                ir.loop_like(each, range, |ir, index| {
                    ir.set(each.index, index);
                    body(ir);
                });
            }
            None => body(ir),
        });
    }
}

fn here(ir: &mut Copier, range: Range) -> Range {
    Range { start: ir.copy_value(range.start), end: ir.copy_value(range.end), ..range }
}
