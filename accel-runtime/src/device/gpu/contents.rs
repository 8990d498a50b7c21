//! Fills, copies, uploads and downloads of any range of a leased buffer.

use std::ops::Range;

use wgpu::WriteOnly;

use super::transfer::{Receiver, Sender};
use super::{Engine, Lease};
use crate::kernel::reason::Reason;

/// A fill copies a pattern of this size over and over.
const PATTERN: u64 = 4 << 20;
const SEED: usize = 256;

impl Lease {
    /// Waits for the queued launches. Offsets count from the start of the buffer.
    pub fn download(&self, bytes: Range<usize>, receive: &mut Receiver<'_>) -> Result<(), Reason> {
        self.gpu
            .with_engine(|engine| engine.download(&self.gpu.device, &self.buffer, bytes, receive))
    }

    /// The other bytes of the words at either end become zero, unless it `keeps_edges`.
    pub fn upload(
        &self,
        bytes: Range<usize>,
        keeps_edges: bool,
        send: &Sender<'_>,
    ) -> Result<(), Reason> {
        self.gpu.with_engine(|engine| self.upload_with(engine, bytes, keeps_edges, send))
    }

    pub(super) fn upload_with(
        &self,
        engine: &mut Engine,
        bytes: Range<usize>,
        keeps_edges: bool,
        send: &Sender<'_>,
    ) -> Result<(), Reason> {
        let (device, start) = (&self.gpu.device, bytes.start.next_multiple_of(4).min(bytes.end));
        let end = (bytes.end / 4 * 4).max(start);
        engine.upload(device, &self.buffer, start..end, send)?;
        for edge in [bytes.start..start, end..bytes.end].into_iter().filter(|edge| !edge.is_empty())
        {
            let (at, mut word) = (edge.start / 4 * 4, [0; 4]);
            if keeps_edges {
                engine.download(device, &self.buffer, at..at + 4, &mut |_, old| {
                    word.copy_from_slice(old)
                })?;
            }
            send(edge.start, WriteOnly::from_mut(&mut word[edge.start - at..edge.end - at]));
            engine.queue.write(device, &self.buffer, at, &word)?;
        }
        Ok(())
    }

    /// A new buffer that starts with these bytes.
    pub fn copy_of(&self, bytes: Range<usize>) -> Result<Self, Reason> {
        if !bytes.start.is_multiple_of(4) {
            return Err(Reason::OutOfMemory);
        }
        self.gpu.with_engine(|engine| {
            let copy = self.gpu.lease_with(engine, bytes.len())?;
            let size = bytes.len().next_multiple_of(4) as u64;
            engine.queue.submit(&self.gpu.device, |encoder| {
                encoder.copy_buffer_to_buffer(
                    &self.buffer,
                    bytes.start as u64,
                    &copy.buffer,
                    0,
                    size,
                )
            })?;
            Ok(copy)
        })
    }

    pub fn fill(&self, scalar: &[u8]) -> Result<(), Reason> {
        let device = &self.gpu.device;
        self.gpu.with_engine(|engine| {
            if scalar.iter().all(|&byte| byte == 0) {
                return engine
                    .queue
                    .submit(device, |encoder| {
                        encoder.clear_buffer(&self.buffer, 0, Some(self.size))
                    })
                    .map(drop);
            }
            let length = self.size.next_power_of_two().clamp(SEED as u64, PATTERN);
            let pattern = self.gpu.lease_with(engine, length as usize)?;
            engine.queue.write(device, &pattern.buffer, 0, &scalar.repeat(SEED / scalar.len()))?;
            let copy = |encoder: &mut wgpu::CommandEncoder| {
                // A buffer cannot be copied to itself, so the pattern doubles by way of this one.
                for have in (SEED.ilog2()..length.ilog2()).map(|power| 1 << power) {
                    encoder.copy_buffer_to_buffer(&pattern.buffer, 0, &self.buffer, 0, have);
                    encoder.copy_buffer_to_buffer(&self.buffer, 0, &pattern.buffer, have, have);
                }
                for at in (0..self.size).step_by(length as usize) {
                    encoder.copy_buffer_to_buffer(
                        &pattern.buffer,
                        0,
                        &self.buffer,
                        at,
                        length.min(self.size - at),
                    );
                }
            };
            engine.queue.submit(device, copy).map(drop)
        })
    }
}
