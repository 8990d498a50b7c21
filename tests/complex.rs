//! The model of `num-complex` against the crate itself.

#![forbid(unsafe_code)]
#![allow(clippy::op_ref, reason = "operators on references are the subject")]

#[path = "glam/compare.rs"]
mod compare;
mod support;

use compare::{awkward, cases, close, exact, ordinary, printed};
use num_complex::{Complex, Complex32, Complex64, c64};
use num_traits::{One, Zero};

macro_rules! arithmetic {
    ($C:ident, $p:ident, $q:ident, $r:ident) => {{
        let (s, mut by_complex, mut by_real) = ($r.re, $p, $p);
        by_complex += $q;
        by_complex *= &$r;
        by_complex -= $p;
        by_complex /= $q;
        by_real += s;
        by_real *= &s;
        by_real -= 0.25;
        by_real /= s;
        let numbers = [
            by_complex,
            by_real,
            $p + $q,
            &$p - $q,
            $p * &$q,
            &$p / &$q,
            $p % $q,
            -$p,
            -&$p,
            $p + s,
            $p - s,
            &$p * 0.3,
            $p / &s,
            $p % s,
            s + $p,
            1.0 - $p,
            s * &$p,
            s / $p,
            s % $p,
            $p.conj(),
            $p.inv(),
            $p.scale(s),
            $p.unscale(s),
            $p.powu(0),
            $p.powu(6),
            $p.powi(-3),
            $p.powi((s * 4.0) as i32 % 9),
            $C::from(s),
            $C::i(),
            $C::I,
            $C::ZERO,
            $C::ONE,
            $C::zero(),
            $C::one(),
            $C::default(),
            [$p, $q].iter().sum::<$C>(),
            [$p, $q].into_iter().product::<$C>(),
        ];
        let truths = [
            $p == $q,
            $p.is_nan(),
            $p.is_finite(),
            $p.is_infinite(),
            $p.is_normal(),
            $p.is_zero(),
            $p.is_one(),
        ];
        (numbers, [$p.norm_sqr(), $p.l1_norm()], truths)
    }};
}

#[test]
fn arithmetic_keeps_every_bit() {
    #[accel::kernels(strict)]
    fn narrow(cases: &[[Complex32; 3]]) -> Vec<String> {
        let results: Vec<_> =
            cases.iter().map(|&[a, b, c]| arithmetic!(Complex32, a, b, c)).collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn wide(cases: &[[Complex64; 3]]) -> Vec<String> {
        let results: Vec<_> =
            cases.iter().map(|&[a, b, c]| arithmetic!(Complex64, a, b, c)).collect();
        printed(results)
    }
    exact("narrow", narrow, &cases(awkward, |[re, im]| Complex::new(re as f32, im as f32)));
    exact("wide", wide, &cases(awkward, |[re, im]| c64(re, im)));
}

#[test]
fn gaussian_integers() {
    #[accel::kernels(strict)]
    fn whole(cases: &[[Complex<i32>; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| [a * b - c, a / b, a % b, 7 - a, a.powu(3), a.conj() * a.l1_norm()])
            .collect();
        printed(results)
    }
    let odd = |[re, im]: [f64; 2]| Complex::new((re * 50.0) as i32 | 1, (im * 50.0) as i32);
    exact("whole", whole, &cases(ordinary, odd));
}

#[test]
fn roots_and_powers_on_the_axes_and_at_infinity() {
    #[accel::kernels(strict)]
    fn edges(cases: &[[Complex32; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, _]| [a.exp(), a.sqrt(), a.cbrt(), a.ln(), a.powf(b.re.clamp(-0.4, 0.4))])
            .collect();
        printed(results)
    }
    close("edges", edges, &cases(awkward, |[re, im]| Complex::new(re as f32, im as f32)), 1e-4);
}

#[test]
fn transcendental_functions() {
    #[accel::kernels(strict)]
    fn functions(cases: &[[Complex32; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                let (radius, angle) = a.to_polar();
                [
                    Complex::from_polar(radius, c.re),
                    Complex::cis(angle),
                    Complex::new(a.norm(), a.arg()),
                    a.finv(),
                    a.fdiv(b),
                    a.exp2(),
                    a.expf(3.0),
                    a.log(3.0),
                    a.log2(),
                    a.log10(),
                    a.powc(b),
                    a.sin(),
                    a.cos(),
                    a.tan(),
                    a.sinh(),
                    a.cosh(),
                    a.tanh(),
                ]
            })
            .collect();
        printed(results)
    }
    close(
        "functions",
        functions,
        &cases(ordinary, |[re, im]| Complex::new(re as f32, im as f32)),
        1e-4,
    );
}

#[test]
fn sums_are_reductions() {
    #[accel::kernels(strict)]
    fn totals(signal: &[Complex64]) -> (Complex64, Complex64, f64) {
        let mut squares = Complex::new(0.0, 0.0);
        for x in signal {
            squares += x * x;
        }
        (squares, signal.iter().sum(), signal.iter().map(Complex::norm_sqr).sum())
    }
    // Small whole numbers add up to the same in any order.
    let signal: Vec<_> = (0..1000).map(|i| c64(i % 17, 5 - i % 13)).collect();
    support::same_on_all_targets(&["totals"], || totals(&signal));
}
