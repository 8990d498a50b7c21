//! An array that lasts from one stage to the next, and is never moved for its own sake.

use crate::gpu::Gpu;
use crate::layout::{Placement, Scalars, filled};
use crate::reason::Reason;
use crate::residency::Array;
use crate::value::Type;

pub(super) struct Scratch {
    /// Declared first, so that it goes before its memory does.
    array: Array,
    /// Words, so that any scalar is aligned. Pages that nothing touches cost nothing.
    _memory: Vec<u64>,
}

impl Scratch {
    pub fn new(element: Type, length: usize) -> Result<Self, Reason> {
        let words = length.checked_mul(element.size()).map(|size| size.div_ceil(8));
        let mut memory =
            words.and_then(|words| filled(words, || Some(0u64))).ok_or(Reason::NoScratch)?;
        let placement = Placement::packed(memory.as_mut_ptr().cast(), length, element.size());
        Ok(Self { array: Array::scratch(Scalars { placement, element }), _memory: memory })
    }

    /// Whatever the device's buffer happens to hold counts as its contents.
    pub fn on_device(gpu: &'static Gpu, element: Type, length: usize) -> Result<Self, Reason> {
        let mut scratch = Self::new(element, length)?;
        if scratch.array.size() as u64 > gpu.largest_binding() {
            return Err(Reason::NoScratch);
        }
        let (mut twin, all) = scratch.array.twin(&(0..length));
        twin.allocate(gpu)?;
        twin.valid.add(all);
        drop(twin);
        Ok(scratch)
    }

    pub fn array(&mut self) -> &mut Array {
        &mut self.array
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.array.invalidate(&(0..self.array.length()));
    }
}
