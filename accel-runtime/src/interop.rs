//! Runs kernels on the application's own device, so that it can draw their results with no copy.
//!
//! ```
//! # use accel_runtime as accel;
//! use accel::interop::{self, wgpu};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let instance = wgpu::Instance::default();
//! let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
//! let (device, queue) = pollster::block_on(adapter.request_device(&wgpu::DeviceDescriptor {
//!     required_features: interop::features(&adapter),
//!     required_limits: adapter.limits(),
//!     ..Default::default()
//! }))?;
//! interop::use_device(&adapter, &device, &queue)?;
//!
//! let mut corners = accel::Array::from(vec![[0.0f32; 2]; 3]);
//! // Pass `&mut corners` to annotated functions, then to `RenderPass::set_vertex_buffer`:
//! let vertices = interop::buffer(&mut corners)?;
//! assert_eq!(vertices.size(), 24);
//! # Ok(())
//! # }
//! ```
//!
//! This module follows the major version of `wgpu` that it re-exports.

use std::fmt;

pub use wgpu;

use crate::device::wgpu_backend;
use crate::kernel::descriptor::{Function, Report};
use crate::kernel::reason::Reason;
use crate::kernel::state::FunctionState;
use crate::memory::layout::{Placement, Scalars};
use crate::memory::value::Type;
use crate::residency::array::Array;
use crate::residency::{Mirror, PLAIN_KEY};
use crate::support::lock;
use crate::tools;

/// Why a device or a buffer could not be shared.
#[derive(Clone, Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<Reason> for Error {
    fn from(reason: Reason) -> Self {
        Self(reason.to_string())
    }
}

/// The features to add to a device's own, so that kernels can use all that its adapter has.
#[must_use]
pub fn features(adapter: &wgpu::Adapter) -> wgpu::Features {
    adapter.features() & wgpu_backend::wanted_features()
}

/// Makes every kernel of the process run on `device`, which was opened on `adapter` with `queue`.
///
/// Call it before the first annotated function. It takes the place of `ACCEL_DEVICE`, and leaves the
/// device's error handlers alone. A loop that needs more than the device's features and limits runs
/// on rayon.
///
/// # Errors
/// If kernels have a device already, or if a Vulkan device lacks `PASSTHROUGH_SHADERS`, without
/// which floats would not keep Rust's bits. [`features`] includes it.
pub fn use_device(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> Result<(), Error> {
    let passthrough = adapter.features() & wgpu::Features::PASSTHROUGH_SHADERS;
    if adapter.get_info().backend == wgpu::Backend::Vulkan
        && !device.features().contains(passthrough)
    {
        return Err(Error(
            "the device lacks PASSTHROUGH_SHADERS: request `interop::features`".into(),
        ));
    }
    tools::start();
    match wgpu_backend::adopt(adapter, device, queue) {
        Some(outcome) => Ok(outcome?),
        None => {
            Err(Error("kernels have a device already: call `use_device` first, and once".into()))
        }
    }
}

/// The items whose bytes are the same on the device: numbers, and arrays of two to four of them.
pub trait Plain: sealed::Item {}

mod sealed {
    pub trait Item {
        type Scalar: 'static;
    }
}

macro_rules! plain {
    ($($scalar:ty),*) => {$(plain!($scalar: $scalar, [$scalar; 2], [$scalar; 3], [$scalar; 4]);)*};
    ($scalar:ty: $($item:ty),*) => {$(
        impl Plain for $item {}
        impl sealed::Item for $item {
            type Scalar = $scalar;
        }
    )*};
}

plain!(f32, f64, u8, u16, u32, u64, i8, i16, i32, i64);

/// The array's items on the device of [`use_device`], current for all work submitted from now on.
///
/// Nothing moves if kernels on the GPU wrote them last; otherwise they are uploaded. The buffer can
/// be bound as storage, vertices or indices, and copied from. Only read it, and submit that work
/// before the array is next used: it may have another buffer then.
///
/// # Errors
/// If the array is empty or does not fit, if `use_device` was not called, or if the device failed.
pub fn buffer<T: Plain>(array: &mut Array<T>) -> Result<wgpu::BufferSlice<'_>, Error> {
    static FUNCTION: Function = Function {
        name: "interop::buffer",
        report: Report::NONE,
        guards: &[],
        kernels: &[],
        state: FunctionState::new(),
    };
    let gpu =
        wgpu_backend::adopted().ok_or_else(|| Error("`use_device` has not been called".into()))?;
    let size = array.len() * size_of::<T>();
    if size == 0 || size as u64 > gpu.properties().largest_binding {
        return Err(Error(format!("the device cannot bind an array of {size} bytes")));
    }
    let element = Type::of::<T::Scalar>().expect("a plain item is made of scalars");
    let (first, table, lent) = array.__items.share();
    let placement = Placement::packed(first, size / element.size(), element.size());
    let host = Scalars { placement, element };
    let mut table = lock(&table);
    // A kernel's mirror will do if it has the same bytes, and no other has anything newer.
    let is_alike =
        |mirror: &Mirror| mirror.host.first() == Some(first) && mirror.host.size() == size;
    table.entries.retain(|entry| !lock(&entry.mirror).valid.is_empty());
    if !matches!(&*table.entries, [only] if is_alike(&lock(&only.mirror))) {
        table.entries.retain(|entry| !lock(&entry.mirror).newer.is_empty());
    }
    if !matches!(&*table.entries, [only] if is_alike(&lock(&only.mirror))) {
        table.release(|_| true);
        table.link(&[], PLAIN_KEY, &host, false, true);
    }
    let mut mirror = lock(&table.entries[0].mirror);
    let (all, buffer) = (mirror.all(), mirror.allocate(gpu)?);
    mirror.upload(&all, &FUNCTION)?;
    wgpu_backend::submit()?;
    Ok(wgpu_backend::slice(lent.insert(buffer), size))
}
