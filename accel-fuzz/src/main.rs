//! The command line of the fuzzers.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use accel_compiler::check::Source;
use accel_fuzz::harness::Tally;
use accel_fuzz::wild::{Dependencies, Verdict};
use accel_fuzz::{
    Overflow, Report, Stage, Toolchain, constants, differential, expressions, integers, names,
    passes, rewordings,
};
use anyhow::Result;
use clap::Parser;

/// Compares `#[accel::kernels]` with plain Rust.
#[derive(Parser)]
enum Mode {
    /// Run generated programs in plain Rust, on rayon and on the GPU
    Loops {
        #[command(flatten)]
        options: differential::Options,
        /// Shrink this many of the failures
        #[arg(long, default_value_t = 3)]
        shrink: usize,
        /// Stop shrinking a failure after this long
        #[arg(long, default_value_t = 120)]
        shrink_seconds: u64,
    },
    /// Print the first program that `loops` would run with these options
    Show(differential::Options),
    /// Verify and interpret the IR after each pass, with no rustc
    Passes(passes::Options),
    /// Reword loops, and compare their parallel structures
    Rewordings {
        #[command(flatten)]
        options: rewordings::Options,
        /// Compile and run them, and compare their answers instead
        #[arg(long)]
        run: bool,
    },
    /// Print a file's IR after each pass that changes it
    Ir {
        /// Its annotated functions are taken, or with none the last that has a loop
        file: PathBuf,
        /// What integer overflow does
        #[arg(long, default_value = "wrapping")]
        overflow: Overflow,
    },
    /// Run every integer operation over edge values
    Integers {
        /// Run nothing, and leave self-contained executables in this folder
        #[arg(long, value_name = "FOLDER")]
        build_into: Option<PathBuf>,
    },
    /// Run every integer operator after every cast, against constants
    Constants(constants::Options),
    /// Run generated expressions over edge values
    Expressions(expressions::Options),
    /// Run small crates full of name traps, as written and as kernels
    Names(names::Options),
    /// Put the attribute on every function of our dependencies, and check that they still build
    Wild {
        /// The crates; by default all
        crates: Vec<String>,
        /// Take a check that lasts this long for a hang
        #[arg(long, default_value_t = 600)]
        seconds: u64,
    },
}

fn main() -> Result<ExitCode> {
    let mode = Mode::parse();
    let has_passed = match mode {
        Mode::Loops { options, shrink, shrink_seconds } => {
            loops(&Toolchain::optimised()?, &options, shrink, Duration::from_secs(shrink_seconds))?
        }
        Mode::Show(options) => {
            println!("{}", options.first_program());
            true
        }
        Mode::Passes(options) => {
            let report = options.run()?;
            println!("{report}");
            report.failures.is_empty()
        }
        Mode::Rewordings { options, run: true } => {
            shown(&options.compare_answers(&Toolchain::optimised()?)?)
        }
        Mode::Rewordings { options, run: false } => {
            let report = options.compare_structures();
            print!("{report}");
            report.passes.failures.is_empty()
        }
        Mode::Ir { file, overflow } => {
            let source =
                Source { text: &std::fs::read_to_string(file)?, overflow: overflow.into() };
            let printed = source.print(|pass, ir| println!("== {pass}\n{ir}"));
            printed.map_err(|failure| println!("{failure}")).is_ok()
        }
        Mode::Integers { build_into } => {
            shown(&integers::run(&Toolchain::optimised()?, build_into.as_deref())?)
        }
        Mode::Constants(options) => shown(&options.run(&Toolchain::optimised()?)?),
        Mode::Expressions(options) => shown(&options.run(&Toolchain::optimised()?)?),
        Mode::Names(options) => shown(&options.run(&Toolchain::optimised()?)?),
        Mode::Wild { crates, seconds } => {
            wild(&Toolchain::optimised()?, crates, Duration::from_secs(seconds))?
        }
    };
    Ok(ExitCode::from(u8::from(!has_passed)))
}

/// Prints it, and says whether it is clean.
fn shown(report: &Report) -> bool {
    println!("{report}");
    report.findings.is_empty()
}

fn loops(
    toolchain: &Toolchain,
    options: &differential::Options,
    shrink: usize,
    time: Duration,
) -> Result<bool> {
    let start = Instant::now();
    let report = options.run(toolchain)?;
    println!("{report}");
    if options.build_into.is_none() {
        let loops = report.tally.of(Tally::LOOPS).1 as f64;
        println!("{:.0} loops a minute", 60.0 * loops / start.elapsed().as_secs_f64());
    }
    let ours = report.findings.iter().filter(|(_, finding)| finding.stage != Stage::Generator);
    for failure in ours.take(shrink) {
        let (program, finding) = options.shrink(toolchain, failure, time)?;
        println!("\n{:?}, {finding}\n{program}", failure.0);
    }
    Ok(report.findings.is_empty())
}

fn wild(toolchain: &Toolchain, mut crates: Vec<String>, patience: Duration) -> Result<bool> {
    let (dependencies, is_named, mut has_passed) =
        (Dependencies::find()?, !crates.is_empty(), true);
    if !is_named {
        crates.extend(dependencies.names());
    }
    for name in crates {
        match dependencies.check(toolchain, &name, patience) {
            Ok(Verdict { kernels, as_written, problems }) => {
                println!(
                    "{name}: {kernels} kernels, {as_written} loops as written, {} problems",
                    problems.len()
                );
                problems.iter().for_each(|problem| println!("  {problem}"));
                has_passed &= problems.is_empty();
            }
            Err(error) => {
                println!("{name}: not checked: {error:#}");
                has_passed &= !is_named;
            }
        }
    }
    Ok(has_passed)
}
