//! `cargo accel`: finds the loops that can be offloaded, and compares and profiles them.

mod devices;
mod explain;
mod run;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;

/// Finds the loops that accel can offload, and compares and profiles them.
#[derive(Parser)]
#[command(name = "cargo-accel", bin_name = "cargo accel", version)]
enum Command {
    /// Give each loop's verdict, without building anything
    Explain(explain::Arguments),
    /// `cargo run`, with each kernel run as written, on rayon and on the GPU, and compared
    Compare(run::Compare),
    /// `cargo run`, with a profile written at exit
    Profile(run::Profile),
    /// List the adapters, and what each lacks
    Devices,
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's name first.
    let words = std::env::args_os().enumerate().filter(|(at, word)| *at != 1 || word != "accel");
    let mut words: Vec<_> = words.map(|(_, word)| word).collect();
    let runs = words.get(1).is_some_and(|word| word == "compare" || word == "profile");
    // clap would drop a `--` that comes before any option of cargo's.
    let rest = words.iter().position(|word| runs && word == "--").map(|at| words.split_off(at));
    let rest = rest.unwrap_or_default();
    let outcome = match Command::parse_from(words) {
        Command::Explain(arguments) => explain::run(&arguments).and_then(|text| print(&text)),
        Command::Compare(arguments) => arguments.run(&rest),
        Command::Profile(arguments) => arguments.run(&rest),
        Command::Devices => print(&devices::describe(&accel_runtime::devices())),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Colours are dropped unless stdout is a terminal and `NO_COLOR` is unset.
fn print(text: &str) -> anyhow::Result<ExitCode> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

fn warn(message: impl std::fmt::Display) {
    eprintln!("warning: {message}");
}

fn cargo() -> std::process::Command {
    std::process::Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}
