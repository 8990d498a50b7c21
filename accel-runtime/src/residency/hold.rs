//! The columns that one launch borrows, each linked to its twin.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::store::Owner;
use super::{Frame, Keeper, Place, Twin};
use crate::gpu::WriteOnly;
use crate::layout::{Column, Placement, Scalars};
use crate::value::{Type, Value};
use crate::{gpu, lock};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Borrow {
    Shared,
    Unique,
}

/// A borrowed column without its lifetime. It exists only inside `Holds`, so the borrow is live.
pub(crate) struct Array {
    /// Absent unless the items are scalars that were found.
    host: Option<Scalars>,
    length: usize,
    is_lost: bool,
    started_in_a_panic: bool,
    borrow: Borrow,
    key: u64,
    /// With the index there of this column's first scalar.
    twin: Option<(Arc<Mutex<Twin>>, usize)>,
    /// Absent if the twin lasts for this launch only.
    keeper: Option<(Keeper, Vec<Owner>)>,
}

/// A column as `launch` takes it.
pub struct Held<'h>(pub(crate) &'h mut Array);

/// The `N` columns of one variable or field, with `M` facts such as lengths.
pub struct Holds<'a, const N: usize, const M: usize> {
    arrays: [Array; N],
    facts: [Value; M],
    borrow: PhantomData<&'a [u8]>,
}

impl<'a, const N: usize, const M: usize> Holds<'a, N, M> {
    /// With no `home`, what kernels write is back on the host when these are dropped.
    ///
    /// # Safety
    /// The columns belong to one of the places, and the frame is told of every later use of them.
    pub unsafe fn new(
        home: Option<(&Frame, &[Place])>,
        columns: [(Column<'a>, u64); N],
        facts: [Value; M],
    ) -> Self {
        Self {
            arrays: columns.map(|(column, key)| Array::new(home, column, key)),
            facts,
            borrow: PhantomData,
        }
    }

    /// As they were given.
    #[inline]
    pub fn facts(&self) -> [Value; M] {
        self.facts
    }

    /// Lends them to a launch.
    #[inline]
    pub fn held(&mut self) -> [Held<'_>; N] {
        self.arrays.each_mut().map(Held)
    }

    /// Leaves the contents of a new `Vec` on the device, until the `Vec` is put in a variable.
    ///
    /// # Safety
    /// `Frame::put` is called next.
    pub unsafe fn keep_fresh(&mut self, frame: &Frame) {
        for array in &mut self.arrays {
            if let Some((twin, _)) = array.twin.take() {
                frame.store().insert(frame.owners(&[Frame::FRESH]), array.key, twin);
                frame.stir();
            }
        }
    }
}

impl Array {
    pub fn new(home: Option<(&Frame, &[Place])>, column: Column<'_>, key: u64) -> Self {
        let Column { placement, element, borrow, .. } = column;
        let (length, is_lost) = (placement.length(), placement.is_lost());
        let host = element.filter(|_| !is_lost).map(|element| Scalars { placement, element });
        let mut array = Self {
            host,
            length,
            is_lost,
            started_in_a_panic: std::thread::panicking(),
            borrow,
            key,
            twin: None,
            keeper: None,
        };
        let Some(host) = array.host.as_ref().filter(|_| length > 0) else { return array };
        let (is_written, may_add) = (borrow == Borrow::Unique, gpu::may_be_used());
        array.keeper = crate::array::keeper_of(host.placement.span, is_written)
            .map(|keeper| (keeper, Vec::new()))
            .or_else(|| {
                let (frame, places) = home.filter(|(frame, _)| may_add || frame.is_active())?;
                frame.stir();
                Some((Arc::clone(frame.keeper()), frame.owners(places)))
            });
        array.twin = array
            .keeper
            .as_ref()
            .and_then(|(keeper, owners)| lock(keeper).link(owners, key, host, is_written, may_add));
        array
    }

    /// Memory of the runtime's own, which outlives the result.
    pub fn scratch(host: Scalars) -> Self {
        let length = host.placement.length();
        Self {
            host: Some(host),
            length,
            is_lost: false,
            borrow: Borrow::Unique,
            key: super::PLAIN_KEY,
            twin: None,
            keeper: None,
            started_in_a_panic: std::thread::panicking(),
        }
    }

    pub fn key(&self) -> u64 {
        self.key
    }

    pub fn host(&self) -> &Scalars {
        self.host.as_ref().expect("a job's arrays have been checked")
    }

    /// Meaningless unless the scalars lie packed in order.
    pub fn first(&self) -> *mut u8 {
        self.host().first().unwrap_or(std::ptr::dangling_mut::<u64>().cast())
    }

    pub fn length(&self) -> usize {
        self.length
    }

    pub fn element(&self) -> Option<Type> {
        self.host.as_ref().map(|host| host.element)
    }

    pub fn borrow(&self) -> Borrow {
        self.borrow
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    pub fn size(&self) -> usize {
        self.host.as_ref().map_or(0, Scalars::size)
    }

    pub fn placement(&self) -> Option<&Placement> {
        self.host.as_ref().map(|host| &host.placement)
    }

    /// Copies the host's packed bytes from `offset` on.
    pub fn read(&self, offset: usize, to: WriteOnly<'_, [u8]>) {
        // SAFETY: the borrow is live.
        unsafe { self.host().read(offset, to) }
    }

    /// # Safety
    /// `from` holds valid elements, which matters for `bool`.
    pub unsafe fn write(&mut self, offset: usize, from: &[u8]) {
        assert!(self.borrow == Borrow::Unique, "accel: bug: a written array is not held mutably");
        // SAFETY: the borrow is live and unique.
        unsafe { self.host().write(offset, from) }
    }

    /// The twin, which is made if need be, and `range` as it counts.
    pub fn twin(&mut self, range: &Range<usize>) -> (MutexGuard<'_, Twin>, Range<usize>) {
        let host = self.host.as_ref().expect("a job's arrays have been checked");
        let (twin, offset) = self.twin.get_or_insert_with(|| {
            self.keeper = None;
            (Arc::new(Mutex::new(Twin::new(host.clone()))), 0)
        });
        (lock(twin), range.start + *offset..range.end + *offset)
    }

    /// The store of the frame that keeps its twin.
    pub fn region(&self) -> Option<&Keeper> {
        self.keeper.as_ref().filter(|(_, owners)| !owners.is_empty()).map(|(keeper, _)| keeper)
    }

    /// Lets later calls on an `accel::Array` take the short way again, once it is this small.
    pub fn release_if_within(&self, length: usize) {
        if self.is_kept() && self.region().is_none() && self.length <= length {
            crate::array::release(self.host().placement.span);
        }
    }

    /// Whether its twin outlasts the launch.
    pub fn is_kept(&self) -> bool {
        self.keeper.is_some()
    }

    pub fn is_resident(&self) -> bool {
        self.twin.as_ref().is_some_and(|(twin, _)| lock(twin).buffer.is_some())
    }

    /// Whether the runtime knows anything about the array that running as written would lose.
    pub fn is_tracked(&self) -> bool {
        self.twin.as_ref().is_some_and(|(twin, _)| lock(twin).is_tracked())
    }

    /// Brings `range` up to date on the host, and panics if it is lost.
    pub fn refresh_host(&mut self, range: &Range<usize>) {
        match &self.keeper {
            // A variant's fields mean nothing without its tag.
            Some((keeper, owners)) if self.host().placement.is_coded() => {
                lock(keeper).write_back(owners, &self.host().placement.span.addresses());
            }
            _ if self.twin.is_some() => {
                let (mut twin, range) = self.twin(range);
                twin.write_back(&range);
            }
            _ => {}
        }
    }

    /// Before the host writes `range`.
    pub fn invalidate(&mut self, range: &Range<usize>) {
        if self.twin.is_some() {
            let (mut twin, range) = self.twin(range);
            twin.invalidate(&range);
        }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        if self.keeper.is_none() {
            super::twin::unless_unwinding(self.started_in_a_panic, || {
                self.refresh_host(&(0..self.length))
            });
        }
    }
}
