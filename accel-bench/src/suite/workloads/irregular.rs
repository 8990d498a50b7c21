//! Workloads with indirect accesses, or with a host loop that waits for reductions.

use rayon::prelude::*;

use super::{Case, Clock, STREAMING, Tolerance, Workload};

pub const SPARSE: Workload = Workload {
    name: "sparse",
    case: |size| {
        // A row has from 1 to 31 entries, within a band of 4096 columns.
        let n = size.side(1 << 22, 1);
        Case::new::<f32>(&[n], n)
            .ramp::<u32>(n + 1, 16.0, [0.0, 16.0])
            .ramp::<u32>(16 * (n + 1), 0.0625, [0.0, 4096.0])
            .input::<f32>(16 * (n + 1))
            .input::<f32>(n + 4097)
            .operations(32 * n)
    },
    ours: |Case { inputs, output, .. }, clock| {
        sparse(clock, output.get(), inputs.get(0), inputs.get(1), inputs.get(2), inputs.get(3))
    },
    by_hand: |Case { inputs, output, .. }| {
        let ([starts, columns], [values, x]) =
            ([0, 1].map(|at| inputs.get::<u32>(at)), [2, 3].map(|at| inputs.get::<f32>(at)));
        output.get::<f32>().par_iter_mut().zip(starts.par_windows(2)).for_each(|(y, row)| {
            *y = (row[0] as usize..row[1] as usize)
                .map(|at| values[at] * x[columns[at] as usize])
                .sum();
        });
    },
    rival: None,
    on_cpu: STREAMING,
    tolerance: Tolerance::Each(1e-5),
};

#[accel::kernels(strict)]
fn sparse(
    clock: &mut Clock,
    y: &mut [f32],
    starts: &[u32],
    columns: &[u32],
    values: &[f32],
    x: &[f32],
) {
    while clock.tick() {
        for row in 0..y.len() {
            let mut sum = 0.0;
            for at in starts[row] as usize..starts[row + 1] as usize {
                sum += values[at] * x[columns[at] as usize];
            }
            y[row] = sum;
        }
    }
}

const STEPS: usize = 10;

pub const CONJUGATE_GRADIENT: Workload = Workload {
    name: "conjugate-gradient",
    case: |size| {
        let n = size.side(4096, 2);
        let mut case =
            Case::new::<f64>(&[n], n * n).input::<f64>(n * n).operations(16 * STEPS * n * n);
        // A step reads or writes a whole vector 11 times, with its neighbouring loops fused.
        case.bytes *= 5.5 * STEPS as f64;
        case
    },
    ours: |case, clock| {
        conjugate_gradient(clock, case.output.get(), case.inputs.get(0), case.sizes[0])
    },
    by_hand: |case| {
        let (b, n, x) = (case.inputs.get::<f64>(0), case.sizes[0], case.output.get::<f64>());
        let dot = |a: &[f64], b: &[f64]| a.par_iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let (mut r, mut p, mut q) = (b.to_vec(), b.to_vec(), vec![0.0; b.len()]);
        x.fill(0.0);
        let mut old = dot(&r, &r);
        for _ in 0..STEPS {
            q.par_iter_mut().enumerate().for_each(|(i, q)| *q = applied(&p, i, n));
            let alpha = old / dot(&p, &q);
            x.par_iter_mut().zip(&p).for_each(|(x, p)| *x += alpha * p);
            r.par_iter_mut().zip(&q).for_each(|(r, q)| *r -= alpha * q);
            let new = dot(&r, &r);
            p.par_iter_mut().zip(&r).for_each(|(p, r)| *p = r + new / old * *p);
            old = new;
        }
    },
    on_cpu: (0.125, 0.9),
    tolerance: Tolerance::Each(1e-9),
    ..SPARSE
};

/// Row `i` of a positive definite matrix with five diagonals, times `p`.
#[inline]
fn applied(p: &[f64], i: usize, n: usize) -> f64 {
    let before = |step: usize| if i >= step { p[i - step] } else { 0.0 };
    let after = |step: usize| if i + step < p.len() { p[i + step] } else { 0.0 };
    4.1 * p[i] - before(1) - after(1) - before(n) - after(n)
}

#[accel::kernels(strict)]
fn conjugate_gradient(clock: &mut Clock, x: &mut [f64], b: &[f64], n: usize) {
    let mut r = vec![0.0; b.len()];
    let mut p = vec![0.0; b.len()];
    let mut q = vec![0.0; b.len()];
    while clock.tick() {
        let mut old = 0.0;
        for i in 0..b.len() {
            (x[i], r[i], p[i]) = (0.0, b[i], b[i]);
            old += b[i] * b[i];
        }
        for _ in 0..STEPS {
            for i in 0..b.len() {
                q[i] = applied(&p, i, n);
            }
            let mut curvature = 0.0;
            for i in 0..b.len() {
                curvature += p[i] * q[i];
            }
            let alpha = old / curvature;
            for i in 0..b.len() {
                x[i] += alpha * p[i];
            }
            for i in 0..b.len() {
                r[i] -= alpha * q[i];
            }
            let new: f64 = r.iter().map(|r| r * r).sum();
            let beta = new / old;
            for i in 0..b.len() {
                p[i] = r[i] + beta * p[i];
            }
            old = new;
        }
    }
}

const AXES: usize = 8;
const CLUSTERS: usize = 32;

pub const K_MEANS: Workload = Workload {
    name: "k-means",
    case: |size| {
        let n = size.side(1 << 22, 1);
        Case::new::<f32>(&[n], CLUSTERS * AXES)
            .input::<f32>(n * AXES)
            .input::<f32>(CLUSTERS * AXES)
            .operations(3 * n * CLUSTERS * AXES)
    },
    ours: |case, clock| k_means(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1)),
    by_hand: |case| {
        let (points, centres) = (case.inputs.get::<f32>(0), case.inputs.get::<f32>(1));
        let zeros = || vec![0.0f32; CLUSTERS * (AXES + 1)];
        let add = |mut sums: Vec<f32>, i: usize| {
            let cluster = nearest(points, i, centres);
            (0..AXES).for_each(|axis| sums[cluster * AXES + axis] += points[i * AXES + axis]);
            sums[CLUSTERS * AXES + cluster] += 1.0;
            sums
        };
        let join = |a: Vec<f32>, b: Vec<f32>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let sums = (0..points.len() / AXES).into_par_iter().fold(zeros, add).reduce(zeros, join);
        for (at, centre) in case.output.get::<f32>().iter_mut().enumerate() {
            *centre = sums[at] / sums[CLUSTERS * AXES + at / AXES].max(1.0);
        }
    },
    tolerance: Tolerance::Each(1e-3),
    ..SPARSE
};

#[inline]
fn nearest(points: &[f32], i: usize, centres: &[f32]) -> usize {
    let (mut best, mut least) = (0, f32::INFINITY);
    for cluster in 0..CLUSTERS {
        let mut distance = 0.0;
        for axis in 0..AXES {
            let gap = points[i * AXES + axis] - centres[cluster * AXES + axis];
            distance += gap * gap;
        }
        if distance < least {
            (best, least) = (cluster, distance);
        }
    }
    best
}

/// One step: assigns the points, and moves the centres.
#[accel::kernels(strict)]
fn k_means(clock: &mut Clock, moved: &mut [f32], points: &[f32], centres: &[f32]) {
    let n = points.len() / AXES;
    let mut labels = vec![0u32; n];
    while clock.tick() {
        for i in 0..n {
            labels[i] = nearest(points, i, centres) as u32;
        }
        let mut sums = vec![0.0f32; CLUSTERS * AXES];
        let mut counts = vec![0u32; CLUSTERS];
        for i in 0..n {
            let cluster = labels[i] as usize;
            counts[cluster] += 1;
            for axis in 0..AXES {
                sums[cluster * AXES + axis] += points[i * AXES + axis];
            }
        }
        for at in 0..CLUSTERS * AXES {
            moved[at] = sums[at] / counts[at / AXES].max(1) as f32;
        }
    }
}
