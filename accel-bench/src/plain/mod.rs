//! Code that the attribute cannot speed up, against the same code without it.

#[expect(clippy::needless_range_loop, reason = "that is the spelling to be timed")]
mod programs;
#[expect(clippy::needless_range_loop, reason = "that is the spelling to be timed")]
mod unannotated {
    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::profile;
use crate::table::{FAILED, Table, goal};

/// Both sides take turns, and the fastest sample of each counts.
const SAMPLES: usize = 25;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    AsWritten,
    ShortKernel,
    Indexing,
    Helper,
    SmallCall,
}

/// Its function gives a checksum.
pub type Program = (Kind, &'static str, fn() -> f64);

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::AsWritten => "A loop left as written",
            Self::ShortKernel => "A short inner loop with a kernel",
            Self::Indexing => "Host indexing beside a kernel",
            Self::Helper => "A helper in a hot loop",
            Self::SmallCall => "Small calls",
        }
    }
}

pub fn run() -> Result<()> {
    for name in ["ACCEL_TARGET", "ACCEL_PROFILE"] {
        ensure!(std::env::var_os(name).is_none_or(|value| value.is_empty()), "unset {name}");
    }
    let details = format!("the fastest of {SAMPLES}");
    let columns: [&[&str]; 2] = [&["Code", "Program"], &["Plain, ms", "Ratio", "Goal"]];
    let mut table = Table::start(&profile::device()?, &details, columns);
    let pairs = || programs::ALL.iter().zip(unannotated::ALL);
    for (&(kind, name, annotated), &(.., plain)) in pairs() {
        row(&mut table, [kind.name(), name], [plain, annotated], 1.1);
    }
    // It cannot be stopped again.
    accel::__private::start_profile();
    for (&(_, name, annotated), &(.., plain)) in pairs().filter(|(own, _)| own.0 == Kind::SmallCall)
    {
        row(&mut table, ["Small calls, profiled", name], [plain, annotated], 2.0);
    }
    table.finish()
}

fn row(table: &mut Table, [kind, name]: [&str; 2], both: [fn() -> f64; 2], most: f64) {
    let Some([plain, annotated]) = table.accept(name, time(both)) else {
        return table.row(&[kind, name, FAILED, "", ""]);
    };
    let ratio = annotated / plain;
    let (plain, goal) = (format!("{:.2}", 1e3 * plain), goal(most, Some(ratio <= most)));
    table.row(&[kind, name, &plain, &format!("{ratio:.2}"), &goal]);
}

fn time(both: [fn() -> f64; 2]) -> Result<[f64; 2]> {
    let mut fastest = [f64::INFINITY; 2];
    for _ in 0..SAMPLES {
        let [plain, annotated] = [0, 1].map(|side| {
            let start = Instant::now();
            let checksum = both[side]();
            fastest[side] = fastest[side].min(start.elapsed().as_secs_f64());
            checksum
        });
        ensure!((annotated - plain).abs() <= 1e-4 * plain.abs(), "{annotated}, not {plain}");
    }
    Ok(fastest)
}
