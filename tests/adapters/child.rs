//! Runs the calling test again in a process of its own.

use std::process::Command;

const MARK: &str = "ADAPTERS_TEST_CHILD";
const FINISHED: &str = "the child finished";

pub struct Child;

/// In a child, runs `body` and gives `None`. Otherwise gives the means to start children.
pub fn child(body: impl FnOnce()) -> Option<Child> {
    if std::env::var_os(MARK).is_none() {
        return Some(Child);
    }
    body();
    println!("{FINISHED}");
    None
}

/// Runs `body` once, with these words in `ACCEL_TEST`.
pub fn under(words: &str, body: impl FnOnce()) {
    child(body).map(|child| child.run(&format!("translate,{words}")));
}

impl Child {
    /// Asserts that the body passes, and gives what it wrote to stderr.
    pub fn run(&self, words: &str) -> String {
        self.run_with(words, &[])
    }

    pub fn run_with(&self, words: &str, variables: &[(&str, &str)]) -> String {
        let output = Command::new(std::env::current_exe().unwrap())
            .args([
                "--exact",
                "--nocapture",
                "--include-ignored",
                std::thread::current().name().unwrap(),
            ])
            .env_remove("ACCEL_TARGET")
            .env_remove("ACCEL_PROFILE")
            .env("ACCEL_TEST", words)
            .env("RUST_BACKTRACE", "0")
            .env(MARK, "1")
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "with {words}: {}\n{stderr}", output.status);
        assert!(String::from_utf8_lossy(&output.stdout).contains(FINISHED), "the body did not run");
        stderr
    }

    /// Makes `fault` strike at each of its chances in turn, and gives each run's stderr.
    pub fn sweep(&self, fault: &str) -> Vec<String> {
        // With `probe`, every driver has the self-test's points too.
        let runs = (0..).map(|chance| self.run(&format!("probe,{fault}={chance}")));
        let struck: Vec<_> = runs.take_while(|stderr| stderr.contains("accel: injected")).collect();
        println!("{fault} struck at {} points", struck.len());
        struck
    }
}

pub fn count(runs: &[String], text: &str) -> usize {
    runs.iter().filter(|stderr| stderr.contains(text)).count()
}
