//! What the compiler's command line says about the crate being built.

use super::library::{Dependency, Edition, Library};
use std::path::PathBuf;
use std::sync::Arc;

/// The settings of one compilation that change what the user's code means.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The crate's root file, if it is known.
    pub root: Option<PathBuf>,
    /// `--cfg` settings, such as `feature="fast"`.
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
    /// Whether nothing is being compiled, so that other crates can only be taken to be harmless.
    pub is_forecast: bool,
    pub edition: Edition,
    /// The running compiler, if we are inside one.
    pub compiler: Option<PathBuf>,
    /// The options that decide the built-in `cfg` settings.
    pub target_options: Vec<String>,
    /// Where the dependencies of dependencies lie.
    pub search_paths: Vec<PathBuf>,
}

/// Options whose value is the next argument, and could be mistaken for the root file.
const TAKES_A_VALUE: [&str; 4] = ["-o", "--out-dir", "--remap-path-prefix", "-l"];

impl Invocation {
    /// Reads this process's arguments. `None` outside a compiler, as in an editor's macro server.
    pub fn of_this_process() -> Option<Self> {
        let arguments = std::env::args_os().skip(1).map(|a| a.to_string_lossy().into_owned());
        let found = Self::from_arguments(arguments.flat_map(expand_argument_file))?;
        let is_compiler = |path: &PathBuf| path.file_stem().is_some_and(|name| name == "rustc");
        Some(Self { compiler: std::env::current_exe().ok().filter(is_compiler), ..found })
    }

    pub fn dependency(&self, name: &str) -> Option<Dependency> {
        match self.declared.iter().find(|(other, _)| other == name) {
            Some((_, declared)) => Some(declared.clone()),
            None => self.library(name).map(|library| library.identity.clone()),
        }
    }

    pub fn has_crate(&self, name: &str) -> bool {
        self.externs.iter().any(|(other, _)| other == name)
            || self.declared.iter().any(|(other, _)| other == name)
    }

    pub fn library(&self, name: &str) -> Option<Arc<Library>> {
        let (_, compiled) = self.externs.iter().find(|(other, _)| other == name)?;
        Some(Library::at(compiled))
    }

    fn from_arguments(mut arguments: impl Iterator<Item = String>) -> Option<Self> {
        let mut found = Self { edition: Edition::Of2015, ..Self::default() };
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
                let parts: Vec<_> = setting.splitn(2, '=').map(str::trim).collect();
                found.cfg.push(parts.join("="));
            } else if let Some(dependency) = value_of("--extern=", "--extern") {
                let (name, path) = dependency.split_once('=').unwrap_or((&dependency, ""));
                // Options such as `priv:` come before the name.
                let name = name.rsplit(':').next().unwrap_or(name);
                found.externs.push((name.to_owned(), path.into()));
            } else if let Some(year) = value_of("--edition=", "--edition") {
                found.edition = Edition::of(&year);
            } else if let Some(target) = value_of("--target=", "--target") {
                found.target_options.push(format!("--target={target}"));
            } else if let Some(path) = value_of("-L", "-L") {
                found.search_paths.push(path.split_once('=').map_or(&*path, |it| it.1).into());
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
                    "target-cpu" | "target-feature" | "panic" | "relocation-model" => {
                        found.target_options.push(format!("-C{option}"));
                    }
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
