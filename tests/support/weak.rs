//! Lets the suites run on an adapter that cannot take every kernel, without hiding a skip.
//!
//! `scripts/test-weak` names a file in `WEAK_ADAPTER_TALLY`. Each check on the GPU adds a line
//! there, and the script asserts how many had no fallback. Without it, nothing is excused.

use std::io::Write;

use super::Counts;

/// How the reasons begin that name a missing capability or a fault that was found.
const EXCUSES: [&str; 4] = [
    "the adapter does not promise the bits",
    "the adapter has no `",
    "the adapter failed a self-test",
    "the loop uses more arrays than the adapter can bind",
];

/// How many of a function's runs the adapter could not have done.
pub fn excused(function: &str, counts: &Counts) -> u64 {
    let Some(tally) = std::env::var_os("WEAK_ADAPTER_TALLY") else { return 0 };
    let is_excuse = |reason: &str| EXCUSES.iter().any(|excuse| reason.starts_with(excuse));
    let excused = || counts.fallbacks.iter().filter(|(reason, _)| is_excuse(reason));
    let place = excused().next().map_or("gpu", |(reason, _)| reason);
    let mut file = std::fs::File::options().create(true).append(true).open(tally).unwrap();
    file.write_all(format!("{place}\t{function}\n").as_bytes()).unwrap();
    excused().map(|(_, count)| count).sum()
}
