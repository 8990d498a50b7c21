//! Room in a `Vec` for what a loop pushes or collects.

use crate::value::Type;

const MOST_SPARE_BYTES: usize = 1 << 30;

/// Blank elements at the end of a `Vec`, which go again unless a kernel has filled them.
pub struct Tail<'a, E> {
    vec: &'a mut Vec<E>,
    start: usize,
    /// What the `Vec` had before.
    capacity: usize,
}

impl<'a, E> Tail<'a, E> {
    /// `None` if there is no memory or no blank.
    pub fn new(vec: &'a mut Vec<E>, count: usize, blank: impl Fn() -> Option<E>) -> Option<Self> {
        let capacity = vec.capacity();
        if capacity == 0 {
            *vec = filled(count, blank)?;
            return Some(Self { vec, start: 0, capacity });
        }
        vec.try_reserve(count).ok()?;
        let tail = Self { start: vec.len(), vec, capacity };
        (0..count).try_for_each(|_| blank().map(|blank| tail.vec.push(blank)))?;
        Some(tail)
    }

    /// For a loop that may add far fewer, and so as written may need far less memory.
    pub fn for_at_most(
        vec: &'a mut Vec<E>,
        count: usize,
        blank: impl Fn() -> Option<E>,
    ) -> Option<Self> {
        (count.checked_mul(size_of::<E>())? <= MOST_SPARE_BYTES)
            .then(|| Self::new(vec, count, blank))?
    }

    /// The new elements.
    pub fn slice(&mut self) -> &mut [E] {
        &mut self.vec[self.start..]
    }

    /// Keeps the first so many, and no more room than pushing them might have left.
    pub fn keep_first(self, count: usize) {
        self.vec.truncate(self.start + count);
        self.vec.shrink_to(self.capacity.max(self.vec.len().saturating_mul(2)));
        self.keep();
    }

    /// Keeps them.
    pub fn keep(mut self) {
        self.start = self.vec.len();
    }
}

impl<E> Drop for Tail<'_, E> {
    fn drop(&mut self) {
        self.vec.truncate(self.start);
    }
}

/// `None` if there is no memory or no blank.
pub fn filled<E>(count: usize, blank: impl Fn() -> Option<E>) -> Option<Vec<E>> {
    let layout = std::alloc::Layout::array::<E>(count).ok()?;
    if Type::of::<E>().is_some() && count > 0 {
        // Fresh pages are zero already, and the threads that fill them can fault them in.
        // SAFETY: the size is not zero.
        let first = std::ptr::NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?;
        // SAFETY: it has the layout that a `Vec` would ask for, and zero is a valid scalar.
        return Some(unsafe { Vec::from_raw_parts(first.cast().as_ptr(), count, count) });
    }
    let mut vec = Vec::new();
    vec.try_reserve_exact(count).ok()?;
    (0..count).try_for_each(|_| blank().map(|blank| vec.push(blank)))?;
    Some(vec)
}
