//! The pull of all bodies on each.

use std::ops::{Add, Mul, Sub};

use rayon::prelude::*;

use super::{Times, time};
use crate::data::{self, Expected};
use crate::timing::{Schedule, Stopwatch};

const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Default)]
struct Vector {
    x: f32,
    y: f32,
    z: f32,
}

impl Add for Vector {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

impl Sub for Vector {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

impl Mul<f32> for Vector {
    type Output = Self;
    fn mul(self, by: f32) -> Self {
        Self { x: self.x * by, y: self.y * by, z: self.z * by }
    }
}

struct Body {
    place: Vector,
    mass: f32,
}

impl Body {
    fn pull_from(&self, other: &Self) -> Vector {
        let d = other.place - self.place;
        let r2 = d.x * d.x + d.y * d.y + d.z * d.z + SOFTENING;
        d * (other.mass / (r2 * r2.sqrt()))
    }

    fn pull_from_all(&self, others: &[Self]) -> Vector {
        others.iter().fold(Vector::default(), |sum, other| sum + self.pull_from(other))
    }
}

#[accel::kernels]
fn indexed(
    [ax, ay, az]: [&mut [f32]; 3],
    [x, y, z, mass]: [&[f32]; 4],
    schedule: Schedule,
) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for i in 0..x.len() {
                let (mut sx, mut sy, mut sz) = (0.0, 0.0, 0.0);
                for j in 0..x.len() {
                    let (dx, dy, dz) = (x[j] - x[i], y[j] - y[i], z[j] - z[i]);
                    let r2 = dx * dx + dy * dy + dz * dz + SOFTENING;
                    let scale = mass[j] / (r2 * r2.sqrt());
                    sx += dx * scale;
                    sy += dy * scale;
                    sz += dz * scale;
                }
                (ax[i], ay[i], az[i]) = (sx, sy, sz);
            }
        }
        stopwatch.lap(ax[..2].iter().sum());
    }
    stopwatch.laps
}

#[accel::kernels]
fn with_structs(pulls: &mut [Vector], bodies: &[Body], schedule: Schedule) -> Vec<f64> {
    let mut stopwatch = Stopwatch::start();
    for _ in 0..schedule.rounds {
        for _ in 0..schedule.repeats {
            for (pull, body) in pulls.iter_mut().zip(bodies) {
                *pull = body.pull_from_all(bodies);
            }
        }
        stopwatch.lap(pulls[..2].iter().map(|pull| pull.x).sum());
    }
    stopwatch.laps
}

pub fn times(n: usize, schedule: Schedule) -> Times {
    let [x, y, z, mass] = [1, 2, 3, 4].map(|seed| data::random(seed, n));
    let body = |i: usize| Body { place: Vector { x: x[i], y: y[i], z: z[i] }, mass: mass[i] };
    let bodies: Vec<_> = (0..n).map(body).collect();
    let by_axis = |pulls: &[Vector]| -> Vec<f32> {
        (0..3 * n).map(|at| [pulls[at % n].x, pulls[at % n].y, pulls[at % n].z][at / n]).collect()
    };
    let plain =
        by_axis(&bodies.par_iter().map(|body| body.pull_from_all(&bodies)).collect::<Vec<_>>());
    // Each thread adds in the order written, so the bits are those of plain Rust.
    let expected = Expected { length: 3 * n, tolerance: 0.0, element: |at| plain[at] };
    let launches = schedule.rounds * (schedule.repeats + 1);
    let of_slices = || {
        let mut pulls = [(); 3].map(|()| vec![0.0; n]);
        (
            indexed(pulls.each_mut().map(|axis| &mut axis[..]), [&x, &y, &z, &mass], schedule),
            pulls.concat(),
        )
    };
    let of_structs = || {
        let mut pulls = vec![Vector::default(); n];
        (with_structs(&mut pulls, &bodies, schedule), by_axis(&pulls))
    };
    vec![
        ("indexed", time(schedule, launches, &expected, of_slices)),
        ("structs and iterators", time(schedule, launches, &expected, of_structs)),
    ]
}
