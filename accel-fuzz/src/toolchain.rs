//! Finds a compiled `accel`, and calls rustc with it.
//!
//! Calling rustc directly lets batches with either overflow setting share one build of wgpu, and
//! lets the tests use the build that `cargo test` has just made.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// A compiled `accel`, and a folder to work in.
pub struct Toolchain {
    library: PathBuf,
    dependencies: PathBuf,
    pub(crate) folder: tempfile::TempDir,
}

pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package lies in the workspace")
}

pub(crate) fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(workspace());
    command
}

/// The output of a command that must succeed.
pub(crate) fn succeed(command: &mut Command) -> Result<Output> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

pub(crate) fn json_lines(bytes: &[u8]) -> Vec<Value> {
    let lines = bytes.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

pub(crate) fn list(json: &Value) -> impl Iterator<Item = &Value> {
    json.as_array().into_iter().flatten()
}

impl Toolchain {
    /// Builds `accel` lightly optimised, with its assertions, which pays off in a long run.
    pub fn optimised() -> Result<Self> {
        let mut build = cargo();
        build.args(["build", "--package=accel-kernels", "--target-dir=target/fuzz/build"]);
        for setting in ["opt-level=1", "build-override.opt-level=1", "debug=false"] {
            build.arg(format!("--config=profile.dev.{setting}"));
        }
        build.env("CARGO_INCREMENTAL", "0").stderr(Stdio::inherit());
        succeed(&mut build)?;
        Self::newest_in(&workspace().join("target/fuzz/build/debug/deps"))
    }

    /// Uses the `accel` that cargo built for the running test.
    pub fn of_this_test() -> Result<Self> {
        Self::newest_in(env::current_exe()?.parent().context("the test has no folder")?)
    }

    /// Cargo has just found one build fresh, so any later build has the same sources too.
    fn newest_in(dependencies: &Path) -> Result<Self> {
        let library = fs::read_dir(dependencies)?
            .flatten()
            .filter(|file| {
                let name = file.file_name().to_string_lossy().into_owned();
                name.starts_with("libaccel-") && name.ends_with(".rlib")
            })
            .max_by_key(|file| file.metadata().and_then(|data| data.modified()).ok())
            .with_context(|| format!("accel is not built in {}", dependencies.display()))?;
        let parent = workspace().join("target/fuzz");
        fs::create_dir_all(&parent)?;
        let folder = tempfile::Builder::new().prefix("run-").tempdir_in(parent)?;
        let toolchain = Self { library: library.path(), dependencies: dependencies.into(), folder };
        let mut harness = toolchain.rustc();
        // The macro finds a dependency's source through this listing.
        harness.arg("--emit=link,dep-info");
        harness.args(["--crate-type=rlib", "--crate-name=harness", "-Copt-level=1", "--out-dir"]);
        harness.arg(toolchain.folder.path()).arg(workspace().join("accel-fuzz/src/harness/mod.rs"));
        succeed(&mut harness)?;
        Ok(toolchain)
    }

    /// The arguments that make `accel` a dependency.
    pub(crate) fn arguments(&self) -> [String; 2] {
        [
            format!("--extern=accel={}", self.library.display()),
            format!("-Ldependency={}", self.dependencies.display()),
        ]
    }

    pub(crate) fn rustc(&self) -> Command {
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
        let wrapper = env::var_os("RUSTC_WORKSPACE_WRAPPER");
        let mut command = Command::new(wrapper.as_ref().unwrap_or(&rustc));
        command.args(wrapper.map(|_| rustc));
        command.arg("--edition=2024").args(self.arguments());
        command
    }
}
