//! Dependence verdicts on small random nests, against a search through all pairs of iterations.

use super::{Overflow, plan};
use crate::check::formulas::prove;
use crate::ir::{Const, Kernel, Memory, Rewrite, Verdict};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const NESTS: usize = 600;
const LAUNCHES: usize = 12;
/// Keeps indices with negative coefficients above zero.
const BASE: i64 = 200;

/// The arguments `p`, `q`, `m` and `n`.
type Arguments = [i64; 4];
/// The counters `i` and `j`.
type Point = [i64; 2];

#[derive(Clone, Copy, Debug)]
enum Amount {
    Literal(i64),
    Argument(usize),
}

/// `factors · (i, j) + offset`.
#[derive(Clone, Copy, Debug)]
struct Index {
    factors: [Amount; 2],
    offset: Amount,
}

#[derive(Clone, Debug)]
struct Nest {
    ends: [Amount; 2],
    /// Whether `j` starts at `i`.
    is_triangular: bool,
    /// The statement runs only where `j` is below this.
    guard: Option<Amount>,
    /// And only where `i` is not this.
    skipped: Option<Amount>,
    write: Index,
    read: Index,
}

impl Amount {
    fn text(self) -> String {
        match self {
            Self::Literal(value) => value.abs().to_string(),
            Self::Argument(position) => ["p", "q", "m", "n"][position].to_owned(),
        }
    }

    fn value(self, arguments: Arguments) -> i64 {
        match self {
            Self::Literal(value) => value,
            Self::Argument(position) => arguments[position],
        }
    }
}

impl Index {
    fn text(self) -> String {
        let terms = [(self.factors[0], " * i"), (self.factors[1], " * j"), (self.offset, "")];
        terms.into_iter().fold(BASE.to_string(), |text, (amount, counter)| {
            let sign = if matches!(amount, Amount::Literal(..0)) { '-' } else { '+' };
            format!("{text} {sign} {}{counter}", amount.text())
        })
    }

    fn value(self, [i, j]: Point, arguments: Arguments) -> i64 {
        let [of_i, of_j] = self.factors.map(|factor| factor.value(arguments));
        of_i * i + of_j * j + self.offset.value(arguments)
    }
}

impl Nest {
    fn source(&self) -> String {
        let [rows, columns] = self.ends.map(Amount::text);
        let first = if self.is_triangular { "i" } else { "0" };
        let guard = self.guard.map_or("true".to_owned(), |bound| format!("j < {}", bound.text()));
        let guard =
            self.skipped.map_or(guard.clone(), |row| format!("i != {} && {guard}", row.text()));
        format!(
            "fn f(a: &mut [u32], p: usize, q: usize, m: usize, n: usize) {{
                for i in 0..{rows} {{ for j in {first}..{columns} {{ if {guard} {{ a[{}] = a[{}] ^ 1; }} }} }}
            }}",
            self.write.text(),
            self.read.text()
        )
    }

    /// Whether two iterations that `are_concurrent` meet in an element that one of them writes.
    fn races(&self, arguments: Arguments, are_concurrent: impl Fn(Point, Point) -> bool) -> bool {
        let [rows, columns] = self.ends.map(|end| end.value(arguments));
        let columns = self.guard.map_or(columns, |bound| columns.min(bound.value(arguments)));
        let row = |i| (if self.is_triangular { i } else { 0 }..columns).map(move |j| [i, j]);
        let points: Vec<_> = (0..rows)
            .filter(|&i| self.skipped.is_none_or(|row| row.value(arguments) != i))
            .flat_map(row)
            .collect();
        points.iter().any(|&a| {
            let meets = |b| {
                [self.write, self.read]
                    .iter()
                    .any(|other| other.value(b, arguments) == self.write.value(a, arguments))
            };
            points.iter().any(|&b| are_concurrent(a, b) && meets(b))
        })
    }
}

/// `argument` gives a scalar's value, or an array's length, by its name.
fn is_permitted(kernel: &Kernel, argument: impl Fn(&str) -> i128) -> bool {
    let scalars = kernel.nest.inputs.iter().map(|(id, input)| {
        (id, Const::wrapping(input.ty, argument(input.name.trim_end_matches(".len()"))))
    });
    let memory = Memory { scalars: scalars.collect(), ..Memory::default() };
    let (launch, intervals) = (&kernel.launch, prove(&kernel.launch.formulas, &memory));
    launch.required.iter().all(|it| matches!(intervals[it.formula], None | Some((1, 1))))
}

fn nests() -> impl Strategy<Value = Nest> {
    let amount = || prop_oneof![2 => (-3..7i64).prop_map(Amount::Literal), 1 => (0..4usize).prop_map(Amount::Argument)];
    let end =
        || prop_oneof![(1..6i64).prop_map(Amount::Literal), (2..4usize).prop_map(Amount::Argument)];
    let index =
        || ([amount(), amount()], amount()).prop_map(|(factors, offset)| Index { factors, offset });
    let shape = ([end(), end()], prop::bool::weighted(0.2), prop::option::weighted(0.2, end()));
    let skipped = prop::option::weighted(0.2, end());
    (shape, skipped, index(), index(), 0..3usize).prop_map(
        |((ends, is_triangular, guard), skipped, write, other, likeness)| {
            let mut read = [write, Index { offset: other.offset, ..write }, other][likeness];
            if skipped.is_some() {
                read.factors[0] = Amount::Literal(0);
            }
            Nest { ends, is_triangular, guard, skipped, write, read }
        },
    )
}

#[test]
fn no_launch_races_and_most_that_would_not_are_permitted() {
    let mut runner = TestRunner::deterministic();
    let (mut harmless, mut permitted, mut refused) = (0, 0, 0);
    for _ in 0..NESTS {
        let nest = nests().new_tree(&mut runner).unwrap().current();
        let plan = plan(&nest.source(), Overflow::Wraps);
        // Stages are compared with the loop in order by `rewrites`.
        if plan.kernels.iter().any(|kernel| kernel.program.is_some()) {
            continue;
        }
        for _ in 0..LAUNCHES {
            let arguments = [0..9i64, 0..9, 0..6, 0..6].new_tree(&mut runner).unwrap().current();
            let may_run = |i: i64| {
                let named = [
                    ("p", arguments[0]),
                    ("q", arguments[1]),
                    ("m", arguments[2]),
                    ("n", arguments[3]),
                    ("i", i),
                    ("a", 1000),
                ];
                let argument =
                    |name: &str| named.iter().find(|(other, _)| *other == name).unwrap().1.into();
                is_permitted(&plan.kernels[0], argument)
            };
            let is_interchanged = |k: usize| {
                matches!(plan.kernels[k].remarks.rewrites[..], [Rewrite::Interchange(_)])
            };
            let races = match plan.verdicts()[..] {
                [Verdict::Kernel(k), _] if is_interchanged(k) => {
                    may_run(0) && nest.races(arguments, |a, b| a[1] != b[1])
                }
                [Verdict::Kernel(_), Verdict::Dimension(_)] => {
                    nest.races(arguments, |a, b| a != b && may_run(0))
                }
                [Verdict::Kernel(_), _] => may_run(0) && nest.races(arguments, |a, b| a[0] != b[0]),
                [_, Verdict::Kernel(_)] => {
                    nest.races(arguments, |a, b| a[0] == b[0] && a != b && may_run(a[0]))
                }
                _ => false,
            };
            assert!(!races, "{} with {arguments:?}", nest.source());
            let is_outer = matches!(plan.verdicts()[0], Verdict::Kernel(_));
            refused += usize::from(is_outer && !may_run(0));
            if !nest.races(arguments, |a, b| a != b) {
                harmless += 1;
                permitted += usize::from(!plan.kernels.is_empty() && may_run(0));
            }
        }
    }
    assert!(
        refused > NESTS,
        "only {refused} launches were refused, so the checks are barely tested"
    );
    assert!(permitted * 10 > harmless * 8, "{permitted} of {harmless} harmless launches may run");
}
