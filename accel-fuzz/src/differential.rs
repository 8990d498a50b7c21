//! The differential fuzzer: generates programs, and compares them with plain Rust in batches.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use crate::batch::{Batch, Finding, Report, Source};
use crate::generate::{self, Family};
use crate::tree::{Edits, Printed};
use crate::{Overflow, Toolchain, shrink};

/// Which programs to generate, and what to do with them.
#[derive(clap::Args)]
pub struct Options {
    /// The seed of the first program; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Generate programs until they have this many loops
    #[arg(long, default_value_t = 1000)]
    pub count: usize,
    /// Loops in each executable
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u16).range(1..))]
    pub batch: u16,
    /// Only this family, in place of `loops` and `residency`
    #[arg(long)]
    pub family: Option<Family>,
    /// Only this setting, in place of each in turn
    #[arg(long)]
    pub overflow: Option<Overflow>,
    /// Run nothing, and leave self-contained executables in this folder
    #[arg(long, value_name = "FOLDER")]
    pub build_into: Option<PathBuf>,
}

pub(crate) fn source(seed: u64, number: u64, printed: Printed) -> Source {
    let case = format!("harness::Program {{ seed: {seed}, loops: &{:?}", printed.loops);
    Source { number, text: printed.text, entry: "run", case }
}

impl Options {
    fn batches(&self) -> Vec<(Overflow, Vec<Source>)> {
        let (mut batches, mut seed, mut loops) = (Vec::new(), self.seed, 0);
        while loops < self.count {
            let overflow = self.overflow.unwrap_or(Overflow::BOTH[batches.len() % 2]);
            let end = self.count.min((batches.len() + 1) * usize::from(self.batch)).max(loops + 1);
            let mut sources = Vec::new();
            while loops < end {
                let printed = generate::program(seed, self.family, overflow).print(&Edits::new());
                loops += printed.loops.len();
                sources.push(source(seed, seed, printed));
                seed = seed.wrapping_add(1);
            }
            batches.push((overflow, sources));
        }
        batches
    }

    /// The text of the program with the first seed.
    pub fn first_program(&self) -> String {
        let overflow = self.overflow.unwrap_or(Overflow::BOTH[0]);
        generate::program(self.seed, self.family, overflow).print(&Edits::new()).text
    }

    /// Builds and runs the batches, one for each of rayon's threads at a time.
    pub fn run(&self, toolchain: &Toolchain) -> Result<Report> {
        let one = |(overflow, sources): (Overflow, Vec<Source>)| {
            let (start, first) = (Instant::now(), sources[0].number);
            let mut batch = Batch::build(toolchain, &sources, overflow)?;
            let built = start.elapsed();
            let printed = batch.save_or_run(self.build_into.as_deref(), overflow)?;
            let (ran, failed) = (start.elapsed() - built, batch.findings.iter().map(|f| f.number));
            eprintln!(
                "seeds from {first}, {overflow:?}: built in {built:.0?}, ran in {ran:.0?}, failed: {:?}",
                failed.collect::<Vec<_>>()
            );
            Ok((overflow, batch.findings, printed))
        };
        let results: Result<Vec<_>> = self.batches().into_iter().par_bridge().map(one).collect();
        let mut report = Report::default();
        for (overflow, findings, printed) in results? {
            report.add(overflow, findings, &printed);
        }
        Ok(report)
    }

    /// The smallest program found in that time which fails at the same stage, and how it fails.
    pub fn shrink(
        &self,
        toolchain: &Toolchain,
        (overflow, finding): &(Overflow, Finding),
        time: Duration,
    ) -> Result<(String, Finding)> {
        let program = generate::program(finding.number, self.family, *overflow);
        let mut latest = finding.clone();
        let text = shrink::shrink(&program, Instant::now() + time, |variants| {
            let sources = variants.into_iter().zip(0..).map(|(v, n)| source(finding.number, n, v));
            let mut batch = Batch::build(toolchain, &sources.collect::<Vec<_>>(), *overflow)?;
            batch.run()?;
            batch.findings.retain(|other| other.stage == finding.stage);
            batch.findings.sort_by_key(|other| other.number);
            if let Some(last) = batch.findings.last() {
                latest.detail.clone_from(&last.detail);
            }
            Ok(batch.findings.iter().map(|other| other.number as usize).collect())
        })?;
        Ok((text, latest))
    }
}
