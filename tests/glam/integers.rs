//! Vectors of integers.

use crate::compare::{cases, exact, ordinary, printed};
use glam::*;

macro_rules! shared {
    ($V:ident, $p:ident, $q:ident, $r:ident) => {{
        let divisor = $q | 1;
        let vectors = [
            $p + $q,
            $p * 3,
            $p / divisor,
            $p % divisor,
            $p % 7,
            $p & $q,
            $p ^ $q,
            !$p,
            $p << 3,
            $p >> 2u32,
            $p.min($q),
            $p.clamp($q, $r),
            $p.wrapping_sub($q),
            $p.wrapping_add($V::MAX),
            $p.wrapping_mul($V::MAX),
            $p.saturating_sub($q),
            $p.saturating_add($V::MAX),
            $V::Y,
        ];
        let scalars = [
            $p.dot($q),
            $p.length_squared(),
            $p.min_element(),
            $p.max_element(),
            $p.element_sum(),
            $p.element_product(),
        ];
        (vectors, scalars, [$p.manhattan_distance($q), $p.chebyshev_distance($q)])
    }};
}

#[test]
fn signed() {
    #[accel::kernels(strict)]
    fn ivec3s(cases: &[[IVec3; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                (
                    shared!(IVec3, a, b, c),
                    [-a, a.abs(), a.signum(), a.cross(b), a.div_euclid(b | 1), a.rem_euclid(b | 1)],
                )
            })
            .collect();
        printed(results)
    }
    exact("ivec3s", ivec3s, &cases(ordinary, |a| IVec3::from_array(a.map(|a| (a * 99.0) as i32))));
}

#[test]
fn unsigned() {
    #[accel::kernels(strict)]
    fn uvec4s(cases: &[[UVec4; 3]]) -> Vec<String> {
        let results: Vec<_> = cases.iter().map(|&[a, b, c]| shared!(UVec4, a, b, c)).collect();
        printed(results)
    }
    exact(
        "uvec4s",
        uvec4s,
        &cases(ordinary, |a| UVec4::from_array(a.map(|a| (a.abs() * 99.0) as u32))),
    );
}
