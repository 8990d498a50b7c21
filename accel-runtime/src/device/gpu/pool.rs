//! Device buffers that are kept for reuse, and the bind groups made from them.
//!
//! A buffer may be reused while queued work still refers to it, because the queue runs in order.
//! It keeps its old contents, so its new user uploads to it or overwrites it before any download.

use std::collections::{HashMap, VecDeque};
use std::num::NonZero;

use wgpu::BufferUsages;

use super::pipeline::Pipeline;
use super::{DeviceKind, Engine, Gpu, interface};
use crate::kernel::reason::Reason;
use crate::support::{lock, settings};

pub(super) const COPIES: BufferUsages = BufferUsages::COPY_SRC.union(BufferUsages::COPY_DST);

const IDLE_DEVICE_MEMORY: u64 = 4 << 30;
/// Where the device's memory is the host's.
const IDLE_SHARED_MEMORY: u64 = 64 << 20;
const IDLE_BUFFERS: usize = 64;
const BIND_GROUPS: usize = 256;

/// A pipeline and the arrays that are bound to it, with their sizes.
type Bindings = (wgpu::ComputePipeline, Vec<(wgpu::Buffer, u64)>);

pub(super) struct Pool {
    /// Oldest first.
    idle: VecDeque<wgpu::Buffer>,
    idle_size: u64,
    idle_limit: u64,
    leases: usize,
    leased_size: u64,
    bind_groups: HashMap<Bindings, wgpu::BindGroup>,
}

impl Pool {
    pub fn new(kind: DeviceKind) -> Self {
        let discrete = kind == DeviceKind::Discrete;
        Self {
            idle: VecDeque::new(),
            idle_size: 0,
            idle_limit: if discrete { IDLE_DEVICE_MEMORY } else { IDLE_SHARED_MEMORY },
            leases: 0,
            leased_size: 0,
            bind_groups: HashMap::new(),
        }
    }

    fn take(&mut self, capacity: u64) -> Option<wgpu::Buffer> {
        let index = self.idle.iter().rposition(|buffer| buffer.size() == capacity)?;
        self.idle_size -= capacity;
        self.idle.remove(index)
    }

    fn put(&mut self, buffer: wgpu::Buffer) {
        self.idle_size += buffer.size();
        self.idle.push_back(buffer);
        self.trim(self.idle_limit);
    }

    fn trim(&mut self, limit: u64) {
        while (self.idle_size > limit || self.idle.len() > IDLE_BUFFERS)
            && let Some(oldest) = self.idle.pop_front()
        {
            self.idle_size -= oldest.size();
            // A bind group would keep it alive.
            self.bind_groups.retain(|(_, arrays), _| arrays.iter().all(|(b, _)| *b != oldest));
        }
    }
}

/// Rounds up by at most an eighth, so that arrays of similar sizes share buffers.
fn capacity(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 16).max(256))
}

/// A buffer that goes back to the pool when dropped.
pub(crate) struct Lease {
    pub(super) gpu: &'static Gpu,
    pub(super) buffer: wgpu::Buffer,
    /// The bytes in use.
    pub(super) size: u64,
}

impl Lease {
    pub fn slice(&self, bytes: usize) -> wgpu::BufferSlice<'_> {
        self.buffer.slice(..bytes as u64)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut pool = lock(&self.gpu.pool);
        pool.put(self.buffer.clone());
        pool.leases -= 1;
        pool.leased_size -= self.buffer.size();
        let was_last = pool.leases == 0;
        drop(pool);
        if was_last {
            // The process may exit next, and some drivers tear down what running work needs
            // before our own exit handler gets to wait for it.
            self.gpu.try_finish(None);
        }
    }
}

impl Gpu {
    /// The most bytes that one array may have.
    pub(crate) fn largest_binding(&self) -> u64 {
        let limits = &self.device.limits;
        limits
            .max_storage_buffer_binding_size
            .min(limits.max_buffer_size)
            .min(interface::INDEX_LIMIT - 4)
    }

    /// What `ACCEL_DEVICE_MEMORY` still allows.
    pub(super) fn room(&self) -> u64 {
        settings::get()
            .device_memory
            .map_or(u64::MAX, |cap| cap.saturating_sub(lock(&self.pool).leased_size))
    }

    pub(crate) fn lease(&'static self, bytes: usize) -> Result<Lease, Reason> {
        self.with_engine(|engine| self.lease_with(engine, bytes))
    }

    pub(super) fn lease_with(
        &'static self,
        engine: &mut Engine,
        bytes: usize,
    ) -> Result<Lease, Reason> {
        let size = interface::binding_size(bytes);
        let capacity = capacity(size).min(self.device.limits.max_buffer_size & !3);
        let room = self.room().checked_sub(capacity).ok_or(Reason::OutOfMemory)?;
        let extra = if self.device.is_unified() {
            BufferUsages::MAP_READ | BufferUsages::MAP_WRITE
        } else if self.device.is_adopted {
            BufferUsages::VERTEX | BufferUsages::INDEX
        } else {
            BufferUsages::empty()
        };
        let allocate = || {
            lock(&self.pool).trim(room);
            self.device.allocate(capacity, BufferUsages::STORAGE | COPIES | extra)
        };
        let pooled = lock(&self.pool).take(capacity);
        let buffer = pooled.map_or_else(allocate, Ok).or_else(|_| {
            // Memory comes back only when the work that used it has finished.
            lock(&self.pool).trim(0);
            engine.queue.submit(&self.device, |_| {})?;
            engine.queue.wait_for_all(&self.device, None)?;
            allocate()
        })?;
        let mut pool = lock(&self.pool);
        (pool.leases, pool.leased_size) = (pool.leases + 1, pool.leased_size + capacity);
        Ok(Lease { gpu: self, buffer, size })
    }

    pub(super) fn bind_group<'a>(
        &self,
        pipeline: &Pipeline,
        params: &wgpu::Buffer,
        arrays: impl Iterator<Item = &'a Lease>,
    ) -> wgpu::BindGroup {
        let arrays = arrays.map(|lease| (lease.buffer.clone(), lease.size)).collect();
        let mut pool = lock(&self.pool);
        if pool.bind_groups.len() >= BIND_GROUPS {
            pool.bind_groups.clear();
        }
        let create = |(_, arrays): &Bindings| {
            let arrays = arrays.iter().map(|(buffer, size)| (buffer, *size));
            let status = pipeline.has_status.then(|| (&self.status, self.status.size()));
            let buffers = [(params, pipeline.params_size)].into_iter().chain(arrays).chain(status);
            let entry = |((buffer, size), binding)| {
                let range = wgpu::BufferBinding { buffer, offset: 0, size: NonZero::new(size) };
                wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
            };
            self.device.raw.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.layout,
                entries: &buffers.zip(0..).map(entry).collect::<Vec<_>>(),
            })
        };
        pool.bind_groups.entry((pipeline.raw.clone(), arrays)).or_insert_with_key(create).clone()
    }
}
