//! Opens the device and compiles shaders on a thread of their own, while the CPU goes on working.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, Once};
use std::thread::JoinHandle;

use super::{exit, lock};

static WORKER: Mutex<Option<JoinHandle<()>>> = Mutex::new(None);
static IS_AWAITED: AtomicBool = AtomicBool::new(false);

/// Windows runs the destructors of thread-locals under its loader lock, which the worker needs in order
/// to load a driver and to end. It also stops other threads before it unloads a driver.
const WAITS_AT_EXIT: bool = !cfg!(windows);

/// A process that exits while a driver is starting may crash in the driver's exit handlers.
/// Those run before ours, but after the destructors of the exiting thread's locals.
struct Patience;

impl Drop for Patience {
    fn drop(&mut self) {
        join();
    }
}

thread_local!(static PATIENCE: Patience = const { Patience });

extern "C" fn join() {
    let worker = lock(&WORKER).take();
    IS_AWAITED.store(true, Relaxed);
    drop(worker.map(JoinHandle::join));
    IS_AWAITED.store(false, Relaxed);
}

/// Whether a thread that is ending waits for the work, which should then stop soon.
pub(crate) fn is_awaited() -> bool {
    IS_AWAITED.load(Relaxed)
}

pub(crate) fn is_busy() -> bool {
    lock(&WORKER).as_ref().is_some_and(|worker| !worker.is_finished())
}

/// Does nothing and gives false if the thread is busy.
/// Failures are remembered, and reported by the launch that meets them.
pub(crate) fn start(work: impl FnOnce() + Send + 'static) -> bool {
    static HANDLER: Once = Once::new();
    let mut worker = lock(&WORKER);
    if worker.as_ref().is_some_and(|worker| !worker.is_finished())
        || WAITS_AT_EXIT && PATIENCE.try_with(|_| ()).is_err()
    {
        return false;
    }
    if WAITS_AT_EXIT {
        HANDLER.call_once(|| exit::at_exit(join));
    }
    *worker = std::thread::Builder::new().name("accel".to_owned()).spawn(work).ok();
    worker.is_some()
}
