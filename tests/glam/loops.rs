//! The types of `glam` around a loop: captured, stored, accumulated into, and in a panic.

use crate::compare::{cases, ordinary};
use crate::support::{as_written, observe, same_on_all_targets};
use accel::Target;
use glam::{IVec2, Mat2, Mat4, Quat, Vec3, Vec3A, Vec4};

fn points() -> Vec<Vec3> {
    cases(ordinary, |a| Vec3::from_array(a.map(|a| a as f32))).concat()
}

#[test]
fn simd_types_are_captured_updated_and_collected() {
    #[accel::kernels(strict)]
    fn view(points: &mut [Vec3A], eye: Vec3) -> Vec<Mat2> {
        let camera =
            Mat4::perspective_rh(0.9, 1.6, 0.1, 9.0) * Mat4::look_at_rh(eye, Vec3::ZERO, Vec3::Y);
        let turn = Quat::from_rotation_y(0.3).slerp(Quat::IDENTITY, 0.5);
        let kept = Vec3A::from(eye).cmpgt(Vec3A::splat(2.5));
        for point in points.iter_mut() {
            *point = Vec3A::select(kept, *point, camera.project_point3a(turn * *point));
        }
        points.iter().map(|point| Mat2::from_diagonal(point.truncate())).collect()
    }
    same_on_all_targets(&["view"], || {
        let mut points: Vec<_> = points().into_iter().map(Vec3A::from).collect();
        (view(&mut points, Vec3::new(2.0, 3.0, 7.0)), points)
    });
}

#[test]
fn sums_are_reductions() {
    #[accel::kernels(strict)]
    fn total(points: &[Vec3]) -> Vec4 {
        points.iter().map(|point| point.round().extend(1.0)).sum()
    }
    let points = points();
    same_on_all_targets(&["total"], || total(&points));
}

#[test]
fn a_nan_wipes_out_the_bounds_before_it() {
    #[accel::kernels(strict)]
    fn bounds(points: &[Vec3], start: Vec3) -> (Vec3, Vec3) {
        let (mut low, mut high) = (start, -start);
        for &point in points {
            low = low.min(point);
            high = high.max(point);
        }
        (low, high)
    }
    let mut points = points();
    for start in [Vec3::INFINITY, Vec3::NAN] {
        same_on_all_targets(&["bounds"], || bounds(&points, start));
    }
    let late = points.len() - 3;
    points[late].y = f32::NAN;
    let run = || bounds(&points, Vec3::INFINITY);
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(observe(target, run).0, as_written(run));
    }
}

#[test]
fn a_missing_lane_and_a_zero_divisor_panic_as_written() {
    #[accel::kernels(strict)]
    fn pick(cells: &[IVec2], lane: usize, divisor: i32) -> Vec<i32> {
        cells.iter().map(|cell| (cell / divisor)[lane]).collect()
    }
    let cells: Vec<_> = (0..100).map(|i| IVec2::new(i, -i)).collect();
    same_on_all_targets(&["pick"], || pick(&cells, 1, 3));
    for (lane, divisor) in [(2, 3), (1, 0)] {
        let run = || {
            let panic = std::panic::catch_unwind(|| pick(&cells, lane, divisor)).unwrap_err();
            panic.downcast_ref::<&str>().copied()
        };
        for target in [Target::Cpu, Target::Gpu] {
            assert_eq!(observe(target, run).0, as_written(run));
        }
    }
}

#[test]
fn vectors_come_from_slices_and_go_back() {
    #[accel::kernels(strict)]
    fn normalize_all(flat: &mut [f32]) {
        for chunk in flat.chunks_exact_mut(3) {
            let (x, y, z): (f32, f32, f32) = Vec3::from_slice(chunk).normalize().into();
            glam::vec3(z, y, x).write_to_slice(chunk);
        }
    }
    same_on_all_targets(&["normalize_all"], || {
        let mut flat: Vec<_> = (0..3000).map(|i| ordinary(i) as f32).collect();
        normalize_all(&mut flat);
        flat
    });
}
