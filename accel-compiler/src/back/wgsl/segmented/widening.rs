//! A ragged segment that is too long for its threads waits, and is started again with more of them: a
//! subgroup's worth, or the whole workgroup. Its own length alone decides which.

use crate::back::Text;
use crate::ir::WORKGROUP_SIZE;

/// A segment waits if it would take more rounds.
const MOST_ROUNDS: u32 = 8;
const MEDIUM: u32 = 32;
/// A bit for each of a workgroup's segments.
const WORDS: u32 = WORKGROUP_SIZE / 32;

pub fn declare(out: &mut Text) {
    out.line(format!(
        "\n// The segments that wait for each of the two widths, and then whether there are any.
        var<workgroup> waiting: array<atomic<u32>, {}>;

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
        }}",
        2 * WORDS + 1
    ));
}

/// For the first loop, once `count` is known.
pub fn wait_if_long(items: u32, is_live: &str, out: &mut Text) {
    let trips = MOST_ROUNDS * items;
    out.line(format!(
        "if may_wait & is_whole & (width < {WORKGROUP_SIZE}u) & (count > {trips}u * width) {{
        if rank == 0u {{
        let own = lane >> firstTrailingBit(width);
        atomicOr(&waiting[select(0u, {WORDS}u, count > {}u) + own / 32u], 1u << (own % 32u));
        atomicStore(&waiting[{}], 1u);
        }}
        {is_live} = false;
        count = 0u;
        }}",
        trips * MEDIUM,
        2 * WORDS
    ));
}

/// `call` runs a thread's own segment.
pub fn run(call: &str, out: &mut Text) {
    let flag = 2 * WORDS;
    out.line(format!(
        "if lane <= {flag}u {{ atomicStore(&waiting[lane], 0u); }}
        workgroupBarrier();
        {call}
        workgroupBarrier();
        if atomicLoad(&waiting[{flag}]) != 0u {{
        for (var words = 0u; words < {flag}u; words += {WORDS}u) {{
        let width = select({WORKGROUP_SIZE}u, {MEDIUM}u, words == 0u);
        var total = 0u;
        for (var word = 0u; word < {WORDS}u; word += 1u) {{ total += countOneBits(atomicLoad(&waiting[words + word])); }}
        for (var done = 0u; done < total; done += {WORKGROUP_SIZE}u / width) {{
        run_segment(first + nth_waiting(words, done + lane / width), 0u, width, lane, false);
        }}
        }}
        }}
        workgroupBarrier();"
    ));
}
