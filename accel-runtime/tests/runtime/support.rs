//! Launching, reading the profile, and running a test in a process of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use accel_runtime::Target;
use accel_runtime::generated::{self, Function, FunctionState, Held, Kernel, Value};

pub const BOTH: [Target; 2] = [Target::Gpu, Target::Cpu];

/// A function of one kernel. Each has its own counters, so tests do not see each other's runs.
pub fn function(kernel: Kernel) -> &'static Function {
    static COUNT: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
    let number = COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
    Box::leak(Box::new(Function {
        name: format!("test \"{number}\"").leak(),
        report: "the verdicts\n",
        kernels: vec![kernel].leak(),
        state: FunctionState::new(),
    }))
}

pub fn launch(function: &'static Function, scalars: &mut [Value], holds: &mut [Held<'_>]) -> bool {
    launch_work(function, 100.0, scalars, holds)
}

pub fn launch_work(
    function: &'static Function,
    work: f32,
    scalars: &mut [Value],
    holds: &mut [Held<'_>],
) -> bool {
    function.enter();
    // SAFETY: the kernels of these tests prove or check their indices.
    unsafe { generated::launch(function, 0, work, || None, scalars, holds) }
}

#[derive(Debug, Default, PartialEq)]
pub struct Profile {
    /// On the GPU, on rayon and as written.
    pub runs: [u64; 3],
    /// To the device and to the host.
    pub bytes: [u64; 2],
    pub reasons: String,
}

pub fn profile(function: &Function) -> Profile {
    let json: serde_json::Value = serde_json::from_str(&generated::profile_json()).unwrap();
    let functions = json["functions"].as_array().unwrap();
    let Some(entry) = functions.iter().find(|entry| entry["name"] == function.name) else {
        return Profile::default();
    };
    let kernel = &entry["kernels"][0];
    Profile {
        runs: ["gpu", "cpu", "seq"].map(|place| kernel["runs"][place].as_u64().unwrap()),
        bytes: ["bytes_to_device", "bytes_to_host"].map(|way| entry[way].as_u64().unwrap()),
        reasons: kernel["fallbacks"].to_string(),
    }
}

#[track_caller]
pub fn assert_ran(function: &Function, target: Target, times: u64) {
    let profile = profile(function);
    let expected = if target == Target::Gpu { [times, 0, 0] } else { [0, times, 0] };
    assert_eq!(profile.runs, expected, "{}", profile.reasons);
}

#[track_caller]
pub fn assert_fell_back(function: &Function, runs: [u64; 3], reason: &str) {
    let profile = profile(function);
    assert_eq!(profile.runs, runs, "{}", profile.reasons);
    assert_contains(&profile.reasons, reason);
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

pub fn panic_message(run: impl FnOnce()) -> String {
    *catch_unwind(AssertUnwindSafe(run)).expect_err("it panics").downcast().unwrap()
}

/// Runs `body` in a new process with only these `ACCEL_` variables, by running the calling test
/// there again. Gives that process's stderr, or `None` inside it.
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
    const MARK: &str = "ISOLATED_TEST";
    let identity = format!("{variables:?}");
    if let Ok(running) = std::env::var(MARK) {
        if running == identity {
            body();
            println!("{MARK} finished");
        }
        return None;
    }
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]);
    for name in ["ACCEL_TARGET", "ACCEL_DEVICE", "ACCEL_REPORT", "ACCEL_PROFILE"] {
        command.env_remove(name);
    }
    let output = command.env(MARK, identity).envs(variables.iter().copied()).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}\n{stderr}", output.status);
    assert_contains(&String::from_utf8_lossy(&output.stdout), &format!("{MARK} finished"));
    Some(stderr)
}
