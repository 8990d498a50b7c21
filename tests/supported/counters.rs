//! `while` loops that count.

use crate::limits::same;

crate::same_everywhere! { nested_counters steps_and_last_values counters_around_kernels bound_patterns }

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
