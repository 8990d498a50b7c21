//! `auto` in its steady state against the best of the three forced targets, at every size.

mod plot;
mod workloads;

use std::path::PathBuf;
use std::time::Instant;

use accel::{Target, with_target};
use anyhow::Result;
use clap::Args;

use crate::profile;

#[derive(Args)]
pub struct Options {
    /// The largest size is 10 to this power
    #[arg(long, default_value_t = 8)]
    largest: u32,
    /// Where to write the plot, as SVG
    #[arg(long)]
    plot: Option<PathBuf>,
}

const FORCED: [Target; 3] = [Target::Seq, Target::Cpu, Target::Gpu];
/// A target that is this many times slower than the best at a large size is not run at the next.
const HOPELESS: f64 = 4.0;
const LARGE: usize = 1_000_000;

pub struct Point {
    size: usize,
    /// Seconds a call on each of `FORCED`, unless it was hopeless.
    forced: [Option<f64>; 3],
    auto: f64,
}

impl Point {
    fn best(&self) -> f64 {
        self.forced.iter().flatten().copied().fold(f64::INFINITY, f64::min)
    }

    fn is_close(&self) -> bool {
        self.auto <= 1.15 * self.best() + 30e-9
    }
}

/// Seconds a call, over at least this many calls and seconds.
fn round(call: &mut dyn FnMut(), least: usize, seconds: f64) -> f64 {
    let (start, mut calls) = (Instant::now(), 0);
    while calls < least || start.elapsed().as_secs_f64() < seconds {
        let more = calls / 2 + 1;
        (0..more).for_each(|_| call());
        calls += more;
    }
    start.elapsed().as_secs_f64() / calls as f64
}

/// Targets take turns, since a shared machine's speed drifts, and each counts its best round.
fn measure(size: usize, call: &mut dyn FnMut(), is_run: [bool; 3]) -> Point {
    let (mut best, is_huge) = ([f64::INFINITY; 4], size > 10 * LARGE);
    with_target(Target::Gpu, &mut *call);
    round(call, if is_huge { 8 } else { 16 }, 0.06);
    for _ in 0..if is_huge {
        2
    } else if size > LARGE {
        3
    } else {
        9
    } {
        let mut turn = || {
            // This one moves an `Array` from where the last target left it.
            round(call, 1, 3e-3);
            round(call, 1, 3e-3)
        };
        for at in (0..3).filter(|&at| is_run[at]) {
            // What is far behind need not be measured well.
            if best[at].is_infinite() || best[at] < HOPELESS * best[3] {
                best[at] = best[at].min(with_target(FORCED[at], &mut turn));
            }
        }
        best[3] = best[3].min(turn());
    }
    Point { size, forced: [0, 1, 2].map(|at| is_run[at].then_some(best[at])), auto: best[3] }
}

pub fn run(options: &Options) -> Result<()> {
    let device = profile::device()?;
    println!(
        "{device}\n\n| Workload | Size | `seq`, µs | `cpu`, µs | `gpu`, µs | `auto`, µs | To the best |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let mut series = Vec::new();
    for (name, setup) in workloads::ALL {
        let mut points: Vec<Point> = Vec::new();
        for size in (1..=options.largest).map(|power| 10usize.pow(power)) {
            let (mut call, last) = (setup(size), points.last().filter(|last| last.size >= LARGE));
            // On a large array the GPU may yet overtake, so it always runs.
            let is_run = |at: usize| {
                FORCED[at] == Target::Gpu
                    || last.is_none_or(|last| {
                        last.forced[at].is_some_and(|time| time < HOPELESS * last.best())
                    })
            };
            let point = measure(size, &mut call, [0, 1, 2].map(is_run));
            let cells = point
                .forced
                .into_iter()
                .chain([Some(point.auto)])
                .map(|time| time.map_or(String::new(), |time| format!("{:.2}", 1e6 * time)));
            let mark = if point.is_close() { "" } else { " (missed)" };
            println!(
                "| {name} | {size} | {} | {:.2}{mark} |",
                cells.collect::<Vec<_>>().join(" | "),
                point.auto / point.best()
            );
            points.push(point);
        }
        series.push((name, points));
    }
    let all = || series.iter().flat_map(|(_, points)| points);
    let worst = all().map(|point| (point.auto - 30e-9) / point.best()).fold(0.0, f64::max);
    println!(
        "\nWithin 15% plus 30 ns at {} of {} points. The worst, less 30 ns, is {worst:.2} times the best.",
        all().filter(|point| point.is_close()).count(),
        all().count()
    );
    if let Some(path) = &options.plot {
        std::fs::write(path, plot::svg(&series))?;
    }
    Ok(())
}
