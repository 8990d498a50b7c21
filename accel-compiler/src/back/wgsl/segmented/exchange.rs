//! How a segment's threads hand values to each other, and its parts to the next stage.

use super::segments::Segments;
use crate::back::Text;
use crate::ir::{Layout, Reduction, Scalar, SharedLoop, VarId, WORKGROUP_SIZE, words};
use std::collections::BTreeSet;

/// Threads no further apart exchange values directly, if they are in one subgroup.
const NEAR: u32 = 32;

impl Segments<'_> {
    /// The words that a loop's threads exchange at a time.
    fn exchanged_words(self, each: &SharedLoop) -> u32 {
        words(&self.of.nest, &each.results())
            * if each.scan.is_some() && !self.of.sharing.is_blocked {
                self.of.sharing.items
            } else {
                1
            }
    }

    /// Declares for each number of words a function that gives those of the lane `distance` away.
    pub(super) fn declare_exchanges(self, out: &mut Text) {
        let mut counts: BTreeSet<_> =
            self.of.loops().map(|each| self.exchanged_words(each)).collect();
        counts.remove(&0);
        if let Some(most) = counts.last() {
            out.line(format!("var<workgroup> handed: array<u32, {}>;", most * WORKGROUP_SIZE));
        }
        for count in counts {
            let each = |word: &dyn Fn(u32) -> String, between| {
                (0..count).map(word).collect::<Vec<_>>().join(between)
            };
            let ty = format!("array<u32, {count}>");
            out.line(format!(
                "\nfn exchange{count}(own: {ty}, lane: u32, distance: u32) -> {ty} {{"
            ));
            out.line(format!(
                "workgroupBarrier();\n{}\nworkgroupBarrier();\nreturn array({});\n}}",
                each(
                    &|word| format!("handed[{}u + lane] = own[{word}];", word * WORKGROUP_SIZE),
                    "\n"
                ),
                each(
                    &|word| format!("handed[{}u + (lane ^ distance)]", word * WORKGROUP_SIZE),
                    ", "
                ),
            ));
        }
    }

    fn words_of(self, text: &str, ty: Scalar) -> Vec<String> {
        let packed = self.writer.packed(text, ty);
        ["x", "y"][..ty.bits().div_ceil(32) as usize]
            .iter()
            .map(|half| format!("{packed}.{half}"))
            .collect()
    }

    /// Declares `other_NAME` for each of the names, from consecutive words.
    fn unpack(self, names: &[(String, Scalar)], word: impl Fn(u32) -> String, out: &mut Text) {
        let mut at = 0;
        for (name, ty) in names {
            out.line(format!(
                "let other_{name} = {};",
                self.writer.unpacked(&word(at), &word(at + 1), *ty)
            ));
            at += ty.bits().div_ceil(32);
        }
    }

    pub(super) fn typed(self, variables: &[VarId]) -> Vec<(String, Scalar)> {
        variables.iter().map(|&id| (self.name(id), self.of.nest.variables[id].ty)).collect()
    }

    /// Runs `join` at each level of a butterfly, where the partner's values are `other_NAME`. A short `join` is
    /// written out for the levels within a subgroup.
    pub(super) fn butterfly(
        self,
        names: &[(String, Scalar)],
        is_short: bool,
        join: impl Fn(&mut Text),
        out: &mut Text,
    ) {
        let words: Vec<_> = names.iter().flat_map(|(name, ty)| self.words_of(name, *ty)).collect();
        let level = |head: String, others: String, out: &mut Text| {
            out.line(format!(
                "{head}\nlet is_upper = (lane & distance) != 0u;\nlet others = {others};"
            ));
            self.unpack(names, |word| format!("others[{word}]"), out);
            join(out);
            out.line("}");
        };
        let each = |from: &str, to: &str| {
            format!("for (var distance = {from}; distance < {to}; distance *= 2u) {{")
        };
        let mut first = "stride".to_owned();
        if self.writer.mapping.uses_subgroups {
            let shuffled: Vec<_> =
                words.iter().map(|word| format!("subgroupShuffleXor({word}, distance)")).collect();
            let (shuffled, near) = (
                format!("array({})", shuffled.join(", ")),
                format!("min(subgroup_width, {NEAR}u)"),
            );
            let end = format!("min(stride * width, {near})");
            match is_short && self.of.sharing.layout == Layout::Along {
                true => (0..NEAR.ilog2()).for_each(|power| {
                    level(
                        format!("if {0}u < {end} {{\nlet distance = {0}u;", 1 << power),
                        shuffled.clone(),
                        out,
                    );
                }),
                false => level(each("stride", &end), shuffled, out),
            }
            first = format!("max(stride, {near})");
        }
        let others =
            format!("exchange{}(array({}), lane, distance)", words.len(), words.join(", "));
        level(each(&first, "stride * width"), others, out);
    }

    /// Combines a value with the partner's, so that both get the same bits.
    pub(super) fn joined(self, found: &Reduction, own: &str, is_upper: &str) -> String {
        let other = format!("other_{own}");
        // Of two zeros, a minimum may keep either.
        if !found.ty.is_float() || found.rounding().is_some() {
            return self.writer.combined(found, own, &other);
        }
        let [low, high] =
            [[own, &other], [&other, own]].map(|[a, b]| format!("select({a}, {b}, {is_upper})"));
        self.writer.combined(found, &low, &high)
    }

    /// A loop's results lie from its `first` word on, for each part and then for the whole segment.
    fn partial(first: u32, word: u32, part: &str) -> String {
        format!(
            "partials[({}u * params.threads + segment) * (params.parts + 1u) + {part}]",
            first + word
        )
    }

    pub(super) fn publish(self, names: &[(String, Scalar)], first: u32, part: &str) -> String {
        let words = names.iter().flat_map(|(name, ty)| self.words_of(name, *ty)).zip(0..);
        words
            .map(|(value, word)| format!("{} = {value};\n", Self::partial(first, word, part)))
            .collect()
    }

    /// Declares `other_NAME` for each of the names.
    pub(super) fn receive(
        self,
        names: &[(String, Scalar)],
        first: u32,
        part: &str,
        out: &mut Text,
    ) {
        self.unpack(names, |word| Self::partial(first, word, part), out);
    }
}
