//! Counts what really ran on the GPU.

use std::collections::BTreeMap;
use std::fmt;

/// For each subject, how many of how many.
#[derive(Default)]
pub struct Tally(BTreeMap<String, (u64, u64)>);

impl Tally {
    /// The subject under which all generated loops are counted.
    pub const LOOPS: &str = "loops on the GPU";
    /// The subject under which crates full of name traps are counted.
    pub const CRATES: &str = "crates whose kernel ran";
    /// The subject under which single operations and expressions are counted.
    pub const OPERATIONS: &str = "operations on the GPU";
    /// The subject under which float results are counted, since only the promised ones are compared.
    pub const PROMISED: &str = "results within the float contract";

    pub(super) fn count(&mut self, subject: &str, holds: bool) {
        self.add(subject, holds.into(), 1);
    }

    pub(super) fn add(&mut self, subject: &str, part: u64, whole: u64) {
        let counts = self.0.entry(subject.to_owned()).or_default();
        *counts = (counts.0 + part, counts.1 + whole);
    }

    /// How many of how many.
    pub fn of(&self, subject: &str) -> (u64, u64) {
        self.0.get(subject).copied().unwrap_or_default()
    }

    /// Adds the lines of `text` that a tally printed.
    pub fn read(&mut self, text: &str) {
        for line in text.lines() {
            if let [part, "of", whole, _, subject @ ..] =
                &line.split_whitespace().collect::<Vec<_>>()[..]
                && let (Ok(part), Ok(whole)) = (part.parse(), whole.parse())
            {
                self.add(&subject.join(" "), part, whole);
            }
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(subject, (part, whole))| {
            writeln!(f, "{part:>6} of {whole:>6} {:>3}% {subject}", 100 * part / whole)
        })
    }
}

/// Parts of the reasons that blame a shader or a driver.
const FAILURES: [&str; 3] = ["not compile", "failed", "got a sample"];

/// A source loop of a kernel, as the profile has it.
pub struct Kernel {
    pub line: u32,
    pub gpu_runs: u64,
    pub cpu_runs: u64,
    failure: Option<String>,
}

/// The kernels in the file of a case.
pub fn kernels(case: u64) -> Vec<Kernel> {
    let (profile, file) = (accel::__private::profile_json(), format!("case{case}.rs\""));
    let mut found = Vec::new();
    for kernel in profile.split("\"sources\"").skip(1) {
        let is_failure = |line: &&str| FAILURES.iter().any(|words| line.contains(words));
        let failure = kernel.lines().find(is_failure);
        found.extend(kernel.split(&file).skip(1).map(|source| Kernel {
            line: number(source, "\"first_line\": ") as u32,
            gpu_runs: number(kernel, "\"gpu\": "),
            cpu_runs: number(kernel, "\"cpu\": "),
            failure: failure.map(str::to_owned),
        }));
    }
    found
}

/// A shader that the driver refuses or miscompiles gives right answers on rayon, but is a bug all the same.
pub fn no_failure(kernels: &[Kernel]) -> Result<(), String> {
    kernels.iter().find_map(|kernel| kernel.failure.clone()).map_or(Ok(()), Err)
}

pub fn device() -> String {
    let profile = accel::__private::profile_json();
    let name = profile.split_once("\"device\": \"").and_then(|(_, rest)| rest.split_once('"'));
    name.map_or("no device", |(name, _)| name).to_owned()
}

fn number(json: &str, key: &str) -> u64 {
    let (_, rest) = json.split_once(key).expect("the profile has this key");
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next();
    digits.and_then(|digits| digits.parse().ok()).expect("the profile has a count here")
}
