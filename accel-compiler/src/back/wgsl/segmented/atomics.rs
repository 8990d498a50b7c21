//! Arrays that a segment's threads update together. They are declared as atomic words.

use crate::back::wgsl::bins::atomic_update;
use crate::back::wgsl::writer::Writer;
use crate::ir::{Access, ArrayId, Value};

impl Writer<'_> {
    /// The words of an element, if the array is one of them.
    pub(in crate::back::wgsl) fn atomic_words(&self, array: ArrayId) -> Option<u32> {
        let is_atomic = self.segmented()?.atomics.arrays.contains(&array);
        is_atomic.then(|| self.nest.arrays[array].element.bits() / 32)
    }

    /// Pointers to the low word of the element and to its high one.
    fn words_at(&self, access: &Access) -> Option<[String; 2]> {
        let (words, name) = (self.atomic_words(access.array)?, self.array_name(access.array));
        Some([0, 1].map(|half| format!("&{name}[{words}u * {} + {half}u]", self.position(access))))
    }

    pub(in crate::back::wgsl) fn atomic_load(&self, access: &Access) -> Option<String> {
        let [low, high] = self.words_at(access)?.map(|word| format!("atomicLoad({word})"));
        Some(self.unpacked(&low, &high, self.nest.arrays[access.array].element))
    }

    pub(in crate::back::wgsl) fn atomic_store(
        &self,
        access: &Access,
        value: Value,
    ) -> Option<String> {
        let (words, ty) = (self.words_at(access)?, self.nest.ty(value));
        let (at, term) = (self.position(access), self.whole(value));
        let effect = match self.segmented()?.atomics.terms.get(&value) {
            Some(&op) => {
                let halves = ["2u * at", "2u * at + 1u"].map(str::to_owned);
                format!(
                    "let bin = {at};\n{{\nlet at = bin;\n{}\n}}",
                    atomic_update(op, ty, &self.array_name(access.array), halves)
                )
            }
            None => {
                let halves = words.iter().zip(['x', 'y']).take(ty.bits() as usize / 32);
                let packed = self.packed("term", ty);
                halves
                    .map(|(word, half)| format!("atomicStore({word}, {packed}.{half});\n"))
                    .collect()
            }
        };
        Some(format!("{{\nlet term = {term};\n{}\n}}", effect.trim_end()))
    }
}
