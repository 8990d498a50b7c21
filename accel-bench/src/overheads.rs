//! What the runtime costs apart from the kernels, on arrays too small for their work to count.

use accel::Target;
use anyhow::{Result, ensure};

use crate::profile;
use crate::table::{FAILED, Table};
use crate::timing::{Schedule, Stopwatch};

const SAMPLES: usize = 9;
const LENGTH: usize = 256;

pub fn run() -> Result<()> {
    let details = format!("medians of {SAMPLES}");
    let mut table = Table::start(&profile::device()?, &details, [&["What"], &["Measured"]]);
    for (what, seconds) in [
        ("A launch in a batch", launch_in_a_batch()),
        ("Launching a reduction and waiting for it", awaited_reduction()),
    ] {
        let figure = table.accept(what, seconds).map(|time| format!("{:.1} µs", time * 1e6));
        table.row(&[what, figure.as_deref().unwrap_or(FAILED)]);
    }
    table.finish()
}

fn launch_in_a_batch() -> Result<f64> {
    #[accel::kernels]
    fn add_repeatedly(y: &mut [f32], x: &[f32], schedule: Schedule) -> (Vec<f64>, f32) {
        let mut stopwatch = Stopwatch::start();
        for _ in 0..schedule.rounds {
            #[accel(seq)]
            for _ in 0..schedule.repeats {
                for i in 0..y.len() {
                    y[i] += x[i];
                }
            }
            stopwatch.lap(y[0]);
        }
        (stopwatch.laps, y[0])
    }
    let schedule = Schedule::new(SAMPLES, 10_000);
    time_launches(schedule, || add_repeatedly(&mut [0.0; LENGTH], &[1.0; LENGTH], schedule))
}

fn awaited_reduction() -> Result<f64> {
    #[accel::kernels]
    fn sum_repeatedly(x: &[f32], schedule: Schedule) -> (Vec<f64>, f32) {
        let (mut stopwatch, mut total) = (Stopwatch::start(), 0.0f32);
        for _ in 0..schedule.rounds {
            #[accel(seq)]
            for _ in 0..schedule.repeats {
                for value in x {
                    total += value;
                }
            }
            stopwatch.lap(total);
        }
        (stopwatch.laps, total)
    }
    let schedule = Schedule::new(SAMPLES, 1000);
    time_launches(schedule, || sum_repeatedly(&[1.0 / LENGTH as f32; LENGTH], schedule))
}

/// `work` gives its laps, and a total to which each launch has added one.
fn time_launches(schedule: Schedule, work: impl FnOnce() -> (Vec<f64>, f32)) -> Result<f64> {
    let launches = schedule.rounds * schedule.repeats;
    let ((laps, total), activity) = profile::observe(Target::Gpu, work)?;
    activity.expect_runs(Target::Gpu, launches)?;
    ensure!(total == launches as f32, "the total is {total}, not {launches}");
    Ok(schedule.summarise(&laps).seconds)
}
