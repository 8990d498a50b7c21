//! The device that wgpu opens: Vulkan, Metal or DX12.

mod adapters;
mod admission;
mod batches;
mod bindings;
mod connection;
mod copier;
mod driver;
mod driver_faults;
mod float_controls;
mod flushes;
mod gpu;
mod hashing;
mod mailbox;
mod mapping;
mod marks;
mod pipeline;
mod pool;
mod probes;
mod queue;
mod receipts;
mod self_test;
mod source;
mod specialised;
mod spirv;
mod time_loops;
mod timestamps;
mod transfer;
#[cfg(feature = "__test")]
mod translate;

pub(crate) use connection::wanted_features;
pub(super) use driver::Wgpu;
pub(crate) use driver::{adopt, adopted, submit};
pub(crate) use queue::slice;
