//! Loops that are left early.

use crate::support::same_on_all_targets;
use crate::{falls_back, noise, on_copy, same_wherever_it_runs};

#[test]
fn the_adapters_find_the_first_match_in_any_window() {
    #[accel::kernels(strict)]
    fn search(x: &[u32], floor: u32) -> (bool, bool, Option<usize>, Option<u32>, Vec<u32>) {
        let any = x.iter().any(|&v| v >= floor);
        let all = x.iter().all(|&v| v != floor);
        let position = x.iter().position(|&v| v >= floor);
        let found = x.iter().map(|v| v * 2).find(|&v| v > floor * 2);
        (any, all, position, found, x.iter().copied().take_while(|&v| v < floor).collect())
    }
    let x: Vec<_> = (0..40_000).collect();
    for floor in [0, 1, 4095, 4096, 32_768, 39_999, 40_000] {
        assert_eq!(same_on_all_targets(&["search"], || search(&x, floor)).0, floor < 40_000);
    }
}

#[test]
fn a_range_too_long_to_go_through() {
    #[accel::kernels(strict)]
    fn root(square: u64) -> Option<u64> {
        (3..u64::MAX).find(|&k| k.wrapping_mul(k) == square)
    }
    assert_eq!(same_on_all_targets(&["root"], || root(25_000_000_000_000)), Some(5_000_000));
}

#[test]
fn effects_before_the_exit_happen_and_none_after() {
    #[accel::kernels(strict)]
    fn until(x: &mut [i32], sums: &mut [i64], stop: i32) -> (i64, f32) {
        let (mut sum, mut mark) = (0, -1.5);
        for i in 0..x.len() {
            sum += x[i] as i64;
            if x[i] == stop {
                mark = i as f32;
                x[i] = -1;
                break;
            }
            sums[i] = sum;
            x[i] += 1;
        }
        (sum, mark)
    }
    let x = noise(9001, 1, |r| (r % 1_000_000) as i32);
    for stop in [x[0], x[5000], x[9000], -7] {
        same_on_all_targets(&["until"], || {
            on_copy(&x, |x| on_copy(&[3; 9001], |sums| until(x, sums, stop)))
        });
    }
}

#[test]
fn out_of_a_nest() {
    #[accel::kernels(strict)]
    fn repeated(x: &[u32]) -> (usize, usize) {
        let mut pair = (0, 0);
        'all: for i in 0..x.len() {
            for j in i + 1..x.len() {
                if x[i] == x[j] {
                    pair = (i, j);
                    break 'all;
                }
            }
        }
        pair
    }
    let x = noise(500, 1, |r| r % 30_000);
    assert_ne!(same_on_all_targets(&["repeated"], || repeated(&x)), (0, 0));
}

#[test]
fn only_a_panic_before_the_match_counts() {
    #[accel::kernels(strict)]
    fn factor(divisors: &[u32], of: u32) -> Option<usize> {
        divisors.iter().position(|&d| of / d * d == of)
    }
    let mut divisors = vec![2; 3000];
    (divisors[1000], divisors[1001]) = (3, 0);
    assert_eq!(falls_back("factor", || factor(&divisors, 9)), Ok(Some(1000)));
    assert_eq!(
        falls_back("factor", || factor(&divisors, 5)).unwrap_err(),
        "attempt to divide by zero"
    );
}

#[test]
fn an_exit_that_earlier_iterations_decide() {
    #[accel::kernels]
    fn lookalikes(x: &mut [u32]) -> (u32, Option<usize>) {
        let mut sum = 0;
        for i in 0..x.len() {
            sum += x[i];
            if sum > 5000 {
                break;
            }
        }
        for i in 1..x.len() {
            if x[i - 1] > 700 {
                break;
            }
            x[i] += x[i - 1];
        }
        // It would never end on a 0, which comes only after the match.
        let slow = x.iter().position(|&v| {
            let mut rest = v;
            while rest & 1 == 0 {
                rest /= 2;
            }
            rest == 7
        });
        (sum, slow)
    }
    let mut x = noise(3000, 1, |r| 1 + r % 9);
    x[2999] = 0;
    same_wherever_it_runs(|| on_copy(&x, lookalikes));
}

#[test]
fn a_return_is_made_by_the_loop_as_written() {
    #[accel::kernels(strict)]
    fn parse(digits: &[u8], values: &mut Vec<u32>) -> Result<u32, String> {
        let (mut sum, mut previous) = (0, 0);
        for (i, &digit) in digits.iter().enumerate() {
            sum += 1;
            if digit > 9 {
                return Err(format!("{digit} at {i}, after {previous} and {sum}"));
            }
            previous = digit;
            values.push(digit as u32 * 3);
        }
        Ok(sum)
    }
    for bad in [0, 1, 4096, 8999, 9000] {
        let mut digits = noise(9001, 1, |r| r as u8 % 10);
        digits[bad] = 77;
        let run = || {
            let mut values = vec![5];
            (parse(&digits[..9000], &mut values), values)
        };
        assert_eq!(same_on_all_targets(&["parse"], run).0.is_ok(), bad == 9000);
    }
}
