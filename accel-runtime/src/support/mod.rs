//! The settings of the process and of each thread, and helpers that know nothing of kernels.

pub(crate) mod aside;
pub(crate) mod attention;
pub(crate) mod background;
pub(crate) mod exit;
pub(crate) mod scoped;
pub(crate) mod settings;
mod sync;

pub(crate) use sync::lock;
