//! The mirrors of one data region or `Array`, found by allocation root and by address.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::places::{EACH, ITEM};
use super::stretches::common;
use super::usage::Account;
use super::{Mirror, Touch};
use crate::memory::layout::Scalars;
use crate::support::lock;

/// The key of a column that is a plain slice of scalars. Columns are written back in the order of
/// their keys, which puts an enum's tag before its fields.
pub(crate) const PLAIN_KEY: u64 = u64::MAX;

/// Beyond this many accesses to single elements between launches, all of an array moves at once.
const MOST_TOUCHES: u32 = 32;

/// Beyond this many mirrors, those of sequences that lie in another's items go.
const MOST_ITEM_MIRRORS: usize = 1024;

/// A mirror that swaps could have taken to more places than this goes.
const MOST_ROOTS: usize = 8;

/// A variable of the data region at some depth, and fields below it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AllocationRoot {
    pub depth: usize,
    pub path: Vec<u16>,
}

impl AllocationRoot {
    pub fn is_under(&self, other: &Self) -> bool {
        self.path.len() >= other.path.len() && self.meets_one(other)
    }

    /// How many single items lie on the way to it. With any, it stands for one of several values.
    pub fn level(&self) -> usize {
        self.path[1..].iter().filter(|&&field| field == ITEM).count()
    }

    fn meets_one(&self, other: &Self) -> bool {
        let agree = |(&a, &b): (&u16, &u16)| a == b || (a.min(b), a.max(b)) == (EACH, ITEM);
        self.depth == other.depth && self.path.iter().zip(&other.path).all(agree)
    }

    pub fn meets(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.meets_one(other))
    }
}

pub(crate) struct Entry {
    /// Those that its memory may belong to. None in an `Array`'s present table.
    pub roots: Vec<AllocationRoot>,
    pub key: u64,
    pub addresses: Range<usize>,
    /// Whether some of its scalars may lie elsewhere.
    is_scattered: bool,
    pub mirror: Arc<Mutex<Mirror>>,
}

impl Entry {
    /// A dead variable's mirror may have the address of a live array, so an address alone says nothing.
    pub fn belongs_to(&self, roots: &[AllocationRoot]) -> bool {
        self.roots.is_empty() || self.roots.iter().any(|own| own.meets(roots))
    }

    /// Whether it meets one of the roots, and its level and that root's pass the test.
    fn meets_at(&self, roots: &[AllocationRoot], test: fn(&usize, &usize) -> bool) -> bool {
        let passes = |own: &AllocationRoot| {
            roots.iter().any(|root| own.meets_one(root) && test(&own.level(), &root.level()))
        };
        self.roots.iter().any(passes)
    }

    pub fn overlaps(&self, addresses: &Range<usize>) -> bool {
        !common(&self.addresses, addresses).is_empty()
    }
}

/// Locks are taken in this order: a present table, a mirror, the device's queue.
pub(crate) type SharedTable = Arc<Mutex<PresentTable>>;

#[derive(Default)]
pub(crate) struct PresentTable {
    /// Sorted by key.
    pub entries: Vec<Entry>,
    pub account: Account,
}

impl PresentTable {
    pub fn insert(&mut self, roots: Vec<AllocationRoot>, key: u64, mirror: Arc<Mutex<Mirror>>) {
        let (addresses, is_scattered) = {
            let placement = &lock(&mirror).host.placement;
            (placement.span.addresses(), placement.is_scattered())
        };
        let position = self.entries.partition_point(|entry| entry.key <= key);
        self.entries.insert(position, Entry { roots, key, addresses, is_scattered, mirror });
    }

    /// For the mirrors that may share memory with what is about to be used, though their addresses do
    /// not show it.
    fn settle(&self, is_written: bool, is_chosen: impl Fn(&Entry) -> bool) {
        for entry in self.entries.iter().filter(|entry| is_chosen(entry)) {
            let mut mirror = lock(&entry.mirror);
            let all = mirror.all();
            mirror.write_back(&all);
            if is_written {
                mirror.invalidate(&all);
            }
        }
    }

    /// Before a value in one of the places `a` changes places with one in `b`. Nothing says which, so
    /// a mirror on either side may belong to both from here on.
    pub fn share_roots(&mut self, a: &[AllocationRoot], b: &[AllocationRoot]) {
        let below = |own: &AllocationRoot, moved: &AllocationRoot| {
            own.path
                .strip_prefix(&*moved.path)
                .filter(|_| own.depth == moved.depth)
                .map(<[_]>::to_vec)
        };
        // One that holds more than the value that moves, as a table does its rows, is out of date.
        let holds_more = |own: &AllocationRoot| {
            a.iter().chain(b).any(|moved| own.meets_one(moved) && below(own, moved).is_none())
        };
        self.release(|entry| entry.roots.iter().any(holds_more));
        for entry in &mut self.entries {
            for own in entry.roots.clone() {
                for (from, to) in [(a, b), (b, a)] {
                    for rest in from.iter().filter_map(|moved| below(&own, moved)) {
                        for to in to {
                            let path = [&*to.path, &rest].concat();
                            let new = AllocationRoot { depth: to.depth, path };
                            entry.roots.extend((!entry.roots.contains(&new)).then_some(new));
                        }
                    }
                }
            }
        }
        self.release(|entry| entry.roots.len() > MOST_ROOTS);
    }

    /// Keeps a walk over many rows from filling the table. Those that a launch holds stay.
    fn limit_item_mirrors(&mut self) {
        let is_item = |entry: &Entry| entry.roots.iter().any(|own| own.level() > 0);
        if self.entries.len() > MOST_ITEM_MIRRORS {
            self.release(|entry| is_item(entry) && Arc::strong_count(&entry.mirror) == 1);
        }
    }

    /// The mirror that has a column, and the column's offset in it. Others that overlap give way.
    pub fn link(
        &mut self,
        roots: &[AllocationRoot],
        key: u64,
        column: &Scalars,
        is_written: bool,
        may_add: bool,
    ) -> Option<(Arc<Mutex<Mirror>>, usize)> {
        self.limit_item_mirrors();
        let is_scattered = column.placement.is_scattered();
        self.settle(is_written, |entry| {
            (is_scattered || entry.is_scattered) && entry.meets_at(roots, usize::ne)
        });
        let addresses = column.placement.span.addresses();
        let is_near = |entry: &Entry| entry.overlaps(&addresses) && entry.belongs_to(roots);
        let candidates =
            self.entries.iter().enumerate().filter(|(_, entry)| entry.key == key && is_near(entry));
        let fitting = candidates.filter_map(|(position, entry)| {
            let mirror = lock(&entry.mirror);
            let offset = mirror
                .host
                .placement
                .offset_of(&column.placement)
                .filter(|_| mirror.host.element == column.element)?;
            Some((
                mirror.newer.count(&(offset..offset + column.placement.length())),
                mirror.all().end,
                position,
                offset,
            ))
        });
        let mut found = fitting.max().map(|(.., position, offset)| (position, offset));
        if found.is_none() && may_add && key == PLAIN_KEY {
            found = self.join_parts(roots, column).map(|position| (position, 0));
        }
        let is_rival = |(position, entry): &(usize, &Entry)| {
            let is_alike = || {
                entry.key == key
                    || entry.meets_at(roots, usize::ne)
                    || lock(&entry.mirror).host.placement.span.item != column.placement.span.item
            };
            Some(*position) != found.map(|found| found.0) && is_near(entry) && is_alike()
        };
        let rivals = self.entries.iter().enumerate().filter(is_rival);
        let rivals: Vec<_> = rivals.map(|(_, entry)| Arc::clone(&entry.mirror)).collect();
        let part = |mirror: &Mirror| mirror.host.placement.indices_at(&addresses);
        if rivals.iter().map(|rival| lock(rival)).any(|rival| rival.newer.count(&part(&rival)) > 0)
        {
            self.write_back(roots, &addresses);
        }
        for mut rival in rivals.iter().filter(|_| is_written).map(|rival| lock(rival)) {
            let range = part(&rival);
            rival.invalidate(&range);
        }
        let Some((position, offset)) = found else {
            let mirror = may_add.then(|| Arc::new(Mutex::new(Mirror::new(column.clone()))))?;
            self.insert(roots.to_vec(), key, Arc::clone(&mirror));
            return Some((mirror, 0));
        };
        let entry = &self.entries[position];
        lock(&entry.mirror).touches = 0;
        Some((Arc::clone(&entry.mirror), offset))
    }

    /// Makes one mirror of those that a slice's parts have, as when a cache is read as far as it has
    /// been filled. Gives its position.
    fn join_parts(&mut self, roots: &[AllocationRoot], column: &Scalars) -> Option<usize> {
        let (addresses, mut whole) =
            (column.placement.span.addresses(), Mirror::new(column.clone()));
        let known = self.entries.len();
        self.entries.retain(|entry| {
            let is_free = entry.key == PLAIN_KEY && Arc::strong_count(&entry.mirror) == 1;
            !(is_free
                && entry.overlaps(&addresses)
                && entry.belongs_to(roots)
                && whole.take_in(&lock(&entry.mirror)))
        });
        (self.entries.len() < known).then_some(())?;
        self.insert(roots.to_vec(), PLAIN_KEY, Arc::new(Mutex::new(whole)));
        Some(self.entries.len() - 1)
    }

    /// Brings these addresses up to date on the host.
    pub fn write_back(&mut self, roots: &[AllocationRoot], addresses: &Range<usize>) {
        for entry in
            self.entries.iter().filter(|entry| entry.overlaps(addresses) && entry.belongs_to(roots))
        {
            let mut mirror = lock(&entry.mirror);
            let range = mirror.host.placement.indices_at(addresses);
            mirror.write_back(&range);
        }
    }

    /// Before the items at these addresses are dropped unread.
    pub fn forget(&mut self, roots: &[AllocationRoot], addresses: &Range<usize>) {
        let is_there = |entry: &&Entry| !entry.is_scattered && entry.overlaps(addresses);
        for entry in self.entries.iter().filter(is_there).filter(|it| it.belongs_to(roots)) {
            let mut mirror = lock(&entry.mirror);
            let range = mirror.host.placement.indices_at(addresses);
            mirror.invalidate(&range);
        }
    }

    /// Before the host reads anything of the chosen mirrors.
    pub fn lend(&mut self, is_chosen: impl Fn(&Entry) -> bool) {
        for entry in self.entries.iter().filter(|entry| is_chosen(entry)) {
            let mut mirror = lock(&entry.mirror);
            let all = mirror.all();
            self.account.note_read(&mut mirror.usage);
            mirror.write_back(&all);
        }
    }

    /// Before the host does anything with them.
    pub fn release(&mut self, is_chosen: impl Fn(&Entry) -> bool) {
        // The memory may die while a loss unwinds, so the mirrors go all the same.
        let lent = catch_unwind(AssertUnwindSafe(|| self.lend(&is_chosen)));
        self.entries.retain(|entry| !is_chosen(entry));
        lent.unwrap_or_else(|panic| resume_unwind(panic));
    }

    /// Before the host uses the items at these addresses. False once further uses need not be told.
    pub fn touch(
        &mut self,
        roots: &[AllocationRoot],
        addresses: &Range<usize>,
        touch: Touch,
    ) -> bool {
        // An item may own sequences, and a row may belong to a table.
        self.settle(touch != Touch::Read, |entry| {
            entry.meets_at(roots, usize::gt)
                || entry.is_scattered && entry.meets_at(roots, usize::lt)
        });
        self.touch_in_place(roots, addresses, touch)
    }

    /// As `touch`, for one number at any depth.
    pub fn touch_number(
        &mut self,
        roots: &[AllocationRoot],
        addresses: &Range<usize>,
        touch: Touch,
    ) -> bool {
        self.settle(touch != Touch::Read, |entry| entry.is_scattered && entry.belongs_to(roots));
        self.touch_in_place(roots, addresses, touch)
    }

    fn touch_in_place(
        &mut self,
        roots: &[AllocationRoot],
        addresses: &Range<usize>,
        touch: Touch,
    ) -> bool {
        let mut is_busy = false;
        for entry in self.entries.iter().filter(|entry| entry.belongs_to(roots)) {
            let mut mirror = lock(&entry.mirror);
            let range = mirror.host.placement.indices_at(addresses);
            // A mirror of whole rows has more than that scalar in the range.
            if touch != Touch::Overwrite || range.len() > 1 {
                mirror.write_back(&range);
            }
            if touch != Touch::Read {
                mirror.invalidate(&range);
            }
            self.account.note_touch(&mirror.usage, mirror.bytes(&range).len(), touch);
            // The other items of a sequence are not to blame.
            let is_elsewhere = range.is_empty() && entry.roots.iter().any(|own| own.level() > 0);
            mirror.touches += u32::from(!is_elsewhere);
            is_busy |= mirror.touches > MOST_TOUCHES;
        }
        match touch {
            _ if !is_busy => return self.entries.iter().any(|entry| entry.belongs_to(roots)),
            Touch::Read => self.lend(|entry| entry.belongs_to(roots)),
            _ => self.release(|entry| entry.belongs_to(roots)),
        }
        false
    }
}
