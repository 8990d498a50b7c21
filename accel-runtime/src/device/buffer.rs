//! Fills, copies, uploads and downloads of any range of a buffer.

use std::ops::Range;
use std::sync::Arc;

use super::interface::{Buffer, Gpu, Queue, Receiver, Sender};
use crate::kernel::reason::Reason;
use crate::memory::write_only::WriteOnly;

impl Buffer {
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// Waits for the queued launches. Offsets count from the start of the buffer.
    pub fn download(&self, bytes: Range<usize>, receive: &mut Receiver<'_>) -> Result<(), Reason> {
        self.gpu.with_queue(|queue| queue.read(self, bytes, receive))
    }

    /// The other bytes of the words at either end become zero, unless it `keeps_edges`.
    pub fn upload(
        &self,
        bytes: Range<usize>,
        keeps_edges: bool,
        send: &Sender<'_>,
    ) -> Result<(), Reason> {
        self.gpu.with_queue(|queue| self.upload_with(queue, bytes, keeps_edges, send))
    }

    pub fn upload_with(
        &self,
        queue: &mut dyn Queue,
        bytes: Range<usize>,
        keeps_edges: bool,
        send: &Sender<'_>,
    ) -> Result<(), Reason> {
        let start = bytes.start.next_multiple_of(4).min(bytes.end);
        let end = (bytes.end / 4 * 4).max(start);
        if start < end {
            queue.write(self, start..end, send)?;
        }
        for edge in [bytes.start..start, end..bytes.end].into_iter().filter(|edge| !edge.is_empty())
        {
            let (at, mut word) = (edge.start / 4 * 4, [0; 4]);
            if keeps_edges {
                queue.read(self, at..at + 4, &mut |_, old| word.copy_from_slice(old))?;
            }
            send(edge.start, WriteOnly::from_mut(&mut word[edge.start - at..edge.end - at]));
            queue.write(self, at..at + 4, &|_, mut to| to.copy_from_slice(&word))?;
        }
        Ok(())
    }

    /// A new buffer that starts with these bytes.
    pub fn copy_of(&self, bytes: Range<usize>) -> Result<Self, Reason> {
        if !bytes.start.is_multiple_of(4) {
            return Err(Reason::OutOfMemory);
        }
        self.gpu.with_queue(|queue| {
            let copy = queue.allocate(bytes.len())?;
            queue.copy(self, bytes.start..bytes.end.next_multiple_of(4), &copy, 0)?;
            Ok(copy)
        })
    }

    /// Copies whole words to an offset in another buffer.
    pub fn copy_to(&self, bytes: Range<usize>, to: &Self, at: usize) -> Result<(), Reason> {
        self.gpu.with_queue(|queue| queue.copy(self, bytes, to, at))
    }

    pub fn whole_copy(&self) -> Result<Arc<Self>, Reason> {
        self.copy_of(0..self.size).map(Arc::new)
    }

    pub fn fill(&self, scalar: &[u8]) -> Result<(), Reason> {
        self.gpu.with_queue(|queue| queue.fill(self, scalar))
    }
}
