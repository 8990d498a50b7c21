//! The variables of a `for` that are references into the sequences that it goes over.

use super::references::{Size, Target};
use super::walk::Walk;
use crate::front::tree::{Builtin, Expr, Kind, Pattern};
use crate::front::types::Head;
use crate::location::Position;

impl Walk<'_> {
    pub fn iteration(&mut self, pattern: &Pattern, iterable: &Expr) {
        let mut made = Vec::new();
        let item = self.item_of(iterable, &mut made);
        self.bind(&[pattern], &item, iterable, &made);
    }

    /// Walks an iterator, or what `zip` makes one of, as [`Self::target`] does a reference.
    fn item_of(&mut self, iterable: &Expr, made: &mut Vec<Position>) -> Target {
        let ty = self.ty(iterable);
        match &*iterable.kind {
            Kind::Builtin(Builtin::Iterate, only) => return self.item_of(&only[0], made),
            _ if matches!(ty.head, Head::Ref { .. }) && ty.inner().is_sequence() => {
                return self.reference(iterable, made, Size::BulkyItem);
            }
            Kind::Call(instance, _, arguments) if ty.is_iterator() => {
                let name = self.function.std_name(instance).unwrap_or_default();
                match (&*name.replace("_mut", ""), &arguments[..]) {
                    ("rev" | "skip" | "take" | "step_by" | "cycle", [inner, counts @ ..]) => {
                        counts.iter().for_each(|count| self.value(count));
                        return self.item_of(inner, made);
                    }
                    ("enumerate", [inner]) => {
                        return Target::Tuple(vec![Target::Other, self.item_of(inner, made)]);
                    }
                    ("zip", [a, b]) => {
                        return Target::Tuple(vec![self.item_of(a, made), self.item_of(b, made)]);
                    }
                    ("chunks" | "chunks_exact" | "windows", [slice, size]) => {
                        self.value(size);
                        return self.target(slice, made);
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        self.value(iterable);
        Target::Other
    }
}
