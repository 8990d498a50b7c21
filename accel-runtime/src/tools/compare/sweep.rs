//! [`sweep`]: comparisons over sizes, for the size from which a target pays.

use std::fmt;
use std::time::Duration;

use super::{Comparable, Comparison, compare, table};
use crate::support::settings::Target;
use crate::tools::units::seconds;

/// Does as [`compare`] for each size, which it passes to `setup`.
///
/// ```
/// # use accel_runtime as accel;
/// # fn total(values: &[u32]) -> u32 { values.iter().sum() }
/// let sweep = accel::sweep([100, 1000, 10_000], |n| vec![1; n], |values| total(&values));
/// println!("{sweep}");
/// assert!(sweep.comparisons().all(|(_, comparison)| comparison.agrees()));
/// ```
pub fn sweep<I, O: Comparable>(
    sizes: impl IntoIterator<Item = usize>,
    mut setup: impl FnMut(usize) -> I,
    mut run: impl FnMut(I) -> O,
) -> Sweep {
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_unstable();
    Sweep(sizes.into_iter().map(|size| (size, compare(|| setup(size), &mut run))).collect())
}

/// What [`sweep`] found. It displays as a table, with the break-even points.
#[derive(Debug)]
#[must_use = "print it, or call `break_even`"]
pub struct Sweep(Vec<(usize, Comparison)>);

impl Sweep {
    /// Each size with its comparison, smallest first.
    pub fn comparisons(&self) -> impl Iterator<Item = (usize, &Comparison)> {
        self.0.iter().map(|(size, comparison)| (*size, comparison))
    }

    /// The least size at which, and at all above which, the kernels ran on `target` and the call
    /// was faster than on `rival`.
    #[must_use]
    pub fn break_even(&self, target: Target, rival: Target) -> Option<usize> {
        first_of_last_wins(self.0.iter().map(|(size, own)| {
            (*size, own.time(target).filter(|_| own.ran_on(target)), own.time(rival))
        }))
    }
}

type Race = (usize, Option<Duration>, Option<Duration>);

fn first_of_last_wins(races: impl DoubleEndedIterator<Item = Race>) -> Option<usize> {
    let is_won = |&(_, own, rival): &Race| own.zip(rival).is_some_and(|(own, rival)| own < rival);
    races.rev().take_while(is_won).last().map(|(size, ..)| size)
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Target::{Cpu, Gpu, Seq};
        writeln!(f, "accel sweep ({})", table::device())?;
        f.write_str(&table::line("", ["size", "plain", "rayon", "gpu", "results"]))?;
        for (size, own) in &self.0 {
            let [plain, rayon, gpu] = [Seq, Cpu, Gpu].map(|target| {
                let time = own.time(target).filter(|_| target == Seq || own.ran_on(target));
                time.map_or("not run".to_owned(), |time| seconds(time.as_secs_f64()))
            });
            let results = if own.agrees() { "agree" } else { "MISMATCH" };
            f.write_str(&table::line("", [&*size.to_string(), &plain, &rayon, &gpu, results]))?;
        }
        let races = [
            (Cpu, Seq, "rayon beats plain"),
            (Gpu, Seq, "gpu beats plain"),
            (Gpu, Cpu, "gpu beats rayon"),
        ];
        let lines = races.map(|(target, rival, words)| match self.break_even(target, rival) {
            Some(size) => format!("  {words} from size {size}"),
            None => format!("  {words}: not at the largest size"),
        });
        f.write_str(&lines.join("\n"))
    }
}

#[test]
fn a_lucky_win_at_a_small_size_is_no_break_even() {
    let race = |times: &[(usize, u64)]| {
        let time = |seconds| Some(Duration::from_secs(seconds));
        first_of_last_wins(times.iter().map(|&(size, own)| (size, time(own), time(5))))
    };
    assert_eq!(race(&[(1, 4), (2, 6), (3, 4), (4, 3)]), Some(3));
    assert_eq!(race(&[(1, 4), (2, 6)]), None);
}
