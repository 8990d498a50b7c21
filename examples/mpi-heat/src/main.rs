//! Heat spreads over a plate whose rows are shared out among MPI ranks.
//!
//! A rank's rows stay on its GPU. In each step, only the rows at its two edges cross the bus.
//!
//! ```sh
//! cargo build --release && mpirun -n 4 target/release/mpi-heat [SIDE [STEPS [FILE.pgm]]]
//! ```

use std::error::Error;
use std::ops::Range;

use mpi::point_to_point::send_receive_into;
use mpi::topology::SimpleCommunicator;
use mpi::traits::*;

/// The scheme is stable up to 0.25.
const DIFFUSIVITY: f32 = 0.24;

/// Advances a strip of `rows` rows, between two halo rows.
#[accel::kernels]
fn simulate(u: &mut Vec<f32>, w: usize, rows: usize, steps: usize, world: &SimpleCommunicator) {
    let mut next = u.clone();
    for _ in 0..steps {
        let (top, bottom) = (copy(&u[w..2 * w]), copy(&u[rows * w..(rows + 1) * w]));
        exchange(world, -1, &top, &mut u[..w]);
        exchange(world, 1, &bottom, &mut u[(rows + 1) * w..]);
        for y in 1..rows + 1 {
            for x in 0..w {
                let i = y * w + x;
                let (left, right) = (y * w + x.max(1) - 1, y * w + (x + 1).min(w - 1));
                let around = u[left] + u[right] + u[i - w] + u[i + w];
                next[i] = u[i] + DIFFUSIVITY * (around - 4.0 * u[i]);
            }
        }
        std::mem::swap(u, &mut next);
    }
}

/// Here `to_vec` is plain host code. In an annotated function it would copy on the device.
fn copy(row: &[f32]) -> Vec<f32> {
    row.to_vec()
}

/// Trades an edge for the halo beside it. The plate's own edges are insulated.
fn exchange(world: &SimpleCommunicator, side: i32, edge: &[f32], halo: &mut [f32]) {
    match world.rank() + side {
        rank if (0..world.size()).contains(&rank) => {
            let neighbour = world.process_at_rank(rank);
            send_receive_into(edge, &neighbour, halo, &neighbour);
        }
        _ => halo.copy_from_slice(edge),
    }
}

/// The ranks of one host take its adapters of the best kind in turn.
fn take_adapter(world: &SimpleCommunicator) -> String {
    let (local_rank, mut devices) = (world.split_shared(0).rank() as usize, accel::devices());
    let best = devices.first().map(|device| (device.kind, device.backend));
    devices.retain(|device| Some((device.kind, device.backend)) == best);
    match devices.get(local_rank % devices.len().max(1)) {
        Some(device) if accel::select_device(device) => device.to_string(),
        _ => "none".to_owned(),
    }
}

fn rows_of(rank: i32, ranks: i32, side: usize) -> Range<usize> {
    let first = |rank| side * rank as usize / ranks as usize;
    first(rank)..first(rank + 1)
}

/// A hot ring and a hot diagonal, which cross every strip.
fn initial(x: usize, y: usize, side: usize) -> f32 {
    let (u, v) = (x as f32 / side as f32 - 0.5, y as f32 / side as f32 - 0.5);
    let is_hot = (u.hypot(v) - 0.3).abs() < 0.04 || (u - v).abs() < 0.03;
    f32::from(is_hot)
}

fn main() -> Result<(), Box<dyn Error>> {
    // rayon and the drivers have threads, though only this one calls MPI.
    let (universe, _) =
        mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or("MPI did not start")?;
    let (world, mut arguments) = (universe.world(), std::env::args().skip(1));
    let mut number = |default| arguments.next().map_or(Ok(default), |word| word.parse::<usize>());
    let (side, steps) = (number(1024)?, number(2000)?);
    let path = arguments.next().unwrap_or_else(|| "plate.pgm".to_owned());
    if side < world.size() as usize {
        return Err("each rank needs a row".into());
    }
    let rows = rows_of(world.rank(), world.size(), side);
    println!("rank {}: rows {rows:?}, adapter {}", world.rank(), take_adapter(&world));

    let cells = rows.clone().flat_map(|y| (0..side).map(move |x| initial(x, y, side)));
    let mut strip = [vec![0.0; side], cells.collect(), vec![0.0; side]].concat();
    simulate(&mut strip, side, rows.len(), steps, &world);

    let own = &strip[side..strip.len() - side];
    if world.rank() > 0 {
        world.process_at_rank(0).send(own);
        return Ok(());
    }
    let others = (1..world.size()).flat_map(|rank| world.process_at_rank(rank).receive_vec().0);
    let plate: Vec<f32> = own.iter().copied().chain(others).collect();
    let hash = plate.iter().fold(0u64, |hash, t| hash.wrapping_mul(31) ^ u64::from(t.to_bits()));
    let mut picture = format!("P5 {side} {side} 255\n").into_bytes();
    picture.extend(plate.iter().map(|temperature| (255.0 * temperature) as u8));
    std::fs::write(&path, picture)?;
    println!("Wrote {path}. The hash of the plate's bits is {hash:016x}.");
    Ok(())
}
