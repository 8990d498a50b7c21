//! A column on the host, read and written as the packed bytes that the device has.

use super::Placement;
use crate::memory::copy;
use crate::memory::executor::Threads;
use crate::memory::value::Type;
use crate::memory::write_only::WriteOnly;

#[derive(Clone)]
pub(crate) struct Scalars {
    pub placement: Placement,
    pub element: Type,
}

impl Scalars {
    pub fn size(&self) -> usize {
        self.element.size().saturating_mul(self.placement.length())
    }

    /// The first scalar, if all lie packed in order already.
    pub fn first(&self) -> Option<*mut u8> {
        self.placement.contiguous(self.element.size())
    }

    /// Copies the packed bytes from `offset` on.
    ///
    /// # Safety
    /// The column's memory is live, and nothing is writing that part.
    pub unsafe fn read(&self, offset: usize, to: WriteOnly<'_>) {
        assert!(offset + to.len() <= self.size(), "accel: bug: a read leaves its array");
        if let Some(first) = self.first() {
            // SAFETY: as the caller vouches, and primitives have no padding.
            return copy::copy(
                unsafe { std::slice::from_raw_parts(first.add(offset), to.len()) },
                to,
            );
        }
        let size = self.element.size();
        let gather = [
            Placement::gather::<1>,
            Placement::gather::<2>,
            Placement::gather::<4>,
            Placement::gather::<8>,
        ][size.ilog2() as usize];
        // SAFETY: as the caller vouches, and the bytes are inside the column.
        copy::fill(to, &|start, bytes| unsafe {
            gather(&self.placement, (offset + start) / size, bytes)
        });
    }

    /// # Safety
    /// The column's memory is live and writable, and nothing else is using that part. `from` holds
    /// valid elements, which matters for `bool`.
    pub unsafe fn write(&self, offset: usize, from: &[u8]) {
        assert!(offset + from.len() <= self.size(), "accel: bug: a write leaves its array");
        if let Some(first) = self.first() {
            // SAFETY: as the caller vouches.
            let to = unsafe { std::slice::from_raw_parts_mut(first.add(offset), from.len()) };
            return copy::copy(from, WriteOnly::from_mut(to));
        }
        let size = self.element.size();
        let scatter = [
            Placement::scatter::<1>,
            Placement::scatter::<2>,
            Placement::scatter::<4>,
            Placement::scatter::<8>,
        ][size.ilog2() as usize];
        let threads = if self.placement.has_shared_items() { Threads::One } else { Threads::All };
        // SAFETY: as the caller vouches, and threads get different items.
        copy::drain(from, threads, &|start, bytes| unsafe {
            scatter(&self.placement, (offset + start) / size, bytes)
        });
    }
}
