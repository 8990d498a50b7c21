//! Scans, histograms and transfers, each against what CUDA's libraries offer.

use std::num::NonZero;

use anyhow::Result;
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::peer::Nvcc;
use crate::table::{self, FAILED, Table};
use crate::timing::{Schedule, Timing};
use crate::workloads::{self, Bench, Workload};
use crate::{Size, profile};

#[derive(Args)]
pub struct Options {
    /// The workloads to run; by default, all
    #[arg(value_parser = PossibleValuesParser::new(workloads::ALL.iter().map(|w| w.name)))]
    workloads: Vec<String>,
    #[command(flatten)]
    size: Size,
    /// Timed rounds, of which the median is shown
    #[arg(long, default_value = "9")]
    samples: NonZero<usize>,
    /// Runs of a kernel in each round
    #[arg(long, default_value = "100")]
    repeats: NonZero<usize>,
}

pub fn run(options: &Options) -> Result<()> {
    let device = profile::device()?;
    let bench = Bench {
        size: options.size.elements,
        schedule: Schedule::new(options.samples.get(), options.repeats.get()),
        nvcc: Nvcc::find()?,
        device: device.name.clone(),
    };
    if bench.nvcc.is_none() {
        println!("nvcc is not on the PATH, so accel is shown without its peers.\n");
    }

    let details = format!("{} `f32` elements; medians of {}", bench.size, options.samples);
    let figures = ["accel, GB/s", "Peer, GB/s", "Ratio", "Goal"];
    let mut table = Table::start(&device, &details, [&["Workload", "Peer"], &figures]);
    for workload in workloads::ALL {
        if options.workloads.is_empty() || options.workloads.iter().any(|w| w == workload.name) {
            add_row(&mut table, workload, &bench);
        }
    }
    table.finish()
}

fn add_row(table: &mut Table, workload: &Workload, bench: &Bench) {
    let Workload { name, peer, goal, run } = workload;
    let comparison = run(bench, peer);
    let ours = table.accept(name, comparison.ours);
    let theirs = comparison.peer.map(|run| table.accept(&format!("{name}, {}", peer.name), run));

    let rate = |timing: Option<Timing>| match timing {
        Some(Timing { seconds, spread }) => {
            format!("{:.1} ({:.0}%)", comparison.bytes as f64 / seconds / 1e9, 100.0 * spread)
        }
        None => FAILED.to_owned(),
    };
    let ratio = ours.zip(theirs.flatten()).map(|(ours, theirs)| theirs.seconds / ours.seconds);
    table.row(&[
        name,
        peer.name,
        &rate(ours),
        &theirs.map(rate).unwrap_or_default(),
        &ratio.map(|ratio| format!("{ratio:.3}")).unwrap_or_default(),
        &table::goal(format!("{goal:.2}"), ratio.map(|ratio| ratio >= *goal)),
    ]);
}
