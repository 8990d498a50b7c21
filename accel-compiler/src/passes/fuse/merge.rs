//! The nest of the members so far, and the two ways in which one more loop can become part of it.

use super::import::{self, Imported};
use super::join::{self, levels};
use super::{recompute, registers};
use crate::analysis::dependence::{self, Dependence, Scope};
use crate::analysis::ranges::Ranges;
use crate::analysis::reach::Reach;
use crate::analysis::{faults, reductions};
use crate::ir::capture::{BindingId, Borrows, Captures, Local, Path, Root, Shape};
use crate::ir::host::Lead;
use crate::ir::prelude::*;
use std::collections::BTreeSet;

/// Whether nothing will look at a variable's arrays again. It is told whether the members surely write all
/// that they read of them.
pub type IsDead<'a> = dyn Fn(BindingId, bool) -> bool + 'a;

#[derive(Clone)]
pub struct Merged {
    pub nest: Nest,
    /// Its result is a tuple of the members' values.
    pub captures: Captures,
    /// How many of its outer loops are parallel.
    pub levels: usize,
    /// The variables that members declare for their new `Vec`s, each with its output.
    made: Vec<(BindingId, usize)>,
    gone: Vec<Gone>,
    /// Whether it needs no guard on the members' ranges.
    is_exact: bool,
    /// Whether the last loop shares an array with those before.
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
    /// With one more loop, of so many `levels`. If that is a member's last, the member `ends`.
    pub fn then(
        earlier: Option<&Self>,
        next: &Lowered,
        levels: usize,
        ends: Option<&Lead>,
        is_dead: &IsDead,
    ) -> Option<Self> {
        let (nest, captures) = (&next.nest, &next.captures);
        let is_plain =
            |it: &capture::Output| it.vec.is_none() && it.kept.is_none() && it.sizes().len() == 1;
        require(
            !nest.keeps_sums
                && nest.resume.is_none()
                && nest.arg_reductions.is_empty()
                && captures.rebuilt.is_empty(),
        )?;
        require(captures.outputs.iter().all(is_plain))?;
        let Some(earlier) = earlier else {
            let all =
                Captures { result: Some(Shape::Tuple(Vec::new())), ..Captures::clone(captures) };
            let (made, gone) = Default::default();
            let first = Self {
                nest: nest.clone(),
                captures: all,
                levels,
                made,
                gone,
                is_exact: true,
                is_linked: true,
            };
            return first.with_value(captures.result.clone(), ends);
        };
        let Imported { nest, captures, body, value } =
            import::import(&earlier.nest, &earlier.captures, &earlier.made, next)?;
        let [old, new] = [&nest.body, &body]
            .map(|block| nest.accesses(block).map(|it| it.0.array).collect::<BTreeSet<_>>());
        let (made, gone, is_linked) =
            (earlier.made.clone(), earlier.gone.clone(), !old.is_disjoint(&new));
        let both = Self { nest, captures, made, gone, is_linked, ..*earlier };
        // One that shares nothing yet may be making an operand of the next.
        require(is_linked || both.nest.written_in(&body).into_iter().any(|it| both.is_local(it)))?;
        let merged = both
            .joined(&body, levels, is_dead)
            .or_else(|| both.recomputed(&body, levels, is_dead))?;
        require(can_borrow_first(&merged.captures))?;
        merged.with_value(value, ends)
    }

    fn with_value(mut self, value: Option<Shape>, ends: Option<&Lead>) -> Option<Self> {
        let (Some(lead), Some(Shape::Tuple(all))) = (ends, &mut self.captures.result) else {
            return Some(self);
        };
        let value = value.unwrap_or(Shape::Tuple(Vec::new()));
        match value {
            Shape::Output(output) => self
                .made
                .extend(lead.declares.iter().filter(|_| lead.names_value).map(|&it| (it, output))),
            _ => require(
                !value.all().iter().any(|it| matches!(it, Shape::Item(..) | Shape::Output(_))),
            )?,
        }
        all.push(value);
        Some(self)
    }

    /// The variable that holds the array.
    fn owner(&self, array: ArrayId) -> Option<BindingId> {
        match self.captures.arrays.get(array)?.root {
            Root::Output(output) => Some(self.made.iter().find(|it| it.1 == output)?.0),
            Root::Variable(variable) => Some(variable),
            _ => None,
        }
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
            new.owner(it).is_some_and(|it| !loaded.contains(&it) && is_dead(it, new.is_exact))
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
                && dead.iter().all(|&it| self.owner(it).is_some_and(|it| is_dead(it, false))),
        )?;
        let nest = recompute::inlined(&self.nest, &levels(old, self.levels)?, body)?;
        let mut new = Self { nest, levels: own, is_exact: false, ..self.clone() };
        new.gone.push(Gone { body: old.clone(), levels: self.levels, is_recomputed: true });
        new.forget(&dead);
        Some(new)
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
                let mut ir = Builder::resume(std::mem::take(&mut self.nest));
                (self.captures.outputs[output].count, self.nest) = (ir.size(0), ir.nest);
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
