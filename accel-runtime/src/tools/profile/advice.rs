//! What the profile's numbers suggest, in sentences with names between backticks.

use crate::device::{self, DeviceKind};
use crate::kernel::descriptor::{Function, Kernel};
use crate::kernel::reason::Reason;
use crate::observer::Subject;
use crate::support::{lock, settings};
use crate::tools::compare;
use crate::tools::records::counters::{self, Fallback};
use crate::tools::records::timeline::{Lane, Timeline};
use crate::tools::records::uploads::{UPLOADS, Uploads};
use crate::tools::units::{seconds, size};

/// Fewer may be a warm-up and a run.
const MANY_UPLOADS: u64 = 4;
const MANY_LAUNCHES: u64 = 1000;
/// About what it costs to launch one.
const SHORT_KERNEL: f64 = 5e-6;

pub(super) fn all(functions: &[&'static Function], timeline: &Timeline) -> Vec<String> {
    let mut all = Vec::new();
    let uploads = lock(&UPLOADS);
    let mut uploads: Vec<_> = uploads.iter().filter(|own| own.count >= MANY_UPLOADS).collect();
    uploads.sort_by_key(|own| std::cmp::Reverse(own.bytes));
    all.extend(uploads.into_iter().map(|own| on_uploads(own, functions)));
    for &function in functions {
        // A comparison moves everything for each launch, on purpose.
        all.extend(on_transfers(function, timeline).filter(|_| !settings::get().compare));
        for kernel in function.kernels {
            let place =
                format!("The loop of line {} in `{}`", kernel.sources[0].first_line, function.name);
            let faults = compare::entry_of(kernel).map_or(Vec::new(), |own| own.faults());
            all.extend(faults.first().map(|fault| format!("{place} has a mismatch: {fault}.")));
            all.extend(on_fallbacks(function, kernel, &place));
            let on_device = timeline.total(Lane::Kernel, Subject(function, Some(kernel)));
            let short = on_device.filter(|own| {
                own.count >= MANY_LAUNCHES && own.busy < SHORT_KERNEL * own.count as f64
            });
            all.extend(short.map(|own| {
                let (count, each) = (own.count, seconds(own.busy / own.count as f64));
                format!(
                    "{place} was dispatched {count} times for {each} each: give a launch more work."
                )
            }));
        }
    }
    if device::if_open().is_some_and(|gpu| gpu.info().kind == DeviceKind::Software) {
        all.push("The adapter is a software one, so its times say nothing of a GPU.".to_owned());
    }
    if cfg!(debug_assertions) {
        all.push(
            "This is a debug build: use `--release` for times that mean something.".to_owned(),
        );
    }
    all
}

fn on_uploads(own: &Uploads, functions: &[&Function]) -> String {
    let (name, function, bytes) = (own.name, own.function.name, size(own.bytes));
    let finding = match own.repeats {
        repeats if 2 * repeats < own.count => format!("went up {} times", own.count),
        repeats if repeats + 1 == own.count => format!("went up {} times unchanged", own.count),
        repeats => {
            format!("went up {} times, {repeats} of them with contents sent before", own.count)
        }
    };
    let remedy = if own.count > 2 * counters::calls(own.function) {
        format!("host code in `{function}` changes it, or lends it out, between kernels")
    } else {
        let caller = own.caller(functions).map_or(String::new(), |name| format!(", `{name}`,"));
        format!("annotate the caller{caller} or keep it in an `accel::Array`")
    };
    format!("`{name}` {finding} ({bytes}, in `{function}`): {remedy}.")
}

fn on_transfers(function: &'static Function, timeline: &Timeline) -> Option<String> {
    let busy =
        |lane, kernel| timeline.total(lane, Subject(function, kernel)).map_or(0.0, |own| own.busy);
    let moving = busy(Lane::Upload, None) + busy(Lane::Download, None);
    let working: f64 = function.kernels.iter().map(|own| busy(Lane::Kernel, Some(own))).sum();
    (working > 0.0 && moving > 2.0 * working).then(|| {
        format!(
            "`{}` moved arrays for {} and ran kernels for {}: bring more of the work on those \
             arrays under one annotated call, or leave it to rayon.",
            function.name,
            seconds(moving),
            seconds(working)
        )
    })
}

/// Those that the cost model did not choose.
fn on_fallbacks(function: &Function, kernel: &Kernel, place: &str) -> Vec<String> {
    use Reason::*;
    let fallbacks = counters::fallbacks(function, kernel);
    let forced = fallbacks.iter().filter(|own| {
        let is_early = matches!(own.reason, StartUpUnpaid | Preparing | TransfersUnpaid);
        !is_early && !matches!(own.reason, LittleWork | CpuIsFaster | StagesUnpaid | Unwanted)
    });
    let words = |Fallback { place: target, reason, count }: &Fallback| {
        format!("{place} fell back to {} in {count} of its runs: {reason}.", target.name())
    };
    forced.map(words).collect()
}
