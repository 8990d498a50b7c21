//! The `Queue` trait on a device whose engine is locked.

use std::ops::Range;
use std::time::Instant;

use super::batches::Command;
use super::bindings::{Phase, StatusHead};
use super::copier::Transfer;
use super::driver_faults::Workaround;
use super::gpu::WgpuDevice;
use super::mapping::wait;
use super::pool;
use super::specialised::{Choice, Family};
use super::time_loops::Launch;
use super::transfer::Engine;
use crate::device::interface::{Buffer, Dispatch, Gpu, Queue, Receiver, Sender, binding_size};
use crate::kernel::reason::Reason;
use crate::observer;
use crate::support::{lock, settings};

/// A fill copies a pattern of this size over and over.
const PATTERN: u64 = 4 << 20;
const SEED: usize = 256;

pub(super) struct Locked<'a> {
    pub gpu: &'static WgpuDevice,
    /// The same device, as its buffers refer to it.
    pub handle: Gpu,
    pub engine: &'a mut Engine,
}

/// A buffer that goes back to the pool when dropped.
struct Lease {
    gpu: &'static WgpuDevice,
    buffer: wgpu::Buffer,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let was_last = lock(&self.gpu.pool).give_back(self.buffer.clone());
        if was_last {
            // What a time loop remembers would keep the buffers from being freed.
            if let Ok(mut engine) = self.gpu.engine.try_lock() {
                _ = self.gpu.device.guard(|| self.gpu.settle(&mut engine));
            }
            // The process may exit next, and some drivers tear down what running work needs
            // before our own exit handler gets to wait for it.
            self.gpu.try_finish(None);
        }
    }
}

fn raw(buffer: &Buffer) -> &wgpu::Buffer {
    &buffer.raw.downcast_ref::<Lease>().expect("accel: bug: a buffer of another device").buffer
}

/// The first so many bytes, for the application.
pub(crate) fn slice(buffer: &Buffer, bytes: usize) -> wgpu::BufferSlice<'_> {
    raw(buffer).slice(..bytes as u64)
}

impl Locked<'_> {
    fn submit(&mut self, then: impl FnOnce(&mut wgpu::CommandEncoder)) -> Result<(), Reason> {
        self.gpu.settle(self.engine)?;
        self.engine.queue.submit(&self.gpu.device, then).map(drop)
    }

    /// As it is after all that has been queued.
    fn status_head(&mut self, reductions: usize) -> Result<StatusHead, Reason> {
        let gpu @ WgpuDevice { device, status, .. } = self.gpu;
        if let Some(head) = lock(&gpu.time_loops).status_head(&mut gpu.context(self.engine))? {
            return Ok(head);
        }
        let queue = &mut self.engine.queue;
        if let Some(mailbox) = gpu.mailbox.get(&gpu.builder(), status) {
            mailbox.request(device, queue, 0, reductions)?;
            let submitted = queue.submit(device, |_| {})?;
            let mut head = mailbox.spin(device, 0, reductions);
            if head.is_none() {
                wait(device, Some(submitted), None)?;
                head = mailbox.read(0, reductions);
            }
            if let Some(head) = head {
                // The last submission may not have ended yet.
                queue.retire(1);
                return Ok(head);
            }
        }
        let mut head = StatusHead::CLEAR;
        self.engine.download(device, status, 0..head.0.len(), &mut |_, bytes| {
            head.0.copy_from_slice(bytes)
        })?;
        Ok(head)
    }
}

impl Queue for Locked<'_> {
    fn allocate(&mut self, bytes: usize) -> Result<Buffer, Reason> {
        let (gpu, size) = (self.gpu, binding_size(bytes));
        let capacity = pool::capacity(size).min(gpu.device.limits.max_buffer_size & !3);
        let room = lock(&gpu.pool).room().checked_sub(capacity).ok_or(Reason::OutOfMemory)?;
        let allocate = || {
            lock(&gpu.pool).trim(room);
            gpu.device.allocate(capacity, pool::usage(&gpu.device))
        };
        let pooled = lock(&gpu.pool).take(capacity);
        let buffer = pooled.map_or_else(allocate, Ok).or_else(|_| {
            // Memory comes back only when the work that used it has finished.
            self.submit(|_| {})?;
            lock(&gpu.pool).trim(0);
            self.engine.queue.wait_for_all(&gpu.device, None)?;
            allocate()
        })?;
        lock(&gpu.pool).note_lease(capacity);
        Ok(Buffer { gpu: self.handle, size: size as usize, raw: Box::new(Lease { gpu, buffer }) })
    }

    fn write(&mut self, to: &Buffer, bytes: Range<usize>, send: &Sender<'_>) -> Result<(), Reason> {
        self.gpu.settle(self.engine)?;
        self.engine.upload(&self.gpu.device, raw(to), bytes, send)
    }

    fn read(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        receive: &mut Receiver<'_>,
    ) -> Result<(), Reason> {
        self.gpu.settle(self.engine)?;
        self.engine.download(&self.gpu.device, raw(from), bytes, receive)
    }

    fn copy(
        &mut self,
        from: &Buffer,
        bytes: Range<usize>,
        to: &Buffer,
        at: usize,
    ) -> Result<(), Reason> {
        let (offset, size) = (bytes.start as u64, bytes.len() as u64);
        self.gpu.settle(self.engine)?;
        let transfer = Transfer { from: raw(from), offset, to: raw(to), at: at as u64, size };
        self.gpu.context(self.engine).transfer([transfer].into_iter())
    }

    fn fill(&mut self, buffer: &Buffer, scalar: &[u8]) -> Result<(), Reason> {
        let (size, buffer) = (buffer.size as u64, raw(buffer));
        if scalar.iter().all(|&byte| byte == 0) {
            return self.submit(|encoder| encoder.clear_buffer(buffer, 0, Some(size)));
        }
        self.gpu.settle(self.engine)?;
        let length = size.next_power_of_two().clamp(SEED as u64, PATTERN);
        let pattern = self.allocate(length as usize)?;
        let pattern = raw(&pattern);
        self.engine.queue.write(
            &self.gpu.device,
            pattern,
            0,
            &scalar.repeat(SEED / scalar.len()),
        )?;
        self.submit(|encoder| {
            // A buffer cannot be copied to itself, so the pattern doubles by way of this one.
            for have in (SEED.ilog2()..length.ilog2()).map(|power| 1 << power) {
                encoder.copy_buffer_to_buffer(pattern, 0, buffer, 0, have);
                encoder.copy_buffer_to_buffer(buffer, 0, pattern, have, have);
            }
            for at in (0..size).step_by(length as usize) {
                encoder.copy_buffer_to_buffer(pattern, 0, buffer, at, length.min(size - at));
            }
        })
    }

    fn dispatch(&mut self, dispatch: &Dispatch<'_>) -> Result<(), Reason> {
        let (WgpuDevice { device, status, pool, .. }, queue) = (self.gpu, &mut self.engine.queue);
        let family: &Family =
            dispatch.pipeline.raw.downcast_ref().expect("accel: bug: a pipeline of another device");
        let buffers =
            dispatch.bindings.iter().map(|binding| &*binding.buffer).chain(dispatch.partials);
        let arrays: Vec<_> =
            buffers.map(|buffer| (raw(buffer).clone(), buffer.size as u64)).collect();
        let bind_group =
            lock(pool).bind_group(device, &family.general, [&queue.params_buffer, status], &arrays);
        let is_timed = settings::keeps_timeline() && !dispatch.is_sample;
        let subject = is_timed.then(|| observer::get().launching()).flatten();
        let phases = Phase::all(dispatch, device.needs(Workaround::Canary))?;
        let Choice { pipelines, trial } =
            family.choose(self.gpu, dispatch, &phases).unwrap_or_default();
        let commands = phases.into_iter().enumerate().map(|(at, Phase { params, grid })| Command {
            pipeline: pipelines.get(at).unwrap_or(&family.general),
            bind_group: bind_group.clone(),
            params,
            grid,
            subject,
        });
        let launch = Launch { kernel: dispatch.job.kernel, commands: commands.collect(), arrays };
        let Some(trial) = trial else {
            return lock(&self.gpu.time_loops).launch(
                &mut self.gpu.context(self.engine),
                dispatch,
                launch,
            );
        };
        self.round_trip()?;
        let start = Instant::now();
        self.gpu.context(self.engine).push(launch.commands)?;
        self.round_trip()?;
        family.note_trial(trial, start.elapsed());
        Ok(())
    }

    fn submit_if_due(&mut self, work: f32) -> Result<(), Reason> {
        self.engine.queue.submit_if_due(&self.gpu.device, work)
    }

    fn await_totals(&mut self, reductions: usize) -> Result<Option<Vec<u64>>, Reason> {
        let WgpuDevice { device, status, .. } = self.gpu;
        let outcome = self.status_head(reductions)?.outcome(reductions);
        if !matches!(outcome, Ok(Some(_))) {
            self.gpu.settle(self.engine)?;
            self.engine.queue.write(device, status, 0, &StatusHead::CLEAR.0)?;
        }
        outcome
    }

    fn round_trip(&mut self) -> Result<(), Reason> {
        self.gpu.settle(self.engine)?;
        self.engine.round_trip(&self.gpu.device, &self.gpu.status)
    }
}
