//! Thread-local settings that hold while a closure runs.

use std::cell::Cell;
use std::thread::LocalKey;

/// Restores the old value, also if `run` unwinds.
pub(crate) fn with<T: Copy, R>(
    key: &'static LocalKey<Cell<T>>,
    value: T,
    run: impl FnOnce() -> R,
) -> R {
    struct Restore<T: Copy + 'static>(&'static LocalKey<Cell<T>>, T);
    impl<T: Copy> Drop for Restore<T> {
        fn drop(&mut self) {
            self.0.set(self.1);
        }
    }
    let _restore = Restore(key, key.replace(value));
    run()
}
