//! The columns that one launch borrows, each linked to its mirror.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use super::mirror::unless_unwinding;
use super::present_table::{AllocationRoot, Entry, PLAIN_KEY};
use super::{DataRegion, Mirror, Place, SharedTable, array};
use crate::device;
use crate::memory::layout::{Column, Placement, Scalars};
use crate::memory::span::Borrow;
use crate::memory::value::Type;
use crate::memory::write_only::WriteOnly;
use crate::support::lock;

/// A borrowed column without its lifetime. It exists only during a launch, so the borrow is live.
pub(crate) struct Hold {
    /// Absent unless the items are scalars that were found.
    host: Option<Scalars>,
    length: usize,
    is_lost: bool,
    started_in_a_panic: bool,
    borrow: Borrow,
    key: u64,
    /// With the index there of this column's first scalar.
    mirror: Option<(Arc<Mutex<Mirror>>, usize)>,
    /// Absent if the mirror lasts for this launch only.
    table: Option<(SharedTable, Vec<AllocationRoot>)>,
}

/// A column as the targets take it.
pub(crate) struct Held<'h>(pub &'h mut Hold);

impl Hold {
    /// With no `home`, what kernels write is back on the host when this is dropped.
    ///
    /// # Safety
    /// The column belongs to one of the places, and the data region is told of every later use of it.
    /// Its borrow outlives the result.
    pub unsafe fn new(home: Option<(&DataRegion, &[Place])>, column: Column<'_>, key: u64) -> Self {
        let (placement, Column { element, borrow, .. }) = (column.placement(), column);
        let is_askew = element.is_some_and(|element| placement.is_askew(element.size()));
        let (length, is_lost) = (placement.length(), placement.is_lost() || is_askew);
        let host = element.filter(|_| !is_lost).map(|element| Scalars { placement, element });
        let mut array = Self {
            host,
            length,
            is_lost,
            started_in_a_panic: std::thread::panicking(),
            borrow,
            key,
            mirror: None,
            table: None,
        };
        let Some(host) = array.host.as_ref().filter(|_| length > 0) else { return array };
        let (is_written, may_add) = (borrow == Borrow::Unique, device::may_be_used());
        array.table = array::table_of(host.placement.span, is_written)
            .filter(|own| home.is_none_or(|home| takes_over(own, home, host, is_written)))
            .map(|table| (table, Vec::new()))
            .or_else(|| {
                let (region, places) = home.filter(|(region, _)| may_add || region.is_active())?;
                region.stir();
                Some((Arc::clone(region.shared_table()), region.roots(places)))
            });
        array.mirror = array
            .table
            .as_ref()
            .and_then(|(table, roots)| lock(table).link(roots, key, host, is_written, may_add));
        array
    }

    /// Leaves the contents of a new `Vec` on the device, until the `Vec` is put in a variable.
    ///
    /// # Safety
    /// `DataRegion::put` is called next.
    pub unsafe fn keep_fresh(&mut self, region: &DataRegion) {
        if let Some((mirror, _)) = self.mirror.take() {
            region.table().insert(region.roots(&[DataRegion::FRESH]), self.key, mirror);
            region.stir();
        }
    }

    /// Memory of the runtime's own, which outlives the result.
    pub fn scratch(host: Scalars) -> Self {
        let length = host.placement.length();
        Self {
            host: Some(host),
            length,
            is_lost: false,
            borrow: Borrow::Unique,
            key: PLAIN_KEY,
            mirror: None,
            table: None,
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
    pub fn read(&self, offset: usize, to: WriteOnly<'_>) {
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

    /// The mirror, which is made if need be, and `range` as it counts.
    pub fn mirror(&mut self, range: &Range<usize>) -> (MutexGuard<'_, Mirror>, Range<usize>) {
        let host = self.host.as_ref().expect("a job's arrays have been checked");
        let (mirror, offset) = self.mirror.get_or_insert_with(|| {
            self.table = None;
            (Arc::new(Mutex::new(Mirror::new(host.clone()))), 0)
        });
        (lock(mirror), range.start + *offset..range.end + *offset)
    }

    /// The present table of the data region that keeps its mirror.
    pub fn region(&self) -> Option<&SharedTable> {
        self.table.as_ref().filter(|(_, roots)| !roots.is_empty()).map(|(table, _)| table)
    }

    /// Lets later calls on an `accel::Array` take the short way again, once it is this small.
    pub fn release_if_within(&self, length: usize) {
        if self.is_kept() && self.region().is_none() && self.length <= length {
            array::release(self.host().placement.span);
        }
    }

    /// Whether its mirror outlasts the launch.
    pub fn is_kept(&self) -> bool {
        self.table.is_some()
    }

    /// Whether it has a mirror.
    pub fn is_linked(&self) -> bool {
        self.mirror.is_some()
    }

    pub fn is_resident(&self) -> bool {
        self.mirror.as_ref().is_some_and(|(mirror, _)| lock(mirror).buffer.is_some())
    }

    /// Whether the runtime knows anything about the array that running as written would lose.
    pub fn is_tracked(&self) -> bool {
        self.mirror.as_ref().is_some_and(|(mirror, _)| lock(mirror).is_tracked())
    }

    /// Brings `range` up to date on the host, and panics if it is lost.
    pub fn refresh_host(&mut self, range: &Range<usize>) {
        match &self.table {
            // A variant's fields mean nothing without its tag.
            Some((table, roots)) if self.host().placement.is_coded() => {
                lock(table).write_back(roots, &self.host().placement.span.addresses());
            }
            _ if self.mirror.is_some() => {
                let (mut mirror, range) = self.mirror(range);
                mirror.write_back(&range);
            }
            _ => {}
        }
    }

    /// Before the host writes `range`.
    pub fn invalidate(&mut self, range: &Range<usize>) {
        if self.mirror.is_some() {
            let (mut mirror, range) = self.mirror(range);
            mirror.invalidate(&range);
        }
    }
}

/// A data region has mirrors of an `Array` whose items it was given as a `&mut [T]`. Those serve for
/// reading too, unless the array has some of its own. Otherwise they end here.
fn takes_over(
    own: &SharedTable,
    (region, places): (&DataRegion, &[Place]),
    column: &Scalars,
    is_written: bool,
) -> bool {
    if !region.is_active() {
        return true;
    }
    let (roots, addresses) = (region.roots(places), column.placement.span.addresses());
    let is_it = |entry: &Entry| entry.belongs_to(&roots) && entry.overlaps(&addresses);
    let may_leave = !is_written && lock(own).entries.is_empty();
    let mut table = region.table();
    if may_leave && table.entries.iter().any(is_it) {
        return false;
    }
    table.release(is_it);
    true
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.table.is_none() {
            unless_unwinding(self.started_in_a_panic, || self.refresh_host(&(0..self.length)));
        }
    }
}
