//! Variables that say "not yet", and those that hold something of the iteration before.

use crate::support::same_on_all_targets;
use crate::{LENGTHS, falls_back, noise};

#[test]
fn reduce_starts_from_the_first_item() {
    #[accel::kernels(strict)]
    fn reduced(x: &[f32]) -> [Option<(usize, f32)>; 2] {
        let most = x.iter().copied().enumerate().reduce(|a, b| if a.1 >= b.1 { a } else { b });
        let few = x.iter().filter(|&&x| x > 97.0).map(|&x| (1, x));
        let rare = few.reduce(|a, b| (a.0 + b.0, a.1.min(b.1)));
        [most, rare]
    }
    for length in LENGTHS {
        let x = noise(length, 1, |v| (v % 100) as f32);
        same_on_all_targets(&["reduced"], || reduced(&x));
    }
    let (mut x, bits) =
        (vec![1.0; 999], |found: Option<(usize, f32)>| found.map(|(i, x)| (i, x.to_bits())));
    x[500] = f32::NAN;
    assert_eq!(falls_back("reduced", || reduced(&x).map(bits)).unwrap()[0], bits(Some((501, 1.0))));
}

#[test]
fn the_best_so_far_may_be_an_option() {
    #[accel::kernels(strict)]
    fn nearest(x: &[i32], above: i32, best: &mut Option<(usize, i32)>) {
        for (i, &v) in x.iter().enumerate() {
            if v > above && best.is_none_or(|(_, old)| v < old) {
                *best = Some((i, v));
            }
        }
    }
    let x = noise(20_011, 2, |v| (v % 5000) as i32);
    for (above, start) in
        [(-1, None), (4990, None), (5000, None), (9, Some((7, 10))), (9, Some((7, 11)))]
    {
        same_on_all_targets(&["nearest"], || {
            let mut best = start;
            nearest(&x, above, &mut best);
            best
        });
    }
}

#[test]
fn a_hit_may_be_kept_in_an_option_or_an_enum() {
    #[derive(Debug, PartialEq)]
    enum Seen {
        Nothing,
        Low(usize),
        High { value: u32 },
    }
    #[accel::kernels(strict)]
    fn hits(x: &[u32], limit: u32) -> (Option<usize>, Seen) {
        let (mut first, mut last) = (None, Seen::Nothing);
        for i in 0..x.len() {
            if x[i] < limit {
                first = Some(i);
                break;
            }
        }
        for i in 0..x.len() {
            if x[i] < limit {
                last = Seen::Low(i);
            } else if x[i] > !limit {
                last = Seen::High { value: x[i] };
            }
        }
        (first, last)
    }
    for (seed, limit) in [(1, 0), (1, 1 << 24), (2, 1 << 24), (3, 1 << 24), (4, 1 << 24)] {
        let x = noise(5003, seed, |v| v);
        same_on_all_targets(&["hits"], || hits(&x, limit));
    }
}

#[test]
fn the_first_iteration_may_differ() {
    #[accel::kernels(strict)]
    fn largest(x: &[i32]) -> (i32, usize) {
        let (mut most, mut at) = (0, 0);
        for (i, &v) in x.iter().enumerate() {
            if i == 0 || v > most {
                (most, at) = (v, i);
            }
        }
        (most, at)
    }
    for length in LENGTHS {
        let x = noise(length, 3, |v| -1 - (v % 999) as i32);
        same_on_all_targets(&["largest"], || largest(&x));
    }
}

#[test]
fn each_iteration_works_out_what_the_one_before_left() {
    #[accel::kernels(strict)]
    fn steps(x: &[i32]) -> (Vec<i32>, [i32; 4]) {
        let (mut out, mut previous, mut sign, mut run, mut runs) = (Vec::new(), 5, 1, 0, 0);
        for &v in x {
            out.push(sign * (v - previous));
            previous = v;
            sign = -sign;
            if v != run {
                runs += 1;
                run = v;
            }
        }
        (out, [previous, sign, run, runs])
    }
    for length in LENGTHS {
        let x = noise(length, 4, |v| (v % 3) as i32);
        same_on_all_targets(&["steps"], || steps(&x));
    }
}
