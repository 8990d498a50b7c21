//! Where the attribute goes, and code around the loops that it must leave alone.

use crate::support::{observe, same_on_all_targets};
use accel::Target;
use std::task::{Context, Poll, Waker};

use accel as renamed;

#[renamed::kernels(strict, crate = renamed)]
mod whole {
    use super::renamed;

    pub fn double(a: &mut [i32]) {
        for x in a {
            *x *= 2;
        }
    }

    pub trait Offset {
        fn offset(&self) -> i32;

        fn apply(&self, a: &mut [i32]) {
            let by = self.offset();
            for x in a {
                *x += by;
            }
        }
    }

    impl Offset for u8 {
        fn offset(&self) -> i32 {
            (*self).into()
        }
    }

    /// Its own attribute replaces the module's, which is `strict`.
    #[renamed::kernels]
    pub fn running_sum(a: &mut [i32]) {
        for i in 1..a.len() {
            a[i] = a[i] / 2 + a[i - 1] * 3;
        }
    }
}

#[test]
fn a_module_with_functions_and_a_trait() {
    let a = same_on_all_targets(&["double", "apply"], || {
        let mut a = [1, 2, 3];
        whole::double(&mut a);
        whole::Offset::apply(&10, &mut a);
        whole::running_sum(&mut a);
        a
    });
    assert_eq!(a, [12, 43, 137]);
}

#[test]
fn loops_in_closures_values_and_futures() {
    #[accel::kernels]
    async fn scattered(a: &mut [i32]) -> i32 {
        let mut add = |by: i32| {
            for i in 0..a.len() {
                a[i] += by;
            }
        };
        add(std::future::ready(2).await);
        1 + {
            let mut sum = 0;
            for x in &*a {
                sum += x;
            }
            sum
        }
    }
    let sum = same_on_all_targets(&["scattered"], || {
        let mut a = [1, 2, 3];
        let future = std::pin::pin!(scattered(&mut a));
        future.poll(&mut Context::from_waker(Waker::noop()))
    });
    assert_eq!(sum, Poll::Ready(13));
}

#[test]
fn a_type_that_only_later_code_fixes() {
    #[accel::kernels(strict)]
    fn late() -> Vec<u8> {
        let (mut a, step) = (vec![200; 3], 50);
        for x in a.iter_mut() {
            *x ^= step;
        }
        a
    }
    assert_eq!(same_on_all_targets(&["late"], late), [200 ^ 50; 3]);
}

#[test]
fn a_wrong_guess_at_a_type_runs_as_written() {
    #[accel::kernels]
    fn guessed() -> f32 {
        let (mut a, scale) = ([1.0; 3], "16777217".parse().unwrap_or(0.0));
        for x in a.iter_mut() {
            *x *= scale;
        }
        std::convert::identity(a).into_iter().fold(0.0, f32::max)
    }
    let (result, profile) = observe(Target::Gpu, guessed);
    assert_eq!(result, 16777216.0);
    assert_eq!(profile.of("guessed").runs.cpu, 0);
}

#[test]
fn a_const_fn_stays_const() {
    #[accel::kernels]
    const fn factorial(mut n: u32) -> u32 {
        let mut product = 1;
        while n > 1 {
            (product, n) = (product * n, n - 1);
        }
        product
    }
    assert_eq!(const { factorial(5) }, 120);
}
