//! The simulation on rayon. All is parallel but the counting sort, which is a small part.

use rayon::prelude::*;

use super::{Liquid, STEPS_OF_A_REPORT, Space, TIME_STEP, Vector};

/// Where each cell starts, and the atoms in the order of their cells.
fn sorted(homes: &[usize], space: Space) -> (Vec<usize>, Vec<usize>) {
    let (mut starts, mut atoms) = (vec![0; space.cells.pow(3) + 1], vec![0; homes.len()]);
    homes.iter().for_each(|home| starts[home + 1] += 1);
    (1..starts.len()).for_each(|cell| starts[cell] += starts[cell - 1]);
    let mut next = starts.clone();
    for (atom, &home) in homes.iter().enumerate() {
        atoms[next[home]] = atom;
        next[home] += 1;
    }
    (starts, atoms)
}

fn plus(a: Vector, b: Vector) -> Vector {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

fn step(Liquid { space, positions, velocities }: &mut Liquid) {
    let homes: Vec<_> = positions.par_iter().map(|&it| space.cell_of(it)).collect();
    let (starts, atoms) = sorted(&homes, *space);
    (&mut *velocities, &*positions, &homes).into_par_iter().for_each(|(velocity, &own, &home)| {
        let cells = (0..27).map(|which| space.neighbour(home, which));
        let others = cells.flat_map(|cell| &atoms[starts[cell]..starts[cell + 1]]);
        let total = others.map(|&other| space.force(own, positions[other])).fold([0.0; 3], plus);
        *velocity = plus(*velocity, total.map(|force| TIME_STEP * force));
    });
    (positions, &*velocities).into_par_iter().for_each(|(position, velocity)| {
        *position = std::array::from_fn(|axis| space.moved(position[axis], velocity[axis]));
    });
}

pub fn simulate(liquid: &mut Liquid, steps: usize) -> Vec<f64> {
    let report = |_| {
        (0..STEPS_OF_A_REPORT).for_each(|_| step(liquid));
        let speeds = liquid.velocities.as_flattened();
        speeds.par_iter().map(|v| v * v).sum::<f64>() / liquid.velocities.len() as f64
    };
    (0..steps / STEPS_OF_A_REPORT).map(report).collect()
}
