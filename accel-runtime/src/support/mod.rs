//! The settings of the process and of each thread, and helpers that know nothing of kernels.

pub(crate) mod aside;
pub(crate) mod attention;
pub(crate) mod exit;
pub(crate) mod settings;

/// Locks state that no panic can leave half changed.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
