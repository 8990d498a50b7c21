//! Decides what becomes of each loop. The back ends print the [`Plan`] and decide nothing.
//!
//! The outermost parallel loop of a nest becomes a kernel. A loop that is not parallel stays on the
//! host, and the loops inside it get their turn.

pub mod agreement;
pub mod ahead;
mod candidates;
pub mod contraction;
mod fusion;
mod grid;
mod interchange;
mod kernel;
mod lanes;
mod levels;
mod mapping;
mod obstacles;
pub mod patterns;
#[cfg(test)]
mod print;
mod promotion;
mod reshaping;
mod running;
mod stopping;
pub mod subjects;
mod team;
mod totals;
mod tuning;
mod unrolling;

pub use grid::Grid;
pub use kernel::{Kernel, Variant};
pub use lanes::Lanes;
pub use mapping::{Mapping, Rank, Shape, Staging, Tile, WORKGROUP_SIZE};
pub use team::{Order, Room, Task, Team};
pub use unrolling::constant_trips;

use crate::front::directives::Options;
use crate::front::survey::Loop;
use crate::front::tree::Obstacle;
use crate::front::{Function, Premises};
use running::Watched;
use std::collections::BTreeMap;
use totals::Totals;

pub struct Plan {
    /// Of a loop's kernels for different type arguments, the first speaks for all. Fused ones
    /// come last.
    pub kernels: Vec<Kernel>,
    /// One for each loop of the survey.
    pub verdicts: Vec<Verdict>,
    pub premises: Premises,
}

/// What a loop became. A number is a kernel's position in the plan.
pub enum Verdict {
    Kernel(usize),
    /// An inner loop whose iterations are spread over the kernel's threads too.
    Dimension(usize),
    /// An inner loop that each thread runs, with the reason unless it is that of an outer loop.
    InThread(usize, Option<Obstacle>),
    /// It runs as written, but for the kernels inside it.
    Host(Obstacle),
    AsWritten(Obstacle),
}

pub fn plan(function: &Function, loops: &[Loop], options: &Options) -> Plan {
    let mut totals = Totals::default();
    let (mut kernels, mut verdicts) = judge(function, loops, options, &mut totals);
    if totals.find_partners() {
        (kernels, verdicts) = judge(function, loops, options, &mut totals);
    }
    kernels.extend(fusion::kernels(function, loops, (&kernels, &verdicts), options));
    Plan { kernels, verdicts, premises: function.premises() }
}

fn judge(
    function: &Function,
    loops: &[Loop],
    options: &Options,
    totals: &mut Totals,
) -> (Vec<Kernel>, Vec<Verdict>) {
    let (mut kernels, mut verdicts) = (Vec::<Kernel>::new(), BTreeMap::new());
    let mut watched = Watched::default();
    // The loops in a named closure come after those that may inline it.
    let mut order: Vec<_> = loops.iter().enumerate().collect();
    order.sort_by_key(|(_, own)| own.closures.len());
    for (position, own) in order {
        let around = match own.parent.map(|parent| &verdicts[&parent]) {
            Some(&(Verdict::Kernel(k) | Verdict::Dimension(k) | Verdict::InThread(k, _))) => {
                Some(k)
            }
            _ => kernels.iter().position(|kernel| {
                own.closures.iter().any(|node| kernel.captures.closures.contains(node))
            }),
        };
        let verdict = match around {
            Some(k) => kernels[k].verdict_on(k, own),
            None => attempt(function, own, loops, options, (&mut watched, totals)).map_or_else(
                Verdict::AsWritten,
                |instances| {
                    for outer in std::iter::successors(own.parent, |&outer| loops[outer].parent) {
                        if let Verdict::AsWritten(obstacle) = &verdicts[&outer] {
                            verdicts.insert(outer, Verdict::Host(obstacle.clone()));
                        }
                    }
                    let first = kernels.len();
                    kernels.extend(instances);
                    Verdict::Kernel(first)
                },
            ),
        };
        verdicts.insert(position, verdict);
    }
    (kernels, verdicts.into_values().collect())
}

/// A kernel for each choice of type arguments that one launch can serve.
fn attempt(
    function: &Function,
    own: &Loop,
    all: &[Loop],
    options: &Options,
    (watched, totals): (&mut Watched, &mut Totals),
) -> Result<Vec<Kernel>, Obstacle> {
    obstacles::of_directives(own)?;
    let mut kernel = |lowered, choice| {
        totals.admit(&lowered, own)?;
        watched.admit(&lowered, own, all)?;
        Kernel::new(lowered, choice, own, all, options)
    };
    if let Some(lowered) =
        function.unchosen.as_ref().and_then(|body| function.lower(body, own).ok())
    {
        return Ok(vec![kernel(lowered, Vec::new())?]);
    }
    let mut instances = function
        .instances
        .iter()
        .map(|(choice, body)| kernel(function.lower(body, own)?, choice.clone()));
    let first = instances.next().expect("a function has an instance")?;
    let mut kernels: Vec<_> =
        instances.flatten().filter(|other| other.is_launched_like(&first)).collect();
    kernels.insert(0, first);
    Ok(kernels)
}
