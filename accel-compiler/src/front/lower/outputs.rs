//! `push` and `collect`. Where every iteration adds as many elements, each knows where its own go.
//!
//! Otherwise each output has a cursor, and the counts here are the most that can be added.

use super::state::{Counts, Level, Outputs};
use super::values::{Collected, Consumer, Iter, Layout, Run};
use super::{Flow, Lower, Place, Val, ignoring_divergence};
use crate::diagnostic::{advice, cause};
use crate::front::types::Ty;
use crate::ir::capture::{Output, Path, Root, Step};
use crate::ir::{Binary, Range, Scalar, Value};
use std::rc::Rc;

impl Lower<'_> {
    pub(super) fn uneven_output<T>(&self) -> Flow<T> {
        self.obstacle(cause::UNEVEN, advice::FILL_BY_INDEX)
    }

    /// Gives each output that is known so far a cursor, if it needs one.
    pub(super) fn open_cursors(&mut self) {
        while self.outputs.is_uneven && self.outputs.cursors.len() < self.outputs.all.len() {
            let (cursor, zero) =
                (self.ir.variable("length", Scalar::Usize, self.at.clone()), self.size(0));
            self.ir.assign(cursor, zero);
            self.outputs.cursors.push(cursor);
        }
    }

    pub(super) fn close_cursors(&mut self) {
        for cursor in self.outputs.cursors.clone() {
            let end = self.ir.read(cursor);
            let end = self.result(end);
            self.outputs.ends.push(end);
        }
    }

    /// The most that either of two ways adds.
    pub(super) fn most_of(&mut self, mut first: Counts, second: &Counts) -> Counts {
        for &output in second.keys() {
            let [a, b] = [&first, second].map(|counts| self.count_of(counts, output));
            first.insert(output, self.ir.binary(Binary::Max, a, b));
        }
        first
    }

    pub(super) fn open_level(&mut self, index: Value, range: Range) {
        let outputs = &mut self.outputs;
        let (number, added_before) = (outputs.loops_met, std::mem::take(&mut outputs.added));
        outputs.loops_met += 1;
        outputs.per_iteration.resize(outputs.per_iteration.len().max(number + 1), Counts::new());
        outputs.levels.push(Level { number, index, range, added_before });
    }

    /// After the loop has been closed.
    pub(super) fn close_level(&mut self, has_jumps: bool) -> Flow<()> {
        let Level { number, range, added_before, .. } =
            self.outputs.levels.pop().expect("one is open");
        let each = std::mem::replace(&mut self.outputs.added, added_before);
        for (&output, &count) in &each {
            let nest = &self.ir.nest;
            if self.outputs.is_uneven && !self.outputs.levels.is_empty() && !nest.is_fixed(range) {
                self.outputs.is_uncounted = true;
                continue;
            }
            // Room for all that two long loops could add would outgrow the input.
            let is_bounded = match self.outputs.is_uneven {
                true => {
                    self.outputs.levels.is_empty()
                        || nest.integer(range.start).and(nest.integer(range.end)).is_some()
                }
                false => !has_jumps,
            };
            if !is_bounded || !nest.is_uniform(range.start) || !nest.is_uniform(range.end) {
                return self.uneven_output();
            }
            let trips = self.range_length(range.start, range.end, range.inclusive)?;
            self.ir.recompute(count);
            let total = self.ir.binary(Binary::Mul, trips, count);
            self.add_elements(output, total);
        }
        self.outputs.per_iteration[number] = each;
        Ok(())
    }

    fn add_elements(&mut self, output: usize, count: Value) {
        let before = self.count_of(&self.outputs.added.clone(), output);
        self.outputs.added.insert(output, self.ir.binary(Binary::Add, before, count));
    }

    fn count_of(&mut self, counts: &Counts, output: usize) -> Value {
        let count = counts.get(&output).copied().unwrap_or_else(|| self.size(0));
        self.ir.recompute(count);
        count
    }

    /// How many iterations of the loop at this depth came before this one.
    pub(super) fn ordinal(&mut self, depth: usize) -> Option<Value> {
        let &Level { index, range, .. } = self.outputs.levels.get(depth)?;
        let steps = self.ir.binary(Binary::Sub, index, range.start);
        let steps = self.ir.cast(steps, self.ir.ty(index).unsigned());
        Some(self.ir.cast(steps, Scalar::Usize))
    }

    pub(super) fn push(&mut self, vec: &Place, val: &Val) -> Flow<()> {
        let (path, ty) = match vec {
            _ if let Some(own) = vec.as_growing() => return self.grow(own, val),
            &Place::Value(Val::Output(output)) => return self.append(output, val),
            Place::Outer(path, ty) if path.split().1.is_empty() => (path, ty),
            _ => {
                return self.obstacle(
                    "it grows a `Vec` that is not a variable or a visible field",
                    advice::NO_HEAP,
                );
            }
        };
        let known = self.outputs.all.iter().position(|(other, _)| other.as_ref() == Some(path));
        let output = known.unwrap_or_else(|| {
            self.outputs.all.push((Some(path.clone()), ty.inner().clone()));
            self.outputs.all.len() - 1
        });
        self.append(output, val)
    }

    pub(super) fn append(&mut self, output: usize, val: &Val) -> Flow<()> {
        if !val.was_collected_at(self.ir.effects) || self.outputs.sealed.contains(&output) {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        }
        // A `Vec` of values may be extended by references to them.
        if let Val::Ref(place) = val
            && self.is_plain(&self.outputs.all[output].1, 0)
        {
            return self.read(place).and_then(|copy| self.append(output, &copy));
        }
        let (position, added) = match self.outputs.cursors.get(output) {
            Some(&cursor) => {
                let position = self.ir.read(cursor);
                let next = self.with_small(Binary::Add, position, 1);
                self.ir.assign(cursor, next);
                (position, self.size(0))
            }
            None => (self.position_in(output), self.count_of(&self.outputs.added.clone(), output)),
        };
        let one = self.size(1);
        let layout = self.output_layout(output);
        let element = self.element(&Run { layout, offset: position, length: one }, added, None);
        self.add_elements(output, one);
        self.write(&element, val)
    }

    /// How many elements came before this iteration of the innermost loop.
    fn position_in(&mut self, output: usize) -> Value {
        let mut position = self.size(0);
        for depth in 0..self.outputs.levels.len() {
            let level = &self.outputs.levels[depth];
            let [before, each] =
                [level.added_before.clone(), self.outputs.per_iteration[level.number].clone()]
                    .map(|counts| self.count_of(&counts, output));
            let ordinal = self.ordinal(depth).expect("the level is open");
            let skipped = self.ir.binary(Binary::Mul, ordinal, each);
            position = [before, skipped]
                .into_iter()
                .fold(position, |sum, term| self.ir.binary(Binary::Add, sum, term));
        }
        position
    }

    /// Runs the iterator into a new output.
    pub(super) fn collect(&mut self, items: &Rc<Iter>, element: &Ty) -> Flow<usize> {
        let output = self.new_output(element);
        self.consume(items, Consumer::Output(output)).map(|()| output)
    }

    /// In a call that may be fused. A `Vec` that is made there is an output at once, and later loops may use it.
    pub(super) fn is_between_loops(&self) -> bool {
        self.callees.is_some() && self.ir.innermost_loop().is_none()
    }

    /// The elements of such a `Vec`, which has all of them by now.
    pub(super) fn output_run(&mut self, output: usize) -> Flow<Run> {
        let Outputs { levels, added, .. } = &self.outputs;
        let counts = Vec::from_iter(levels.iter().map(|it| &it.added_before).chain([added]));
        if self.callees.is_none() || counts[1..].iter().any(|within| within.contains_key(&output)) {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        }
        let before = counts[0].clone();
        self.outputs.sealed.insert(output);
        let (offset, length) = (self.size(0), self.count_of(&before, output));
        Ok(Run { layout: self.output_layout(output), offset, length })
    }

    fn output_layout(&self, output: usize) -> Layout {
        let path = Path::new(Root::Output(output)).then(Step::Each);
        Layout::Host(path, self.outputs.all[output].1.clone())
    }

    pub(super) fn new_output(&mut self, element: &Ty) -> usize {
        let made: Vec<_> =
            (0..self.outputs.all.len()).filter(|&at| self.outputs.vec(at).is_none()).collect();
        let output = made.get(self.outputs.collections_met).copied().unwrap_or_else(|| {
            self.outputs.all.push((None, element.clone()));
            self.outputs.all.len() - 1
        });
        self.outputs.collections_met += 1;
        output
    }

    /// Fills a row of an output, which is the item of a column at `index`.
    pub(super) fn write_row(
        &mut self,
        path: &Path,
        ty: &Ty,
        index: Value,
        row: &Collected,
    ) -> Flow<()> {
        let (items, is_late) = (&row.items, row.reads != self.reads);
        let is_counted = matches!(path.root, Root::Output(_))
            && items.has_positions()
            && !self.outputs.is_uneven;
        let Some(length) = (if is_counted { self.length(items)? } else { None }) else {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        };
        let rows = path.then(Step::Rows);
        if !self.ir.nest.is_uniform(length)
            || self.captures.pitches.iter().any(|(other, pitch)| *other == rows && *pitch != length)
        {
            return self
                .obstacle("it makes rows of different lengths", "make the rows before the loop");
        }
        self.captures.pitches.push((rows.clone(), length));
        self.outputs.loose -= 1;
        let run = Run {
            layout: Layout::Host(rows, ty.inner().clone()),
            offset: self.ir.binary(Binary::Mul, index, length),
            length,
        };
        self.fill(&run, row, is_late).map(drop)
    }

    /// Makes the items of a `Vec`, which are as many as the run's elements. Gives whether that changes nothing else.
    pub(super) fn fill(&mut self, run: &Run, vec: &Collected, is_late: bool) -> Flow<bool> {
        let (label, range) = (self.ir.region(None, self.at.clone()), self.up_to(run.length));
        let position = self.ir.open_for(label, range);
        self.open_level(position, range);
        let written = self.watching(|lower| lower.item(&vec.items, position)).and_then(
            |(item, has_effects)| {
                // What has been read since `collect` should have seen them.
                if has_effects && is_late {
                    return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
                }
                let element = self.element(run, position, None);
                self.write(&element, &item).map(|()| !has_effects)
            },
        );
        self.ir.close_for(label, position, range);
        let is_inert = matches!(written, Ok(true));
        self.close_level(false).and(ignoring_divergence(written).map(|_| is_inert))
    }

    pub(super) fn finish_outputs(&mut self) -> Flow<()> {
        if self.outputs.loose != 0 {
            return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
        }
        for (position, (vec, ty)) in self.outputs.all.clone().into_iter().enumerate() {
            let blank =
                self.blank(Some(&Path::new(Root::Output(position)).then(Step::Each)), &ty)?;
            let count = self.outputs.added.get(&position).copied().unwrap_or_else(|| self.size(0));
            self.captures.outputs.push(Output {
                vec,
                count,
                blank,
                cursor: self
                    .outputs
                    .cursors
                    .get(position)
                    .copied()
                    .filter(|_| self.outputs.is_uncounted),
                room: None,
                kept: self.outputs.ends.get(position).copied(),
            });
        }
        Ok(())
    }
}
