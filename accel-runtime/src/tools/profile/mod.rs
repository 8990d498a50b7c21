//! Counts of calls, runs and bytes, kept in each function's static.
//!
//! Whatever has left the fast path is always counted. Calls and small loops are counted only while
//! profiling, because they are meant to cost next to nothing.

mod advice;
mod page;
mod render;
pub(crate) mod spans;
pub(crate) mod stopwatch;
mod tally;
pub(crate) mod timeline;
pub(crate) mod units;
pub(crate) mod uploads;

use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::reason::Reason;
use crate::support::settings::{self, ProfileOutput};
use crate::support::{exit, lock};
use tally::Tally;

/// The functions that have a count, in the order in which they got it.
static FUNCTIONS: Mutex<Vec<&'static Function>> = Mutex::new(Vec::new());

/// Where a loop really ran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Gpu,
    Cpu,
    Seq,
}

pub(crate) struct FunctionCounters {
    listed: AtomicBool,
    calls: Tally,
    /// Further calls, each of which is also one small run of each kernel that is not fused.
    small_calls: Tally,
    bytes_to_device: AtomicU64,
    bytes_to_host: AtomicU64,
}

impl FunctionCounters {
    pub const fn new() -> Self {
        Self {
            listed: AtomicBool::new(false),
            calls: Tally::new(),
            small_calls: Tally::new(),
            bytes_to_device: AtomicU64::new(0),
            bytes_to_host: AtomicU64::new(0),
        }
    }
}

pub(crate) struct KernelCounters {
    /// By `Place`.
    runs: [AtomicU64; 3],
    /// The runs as written that were too small for `launch`, and are in no other count.
    small_runs: Tally,
    /// Further ones, each of which is also one call of the function.
    sole_runs: Tally,
    fallbacks: Mutex<Vec<Fallback>>,
    /// By `Place`.
    choices: Mutex<[Timing; 3]>,
}

impl KernelCounters {
    pub const fn new() -> Self {
        Self {
            runs: [const { AtomicU64::new(0) }; 3],
            small_runs: Tally::new(),
            sole_runs: Tally::new(),
            fallbacks: Mutex::new(Vec::new()),
            choices: Mutex::new([Timing { count: 0, predicted: 0.0, measured: 0.0 }; 3]),
        }
    }
}

/// The seconds of the runs that `auto` chose and timed.
#[derive(Clone, Copy)]
struct Timing {
    count: u64,
    predicted: f64,
    measured: f64,
}

#[derive(Clone)]
struct Fallback {
    place: Place,
    reason: Reason,
    count: u64,
}

fn add_fallback(all: &mut Vec<Fallback>, new: Fallback) {
    match all.iter_mut().find(|seen| seen.place == new.place && seen.reason == new.reason) {
        Some(seen) => seen.count += new.count,
        None => all.push(new),
    }
}

fn counters(function: &'static Function) -> &'static FunctionCounters {
    let counters = &function.state.counters;
    if !counters.listed.load(Relaxed) {
        let mut functions = lock(&FUNCTIONS);
        if !counters.listed.swap(true, Relaxed) {
            functions.push(function);
        }
    }
    counters
}

pub(crate) fn count_call(function: &'static Function) {
    let counters = counters(function);
    counters.small_calls.prepare();
    function.kernels.iter().for_each(|kernel| kernel.state.counters.sole_runs.prepare());
    counters.calls.add();
}

#[inline(always)]
pub(crate) fn try_count_small_call(function: &Function) -> bool {
    function.state.counters.small_calls.try_add()
}

#[inline(always)]
pub(crate) fn try_count_sole_run(kernel: &Kernel) -> bool {
    kernel.state.counters.sole_runs.try_add()
}

fn calls(function: &Function) -> u64 {
    let counters = &function.state.counters;
    let sole_runs = function.kernels.iter().map(|kernel| kernel.state.counters.sole_runs.total());
    counters.calls.total() + counters.small_calls.total() + sole_runs.sum::<u64>()
}

fn small_runs(function: &Function, kernel: &Kernel) -> u64 {
    let in_calls = if kernel.is_fused { 0 } else { function.state.counters.small_calls.total() };
    in_calls + kernel.state.counters.small_runs.total() + kernel.state.counters.sole_runs.total()
}

/// By `Place`.
fn runs(function: &Function, kernel: &Kernel) -> [u64; 3] {
    let mut runs = kernel.state.counters.runs.each_ref().map(|count| count.load(Relaxed));
    runs[Place::Seq as usize] += small_runs(function, kernel);
    runs
}

fn fallbacks(function: &Function, kernel: &Kernel) -> Vec<Fallback> {
    let mut all = lock(&kernel.state.counters.fallbacks).clone();
    if let count @ 1.. = small_runs(function, kernel) {
        add_fallback(&mut all, Fallback { place: Place::Seq, reason: Reason::LittleWork, count });
    }
    all
}

/// If it fails, as for the first call, `count_call` must follow.
#[inline(always)]
pub(crate) fn try_count_call(function: &Function) -> bool {
    function.state.counters.calls.try_add()
}

/// Its function is listed, since the call has been counted.
#[inline(always)]
pub(crate) fn count_small_run(kernel: &Kernel) {
    let runs = &kernel.state.counters.small_runs;
    if !runs.try_add() {
        crate::support::aside::aside(move || runs.add());
    }
}

pub(crate) fn count_to_device(function: &'static Function, bytes: usize) {
    counters(function).bytes_to_device.fetch_add(bytes as u64, Relaxed);
}

pub(crate) fn count_to_host(function: &'static Function, bytes: usize) {
    counters(function).bytes_to_host.fetch_add(bytes as u64, Relaxed);
}

pub(crate) fn count_run(
    function: &'static Function,
    kernel: &Kernel,
    place: Place,
    reason: Option<Reason>,
) {
    // The loops' own kernels get their turn, and count it.
    if kernel.is_fused && place == Place::Seq {
        return;
    }
    counters(function);
    kernel.state.counters.runs[place as usize].fetch_add(1, Relaxed);
    stopwatch::note_launch(reason.as_ref());
    let Some(reason) = reason else { return };
    add_fallback(&mut lock(&kernel.state.counters.fallbacks), Fallback { place, reason, count: 1 });
}

pub(crate) fn count_choice(kernel: &Kernel, place: Place, predicted: f32, measured: f32) {
    let timing = &mut lock(&kernel.state.counters.choices)[place as usize];
    timing.count += 1;
    timing.predicted += f64::from(predicted);
    timing.measured += f64::from(measured);
}

/// Counts everything from now on, as `ACCEL_PROFILE` does, but writes nothing at exit.
pub fn start_profile() {
    settings::start_profiling();
}

/// The profile so far, as `write_profile` would write it.
pub fn profile_json() -> String {
    render::json(&lock(&FUNCTIONS))
}

/// Writes the profile so far to a file whose name ends in `.json` or `.html`.
///
/// Runs on the GPU and on rayon, fallbacks and bytes moved are always there. Calls, and loops
/// that ran as written because they were small or the target was `Seq`, are counted only under
/// `ACCEL_PROFILE`; without it the file says `"complete": false`. A page has times only
/// under `ACCEL_PROFILE=FILE.html`.
///
/// # Errors
/// If the name has another ending, or the file cannot be written.
pub fn write_profile(path: impl AsRef<Path>) -> io::Result<()> {
    // The GPU's timestamps arrive when its work has been waited for.
    crate::device::gpu::if_open().filter(|_| timeline::is_on()).inspect(|gpu| gpu.settle());
    write_file(path.as_ref())
}

fn write_file(path: &Path) -> io::Result<()> {
    let text = match Format::of(path) {
        Some(Format::Json) => profile_json(),
        Some(Format::Html) => {
            let functions = lock(&FUNCTIONS).clone();
            page::render(&functions)
        }
        None => {
            let path = path.display();
            let message = format!("a profile's name must end in .json or .html, unlike {path}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
    };
    std::fs::write(path, text)
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Json,
    Html,
}

impl Format {
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "json" => Some(Self::Json),
            "html" => Some(Self::Html),
            _ => None,
        }
    }
}

pub(crate) fn write_at_exit() {
    extern "C" fn write() {
        match &settings::get().profile {
            Some(ProfileOutput::Table) => exit::print(&render::table(&lock(&FUNCTIONS))),
            Some(ProfileOutput::File(path)) => {
                if let Err(error) = write_file(path) {
                    exit::warn(&format!("cannot write the profile to {}: {error}", path.display()));
                }
            }
            None => {}
        }
    }
    exit::at_exit(write);
}
