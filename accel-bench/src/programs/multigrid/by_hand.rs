//! The solver on rayon, with rows in parallel.

use rayon::prelude::*;

use super::{DECAY, Level, SWEEPS};

const CELLS_OF_A_TASK: usize = 1 << 14;

/// Calls `update` with the row, the column and the cell, for all but the border.
fn each_inside(grid: &mut [f64], side: usize, update: impl Fn(usize, usize, &mut f64) + Sync) {
    let rows = grid.par_chunks_exact_mut(side).enumerate().take(side - 1).skip(1);
    rows.with_min_len(CELLS_OF_A_TASK / side).for_each(|(y, row)| {
        (1..).zip(&mut row[1..side - 1]).for_each(|(x, cell)| update(y, x, cell));
    });
}

fn smooth(level: &mut Level) {
    for _ in 0..SWEEPS {
        let (mut next, n) = (std::mem::take(&mut level.spare), level.side);
        each_inside(&mut next, n, |y, x, cell| *cell = level.smoothed(y * n + x));
        level.spare = std::mem::replace(&mut level.u, next);
    }
}

fn cycle(levels: &mut [Level]) {
    let Some((fine, coarser)) = levels.split_first_mut() else { return };
    if let Some(coarse) = coarser.first_mut() {
        smooth(fine);
        each_inside(&mut coarse.f, coarse.side, |y, x, cell| *cell = fine.restricted(y, x));
        each_inside(&mut coarse.u, coarse.side, |_, _, cell| *cell = 0.0);
        cycle(coarser);
        each_inside(&mut fine.u, fine.side, |y, x, cell| *cell += coarser[0].interpolated(y, x));
    }
    smooth(fine);
}

pub fn solve(levels: &mut [Level], steps: usize) -> Vec<f64> {
    let step = |_| {
        cycle(levels);
        let Level { u, f, .. } = &mut levels[0];
        f.par_iter_mut().for_each(|f| *f *= DECAY);
        u.par_iter().map(|u| u * u).sum::<f64>() / u.len() as f64
    };
    (0..steps).map(step).collect()
}
