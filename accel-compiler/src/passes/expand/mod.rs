//! Lowers each `Scan` and `Histogram` of a program to maps and reductions over tiles.

mod bins;
mod fixed_point;
mod histogram;
mod linearise;
mod partition;
mod scan;
mod terms;
mod tiles;

use super::context::Context;
use super::planner::Planner;
use crate::diagnostic::{Obstacle, advice};
use crate::ir::{Kernel, ParOp, Program, Step};

pub fn run(kernel: &mut Kernel, cx: &Context) -> Result<(), Obstacle> {
    let Some(Program { steps, scalars, arrays, .. }) = kernel.program.take() else { return Ok(()) };
    let mut planner = Planner::new(cx, scalars, arrays);
    let failure =
        || Obstacle::new("its iterations cannot be cut into tiles", advice::SIMPLIFY, &cx.own.at);
    expand(&mut planner, steps).ok_or_else(failure)?;
    kernel.program = Some(planner.into_program());
    Ok(())
}

fn expand(planner: &mut Planner, steps: Vec<Step>) -> Option<()> {
    for mut step in steps {
        match &step {
            Step::Run(stage, _) if let ParOp::Scan(running) = &stage.op => {
                scan::expand(planner, stage, running)?
            }
            Step::Run(stage, _) if let ParOp::Histogram(targets) = &stage.op => {
                histogram::expand(planner, stage, targets)?
            }
            _ => {
                for inner in step.blocks_mut() {
                    *inner = planner.apart(|planner| expand(planner, std::mem::take(inner)))?;
                }
                planner.push(step);
            }
        }
    }
    Some(())
}
