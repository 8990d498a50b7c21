//! Type parameters, const parameters and `cfg`.

use crate::support::{as_written, observe, same_on_all_targets};
use crate::{floats, ints};
use num_traits::Float;
use std::ops::{Add, Mul};

#[accel::kernels(strict)]
fn normalise<T: Float>(a: &mut [T]) {
    let top = a.iter().fold(T::zero(), |top, x| top.max(x.abs()));
    for x in a.iter_mut() {
        *x = *x / top + T::from(0.1).unwrap() * T::epsilon().sqrt();
    }
}

#[test]
fn each_float_type_gets_its_own_kernel() {
    same_on_all_targets(&["normalise"], || {
        let mut single = floats(900, 1);
        let mut double: Vec<_> = single.iter().map(|&x| f64::from(x)).collect();
        normalise(&mut single);
        normalise(&mut double);
        (single, double)
    });
}

#[accel::kernels(strict)]
fn dot<T: Copy + Default + Add<Output = T> + Mul<Output = T>>(a: &[T], b: &[T]) -> T {
    a.iter().zip(b).fold(T::default(), |sum, (&x, &y)| sum + x * y)
}

#[test]
fn operator_bounds_serve_integers_and_floats() {
    same_on_all_targets(&["dot"], || {
        (
            dot(&ints(900, 1), &ints(900, 2)),
            dot(&floats(900, 1), &floats(900, 2)),
            dot(&[3u64; 9], &[5; 9]),
        )
    });
}

#[test]
fn another_type_runs_as_written_and_says_why() {
    let (sum, profile) = observe(accel::Target::Gpu, || dot(&[3i128; 9], &[5; 9]));
    assert_eq!(sum, 135);
    assert!(profile.of("dot").fell_back_because("type arguments"), "{profile:?}");
}

/// Its methods differ from the floats' own of the same names.
trait Odd: Copy {
    const STEP: Self;
    fn abs(self) -> Self;
}

impl Odd for f32 {
    const STEP: f32 = 0.5;
    fn abs(self) -> f32 {
        -f32::abs(self)
    }
}

impl Odd for i32 {
    const STEP: i32 = 2;
    fn abs(self) -> i32 {
        self + 1
    }
}

#[test]
fn a_bound_decides_which_method_is_meant() {
    #[accel::kernels(strict)]
    fn apply<T: Odd + Add<Output = T>>(a: &mut [T]) {
        for x in a {
            *x = x.abs() + T::STEP;
        }
    }
    let result = same_on_all_targets(&["apply"], || {
        let mut both = ([3.0f32], [3]);
        apply(&mut both.0);
        apply(&mut both.1);
        both
    });
    assert_eq!(result, ([-2.5], [6]));
}

#[test]
fn const_parameters_are_lengths_and_values() {
    #[accel::kernels(strict)]
    fn transpose<const R: usize, const C: usize>(from: &[[i32; C]; R], to: &mut [[i32; R]; C]) {
        for r in 0..R {
            for c in 0..C {
                to[c][r] = from[r][c] + C as i32;
            }
        }
    }
    let to = same_on_all_targets(&["transpose"], || {
        let mut to = [[0; 2]; 3];
        transpose(&[[1, 2, 3], [4, 5, 6]], &mut to);
        to
    });
    assert_eq!(to, [[4, 7], [5, 8], [6, 9]]);
}

#[cfg(target_pointer_width = "16")]
type Real = f32;
#[cfg(not(target_pointer_width = "16"))]
type Real = f64;

struct Polynomial<T, const N: usize>([T; N]);

impl<T: Float, const N: usize> Polynomial<T, N> {
    fn at(&self, x: T) -> T {
        self.0.iter().rev().fold(T::zero(), |value, &c| value * x + c)
    }
}

fn slope(f: impl Fn(Real) -> Real, x: Real) -> Real {
    f(x + 1.0) - f(x)
}

fn neighbours(i: usize) -> impl Iterator<Item = usize> {
    (i.saturating_sub(1)..=i + 1).filter(move |&j| j != i)
}

#[test]
fn generic_helpers_take_closures_and_give_iterators() {
    #[accel::kernels(strict)]
    fn tabulate(out: &mut [Real], curve: &Polynomial<Real, 3>) {
        for i in 0..out.len() {
            out[i] = neighbours(i).map(|j| slope(|x| curve.at(x), j as Real)).sum();
        }
    }
    let run = || {
        let mut out = [0.0; 50];
        tabulate(&mut out, &Polynomial([1.0, 2.0, 3.0]));
        out
    };
    assert_eq!(same_on_all_targets(&["tabulate"], run)[1], 5.0 + 17.0);
    assert_eq!(as_written(run)[0], 11.0);
}
