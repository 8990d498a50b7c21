//! Rewords loops in ways that keep their meaning, and asks whether each keeps its parallel structure.
//!
//! A new kind of loop is an entry in `loops.txt`, and a new rewording one in `rules.txt`.

mod catalogue;
mod program;
mod rules;
mod syntax;
mod vocabulary;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::process::{Command, Stdio};

use accel_compiler::check::{self, Failure, Source, Structure};
use anyhow::Result;
use rayon::prelude::*;

use crate::{Toolchain, batch, passes};
use program::Program;

const IN_A_BATCH: usize = 100;

/// Which rewordings to take.
#[derive(clap::Args)]
pub struct Options {
    /// The seed of the first rewording; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number of rewordings
    #[arg(long, default_value_t = 2000)]
    pub count: u64,
    /// Interpret each on so many sets of arguments after each pass
    #[arg(long, default_value_t = 2)]
    pub arguments: u64,
}

/// How many rewordings kept their structure, and why the others did not.
#[derive(Default)]
pub struct Report {
    /// For each family of loops, how many did, and of how many.
    families: BTreeMap<&'static str, (u64, u64)>,
    /// By the rules that are enough to change the structure.
    causes: BTreeMap<Vec<&'static str>, Vec<Difference>>,
    /// What the verifier and the interpreter found.
    pub passes: passes::Report,
}

/// A rewording with no step to spare, whose structure is not its plain loop's.
struct Difference {
    program: Program,
    expected: Structure,
    found: Structure,
}

fn structure(program: &Program) -> Result<Structure, Failure> {
    check::structure(Source { text: &program.text("fn f"), overflow: program.overflow.into() })
}

fn difference(mut program: Program) -> Result<Option<Difference>, Failure> {
    let (expected, mut found) = (structure(&program.plain())?, structure(&program)?);
    // Two loops that both run as written have nothing in common that counts.
    if found == expected && !expected.is_empty() {
        return Ok(None);
    }
    loop {
        let mut others = program.simpler().filter_map(|it| Some((structure(&it).ok()?, it)));
        let next = others.find(|(structure, _)| *structure != expected);
        drop(others);
        let Some(next) = next else { return Ok(Some(Difference { program, expected, found })) };
        (found, program) = next;
    }
}

impl Options {
    fn seeds(&self) -> impl ParallelIterator<Item = u64> {
        (0..self.count).into_par_iter().map(|n| self.seed.wrapping_add(n))
    }

    /// Takes them through the compiler as a library.
    pub fn compare_structures(&self) -> Report {
        let outcomes = self.seeds().map(|seed| {
            let program = Program::new(seed);
            let text = program.text("fn f");
            let source = Source { text: &text, overflow: program.overflow.into() };
            let coverage = match self.arguments {
                0 => Ok(check::Coverage::default()),
                count => check::interpret(source, seed, count),
            };
            (format!("seed {seed}, {text}"), program.base.family, coverage, difference(program))
        });
        let mut report = Report::default();
        for (name, family, coverage, difference) in outcomes.collect::<Vec<_>>() {
            let counts = report.families.entry(family).or_default();
            *counts = (counts.0 + u64::from(matches!(difference, Ok(None))), counts.1 + 1);
            let coverage = difference.and_then(|difference| {
                if let Some(difference) = difference {
                    let rules = difference.program.steps.iter().map(|step| step.0.entry.name);
                    report.causes.entry(rules.collect()).or_default().push(difference);
                }
                coverage
            });
            report.passes.add(name, coverage);
        }
        report
    }

    /// Compiles and runs them, to see that each gives what its plain loop does, with the attribute and without.
    pub fn compare_answers(&self, toolchain: &Toolchain) -> Result<batch::Report> {
        let source = |number| {
            let (text, case) =
                (Program::new(number).module(), "harness::Rewording { runs: 4".to_owned());
            batch::Source { number, text, entry: "run", case }
        };
        batch::Report::of_batches(
            toolchain,
            &self.seeds().map(source).collect::<Vec<_>>(),
            IN_A_BATCH,
            None,
        )
    }
}

impl Report {
    /// How many rewordings kept their structure, and of how many.
    pub fn share(&self) -> (u64, u64) {
        self.families.values().fold((0, 0), |sum, counts| (sum.0 + counts.0, sum.1 + counts.1))
    }
}

/// As rustfmt lays it out, if that is installed.
fn formatted(text: &str) -> Option<String> {
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--edition=2024", "--config=use_small_heuristics=Max"]);
    let mut child = rustfmt.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok()?;
    child.stdin.take()?.write_all(text.as_bytes()).ok()?;
    let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut causes: Vec<_> = self.causes.iter().collect();
        causes.sort_by_key(|(_, all)| std::cmp::Reverse(all.len()));
        let mut listing = String::new();
        for (rules, all) in causes {
            let mut loops = BTreeMap::new();
            for Difference { program, expected, found } in all {
                let line = format!("{}: {expected} became {found}", program.base.name);
                *loops.entry(line).or_insert(0) += 1;
            }
            listing += &format!("\n// {} by {}\n", all.len(), rules.join(" + "));
            listing.extend(loops.iter().map(|(line, count)| format!("//   {count} of {line}\n")));
            let examples = all.iter().map(|it| (it.program.text("fn f"), it.program.overflow));
            let (text, overflow) =
                examples.min_by_key(|it| it.0.len()).expect("a cause has a case");
            listing += &format!("// Overflow: {overflow:?}\n{text}\n");
        }
        writeln!(f, "{}\n{}", formatted(&listing).unwrap_or(listing), self.passes)?;
        for (family, (same, all)) in self.families.iter().chain([(&"all", &self.share())]) {
            let percent = 100.0 * *same as f64 / *all as f64;
            writeln!(f, "{same:>6} of {all:>6} {percent:>5.1}% keep their structure: {family}")?;
        }
        Ok(())
    }
}
