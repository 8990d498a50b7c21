//! The nest of the members so far, and the two ways in which one more loop can become part of it.

use super::import::{self, Imported, Source};
use super::join::{self, levels};
use super::{recompute, registers, widen};
use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::guards::Guards;
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{coverage, faults, reductions};
use crate::ir::capture::{BindingId, Borrows, Captures, Local, Path, Root, Shape};
use crate::ir::host::Lead;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Making a longer one might panic.
const LONGEST_VEC: i128 = u32::MAX as i128;

/// Whether nothing will look at the arrays of a variable or an output again. It is told whether the members surely
/// write all that they read of them.
pub type IsDead<'a> = dyn Fn(&Root, bool) -> bool + 'a;

#[derive(Clone)]
pub struct Merged {
    pub nest: Nest,
    /// Its result is that of the last loop.
    pub captures: Captures,
    /// How many of its outer loops are parallel.
    pub levels: usize,
    /// Those of the members that have ended.
    pub values: Vec<Shape>,
    /// The variables that members declare for their new `Vec`s, each with its output.
    made: Vec<(BindingId, usize)>,
    gone: Vec<Gone>,
    /// The outputs whose first values have been left out, so that the kernel must overwrite them.
    unfilled: Vec<usize>,
    /// Whether it needs no guard on the members' ranges.
    is_exact: bool,
    /// Whether the last member shares an array with those before.
    is_linked: bool,
}

/// A nest with stores that the kernel does not make. Its launch must still show that they never meet.
#[derive(Clone)]
struct Gone {
    body: Block,
    levels: usize,
    /// Whether the kernel lacks its checks too.
    is_recomputed: bool,
}

impl Merged {
    /// One loop, of so many `levels`.
    pub fn of(Lowered { nest, captures, .. }: &Lowered, levels: usize) -> Option<Self> {
        let is_plain =
            |it: &capture::Output| it.vec.is_none() && it.kept.is_none() && it.sizes().len() == 1;
        require(
            !nest.keeps_sums
                && nest.resume.is_none()
                && nest.arg_reductions.is_empty()
                && captures.rebuilt.is_empty(),
        )?;
        require(captures.outputs.iter().all(is_plain))?;
        let (nest, captures) = (nest.clone(), Captures::clone(captures));
        let (values, made, gone, unfilled) = Default::default();
        Some(Self {
            nest,
            captures,
            levels,
            values,
            made,
            gone,
            unfilled,
            is_exact: true,
            is_linked: true,
        })
    }

    /// With the next member.
    pub fn then(&self, next: &Self, is_dead: &IsDead) -> Option<Self> {
        let merged = self.with(next, self.captures.outputs.len(), is_dead)?;
        // One that shares nothing yet may be making an operand of the next.
        let mut written = next.nest.written_in(&next.nest.body).into_iter();
        (merged.is_linked || written.any(|it| next.is_local(it))).then_some(merged)
    }

    /// With later loops of the same call, which have the same outputs.
    pub fn and(&self, next: &Self, is_dead: &IsDead) -> Option<Self> {
        self.with(next, 0, is_dead)
    }

    /// So many outputs are not those of `next` too.
    fn with(&self, next: &Self, outputs: usize, is_dead: &IsDead) -> Option<Self> {
        let others = next.gone.iter().map(|it| &it.body).collect();
        let source = Source { nest: &next.nest, captures: &next.captures, others };
        let Imported { nest, captures, body, others, value } =
            import::import(&self.nest, &self.captures, (&self.made, outputs), &source)?;
        let [old, new] = [&nest.body, &body]
            .map(|block| nest.accesses(block).map(|it| it.0.array).collect::<BTreeSet<_>>());
        let gone = next.gone.iter().zip(others).map(|(it, body)| Gone { body, ..*it });
        let unfilled = next.unfilled.iter().map(|own| outputs + own);
        let both = Self {
            nest,
            captures: Captures { result: value, ..captures },
            levels: self.levels,
            values: self.values.clone(),
            made: self.made.clone(),
            gone: self.gone.iter().cloned().chain(gone).collect(),
            unfilled: self.unfilled.iter().copied().chain(unfilled).collect(),
            is_exact: self.is_exact && next.is_exact,
            is_linked: !old.is_disjoint(&new),
        };
        let wide = widen::over_output(&both.nest, &both.captures, &body, next.levels);
        let joined = match wide.filter(|_| self.levels == 1) {
            Some((nest, body)) => Self { nest, ..both.clone() }.joined(&body, next.levels, is_dead),
            None => both.joined(&body, next.levels, is_dead),
        };
        let merged = joined
            .or_else(|| both.recomputed(&body, next.levels, is_dead))
            .or_else(|| both.overwritten(&body, next.levels))?;
        can_borrow_first(&merged.captures).then_some(merged)
    }

    /// Once all loops of a call are in it. Its temporaries must be gone, since the caller has no room for them.
    pub fn without_temporaries(mut self) -> Option<Self> {
        let kept = if let Some(Shape::Output(output)) = self.captures.result {
            Some(output)
        } else {
            None
        };
        let mut shapes = self.captures.result.iter().flat_map(Shape::all);
        require(kept.is_some() || !shapes.any(|it| matches!(it, Shape::Output(_))))?;
        drop(shapes);
        let written = self.nest.written_in(&self.nest.body);
        for (array, path) in self.captures.arrays.iter_mut() {
            if let Root::Output(output) = &mut path.root {
                require(Some(std::mem::take(output)) == kept && written.contains(&array))?;
            }
        }
        self.captures.outputs = Vec::from_iter(kept.map(|it| self.captures.outputs[it].clone()));
        self.unfilled = self.unfilled.iter().filter(|&&it| Some(it) == kept).map(|_| 0).collect();
        kept.inspect(|_| self.captures.result = Some(Shape::Output(0)));
        Some(self)
    }

    /// Takes the value of the last member.
    pub fn ended(mut self, lead: &Lead) -> Option<Self> {
        let value = self.captures.result.take().unwrap_or(Shape::Tuple(Vec::new()));
        match value {
            Shape::Output(output) => self
                .made
                .extend(lead.declares.iter().filter(|_| lead.names_value).map(|&it| (it, output))),
            _ => require(
                !value.all().iter().any(|it| matches!(it, Shape::Item(..) | Shape::Output(_))),
            )?,
        }
        self.values.push(value);
        Some(self)
    }

    /// What holds the array: a variable, or else an output that none names.
    fn owner(&self, array: ArrayId) -> Option<Root> {
        let root = &self.captures.arrays.get(array)?.root;
        let named = self.made.iter().find(|it| Root::Output(it.1) == *root);
        Some(named.map_or(root.clone(), |it| Root::Variable(it.0)))
    }

    fn is_local(&self, array: ArrayId) -> bool {
        let variable = self.captures.arrays[array].variable();
        variable.is_none_or(|variable| !self.captures.locals[&variable].is_parameter)
    }

    /// Each iteration runs one of the loop so far, and then one of `body`.
    fn joined(&self, body: &[Stmt], own: usize, is_dead: &IsDead) -> Option<Self> {
        let sides = [levels(&self.nest.body, self.levels)?, levels(body, own)?];
        let ((nest, is_exact), count) = (join::joined(&self.nest, &sides)?, self.levels.max(own));
        let nest = registers::promoted(&nest, count, &self.captures)?;
        // The legality test. With no two iterations meeting, the order within each is all that matters.
        let all = levels(&nest.body, count)?;
        require(
            all.iter().all(|it| nest.can_repeat(it.before, None))
                && reductions::find(&nest, &[]).is_ok(),
        )?;
        independence(&all, &mut Ranges::new(&nest))?;
        let mut new =
            Self { nest, levels: count, is_exact: self.is_exact && is_exact, ..self.clone() };
        let (nest, mut dead) = (&new.nest, new.nest.written_in(&new.nest.body));
        // The columns of one `Vec` go together.
        let loaded: Vec<_> =
            nest.arrays_in(&nest.body, false).into_iter().filter_map(|it| new.owner(it)).collect();
        dead.retain(|&it| {
            new.owner(it).is_some_and(|it| !loaded.contains(&it) && is_dead(&it, new.is_exact))
        });
        if !dead.is_empty() {
            new.gone.push(Gone {
                body: new.nest.body.clone(),
                levels: count,
                is_recomputed: false,
            });
            new.forget(&dead);
        }
        Some(new)
    }

    /// Only `body` is left, which works out what it would have loaded.
    fn recomputed(&self, body: &[Stmt], own: usize, is_dead: &IsDead) -> Option<Self> {
        let (old, dead) = (&self.nest.body, self.nest.written_in(&self.nest.body));
        require(
            self.is_linked
                && dead.iter().all(|&it| self.owner(it).is_some_and(|it| is_dead(&it, false))),
        )?;
        let nest = recompute::inlined(&self.nest, &levels(old, self.levels)?, body)?;
        let mut new = Self { nest, levels: own, is_exact: false, ..self.clone() };
        new.gone.push(Gone { body: old.clone(), levels: self.levels, is_recomputed: true });
        new.forget(&dead);
        Some(new)
    }

    /// Only `body` is left, where the loop so far gives a new `Vec` values that nobody sees, as `vec![0.0; n]` may.
    fn overwritten(&self, body: &[Stmt], own: usize) -> Option<Self> {
        let (nest, old) = (&self.nest, self.nest.outermost().0);
        let is_plain = |it: &Stmt| matches!(it, Stmt::Store(..) | Stmt::Let(_));
        let written = nest.written_in(&nest.body);
        let output = |&array: &ArrayId| match self.captures.arrays.get(array)?.root {
            Root::Output(output) => Some(output),
            _ => None,
        };
        let outputs: Vec<_> = written.iter().map(output).collect::<Option<_>>()?;
        require(self.values.is_empty() && self.gone.is_empty() && old.body.iter().all(is_plain))?;
        require(
            nest.arrays_in(&nest.body, false).is_empty()
                && written.is_subset(&nest.written_in(body)),
        )?;
        // The later loops of a call repeat the checks before this one.
        let nest = Nest { body: body.to_vec(), ..nest.clone() };
        Some(Self {
            nest,
            levels: own,
            unfilled: [&self.unfilled[..], &outputs].concat(),
            ..self.clone()
        })
    }

    /// Takes out the stores to these arrays. A new `Vec` stays empty.
    fn forget(&mut self, arrays: &BTreeSet<ArrayId>) {
        let mut body = std::mem::take(&mut self.nest.body);
        drop_where(&mut body, |it| matches!(it, Stmt::Store(to, _) if arrays.contains(&to.array)));
        self.nest.prune(&mut body);
        self.nest.body = body;
        for &array in arrays {
            self.nest.arrays[array].storage = Storage::Unused;
            if let Some(Path { root: Root::Output(output), .. }) =
                self.captures.arrays.remove(array)
            {
                let (mut ir, count) =
                    (Copier::new(&self.nest), &mut self.captures.outputs[output].count);
                ir.recompute(*count);
                let longest = ir.size(LONGEST_VEC);
                ir.guard(LessEqual, *count, longest);
                ir.copy(&self.nest.body);
                (*count, self.nest) = (ir.size(0), ir.into_nest());
            }
        }
    }

    pub fn is_recomputed(&self) -> bool {
        self.gone.iter().any(|it| it.is_recomputed)
    }

    /// Only one new `Vec` can stay on the device.
    pub fn is_worth_a_kernel(&self) -> bool {
        let filled =
            self.captures.outputs.iter().filter(|it| self.nest.integer(it.count) != Some(0));
        self.is_linked && filled.count() <= 1
    }

    /// Adds to the launch what the dropped stores and iterations rest on.
    pub fn prove_what_is_gone(&self, kernel: &mut Kernel) -> Option<()> {
        for Gone { body, levels: count, is_recomputed } in &self.gone {
            let mut nest = Nest { body: body.clone(), ..self.nest.clone() };
            for to in body.stores() {
                if nest.arrays[to.array].storage == Storage::Unused {
                    nest.arrays[to.array].storage = Storage::Host;
                }
            }
            let launch = &mut kernel.launch;
            let mut ranges = Ranges::resume(&nest, &kernel.dimensions, launch);
            launch.required.extend(independence(&levels(&nest.body, *count)?, &mut ranges)?);
            if *is_recomputed {
                let mut rest = body.clone();
                launch.assumed.extend(faults::hoist_checks(
                    &mut rest,
                    &mut ranges,
                    &Reach::new(&nest),
                ));
                require(!faults::can_fault(&rest))?;
            }
            launch.formulas = ranges.formulas;
        }
        for (array, path) in self.captures.arrays.iter() {
            let Some(&output) = self.unfilled.iter().find(|&&it| path.root == Root::Output(it))
            else {
                continue;
            };
            let mut ranges = Ranges::resume(&self.nest, &kernel.dimensions, &mut kernel.launch);
            let count = ranges.of(self.captures.outputs[output].count, &Guards::default());
            let start = ranges.add(Node::Exact(0));
            let touched = ranges.add(Node::Between(start, count, false));
            let all = [Footprint { array, touched, written: Some(touched) }];
            kernel.launch.assumed.push(coverage::overwritten(&mut ranges, &all).first()?.1);
            kernel.launch.formulas = ranges.formulas;
        }
        Some(())
    }
}

/// What a launch must find for these loops to be parallel.
fn independence(levels: &[join::Level], ranges: &mut Ranges) -> Option<Vec<Condition>> {
    let each =
        levels.iter().map(|level| match dependence::test(level.each, &Scope::default(), ranges) {
            Dependence::Independent(conditions) => Some(conditions),
            _ => None,
        });
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// Whether all can be borrowed at once, before the first loop has fixed any type or ended any borrow.
fn can_borrow_first(Captures { arrays, scalars, locals, .. }: &Captures) -> bool {
    let is_plain = |path: &Path| {
        path.variable().is_none_or(|id| locals[&id].is_parameter) || path.split().1.len() <= 1
    };
    let may_borrow = |(id, local): (&BindingId, &Local)| {
        let mut others = locals.keys().filter(|&other| other != id);
        others.any(|other| !matches!(&local.borrows, Borrows::Only(all) if !all.contains(other)))
    };
    arrays.values().chain(scalars.values()).all(is_plain) && !locals.iter().any(may_borrow)
}
