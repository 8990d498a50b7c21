//! `ACCEL_COMPARE`.

use accel::Target;

use crate::assert_contains;
use crate::child::isolated;
use crate::kernels::{ill_conditioned, nearly_distinct, scatter, total};
use crate::support::{Runs, as_written, observe};

const COMPARE: &[(&str, &str)] = &[("ACCEL_COMPARE", "1")];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Full(f32),
}

#[derive(Clone, Debug, PartialEq)]
struct World {
    cells: Vec<Cell>,
    rows: Vec<Vec<u32>>,
    sums: Vec<u32>,
    kept: Vec<u32>,
}

/// A loop of each kind that has to be undone, or whose results are new.
#[accel::kernels]
fn evolve(world: &mut World, input: &[u32]) -> (Vec<(u32, u32)>, u32, usize) {
    for cell in world.cells.iter_mut() {
        *cell = match *cell {
            Cell::Empty => Cell::Full(1.0),
            Cell::Full(level) if level < 50.0 => Cell::Full(level + 1.0),
            Cell::Full(_) => Cell::Empty,
        };
    }
    for row in world.rows.iter_mut() {
        for value in row.iter_mut() {
            *value += 1;
        }
    }
    let mut running = 0;
    for i in 0..input.len() {
        running += input[i];
        world.sums[i] += running;
    }
    for &value in input {
        if value % 3 == 0 {
            world.kept.push(value);
        }
    }
    let pairs: Vec<(u32, u32)> = input.iter().map(|&value| (value, value * 2)).collect();
    let mut found = 0;
    for i in 0..input.len() {
        if input[i] == 77 {
            found = i;
            break;
        }
    }
    (pairs, running, found)
}

#[test]
fn each_kernel_runs_three_ways_and_counts_once() {
    let stderr = isolated(COMPARE, || {
        let cell = |i| if i % 3 == 0 { Cell::Empty } else { Cell::Full(i as f32) };
        let (cells, rows) = ((0..100).map(cell).collect(), (1..20).map(|n| vec![5; n]).collect());
        let (mut world, input) =
            (World { cells, rows, sums: vec![1; 300], kept: vec![9] }, Vec::from_iter(0..300));
        let mut expected = world.clone();
        for _ in 0..2 {
            let (result, profile) = observe(Target::Auto, || evolve(&mut world, &input));
            assert_eq!(profile.of("evolve").runs, Runs { gpu: 6, cpu: 6, seq: 6 }, "{profile:#?}");
            assert_eq!(result, as_written(|| evolve(&mut expected, &input)));
            assert_eq!(world, expected);
        }
    });
    let Some(stderr) = stderr else { return };
    assert_contains(&stderr, "kernels compared: 6; with a mismatch: 0");
    assert_eq!(stderr.matches("2 launches, each").count(), 6, "{stderr}");
    // The pairs, and the search, which goes on as written from where its kernel stopped.
    assert!(stderr.matches("compared with rayon's").count() <= 2, "{stderr}");
}

#[test]
fn a_reordered_sum_is_reported_and_the_plain_one_is_kept() {
    let stderr = isolated(COMPARE, || assert_eq!(total(&ill_conditioned()), 0.0));
    let Some(stderr) = stderr else { return };
    assert_contains(&stderr, "accel: mismatch in `total` (tests/workflow/kernels.rs:12): ");
    assert_contains(&stderr, "is 0.0 as written, but ");
    assert_contains(&stderr, "kernels compared: 1; with a mismatch: 1");
}

/// Each row's sum is reordered within an array or a new `Vec`, where only the plain loop differs.
#[accel::kernels]
fn running_totals(to: &mut [f32], from: &[f32]) -> Vec<f32> {
    let (mut sum, mut other, mut pushed) = (0.0, 0.0, vec![5.0]);
    for i in 0..from.len() {
        sum += from[i];
        to[i] = sum;
    }
    for i in 0..from.len() {
        other += from[i];
        pushed.push(other);
    }
    pushed
}

#[test]
fn arrays_and_new_items_are_compared_with_those_as_written() {
    let stderr = isolated(COMPARE, || {
        let (from, mut to) = ([vec![1e8], vec![3.0; 20_000]].concat(), vec![0.0; 20_001]);
        let pushed = running_totals(&mut to, &from);
        assert_eq!((to[20_000], pushed[0], pushed[20_001]), (1e8, 5.0, 1e8));
    });
    let Some(stderr) = stderr else { return };
    assert_contains(&stderr, "mismatch: `to` at index ");
    assert_contains(&stderr, "mismatch: `pushed` at index ");
    assert_contains(&stderr, "is 100000000.0 as written, but ");
}

#[test]
fn a_false_claim_is_reported_and_the_plain_result_is_kept() {
    let stderr = isolated(COMPARE, || {
        let mut to = vec![0; 1000];
        scatter(&mut to, &nearly_distinct());
        assert_eq!(to[7], 900);
    });
    let Some(stderr) = stderr else { return };
    assert_contains(&stderr, "`unsafe(independent)` is false: `to` at index 7 is 900 in order");
}

#[test]
fn a_panic_is_the_plain_loops() {
    isolated(COMPARE, || {
        let panic = std::panic::catch_unwind(|| scatter(&mut [0; 4], &[0, 9, 8])).unwrap_err();
        assert_contains(panic.downcast_ref::<String>().unwrap(), "the index is 9");
    });
}

#[accel::kernels]
fn square_and_add(squares: &mut [f32], values: &[f32], n: usize) -> f32 {
    let mut sum = 0.0;
    for i in 0..n {
        squares[i] = values[i] * values[i];
    }
    for i in 0..n {
        sum += squares[i];
    }
    sum
}

#[test]
fn loops_that_would_fuse_are_compared_apart() {
    let run = || assert_eq!(square_and_add(&mut [0.0; 3], &[1.0, 2.0, 3.0], 3), 14.0);
    let Some(stderr) = isolated(&[COMPARE[0], ("ACCEL_REPORT", "1")], run) else { return };
    assert_contains(&stderr, "are fused");
    assert_contains(&stderr, "kernels compared: 2; with a mismatch: 0");
}
