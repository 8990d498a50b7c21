//! Copies the programs of `accel-bench plain` without their attributes.

use std::path::PathBuf;

const PROGRAMS: &str = "src/plain/programs.rs";

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed={PROGRAMS}");
    let source = std::fs::read_to_string(PROGRAMS)?;
    let is_kept =
        |line: &&str| !["#[accel", "//!"].iter().any(|start| line.trim().starts_with(start));
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write(
        folder.join("programs.rs"),
        source.lines().filter(is_kept).collect::<Vec<_>>().join("\n"),
    )
}
