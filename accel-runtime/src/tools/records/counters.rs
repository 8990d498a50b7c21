//! Counts of calls, runs and bytes, kept in each function's static.
//!
//! Whatever has left the fast path is always counted. Calls and small loops are counted only while
//! profiling, because they are meant to cost next to nothing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::stopwatch;
use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::reason::Reason;
use crate::observer::{Direction, Place};
use crate::support::lock;

/// The functions that have a count, in the order in which they got it.
pub(crate) static FUNCTIONS: Mutex<Vec<&'static Function>> = Mutex::new(Vec::new());

#[derive(Default)]
struct FunctionCounters {
    listed: AtomicBool,
    /// By `Direction`.
    bytes: [AtomicU64; 2],
}

#[derive(Default)]
struct KernelCounters {
    /// By `Place`.
    runs: [AtomicU64; 3],
    fallbacks: Mutex<Vec<Fallback>>,
    /// By `Place`.
    choices: Mutex<[Timing; 3]>,
}

fn of_kernel(kernel: &Kernel) -> &KernelCounters {
    kernel.state.tools.get()
}

/// The seconds of the runs that `auto` chose and timed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub count: u64,
    pub predicted: f64,
    pub measured: f64,
}

#[derive(Clone)]
pub(crate) struct Fallback {
    pub place: Place,
    pub reason: Reason,
    pub count: u64,
}

fn add_fallback(all: &mut Vec<Fallback>, new: Fallback) {
    match all.iter_mut().find(|seen| seen.place == new.place && seen.reason == new.reason) {
        Some(seen) => seen.count += new.count,
        None => all.push(new),
    }
}

fn counters(function: &'static Function) -> &'static FunctionCounters {
    let counters: &FunctionCounters = function.state.tools.get();
    if !counters.listed.load(Relaxed) {
        let mut functions = lock(&FUNCTIONS);
        if !counters.listed.swap(true, Relaxed) {
            functions.push(function);
        }
    }
    counters
}

pub(crate) fn count_call(function: &'static Function) {
    counters(function);
    function.state.small_calls.prepare();
    function.kernels.iter().for_each(|kernel| kernel.state.sole_runs.prepare());
    function.state.calls.add();
}

#[inline(always)]
pub(crate) fn try_count_small_call(function: &Function) -> bool {
    function.state.small_calls.try_add()
}

#[inline(always)]
pub(crate) fn try_count_sole_run(kernel: &Kernel) -> bool {
    kernel.state.sole_runs.try_add()
}

pub(crate) fn calls(function: &Function) -> u64 {
    let sole_runs = function.kernels.iter().map(|kernel| kernel.state.sole_runs.total());
    function.state.calls.total() + function.state.small_calls.total() + sole_runs.sum::<u64>()
}

fn small_runs(function: &Function, kernel: &Kernel) -> u64 {
    let in_calls = if kernel.is_fused { 0 } else { function.state.small_calls.total() };
    in_calls + kernel.state.small_runs.total() + kernel.state.sole_runs.total()
}

/// By `Place`.
pub(crate) fn runs(function: &Function, kernel: &Kernel) -> [u64; 3] {
    let mut runs = of_kernel(kernel).runs.each_ref().map(|count| count.load(Relaxed));
    runs[Place::Seq as usize] += small_runs(function, kernel);
    runs
}

pub(crate) fn fallbacks(function: &Function, kernel: &Kernel) -> Vec<Fallback> {
    let mut all = lock(&of_kernel(kernel).fallbacks).clone();
    if let count @ 1.. = small_runs(function, kernel) {
        add_fallback(&mut all, Fallback { place: Place::Seq, reason: Reason::LittleWork, count });
    }
    all
}

/// If it fails, as for the first call, `count_call` must follow.
#[inline(always)]
pub(crate) fn try_count_call(function: &Function) -> bool {
    function.state.calls.try_add()
}

/// Its function is listed, since the call has been counted.
#[inline(always)]
pub(crate) fn count_small_run(kernel: &Kernel) {
    let runs = &kernel.state.small_runs;
    if !runs.try_add() {
        crate::support::aside::aside(move || runs.add());
    }
}

pub(crate) fn count_bytes(function: &'static Function, direction: Direction, bytes: usize) {
    counters(function).bytes[direction as usize].fetch_add(bytes as u64, Relaxed);
}

/// Calls, bytes to the device and bytes to the host.
pub(crate) fn totals(function: &Function) -> [u64; 3] {
    let counters: &FunctionCounters = function.state.tools.get();
    let [to_device, to_host] = counters.bytes.each_ref().map(|bytes| bytes.load(Relaxed));
    [calls(function), to_device, to_host]
}

/// By `Place`.
pub(crate) fn timings(kernel: &Kernel) -> [Timing; 3] {
    *lock(&of_kernel(kernel).choices)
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
    of_kernel(kernel).runs[place as usize].fetch_add(1, Relaxed);
    stopwatch::note_launch(reason.as_ref());
    let Some(reason) = reason else { return };
    add_fallback(&mut lock(&of_kernel(kernel).fallbacks), Fallback { place, reason, count: 1 });
}

pub(crate) fn count_choice(kernel: &Kernel, place: Place, predicted: f32, measured: f32) {
    let timing = &mut lock(&of_kernel(kernel).choices)[place as usize];
    timing.count += 1;
    timing.predicted += f64::from(predicted);
    timing.measured += f64::from(measured);
}
