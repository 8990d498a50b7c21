//! What host code tells a data region before it uses arrays. Once told, the region needs no repeat until
//! a mirror changes, and a repeat costs the test of one bit.

use super::{DataRegion, Place, Touch};
use crate::memory::span::Span;
use crate::support::aside::aside;
use crate::support::{lock, settings};

/// Never cleared.
const UNNUMBERED: u64 = 1 << 63;

/// Below this many plain turns of a host loop, no transfer would be cheaper.
const LEAST_PATIENCE: usize = 4096;
/// The bus moves about this many bytes in the time of one.
const BYTES_A_TURN: usize = 16;

/// Some places, and one thing that is done to them.
pub struct Concern {
    /// The same all through the function. Those that are not worth one share the highest.
    pub bit: u64,
    /// Those that it is about.
    pub places: &'static [Place],
}

impl DataRegion {
    #[inline(always)]
    fn has_news(&self, bits: u64) -> bool {
        self.news.get() & bits != 0
    }

    fn settle(&self, concern: &Concern) {
        self.news.update(|news| news & (!concern.bit | UNNUMBERED));
    }

    /// Before host code reads these places.
    #[inline(always)]
    pub fn lend(&self, concern: &Concern) {
        fn lend(region: &DataRegion, concern: &Concern) {
            let roots = region.roots(concern.places);
            region.table().lend(|entry| entry.belongs_to(&roots));
            region.settle(concern);
        }
        if self.has_news(concern.bit) {
            aside(move || lend(self, concern));
        }
    }

    /// Before host code does anything with these places.
    #[inline(always)]
    pub fn release(&self, concern: &Concern) {
        fn release(region: &DataRegion, concern: &Concern) {
            region.release_places(concern.places);
            region.settle(concern);
        }
        if self.has_news(concern.bit) {
            aside(move || release(self, concern));
        }
    }

    /// Before a `Vec` with these items is cut to a length. The concern is that of `release`.
    #[inline(always)]
    pub fn truncate(&self, concern: &Concern, items: Span, length: usize) {
        fn tell(region: &DataRegion, concern: &Concern, dropped: Span) {
            region.table().forget(&region.roots(concern.places), &dropped.addresses());
            region.release(concern);
        }
        if self.has_news(concern.bit) {
            aside(move || tell(self, concern, items.part(&(length..))));
        }
    }

    /// Before host code uses some items of a slice. The concern is that of `lend` if it only reads
    /// them, and otherwise that of `release`.
    #[inline(always)]
    pub fn touch(&self, concern: &Concern, items: Span, touch: Touch) {
        fn tell(region: &DataRegion, concern: &Concern, items: Span, touch: Touch) {
            let touch =
                if touch == Touch::Overwrite && items.count > 1 { Touch::Update } else { touch };
            if !region.table().touch(&region.roots(concern.places), &items.addresses(), touch) {
                region.settle(concern);
            }
        }
        if self.has_news(concern.bit) {
            aside(move || tell(self, concern, items, touch));
        }
    }

    /// As `touch`, for a number that host code has a reference to, and has not yet used.
    #[inline(always)]
    pub fn touch_number<T>(&self, concern: &Concern, number: *const T, touch: Touch) {
        fn tell(
            region: &DataRegion,
            concern: &Concern,
            addresses: std::ops::Range<usize>,
            touch: Touch,
        ) {
            if !region.table().touch_number(&region.roots(concern.places), &addresses, touch) {
                region.settle(concern);
            }
        }
        if self.has_news(concern.bit) {
            let start = number.expose_provenance();
            aside(move || tell(self, concern, start..start + size_of::<T>(), touch));
        }
    }

    /// Whether even a small loop over these places should ask before it runs as written.
    #[inline(always)]
    pub fn tracks(&self, concern: &Concern) -> bool {
        fn tracks(region: &DataRegion, concern: &Concern) -> bool {
            let (roots, table) = (region.roots(concern.places), region.table());
            let mut own = table.entries.iter().filter(|entry| entry.belongs_to(&roots));
            let is_tracked = own.any(|entry| lock(&entry.mirror).is_tracked());
            if !is_tracked {
                region.settle(concern);
            }
            is_tracked
        }
        self.has_news(concern.bit) && aside(move || tracks(self, concern))
    }

    /// Before a turn of a host loop: whether to bring these places back, and go on as written.
    ///
    /// That is so if they need nothing, or once telling has cost what moving them would. `bit` has
    /// those of all that would be brought back, and telling costs each turn `cost` plain ones.
    #[inline(always)]
    pub fn may_rest(&self, concern: &Concern, cost: usize) -> bool {
        fn is_worth_it(region: &DataRegion, concern: &Concern) -> bool {
            let (roots, table) = (region.roots(concern.places), region.table());
            let own = table.entries.iter().filter(|entry| entry.belongs_to(&roots));
            let at_stake = own.map(|entry| lock(&entry.mirror).bytes_at_stake());
            let is_spent = |bytes| region.idle.get() > LEAST_PATIENCE + bytes / BYTES_A_TURN;
            settings::toss().unwrap_or_else(|| at_stake.reduce(|a, b| a + b).is_none_or(is_spent))
        }
        if !self.has_news(concern.bit) {
            return true;
        }
        let before = self.idle.replace(self.idle.get().saturating_add(cost));
        let has_doubled = before ^ self.idle.get() > before;
        has_doubled && aside(move || is_worth_it(self, concern))
    }
}
