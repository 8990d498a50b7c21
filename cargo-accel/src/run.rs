//! `cargo accel compare` and `cargo accel profile`, which wrap `cargo run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

/// So that advice can name a caller that was inlined. Dependencies need no new build for it.
const LINE_TABLES: [&str; 2] =
    ["profile.release.debug='line-tables-only'", "profile.release.package.'*'.debug=false"];

#[derive(clap::Args)]
pub struct Compare {
    /// Also write a page with heat maps of the arrays and their differences
    #[arg(long, short, value_name = "FILE.html")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cargo: CargoRun,
}

#[derive(clap::Args)]
pub struct Profile {
    /// Where the profile goes: a name that ends in .html or .json
    #[arg(long, short, value_name = "FILE", default_value = "accel-profile.html")]
    output: PathBuf,
    #[command(flatten)]
    cargo: CargoRun,
}

#[derive(clap::Args)]
struct CargoRun {
    /// For `cargo run`, such as `--example heat -- ARGUMENTS`. They come last. The build is a
    /// release unless they have `--profile`.
    #[arg(allow_hyphen_values = true, value_name = "CARGO_OPTIONS")]
    options: Vec<OsString>,
}

impl Compare {
    /// `rest` is `--` and all after it.
    pub fn run(&self, rest: &[OsString]) -> Result<ExitCode> {
        run(self.cargo.command(&[], rest).env("ACCEL_COMPARE", "1"), self.output.as_deref())
    }
}

impl Profile {
    /// `rest` is `--` and all after it.
    pub fn run(&self, rest: &[OsString]) -> Result<ExitCode> {
        run(&mut self.cargo.command(&LINE_TABLES, rest), Some(&self.output))
    }
}

impl CargoRun {
    fn command(&self, settings: &[&str], rest: &[OsString]) -> Command {
        let names_a_profile =
            self.options.iter().filter_map(|word| word.to_str()).any(|word| {
                matches!(word.split('=').next(), Some("--release" | "-r" | "--profile"))
            });
        let mut command = crate::cargo();
        command.arg("run").args(settings.iter().flat_map(|setting| ["--config", setting]));
        command.args((!names_a_profile).then_some("--release"));
        command.args(&self.options).args(rest);
        command
    }
}

fn run(command: &mut Command, profile: Option<&Path>) -> Result<ExitCode> {
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if let Some(path) = profile {
        let ending = path.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            ending == "html" || ending == "json",
            "a profile's name must end in .html or .json"
        );
        command.env("ACCEL_PROFILE", path);
    }
    let before = profile.and_then(written);
    let status = command.status().context("cannot run cargo")?;
    match profile {
        Some(path) if written(path) != before => eprintln!("Wrote {}", path.display()),
        Some(_) if status.success() => crate::warn(
            "no profile was written. Did the program call a function with #[accel::kernels]?",
        ),
        _ => {}
    }
    Ok(status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, Into::into))
}
