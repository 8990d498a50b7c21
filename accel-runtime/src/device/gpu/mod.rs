//! The GPU target: one device for the process, opened at first need and never closed.
//!
//! One lock, around the `Engine`, orders all uploads, launches and downloads. Nothing that runs
//! under it waits for another thread to start work (see `memory::executor`), so it cannot deadlock.
//!
//! Any error that wgpu reports outside an allocation or a compilation fails the device for good.
//! Every result is checked against that before the host sees it.

mod adapters;
mod background;
mod cache;
mod contents;
mod device;
mod dispatch;
mod float_controls;
mod flushes;
mod interface;
mod marks;
mod pipeline;
mod pool;
mod probes;
mod queue;
mod receipts;
mod run;
mod self_test;
mod source;
mod spot_check;
mod stream;
mod switch;
mod timestamps;
mod transfer;
#[cfg(feature = "__test")]
mod translate;
mod variants;
mod watchdog;

use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use adapters::NoAdapter;
pub use adapters::{devices, select_device};
pub(crate) use background::prepare;
use device::Device;
pub(crate) use device::wanted_features;
use float_controls::FloatControls;
pub(crate) use pool::Lease;
use pool::Pool;
use queue::Queue;
pub(crate) use run::whole_copy;
pub(crate) use stream::Streamed;
use transfer::Staging;
pub(crate) use variants::Shaders;
pub use variants::with_shader;
pub(crate) use wgpu::WriteOnly;

pub(crate) use super::info::{DeviceInfo, DeviceKind};
use crate::kernel::reason::Reason;
use crate::support::{exit, lock};

/// How long an exiting process waits for work whose results nobody will read.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

static GPU: OnceLock<Result<Gpu, Reason>> = OnceLock::new();

pub(crate) struct Gpu {
    pub info: &'static DeviceInfo,
    device: Device,
    /// `Some` where shaders are loaded as marked SPIR-V.
    float_controls: Option<FloatControls>,
    cuts_loops_short: bool,
    limits: watchdog::Limits,
    /// Shared by all launches, which run one after another.
    status: wgpu::Buffer,
    engine: Mutex<Engine>,
    /// Never held while taking `engine`.
    pool: Mutex<Pool>,
}

struct Engine {
    queue: Queue,
    staging: Staging,
}

/// The device for the `gpu` target. Panics if there is none.
pub(crate) fn required() -> &'static Gpu {
    let adapter = adapters::chosen().unwrap_or_else(|error| panic!("accel: {error}"));
    open(adapter).unwrap_or_else(|reason| {
        let name = &adapter.info.name;
        panic!("accel: cannot open {name}: {reason}. Set ACCEL_DEVICE, or ACCEL_TARGET=cpu")
    })
}

/// The device for the `auto` target.
pub(crate) fn hardware() -> Result<&'static Gpu, Reason> {
    match adapters::chosen() {
        Ok(adapter) if adapter.info.kind != DeviceKind::Software => {
            open(adapter).and_then(|gpu| gpu.device.health().map(|()| gpu))
        }
        Ok(_) | Err(NoAdapter::NoneInstalled) => Err(Reason::NoHardware),
        Err(error @ NoAdapter::NoMatch(_)) => panic!("accel: {error}"),
    }
}

/// The device for a comparison, which goes on without one.
pub(crate) fn any() -> Result<&'static Gpu, Reason> {
    match adapters::chosen() {
        Ok(adapter) => open(adapter),
        Err(NoAdapter::NoneInstalled) => Err(Reason::NoAdapter),
        Err(error @ NoAdapter::NoMatch(_)) => panic!("accel: {error}"),
    }
}

/// Makes the application's device the one for the process. `None` if there is one already.
pub(crate) fn adopt(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> Option<Result<(), Reason>> {
    // The variables say whether kernels are timed.
    crate::support::settings::get();
    adapters::PICKED.get().is_none().then_some(())?;
    let mut is_first = false;
    let gpu = GPU.get_or_init(|| {
        is_first = true;
        let describe = || adapters::describe(0, adapter.clone(), device.features());
        Gpu::new(adapters::PICKED.get_or_init(describe), Device::adopt(device, queue))
    });
    is_first.then(|| gpu.as_ref().map(drop).map_err(Reason::clone))
}

/// What `hardware` gives, if finding that out costs nothing.
pub(crate) fn hardware_if_known() -> Option<Result<&'static Gpu, Reason>> {
    let is_hardware = |adapter: &adapters::Adapter| adapter.info.kind != DeviceKind::Software;
    let needs_opening = adapters::chosen_if_listed()?.is_ok_and(is_hardware) && GPU.get().is_none();
    (!needs_opening).then(hardware)
}

/// False if this thread's launches surely stay on the host.
pub(crate) fn may_be_used() -> bool {
    match crate::support::settings::target() {
        // Each launch of a comparison leaves its results on the host.
        _ if crate::support::settings::is_comparing() => false,
        crate::support::settings::Target::Gpu => true,
        crate::support::settings::Target::Auto => !matches!(hardware_if_known(), Some(Err(_))),
        _ => false,
    }
}

pub(crate) fn if_open() -> Option<&'static Gpu> {
    GPU.get()?.as_ref().ok()
}

/// Loses the device, for tests of what follows.
pub fn destroy_device() {
    let gpu = required();
    let _engine = lock(&gpu.engine);
    gpu.device.raw.destroy();
}

fn open(adapter: &'static adapters::Adapter) -> Result<&'static Gpu, Reason> {
    let gpu = GPU.get_or_init(|| Gpu::new(adapter, Device::open(&adapter.raw)?));
    gpu.as_ref().map_err(Reason::clone)
}

/// A driver that is still at work may crash when its own exit handlers have run.
extern "C" fn finish_before_exit() {
    let Some(gpu) = if_open() else { return };
    let start = Instant::now();
    while !gpu.try_finish(Some(EXIT_PATIENCE)) && start.elapsed() < EXIT_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Gpu {
    fn new(adapter: &'static adapters::Adapter, device: Device) -> Result<Self, Reason> {
        let usage = wgpu::BufferUsages::STORAGE | pool::COPIES;
        let status = device.allocate(interface::STATUS_SIZE, usage)?;
        let engine = Engine { queue: Queue::new(&device)?, staging: Staging::new(&device)? };
        exit::at_exit(finish_before_exit);
        Ok(Self {
            info: &adapter.info,
            float_controls: FloatControls::of(&adapter.raw),
            cuts_loops_short: adapter.info.cuts_loops_short(),
            limits: watchdog::Limits::of(&adapter.raw.get_info(), adapter.info.kind),
            status,
            engine: Mutex::new(engine),
            pool: Mutex::new(Pool::new(adapter.info.kind)),
            device,
        })
    }

    fn with_engine<T>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let mut engine = lock(&self.engine);
        self.device.guard(|| work(&mut engine))
    }

    pub(crate) fn is_adopted(&self) -> bool {
        self.device.is_adopted
    }

    /// Submits what has been queued, so that the application's next submission comes after it.
    pub(crate) fn flush(&self) -> Result<(), Reason> {
        self.with_engine(|engine| engine.queue.submit(&self.device, |_| {}).map(drop))
    }

    /// Waits for all that has been queued, so that what follows can be timed apart from it.
    pub(crate) fn settle(&self) {
        // The device remembers a failure, for the next use that cares.
        let _ = self.with_engine(|engine| engine.round_trip(&self.device, &self.status));
    }

    /// Waits for the work that has been submitted. False if the engine is in use.
    fn try_finish(&self, timeout: Option<Duration>) -> bool {
        let Ok(mut engine) = self.engine.try_lock() else { return false };
        // A failure is remembered by the device, and matters only to a later download.
        let _ = self.device.guard(|| engine.queue.wait_for_all(&self.device, timeout));
        true
    }
}
