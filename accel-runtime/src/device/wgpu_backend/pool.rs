//! Connection buffers that are kept for reuse, and the bind groups made from them.
//!
//! A buffer may be reused while queued work still refers to it, because the queue runs in order.
//! It keeps its old contents, so its new user uploads to it or overwrites it before any download.

use std::collections::VecDeque;
use std::num::NonZero;

use wgpu::BufferUsages;

use super::connection::Connection;
use super::hashing::{QuickMap, hash};
use super::pipeline::Compiled;
use crate::device::info::DeviceKind;
use crate::support::settings;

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
    /// By hash, so that a look-up copies no handles.
    bind_groups: QuickMap<u64, (Bindings, wgpu::BindGroup)>,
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
            bind_groups: QuickMap::default(),
        }
    }

    /// What `ACCEL_DEVICE_MEMORY` still allows.
    pub fn room(&self) -> u64 {
        settings::get().device_memory.map_or(u64::MAX, |cap| cap.saturating_sub(self.leased_size))
    }

    pub fn note_lease(&mut self, capacity: u64) {
        (self.leases, self.leased_size) = (self.leases + 1, self.leased_size + capacity);
    }

    pub fn bind_group(
        &mut self,
        device: &Connection,
        pipeline: &Compiled,
        [params, status]: [&wgpu::Buffer; 2],
        arrays: &[(wgpu::Buffer, u64)],
    ) -> wgpu::BindGroup {
        let key = hash((&pipeline.raw, arrays));
        if let Some(((raw, bound), known)) = self.bind_groups.get(&key)
            && (raw, &**bound) == (&pipeline.raw, arrays)
        {
            return known.clone();
        }
        if self.bind_groups.len() >= BIND_GROUPS {
            self.bind_groups.clear();
        }
        let own = pipeline.has_status.then_some(status).into_iter().chain(&pipeline.mailbox);
        let buffers =
            (!pipeline.has_immediates).then_some((params, pipeline.params_size)).into_iter();
        let buffers = buffers.chain(arrays.iter().map(|(buffer, size)| (buffer, *size)));
        let entry = |((buffer, size), binding)| {
            let range = wgpu::BufferBinding { buffer, offset: 0, size: NonZero::new(size) };
            wgpu::BindGroupEntry { binding, resource: wgpu::BindingResource::Buffer(range) }
        };
        let entries = buffers.chain(own.map(|buffer| (buffer, buffer.size()))).zip(0..).map(entry);
        let new = device.raw.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.layout,
            entries: &entries.collect::<Vec<_>>(),
        });
        self.bind_groups.insert(key, ((pipeline.raw.clone(), arrays.to_vec()), new.clone()));
        new
    }

    pub fn take(&mut self, capacity: u64) -> Option<wgpu::Buffer> {
        self.take_unless(capacity, |_| false)
    }

    pub fn take_unless(
        &mut self,
        capacity: u64,
        is_busy: impl Fn(&wgpu::Buffer) -> bool,
    ) -> Option<wgpu::Buffer> {
        let index = self.idle.iter().rposition(|it| it.size() == capacity && !is_busy(it))?;
        self.idle_size -= capacity;
        self.idle.remove(index)
    }

    pub fn put(&mut self, buffer: wgpu::Buffer) {
        self.idle_size += buffer.size();
        self.idle.push_back(buffer);
        self.trim(self.idle_limit);
    }

    /// Ends a lease, and says whether it was the last.
    pub fn give_back(&mut self, buffer: wgpu::Buffer) -> bool {
        (self.leases, self.leased_size) = (self.leases - 1, self.leased_size - buffer.size());
        self.put(buffer);
        self.leases == 0
    }

    pub fn trim(&mut self, limit: u64) {
        while (self.idle_size > limit || self.idle.len() > IDLE_BUFFERS)
            && let Some(oldest) = self.idle.pop_front()
        {
            self.idle_size -= oldest.size();
            // A bind group would keep it alive.
            self.bind_groups.retain(|_, ((_, arrays), _)| arrays.iter().all(|(b, _)| *b != oldest));
        }
    }
}

/// That of every buffer in the pool.
pub(super) fn usage(device: &Connection) -> BufferUsages {
    let extra = if device.is_unified() {
        BufferUsages::MAP_READ | BufferUsages::MAP_WRITE
    } else if device.is_adopted {
        BufferUsages::VERTEX | BufferUsages::INDEX
    } else {
        BufferUsages::empty()
    };
    BufferUsages::STORAGE | COPIES | extra
}

/// Rounds up by at most an eighth, so that arrays of similar sizes share buffers.
pub(super) fn capacity(size: u64) -> u64 {
    size.next_multiple_of((size.next_power_of_two() / 16).max(256))
}
