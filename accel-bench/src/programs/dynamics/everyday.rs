//! The simulation as one would write it for a single thread.

use super::{Liquid, STEPS_OF_A_REPORT, TIME_STEP};

/// The atoms of each cell lie together in `atoms`, from its start to the next cell's.
struct Cells {
    starts: Vec<usize>,
    next: Vec<usize>,
    atoms: Vec<usize>,
}

#[accel::kernels]
fn sort(cells: &mut Cells, liquid: &Liquid) {
    cells.starts.fill(0);
    for &position in &liquid.positions {
        cells.starts[liquid.space.cell_of(position) + 1] += 1;
    }
    for cell in 1..cells.starts.len() {
        cells.starts[cell] += cells.starts[cell - 1];
    }
    cells.next.copy_from_slice(&cells.starts);
    for (atom, &position) in liquid.positions.iter().enumerate() {
        let cell = liquid.space.cell_of(position);
        cells.atoms[cells.next[cell]] = atom;
        cells.next[cell] += 1;
    }
}

#[accel::kernels]
fn kick(liquid: &mut Liquid, cells: &Cells) {
    let Liquid { space, positions, velocities } = liquid;
    for atom in 0..positions.len() {
        let home = space.cell_of(positions[atom]);
        let mut total = [0.0; 3];
        for which in 0..27 {
            let cell = space.neighbour(home, which);
            for &other in &cells.atoms[cells.starts[cell]..cells.starts[cell + 1]] {
                let force = space.force(positions[atom], positions[other]);
                for axis in 0..3 {
                    total[axis] += force[axis];
                }
            }
        }
        for axis in 0..3 {
            velocities[atom][axis] += TIME_STEP * total[axis];
        }
    }
}

#[accel::kernels]
fn drift(liquid: &mut Liquid) {
    for (position, velocity) in liquid.positions.iter_mut().zip(&liquid.velocities) {
        for axis in 0..3 {
            position[axis] = liquid.space.moved(position[axis], velocity[axis]);
        }
    }
}

/// Gives the mean square of the speed now and then.
#[accel::kernels]
pub fn simulate(liquid: &mut Liquid, steps: usize) -> Vec<f64> {
    let (atoms, bounds) = (liquid.positions.len(), liquid.space.cells.pow(3) + 1);
    let mut cells = Cells { starts: vec![0; bounds], next: vec![0; bounds], atoms: vec![0; atoms] };
    let mut reports = Vec::new();
    for step in 1..=steps {
        sort(&mut cells, liquid);
        kick(liquid, &cells);
        drift(liquid);
        if step % STEPS_OF_A_REPORT == 0 {
            let squares: f64 = liquid.velocities.iter().flatten().map(|v| v * v).sum();
            reports.push(squares / atoms as f64);
        }
    }
    reports
}
