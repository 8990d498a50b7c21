//! STREAM's four kernels, and a dot product.

use rayon::prelude::*;

use super::{Case, Clock, EXACT, Peer, STREAMING, Size, Tolerance, Workload};

const FACTOR: f32 = 3.0;

fn case(size: Size, inputs: usize) -> Case {
    let n = size.side(1 << 27, 1);
    (0..inputs).fold(Case::new::<f32>(&[n], n).operations(n), |case, _| case.input::<f32>(n))
}

fn by_hand(case: &mut Case, combine: impl Fn(f32, f32) -> f32 + Sync) {
    let (b, c) = (case.inputs.get(0), case.inputs.get(case.inputs.0.len() - 1));
    case.output.get().par_iter_mut().zip(b).zip(c).for_each(|((a, &b), &c)| *a = combine(b, c));
}

pub const COPY: Workload = Workload {
    name: "copy",
    case: |size| case(size, 1),
    ours: |case, clock| copy(clock, case.output.get(), case.inputs.get(0)),
    by_hand: |case| by_hand(case, |b, _| b),
    rival: Some((Peer::Tuned("CUDA, `float4`"), 0.92)),
    on_cpu: STREAMING,
    tolerance: EXACT,
};

#[accel::kernels(strict)]
#[expect(clippy::manual_memcpy, reason = "the loop is the subject")]
fn copy(clock: &mut Clock, a: &mut [f32], b: &[f32]) {
    while clock.tick() {
        for i in 0..a.len() {
            a[i] = b[i];
        }
    }
}

pub const SCALE: Workload = Workload {
    name: "scale",
    ours: |case, clock| scale(clock, case.output.get(), case.inputs.get(0)),
    by_hand: |case| by_hand(case, |b, _| FACTOR * b),
    ..COPY
};

#[accel::kernels(strict)]
fn scale(clock: &mut Clock, a: &mut [f32], b: &[f32]) {
    while clock.tick() {
        for i in 0..a.len() {
            a[i] = FACTOR * b[i];
        }
    }
}

pub const ADD: Workload = Workload {
    name: "add",
    case: |size| case(size, 2),
    ours: |case, clock| add(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1)),
    by_hand: |case| by_hand(case, |b, c| b + c),
    ..COPY
};

#[accel::kernels(strict)]
fn add(clock: &mut Clock, a: &mut [f32], b: &[f32], c: &[f32]) {
    while clock.tick() {
        for i in 0..a.len() {
            a[i] = b[i] + c[i];
        }
    }
}

pub const TRIAD: Workload = Workload {
    name: "triad",
    ours: |case, clock| triad(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1)),
    by_hand: |case| by_hand(case, |b, c| b + FACTOR * c),
    ..ADD
};

#[accel::kernels(strict)]
fn triad(clock: &mut Clock, a: &mut [f32], b: &[f32], c: &[f32]) {
    while clock.tick() {
        for i in 0..a.len() {
            a[i] = b[i] + FACTOR * c[i];
        }
    }
}

pub const DOT: Workload = Workload {
    name: "dot",
    case: |size| {
        let n = size.side(1 << 28, 1);
        Case::new::<f32>(&[n], 1).input::<f32>(n).input::<f32>(n).operations(2 * n)
    },
    ours: |case, clock| dot(clock, case.output.get(), case.inputs.get(0), case.inputs.get(1)),
    by_hand: |case| {
        let (x, y) = (case.inputs.get::<f32>(0), case.inputs.get::<f32>(1));
        case.output.get()[0] = x.par_iter().zip(y).map(|(x, y)| x * y).sum::<f32>();
    },
    rival: Some((Peer::Tuned("cuBLAS"), 0.92)),
    on_cpu: (0.125, 0.9),
    // The signs are random, so one lost workgroup would change the sum by more.
    tolerance: Tolerance::Each(2e-3),
};

#[accel::kernels(strict)]
fn dot(clock: &mut Clock, result: &mut [f32], x: &[f32], y: &[f32]) {
    while clock.tick() {
        let mut sum = 0.0;
        for i in 0..x.len() {
            sum += x[i] * y[i];
        }
        result[0] = sum;
    }
}
