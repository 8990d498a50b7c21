//! The histogram at each power of two of bins, to show any cliff between neighbours.

use anyhow::Result;
use clap::Args;

use crate::table::{self, FAILED, Table};
use crate::timing::Schedule;
use crate::workloads::{Bench, histogram};
use crate::{Size, profile};

const STEEPEST: f64 = 4.0;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    size: Size,
}

pub fn run(options: &Options) -> Result<()> {
    let device = profile::device()?;
    let bench = Bench {
        size: options.size.elements,
        schedule: Schedule::new(5, 5),
        nvcc: None,
        device: device.name.clone(),
    };
    let details = format!("{} `u32` keys", bench.size);
    let mut table = Table::start(&device, &details, [&["Bins"], &["accel, GB/s", "Step", "Goal"]]);
    let mut previous = None;
    for bins in (0..=20).map(|power| 1usize << power) {
        let comparison = histogram::with_bins(&bench, &histogram::WORKLOAD.peer, bins);
        let timing = table.accept(&format!("{bins} bins"), comparison.ours);
        let rate = timing.map(|timing| comparison.bytes as f64 / timing.seconds / 1e9);
        let step =
            rate.zip(previous).map(|(rate, previous)| f64::max(rate / previous, previous / rate));
        table.row(&[
            &bins.to_string(),
            &rate.map_or(FAILED.to_owned(), |rate| format!("{rate:.1}")),
            &step.map(|step| format!("{step:.2}")).unwrap_or_default(),
            &table::goal(STEEPEST, step.map(|step| step <= STEEPEST)),
        ]);
        previous = rate;
    }
    table.finish()
}
