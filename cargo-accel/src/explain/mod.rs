//! `cargo accel explain`.

mod json;
mod packages;
mod sources;
mod summary;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

use accel_compiler::explain::{Detail, Finding};
use anyhow::Result;

/// The front end recurses over the syntax, and generated code nests deeply.
const STACK: usize = 256 << 20;
/// Each may come to hold the syntax of the whole crate.
const MOST_THREADS: usize = 4;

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
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build()?;
    let crates = pool.install(|| sources::find(&arguments.path, &arguments.selection))?;
    let queues: Vec<_> =
        crates.iter().map(|(krate, files)| (krate, Mutex::new(files.iter()))).collect();
    // Each thread keeps its own reading of a crate, and takes files from it until none are left.
    let outcomes = pool.broadcast(|_| {
        let each = queues.iter().flat_map(|(krate, queue)| {
            let next = || queue.lock().ok()?.next().map(PathBuf::as_path);
            krate.explain(std::iter::from_fn(next), detail)
        });
        each.collect::<Vec<_>>()
    });
    let mut report = Report::default();
    for (file, outcome) in BTreeMap::from_iter(outcomes.into_iter().flatten()) {
        match outcome {
            Ok(findings) => report.files.push((file.into(), findings)),
            Err(reason) => {
                crate::warn(format_args!("skipped {}: {reason}", file.display()));
                report.skipped.push((file.into(), reason));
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
