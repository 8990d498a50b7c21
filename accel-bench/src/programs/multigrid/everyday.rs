//! The solver as one would write it for a single thread.

use super::{DECAY, Level, SWEEPS};

#[accel::kernels]
fn smooth(level: &mut Level) {
    let n = level.side;
    for _ in 0..SWEEPS {
        for y in 1..n - 1 {
            for x in 1..n - 1 {
                level.spare[y * n + x] = level.smoothed(y * n + x);
            }
        }
        std::mem::swap(&mut level.u, &mut level.spare);
    }
}

#[accel::kernels]
fn restrict(coarse: &mut Level, fine: &Level) {
    let n = coarse.side;
    for y in 1..n - 1 {
        for x in 1..n - 1 {
            coarse.f[y * n + x] = fine.restricted(y, x);
        }
    }
    coarse.u.fill(0.0);
}

#[accel::kernels]
fn correct(fine: &mut Level, coarse: &Level) {
    let n = fine.side;
    for y in 1..n - 1 {
        for x in 1..n - 1 {
            fine.u[y * n + x] += coarse.interpolated(y, x);
        }
    }
}

/// Lets the source fade, and gives the mean square of the solution.
#[accel::kernels]
fn advance(level: &mut Level) -> f64 {
    for f in &mut level.f {
        *f *= DECAY;
    }
    level.u.iter().map(|u| u * u).sum::<f64>() / level.u.len() as f64
}

#[accel::kernels]
pub fn solve(levels: &mut [Level], steps: usize) -> Vec<f64> {
    let mut energies = Vec::new();
    for _ in 0..steps {
        for l in 1..levels.len() {
            let (finer, coarser) = levels.split_at_mut(l);
            smooth(&mut finer[l - 1]);
            restrict(&mut coarser[0], &finer[l - 1]);
        }
        for l in (1..levels.len()).rev() {
            let (finer, coarser) = levels.split_at_mut(l);
            smooth(&mut coarser[0]);
            correct(&mut finer[l - 1], &coarser[0]);
        }
        smooth(&mut levels[0]);
        energies.push(advance(&mut levels[0]));
    }
    energies
}
