//! The crates of a workspace, from `cargo metadata`, which here builds and downloads nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use accel_compiler::explain::Dependency;
use anyhow::{Result, bail, ensure};
use serde_json::Value;

/// Which code counts as compiled.
#[derive(clap::Args)]
pub struct Selection {
    /// Features to turn on, separated by commas or spaces
    #[arg(long, short = 'F')]
    features: Vec<String>,
    /// Turn on all features
    #[arg(long)]
    all_features: bool,
    /// Leave the `default` feature off
    #[arg(long)]
    no_default_features: bool,
    /// Read tests, benchmarks and build scripts too
    #[arg(long)]
    pub all_targets: bool,
}

#[derive(Default)]
pub struct Target {
    pub root: PathBuf,
    pub cfg: Vec<String>,
    pub dependencies: Vec<(String, Dependency)>,
    /// Whether it is a test, a benchmark or a build script.
    pub is_auxiliary: bool,
}

pub fn targets(manifest: &Path, selection: &Selection) -> Result<Vec<Target>> {
    let mut command = crate::cargo();
    command.args(["metadata", "--format-version=1", "--no-deps", "--offline", "--manifest-path"]);
    let output = command.arg(manifest).output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        bail!("{}", message.trim().trim_start_matches("error: "));
    }
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let lock = Path::new(text(&metadata["workspace_root"])).join("Cargo.lock");
    let lock = std::fs::read_to_string(lock).unwrap_or_default();
    let mut targets = Vec::new();
    for package in list(&metadata["packages"]) {
        let features = selection.features_of(package);
        let cfg = features.iter().map(|name| format!("feature={name:?}"));
        let cfg: Vec<_> = cfg.chain(selection.all_targets.then(|| "test".to_owned())).collect();
        targets.extend(list(&package["targets"]).iter().map(|target| Target {
            root: text(&target["src_path"]).into(),
            cfg: cfg.clone(),
            dependencies: list(&package["dependencies"]).iter().map(|d| named(d, &lock)).collect(),
            is_auxiliary: matches!(text(&target["kind"][0]), "test" | "bench" | "custom-build"),
        }));
    }
    Ok(targets)
}

impl Selection {
    fn named_features(&self) -> impl Iterator<Item = &str> {
        self.features.iter().flat_map(|names| names.split([',', ' '])).filter(|n| !n.is_empty())
    }

    /// Fails if a feature was asked for that none of the targets has.
    pub fn check(&self, targets: &[Target]) -> Result<()> {
        for name in self.named_features() {
            let setting = format!("feature={name:?}");
            let is_known = targets.iter().any(|target| target.cfg.contains(&setting));
            ensure!(is_known, "no package has the feature `{name}`");
        }
        Ok(())
    }

    fn features_of<'a>(&'a self, package: &'a Value) -> BTreeSet<&'a str> {
        let table = &package["features"];
        let all = table.as_object().into_iter().flat_map(|table| table.keys());
        let mut pending: Vec<_> = all.filter(|_| self.all_features).map(String::as_str).collect();
        pending.extend(self.named_features());
        pending.extend((!self.no_default_features).then_some("default"));
        let mut features = BTreeSet::new();
        while let Some(name) = pending.pop() {
            // `image/png` also turns on the feature of the optional dependency `image`.
            let name = name.split('/').next().unwrap_or(name);
            if !table[name].is_null() && features.insert(name) {
                pending.extend(list(&table[name]).iter().map(text));
            }
        }
        features
    }
}

/// With the version in the lock file, or else with the newest that cargo could choose.
fn named(dependency: &Value, lock: &str) -> (String, Dependency) {
    let package = text(&dependency["name"]);
    let library = if package == "accel-kernels" { "accel" } else { package }.replace('-', "_");
    let wanted = text(&dependency["req"]).trim_start_matches(|c: char| !c.is_ascii_digit());
    let parts = wanted.split(['.', ',']).take(if wanted.starts_with("0.") { 2 } else { 1 });
    let series: String = parts.flat_map(|part| [part, "."]).collect();
    let (heading, lines) = (format!("name = {package:?}"), lock.lines());
    let entries = lines.clone().zip(lines.skip(1)).filter(|(name, _)| *name == heading);
    let locked = entries
        .filter_map(|(_, version)| version.split('"').nth(1))
        .find(|version| wanted.is_empty() || version.starts_with(&series));
    let version = match locked {
        Some(version) => version.to_owned(),
        None if text(&dependency["req"]).starts_with('=') => wanted.to_owned(),
        None => format!("{series}x"),
    };
    let name = dependency["rename"].as_str().map_or(library.clone(), |n| n.replace('-', "_"));
    (name, Dependency { library, version })
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

fn list(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}
