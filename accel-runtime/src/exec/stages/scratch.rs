//! An array that lasts from one stage to the next, and is never moved for its own sake.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use crate::device::Gpu;
use crate::kernel::reason::Reason;
use crate::memory::layout::{Placement, Scalars, filled};
use crate::memory::value::Type;
use crate::residency::Hold;
use crate::support::lock;

pub(super) struct Scratch {
    /// Declared first, so that it goes before its memory does.
    array: Hold,
    /// Words, so that any scalar is aligned. Pages that nothing touches cost nothing.
    memory: Vec<u64>,
    /// Whether its memory outlasts it.
    is_reused: bool,
}

/// The memory of earlier launches, oldest first. Clearing or faulting in new pages can cost more than the stages.
static SPARE: Mutex<Vec<Vec<u64>>> = Mutex::new(Vec::new());
/// The allocator keeps smaller ones by itself.
const REUSED_WORDS: RangeInclusive<usize> = 16 << 10..=17 << 20;

impl Scratch {
    pub fn new(element: Type, length: usize) -> Result<Self, Reason> {
        let memory = filled(words(element, length)?, || Some(0u64)).ok_or(Reason::NoScratch)?;
        Ok(Self::within(memory, element, length))
    }

    fn within(mut memory: Vec<u64>, element: Type, length: usize) -> Self {
        let placement = Placement::packed(memory.as_mut_ptr().cast(), length, element.size());
        Self { array: Hold::scratch(Scalars { placement, element }), memory, is_reused: false }
    }

    /// It may hold what an earlier launch left, if any bits are valid for its type.
    pub fn reused(element: Type, length: usize) -> Result<Self, Reason> {
        let words = words(element, length)?;
        if element == Type::Bool || !REUSED_WORDS.contains(&words) {
            return Self::new(element, length);
        }
        let mut spare = lock(&SPARE);
        let fits = spare.iter().position(|memory| (words..=2 * words).contains(&memory.len()));
        let memory = fits.map(|at| spare.remove(at));
        drop(spare);
        let mut scratch = match memory {
            Some(memory) => Self::within(memory, element, length),
            None => {
                let mut scratch = Self::new(element, length)?;
                ask_for_huge_pages(&mut scratch.memory);
                scratch
            }
        };
        scratch.is_reused = true;
        Ok(scratch)
    }

    /// Whatever the device's buffer happens to hold counts as its contents.
    pub fn on_device(gpu: Gpu, element: Type, length: usize) -> Result<Self, Reason> {
        let mut scratch = Self::reused(element, length)?;
        if scratch.array.size() as u64 > gpu.properties().largest_binding {
            return Err(Reason::NoScratch);
        }
        let (mut mirror, all) = scratch.array.mirror(&(0..length));
        mirror.allocate(gpu)?;
        mirror.valid.add(all);
        drop(mirror);
        Ok(scratch)
    }

    pub fn array(&mut self) -> &mut Hold {
        &mut self.array
    }
}

/// Bins are updated at random, and with small pages most updates would miss the TLB.
fn ask_for_huge_pages(memory: &mut [u64]) {
    #[cfg(all(
        target_os = "linux",
        not(miri),
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    {
        const HUGE_PAGE: usize = 2 << 20;
        const MADV_HUGEPAGE: i32 = 14;
        unsafe extern "C" {
            fn madvise(address: *mut u8, length: usize, advice: i32) -> i32;
        }
        let first = memory.as_mut_ptr().cast::<u8>();
        let skipped = first.addr().next_multiple_of(HUGE_PAGE) - first.addr();
        let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
        if length > 0 {
            // SAFETY: these pages lie inside `memory`, and the advice leaves their contents alone.
            unsafe { madvise(first.add(skipped), length, MADV_HUGEPAGE) };
        }
    }
    _ = memory;
}

fn words(element: Type, length: usize) -> Result<usize, Reason> {
    length.checked_mul(element.size()).map(|size| size.div_ceil(8)).ok_or(Reason::NoScratch)
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.array.invalidate(&(0..self.array.length()));
        if self.is_reused {
            let mut spare = lock(&SPARE);
            spare.push(std::mem::take(&mut self.memory));
            while spare.iter().map(Vec::len).sum::<usize>() > *REUSED_WORDS.end() {
                spare.remove(0);
            }
        }
    }
}
