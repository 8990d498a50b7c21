//! Runs a test in a process of its own, for what the runtime reads once, or does at exit.

use std::process::Command;

use crate::assert_contains;

const MARK: &str = "ISOLATED_TEST";

/// Runs `body` in a new process with only these `ACCEL_` variables, by running the calling test
/// there again. Gives that process's stderr, or `None` inside it.
pub fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) -> Option<String> {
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
    for name in ["ACCEL_TARGET", "ACCEL_DEVICE", "ACCEL_REPORT", "ACCEL_PROFILE", "ACCEL_COMPARE"] {
        command.env_remove(name);
    }
    let output = command.env(MARK, identity).envs(variables.iter().copied()).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}\n{stderr}", output.status);
    assert_contains(&String::from_utf8_lossy(&output.stdout), &format!("{MARK} finished"));
    Some(stderr)
}

/// Ends an isolated test as passed, and runs no destructors.
pub fn exit() {
    println!("{MARK} finished");
    std::process::exit(0);
}
