//! Benchmarks of annotated loops against CUDA. docs/benchmarks.md gives the method.

mod bins;
mod build_time;
mod data;
mod large;
mod library;
mod memory;
mod ordinary;
mod overheads;
mod peer;
mod plain;
mod profile;
mod programs;
mod release_time;
mod resident;
mod spellings;
mod suite;
mod sweep;
mod table;
mod timing;
mod workloads;

use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand};

/// Times plain annotated loops against rayon, CUDA and OpenACC, and checks every result.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct CommandLine {
    #[command(subcommand)]
    mode: Option<Mode>,
    #[command(flatten)]
    suite: suite::Options,
}

#[derive(Subcommand)]
enum Mode {
    /// Time scans, compaction, histograms and arg-max against CUB, and transfers against cudaMemcpy
    Library(library::Options),
    /// Time everyday kernels from five fields against JAX and torch.compile
    Ordinary(ordinary::Options),
    /// Time whole programs as processes, against plain Rust and hand-written rayon
    Programs(programs::Options),
    /// Measure host memory: its peak beyond the arrays, and its growth over many calls
    Memory(memory::Options),
    /// Time iterator and struct spellings of a loop against the indexed one
    Spellings(spellings::Options),
    /// Time what a launch costs apart from its kernel
    Overheads,
    /// Time code that gains nothing against the same code with no attribute
    Plain,
    /// Time `auto` against the forced targets, at sizes from 10 to 10^8
    Sweep(sweep::Options),
    /// Time a histogram with 1 to 2^20 bins
    Bins(bins::Options),
    /// Check arrays that do not fit on the device
    Large(large::Options),
    /// Measure what the attribute adds to `cargo check` in a large crate; needs cargo, and no GPU
    BuildTime,
    /// Measure the CPU time of release builds with the attributes and without; needs cargo, and no GPU
    ReleaseTime(release_time::Options),
    /// One measurement of `memory`, in a process of its own
    #[command(hide = true)]
    MemoryProbe(memory::ProbeOptions),
    /// One form of one of `programs`, in a process of its own
    #[command(hide = true)]
    Program(programs::ProcessOptions),
}

#[derive(Args, Clone, Copy)]
struct Size {
    /// Elements in each array: a number, or a power such as 2^20
    #[arg(long = "size", default_value = "2^28", value_parser = parse_size)]
    elements: usize,
}

fn parse_size(text: &str) -> Result<usize> {
    let size = match text.strip_prefix("2^") {
        Some(power) => 2usize.saturating_pow(power.parse()?),
        None => text.parse()?,
    };
    // CUB counts in an `int`.
    ensure!((16..1 << 31).contains(&size), "it must be at least 16 and under 2^31");
    Ok(size)
}

fn main() -> ExitCode {
    let options = CommandLine::parse();
    let outcome = match options.mode {
        None => suite::run(&options.suite),
        Some(Mode::Library(options)) => library::run(&options),
        Some(Mode::Ordinary(options)) => ordinary::run(&options),
        Some(Mode::Programs(options)) => programs::run(&options),
        Some(Mode::Program(options)) => programs::process(&options),
        Some(Mode::Memory(options)) => memory::run(&options),
        Some(Mode::Spellings(options)) => spellings::run(&options),
        Some(Mode::Sweep(options)) => sweep::run(&options),
        Some(Mode::Bins(options)) => bins::run(&options),
        Some(Mode::Large(options)) => large::run(&options),
        Some(Mode::Overheads) => overheads::run(),
        Some(Mode::Plain) => plain::run(),
        Some(Mode::BuildTime) => build_time::run(),
        Some(Mode::ReleaseTime(options)) => release_time::run(&options),
        Some(Mode::MemoryProbe(options)) => memory::probe(&options),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn the_command_line_is_consistent() {
        <super::CommandLine as clap::CommandFactory>::command().debug_assert();
    }

    #[test]
    fn sizes_are_numbers_or_powers_of_two() {
        assert_eq!(parse_size("2^20").unwrap(), 1 << 20);
        assert_eq!(parse_size("1000003").unwrap(), 1_000_003);
        for bad in ["", "0", "2^31", "2^99", "3^5", "-1"] {
            assert!(parse_size(bad).is_err(), "{bad}");
        }
    }
}
