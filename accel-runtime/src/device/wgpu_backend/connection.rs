//! A wgpu device whose errors and panics come back as reasons.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use wgpu::{ErrorFilter, Features};

use super::driver_faults::{self, Workaround};
use crate::device::switch::{self, Fault};
use crate::kernel::reason::Reason;
use crate::support::settings;

const CALLBACK_PATIENCE: std::time::Duration = std::time::Duration::from_secs(2);

pub(super) struct Connection {
    pub raw: wgpu::Device,
    /// For the self-test. Everything else goes through the engine's batches.
    pub queue: wgpu::Queue,
    pub limits: wgpu::Limits,
    /// A software driver needs the cores that a spinning thread would take.
    pub is_software: bool,
    /// Whether it is the application's, with error handlers that are not ours.
    pub is_adopted: bool,
    workarounds: Vec<Workaround>,
    /// The first thing that went wrong. After it, nothing on the device is believed.
    failure: Arc<OnceLock<Arc<str>>>,
}

pub(crate) fn wanted_features() -> Features {
    // The variables say whether kernels are timed.
    settings::get();
    let mut wanted = Features::SUBGROUP
        | Features::IMMEDIATES
        | Features::PIPELINE_CACHE
        | Features::SHADER_F64
        | Features::SHADER_INT64
        | Features::SHADER_INT64_ATOMIC_ALL_OPS
        | Features::PASSTHROUGH_SHADERS;
    wanted.set(Features::TIMESTAMP_QUERY, settings::keeps_timeline());
    wanted
}

/// The adapter's own, unless a test makes it weaker.
pub(super) fn offered_features(adapter: &wgpu::Adapter) -> Features {
    // This one is how marked floats are loaded, and gives a kernel nothing new.
    let kept = Features::PASSTHROUGH_SHADERS;
    if switch::get().floor { adapter.features() & kept } else { adapter.features() }
}

fn offered_limits(adapter: &wgpu::Adapter) -> wgpu::Limits {
    let (mut limits, switch) = (adapter.limits(), switch::get());
    if switch.floor {
        limits = limits.or_worse_values_from(&wgpu::Limits::defaults());
    }
    let binding = &mut limits.max_storage_buffer_binding_size;
    *binding = switch.binding.unwrap_or(u64::MAX).min(*binding);
    limits
}

/// Opens a Vulkan adapter on a queue that does no graphics, if it has one. Such a queue answers sooner.
#[cfg(any(windows, target_os = "linux", target_os = "android"))]
fn with_compute_queue(
    adapter: &wgpu::Adapter,
    wanted: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    use ash::vk::QueueFlags;
    use wgpu::hal::{api::Vulkan, vulkan::CreateDeviceCallbackArgs};

    let needs_timestamps = wanted.required_features.contains(Features::TIMESTAMP_QUERY);
    // SAFETY: the family is the adapter's own, and can do all that kernels and transfers need. The device is
    // opened with the descriptor's features and limits, which the adapter has, and goes straight back to it.
    unsafe {
        let vulkan = adapter.as_hal::<Vulkan>()?;
        let instance = vulkan.shared_instance().raw_instance();
        let families =
            instance.get_physical_device_queue_family_properties(vulkan.raw_physical_device());
        let family = families.iter().position(|it| {
            it.queue_flags & (QueueFlags::COMPUTE | QueueFlags::GRAPHICS) == QueueFlags::COMPUTE
                && (it.timestamp_valid_bits == 64 || !needs_timestamps)
        })?;
        let choose = move |device: CreateDeviceCallbackArgs<'_, '_, '_>| {
            device.queue_create_infos[0].queue_family_index = family as u32;
        };
        let (features, limits) = (wanted.required_features, &wanted.required_limits);
        let open = vulkan.open_with_callback(
            features,
            limits,
            &wanted.memory_hints,
            Some(Box::new(choose)),
        );
        adapter.create_device_from_hal(open.ok()?, wanted).ok()
    }
}

#[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
fn with_compute_queue(
    _: &wgpu::Adapter,
    _: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

impl Connection {
    pub fn open(adapter: &wgpu::Adapter) -> Result<Self, Reason> {
        let wanted = wanted_features();
        let shares_memory = matches!(
            adapter.get_info().device_type,
            wgpu::DeviceType::IntegratedGpu | wgpu::DeviceType::Cpu
        );
        let wanted =
            if shares_memory { wanted | Features::MAPPABLE_PRIMARY_BUFFERS } else { wanted };
        let switch = switch::get();
        if switch.strikes(Fault::NoDevice) {
            return Err(Reason::DeviceFailed("it would not open".into()));
        }
        let descriptor = wgpu::DeviceDescriptor {
            label: Some("accel"),
            required_features: offered_features(adapter) & wanted,
            required_limits: offered_limits(adapter),
            // The default's blocks alone would take much of the host memory that we allow ourselves.
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (raw, queue) = with_compute_queue(adapter, &descriptor)
            .map_or_else(|| pollster::block_on(adapter.request_device(&descriptor)), Ok)
            .map_err(|error| Reason::DeviceFailed(one_line(&error.to_string())))?;

        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (Arc::clone(&failure), Arc::clone(&failure));
        raw.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            on_error.get_or_init(|| one_line(&error.to_string()));
        }));
        raw.set_device_lost_callback(move |reason, message| {
            on_loss.get_or_init(|| one_line(&format!("it was lost ({reason:?}) {message}")));
        });
        Ok(Self { is_adopted: false, failure, ..Self::adopt(&raw, &queue) })
    }

    pub fn adopt(raw: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        let info = raw.adapter_info();
        Self {
            raw: raw.clone(),
            queue: queue.clone(),
            limits: raw.limits(),
            is_software: info.device_type == wgpu::DeviceType::Cpu,
            is_adopted: true,
            workarounds: driver_faults::workarounds(&info),
            failure: Arc::default(),
        }
    }

    /// Whether the table of driver faults asks for this.
    pub fn needs(&self, workaround: Workaround) -> bool {
        self.workarounds.contains(&workaround)
    }

    /// Every use of the device passes here, so tests can break it at any point of a run.
    fn inject_faults(&self) {
        let switch = switch::get();
        if switch.strikes(Fault::Loss) {
            self.raw.destroy();
        }
        if switch.strikes(Fault::Error) {
            self.fail("a test made it fail");
        }
    }

    /// Whether the host can map the very buffers that kernels use.
    pub fn is_unified(&self) -> bool {
        // The application may be drawing from one.
        !self.is_adopted && self.raw.features().contains(Features::MAPPABLE_PRIMARY_BUFFERS)
    }

    pub fn health(&self) -> Result<(), Reason> {
        self.inject_faults();
        self.failure.get().map_or(Ok(()), |cause| Err(Reason::DeviceFailed(Arc::clone(cause))))
    }

    pub fn fail(&self, cause: &str) -> Reason {
        Reason::DeviceFailed(Arc::clone(self.failure.get_or_init(|| one_line(cause))))
    }

    /// Succeeds only if the device is well both before and after `work`. wgpu panics when it
    /// polls a lost device.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T, Reason>) -> Result<T, Reason> {
        self.health()?;
        if self.is_adopted {
            let value = self.attempt(|_| work()).map_err(|cause| self.fail(&cause))?;
            return self.health().and(value);
        }
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let value = outcome.map_err(|panic| self.fail(panic_message(&*panic)))?;
        self.health().and(value)
    }

    /// Waits a little for a callback that is due, which another thread's poll may be running.
    pub fn await_callback(&self, has_run: impl Fn() -> bool) {
        let start = std::time::Instant::now();
        while self.is_adopted && !has_run() && start.elapsed() < CALLBACK_PATIENCE {
            std::thread::yield_now();
        }
    }

    /// Creates something whose failure leaves the device usable.
    pub fn attempt<T>(&self, create: impl FnOnce(&wgpu::Device) -> T) -> Result<T, Arc<str>> {
        self.inject_faults();
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.raw.push_error_scope(filter));
        let created = catch_unwind(AssertUnwindSafe(|| create(&self.raw)));
        let errors: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
        match errors.first() {
            Some(error) => Err(one_line(&error.to_string())),
            None => created.map_err(|panic| one_line(panic_message(&*panic))),
        }
    }

    pub fn allocate(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer, Reason> {
        if self.is_denied(size) {
            return Err(Reason::OutOfMemory);
        }
        let wanted = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.attempt(|device| device.create_buffer(&wanted)).map_err(|_| Reason::OutOfMemory)
    }

    /// A buffer in memory that the host caches, with the address at which that is always mapped. Each side
    /// sees what the other writes. Only Vulkan has one.
    #[cfg(any(windows, target_os = "linux", target_os = "android"))]
    pub fn host_buffer(
        &self,
        size: u64,
        usage: wgpu::BufferUsages,
    ) -> Option<(wgpu::Buffer, *mut u8)> {
        use wgpu::BufferUses;
        use wgpu::hal::{self, Device, api::Vulkan};

        assert!(
            (wgpu::BufferUsages::STORAGE
                | wgpu::BufferUsages::MAP_WRITE
                | wgpu::BufferUsages::COPY_SRC)
                .contains(usage)
        );
        let wanted = hal::BufferDescriptor {
            label: None,
            size,
            // The first is what chooses the kind of memory.
            usage: BufferUses::MAP_READ | BufferUses::STORAGE_READ_WRITE | BufferUses::COPY_SRC,
            memory_flags: hal::MemoryFlags::PREFER_COHERENT,
        };
        // SAFETY: the buffer is new, mappable and fit for `usage`. It is either destroyed unused, or zeroed
        // and handed to the device that made it. On Vulkan no later unmapping moves or ends its mapping.
        unsafe {
            let vulkan = self.raw.as_hal::<Vulkan>()?;
            let (raw, _) = vulkan.create_buffer(&wanted).ok()?;
            let mapping = vulkan.map_buffer(&raw, 0..size).ok().filter(|it| it.is_coherent);
            let Some(hal::BufferMapping { ptr, .. }) = mapping else {
                vulkan.destroy_buffer(raw);
                return None;
            };
            drop(vulkan);
            ptr.write_bytes(0, size as usize);
            let wanted =
                wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
            Some((self.raw.create_buffer_from_hal::<Vulkan>(raw, &wanted), ptr.as_ptr()))
        }
    }

    #[cfg(not(any(windows, target_os = "linux", target_os = "android")))]
    pub fn host_buffer(&self, _: u64, _: wgpu::BufferUsages) -> Option<(wgpu::Buffer, *mut u8)> {
        None
    }

    /// A buffer that the host fills and the device copies from. wgpu would put it on the card, where a
    /// processor's stores arrive more slowly than the card fetches from the host.
    pub fn upload_stage(&self, size: u64) -> Result<wgpu::Buffer, Reason> {
        let usage = wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC;
        if self.is_denied(size) {
            return Err(Reason::OutOfMemory);
        }
        self.host_buffer(size, usage)
            .map_or_else(|| self.allocate(size, usage), |(buffer, _)| Ok(buffer))
    }

    /// Whether a test wants this allocation to fail.
    fn is_denied(&self, size: u64) -> bool {
        let switch = switch::get();
        let in_use = || self.raw.generate_allocator_report().map_or(0, |r| r.total_allocated_bytes);
        switch.strikes(Fault::Allocation)
            || switch.strikes(Fault::Exhaustion)
            || switch.memory.is_some_and(|limit| in_use() + size > limit)
    }
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("wgpu panicked")
}

/// wgpu spreads a message over several lines, and the profile has one for it.
pub(super) fn one_line(message: &str) -> Arc<str> {
    message.split_whitespace().collect::<Vec<_>>().join(" ").into()
}
