//! Each fault at each point of a run gives the right answer, or a panic that says what was lost.

use accel::{Target, with_target};

use crate::child::{child, count, under};
use crate::support::{Runs, as_written, observe, run_on};
use crate::workload::{Fate, LOSS, State, fate, panic_of, scramble};
use crate::{assert_on_gpu, assert_on_rayon, right_answer};

/// Leaves the reasons on stderr, for the parent.
fn advance_on_gpu(state: &mut State) -> Fate {
    let (fate, profile) = observe(Target::Gpu, || state.advance_or_lose());
    eprintln!("{fate:?} {profile:?}");
    fate
}

fn survives() {
    let mut state = State::new(1);
    for _ in 0..2 {
        assert_ne!(advance_on_gpu(&mut state), Fate::Lost);
    }
}

#[test]
fn with_no_fault_all_of_the_workload_is_on_the_gpu() {
    let run = || State::new(1).advance_or_lose();
    under("", || assert_eq!(run_on(Target::Gpu, &["simulate", "scramble"], run), Fate::Finished));
}

#[test]
fn any_pipeline_may_be_rejected() {
    let Some(child) = child(survives) else { return };
    let runs = child.sweep("pipeline");
    assert!(runs.len() >= 6);
    // The sum's variant with subgroups gives way to its usual shader, and the mailbox to a download.
    assert_eq!(count(&runs, "the shader did not compile"), runs.len() - 2);
}

#[test]
fn any_allocation_may_fail() {
    let Some(child) = child(survives) else { return };
    assert!(count(&child.sweep("allocation"), "the device is out of memory") > 0);
}

#[test]
fn memory_may_run_out_for_good_at_any_point() {
    let Some(child) = child(survives) else { return };
    assert!(count(&child.sweep("exhaustion"), "the device is out of memory\"") >= 4);
}

fn sweep_the_workload(fault: &str) {
    let body = || {
        let mut state = State::new(1);
        if advance_on_gpu(&mut state) == Fate::Lost {
            // A caller that catches the panic goes on from what it sees, and loses nothing more.
            assert_eq!(advance_on_gpu(&mut state), Fate::Finished);
            assert_eq!(advance_on_gpu(&mut State::new(2)), Fate::Finished);
        }
    };
    let Some(child) = child(body) else { return };
    let runs = child.sweep(fault);
    assert!(count(&runs, LOSS) >= 10);
    let recovered = |run: &&String| !run.contains(LOSS) && run.contains("the device failed");
    assert!(runs.iter().filter(recovered).count() >= 3);
}

#[test]
fn the_device_may_be_lost_at_any_point() {
    sweep_the_workload("loss");
}

#[test]
fn the_device_may_report_an_error_at_any_point() {
    sweep_the_workload("error");
}

#[test]
fn a_loss_between_the_chunks_of_a_transfer_is_noticed() {
    let body = || {
        let mut values = vec![9; (4 << 20) + 1000];
        if with_target(Target::Gpu, || fate(|| scramble(&mut values, 1))) == Fate::Finished {
            assert!(values == vec![26; values.len()]);
        }
    };
    let Some(child) = child(body) else { return };
    assert!(count(&child.sweep("loss"), LOSS) >= 2);
}

#[test]
fn commands_that_are_abandoned_in_silence_leave_no_stale_result() {
    #[accel::kernels(strict)]
    fn stamp(cells: &mut [u32], digest: &mut u32) {
        scramble(cells, 5);
        for cell in cells.iter() {
            *digest ^= *cell;
        }
    }
    let body = || {
        let run = |mut cells: Vec<u32>| {
            let mut digest = 0;
            (fate(|| stamp(&mut cells, &mut digest)), cells, digest)
        };
        // A short array comes back through a staging buffer, and a long one may be mapped.
        for cells in [State::new(1).table, State::new(1).cells] {
            let (found, profile) = observe(Target::Gpu, || run(cells.clone()));
            assert!(found.0 == Fate::Lost || found == as_written(|| run(cells)));
            eprintln!("{profile:?}");
        }
    };
    let Some(child) = child(body) else { return };
    let runs = child.sweep("dropped");
    assert!(runs.len() >= 8);
    assert_eq!(count(&runs, "it abandoned a command buffer"), runs.len());
    assert_eq!(count(&[child.run("dropped=1000")], "Runs { gpu: 1, cpu: 0, seq: 0 }"), 1);
}

#[test]
fn a_call_from_a_destructor_gets_no_stale_data_during_a_panic() {
    struct Cleanup;
    impl Drop for Cleanup {
        fn drop(&mut self) {
            let mut values = [9; 4];
            if with_target(Target::Gpu, || fate(|| scramble(&mut values, 1))) == Fate::Finished {
                eprintln!("{}", if values == [26; 4] { "current" } else { "stale" });
            }
        }
    }
    let body = || {
        panic_of(|| {
            let _cleanup = Cleanup;
            std::panic::panic_any("the program's own".to_owned());
        });
    };
    let Some(child) = child(body) else { return };
    assert_eq!(count(&child.sweep("loss"), "stale\n"), 0);
}

#[test]
fn nothing_is_lost_while_the_host_has_every_array() {
    #[accel::kernels(strict)]
    fn fold(values: &[u32]) -> (u32, u32) {
        let (mut bits, mut most) = (0, 0);
        for value in values {
            bits ^= value;
        }
        for value in values {
            most = most.max(value ^ bits);
        }
        (bits, most)
    }
    let body = || {
        let cells = State::new(1).cells;
        let expected = as_written(|| fold(&cells));
        let (fate, profile) = observe(Target::Gpu, || fate(|| assert_eq!(fold(&cells), expected)));
        assert_ne!(fate, Fate::Lost);
        eprintln!("{profile:?}");
    };
    let Some(child) = child(body) else { return };
    assert!(count(&child.sweep("loss"), "\"the device failed") >= 5);
}

#[test]
fn a_loss_that_is_caught_in_an_annotated_function_leaves_it_what_the_host_sees() {
    #[accel::kernels]
    fn carry_on(values: &mut [u32]) -> (Fate, Vec<u32>) {
        for value in values.iter_mut() {
            *value ^= 5;
        }
        let callee = fate(|| scramble(values, 7));
        let seen = values.to_vec();
        for value in values.iter_mut() {
            *value = !*value;
        }
        (callee, seen)
    }
    let body = || {
        let (mut values, mut outcome) = (State::new(1).table, None);
        let expected = as_written(|| carry_on(&mut values.clone()).1);
        let run = || outcome = Some(carry_on(&mut values));
        with_target(Target::Gpu, || fate(run));
        let Some((callee, seen)) = outcome else { return };
        assert!(callee == Fate::Lost || seen == expected);
        assert!(seen.iter().map(|value| !value).eq(values));
        eprintln!("the callee was {callee:?}");
    };
    let Some(child) = child(body) else { return };
    assert!(count(&child.sweep("loss"), "the callee was Lost") > 0);
}

#[test]
fn a_fault_of_the_device_never_hides_one_of_the_program() {
    #[accel::kernels(strict)]
    fn follow(links: &mut [u32], table: &[u32]) {
        for link in links.iter_mut() {
            *link ^= 1;
        }
        for link in links.iter_mut() {
            *link = table[*link as usize];
        }
    }
    let body = || {
        let run = || follow(&mut [0, 1, 6, 9], &[50, 60]);
        let message = with_target(Target::Gpu, || panic_of(run)).expect("it panics");
        let is_ours = message.contains(LOSS) || message.contains("cannot open");
        assert!(is_ours || message.ends_with("the len is 2 but the index is 7"), "{message}");
    };
    let Some(child) = child(body) else { return };
    for fault in ["loss", "exhaustion"] {
        assert!(count(&child.sweep(fault), "the index is 7") > 0);
    }
}

#[test]
fn an_array_beyond_the_memory_runs_on_rayon_and_the_next_does_not() {
    under("memory=60000000", || {
        let run = |length| {
            let mut values = vec![9; length];
            scramble(&mut values, 1);
            values
        };
        assert_on_rayon(right_answer("scramble", || run(16_000_000)), "out of memory");
        assert_on_gpu(right_answer("scramble", || run(1_000_000)));
    });
}

#[test]
fn with_no_device_gpu_panics_before_any_write_and_auto_uses_rayon() {
    #[accel::kernels(strict)]
    fn search(seeds: &mut [u32], limit: u32) {
        for seed in seeds.iter_mut() {
            for _ in 0..limit {
                if *seed % 7 == 0 {
                    break;
                }
                *seed += 1;
            }
        }
    }
    let body = || {
        let mut values = [1, 2];
        for _ in 0..2 {
            panic_of(|| with_target(Target::Gpu, || scramble(&mut values, 1))).expect("it panics");
        }
        assert_eq!(values, [1, 2]);
        // By its bounds, this is work enough for any GPU.
        let mut seeds = vec![1; 100_000];
        let counts = observe(Target::Auto, || search(&mut seeds, 1 << 30)).1.of("search");
        assert!(seeds.iter().all(|&seed| seed == 7));
        assert_eq!(counts.runs, Runs { gpu: 0, cpu: 1, seq: 0 }, "{counts:?}");
    };
    let Some(child) = child(body) else { return };
    assert!(child.run("no-adapter=0").contains("no Vulkan, Metal or DX12 adapter was found"));
    assert!(child.run("no-device=0").contains("cannot open"));

    // The loader is opened by name, so a file of that name that is no library hides it.
    #[cfg(target_os = "linux")]
    {
        let folder = concat!(env!("CARGO_TARGET_TMPDIR"), "/no-loader");
        std::fs::create_dir_all(folder).unwrap();
        std::fs::write(format!("{folder}/libvulkan.so.1"), "").unwrap();
        assert!(child.run_with("", &[("LD_LIBRARY_PATH", folder)]).contains("adapter was found"));
    }
}
