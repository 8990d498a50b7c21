//! Uploads and downloads, through two rings of staging buffers that are kept.
//!
//! While the device moves one chunk, rayon copies another between its staging buffer and the
//! user's array. The rings are all the host memory that a transfer of any size needs. Where
//! the host and the device share their memory, a large transfer maps the buffer itself instead.

use std::ops::Range;
use std::time::Instant;

use wgpu::{BufferUsages, MapMode};

use super::batches::Batches;
use super::connection::Connection;
use super::mapping::Stage;
use crate::device::bus::{DOWNLOADS, UPLOADS};
use crate::device::interface::{Receiver, Sender};
use crate::kernel::reason::Reason;
use crate::memory::write_only::WriteOnly;

const CHUNK: usize = 16 << 20;
const RING: usize = 3;
/// Uploads up to this size ride along with the next batch instead.
const SMALL_UPLOAD: usize = 256 << 10;

pub(super) struct Engine {
    pub queue: Batches,
    staging: Staging,
}

struct Staging {
    uploads: Ring,
    downloads: Ring,
    /// Uploads go on round the ring, so that one need not wait for the one before.
    next_upload: usize,
}

impl Staging {
    pub fn new(device: &Connection) -> Result<Self, Reason> {
        let ring = |allocate| Ring { allocate, stages: Vec::new() };
        let mut downloads = ring(|device, size| {
            device.allocate(size, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
        });
        // Results must be able to come back even when memory has run out since.
        downloads.grow(device, 1)?;
        let uploads = ring(Connection::upload_stage);
        Ok(Self { uploads, downloads, next_upload: 0 })
    }
}

struct Ring {
    allocate: fn(&Connection, u64) -> Result<wgpu::Buffer, Reason>,
    stages: Vec<Stage>,
}

impl Ring {
    /// Makes do with fewer stages than wanted if memory is short, but not with none.
    fn grow(&mut self, device: &Connection, wanted: usize) -> Result<&mut [Stage], Reason> {
        while self.stages.len() < wanted.min(RING) {
            match (self.allocate)(device, CHUNK as u64) {
                Ok(buffer) => self.stages.push(Stage::new(buffer)),
                Err(reason) if self.stages.is_empty() => return Err(reason),
                Err(_) => break,
            }
        }
        Ok(&mut self.stages)
    }
}

impl Engine {
    pub fn new(device: &Connection) -> Result<Self, Reason> {
        Ok(Self { queue: Batches::new(device)?, staging: Staging::new(device)? })
    }

    /// Maps a buffer itself, once the queued work is done with it.
    fn map(
        &mut self,
        device: &Connection,
        buffer: &wgpu::Buffer,
        mode: MapMode,
    ) -> Result<(), Reason> {
        let (done, mut stage) = (self.queue.submit(device, |_| {})?, Stage::new(buffer.clone()));
        stage.request(mode, buffer.size(), Some(done));
        stage.await_mapping(device)
    }

    /// Sends whole words. Returns when the host's have been read, which may be before the device has them all.
    pub(super) fn upload(
        &mut self,
        device: &Connection,
        to: &wgpu::Buffer,
        bytes: Range<usize>,
        send: &Sender<'_>,
    ) -> Result<(), Reason> {
        let failed = |error: &dyn ToString| device.fail(&error.to_string());

        if bytes.len() <= SMALL_UPLOAD {
            let mut copy = vec![0; bytes.len()];
            send(bytes.start, WriteOnly::from_mut(&mut copy));
            return self.queue.write(device, to, bytes.start, &copy);
        }
        let start = Instant::now();
        if to.usage().contains(BufferUsages::MAP_WRITE) {
            self.map(device, to, MapMode::Write)?;
            send(
                bytes.start,
                mapped(
                    to.get_mapped_range_mut(..)
                        .map_err(|error| failed(&error))?
                        .slice(bytes.clone()),
                ),
            );
            to.unmap();
        } else {
            for offset in bytes.clone().step_by(CHUNK) {
                let size = CHUNK.min(bytes.end - offset) as u64;
                let turn = self.staging.next_upload;
                self.staging.next_upload = (turn + 1) % RING;
                let stages = self.staging.uploads.grow(device, turn + 1)?;
                let stage = &mut stages[turn % stages.len()];
                if !stage.is_requested() {
                    stage.request(MapMode::Write, CHUNK as u64, None);
                }
                stage.await_mapping(device)?;
                send(
                    offset,
                    mapped(
                        stage
                            .buffer
                            .get_mapped_range_mut(..size)
                            .map_err(|error| failed(&error))?
                            .slice(..),
                    ),
                );
                stage.buffer.unmap();
                let copied = self.queue.submit(device, |encoder| {
                    encoder.copy_buffer_to_buffer(&stage.buffer, 0, to, offset as u64, size)
                })?;
                stage.request(MapMode::Write, CHUNK as u64, Some(copied));
            }
        }
        UPLOADS.note(bytes.len(), start.elapsed());
        Ok(())
    }

    /// Waits for all that has been queued, and for a word of `any` to come back.
    pub(super) fn round_trip(
        &mut self,
        device: &Connection,
        any: &wgpu::Buffer,
    ) -> Result<(), Reason> {
        self.download(device, any, 0..4, &mut |_, _| {})
    }

    pub(super) fn download(
        &mut self,
        device: &Connection,
        from: &wgpu::Buffer,
        bytes: Range<usize>,
        receive: &mut Receiver<'_>,
    ) -> Result<(), Reason> {
        let (start, failed) =
            (Instant::now(), |error: &dyn ToString| device.fail(&error.to_string()));
        if bytes.len() > SMALL_UPLOAD && from.usage().contains(BufferUsages::MAP_READ) {
            self.map(device, from, MapMode::Read)?;
            self.queue.confirm(device)?;
            receive(
                bytes.start,
                &from.get_mapped_range(..).map_err(|error| failed(&error))?[bytes.clone()],
            );
            from.unmap();
        } else {
            let words = bytes.start / 4 * 4..bytes.end.next_multiple_of(4);
            let chunk = |index: usize| {
                words.start + index * CHUNK..words.end.min(words.start + (index + 1) * CHUNK)
            };
            let (chunks, mut requested) = (words.len().div_ceil(CHUNK), 0);
            let stages = self.staging.downloads.grow(device, chunks)?;
            for index in 0..chunks {
                while requested < chunks.min(index + stages.len()) {
                    let (stage, part) = (&mut stages[requested % stages.len()], chunk(requested));
                    let copied = self.queue.submit(device, |encoder| {
                        encoder.copy_buffer_to_buffer(
                            from,
                            part.start as u64,
                            &stage.buffer,
                            0,
                            part.len() as u64,
                        )
                    })?;
                    stage.request(MapMode::Read, part.len() as u64, Some(copied));
                    requested += 1;
                }
                let (stage, part) = (&mut stages[index % stages.len()], chunk(index));
                stage.await_mapping(device)?;
                self.queue.confirm(device)?;
                self.queue.retire(requested - index - 1);
                let view = stage
                    .buffer
                    .get_mapped_range(..part.len() as u64)
                    .map_err(|error| failed(&error))?;
                let first = part.start.max(bytes.start);
                receive(first, &view[first - part.start..part.end.min(bytes.end) - part.start]);
                drop(view);
                stage.buffer.unmap();
            }
        }
        DOWNLOADS.note(bytes.len(), start.elapsed());
        Ok(())
    }
}

fn mapped(mut bytes: wgpu::WriteOnly<'_, [u8]>) -> WriteOnly<'_> {
    // SAFETY: wgpu's type stands for the same borrow, and is given up.
    unsafe { WriteOnly::new(bytes.as_raw_ptr()) }
}
