//! Vectors of floats.

use crate::compare::{awkward, cases, close, exact, ordinary, printed};
use glam::*;

macro_rules! shared {
    ($V:ident, $p:ident, $q:ident, $r:ident, $own:expr) => {{
        let (s, t) = ($r.x, $r[1]);
        let mut updated = $p;
        updated += $q;
        updated *= s;
        updated -= &$r;
        updated /= $q;
        updated[1] = t;
        let by_lane = [
            updated,
            $p + $q,
            &$p - $q,
            $p * &$q,
            &$p / &$q,
            $p % $q,
            -$p,
            s - $p,
            $p / s,
            &$p * 0.3,
            2.0 / $p,
            $p.min($q),
            $p.max($q),
            $p.clamp($q, $r),
            $p.abs(),
            $p.signum(),
            $p.copysign($q),
            $p.floor(),
            $p.ceil(),
            $p.round(),
            $p.trunc(),
            $p.fract(),
            $p.fract_gl(),
            $p.recip(),
        ];
        let geometric = [
            $p.normalize(),
            $p.normalize_or_zero(),
            $p.normalize_or($q),
            $p.normalize_and_length().0,
            $p.lerp($q, s),
            $p.midpoint($q),
            $p.move_towards($q, s),
            $p.mul_add($q, $r),
            $p.clamp_length(s, t),
            $p.clamp_length_min(s),
            $p.clamp_length_max(s),
            $p.project_onto($q),
            $p.reject_from($q),
            $p.reject_from_normalized($q),
            $p.reflect($q),
            $p.refract($q, s),
            $p.div_euclid($q),
            $p.rem_euclid($q),
            $V::select($p.cmplt($q) | !$p.cmpge($r), $p, $q),
            $V::select($p.cmpeq($q) & $p.cmple($r), $p, $r),
            $V::from($p.to_array()).with_x(s).with_y(t),
            [$p, $q].iter().sum::<$V>(),
            [$p, $q].into_iter().product::<$V>(),
            $V::NEG_X,
            $V::AXES[1],
            $V::MIN,
            $V::default(),
        ];
        let scalars = [
            $p.dot($q),
            $p.length(),
            $p.length_squared(),
            $p.length_recip(),
            $p.distance($q),
            $p.distance_squared($q),
            $p.min_element(),
            $p.max_element(),
            $p.element_sum(),
            $p.element_product(),
            $p.normalize_and_length().1,
        ];
        let truths = [
            $p == $q,
            $p.is_nan(),
            $p.is_finite(),
            $p.normalize().is_normalized(),
            $p.abs_diff_eq($q, s),
            $p.cmpne($q).all(),
            $p.cmpgt($q).any(),
            $p.try_normalize().is_some(),
        ];
        (by_lane, geometric, scalars, truths, $own)
    }};
}

#[test]
fn two_lanes() {
    #[accel::kernels(strict)]
    fn vec2s(cases: &[[Vec2; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    Vec2,
                    a,
                    b,
                    c,
                    [
                        a.perp(),
                        a.rotate(b),
                        a.yx(),
                        a.extend(b.x).zy(),
                        a.xyxy().zw(),
                        Vec2::from((a.perp_dot(b), 1.0))
                    ]
                )
            })
            .collect();
        printed(results)
    }
    exact("vec2s", vec2s, &cases(awkward, |a| Vec2::from_array(a.map(|a| a as f32))));
}

#[test]
fn three_lanes() {
    #[accel::kernels(strict)]
    fn vec3s(cases: &[[Vec3; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    Vec3,
                    a,
                    b,
                    c,
                    [
                        a.cross(b),
                        a.zxy(),
                        a.any_orthogonal_vector(),
                        a.any_orthonormal_vector(),
                        a.any_orthonormal_pair().0,
                        Vec3::from((a.truncate(), b.z)).with_z(c.x)
                    ]
                )
            })
            .collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn dvec3s(cases: &[[DVec3; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    DVec3,
                    a,
                    b,
                    c,
                    [
                        a.cross(b),
                        a.zxy(),
                        a.any_orthogonal_vector(),
                        a.any_orthonormal_vector(),
                        a.any_orthonormal_pair().0,
                        DVec3::from((a.truncate(), b.z)).with_z(c.x)
                    ]
                )
            })
            .collect();
        printed(results)
    }
    exact("vec3s", vec3s, &cases(awkward, |a| Vec3::from_array(a.map(|a| a as f32))));
    exact("dvec3s", dvec3s, &cases(awkward, DVec3::from_array));
}

#[test]
fn four_lanes() {
    #[accel::kernels(strict)]
    fn dvec4s(cases: &[[DVec4; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    DVec4,
                    a,
                    b,
                    c,
                    [
                        a.wzyx(),
                        a.truncate().extend(b.x),
                        DVec4::from((a.yzw(), b.x)),
                        a.with_z(b.x).with_w(c.x)
                    ]
                )
            })
            .collect();
        printed(results)
    }
    exact("dvec4s", dvec4s, &cases(awkward, DVec4::from_array));
}

#[test]
fn simd_types_round_as_their_sse2_code() {
    #[accel::kernels(strict)]
    fn vec3as(cases: &[[Vec3A; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    Vec3A,
                    a,
                    b,
                    c,
                    [
                        a.cross(b),
                        a.zxy(),
                        a.any_orthogonal_vector(),
                        a.any_orthonormal_vector(),
                        a.any_orthonormal_pair().0,
                        Vec3A::from((a.truncate(), b.z)).with_z(c.x)
                    ]
                )
            })
            .collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn vec4s(cases: &[[Vec4; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                shared!(
                    Vec4,
                    a,
                    b,
                    c,
                    [
                        a.wzyx(),
                        a.truncate().extend(b.x),
                        Vec4::from((a.yzw(), b.x)),
                        a.with_z(b.x).with_w(c.x)
                    ]
                )
            })
            .collect();
        printed(results)
    }
    exact("vec3as", vec3as, &cases(awkward, |a| Vec3A::from_array(a.map(|a| a as f32))));
    exact("vec4s", vec4s, &cases(awkward, |a| Vec4::from_array(a.map(|a| a as f32))));
}

#[test]
fn casts_and_approximate_angles() {
    #[accel::kernels(strict)]
    fn casts(cases: &[[Vec3; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                (
                    a.as_ivec3().as_vec3a(),
                    a.as_uvec3(),
                    DVec3::from(a),
                    a.xy().as_ivec2().as_dvec2(),
                    [
                        a.angle_between(b),
                        Vec3A::from(a).angle_between(c.into()),
                        a.xy().angle_to(b.xy()),
                    ],
                )
            })
            .collect();
        printed(results)
    }
    exact("casts", casts, &cases(awkward, |a| Vec3::from_array(a.map(|a| a as f32))));
}

#[test]
fn angles_and_powers() {
    #[accel::kernels(strict)]
    fn angles(cases: &[[DVec2; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .map(|&[a, b, c]| {
                (
                    [DVec2::from_angle(a.x), a.exp(), a.abs().powf(c.x)],
                    [a.to_angle(), a.angle_to(b), a.extend(1.0).angle_between(b.extend(c.x))],
                )
            })
            .collect();
        printed(results)
    }
    close("angles", angles, &cases(ordinary, DVec2::from_array), 1e-12);
}
