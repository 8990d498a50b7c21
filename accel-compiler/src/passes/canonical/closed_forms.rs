//! An induction variable is computed from the counters, and every variable whose value is known gives way
//! to that value.
//!
//! ```text
//! for i in 0..n {                         for i in 0..n {
//!     out[at] <- key[turn]                    out[at0 + 2 * i] <- key[i % m]
//!     at <- at + 2                  =>    }
//!     turn <- (turn + 1) % m              at <- at0 + 2 * n
//! }                                       turn <- n % m
//! ```
//!
//! The legality test is [`induction::of_counted`]. Overflow checks stay, and see the values that they would
//! have seen.

use super::forward::{Forward, Hook};
use crate::analysis::induction::{self, ClosedForm, Inductions, Shape, State};
use crate::analysis::reductions::{self, read_on_entry};
use crate::analysis::updates::updates;
use crate::diagnostic::Obstacle;
use crate::ir::capture::Captures;
use crate::ir::prelude::*;
use crate::passes::context::Context;
use std::collections::{BTreeMap, BTreeSet};

/// For some loops, the variables that their exit tests were made of, each with whether it never wraps.
pub type Counters = BTreeMap<Label, BTreeMap<VarId, bool>>;

#[derive(Default)]
struct Closing<'a> {
    /// If set, no other variables are wanted.
    counters: Option<&'a Counters>,
    /// The loops around this place that have had variables replaced.
    open: Vec<Level>,
    rewrites: Vec<Rewrite>,
    has_failed: bool,
}

struct Level {
    /// The jumps that leave the loop.
    exits: Vec<Jump>,
    /// Each old variable, with what stands for it outside the loop if an exit must set that.
    variables: Vec<(VarId, Option<VarId>)>,
}

pub fn run(lowered: &mut Lowered, cx: &Context) -> Result<(), Obstacle> {
    substitute(&mut lowered.nest, &mut lowered.rewrites, &cx.captures);
    Ok(())
}

pub fn substitute(nest: &mut Nest, rewrites: &mut Vec<Rewrite>, captures: &Captures) {
    let mut closing = Closing::default();
    if !assigned_in(&nest.body).is_empty()
        && let Some(new) = Forward::new(nest, captures).run(&mut closing)
        && !closing.has_failed
    {
        *nest = new;
        rewrites.append(&mut closing.rewrites);
    }
}

/// The nest with only these variables replaced.
pub fn of_counters(nest: &Nest, counters: &Counters, captures: &Captures) -> Option<Nest> {
    let mut closing = Closing { counters: Some(counters), ..Closing::default() };
    Forward::new(nest, captures).run(&mut closing).filter(|_| !closing.has_failed)
}

impl Hook for Closing<'_> {
    fn statement(&mut self, copy: &mut Forward, statement: &Stmt) -> bool {
        let Some(jump) = statement.as_jump() else {
            return statement.as_for().and_then(|each| self.close(copy, each)).is_some();
        };
        for level in self.open.iter().filter(|level| level.exits.contains(&jump)) {
            for (variable, outer) in level.variables.iter().filter_map(|&(id, to)| Some((id, to?)))
            {
                let value = copy.value(variable);
                copy.ir.assign(outer, value);
            }
        }
        false
    }
}

impl Closing<'_> {
    fn close(&mut self, copy: &mut Forward, each: &For) -> Option<()> {
        let (nest, read) = (copy.nest, read_on_entry(copy.nest, &each.body));
        let carried = &read & &assigned_in(&each.body);
        let own = self.counters.and_then(|all| all.get(&each.label));
        // A closed form around this loop rests on those in it.
        let is_needed = |id: &VarId| {
            own.is_some_and(|own| own.contains_key(id))
                || self.open.iter().any(|level| level.variables.iter().any(|it| it.0 == *id))
        };
        let needed: BTreeSet<_> = carried.iter().copied().filter(is_needed).collect();
        let is_outermost = nest.outermost_label() == each.label;
        let wanted: BTreeSet<_> = match self.counters {
            Some(_) => BTreeSet::new(),
            None if is_outermost => &carried & &reductions::others(nest).into_iter().collect(),
            None => {
                carried.iter().copied().filter(|&id| is_inner_candidate(copy, each, id)).collect()
            }
        };
        require(!needed.is_empty() || !wanted.is_empty())?;

        let entry = copy.entry(read);
        let found = induction::of_counted(&mut copy.ir, nest, each, &entry);
        self.has_failed |= needed.iter().any(|id| !found.forms.contains_key(id));
        let frees_the_loop = carried.iter().all(|id| found.forms.contains_key(id))
            && !nest.written_in(&each.body).is_empty();
        let pays = |id: VarId, form: &ClosedForm| match is_outermost {
            // The test of dependence cannot see through a square, where a scan knows a cursor.
            true => form.shape != Shape::Triangular || !places_stores(nest, id),
            // No guard may fail where the kernel would have done without it.
            false => {
                let is_sure = copy.ir.nest.constant(entry[&id]).is_some()
                    && form.guards.iter().all(|&guard| copy.ir.nest.is_uniform(guard));
                (form.guards.is_empty() || is_sure)
                    && (form.shape == Shape::Simple || frees_the_loop)
            }
        };
        let is_chosen =
            |id| needed.contains(id) || wanted.contains(id) && pays(*id, &found.forms[id]);
        let chosen: Vec<_> = found.forms.keys().filter(|&id| is_chosen(id)).copied().collect();
        require(!chosen.is_empty())?;

        copy.has_changed = true;
        if is_outermost && self.counters.is_none() {
            let names = chosen.iter().map(|&id| nest.variables[id].name.clone());
            self.rewrites.extend(names.map(Rewrite::Induction));
        }
        self.replace(copy, each, &found, &entry, &chosen);
        Some(())
    }

    fn replace(
        &mut self,
        copy: &mut Forward,
        each: &For,
        found: &Inductions,
        entry: &State,
        chosen: &[VarId],
    ) {
        let (nest, is_left) = (copy.nest, breaks_to(each.label, &each.body));
        let is_outermost = nest.outermost_label() == each.label;
        let (mut variables, mut lasts) = (Vec::new(), Vec::new());
        for &variable in chosen {
            copy.confirm(variable, entry[&variable]);
            for &guard in &found.forms[&variable].guards {
                let guard = copy.ir.materialise(guard);
                copy.ir.check(guard, Fault::Guard);
            }
            let outer = copy.ir.copied_variable(variable);
            let is_set_by_exits = if is_outermost {
                conclude(copy, found, variable, is_left)
            } else {
                // An exit overwrites it.
                let last = found.at(&mut copy.ir, variable, found.trips);
                copy.assign(variable, last);
                let known = copy.known.get(&variable).filter(|_| !is_left);
                lasts.extend(known.map(|&last| (variable, last)));
                true
            };
            variables.push((variable, is_set_by_exits.then_some(outer)));
        }

        let mut exits = jumps_out_of(&each.body);
        exits.retain(|&jump| jump != (each.label, false));
        self.open.push(Level { exits, variables });
        let outside = copy.ir.variables.clone();
        let own = self.counters.and_then(|all| all.get(&each.label));
        copy.counted(each.label, copy.ir.range(each.range), &each.body, |copy, index| {
            copy.ir.set(each.index, index);
            let ordinal = copy.ir.ordinal(each);
            for &variable in chosen {
                let value = found.at(&mut copy.ir, variable, ordinal);
                if own.is_some_and(|own| own.get(&variable) == Some(&true)) {
                    note_exact(&mut copy.ir, value);
                }
                let stand_in = copy.ir.private(&nest.variables[variable].name, copy.ir.ty(value));
                copy.ir.variables.insert(variable, stand_in);
                copy.assign(variable, value);
            }
            copy.block(&each.body, self);
        });
        copy.ir.variables = outside;
        copy.known.extend(lasts);
        self.open.pop();
    }
}

fn places_stores(nest: &Nest, variable: VarId) -> bool {
    nest.body.stores().any(|to| nest.reads(to.index, variable))
}

/// A reduction is better left alone, and so is a variable that the outermost loop may have to scan.
fn is_inner_candidate(copy: &Forward, each: &For, variable: VarId) -> bool {
    let nest = copy.nest;
    (nest.variables[variable].home == Home::Private || copy.known.contains_key(&variable))
        && updates(nest, &each.body, Cell::Variable(variable)).is_err()
}

/// Has the host give a variable of the outermost loop its last value. Gives whether an exit must overwrite that.
fn conclude(copy: &mut Forward, found: &Inductions, variable: VarId, is_left: bool) -> bool {
    let nest = copy.nest;
    if nest.seed(variable).is_none() && !nest.variables_in(&nest.after).contains(&variable) {
        return false;
    }
    let block = copy.ir.on_the_host(|ir| {
        let mut done = found.trips;
        if let Some(resume) = nest.resume {
            done = ir.aside(|ir| ir.select((Equal, resume, 0), done, (Sub, resume, 1)));
        }
        let last = found.at(ir, variable, done);
        ir.assign(variable, last);
    });
    let is_set_by_exits = is_left && nest.resume.is_none();
    match is_set_by_exits {
        true => copy.ir.nest.before.extend(block),
        false => drop(copy.ir.nest.after.splice(..0, block)),
    }
    is_set_by_exits
}

/// Tells the builder that `start + ordinal * step` does not wrap.
fn note_exact(ir: &mut Copier, counter: Value) {
    match *ir.nest.op(counter) {
        Op::Binary(Mul, ordinal, step) => _ = ir.exactly(Mul, ordinal, step),
        Op::Binary(Add, start, way) if let Op::Binary(Mul, ..) = ir.nest.op(way) => {
            note_exact(ir, way);
            ir.exactly(Add, start, way);
        }
        _ => {}
    }
}
