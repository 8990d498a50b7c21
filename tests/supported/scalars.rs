//! Scalars that are declared above a loop, or that an iteration leaves to the next.

use crate::limits::same;

crate::same_everywhere! { temporaries wheels previous_values latest_values narrow_cursors comparators }

#[test]
fn a_temporary_that_is_used_again_keeps_its_last_value() {
    #[accel::kernels(strict)]
    fn run(a: &mut [i32], rounds: usize) -> i32 {
        let (mut last, mut seen) = (-1, 0);
        #[accel(seq)]
        for round in 0..rounds {
            if round == 1 {
                last = 0;
            }
            seen += last;
            for x in a.iter_mut() {
                last = *x + 1;
                *x = last;
            }
        }
        seen
    }
    assert_eq!(same(|| run(&mut [5; 100], 3)), Ok(-1 + 7));
    assert_eq!(same(|| run(&mut [], 3)), Ok(-1));
}

#[test]
fn a_wheel_that_starts_off_its_track() {
    #[accel::kernels(strict)]
    fn turn(a: &mut [usize], mut at: usize, period: usize) -> (usize, usize) {
        let mut other = at;
        for x in a.iter_mut() {
            *x = at + other;
            at = (at + 1) % period;
            other += 1;
            if other == period {
                other = 0;
            }
        }
        (at, other)
    }
    assert_eq!(same(|| turn(&mut [0; 100], 2, 7)), Ok((4, 4)));
    assert_eq!(same(|| turn(&mut [0; 100], 9, 7)), Ok((4, 109)));
    assert_eq!(same(|| turn(&mut [], 9, 0)), Ok((9, 9)));
    assert!(same(|| turn(&mut [0; 100], 0, 0)).is_err());
}

#[test]
fn a_quotient_is_reordered_only_within_range() {
    #[accel::kernels(strict)]
    fn discount(rates: &[f32]) -> f32 {
        let mut worth = 3.0;
        for rate in rates {
            worth /= rate;
        }
        worth
    }
    let rates = |first: f32, last: f32| [[first; 8], [1.0; 8], [last; 8]].concat();
    let exact = crate::support::same_on_all_targets(&["discount"], || discount(&rates(2.0, 0.25)));
    assert_eq!(exact, 768.0);
    assert_eq!(same(|| discount(&rates(1e-9, 1e9))), Ok(f32::INFINITY));
    assert_eq!(same(|| discount(&rates(1e9, 1e-9))), Ok(0.0));
}

#[accel::kernels(strict)]
mod cases {
    use crate::{floats, ints};
    use std::fmt::Debug;

    pub fn temporaries() -> impl Debug {
        let (a, mut out) = (ints(1200, 1), vec![0; 1200]);
        let (mut row, mut twice);
        for y in 0..30 {
            row = y * 40;
            for x in 0..40 {
                twice = 2 * a[row + x];
                out[row + x] = twice;
            }
        }
        for i in 0..900 {
            twice = a[i] + a[i];
            out[i] *= twice;
        }
        out
    }

    pub fn wheels() -> impl Debug {
        let (key, mut out) = (ints(17, 1), vec![0; 2000]);
        let (mut at, mut row, mut column, mut sign, mut triangle) = (0, 0, 0, 1, 0);
        for (i, x) in out.iter_mut().enumerate() {
            *x = sign * key[at] + 50 * row + column + triangle;
            at = (at + 3) % key.len();
            column += 1;
            if column == 45 {
                (row, column, sign) = (row + 1, 0, -sign);
            }
            triangle += i as i32;
        }
        (out, at, row, column, sign, triangle)
    }

    pub fn previous_values() -> impl Debug {
        let (a, mut out, mut fee) = (ints(900, 1), vec![0; 900], 3);
        for i in 0..a.len() {
            out[i] += fee;
            fee = a[i];
            if a[i] % 4 == 2 {
                continue;
            }
            fee = 50;
        }
        (out, fee)
    }

    pub fn latest_values() -> impl Debug {
        let (a, mut out, mut last) = (ints(5000, 1), vec![0; 5000], -1);
        for i in 2..a.len() {
            if a[i] > 990 {
                last = a[i] + a[i - 2];
            }
            out[i] = last;
        }
        (out, last)
    }

    pub fn narrow_cursors() -> impl Debug {
        let (a, mut out, mut k) = (ints(1200, 1), vec![0; 1200], -1i32);
        for y in 0..30 {
            for x in 0..a.len() / 30 {
                if a[y * 40 + x] > 500 {
                    k += 1;
                    out[k as usize] = x;
                }
            }
        }
        (out, k)
    }

    pub fn comparators() -> impl Debug {
        let a = floats(900, 1);
        let by_size = |x: &f32, y: &f32| (x - 9.0).abs().total_cmp(&(y - 9.0).abs());
        let is_high = |(i, &x)| x > 20.0f32 && i > 7usize;
        let loudest = (0..a.len()).max_by(|&i, &j| f32::total_cmp(&a[i], &a[j]));
        (loudest, a.iter().copied().min_by(by_size), a.iter().enumerate().position(is_high))
    }
}
