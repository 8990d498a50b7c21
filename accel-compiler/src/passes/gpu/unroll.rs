//! Writes out inner loops of constant length.

use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{faults, width};
use crate::ir::{Copier, Kernel, Stmt, Unrolled, jumps_out_of};

/// As for a filter of 5 by 5 pixels with three channels.
const LONGEST_UNROLLED: usize = 1600;

pub fn of(kernel: &Kernel) -> Option<Unrolled> {
    let is_short =
        kernel.schedule.grid.unrolled_length.is_some_and(|length| length <= LONGEST_UNROLLED);
    let is_plain =
        kernel.reductions().is_empty() && !kernel.fast.can_fault && kernel.dimensions.len() > 1;
    (is_short && is_plain && kernel.schedule.grid.has_loops).then_some(())?;
    fn edit(ir: &mut Copier, statement: &Stmt, kernel: &Kernel) -> bool {
        match statement {
            Stmt::For(each) if kernel.dimension_of(each.label).is_some() => {
                ir.keep_loop(each, &mut |ir, statement| edit(ir, statement, kernel));
                true
            }
            _ => unroll(ir, statement, LONGEST_UNROLLED as i128),
        }
    }
    let mut ir = Copier::new(&kernel.nest);
    ir.edit(&kernel.fast.body, &mut |ir, statement| edit(ir, statement, kernel));
    let nest = ir.into_nest();
    let widths = width::narrowed(&Ranges::new(&nest), &Reach::new(&nest));
    Some(Unrolled { variant: faults::variant(&nest, nest.body.clone(), widths, false), nest })
}

/// A hook that writes out the loops of at most this many trips.
pub fn unroll(ir: &mut Copier, statement: &Stmt, most: i128) -> bool {
    let Stmt::For(each) = statement else { return false };
    let trips = ir.nest.constant_trips(ir.range(each.range), most);
    let Some(trips) = trips.filter(|_| jumps_out_of(&each.body).is_empty()) else { return false };
    for trip in trips {
        let ty = ir.ty(each.index);
        let index = ir.integer(ty, trip);
        ir.set(each.index, index);
        ir.edit(&each.body, &mut |ir, statement| unroll(ir, statement, most));
    }
    true
}
