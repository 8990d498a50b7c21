//! Poisson's equation on a square, solved by V-cycles in each step of a source that drifts.

mod by_hand;
mod everyday;
mod plain {
    include!(concat!(env!("OUT_DIR"), "/multigrid.rs"));
}

use super::{Program, Scale};
use crate::data::noise;

pub(super) const PROGRAM: Program = Program {
    name: "multigrid",
    plain: |scale| plain::solve(&mut levels(scale), steps(scale)),
    annotated: |scale| everyday::solve(&mut levels(scale), steps(scale)),
    by_hand: |scale| by_hand::solve(&mut levels(scale), steps(scale)),
    tolerance: 1e-9,
    most_uploaded: |scale| levels(scale).iter().map(|it| 3 * size_of_val(&it.u[..])).sum(),
};

const SWEEPS: usize = 2;
/// Of a Jacobi sweep. It damps short waves best.
const WEIGHT: f64 = 0.8;
/// What is left of the source after a step.
const DECAY: f64 = 0.99;

/// A grid with a border of zeros. `f` is the source times the square of the spacing.
struct Level {
    side: usize,
    u: Vec<f64>,
    f: Vec<f64>,
    spare: Vec<f64>,
}

impl Level {
    fn neighbours(&self, at: usize) -> f64 {
        self.u[at - 1] + self.u[at + 1] + self.u[at - self.side] + self.u[at + self.side]
    }

    fn smoothed(&self, at: usize) -> f64 {
        (1.0 - WEIGHT) * self.u[at] + WEIGHT * 0.25 * (self.neighbours(at) + self.f[at])
    }

    fn residual(&self, at: usize) -> f64 {
        self.f[at] + self.neighbours(at) - 4.0 * self.u[at]
    }

    /// The source of the next level in its cell `y`, `x`.
    fn restricted(&self, y: usize, x: usize) -> f64 {
        let (at, n) = (2 * y * self.side + 2 * x, self.side);
        let across = self.residual(at - 1) + self.residual(at + 1);
        2.0 * self.residual(at) + 0.5 * (across + self.residual(at - n) + self.residual(at + n))
    }

    /// The correction of the level before in its cell `y`, `x`.
    fn interpolated(&self, y: usize, x: usize) -> f64 {
        let (top, bottom) = (y / 2 * self.side, y.div_ceil(2) * self.side);
        let (left, right, u) = (x / 2, x.div_ceil(2), &self.u);
        0.25 * (u[top + left] + u[top + right] + u[bottom + left] + u[bottom + right])
    }
}

/// The finest first.
fn levels(scale: Scale) -> Vec<Level> {
    let level = |power: u32| {
        let side = (1 << power) + 1;
        let zeros = || vec![0.0; side * side];
        Level { side, u: zeros(), f: zeros(), spare: zeros() }
    };
    let finest = match scale {
        Scale::Quick => 6,
        Scale::Full => 12,
    };
    let mut levels: Vec<_> = (1..=finest).rev().map(level).collect();
    (0..).zip(&mut levels[0].f).for_each(|(at, f)| *f = f64::from(noise(1, at)));
    levels
}

fn steps(scale: Scale) -> usize {
    match scale {
        Scale::Quick => 3,
        Scale::Full => 100,
    }
}
