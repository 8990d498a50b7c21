//! The `programs` mode. A user waits for a whole process, with its start-up and its transfers, so that is what is timed.
//!
//! To add a program, give it a folder like `decoder`, and list it in `ALL`. The build script copies its
//! `everyday.rs` without the attributes.

mod decoder;
mod dynamics;
mod multigrid;

use std::process::Command;
use std::time::Instant;

use accel::Target;
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use crate::profile;
use crate::table::{FAILED, Table};

const ALL: &[Program] = &[multigrid::PROGRAM, dynamics::PROGRAM, decoder::PROGRAM];

/// Numbers that depend on all of a program's work.
type Answer = Vec<f64>;

struct Program {
    name: &'static str,
    plain: fn(Scale) -> Answer,
    annotated: fn(Scale) -> Answer,
    by_hand: fn(Scale) -> Answer,
    /// Of each number, as a part of its size or of 1.
    tolerance: f64,
    /// The bytes that it may upload, were all its kernels on the GPU.
    most_uploaded: fn(Scale) -> usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scale {
    Quick,
    Full,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Plain,
    ByHand,
    /// Under `auto`, unless `ACCEL_TARGET` says otherwise.
    Annotated,
    /// The annotated one under `gpu`, with its uploads checked.
    Resident,
}

#[derive(Args)]
pub struct Options {
    /// The programs to run; all by default
    names: Vec<String>,
    /// Tiny sizes, to check the answers
    #[arg(long)]
    quick: bool,
    /// Runs of each form, of which the median counts. Plain Rust runs once.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
}

#[derive(Args)]
pub struct ProcessOptions {
    name: String,
    form: Form,
    scale: Scale,
}

fn find(name: &str) -> Result<&'static Program> {
    let names = || ALL.iter().map(|it| it.name).collect::<Vec<_>>().join(", ");
    ALL.iter()
        .find(|it| it.name == name)
        .with_context(|| format!("`{name}` is none of {}", names()))
}

fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no variant is skipped").get_name().to_owned()
}

pub fn run(options: &Options) -> Result<()> {
    let chosen = match &options.names[..] {
        [] => ALL.iter().collect(),
        names => names.iter().map(|name| find(name)).collect::<Result<Vec<_>>>()?,
    };
    let details = format!("whole processes, {} threads", rayon::current_num_threads());
    let figures = ["Plain Rust, s", "Rayon by hand, s", "`auto`, s", "To plain Rust", "To rayon"];
    let mut table = Table::start(&profile::device()?, &details, [&["Program"], &figures]);
    for program in chosen {
        let cells =
            table.accept(program.name, measure(program, options)).map(|[plain, by_hand, auto]| {
                let times = [plain, by_hand, auto].map(|seconds| format!("{seconds:.3}"));
                [&times[..], &[plain, by_hand].map(|other| format!("{:.1}", other / auto))].concat()
            });
        let cells = cells.unwrap_or_else(|| vec![FAILED.to_owned(); figures.len()]);
        table.row(
            &[program.name].into_iter().chain(cells.iter().map(String::as_str)).collect::<Vec<_>>(),
        );
    }
    table.finish()
}

/// The seconds of plain Rust, of rayon and of accel.
fn measure(program: &Program, options: &Options) -> Result<[f64; 3]> {
    let scale = if options.quick { Scale::Quick } else { Scale::Full };
    let (plain, expected) = in_fresh_process(program, Form::Plain, scale)?;
    let checked = |form| {
        let outcome = in_fresh_process(program, form, scale).and_then(|(seconds, answer)| {
            compare(&answer, &expected, program.tolerance).map(|()| seconds)
        });
        outcome.with_context(|| word(form))
    };
    // The forms take turns, since a shared machine's speed drifts.
    let turns = (0..options.runs).map(|_| Ok((checked(Form::ByHand)?, checked(Form::Annotated)?)));
    let (by_hand, annotated): (Vec<_>, Vec<_>) = turns.collect::<Result<_>>()?;
    // It comes last, so that no timed run finds shaders that only it has compiled.
    checked(Form::Resident)?;
    let median = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    };
    Ok([plain, median(by_hand), median(annotated)])
}

fn in_fresh_process(program: &Program, form: Form, scale: Scale) -> Result<(f64, Answer)> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["program", program.name, &word(form), &word(scale)]);
    let start = Instant::now();
    let output = command.output()?;
    let (seconds, message) =
        (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    ensure!(output.status.success(), "{} ({})", message.trim(), output.status);
    let numbers = str::from_utf8(&output.stdout)?.split_whitespace().map(str::parse);
    Ok((seconds, numbers.collect::<Result<_, _>>()?))
}

fn compare(answer: &[f64], expected: &[f64], tolerance: f64) -> Result<()> {
    let length = answer.len();
    ensure!(length == expected.len(), "it gave {length} numbers, not {}", expected.len());
    let is_close = |at: &usize| {
        (answer[*at] - expected[*at]).abs() <= tolerance * expected[*at].abs().max(1.0)
    };
    match (0..length).find(|at| !is_close(at)) {
        Some(at) => bail!("number {at} is {}, not {}", answer[at], expected[at]),
        None => Ok(()),
    }
}

/// Prints the answer.
pub fn process(&ProcessOptions { ref name, form, scale }: &ProcessOptions) -> Result<()> {
    let program = find(name)?;
    let answer = match form {
        Form::Plain => (program.plain)(scale),
        Form::ByHand => (program.by_hand)(scale),
        Form::Annotated => (program.annotated)(scale),
        Form::Resident => {
            let (answer, activity) = profile::observe(Target::Gpu, || (program.annotated)(scale))?;
            let (uploaded, most) = (activity.bytes_to_device, (program.most_uploaded)(scale));
            activity.expect_only(Target::Gpu)?;
            ensure!(
                uploaded <= most as u64,
                "{uploaded} bytes were uploaded, where {most} would do"
            );
            answer
        }
    };
    println!("{}", answer.iter().map(f64::to_string).collect::<Vec<_>>().join(" "));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_missing_and_nan_numbers_fail() {
        let error = |answer: &[f64]| compare(answer, &[0.0, 200.0], 0.01).unwrap_err().to_string();
        compare(&[0.005, 201.0], &[0.0, 200.0], 0.01).unwrap();
        assert_eq!(error(&[0.0, 203.0]), "number 1 is 203, not 200");
        assert_eq!(error(&[f64::NAN, 200.0]), "number 0 is NaN, not 0");
        assert_eq!(error(&[0.0]), "it gave 1 numbers, not 2");
    }
}
