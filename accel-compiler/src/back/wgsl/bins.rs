//! Accumulators. A workgroup keeps some bins in its own memory, and adds them to the rest at the end.
//!
//! If not all fit, each keeps the first few and a window of its own. Were they all to keep the same,
//! the updates of a short remainder would queue for a few cache lines.
//!
//! Few bins get several copies each, so that neighbouring threads do not queue for one word. An
//! element of 64 bits may be two atomic words, which is right since nothing reads it meanwhile. Every 33rd
//! slot is unused, or the same field of different records would lie in one bank.

use super::writer::Writer;
use crate::back::Text;
use crate::ir::{
    Access, ArrayId, Binary, InputId, Operator, Room, Scalar, Segment, Task, WORKGROUP_SIZE, number,
};

/// Copies fill no more than this, since each must be cleared and added up.
const MOST_COPIED: u32 = 2048;
/// Skewed keys crowd the first bins, so every workgroup keeps this share of its room for them.
const FIXED_SHARE: u32 = 8;
/// As many as there are banks.
const MOST_COPIES: u32 = 32;

impl Writer<'_> {
    fn bins(&self) -> &[(ArrayId, InputId)] {
        match self.kernel.schedule.segments.first() {
            Some(Segment { task: Task::Bins(all, _), .. }) => all,
            _ => &[],
        }
    }

    fn words_of(&self, array: ArrayId) -> u32 {
        self.nest.arrays[array].element.bits() / 32
    }

    pub(super) fn has_wide_atomics(&self, array: ArrayId) -> bool {
        let is_accumulator = self.nest.accumulators.contains_key(&array);
        self.mapping.uses_wide_atomics && is_accumulator && self.words_of(array) == 2
    }

    fn room(&self) -> Option<Room> {
        match self.kernel.schedule.segments.first()?.task {
            Task::Bins(_, room) => Some(room),
            _ => None,
        }
    }

    /// How many elements of each accumulator a workgroup keeps.
    fn capacity(&self) -> u32 {
        let Some(room) = self.room() else { return 0 };
        room.words() / self.bins().iter().map(|&(array, _)| self.words_of(array)).sum::<u32>()
    }

    /// The words that hold one half of each element.
    fn plane(&self) -> u32 {
        self.capacity() + self.capacity() / 32
    }

    pub(super) fn declare_bins(&self, out: &mut Text) {
        for &(array, _) in self.bins() {
            let (n, ty) = (number(array), self.nest.arrays[array].element);
            out.line(format!(
                "var<workgroup> near{n}: array<atomic<u32>, {}>;",
                self.plane() * self.words_of(array)
            ));
            let near = (format!("near{n}"), ["at".to_owned(), format!("at + {}u", self.plane())]);
            let far = (self.array_name(array), ["2u * at", "2u * at + 1u"].map(str::to_owned));
            for (function, (memory, halves)) in [("near", near), ("far", far)] {
                let op = self.nest.accumulators[&array];
                let update = match function == "far" && self.has_wide_atomics(array) {
                    true => format!("atomic{op:?}(&{memory}[at], term);"),
                    false => atomic_update(op, ty, &memory, halves),
                };
                out.line(format!("fn combine_{function}{n}(at: u32, term: {ty}) {{\n{update}\n}}"));
            }
        }
    }

    pub(super) fn open_bins(&self, out: &mut Text) {
        for &(array, length) in self.bins() {
            let (n, ty, capacity) =
                (number(array), self.nest.arrays[array].element, self.capacity());
            let identity = Operator::Plain(self.nest.accumulators[&array]).identity(ty);
            out.line(format!(
                "let kept{n} = min(params.{0}, {capacity}u);
                let spread{n} = firstLeadingBit(clamp({1}u / max(kept{n}, 1u), 1u, {MOST_COPIES}u));
                let fixed{n} = kept{n} / {FIXED_SHARE}u;
                let moving{n} = params.{0} - fixed{n};
                let skipped{n} = select(0u, ((offset0 * 2654435761u) >> 8u) % max(moving{n}, 1u), params.{0} > kept{n});
                let copy{n} = lane & ((1u << spread{n}) - 1u);
                for (var at = lane; at < {2}u; at += {WORKGROUP_SIZE}u) {{
                atomicStore(&near{n}[at], {3}u);
                }}
                workgroupBarrier();",
                self.input_name(length),
                capacity.min(MOST_COPIED),
                self.plane() * self.words_of(array),
                identity.bits as u32,
            ));
        }
    }

    pub(super) fn accumulate_into(&self, access: &Access, term: &str) -> String {
        let (n, bin) = (number(access.array), self.operand(access.index, Scalar::U32));
        if self.room().is_none() {
            let (op, name) = (self.nest.accumulators[&access.array], self.array_name(access.array));
            return format!("atomic{op:?}(&{name}[{}], {term});", self.position(access));
        }
        if self.room() == Some(Room::Small) {
            return format!(
                "combine_near{n}((({bin} + {bin} / 32u) << spread{n}) | copy{n}, {term});"
            );
        }
        format!(
            "{{
            var slot = {bin};
            if skipped{n} != 0u && slot >= fixed{n} {{
            slot = slot - skipped{n} + select(0u, moving{n}, slot < fixed{n} + skipped{n});
            }}
            if slot < kept{n} {{
            combine_near{n}(((slot + slot / 32u) << spread{n}) | copy{n}, {term});
            }} else {{
            combine_far{n}({}, {term});
            }}
            }}",
            self.position(access),
        )
    }

    pub(super) fn close_bins(&self, out: &mut Text) {
        for &(array, _) in self.bins() {
            let (n, ty, op) =
                (number(array), self.nest.arrays[array].element, self.nest.accumulators[&array]);
            let identity = self.constant(Operator::Plain(op).identity(ty));
            let word = |at: &str| format!("atomicLoad(&near{n}[{at}])");
            let term = match ty {
                Scalar::U64 => {
                    self.unpacked(&word("at"), &word(&format!("at + {}u", self.plane())), ty)
                }
                _ => word("at"),
            };
            out.line(format!(
                "workgroupBarrier();
                for (var bin = lane; bin < kept{n}; bin += {WORKGROUP_SIZE}u) {{
                var total = {identity};
                for (var k = 0u; k < (1u << spread{n}); k += 1u) {{
                let at = ((bin + bin / 32u) << spread{n}) | (k ^ copy{n});
                total = {};
                }}
                let moved = fixed{n} + (bin - fixed{n} + skipped{n}) % moving{n};
                if total != {identity} {{ combine_far{n}(select(moved, bin, bin < fixed{n}) + params.{}_offset, total); }}
                }}
                workgroupBarrier();",
                self.binary(op, "total", &term, ty),
                self.array_name(array),
            ));
        }
    }
}

/// Statements that combine `term` into element `at` of `memory`.
pub(super) fn atomic_update(
    op: Binary,
    ty: Scalar,
    memory: &str,
    [low, high]: [String; 2],
) -> String {
    let [word, low, high] = ["at", &low, &high].map(|at| format!("&{memory}[{at}]"));
    match (op, ty) {
        (Binary::Add, Scalar::U64) => format!(
            "let old = atomicAdd({low}, u32(term));
            let rest = u32(term >> 32u) + u32(old + u32(term) < old);
            if rest != 0u {{ atomicAdd({high}, rest); }}"
        ),
        (_, Scalar::U64) => {
            format!("atomic{op:?}({low}, u32(term));\natomic{op:?}({high}, u32(term >> 32u));")
        }
        (Binary::Mul, _) => format!(
            "var old = atomicLoad({word});
            loop {{
            let found = atomicCompareExchangeWeak({word}, old, old * term);
            if found.exchanged {{ break; }}
            old = found.old_value;
            }}"
        ),
        _ => format!("atomic{op:?}({word}, term);"),
    }
}
