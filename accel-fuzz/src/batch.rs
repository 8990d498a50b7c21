//! Compiles many cases into one executable, and runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fmt, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::harness::{MISMATCH, START, Tally};
use crate::toolchain::{Toolchain, json_lines};
use crate::{ATTRIBUTE, Overflow};

/// A module, and how the harness is to check it.
pub struct Source {
    pub number: u64,
    pub text: String,
    /// The function that the harness calls.
    pub entry: &'static str,
    /// The start of a struct expression for a `harness::Case`, up to the fields that all have.
    pub case: String,
}

/// Where a case went wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// It does not compile even without the attribute, which is the generator's fault.
    Generator,
    /// It compiles only without the attribute, or the macro panics.
    Build,
    /// It behaves differently with the attribute.
    Comparison,
    /// It ends the process, or hangs.
    Crash,
}

/// A case that went wrong.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The number of the case, which for a generated program is its seed.
    pub number: u64,
    /// Where.
    pub stage: Stage,
    /// How.
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "case {} ({:?}): {}", self.number, self.stage, self.detail)
    }
}

pub struct Batch {
    folder: tempfile::TempDir,
    /// Of the cases in the executable, in order.
    numbers: Vec<u64>,
    pub findings: Vec<Finding>,
}

impl Batch {
    /// Cases that do not compile become findings, and the rest are compiled again.
    pub fn build(toolchain: &Toolchain, sources: &[Source], overflow: Overflow) -> Result<Self> {
        let folder = tempfile::tempdir_in(toolchain.folder.path())?;
        for (copy, attribute) in [("plain", ""), ("annotated", "#[accel::kernels(report)]")] {
            fs::create_dir(folder.path().join(copy))?;
            for Source { number, text, .. } in sources {
                let path = folder.path().join(format!("{copy}/case{number}.rs"));
                fs::write(path, text.replace(ATTRIBUTE, attribute))?;
            }
        }
        let numbers = sources.iter().map(|source| source.number).collect();
        let mut batch = Self { folder, numbers, findings: Vec::new() };
        while !batch.compile(toolchain, sources, overflow)? {}
        Ok(batch)
    }

    pub fn executable(&self) -> PathBuf {
        self.folder.path().join("main").with_extension(env::consts::EXE_EXTENSION)
    }

    fn compile(
        &mut self,
        toolchain: &Toolchain,
        all: &[Source],
        overflow: Overflow,
    ) -> Result<bool> {
        let sources: Vec<_> = all.iter().filter(|s| self.numbers.contains(&s.number)).collect();
        let output = self.rustc(toolchain, &sources, overflow)?;
        let (log, before) = (String::from_utf8_lossy(&output.stderr), self.numbers.len());
        for line in log
            .lines()
            .filter(|line| line.contains("accel failed") || line.contains("bug in accel"))
        {
            self.reject(number_after(line, "annotated/case"), Stage::Build, line);
        }
        let mut errors = json_lines(&output.stderr);
        errors.retain(|message| message["level"] == "error");
        for (folder, stage) in [("plain/case", Stage::Generator), ("annotated/case", Stage::Build)]
        {
            for error in &errors {
                let text = error.get("rendered").and_then(Value::as_str).unwrap_or_default();
                self.reject(number_after(&error["spans"].to_string(), folder), stage, text);
            }
        }
        let is_built = output.status.success();
        if !is_built && self.numbers.len() == before {
            // A crash of rustc names no case, so look for one that crashes it alone.
            let mut suspects = &sources[..];
            while suspects.len() > 1 {
                let (left, right) = suspects.split_at(suspects.len() / 2);
                suspects = if self.rustc(toolchain, left, overflow)?.status.success() {
                    right
                } else {
                    left
                };
            }
            let alone = self.rustc(toolchain, suspects, overflow)?;
            let can_build = self.rustc(toolchain, &[], overflow)?.status.success();
            ensure!(
                can_build && !alone.status.success(),
                "rustc failed ({}):\n{log}",
                output.status
            );
            let detail =
                format!("{}: {:.2000}", alone.status, String::from_utf8_lossy(&alone.stderr));
            self.reject(suspects.first().map(|source| source.number), Stage::Build, &detail);
        }
        Ok(is_built && self.numbers.len() == before)
    }

    fn rustc(
        &self,
        toolchain: &Toolchain,
        sources: &[&Source],
        overflow: Overflow,
    ) -> Result<Output> {
        fs::write(self.folder.path().join("main.rs"), main_file(sources))?;
        Ok(toolchain
            .rustc()
            .current_dir(self.folder.path())
            .args(["main.rs", "--error-format=json", "--cap-lints=allow", "-Cstrip=symbols"])
            .arg(format!("-Cdebug-assertions={}", overflow == Overflow::Checked))
            .arg("--extern=harness=../libharness.rlib")
            .output()?)
    }

    fn reject(&mut self, number: Option<u64>, stage: Stage, detail: &str) {
        if let Some(number) = number.filter(|number| self.numbers.contains(number)) {
            self.numbers.retain(|&other| other != number);
            self.findings.push(Finding { number, stage, detail: detail.to_owned() });
        }
    }

    /// Adds to the findings, and gives what the executable printed. It goes on after a crash.
    pub fn run(&mut self) -> Result<String> {
        let (mut position, mut printed) = (0, String::new());
        while position < self.numbers.len() {
            let output = Command::new(self.executable()).arg(position.to_string()).output()?;
            let (text, errors) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            for line in text.lines() {
                if let Some((number, detail)) =
                    line.strip_prefix(MISMATCH).and_then(|rest| rest.split_once(": "))
                {
                    let (number, detail) = (number.parse()?, detail.to_owned());
                    self.findings.push(Finding { number, stage: Stage::Comparison, detail });
                }
            }
            let started = text.lines().filter(|line| line.starts_with(START)).count();
            ensure!(started > 0, "the batch did not start: {errors}");
            position += started;
            if !matches!(output.status.code(), Some(0 | 1)) {
                let (number, detail) =
                    (self.numbers[position - 1], format!("{}: {errors}", output.status));
                self.findings.push(Finding { number, stage: Stage::Crash, detail });
            }
            printed += &text;
        }
        Ok(printed)
    }

    /// Given a folder, leaves the executable there, and otherwise runs it.
    pub fn save_or_run(&mut self, folder: Option<&Path>, overflow: Overflow) -> Result<String> {
        let Some(folder) = folder else { return self.run() };
        let path = folder.join(format!("{}-{overflow:?}", self.numbers.first().unwrap_or(&0)));
        fs::create_dir_all(folder)
            .and_then(|()| fs::copy(self.executable(), &path))
            .with_context(|| format!("cannot write {path:?}"))?;
        Ok(String::new())
    }
}

/// What some batches found and counted.
#[derive(Default)]
pub struct Report {
    /// The cases that went wrong, with the setting of their batch.
    pub findings: Vec<(Overflow, Finding)>,
    /// What ran on the GPU.
    pub tally: Tally,
}

impl Report {
    /// Builds and runs batches of so many cases with overflow wrapping, one for each of rayon's threads at a time.
    pub(crate) fn of_batches(
        toolchain: &Toolchain,
        sources: &[Source],
        in_a_batch: usize,
        build_into: Option<&Path>,
    ) -> Result<Self> {
        let one = |sources| {
            let mut batch = Batch::build(toolchain, sources, Overflow::Wrapping)?;
            let printed = batch.save_or_run(build_into, Overflow::Wrapping)?;
            Ok((batch.findings, printed))
        };
        let mut report = Self::default();
        for (findings, printed) in
            sources.par_chunks(in_a_batch).map(one).collect::<Result<Vec<_>>>()?
        {
            report.add(Overflow::Wrapping, findings, &printed);
        }
        Ok(report)
    }

    pub(crate) fn add(&mut self, overflow: Overflow, findings: Vec<Finding>, printed: &str) {
        self.findings.extend(findings.into_iter().map(|finding| (overflow, finding)));
        self.tally.read(printed);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (overflow, finding) in &self.findings {
            writeln!(f, "{overflow:?}, {finding}")?;
        }
        write!(f, "{}{} findings", self.tally, self.findings.len())
    }
}

fn number_after(text: &str, prefix: &str) -> Option<u64> {
    text.split_once(prefix)?.1.split_once('.')?.0.parse().ok()
}

fn main_file(sources: &[&Source]) -> String {
    let (mut modules, mut cases) = (String::new(), String::new());
    for Source { number, entry, case, .. } in sources {
        modules += &format!("pub mod case{number};\n");
        cases += &format!(
            "&{case}, number: {number}, plain: plain::case{number}::{entry}, \
             annotated: annotated::case{number}::{entry} }},\n"
        );
    }
    format!(
        "mod plain {{\n{modules}}}\nmod annotated {{\n{modules}}}\n\
         fn main() -> std::process::ExitCode {{ harness::main(&[\n{cases}]) }}\n"
    )
}
