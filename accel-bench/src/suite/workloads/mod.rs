//! The loops, with no hints. Each writes its whole result afresh, as often as the clock wants.

#![expect(clippy::needless_range_loop, reason = "this is how people write such loops")]

mod arithmetic;
mod grids;
mod irregular;
mod matrices;
mod stream;

use super::case::{Case, Size, Tolerance, Workload};
use super::clock::Clock;
use super::peers::Peer;

pub const ALL: &[Workload] = &[
    stream::COPY,
    stream::SCALE,
    stream::ADD,
    stream::TRIAD,
    stream::DOT,
    grids::STENCIL_2D,
    grids::STENCIL_3D,
    grids::TRANSPOSE,
    matrices::SINGLE,
    matrices::DOUBLE,
    matrices::MIN_PLUS,
    matrices::MATRIX_VECTOR,
    arithmetic::N_BODY,
    arithmetic::N_BODY_FAST,
    arithmetic::MANDELBROT,
    arithmetic::MANDELBROT_FAST,
    arithmetic::BLACK_SCHOLES,
    arithmetic::BLACK_SCHOLES_FAST,
    irregular::SPARSE,
    irregular::CONJUGATE_GRADIENT,
    grids::BLUR,
    matrices::SOFTMAX,
    irregular::K_MEANS,
    matrices::SMALL,
];

/// For a workload that memory limits, on the CPU.
const STREAMING: (f64, f64) = (0.25, 0.9);
const EXACT: Tolerance = Tolerance::Each(0.0);

#[cfg(test)]
mod tests {
    use super::*;
    use accel::Target;

    #[test]
    fn every_workload_agrees_with_its_rayon_version() {
        for workload in ALL {
            let mut case = (workload.case)(Size { scale: 3e-5, is_awkward: true });
            (workload.by_hand)(&mut case);
            let expected = case.output.0.duplicate();
            for target in [Target::Seq, Target::Cpu] {
                case.output.0.zero();
                accel::with_target(target, || (workload.ours)(&mut case, &mut Clock::once()));
                case.output.0.check(&*expected, workload.tolerance).expect(workload.name);
            }
        }
    }
}
