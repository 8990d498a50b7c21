//! Passes over one row become a loop over its columns, with the passes inside.
//!
//! So `row.fill(0.0); for k { for j { row[j] += .. } }` gives each `j` its own thread. Each column sees
//! its statements in the old order, so this is right if the new loop turns out to be parallel.

use crate::ir::{
    Compare, Copier, For, Label, Nest, Op, Polynomial, Range, Stmt, Value, defined, jumps_out_of,
    statements,
};

fn is_pass(each: &For) -> bool {
    !statements(&each.body).iter().any(|s| matches!(s, Stmt::For(_) | Stmt::Loop(..)))
}

/// The innermost loops, if what stands between them can be repeated for each column.
fn passes<'n>(nest: &Nest, block: &'n [Stmt]) -> Option<Vec<&'n For>> {
    let (written, mut found) = (nest.arrays_in(&nest.body, true), Vec::new());
    for statement in block {
        match statement {
            Stmt::For(each) if is_pass(each) => found.push(each),
            Stmt::For(each) => found.extend(passes(nest, &each.body)?),
            Stmt::Check(..) => {}
            Stmt::Let(value) => match nest.op(*value) {
                Op::Read(_) => return None,
                Op::Load(from) if written.contains(&from.array) => return None,
                _ => {}
            },
            _ => return None,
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

/// For the body of the loop `row`.
pub fn join(nest: &Nest, row: Label) -> Option<Nest> {
    let body = &nest.counted_loop(row).body;
    let all = passes(nest, body).filter(|all| all.len() > 1)?;
    let is_repeated =
        |each: &&&For| !body.iter().any(|s| matches!(s, Stmt::For(own) if own.label == each.label));
    let main = all.iter().find(is_repeated)?;
    let limited =
        |each: &For| Some(Range { end: nest.uniform_limit(each.range.end)?, ..each.range });
    let range = limited(main).filter(|range| nest.is_uniform(range.start))?;
    let stands_alone = |each: &&For| {
        limited(each) == Some(range)
            && nest.is_usually_whole(each.range.end)
            && jumps_out_of(&each.body).is_empty()
            && defined::read_early(nest, &each.body).is_empty()
            && nest.shared_in(&each.body).is_empty()
    };
    all.iter().all(stands_alone).then_some(())?;

    let mut ir = Copier::new(nest);
    ir.edit(&nest.body, &mut |ir, statement| {
        let Stmt::For(each) = statement else { return false };
        if each.label == row {
            ir.loop_like(each, ir.range(each.range), |ir, index| {
                ir.set(each.index, index);
                ir.recompute(range.start);
                ir.recompute(range.end);
                // With no column, the checks between the passes would not be made.
                ir.guard(Compare::Less, range.start, range.end);
                ir.loop_like(main, range, |ir, column| {
                    ir.edit(body, &mut |ir, statement| for_column(ir, statement, column, range));
                });
            });
        }
        each.label == row
    });
    Some(ir.into_nest()).filter(keeps_to_its_column)
}

fn for_column(ir: &mut Copier, statement: &Stmt, column: Value, all: Range) -> bool {
    let Stmt::For(each) = statement else { return false };
    if is_pass(each) {
        // A ragged pass must reach its limit.
        let end = ir.get(each.range.end);
        ir.guard(Compare::LessEqual, all.end, end);
        ir.set(each.index, column);
        ir.copy(&each.body);
    }
    is_pass(each)
}
