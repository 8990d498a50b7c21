//! The settings of the process and of each thread, and helpers that know nothing of kernels.

pub(crate) mod aside;
pub(crate) mod attention;
pub(crate) mod background;
pub(crate) mod exit;
pub(crate) mod scoped;
pub(crate) mod settings;
mod sync;

pub(crate) use sync::lock;

/// Asking rayon would start its pool.
pub(crate) fn cores() -> usize {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
