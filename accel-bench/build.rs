//! Copies the programs of `accel-bench plain` and `accel-bench programs` without their attributes.

use std::io::Result;
use std::path::{Path, PathBuf};

const WHOLE_PROGRAMS: &str = "src/programs";

fn main() -> Result<()> {
    copy(Path::new("src/plain/programs.rs"), "programs")?;
    println!("cargo::rerun-if-changed={WHOLE_PROGRAMS}");
    for folder in std::fs::read_dir(WHOLE_PROGRAMS)? {
        let folder = folder?;
        if folder.file_type()?.is_dir() {
            copy(&folder.path().join("everyday.rs"), &folder.file_name().to_string_lossy())?;
        }
    }
    Ok(())
}

fn copy(file: &Path, name: &str) -> Result<()> {
    println!("cargo::rerun-if-changed={}", file.display());
    let source = std::fs::read_to_string(file)?;
    let is_kept =
        |line: &&str| !["#[accel", "//!"].iter().any(|start| line.trim().starts_with(start));
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write(
        folder.join(name).with_extension("rs"),
        source.lines().filter(is_kept).collect::<Vec<_>>().join("\n"),
    )
}
