//! The GPU, behind the traits of `interface`: one device for the process, opened at first need and
//! never closed. Only `wgpu_backend` knows wgpu, and tests put `mock` in its place.

mod buffer;
mod bus;
pub(crate) mod cache;
mod info;
mod interface;
#[cfg(feature = "__test")]
pub mod mock;
mod selection;
mod shaders;
mod switch;
mod watchdog;
#[cfg(feature = "gpu")]
pub(crate) mod wgpu_backend;

pub(crate) use bus::{DOWNLOADS, UPLOADS};
pub use info::{DeviceInfo, DeviceKind};
pub(crate) use interface::{Binding, Buffer, Dispatch, Gpu, INDEX_LIMIT, Queue, binding_size};
pub(crate) use selection::{
    any, hardware, hardware_if_known, hardware_later, if_open, may_be_used, required, start_up,
};
pub use selection::{destroy_device, devices, select_device};
pub(crate) use shaders::{ReadyShader, ShaderState, runs};
pub use switch::{Joining, with_eager_time_loops};
