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

/// The median of rounds of at least 2 ms, after this many calls to warm up.
fn time(call: &mut dyn FnMut(), warm_up: usize) -> f64 {
    let mut round = |calls: usize| {
        let start = Instant::now();
        (0..calls).for_each(|_| call());
        start.elapsed().as_secs_f64() / calls as f64
    };
    let first = (0..warm_up).map(|_| round(1)).fold(f64::INFINITY, f64::min);
    let calls = (2e-3 / first).ceil() as usize;
    if first < 0.01 {
        round(10 * calls);
    }
    let mut rounds: Vec<_> = (0..if first > 0.2 { 3 } else { 15 }).map(|_| round(calls)).collect();
    rounds.sort_by(f64::total_cmp);
    rounds[rounds.len() / 2]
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
            let forced = [2, 1, 0]
                .map(|at| is_run(at).then(|| with_target(FORCED[at], || time(&mut call, 2))));
            let point = Point {
                size,
                forced: [forced[2], forced[1], forced[0]],
                auto: time(&mut call, 12),
            };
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
