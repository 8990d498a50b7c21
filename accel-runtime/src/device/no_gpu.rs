//! Stands in for the `gpu` module when that feature is off. There is never a device.

use std::ops::{Range, RangeTo};
use std::sync::Arc;

pub(crate) use super::info::{DeviceInfo, DeviceKind};
use crate::kernel::job::{Job, Outcome};
use crate::kernel::reason::Reason;
use crate::residency::Held;
use crate::support::settings::Target;

/// With it, a type has no values, and its methods are never called.
enum Never {}

pub(crate) struct Gpu {
    pub info: &'static DeviceInfo,
    never: Never,
}

pub(crate) struct Lease(Never);

pub(crate) struct Shaders;

impl Shaders {
    pub const fn new() -> Self {
        Self
    }

    pub fn runs(&self, _: usize) -> u64 {
        0
    }

    pub fn is_ready(&self, _: &Job) -> Result<bool, Reason> {
        Err(Reason::NoGpuFeature)
    }
}

/// Calls `run`.
pub fn with_shader<R>(_: usize, run: impl FnOnce() -> R) -> R {
    run()
}

pub(crate) enum Streamed {
    Ended(Outcome),
    Stopped(Box<Job>, Reason),
}

/// Empty, since the `gpu` feature is off.
pub fn devices() -> Vec<DeviceInfo> {
    Vec::new()
}

/// False, since the `gpu` feature is off.
#[must_use]
pub fn select_device(_: &DeviceInfo) -> bool {
    false
}

pub(crate) fn required() -> &'static Gpu {
    panic!("accel: the target is gpu, but {}", Reason::NoGpuFeature)
}

pub(crate) fn hardware() -> Result<&'static Gpu, Reason> {
    Err(Reason::NoGpuFeature)
}

pub(crate) use hardware as any;

pub(crate) fn hardware_if_known() -> Option<Result<&'static Gpu, Reason>> {
    Some(hardware())
}

pub(crate) fn may_be_used() -> bool {
    crate::support::settings::target() == Target::Gpu
}

pub(crate) fn if_open() -> Option<&'static Gpu> {
    None
}

pub(crate) fn prepare(_: &Job) {}

/// Panics, as with no adapter.
pub fn destroy_device() {
    required();
}

pub(crate) fn whole_copy(lease: &Lease) -> Result<Arc<Lease>, Reason> {
    match lease.0 {}
}

macro_rules! never_called {
    ($owner:ident.$never:tt: $(fn $name:ident($($argument:ty),*) -> $result:ty;)*) => {
        impl $owner {
            $(pub fn $name(&self, $(_: $argument),*) -> $result { match self.$never {} })*
        }
    };
}

never_called! { Gpu.never:
    fn run(&Job, &mut [Held<'_>]) -> Result<Outcome, Reason>;
    fn run_timed(&Job, &mut [Held<'_>]) -> Result<(Outcome, f32), Reason>;
    fn stream(&Job, &mut [Held<'_>]) -> Result<Streamed, Reason>;
    fn fetch(&Job, &mut [Held<'_>]) -> Result<(), Reason>;
    fn lease(usize) -> Result<Lease, Reason>;
    fn largest_binding() -> u64;
    fn settle() -> ();
}

never_called! { Lease.0:
    fn download(Range<usize>, &mut dyn FnMut(usize, &[u8])) -> Result<(), Reason>;
    fn upload(Range<usize>, bool, &dyn Fn(usize, WriteOnly<'_, [u8]>)) -> Result<(), Reason>;
    fn copy_of(Range<usize>) -> Result<Lease, Reason>;
    fn fill(&[u8]) -> Result<(), Reason>;
}

/// The part of wgpu's type that the host's own copies use.
pub(crate) struct WriteOnly<'a, T: ?Sized>(&'a mut T);

impl<'a> WriteOnly<'a, [u8]> {
    pub fn from_mut(bytes: &'a mut [u8]) -> Self {
        Self(bytes)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn copy_from_slice(&mut self, from: &[u8]) {
        self.0.copy_from_slice(from);
    }

    pub fn slice(&mut self, range: Range<usize>) -> WriteOnly<'_, [u8]> {
        WriteOnly(&mut self.0[range])
    }

    pub fn split_off(&mut self, range: RangeTo<usize>) -> Option<Self> {
        self.0.split_off_mut(range).map(Self)
    }
}
