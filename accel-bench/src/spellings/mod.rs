//! One computation in several spellings, each against the one with plain indices.

mod nbody;
mod stream;

use accel::Target;
use anyhow::Result;
use clap::Args;

use crate::data::Expected;
use crate::table::{self, FAILED, Table};
use crate::timing::{Schedule, Timing};
use crate::{Size, profile};

const GOAL: f64 = 0.9;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    size: Size,
    /// Bodies in the n-body workload
    #[arg(long, default_value = "65536")]
    bodies: usize,
}

/// Each spelling's name and time. The first is the indexed one.
type Times = Vec<(&'static str, Result<Timing>)>;

/// `work` gives the laps and the output of `launches` kernels, all of which must run on the GPU.
fn time(
    schedule: Schedule,
    launches: usize,
    expected: &Expected<impl Fn(usize) -> f32 + Sync>,
    work: impl FnOnce() -> (Vec<f64>, Vec<f32>),
) -> Result<Timing> {
    let ((laps, output), activity) = profile::observe(Target::Gpu, work)?;
    activity.expect_runs(Target::Gpu, launches)?;
    expected.check(&output)?;
    Ok(schedule.summarise(&laps))
}

pub fn run(options: &Options) -> Result<()> {
    let (size, bodies) = (options.size.elements, options.bodies.max(2));
    let details = format!("{size} `f32` elements, {bodies} bodies; medians of 9");
    let mut table = Table::start(
        &profile::device()?,
        &details,
        [&["Workload", "Spelling"], &["ms", "Speed against indexed", "Goal"]],
    );
    let (long, short) = (Schedule::new(9, 50), Schedule::new(9, 3));
    for (name, times) in [
        ("triad", stream::triad(size, long)),
        ("dot", stream::dot(size, long)),
        ("n-body", nbody::times(bodies, short)),
    ] {
        let mut indexed = None;
        for (spelling, time) in times {
            let time = table.accept(&format!("{name}, {spelling}"), time);
            let ratio = indexed
                .get_or_insert(time)
                .zip(time)
                .map(|(indexed, own)| indexed.seconds / own.seconds);
            table.row(&[
                name,
                spelling,
                &time.map_or(FAILED.to_owned(), |time| {
                    format!("{:.3} ({:.0}%)", 1e3 * time.seconds, 100.0 * time.spread)
                }),
                &ratio.map(|ratio| format!("{ratio:.3}")).unwrap_or_default(),
                &table::goal(format!("{GOAL:.2}"), ratio.map(|ratio| ratio >= GOAL)),
            ]);
        }
    }
    table.finish()
}
