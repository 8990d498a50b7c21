//! Iterators that are named some statements before their loop, or stepped by hand.

#![allow(clippy::while_let_on_iterator, reason = "the spelling is the subject")]

use crate::limits::same;

crate::same_everywhere! { named_earlier stepped_by_hand closures_that_change_things }

#[test]
fn a_named_chain_panics_and_takes_its_numbers_where_it_stands() {
    #[accel::kernels(strict)]
    fn sums(a: &[i32], first: usize, mut size: usize, other: usize) -> i32 {
        let rows = a[first..].chunks(size);
        size += 1;
        let offset = a[other] + size as i32;
        rows.map(|row| row[0] + offset).sum()
    }
    assert_eq!(same(|| sums(&[1, 2, 3, 4, 5], 1, 2, 0)), Ok(2 + 4 + 2 * 4));
    for (first, size, words) in [(9, 0, "range start"), (1, 0, "chunk size"), (1, 1, "index out")] {
        assert!(same(|| sums(&[1; 5], first, size, 5)).unwrap_err().contains(words));
    }
}

#[test]
fn iterators_that_must_stay_where_they_are() {
    struct Counted<'a>(&'a std::cell::Cell<i32>);
    impl Counted<'_> {
        fn iter(&self) -> std::ops::Range<i32> {
            0..self.0.get()
        }
    }
    #[accel::kernels]
    fn run<'a>(mut a: &'a [i32], b: &'a [i32], count: &Counted) -> [i32; 4] {
        let (mut totals, scale) = ([0; 4], 1);
        let items = a.iter();
        let own = count.iter();
        let scaled = b.iter().map(|x| x * scale);
        let mut rest = b.iter();
        (a, _) = (b, count.0.replace(9));
        let scale = 100;
        totals[0] = items.sum::<i32>() + a[0];
        totals[1] = own.sum();
        totals[2] = scaled.sum::<i32>() + scale;
        for _ in 0..2 {
            totals[3] += rest.next().unwrap();
        }
        totals[3] *= rest.next().unwrap();
        totals
    }
    assert_eq!(same(|| run(&[1, 2], &[3, 4, 5], &Counted(&4.into()))), Ok([6, 6, 112, 35]));
}

#[test]
fn a_stepped_iterator_runs_out() {
    #[accel::kernels(strict)]
    fn charge(prices: &mut [i32], fees: &[i32]) {
        let mut fee = fees.iter();
        for price in prices.iter_mut() {
            *price += fee.next().unwrap();
        }
    }
    assert_eq!(same(|| charge(&mut [], &[])), Ok(()));
    assert!(same(|| charge(&mut [0; 100], &[1; 99])).unwrap_err().contains("`None`"));
}

#[accel::kernels(strict)]
mod cases {
    use crate::ints;
    use std::fmt::Debug;

    pub fn named_earlier() -> impl Debug {
        let (a, mut out) = (ints(900, 1), vec![0; 500]);
        let pairs = a.chunks_exact(2);
        let gain = a[0] + 1;
        let targets = out[3..].iter_mut();
        let both = targets.zip(pairs);
        for (to, pair) in both {
            *to = i32::max(pair[0], pair[1]) * gain;
        }
        out
    }

    pub fn closures_that_change_things() -> impl Debug {
        let (a, mut out, mut total) = (ints(900, 1), vec![0; 900], 0);
        let mut visit = |y: usize| {
            for x in 0..30 {
                out[y * 30 + x] = a[x * 30 + y];
                total += a[x];
            }
        };
        for y in 0..30 {
            visit(y);
        }
        let mut items = a.iter().rev();
        out.iter_mut().for_each(|x| *x -= items.next().unwrap());
        (out, total)
    }

    pub fn stepped_by_hand() -> impl Debug {
        let (a, mut out) = (ints(900, 1), vec![0; 500]);
        let mut sources = a.iter().map(|x| x * 2);
        let mut targets = out.iter_mut().rev();
        while let (Some(to), Some(from)) = (targets.next(), sources.next()) {
            *to = from - sources.next().unwrap_or(0);
        }
        let spread = |row: &[i32]| {
            let mut items = row.iter();
            let first = items.next().unwrap();
            items.map(|x| x - first).sum::<i32>()
        };
        (out, a.chunks(7).map(spread).collect::<Vec<_>>())
    }
}
