//! Packed copies of the small columns that are slow to read in place, such as an enum's fields.

use crate::kernel::descriptor::Access;
use crate::kernel::job::Job;
use crate::memory::layout::Placement;
use crate::memory::write_only::WriteOnly;
use crate::residency::Held;

/// For all columns of a launch together.
const LIMIT: usize = 32 << 20;

pub(super) struct Packed {
    pub placement: Placement,
    /// What the placement points to, in words so that any scalar is aligned.
    _words: Vec<u64>,
}

/// One entry for each array of the job.
pub(super) fn pack(job: &Job, holds: &[Held<'_>]) -> Vec<Option<Packed>> {
    let mut room = LIMIT;
    let pack_one = |(index, Held(array)): (usize, &Held<'_>)| {
        let (size, scalar) = (array.size(), array.element()?.size());
        let pays = job.access(index) == Access::Read
            && array.placement()?.is_slow(scalar)
            && (array.length() as f32) < job.work;
        room = room.checked_sub(size).filter(|_| pays)?;
        let mut words = vec![0u64; size.div_ceil(8)];
        // SAFETY: the words have at least `size` bytes, and any bytes are valid in them.
        array.read(
            0,
            WriteOnly::from_mut(unsafe {
                std::slice::from_raw_parts_mut(words.as_mut_ptr().cast(), size)
            }),
        );
        Some(Packed {
            placement: Placement::packed(words.as_mut_ptr().cast(), array.length(), scalar),
            _words: words,
        })
    };
    holds.iter().enumerate().map(pack_one).collect()
}
