//! Workloads that arithmetic limits, each also under `fast_math`.

use rayon::prelude::*;

use super::{Case, Clock, Peer, Tolerance, Workload};

const FAST_RIVAL: Option<(Peer, f64)> = Some((Peer::FastMath, 0.85));

pub const N_BODY: Workload = Workload {
    name: "n-body",
    case: |size| {
        let n = size.side(1 << 16, 2);
        let places = (0..3).fold(Case::new::<f32>(&[n], 3 * n), |case, _| case.input::<f32>(n));
        places.ramp::<f32>(n, 0.0, [0.5, 1.5]).operations(19 * n * n)
    },
    ours: |case, clock| n_body(clock, case.output.get(), &Bodies::of(&case.inputs)),
    by_hand: |case| {
        let bodies = Bodies::of(&case.inputs);
        let forces = case.output.get::<f32>().par_chunks_mut(3).enumerate();
        forces.for_each(|(i, force)| force.copy_from_slice(&bodies.pull_on(i)));
    },
    rival: Some((Peer::SameFloats, 0.85)),
    on_cpu: (0.02, 0.9),
    tolerance: Tolerance::Each(1e-3),
};

pub const N_BODY_FAST: Workload = Workload {
    name: "n-body-fast",
    ours: |case, clock| n_body_fast(clock, case.output.get(), &Bodies::of(&case.inputs)),
    rival: FAST_RIVAL,
    ..N_BODY
};

struct Bodies<'a> {
    x: &'a [f32],
    y: &'a [f32],
    z: &'a [f32],
    mass: &'a [f32],
}

impl<'a> Bodies<'a> {
    fn of(inputs: &'a crate::suite::case::Inputs) -> Self {
        Self { x: inputs.get(0), y: inputs.get(1), z: inputs.get(2), mass: inputs.get(3) }
    }

    fn pull_on(&self, i: usize) -> [f32; 3] {
        let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
        for j in 0..self.x.len() {
            let (dx, dy, dz) =
                (self.x[j] - self.x[i], self.y[j] - self.y[i], self.z[j] - self.z[i]);
            let inverse = 1.0 / (0.01 + dx * dx + dy * dy + dz * dz).sqrt();
            let strength = self.mass[j] * inverse * inverse * inverse;
            ax += dx * strength;
            ay += dy * strength;
            az += dz * strength;
        }
        [ax, ay, az]
    }
}

#[accel::kernels(strict)]
fn n_body(clock: &mut Clock, forces: &mut [f32], bodies: &Bodies) {
    while clock.tick() {
        for i in 0..bodies.x.len() {
            [forces[3 * i], forces[3 * i + 1], forces[3 * i + 2]] = bodies.pull_on(i);
        }
    }
}

#[accel::kernels(strict, fast_math)]
fn n_body_fast(clock: &mut Clock, forces: &mut [f32], bodies: &Bodies) {
    while clock.tick() {
        for i in 0..bodies.x.len() {
            [forces[3 * i], forces[3 * i + 1], forces[3 * i + 2]] = bodies.pull_on(i);
        }
    }
}

pub const MANDELBROT: Workload = Workload {
    name: "mandelbrot",
    case: |size| {
        let n = size.side(4096, 2);
        // A pixel of this view takes 93 steps on average, of 10 operations.
        Case::new::<u32>(&[n], n * n).operations(930 * n * n)
    },
    ours: |case, clock| mandelbrot(clock, case.output.get(), case.sizes[0]),
    by_hand: |case| {
        let n = case.sizes[0];
        case.output.get::<u32>().par_chunks_mut(n).enumerate().for_each(|(y, row)| {
            row.iter_mut().enumerate().for_each(|(x, steps)| *steps = escape(x, y, 3.0 / n as f32));
        });
    },
    on_cpu: (0.06, 0.9),
    tolerance: Tolerance::Chaotic,
    ..N_BODY
};

pub const MANDELBROT_FAST: Workload = Workload {
    name: "mandelbrot-fast",
    ours: |case, clock| mandelbrot_fast(clock, case.output.get(), case.sizes[0]),
    rival: FAST_RIVAL,
    ..MANDELBROT
};

#[inline]
fn escape(x: usize, y: usize, pixel: f32) -> u32 {
    let (cx, cy) = (x as f32 * pixel - 2.0, y as f32 * pixel - 1.5);
    let (mut re, mut im, mut steps) = (0.0f32, 0.0f32, 0);
    while steps < 512 && re * re + im * im <= 4.0 {
        (re, im) = (re * re - im * im + cx, 2.0 * re * im + cy);
        steps += 1;
    }
    steps
}

#[accel::kernels(strict)]
fn mandelbrot(clock: &mut Clock, steps: &mut [u32], n: usize) {
    while clock.tick() {
        let pixel = 3.0 / n as f32;
        for y in 0..n {
            for x in 0..n {
                steps[y * n + x] = escape(x, y, pixel);
            }
        }
    }
}

#[accel::kernels(strict, fast_math)]
fn mandelbrot_fast(clock: &mut Clock, steps: &mut [u32], n: usize) {
    while clock.tick() {
        let pixel = 3.0 / n as f32;
        for y in 0..n {
            for x in 0..n {
                steps[y * n + x] = escape(x, y, pixel);
            }
        }
    }
}

pub const BLACK_SCHOLES: Workload = Workload {
    name: "black-scholes",
    case: |size| {
        let n = size.side(1 << 26, 1);
        let ranges = [[5.0, 30.0], [1.0, 100.0], [0.25, 10.0]];
        ranges.into_iter().fold(Case::new::<f32>(&[n], n).operations(60 * n), |case, range| {
            case.ramp::<f32>(n, 0.0, range)
        })
    },
    ours: |case, clock| {
        black_scholes(
            clock,
            case.output.get(),
            case.inputs.get(0),
            case.inputs.get(1),
            case.inputs.get(2),
        )
    },
    by_hand: |case| {
        let [spot, strike, years] = [0, 1, 2].map(|input| case.inputs.get::<f32>(input));
        let all = case.output.get::<f32>().par_iter_mut().zip(spot).zip(strike).zip(years);
        all.for_each(|(((price, &spot), &strike), &years)| {
            *price = call_price(spot, strike, years)
        });
    },
    on_cpu: (0.125, 0.9),
    tolerance: Tolerance::Each(1e-4),
    ..N_BODY
};

pub const BLACK_SCHOLES_FAST: Workload = Workload {
    name: "black-scholes-fast",
    ours: |case, clock| {
        black_scholes_fast(
            clock,
            case.output.get(),
            case.inputs.get(0),
            case.inputs.get(1),
            case.inputs.get(2),
        )
    },
    rival: FAST_RIVAL,
    ..BLACK_SCHOLES
};

const RATE: f32 = 0.02;
const VOLATILITY: f32 = 0.3;

/// The normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
#[inline]
fn normal(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let series = k
        * (0.319_381_54
            + k * (-0.356_563_78 + k * (1.781_477_9 + k * (-1.821_255_9 + k * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[inline]
fn call_price(spot: f32, strike: f32, years: f32) -> f32 {
    let spread = VOLATILITY * years.sqrt();
    let d = ((spot / strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * years) / spread;
    spot * normal(d) - strike * (-RATE * years).exp() * normal(d - spread)
}

#[accel::kernels(strict)]
fn black_scholes(
    clock: &mut Clock,
    prices: &mut [f32],
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
) {
    while clock.tick() {
        for i in 0..prices.len() {
            prices[i] = call_price(spot[i], strike[i], years[i]);
        }
    }
}

#[accel::kernels(strict, fast_math)]
fn black_scholes_fast(
    clock: &mut Clock,
    prices: &mut [f32],
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
) {
    while clock.tick() {
        for i in 0..prices.len() {
            prices[i] = call_price(spot[i], strike[i], years[i]);
        }
    }
}
