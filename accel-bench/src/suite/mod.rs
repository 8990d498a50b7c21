//! The default mode: loops as a user would write them, on every target and beside every peer.

mod case;
mod clock;
mod measure;
mod peers;
mod report;
mod workloads;

use std::path::PathBuf;

use accel::DeviceKind;
use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::profile;
use case::Size;
use peers::Peers;
use report::Report;

#[derive(Args)]
pub struct Options {
    /// The workloads to run; by default, all
    #[arg(value_parser = PossibleValuesParser::new(workloads::ALL.iter().map(|w| w.name)))]
    workloads: Vec<String>,
    /// Multiplies the work of each
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Seconds for which each runs on the GPU before it is timed, so that its variants get their trials
    #[arg(long, default_value_t = 0.6)]
    warm_up: f64,
    /// Leave out these parts
    #[arg(long, value_delimiter = ',')]
    skip: Vec<Part>,
    /// The OpenACC peer, built elsewhere
    #[arg(long)]
    openacc: Option<PathBuf>,
    /// Where to write results.md and results.svg; by default docs, after a whole run on a hardware GPU
    #[arg(long)]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Round,
    Awkward,
    Host,
}

pub fn run(options: &Options) -> Result<()> {
    ensure!(
        options.scale > 0.0 && options.scale <= 1.5,
        "the scale must be above 0, and at most 1.5"
    );
    let device = profile::device()?;
    let mut peers = Peers::start(&device.name, options.openacc.as_deref())?;
    let ceiling = peers.ceiling();
    let (mut report, mut failures) = (Report::new(&device, ceiling), Vec::new());
    let is_chosen =
        |name| options.workloads.is_empty() || options.workloads.iter().any(|w| w == name);
    for workload in workloads::ALL.iter().filter(|workload| is_chosen(workload.name)) {
        let parts = [Part::Round, Part::Awkward, Part::Host];
        for part in parts.into_iter().filter(|part| !options.skip.contains(part)) {
            let size = Size { scale: options.scale, is_awkward: part != Part::Round };
            let row = match part {
                Part::Host if workload.is_fast_math() => continue,
                Part::Host => {
                    measure::on_host(workload, size).map(|times| report.add_host(workload, &times))
                }
                _ => measure::on_gpu(workload, size, options.warm_up, &mut peers, ceiling)
                    .and_then(|times| {
                        let growth =
                            size.is_awkward.then(|| measure::growth(workload, size, &times));
                        Ok(report.add_gpu(workload, &times, growth.transpose()?))
                    }),
            };
            let row = row.unwrap_or_else(|error| {
                failures.push(format!("{}: {error:#}", workload.name));
                failures[failures.len() - 1].clone()
            });
            eprintln!("{row}");
        }
    }
    println!("{}", report.markdown());
    ensure!(failures.is_empty(), "Failed:\n- {}", failures.join("\n- "));
    let is_whole = options.workloads.is_empty() && options.skip.is_empty() && options.scale == 1.0;
    let usual = Some(PathBuf::from("docs")).filter(|docs| {
        is_whole && device.kind != DeviceKind::Software && docs.join("results.md").exists()
    });
    if let Some(folder) = options.out.clone().or(usual) {
        std::fs::write(folder.join("results.md"), report.markdown())?;
        std::fs::write(folder.join("results.svg"), report.svg())?;
    }
    Ok(())
}
