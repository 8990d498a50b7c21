//! `disjoint` and `covers` never claim too much, and do prove the usual indices.

use std::collections::HashSet;

use accel_runtime::generated::Role::{Differs, Free, Shared};
use accel_runtime::generated::{Interval, Role, Term, covers, disjoint};
use proptest::prelude::*;

use crate::{config, range};

/// Both coefficients, the range's ends, and the role.
type Plain = (i128, i128, (i128, i128), Role);

const TRUE: Interval = Interval::exact(1);

fn proves_disjoint(first: (i128, i128), second: i128, terms: &[Plain]) -> bool {
    let term = |&(a, b, (low, high), role): &Plain| Term {
        first: Interval::exact(a),
        second: Interval::exact(b),
        range: range(low, high),
        role,
    };
    let terms: Vec<Term> = terms.iter().map(term).collect();
    disjoint(range(first.0, first.1), Interval::exact(second), &terms) == TRUE
}

fn is_disjoint(first: (i128, i128), second: i128, terms: &[Plain]) -> bool {
    let mut differences: HashSet<i128> = (first.0 - second..=first.1 - second).collect();
    for &(a, b, (low, high), role) in terms {
        let pairs = (low..=high).flat_map(|x| (low..=high).map(move |y| (x, y)));
        let allowed = pairs.filter(|(x, y)| role == Free || (role == Shared) == (x == y));
        let steps: HashSet<i128> = allowed.map(|(x, y)| a * x - b * y).collect();
        differences = differences.iter().flat_map(|d| steps.iter().map(move |s| d + s)).collect();
    }
    !differences.contains(&0)
}

fn ends() -> impl Strategy<Value = (i128, i128)> {
    (-3..4i128, 0..5i128).prop_map(|(low, span)| (low, low + span))
}

fn term(role: impl Strategy<Value = Role>) -> impl Strategy<Value = Plain> {
    let coefficient = || prop_oneof![-3..4i128, -30..30i128];
    (coefficient(), proptest::option::of(coefficient()), ends(), role)
        .prop_map(|(a, b, ends, role)| (a, b.unwrap_or(a), ends, role))
}

fn others() -> impl Strategy<Value = Vec<Plain>> {
    proptest::collection::vec(term(prop_oneof![Just(Shared), Just(Free)]), 0..4)
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn disjoint_is_sound_and_exact_for_equal_coefficients(
        first in ends(), second in -20..20i128, tested in term(Just(Differs)), mut terms in others(),
    ) {
        prop_assert_eq!(proves_disjoint(first, second, &terms), is_disjoint(first, second, &terms));
        for tested in [tested, (tested.0, tested.0, tested.2, Differs)] {
            terms.push(tested);
            let (proved, truth) =
                (proves_disjoint(first, second, &terms), is_disjoint(first, second, &terms));
            prop_assert!(proved == truth || (truth && tested.0 != tested.1), "{terms:?}");
            terms.pop();
        }
    }

    #[test]
    fn covers_is_sound(
        length in 0..12i128,
        base in -4..8i128,
        terms in proptest::collection::vec((-5..6i128, -2..3i128, -1..5i128), 0..4),
    ) {
        let mut values = HashSet::from([base]);
        for &(coefficient, low, span) in &terms {
            let add = |value| (low..=low + span).map(move |x| value + coefficient * x);
            values = values.into_iter().flat_map(add).collect();
        }
        let terms = terms.iter().map(|&(c, low, span)| (Interval::exact(c), range(low, low + span)));
        let verdict = covers(range(0, length - 1), Interval::exact(base), &terms.collect::<Vec<_>>());
        prop_assert!(verdict == range(0, 1) || (0..length).all(|index| values.contains(&index)));
    }
}

#[test]
fn the_usual_indices_are_decided_at_any_size() {
    for n in [5, 6, 1000, 1_000_003, 1 << 31] {
        let (all, inner, same) = ((0, n - 1), (1, n - 2), |c, ends, role| (c, c, ends, role));
        let cases: [(&str, bool, i128, &[Plain]); 15] = [
            ("rows", true, 0, &[same(n, all, Differs), same(1, all, Free)]),
            ("long rows", false, 0, &[same(n, all, Differs), same(1, (0, n), Free)]),
            ("left neighbour, by row", true, -1, &[same(n, inner, Differs), same(1, inner, Free)]),
            ("left neighbour", false, -1, &[same(n, inner, Shared), same(1, inner, Differs)]),
            ("upper neighbour", false, -n, &[same(n, inner, Differs), same(1, inner, Free)]),
            ("columns", true, 0, &[same(1, all, Differs), same(n, all, Free)]),
            ("a copy", true, n, &[same(1, all, Differs)]),
            ("a copy that overlaps", false, n - 1, &[same(1, all, Differs)]),
            ("a step", true, 1, &[same(n, all, Differs)]),
            ("a step of zero", false, 0, &[same(0, all, Differs)]),
            (
                "pixels",
                true,
                0,
                &[same(3 * n, all, Free), same(3, all, Differs), same(1, (0, 2), Free)],
            ),
            ("a reversal", true, n - 1, &[(1, -1, (0, n / 2 - 1), Differs)]),
            ("a reversal with its middle", true, n - 1, &[(1, -1, (0, (n - 1) / 2), Differs)]),
            ("a reversal of all", false, n - 1, &[(1, -1, all, Differs)]),
            (
                "LU at step 2",
                true,
                2 * n,
                &[(n, 0, (3, n - 1), Differs), same(1, (2, n - 1), Free)],
            ),
        ];
        for (name, expected, second, terms) in cases {
            assert_eq!(proves_disjoint((0, 0), second, terms), expected, "{name}, n = {n}");
        }
    }
}

#[test]
fn overflow_and_inexact_coefficients_prove_nothing() {
    let huge = i128::MAX / 2;
    assert!(!proves_disjoint((0, 0), 0, &[(huge, huge, (0, huge), Free)]));
    assert!(!proves_disjoint(
        (i128::MIN, i128::MAX),
        1,
        &[(i128::MIN, i128::MIN, (0, 1), Differs)]
    ));
    let term = Term { first: range(0, 1), second: range(0, 1), range: range(0, 9), role: Differs };
    assert_eq!(disjoint(range(0, 0), range(0, 0), &[term]), range(0, 1));
}

#[test]
fn the_usual_indices_cover_their_arrays() {
    let covered = |length: i128, base, terms: &[(i128, i128)]| {
        let terms: Vec<_> = terms.iter().map(|&(c, n)| (range(c, c), range(0, n - 1))).collect();
        covers(range(0, length - 1), range(base, base), &terms) == TRUE
    };
    assert!(covered(600, 0, &[(30, 20), (3, 10), (1, 3)]));
    assert!(covered(100, 99, &[(-1, 100)]));
    assert!(!covered(600, 0, &[(30, 20), (3, 10), (1, 2)]));
    assert!(!covered(100, 0, &[(1, 100), (0, 0)]));
}
