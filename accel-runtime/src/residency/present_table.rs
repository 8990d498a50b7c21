//! The mirrors of one data region or `Array`, found by allocation root and by address.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::places::ITEM_FIELDS;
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

/// Of the sequences that lie in another's items, so many keep their mirrors at once.
const MOST_ITEM_MIRRORS: usize = 16;

/// A variable of the data region at some depth, and fields below it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct AllocationRoot {
    pub depth: usize,
    pub path: Vec<u16>,
}

impl AllocationRoot {
    pub fn is_under(&self, other: &Self) -> bool {
        self.depth == other.depth && self.path.starts_with(&other.path)
    }

    /// How many sequences lie on the way to it.
    fn level(&self) -> usize {
        self.path[1..].iter().filter(|field| ITEM_FIELDS.contains(field)).count()
    }

    pub fn meets(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.is_under(other) || other.is_under(self))
    }
}

pub(crate) struct Entry {
    /// Those that its memory may belong to. None in an `Array`'s present table.
    pub roots: Vec<AllocationRoot>,
    pub key: u64,
    pub addresses: Range<usize>,
    pub mirror: Arc<Mutex<Mirror>>,
}

impl Entry {
    /// A dead variable's mirror may have the address of a live array, so an address alone says nothing.
    pub fn belongs_to(&self, roots: &[AllocationRoot]) -> bool {
        self.roots.is_empty() || self.roots.iter().any(|own| own.meets(roots))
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
        let addresses = lock(&mirror).host.placement.span.addresses();
        let position = self.entries.partition_point(|entry| entry.key <= key);
        self.entries.insert(position, Entry { roots, key, addresses, mirror });
    }

    /// Before these roots are used. The mirror of a sequence of sequences and that of one of its items
    /// may share memory, which their addresses do not show.
    fn settle_other_levels(&self, roots: &[AllocationRoot], is_written: bool) {
        let is_at_other_level = |own: &AllocationRoot| {
            roots
                .iter()
                .any(|root| own.level() != root.level() && own.meets(std::slice::from_ref(root)))
        };
        for entry in self.entries.iter().filter(|entry| entry.roots.iter().any(is_at_other_level)) {
            let mut mirror = lock(&entry.mirror);
            let all = mirror.all();
            mirror.write_back(&all);
            if is_written {
                mirror.invalidate(&all);
            }
        }
    }

    /// Keeps a walk over many rows from filling the table. Those that a launch holds stay.
    fn limit_item_mirrors(&mut self) {
        let is_item = |entry: &Entry| entry.roots.iter().any(|own| own.level() > 0);
        if self.entries.iter().filter(|entry| is_item(entry)).count() > MOST_ITEM_MIRRORS {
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
        self.settle_other_levels(roots, is_written);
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
        let found = fitting.max().map(|(.., position, offset)| (position, offset));
        let is_rival = |(position, entry): &(usize, &Entry)| {
            let is_alike = || {
                entry.key == key
                    || lock(&entry.mirror).host.placement.span.item != column.placement.span.item
            };
            Some(*position) != found.map(|found| found.0) && is_near(entry) && is_alike()
        };
        if self.entries.iter().enumerate().any(|pair| is_rival(&pair)) {
            self.write_back(roots, &addresses);
            for (_, entry) in
                self.entries.iter().enumerate().filter(is_rival).filter(|_| is_written)
            {
                let mut mirror = lock(&entry.mirror);
                let range = mirror.host.placement.indices_at(&addresses);
                mirror.invalidate(&range);
            }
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
        self.settle_other_levels(roots, touch != Touch::Read);
        let mut is_busy = false;
        for entry in self.entries.iter().filter(|entry| entry.belongs_to(roots)) {
            let mut mirror = lock(&entry.mirror);
            let range = mirror.host.placement.indices_at(addresses);
            if touch != Touch::Overwrite {
                mirror.write_back(&range);
            }
            if touch != Touch::Read {
                mirror.invalidate(&range);
            }
            self.account.note_touch(&mirror.usage, mirror.bytes(&range).len(), touch);
            mirror.touches += 1;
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
