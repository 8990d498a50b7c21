//! Functions that a macro makes keep the grouping of its arguments, and loops keep their attributes.

use crate::support::same_on_all_targets;
use std::panic::catch_unwind;

macro_rules! define {
    ($sum:expr, $negative:expr, $cases:pat, $object:ty) => {
        #[accel::kernels]
        fn scaled(values: &mut [i32]) {
            for value in values {
                *value = *value * $sum - $negative.abs();
            }
        }

        #[accel::kernels]
        fn on_the_host(x: i32, shown: &$object) -> String {
            assert!(x * $sum > $sum);
            let case = if let found @ $cases = x { found } else { 0 };
            format!("{} {} {case} {shown} {:?}", x * $sum, $sum as f32 / 2.0, vec![x - $sum; 2])
        }
    };
}
define!(1 + 2, -4i32, 7 | 10, dyn std::fmt::Display + Sync);

#[test]
fn an_expression_stays_one_operand() {
    let results = same_on_all_targets(&["scaled"], || {
        let mut values = [10, 20];
        scaled(&mut values);
        values
    });
    assert_eq!(results, [26, 56]);
    assert_eq!(on_the_host(10, &'x'), "30 1.5 10 x [7, 7]");
    let panic = catch_unwind(|| on_the_host(0, &0)).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"assertion failed: x * (1 + 2) > 1 + 2"));
}

#[deprecated]
fn retired(x: u32) -> u32 {
    x ^ 5
}

#[test]
#[deny(deprecated, unfulfilled_lint_expectations)]
fn a_lint_attribute_covers_its_loop_s_launch() {
    #[accel::kernels]
    fn linted(a: &mut [u32], b: &mut [u32]) {
        #[expect(deprecated)]
        for i in 0..a.len() {
            a[i] = retired(a[i]);
        }
        #[allow(deprecated)]
        for i in 0..a.len() {
            b[i] = retired(a[i] + 1);
        }
        #[allow(deprecated)]
        b.iter_mut().for_each(|x| *x = retired(*x));
    }
    let results = same_on_all_targets(&["linted"], || {
        let (mut a, mut b) = ([1, 2], [0, 0]);
        linted(&mut a, &mut b);
        b
    });
    assert_eq!(results, [5, 8]);
}

#[test]
fn a_statement_fragment_may_be_a_let() {
    macro_rules! make {
        ($first:stmt, $second:stmt, $step:ident) => {
            #[accel::kernels(strict)]
            fn with_lets(a: &mut [i32]) {
                $first;
                $second
                a.iter_mut().for_each(|x| *x += $step);
            }
        };
    }
    make!(let base = 3, let step = base * 2, step);
    let run = || {
        let mut a = [1, 2];
        with_lets(&mut a);
        a
    };
    assert_eq!(same_on_all_targets(&["with_lets"], run), [7, 8]);
}
