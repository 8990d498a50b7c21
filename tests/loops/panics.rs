//! A failing loop panics with the message of its earliest failing iteration.

use crate::support::{as_written, observe};
use accel::Target;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[track_caller]
pub fn assert_panics(function: &str, expected: &str, run: impl Fn()) {
    let message = || {
        let payload = catch_unwind(AssertUnwindSafe(&run)).expect_err("it panics");
        let literal = payload.downcast_ref::<&str>().map(|text| (*text).to_owned());
        literal.or_else(|| payload.downcast_ref::<String>().cloned()).unwrap()
    };
    assert_eq!(as_written(message), expected);
    for target in [Target::Cpu, Target::Gpu] {
        let (found, profile) = observe(target, message);
        assert_eq!(found, expected, "on {target:?}");
        assert!(profile.of(function).fell_back_because("may panic"), "{profile:?}");
    }
}

#[test]
fn an_affine_index_out_of_bounds() {
    #[accel::kernels(strict)]
    fn copy(to: &mut [f32], from: &[f32]) {
        for i in 0..to.len() {
            to[i] = from[2 * i];
        }
    }
    let expected = "index out of bounds: the len is 1001 but the index is 1002";
    assert_panics("copy", expected, || copy(&mut [0.0; 900], &[1.0; 1001]));
}

#[test]
fn an_index_from_data_that_the_loop_overwrites() {
    #[accel::kernels(strict)]
    fn follow(links: &mut [usize], table: &[usize]) {
        for link in links.iter_mut() {
            *link = table[*link];
        }
    }
    assert_panics("follow", "index out of bounds: the len is 2 but the index is 7", || {
        let mut links = vec![1; 9000];
        (links[4000], links[8000]) = (7, 8);
        follow(&mut links, &[0, 99]);
    });
}

#[test]
fn division_and_assertions_in_a_helper() {
    fn ratio(a: i32, b: i32) -> i32 {
        assert!(b != 13, "unlucky {a}");
        a / b
    }
    #[accel::kernels(strict)]
    fn divide(a: &mut [i32], b: &[i32]) {
        for i in 0..a.len() {
            a[i] = ratio(a[i], b[i]);
        }
    }
    assert_panics("divide", "attempt to divide by zero", || divide(&mut [5, 6, 7], &[2, 0, 13]));
    assert_panics("divide", "unlucky 6", || divide(&mut [5, 6, 7], &[2, 13, 0]));
    assert_panics("divide", "attempt to divide with overflow", || divide(&mut [i32::MIN], &[-1]));
}

#[test]
#[cfg(debug_assertions)]
fn a_sum_that_overflows_only_on_the_way() {
    #[accel::kernels(strict)]
    fn add_up(x: &[i8]) -> i8 {
        let mut sum = 0;
        for v in x {
            sum += v;
        }
        sum
    }
    assert_panics("add_up", "attempt to add with overflow", || _ = add_up(&[100, 100, -100]));
    assert_eq!(observe(Target::Gpu, || add_up(&[100, -100, 100])).0, 100);
}
