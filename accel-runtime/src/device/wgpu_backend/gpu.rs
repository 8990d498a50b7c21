//! An open device, and all that its launches share.

use std::sync::Mutex;
use std::time::Duration;

use super::adapters::Adapter;
use super::bindings::STATUS_SIZE;
use super::connection::Connection;
use super::copier::Copier;
use super::driver_faults::Workaround;
use super::float_controls::FloatControls;
use super::mailbox::LazyMailbox;
use super::pipeline::Builder;
use super::pool::{COPIES, Pool};
use super::time_loops::{Context, TimeLoops};
use super::transfer::Engine;
use crate::device::interface::{INDEX_LIMIT, Properties};
use crate::device::switch;
use crate::device::watchdog::Limits;
use crate::kernel::reason::Reason;
use crate::support::lock;

pub(super) struct WgpuDevice {
    pub properties: Properties,
    pub device: Connection,
    /// `Some` where shaders are loaded as marked SPIR-V.
    pub float_controls: Option<FloatControls>,

    /// Shared by all launches, which run one after another.
    pub status: wgpu::Buffer,
    pub mailbox: LazyMailbox,
    pub copier: Copier,
    pub engine: Mutex<Engine>,
    /// Held only with `engine`.
    pub time_loops: Mutex<TimeLoops>,
    /// Never held while taking `engine`.
    pub pool: Mutex<Pool>,
}

impl WgpuDevice {
    pub fn new(
        Adapter { raw, info }: &'static Adapter,
        device: Connection,
    ) -> Result<Self, Reason> {
        let status = device.allocate(STATUS_SIZE, wgpu::BufferUsages::STORAGE | COPIES)?;
        let (engine, float_controls) = (
            Engine::new(&device)?,
            FloatControls::of(raw, device.needs(Workaround::DemandSubnormals)),
        );
        let largest_buffer =
            device.limits.max_storage_buffer_binding_size.min(device.limits.max_buffer_size);
        Ok(Self {
            properties: Properties {
                info,
                limits: Limits::new(info.kind, device.needs(Workaround::ShortSubmissions)),
                largest_binding: largest_buffer.min(INDEX_LIMIT - 4),
                keeps_float_bits: float_controls.is_some(),
                can_chain: !device.needs(Workaround::NoChains),
                has_spot_checks: switch::get().has_spot_checks(),
                has_cache: true,
            },
            float_controls,

            status,
            mailbox: LazyMailbox::default(),
            copier: Copier::default(),
            time_loops: Mutex::default(),
            engine: Mutex::new(engine),
            pool: Mutex::new(Pool::new(info.kind)),
            device,
        })
    }

    pub fn with_engine<T>(
        &self,
        work: impl FnOnce(&mut Engine) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let mut engine = lock(&self.engine);
        self.device.guard(|| work(&mut engine))
    }

    /// Waits for the work that has been submitted. False if the engine is in use.
    pub fn try_finish(&self, timeout: Option<Duration>) -> bool {
        let Ok(mut engine) = self.engine.try_lock() else { return false };
        // A failure is remembered by the device, and matters only to a later download.
        let _ = self.device.guard(|| engine.queue.wait_for_all(&self.device, timeout));
        true
    }

    pub fn builder(&self) -> Builder<'_> {
        Builder {
            device: &self.device,
            info: self.properties.info,
            float_controls: self.float_controls,
        }
    }

    pub fn context<'a>(&'static self, engine: &'a mut Engine) -> Context<'a> {
        let Self {
            device,
            pool,
            status,
            mailbox,
            copier,
            properties: Properties { limits, .. },
            ..
        } = self;
        let (builder, is_trusted) = (self.builder(), self.is_trusted());
        Context { device, builder, is_trusted, limits, pool, status, mailbox, copier, engine }
    }

    /// Comes before any use of the queue but a launch or the wait for it.
    pub fn settle(&'static self, engine: &mut Engine) -> Result<(), Reason> {
        lock(&self.time_loops).settle(&mut self.context(engine))
    }

    pub fn is_trusted(&self) -> bool {
        self.float_controls.is_some() && !self.device.needs(Workaround::DistrustMarks)
    }
}
