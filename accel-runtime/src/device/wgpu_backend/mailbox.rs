//! Brings the head of the status buffer to the host with no copy, no mapping and no fence.
//!
//! A last dispatch writes it to a slot of memory that both sides see, and the host spins on that. Words may
//! arrive in any order, so each holds half a word of the head and a bit that says that it has come.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use super::batches::Command;
use super::bindings::{STATUS_HEAD, StatusHead};
use super::connection::Connection;
use super::driver_faults::Workaround;
use super::mapping::SPIN;
use super::pipeline::{Builder, Compiled, Signature};
use super::source::Source;

pub(super) const SLOTS: usize = 128;
const SLOT_WORDS: usize = STATUS_HEAD / 2;
const ARRIVED: u32 = 1 << 16;
const THREADS: u32 = 32;
const PARAMS_SIZE: u64 = 8;

fn wgsl() -> String {
    format!(
        "struct Params {{ start: u32, count: u32 }}
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read_write> slots: array<u32>;
        @group(0) @binding(2) var<storage, read_write> status: array<u32>;
        @compute @workgroup_size({THREADS}) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
            if id.x < params.count {{
                let half = (status[id.x / 2u] >> (id.x % 2u * 16u)) & 0xffffu;
                slots[params.start + id.x] = half | {ARRIVED}u;
            }}
        }}"
    )
}

pub(super) struct Mailbox {
    pipeline: Compiled,
    /// It keeps the memory of `words` alive.
    bind_group: wgpu::BindGroup,
    words: *const AtomicU32,
}

// SAFETY: the pointer stands for a shared slice of atomics.
unsafe impl Send for Mailbox {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mailbox {}

/// Made at the first wait.
#[derive(Default)]
pub(super) struct LazyMailbox(OnceLock<Option<Mailbox>>);

impl LazyMailbox {
    /// `None` where the status must be downloaded.
    pub fn get(&self, builder: &Builder<'_>, status: &wgpu::Buffer) -> Option<&Mailbox> {
        self.0.get_or_init(|| Mailbox::new(builder, status)).as_ref()
    }
}

impl Mailbox {
    fn new(builder: &Builder<'_>, status: &wgpu::Buffer) -> Option<Self> {
        let device = builder.device;
        if device.needs(Workaround::Receipts) || !builder.takes_immediates(PARAMS_SIZE) {
            return None;
        }
        let (slots, first) =
            device.host_buffer(4 * (SLOTS * SLOT_WORDS) as u64, wgpu::BufferUsages::STORAGE)?;
        let signature =
            Signature { params_size: PARAMS_SIZE, is_read_only: vec![false], has_status: true };
        let pipeline =
            builder.compile("mailbox", Source::parse(wgsl()).ok()?, THREADS, signature).ok()?;
        let entries = [(0, &slots), (1, status)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
        let bind_group = device.raw.create_bind_group(&descriptor);
        Some(Self { pipeline, bind_group, words: first.cast() })
    }

    fn slot(&self, slot: usize, reductions: usize) -> &[AtomicU32] {
        // SAFETY: the buffer has so many aligned words, stays mapped, and lives as long as `self`.
        let all = unsafe { std::slice::from_raw_parts(self.words, SLOTS * SLOT_WORDS) };
        &all[slot * SLOT_WORDS..][..StatusHead::size(reductions) / 2]
    }

    /// Empties a slot that no earlier command will still write, and gives the command that fills it.
    pub fn request(&'static self, slot: usize, reductions: usize) -> Command {
        let words = self.slot(slot, reductions);
        words.iter().for_each(|word| word.store(0, Relaxed));
        Command {
            pipeline: &self.pipeline,
            bind_group: self.bind_group.clone(),
            params: vec![(slot * SLOT_WORDS) as u32, words.len() as u32],
            grid: [(words.len() as u32).div_ceil(THREADS), 1],
            subject: None,
        }
    }

    /// What the slot holds, if all of it has come.
    pub fn read(&self, slot: usize, reductions: usize) -> Option<StatusHead> {
        let mut head = StatusHead::CLEAR;
        for (word, half) in self.slot(slot, reductions).iter().zip(head.0.as_chunks_mut().0) {
            let word = Some(word.load(Relaxed)).filter(|word| word & ARRIVED != 0)?;
            *half = (word as u16).to_le_bytes();
        }
        Some(head)
    }

    /// The same, after waiting for as long as is better spent awake.
    pub fn spin(&self, device: &Connection, slot: usize, reductions: usize) -> Option<StatusHead> {
        let start = Instant::now();
        loop {
            let head = self.read(slot, reductions);
            if head.is_some() || device.is_software || start.elapsed() > SPIN {
                return head;
            }
            std::hint::spin_loop();
        }
    }
}
