//! Code that looks supported and is not, and what must hold at the edges of what is.

use crate::ints;
use crate::support::{as_written, observe};
use accel::Target;
use std::fmt::Debug;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Wherever it runs.
#[track_caller]
pub fn same<R: PartialEq + Debug>(
    run: impl Fn() -> R + std::panic::RefUnwindSafe,
) -> Result<R, String> {
    let outcome = || {
        catch_unwind(&run).map_err(|payload| {
            payload
                .downcast_ref::<String>()
                .cloned()
                .or(payload.downcast_ref::<&str>().map(|text| (*text).to_owned()))
                .unwrap()
        })
    };
    let expected = as_written(outcome);
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(observe(target, outcome).0, expected, "on {target:?}");
    }
    expected
}

#[test]
fn a_move_closure_changes_its_own_copy() {
    #[accel::kernels]
    #[allow(unused_assignments, unused_variables, reason = "that is the trap")]
    fn run() -> (i32, Vec<i32>) {
        let (a, mut total, mut shift) = (ints(99, 1), 0, 1);
        a.iter().for_each(move |x| total += x);
        let add = move |x: i32| x + shift;
        shift = 2;
        (total, a.iter().map(|&x| add(x) * shift).collect())
    }
    assert_eq!(same(run).unwrap().0, 0);
}

#[test]
fn a_move_closure_keeps_the_reference_that_it_took() {
    #[accel::kernels(strict)]
    fn run(a: &[i32]) -> Vec<i32> {
        let gap = |i: usize| {
            let mut item = &a[i];
            let first = move || *item;
            item = &a[i + 1];
            *item - first()
        };
        (0..a.len() - 1).map(gap).collect()
    }
    assert_eq!(same(|| run(&[1, 3, 9])).unwrap(), [2, 6]);
}

#[test]
fn a_borrowed_iterator_moves_on() {
    fn two_pairs(items: &mut impl Iterator<Item = i32>) -> i32 {
        items.take(2).sum::<i32>() - items.take(2).sum::<i32>()
    }
    fn twice(items: &mut impl Iterator<Item = i32>) -> bool {
        items.any(|x| x == 9) && items.any(|x| x == 9)
    }
    #[accel::kernels]
    fn run(a: &[i32]) -> (Vec<i32>, Vec<bool>) {
        let gaps = a.chunks(4).map(|row| two_pairs(&mut row.iter().copied())).collect();
        (gaps, a.chunks(4).map(|row| twice(&mut row.iter().copied())).collect())
    }
    assert_eq!(same(|| run(&[1, 2, 3, 9])).unwrap(), (vec![-9], vec![false]));
}

#[test]
fn a_closure_keeps_the_variable_that_a_later_one_hides() {
    #[accel::kernels]
    fn run() -> Vec<i32> {
        let k = 1;
        let add = |x: i32| x + k;
        let k = 100;
        (0..9).map(|x| add(x) + k).collect()
    }
    assert_eq!(same(run).unwrap()[0], 101);
}

#[test]
fn items_that_are_passed_over_still_panic() {
    #[accel::kernels]
    fn skipped(a: &[i32]) -> i32 {
        a.iter().map(|x| 60 / x).skip(1).sum()
    }
    #[accel::kernels]
    fn zipped(a: &[i32]) -> i32 {
        (0..9).filter(|_| true).map(|i| a[i]).zip(0..2).map(|pair| pair.0).sum::<i32>()
            + (0..9u8).map(|i| a[i as usize]).zip(0..3).count() as i32
    }
    _ = same(|| skipped(&[0, 1, 2]));
    assert_eq!(same(|| skipped(&[1, 2, 3])), Ok(50));
    _ = same(|| zipped(&[1, 2, 3]));
}

#[test]
fn destructors_run() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Guard(i32);
    impl Drop for Guard {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Relaxed);
        }
    }
    #[accel::kernels]
    fn run() -> usize {
        let mut a = ints(50, 1);
        for x in &mut a {
            *x += Guard(1).0;
        }
        let guards: Vec<Guard> = a.iter().map(|&x| Guard(x)).collect();
        for (x, guard) in a.iter_mut().zip(guards) {
            *x = guard.0;
        }
        DROPS.swap(0, Relaxed)
    }
    assert_eq!(same(run), Ok(100));
}

#[test]
fn uneven_pushes_keep_their_order() {
    #[accel::kernels]
    fn run() -> [Vec<i32>; 3] {
        let (a, [mut some, mut early, mut ragged]) =
            (ints(99, 1), [const { Vec::<i32>::new() }; 3]);
        for &x in &a {
            if x > 500 {
                some.push(x);
            }
        }
        for &x in &a {
            if x < 99 {
                continue;
            }
            early.push(x);
        }
        for i in 0..9 {
            ragged.extend(0..i);
        }
        [some, early, ragged]
    }
    assert_eq!(same(run).unwrap()[2].len(), 36);
}

#[test]
fn a_panic_leaves_no_blank_elements() {
    #[accel::kernels]
    fn divide(out: &mut Vec<i32>, a: &[i32]) {
        for x in a {
            out.push(6 / x);
        }
    }
    let run = || {
        let mut out = vec![9];
        catch_unwind(std::panic::AssertUnwindSafe(|| divide(&mut out, &[1, 2, 0, 3]))).unwrap_err();
        out
    };
    assert_eq!(same(run), Ok(vec![9, 6, 3]));
}

#[test]
fn a_short_row_panics_as_in_rust() {
    #[accel::kernels]
    fn column(rows: &[Vec<i32>], x: usize) -> i32 {
        rows.iter().map(|row| row[x]).sum()
    }
    let rows = [vec![1, 2, 3], vec![4, 5], vec![6, 7, 8]];
    assert_eq!(same(|| column(&rows, 1)), Ok(14));
    assert_eq!(
        same(|| column(&rows, 2)).unwrap_err(),
        "index out of bounds: the len is 2 but the index is 2"
    );
}

#[test]
fn very_uneven_rows_run_on_rayon() {
    #[accel::kernels]
    fn sums(rows: &[Vec<i32>]) -> Vec<i32> {
        rows.iter().map(|row| row.iter().sum()).collect()
    }
    let mut rows = vec![vec![1]; 1000];
    rows[7] = vec![2; 9000];
    let (result, profile) = observe(Target::Gpu, || sums(&rows));
    assert_eq!((result[7], profile.of("sums").runs.cpu), (18_000, 1));
    let has_int64 = accel::devices()[0].has_int64;
    assert!(profile.of("sums").fell_back_because(if has_int64 {
        "too uneven"
    } else {
        "no `i64`"
    }));
}

#[test]
fn nan_keys_and_inconsistent_orders_are_left_to_std() {
    #[accel::kernels]
    fn run(a: &[f32]) -> [Option<usize>; 2] {
        let lenient = (0..a.len())
            .max_by(|&i, &j| a[i].partial_cmp(&a[j]).unwrap_or(std::cmp::Ordering::Equal));
        [lenient, (0..a.len()).min_by(|&i, &j| (i % 3).cmp(&(j % 2)))]
    }
    assert_eq!(same(|| run(&[9.0, f32::NAN, 1.0, 0.5])).unwrap()[0], Some(2));
}

#[test]
fn a_variable_from_outside_is_private_only_if_it_carries_nothing() {
    #[accel::kernels]
    fn run() -> [[i32; 50]; 2] {
        let (mut previous, mut pair, mut out) = (0, [0; 2], [[0; 50]; 2]);
        for i in 0..50 {
            if i % 2 == 0 {
                previous = i as i32;
            }
            out[0][i] = previous;
        }
        for i in 0..50 {
            pair[i % 2] = i as i32;
            out[1][i] = pair[0] + pair[1];
        }
        out
    }
    assert_eq!(same(run).unwrap().map(|row| row[9]), [8, 17]);
}

#[test]
fn a_verdict_names_the_calls_down_to_the_cause() {
    fn fibonacci(n: u32) -> u32 {
        if n < 2 { n } else { fibonacci(n - 1) + fibonacci(n - 2) }
    }
    fn doubled(n: u32) -> u32 {
        2 * fibonacci(n)
    }
    #[accel::kernels]
    fn run() -> (Vec<u32>, &'static str) {
        ((0..9).map(|n| doubled(n) + 1).collect(), __ACCEL_FUNCTION.report.text)
    }
    let (values, report) = same(run).unwrap();
    assert_eq!(values[8], 43);
    let places =
        ["`fibonacci` is recursive", "in `fibonacci`, called at", "in `doubled`, called at"]
            .map(|part| report.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{report}");
}

#[test]
fn a_tree_of_helpers_hits_the_stated_limit() {
    macro_rules! tree {
        ($last:ident) => { fn $last(x: u32) -> u32 { x.rotate_left(1) } };
        ($own:ident $next:ident $($rest:ident)*) => {
            fn $own(x: u32) -> u32 { $next(x) | $next(x) | $next(x) | $next(x) }
            tree!($next $($rest)*);
        };
    }
    tree!(f0 f1 f2 f3 f4 f5 f6 f7 f8);
    #[accel::kernels]
    fn run() -> (Vec<u32>, &'static str) {
        ((0..2).map(|n| f0(n) + 1).collect(), __ACCEL_FUNCTION.report.text)
    }
    let (values, report) = same(run).unwrap();
    assert!(values == [1, 3] && report.contains("over 50000 expressions"), "{report}");
}

#[test]
fn a_comparison_with_a_side_effect_runs_as_often_as_written() {
    fn cost(x: i32, calls: &mut u32) -> i32 {
        *calls += 1;
        x % 100
    }
    #[accel::kernels]
    fn run(a: &[i32]) -> u32 {
        let mut calls = 0;
        a.iter().min_by(|p, q| cost(**p, &mut calls).cmp(&cost(**q, &mut calls)));
        calls
    }
    assert_eq!(same(|| run(&ints(1000, 1))), Ok(1998));
}

#[test]
fn a_guard_in_a_named_chain_ends_with_its_statement() {
    #[accel::kernels]
    fn run() -> Vec<i32> {
        let cell = std::cell::RefCell::new(vec![1; 3]);
        let positions = 0..cell.borrow().len();
        for i in positions {
            cell.borrow_mut()[i] += 1;
        }
        cell.into_inner()
    }
    assert_eq!(same(run), Ok(vec![2; 3]));
}

#[test]
fn a_move_closure_keeps_its_array_between_calls() {
    #[accel::kernels]
    fn run(a: &[i32]) -> Vec<i32> {
        let mut last = [0; 2];
        let sums = a.iter().enumerate().map(move |(i, &x)| {
            last[i % 2] = x;
            last[0] + last[1]
        });
        sums.collect()
    }
    assert_eq!(same(|| run(&[1, 2, 4, 8])), Ok(vec![1, 3, 6, 12]));
}
