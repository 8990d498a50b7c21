//! An inner loop with several trips written out so that their loads are in flight together.
//!
//! A branch would keep them apart. So a failed check only points the rest of its trip's loads at the start
//! of their buffers, and the thread gives up at the end of the batch.

use super::scalars::register;
use super::writer::Writer;
use crate::back::Text;
use crate::ir::{Batch, Binary, EarlyLoad, Fetch, For, Source, Stmt, number};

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
        batch: &Batch,
        [start, end]: [&str; 2],
        out: &mut Text,
    ) {
        let (counter, name) = (format!("c{}", number(each.index)), self.value_name(each.index));
        // Between signed bounds there may be more trips than their type can count.
        let (ty, wide) =
            (register(self.kept(each.index)), register(self.kept(each.index)).unsigned());
        let left = format!("({} - {})", self.cast(end, ty, wide), self.cast(&counter, ty, wide));
        out.line(format!("{{\nvar {counter} = {start};"));
        if batch.is_padded {
            let trips = batch.trips[0];
            let step = self.binary(Binary::Min, &left, &trips.to_string(), wide);
            let step = self.cast(&step, wide, ty);
            out.line(format!("for (; {counter} < {end}; {counter} += {step}) {{"));
            self.batch(each, trips, &[], Some(&left), out);
        } else {
            for &trips in &batch.trips {
                out.line(format!(
                    "for (; {counter} < {end} && {left} >= {trips}; {counter} += {trips}) {{"
                ));
                self.load_ahead(each, trips, &batch.ahead, out);
                self.batch(each, trips, &batch.ahead, None, out);
                out.line("}");
            }
            out.line(format!(
                "for (; {counter} < {end}; {counter} += 1) {{\nlet {name} = {counter};"
            ));
            self.block(&each.body, Some(each.label), out);
        }
        out.line("}\n}");
    }

    /// Leaves the loop of batches if they may not be made.
    fn load_ahead(&self, each: &For, trips: u32, ahead: &[EarlyLoad], out: &mut Text) {
        let (counter, name) = (number(each.index), self.value_name(each.index));
        for EarlyLoad { fetch: Fetch { load, index, block, .. }, source } in ahead {
            let (own, ty) = (number(*load), register(self.kept(*load)));
            if *source == Source::MemoryIfItMoves {
                out.line(format!("var index{own}: {};", register(self.kept(*index))));
            }
            for trip in 0..trips {
                out.line(format!("var loaded{own}_{trip}: {ty};"));
                if trip > 0 && matches!(source, Source::LastTrip(_)) {
                    continue;
                }
                out.line(format!("{{\nlet {name} = c{counter} + {trip};"));
                self.block(block, None, out);
                out.line(format!("loaded{own}_{trip} = {};", self.value_name(*load)));
                let index = self.operand(*index, self.kept(*index));
                match (source, trip) {
                    (Source::MemoryIfItMoves, 0) => out.line(format!("index{own} = {index};")),
                    (Source::MemoryIfItMoves, 1) => {
                        out.line(format!("if index{own} == {index} {{ break; }}"))
                    }
                    _ => {}
                }
                out.line("}");
            }
        }
    }

    /// `left` is the number of real trips, if there may be too few.
    fn batch(
        &self,
        each: &For,
        trips: u32,
        ahead: &[EarlyLoad],
        left: Option<&str>,
        out: &mut Text,
    ) {
        let has_checks = each.body.iter().any(|statement| matches!(statement, Stmt::Check(..)));
        let (index, is_speculative) = (number(each.index), has_checks || left.is_some());
        let name = self.value_name(each.index);
        if has_checks {
            out.line("var has_failed = false;");
        }
        self.position.borrow_mut().is_speculative = is_speculative;
        let item = self.position.borrow().item;
        self.position.borrow_mut().loaded.extend(ahead.iter().map(|it| it.fetch.load));
        for trip in 0..trips {
            self.position.borrow_mut().item = trip;
            out.line(format!("{{\nlet {name} = c{index} + {trip};"));
            if is_speculative {
                let is_real = left.map_or("true".to_owned(), |left| format!("{left} > {trip}"));
                out.line(format!("let is_real = {is_real};\nvar is_sound = is_real;"));
            }
            self.block(&each.body, Some(each.label), out);
            for EarlyLoad { fetch, source } in ahead.iter().filter(|_| trip + 1 < trips) {
                if let Source::LastTrip(stored) = *source {
                    let value = self.operand(stored, self.kept(fetch.load));
                    out.line(format!("loaded{}_{} = {value};", number(fetch.load), trip + 1));
                }
            }
            out.line(if has_checks { "has_failed |= is_real & !is_sound;\n}" } else { "}" });
        }
        let mut position = self.position.borrow_mut();
        position.loaded.retain(|&load| ahead.iter().all(|it| it.fetch.load != load));
        (position.is_speculative, position.item) = (false, item);
        if has_checks {
            out.line("if has_failed { status[0] = 1u; return; }");
        }
    }
}
