//! The CPU time of a program's release build, with its attributes and without, dependencies aside.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Both sides take turns, and the fastest sample of each counts.
const SAMPLES: usize = 3;
/// Linux reports these, whatever its own clock.
const TICKS_A_SECOND: f64 = 100.0;
const MANIFEST: &str = "[package]\nname = \"program\"\nedition = \"2024\"\n[workspace]\n\
    [dependencies]\naccel-kernels.path = \"../..\"\nrayon = \"1\"\n";

#[derive(clap::Args)]
pub struct Options {
    /// Each is the `main.rs` of a program that uses no other crate than accel and rayon
    #[arg(required = true)]
    programs: Vec<PathBuf>,
}

/// Each attribute must have a line of its own.
fn without_attributes(source: &str) -> String {
    source.split_inclusive('\n').filter(|line| !line.trim().starts_with("#[accel")).collect()
}

/// User and system time of the processes that this one has waited for.
fn seconds_of_children() -> Result<f64> {
    let stat =
        fs::read_to_string("/proc/self/stat").context("measuring CPU time needs Linux's /proc")?;
    // The name, which is the second field, may have spaces. These are the 16th and the 17th.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(13).take(2);
    Ok(fields.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

fn build(folder: &Path) -> Result<f64> {
    let before = seconds_of_children()?;
    let status = Command::new("cargo")
        .args(["build", "--release", "--quiet"])
        .current_dir(folder)
        .status()?;
    ensure!(status.success(), "`cargo build` failed in {}", folder.display());
    Ok(seconds_of_children()? - before)
}

/// A second build has nothing to do, and shows what cargo itself takes.
fn time(folder: &Path, source: &str) -> Result<f64> {
    fs::write(folder.join("src/main.rs"), source)?;
    Ok(build(folder)? - build(folder)?)
}

pub fn run(options: &Options) -> Result<()> {
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder = project.join("target/release-time");
    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), MANIFEST)?;
    fs::copy(project.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    // This builds the dependencies.
    time(&folder, "fn main() {}")?;

    println!("| Program | Plain, s | Annotated, s | Ratio |\n|---|--:|--:|--:|");
    for path in &options.programs {
        let source = fs::read_to_string(path).with_context(|| path.display().to_string())?;
        let [mut plain, mut annotated] = [f64::INFINITY; 2];
        for _ in 0..SAMPLES {
            plain = plain.min(time(&folder, &without_attributes(&source))?);
            annotated = annotated.min(time(&folder, &source)?);
        }
        println!("| {} | {plain:.2} | {annotated:.2} | {:.1} |", path.display(), annotated / plain);
    }
    Ok(())
}
