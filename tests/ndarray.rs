//! The model of `ndarray`, against the crate.

mod support;

use accel::Target;
use ndarray::Zip;
use ndarray::parallel::prelude::*;
use ndarray::prelude::*;
use std::fmt::Debug;
use std::panic::catch_unwind;
use support::{as_written, observe, same_on_all_targets};

fn table(rows: usize, columns: usize) -> Array2<i32> {
    Array2::from_shape_fn((rows, columns), |(r, c)| ((r * 37 + c * c * 11) % 101) as i32 - 40)
}

/// Views of 13 × 9 cells: sliced, transposed, stepped and reversed.
fn views(all: &mut Array2<i32>, which: usize) -> ArrayViewMut2<'_, i32> {
    match which {
        0 => all.slice_mut(s![2..15, 3..12]),
        1 => all.slice_mut(s![..9, ..13]).reversed_axes(),
        2 => all.slice_mut(s![..26;2, 1..28;3]),
        _ => all.slice_mut(s![..13;-1, ..18;-2]),
    }
}

/// For inputs on which a kernel may give way to the loop as written.
#[track_caller]
fn same_anyhow<R: PartialEq + Debug>(run: impl Fn() -> R) {
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(observe(target, &run).0, as_written(&run), "on {target:?}");
    }
}

#[test]
fn cells_are_indexed_in_any_layout() {
    #[accel::kernels(strict)]
    fn smooth(mut to: ArrayViewMut2<i32>, from: &ArrayRef2<i32>) {
        let (rows, columns) = to.dim();
        for r in 1..rows {
            for c in 0..columns {
                let next = from.get((r, c + 1)).copied().unwrap_or(from.shape()[0] as i32);
                to[[r, c]] += from[(r - 1, c)] * 2 + next + from.t()[[c, r]] - from.column(c)[0];
            }
        }
    }
    for which in 0..4 {
        same_on_all_targets(&["smooth"], || {
            let (mut to, mut from) = (table(30, 30), table(31, 29));
            smooth(views(&mut to, which), &views(&mut from, (which + 1) % 4));
            to
        });
    }
}

#[test]
fn whole_arrays_change_in_place() {
    #[accel::kernels(strict)]
    fn update(mut a: ArrayViewMut2<i32>, b: ArrayView2<i32>, k: i32) -> i32 {
        a.mapv_inplace(|x| x * k);
        a.scaled_add(3, &b);
        a.zip_mut_with(&b, |a, &b| *a ^= b);
        a.row_mut(2).fill(k);
        a.slice_mut(s![..=-3, ..2]).assign(&b.slice(s![2.., -2..;-1]));
        for ((r, c), x) in a.indexed_iter_mut() {
            *x += (r * 100 + c) as i32;
        }
        let products = a.iter().zip(b.t().iter()).map(|(a, b)| a * b).sum::<i32>();
        products + a.sum()
    }
    for which in 0..4 {
        same_on_all_targets(&["update"], || {
            let mut all = table(30, 30);
            (update(views(&mut all, which), table(13, 9).view(), 5), all)
        });
    }
    same_anyhow(|| update(table(3, 2).view_mut(), table(3, 2).view(), 5));
}

#[test]
fn lanes_and_sections_are_views() {
    #[accel::kernels(strict)]
    fn mix(a: &mut Array2<i32>, cube: &Array<i32, Ix3>, weights: &Array1<i32>) -> Array1<i32> {
        for mut row in a.rows_mut() {
            let most = row.iter().fold(0, |most, &x| x.max(most));
            row.mapv_inplace(|x| most - x);
        }
        for (c, mut column) in a.axis_iter_mut(Axis(1)).enumerate() {
            column[0] = column.sum() + cube.index_axis(Axis(2), c)[[1, 2]];
        }
        a.outer_iter_mut().into_par_iter().enumerate().for_each(|(r, mut row)| {
            row += &cube.slice(s![r, -1, ..]);
            row[1] = cube.slice(s![r, 1..=2, ..;2]).sum();
        });
        let mut scores = Array::zeros(a.nrows());
        Zip::from(&mut scores).and(a.rows()).and(cube.outer_iter()).for_each(
            |score, row, sheet| {
                *score = row.dot(weights) + sheet[[0, 1]];
            },
        );
        let products = a.dot(weights);
        scores.zip_mut_with(&products, |score, product| *score += 2 * product);
        scores
    }
    let cube = Array::from_shape_fn((13, 4, 9), |(i, j, k)| (i * 50 + j * j * 7 + k) as i32);
    for a in [table(13, 9), table(9, 13).reversed_axes()] {
        same_on_all_targets(&["mix"], || {
            let mut a = a.clone();
            (mix(&mut a, &cube, &Array::from_iter(-4..5)), a)
        });
    }
}

#[test]
fn zips_take_arrays_views_and_indices() {
    #[accel::kernels(strict)]
    fn step(a: &mut Array2<i32>, b: &mut ArrayViewMut2<i32>, c: ArrayView2<i32>) {
        Zip::from(&mut *a).and(&mut *b).and(c).for_each(|a, b, &c| {
            *b = 3 * *b - c;
            *a += *b;
        });
        Zip::indexed(a).and(&c).par_for_each(|(r, k), a, c| *a += c * (r + 20 * k) as i32);
    }
    for which in 0..4 {
        same_on_all_targets(&["step"], || {
            let (mut a, mut b) = (table(13, 9), table(30, 30));
            step(&mut a, &mut views(&mut b, which), table(9, 13).t());
            (a, b)
        });
    }
    same_anyhow(|| step(&mut table(0, 3), &mut table(0, 3).view_mut(), table(3, 0).t()));
}

#[test]
fn four_axes() {
    #[accel::kernels(strict)]
    fn number(a: &mut Array4<f32>) -> Option<f32> {
        for ((i, j, k, l), x) in a.indexed_iter_mut() {
            *x = (i + 2 * j * k + l * l) as f32;
        }
        a.mean()
    }
    same_on_all_targets(&["number"], || {
        let mut a = Array4::zeros((2, 4, 8, 4)).permuted_axes([2, 0, 3, 1]);
        (number(&mut a), a)
    });
}

#[test]
fn results_have_the_layout_that_the_crate_gives() {
    #[accel::kernels(strict)]
    fn slopes(a: ArrayView2<i32>) -> [Array2<f32>; 2] {
        let steps = Zip::from(a.slice(s![.., 2..]))
            .and(a.slice(s![.., ..-2]))
            .map_collect(|right, left| (right - left) as f32);
        [steps, a.mapv(|x| x as f32 * 0.5)]
    }
    let run = |a: ArrayView2<i32>| slopes(a).map(|made| (made.strides().to_vec(), made));
    same_on_all_targets(&["slopes"], || run(views(&mut table(30, 30), 2).view()));
    same_anyhow(|| run(table(9, 13).t()));
    same_anyhow(|| run(table(9, 13).slice(s![..;-1, ..])));
    same_anyhow(|| run(table(0, 5).view()));
}

#[test]
fn a_closure_with_state_sees_the_order_in_memory() {
    #[accel::kernels(strict)]
    fn digest(cube: ArrayView3<u32>, out: &mut [u32]) {
        for (sheet, out) in cube.outer_iter().zip(out) {
            let mut state = sheet.fold(0, |state: u32, x| state.wrapping_mul(31) ^ x);
            sheet.for_each(|x| state = state.wrapping_mul(17) ^ x);
            *out = state;
        }
    }
    #[accel::kernels(strict)]
    fn list(a: ArrayView2<i32>) -> Vec<i32> {
        let mut all = Vec::<i32>::new();
        Zip::from(a).for_each(|&x| all.push(x));
        all
    }
    let cube = Array::from_shape_fn((5, 5, 5), |(i, j, k)| (i * 50 + j * 7 + k) as u32);
    let run = |cube: ArrayView3<u32>| {
        let mut out = [0; 5];
        digest(cube, &mut out);
        out
    };
    same_on_all_targets(&["digest", "list"], || (run(cube.view()), list(table(4, 5).view())));
    same_anyhow(|| (run(cube.t()), run(cube.slice(s![.., ..;-1, ..])), list(table(4, 5).t())));
}

#[test]
fn broadcasting_is_left_to_the_crate() {
    #[accel::kernels(strict)]
    fn copy(to: &mut Array2<i32>, from: &Array2<i32>) {
        to.assign(from);
    }
    same_anyhow(|| {
        let mut to = table(6, 5);
        copy(&mut to, &table(1, 5));
        to
    });
}

#[test]
fn bounds_and_shapes_are_checked_by_axis() {
    #[accel::kernels(strict)]
    fn shift(to: &mut Array2<i32>, from: &Array2<i32>) {
        for ((r, c), x) in to.indexed_iter_mut() {
            *x = from[[r, c + 1]];
        }
    }
    #[accel::kernels(strict)]
    fn add(to: &mut Array2<i32>, from: &Array2<i32>) {
        Zip::from(to).and(from).for_each(|to, from| *to += from);
    }
    #[accel::kernels(strict)]
    fn total(a: &Array1<i8>) -> i8 {
        a.sum()
    }
    assert!(as_written(|| catch_unwind(|| shift(&mut table(4, 5), &table(5, 5))).is_err()));
    same_anyhow(|| catch_unwind(|| shift(&mut table(4, 5), &table(5, 5))).is_err());
    same_anyhow(|| catch_unwind(|| add(&mut table(4, 5), &table(5, 4))).is_err());
    let alternating = Array::from_shape_fn(32, |i| if i % 2 == 0 { 100 } else { -100 });
    same_anyhow(|| catch_unwind(|| total(&alternating)).ok());
}
