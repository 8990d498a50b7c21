//! An array that lasts from one stage to the next, and is never moved for its own sake.

use crate::device::Gpu;
use crate::kernel::reason::Reason;
use crate::memory::layout::{Placement, Scalars, filled};
use crate::memory::value::Type;
use crate::residency::Hold;

pub(super) struct Scratch {
    /// Declared first, so that it goes before its memory does.
    array: Hold,
    /// Words, so that any scalar is aligned. Pages that nothing touches cost nothing.
    _memory: Vec<u64>,
}

impl Scratch {
    pub fn new(element: Type, length: usize) -> Result<Self, Reason> {
        let words = length.checked_mul(element.size()).map(|size| size.div_ceil(8));
        let mut memory =
            words.and_then(|words| filled(words, || Some(0u64))).ok_or(Reason::NoScratch)?;
        let placement = Placement::packed(memory.as_mut_ptr().cast(), length, element.size());
        Ok(Self { array: Hold::scratch(Scalars { placement, element }), _memory: memory })
    }

    /// Whatever the device's buffer happens to hold counts as its contents.
    pub fn on_device(gpu: Gpu, element: Type, length: usize) -> Result<Self, Reason> {
        let mut scratch = Self::new(element, length)?;
        if scratch.array.size() as u64 > gpu.properties().largest_binding {
            return Err(Reason::NoScratch);
        }
        let (mut mirror, all) = scratch.array.mirror(&(0..length));
        mirror.allocate(gpu)?;
        mirror.valid.add(all);
        drop(mirror);
        Ok(scratch)
    }

    pub fn array(&mut self) -> &mut Hold {
        &mut self.array
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.array.invalidate(&(0..self.array.length()));
    }
}
