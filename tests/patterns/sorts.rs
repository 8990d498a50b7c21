//! Sorts between kernels, which must give just what `std` does.

use crate::support::{observe, same_on_all_targets};
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};
use accel::Target;
use std::cmp::{Ordering, Reverse};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_late: bool,
    score: i64,
    tags: [u8; 2],
}

#[test]
fn keys_of_several_words_sort_stably() {
    #[accel::kernels(strict)]
    fn sort(entries: &mut [Entry], from: usize) {
        entries.sort_unstable();
        entries[from..].sort_by_key(|it| (Reverse(it.tags[1] % 3), it.score as i16 >> 12));
    }
    for length in [1, 2, 65, 5003] {
        let entry = |v: u32| Entry {
            is_late: v & 16 == 0,
            score: i64::from(v as i32 >> 20) << (v % 40),
            tags: [v as u8, (v >> 8) as u8],
        };
        let entries = noise(length, 1, entry);
        same_on_all_targets(&["sort"], || on_copy(&entries, |it| sort(it, length / 3)));
        same_wherever_it_runs(|| on_copy(&entries, |it| sort(it, length)));
    }
    falls_back("sort", || {
        on_copy(&[Entry { is_late: true, score: 0, tags: [0; 2] }], |it| sort(it, 2))
    })
    .unwrap_err();
}

#[test]
fn floats_have_the_order_of_their_comparison_and_ties_keep_an_unstable_sort_as_written() {
    #[accel::kernels(strict)]
    fn descending(order: &mut [u32], key: &[f32]) {
        order.sort_by(|&a, &b| {
            key[b as usize]
                .partial_cmp(&key[a as usize])
                .unwrap()
                .then_with(|| (a % 2).cmp(&(b % 2)))
        });
    }
    #[accel::kernels(strict)]
    fn unstable(order: &mut [u32], key: &[f32]) {
        order.sort_unstable_by(|a, b| key[*a as usize].total_cmp(&key[*b as usize]));
    }
    let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::MIN_POSITIVE, -1.5];
    let order = Vec::from_iter(0..3000);
    let mut tied = noise(3000, 2, |v| *special.get(v as usize % 9).unwrap_or(&(v as i8).into()));
    same_on_all_targets(&["descending"], || on_copy(&order, |it| descending(it, &tied)));
    falls_back("unstable", || on_copy(&order, |it| unstable(it, &tied))).unwrap();
    falls_back("descending", || on_copy(&order, |it| descending(it, &tied[1..]))).unwrap_err();
    tied[1700] = f32::NAN;
    falls_back("descending", || on_copy(&order, |it| descending(it, &tied))).unwrap_err();

    let mut unlike = Vec::from_iter((0..3000).map(|i| (i * 7 % 3000) as f32 - 900.5));
    unlike[..6].copy_from_slice(&[0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::MIN]);
    same_on_all_targets(&["unstable"], || on_copy(&order, |it| unstable(it, &unlike)));
}

#[test]
fn only_the_best_few_come_back() {
    #[accel::kernels(strict)]
    fn best(values: &[u32], count: usize) -> Vec<u32> {
        let mut scores: Vec<_> = values.iter().map(|value| value ^ 0x5555).collect();
        scores.sort_by(|a, b| b.cmp(a));
        scores.truncate(count);
        scores
    }
    let values = noise(5003, 3, |v| v);
    for count in [0, 10, 6000] {
        same_on_all_targets(&["best"], || best(&values, count));
    }
    let counts = observe(Target::Gpu, || best(&values, 10)).1.of("best");
    assert!(counts.bytes_to_host < 200, "{counts:?}");
}

#[test]
fn other_orders_run_as_written() {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    struct Backwards(u32);
    impl PartialOrd for Backwards {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }
    impl Ord for Backwards {
        fn cmp(&self, other: &Self) -> Ordering {
            other.0.cmp(&self.0)
        }
    }
    #[accel::kernels]
    fn sort(items: &mut [Backwards], pairs: &mut [(u32, Option<u32>)]) -> u32 {
        let mut calls = 0;
        items.sort();
        items[..900].sort_by_key(|it| {
            calls += 1;
            it.0 % 7
        });
        items[..500].sort_by(|a, b| b.cmp(a));
        items[..99].sort_by(|a, b| (a.0 % 5, b.0).cmp(&(b.0 % 5, a.0)));
        pairs.sort_by_key(|it| it.0);
        calls
    }
    let (items, pairs) = (noise(1000, 4, Backwards), noise(1000, 5, |v| (v % 9, v.checked_mul(2))));
    same_wherever_it_runs(|| on_copy(&items, |items| on_copy(&pairs, |pairs| sort(items, pairs))));
}

#[test]
fn strict_lets_a_sort_run_as_written() {
    #[accel::kernels(strict)]
    fn in_order(words: &mut [&str]) {
        words.sort();
    }
    let mut words = ["pear", "fig"];
    in_order(&mut words);
    assert_eq!(words, ["fig", "pear"]);
}
