//! Writes out inner loops of constant length.

use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{faults, width};
use crate::ir::{Copier, Kernel, Stmt, Unrolled};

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
            _ => ir.unroll(statement, LONGEST_UNROLLED as i128),
        }
    }
    let mut ir = Copier::new(&kernel.nest);
    ir.edit(&kernel.fast.body, &mut |ir, statement| edit(ir, statement, kernel));
    let nest = ir.into_nest();
    let widths = width::narrowed(&Ranges::new(&nest), &Reach::new(&nest));
    Some(Unrolled { variant: faults::variant(&nest, nest.body.clone(), widths, false), nest })
}
