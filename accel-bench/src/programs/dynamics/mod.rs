//! A Lennard-Jones liquid in a periodic box. Its atoms are sorted into cells in every step.

mod by_hand;
mod everyday;
mod plain {
    include!(concat!(env!("OUT_DIR"), "/dynamics.rs"));
}

use std::array::from_fn;

use super::{Program, Scale};
use crate::data::noise;

pub(super) const PROGRAM: Program = Program {
    name: "dynamics",
    plain: |scale| plain::simulate(&mut Liquid::new(scale), steps(scale)),
    annotated: |scale| everyday::simulate(&mut Liquid::new(scale), steps(scale)),
    by_hand: |scale| by_hand::simulate(&mut Liquid::new(scale), steps(scale)),
    // Sums of forces may round otherwise, and paths then part slowly.
    tolerance: 1e-4,
    most_uploaded: |scale| 2 * Liquid::new(scale).positions.len() * 3 * size_of::<Vector>(),
};

const CUTOFF: f64 = 2.5;
const SPACING: f64 = 1.08;
const TIME_STEP: f64 = 0.004;
const STEPS_OF_A_REPORT: usize = 10;

type Vector = [f64; 3];

struct Liquid {
    space: Space,
    positions: Vec<Vector>,
    velocities: Vec<Vector>,
}

/// A cube with so many cells along an edge, none shorter than the cutoff.
#[derive(Clone, Copy)]
struct Space {
    length: f64,
    cells: usize,
}

impl Space {
    fn cell_of(self, position: Vector) -> usize {
        let along = |x: f64| ((x / self.length * self.cells as f64) as usize).min(self.cells - 1);
        (along(position[2]) * self.cells + along(position[1])) * self.cells + along(position[0])
    }

    /// One of the 27 cells around this one.
    fn neighbour(self, cell: usize, which: usize) -> usize {
        let n = self.cells;
        let moved = |at: usize, by: usize| (at % n + by % 3 + n - 1) % n;
        (moved(cell / n / n, which / 9) * n + moved(cell / n, which / 3)) * n + moved(cell, which)
    }

    /// The force on an atom from the nearest image of another.
    fn force(self, on: Vector, from: Vector) -> Vector {
        let nearest = |gap: f64| match gap {
            _ if gap > 0.5 * self.length => gap - self.length,
            _ if gap < -0.5 * self.length => gap + self.length,
            _ => gap,
        };
        let gap = [nearest(on[0] - from[0]), nearest(on[1] - from[1]), nearest(on[2] - from[2])];
        let square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
        if square >= CUTOFF * CUTOFF || square == 0.0 {
            return [0.0; 3];
        }
        let inverse = 1.0 / square;
        let sixth = inverse * inverse * inverse;
        let strength = 24.0 * sixth * (2.0 * sixth - 1.0) * inverse;
        [gap[0] * strength, gap[1] * strength, gap[2] * strength]
    }

    fn moved(self, position: f64, velocity: f64) -> f64 {
        let next = position + TIME_STEP * velocity;
        next - self.length * (next / self.length).floor()
    }
}

impl Liquid {
    /// On a cubic lattice, with random velocities.
    fn new(scale: Scale) -> Self {
        let side: usize = match scale {
            Scale::Quick => 8,
            Scale::Full => 48,
        };
        let (length, atoms) = (side as f64 * SPACING, 0..side.pow(3));
        let site =
            |atom: usize| from_fn(|axis| (atom / side.pow(axis as u32) % side) as f64 * SPACING);
        let velocity = |atom: usize| from_fn(|axis| 1.5 * f64::from(noise(1, 3 * atom + axis)));
        Self {
            space: Space { length, cells: (length / CUTOFF) as usize },
            positions: atoms.clone().map(site).collect(),
            velocities: atoms.map(velocity).collect(),
        }
    }
}

fn steps(scale: Scale) -> usize {
    match scale {
        Scale::Quick => 10,
        Scale::Full => 200,
    }
}
