//! The passes on small random nests, against running those nests in order.
//!
//! The statements are chosen so that most nests come close to a pattern and many just miss it.

use crate::check::{Overflow, Source, interpret};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::BTreeMap;

const NESTS: u64 = 1500;
const LAUNCHES: u64 = 3;
/// An odd number, so that each meets every kind of arguments.
const OVERFLOWS: [Overflow; 3] = [Overflow::Wraps, Overflow::Panics, Overflow::Wraps];

/// What may stand for each hole. `@` starts a hole, and one letter names it.
#[rustfmt::skip]
const GRAMMAR: &[(char, &[&str])] = &[
    ('L', &[
        "for i in 1..n { @S }", "for i in 1..n { @S @S }", "for i in 1..n { @S @S }",
        "for i in 1..=n { @S @S @S }", "for i in (1..n).rev() { @S @S }",
        "for i in 1..n { for j in 1..m { @N } }", "for i in 1..n { for j in 1..m { @N @N } }",
        "for i in 0..m { for j in 0..m { @P } }", "for i in 1..n { @S for j in 1..i { @N } }",
    ]),
    ('S', &[
        "@A[@I] = @E;", "@A[@I] = @E;", "@U", "@U", "@V = @E;", "@V += @E; @A[i] = @V;",
        "a[i] = s; s = s.max(@E);", "@V -= 2;", "if @C { @S }", "if @C { @S } else { @S }",
        "if @C { continue; }", "if @C { @V = @E; break; }", "a[k] = @E; k += 1;",
        "if @C { @A[@K] = @E; k += @D; }",
        "if @C { a[k] = 1; k += 1; } else { l -= 1; a[l] = 2; }",
        "let e = @E; if e @R s { s = e; k = i; }", "if x[i] @R x[k] { k = i; }",
        "a[i] = a[i - 1] + @E;", "a[i + 1] = a[i] / 2 + @E; b[i] = stir(@E);",
        "s = s / 2 + @E; b[i] = stir(s);", "b[0] = @E; b[@D] = @E; a[i] = b[1];",
        "@V = x[..k][i];", "b[i] = @E - s; s = @E;", "b[i] = t; t = -t;", "if x[i] != s { t += 1; s = x[i]; }",
        "let e = @E; if @F || e @R s { s = e; k = i; f = @B; }", "if @F { s = @E; } else { s += @E; } f = @B;",
        "if @C && @F { a[i] = s; f = @B; }", "if i == 1 { @S } else { @S }", "a[i] = a[i + @D] / 2 + @E;",
        "a[i] = a[i + k] + @E;", "a[2 * i] += a[2 * i + @D]; a[2 * i + 1] += a[2 * i + 2];",
        "a[i] = b[i]; b[i] = a[i] + a[i + 1];", "a[@Q] += @E; a[@Q] = a[@Q].max(@E);", "a[n] -= a[i] * @E;",
        "a[i] -= a[@Q] / 2;", "if i @R k { @S } else { @S }",
        "let mut e = 0; for j in 0..m { e += a[i + j]; } a[i] = e;", "if i % 2 == k { a[i] = a[i - 1] + a[i + @D]; }",
        "let e = 2 * (@X); a[e] += @E; a[e + @D] = a[e + 1].max(@E);", "for j in i * w..(i * w + m).min(l * 4) { a[j] += x[i]; }",
        "for j in i * w + 1..i * w + k { a[j] += a[j - 1]; }", "for j in 0..2 { a[j] = a[j].max(x[i + j]); }",
        "if i >= k { a[i] = a[i].max(a[i - k] + @E); }", "if x[i] as usize <= i { a[i + w] = a[i - x[i] as usize]; }",
    ]),
    ('N', &[
        "a[@G] = a[@G] + a[@G] / 2;", "a[i * w + j] = a[@G].max(a[@G]) + x[j];",
        "@A[@H] += x[i] * x[j];", "b[@H] = b[@H] / 2 + x[j];", "a[k] = x[j]; k += @D;",
        "if x[j] > x[i] { a[k] = x[j]; k += 1; }", "s += x[j];", "@S",
        "if (i + j) & 1 == k { a[i * w + j] = a[@G] + a[@G]; }",
    ]),
    ('P', &[
        "a[i * w + j] = a[i * w + j].min(a[i * w + k] + a[k * w + j]);",
        "let e = a[i * w + k] - a[k * w + j]; if e @R a[i * w + j] { a[i * w + j] = e; }",
        "let e = a[i * w + k] - a[k * w + j]; if e @R a[i * w + j] { a[i * w + j] = e; b[i * w + j] = 1; }",
        "if i != k { a[i * w + j] = a[i * w + j].max(a[k * w + j] + a[@D * w + j]); }",
    ]),
    ('Q', &["0", "1", "k", "n - 1"]),
    ('F', &["f", "!f", "i == 1"]),
    ('B', &["true", "false", "true", "false", "@C"]),
    ('U', &[
        "@A[@X] += @E;", "@A[@X] -= @E;", "@A[@X] ^= @E;", "let e = @X; @A[e] = @A[e].min(@E);",
        "let e = @X; let v = @E; if v @R a[e] { a[e] = v; }",
    ]),
    ('E', &["x[i]", "x[i]", "x[i] * 3", "x[i - 1]", "(i as i32)", "9 / x[i]", "@V", "@A[@I]", "1"]),
    ('C', &["x[i] > 2", "x[i] == 5", "x[i] & 1 == 0", "@E @R @E"]),
    ('I', &["i", "i", "i", "i - 1", "i + 1", "2 * i", "0", "k", "@X"]),
    ('X', &["x[i] as usize", "x[i] as usize", "x[i - 1] as usize", "i / 2"]),
    ('G', &[
        "i * w + j", "i * w + j - 1", "i * w + j + 1", "(i - 1) * w + j", "(i - 1) * w + j - 1",
        "(i - 1) * w + j + 1", "(i + 1) * w + j - 1",
    ]),
    ('H', &["j", "j", "i", "i + j", "j - 1"]),
    ('K', &["k", "k", "k + 1", "k - 1"]),
    ('D', &["1", "1", "2"]),
    ('A', &["a", "b"]),
    ('V', &["s", "t"]),
    ('R', &["<", "<=", ">", ">="]),
];

fn below(runner: &mut TestRunner, limit: usize) -> usize {
    (0..limit).new_tree(runner).unwrap().current()
}

fn expand(runner: &mut TestRunner, text: &str) -> String {
    let mut pieces = text.split('@');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (_, forms) = GRAMMAR.iter().find(|(name, _)| piece.starts_with(*name)).unwrap();
        let form = forms[below(runner, forms.len())];
        text + &expand(runner, form) + &piece[1..]
    })
}

fn source(runner: &mut TestRunner) -> String {
    format!(
        "fn stir(mut v: i32) -> i32 {{ for _ in 0..3 {{ v = (v ^ 5) / 2; }} v }}
        fn f(x: &[i32], a: &mut [i32], b: &mut [i32], n: usize, m: usize, w: usize,
            mut s: i32, mut t: i32, mut k: usize, mut l: usize, mut f: bool) -> (i32, i32, usize, usize, bool) {{
            {}
            (s, t, k, l, f)
        }}",
        expand(runner, "@L")
    )
}

#[test]
fn a_rewritten_loop_gives_the_answer_in_order_or_gives_up_cleanly() {
    let (runner, mut answers) = (&mut TestRunner::deterministic(), BTreeMap::<_, usize>::new());
    for (seed, overflow) in (0..NESTS).zip(OVERFLOWS.into_iter().cycle()) {
        let text = &source(runner);
        let coverage = interpret(Source { text, overflow }, seed, LAUNCHES);
        for rewrite in coverage.unwrap_or_else(|failure| panic!("{failure}\nin {text}")).rewrites {
            let kind: String =
                format!("{rewrite:?}").chars().take_while(char::is_ascii_alphabetic).collect();
            *answers.entry(kind).or_default() += 1;
        }
    }
    assert!(answers.len() == 20 && answers.values().all(|&count| count >= 20), "{answers:?}");
}
