//! The functions that models mark `#[intrinsic]`.

use super::values::{Collected, Iter, Layout, Run};
use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::{Head, Ty};
use crate::ir::{Binary, Compare, Fault, Relation};

/// `from_fn` is unrolled.
const LONGEST_MADE_ARRAY: u64 = 256;

/// The pairs of positions that Batcher's odd-even merge sort puts in order, one after another.
fn sorting_network(length: usize) -> Vec<[usize; 2]> {
    let (runs, mut pairs) = ((0..).map(|power| 1 << power).take_while(|&run| run < length), vec![]);
    for run in runs {
        for gap in std::iter::successors(Some(run), |gap| (*gap > 1).then_some(gap / 2)) {
            let is_paired = |low: &usize| {
                (low & gap == 0) == (gap == run) && low / (2 * run) == (low + gap) / (2 * run)
            };
            pairs.extend((0..length - gap).filter(is_paired).map(|low| [low, low + gap]));
        }
    }
    pairs
}

impl Lower<'_> {
    /// `None` if the function's body is to be used instead.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        arguments: &[Val],
        result: &Ty,
    ) -> Flow<Option<Val>> {
        let constant = |at: usize| match arguments.get(at) {
            Some(&Val::Scalar(value)) => self.ir.nest.integer(value).unwrap_or_default() as usize,
            _ => 0,
        };
        let (first, second) = (constant(0), constant(1));
        Ok(Some(match (name, arguments) {
            ("between_loops", _) if self.is_between_loops() => Val::unit(),
            ("allocates" | "between_loops", _) => {
                return self.obstacle("it allocates in an iteration", advice::NO_HEAP);
            }
            ("is_in_loop", _) => {
                let is_in_loop = self.ir.innermost_loop().is_some();
                Val::Scalar(self.ir.constant(is_in_loop.into()))
            }
            ("shorten", [Val::Ref(vec), Val::Scalar(length)]) => {
                self.shorten(vec, *length).map(|()| Val::unit())?
            }
            ("host_only", _) => {
                return self
                    .obstacle("accel has no kernel code for this function", advice::MOVE_OUT);
            }
            ("guard", &[Val::Scalar(condition)]) => {
                self.check(condition, Fault::Guard).map(|()| Val::unit())?
            }
            ("unwrap", [Val::Record(option)]) => {
                self.check(self.as_scalar(&option[0])?, Fault::Argument)?;
                option[1].clone()
            }
            ("from_fn", [make]) => self.made_array(make, result)?,
            ("each_exchange", [_, exchange]) => {
                for pair in sorting_network(first) {
                    let pair = pair.map(|position| Val::Scalar(self.size(position)));
                    self.invoke(exchange, pair.into())?;
                }
                Val::unit()
            }
            ("group", [Val::Ref(scalars)]) => self.group(scalars, result.inner().inner())?,
            ("as_flattened", [Val::Ref(arrays)]) => {
                let (arrays, first) = (self.run(arrays)?, self.size(0));
                let first = self.element(&arrays, first, None);
                let first = self.run(&first)?;
                let length = self.ir.binary(Binary::Mul, arrays.length, first.length);
                Val::Ref(Place::Run(Run { length, ..first }).into())
            }
            ("push", [Val::Ref(vec), item]) => self.push(vec, item).map(|()| Val::unit())?,
            ("collect", [Val::Iter(items)])
                if result.head == Head::Vec && self.is_between_loops() =>
            {
                self.collect(items, result.inner()).map(Val::Output)?
            }
            ("collect", [Val::Iter(items)]) if result.head == Head::Vec => {
                self.outputs.loose += 1;
                Val::Collected(Collected {
                    items: items.clone(),
                    effects: self.ir.effects,
                    reads: self.reads,
                })
            }
            ("new_vec", _) if result.head == Head::Vec => {
                if self.ir.innermost_loop().is_some() {
                    let vec = self.growing("vec", result.inner())?;
                    let zero = self.size(0);
                    self.ir.assign(vec.length, zero);
                    return Ok(Some(Val::Moved(Place::Growing(vec).into())));
                }
                self.outputs.loose += isize::from(self.callees.is_none());
                Val::Output(self.new_output(result.inner()))
            }
            ("collect" | "new_vec", _) if result.is_variable() => {
                return self
                    .obstacle("the type that it collects into is unknown", advice::ANNOTATE);
            }
            ("collect" | "new_vec", _) => {
                return self.obstacle(
                    format!("it collects into a `{}`", self.program.describe(result)),
                    "collect into a `Vec`",
                );
            }
            ("arg_reduction", _) => self.open_arg_reduction(first == 1, second == 1),
            ("enter", [_, key, item]) => {
                self.enter_arg_reduction(first, key, item).map(|()| Val::unit())?
            }
            ("key_of", [key, item]) => self.key_of(key, item)?,
            ("sort", [Val::Ref(items), _, key]) => {
                self.sort(items, second == 1, key, result).map(|()| Val::Absent)?
            }
            ("is_short_and_own", [Val::Ref(items)]) => {
                let is_fit = self.is_short_and_own(items)?;
                Val::Scalar(self.ir.constant(is_fit.into()))
            }
            ("precedes", [key, a, b]) => {
                let precedes = self.precedes(key, [a, b], &result.arguments[1])?;
                Val::pair(Val::Scalar(precedes), Val::Absent)
            }
            ("sort_without_keys", _) => {
                let cause = "its comparison is not one of the same keys of both items";
                return self.obstacle(
                    cause,
                    "compare with `cmp`, `total_cmp` or `partial_cmp`, or sort by a key",
                );
            }
            ("atomic", [Val::Ref(atomic), _]) => {
                self.atomic(atomic, second == 1, result.inner())?
            }
            ("only_item", [Val::Iter(items)]) => self.only_item(items)?,
            ("winner", _) => self.winner(first)?,
            ("generate", [run]) => Val::Iter(Iter::Generated(run.clone()).into()),
            ("len", [Val::Iter(items)]) if let Some(length) = self.length(items)? => {
                Val::Scalar(length)
            }
            ("item_at", [Val::Iter(items), Val::Scalar(position)]) => {
                self.item(items, *position)?
            }
            ("is_inert", [Val::Iter(items)]) => {
                let is_inert = self.is_inert(items)?;
                Val::Scalar(self.ir.constant(is_inert.into()))
            }
            ("is_identical", [a, b]) => {
                let mut all = self.ir.value(true);
                let zipped = a.zip(b, &mut |a, b| {
                    let [a, b] = [a?, b?].map(|number| self.ir.bits(number));
                    all = self.ir.binary(Binary::And, all, (Compare::Equal, a, b));
                    Some(a)
                });
                Val::Scalar(if zipped.is_some() { all } else { self.ir.value(false) })
            }
            ("is_stateless", [f]) => Val::Scalar(self.ir.constant(self.is_stateless(f).into())),
            ("bounds", [Val::Iter(range)])
                if let Iter::Range { start, end, inclusive } = **range =>
            {
                let mut flag = |value: bool| Val::Scalar(self.ir.constant(value.into()));
                let [start, end] = [start, end].map(|bound| {
                    Val::pair(flag(bound.is_some()), bound.map_or(Val::Absent, Val::Scalar))
                });
                Val::Record([start, end, flag(inclusive)].into())
            }
            ("contains", [Val::Iter(range), Val::Ref(value)]) => self.contains(range, value)?,
            _ => return Ok(self.adapter(name, arguments)?.map(|iter| Val::Iter(iter.into()))),
        }))
    }

    fn made_array(&mut self, make: &Val, ty: &Ty) -> Flow<Val> {
        let Some(&Head::Count(count @ ..=LONGEST_MADE_ARRAY)) =
            ty.arguments.get(1).map(|count| &count.head)
        else {
            let cause =
                format!("it makes an array that may have over {LONGEST_MADE_ARRAY} elements");
            return self.obstacle(cause, "give it a small, constant length");
        };
        let elements = (0..count as usize).map(|position| {
            let position = Val::Scalar(self.size(position));
            self.invoke(make, vec![position])
        });
        elements.collect::<Flow<_>>().map(Val::Array)
    }

    /// Sees a whole slice of scalars as one of `group`: an array of them, or a struct around one.
    fn group(&mut self, scalars: &Place, group: &Ty) -> Flow<Val> {
        let Run { layout, offset, length } = self.run(scalars)?;
        let fields = self.program.fields(group);
        let array =
            fields.as_ref().and_then(|fields| fields.first()).map_or(group, |field| &field.ty);
        let (Some(&Head::Count(count @ 1..=0xffff)), Some(0)) =
            (array.arguments.get(1).map(|count| &count.head), self.ir.nest.integer(offset))
        else {
            return self.misread();
        };
        let (layout, size) =
            (Layout::Array(count as u32, layout.into()), self.size(count as usize));
        let layout = if fields.is_some() { Layout::Record([layout].into()) } else { layout };
        Ok(Val::Ref(
            Place::Run(Run { layout, offset, length: self.ir.binary(Binary::Div, length, size) })
                .into(),
        ))
    }

    fn contains(&mut self, range: &Iter, value: &Place) -> Flow<Val> {
        let (&Iter::Range { start, end, inclusive }, Val::Scalar(value)) =
            (range, self.read(value)?)
        else {
            return self.misread();
        };
        let below = if inclusive { Relation::LessEqual } else { Relation::Less };
        let mut all = self.ir.constant(true.into());
        for (relation, bound) in [(Relation::GreaterEqual, start), (below, end)] {
            if let Some(this) =
                bound.map(|bound| self.relate(relation, value, bound)).transpose()?
            {
                all = self.ir.binary(Binary::And, all, this);
            }
        }
        Ok(Val::Scalar(all))
    }
}

#[cfg(test)]
mod tests {
    /// A network that sorts all rows of zeros and ones sorts anything.
    #[test]
    fn networks_sort() {
        for length in 0..=32 {
            let (network, all) = (super::sorting_network(length), (1u64 << length) - 1);
            let rows = (0..=all.min(4095)).map(|row| row.wrapping_mul(0x9e37_79b9_7f4a_7c15) & all);
            for row in rows {
                let sorted = network.iter().fold(row, |row, &[low, high]| {
                    if row >> low & 1 > row >> high & 1 { row ^ 1 << low ^ 1 << high } else { row }
                });
                assert_eq!(sorted, all ^ all >> row.count_ones(), "{row:b} of {length}");
            }
        }
    }
}
