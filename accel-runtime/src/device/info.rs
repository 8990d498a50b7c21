//! What the user is told about an adapter.

use std::fmt;

/// An adapter that kernels could run on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its place in [`devices`](crate::devices), as `ACCEL_DEVICE` takes it.
    pub index: usize,
    /// The name that its driver gives it.
    pub name: String,
    /// What it is.
    pub kind: DeviceKind,
    /// The API that reaches it: `vulkan`, `metal` or `dx12`.
    pub backend: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Whether kernels that use `f64` can run on it.
    pub has_f64: bool,
    /// Whether kernels that use 64-bit integers can run on it.
    pub has_int64: bool,
}

/// What an adapter is, from the most to the least preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// A GPU with its own memory.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A virtual GPU, or one whose driver does not say.
    Other,
    /// A driver that runs shaders on the CPU. `Target::Auto` never uses one.
    Software,
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = format!("{:?}", self.kind).to_lowercase();
        write!(f, "{}: {} ({kind}, {})", self.index, self.name, self.backend)
    }
}
