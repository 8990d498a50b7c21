//! The profile: as a table, as JSON and as a page.

mod advice;
mod page;
mod render;

use std::io;
use std::path::Path;

use super::records::counters::FUNCTIONS;
use super::records::timeline;
use crate::device;
use crate::support::settings::{self, ProfileFormat, ProfileOutput};
use crate::support::{exit, lock};

/// Counts everything from now on, as `ACCEL_PROFILE` does, but writes nothing at exit.
pub fn start_profile() {
    settings::start_profiling();
}

/// The profile so far, as `write_profile` would write it.
pub fn profile_json() -> String {
    render::json(&lock(&FUNCTIONS))
}

/// Writes the profile so far to a file whose name ends in `.json` or `.html`.
///
/// Runs on the GPU and on rayon, fallbacks and bytes moved are always there. Calls, and loops
/// that ran as written because they were small or the target was `Seq`, are counted only under
/// `ACCEL_PROFILE`; without it the file says `"complete": false`. A page has times only
/// under `ACCEL_PROFILE=FILE.html`.
///
/// # Errors
/// If the name has another ending, or the file cannot be written.
pub fn write_profile(path: impl AsRef<Path>) -> io::Result<()> {
    // The GPU's timestamps arrive when its work has been waited for.
    device::if_open().filter(|_| timeline::is_on()).inspect(|gpu| gpu.settle());
    write_file(path.as_ref())
}

fn write_file(path: &Path) -> io::Result<()> {
    let text = match ProfileFormat::of(path) {
        Some(ProfileFormat::Json) => profile_json(),
        Some(ProfileFormat::Html) => {
            let functions = lock(&FUNCTIONS).clone();
            page::render(&functions)
        }
        None => {
            let path = path.display();
            let message = format!("a profile's name must end in .json or .html, unlike {path}");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
    };
    std::fs::write(path, text)
}

pub(super) fn write_at_exit() {
    extern "C" fn write() {
        match &settings::get().profile {
            Some(ProfileOutput::Table) => exit::print(&render::table(&lock(&FUNCTIONS))),
            Some(ProfileOutput::File(path)) => {
                if let Err(error) = write_file(path) {
                    exit::warn(&format!("cannot write the profile to {}: {error}", path.display()));
                }
            }
            None => {}
        }
    }
    exit::at_exit(write);
}
