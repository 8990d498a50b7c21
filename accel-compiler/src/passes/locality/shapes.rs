//! The rewrites that leave one kernel, and when each is kept.

use super::promote::Loads;
use super::starts::Moving;
use super::{columns, hoist, promote, siblings, skips, starts, triangles};
use crate::analysis::dependence::{self, Dependence, Direction, Scope};
use crate::analysis::ranges::Ranges;
use crate::ir::{Contraction, Kernel, Nest, Rewrite};
use crate::passes::context::Context;
use crate::passes::parallel::{delinearise, recognise};
use crate::passes::{gpu, version};

/// Gives the kernel that is to take its place, if it applies.
pub type Reshaping = fn(&Kernel, &Context) -> Option<Kernel>;

pub const IN_ONE_KERNEL: &[Reshaping] = &[
    in_rows,
    in_columns,
    as_a_product,
    in_windows,
    in_variables,
    with_shared_loads,
    beside_other_loads,
];

pub fn reshape(kernel: &mut Kernel, cx: &Context, steps: &[Reshaping]) {
    for step in steps {
        if kernel.program.is_none()
            && let Some(mut next) = step(kernel, cx)
        {
            let earlier = kernel
                .remarks
                .rewrites
                .drain(..)
                .filter(|done| !matches!(done, Rewrite::Interchange(_)));
            next.remarks.rewrites.splice(..0, earlier);
            *kernel = next;
        }
    }
}

/// Whether `new` has checks to make in each iteration, which `old` leaves to the launch.
fn adds_faults(new: &Kernel, old: &Kernel, cx: &Context) -> bool {
    let can_fault =
        |kernel: &Kernel| version::of(kernel.clone(), cx).is_none_or(|it| it.fast.can_fault);
    can_fault(new) && !can_fault(old)
}

fn contraction(kernel: &Kernel, cx: &Context) -> Option<Contraction> {
    version::of(kernel.clone(), cx).and_then(gpu::as_contraction)
}

pub fn is_product(kernel: &Kernel, cx: &Context) -> bool {
    contraction(kernel, cx).is_some_and(|it| it.is_product())
}

/// Whether it is a contraction that rayon runs in blocks too.
fn is_contraction(kernel: &Kernel, cx: &Context) -> bool {
    contraction(kernel, cx).is_some_and(|it| it.is_plain())
}

fn in_rows(old: &Kernel, cx: &Context) -> Option<Kernel> {
    delinearise::kernels(&old.nest, cx)
        .find(|new| new.dimensions.len() > old.dimensions.len() && !adds_faults(new, old, cx))
}

/// Only for a contraction. Anything else would walk down columns on rayon.
fn in_columns(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let (joined, added) = columns::join(&old.nest, old.dimensions.last()?.label)?;
    let mut new = recognise::kernel(joined, cx).ok()?;
    new.remarks.rewrites.push(Rewrite::Columns);
    let column = new.nest.loops().nth(old.dimensions.len() + added - 1)?.label;
    let is_tiled = || contraction(&new, cx).is_some_and(|it| it.is_plain() || it.is_product());
    (new.dimension_of(column).is_some() && is_tiled()).then_some(new)
}

/// Makes one rewrite after another until it is a product. None is kept otherwise, or if a launch may be
/// refused for it.
fn as_a_product(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let (mut last, mut rewrites) = (None::<Kernel>, Vec::new());
    for step in [Step::Start, Step::Siblings, Step::Skip, Step::Triangle] {
        let kernel = last.as_ref().unwrap_or(old);
        let nest = match step {
            Step::Start => starts::restore(&kernel.nest, Moving::Start),
            Step::Siblings => siblings::join(&kernel.nest),
            Step::Skip => skips::sink(&kernel.nest),
            Step::Triangle => triangles::enclose(kernel),
        };
        // Only a triangle gains where it is one already, since its loop becomes a side.
        let nest =
            nest.filter(|_| step == Step::Triangle || last.is_some() || !is_product(old, cx));
        let Some(new) = nest.and_then(|nest| recognise::kernel(nest, cx).ok()) else { continue };
        let mut new = in_columns(&new, cx).unwrap_or(new);
        rewrites.extend((step == Step::Skip).then_some(Rewrite::Skip));
        if doubts(&new) <= doubts(old) && is_product(&new, cx) {
            new.remarks.rewrites.extend(rewrites);
            return Some(new);
        }
        last = Some(new);
    }
    None
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Start,
    Siblings,
    Skip,
    Triangle,
}

/// The launch can then prove a window's checks, and neighbours share its loads.
fn in_windows(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let once = |nest: &Nest| starts::restore(nest, Moving::BothEnds);
    let new = recognise::kernel(std::iter::successors(once(&old.nest), once).last()?, cx).ok()?;
    let is_as_parallel =
        new.dimensions.len() == old.dimensions.len() && doubts(&new) <= doubts(old);
    (is_as_parallel && !adds_faults(&new, old, cx)).then_some(new)
}

/// The reasons for which a launch may be refused.
fn doubts(kernel: &Kernel) -> usize {
    kernel.launch.required.iter().filter(|it| it.separates).count()
}

/// Whether a launch must show that no iteration reads another's element, which it may well do.
pub fn may_cross(kernel: &Kernel) -> bool {
    let mut pairs = kernel.launch.required.iter().filter(|it| it.separates).map(|it| &it.pair);
    pairs.any(|pair| !pair.other_writes && pair.write.text != pair.other.text)
}

/// A contraction does this for itself.
fn in_variables(old: &Kernel, cx: &Context) -> Option<Kernel> {
    promoted(old, cx, Loads::Any)
}

/// As in `b[i][j] += a[k] * b[k][j]`, where `k` is never `i`. It comes last, since a new test would lose its conditions.
fn beside_other_loads(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let (nest, mut new) = (&old.nest, promoted(old, cx, Loads::Apart)?);
    let each = nest.counted_loop(old.dimensions.last()?.label);
    // It has the old nest's dependences, which that nest's checks tell more about.
    new.launch = old.launch.clone();
    let mut ranges = Ranges::resume(nest, &old.dimensions, &mut new.launch);
    let scope = Scope { direction: Direction::Within, fixed: &[each.index], ..Scope::default() };
    let Dependence::Independent(conditions) = dependence::test(each, &scope, &mut ranges) else {
        return None;
    };
    conditions.iter().all(|it| !it.separates).then_some(())?;
    new.launch.required.extend(conditions);
    new.launch.formulas = ranges.formulas;
    Some(new)
}

fn promoted(old: &Kernel, cx: &Context, loads: Loads) -> Option<Kernel> {
    let promoted = promote::promote(&old.nest, old.dimensions.last()?.label, &cx.captures, loads)?;
    let new = (!is_contraction(old, cx)).then(|| recognise::kernel(promoted, cx))?.ok()?;
    (new.dimensions.len() == old.dimensions.len() && !adds_faults(&new, old, cx)).then_some(new)
}

/// Not past a skip, which rayon is to go on taking.
fn with_shared_loads(old: &Kernel, cx: &Context) -> Option<Kernel> {
    (!old.skips_rows()).then_some(())?;
    recognise::kernel(hoist::load_ahead(old)?, cx).ok().filter(|new| is_contraction(new, cx))
}
