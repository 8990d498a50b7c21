//! Bytes that may be written but not read, as those of a mapped buffer are.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

/// Like `&'a mut [u8]`, over memory that may be uninitialised or very slow to read.
pub(crate) struct WriteOnly<'a> {
    bytes: NonNull<[u8]>,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a unique borrow of bytes.
unsafe impl Send for WriteOnly<'_> {}

impl<'a> WriteOnly<'a> {
    /// # Safety
    /// The bytes may be written, and nothing else uses them, for `'a`.
    pub unsafe fn new(bytes: NonNull<[u8]>) -> Self {
        Self { bytes, borrow: PhantomData }
    }

    pub fn from_mut(bytes: &'a mut [u8]) -> Self {
        // SAFETY: they are borrowed uniquely for `'a`.
        unsafe { Self::new(bytes.into()) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn copy_from_slice(&mut self, from: &[u8]) {
        assert_eq!(from.len(), self.len(), "accel: bug: a copy has another length");
        // SAFETY: the lengths are equal, and nothing else refers to these bytes.
        unsafe {
            self.bytes.cast::<u8>().as_ptr().copy_from_nonoverlapping(from.as_ptr(), from.len())
        }
    }

    pub fn slice(&mut self, range: Range<usize>) -> WriteOnly<'_> {
        // SAFETY: `self` stays borrowed for as long as the part lives.
        unsafe { WriteOnly::new(self.part(range)) }
    }

    /// Takes so many bytes from the start.
    pub fn split_off(&mut self, length: usize) -> Self {
        let first = self.part(0..length);
        self.bytes = self.part(length..self.len());
        // SAFETY: `self` no longer has them.
        unsafe { Self::new(first) }
    }

    fn part(&self, range: Range<usize>) -> NonNull<[u8]> {
        assert!(
            range.start <= range.end && range.end <= self.len(),
            "accel: bug: a part is out of range"
        );
        // SAFETY: the start lies inside the bytes, or at their end.
        let first = unsafe { self.bytes.cast::<u8>().add(range.start) };
        NonNull::slice_from_raw_parts(first, range.len())
    }
}
