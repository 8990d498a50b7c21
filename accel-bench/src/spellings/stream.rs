//! A triad and a dot product.

use rayon::prelude::*;

use super::{Times, time};
use crate::data::{self, Expected, ROUNDING};
use crate::timing::{Schedule, Stopwatch};

#[derive(Clone, Copy)]
struct Cell {
    a: f32,
    b: f32,
    c: f32,
}

fn cells(b: &[f32], c: &[f32]) -> Vec<Cell> {
    b.par_iter().zip(c).map(|(&b, &c)| Cell { a: 0.0, b, c }).collect()
}

#[accel::kernels]
fn indexed_triad(a: &mut [f32], b: &[f32], c: &[f32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for i in 0..a.len() {
                a[i] = b[i] + 3.0 * c[i];
            }
        }
        stopwatch.lap(a[..2].iter().sum());
    }
    stopwatch.laps
}

#[accel::kernels]
fn iterator_triad(a: &mut [f32], b: &[f32], c: &[f32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            a.iter_mut().zip(b.iter().zip(c)).for_each(|(a, (b, c))| *a = b + 3.0 * c);
        }
        stopwatch.lap(a[..2].iter().sum());
    }
    stopwatch.laps
}

#[accel::kernels]
fn struct_triad(cells: &mut [Cell], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for cell in cells.iter_mut() {
                cell.a = cell.b + 3.0 * cell.c;
            }
        }
        stopwatch.lap(cells[..2].iter().map(|cell| cell.a).sum());
    }
    stopwatch.laps
}

pub fn triad(n: usize, schedule: Schedule) -> Times {
    let (b, c) = (data::random(1, n), data::random(2, n));
    let expected = Expected { length: n, tolerance: ROUNDING, element: |i| b[i] + 3.0 * c[i] };
    let launches = schedule.rounds * (schedule.repeats + 1);
    let of_slices = |triad: fn(&mut [f32], &[f32], &[f32], Schedule) -> _| {
        let mut a = vec![0.0; n];
        time(schedule, launches, &expected, || (triad(&mut a, &b, &c, schedule), a))
    };
    let of_structs = || {
        let mut cells = cells(&b, &c);
        (struct_triad(&mut cells, schedule), cells.par_iter().map(|cell| cell.a).collect())
    };
    vec![
        ("indexed", of_slices(indexed_triad)),
        ("iterators", of_slices(iterator_triad)),
        ("structs", time(schedule, launches, &expected, of_structs)),
    ]
}

#[accel::kernels]
fn indexed_dot(sum: &mut f32, b: &[f32], c: &[f32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            *sum = 0.0;
            for i in 0..b.len() {
                *sum += b[i] * c[i];
            }
        }
        stopwatch.lap(*sum);
    }
    stopwatch.laps
}

#[accel::kernels]
fn iterator_dot(sum: &mut f32, b: &[f32], c: &[f32], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            *sum = b.iter().zip(c).map(|(b, c)| b * c).sum();
        }
        stopwatch.lap(*sum);
    }
    stopwatch.laps
}

#[accel::kernels]
fn struct_dot(sum: &mut f32, cells: &[Cell], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            *sum = cells.iter().fold(0.0, |sum, cell| sum + cell.b * cell.c);
        }
        stopwatch.lap(*sum);
    }
    stopwatch.laps
}

pub fn dot(n: usize, schedule: Schedule) -> Times {
    let (b, c) = (data::random(1, n), data::random(2, n));
    let products = || b.par_iter().zip(&c).map(|(&b, &c)| f64::from(b) * f64::from(c));
    let (sum, norm) = (products().sum::<f64>(), products().map(|p| p * p).sum::<f64>().sqrt());
    let expected = Expected { length: 1, tolerance: 1e-4 * norm as f32, element: |_| sum as f32 };
    let of = |dot: &dyn Fn(&mut f32) -> _| {
        let mut sum = 0.0;
        time(schedule, schedule.rounds * schedule.repeats, &expected, || (dot(&mut sum), vec![sum]))
    };
    vec![
        ("indexed", of(&|sum| indexed_dot(sum, &b, &c, schedule))),
        ("iterators", of(&|sum| iterator_dot(sum, &b, &c, schedule))),
        ("structs", of(&|sum| struct_dot(sum, &cells(&b, &c), schedule))),
    ]
}
