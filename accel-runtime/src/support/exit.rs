//! Work done when the process exits, by returning from `main` or through `process::exit`.

use std::ffi::c_int;

// SAFETY: this is the signature in the C standard library, which `std` links.
unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Handlers run last first, after thread-locals are gone, and must not panic.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    if atexit(handler) != 0 {
        warn("cannot register an exit handler");
    }
}

/// Unlike `eprintln!`, does not panic when stderr is closed.
pub(crate) fn print(text: &str) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub(crate) fn warn(message: &str) {
    print(&format!("accel: warning: {message}\n"));
}
