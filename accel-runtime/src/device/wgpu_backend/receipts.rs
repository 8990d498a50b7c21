//! Finds out that commands did not run, where wgpu would not say so.
//!
//! Metal may abandon a command buffer and go on with the next, which leaves old contents to be read as
//! results. wgpu gives a submission's writes, each of its passes and its copies a command buffer each, so
//! each of those takes one step of a count that cannot catch up after a miss:
//!
//! | Commands | Step |
//! |---|---|
//! | writes | The host sets `ticket` to one more than the count so far. |
//! | each pass | Its last dispatch adds one to `count`, if `ticket` follows `receipt`. |
//! | copies | `count` is copied to `receipt`, and to a buffer that the host reads before it believes a download. |

use wgpu::{BufferUsages, MapMode};

use super::connection::Connection;
use super::driver_faults::Workaround;
use super::mapping::Stage;
use crate::kernel::reason::Reason;

const WGSL: &str = "
    struct Stubs { ticket: u32, receipt: u32 }
    @group(0) @binding(0) var<storage, read> stubs: Stubs;
    @group(0) @binding(1) var<storage, read_write> count: u32;

    @compute @workgroup_size(1)
    fn main() {
        if stubs.ticket == stubs.receipt + 1u { count += 1u; }
    }";
const WORD: u64 = 4;

pub(super) struct Receipts {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    stubs: wgpu::Buffer,
    count: wgpu::Buffer,
    shown: Stage,
    /// The passes that have been encoded, wrapping.
    passes: u32,
}

impl Receipts {
    pub fn if_needed(device: &Connection) -> Result<Option<Self>, Reason> {
        device.needs(Workaround::Receipts).then(|| Self::new(device)).transpose()
    }

    fn new(device: &Connection) -> Result<Self, Reason> {
        let stubs = device.allocate(2 * WORD, BufferUsages::STORAGE | BufferUsages::COPY_DST)?;
        let count = device.allocate(WORD, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
        let shown = device.allocate(WORD, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        let built = device.attempt(|device| {
            let source = wgpu::ShaderSource::Wgsl(WGSL.into());
            let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some("receipt"),
                layout: None,
                module: &device
                    .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
                entry_point: None,
                compilation_options: Default::default(),
                cache: None,
            });
            let entries = [(0, &stubs), (1, &count)].map(|(binding, buffer)| {
                wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() }
            });
            let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
                label: None,
                layout: &pipeline.get_bind_group_layout(0),
                entries: &entries,
            });
            (pipeline, bind_group)
        });
        let (pipeline, bind_group) = built.map_err(Reason::DeviceFailed)?;
        Ok(Self { pipeline, bind_group, stubs, count, shown: Stage::new(shown), passes: 0 })
    }

    /// After a submission's other writes. It must have a pass.
    pub fn after_writes(&self, queue: &wgpu::Queue) {
        queue.write_buffer(&self.stubs, 0, &self.passes.wrapping_add(1).to_le_bytes());
    }

    pub fn after_dispatches(&mut self, pass: &mut wgpu::ComputePass<'_>) {
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bind_group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
        self.passes = self.passes.wrapping_add(1);
    }

    pub fn after_copies(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.copy_buffer_to_buffer(&self.count, 0, &self.stubs, WORD, WORD);
        encoder.copy_buffer_to_buffer(&self.count, 0, &self.shown.buffer, 0, WORD);
    }

    /// Waits for all submissions, and fails the device unless all of each has run.
    pub fn confirm(&mut self, device: &Connection) -> Result<(), Reason> {
        self.shown.request(MapMode::Read, WORD, None);
        self.shown.await_mapping(device)?;
        let view = self.shown.buffer.get_mapped_range(..);
        let is_complete = view.is_ok_and(|count| *count == self.passes.to_le_bytes());
        self.shown.buffer.unmap();
        if is_complete { Ok(()) } else { Err(device.fail("it abandoned a command buffer")) }
    }
}
