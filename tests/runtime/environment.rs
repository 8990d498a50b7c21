//! The `ACCEL_*` variables and the profile's outputs.

use accel::__private::start_profile;
use accel::{Target, devices, with_target, write_profile};
use serde_json::json;

use crate::child::isolated;
use crate::kernels::{AXPY_LINES, check_axpy};
use crate::{assert_contains, assert_ran, assert_runs, observe_default, panic_message};

fn call_twice() {
    check_axpy(512, 1);
    check_axpy(512, 2);
}

fn axpy_file() -> String {
    file!().replace("environment.rs", "kernels.rs")
}

/// Named after the test, so that both of its processes agree.
fn scratch_file() -> String {
    let test = std::thread::current().name().unwrap().replace(':', "_");
    format!("{}/{test}.json", env!("CARGO_TARGET_TMPDIR"))
}

fn take_json(path: &str) -> serde_json::Value {
    let text = std::fs::read_to_string(path).unwrap();
    std::fs::remove_file(path).unwrap();
    serde_json::from_str(&text).unwrap()
}

#[test]
fn the_target_variable_picks_the_target() {
    let cases = [("gpu", [2, 0, 0]), ("CPU", [0, 2, 0]), ("seq", [0, 0, 2]), ("", [0, 0, 2])];
    for (value, runs) in cases {
        isolated(&[("ACCEL_TARGET", value)], || {
            start_profile();
            assert_runs(&observe_default(call_twice).of("axpy"), runs);
        });
    }
}

#[test]
fn a_bad_value_panics_every_time_with_the_choices() {
    for (name, choices) in [
        ("ACCEL_TARGET", "auto, gpu, cpu or seq"),
        ("ACCEL_REPORT", "1 (print the verdicts) or 0"),
        ("ACCEL_PROFILE", "1 (a table at exit), FILE.json, FILE.html or 0"),
        ("ACCEL_COMPARE", "1 (compare the targets) or 0"),
    ] {
        isolated(&[(name, "cuda")], || {
            let expected = format!("accel: {name} is \"cuda\", but must be {choices}");
            assert_eq!([panic_message(call_twice), panic_message(call_twice)], [&*expected; 2]);
        });
    }
}

#[test]
fn a_device_is_named_by_index_or_by_part_of_its_name() {
    let name = devices()[0].name.to_uppercase();
    for value in ["0", &name[1..6]] {
        isolated(&[("ACCEL_TARGET", "gpu"), ("ACCEL_DEVICE", value)], || {
            assert_ran(&observe_default(call_twice).of("axpy"), Target::Gpu, 2);
        });
    }
    for value in ["99", "abacus"] {
        isolated(&[("ACCEL_TARGET", "gpu"), ("ACCEL_DEVICE", value)], || {
            let message = panic_message(call_twice);
            assert_contains(&message, &format!("ACCEL_DEVICE is \"{value}\""));
            assert_contains(&message, &devices()[0].to_string());
        });
    }
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_adapter_gpu_panics_and_auto_uses_rayon() {
    isolated(&[("VK_DRIVER_FILES", "/nonexistent"), ("VK_ICD_FILENAMES", "/nonexistent")], || {
        assert_eq!(devices(), []);
        let message = panic_message(|| with_target(Target::Gpu, call_twice));
        assert_contains(&message, "no Vulkan, Metal or DX12 adapter was found");
        assert_contains(&message, "auto, cpu or seq");
        crate::assert_fell_back(&crate::kernels::long_time_loop(), [0, 200, 0], "no hardware GPU");
    });
}

#[test]
fn verdicts_are_printed_once() {
    if let Some(stderr) = isolated(&[("ACCEL_REPORT", "1")], call_twice) {
        let place = format!("kernels.rs:{}", AXPY_LINES[0]);
        assert_eq!(stderr.matches(&place).count(), 1, "{stderr}");
    }
}

#[test]
fn the_table_is_printed_at_exit() {
    if let Some(stderr) = isolated(&[("ACCEL_PROFILE", "1")], call_twice) {
        let place = format!("{}:{}-{}", axpy_file(), AXPY_LINES[0], AXPY_LINES[1]);
        let expected = format!(
            "accel profile (no GPU was opened)
                                     calls  to device    to host   gpu runs   cpu runs   seq runs
axpy                                     2        0 B        0 B
  {place:<62}          0          0          2
    2 on seq: too little work to share out
"
        );
        assert_eq!(stderr, expected);
    }
}

#[test]
fn the_table_lists_the_lines_of_a_fused_kernel() {
    const LINE: u32 = line!();
    #[accel::kernels]
    fn both(all: &mut [u32]) -> u32 {
        all.fill(1);
        all.iter().fold(0, |all, it| all ^ it)
    }
    let run = || _ = with_target(Target::Cpu, || both(&mut [0; 9]));
    if let Some(stderr) = isolated(&[("ACCEL_PROFILE", "1")], run) {
        let [first, second] = [LINE + 3, LINE + 4];
        assert_contains(&stderr, &format!("environment.rs:{first}-{first}, {second}-{second}\n"));
    }
}

#[test]
fn the_json_file_is_written_at_exit() {
    let path = scratch_file();
    if isolated(&[("ACCEL_PROFILE", &path), ("ACCEL_TARGET", "gpu")], call_twice).is_some() {
        let [first, last] = AXPY_LINES;
        let kernel = json!({
            "sources": [{"file": axpy_file(), "first_line": first, "last_line": last}],
            "runs": {"gpu": 2, "cpu": 0, "seq": 0},
            "fallbacks": [],
            "choices": [],
            "schedules": [{"name": "4 a thread", "runs": 2}],
        });
        let function = json!({
            "name": "axpy", "calls": 2, "bytes_to_device": 8192, "bytes_to_host": 4096,
            "kernels": [kernel],
        });
        let expected =
            json!({"complete": true, "device": devices()[0].name, "functions": [function]});
        assert_eq!(take_json(&path), expected);
    }
}

#[test]
fn an_unwritable_profile_gets_a_warning() {
    let path = format!("{}/missing/profile.json", scratch_file());
    if let Some(stderr) = isolated(&[("ACCEL_PROFILE", &path)], call_twice) {
        assert_contains(&stderr, "accel: warning: cannot write the profile to");
    }
}

#[test]
fn write_profile_needs_no_variable() {
    isolated(&[], || {
        with_target(Target::Cpu, call_twice);
        write_profile(scratch_file()).unwrap();
        let json = take_json(&scratch_file());
        assert_eq!(json["complete"], false);
        assert_eq!(json["functions"][0]["kernels"][0]["runs"]["cpu"], 2);
        assert_contains(&write_profile("profile.xml").unwrap_err().to_string(), ".json");
    });
}
