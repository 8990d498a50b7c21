//! Iterator chains, closures, slices and outputs.

crate::same_everywhere! {
    sums folds filters extremes extremes_by_comparison for_each collects pushes extends chunks adapters
    inner_chains sub_slices fills arrays closures named_chains gets rayon_chains host_operands rows
    question_marks by_value halves from_the_end text lookups medians wrapping
}

#[accel::kernels(strict)]
mod cases {
    use crate::{floats, ints};
    use rayon::prelude::*;
    use std::fmt::Debug;
    use std::num::Wrapping;

    pub fn sums() -> impl Debug {
        let (a, b) = (floats(3001, 1), floats(3001, 2));
        let dot: f32 = a.iter().zip(&b).map(|(x, y)| x * y).sum();
        let product = a.iter().map(|&x| if x == 7.0 { -1.0 } else { 1.0 }).product::<f64>();
        (dot, product, 1.0 + a.iter().sum::<f32>().sqrt(), (1..=500u64).sum::<u64>())
    }

    pub fn folds() -> impl Debug {
        let a = ints(5000, 1);
        let (low, high) = a.iter().fold((i32::MAX, i32::MIN), |(l, h), &x| (l.min(x), h.max(x)));
        (
            low,
            high,
            floats(999, 2).into_iter().fold(f32::MIN, f32::max),
            a.iter().fold(a[3], |all, x| all ^ x),
        )
    }

    pub fn halves() -> impl Debug {
        let a = ints(5000, 1);
        let (low, high): (Vec<i32>, Vec<i32>) = a.iter().partition(|&&x| x < 300);
        let (sums, signs): (Vec<_>, Vec<_>) = a.iter().map(|&x| (x + 1, x > 500)).unzip();
        (low, high, sums, signs)
    }

    #[expect(clippy::double_ended_iterator_last, reason = "the call is the subject")]
    pub fn from_the_end() -> impl Debug {
        let a = ints(5000, 1);
        (
            a.iter().rposition(|&x| x < 9),
            a.iter().find_map(|&x| (x > 990).then_some(x * 2)),
            a.iter().map(|x| x * 3).filter(|x| x % 7 == 0).last(),
        )
    }

    pub fn text() -> impl Debug {
        let (line, key): (String, &str) = ("naïve text ".repeat(300), "clé");
        let hidden: Vec<u8> =
            line.bytes().zip(key.as_bytes().iter().cycle()).map(|(b, k)| b ^ k).collect();
        (hidden, line.bytes().filter(u8::is_ascii_whitespace).count())
    }

    pub fn lookups() -> impl Debug {
        let (queries, unsorted) = (ints(3000, 1), ints(777, 2));
        let mut keys = unsorted.clone();
        keys.sort_unstable();
        let search = |q: &i32| {
            (keys.binary_search(q), keys.partition_point(|k| k < q), unsorted.binary_search(q))
        };
        queries.iter().map(search).collect::<Vec<_>>()
    }

    pub fn medians() -> impl Debug {
        let (a, b) = (ints(999, 1), floats(999, 2));
        let median = |i: usize| {
            let (mut window, mut other) =
                ([a[i], a[i + 1], a[i + 2], a[i + 3], a[i + 4]], [b[i], b[i + 1], b[i + 2]]);
            window.sort_unstable();
            other.sort_by(|x, y| y.partial_cmp(x).unwrap());
            (window[2], other)
        };
        (0..995).map(median).collect::<Vec<_>>()
    }

    pub fn wrapping() -> impl Debug {
        let mut states: Vec<_> = (0..999).map(Wrapping::<u32>).collect();
        for state in &mut states {
            *state = *state * Wrapping(1_664_525) - Wrapping(u32::MAX / 3);
            *state ^= *state >> 39;
        }
        states
    }

    pub fn filters() -> impl Debug {
        let a = ints(5000, 1);
        let even = a.iter().filter(|&&x| x % 2 == 0).count();
        let fitting: u32 = a.iter().filter_map(|&x| u8::try_from(x).ok()).map(u32::from).sum();
        let pairs: i64 =
            (0..90).flat_map(|i| (0..i).map(move |j| i * j)).filter(|x| x % 3 > 0).sum();
        (even, fitting, pairs)
    }

    pub fn extremes() -> impl Debug {
        let a = ints(70_001, 1);
        let first = a.iter().enumerate().min_by_key(|&(_, &x)| x % 100).map(|(i, _)| i);
        let last = a.iter().copied().enumerate().max_by_key(|pair| pair.1 / 10);
        let none = a.iter().filter(|&&x| x < 0).max().copied();
        (first, last, none, a.iter().min().copied(), a.iter().map(|x| x - 7).max())
    }

    pub fn extremes_by_comparison() -> impl Debug {
        let a = floats(9000, 1);
        let best = (0..a.len()).max_by(|&i, &j| a[i].total_cmp(&a[j]));
        let reversed = a.iter().enumerate().min_by(|(_, x), (_, y)| y.partial_cmp(x).unwrap());
        (best, reversed.map(|(i, &x)| (i, x)), a.iter().copied().min_by(f32::total_cmp))
    }

    pub fn for_each() -> impl Debug {
        let (mut a, mut total) = (ints(3000, 1), 0);
        a.iter_mut().enumerate().for_each(|(i, x)| *x += i as i32);
        a.iter().for_each(|x| total += x);
        (a, total)
    }

    pub fn collects() -> impl Debug {
        let a = ints(3000, 1);
        let halves: Vec<f32> = a.iter().map(|&x| x as f32 / 2.0).collect();
        let doubled = a.iter().flat_map(|&x| [x, -x]).collect::<Vec<_>>();
        let tagged: Vec<(u8, bool)> = a.iter().rev().map(|&x| (x as u8, x > 500)).collect();
        let grid: Vec<usize> = (0..31).flat_map(|y| (0..17).map(move |x| x * y)).collect();
        (halves, doubled, tagged, grid)
    }

    pub fn pushes() -> impl Debug {
        let (a, mut out, mut signs) = (ints(40, 1), vec![7], Vec::new());
        for &x in &a {
            out.push(x);
            for k in 0..a.len() / 3 {
                out.push(x + k as i32);
            }
            if x > 500 { signs.push(1i8) } else { signs.push(-1) }
        }
        (out, signs)
    }

    pub fn extends() -> impl Debug {
        let (a, mut out) = (ints(2000, 1), ints(3, 2));
        out.extend(a.iter().map(|x| x * 2));
        out.extend_from_slice(&a[5..900]);
        out
    }

    pub fn chunks() -> impl Debug {
        let (mut a, b) = (ints(3001, 1), ints(3001, 2));
        for (y, row) in a.chunks_mut(70).enumerate() {
            for (x, cell) in row.iter_mut().enumerate() {
                *cell += (x * y) as i32;
            }
        }
        let slopes: Vec<i32> = b.windows(3).map(|w| w[2] - w[0]).collect();
        let sums: Vec<i32> = b.chunks(7).map(|chunk| chunk.iter().sum()).collect();
        for pair in a.chunks_exact_mut(2) {
            pair.swap(0, 1);
        }
        (a, slopes, sums)
    }

    pub fn adapters() -> impl Debug {
        let a = ints(3000, 1);
        let picked: Vec<i32> = a.iter().rev().skip(3).step_by(7).take(99).copied().collect();
        let paired: Vec<_> = std::iter::zip(a.iter().cloned().step_by(2), 5u16..).skip(1).collect();
        (picked, paired)
    }

    pub fn inner_chains() -> impl Debug {
        let a = ints(1200, 1);
        let each = |row: &[i32]| {
            let late: i32 = row.iter().filter(|&&x| x > 300).skip(1).take(4).sum();
            let run = row.iter().chain(&row[..2]).take_while(|&&x| x > 50).count();
            let place = row.iter().position(|&x| x > 900).unwrap_or(99);
            let top = row.iter().max_by_key(|&&x| x % 10).map_or(0, |x| *x);
            (
                late,
                run,
                place,
                top,
                row.iter().any(|&x| x < 20),
                row.iter().copied().reduce(|a, b| a - b),
            )
        };
        a.chunks(12).map(each).collect::<Vec<_>>()
    }

    pub fn sub_slices() -> impl Debug {
        let mut a = ints(3000, 1);
        let (front, back) = a.split_at_mut(1000);
        for (x, y) in front[10..].iter_mut().zip(&back[..500]) {
            *x -= y;
        }
        for block in a.chunks_exact_mut(8) {
            let (low, high) = block.split_at_mut(4);
            low.copy_from_slice(high);
            high[1..].fill(0);
        }
        a
    }

    pub fn fills() -> impl Debug {
        let (mut a, b) = (ints(3000, 1), ints(3000, 2));
        a.fill(3);
        a[100..600].copy_from_slice(&b[..500]);
        a
    }

    pub fn arrays() -> impl Debug {
        let mut out = vec![[0u8; 4]; 500];
        for (i, bytes) in out.iter_mut().enumerate() {
            let powers: [usize; 4] = std::array::from_fn(|k| i << k);
            let word = u32::from_be_bytes(powers.map(|p| p as u8));
            *bytes = word.wrapping_mul(77).to_le_bytes();
        }
        out
    }

    pub fn closures() -> impl Debug {
        let (a, mut out, scale) = (ints(900, 1), vec![0; 900], 3);
        let at = |i: usize| a[i % a.len()] * scale;
        for i in 0..out.len() {
            let mut calls = 0;
            let mut counted = |k| {
                calls += 1;
                at(k)
            };
            out[i] = counted(i) + counted(i + 1) + calls;
        }
        out
    }

    pub fn named_chains() -> impl Debug {
        let (mut a, b) = (ints(900, 1), ints(900, 2));
        let targets = a.iter_mut().skip(1);
        let sources = b.iter().rev();
        for (x, y) in targets.zip(sources) {
            *x ^= y;
        }
        a
    }

    pub fn gets() -> impl Debug {
        let (a, mut out) = (ints(900, 1), vec![0; 1000]);
        for i in 0..out.len() {
            out[i] =
                a.get(i + 1).copied().unwrap_or(-1) + a.get(i..i + 2).map_or(0, |pair| pair[1]);
            // SAFETY: half of any index of `out` is one of `a`.
            out[i] += unsafe { *a.get_unchecked(i / 2) } + a.last().unwrap();
        }
        out
    }

    pub fn rayon_chains() -> impl Debug {
        let mut a = ints(3000, 1);
        a.par_chunks_mut(30).for_each(|row| row.reverse());
        let top = a.par_iter().copied().reduce(|| 0, i32::max);
        let squares: Vec<u64> = (0..999u64).into_par_iter().map(|i| i * i).collect();
        (a, top, squares)
    }

    pub fn host_operands() -> impl Debug {
        let mut counts = ints(3, 1);
        let part: i32 = ints(2000, 2).iter().take(counts.pop().unwrap() as usize).sum();
        (part, counts)
    }

    pub fn rows() -> impl Debug {
        let table: Vec<Vec<usize>> = (0..40).map(|y| (0..30).map(|x| x * y).collect()).collect();
        let blank: Vec<Vec<f32>> = (0..20).map(|y| vec![y as f32; 3]).collect();
        (table, blank)
    }

    fn step(x: i32) -> Option<i32> {
        x.checked_mul(3_000_000)?.checked_add(5)
    }

    pub fn question_marks() -> impl Debug {
        let out: Vec<Option<i32>> = ints(900, 1).iter().map(|&x| step(x)).collect();
        out
    }

    pub fn by_value() -> impl Debug {
        let (mut a, b) = (ints(900, 1), ints(900, 2));
        for (x, y) in a.iter_mut().zip(b) {
            *x += y;
        }
        a
    }
}
