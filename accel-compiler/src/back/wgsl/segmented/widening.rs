//! A ragged segment that is too long for its threads waits, and is started again with one of two greater
//! widths. Its own length alone decides which.

use super::segments::Segments;
use crate::back::Text;
use crate::ir::{Layout, WORKGROUP_SIZE};

/// A segment waits if it would take more rounds.
const MOST_ROUNDS: u32 = 8;
/// A bit for each of a workgroup's segments.
const WORDS: u32 = WORKGROUP_SIZE / 32;
/// After the words of both widths, whether any segment waits.
const ANY: u32 = 2 * WORDS;

impl Segments<'_> {
    /// Across segments, a memory sector's worth of them stay side by side.
    fn greater_widths(self) -> [u32; 2] {
        if self.of.sharing.layout == Layout::Along { [32, WORKGROUP_SIZE] } else { [8, 32] }
    }

    pub(super) fn declare_waiting(self, out: &mut Text) {
        out.line(format!(
            "\nvar<workgroup> waiting: array<atomic<u32>, {ANY} + 1>;

            fn nth_waiting(words: u32, number: u32) -> u32 {{
            var left = number;
            for (var word = 0u; word < {WORDS}u; word += 1u) {{
            var bits = atomicLoad(&waiting[words + word]);
            if left < countOneBits(bits) {{
            for (; left > 0u; left -= 1u) {{ bits &= bits - 1u; }}
            return 32u * word + firstTrailingBit(bits);
            }}
            left -= countOneBits(bits);
            }}
            return 0x7fffffffu;
            }}"
        ));
    }

    /// For the first loop, once `count` is known.
    pub(super) fn wait_if_long(self, out: &mut Text) {
        let (trips, [medium, large]) = (MOST_ROUNDS * self.of.sharing.items, self.greater_widths());
        out.line(format!(
            "if may_wait & is_whole & (width < {large}u) & (count > {trips}u * width) {{
            if rank == 0u {{
            let own = {};
            atomicOr(&waiting[select(0u, {WORDS}u, count > {}u) + own / 32u], 1u << (own % 32u));
            atomicStore(&waiting[{ANY}], 1u);
            }}
            {} = false;
            count = 0u;
            }}",
            self.own_segment("width"),
            trips * medium,
            self.name(self.of.roles.is_live),
        ));
    }

    /// `call` runs a thread's own segment.
    pub(super) fn run_and_widen(self, call: &str, out: &mut Text) {
        let ([medium, large], own) = (self.greater_widths(), self.own_segment("width"));
        out.line(format!(
            "if lane <= {ANY}u {{ atomicStore(&waiting[lane], 0u); }}
            workgroupBarrier();
            {call}
            workgroupBarrier();
            if atomicLoad(&waiting[{ANY}]) != 0u {{
            for (var words = 0u; words < {ANY}u; words += {WORDS}u) {{
            let width = select({large}u, {medium}u, words == 0u);
            var total = 0u;
            for (var word = 0u; word < {WORDS}u; word += 1u) {{ total += countOneBits(atomicLoad(&waiting[words + word])); }}
            for (var done = 0u; done < total; done += {WORKGROUP_SIZE}u / width) {{
            run_segment(first + nth_waiting(words, done + {own}), 0u, width, lane, false);
            }}
            }}
            }}"
        ));
    }
}
