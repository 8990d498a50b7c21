//! An inner loop that only loads and accumulates, with several trips written out so that their loads are
//! in flight together.
//!
//! A branch would keep them apart. So a failed check only points the rest of its trip's loads at the start
//! of their buffers, and the thread gives up at the end of the batch.

use super::Writer;
use crate::back::Text;
use crate::ir::{Binary, For, Op, Stmt, Storage, number, statements};
use crate::schedule::constant_trips;

const TRIPS: u32 = 4;
const LONGEST_BODY: usize = 40;

impl Writer<'_> {
    pub(super) fn can_batch(&self, each: &For) -> bool {
        let (nest, all) = (self.nest, statements(&each.body));
        let is_flat = all.len() == each.body.len() && all.len() <= LONGEST_BODY;
        let is_harmless = |statement: &Stmt| match *statement {
            Stmt::Let(value) => match *nest.op(value) {
                Op::Binary(Binary::Div | Binary::Rem, _, by) => {
                    nest.ty(by).is_float() || nest.integer(by) > Some(0)
                }
                Op::Load(ref from) => nest.arrays[from.array].storage == Storage::Host,
                _ => true,
            },
            _ => matches!(statement, Stmt::Assign(..) | Stmt::Check(..)),
        };
        is_flat
            && self.kernel.teams.is_empty()
            && !each.range.inclusive
            && !nest.ty(each.index).is_signed()
            && constant_trips(nest, each.range, 16).is_none()
            && each.body.iter().all(is_harmless)
            && !nest.arrays_in(&each.body, false).is_empty()
    }

    /// Runs the whole batches, and leaves the loop's counter at the first trip of the rest.
    pub(super) fn batches(&self, each: &For, end: &str, out: &mut Text) {
        let index = number(each.index);
        let has_checks = each.body.iter().any(|statement| matches!(statement, Stmt::Check(..)));
        out.line(format!(
            "for (; c{index} < {end} && {end} - c{index} >= {TRIPS}; c{index} += {TRIPS}) {{"
        ));
        if has_checks {
            out.line("var has_failed = false;");
        }
        for trip in 0..TRIPS {
            out.line(format!("{{\nlet v{index} = c{index} + {trip};"));
            if has_checks {
                out.line("var is_sound = true;");
            }
            self.position.borrow_mut().is_speculative = has_checks;
            self.block(&each.body, Some(each.label), out);
            self.position.borrow_mut().is_speculative = false;
            out.line(if has_checks { "has_failed |= !is_sound;\n}" } else { "}" });
        }
        out.line(if has_checks { "if has_failed { status[0] = 1u; return; }\n}" } else { "}" });
    }
}
