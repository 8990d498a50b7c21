//! Rayon's transformations: the kinds of nest that get each, and random nests against the interpreter.

use super::plan;
use super::rewrites::expand;
use crate::check::{Overflow, Source, interpret};
use crate::ir::CpuCode;
use proptest::test_runner::TestRunner;

const NESTS: u64 = 150;

fn function(body: &str, ty: &str) -> String {
    format!(
        "fn f(x: &[{ty}], y: &[{ty}], a: &mut [{ty}], b: &mut [{ty}], n: usize, m: usize, w: usize, r: usize) -> {ty} {{
            type T = {ty};
            let mut total = 0 as T;
            {body}
            total
        }}"
    )
}

/// What the code for rayon has, in a few words.
fn summary(CpuCode { fast, strips, .. }: &CpuCode) -> String {
    let body = &fast.as_ref().unwrap().body;
    let words = [
        strips.as_ref().map(|it| format!("{}x{}", it.sides[1], it.sides[0])),
        body.lanes.map(|_| "rows".to_owned()),
        Some(format!("shares {}", body.shared.len())).filter(|_| !body.shared.is_empty()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

#[test]
fn each_kind_of_nest_gets_its_schedule() {
    #[rustfmt::skip]
    let nests = [
        ("rows, shares 1", "for i in 0..n { for j in 0..w { a[j] += x[i * w + j]; } }"),
        ("rows, shares 1", "for row in x.chunks_exact(w) { for (o, v) in a.iter_mut().zip(row) { *o = o.max(*v); } }"),
        ("rows, shares 2", "for j in 0..w { let s = (0..n).map(|i| x[i * w + j]).sum::<T>(); b[j] = s; a[j] = (0..n).map(|i| x[i * w + j] * s).sum(); }"),
        ("rows", "for j in 0..w { let mut s = 0.0; for i in 0..n { s += x[i * w + j]; a[i * w + j] = s; } }"),
        ("shares 1", "for (o, row) in a.iter_mut().zip(x.chunks(w)) { *o = row.iter().sum(); }"),
        ("1x64, shares 1", "for (o, near) in a.iter_mut().zip(x.windows(y.len())) { *o = near.iter().zip(y).map(|(p, q)| p * q).sum(); }"),
        ("1x32, shares 1", "for i in 0..n { a[i] = (0..m.min(i + 1)).map(|t| y[t] * x[i - t]).sum(); }"),
        ("1x32, shares 1", "for i in 0..n { a[i] = (i.saturating_sub(r)..n.min(i + r)).map(|t| x[t]).sum(); }"),
        ("1x32, shares 1", "for i in 0..n { a[i] = x[i..].iter().zip(y).map(|(p, q)| p * q).sum(); }"),
        ("1x32, shares 1", "for i in 0..n { if i >= r && i + r < n { a[i] = (0..2 * r).map(|t| x[i - r + t]).sum(); } }"),
        ("1x32", "for i in 0..n { a[i] = x[(i + 1) % n] - x[i.saturating_sub(1)]; }"),
        ("1x32", "for i in 0..n { let mut v = x[i]; while v > 1.0 { v = v * 0.9 - 0.1; } a[i] = v; }"),
        ("4x32", "for o in 0..r { for i in 0..n { for j in 0..w { let mut s = 0.0; for p in 0..m { for q in 0..m { s += x[(i + p) * (w + m) + j + q] * y[(o * m + p) * m + q]; } } a[(o * n + i) * w + j] = s; } } }"),
        ("1x4", "for i in 0..n { let mut s = 0.0; for j in 0..w { s = 0.5 * s + x[i * w + j]; a[i * w + j] = s; } }"),
    ];
    let found = nests.map(|(_, nest)| {
        let function = plan(&function(nest, "f32"), Overflow::Wraps);
        (summary(&function.kernels[0].schedule.cpu), nest)
    });
    assert_eq!(found, nests.map(|(expected, nest)| (expected.to_owned(), nest)));
}

#[rustfmt::skip]
const GRAMMAR: &[(char, &[&str])] = &[
    ('N', &[
        "for i in 0..n { let o = 1; let mut s = @Z; @L a[i] @A s; }",
        "for i in 1..=n { let o = 0; let mut s = @Z; @L @M @L a[i] @A s; }",
        "for i in 0..n { let o = 0; let mut s = @Z; @L total += s; }",
        "for o in 0..r { for i in 0..w { let mut s = @Z; @L a[o * w + i] @A s; } }",
        "for o in 0..r { for i in 0..w { let mut s = @Z; for c in 0..2 { @L } a[o * w + i] @A s; } }",
        "for (o, row) in a.chunks_mut(w).take(3).enumerate() { for (i, to) in row.iter_mut().enumerate() { let mut s = @Z; @L *to @A s; } }",
        "for i in 0..n { let o = 0; if @G { continue; } let mut s = @Z; @L a[i] @A s; }",
        "for i in 0..n { let o = 0; let mut s = @Z; if !(@G) { @L } a[i] = s; }",
        "for i in 0..n { let mut s = 99 as T; for o in 0..r { let mut d = 0 as T; for t in 0..m { d += x[i * m + t] * y[o * m + t]; } s = s.min(d); } a[i] @A s; }",
        "for i in 0..n { let (o, t) = (0, 1); a[i] @A x[@C] + @X; }",
        "for t in 0..m { for i in 0..w { let o = 0; a[i] += @X; } }",
        "for t in 0..m { let e = y[t]; for i in 0..w { let o = 0; if @X > a[i] { a[i] = e; } b[i] += e; } }",
        "for t in 0..m { for o in 0..r { for i in 0..w { a[o * w + i] += @X; } } }",
        "for t in 0..m { for i in 0..w { let e = a[i]; if @X > 2 as T { continue; } a[i] = e + y[t]; } }",
        "for o in 0..r { for u in 0..n { for t in 0..m { for i in 0..w { a[o * w + i] += @X * y[u]; } } } }",
    ]),
    ('L', &[
        "for t in 0..m { @S }", "for t in 0..m { @S }", "for t in 0..m { @S @S }", "for t in 1..=r { @S }",
        "for u in 0..r { for t in 0..m { @S } s += y[u]; }",
        "for t in 0..m.min(i + 1) { s += y[t] * x[i - t]; }",
        "for t in i.saturating_sub(r)..(i + r).min(n) { s += x[t]; }",
        "for (p, q) in x[i..].iter().zip(y).take(m) { s += p * q; }", "for t in 0..m.min(n - i) { s += y[t]; }",
        "for t in i..=i + r { s = s.max(x[t]); }",
        "let mut t = 0; while s < 9 as T && t < 5 { s += x[i]; t += 1; }",
        "let mut v = [1 as T; 2]; for t in 0..m { v[t % 2] += @X; } s += v[0] * v[1];",
    ]),
    ('S', &[
        "s += @X;", "s += @X;", "s += @X * y[o * m + t];", "s = s.max(@X);", "s = @X - s;", "s += x[@C];",
        "if i + t >= r && i + t < n + r { s += x[i + t - r]; }",
        "if i + t < r { continue; } s += x[i + t - r];",
        "if @X > 2 as T { s += y[t]; }", "if t == r { break; }", "if s > 7 as T { break; }",
        "b[t * (w + n + 1) + i] = s;",
    ]),
    ('M', &["b[i] = s;", "let e = s; s = x[i] - e;", "if s > 5 as T { continue; }"]),
    ('X', &["x[i + t]", "x[i + t]", "x[t * w + i]", "x[i * m + t]", "x[2 * i + t]", "y[t]"]),
    ('C', &[
        "(i + t).min(n - 1)", "(i + t).saturating_sub(r).min(n)", "(i + t) % n", "(i as i32 - t as i32).max(0) as usize",
        "if i + t < n { i + t } else { n }",
    ]),
    ('G', &["i < r", "i == r", "i == 0 || i + 1 == n", "i + r >= n", "x[i] > 2 as T"]),
    ('Z', &["0 as T", "1 as T", "x[i]"]),
    ('A', &["=", "=", "+="]),
];

#[test]
fn a_task_gives_the_answer_in_order() {
    let count = std::env::var("ACCEL_FUZZ_CASES").map_or(NESTS, |text| text.parse().unwrap());
    let (runner, mut answers) = (&mut TestRunner::deterministic(), 0);
    for (seed, ty) in (0..count).zip(["i32", "f64"].into_iter().cycle()) {
        let text = &function(&expand(runner, GRAMMAR, "@N"), ty);
        let coverage = interpret(Source { text, overflow: Overflow::Wraps }, seed, 6);
        let passes = coverage.unwrap_or_else(|failure| panic!("{failure}\nin {text}")).passes;
        answers += passes.get("cpu").map_or(0, |runs| runs.0);
    }
    assert!(answers >= 2 * count, "{answers}");
}
