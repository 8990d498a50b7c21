//! What one thread does: its loads ahead, its small sorts, and the checks that it leaves to the launch.

use accel::Target;

use crate::support::observe;
use crate::{filled, fractions, same_everywhere, under_each_shader, whole};

#[test]
fn a_recurrence_sees_what_earlier_trips_have_stored() {
    #[accel::kernels(strict)]
    fn sweep(a: &mut [f32], x: &[f32], [columns, rows, pitch]: [usize; 3]) {
        for c in 0..columns {
            for r in 1..rows {
                a[r * columns + c] = a[(r - 1) * columns + c] / 2.0 + x[r * pitch + c];
            }
            let mut last = 1.0;
            for r in (0..rows).rev() {
                last = a[r * columns + c] - last / 4.0;
                a[r * columns + c] = last;
            }
            for r in 0..rows - 1 {
                last = a[(r + 1) * columns + c] + last / 8.0;
                a[r * columns + c] = last;
            }
        }
    }
    #[accel::kernels(strict)]
    fn revisit(a: &mut [f32], rows: usize, step: usize) {
        for row in a.chunks_exact_mut(rows) {
            let mut last = 1.0;
            for r in 0..rows {
                last = row[r * step] - last / 4.0;
                row[r * step] = last;
            }
        }
    }
    let x = fractions(20 * 75, 1);
    same_everywhere("sweep", "a thread", || filled(20 * 75, |a| sweep(a, &x, [20, 75, 19])));
    for step in [0, 1] {
        same_everywhere("revisit", "a thread", || filled(9 * 75, |a| revisit(a, 75, step)));
    }
}

#[test]
fn edge_tests_limits_and_sorts_keep_the_fast_variant() {
    #[accel::kernels(strict)]
    fn smooth(out: &mut [f32], a: &[f32], w: usize, limit: f32) {
        let h = a.len() / w;
        for y in 0..h {
            for x in 0..w {
                let (at, right) = (y * w + x, if x + 1 == w { x - 1 } else { x + 1 });
                let below = if y + 1 < h { a[at + w] } else { 0.5 };
                let mut all = [a[at], a[y * w + right], below, 0.25, -a[at] / 3.0];
                all.sort_by(f32::total_cmp);
                out[at] = (all[1] + 2.0 * all[3]).clamp(-limit, w as f32 / 30.0);
            }
        }
    }
    let a = fractions(30 * 17, 1);
    let run = |limit| filled(a.len(), |out| smooth(out, &a, 30, limit));
    same_everywhere("smooth", "a thread", || run(0.75));
    let schedules = observe(Target::Gpu, || run(0.75)).1.of("smooth").schedules;
    assert!(schedules.keys().all(|name| !name.contains("every check")), "{schedules:?}");
    for limit in [-1.5, f32::NAN] {
        assert!(observe(Target::Gpu, || std::panic::catch_unwind(|| run(limit))).0.is_err());
    }
}

#[test]
fn windows_that_an_edge_cuts_short_or_that_leap_have_no_tiles() {
    #[accel::kernels(strict)]
    fn pool(out: &mut [f32], a: &[f32], [side, pooled, step]: [usize; 3]) {
        for i in 0..pooled {
            for j in 0..pooled {
                let columns = (j * step).saturating_sub(1)..(j * step + 2).min(side);
                let rows = (i * step).saturating_sub(1)..(i * step + 2).min(side);
                let top = |r: usize| columns.clone().map(|c| a[r * side + c]).fold(0.0, f32::max);
                out[i * pooled + j] = rows.map(top).fold(0.0, f32::max);
            }
        }
    }
    let a = whole(800 * 800, 1);
    let run = || filled(400 * 400, |out| pool(out, &a, [800, 400, 2]));
    same_everywhere("pool", "a thread", run);
    let schedules = observe(Target::Gpu, run).1.of("pool").schedules;
    assert!(
        schedules.keys().all(|it| !it.contains("tiles") && !it.contains("every")),
        "{schedules:?}"
    );
}

#[test]
fn masked_loads_stay_within_their_rows() {
    #[accel::kernels(strict)]
    fn masked(sums: &mut [f32], a: &[f32], mask: &[u8], spare: &[f32]) {
        for (sum, row) in sums.iter_mut().zip(a.chunks_exact(mask.len())) {
            let mut total = 0.0;
            for j in 0..mask.len() {
                if mask[j] > 9 {
                    total += row[j] + spare.get(j).copied().unwrap_or(1.0);
                }
            }
            *sum = total;
        }
    }
    let (a, mask, spare) = (whole(40 * 900, 1), whole(900, 2), whole(5, 3));
    same_everywhere("masked", "segmented", || filled(40, |sums| masked(sums, &a, &mask, &spare)));
}

#[test]
fn sums_in_a_small_array_may_round_otherwise_than_on_rayon() {
    #[accel::kernels(strict)]
    fn pull(forces: &mut [[f32; 2]], x: &[f32], w: usize) {
        for (to, row) in forces.iter_mut().zip(x.chunks_exact(w)) {
            let mut force = [0.0; 2];
            for &x in row {
                for axis in 0..2 {
                    force[axis] += x / (3 + axis) as f32;
                }
            }
            *to = force;
        }
    }
    let x = fractions(300 * 400, 1);
    let run = || {
        let mut forces = vec![[0.0; 2]; 300];
        pull(&mut forces, &x, 400);
        forces
    };
    // A spot check that took the other order for a fault would have these fall back.
    let expected = crate::support::as_written(run);
    for forces in under_each_shader("pull", "segmented", run) {
        let mut pairs = forces.as_flattened().iter().zip(expected.as_flattened());
        assert!(forces != expected && pairs.all(|(a, b)| (a - b).abs() < 1e-3));
    }
}
