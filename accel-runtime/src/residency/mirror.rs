//! A column's copy on the device, and which side has each range of it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::stretches::{Stretches, common};
use super::usage::Usage;
use crate::device::{Buffer, Gpu, binding_size};
use crate::kernel::descriptor::Function;
use crate::kernel::reason::Reason;
use crate::memory::layout::Scalars;
use crate::observer::{self, Direction};

/// Ranges count scalars. Its present table sees to it that the host's memory lives as long as it does.
pub(crate) struct Mirror {
    pub host: Scalars,
    pub buffer: Option<Arc<Buffer>>,
    /// What the device has.
    pub valid: Stretches,
    /// What only the device has.
    pub newer: Stretches,
    /// Where the host is known to hold `filling`, which the device can make for itself.
    pub(super) uniform: Stretches,
    pub(super) filling: u64,
    /// Downloads count for it.
    pub written_by: Option<&'static Function>,
    /// The host's accesses to single elements since the last launch.
    pub(super) touches: u32,
    pub usage: Usage,
}

impl Mirror {
    pub fn new(host: Scalars) -> Self {
        Self {
            host,
            buffer: None,
            valid: Stretches::default(),
            newer: Stretches::default(),
            uniform: Stretches::default(),
            filling: 0,
            written_by: None,
            touches: 0,
            usage: Usage::default(),
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.host.placement.length()
    }

    pub fn bytes(&self, range: &Range<usize>) -> Range<usize> {
        range.start * self.host.element.size()..range.end * self.host.element.size()
    }

    /// How many scalars of `range` an upload would have to move.
    pub fn missing(&self, range: &Range<usize>) -> usize {
        let known = if self.buffer.is_some() { &self.valid } else { &self.uniform };
        range.len() - known.count(range)
    }

    /// Whether anything is known of it that a loop as written would lose.
    pub fn is_tracked(&self) -> bool {
        !self.valid.is_empty() || self.usage.is_telling()
    }

    /// The bytes that the device has, or can make for itself.
    pub fn bytes_at_stake(&self) -> usize {
        (self.all().len() - self.missing(&self.all())) * self.host.element.size()
    }

    pub fn allocate(&mut self, gpu: Gpu) -> Result<Arc<Buffer>, Reason> {
        if let Some(buffer) = &self.buffer {
            return Ok(Arc::clone(buffer));
        }
        let buffer = gpu.allocate(self.host.size())?;
        if !self.uniform.is_empty() {
            buffer.fill(&self.filling.to_le_bytes()[..self.host.element.size()])?;
            self.valid = std::mem::take(&mut self.uniform);
        }
        Ok(Arc::clone(self.buffer.insert(Arc::new(buffer))))
    }

    /// Gives the device what it lacks of `range`, which a live borrow covers.
    pub fn upload(
        &mut self,
        range: &Range<usize>,
        function: &'static Function,
    ) -> Result<(), Reason> {
        let buffer = Arc::clone(self.buffer.as_ref().expect("it has been allocated"));
        for gap in self.valid.gaps(range) {
            let (bytes, size) = (self.bytes(&gap), self.host.element.size());
            // Transfers go by words, and the rest of a word at either end may be only on the device.
            let words = bytes.start / 4 * 4 / size..bytes.end.next_multiple_of(4) / size;
            let keeps_edges = self.valid.count(&words) > 0;
            observer::transfer(function, Direction::ToDevice, bytes.len(), || {
                // SAFETY: the range is borrowed.
                buffer.upload(bytes.clone(), keeps_edges, &|offset, to| unsafe {
                    self.host.read(offset, to)
                })
            })?;

            self.valid.add(gap);
        }
        Ok(())
    }

    /// Takes over what the mirror of a part of its slice has, without the host. False if it cannot.
    pub(super) fn take_in(&mut self, part: &Self) -> bool {
        let (size, offset) =
            (self.host.element.size(), self.host.placement.offset_of(&part.host.placement));
        let Some(offset) = offset.filter(|_| self.host.element == part.host.element && size >= 4)
        else {
            return false;
        };
        let shifted = |range: Range<usize>| range.start + offset..range.end + offset;
        if let Some(from) = &part.buffer {
            let fits = binding_size(self.host.size()) <= from.gpu().properties().largest_binding;
            let copy = |to: Arc<Buffer>| {
                let mut valid = part.valid.within(&part.all());
                valid.try_for_each(|range| {
                    from.copy_to(part.bytes(&range), &to, (range.start + offset) * size)
                })
            };
            if !fits || self.allocate(from.gpu()).and_then(copy).is_err() {
                return false;
            }
        }
        part.valid.within(&part.all()).for_each(|range| self.valid.add(shifted(range)));
        part.newer.within(&part.all()).for_each(|range| self.newer.add(shifted(range)));
        self.written_by = part.written_by.or(self.written_by);
        self.usage.regret += part.usage.regret;
        self.usage.would_be_there |= part.usage.would_be_there;
        self.usage.would_be_newer += part.usage.would_be_newer;
        true
    }

    pub fn note_written(&mut self, range: Range<usize>, function: &'static Function) {
        self.valid.add(range.clone());
        self.newer.add(range);
        self.written_by = Some(function);
    }

    /// Forgets what the device has of `range`.
    pub fn invalidate(&mut self, range: &Range<usize>) {
        [&mut self.valid, &mut self.newer, &mut self.uniform]
            .into_iter()
            .for_each(|set| set.remove(range));
    }

    /// Brings `range` up to date on the host.
    pub fn write_back(&mut self, range: &Range<usize>) {
        let parts: Vec<_> = self.newer.within(range).collect();
        for part in parts {
            // If it is lost, each later use panics too.
            self.download(&part, &self.host, 0);
            self.newer.remove(&part);
        }
    }

    /// Puts what is newer of the scalars from `start` on into `copy`, a column like a part of this one.
    pub fn copy_newer(&self, start: usize, copy: &Scalars) {
        let range = common(&self.all(), &(start..start + copy.placement.length()));
        self.newer.within(&range).for_each(|part| self.download(&part, copy, start));
    }

    fn download(&self, part: &Range<usize>, to: &Scalars, start: usize) {
        let (Some(buffer), Some(function)) = (&self.buffer, self.written_by) else { return };
        let (bytes, start) = (self.bytes(part), start * self.host.element.size());
        // SAFETY: a range is newer on the device only if a kernel wrote it through a unique borrow, and
        // host code has not used it since. The caller of `launch` vouched for what the kernel stored.
        let mut receive = |offset, from: &[u8]| unsafe { to.write(offset - start, from) };
        let download = || buffer.download(bytes.clone(), &mut receive);
        if let Err(reason) = observer::transfer(function, Direction::ToHost, bytes.len(), download)
        {
            report_loss(function, &reason);
        }
    }
}

pub(crate) fn report_loss(function: &Function, reason: &Reason) -> ! {
    panic!("accel: the results of `{}` were lost on the GPU: {reason}", function.name)
}

/// For a destructor. A second panic would abort, and the first already says that the results are
/// incomplete. Code that `started_in_a_panic`, and goes on after it, must not see stale data.
pub(crate) fn unless_unwinding(started_in_a_panic: bool, work: impl FnOnce()) {
    if std::thread::panicking() && !started_in_a_panic {
        drop(catch_unwind(AssertUnwindSafe(work)))
    } else {
        work()
    }
}
