//! The passes on small random nests, against running those nests in order.
//!
//! The statements are chosen so that most nests come close to a pattern and many just miss it.

use crate::check::{Overflow, Source, interpret};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::collections::BTreeMap;

const NESTS: u64 = 1500;
const SPELLINGS: u64 = 250;
const BLOCKS: u64 = 80;
const SLICES: u64 = 150;
const GRAPHS: u64 = 150;
const BUCKETS: u64 = 90;
const TABLES: u64 = 60;
const SCATTERS: u64 = 240;
const SWEEPS: u64 = 90;
const PASSES: u64 = 80;
const SCRATCH: u64 = 200;
const SORTS: u64 = 40;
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
        "a[i] = a[i - 1] + @E;", "a[i] = a[i - 1]; for j in 0..m { t ^= x[j]; } a[i] += @E;", "a[i] += a[(i as i32 - @D) as usize];", "a[@K] += @E; k += 1;",
        "a[i + 1] = a[i] / 2 + @E; b[i] = stir(@E);",
        "s = s / 2 + @E; b[i] = stir(s);", "b[0] = @E; b[@D] = @E; a[i] = b[1];",
        "@V = x[..k][i];", "b[i] = @E - s; s = @E;", "b[i] = t; t = -t;", "if x[i] != s { t += 1; s = x[i]; }",
        "let e = @E; if @F || e @R s { s = e; k = i; f = @B; }", "if @F { s = @E; } else { s += @E; } f = @B;",
        "if @C && @F { a[i] = s; f = @B; }", "if i == 1 { @S } else { @S }", "a[i] = a[i + @D] / 2 + @E;",
        "a[i] = a[i + k] + @E;", "a[2 * i] += a[2 * i + @D]; a[2 * i + 1] += a[2 * i + 2];",
        "a[i] = b[i]; b[i] = a[i] + a[i + 1];", "a[@Q] += @E; a[@Q] = a[@Q].max(@E);", "a[n] -= a[i] * @E;",
        "a[i] -= a[@Q] / 2;", "if i @R k { @S } else { @S }",
        "let mut e = 0; for j in 0..m { e += a[i + j]; } a[i] = e;", "if i % 2 == k { a[i] = a[i - 1] + a[i + @D]; }",
        "let e = 2 * (@X); a[e] += @E; a[e + @D] = a[e + 1].max(@E);", "for j in i * w..(i * w + m).min(l * 4) { a[j] += x[i]; }",
        "let e = 3 * (@X); a[e] += @E; a[e + @D] = a[e + 1].max(@E);", "for j in i * w..i * w + m.min(l * 4 - i * w) { a[j] += x[i]; }",
        "for j in @Z..i + @D { a[i * (i + @D) / 2 + j] += x[j]; }", "for j in 0..i { a[i * (i - 1) / 2 + j + @Z] = a[i * (i - 1) / 2 + j]; }",
        "for j in i * w + 1..i * w + k { a[j] += a[j - 1]; }", "for j in 0..2 { a[j] = a[j].max(x[i + j]); }",
        "if i >= k { a[i] = a[i].max(a[i - k] + @E); }", "if x[i] as usize <= i { a[i + w] = a[i - x[i] as usize]; }",
    ]),
    ('N', &[
        "a[@G] = a[@G] + a[@G] / 2;", "a[i * w + j] = a[@G].max(a[@G]) + x[j];",
        "@A[@H] += x[i] * x[j];", "b[@H] = b[@H] / 2 + x[j];", "a[k] = x[j]; k += @D;",
        "if x[j] > x[i] { a[k] = x[j]; k += 1; }", "s += x[j];", "@S",
        "if j != m - @D { a[i * w + j] = a[@G]; }", "if j + 1 != m && j + 2 @R w { a[@G] += a[@G]; }",
        "if (i + j) & 1 == k { a[i * w + j] = a[@G] + a[@G]; }",
        "if (i ^ j) & 1 == k { a[i * w + j] = a[@G] + a[@G]; }", "if i % 2 == j & 1 { a[i * w + j] = a[@G]; }",
    ]),
    ('P', &[
        "a[i * w + j] = a[i * w + j].min(a[i * w + k] + a[k * w + j]);",
        "let e = a[i * w + k] - a[k * w + j]; if e @R a[i * w + j] { a[i * w + j] = e; }",
        "let e = a[i * w + k] - a[k * w + j]; if e @R a[i * w + j] { a[i * w + j] = e; b[i * w + j] = 1; }",
        "if i != k { a[i * w + j] = a[i * w + j].max(a[k * w + j] + a[@D * w + j]); }",
    ]),
    // Updates in place, at or from indices that data gives.
    ('g', &["for i in 0..n { @h }", "for i in k..n { @h @h }", "for i in (1..=n).rev() { @h }", "for i in 1..n { @h @S }"]),
    ('h', &[
        "if a[@x] @R t { a[@o] = @v; @u }", "if a[i] @R 3 { continue; } a[i] = @v; b[i] = a[@x];",
        "for j in 0..m { if a[x[i + j] as usize] @R 3 { a[i] = @v; @u @j } }",
        "let mut e = x[i]; while a[e as usize] @R e { e = a[e as usize]; } a[i] = e;",
        "if a[@x] @R 3 { a[@x] = @v; @u }", "let e = @x; if a[e] @R 3 { a[e] = @v; b[e] = i as i32; @u } s += a[@x];",
        "for j in 0..m { let e = x[i + j] as usize / @D; if a[e] @R 3 { a[e] = @v; @u @j } }",
        "for j in x[i]..x[i + 1] { let e = x[j as usize] as usize; s += a[e]; a[e] = 7; @j } b[i] = a[@x];",
        "let e = @x; if @q { s += a[e]; } if @p { a[i] = @v; b[i] = @v; }", "if @p { for j in 0..2 { let e = x[i + j] as usize; if @q { a[i] = @v; } } }", "let e = @x; if @p && @q { a[i] = @v; @u }",
        "let e = @x; if @p && a[e] @= @w { a[e] = @w; @u }", "a[@x] += a[i];", "if @p { let e = @x; a[e] = a[e].min(@v); }",
        "if a[i] != @w { continue; } for j in 0..m { let e = x[i + j] as usize; if a[e] @= @w { a[e] = 9; @u @j } }",
        "let e = @x; if a[e] == 1 && a[i] @= 2 { a[i] = 9; f = true; } else if a[i] == 1 && a[e] @= 2 { a[e] = 9; @u }",
    ]),
    // A cursor, a count or a link for each bucket.
    ('[', &["for i in 0..n { let e = @x; @] }", "for i in (1..=n).rev() { let e = @x; if @C { @] } }", "for i in 0..n { for j in 0..x[i] as usize / 3 { let e = x[i + j] as usize; @] } }",
        "for i in 0..n { let e = @x; @] if x[i] == 5 { continue; } let e = @x; @] }"]),
    (']', &[
        "b[@!] = i as i32; a[e] @~;", "b[@!] = i as i32; a[e] @~;", "a[e] @~; b[@!] += x[i];", "s ^= a[e] * i as i32; a[e] @~;", "let c = a[e]; a[e] @~; b[i] = c; t += a[e];",
        "b[i] = a[e]; a[e] = @v;", "if a[e] @R 4 { b[@!] = i as i32; a[e] += 1; }", "t = a[e]; a[e] = t + @D; if t < 5 { b[e * 5 + t as usize] = x[i]; }",
        "for c in 0..x[i] / 3 { b[(a[e] + c) as usize] = i as i32; } a[e] += x[i] / @D;", "s ^= a[e]; if @C { a[e] @~; }", "s ^= a[e] + a[@x]; a[e] @~;",
    ]),
    ('!', &["a[e] as usize", "e * 6 + a[e] as usize", "e * w + a[e] as usize", "(x[e] * 5 + a[e]) as usize", "a[e] as usize * 2 + k", "e + a[e] as usize"]),
    ('~', &["+= 1", "+= 1", "-= 1", "+= 2", "+= x[i]", "-= x[i] / 4", "^= 1", "+= a[e]"]),
    // Tables whose cells need rows and columns of others.
    (':', &[
        "for i in 0..m { for j in 0..i { @. } for j in i..m { @. } }", "for i in 0..m { for j in @Z..i { @. } let j = i; @. }", "for i in (0..m).rev() { for j in i + 1..m { @. } }",
        "for i in 0..m { let j = i; @. for j in i + @Z..m { @. } }", "for i in 1..m { for j in 1..=i { @. } for j in i + @Z..w { @. } }", "for i in 0..m { for j in 0..m { @, } }",
    ]),
    ('.', &["@,", "@, a[i * m + j] = a[i * m + j] / 2 + a[@;] / 3;", "if j > 0 { a[i * m + j] ^= a[i * m + j - 1] / 2; } @,"]),
    (',', &[
        "for c in 0..j { a[i * m + j] ^= a[i * m + c] / 2 + a[@/] / 3; }", "for c in 0..i { a[i * m + j] -= a[c * m + j] / 2; }",
        "let mut e = x[j]; for c in i + 1..j { e = e.max(a[i * m + c] / 2 + a[@/] / 2); } a[i * m + j] = e;", "for c in i + @Z..m { a[i * m + j] ^= a[c * m + j] + 1; }",
    ]),
    (';', &["j * m + j", "j * m + j", "i * m + i", "j * m + i", "i * m"]),
    ('/', &["c * m + j", "c * m + j", "j * m + c", "c * m + c", "c * m + i"]),
    ('p', &["a[i] @= @w", "b[i] @= @w", "x[i] @= @w"]),
    ('q', &["a[e] @= @w", "b[e] @= @w", "x[e] @= @w", "a[e] == b[i] + 1", "a[e] & 1 == 0"]),
    ('=', &["==", "==", "!=", "<", ">"]),
    ('w', &["t", "1", "3"]),
    ('x', &["x[i] as usize", "x[i + 1] as usize"]),
    ('o', &["i", "i", "i + 1", "n - i", "i as u8 as usize"]),
    ('v', &["t", "7", "0", "i as i32", "a[i] + 1", "a[@x] + 1"]),
    ('u', &["", "", "s += 1;", "f = true;", "f = true;", "l = i;", "b[l] = i as i32; l += 1;", "b[@x] += 1;", "b[@x] = 1;"]),
    ('j', &["", "", "break;", "if @C { continue; } s += a[i];"]),
    // Rows that data indexes, sweeps by colour, scatters to blocks, and triangles of updates.
    ('d', &[
        "for i in 0..n { let row = &mut a[@f]; @1 @1 }", "for (i, row) in a.chunks_mut(w).enumerate() { @1 @1 }",
        "for i in 0..n { let e = @2; a[i * @+ + e] = a[@3 * @+ + @2] / 2 + 1; }",
        "for i in 0..n { for j in 0..m { a[i * @+ + @2 + @Z] += x[j]; } }",
        "for i in 0..m { for j in (@k..m).step_by(2) { a[i * @* + j] = a[@l * @* + @n] / 2 + 1; } }",
        "for i in 0..m { for j in 0..w { if @4 { a[i * w + j] = a[@l * w + @n] / 2 + 1; } } }",
        "for i in 0..m { for j in 0..m { if @4 { for e in [@l * m + j, @s] { t ^= a[e]; } a[i * m + j] = 1; } } }",
        "for i in @Z..m { let e = x[i]; if @C { @t } for j in @5 { let at = @6; a[at] = a[at] / 2 + e + x[j]; } }",
        "for i in @Z..m { for j in @5 { a[@6] += x[j]; s += x[i]; } }",
        "for i in @Z..@9 { let (p, q) = (x[i] as usize, x[i + 1] as usize); @8 }",
        "for i in @Z..n { @y for j in @z { a[(x[i] + x[j]) as usize] @7 x[j]; } }",
    ]),
    ('8', &[
        "for j in p..q { a[j + @Z] = a[j] / 2 + x[i]; }", "let row = &mut a[p..q]; @1", "for j in p..=q { a[j] += 1; }",
        "for j in p + 1..q { a[j] += a[j - @D]; } b[i] = 1;", "let mut e = p; for j in 0..m { if x[j] > 3 { a[e] -= a[e] / 2 + 1; e += 1; } }",
        "for j in (p..q).rev() { for e in 0..m { a[j * w + e] = x[i]; } }", "for j in p..q { b[x[j] as usize] += x[i]; }",
    ]),
    ('9', &["2", "3", "n"]),
    ('f', &["i * w..(i + 1) * w", "i * w..i * w + m", "i * 3..i * 3 + 3", "i * 3..i * 3 + 4", "(n - 1 - i) * w..(n - i) * w", "i * w.."]),
    ('1', &[
        "row[@2] += 1;", "row.swap(0, @2);", "row.fill(x[i]);", "for j in 0..m { row[x[j] as usize] += x[i]; }",
        "let mut e = 0; while e < m && row[e] > 1 { row[e] -= 1; e += x[i] as usize; }", "b[i] = row[@2];",
        "for j in 1..m { let mut e = j; while e > 0 && row[e - 1] > row[e] { row.swap(e - 1, e); e -= 1; } }",
    ]),
    ('2', &["x[i] as usize", "x[i] as usize / 2", "x[i] as usize % w", "(x[i] as usize).min(m)", "(x[i] as usize).wrapping_sub(1)"]),
    ('3', &["i", "i", "i", "(i + 1)"]),
    ('+', &["w", "w", "w", "4", "(w + 1)"]),
    ('k', &["(i + k) % 2", "i & 1", "1 + i % 2", "k", "i % 3", "if i % 2 == 0 { 1 } else { 0 }"]),
    ('*', &["m", "m", "m", "m", "w"]),
    ('l', &["i", "i", "((i + 1) % m)", "((i + m - 1) % m)", "((i + 2) % m)", "(i + 1).min(m - 1)", "i.saturating_sub(1)", "(if i == 0 { m - 1 } else { i - 1 })"]),
    ('n', &["j", "j", "j", "(j + 1) % m", "(j + 1) % w", "(j.wrapping_sub(1) & (w - 1))", "(if j + 1 < w { j + 1 } else { 0 })", "j.max(1) - 1"]),
    ('4', &["(i + j) % 2 == k % 2", "(i ^ j) & 1 == 0", "(i + j) % 2 != 0", "(i + j) % 3 == 1", "(i + 2 * j) % 4 == 1", "i % 2 == 0"]),
    ('s', &["i * m + @n", "if j == 0 { i * m + j + m - 1 } else { i * m + j - 1 }", "if i + 1 == m { j } else { i * m + j + m }"]),
    ('t', &["continue;", "", "", "b[i] = 1;"]),
    ('5', &["0..w", "0..w", "1..=w", "k..w", "0..i"]),
    ('6', &["i / 2 * w + j / 2", "i / k * w + j / l", "(i >> 1) * k + j", "i * w + (j - 1) / 2", "i / 2 + j / 2", "i / 3", "(i / 2 * 3 + j / 3) * k + x[j] as usize"]),
    ('7', &["+=", "+=", "^=", "="]),
    ('y', &["", "", "b[i] += 1;", "if @C { continue; }"]),
    ('z', &["i + 1..n", "0..i", "k..=i", "i..=m", "0..n - i", "m - i..m", "2 * i..w"]),
    // Long loops that follow each other in an iteration, and updates of several ranks.
    ('(', &["for i in 0..n { let mut e = s; @) @) }", "for i in 0..n { let mut e = a[i * w]; @) @) @) }", "for y in 0..n { for i in 0..m { @^ } }",
        "for i in 0..n { b[i] += x[i]; for j in 0..m { a[j] ^= b[i + @Z] + x[i + j]; } if @Z == 1 { b[i] = 2; } }", "for i in 0..n { b[i] /= 2; for j in 0..m { a[j] += b[i] * x[j]; } }"]),
    (')', &[
        "for j in 0..m { let mut v = 0; for c in 0..l { v += x[i + c] * x[j + c]; } @A[i * w + j] = v + e; }",
        "for j in 0..m { let mut v = 0; for c in 0..k { v ^= a[i * w + c] + x[j + c]; } b[i * w + j] = v; e = e.max(v); }",
        "for j in 0..m { e += @A[i * w + j]; } b[i * w] = e;", "for j in 0..m { if j + @D @R k { @A[i * w + j] -= e + x[j + k - l]; } }",
    ]),
    ('^', &[
        "b[i] += x[y + i]; for j in 0..l { a[i * w + j] += x[y + i] * x[y + j]; }",
        "b[i] += 9 / x[y]; for j in 0..l { a[i * w + j] += @A[i] + x[y + j]; }",
        "for j in 0..l { a[i * w + j] += x[y + i] * x[y + j]; b[i] ^= x[j + k]; }",
    ]),
    // Scratch that iterations reuse or make, planes of nests, and sweeps over three axes.
    ('`', &[
        "for i in 0..n { @# @$ }", "for i in 0..n { @# @$ @$ }", "for i in @Z..n { @# @# @$ s += b[@Z]; }",
        "for y in 0..k { for i in y * 3..y * 3 + 3 { @# @$ } }", "for y in 0..l { for i in 0..k { @# a[y * w + i] += b[@%]; } }",
        "for i in 0..n { let mut b = vec![x[i]; m + @Z]; @$ @$ }", "for i in 0..n { @# @$ a[@2] ^= b[0]; }",
        "for i in @Z..m { for j in @z { b[j] = x[i + j]; } @$ }", "for y in 0..k { for i in 0..l { for j in 0..i + y + @Z { b[j] = x[j]; t ^= b[j / @D]; } a[y * w + i] = b[@%]; } }",
        "for i in 0..n { for j in k..=i { b[j - k] = x[i]; } for j in @z { a[i] ^= b[j]; } }", "for i in 0..n { for j in 1..m { b[j] = b[j - @D] / 2 + x[i + j]; } @$ }",
        "let mut b = Vec::new(); for i in 0..n { b.clear(); for j in @<..i + @Y { if x[j] > 2 { b.push(x[j]); } } @$ }",
        "let mut b = vec![1]; for i in 0..n { if i != k { b.truncate(@Z); } b.push(x[i]); a[i] = b[0]; }",
        "for i in 0..n { let mut b = Vec::new(); for j in 0..m { b.push(x[i + j]); if x[j] > 4 { s += b.pop().unwrap_or(1); } a[i * w + j] = b.iter().sum::<i32>(); } }",
        "for i in 0..n { let (mut b, mut c) = (vec![x[i]; w], vec![0; w]); for y in 0..k { for j in 1..m { c[j] = c[j - 1] ^ b[j] ^ x[y]; } std::mem::swap(&mut b, &mut c); } @$ }",
        "for i in 0..n { let mut e = x[i]; for j in 0..2 * m { e = e / 2 + x[j]; b[j] = e; } for j in 0..m { e = b[2 * j + @Z]; a[i] ^= e + b[2 * j]; } }",
        "for i in 0..n { let mut e = x[i]; for j in @Z..m { e ^= @E; b[j] = e; } for j in 0..m { if @C { e = 1; } t ^= b[j] + @E; } a[i] = e; }",
        "for i in 0..n { let mut b = x[i..i + 4].iter().map(|v| v - s).collect::<Vec<i32>>(); b[@Z..].sort_by_key(|v| v / @D); @$ }",
        "for i in 0..l { @& @& }", "for i in 0..l { @& @& @& }",
        "for i in 1..l { for j in @_ { for c in @_ { b[j * w + c] = a[@|] + x[c]; } } for j in @_ { for c in @_ { a[(i * w + j) * w + c] = b[j * w + c] ^ a[@|] ^ a[@|] ^ a[((i - 1) * w + j) * w + c] ^ a[(i * w + j - 1) * w + c] ^ a[(i * w + j) * w + c - 1]; } } }",
    ]),
    ('#', &[
        "for j in 0..m { b[j] = x[i + j]; }", "for j in 0..=m { b[j] = x[i + j]; }", "for j in @Z..m + @Z { b[j] = x[i + j]; }", "b[..w].fill(x[i]);",
        "b[0] = 1; for j in 1..m { b[j] = b[j - 1] / 2 + x[i + j]; }", "for j in 0..m { if @C { b[j] = 1; } else { b[j + @Z] = x[j]; } }",
        "for j in 0..m { if j @R k { continue; } b[j] = x[i]; }", "for j in 0..m { b[j] = x[i]; if x[i + j] == 5 { break; } }",
        "let mut e = 0; while e < m { b[e] = x[i]; b[e + 1] = b[e] + 1; b[e] = 2; e += @Y; }",
    ]),
    ('$', &[
        "for j in 0..m { a[i * w + j] += b[@%]; }", "for j in 0..m { a[i * w + j] = b[j] - b[j + 1]; }", "for j in 1..m { b[j] ^= b[j - @D]; a[i * w] ^= b[j]; }",
        "b[@2] += 1; a[i * w] += b[@Z];", "if @C { b[@Z] = 3; } a[i * w] -= b[0];", "for j in 0..m { t ^= b[m - 1 - j] / x[k]; }",
    ]),
    ('%', &["0", "m - 1", "k", "x[i] as usize", "i"]),
    ('&', &[
        "for j in 0..k { for c in 0..m { a[(i * w + j) * w + c] += x[j + c]; } }", "for c in 0..m { a[i * w * w + c] = x[c]; }",
        "for j in 1..k { for c in 0..m { a[(i * w + j) * w + c] ^= a[(i * w + j - 1) * w + c + @Z]; } }",
        "let mut e = x[i]; for j in 0..k { for c in 0..m { if @C { continue; } e ^= x[c]; b[(i * w + c) * w + j] = e; } }",
        "for j in 0..k { let e = x[j]; for c in 0..m { b[(i * w + j) * w + c] = e + a[(i * w + c) * w + j]; s += e; } }",
    ]),
    ('_', &["1..k", "1..k", "1..k", "1..k", "1..k", "1..m", "(1..k).rev()"]),
    ('|', &["(i * w + j) * w + c", "(i * w + j) * w + c + 1", "(i * w + j + 1) * w + c", "((i - 1) * w + j + 1) * w + c", "(i * w + j - 1) * w + c - 1", "(i * w + j - 1) * w + c + 1"]),
    // Indices whose terms move together.
    ('{', &[
        "for j in @<..@> { b[i] += x[@}]; }", "for j in @<..=@> { b[i] += x[@}]; }", "for j in 0..m { if j <= i { b[i] += x[@}]; } }",
        "for d in [-2, 0, 1] { let j = i.wrapping_add_signed(d); if j @R n { b[i] += x[j.min(k)]; } }",
        "let j = i.wrapping_sub(k); b[i] = i32::from(j @R m) + x[(i as i32 - s).unsigned_abs() as usize] + x[(i as i32 - t).abs() as usize];",
    ]),
    ('}', &["i - j", "i * w + i - j", "j + k - i", "i.abs_diff(j)", "(j + k - i) * w + j", "n - 1 - j + i", "i.min(m) + j"]),
    // Ends of slices that move together.
    ('<', &["i", "i.saturating_sub(k)", "i.max(k) - k", "i.min(m)", "i.wrapping_sub(k)", "i * w", "i * w + i.min(k)", "if i < k { 0 } else { i - 1 }"]),
    ('>', &["i + 1", "(i + k + 1).min(n)", "i.max(m)", "i + w", "i.wrapping_add(k)", "i * w + m", "i * w + i", "if i < l { i + k } else { n }", "if i + k < n { i + w } else { n }", "if i.wrapping_sub(k) < m { i + 1 } else { i }"]),
    // Loops that count by hand, and scalars with closed forms.
    ('W', &[
        "let mut i = @Z; while @T { @M @J }", "let mut i = @Z; while @T { @J @M }",
        "let mut i = @Z; loop { if !(@T) { break; } @M @J }", "let mut i = @Z; loop { @M @J if !(@T) { break; } }",
        "let mut i = @Z; loop { @M if !(@T) { break; } @J }", "let mut i = @Z; while @T && @T { @M @J } l = i;",
        "let mut i = @Z; while @T && @C { @M @J }", "let mut i = @Z; while @T { @J if @C { continue; } @M }",
        "let mut i = @Z; while @T { if @C { return (s, t, i, l, f); } @M @J }",
        "let mut i = @Z; s = loop { if !(@T) { break t; } @M @J };",
        "let mut i = n; while i @R @Z { @M i -= @Y; }", "let mut i = n; while i != @Z { i -= @Y; @M }",
        "let mut i = n; while i < w { @M i = i.wrapping_sub(1); }",
        "let mut e = n; while let Some(i) = e.checked_sub(@Y) { @M e = i; } l = e;",
        "let mut i = @Z; while !f { @M @J f = !(@T); }", "let mut i = @Z; f = @T; while f { @M @J if !(@T) { f = false; } }",
        "for y in 0..m { let (mut i, mut go) = (y, y < k); while go { b[y] += x[i]; @J go = @T; } }",
        "let mut i = @Z; while i @R l { a.swap(i, l); @J l -= @Y; }",
        "while s @R t { let i = s as usize; b[i] = 1; s += @Y as i32; }",
        "while t @R s { let i = s as usize; b[i] += 1; s -= @Y as i32; }",
        "let mut c = (250 + k) as u8; while c @R (250 + m) as u8 { b[c as usize % 9] += 1; c += @Y as u8; }",
        "let mut c = k as u8; while c @R m as u8 { b[c as usize % 9] += 1; c -= @Y as u8; }",
        "let mut c = s as i8; while (c as usize) < n { b[c as usize] += 1; c += 1; }",
        "let mut items = x[k..].iter(); for i in 1..n { if let Some(e) = items.next() { a[i] = *e; } @M }",
        "let mut items = b.iter_mut().skip(k); let mut i = 0; while let Some(e) = items.next() { *e += @E; i += 1; }",
        "for i in 1..n { @O }", "for i in 1..n { @O @S }", "for i in 0..n { @O @O }", "k = 0; l = 0; for i in 0..n { @O }",
        "for i in 1..n { for j in 0..m { @O } }", "for i in 1..n { for j in 0..i { @O } }",
        "for i in 1..n { for j in i + 1..n { @O } }", "for i in 1..n { let mut k = 0; for j in 0..m { @O } }",
        "for y in 0..m { let mut i = @Z; while @T { a[y * w + i] = @E; @J } b[y] = i as i32; }",
        "for y in 0..m { let mut i = y; while @T && @C { @J } b[y] = i as i32; }",
        "for y in 0..m { let mut i = y; loop { s += @E; @J if !(@T) { break; } } b[y] = i as i32; }",
        "for y in 0..m { k = y; while k < x[y] as usize { b[y] += x[k]; k += @Y; } }",
        "let mut y = 0; while y < m { let mut i = @Z; while @T { a[y * w + i] = @E; @J } y += 1; }",
        "let mut c = s; for i in 0..n { if @C { c += 1; a[c as usize] = x[i]; } }",
    ]),
    ('b', &[
        "for c in 0..@c { for i in @r { @m } }", "for c in 0..@c { for i in @r { @m } }",
        "for c in (@Z..n).step_by(4) { for i in c..(c + 4).min(@e) { @m } }",
        "for c in (@Z..n).step_by(4) { let end = n.min(c + 4); for (j, v) in x[c..end].iter().enumerate() { let i = c + j; s += v; @m } }",
        "for c in 0..@c { for j in 0..4 { let i = c * 4 + j + @Z; if i @R @e { @m } } }",
        "for c in 0..@c { for j in 0..4 { let i = c * 4 + j; if i >= @e { continue; } @m } }",
        "for c in 0..@c { for j in 0..(@e - c * 4).min(4) { let i = c * 4 + j; @m } }",
        "for (c, part) in x[k..].chunks(4).enumerate() { for (j, v) in part.iter().enumerate() { let i = c * 4 + j; s += v; @m } }",
        "for y in 0..m { for c in 0..@c { for i in @r { a[y * w + i] += @E; } } k += w; }",
    ]),
    ('c', &["n.div_ceil(4)", "n.div_ceil(4)", "n / 4 + 1", "n / 4", "m", "=n.div_ceil(4) - 1"]),
    ('r', &[
        "c * 4..(c * 4 + 4).min(@e)", "c * 4 + k..(c * 4 + k + 4).min(@e)", "c * 4..=((c + 1) * 4).min(@e) - 1",
        "c * 4..(c * 4 + 3).min(@e)", "c * 3..(c * 3 + 4).min(@e)", "c * 4..(c * 4 + 4).min(@e).min(l)",
    ]),
    ('e', &["n", "n", "n - 1", "n + k", "w"]),
    ('m', &["a[i] = @E;", "s += @E;", "@M", "@M", "a[i] = c as i32;", "a[i - c] += 1;", "a[i % 4] += 1;", "if @C { break; } @M"]),
    ('T', &["i < n", "i < n", "i <= n", "n > i", "i != n", "i + 1 < n", "2 * i < w + m", "i < a.len() / m", "i * i < n"]),
    ('J', &["i += 1;", "i += 1;", "i += @Y;", "i = i + 2;", "if @C { i += 1; } else { i = 1 + i; }"]),
    ('Y', &["1", "2", "3", "w"]),
    ('Z', &["0", "1", "k"]),
    ('M', &["a[i] = @E;", "a[i] += 1;", "b[i / 2] = @E;", "s += @E;", "@S", "@O"]),
    ('O', &[
        "a[k] = x[i]; k += @Y;", "b[i] += x[k]; k = (k + @Y) % m;", "b[i] += x[k]; k = (k + 3) & w;",
        "b[i] += x[k]; k += @Y; if k @R m { k = @Z; }", "b[i] += x[k]; k += 1; if k == m { k = 0; }",
        "b[i] += x[k]; k += @Y; if k >= m { k -= m; }", "b[i] += x[k]; k = if k == 0 { m } else { k - 1 };",
        "b[i] += x[l] + k as i32; k += 1; if k == m { k = 0; l += 1; }",
        "b[i] += x[l]; k = (k + 1) % m; if k == 0 { l += 2; } else { l += 1; }",
        "b[i] += s + t; t -= 1; if t == 0 { t = 3; s = -s; }", "b[i] += s; s += t; t += 2;",
        "b[i] += k as i32; k += i;", "b[i] += s; (s, t) = (t, s);", "if f { b[i] += 1; } f = !f;", "b[i] += s; s = t - s;",
        "b[i] += s; s = @E; if @C { continue; } s = 5;", "b[i] += s; if @C { s = @E; continue; } s = x[i];",
        "if @C { break; } a[k] = 1; k += 2;", "if @C { s = x[i]; } b[i] = s;", "l = i + 1; if l == n { l = 0; } b[l] = x[i];",
    ]),
    // Sorts.
    ('?', &[
        "a.sort();", "a[k..n].sort_unstable_by_key(|&v| @a);", "a[..n].sort_by_key(|&v| @a);", "b[1..].sort_by_key(|&v| (@a, std::cmp::Reverse(@a)));",
        "a.sort_by(|u, v| (v / 2).cmp(&(u / 2)).then(x[*u as usize].cmp(&x[*v as usize])));",
        "a.sort_by(|u, v| (*u as f32 - 3.0).partial_cmp(&(*v as f32 - 3.0)).unwrap().reverse());",
    ]),
    ('a', &["v", "v - s", "v > t", "x[v as usize]", "i64::from(v) << 31", "9 / v", "v as i8", "stir(v)"]),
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

pub fn expand(runner: &mut TestRunner, grammar: &[(char, &[&str])], text: &str) -> String {
    let mut pieces = text.split('@');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (_, forms) = grammar.iter().find(|(name, _)| piece.starts_with(*name)).unwrap();
        let form = forms[below(runner, forms.len())];
        text + &expand(runner, grammar, form) + &piece[1..]
    })
}

fn source(runner: &mut TestRunner, start: &str) -> String {
    format!(
        "fn stir(mut v: i32) -> i32 {{ for _ in 0..3 {{ v = (v ^ 5) / 2; }} v }}
        fn f(x: &[i32], a: &mut [i32], b: &mut [i32], n: usize, m: usize, w: usize,
            mut s: i32, mut t: i32, mut k: usize, mut l: usize, mut f: bool) -> (i32, i32, usize, usize, bool) {{
            {}
            (s, t, k, l, f)
        }}",
        expand(runner, GRAMMAR, start)
    )
}

/// For each kind of rewrite, how many runs with it gave an answer.
fn answers_by_rewrite(start: &str, count: u64) -> BTreeMap<String, u64> {
    let count = std::env::var("ACCEL_FUZZ_CASES").map_or(count, |text| text.parse().unwrap());
    let (runner, mut answers) = (&mut TestRunner::deterministic(), BTreeMap::new());
    for (seed, overflow) in (0..count).zip(OVERFLOWS.into_iter().cycle()) {
        let text = &source(runner, start);
        let coverage = interpret(Source { text, overflow }, seed, LAUNCHES);
        for rewrite in coverage.unwrap_or_else(|failure| panic!("{failure}\nin {text}")).rewrites {
            let kind: String =
                format!("{rewrite:?}").chars().take_while(char::is_ascii_alphabetic).collect();
            *answers.entry(kind).or_default() += 1;
        }
    }
    answers
}

#[test]
fn a_rewritten_loop_gives_the_answer_in_order_or_gives_up_cleanly() {
    let mut answers = answers_by_rewrite("@L", NESTS);
    // They have a test of their own.
    answers.retain(|name, _| !["Buckets", "Scratch", "Stream"].contains(&&**name));
    assert!(answers.len() == 22 && answers.values().all(|&count| count >= 20), "{answers:?}");
}

#[test]
fn rounds_agree_only_on_the_answer_in_order() {
    let answers = answers_by_rewrite("@g", GRAPHS);
    assert!(answers["Speculation"] >= GRAPHS / 2, "{answers:?}");
}

#[test]
fn a_bucket_is_found_as_it_would_be_in_order() {
    let answers = answers_by_rewrite("@[", BUCKETS);
    assert!(answers["Buckets"] >= BUCKETS / 3, "{answers:?}");
}

#[test]
fn a_table_goes_by_diagonals_only_where_no_cell_meets_a_later_column() {
    let answers = answers_by_rewrite("@:", TABLES);
    assert!(answers["Skewing"] >= TABLES / 6, "{answers:?}");
}

#[test]
fn the_steps_of_a_sweep_overlap_only_where_each_cell_sees_what_it_would_in_order() {
    let cells = [
        "a[i * w + j] = a[@G] / 2 + (a[(i - 1) * w + j] ^ a[i * w + j - 1] ^ a[@G]) + y as i32;",
        "a[i * w + j] = a[@G] ^ a[@G] ^ a[i * w + j - 1] ^ a[(i - 1) * w + j + @D]; @N",
        "b[0] = a[@G] ^ a[i * w + j - 1]; b[@D] = a[(i - 1) * w + j]; a[i * w + j] = b[0] / 2 + b[1];",
    ];
    for cell in cells {
        let nest =
            format!("for y in 0..l {{ for i in 1..k + 3 {{ for j in 1..m {{ {cell} }} }} }}");
        let answers = answers_by_rewrite(&nest, SWEEPS / 3);
        assert!(answers["Skewing"] >= SWEEPS / 30, "{answers:?}");
    }
}

#[test]
fn a_nest_is_split_only_where_that_keeps_what_it_does() {
    let answers = answers_by_rewrite("@(", PASSES);
    assert!(answers["Distribution"] >= PASSES / 8, "{answers:?}");
}

#[test]
fn scratch_is_copied_and_planes_are_spread_only_where_nothing_is_carried() {
    let answers = answers_by_rewrite("@`", SCRATCH);
    for rewrite in ["Scratch", "Spreading"] {
        assert!(answers[rewrite] >= SCRATCH / 10, "{answers:?}");
    }
}

#[test]
fn a_sort_gives_the_one_order_that_its_keys_allow() {
    let answers = answers_by_rewrite("@?", SORTS);
    assert!(answers["Sort"] >= SORTS, "{answers:?}");
}

/// For each pass, how many runs after it gave an answer.
fn answers_by_pass(start: &str, count: u64) -> BTreeMap<&'static str, u64> {
    let count = std::env::var("ACCEL_FUZZ_CASES").map_or(count, |text| text.parse().unwrap());
    let (runner, mut answers) = (&mut TestRunner::deterministic(), BTreeMap::new());
    for (seed, overflow) in (0..count).zip(OVERFLOWS.into_iter().cycle()) {
        let text = &source(runner, start);
        let coverage = interpret(Source { text, overflow }, seed, LAUNCHES).map(|it| it.passes);
        for (pass, runs) in coverage.unwrap_or_else(|failure| panic!("{failure}\nin {text}")) {
            *answers.entry(pass).or_default() += runs.0;
        }
    }
    answers
}

#[test]
fn the_canonical_passes_keep_what_a_loop_does() {
    let answers = answers_by_pass("@W", SPELLINGS);
    for pass in ["counted loops", "branches", "closed forms"] {
        assert!(answers[pass] >= SPELLINGS / 5, "{answers:?}");
    }
}

#[test]
fn blocks_are_joined_only_where_that_keeps_what_they_do() {
    let answers = answers_by_pass("@b", BLOCKS);
    assert!(answers["blocks"] >= BLOCKS / 4, "{answers:?}");
}

#[test]
fn rows_colours_and_blocks_are_spread_only_where_they_are_apart() {
    let answers = answers_by_pass("@d", SCATTERS);
    for pass in ["steps", "few owners", "expand"] {
        assert!(answers[pass] >= SCATTERS / 40, "{answers:?}");
    }
}

#[test]
fn a_launch_proves_of_a_slice_only_what_holds_in_each_iteration() {
    let answers = answers_by_pass(
        "for i in 0..n { let row = &x[@<..@>]; b[i] = row.iter().fold(row.len() as i32, |s, e| s ^ e); }",
        SLICES,
    );
    assert!(answers["version"] > SLICES / 2, "{answers:?}");
    let answers = answers_by_pass("for i in 0..n { @{ }", SLICES);
    assert!(answers["version"] > SLICES / 4, "{answers:?}");
}
