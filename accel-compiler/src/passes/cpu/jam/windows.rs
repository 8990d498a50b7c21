//! Has a loop whose start moves with the item count from zero, so that neighbouring items can make its trips together.
//!
//! ```text
//! for k in i - r..i + r { .. x[k] .. }    =>    for t in 0..(i + r) - (i - r) { .. x[i - r + t] .. }
//! ```

use crate::ir::prelude::*;
use crate::passes::cpu::items::Items;

pub fn count_from_zero(items: &Items, across: usize) -> Option<Items> {
    let (nest, counter) = (items.nest(), items.offsets()[across]);
    // The count of an inclusive range wraps only if the loop would never end.
    let is_window = |For { range, index, .. }: &For| {
        nest.depends_on(range.start, counter)
            && nest.is_speculable(range.start)
            && nest.ty(*index).bits() >= 32
    };
    nest.loops().any(is_window).then_some(())?;
    fn copy(ir: &mut Copier, block: &[Stmt], is_window: &dyn Fn(&For) -> bool) {
        ir.edit(block, &mut |ir, statement| {
            let Stmt::For(each) = statement else { return false };
            if is_window(each) {
                let Range { start, end, inclusive } = ir.range(each.range);
                let (span, none) = (ir.distance(start, end), ir.size(0));
                let trips = ir.binary(Add, span, i128::from(inclusive));
                let has_trips = ir.compare(LessEqual, start, end);
                let trips = ir.select(has_trips, trips, none);
                ir.part_of(each, [none, trips], |ir, _| copy(ir, &each.body, is_window));
            }
            is_window(each)
        });
    }
    Some(items.with_item(Copier::new(nest), |ir, _| copy(ir, &items.item().body, &is_window)))
}
