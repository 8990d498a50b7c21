//! `while` and `loop` that count.

use crate::limits::same;

crate::same_everywhere! { nested_counters steps_and_last_values counters_around_kernels bound_patterns
other_tests tests_further_down exits pushes }

#[test]
fn loops_that_only_seem_to_count() {
    fn shorten(end: &mut usize) {
        *end -= 1;
    }
    #[accel::kernels]
    fn shrinking(a: &mut [i32]) -> usize {
        let (mut i, end) = (0, &mut a.len());
        while i < *end {
            a[i] = 1;
            shorten(end);
            i += 1;
        }
        i
    }
    #[accel::kernels]
    fn wrapping(a: &mut [i32]) {
        let mut i = 0u8;
        while i < 255 {
            a[usize::from(i)] += 1;
            assert!(a[usize::from(i)] < 2, "it has come round");
            i += 2;
        }
    }
    assert_eq!(same(|| shrinking(&mut [0; 100])), Ok(50));
    assert!(same(|| wrapping(&mut [0; 256])).is_err());
}

#[test]
fn counters_at_the_ends_of_their_types() {
    #[accel::kernels(strict)]
    fn up(a: &mut [u8], mut i: u8, end: u8, step: u8) -> u8 {
        while i <= end {
            a[usize::from(i)] += 100;
            i += step;
        }
        i
    }
    #[accel::kernels(strict)]
    fn down(a: &mut [u8], mut i: usize, end: usize) -> usize {
        while i != end {
            i -= 2;
            a[i] = 1;
        }
        i
    }
    assert_eq!(same(|| up(&mut [0; 256], 0, 250, 5)), Ok(255));
    assert_eq!(same(|| up(&mut [0; 256], 9, 3, 0)), Ok(9));
    for (start, end, step) in [(0, 255, 1), (1, 251, 5), (3, 9, 0)] {
        assert!(same(|| up(&mut [0; 256], start, end, step)).is_err());
    }
    assert_eq!(same(|| down(&mut [0; 100], 100, 0)), Ok(0));
    assert_eq!(same(|| down(&mut [0; 100], 7, 7)), Ok(7));
    for (start, end) in [(99, 0), (50, 60), (102, 0)] {
        assert!(same(|| down(&mut [0; 100], start, end)).is_err());
    }
}

#[accel::kernels(strict)]
mod cases {
    use crate::ints;
    use std::fmt::Debug;

    pub fn nested_counters() -> impl Debug {
        let (width, height) = (37, 51);
        let (a, mut out) = (ints(width * height, 1), vec![0; width * height]);
        let mut y = 0;
        while y < height {
            let mut x = 0;
            while x < width {
                out[y * width + x] = a[x * height + y];
                x += 1;
            }
            y += 1;
        }
        out
    }

    #[expect(clippy::assign_op_pattern, reason = "the spelling is the subject")]
    pub fn steps_and_last_values() -> impl Debug {
        let mut a = ints(5000, 1);
        let (mut i, mut total) = (3, 0);
        while i < a.len() - 9 {
            total += a[i];
            i += 4;
        }
        while i <= a.len() - 2 {
            a[i] = -1;
            i = i + 1;
        }
        let (mut k, mut running) = (-7i32, 0);
        while k < 900 {
            running += k;
            a[(k + 7) as usize] = running;
            k += 1;
        }
        (a, i, k, total)
    }

    pub fn counters_around_kernels() -> impl Debug {
        let (mut a, mut b, mut step) = (ints(999, 1), ints(999, 2), 0);
        while step < 5 {
            for i in 1..999 {
                b[i] = a[i - 1] + step;
            }
            std::mem::swap(&mut a, &mut b);
            step += 1;
        }
        (a, step)
    }

    pub fn other_tests() -> impl Debug {
        let (mut a, by) = (ints(1001, 1), ints(1, 1)[0] as usize % 5 + 2);
        let mut i = a.len();
        while i > 0 {
            i -= 1;
            a[i] += i as i32;
        }
        let (mut low, mut high) = (0, a.len() - 1);
        while low < high {
            a.swap(low, high);
            low += 1;
            high -= 1;
        }
        let mut j = 1;
        while a.len() > j + 1 && j != 1 + by * 100 {
            let at = j;
            j += by;
            if a[at] % 3 == 0 {
                continue;
            }
            a[at] = 0;
        }
        (a, i, low, high, j)
    }

    pub fn tests_further_down() -> impl Debug {
        let (mut a, mut i, mut total) = (ints(900, 1), 0, 0);
        loop {
            a[i] += 1;
            if i == a.len() - 1 {
                break;
            }
            i += 1;
        }
        let doubled = loop {
            if i < 7 {
                break 2 * total;
            }
            total += a[i];
            i -= 7;
        };
        (a, i, doubled)
    }

    pub fn exits() -> impl Debug {
        let (a, mut i) = (ints(5000, 1), 0);
        while i < a.len() && a[i] < 998 {
            i += 1;
        }
        let mut j = i + 1;
        while j < a.len() {
            if a[j] < 5 {
                return (i, j);
            }
            j += 2;
        }
        (i, 0)
    }

    pub fn pushes() -> impl Debug {
        let (a, mut odd, mut i) = (ints(900, 1), Vec::new(), 900);
        while i >= 3 {
            i -= 3;
            if a[i] % 2 == 1 {
                odd.push(a[i]);
            }
        }
        odd
    }

    #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
    enum Level {
        Low,
        Between(i32),
        High,
    }

    pub fn bound_patterns() -> impl Debug {
        let level = |x: i32| match x {
            ..100 => Level::Low,
            middle @ 100..900 => Level::Between(middle),
            _ => Level::High,
        };
        let a = ints(999, 1);
        let rises = |run: &[i32]| {
            let [first, .., last] = [run[0], run[1], run[2]].map(level);
            (first < last, last.cmp(&first) as i8)
        };
        a.windows(3).map(rises).collect::<Vec<_>>()
    }
}
