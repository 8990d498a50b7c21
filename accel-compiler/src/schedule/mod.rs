//! Decides what becomes of each loop. The back ends print the [`Plan`] and decide nothing.
//!
//! The outermost parallel loop of a nest becomes a kernel. A loop that is not parallel stays on the
//! host, and the loops inside it get their turn.

mod grid;
mod kernel;
mod obstacles;
#[cfg(test)]
mod print;
pub mod residency;

pub use grid::{Grid, WORKGROUP_SIZE};
pub use kernel::{Kernel, Usage, Variant};

use crate::front::directives::Options;
use crate::front::survey::Loop;
use crate::front::tree::Obstacle;
use crate::front::{Function, Premises};
use residency::Residency;

pub struct Plan {
    pub kernels: Vec<Kernel>,
    /// One for each loop of the survey.
    pub verdicts: Vec<Verdict>,
    pub residency: Residency,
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
    let (mut kernels, mut verdicts) = (Vec::<Kernel>::new(), Vec::new());
    for own in loops {
        let verdict = match own.parent.map(|parent| &verdicts[parent]) {
            Some(&(Verdict::Kernel(k) | Verdict::Dimension(k) | Verdict::InThread(k, _))) => {
                kernels[k].verdict_on(k, own)
            }
            _ => match attempt(function, own, loops, options) {
                Ok(kernel) => {
                    kernels.push(kernel);
                    for outer in std::iter::successors(own.parent, |&outer| loops[outer].parent) {
                        if let Verdict::AsWritten(obstacle) = &verdicts[outer] {
                            verdicts[outer] = Verdict::Host(obstacle.clone());
                        }
                    }
                    Verdict::Kernel(kernels.len() - 1)
                }
                Err(obstacle) => Verdict::AsWritten(obstacle),
            },
        };
        verdicts.push(verdict);
    }
    let residency = Residency::new(function, &kernels);
    Plan { kernels, verdicts, residency, premises: function.premises() }
}

fn attempt(
    function: &Function,
    own: &Loop,
    all: &[Loop],
    options: &Options,
) -> Result<Kernel, Obstacle> {
    obstacles::of_form(own)?;
    Kernel::new(function.lower(own.node, &own.at)?, own, all, options)
}
