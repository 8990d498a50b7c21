//! Takes programs through the compiler as a library, which verifies and interprets the IR after each pass.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fmt, fs};

use accel_compiler::check::{self, Coverage, Failure, Source};
use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::Overflow;
use crate::generate::{self, Family};
use crate::tree::Edits;

/// One of each kind that the compiler makes up.
const ARGUMENTS: u64 = 6;

/// Which programs to take.
#[derive(clap::Args)]
pub struct Options {
    /// Take these files, in place of generated programs
    pub files: Vec<PathBuf>,
    /// The seed of the first program; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number of programs
    #[arg(long, default_value_t = 1000)]
    pub count: u64,
    /// Only this setting, in place of each in turn
    #[arg(long)]
    pub overflow: Option<Overflow>,
}

/// What went wrong, and how much was compared.
#[derive(Default)]
pub struct Report {
    /// Each with the name of its program.
    pub failures: Vec<(String, Failure)>,
    /// For each pass that changed a loop, how many runs gave an answer, and how many there were.
    pub passes: BTreeMap<&'static str, (u64, u64)>,
}

impl From<Overflow> for check::Overflow {
    fn from(overflow: Overflow) -> Self {
        match overflow {
            Overflow::Checked => Self::Panics,
            Overflow::Wrapping => Self::Wraps,
        }
    }
}

impl Options {
    /// Checks the programs, on all of rayon's threads.
    pub fn run(&self) -> Result<Report> {
        let mut programs = Vec::new();
        for file in &self.files {
            let text = fs::read_to_string(file).with_context(|| format!("cannot read {file:?}"))?;
            let settings = self.overflow.map_or(Overflow::BOTH.to_vec(), |only| vec![only]);
            let name = file.display().to_string();
            programs
                .extend(settings.into_iter().map(|it| (name.clone(), text.clone(), it, self.seed)));
        }
        for seed in
            (0..self.count).map(|n| self.seed.wrapping_add(n)).filter(|_| self.files.is_empty())
        {
            let overflow = self.overflow.unwrap_or(Overflow::BOTH[seed as usize % 2]);
            let text =
                generate::program(seed, Some(Family::Loops), overflow).print(&Edits::new()).text;
            programs.push((format!("seed {seed}"), text, overflow, seed));
        }
        let outcomes = programs.into_par_iter().map(|(name, text, overflow, seed)| {
            let source = Source { text: &text, overflow: overflow.into() };
            (format!("{name}, {overflow:?}"), check::interpret(source, seed, ARGUMENTS))
        });
        let mut report = Report::default();
        for (name, outcome) in outcomes.collect::<Vec<_>>() {
            report.add(name, outcome);
        }
        Ok(report)
    }
}

impl Report {
    pub(crate) fn add(&mut self, name: String, outcome: Result<Coverage, Failure>) {
        match outcome {
            Ok(coverage) => {
                for (pass, (answers, runs)) in coverage.passes {
                    let counts = self.passes.entry(pass).or_default();
                    *counts = (counts.0 + answers, counts.1 + runs);
                }
            }
            Err(failure) => self.failures.push((name, failure)),
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, failure) in &self.failures {
            writeln!(f, "{name}, {failure}")?;
        }
        for (pass, (answers, runs)) in &self.passes {
            writeln!(f, "{answers:>7} of {runs:>7} runs gave an answer after \"{pass}\"")?;
        }
        write!(f, "{} findings", self.failures.len())
    }
}
