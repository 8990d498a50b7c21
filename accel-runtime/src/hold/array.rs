//! A held array's contents on the host, and bringing them up to date.

use std::ptr::NonNull;

use wgpu::WriteOnly;

use super::{Borrow, DeviceCopy, Mirror};
use crate::cpu::{self, Threads};
use crate::descriptor::Function;
use crate::exit;
use crate::gpu::Lease;
use crate::layout::Placement;
use crate::reason::Reason;
use crate::value::Type;

/// A hold without its lifetime. It exists only inside one, so the borrow is always live.
pub(crate) struct Array {
    pub mirror: Mirror,
    pub(super) first: NonNull<u8>,
    pub(super) length: usize,
    pub(super) element: Option<Type>,
    pub(super) borrow: Borrow,
    pub(super) placement: Option<Box<Placement>>,
    /// Otherwise `first` means nothing.
    pub(super) is_contiguous: bool,
}

// SAFETY: `first` stands for a borrowed slice, and is followed only if the elements are
// primitives, whose slices are `Send`.
unsafe impl Send for Array {}
// SAFETY: as for `Send`, and nothing is written through `&Array`.
unsafe impl Sync for Array {}

impl Array {
    pub fn first(&self) -> *mut u8 {
        self.first.as_ptr()
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn element(&self) -> Option<Type> {
        self.element
    }

    pub fn borrow(&self) -> Borrow {
        self.borrow
    }

    /// Zero unless the elements are borrowed primitives.
    pub fn size(&self) -> usize {
        self.element.map_or(0, |element| element.size().saturating_mul(self.length))
    }

    pub fn placement(&self) -> Option<&Placement> {
        self.placement.as_deref()
    }

    /// The placement and the scalars' size, if they must be packed one by one.
    fn scattered(&self) -> Option<(&Placement, usize)> {
        self.placement().filter(|_| !self.is_contiguous).zip(self.element.map(Type::size))
    }

    /// Copies the packed bytes from `offset` on.
    pub fn read(&self, offset: usize, to: WriteOnly<'_, [u8]>) {
        assert!(offset + to.len() <= self.size(), "accel: bug: a read leaves its array");
        let Some((placement, size)) = self.scattered() else {
            // SAFETY: the borrow is live, and `size` covers only primitives, which have no padding.
            return cpu::copy(
                unsafe { std::slice::from_raw_parts(self.first().add(offset), to.len()) },
                to,
            );
        };
        let gather = [
            Placement::gather::<1>,
            Placement::gather::<2>,
            Placement::gather::<4>,
            Placement::gather::<8>,
        ][size.ilog2() as usize];
        // SAFETY: the borrow is live, and the bytes are inside the column.
        cpu::fill(to, &|start, bytes| unsafe { gather(placement, (offset + start) / size, bytes) });
    }

    /// # Safety
    /// `from` holds valid elements, which matters for `bool`.
    pub unsafe fn write(&mut self, offset: usize, from: &[u8]) {
        assert!(self.borrow == Borrow::Unique, "accel: bug: a written array is not held mutably");
        assert!(offset + from.len() <= self.size(), "accel: bug: a write leaves its array");
        let Some((placement, size)) = self.scattered() else {
            // SAFETY: as in `read`, and the borrow is unique.
            let to =
                unsafe { std::slice::from_raw_parts_mut(self.first().add(offset), from.len()) };
            return cpu::copy(from, WriteOnly::from_mut(to));
        };
        let scatter = [
            Placement::scatter::<1>,
            Placement::scatter::<2>,
            Placement::scatter::<4>,
            Placement::scatter::<8>,
        ][size.ilog2() as usize];
        let threads = if placement.has_shared_items() { Threads::One } else { Threads::All };
        // SAFETY: as in `read`. The borrow is unique, and threads get different items.
        cpu::drain(from, threads, &|start, bytes| unsafe {
            scatter(placement, (offset + start) / size, bytes)
        });
    }

    /// Whether the runtime knows anything about the array that running as written would lose.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.mirror.copy.is_some() | (self.mirror.regret != 0.0)
    }

    pub fn is_resident(&self) -> bool {
        self.mirror.copy.is_some()
    }

    #[inline]
    pub fn is_newer_on_device(&self) -> bool {
        self.mirror.copy.as_ref().is_some_and(|copy| copy.written_by.is_some())
    }

    pub fn set_copy(&mut self, buffer: Lease) {
        let (element, length) = (self.element, self.length);
        *self.mirror.copy =
            Some(Box::new(DeviceCopy { buffer, element, length, written_by: None }));
    }

    /// Makes the host's contents current, and panics if they are lost.
    #[inline]
    pub fn refresh_host(&mut self) {
        if self.is_newer_on_device() {
            self.download_or_panic();
        }
    }

    pub fn leave_device(&mut self) {
        self.refresh_host();
        self.mirror.forget_copy();
    }

    #[cold]
    fn download_or_panic(&mut self) {
        let Some(mut copy) = self.mirror.copy.take() else { return };
        let Some(function) = copy.written_by.take() else { return };
        // SAFETY: the device has the host's elements, or those that a kernel stored, and the
        // caller of `launch` vouched for the kernel.
        let outcome = copy
            .buffer
            .download(self.size(), &mut |offset, bytes| unsafe { self.write(offset, bytes) });
        match outcome {
            Ok(()) => {
                crate::profile::count_to_host(function, self.size());
                *self.mirror.copy = Some(copy);
            }
            Err(reason) => report_loss(function, &reason),
        }
    }
}

fn report_loss(function: &Function, reason: &Reason) {
    let message = format!("the results of `{}` were lost on the GPU: {reason}", function.name);
    // A second panic would abort, and the first already says that the results are incomplete.
    if std::thread::panicking() { exit::warn(&message) } else { panic!("accel: {message}") }
}
