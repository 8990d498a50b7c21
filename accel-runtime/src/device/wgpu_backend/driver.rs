//! The process's one device, and the `Device` trait on it.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::adapters::{self, Adapter};
use super::admission;
use super::connection::Connection;
use super::gpu::WgpuDevice;
use super::queue::Locked;
use crate::device::info::DeviceInfo;
use crate::device::interface::{Device, Driver, Gpu, NoAdapter, Pipeline, Properties, Queue};
use crate::kernel::descriptor::Shader;
use crate::kernel::job::Job;
use crate::kernel::reason::Reason;
use crate::support::{exit, lock};

/// How long an exiting process waits for work whose results nobody will read.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

static GPU: OnceLock<Result<WgpuDevice, Reason>> = OnceLock::new();

pub(crate) struct Wgpu;

impl Driver for Wgpu {
    fn devices(&self) -> Vec<DeviceInfo> {
        adapters::all().iter().map(|adapter| adapter.info.clone()).collect()
    }

    fn select(&self, device: &DeviceInfo) -> bool {
        let adapter = adapters::all().get(device.index).filter(|_| GPU.get().is_none());
        adapter.is_some_and(|adapter| adapters::PICKED.set(adapter.clone()).is_ok())
    }

    fn is_loaded(&self) -> bool {
        adapters::are_listed()
    }

    fn chosen(&self) -> Result<&DeviceInfo, NoAdapter> {
        adapters::chosen().map(|adapter| &adapter.info)
    }

    fn open(&'static self) -> Result<Gpu, Reason> {
        as_device(GPU.get_or_init(|| {
            let adapter = adapters::chosen().map_err(|_| Reason::NoAdapter)?;
            start(adapter, Connection::open(&adapter.raw)?)
        }))
    }

    fn opened(&'static self) -> Option<Result<Gpu, Reason>> {
        GPU.get().map(as_device)
    }
}

fn as_device(opened: &'static Result<WgpuDevice, Reason>) -> Result<Gpu, Reason> {
    opened.as_ref().map(|gpu| gpu as Gpu).map_err(Reason::clone)
}

fn start(adapter: &'static Adapter, connection: Connection) -> Result<WgpuDevice, Reason> {
    WgpuDevice::new(adapter, connection).inspect(|_| exit::at_exit(finish_before_exit))
}

fn if_open() -> Option<&'static WgpuDevice> {
    GPU.get()?.as_ref().ok()
}

/// A driver that is still at work may crash when its own exit handlers have run.
extern "C" fn finish_before_exit() {
    let Some(gpu) = if_open() else { return };
    let start = Instant::now();
    while !gpu.try_finish(Some(EXIT_PATIENCE)) && start.elapsed() < EXIT_PATIENCE {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Makes the application's device the one for the process. `None` if there is one already.
pub(crate) fn adopt(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    queue: &wgpu::Queue,
) -> Option<Result<(), Reason>> {
    adapters::PICKED.get().is_none().then_some(())?;
    let mut is_first = false;
    let gpu = GPU.get_or_init(|| {
        is_first = true;
        let describe = || adapters::describe(0, adapter.clone(), device.features());
        start(adapters::PICKED.get_or_init(describe), Connection::adopt(device, queue))
    });
    is_first.then(|| gpu.as_ref().map(drop).map_err(Reason::clone))
}

/// The application's device, if kernels use it.
pub(crate) fn adopted() -> Option<Gpu> {
    if_open().filter(|gpu| gpu.device.is_adopted).map(|gpu| gpu as Gpu)
}

/// Submits what has been queued, so that the application's next submission comes after it.
pub(crate) fn submit() -> Result<(), Reason> {
    let Some(gpu) = if_open() else { return Ok(()) };
    gpu.with_engine(|engine| {
        gpu.settle(engine)?;
        engine.queue.submit(&gpu.device, |_| {}).map(drop)
    })
}

impl Device for WgpuDevice {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn health(&self) -> Result<(), Reason> {
        self.device.health()
    }

    fn room(&self) -> u64 {
        lock(&self.pool).room()
    }

    fn compile(&self, job: &Job, shader: &Shader, is_metered: bool) -> Result<Pipeline, Reason> {
        admission::compile(self, job, shader, is_metered)
    }

    fn lock_queue(
        &'static self,
        work: &mut dyn FnMut(&mut dyn Queue) -> Result<(), Reason>,
    ) -> Result<(), Reason> {
        self.with_engine(|engine| work(&mut Locked { gpu: self, handle: self, engine }))
    }

    fn destroy(&self) {
        let _engine = lock(&self.engine);
        self.device.raw.destroy();
    }
}
