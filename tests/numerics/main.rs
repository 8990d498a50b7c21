//! The float contract of `docs/floats.md`, and the integer operations that WGSL lacks, on the GPU
//! against `std`. `cargo test --test numerics -- --nocapture` prints each function's worst error.

mod compare;
mod float;
mod samples;
#[path = "../support/mod.rs"]
mod support;

use compare::{APPROXIMATE, EXACT, Kernel, assert_equal, assert_within};
use float::Float;

/// Draws for each kernel beyond the edge values, unless `NUMERICS_SAMPLES` asks for more.
fn sample_count() -> usize {
    let count = std::env::var("NUMERICS_SAMPLES");
    count.map_or(30_000, |count| count.parse().expect("NUMERICS_SAMPLES is a number"))
}

/// A `Kernel` for each expression.
macro_rules! kernels {
    (|$x:ident, $y:ident, $z:ident: $in:ty| -> $out:ty { $($expression:expr),* $(,)? }) => {
        [$({
            #[accel::kernels(strict)]
            #[allow(unused_variables, reason = "few expressions have three operands")]
            fn evaluate(xs: &[$in], ys: &[$in], zs: &[$in], results: &mut [$out]) {
                for i in 0..results.len() {
                    let $x = xs[i];
                    let $y = ys[i];
                    let $z = zs[i];
                    results[i] = $expression;
                }
            }
            Kernel { expression: stringify!($expression), function: evaluate }
        }),*]
    };
}

macro_rules! float_tests {
    ($module:ident, $float:ident, $other:ident) => {
        mod $module {
            use super::*;

            fn operands() -> Vec<[$float; 3]> {
                samples::floats(sample_count())
            }

            #[test]
            fn signs_and_rounding_are_exact() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x.abs(), x.signum(), x.copysign(y), x.floor(), x.ceil(), x.trunc(), x.round(),
                    x.round_ties_even(),
                });
                assert_within(EXACT, &kernels, &operands());
            }

            #[test]
            fn arithmetic_is_exact() {
                // Adding zero hides which zero `min` and `max` chose.
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x + y, x - y, x * y, x / y, x / 3.0, x % y, x.sqrt(), x.mul_add(y, z),
                    x.min(y) + 0.0, x.max(y) + 0.0, x.powi(7), 1.0 / x, 1.0 / x.sqrt(), y / x.sqrt(),
                });
                assert_within(EXACT, &kernels, &operands());
            }

            #[test]
            #[allow(clippy::eq_op, reason = "these are the expressions under test")]
            fn identities_of_real_numbers_are_not_applied() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x + 0.0, 0.0 - x, x * 0.0, x - x, x / x,
                });
                assert_within(EXACT, &kernels, &operands());
            }

            #[test]
            fn powi_is_exact() {
                let kernels = kernels!(|x, y, z: $float| -> $float { x.powi(y as i32) });
                assert_within(EXACT, &kernels, &operands());
            }

            #[test]
            fn exponentials_are_close() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x.exp(), x.exp2(), x.exp_m1(), x.sinh(), x.cosh(), x.tanh(), x.powf(y),
                    x.cbrt(), x.hypot(y),
                });
                assert_within(APPROXIMATE, &kernels, &operands());
            }

            #[test]
            fn logarithms_are_close() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x.ln(), x.log2(), x.log10(), x.ln_1p(), x.asinh(), x.acosh(), x.atanh(),
                });
                assert_within(APPROXIMATE, &kernels, &operands());
            }

            #[test]
            fn trigonometry_is_close() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y),
                });
                assert_within(APPROXIMATE, &kernels, &operands());
            }

            #[test]
            fn whole_powers_and_their_logarithms_are_whole() {
                let kernels = kernels!(|x, y, z: $float| -> $float {
                    x.powf(y), x.powf(y).log10(), y.exp2(), y.exp2().log2(),
                });
                let operands: Vec<_> = (0..=10u8).map(|n| [10.0, n.into(), 0.0]).collect();
                let wholes: [fn(u32) -> u64; 4] = [|n| 10u64.pow(n), u64::from, |n| 1 << n, u64::from];
                for (kernel, whole) in kernels.iter().zip(wholes) {
                    let expected: Vec<_> = (0..=10).map(|n| whole(n) as $float).collect();
                    assert_eq!(kernel.on_gpu(&operands), expected, "{}", kernel.expression);
                }
            }

            #[test]
            fn casts_to_integers_are_exact() {
                let kernels = kernels!(|x, y, z: $float| -> u64 {
                    x as i32 as u64, x as u32 as u64, x as i64 as u64, x as u64, x.to_bits() as u64,
                });
                assert_equal(&kernels, &operands());
            }

            #[test]
            fn casts_from_integers_are_exact() {
                let kernels = kernels!(|x, y, z: u64| -> u64 {
                    (x as i32 as $float).to_bits() as u64,
                    (x as u32 as $float).to_bits() as u64,
                    (x as i64 as $float).to_bits() as u64,
                    (x as $float).to_bits() as u64,
                    (x as i64 as $other as $float).to_bits() as u64,
                });
                assert_equal(&kernels, &samples::integers(sample_count()));
            }
        }
    };
}

float_tests!(single, f32, f64);
float_tests!(double, f64, f32);

macro_rules! integer_test {
    ($test:ident, $int:ident) => {
        #[test]
        fn $test() {
            let kernels = kernels!(|x, y, z: $int| -> u64 {
                (x / y) as u64, (x % y) as u64, x.saturating_mul(y) as u64, x.count_ones() as u64,
                x.leading_zeros() as u64, x.trailing_zeros() as u64, x.reverse_bits() as u64,
            });
            let rows = samples::integers(sample_count()).into_iter().map(|n| n.map(|n| n as $int));
            let operands: Vec<_> = rows.filter(|&[x, y, _]| x.checked_div(y).is_some()).collect();
            assert_equal(&kernels, &operands);
        }
    };
}

integer_test!(i32_operations_are_exact, i32);
integer_test!(u32_operations_are_exact, u32);
integer_test!(i64_operations_are_exact, i64);
integer_test!(u64_operations_are_exact, u64);

#[test]
fn narrowing_rounds_even_when_widened_again() {
    let kernels = kernels!(|x, y, z: f64| -> f64 { x as f32 as f64 });
    let mut operands = samples::floats::<f64>(sample_count());
    // These would count as far from the subnormals of `f64`.
    operands.retain(|&[x, ..]| !(x as f32).is_subnormal() && (x as f32).abs() != f32::MIN_POSITIVE);
    assert_within(EXACT, &kernels, &operands);
}

/// The cosines were worked out to 2000 bits, since glibc's is 8 ulp off for the second angle.
#[test]
fn angles_nearest_to_a_multiple_of_half_pi_keep_their_digits() {
    let [single] = kernels!(|x, y, z: f32| -> f32 { x.cos() });
    let cosine = single.on_gpu(&[[16_367_173.0 * 2f32.powi(72); 3]])[0];
    assert!(cosine.ulps_from(-1.614_769_8e-9) <= 1, "{cosine:e}");
    let [double] = kernels!(|x, y, z: f64| -> f64 { x.cos() });
    let cosine = double.on_gpu(&[[6_381_956_970_095_103.0 * 2f64.powi(797); 3]])[0];
    assert!(cosine.ulps_from(-4.687_165_924_254_628e-19) <= 1, "{cosine:e}");
}
