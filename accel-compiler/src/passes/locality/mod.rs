//! Gives a parallel nest the shape that the fast schedules look for.
//!
//! Each new nest is tested for dependences afresh, and is taken only if it gains what it was made for.

mod columns;
mod fission;
mod hoist;
mod products;
mod promote;
mod scatters;
mod shapes;
mod siblings;
mod skips;
mod starts;
mod triangles;

use super::context::Context;
use super::parallel::spread;
use super::planner::{Planner, staged};
use crate::diagnostic::Obstacle;
use crate::ir::{Kernel, Nest};
use shapes::{IN_ONE_KERNEL, reshape};

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    if cx.may_reshape(&kernel.nest) {
        reshape(kernel, cx, &[by_rank]);
        reshape(kernel, cx, IN_ONE_KERNEL);
        reshape(kernel, cx, &[in_products, around_a_scatter, spread::planes]);
    }
    Ok(())
}

fn by_rank(old: &Kernel, cx: &Context) -> Option<Kernel> {
    (fission::may_split(old) && !cx.writes_coded(&old.nest)).then_some(())?;
    staged(&old.nest, cx, &[], fission::plan)
}

fn in_products(old: &Kernel, cx: &Context) -> Option<Kernel> {
    (products::may_split(old) && !cx.writes_coded(&old.nest)).then_some(())?;
    in_parts(old, cx, products::plan)
}

fn around_a_scatter(old: &Kernel, cx: &Context) -> Option<Kernel> {
    let at = scatters::cut(old, cx).filter(|_| !cx.writes_coded(&old.nest))?;
    in_parts(old, cx, |planner, nest| scatters::plan(planner, nest, at))
}

/// The parts rest on the independence of the whole nest's iterations.
fn in_parts(
    old: &Kernel,
    cx: &Context,
    plan: impl FnOnce(&mut Planner, &Nest) -> Option<()>,
) -> Option<Kernel> {
    let mut new = staged(&old.nest, cx, &[], plan)?;
    (new.launch.formulas, new.launch.required) =
        (old.launch.formulas.clone(), old.launch.required.clone());
    Some(new)
}
