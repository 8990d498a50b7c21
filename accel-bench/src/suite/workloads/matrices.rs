//! Dense matrices.

use rayon::prelude::*;

use super::{Case, Clock, EXACT, Peer, STREAMING, Size, Tolerance, Workload};
use crate::suite::case::Element;

fn two_squares<T: Element>(size: Size) -> Case {
    let n = size.side(4096, 3);
    Case::new::<T>(&[n], n * n).input::<T>(n * n).input::<T>(n * n).operations(2 * n.pow(3))
}

/// In the order i, k, j, which vectorises.
fn by_hand<T: Element>(case: &mut Case, start: T, step: impl Fn(T, T, T) -> T + Sync) {
    let (a, b, n) = (case.inputs.get::<T>(0), case.inputs.get::<T>(1), case.sizes[0]);
    case.output.get::<T>().par_chunks_mut(n).zip(a.par_chunks(n)).for_each(|(c, a)| {
        c.fill(start);
        for (&a, b) in a.iter().zip(b.chunks(n)) {
            c.iter_mut().zip(b).for_each(|(c, &b)| *c = step(*c, a, b));
        }
    });
}

pub const SINGLE: Workload = Workload {
    name: "matmul-f32",
    case: two_squares::<f32>,
    ours: |case, clock| {
        single(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1), case.sizes[0])
    },
    by_hand: |case| by_hand(case, 0f32, |c, a, b| c + a * b),
    rival: Some((Peer::Tuned("cuBLAS, no tensor cores"), 0.65)),
    on_cpu: (0.014, 3.0),
    tolerance: Tolerance::Each(1e-4),
};

#[accel::kernels(strict)]
fn single(clock: &mut Clock, c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    while clock.tick() {
        for i in 0..n {
            for j in 0..n {
                let mut sum = 0.0;
                for k in 0..n {
                    sum += a[i * n + k] * b[k * n + j];
                }
                c[i * n + j] = sum;
            }
        }
    }
}

pub const DOUBLE: Workload = Workload {
    name: "matmul-f64",
    case: two_squares::<f64>,
    ours: |case, clock| {
        double(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1), case.sizes[0])
    },
    by_hand: |case| by_hand(case, 0f64, |c, a, b| c + a * b),
    rival: Some((Peer::Straightforward, 3.0)),
    tolerance: Tolerance::Each(1e-12),
    ..SINGLE
};

#[accel::kernels(strict)]
fn double(clock: &mut Clock, c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    while clock.tick() {
        c.fill(0.0);
        for i in 0..n {
            for k in 0..n {
                for j in 0..n {
                    c[i * n + j] += a[i * n + k] * b[k * n + j];
                }
            }
        }
    }
}

pub const MIN_PLUS: Workload = Workload {
    name: "min-plus",
    ours: |case, clock| {
        min_plus(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1), case.sizes[0])
    },
    by_hand: |case| by_hand(case, f32::INFINITY, |c, a, b| c.min(a + b)),
    rival: Some((Peer::Straightforward, 3.0)),
    tolerance: EXACT,
    ..SINGLE
};

#[accel::kernels(strict)]
fn min_plus(clock: &mut Clock, c: &mut [f32], a: &[f32], b: &[f32], n: usize) {
    while clock.tick() {
        for i in 0..n {
            for j in 0..n {
                let mut best = f32::INFINITY;
                for k in 0..n {
                    best = best.min(a[i * n + k] + b[k * n + j]);
                }
                c[i * n + j] = best;
            }
        }
    }
}

pub const MATRIX_VECTOR: Workload = Workload {
    name: "matrix-vector",
    case: |size| {
        let (h, w) = (size.side(16384, 2), size.side(8192, 2));
        Case::new::<f32>(&[h, w], h).input::<f32>(h * w).input::<f32>(w).operations(2 * h * w)
    },
    ours: |case, clock| {
        matrix_vector(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1))
    },
    by_hand: |case| {
        let (a, x) = (case.inputs.get::<f32>(0), case.inputs.get::<f32>(1));
        let rows = case.output.get::<f32>().par_iter_mut().zip(a.par_chunks(x.len()));
        rows.for_each(|(y, row)| *y = row.iter().zip(x).map(|(a, x)| a * x).sum());
    },
    rival: None,
    on_cpu: STREAMING,
    tolerance: Tolerance::Each(1e-4),
};

#[accel::kernels(strict)]
fn matrix_vector(clock: &mut Clock, y: &mut [f32], a: &[f32], x: &[f32]) {
    while clock.tick() {
        let w = x.len();
        for i in 0..y.len() {
            let mut sum = 0.0;
            for j in 0..w {
                sum += a[i * w + j] * x[j];
            }
            y[i] = sum;
        }
    }
}

pub const SOFTMAX: Workload = Workload {
    name: "softmax",
    case: |size| {
        let (h, w) = (size.side(16384, 2), size.side(4096, 2));
        Case::new::<f32>(&[h, w], h * w).ramp::<f32>(h * w, 0.0, [-4.0, 4.0]).operations(5 * h * w)
    },
    ours: |case, clock| {
        softmax(clock, case.output.get(), case.inputs.get(0), case.sizes[0], case.sizes[1])
    },
    by_hand: |case| {
        let (x, w) = (case.inputs.get::<f32>(0), case.sizes[1]);
        case.output.get::<f32>().par_chunks_mut(w).zip(x.par_chunks(w)).for_each(|(y, x)| {
            let (most, mut sum) = (x.iter().copied().fold(f32::NEG_INFINITY, f32::max), 0.0);
            for (y, x) in y.iter_mut().zip(x) {
                *y = (x - most).exp();
                sum += *y;
            }
            y.iter_mut().for_each(|y| *y /= sum);
        });
    },
    ..MATRIX_VECTOR
};

#[accel::kernels(strict)]
fn softmax(clock: &mut Clock, y: &mut [f32], x: &[f32], h: usize, w: usize) {
    while clock.tick() {
        for i in 0..h {
            let mut most = f32::NEG_INFINITY;
            for j in 0..w {
                most = most.max(x[i * w + j]);
            }
            let mut sum = 0.0;
            for j in 0..w {
                y[i * w + j] = (x[i * w + j] - most).exp();
                sum += y[i * w + j];
            }
            for j in 0..w {
                y[i * w + j] /= sum;
            }
        }
    }
}

pub const SMALL: Workload = Workload {
    name: "small-matrices",
    case: |size| {
        let count = size.side(1 << 22, 1);
        Case::new::<f32>(&[count], 16 * count)
            .input::<f32>(16 * count)
            .input::<f32>(16 * count)
            .operations(128 * count)
    },
    ours: |case, clock| {
        small(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1), case.sizes[0])
    },
    by_hand: |case| {
        let (a, b) = (
            case.inputs.get::<f32>(0).par_chunks_exact(16),
            case.inputs.get::<f32>(1).par_chunks_exact(16),
        );
        case.output.get::<f32>().par_chunks_exact_mut(16).zip(a).zip(b).for_each(|((c, a), b)| {
            for i in 0..4 {
                for j in 0..4 {
                    c[4 * i + j] = (0..4).map(|k| a[4 * i + k] * b[4 * k + j]).sum();
                }
            }
        });
    },
    ..MATRIX_VECTOR
};

#[accel::kernels(strict)]
fn small(clock: &mut Clock, c: &mut [f32], a: &[f32], b: &[f32], count: usize) {
    while clock.tick() {
        for m in 0..count {
            for i in 0..4 {
                for j in 0..4 {
                    let mut sum = 0.0;
                    for k in 0..4 {
                        sum += a[16 * m + 4 * i + k] * b[16 * m + 4 * k + j];
                    }
                    c[16 * m + 4 * i + j] = sum;
                }
            }
        }
    }
}
