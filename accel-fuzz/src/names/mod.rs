//! Small crates full of name traps. Each has one loop, whose kernel must give what rustc's code does.
//!
//! Each is a module of its batch. The generator does not know all of Rust's rules, so those that
//! rustc rejects without the attribute are dropped, and do not count.

mod disguises;
mod questions;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::Overflow;
use crate::batch::{Finding, Report, Stage};
use crate::harness::MISMATCH;
use crate::toolchain::{Toolchain, json_lines, succeed, workspace};
use disguises::Draft;
use questions::{KINDS, Question};

/// Seeds in each executable.
const BATCH: u64 = 60;

/// Which crates to generate.
#[derive(clap::Args)]
pub struct Options {
    /// The first seed; the others count up from it
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Go on until rustc has accepted this many
    #[arg(long, default_value_t = 5000)]
    pub count: u64,
}

struct Case {
    kind: &'static str,
    files: Vec<(String, String)>,
}

fn case(number: u64) -> Case {
    let mut draft = Draft::new(number);
    let (kind, ask) = draft.random.pick(&KINDS);
    let Question { mut items, statements, value } = ask(&mut draft);
    let mut body = format!("{statements}\n{value}");
    if draft.random.percent(40) {
        items += &format!("\nfn helper(x: u32) -> u32 {{ {body} }}");
        body = "helper(x)".to_owned();
    }
    let run = format!(
        "{items}\n#[cfg_attr(annotated, accel::kernels(report))]\n\
         pub fn run(out: &mut [u32]) {{\nfor i in 0..16 {{\nlet x = i as u32;\nout[i] = {{ {body} }};\n}}\n}}\n"
    );
    draft.files.push((format!("case{number}.rs"), run));
    Case { kind, files: draft.files }
}

impl Options {
    /// Builds and runs the batches, one for each of rayon's threads at a time.
    pub fn run(&self, toolchain: &Toolchain) -> Result<Report> {
        for (name, kind) in [("other", "rlib"), ("procedural", "proc-macro")] {
            let mut rustc = toolchain.rustc();
            rustc.args(["--emit=link,dep-info", "--crate-type", kind, "--out-dir"]);
            let source = workspace().join(format!("accel-fuzz/support/{name}.rs"));
            succeed(rustc.arg(toolchain.folder.path()).arg(source))?;
        }
        let (mut report, mut seed, mut accepted) = (Report::default(), self.seed, 0);
        while accepted < self.count {
            let batches =
                (self.count - accepted).div_ceil(BATCH).min(rayon::current_num_threads() as u64);
            let one = |batch| run_batch(toolchain, seed + batch * BATCH);
            for (count, findings, printed) in
                (0..batches).into_par_iter().map(one).collect::<Result<Vec<_>>>()?
            {
                findings.iter().for_each(|finding| eprintln!("{finding}"));
                report.add(Overflow::Checked, findings, &printed);
                accepted += count;
            }
            seed += batches * BATCH;
            eprintln!("{accepted} accepted by rustc, of {} seeds", seed - self.seed);
        }
        Ok(report)
    }
}

/// The number of valid cases, what went wrong, and what the executable printed.
fn run_batch(toolchain: &Toolchain, first: u64) -> Result<(u64, Vec<Finding>, String)> {
    let folder = tempfile::tempdir_in(toolchain.folder.path())?;
    let mut cases: BTreeMap<_, _> =
        (first..first + BATCH).map(|number| (number, case(number))).collect();
    for (number, case) in &cases {
        let inner = folder.path().join(format!("case{number}"));
        fs::create_dir(&inner)?;
        case.files.iter().try_for_each(|(name, text)| fs::write(inner.join(name), text))?;
    }
    while !compile(toolchain, folder.path(), &mut cases, "--emit=metadata")?.is_empty() {}
    let (count, mut findings) = (cases.len() as u64, Vec::new());
    while let failed @ [_, ..] = &*compile(toolchain, folder.path(), &mut cases, "--cfg=annotated")?
    {
        findings.extend_from_slice(failed);
    }
    let output = Command::new(folder.path().join("main")).output()?;
    ensure!(
        matches!(output.status.code(), Some(0 | 1)),
        "the batch from seed {first} crashed: {output:?}"
    );
    let printed = String::from_utf8(output.stdout)?;
    for (number, detail) in
        printed.lines().filter_map(|line| line.strip_prefix(MISMATCH)?.split_once(": "))
    {
        findings.push(Finding {
            number: number.parse()?,
            stage: Stage::Comparison,
            detail: detail.to_owned(),
        });
    }
    for finding in &mut findings {
        finding.detail.extend(
            case(finding.number).files.iter().map(|(name, text)| format!("\n// {name}\n{text}")),
        );
    }
    Ok((count, findings, printed))
}

/// Removes the cases that rustc or the macro fails on, and gives them.
fn compile(
    toolchain: &Toolchain,
    folder: &Path,
    cases: &mut BTreeMap<u64, Case>,
    option: &str,
) -> Result<Vec<Finding>> {
    let (mut modules, mut list) = (String::new(), String::new());
    for (number, Case { kind, .. }) in &*cases {
        modules += &format!("#[path = \"case{number}/case{number}.rs\"] mod case{number};\n");
        list += &format!(
            "&harness::Names {{ number: {number}, kind: {kind:?}, run: case{number}::run }},\n"
        );
    }
    let main = format!("fn main() -> std::process::ExitCode {{ harness::main(&[{list}]) }}");
    fs::write(folder.join("main.rs"), format!("{modules}use harness::note;\n{main}"))?;
    let mut rustc = toolchain.rustc();
    rustc.current_dir(folder).env("BATCH", folder).args(["main.rs", option, "--error-format=json"]);
    rustc.args(["--cap-lints=allow", "-Cstrip=symbols", "--cfg=feature=\"on\""]);
    let (prefix, suffix) = (std::env::consts::DLL_PREFIX, std::env::consts::DLL_SUFFIX);
    rustc.arg(format!("--extern=procedural=../{prefix}procedural{suffix}"));
    let output = rustc
        .args(["--extern=harness=../libharness.rlib", "--extern=other=../libother.rlib"])
        .output()?;
    let log = String::from_utf8_lossy(&output.stderr);
    let errors =
        json_lines(&output.stderr).into_iter().filter(|message| message["level"] == "error");
    let errors = errors.map(|error| (error["spans"].to_string(), error["rendered"].to_string()));
    let panics = log
        .lines()
        .filter(|line| line.contains("accel failed"))
        .map(|line| (line.to_owned(), line.to_owned()));
    let culprit = |(place, detail): (String, String)| {
        let number =
            place.split("case").find_map(|rest| rest.split_once(['/', '\\'])?.0.parse().ok())?;
        cases.remove(&number).map(|_| Finding { number, stage: Stage::Build, detail })
    };
    let failed: Vec<_> = errors.chain(panics).filter_map(culprit).collect();
    ensure!(output.status.success() || !failed.is_empty(), "rustc failed:\n{log}");
    Ok(failed)
}
