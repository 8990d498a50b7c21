//! Moves bytes with all threads.

use std::sync::Mutex;

use super::executor::{Threads, run};
use super::write_only::WriteOnly;
use crate::support::lock;

/// Copies up to this size are not worth waking a thread for.
const SMALL_COPY: usize = 1 << 20;
const COPY_PIECE: usize = 128 << 10;
/// Packing goes through a buffer that stays in the first-level cache.
const PACKING_BUFFER: usize = 8 << 10;
const PACKING_PIECE: usize = 16 * PACKING_BUFFER;

/// `copy_from_slice`, on several threads if it is large.
pub(crate) fn copy(from: &[u8], mut to: WriteOnly<'_>) {
    if from.len() <= SMALL_COPY {
        return to.copy_from_slice(from);
    }
    let pieces: Vec<_> =
        from.chunks(COPY_PIECE).map(|from| Mutex::new((from, to.split_off(from.len())))).collect();
    let copied = run(pieces.len(), Threads::All, &|index| {
        let (from, to) = &mut *lock(&pieces[index]);
        to.copy_from_slice(from);
        true
    });
    assert!(copied, "accel: bug: a copy was cut short");
}

/// Has `pack` make each part of `to`, given the part's offset.
pub(crate) fn fill(mut to: WriteOnly<'_>, pack: &(dyn Fn(usize, &mut [u8]) + Sync)) {
    let next = || Some(to.split_off(to.len().min(PACKING_PIECE))).filter(|piece| !piece.is_empty());
    let pieces: Vec<_> = std::iter::from_fn(next).map(Mutex::new).collect();
    let filled = run(pieces.len(), Threads::All, &|index| {
        let (mut piece, mut buffer) = (lock(&pieces[index]), [0; PACKING_BUFFER]);
        for start in (0..piece.len()).step_by(PACKING_BUFFER) {
            let part = &mut buffer[..PACKING_BUFFER.min(piece.len() - start)];
            pack(index * PACKING_PIECE + start, part);
            piece.slice(start..start + part.len()).copy_from_slice(part);
        }
        true
    });
    assert!(filled, "accel: bug: packing was cut short");
}

/// Gives `unpack` each part of `from`, with the part's offset.
pub(crate) fn drain(from: &[u8], threads: Threads, unpack: &(dyn Fn(usize, &[u8]) + Sync)) {
    let drained = run(from.len().div_ceil(PACKING_PIECE), threads, &|index| {
        let start = index * PACKING_PIECE;
        unpack(start, &from[start..from.len().min(start + PACKING_PIECE)]);
        true
    });
    assert!(drained, "accel: bug: unpacking was cut short");
}
