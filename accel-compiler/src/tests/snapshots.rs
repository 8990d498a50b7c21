//! The IR, the plan and the WGSL of typical loops. `cargo insta review` shows what a change did.

use super::{Overflow, plan};
use crate::back::shaders::{Shaders, Validation};
use crate::verdicts::Verdicts;
use insta::assert_snapshot;

const TRIAD: &str = "fn triad(a: &mut [f32], b: &[f32], c: &[f32], s: f32) {
    for i in 0..a.len() {
        a[i] = b[i] + s * c[i];
    }
}";

const RELAX: &str = "type Real = f32;
const QUARTER: Real = 1.0 / 4.0;
fn average(a: Real, b: Real, c: Real, d: Real) -> Real { QUARTER * (a + b + c + d) }
fn relax(u: &mut Vec<Real>, next: &mut Vec<Real>, w: usize, h: usize) {
    let mut change = Real::MAX;
    while change > 1e-3 {
        change = 0.0;
        for y in 1..h - 1 {
            for x in 1..w - 1 {
                let i = y * w + x;
                next[i] = average(u[i - 1], u[i + 1], u[i - w], u[i + w]);
                change = change.max((next[i] - u[i]).abs());
            }
        }
        std::mem::swap(u, next);
    }
}";

const GATHER: &str = "fn gather(out: &mut [u8], table: &[u8], keys: &[u32]) -> u32 {
    let mut total = 0;
    for (slot, &key) in out.iter_mut().zip(keys) {
        *slot = table[key as usize];
        total += key / *slot as u32;
    }
    total
}";

const COLUMNS: &str = "fn columns(a: &mut [i32], w: usize, h: usize) {
    for y in 1..h {
        for x in 0..w {
            a[y * w + x] += a[(y - 1) * w + x];
        }
    }
    for x in 0..w {
        for y in 1..h {
            a[y * w + x] += a[(y - 1) * w + x];
        }
    }
    for x in 0..w {
        for y in 0..h {
            a[y * w + x] = 0;
        }
    }
}";

const OBSTACLES: &str = "fn noisy(x: f32) -> f32 { println!(\"{x}\"); x }
fn obstacles(a: &mut [f32], keys: &[usize], n: usize, grid: &other::Grid) {
    for i in 1..n { a[i] += a[i - 1]; }
    for i in 0..n { a[keys[i]] = 1.0; }
    for i in 0..n { if a[i] < 0.0 { break; } a[i] = 0.0; }
    for i in 0..n { a[i] = noisy(a[i]); }
    let mut last = 0.0;
    for i in 0..n { last = 0.5 * last + a[i]; }
    #[accel(seq)]
    for i in 0..n { a[i] = last; }
    for i in 0..n { for _ in 0..grid.width() { a[i] += 1.0; } }
}";

fn report(source: &str) -> String {
    let plan = plan(source, Overflow::Wraps);
    let shaders: Vec<_> =
        plan.kernels.iter().map(|kernel| Shaders::new(kernel, Validation::Now)).collect();
    let verdicts = Verdicts {
        loops: &plan.loops,
        verdicts: &plan.verdicts(),
        kernels: &plan.kernels,
        shaders: &shaders,
    };
    // A helper's file is a temporary one.
    let report = verdicts.report("f", &plan.loops[0].at);
    let name = |word: &str| {
        word.split_once("accel-")
            .and_then(|(_, rest)| rest.split_once(".rs"))
            .map(|(_, line)| format!("(lib.rs{line}"))
    };
    report
        .text
        .split(' ')
        .map(|word| name(word).unwrap_or(word.to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn ir() {
    for (name, source, overflow) in
        [("ir_triad", TRIAD, Overflow::Wraps), ("ir_gather", GATHER, Overflow::Panics)]
    {
        assert_snapshot!(name, plan(source, overflow).kernels[0].nest);
    }
}

#[test]
fn plans() {
    for (name, source) in [("plan_triad", TRIAD), ("plan_relax", RELAX), ("plan_columns", COLUMNS)]
    {
        let kernels = plan(source, Overflow::Wraps).kernels;
        assert_snapshot!(
            name,
            kernels.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
        );
    }
}

#[test]
fn wgsl() {
    for (name, source) in [("wgsl_triad", TRIAD), ("wgsl_gather", GATHER)] {
        let shaders = Shaders::new(&plan(source, Overflow::Wraps).kernels[0], Validation::Now);
        assert_snapshot!(name, shaders.fast.unwrap().wgsl);
    }
}

#[test]
fn verdicts() {
    assert_snapshot!("verdicts", [RELAX, GATHER, COLUMNS, OBSTACLES].map(report).join("\n"));
}
