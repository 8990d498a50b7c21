//! The part of the fuzzer that runs inside each batch.
//!
//! It is also compiled as a crate of its own, so it uses only `std` and `accel`.

mod differential;
mod floats;
mod io;
mod names;
mod operations;
mod outcome;
mod random;
mod rewording;
mod share;
mod table;

use std::process::ExitCode;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

pub use differential::Program;
pub use floats::{EXCEPTED, Watched, is_promised};
pub use io::{Io, Scalar};
pub use names::{Names, note};
pub use operations::Operations;
pub use random::Random;
pub use rewording::{Rewording, flattened, small_numbers};
pub use share::Tally;
pub use table::Table;

/// Starts a line that gives the number of the case about to run, so that a crash has a culprit.
pub const START: &str = "start of case ";
/// Starts a line that gives the number of a case, a colon and what went wrong.
pub const MISMATCH: &str = "MISMATCH in case ";

const PATIENCE: Duration = Duration::from_secs(300);

/// One comparison of annotated code with the same text in plain Rust.
pub trait Case {
    /// Names the case in reports.
    fn number(&self) -> u64;
    /// Describes the first difference, if there is one.
    fn check(&self, tally: &mut Tally) -> Result<(), String>;
}

/// Checks each case. Given a position as its argument, it starts there and announces each one.
pub fn main(cases: &[&dyn Case]) -> ExitCode {
    let first = std::env::args().nth(1).map(|text| text.parse().expect("a position in the batch"));
    if accel::devices().is_empty() {
        eprintln!("there is no GPU adapter");
        return ExitCode::FAILURE;
    }
    outcome::record_panics();
    let (progress, mut tally, mut mismatches) = (watchdog(), Tally::default(), 0);
    for case in &cases[first.unwrap_or(0)..] {
        progress.send(case.number()).expect("the watchdog outlives the cases");
        if first.is_some() {
            println!("{START}{}", case.number());
        }
        if let Err(difference) = case.check(&mut tally) {
            println!("{MISMATCH}{}: {}", case.number(), difference.replace('\n', " "));
            mismatches += 1;
        }
    }
    let device = share::device();
    println!("{tally}{} cases on {device}, {mismatches} mismatches", cases.len());
    ExitCode::from(u8::from(mismatches > 0))
}

/// Ends the process if no further case starts for a long time.
fn watchdog() -> mpsc::Sender<u64> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut current = 0;
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Ok(number) => current = number,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => {
                    eprintln!("case {current} hangs");
                    std::process::abort();
                }
            }
        }
    });
    sender
}
