//! How a segment's threads hand values to each other, and its parts to the next stage.

use super::Segments;
use crate::back::Text;
use crate::ir::{Scalar, SharedLoop, VarId, WORKGROUP_SIZE, words};
use std::collections::BTreeSet;

impl Segments<'_> {
    /// The words that a loop's threads exchange at a time.
    fn exchanged_words(self, each: &SharedLoop) -> u32 {
        words(&self.of.nest, &each.results())
            * each.scan.as_ref().map_or(1, |_| self.of.sharing.items)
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
            if self.writer.mapping.uses_subgroups {
                let shuffled =
                    each(&|word| format!("subgroupShuffleXor(own[{word}], distance)"), ", ");
                out.line(format!("if distance < subgroup_width {{ return array({shuffled}); }}"));
            }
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

    /// Opens a loop over the levels of a butterfly, in which the partner's values are `other_NAME`.
    pub(super) fn open_butterfly(self, names: &[(String, Scalar)], out: &mut Text) {
        let words: Vec<_> = names.iter().flat_map(|(name, ty)| self.words_of(name, *ty)).collect();
        out.line(format!(
            "for (var distance = stride; distance < stride * width; distance *= 2u) {{
            let is_upper = (lane & distance) != 0u;
            let others = exchange{}(array({}), lane, distance);",
            words.len(),
            words.join(", ")
        ));
        self.unpack(names, |word| format!("others[{word}]"), out);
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
