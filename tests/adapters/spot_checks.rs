//! A shader's first launch is sampled and compared with rayon's code, which finds a driver that
//! miscompiles it, and changes nothing on one that does not.

use std::fmt::Debug;

use accel::Target;

use crate::child::{child, count};
use crate::support::{Runs, as_written, observe};
use crate::workload::{Fate, State, fate, scramble};
use crate::{assert_on_gpu, assert_on_rayon, right_answer};

/// Every shader takes `^` for `|`.
const MISCOMPILED: &str = "spot-check,miscompile=0";
const NO_CACHE: (&str, &str) = ("ACCEL_CACHE", "0");
const REASON: &str = "got a sample of the loop wrong";
const WARNING: &str = "wrong, so that shader is not used";

fn scrambled() -> Vec<u32> {
    let mut values = State::new(1).cells;
    scramble(&mut values, 0x1234);
    values
}

/// Each of these has a `^` on the way to its only result.
#[accel::kernels(strict)]
mod kinds {
    pub struct Cell {
        pub bits: u16,
        pub parity: Option<u8>,
    }

    pub fn fields(rows: &mut [Vec<Cell>]) {
        for row in rows.iter_mut() {
            for cell in row.iter_mut() {
                cell.bits ^= 0x55;
                cell.parity = cell.parity.map(|parity| parity.wrapping_add(1));
            }
        }
    }

    pub fn total(values: &[u32]) -> u32 {
        values.iter().fold(0, |sum: u32, value| sum.wrapping_add(value ^ 9))
    }

    pub fn weighted(values: &[u32], weight: f32) -> f32 {
        values.iter().map(|value| weight * ((value ^ 0xff0) & 0xfff) as f32).sum()
    }

    pub fn histogram(values: &[u32], counts: &mut [u32; 16]) {
        for value in values {
            let bin = ((value >> 8) ^ 5) as usize % 16;
            counts[bin] = counts[bin].wrapping_add(1);
        }
    }

    pub fn sines(values: &[u32]) -> Vec<f32> {
        values.iter().map(|value| 3.0 * (((value ^ 0xff0) & 0xfff) as f32).sin()).collect()
    }

    pub fn row_sums(values: &[u32], weights: &[f32], sums: &mut [f32]) {
        let width = weights.len();
        for row in 0..sums.len() {
            let mut sum = 0.0;
            for column in 0..width {
                sum += weights[column] * ((values[row * width + column] ^ 0xff0) & 0xfff) as f32;
            }
            sums[row] = sum;
        }
    }
}

#[track_caller]
fn assert_found_out<R: PartialEq + Debug>(function: &str, run: impl Fn() -> R) {
    let (found, profile) = observe(Target::Gpu, &run);
    assert!(found == observe(Target::Cpu, run).0, "`{function}` is wrong");
    assert_on_rayon(profile.of(function), REASON);
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "the fault is injected into SPIR-V")]
fn a_miscompiled_shader_is_found_out_whatever_it_computes() {
    let body = || {
        let values = State::new(1).cells;
        assert_found_out("total", || kinds::total(&values));
        assert_found_out("weighted", || kinds::weighted(&values, -0.1));
        assert_found_out("sines", || kinds::sines(&values));
        assert_found_out("fields", || {
            let cell = |bits: u16| kinds::Cell { bits, parity: (bits > 9).then_some(1) };
            let mut rows: Vec<Vec<_>> = (20..60).map(|end| (0..end).map(cell).collect()).collect();
            kinds::fields(&mut rows);
            rows.iter().flatten().map(|cell| (cell.bits, cell.parity)).collect::<Vec<_>>()
        });
        assert_found_out("histogram", || {
            let mut counts = [0; 16];
            kinds::histogram(&values, &mut counts);
            counts
        });
        assert_found_out("row_sums", || {
            let mut sums = [0.0; 16];
            kinds::row_sums(&values, &[0.1; 4000], &mut sums);
            sums
        });
    };
    let Some(child) = child(body) else { return };
    assert_eq!(child.run_with(MISCOMPILED, &[NO_CACHE]).matches(WARNING).count(), 6);
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "the fault is injected into SPIR-V")]
fn arrays_that_are_newer_on_the_device_or_streamed_are_sampled_too() {
    #[accel::kernels(strict)]
    fn flip(values: &mut [u32], flipped: &mut [u32]) {
        // Were the host's zeros sampled, `|` would pass for `^`.
        for (at, value) in values.iter_mut().enumerate().rev() {
            *value = at as u32;
        }
        for at in 1..values.len() {
            flipped[at] = values[at] ^ values[at - 1];
        }
    }
    let body = || {
        let counts = right_answer("flip", || {
            let (mut values, mut flipped) = (vec![0; 900], vec![0; 900]);
            flip(&mut values, &mut flipped);
            (values, flipped)
        });
        assert_eq!(counts.runs, Runs { gpu: 1, cpu: 1, seq: 0 }, "{counts:#?}");
        assert_on_rayon(right_answer("scramble", scrambled), REASON);
    };
    child(body).map(|child| child.run_with(&format!("{MISCOMPILED},binding=65536"), &[NO_CACHE]));
}

#[test]
#[cfg_attr(target_vendor = "apple", ignore = "the fault is injected into SPIR-V")]
fn the_verdict_is_kept_unless_its_entry_is_damaged() {
    let body = || {
        let counts = right_answer("scramble", scrambled);
        eprintln!("{} bytes went up", counts.bytes_to_device);
        assert_on_rayon(counts, REASON);
    };
    let Some(child) = child(body) else { return };
    let folder = format!("{}/verdicts-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let is_checked = || {
        let stderr = child.run_with(MISCOMPILED, &[("ACCEL_CACHE", &folder)]);
        assert_ne!(stderr.contains(WARNING), stderr.starts_with("0 b") || stderr.contains("\n0 b"));
        stderr.contains(WARNING)
    };
    assert_eq!([is_checked(), is_checked()], [true, false]);
    // This turns the verdict round, and leaves its checksum.
    for entry in std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        let mut bytes = std::fs::read(&entry).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(entry, bytes).unwrap();
    }
    assert!(is_checked());
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
fn a_sound_adapter_passes_where_roundings_decide_all_and_the_counts_are_as_later() {
    #[accel::kernels(strict)]
    fn chaos(seeds: &[f32], out: &mut [f32]) {
        for (&seed, out) in seeds.iter().zip(out) {
            *out = (0..20).fold(seed, |x, _| (x * 1000.0).sin());
        }
    }
    #[accel::kernels(strict)]
    fn signs(seeds: &[f32], out: &mut [bool]) {
        for (&x, out) in seeds.iter().zip(out) {
            *out = x.exp().ln() > x;
        }
    }
    #[accel::kernels(strict)]
    fn balance(terms: &[f32]) -> f32 {
        terms.iter().sum()
    }
    let body = || {
        let rising = (1..=1500).map(|n| (n as f32).sqrt() / 9.0);
        let terms: Vec<f32> = rising.clone().chain(rising.map(|term| -term)).collect();
        let run = || {
            chaos(&terms, &mut vec![0.0; terms.len()]);
            signs(&terms, &mut vec![false; terms.len()]);
            assert!(balance(&terms).abs() < 1.0);
        };
        let [first, later] = [(); 2].map(|()| observe(Target::Gpu, run).1);
        for function in ["chaos", "signs", "balance"] {
            assert_eq!(first.of(function), later.of(function));
            assert_on_gpu(first.of(function));
        }
    };
    child(body).map(|child| child.run_with("", &[NO_CACHE]));
}

#[test]
fn a_sample_with_no_room_does_not_hold_up_its_launch() {
    let body = || {
        let mut values = State::new(1).table;
        let expected = as_written(|| {
            let mut values = values.clone();
            scramble(&mut values, 1);
            values
        });
        let (fate, profile) = observe(Target::Gpu, || fate(|| scramble(&mut values, 1)));
        assert!(fate == Fate::NotOpened || values == expected);
        eprintln!("{profile:?}");
    };
    let Some(child) = child(body) else { return };
    let run = |chance| child.run_with(&format!("spot-check,allocation={chance}"), &[NO_CACHE]);
    let runs: Vec<_> = (0..).map(run).take_while(|stderr| stderr.contains("injected")).collect();
    assert_eq!(count(&runs, REASON), 0);
    assert!(count(&runs, "gpu: 1") >= 2);
}
