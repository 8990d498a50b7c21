//! An owned buffer that keeps its device copy between calls.

use std::collections::BTreeMap;
use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut, Index, IndexMut, RangeFull};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::slice::SliceIndex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};

use super::{SharedTable, Touch, unless_unwinding};
use crate::device::Buffer;
use crate::memory::span::Span;
use crate::support::lock;

/// Every array that has items, by the address of its end, so that a slice of one is recognised.
static ARRAYS: Mutex<BTreeMap<usize, Arc<State>>> = Mutex::new(BTreeMap::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct State {
    start: usize,
    table: SharedTable,
    may_have_mirrors: AtomicBool,
    may_be_stale: AtomicBool,
    /// Whether a `&mut` to some items may still be live, so that a slice of them says nothing.
    is_open: AtomicBool,
}

/// Brings back the array that has this span, and forgets its mirrors, if the span is most of it.
pub(crate) fn release(span: Span) {
    let addresses = span.addresses();
    let found =
        lock(&ARRAYS).range(addresses.end..).next().map(|(&end, state)| (end, Arc::clone(state)));
    if let Some((end, state)) = found.filter(|(_, state)| state.start <= addresses.start)
        && 2 * addresses.len() >= end - state.start
    {
        state.touch(state.start..end, true, Touch::Update);
    }
}

/// The present table of the array that `span` lies in.
pub(crate) fn table_of(span: Span, is_written: bool) -> Option<SharedTable> {
    (COUNT.load(Relaxed) > 0).then_some(())?;
    let (arrays, addresses) = (lock(&ARRAYS), span.addresses());
    let (_, state) = arrays.range(addresses.end..).next()?;
    (state.start <= addresses.start && !state.is_open.load(Relaxed)).then_some(())?;
    state.may_have_mirrors.store(true, Relaxed);
    state.may_be_stale.fetch_or(is_written, Relaxed);
    Some(Arc::clone(&state.table))
}

/// A fixed number of items that stay on the GPU between calls, for callers with no attribute.
///
/// It derefs to a slice, and the host always sees current values. Passed as `&[T]`, it is not
/// uploaded again. As a parameter or field of this type, what kernels write stays on the device
/// until the host looks. Indexing moves only the items indexed.
///
/// ```
/// # use accel_runtime::Array;
/// let mut squares: Array<u32> = (0..4).map(|i| i * i).collect();
/// squares[0] = 7;
/// assert_eq!(squares.iter().sum::<u32>(), 21);
/// assert_eq!(Vec::from(squares), [7, 1, 4, 9]);
/// ```
///
/// # Panics
/// On access, if the device was lost with the only current copy.
pub struct Array<T> {
    #[doc(hidden)]
    pub __items: Items<T>,
}

/// The items as generated code reaches them, without bringing them up to date.
#[doc(hidden)]
pub struct Items<T> {
    /// From a `Box`. A raw pointer, since a shared borrow of the array may write back to it.
    items: NonNull<[T]>,
    entry: Entry,
}

/// An array's place in `ARRAYS`. It is not generic, so that no user's crate compiles the map or the drops.
struct Entry {
    state: ManuallyDrop<Arc<State>>,
    /// Zero once it has left.
    size: usize,
    /// The buffer that the application was last shown.
    lent: ManuallyDrop<Option<Arc<Buffer>>>,
}

impl Entry {
    fn new(start: usize, size: usize) -> Self {
        let state = Arc::new(State { start, ..State::default() });
        if size > 0 {
            lock(&ARRAYS).insert(start + size, Arc::clone(&state));
            COUNT.fetch_add(1, Relaxed);
        }
        Self { state: ManuallyDrop::new(state), size, lent: ManuallyDrop::new(None) }
    }

    /// Before the items' memory can be used for something else.
    fn leave(&mut self) {
        if self.size > 0 {
            lock(&ARRAYS).remove(&(self.state.start + std::mem::take(&mut self.size)));
            COUNT.fetch_sub(1, Relaxed);
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        // SAFETY: neither is used again.
        drop(unsafe { (ManuallyDrop::take(&mut self.state), ManuallyDrop::take(&mut self.lent)) });
    }
}

// SAFETY: it owns its items like a `Box`.
unsafe impl<T: Send> Send for Items<T> {}
// SAFETY: a write-back takes a lock, and writes only what no reference has been given out for.
unsafe impl<T: Sync> Sync for Items<T> {}
impl<T: UnwindSafe> UnwindSafe for Items<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Items<T> {}

impl<T> Items<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn first(&self) -> Option<&T> {
        (!self.is_empty()).then(|| &self[0])
    }

    /// Whether a small loop should ask before it runs as written.
    #[inline]
    pub fn is_tracked(&self) -> bool {
        self.entry.state.may_have_mirrors.load(Relaxed)
    }

    /// The items' address and present table, and a place for a buffer that lasts as long as the borrow.
    pub(crate) fn share(&mut self) -> (*mut u8, SharedTable, &mut Option<Arc<Buffer>>) {
        self.close();
        self.entry.state.may_have_mirrors.store(true, Relaxed);
        (self.items.as_ptr().cast(), Arc::clone(&self.entry.state.table), &mut self.entry.lent)
    }

    /// Any other borrow of the array shows that the last `&mut` has ended.
    #[inline]
    fn close(&self) {
        if self.entry.state.is_open.load(Relaxed) {
            self.entry.state.is_open.store(false, Relaxed);
        }
    }

    #[inline]
    #[track_caller]
    fn read<I: SliceIndex<[T]>>(&self, index: I) -> &I::Output {
        self.close();
        // SAFETY: the items are live, and nothing is read through this reference.
        let part = std::ptr::from_ref(&unsafe { self.items.as_ref() }[index]);
        if self.entry.state.may_be_stale.load(Acquire) {
            self.refresh(part, Touch::Read);
        }
        // SAFETY: that part is current, and only a unique borrow of the array can change that.
        unsafe { &*part }
    }

    #[cold]
    fn refresh<P: ?Sized>(&self, part: *const P, touch: Touch) {
        // SAFETY: it is a part of the items.
        let size = size_of_val(unsafe { &*part });
        let start = part.expose_provenance();
        self.entry.state.touch(start..start + size, size == self.len() * size_of::<T>(), touch);
    }
}

impl State {
    fn touch(&self, addresses: std::ops::Range<usize>, is_whole: bool, touch: Touch) {
        let mut table = lock(&self.table);
        if is_whole {
            table.lend(|_| true);
            table.entries.retain(|_| touch == Touch::Read);
        } else if touch == Touch::Update
            && table.entries.iter().any(|entry| !lock(&entry.mirror).host.placement.is_inline)
        {
            table.lend(|_| true);
            table.entries.clear();
        } else if table.touch(&[], &addresses, touch) {
            return;
        }
        self.may_be_stale.store(false, Release);
        self.may_have_mirrors.store(!table.entries.is_empty(), Release);
    }
}

impl<T> Index<RangeFull> for Items<T> {
    type Output = [T];

    #[inline]
    fn index(&self, _: RangeFull) -> &[T] {
        self.close();
        // SAFETY: the items are live, and generated code only hands the slice to a launch.
        unsafe { self.items.as_ref() }
    }
}

impl<T> IndexMut<RangeFull> for Items<T> {
    #[inline]
    fn index_mut(&mut self, _: RangeFull) -> &mut [T] {
        self.close();
        // SAFETY: as for `index`, and the borrow is unique.
        unsafe { self.items.as_mut() }
    }
}

impl<T> Index<usize> for Items<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.read(index)
    }
}

impl<T> Drop for Items<T> {
    fn drop(&mut self) {
        // The items' destructors may read them.
        if std::mem::needs_drop::<T>() {
            unless_unwinding(false, || _ = self.read(..));
        }
        drop(self.take());
    }
}

impl<T> Items<T> {
    fn take(&mut self) -> Box<[T]> {
        self.entry.leave();
        let items = std::mem::replace(
            &mut self.items,
            NonNull::slice_from_raw_parts(NonNull::dangling(), 0),
        );
        // SAFETY: it came from a `Box`, or is empty, and is no longer ours.
        unsafe { Box::from_raw(items.as_ptr()) }
    }
}

impl<T> Array<T> {
    /// The number of items. It moves nothing.
    #[inline]
    pub fn len(&self) -> usize {
        self.__items.len()
    }

    /// All the items, up to date.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        self
    }

    /// All the items, for the host to change.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self
    }

    /// Whether it has no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.__items.is_empty()
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(vec: Vec<T>) -> Self {
        let size = size_of_val(&*vec);
        let items = NonNull::from(Box::leak(vec.into_boxed_slice()));
        Self { __items: Items { items, entry: Entry::new(items.expose_provenance().get(), size) } }
    }
}

impl<T> From<Array<T>> for Vec<T> {
    fn from(mut array: Array<T>) -> Self {
        array.__items.read(..);
        array.__items.take().into_vec()
    }
}

impl<T> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<T, I: SliceIndex<[T]>> Index<I> for Array<T> {
    type Output = I::Output;

    #[inline]
    #[track_caller]
    fn index(&self, index: I) -> &I::Output {
        self.__items.read(index)
    }
}

impl<T, I: SliceIndex<[T]>> IndexMut<I> for Array<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        let own = &mut self.__items;
        // SAFETY: the items are live, and the borrow is unique.
        let part = std::ptr::from_mut(&mut unsafe { own.items.as_mut() }[index]);
        if own.entry.state.may_have_mirrors.load(Acquire) {
            own.refresh(part, Touch::Update);
        }
        own.entry.state.is_open.store(true, Relaxed);
        // SAFETY: as above, and the device has no claim on that part.
        unsafe { &mut *part }
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self[..]
    }
}

impl<T> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self[..]
    }
}

impl<'a, T> IntoIterator for &'a Array<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Array<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T> AsRef<[T]> for Array<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for Array<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: Clone> Clone for Array<T> {
    fn clone(&self) -> Self {
        self.to_vec().into()
    }
}

impl<T: PartialEq> PartialEq for Array<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: fmt::Debug> fmt::Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}
