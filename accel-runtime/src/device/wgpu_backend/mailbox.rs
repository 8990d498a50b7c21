//! Brings the head of the status buffer to the host with no copy, no mapping and no fence.
//!
//! A reduction's last workgroup, or else one more dispatch, writes it to a slot of memory that both sides see,
//! and the host spins on that. Words may arrive in any order, so each holds half a word of the head and a bit that says that it has come.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Instant;

use super::batches::{Batches, Command};
use super::bindings::{SLOT, STATUS_HEAD, StatusHead};
use super::connection::Connection;
use super::driver_faults::Workaround;
use super::mapping::SPIN;
use super::pipeline::{Builder, Compiled, Signature};
use super::source::Source;
use crate::kernel::reason::Reason;

pub(super) const SLOTS: usize = 128;
const SLOT_WORDS: usize = STATUS_HEAD / 2;
const ARRIVED: u32 = 1 << 16;
const THREADS: u32 = 32;
const PARAMS_SIZE: u64 = 8;

/// Writes word `at` of the slot, which the parameters count from 1.
fn send(at: &str, count: &str) -> String {
    format!(
        "if {at} < {count} {{
            let half = (status[{at} / 2u] >> ({at} % 2u * 16u)) & 0xffffu;
            slots[(params.slot - 1u) * {SLOT_WORDS}u + {at}] = half | {ARRIVED}u;
        }}"
    )
}

fn wgsl() -> String {
    format!(
        "struct Params {{ slot: u32, count: u32 }}
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read_write> slots: array<u32>;
        @group(0) @binding(2) var<storage, read_write> status: array<u32>;
        @compute @workgroup_size({THREADS}) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{ {} }}",
        send("id.x", "params.count")
    )
}

/// The `deliver` of a shader with so many reductions and threads, which has the slots at this binding.
pub(super) fn delivery(reductions: usize, threads: u32, binding: usize) -> String {
    let count = StatusHead::size(reductions) as u32 / 2;
    let rounds = (0..count).step_by(threads as usize);
    let sends: String =
        rounds.map(|first| send(&format!("(lane + {first}u)"), &format!("{count}u"))).collect();
    format!(
        "@group(0) @binding({binding}) var<storage, read_write> slots: array<u32>;
        fn deliver(lane: u32) {{ if params.slot != 0u {{ storageBarrier(); {sends} }} }}\n"
    )
}

pub(super) struct Mailbox {
    pipeline: Compiled,
    bind_group: wgpu::BindGroup,
    /// It keeps the memory of `words` alive.
    pub slots: wgpu::Buffer,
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
        let signature = Signature {
            params_size: PARAMS_SIZE,
            is_read_only: vec![false],
            has_status: true,
            mailbox: None,
        };
        let (pipeline, _) =
            builder.compile("mailbox", Source::parse(wgsl()).ok()?, THREADS, signature).ok()?;
        let entries = [(0, &slots), (1, status)].map(|(binding, buffer)| wgpu::BindGroupEntry {
            binding,
            resource: buffer.as_entire_binding(),
        });
        let descriptor =
            wgpu::BindGroupDescriptor { label: None, layout: &pipeline.layout, entries: &entries };
        let bind_group = device.raw.create_bind_group(&descriptor);
        Some(Self { pipeline, bind_group, slots, words: first.cast() })
    }

    fn slot(&self, slot: usize, reductions: usize) -> &[AtomicU32] {
        // SAFETY: the buffer has so many aligned words, stays mapped, and lives as long as `self`.
        let all = unsafe { std::slice::from_raw_parts(self.words, SLOTS * SLOT_WORDS) };
        &all[slot * SLOT_WORDS..][..StatusHead::size(reductions) / 2]
    }

    /// Empties a slot that no earlier command will still write, and has it filled after all that is queued.
    pub fn request(
        &'static self,
        device: &Connection,
        queue: &mut Batches,
        slot: usize,
        reductions: usize,
    ) -> Result<(), Reason> {
        let (words, number) = (self.slot(slot, reductions), slot as u32 + 1);
        words.iter().for_each(|word| word.store(0, Relaxed));
        if let Some(last) = queue.last().filter(|last| last.pipeline.mailbox.is_some()) {
            last.params[SLOT] = number;
            return Ok(());
        }
        let command = Command {
            pipeline: &self.pipeline,
            bind_group: self.bind_group.clone(),
            params: vec![number, words.len() as u32],
            grid: [(words.len() as u32).div_ceil(THREADS), 1],
            subject: None,
        };
        queue.push(device, command)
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
