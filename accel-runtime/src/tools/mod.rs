//! The profile and the comparisons. They learn what the layers below do as their `Observer`.

pub(crate) mod compare;
pub(crate) mod profile;
pub(crate) mod records;
mod units;

use std::sync::Once;

use records::recorder::Recorder;
use records::timeline;

use crate::observer;
use crate::support::settings;

/// Comes before the first launch, and before the device is opened: exit handlers run last first, and
/// the profile needs the timestamps that the device's handler waits for.
pub(crate) fn start() {
    static STARTED: Once = Once::new();
    let settings = settings::get();
    STARTED.call_once(|| {
        observer::install(&Recorder);
        if settings.compare {
            compare::print_at_exit();
        }
        if timeline::is_on() {
            timeline::start_clock();
        }
        if settings.profile.is_some() {
            profile::write_at_exit();
        }
    });
}
