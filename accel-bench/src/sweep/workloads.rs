//! Loops that are best on different targets at different sizes.

use crate::data::random;
use accel::Array;
use std::hint::black_box;

/// Makes the inputs of a size, and gives one call on them.
pub type Setup = fn(usize) -> Box<dyn FnMut()>;

pub const ALL: [(&str, Setup); 7] = [
    ("triad", |n| {
        let (mut a, b, c) = (random(1, n), random(2, n), random(3, n));
        Box::new(move || triad(black_box(&mut a), &b, &c))
    }),
    ("dot", |n| {
        let (a, b) = (random(1, n), random(2, n));
        Box::new(move || _ = black_box(dot(black_box(&a), &b)))
    }),
    ("heat, 50 steps", |n| {
        let (mut u, mut next) = (random(1, n), random(1, n));
        Box::new(move || heat(black_box(&mut u), &mut next, 50))
    }),
    ("softplus", |n| {
        let (mut out, x) = (random(1, n), random(2, n));
        Box::new(move || softplus(black_box(&mut out), &x))
    }),
    ("escape time", |n| {
        let (mut out, x, y) = (vec![0; n], random(1, n), random(2, n));
        Box::new(move || escape(black_box(&mut out), &x, &y))
    }),
    ("20 calls", |n| {
        let (mut a, b) = (random(1, n), random(2, n));
        Box::new(move || drive(black_box(&mut a), &b, 20))
    }),
    ("Array", |n| {
        let (mut a, b) = (Array::from(random(1, n)), Array::from(random(2, n)));
        Box::new(move || _ = black_box(blend(black_box(&mut a), &b)))
    }),
];

#[accel::kernels(strict)]
fn triad(a: &mut [f32], b: &[f32], c: &[f32]) {
    for i in 0..a.len() {
        a[i] = b[i] + 0.5 * c[i];
    }
}

#[accel::kernels(strict)]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

#[accel::kernels(strict)]
fn heat(u: &mut Vec<f32>, next: &mut Vec<f32>, steps: usize) {
    for _ in 0..steps {
        for i in 1..u.len() - 1 {
            next[i] = 0.5 * u[i] + 0.25 * (u[i - 1] + u[i + 1]);
        }
        std::mem::swap(u, next);
    }
}

#[accel::kernels(strict)]
fn softplus(out: &mut [f32], x: &[f32]) {
    for (out, x) in out.iter_mut().zip(x) {
        *out = x.exp().ln_1p() * x.cos();
    }
}

#[accel::kernels(strict)]
fn escape(out: &mut [u32], x: &[f32], y: &[f32]) {
    for i in 0..out.len() {
        let (mut re, mut im, mut steps) = (0.0f32, 0.0f32, 0);
        while steps < 200 && re * re + im * im < 4.0 {
            (re, im, steps) = (re * re - im * im + x[i], 2.0 * re * im + y[i], steps + 1);
        }
        out[i] = steps;
    }
}

#[accel::kernels(strict)]
fn approach(a: &mut [f32], b: &[f32]) {
    for (a, b) in a.iter_mut().zip(b) {
        *a = (0.5 * (*a * *a + b * b)).sqrt();
    }
}

#[accel::kernels]
fn drive(a: &mut [f32], b: &[f32], calls: usize) {
    for _ in 0..calls {
        approach(a, b);
    }
}

#[accel::kernels(strict)]
fn blend(a: &mut Array<f32>, b: &[f32]) -> f32 {
    let mut most = 0.0f32;
    for i in 0..a.len() {
        a[i] = b[i] - a[i];
        most = most.max(a[i]);
    }
    most
}
