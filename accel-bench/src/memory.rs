//! The `memory` mode. A peak belongs to a process, so each measurement gets a fresh one.

use std::process::Command;

use accel::Target;
use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::data::{self, Expected, noise};
use crate::table::{self, FAILED, Table};
use crate::{Size, profile, resident};

const MIB: i64 = 1 << 20;
const PEAK_GOAL: i64 = 512 * MIB;
/// A leak of the smallest allocation in each of 100,000 calls comes to more than this.
const GROWTH_NOISE: i64 = MIB;
/// Enough to fill the runtime's pools, whose sizes are fixed.
const WARM_UP_CALLS: usize = 5000;
const SMALL_LENGTH: usize = 4096;
const KERNELS_A_CALL: usize = 2;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    size: Size,
    /// Calls over which growth is measured
    #[arg(long, default_value_t = 100_000)]
    calls: usize,
}

#[derive(Args, Clone, Copy)]
pub struct ProbeOptions {
    measure: Measure,
    place: Place,
    /// Elements for a peak, calls for growth.
    amount: usize,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    Peak,
    Growth,
}

#[derive(Clone, Copy, ValueEnum)]
enum Place {
    Gpu,
    Cpu,
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no variant is skipped").get_name().to_owned()
}

pub fn run(options: &Options) -> Result<()> {
    let columns: [&[&str]; 2] = [&["Measure", "Target"], &["MiB", "Goal"]];
    let mut table = Table::start(&profile::device()?, "resident host memory", columns);
    // Two sizes show whether the peak grows with the arrays.
    let size = options.size.elements;
    let rows = [(Measure::Peak, size / 4), (Measure::Peak, size), (Measure::Growth, options.calls)];
    for (measure, amount) in rows {
        let (label, goal, limit) = match measure {
            Measure::Peak => {
                let mib = (amount * size_of::<f32>()) as f64 / MIB as f64;
                let goal = format!("under {}", PEAK_GOAL / MIB);
                (format!("Peak beyond two arrays of {mib:.0} MiB"), goal, PEAK_GOAL)
            }
            Measure::Growth => (format!("Growth over {amount} calls"), "none".into(), GROWTH_NOISE),
        };
        for place in [Place::Gpu, Place::Cpu] {
            let bytes = in_fresh_process(ProbeOptions { measure, place, amount });
            let bytes = table.accept(&format!("{label}, {}", name(place)), bytes);
            let mib = bytes.map_or(FAILED.into(), |b| format!("{:.2}", b as f64 / MIB as f64));
            table.row(&[&label, &name(place), &mib, &table::goal(&goal, bytes.map(|b| b < limit))]);
        }
    }
    table.finish()
}

fn in_fresh_process(ProbeOptions { measure, place, amount }: ProbeOptions) -> Result<i64> {
    let output = Command::new(std::env::current_exe()?)
        .args(["memory-probe", &name(measure), &name(place), &amount.to_string()])
        .output()?;
    let message = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{} ({})", message.trim(), output.status);
    Ok(str::from_utf8(&output.stdout)?.trim().parse()?)
}

/// Prints one measurement, in bytes.
pub fn probe(options: &ProbeOptions) -> Result<()> {
    let target = match options.place {
        Place::Gpu => Target::Gpu,
        Place::Cpu => Target::Cpu,
    };
    let bytes = match options.measure {
        Measure::Peak => peak(target, options.amount)?,
        Measure::Growth => growth(target, options.amount)?,
    };
    println!("{bytes}");
    Ok(())
}

/// Needs uploads, a launch that nobody waits for, a reduction and a download.
#[accel::kernels]
fn add_and_find_largest(sums: &mut [f32], terms: &[f32]) -> f32 {
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum += *term;
    }
    let mut largest = f32::MIN;
    for &sum in sums.iter() {
        largest = largest.max(sum);
    }
    largest
}

fn largest(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::MIN, f32::max)
}

fn peak(target: Target, length: usize) -> Result<i64> {
    let (mut sums, terms) = (data::random(1, length), data::random(2, length));
    let (observed, peak) = resident::peak_during(|| {
        profile::observe(target, || add_and_find_largest(&mut sums, &terms))
    })?;
    let (found, activity) = observed?;
    Expected { length, tolerance: 0.0, element: |i| noise(1, i) + terms[i] }.check(&sums)?;
    ensure!(found == largest(&sums), "the reduction is wrong");
    activity.expect_runs(target, KERNELS_A_CALL)?;
    Ok(peak - (2 * length * size_of::<f32>()) as i64)
}

fn growth(target: Target, calls: usize) -> Result<i64> {
    let terms = data::random(2, SMALL_LENGTH);
    let mut sums = vec![0.0; SMALL_LENGTH];
    let mut call = |number: usize| {
        // Lengths vary, so that a cache keyed by length would show.
        let length = 1 + number * 61 % SMALL_LENGTH;
        let (sums, terms, start) = (&mut sums[..length], &terms[..length], noise(1, number));
        sums.fill(start);
        let found = add_and_find_largest(sums, terms);
        let is_right = sums.iter().zip(terms).all(|(&sum, &term)| sum == start + term);
        ensure!(is_right && found == largest(sums), "call {number} gave a wrong result");
        Ok(())
    };
    let (growth, activity) = profile::observe(target, || {
        (0..WARM_UP_CALLS).try_for_each(&mut call)?;
        let before = resident::now()?;
        (WARM_UP_CALLS..WARM_UP_CALLS + calls).try_for_each(&mut call)?;
        Ok::<_, anyhow::Error>(resident::now()? - before)
    })?;
    let growth = growth?;
    activity.expect_runs(target, KERNELS_A_CALL * (WARM_UP_CALLS + calls))?;
    Ok(growth)
}
