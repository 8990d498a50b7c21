//! Keeps a kernel off an adapter that gets one of its operations wrong.
//!
//! A probe runs when a shader first depends on it, so opening the device costs nothing more. Its
//! outcome is kept in the cache, for this version of the driver.

use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use super::connection::Connection;
use super::gpu::WgpuDevice;
use super::pipeline;
use super::probes::{PAIRS, PROBES, Probe, Range, WORKGROUP_SIZE};
use super::source::{Operation, Source};
use crate::device::cache::{Entry, Kind};
use crate::device::switch::{self, Fault};
use crate::kernel::reason::Reason;

/// Whether each probe passed. A process has one device.
static PASSED: [OnceLock<bool>; PROBES.len()] = [const { OnceLock::new() }; PROBES.len()];

/// What an adapter does with the subnormals of a shader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subnormals {
    Kept,
    Flushed,
}

/// Takes the engine's lock if a probe has to run.
pub(super) fn run(gpu: &WgpuDevice, source: &Source<'_>) -> Result<Subnormals, Reason> {
    let (mut operations, mut subnormals) = (source.operations(), Subnormals::Kept);
    operations.retain(|&operation| operation != Operation::Unmarked || gpu.is_trusted());
    for (probe, passed) in PROBES.iter().zip(&PASSED) {
        let applies = !(switch::get().loose && probe.is_of_floats())
            && probe.covers.iter().any(|operation| operations.contains(operation));
        if !applies {
            continue;
        }
        // A probe that could not run, as for lack of memory, says nothing of the adapter.
        let passed = match passed.get() {
            Some(known) => known,
            None => {
                let outcome = recall_or_run(gpu, probe)?;
                passed.get_or_init(|| outcome)
            }
        };
        match (passed, probe.range) {
            (true, _) => {}
            // The watch is added to a parsed shader, which only SPIR-V is made from.
            (false, Range::Subnormal) if gpu.float_controls.is_some() => {
                subnormals = Subnormals::Flushed;
            }
            (false, _) => return Err(Reason::Flaw(probe.subject)),
        }
    }
    Ok(subnormals)
}

fn recall_or_run(gpu: &WgpuDevice, probe: &Probe) -> Result<bool, Reason> {
    let subject = (probe.wgsl(gpu.is_trusted()), probe.operands(), gpu.float_controls);
    let entry =
        Entry::new(gpu.properties.info, Kind::Probe, subject).filter(|_| !switch::get().probe);
    if let Some(&[passed]) = entry.as_ref().and_then(Entry::read).as_deref() {
        return Ok(passed == 1);
    }
    let passed = run_probe(gpu, probe)?;
    entry.inspect(|entry| entry.write(&[passed.into()]));
    Ok(passed)
}

fn run_probe(gpu: &WgpuDevice, probe: &Probe) -> Result<bool, Reason> {
    let wgsl = probe.wgsl(gpu.is_trusted());
    let source = Source::parse(&wgsl)?;
    pipeline::translate_if_asked(&source);
    let storage = |read_only| wgpu::BufferBindingType::Storage { read_only };
    let bindings = [storage(true), storage(false)];
    let (pipeline, layout, _) =
        gpu.builder().build("gpu-test", &source, WORKGROUP_SIZE, &bindings, 0)?;
    // Polling without the lock could run the callback that another thread's transfer awaits.
    let mut answers = gpu.with_engine(|_| ask(&gpu.device, probe, &pipeline, &layout))?;
    if probe.range == Range::Normal && switch::get().strikes(Fault::Flaw) {
        answers.fill(1);
    }
    Ok(probe.accepts(&answers))
}

fn ask(
    device: &Connection,
    probe: &Probe,
    pipeline: &wgpu::ComputePipeline,
    layout: &wgpu::BindGroupLayout,
) -> Result<Vec<u8>, Reason> {
    let bytes = |bits: u64| bits.to_le_bytes().into_iter().take(probe.operand.size());
    let operands: Vec<u8> = probe.operands().into_iter().flatten().flat_map(bytes).collect();
    let size = (probe.questions.len() * PAIRS * probe.result.size()) as u64;
    let input =
        device.allocate(operands.len() as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST)?;
    let output = device.allocate(size, BufferUsages::STORAGE | BufferUsages::COPY_SRC)?;
    let stage = device.allocate(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
    let entries = [(0, &input), (1, &output)].map(|(binding, buffer)| wgpu::BindGroupEntry {
        binding,
        resource: buffer.as_entire_binding(),
    });
    let descriptor = wgpu::BindGroupDescriptor { label: None, layout, entries: &entries };
    let bind_group = device.raw.create_bind_group(&descriptor);

    let mut encoder = device.raw.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, &bind_group, &[]);
    pass.dispatch_workgroups(PAIRS as u32 / WORKGROUP_SIZE, 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&output, 0, &stage, 0, size);
    device.queue.write_buffer(&input, 0, &operands);
    device.queue.submit([encoder.finish()]);
    read(device, &stage)
}

fn read(device: &Connection, stage: &wgpu::Buffer) -> Result<Vec<u8>, Reason> {
    let outcome = Arc::new(OnceLock::new());
    let sender = Arc::clone(&outcome);
    stage.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.set(result)));
    let polled = device.raw.poll(wgpu::PollType::wait_indefinitely());
    polled.map_err(|error| device.fail(&error.to_string()))?;
    device.await_callback(|| outcome.get().is_some());
    if !matches!(outcome.get(), Some(Ok(()))) {
        return Err(device.fail("a buffer could not be mapped"));
    }
    let view = stage.get_mapped_range(..).map_err(|error| device.fail(&error.to_string()))?;
    Ok(view.to_vec())
}
