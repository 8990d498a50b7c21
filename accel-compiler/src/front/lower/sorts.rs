//! A sort, as a loop that works out the key of each item in words that compare as unsigned numbers.

use super::{Flow, Lower, Place, Val};
use crate::diagnostic::advice;
use crate::front::types::{Head, Table, Ty};
use crate::ir::{
    ArrayId, Binary, Compare, Fault, Home, Scalar, Sort, Storage, Unary, Value, VarId,
};

/// Each takes up to seven passes.
const MOST_WORDS: usize = 8;
const LONGEST_BY_INSERTION: u32 = 256;

impl Lower<'_> {
    pub(super) fn sort(&mut self, items: &Place, is_stable: bool, key: &Val, ty: &Ty) -> Flow<()> {
        if self.ir.innermost_loop().is_some()
            || self.callees.is_some()
            || self.ir.nest.sort.is_some()
        {
            return self.obstacle("it sorts a slice in an iteration", "sort a short array instead");
        }
        let run = self.run(items)?;
        let (label, range) = (self.ir.region(None, self.at.clone()), self.up_to(run.length));
        let index = self.ir.open_for(label, range);
        let item = self.element(&run, index, None);
        let keys = self.keyed(&item, key, ty);
        self.ir.close_for(label, index, range);
        self.ir.nest.sort = Some(Sort { keys: keys?, is_stable });
        Ok(())
    }

    /// Whether an iteration may sort these by insertion.
    pub(super) fn is_short_and_own(&mut self, items: &Place) -> Flow<bool> {
        if self.ir.innermost_loop().is_none() {
            return Ok(false);
        }
        let arrays = self.run(items)?.layout.arrays();
        let is_short = |&array: &ArrayId| {
            matches!(
                self.ir.nest.arrays[array].storage,
                Storage::Private { length: ..=LONGEST_BY_INSERTION }
            )
        };
        Ok(!arrays.is_empty() && arrays.iter().all(is_short))
    }

    /// Whether the first item's key is less than the second's.
    pub(super) fn precedes(&mut self, key: &Val, items: [&Val; 2], ty: &Ty) -> Flow<Value> {
        let mut words = [Vec::new(), Vec::new()];
        self.ir.open();
        let keyed = items.into_iter().zip(&mut words).try_for_each(|(item, words)| {
            let key = self.key_of(key, item)?;
            self.words(&key, ty, words)
        });
        // A comparison never looks at a later key unless there is a tie.
        self.ir.make_guards();
        let block = self.ir.close();
        self.ir.splice(block);
        keyed?;
        let pairs = words[0].iter().zip(&words[1]).rev();
        Ok(pairs.fold(self.ir.value(false), |later, (&a, &b)| {
            let is_tied = (Binary::And, (Compare::Equal, a, b), later);
            self.ir.binary(Binary::Or, (Compare::Less, a, b), is_tied)
        }))
    }

    fn keyed(&mut self, item: &Place, key: &Val, ty: &Ty) -> Flow<Vec<VarId>> {
        let (key, mut words) = (self.key_of(key, &Val::Ref(item.clone().into()))?, Vec::new());
        self.words(&key, ty, &mut words)?;
        if self.captures.has_atomics() {
            return self.obstacle("its key may change while it sorts", advice::SIMPLIFY);
        }
        if !(1..=MOST_WORDS).contains(&words.len()) {
            return self.obstacle("its key has no bytes or over 32", advice::SIMPLIFY);
        }
        // A comparison never looks at the key of a lone item, nor at a later key unless there is a tie.
        self.ir.make_guards();
        let keys = words.into_iter().map(|word| {
            let key = self.ir.variable("key", Scalar::U32, self.at.clone());
            self.ir.nest.variables[key].home = Home::Carried;
            self.ir.assign(key, word);
            key
        });
        let (keys, own) = (keys.collect(), self.read(item)?);
        self.ir.forget_elements();
        self.write(item, &own).map(|()| keys)
    }

    fn words(&mut self, key: &Val, ty: &Ty, words: &mut Vec<Value>) -> Flow<()> {
        let (krate, known) = (&self.program.krate, words.len());
        let std_name = ty.item().filter(|it| krate.is_std(it.scope)).map(|it| krate.name(it));
        let is_reversed = std_name.as_deref() == Some("Reverse");
        let by_fields =
            is_reversed || std_name.as_deref() == Some("char") || self.derives_order(ty);
        match (key, &ty.head) {
            (&Val::Scalar(number), Head::Scalar(_)) => self.words_of_number(number, words)?,
            (Val::Ref(place), Head::Ref { .. }) => {
                let key = self.read(place)?;
                self.words(&key, ty.inner(), words)?;
            }
            (Val::Array(all), Head::Array) => {
                all.iter().try_for_each(|key| self.words(key, ty.inner(), words))?
            }
            (Val::Record(all), _)
                if let Some(types) = self.program.parts(ty)
                    && (by_fields || ty.head == Head::Tuple) =>
            {
                all.iter().zip(&types).try_for_each(|(key, ty)| self.words(key, ty, words))?
            }
            _ => {
                let cause = format!("it sorts by a `{}`", self.program.describe(ty));
                return self.obstacle(cause, "sort by numbers, or derive `PartialOrd` and `Ord`");
            }
        }
        for word in words[known..].iter_mut().filter(|_| is_reversed) {
            *word = self.ir.unary(Unary::Not, *word);
        }
        Ok(())
    }

    fn derives_order(&self, ty: &Ty) -> bool {
        let Head::Struct(item) = ty.head else { return false };
        let is_absent =
            |name| self.program.inherent(ty, name, item.scope, &mut Table::beyond(ty)).is_absent();
        ["PartialOrd", "Ord"].iter().all(|name| self.program.krate.derives(item, name))
            && ["partial_cmp", "cmp"].into_iter().all(is_absent)
    }

    fn words_of_number(&mut self, number: Value, words: &mut Vec<Value>) -> Flow<()> {
        let ty = self.ir.ty(number);
        let (unsigned, bits) = match ty {
            Scalar::Bool => (Scalar::U8, number),
            _ => (ty.unsigned(), self.ir.bits(number)),
        };
        let (mut bits, sign) = (self.ir.cast(bits, unsigned), 1i128 << (unsigned.bits() - 1));
        if ty.is_float() {
            // As `partial_cmp` has them: NaN has no place, and the two zeros have the same.
            let size = self.ir.binary(Binary::And, bits, sign - 1);
            let infinity = if ty == Scalar::F32 { 0xff << 23 } else { 0x7ffi128 << 52 };
            let is_ordered = self.ir.compare(Compare::LessEqual, size, infinity);
            self.check(is_ordered, Fault::Guard)?;
            let [below, above] =
                [Binary::Sub, Binary::Add].map(|op| self.ir.binary(op, sign, size));
            bits = self.ir.select((Compare::Less, bits, sign), above, below);
        } else if ty.is_signed() {
            bits = self.ir.binary(Binary::Xor, bits, sign);
        }
        if unsigned.bits() > 32 {
            words.push(self.ir.cast((Binary::Shr, bits, 32), Scalar::U32));
        }
        words.push(self.ir.cast(bits, Scalar::U32));
        Ok(())
    }
}
