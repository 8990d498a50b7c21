//! The table of times and differences.

use std::time::Duration;

use super::difference::Difference;
use crate::device::{self, DeviceKind};
use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::reason::Reason;
use crate::tools::records::stopwatch::Readings;
use crate::tools::units::seconds;

/// The name of each row, and how a sentence says it.
const TARGETS: [(&str, &str); 3] =
    [("plain", "as written"), ("rayon", "on rayon"), ("gpu", "on the GPU")];

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Times {
    pub total: Duration,
    upload: Duration,
    download: Duration,
}

impl Times {
    pub fn of(total: Duration, readings: &Readings) -> Self {
        Self { total, upload: readings.upload, download: readings.download }
    }
}

impl From<Duration> for Times {
    fn from(total: Duration) -> Self {
        Self { total, ..Self::default() }
    }
}

/// One target's runs.
#[derive(Clone, Debug, Default)]
pub(crate) struct Row {
    pub runs: u32,
    pub times: Times,
    pub difference: Difference,
    /// Why some or all of the work ran elsewhere.
    pub refusal: Option<String>,
}

impl Row {
    pub fn ran(times: Times, difference: Difference) -> Self {
        Self { runs: 1, times, difference, refusal: None }
    }

    pub fn refused(reason: &Reason) -> Self {
        Self { refusal: Some(reason.to_string()), ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.runs = self.runs.saturating_add(other.runs);
        self.times.total += other.times.total;
        self.times.upload += other.times.upload;
        self.times.download += other.times.download;
        self.difference.join(other.difference);
        self.refusal = self.refusal.take().or(other.refusal);
    }

    fn each(&self, all: Duration) -> f64 {
        all.as_secs_f64() / f64::from(self.runs)
    }
}

pub(super) fn place(function: &Function, kernel: &Kernel) -> String {
    format!("`{}` ({}:{})", function.name, kernel.sources[0].file, kernel.sources[0].first_line)
}

pub(super) fn device() -> String {
    match device::if_open().map(|gpu| gpu.info()) {
        None => "no GPU was opened".to_owned(),
        Some(info) if info.kind != DeviceKind::Software => info.name.clone(),
        Some(info) => format!("{}, a software adapter whose times mean nothing", info.name),
    }
}

/// All that is wrong, in sentences.
pub(super) fn faults(rows: &[Row], conflict: Option<&str>) -> Vec<String> {
    let mismatches = rows.iter().zip(TARGETS).filter_map(|(row, (_, target))| {
        Some(row.difference.mismatch.as_ref()?.describe(TARGETS[0].1, target))
    });
    conflict.map(str::to_owned).into_iter().chain(mismatches).collect()
}

pub(super) fn line<const N: usize>(label: &str, cells: [impl AsRef<str>; N]) -> String {
    let cells = cells.map(|cell| format!(" {:>10}", cell.as_ref())).concat();
    format!("{}\n", format!("  {label:5}{cells}").trim_end())
}

pub(super) fn render(rows: &[Row], conflict: Option<&str>) -> String {
    let headings = ["total", "upload", "kernel", "download", "speed-up", "ulp", "relative"];
    let (mut text, mut notes) = (line("", headings), String::new());
    for (position, (row, (name, _))) in rows.iter().zip(TARGETS).enumerate() {
        let refusal = row.refusal.as_deref().unwrap_or_default();
        if row.runs == 0 {
            text += &format!("  {name:5} not run: {refusal}\n");
            continue;
        }
        let Times { total, upload, download } = row.times;
        let only = |is_shown: bool, cell: String| if is_shown { cell } else { String::new() };
        let part = |time| only(position == 2, seconds(row.each(time)));
        let speed_up = rows[0].each(rows[0].times.total) / row.each(total);
        let Difference { ulp, relative, .. } = row.difference;
        let cells = [
            seconds(row.each(total)),
            part(upload),
            part(total.saturating_sub(upload + download)),
            part(download),
            only(position > 0, format!("{speed_up:.2}x")),
            only(position > 0, ulp.to_string()),
            only(position > 0, if ulp == 0 { "0".to_owned() } else { format!("{relative:.1e}") }),
        ];
        text += &line(name, cells);
        notes += &only(!refusal.is_empty(), format!("  note: not all ran on {name}: {refusal}\n"));
    }
    text.extend(faults(rows, conflict).iter().map(|fault| format!("  mismatch: {fault}\n")));
    text + &notes
}
