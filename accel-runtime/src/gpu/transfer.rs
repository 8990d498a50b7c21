//! Uploads and downloads, through two rings of staging buffers that are kept.
//!
//! While the device moves one chunk, rayon copies another between its staging buffer and the
//! user's array. The rings are all the host memory that a transfer of any size needs.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wgpu::{BufferUsages, MapMode, WriteOnly};

use super::device::Device;
use super::{Engine, queue};
use crate::hold::Array;
use crate::reason::Reason;

const CHUNK: usize = 16 << 20;
const RING: usize = 3;
/// Uploads up to this size ride along with the next batch instead.
const SMALL_UPLOAD: usize = 256 << 10;
/// Waking from a sleep takes tens of microseconds, which matters only after a short wait.
const SPIN: Duration = Duration::from_millis(2);

/// Takes each part of a download, with the part's offset.
pub(crate) type Receiver<'a> = dyn FnMut(usize, &[u8]) + 'a;

pub(super) struct Staging {
    uploads: Ring,
    downloads: Ring,
    /// Uploads go on round the ring, so that one need not wait for the one before.
    next_upload: usize,
}

impl Staging {
    pub fn new(device: &Device) -> Result<Self, Reason> {
        let ring = |usage| Ring { usage, stages: Vec::new() };
        let mut downloads = ring(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        // Results must be able to come back even when memory has run out since.
        downloads.grow(device, 1)?;
        let uploads = ring(BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC);
        Ok(Self { uploads, downloads, next_upload: 0 })
    }
}

struct Ring {
    usage: BufferUsages,
    stages: Vec<Stage>,
}

impl Ring {
    /// Makes do with fewer stages than wanted if memory is short, but not with none.
    fn grow(&mut self, device: &Device, wanted: usize) -> Result<&mut [Stage], Reason> {
        while self.stages.len() < wanted.min(RING) {
            match device.allocate(CHUNK as u64, self.usage) {
                Ok(buffer) => self.stages.push(Stage { buffer, mapping: None }),
                Err(reason) if self.stages.is_empty() => return Err(reason),
                Err(_) => break,
            }
        }
        Ok(&mut self.stages)
    }
}

struct Stage {
    buffer: wgpu::Buffer,
    mapping: Option<Mapping>,
}

/// A request to map a stage once a submission has finished with it.
struct Mapping {
    after: Option<wgpu::SubmissionIndex>,
    outcome: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Stage {
    fn request(&mut self, mode: MapMode, size: u64, after: Option<wgpu::SubmissionIndex>) {
        let outcome = Arc::new(OnceLock::new());
        self.mapping = Some(Mapping { after, outcome: Arc::clone(&outcome) });
        self.buffer.map_async(mode, ..size, move |result| drop(outcome.set(result)));
    }

    fn await_mapping(&mut self, device: &Device) -> Result<(), Reason> {
        let Some(Mapping { after, outcome }) = self.mapping.take() else { return Ok(()) };
        let start = Instant::now();
        while outcome.get().is_none() && !device.is_software && start.elapsed() < SPIN {
            device.raw.poll(wgpu::PollType::Poll).map_err(|e| device.fail(&e.to_string()))?;
        }
        if outcome.get().is_none() {
            queue::wait(device, after, None)?;
        }
        match outcome.get() {
            Some(Ok(())) => device.health(),
            _ => Err(device.fail("a buffer could not be mapped")),
        }
    }
}

fn padded(bytes: usize) -> u64 {
    bytes.next_multiple_of(4) as u64
}

impl Engine {
    /// Returns when `host` has been read, which may be before the device has it all.
    pub(super) fn upload(
        &mut self,
        device: &Device,
        host: &Array,
        to: &wgpu::Buffer,
    ) -> Result<(), Reason> {
        if host.size() <= SMALL_UPLOAD {
            let mut bytes = vec![0; padded(host.size()) as usize];
            host.read(0, WriteOnly::from_mut(&mut bytes[..host.size()]));
            return self.queue.write(device, to, &bytes);
        }
        for offset in (0..host.size()).step_by(CHUNK) {
            let length = CHUNK.min(host.size() - offset);
            let turn = self.staging.next_upload;
            self.staging.next_upload = (turn + 1) % RING;
            let stages = self.staging.uploads.grow(device, turn + 1)?;
            let stage = &mut stages[turn % stages.len()];
            if stage.mapping.is_none() {
                stage.request(MapMode::Write, CHUNK as u64, None);
            }
            stage.await_mapping(device)?;

            let size = padded(length);
            let view = stage.buffer.get_mapped_range_mut(..size);
            let mut view = view.map_err(|error| device.fail(&error.to_string()))?;
            host.read(offset, view.slice(..length));
            view.slice(length..).fill(0);
            drop(view);
            stage.buffer.unmap();

            let copied = self.queue.submit(device, |encoder| {
                encoder.copy_buffer_to_buffer(&stage.buffer, 0, to, offset as u64, size);
            })?;
            stage.request(MapMode::Write, CHUNK as u64, Some(copied));
        }
        Ok(())
    }

    pub(super) fn download(
        &mut self,
        device: &Device,
        from: &wgpu::Buffer,
        total: usize,
        receive: &mut Receiver<'_>,
    ) -> Result<(), Reason> {
        let chunks = total.div_ceil(CHUNK);
        let stages = self.staging.downloads.grow(device, chunks)?;
        let mut requested = 0;
        for index in 0..chunks {
            let length = CHUNK.min(total - index * CHUNK);
            while requested < chunks.min(index + stages.len()) {
                let stage = &mut stages[requested % stages.len()];
                let offset = requested * CHUNK;
                let size = padded(CHUNK.min(total - offset));
                let copied = self.queue.submit(device, |encoder| {
                    encoder.copy_buffer_to_buffer(from, offset as u64, &stage.buffer, 0, size);
                })?;
                stage.request(MapMode::Read, size, Some(copied));
                requested += 1;
            }
            let stage = &mut stages[index % stages.len()];
            stage.await_mapping(device)?;
            self.queue.retire(requested - index - 1);

            let view = stage.buffer.get_mapped_range(..padded(length));
            let view = view.map_err(|error| device.fail(&error.to_string()))?;
            receive(index * CHUNK, &view[..length]);
            drop(view);
            stage.buffer.unmap();
        }
        Ok(())
    }
}
