//! Runs a loop in rounds, if only its data can show how little its iterations affect each other.
//!
//! ```text
//! for v { if a[n[v]] == d { a[v] <- d + 1 } }
//!     =>    repeat { guess = next; map v { next[v] <- .. (n[v] < v ? guess : a)[n[v]] .. } } until next == guess
//!           map v { a[v] <- next[v] }
//! ```
//!
//! A *guess* says what the loop stores, and when. In a round each load sees what the guess has stored before it, and the
//! stores make the next guess. The first guess is that nothing is stored. If a round gives back its guess, then by
//! induction every load has seen what it would in order. Only then is an array of the user's written.
//!
//! [`views`] and [`marks`] find where a first round is right although it has stored something.

mod claimed;
mod clock;
mod conditions;
mod marks;
mod own;
mod owned;
mod prospects;
mod replay;
mod scratch;
mod state;
mod views;

use super::recognise;
use crate::analysis::slice::{Checks, Flat};
use crate::ir::prelude::*;
use crate::passes::planner::{self, Planner, in_slot};
use crate::passes::space::Space;
use claimed::Claimed;
use clock::Scale;
use owned::Owned;
use prospects::Tracked;
use replay::Replay;
use scratch::sweep;
use state::Rounds;

/// A round costs the GPU about as much as this many iterations cost one core.
const ITERATIONS_A_ROUND: i128 = 4096;
const MOST_ROUNDS_ON_GPU: [i128; 2] = [8, 64];
const MOST_ROUNDS_ON_CPU: i128 = 4;

pub(super) fn plan(planner: &mut Planner, nest: &Nest) -> Option<()> {
    let is_plain = nest.resume.is_none() && !nest.has_exit() && nest.has_uniform_range();
    require(is_plain && !planner.cx.writes_coded(nest))?;
    let nest = &marks::with_known_values(nest);
    let tracked = prospects::tracked(nest, planner.cx)?;
    planner.rewrites.push(Rewrite::Speculation(nest.arrays[tracked.chief].name.clone()));
    if tracked.claimed.is_empty() {
        return in_rounds(planner, nest, &tracked);
    }
    let gpu = planner.apart(|planner| in_rounds(planner, nest, &tracked))?;
    let cpu = vec![Step::Refuse("only the GPU finds the first writer of each element")];
    planner.push(Step::ByTarget { gpu, cpu });
    Some(())
}

fn in_rounds(planner: &mut Planner, nest: &Nest, tracked: &Tracked) -> Option<()> {
    let rounds = Rounds::new(planner, nest, tracked)?;
    let is_all = nest.written_in(&nest.body).into_iter().all(|array| tracked.holds(array));
    if !is_all || planner.attempt(|planner| rounds.repeat(planner, nest)).is_none() {
        let mut part = tracked_part(nest, tracked)?;
        // The rest works the same values out again, and must decide as the rounds did.
        part.keeps_sums |= has_float_sum(&part, tracked);
        rounds.repeat(planner, &part)?;
        let summed = rounds.claimed.iter().filter(|own| tracked.summed.contains(&own.array));
        let (summed, lengths): (Vec<_>, Vec<_>) = summed.map(|own| (own, own.length)).unzip();
        sweep(planner, nest, &lengths, |ir, number, at| summed[number].save(ir, at))?;
        let rest = Replay::of(&rounds, planner.copier(nest), nest, false);
        planner.plan(&Nest { keeps_sums: part.keeps_sums, ..rest })?;
    }
    rounds.commit(planner, nest, tracked)
}

/// What leads to the tracked stores, if that needs none of the loop's other effects.
fn tracked_part(whole: &Nest, tracked: &Tracked) -> Option<Nest> {
    // Of a sum, the rounds need only where it goes, and where else its array is loaded.
    let (mut nest, mut body) = (whole.clone(), whole.outermost().0.body.clone());
    edit_blocks(&mut body, &mut |block| {
        for statement in block {
            if let Stmt::Store(to, value) = statement
                && tracked.summed.contains(&to.array)
            {
                let ty = nest.ty(*value);
                let zero = Definition { op: Op::Const(Const::small(ty, 0)), ty, varies_in: None };
                *value = nest.values.alloc(zero);
            }
        }
    });
    let written = nest.written_in(&body);
    let is_unknown = |&value: &Value| match nest.op(value) {
        Op::Load(from) if tracked.summed.contains(&from.array) => claimed::is_update(&nest, from),
        Op::Load(from) => written.contains(&from.array) && !tracked.holds(from.array),
        op => op.cell().is_some_and(|variable| !nest.is_private(variable)),
    };
    let is_root = |statement: &Stmt| match nest.access(statement) {
        Some((at, writes)) if tracked.summed.contains(&at.array) => {
            writes || !claimed::is_update(&nest, at)
        }
        access => access.is_some_and(|(at, writes)| writes && tracked.holds(at.array)),
    };
    let unknown = body.lets().filter(is_unknown).collect();
    let part = Flat::new(&nest, &body).slice(&is_root, &unknown, Checks::All)?.block;
    let is_right = part.lets().all(|value| !unknown.contains(&value));
    is_right.then(|| nest.with_iteration(part))
}

fn has_float_sum(nest: &Nest, tracked: &Tracked) -> bool {
    let may_be_sum = |(to, value)| {
        nest.ty(value).is_float() && !tracked.claimed.iter().any(|&it| to == Cell::Array(it))
    };
    let mut bodies = nest.outermost().0.body.walk().filter_map(Stmt::as_loop).map(|it| it.1);
    bodies.any(|body| body.walk().filter_map(Stmt::as_write).any(may_be_sum))
}

impl Rounds {
    fn new(planner: &mut Planner, nest: &Nest, tracked: &Tracked) -> Option<Self> {
        let [iterations] = planner.sizes(nest, ["iterations"], |ir| [planner::trips(ir, nest)]);
        let scale = match &tracked.claimed[..] {
            [] => None,
            arrays => Some(Scale::new(planner, nest, arrays, iterations)?),
        };
        let claimed = tracked.claimed.iter().filter_map(|&array| {
            Some(Claimed::new(planner, nest, array, scale?, tracked.summed.contains(&array)))
        });
        let claimed = claimed.collect();
        let owned = tracked.owned.iter().map(|&own| {
            let views = views::of(planner, nest, own, &tracked.owned);
            Owned::new(planner, nest, own, views, iterations)
        });
        let owned = owned.collect();
        let [has_guess, differs] =
            ["has_guess", "differs"].map(|it| planner.slot(it, Scalar::Bool));
        Some(Self { owned, claimed, scale, iterations, has_guess, differs })
    }

    /// Runs rounds until one is confirmed, and gives up after too many.
    fn repeat(&self, planner: &mut Planner, nest: &Nest) -> Option<()> {
        let [done, most] = planner.sizes(nest, ["rounds", "most"], |ir| {
            let [least, most] = MOST_ROUNDS_ON_GPU;
            let share = (Div, self.iterations, ITERATIONS_A_ROUND);
            [ir.size(0), ir.binary(Min, (Max, share, least), most)]
        });
        let cpu = planner.apart(|planner| {
            planner.update(nest, |ir| vec![(most, ir.size(MOST_ROUNDS_ON_CPU))]);
            Some(())
        })?;
        planner.push(Step::ByTarget { gpu: Vec::new(), cpu });
        // Only the last round's reductions count, so each starts from the loop's own seeds.
        let seeds = nest.shared_in(&nest.body).into_iter().map(|variable| {
            let Variable { name, ty, .. } = &nest.variables[variable];
            Some((nest.seed(variable)?, planner.slot(name, *ty)))
        });
        let seeds: Vec<_> = seeds.collect::<Option<_>>()?;
        planner.update(nest, |ir| {
            let start = (self.differs, ir.value(true));
            seeds.iter().map(|&(seed, saved)| (saved, ir.input(seed))).chain([start]).collect()
        });
        let round = planner.apart(|planner| {
            planner.update(nest, |ir| {
                ir.guard(Less, done, most);
                let own = [
                    (self.has_guess, ir.is_nonzero(done)),
                    (self.differs, ir.value(false)),
                    (done, ir.binary(Add, done, 1)),
                ];
                seeds.iter().map(|&(seed, saved)| (seed, ir.input(saved))).chain(own).collect()
            });
            self.round(planner, nest)
        })?;
        planner.push(Step::While(self.differs, round));
        Some(())
    }

    fn round(&self, planner: &mut Planner, nest: &Nest) -> Option<()> {
        let pairs = self.owned.iter().filter_map(Owned::pair);
        for pair in pairs.chain(self.claimed.iter().flat_map(Claimed::pairs)) {
            planner.push(Step::Swap(pair.guess, pair.next));
        }
        let lengths: Vec<_> = self.claimed.iter().map(|own| own.length).collect();
        sweep(planner, nest, &lengths, |ir, number, at| self.claimed[number].clear(ir, at))?;

        let round = Replay::of(self, planner.copier(nest), nest, true);
        let round = recognise::simplified(planner, &round);
        let mut stage = planner.stage(round, Space::default())?;
        stage.remarks.is_round = true;
        planner.run(stage, Place::Target);
        if self.claimed.is_empty() {
            return Some(());
        }

        let condition = planner.slot("may_agree", Scalar::Bool);
        planner.update(nest, |ir| {
            let agrees = ir.not(self.differs);
            vec![(condition, ir.binary(And, self.has_guess, agrees))]
        });
        let then = planner.apart(|planner| {
            let mut flag = None;
            sweep(planner, nest, &lengths, |ir, number, at| {
                let differs = *flag.get_or_insert_with(|| in_slot(ir, self.differs));
                self.claimed[number].compare(ir, at, differs);
            })
        })?;
        planner.push(Step::If { condition, then, otherwise: Vec::new() });
        Some(())
    }

    /// It is one stage and the last, so that no array needs a copy in case of a fault.
    fn commit(&self, planner: &mut Planner, nest: &Nest, tracked: &Tracked) -> Option<()> {
        let claimed = Vec::from_iter(self.claimed.iter().filter(|own| tracked.holds(own.array)));
        let owned = self.owned.iter().map(|_| self.iterations);
        let counts: Vec<_> = owned.chain(claimed.iter().map(|own| own.length)).collect();
        sweep(planner, nest, &counts, |ir, number, at| match self.owned.get(number) {
            Some(own) => own.commit(ir, at),
            None => claimed[number - self.owned.len()].commit(ir, at),
        })
    }
}
