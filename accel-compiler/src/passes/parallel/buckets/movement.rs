//! How visits change their buckets, and the arithmetic that both targets share.
//!
//! A bucket's *travel* is an unsigned word that says what some visits have done to it, and 0 if they did nothing.

use super::visits::{Visit, Visits};
use crate::analysis::slice::Flat;
use crate::ir::prelude::*;
use crate::passes::planner::{self, Planner, in_slot};
use std::collections::HashSet;

/// Of buckets, of visits and of all their moves together, so that 32 bits can count them.
pub const MOST: i128 = 1 << 31;
const LONGEST_STEP: i128 = 1 << 12;
/// How many visits an iteration is taken to make in its inner loops.
const VISITS_IN_A_LOOP: i128 = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Movement {
    /// Each visit adds the same. The travel counts them.
    Steps(Step),
    /// Each adds or takes an amount of its own. The travel is their sum.
    Sums { rises: bool },
    /// Each leaves a value of its own. This array gets each bucket's last.
    Links { latest: ArrayId },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Step {
    by: i128,
    /// A uniform value that the element must be below in order to move.
    cap: Option<Value>,
}

pub struct Buckets<'n> {
    pub visits: Visits<'n>,
    pub movement: Movement,
    /// The loop with only what begins and moves the visits, and no results.
    pub bare: Nest,
    pub ty: Scalar,
    /// The type of travels, and of elements in scratch.
    pub word: Scalar,
    pub must_not_wrap: bool,
    pub count: InputId,
    pub iterations: InputId,
    /// About how many visits there are.
    pub work: InputId,
    pub travels: ArrayId,
}

impl<'n> Buckets<'n> {
    /// The legality test. The `placed` arrays are those that it stores to through its cursors.
    pub fn new(planner: &mut Planner, visits: Visits<'n>, placed: &[ArrayId]) -> Option<Self> {
        let (nest, unknown) = (visits.nest, visits.unknown(placed));
        let ty = nest.arrays[visits.array].element;
        let word = if ty.bits() > 32 { Scalar::U64 } else { Scalar::U32 };
        let mut steps = visits.all.iter().map(|visit| step(&visits, visit));
        let common = steps.next()?.filter(|&first| steps.all(|other| other == Some(first)));
        let summary = visits.ahead(&unknown, common.is_none()).filter(|_| ty != Scalar::Bool)?;
        let bare =
            Nest { after: Vec::new(), arg_reductions: Vec::new(), ..nest.with_iteration(summary) };

        let count = planner.slot("buckets", Scalar::Usize);
        planner.push(crate::ir::Step::Measure(visits.array, count));
        let is_repeated = visits.all.iter().any(|visit| visit.is_repeated);
        let [iterations, work] = planner.sizes(&bare, ["iterations", "visits"], |ir| {
            let iterations = planner::trips(ir, nest);
            ir.guard(Less, count, MOST);
            let each = if is_repeated { VISITS_IN_A_LOOP } else { visits.all.len() as i128 };
            [iterations, ir.binary(Mul, iterations, each)]
        });
        let tainted = Flat::new(nest, &nest.outermost().0.body).taint(&unknown).0;
        let movement = match common.map(Movement::Steps).or_else(|| sums(&visits, &tainted)) {
            Some(movement) => movement,
            None => {
                let is_link = |visit| match only_store(&visits, visit) {
                    Some(Stmt::Store(_, value)) => !tainted.contains(value),
                    _ => false,
                };
                require(placed.is_empty() && visits.all.iter().all(is_link))?;
                Movement::Links { latest: planner.scratch("latest", word, count) }
            }
        };
        let must_not_wrap = !placed.is_empty() || common.is_some_and(|step| step.cap.is_some());
        let travels = planner.scratch("travels", word, count);
        Some(Self {
            visits,
            movement,
            bare,
            ty,
            word,
            must_not_wrap,
            count,
            iterations,
            work,
            travels,
        })
    }

    pub fn counts_steps(&self) -> bool {
        matches!(self.movement, Movement::Steps(_))
    }

    pub fn rises(&self) -> bool {
        !matches!(
            self.movement,
            Movement::Steps(Step { by: ..0, .. }) | Movement::Sums { rises: false }
        )
    }

    pub fn ascending(&self, start: Value, end: Value) -> [Value; 2] {
        if self.rises() { [start, end] } else { [end, start] }
    }

    pub fn word_of(&self, ir: &mut Copier, element: Value) -> Value {
        let bits = ir.bits(element);
        let bits = ir.cast(bits, self.ty.unsigned());
        ir.cast(bits, self.word)
    }

    pub fn element(&self, ir: &mut Copier, word: Value) -> Value {
        let bits = ir.cast(word, self.ty.unsigned());
        ir.with_bits(bits, self.ty)
    }

    /// What stands for an element where only the moves count.
    pub fn zero(&self, ir: &mut Copier) -> Value {
        ir.constant(Const::small(self.ty, 0))
    }

    /// A sum's amount or a link's value, from what a visit that found zero has stored.
    pub fn term(&self, ir: &mut Copier, stored: Value) -> Value {
        let size = if self.rises() { stored } else { ir.binary(Sub, 0, stored) };
        self.word_of(ir, size)
    }

    /// How far a travel takes an element, in this type.
    fn moved_in(&self, ir: &mut Copier, ty: Scalar, start: Value, travel: Value) -> Value {
        let Movement::Steps(Step { by, cap }) = self.movement else { return ir.cast(travel, ty) };
        let Some(written) = cap else {
            let steps = ir.cast(travel, ty);
            return ir.binary(Mul, steps, by.abs());
        };
        let (cap, travel) = (ir.copy_value(written), ir.cast(travel, Scalar::Usize));
        let start = ir.cast(start, self.bare.ty(written));
        let last = ir.binary(Max, start, cap);
        let room = ir.distance(start, last);
        ir.cast((Min, travel, room), ty)
    }

    pub fn moved(&self, ir: &mut Copier, start: Value, travel: Value) -> Value {
        self.moved_in(ir, Scalar::Usize, start, travel)
    }

    /// A cursor or a count after this travel.
    pub fn advance(&self, ir: &mut Copier, start: Value, travel: Value) -> Value {
        let moved = self.moved_in(ir, self.word, start, travel);
        let moved = ir.cast(moved, self.ty);
        ir.binary(if self.rises() { Add } else { Sub }, start, moved)
    }

    /// Runs the stage that `build` makes of the bare loop. It gets a variable to [`tally`] its travels in.
    pub fn survey(
        &self,
        planner: &mut Planner,
        build: impl FnOnce(&mut Copier, VarId),
    ) -> Option<()> {
        let [total] = planner.sizes(&self.bare, ["travel"], |ir| [ir.size(0)]);
        let mut ir = planner.copier(&self.bare);
        let variable = in_slot(&mut ir, total);
        ir.copy(self.bare.outermost().1);
        build(&mut ir, variable);
        planner.map(ir.into_nest())?;
        planner.sizes(&self.bare, [], |ir| {
            ir.guard(Less, total, MOST);
            []
        });
        Some(())
    }
}

/// Adds a travel to the total, which rules out that any bucket's has wrapped.
pub fn tally(ir: &mut Copier, total: VarId, travel: Value) {
    let travel = ir.cast((Min, travel, MOST), Scalar::Usize);
    ir.update(total, (Add, total, travel));
}

/// The statement with a visit's one store, if the visit surely comes to it.
fn only_store<'n>(visits: &Visits, visit: &Visit<'n>) -> Option<&'n Stmt> {
    let stores = |statement: &Stmt| statement.stores().any(|to| to.array == visits.array);
    let at = visit.statements.iter().position(stores)?;
    (visits.stored(visit).len() == 1 && !visit.statements[..at].jumps())
        .then_some(&visit.statements[at])
}

/// The value less an element of this visit, in the element's bits.
fn term_in(visits: &Visits, visit: &Visit, value: Value) -> Option<Polynomial> {
    let ty = visits.nest.ty(value);
    let whole = Polynomial::in_bits(visits.nest, value, ty.bits()).filter(|_| ty.is_integer())?;
    let is_own =
        |&atom: &Value| visits.is_load(atom) && visit.statements.lets().any(|it| it == atom);
    whole.minus(&Polynomial::atom(whole.atoms().find(is_own)?))
}

fn step(visits: &Visits, visit: &Visit) -> Option<Step> {
    let (nest, stored) = (visits.nest, visits.stored(visit));
    let by = term_in(visits, visit, *stored.first()?)?.as_constant()?;
    require((1..=LONGEST_STEP).contains(&by.abs()))?;
    let (condition, then) = match only_store(visits, visit)? {
        Stmt::Store(..) => return Some(Step { by, cap: None }),
        Stmt::If { condition, then, .. } => (*condition, then),
        _ => return None,
    };
    let at =
        then.iter().position(|it| matches!(it, Stmt::Store(to, _) if to.array == visits.array))?;
    let Op::Compare(Less, element, cap) = *nest.op(condition) else { return None };
    let loaded = match *nest.op(element) {
        Op::Cast(narrow) if nest.ty(narrow).bits() <= nest.ty(element).bits() => narrow,
        _ => element,
    };
    require(by == 1 && loaded == visit.load && !then[..at].jumps())?;
    (nest.is_uniform(cap) && nest.is_speculable(cap)).then_some(Step { by, cap: Some(cap) })
}

/// If each store adds to its element what does not depend on any. The direction is a guess, and only a cursor needs it.
fn sums(visits: &Visits, tainted: &HashSet<Value>) -> Option<Movement> {
    let mut rises = false;
    for visit in &visits.all {
        let mut pending = visits.stored(visit);
        while let Some(value) = pending.pop() {
            match *visits.nest.op(value) {
                Op::Select(test, a, b) if !tainted.contains(&test) => pending.extend([a, b]),
                _ => {
                    let term = term_in(visits, visit, value)?;
                    require(term.atoms().all(|atom| !tainted.contains(&atom)))?;
                    rises |= term.terms().any(|(_, factor)| factor > 0);
                }
            }
        }
    }
    Some(Movement::Sums { rises })
}
