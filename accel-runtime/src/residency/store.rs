//! The twins that one keeper has, found by owner and by address.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use super::stretches::common;
use super::{Touch, Twin};
use crate::cost::Region;
use crate::layout::Scalars;
use crate::lock;

/// Beyond this many accesses to single elements between launches, all of an array moves at once.
const MOST_TOUCHES: u32 = 32;

/// A variable of the frame at some depth, and fields below it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Owner {
    pub depth: usize,
    pub path: Vec<u16>,
}

impl Owner {
    pub fn is_under(&self, other: &Self) -> bool {
        self.depth == other.depth && self.path.starts_with(&other.path)
    }

    pub fn meets(&self, others: &[Self]) -> bool {
        others.iter().any(|other| self.is_under(other) || other.is_under(self))
    }
}

pub(crate) struct Entry {
    /// Those that its memory may belong to. None in an `Array`'s store.
    pub owners: Vec<Owner>,
    pub key: u64,
    pub addresses: Range<usize>,
    pub twin: Arc<Mutex<Twin>>,
}

impl Entry {
    /// A dead variable's twin may have the address of a live array, so an address alone says nothing.
    pub fn belongs_to(&self, owners: &[Owner]) -> bool {
        self.owners.is_empty() || self.owners.iter().any(|own| own.meets(owners))
    }

    pub fn overlaps(&self, addresses: &Range<usize>) -> bool {
        !common(&self.addresses, addresses).is_empty()
    }
}

/// Locks are taken in this order: a store, a twin, the device's engine.
pub(crate) type Keeper = Arc<Mutex<Store>>;

#[derive(Default)]
pub(crate) struct Store {
    /// Sorted by key.
    pub entries: Vec<Entry>,
    pub region: Region,
}

impl Store {
    pub fn insert(&mut self, owners: Vec<Owner>, key: u64, twin: Arc<Mutex<Twin>>) {
        let addresses = lock(&twin).host.placement.span.addresses();
        let position = self.entries.partition_point(|entry| entry.key <= key);
        self.entries.insert(position, Entry { owners, key, addresses, twin });
    }

    /// The twin that has a column, and the column's offset in it. Others that overlap give way.
    pub fn link(
        &mut self,
        owners: &[Owner],
        key: u64,
        column: &Scalars,
        is_written: bool,
        may_add: bool,
    ) -> Option<(Arc<Mutex<Twin>>, usize)> {
        let addresses = column.placement.span.addresses();
        let is_near = |entry: &Entry| entry.overlaps(&addresses) && entry.belongs_to(owners);
        let candidates =
            self.entries.iter().enumerate().filter(|(_, entry)| entry.key == key && is_near(entry));
        let fitting = candidates.filter_map(|(position, entry)| {
            let twin = lock(&entry.twin);
            let offset = twin
                .host
                .placement
                .offset_of(&column.placement)
                .filter(|_| twin.host.element == column.element)?;
            Some((
                twin.newer.count(&(offset..offset + column.placement.length())),
                twin.all().end,
                position,
                offset,
            ))
        });
        let found = fitting.max().map(|(.., position, offset)| (position, offset));
        let is_rival = |(position, entry): &(usize, &Entry)| {
            let is_alike = || {
                entry.key == key
                    || lock(&entry.twin).host.placement.span.item != column.placement.span.item
            };
            Some(*position) != found.map(|found| found.0) && is_near(entry) && is_alike()
        };
        if self.entries.iter().enumerate().any(|pair| is_rival(&pair)) {
            self.write_back(owners, &addresses);
            for (_, entry) in
                self.entries.iter().enumerate().filter(is_rival).filter(|_| is_written)
            {
                let mut twin = lock(&entry.twin);
                let range = twin.host.placement.indices_at(&addresses);
                twin.invalidate(&range);
            }
        }
        let Some((position, offset)) = found else {
            let twin = may_add.then(|| Arc::new(Mutex::new(Twin::new(column.clone()))))?;
            self.insert(owners.to_vec(), key, Arc::clone(&twin));
            return Some((twin, 0));
        };
        let entry = &self.entries[position];
        lock(&entry.twin).touches = 0;
        Some((Arc::clone(&entry.twin), offset))
    }

    /// Brings these addresses up to date on the host.
    pub fn write_back(&mut self, owners: &[Owner], addresses: &Range<usize>) {
        for entry in self
            .entries
            .iter()
            .filter(|entry| entry.overlaps(addresses) && entry.belongs_to(owners))
        {
            let mut twin = lock(&entry.twin);
            let range = twin.host.placement.indices_at(addresses);
            twin.write_back(&range);
        }
    }

    /// Before the host reads anything of the chosen twins.
    pub fn lend(&mut self, is_chosen: impl Fn(&Entry) -> bool) {
        for entry in self.entries.iter().filter(|entry| is_chosen(entry)) {
            let mut twin = lock(&entry.twin);
            let all = twin.all();
            self.region.note_read(&mut twin.record);
            twin.write_back(&all);
        }
    }

    /// Before the host does anything with them.
    pub fn release(&mut self, is_chosen: impl Fn(&Entry) -> bool) {
        // The memory may die while a loss unwinds, so the twins go all the same.
        let lent = catch_unwind(AssertUnwindSafe(|| self.lend(&is_chosen)));
        self.entries.retain(|entry| !is_chosen(entry));
        lent.unwrap_or_else(|panic| resume_unwind(panic));
    }

    /// Before the host uses the items at these addresses. False once further uses need not be told.
    pub fn touch(&mut self, owners: &[Owner], addresses: &Range<usize>, touch: Touch) -> bool {
        let mut is_busy = false;
        for entry in self.entries.iter().filter(|entry| entry.belongs_to(owners)) {
            let mut twin = lock(&entry.twin);
            let range = twin.host.placement.indices_at(addresses);
            if touch != Touch::Overwrite {
                twin.write_back(&range);
            }
            if touch != Touch::Read {
                twin.invalidate(&range);
            }
            self.region.note_touch(&twin.record, twin.bytes(&range).len(), touch);
            twin.touches += 1;
            is_busy |= twin.touches > MOST_TOUCHES;
        }
        match touch {
            _ if !is_busy => return self.entries.iter().any(|entry| entry.belongs_to(owners)),
            Touch::Read => self.lend(|entry| entry.belongs_to(owners)),
            _ => self.release(|entry| entry.belongs_to(owners)),
        }
        false
    }
}
