//! Quaternions and matrices.

use crate::compare::{awkward, cases, close, exact, ordinary, printed};
use glam::*;

macro_rules! quaternions {
    ($Q:ident, $p:ident, $q:ident, $r:ident) => {
        (
            [
                $p * $q,
                $p + $q,
                $p - $q,
                -$p,
                $p * $r.x,
                $p / $r.x,
                $p.inverse(),
                $p.normalize(),
                $p.lerp($q, $r.x),
                $Q::default(),
                $Q::from_array($p.to_array()),
            ],
            $p * $r.xyz(),
            [$p.dot($q), $p.length(), $p.length_recip()],
        )
    };
}

// Each case keeps one of the matrices: all together are more stores than a kernel may have.
macro_rules! matrices {
    ($M:ident, $case:ident, $p:ident, $q:ident, $r:ident, $($own:expr),*) => {{
        let all = [
            $p * $q, $p + $q - $r, -$p * 0.3, $p / $r.x_axis.y, $p.transpose(), $p.inverse(),
            $M::default(), $M::from_cols_array(&$p.to_cols_array()), $($own),*
        ];
        let vectors = [$p * $r.y_axis, $p.col(1), $p.row(1)];
        (all[$case % all.len()].to_cols_array(), vectors, $p.determinant())
    }};
}

macro_rules! rotations {
    ($Q:ident, $M2:ident, $M3:ident, $M4:ident, $p:ident, $q:ident) => {
        (
            [
                $Q::from_axis_angle($p, $q.x).to_array(),
                $Q::from_scaled_axis($p).to_array(),
                $Q::from_rotation_x($q.x).to_array(),
                $Q::from_rotation_y($q.x).to_array(),
                $Q::from_rotation_z($q.x).to_array(),
                $M2::from_angle($q.x).to_cols_array(),
                $M2::from_scale_angle($p.xy(), $q.x).to_cols_array(),
            ],
            [
                $M3::from_axis_angle($p, $q.x).to_cols_array(),
                $M3::from_angle($q.x).to_cols_array(),
                $M3::from_rotation_x($q.x).to_cols_array(),
                $M3::from_rotation_y($q.x).to_cols_array(),
            ],
            [
                $M4::from_axis_angle($p, $q.x).to_cols_array(),
                $M4::from_rotation_x($q.x).to_cols_array(),
                $M4::from_rotation_y($q.x).to_cols_array(),
                $M4::from_rotation_z($q.x).to_cols_array(),
            ],
        )
    };
}

#[test]
fn quaternions() {
    #[accel::kernels(strict)]
    fn quats(cases: &[[Quat; 3]]) -> Vec<String> {
        let results: Vec<_> = cases.iter().map(|&[a, b, c]| quaternions!(Quat, a, b, c)).collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn dquats(cases: &[[DQuat; 3]]) -> Vec<String> {
        let results: Vec<_> = cases.iter().map(|&[a, b, c]| quaternions!(DQuat, a, b, c)).collect();
        printed(results)
    }
    exact("quats", quats, &cases(awkward, |a| Quat::from_array(a.map(|a| a as f32))));
    exact("dquats", dquats, &cases(awkward, DQuat::from_array));
}

#[test]
fn two_by_two() {
    #[accel::kernels(strict)]
    fn mat2s(cases: &[[Mat2; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| matrices!(Mat2, case, a, b, c, Mat2::from_diagonal(a.y_axis)))
            .collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn dmat2s(cases: &[[DMat2; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| {
                matrices!(DMat2, case, a, b, c, DMat2::from_diagonal(a.y_axis))
            })
            .collect();
        printed(results)
    }
    exact("mat2s", mat2s, &cases(awkward, |a| Mat2::from_cols_array(&a.map(|a| a as f32))));
    exact("dmat2s", dmat2s, &cases(awkward, |a| DMat2::from_cols_array(&a)));
}

#[test]
fn three_by_three() {
    #[accel::kernels(strict)]
    fn mat3s(cases: &[[Mat3; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| {
                matrices!(
                    Mat3,
                    case,
                    a,
                    b,
                    c,
                    Mat3::from_scale(a.transform_point2(b.x_axis.xy())),
                    Mat3::from_translation(a.transform_vector2(b.x_axis.xy()))
                )
            })
            .collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn mat3as(cases: &[[Mat3A; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| {
                matrices!(
                    Mat3A,
                    case,
                    a,
                    b,
                    c,
                    Mat3A::from_scale(a.transform_point2(b.x_axis.xy())),
                    Mat3A::from_translation(a.transform_vector2(b.x_axis.xy()))
                )
            })
            .collect();
        printed(results)
    }
    exact("mat3s", mat3s, &cases(awkward, |a| Mat3::from_cols_array(&a.map(|a| a as f32))));
    exact("mat3as", mat3as, &cases(awkward, |a| Mat3A::from_cols_array(&a.map(|a| a as f32))));
}

#[test]
fn four_by_four() {
    #[accel::kernels(strict)]
    fn mat4s(cases: &[[Mat4; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| {
                let (v, turn) = (b.x_axis.xyz(), Quat::from_vec4(c.y_axis));
                matrices!(
                    Mat4,
                    case,
                    a,
                    b,
                    c,
                    Mat4::from_scale(a.transform_point3(v)),
                    Mat4::from_translation(a.project_point3(v)),
                    Mat4::from_rotation_translation(turn, a.transform_vector3(v)),
                    Mat4::from_scale_rotation_translation(v, turn, v),
                    Mat4::from_mat3(Mat3::from_mat4(a))
                )
            })
            .collect();
        printed(results)
    }
    #[accel::kernels(strict)]
    fn dmat4s(cases: &[[DMat4; 3]]) -> Vec<String> {
        let results: Vec<_> = cases
            .iter()
            .enumerate()
            .map(|(case, &[a, b, c])| {
                let (v, turn) = (b.x_axis.xyz(), DQuat::from_vec4(c.y_axis));
                matrices!(
                    DMat4,
                    case,
                    a,
                    b,
                    c,
                    DMat4::from_scale(a.transform_point3(v)),
                    DMat4::from_translation(a.project_point3(v)),
                    DMat4::from_rotation_translation(turn, a.transform_vector3(v)),
                    DMat4::from_scale_rotation_translation(v, turn, v),
                    DMat4::from_mat3(DMat3::from_mat4(a))
                )
            })
            .collect();
        printed(results)
    }
    exact("mat4s", mat4s, &cases(awkward, |a| Mat4::from_cols_array(&a.map(|a| a as f32))));
    exact("dmat4s", dmat4s, &cases(awkward, |a| DMat4::from_cols_array(&a)));
}

#[test]
fn rotations() {
    #[accel::kernels(strict)]
    fn turns(cases: &[[Vec3; 3]]) -> Vec<String> {
        let results: Vec<_> =
            cases.iter().map(|&[a, b, _]| rotations!(Quat, Mat2, Mat3, Mat4, a, b)).collect();
        printed(results)
    }
    close("turns", turns, &cases(ordinary, |a| Vec3::from_array(a.map(|a| a as f32))), 1e-4);
}
