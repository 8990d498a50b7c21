//! Sets of indices, as sorted ranges.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stretches(Vec<Range<usize>>);

pub(crate) fn common(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

impl Stretches {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, mut new: Range<usize>) {
        if new.is_empty() {
            return;
        }
        let first = self.0.partition_point(|own| own.end < new.start);
        let last = self.0.partition_point(|own| own.start <= new.end);
        for own in &self.0[first..last] {
            new = own.start.min(new.start)..own.end.max(new.end);
        }
        match &mut self.0[first..last] {
            [only] => *only = new,
            _ => drop(self.0.splice(first..last, [new])),
        }
    }

    pub fn remove(&mut self, gone: &Range<usize>) {
        if self.within(gone).next().is_some() {
            self.0 =
                self.within(&(0..gone.start)).chain(self.within(&(gone.end..usize::MAX))).collect();
        }
    }

    /// The parts of `range` that are in the set.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<'_> {
        let range = range.clone();
        self.0.iter().map(move |own| common(own, &range)).filter(|part| !part.is_empty())
    }

    /// The parts of `range` that are not.
    pub fn gaps(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        let (mut gaps, mut start) = (Vec::new(), range.start);
        for part in self.within(range).chain(Some(range.end..range.end)) {
            gaps.extend((start < part.start).then_some(start..part.start));
            start = part.end;
        }
        gaps
    }

    pub fn count(&self, range: &Range<usize>) -> usize {
        self.within(range).map(|part| part.len()).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_list_of_flags() {
        let (mut set, mut flags, mut seed) = (Stretches::default(), [false; 24], 1u64);
        let mut draw = || {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            let start = (seed >> 33) as usize % 19;
            start..start + (seed >> 50) as usize % 6
        };
        for step in 0..2000 {
            let (range, asked, is_added) = (draw(), draw(), step % 2 == 0);
            if is_added {
                set.add(range.clone())
            } else {
                set.remove(&range)
            }
            flags[range].fill(is_added);
            assert!(set.within(&asked).flatten().eq(asked.clone().filter(|&at| flags[at])));
            assert!(set.gaps(&asked).into_iter().flatten().eq(asked.filter(|&at| !flags[at])));
            assert!(set.0.windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }
}
