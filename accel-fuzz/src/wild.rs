//! The robustness fuzzer: puts the attribute on every function of a dependency, and checks it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use syn::spanned::Spanned;
use syn::visit::Visit;

use crate::Toolchain;
use crate::toolchain::{cargo, json_lines, list, succeed, workspace};

/// The libraries in the workspace's dependency graph, as cargo describes them.
pub struct Dependencies(Value);

/// What the attribute did to a crate.
#[derive(Debug)]
pub struct Verdict {
    /// The loops that became kernels.
    pub kernels: usize,
    /// The loops that run as written.
    pub as_written: usize,
    /// Panics of the macro, hangs, new warnings and errors.
    pub problems: Vec<String>,
}

/// What one build said. `cargo check` would not do, since it gets no plain copies.
struct Check {
    /// Absent if it took too long.
    succeeded: Option<bool>,
    log: String,
    /// The level, message, file and line of each diagnostic.
    diagnostics: BTreeSet<String>,
}

fn text(json: &Value) -> &str {
    json.as_str().unwrap_or_default()
}

fn target<'a>(package: &'a Value, kind: &str) -> Option<&'a Value> {
    list(&package["targets"]).find(|target| list(&target["kind"]).any(|other| other == kind))
}

impl Dependencies {
    /// Asks `cargo metadata`.
    pub fn find() -> Result<Self> {
        let output = succeed(cargo().args([
            "metadata",
            "--format-version=1",
            "--filter-platform=host-tuple",
        ]))?;
        Ok(Self(serde_json::from_slice(&output.stdout)?))
    }

    /// In the 2015 edition, the path `::accel` needs an `extern crate`.
    fn libraries(&self) -> impl Iterator<Item = &Value> {
        list(&self.0["packages"]).filter(|package| {
            !package["source"].is_null()
                && package["edition"] != "2015"
                && target(package, "lib").is_some()
        })
    }

    /// The names that `check` takes.
    pub fn names(&self) -> BTreeSet<String> {
        self.libraries().map(|package| text(&package["name"]).to_owned()).collect()
    }

    fn by_id<'a>(items: &'a Value, id: &Value) -> Result<&'a Value> {
        list(items).find(|item| item["id"] == *id).with_context(|| format!("cargo omits {id}"))
    }

    /// Enables only the features and dependencies in use here, so that nothing needs downloading.
    fn manifest(&self, package: &Value, root: &Path) -> Result<String> {
        let nodes = &self.0["resolve"]["nodes"];
        let node = Self::by_id(nodes, &package["id"])?;
        let library = target(package, "lib").context("it has no library")?;
        let path = |target: &Value| {
            Path::new(text(&target["src_path"])).strip_prefix(root).map(Path::to_owned)
        };
        let build = target(package, "custom-build").map(path).transpose()?;
        let mut manifest = format!(
            "[workspace]\n[package]\nname = {}\nversion = {}\nedition = {}\nbuild = {}\n\
             autobins = false\n[lib]\nname = {}\npath = {:?}\n[features]\ndefault = [{}]\n",
            package["name"],
            package["version"],
            package["edition"],
            build.map_or("false".to_owned(), |path| format!("{path:?}")),
            library["name"],
            path(library)?,
            list(&node["features"])
                .filter(|f| *f != "default")
                .map(|f| format!("{f},"))
                .collect::<String>(),
        );
        let declared = package["features"].as_object().context("cargo omits the features")?;
        for feature in declared.keys().filter(|feature| *feature != "default") {
            manifest += &format!("{feature:?} = []\n");
        }
        for dependency in list(&node["deps"]) {
            let (other, name) =
                (Self::by_id(&self.0["packages"], &dependency["pkg"])?, &dependency["name"]);
            let kinds = list(&dependency["dep_kinds"]).map(|kind| text(&kind["kind"]));
            for kind in kinds.filter(|&kind| kind != "dev").collect::<BTreeSet<_>>() {
                manifest += &format!(
                    "[{}dependencies.{name}]\npackage = {}\nversion = \"={}\"\n\
                     default-features = false\nfeatures = {}\n",
                    if kind == "build" { "build-" } else { "" },
                    other["name"],
                    text(&other["version"]),
                    Self::by_id(nodes, &dependency["pkg"])?["features"],
                );
            }
        }
        Ok(manifest)
    }

    /// Checks a copy of a crate without the attribute, then with it.
    ///
    /// # Errors
    /// If the copy does not build even without it.
    pub fn check(&self, toolchain: &Toolchain, name: &str, patience: Duration) -> Result<Verdict> {
        let package = self.libraries().filter(|package| package["name"] == name).last();
        let package =
            package.with_context(|| format!("`{name}` is no library that we depend on"))?;
        let root =
            Path::new(text(&package["manifest_path"])).parent().context("it has no folder")?;
        let (copy, mut sources) = (toolchain.folder.path().join(name), Vec::new());
        copy_folder(root, &copy, &mut sources)?;
        fs::write(copy.join("Cargo.toml"), self.manifest(package, root)?)?;
        fs::copy(workspace().join("Cargo.lock"), copy.join("Cargo.lock"))?;
        let before = Check::run(toolchain, &copy, patience)?;
        ensure!(before.succeeded == Some(true), "it does not build as it is: {}", before.end());
        for path in sources.iter().filter(|path| path.starts_with(copy.join("src"))) {
            fs::write(path, annotate(&fs::read_to_string(path)?))?;
        }
        let after = Check::run(toolchain, &copy, patience)?;
        let panics =
            after.log.lines().filter(|l| l.contains("accel failed") || l.contains("bug in accel"));
        let mut problems: Vec<_> = panics.map(|line| line.trim().to_owned()).collect();
        problems.extend(after.diagnostics.difference(&before.diagnostics).cloned());
        match after.succeeded {
            Some(true) => {}
            Some(false) => problems.push(format!("the build fails: {}", after.end())),
            None => problems.push(format!("the build hangs: {}", after.end())),
        }
        let count = |verdict| after.log.matches(verdict).count();
        Ok(Verdict {
            kernels: count(": kernel, "),
            as_written: count(": runs as written"),
            problems,
        })
    }
}

impl Check {
    fn run(toolchain: &Toolchain, folder: &Path, patience: Duration) -> Result<Self> {
        let (messages, log) = (folder.join("check.json"), folder.join("check.log"));
        let mut command = cargo();
        command.args(["rustc", "--offline", "--lib", "--message-format=json"]);
        command.arg("--target-dir").arg(workspace().join("target/fuzz/wild"));
        command.arg("--").args(toolchain.arguments()).args(["--cap-lints=warn", "-Cdebuginfo=0"]);
        command.current_dir(folder).env("CARGO_INCREMENTAL", "0");
        command.stdout(File::create(&messages)?).stderr(File::create(&log)?);
        let succeeded = wait(command, patience)?;
        let diagnostics = json_lines(&fs::read(messages)?).into_iter().filter_map(|line| {
            let message = line.get("message")?;
            let span = list(&message["spans"]).find(|span| span["is_primary"] == true)?;
            let (level, words) = (text(&message["level"]), text(&message["message"]));
            Some(format!("{}:{}: {level}: {words}", text(&span["file_name"]), span["line_start"]))
        });
        Ok(Self { succeeded, log: fs::read_to_string(log)?, diagnostics: diagnostics.collect() })
    }

    /// The last function that the macro finished, and the errors of cargo and rustc.
    fn end(&self) -> String {
        let last = self.log.lines().rfind(|line| line.starts_with("accel: "));
        let errors = self.log.lines().skip_while(|line| !line.starts_with("error")).take(12);
        last.into_iter().chain(errors).map(|line| format!("\n    {line:.200}")).collect()
    }
}

/// Whether the command succeeded, if it ended in time.
fn wait(mut command: Command, patience: Duration) -> Result<Option<bool>> {
    // A rustc that hangs would outlive cargo, so they get a group to be stopped by.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let (mut child, start) = (command.spawn()?, Instant::now());
    while start.elapsed() < patience {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status.success()));
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    #[cfg(unix)]
    Command::new("sh").arg("-c").arg(format!("kill -KILL -{}", child.id())).status()?;
    child.kill()?;
    child.wait()?;
    Ok(None)
}

fn copy_folder(from: &Path, to: &Path, sources: &mut Vec<PathBuf>) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let path = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_folder(&entry.path(), &path, sources)?;
        } else {
            fs::copy(entry.path(), &path)?;
            sources.extend(path.extension().is_some_and(|ending| ending == "rs").then_some(path));
        }
    }
    Ok(())
}

/// Keeps every line's number, so that diagnostics can be compared.
fn annotate(source: &str) -> String {
    struct Starts(Vec<usize>);
    impl Visit<'_> for Starts {
        fn visit_item(&mut self, item: &syn::Item) {
            if matches!(item, syn::Item::Fn(_) | syn::Item::Impl(_) | syn::Item::Trait(_)) {
                self.0.push(item.span().byte_range().start);
            }
            syn::visit::visit_item(self, item);
        }
    }
    let (mut starts, mut annotated) = (Starts(Vec::new()), source.to_owned());
    // A file for `include!` need not hold items.
    if let Ok(file) = syn::parse_str(source) {
        starts.visit_file(&file);
    }
    starts.0.sort_unstable();
    for &start in starts.0.iter().rev() {
        annotated.insert_str(start, "#[::accel::kernels(report)] ");
    }
    annotated
}
