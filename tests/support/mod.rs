//! Runs a closure on a target, and checks in the profile that its kernels really ran there.
//!
//! The profile belongs to the process, so these functions take turns, and must not be nested. Tests
//! in parallel threads may share an annotated function as long as they call it only through them.

#![allow(dead_code, reason = "each test program uses a part")]

mod weak;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Mutex, PoisonError};

use accel::Target;
use serde_json::Value;

/// Asserts that each of `functions` ran a kernel on `target`, `Gpu` or `Cpu`, and none elsewhere.
#[track_caller]
pub fn run_on<R>(target: Target, functions: &[&str], run: impl FnOnce() -> R) -> R {
    let (result, profile) = observe(target, run);
    for name in functions {
        let counts = profile.of(name);
        let Runs { gpu, cpu, seq } = counts.runs;
        let there = match target {
            Target::Gpu => gpu,
            Target::Cpu => cpu,
            _ => panic!("{target:?} is no place for a kernel: use `as_written` or `observe`"),
        };
        let there = there + if target == Target::Gpu { weak::excused(name, &counts) } else { 0 };
        assert!(there > 0, "`{name}` ran no kernel on {target:?}: {profile:#?}");
        assert!(there == gpu + cpu + seq, "`{name}` fell back from {target:?}: {counts:#?}");
    }
    result
}

#[track_caller]
pub fn on_gpu<R>(function: &str, run: impl FnOnce() -> R) -> R {
    run_on(Target::Gpu, &[function], run)
}

/// For a launch that meets subnormals, which an adapter that flushes them must leave to rayon.
#[track_caller]
pub fn on_gpu_unless_flushed<R>(function: &str, run: impl FnOnce() -> R) -> R {
    let (result, profile) = observe(Target::Gpu, run);
    let counts = profile.of(function);
    let flushed = counts.fallbacks.iter().filter(|(reason, _)| reason.contains("a subnormal"));
    let flushed: u64 = flushed.map(|(_, count)| count).sum();
    let excused = flushed + weak::excused(function, &counts);
    assert!(counts.runs.gpu + excused > 0, "`{function}` ran no kernel: {profile:#?}");
    assert_eq!(counts.runs.cpu + counts.runs.seq, excused, "`{function}` fell back: {counts:#?}");
    result
}

pub fn as_written<R>(run: impl FnOnce() -> R) -> R {
    accel::with_target(Target::Seq, run)
}

/// Asserts that rayon and the GPU run `functions` and give the result as written, and returns it.
#[track_caller]
pub fn same_on_all_targets<R: PartialEq + Debug>(functions: &[&str], run: impl Fn() -> R) -> R {
    let expected = as_written(&run);
    for target in [Target::Cpu, Target::Gpu] {
        assert_eq!(run_on(target, functions, &run), expected, "on {target:?}, then as written");
    }
    expected
}

/// Gives what `run` added to the profile, for tests of transfers and fallbacks.
pub fn observe<R>(target: Target, run: impl FnOnce() -> R) -> (R, Profile) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let before = Profile::so_far();
    let result = accel::with_target(target, run);
    (result, Profile::so_far().since(&before))
}

/// Counts by the function's name. Functions of one name are added up.
#[derive(Debug, Default)]
pub struct Profile(BTreeMap<String, Counts>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    /// Of all the function's kernels.
    pub runs: Runs,
    pub bytes_to_device: u64,
    pub bytes_to_host: u64,
    /// How many runs fell back for each reason.
    pub fallbacks: BTreeMap<String, u64>,
    /// How many runs on the GPU had each schedule.
    pub schedules: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Runs {
    pub gpu: u64,
    pub cpu: u64,
    /// Fallbacks only: small loops and the `Seq` target are not counted.
    pub seq: u64,
}

impl Profile {
    /// All zero for a function that launched nothing.
    pub fn of(&self, function: &str) -> Counts {
        self.0.get(function).cloned().unwrap_or_default()
    }

    fn so_far() -> Self {
        let json: Value = serde_json::from_str(&accel::__private::profile_json()).unwrap();
        let mut profile = Self::default();
        for function in list(&json["functions"]) {
            profile.0.entry(text(&function["name"])).or_default().add(function);
        }
        profile
    }

    fn since(mut self, before: &Self) -> Self {
        self.0.retain(|name, counts| {
            counts.subtract(&before.of(name));
            *counts != Counts::default()
        });
        self
    }
}

impl Counts {
    pub fn fell_back_because(&self, part_of_reason: &str) -> bool {
        self.fallbacks.keys().any(|reason| reason.contains(part_of_reason))
    }

    fn add(&mut self, function: &Value) {
        self.bytes_to_device += number(&function["bytes_to_device"]);
        self.bytes_to_host += number(&function["bytes_to_host"]);
        for kernel in list(&function["kernels"]) {
            self.runs.gpu += number(&kernel["runs"]["gpu"]);
            self.runs.cpu += number(&kernel["runs"]["cpu"]);
            self.runs.seq += number(&kernel["runs"]["seq"]);
            for schedule in list(&kernel["schedules"]) {
                *self.schedules.entry(text(&schedule["name"])).or_default() +=
                    number(&schedule["runs"]);
            }
            for fallback in list(&kernel["fallbacks"]) {
                *self.fallbacks.entry(text(&fallback["reason"])).or_default() +=
                    number(&fallback["count"]);
            }
        }
    }

    fn subtract(&mut self, earlier: &Self) {
        self.bytes_to_device -= earlier.bytes_to_device;
        self.bytes_to_host -= earlier.bytes_to_host;
        self.runs.gpu -= earlier.runs.gpu;
        self.runs.cpu -= earlier.runs.cpu;
        self.runs.seq -= earlier.runs.seq;
        for (own, earlier) in
            [(&mut self.fallbacks, &earlier.fallbacks), (&mut self.schedules, &earlier.schedules)]
        {
            own.retain(|key, count| {
                *count -= earlier.get(key).unwrap_or(&0);
                *count > 0
            });
        }
    }
}

fn list(json: &Value) -> &[Value] {
    json.as_array().expect("the profile has a list here")
}

fn number(json: &Value) -> u64 {
    json.as_u64().expect("the profile has a count here")
}

fn text(json: &Value) -> String {
    json.as_str().expect("the profile has a string here").to_owned()
}
