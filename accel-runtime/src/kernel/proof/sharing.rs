//! How many threads share each segment of a launch. That decides the order of its sums, so it follows from
//! the sizes alone.

use std::cell::Cell;

use super::Interval;

const WORKGROUP: u64 = 256;
/// Threads that fill a large GPU.
const FULL: u64 = 1 << 18;
/// Enough that the last to start are a small share of all.
const PLENTY: u64 = 1 << 20;
/// Up to this width, most GPUs need no barrier.
const SUBGROUP: u64 = 32;
/// The neighbouring threads whose loads fill a memory sector.
const SECTOR: u64 = 8;
/// A smaller launch is over at once however it runs, and so keeps its order unless its segments are long.
const LEAST_ITERATIONS: u64 = 1 << 15;
const LONG: u64 = 256;
/// One thread adds up the totals of a scan's parts.
const MOST_SCANNED_PARTS: u64 = 256;

thread_local!(static SEED: Cell<Option<u64>> = const { Cell::new(None) });

/// For tests: has this thread's launches share their segments however short, with a width and parts
/// that follow from the seed.
pub fn with_shared_segments<R>(seed: u64, run: impl FnOnce() -> R) -> R {
    crate::support::scoped::with(&SEED, Some(seed), run)
}

pub(crate) fn test_seed() -> Option<u64> {
    SEED.get()
}

/// A kernel's inner loops, which several threads may share.
pub struct Segments {
    /// What neighbouring threads take.
    pub layout: Layout,
    /// When it is worth it.
    pub need: Need,
    /// Unless these surely hold, no threads share a segment.
    pub conditions: &'static [u32],
    /// For each loop, the ends of each of its axes.
    pub lengths: &'static [&'static [(u32, u32)]],
    /// Whether data sets the lengths. Those above are then of all segments together.
    pub is_ragged: bool,
    /// Whether data picks the rows that they go along.
    pub gathers_rows: bool,
    /// The iterations that a thread takes in one round.
    pub items: u32,
    /// What the scratch arrays leave room for.
    pub least_width: u32,
    /// A shorter segment has more work outside its shared loops than in them.
    pub least_length: u32,
    /// Whether it gains if one round covers a segment.
    pub keeps_rows: bool,
    /// Whether its threads meet in every round.
    pub scans: bool,
    /// The dispatches that a segment in several parts takes, if it may have several. An even one runs every
    /// part, and an odd one combines their results.
    pub stages: Option<u32>,
    /// The words that a part hands on.
    pub words: u32,
}

/// What neighbouring threads take, so that their accesses coalesce.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Neighbouring iterations of one segment.
    Along,
    /// Neighbouring segments.
    Across,
}

/// When a thread for each segment is slower.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Its accesses would not coalesce.
    Always,
    /// Only if that leaves the GPU partly idle.
    FewSegments,
    /// Only if it leaves it mostly idle, since those threads share their loads.
    VeryFewSegments,
}

#[derive(Clone, Copy)]
pub(crate) struct Sharing {
    pub of: &'static Segments,
    /// A segment's threads in one workgroup, a power of two. Under tiles, those that combine an item's parts.
    pub width: u32,
    /// A segment's workgroups.
    pub parts: u32,
    /// The most iterations in one part.
    pub span: u32,
    /// If it is a contraction's tiles that are in parts, the position of their shader among the alternatives.
    pub tiles: Option<usize>,
}

impl Segments {
    /// Of the longest loop, if its threads can count it in 32 bits.
    pub(super) fn length(&self, of: impl Fn(u32) -> Interval) -> Option<u64> {
        self.conditions.iter().all(|&condition| of(condition).holds()).then_some(())?;
        let trips = |&(start, end): &(u32, u32)| match of(start).bounds().zip(of(end).bounds()) {
            Some(((first, _), (_, last))) => {
                u64::try_from((last - first).max(0)).unwrap_or(u64::MAX)
            }
            None => 0,
        };
        let lengths =
            self.lengths.iter().map(|axes| axes.iter().map(trips).fold(1, u64::saturating_mul));
        lengths.max().filter(|&length| length < (1 << 31) - (1 << 24))
    }

    /// `None` if a thread for each segment is as good.
    pub(crate) fn share(&'static self, segments: u64, length: u64) -> Option<Sharing> {
        let length = if self.is_ragged { length.div_ceil(segments) } else { length };
        if let Some(seed) = SEED.get().filter(|_| length > 0) {
            let parts = self.stages.map_or(1, |_| [1, 1, 2, 5][seed as usize / 9 % 4]);
            return Some(self.cut(length, (1 << (seed % 9)).max(self.least_width.into()), parts));
        }
        let is_large = segments.saturating_mul(length) >= LEAST_ITERATIONS;
        let pays = match self.need {
            Need::Always => length >= LONG || is_large && (self.is_ragged || length > SECTOR),
            Need::FewSegments => {
                segments < FULL / 4 && (length >= LONG || is_large && length >= 64)
            }
            Need::VeryFewSegments => segments <= FULL / 16 && length >= 4 * LONG,
        };
        let is_long = length >= self.least_length.into() || segments < FULL / 64;
        (pays && is_long && length > 0).then_some(())?;
        let width = self.width(segments, length).max(self.least_width.into());
        let (round, workgroups) =
            (width * u64::from(self.items), segments.div_ceil(WORKGROUP / width));
        let mut parts = (PLENTY / WORKGROUP / workgroups).min(length / (2 * round));
        if self.scans {
            parts = parts.min(MOST_SCANNED_PARTS);
        }
        // More stages cost launches, and a second reading of what a scan or a later loop loads.
        let enough = match self.stages {
            _ if self.scans => FULL / 8,
            Some(2) if segments.saturating_mul(length) >= 256 * PLENTY => PLENTY,
            _ => FULL / 2,
        };
        if self.stages.is_none() || workgroups * WORKGROUP >= enough || parts < 4 {
            parts = 1;
        }
        Some(self.cut(length, width, parts))
    }

    fn cut(&'static self, length: u64, width: u64, parts: u64) -> Sharing {
        let round = width * u64::from(self.items);
        let span = if parts == 1 { length } else { length.div_ceil(parts).next_multiple_of(round) };
        Sharing {
            of: self,
            width: width as u32,
            parts: length.div_ceil(span) as u32,
            span: span as u32,
            tiles: None,
        }
    }

    fn width(&self, segments: u64, length: u64) -> u64 {
        let one_round = length.div_ceil(self.items.into()).next_power_of_two().min(WORKGROUP);
        let for_threads = |threads: u64| threads.div_ceil(segments).next_power_of_two();
        match self.layout {
            // More threads coalesce better, and fewer fill more of their rounds.
            Layout::Along if self.is_ragged => {
                let threads = ((length + length / 2).isqrt() / 2).max(length / 16);
                1 << threads.clamp(1, WORKGROUP).ilog2()
            }
            Layout::Along => {
                let wanted = if self.keeps_rows {
                    WORKGROUP
                } else {
                    for_threads(if self.scans { FULL / 2 } else { PLENTY })
                };
                // A request for part of a cache line costs as much as one for all of it.
                let fewest = match self.gathers_rows {
                    true => (2 * SECTOR).min(length / 2),
                    false => SECTOR.min(length / 5),
                };
                wanted.max(SUBGROUP).min(one_round).max(1 << fewest.max(1).ilog2())
            }
            Layout::Across => {
                // Parts add threads more cheaply than short stretches of a row do.
                let fewest = if self.stages.is_none() || self.scans { SECTOR } else { SUBGROUP };
                for_threads(FULL)
                    .min(WORKGROUP / segments.next_power_of_two().min(fewest))
                    .min(one_round)
            }
        }
    }
}

impl Sharing {
    pub fn stages(self) -> u32 {
        if self.tiles.is_some() {
            return 2;
        }
        self.of.stages.filter(|_| self.parts > 1).unwrap_or(1)
    }

    /// The width in a stage, and the workgroups that it takes for so many segments.
    pub fn grid(self, stage: u32, segments: u64) -> (u32, u64) {
        let (width, parts) = match stage % 2 {
            0 => (self.width, self.parts),
            _ if self.tiles.is_some() => (self.width, 1),
            _ => (self.parts.next_power_of_two().min(WORKGROUP as u32), 1),
        };
        (width, segments.div_ceil(WORKGROUP / u64::from(width)) * u64::from(parts))
    }

    /// The bytes through which the stages hand on their results.
    pub fn partials(self, segments: u64) -> usize {
        let slots = if self.parts == 1 { 0 } else { segments as usize * (self.parts as usize + 1) };
        4 * self.of.words as usize * slots
    }
}
