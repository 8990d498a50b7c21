//! An inner loop that only loads and accumulates, with several trips written out so that their loads are
//! in flight together.
//!
//! A branch would keep them apart. So a failed check only points the rest of its trip's loads at the start
//! of their buffers, and the thread gives up at the end of the batch.
//!
//! Where data sets the length, as in a sparse row, neighbouring threads would all wait for each other's last
//! few trips. There a batch is padded instead, with trips that load likewise and assign nothing.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Binary, Floats, For, Op, Stmt, Storage, number, statements};

const TRIPS: u32 = 4;
const PADDED_TRIPS: u32 = 8;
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
            && self.kernel.schedule.segments.is_empty()
            && !each.range.inclusive
            && nest.constant_trips(each.range, 16).is_none()
            && each.body.iter().all(is_harmless)
            && !nest.arrays_in(&each.body, false).is_empty()
    }

    /// The whole loop, for which [`Self::can_batch`] holds.
    pub(super) fn batched_loop(&self, each: &For, [start, end]: [&str; 2], out: &mut Text) {
        let (counter, name) = (format!("c{}", number(each.index)), self.value_name(each.index));
        let is_ragged =
            [each.range.start, each.range.end].iter().any(|&end| !self.nest.is_arithmetic(end));
        // Between signed bounds there may be more trips than their type can count.
        let (ty, wide) =
            (register(self.kept(each.index)), register(self.kept(each.index)).unsigned());
        let left = format!("({} - {})", self.cast(end, ty, wide), self.cast(&counter, ty, wide));
        out.line(format!("{{\nvar {counter} = {start};"));
        // The guards of `exact` would object to what the padding computes.
        if is_ragged && self.kernel.origin.floats != Floats::Exact {
            let step = self.binary(Binary::Min, &left, &PADDED_TRIPS.to_string(), wide);
            let step = self.cast(&step, wide, ty);
            out.line(format!("for (; {counter} < {end}; {counter} += {step}) {{"));
            self.batch(each, PADDED_TRIPS, Some(&left), out);
        } else {
            out.line(format!(
                "for (; {counter} < {end} && {left} >= {TRIPS}; {counter} += {TRIPS}) {{"
            ));
            self.batch(each, TRIPS, None, out);
            out.line(format!(
                "}}\nfor (; {counter} < {end}; {counter} += 1) {{\nlet {name} = {counter};"
            ));
            self.block(&each.body, Some(each.label), out);
        }
        out.line("}\n}");
    }

    /// `left` is the number of real trips, if there may be too few.
    fn batch(&self, each: &For, trips: u32, left: Option<&str>, out: &mut Text) {
        let has_checks = each.body.iter().any(|statement| matches!(statement, Stmt::Check(..)));
        let (index, is_speculative) = (number(each.index), has_checks || left.is_some());
        let name = self.value_name(each.index);
        if has_checks {
            out.line("var has_failed = false;");
        }
        self.position.borrow_mut().is_speculative = is_speculative;
        for trip in 0..trips {
            out.line(format!("{{\nlet {name} = c{index} + {trip};"));
            if is_speculative {
                let is_real = left.map_or("true".to_owned(), |left| format!("{left} > {trip}"));
                out.line(format!("let is_real = {is_real};\nvar is_sound = is_real;"));
            }
            self.block(&each.body, Some(each.label), out);
            out.line(if has_checks { "has_failed |= is_real & !is_sound;\n}" } else { "}" });
        }
        self.position.borrow_mut().is_speculative = false;
        if has_checks {
            out.line("if has_failed { status[0] = 1u; return; }");
        }
    }
}
