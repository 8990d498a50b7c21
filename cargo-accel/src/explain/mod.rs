//! `cargo accel explain`.

mod json;
mod packages;
mod sources;
mod summary;
mod text;

use std::path::PathBuf;

use accel_compiler::explain::{Detail, Finding};
use anyhow::Result;
use rayon::prelude::*;

/// The front end recurses over the syntax, and generated code nests deeply.
const STACK: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    /// A workspace, a package, a folder or a file
    #[arg(default_value = ".")]
    path: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print each kernel's shader, with your names and source lines
    #[arg(long)]
    wgsl: bool,
    #[command(flatten)]
    selection: packages::Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// A snippet for each loop, then a summary
    Text,
    /// The summary alone
    Summary,
    Json,
}

#[derive(Default)]
struct Report {
    files: Vec<(PathBuf, Vec<Finding>)>,
    /// With the reason.
    skipped: Vec<(PathBuf, String)>,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let detail = if arguments.wgsl { Detail::Shaders } else { Detail::Verdicts };
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).build()?;
    let outcomes: Vec<_> = pool.install(|| {
        let files = sources::find(&arguments.path, &arguments.selection)?.into_par_iter();
        let explained =
            files.with_max_len(1).map(|(file, krate)| (krate.explain(&file, detail), file));
        anyhow::Ok(explained.collect())
    })?;
    let mut report = Report::default();
    for (outcome, file) in outcomes {
        match outcome {
            Ok(findings) => report.files.push((file, findings)),
            Err(reason) => {
                crate::warn(format_args!("skipped {}: {reason}", file.display()));
                report.skipped.push((file, reason));
            }
        }
    }
    anyhow::ensure!(!report.files.is_empty(), "no file could be read");
    Ok(match arguments.format {
        Format::Text => text::snippets(&report) + &text::summary(&report),
        Format::Summary => text::summary(&report),
        Format::Json => json::render(&report),
    })
}
