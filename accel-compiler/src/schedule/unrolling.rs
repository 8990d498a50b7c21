//! Writes out inner loops of constant length.

use super::{Kernel, Variant};
use crate::analysis::coverage::jumps_out_of;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::width::Widths;
use crate::ir::{Copier, For, Nest, Range, Stmt};

/// As for a filter of 5 by 5 pixels with three channels.
const LONGEST_UNROLLED: usize = 1600;

/// The proved variant with no inner loops, so that a thread's items can share the loads in them. Its
/// dimensions are the kernel's.
pub struct Unrolled {
    pub nest: Nest,
    pub variant: Variant,
}

impl Unrolled {
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let is_short = kernel.grid.unrolled_length.is_some_and(|length| length <= LONGEST_UNROLLED);
        let is_plain =
            kernel.reductions.is_empty() && !kernel.proved.can_fault && kernel.dimensions.len() > 1;
        (is_short && is_plain && kernel.grid.has_loops).then_some(())?;
        fn edit(ir: &mut Copier, statement: &Stmt, kernel: &Kernel) -> bool {
            match statement {
                Stmt::For(each) if kernel.dimension_of(each.label).is_some() => {
                    ir.open_loop(each.label);
                    ir.edit(&each.body, &mut |ir, statement| edit(ir, statement, kernel));
                    let (body, range) = (ir.close_loop(each.label), ir.range(each.range));
                    ir.push(Stmt::For(For { body, range, ..*each }));
                    true
                }
                _ => unroll(ir, statement, LONGEST_UNROLLED as i128),
            }
        }
        let mut ir = Copier::new(&kernel.nest);
        ir.edit(&kernel.proved.body, &mut |ir, statement| edit(ir, statement, kernel));
        let nest = ir.into_nest();
        let widths = Widths::new(&Ranges::new(&nest), &Reach::new(&nest));
        Some(Self { variant: Variant::new(&nest, nest.body.clone(), widths, false), nest })
    }
}

/// The indices of a loop, if they are known and at most this many.
pub fn constant_trips(nest: &Nest, range: Range, most: i128) -> Option<std::ops::Range<i128>> {
    let (start, end) = (nest.integer(range.start)?, nest.integer(range.end)?);
    Some(start..end + i128::from(range.inclusive)).filter(|all| all.end - all.start <= most)
}

/// A hook that writes out the loops of at most this many trips.
pub fn unroll(ir: &mut Copier, statement: &Stmt, most: i128) -> bool {
    let Stmt::For(each) = statement else { return false };
    let trips = constant_trips(&ir.nest, ir.range(each.range), most);
    let Some(trips) = trips.filter(|_| jumps_out_of(&each.body).is_empty()) else { return false };
    for trip in trips {
        let ty = ir.ty(each.index);
        let index = ir.integer(ty, trip);
        ir.set(each.index, index);
        ir.edit(&each.body, &mut |ir, statement| unroll(ir, statement, most));
    }
    true
}
