//! What the compiler's command line says about the crate being built.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// The settings of one compilation that change what the user's code means.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The crate's root file, if it is known.
    pub root: Option<PathBuf>,
    /// `--cfg` settings without spaces, such as `feature="fast"`.
    pub cfg: Vec<String>,
    /// Whether `debug_assert!` runs.
    pub debug_assertions: bool,
    /// Whether integer overflow panics.
    pub overflow_checks: bool,
    /// Whether rustc makes no code, as under `cargo check`.
    pub is_only_checked: bool,
    /// The name and the compiled file of each dependency.
    pub externs: Vec<(String, PathBuf)>,
    /// The dependencies that are known by name although nothing has been compiled.
    pub declared: Vec<(String, Dependency)>,
    /// Whether to read every struct as if it derived `Element`, to see what that would change.
    pub derives_element: bool,
}

/// What a dependency's manifest says.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The name of its library.
    pub library: String,
    /// Such as `0.30.2`.
    pub version: String,
}

/// Options whose value is the next argument, and could be mistaken for the root file.
const TAKES_A_VALUE: [&str; 5] = ["-o", "-L", "--out-dir", "--remap-path-prefix", "-l"];

impl Invocation {
    /// Reads this process's arguments. `None` outside a compiler, as in an editor's macro server.
    pub fn of_this_process() -> Option<Self> {
        let arguments = std::env::args_os().skip(1).map(|a| a.to_string_lossy().into_owned());
        Self::from_arguments(arguments.flat_map(expand_argument_file))
    }

    pub fn dependency(&self, name: &str) -> Option<Dependency> {
        static READ: Mutex<BTreeMap<PathBuf, Option<Dependency>>> = Mutex::new(BTreeMap::new());
        if let Some((_, declared)) = self.declared.iter().find(|(other, _)| other == name) {
            return Some(declared.clone());
        }
        let (_, compiled) = self.externs.iter().find(|(other, _)| other == name)?;
        let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
        read.entry(compiled.clone()).or_insert_with(|| read_dependency(compiled)).clone()
    }

    fn from_arguments(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let mut found = Self::default();
        let (mut assertions, mut overflow, mut optimised, mut has_input) =
            (None, None, false, false);
        while let Some(argument) = arguments.next() {
            let mut value_of = |short: &str, long: &str| {
                if argument == short || argument == long {
                    return arguments.next();
                }
                let joined = argument.strip_prefix(long).and_then(|rest| rest.strip_prefix('='));
                joined.or_else(|| argument.strip_prefix(short)).map(str::to_owned)
            };
            if let Some(setting) = value_of("--cfg=", "--cfg") {
                found.cfg.push(setting.replace(' ', ""));
            } else if let Some(dependency) = value_of("--extern=", "--extern") {
                found.externs.extend(
                    dependency.split_once('=').map(|(name, path)| (name.to_owned(), path.into())),
                );
            } else if let Some(kinds) = value_of("--emit=", "--emit") {
                found.is_only_checked =
                    kinds.split(',').all(|kind| matches!(kind, "dep-info" | "metadata"));
            } else if let Some(option) = value_of("-C", "--codegen") {
                let (name, value) = option.split_once('=').unwrap_or((&option, "yes"));
                let enabled = matches!(value, "y" | "yes" | "on" | "true");
                match &*name.replace('_', "-") {
                    "debug-assertions" => assertions = Some(enabled),
                    "overflow-checks" => overflow = Some(enabled),
                    "opt-level" => optimised = value != "0",
                    _ => {}
                }
            } else if TAKES_A_VALUE.contains(&&*argument) {
                arguments.next();
            } else if argument == "-O" {
                optimised = true;
            } else if argument == "--test" {
                found.cfg.push("test".to_owned());
            } else if argument == "-" || argument == "--crate-name" {
                has_input = true;
            } else if argument.ends_with(".rs") && !argument.starts_with('-') {
                (found.root, has_input) = (Some(argument.into()), true);
            }
        }
        found.debug_assertions = assertions.unwrap_or(!optimised);
        found.overflow_checks = overflow.unwrap_or(found.debug_assertions);
        has_input.then_some(found)
    }
}

/// Beside `libNAME-HASH.rlib`, rustc leaves `NAME-HASH.d`, which lists the sources.
fn read_dependency(compiled: &Path) -> Option<Dependency> {
    let stem = compiled.file_stem()?.to_str()?.strip_prefix("lib")?;
    let listing = std::fs::read_to_string(compiled.with_file_name(format!("{stem}.d"))).ok()?;
    let sources = listing.lines().next()?.split_once(": ")?.1;
    let root = PathBuf::from(sources.split_inclusive(".rs").next()?.replace("\\ ", " "));
    let manifest = root
        .ancestors()
        .find_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok())?;
    let package = manifest.lines().skip_while(|line| line.trim() != "[package]").skip(1);
    let mut package = package.take_while(|line| !line.starts_with('['));
    let version = package.find_map(|line| line.strip_prefix("version")?.split('"').nth(1));
    // One that comes from a workspace is not known.
    let version = version.unwrap_or_default();
    Some(Dependency { library: stem.split('-').next()?.to_owned(), version: version.to_owned() })
}

fn expand_argument_file(argument: String) -> Vec<String> {
    match argument.strip_prefix('@').and_then(|path| std::fs::read_to_string(path).ok()) {
        Some(text) => text.lines().map(str::to_owned).collect(),
        None => vec![argument],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Option<Invocation> {
        Invocation::from_arguments(line.split(' ').map(str::to_owned))
    }

    #[test]
    fn overflow_checks_follow_rustcs_defaults() {
        for (flags, expected) in [
            ("--edition=2024", true),
            ("-O", false),
            ("-C opt-level=3", false),
            ("-Copt-level=3 -C debug-assertions=on", true),
            ("-C opt-level=3 --codegen=overflow-checks", true),
            ("-C overflow-checks=on -C overflow_checks=off", false),
        ] {
            let invocation = read(&format!("src/main.rs {flags}")).unwrap();
            assert_eq!(invocation.overflow_checks, expected, "{flags}");
        }
    }

    #[test]
    fn the_root_and_cfg_are_found() {
        let invocation = read("-L x.rs --cfg feature=\"a\" src/lib.rs --test").unwrap();
        assert_eq!(invocation.root, Some("src/lib.rs".into()));
        assert_eq!(invocation.cfg, ["feature=\"a\"", "test"]);
        assert!(read("--format json").is_none());
        assert!(read("a.rs --emit=dep-info,metadata").unwrap().is_only_checked);
        assert!(
            !read("a.rs --emit=dep-info,metadata,link").unwrap().is_only_checked
                && !invocation.is_only_checked
        );
    }
}
