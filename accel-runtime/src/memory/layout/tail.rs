//! Room in a `Vec` for what a loop pushes or collects.

use crate::memory::value::Type;

const MOST_SPARE_BYTES: usize = 1 << 30;

/// Blank elements at the end of a `Vec`, which go again unless a kernel has filled them.
pub struct Tail<'a, E> {
    vec: &'a mut Vec<E>,
    start: usize,
    /// If the loop may add fewer, the capacity that the `Vec` had before.
    old_capacity: Option<usize>,
    /// Holds them instead, where making room could move a `Vec` that the loop as written does not.
    apart: Option<Vec<E>>,
}

impl<'a, E> Tail<'a, E> {
    /// `None` if there is no memory or no blank.
    pub fn new(vec: &'a mut Vec<E>, count: usize, blank: impl Fn() -> Option<E>) -> Option<Self> {
        Self { start: vec.len(), vec, old_capacity: None, apart: None }.with_blanks(count, blank)
    }

    /// For a loop that may add far fewer, and so as written may need far less memory.
    pub fn for_at_most(
        vec: &'a mut Vec<E>,
        count: usize,
        blank: impl Fn() -> Option<E>,
    ) -> Option<Self> {
        (count.checked_mul(size_of::<E>())? <= MOST_SPARE_BYTES).then_some(())?;
        if vec.capacity() > 0 && vec.capacity() - vec.len() < count {
            return Some(Self {
                start: vec.len(),
                vec,
                old_capacity: None,
                apart: Some(filled(count, blank)?),
            });
        }
        Self { start: vec.len(), old_capacity: Some(vec.capacity()), vec, apart: None }
            .with_blanks(count, blank)
    }

    fn with_blanks(self, count: usize, blank: impl Fn() -> Option<E>) -> Option<Self> {
        if self.vec.capacity() == 0 {
            *self.vec = filled(count, blank)?;
        } else {
            self.vec.try_reserve(count).ok()?;
            (0..count).try_for_each(|_| blank().map(|blank| self.vec.push(blank)))?;
        }
        Some(self)
    }

    /// The new elements.
    pub fn slice(&mut self) -> &mut [E] {
        self.apart.as_deref_mut().unwrap_or(&mut self.vec[self.start..])
    }

    /// Keeps the first so many.
    pub fn keep_first(mut self, count: usize) {
        self.vec.extend(self.apart.take().unwrap_or_default().into_iter().take(count));
        self.start += count;
    }

    /// Keeps them.
    pub fn keep(mut self) {
        self.start = self.vec.len();
    }
}

impl<E> Drop for Tail<'_, E> {
    fn drop(&mut self) {
        self.vec.truncate(self.start);
        // Whether or not a kernel ran, no more room stays than pushing might have left.
        if let Some(old) = self.old_capacity {
            let len = self.vec.len();
            self.vec.shrink_to(if len <= old { old } else { len.max(old.saturating_mul(2)) });
        }
    }
}

/// `None` if there is no memory, or if `E` is no scalar.
pub(crate) fn zeros<E>(count: usize) -> Option<Vec<E>> {
    let layout = Type::of::<E>().and(std::alloc::Layout::array::<E>(count).ok())?;
    if count == 0 {
        return Some(Vec::new());
    }
    // Fresh pages are zero already, and the threads that fill them can fault them in.
    // SAFETY: the size is not zero.
    let first = std::ptr::NonNull::new(unsafe { std::alloc::alloc_zeroed(layout) })?;
    // SAFETY: it has the layout that a `Vec` would ask for, and zero is a valid scalar.
    Some(unsafe { Vec::from_raw_parts(first.cast().as_ptr(), count, count) })
}

/// `None` if there is no memory or no blank.
pub fn filled<E>(count: usize, blank: impl Fn() -> Option<E>) -> Option<Vec<E>> {
    if Type::of::<E>().is_some() {
        return zeros(count);
    }
    let mut vec = Vec::new();
    vec.try_reserve_exact(count).ok()?;
    (0..count).try_for_each(|_| blank().map(|blank| vec.push(blank)))?;
    Some(vec)
}
