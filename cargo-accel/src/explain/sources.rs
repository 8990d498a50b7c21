//! The files below a path, by the crate that they are compiled into.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use accel_compiler::explain::Crate;
use anyhow::{Context, Result, ensure};

use super::packages::{self, Selection, Target};

pub fn find(given: &Path, selection: &Selection) -> Result<Vec<(Crate, Vec<PathBuf>)>> {
    let mut path =
        given.canonicalize().with_context(|| format!("cannot read {}", given.display()))?;
    if path.ends_with("Cargo.toml") {
        path.pop();
    }
    let targets = workspace_around(&path, selection);
    selection.check(&targets)?;
    let mut files = Files { below: &path, found: BTreeSet::new(), crates: Vec::new() };
    let (auxiliary, main): (Vec<_>, Vec<_>) = targets.into_iter().partition(|t| t.is_auxiliary);
    main.into_iter().for_each(|target| files.add(target));
    if selection.all_targets || files.found.is_empty() {
        auxiliary.into_iter().for_each(|target| files.add(target));
    }
    if files.found.is_empty() {
        for root in loose_files(&path) {
            if !root.canonicalize().is_ok_and(|root| files.found.contains(&root)) {
                let cfg = Vec::from_iter(selection.all_targets.then(|| "test".to_owned()));
                files.add(Target { root, cfg, ..Target::default() });
            }
        }
    }
    ensure!(!files.found.is_empty(), "there is no Rust source in {}", given.display());
    Ok(files.crates)
}

fn workspace_around(path: &Path, selection: &Selection) -> Vec<Target> {
    let manifest = path.ancestors().map(|folder| folder.join("Cargo.toml")).find(|m| m.is_file());
    let Some(manifest) = manifest else { return Vec::new() };
    packages::targets(&manifest, selection).unwrap_or_else(|error| {
        crate::warn(format_args!("going on without {}: {error}", manifest.display()));
        Vec::new()
    })
}

struct Files<'a> {
    below: &'a Path,
    /// By the canonical path, so that a file of several crates is read once.
    found: BTreeSet<PathBuf>,
    crates: Vec<(Crate, Vec<PathBuf>)>,
}

impl Files<'_> {
    fn add(&mut self, Target { root, cfg, dependencies, .. }: Target) {
        let here = std::env::current_dir().unwrap_or_default();
        let krate = Crate::new(root.strip_prefix(here).unwrap_or(&root), cfg, dependencies);
        let mut files = krate.files();
        files.retain(|file| {
            file.canonicalize()
                .is_ok_and(|real| real.starts_with(self.below) && self.found.insert(real))
        });
        self.crates.push((krate, files));
    }
}

/// The files that could be crate roots where no manifest says, the likeliest first.
fn loose_files(path: &Path) -> Vec<PathBuf> {
    let roots =
        path.ancestors().take(3).flat_map(|folder| ["lib.rs", "main.rs"].map(|n| folder.join(n)));
    let (mut below, mut pending) = (Vec::new(), vec![path.to_owned()]);
    while let Some(next) = pending.pop() {
        let name = next.file_name().unwrap_or_default().to_string_lossy();
        let is_source =
            next == path || !next.is_symlink() && !name.starts_with('.') && name != "target";
        match next.read_dir() {
            _ if !is_source => {}
            Ok(entries) => pending.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) if next == path || name.ends_with(".rs") => below.push(next),
            Err(_) => {}
        }
    }
    let is_root = |file: &Path| file.ends_with("lib.rs") || file.ends_with("main.rs");
    below.sort_by_key(|file| (!is_root(file), file.components().count(), file.clone()));
    roots.filter(|root| root.is_file()).chain(below).collect()
}
