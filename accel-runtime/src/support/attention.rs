//! The one word that tells a small call whether it has anything to do but run as written.
//!
//! Each thread has its own, and it is no atomic, so the optimiser may test it once for a whole loop.

use std::cell::Cell;

/// The other flags may be out of date.
const UNREAD: u8 = 1;
const REPORTING: u8 = 2;
const PROFILING: u8 = 4;
/// Even a small loop must go through `launch`.
const FORCED: u8 = 8;
/// An annotated function is calling another, which has yet to take its offer.
const OFFERED: u8 = 16;

thread_local!(static WORD: Cell<u8> = const { Cell::new(UNREAD) });

/// Who wants to know of a small loop.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Audience {
    Nobody,
    /// It only counts.
    Profile,
    Launch,
}

/// Whether a call may run as written, with no data region and no count.
#[inline(always)]
pub fn is_unwatched() -> bool {
    WORD.get() == 0
}

/// Whether an annotated caller waits for a function to take its offer.
#[inline(always)]
pub fn is_offered() -> bool {
    WORD.get() & OFFERED != 0
}

#[inline]
pub(crate) fn set_offered(is_offered: bool) {
    WORD.set(WORD.get() & !OFFERED | if is_offered { OFFERED } else { 0 });
}

#[inline(always)]
pub(crate) fn calls_are_watched() -> bool {
    WORD.get() & (UNREAD | REPORTING | PROFILING) != 0
}

#[inline(always)]
pub(crate) fn is_only_profiled() -> bool {
    WORD.get() == PROFILING
}

#[inline(always)]
pub(crate) fn calls_are_only_counted() -> bool {
    WORD.get() & (UNREAD | REPORTING | PROFILING) == PROFILING
}

/// Says `Launch` until the settings have been read.
#[inline(always)]
pub(crate) fn audience() -> Audience {
    match WORD.get() & (UNREAD | PROFILING | FORCED) {
        0 => Audience::Nobody,
        PROFILING => Audience::Profile,
        _ => Audience::Launch,
    }
}

/// After a change to the settings.
pub(crate) fn invalidate() {
    WORD.set(WORD.get() | UNREAD);
}

#[inline]
pub(crate) fn is_stale() -> bool {
    WORD.get() & UNREAD != 0
}

/// What the settings ask of this thread's small calls.
pub(crate) struct Demands {
    pub is_reporting: bool,
    pub is_profiling: bool,
    /// Even a small loop must go through `launch`.
    pub is_forced: bool,
}

pub(crate) fn set(Demands { is_reporting, is_profiling, is_forced }: Demands) {
    let flags = [(REPORTING, is_reporting), (PROFILING, is_profiling), (FORCED, is_forced)];
    let set = flags.into_iter().filter(|&(_, is_set)| is_set);
    WORD.set(set.fold(WORD.get() & OFFERED, |word, (flag, _)| word | flag));
}
