//! Spellings of one loop come out of the canonical passes as the same IR, or at least the same operations.

use super::plan;
use crate::check::{Overflow, Source, structure};

const OVERFLOWS: [Overflow; 2] = [Overflow::Wraps, Overflow::Panics];

fn function(body: &str) -> String {
    format!(
        "fn f(a: &mut [i32], x: &[i32], y: &[f32], n: usize, w: usize) -> f32 {{ let mut m = 0.0; {body} m }}"
    )
}

/// Without the guards before the loop, and the counters' last values after it.
fn printed(body: &str, overflow: Overflow) -> String {
    let mut nest = plan(&function(body), overflow).nests.swap_remove(0).nest;
    nest.before.clear();
    nest.after.clear();
    nest.body.retain(|statement| !matches!(statement, crate::ir::Stmt::Check(..)));
    nest.to_string()
}

#[track_caller]
fn assert_same_ir(spellings: &[&str]) {
    for overflow in OVERFLOWS {
        let first = printed(spellings[0], overflow);
        for other in &spellings[1..] {
            let text = printed(other, overflow);
            assert!(text == first, "{other}\n{text}differs from\n{first}");
        }
    }
}

#[track_caller]
fn assert_same_structure(spellings: &[&str]) {
    for overflow in OVERFLOWS {
        let of = |body| {
            let found = structure(Source { text: &function(body), overflow });
            found.unwrap_or_else(|failure| panic!("{failure}"))
        };
        let first = of(spellings[0]);
        assert!(!first.is_empty(), "{} has no kernel", spellings[0]);
        for other in &spellings[1..] {
            assert!(of(other) == first, "{other} is {}, and not {first}", of(other));
        }
    }
}

#[test]
fn counters() {
    assert_same_ir(&[
        "for i in 0..n { a[i] = x[i]; }",
        "let mut i = 0; while i < n { a[i] = x[i]; i += 1; }",
        "let mut i = 0; while n > i { a[i] = x[i]; i = 1 + i; }",
        "let mut i = 0; while i != n { let at = i; i += 1; a[at] = x[at]; }",
        "let mut i = 0; loop { if i >= n { break; } a[i] = x[i]; i += 1; }",
        "let mut at; for i in 0..n { at = i; a[at] = x[at]; }",
        "let mut all = 0..n; while let Some(i) = all.next() { a[i] = x[i]; }",
    ]);
}

#[test]
fn nested_counters() {
    assert_same_ir(&[
        "for i in 0..n { for j in i..w { a[i] ^= x[j]; } }",
        "let mut i = 0; while i < n { let mut j = i; while j < w { a[i] ^= x[j]; j += 1; } i += 1; }",
        "let (mut i, mut j); i = 0; while i < n { j = i; while j < w { a[i] ^= x[j]; j += 1; } i += 1; }",
    ]);
}

#[test]
fn a_step_after_an_inner_loop() {
    assert_same_structure(&[
        "for i in 0..n { for j in 0..w { a[(i + 1) * w + j] = 0; } }",
        "let mut i = 0; while i < n { for j in 0..w { a[(i + 1) * w + j] = 0; } i += 1; }",
        "let mut row = w; for _ in 0..n { for j in 0..w { a[row + j] = 0; } row += w; }",
    ]);
}

#[test]
fn iterators() {
    assert_same_ir(&[
        "for (to, from) in a.iter_mut().zip(x) { *to = *from; }",
        "let (k, _) = (n, w); let p = a.iter_mut(); let q = x.iter(); let _ = k; for (to, from) in p.zip(q) { *to = *from; }",
        "let mut p = a.iter_mut(); let mut q = x.iter();
        while let (Some(to), Some(from)) = (p.next(), q.next()) { *to = *from; }",
        "let mut p = a.iter_mut(); let mut q = x.iter();
        loop { let Some(to) = p.next() else { break }; let Some(from) = q.next() else { break }; *to = *from; }",
    ]);
}

#[test]
fn branches() {
    assert_same_ir(&[
        "for i in 0..n { if x[i] < 3 { a[i] = 0; } }",
        "for i in 0..n { if x[i] >= 3 { continue; } a[i] = 0; }",
        "for i in 0..n { if !(x[i] < 3) { continue; } a[i] = 0; }",
        "for i in 0..n { if x[i] >= 3 {} else { a[i] = 0; } }",
        "for i in 0..n { match x[i] < 3 { false => {} true => a[i] = 0 } }",
        "let mut visit = |i: usize| if x[i] < 3 { a[i] = 0; }; for i in 0..n { visit(i); }",
        "for i in (0..n).filter(|&i| x[i] < 3) { a[i] = 0; }",
        "(0..n).for_each(|i| { if x[i] >= 3 { return; } a[i] = 0; });",
    ]);
    assert_same_ir(&[
        "for i in 0..n { if x[i] < 3 { for j in 0..w { a[i * w + j] = 0; } } }",
        "for i in 0..n { if x[i] >= 3 { continue; } for j in 0..w { a[i * w + j] = 0; } }",
    ]);
}

#[test]
fn extremes() {
    assert_same_structure(&[
        "for &v in y { if v > m { m = v; } }",
        "for &v in y { m = if v > m { v } else { m }; }",
        "for &v in y { if v <= m { continue; } m = v; }",
        "for &v in y { if !(v <= m) { m = v; } }",
        "let mut i = y.len(); while i > 0 { i -= 1; m = y[i].max(m); }",
    ]);
}

#[test]
fn wheels() {
    assert_same_structure(&[
        "for i in 0..n { a[i] = x[i % w]; }",
        "let mut k = 0; for i in 0..n { a[i] = x[k]; k = (k + 1) % w; }",
        "let mut k = 0; for i in 0..n { a[i] = x[k]; k += 1; if k == w { k = 0; } }",
        "let mut k = 0; for i in 0..n { a[i] = x[k]; k += 1; if k < w { continue; } k -= w; }",
        "let mut k = 0; for i in 0..n { a[i] = x[k]; k = if k + 1 >= w { 0 } else { k + 1 }; }",
        "let mut key = x[..w].iter().cycle(); for i in 0..n { a[i] = *key.next().unwrap(); }",
    ]);
}

#[test]
fn the_exits_of_an_inner_loop_are_one_branch() {
    let text = printed(
        "for i in 0..n { let (mut v, mut k) = (y[i], 0); while k < 99 && v * v < 4.0 { v += v; k += 1; } a[i] = k; }",
        Overflow::Wraps,
    );
    assert_eq!(text.matches("break").count(), 1, "{text}");
}

#[test]
fn the_length_of_a_slice_adds_before_it_subtracts() {
    let text = printed("for i in 0..n { a[i] = x[i + 2..i + w].len() as i32; }", Overflow::Wraps);
    assert!(text.contains("i32(w - 2)"), "{text}");
}
