//! Four ranks on this host, against one process.

use std::process::Command;

const SIDE: u64 = 62;
const PROGRAM: &str = env!("CARGO_BIN_EXE_mpi-heat");
const FOLDER: &str = env!("CARGO_TARGET_TMPDIR");

/// Gives the hash of the plate, and each rank's profile of `simulate`.
fn run(ranks: usize, target: &str, steps: u64) -> (String, Vec<serde_json::Value>) {
    let profile = |rank| format!("{FOLDER}/{target}-{ranks}-{steps}-{rank}.json");
    let mut command = Command::new("mpirun");
    command.args(["--oversubscribe", "--allow-run-as-root", "--mca", "btl", "self,vader"]);
    for rank in 0..ranks {
        command.args((rank > 0).then_some(":")).args(["-n", "1", "env"]);
        command
            .args([format!("ACCEL_TARGET={target}"), format!("ACCEL_PROFILE={}", profile(rank))]);
        command.args([PROGRAM, &SIDE.to_string(), &steps.to_string(), &(profile(rank) + ".pgm")]);
    }
    let output = command.output().expect("Open MPI is installed");
    assert!(output.status.success(), "{output:?}");
    let printed = String::from_utf8(output.stdout).unwrap();
    let read = |rank| {
        let json: serde_json::Value =
            std::fs::read_to_string(profile(rank)).unwrap().parse().unwrap();
        json["functions"][0].clone()
    };
    (printed.split_once("bits is ").unwrap().1[..16].to_owned(), (0..ranks).map(read).collect())
}

#[test]
fn four_ranks_give_the_bits_of_one_process() {
    // Few enough steps that no temperature is subnormal, which a GPU may flush.
    let (expected, _) = run(1, "seq", 30);
    assert_ne!(run(1, "seq", 29).0, expected);
    for target in ["cpu", "gpu"] {
        let (found, profiles) = run(4, target, 30);
        assert_eq!(found, expected, "on {target}");
        assert!(profiles.iter().all(|own| own["kernels"][0]["runs"][target] == 30), "{profiles:?}");
    }
}

#[test]
fn a_step_moves_two_rows_each_way() {
    for (short, long) in run(4, "gpu", 10).1.iter().zip(run(4, "gpu", 20).1) {
        for way in ["bytes_to_device", "bytes_to_host"] {
            let extra = long[way].as_u64().unwrap() - short[way].as_u64().unwrap();
            assert_eq!(extra, 10 * 2 * SIDE * 4, "{way}");
        }
    }
}
