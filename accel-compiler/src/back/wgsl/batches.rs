//! An inner loop with several trips written out so that their loads are in flight together.
//!
//! A branch would keep them apart. So a failed check only points the rest of its trip's loads at the start
//! of their buffers, and the thread gives up at the end of the batch.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Batch, Binary, For, Stmt, number};

impl Writer<'_> {
    /// Loads and checks, where a failed check only keeps the later loads in bounds. All go to the start of
    /// their buffers unless `is_wanted` holds.
    pub(super) fn speculative_block(
        &self,
        block: &[Stmt],
        is_wanted: Option<&str>,
        out: &mut Text,
    ) {
        let has_checks = block.iter().any(|statement| matches!(statement, Stmt::Check(..)));
        let start = is_wanted.or(has_checks.then_some("true"));
        start.iter().for_each(|start| out.line(format!("var is_sound = {start};")));
        self.position.borrow_mut().is_speculative = start.is_some();
        self.block(block, None, out);
        self.position.borrow_mut().is_speculative = false;
    }

    pub(super) fn batched_loop(
        &self,
        each: &For,
        batch: Batch,
        [start, end]: [&str; 2],
        out: &mut Text,
    ) {
        let (counter, name) = (format!("c{}", number(each.index)), self.value_name(each.index));
        let trips = batch.trips;
        // Between signed bounds there may be more trips than their type can count.
        let (ty, wide) =
            (register(self.kept(each.index)), register(self.kept(each.index)).unsigned());
        let left = format!("({} - {})", self.cast(end, ty, wide), self.cast(&counter, ty, wide));
        out.line(format!("{{\nvar {counter} = {start};"));
        if batch.is_padded {
            let step = self.binary(Binary::Min, &left, &trips.to_string(), wide);
            let step = self.cast(&step, wide, ty);
            out.line(format!("for (; {counter} < {end}; {counter} += {step}) {{"));
            self.batch(each, trips, Some(&left), out);
        } else {
            out.line(format!(
                "for (; {counter} < {end} && {left} >= {trips}; {counter} += {trips}) {{"
            ));
            self.batch(each, trips, None, out);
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
