//! `min`, `max` and their kin: the item with the best key.

use super::state::ArgReduction;
use super::{Flow, Lower, Val};
use crate::diagnostic::advice;
use crate::ir::{self, Binary, Compare, Fault, Scalar, Stmt, VarId};

impl Lower<'_> {
    pub(super) fn open_arg_reduction(&mut self, wants_greatest: bool, wants_last: bool) -> Val {
        let (position, zero) =
            (self.ir.variable("position", Scalar::Usize, self.at.clone()), self.size(0));
        self.ir.assign(position, zero);
        let (item, is_root) = (Some(self.join()), self.ir.innermost_loop().is_none());
        self.arg_reductions.push(ArgReduction {
            wants_greatest,
            wants_last,
            position,
            key: None,
            item,
            followers: Vec::new(),
            is_root,
        });
        Val::Scalar(self.size(self.arg_reductions.len() - 1))
    }

    /// Half of a comparison, which is evaluated once for each item and so must change nothing.
    pub(super) fn key_of(&mut self, key: &Val, item: &Val) -> Flow<Val> {
        let (found, has_effects) = self.watching(|lower| lower.invoke(key, vec![item.clone()]))?;
        if has_effects {
            return self.obstacle("its comparison has a side effect", advice::SIMPLIFY);
        }
        Ok(found)
    }

    pub(super) fn enter_arg_reduction(&mut self, number: usize, key: &Val, item: &Val) -> Flow<()> {
        let key = match key {
            Val::Scalar(key) if self.ir.ty(*key) == Scalar::Bool => self.ir.cast(*key, Scalar::U8),
            Val::Scalar(key) => *key,
            Val::Ref(place) => {
                return self
                    .read(place)
                    .and_then(|key| self.enter_arg_reduction(number, &key, item));
            }
            _ => {
                return self
                    .obstacle("it compares by something other than one number", advice::SIMPLIFY);
            }
        };
        // A comparison never looks at the key of a lone item, and may panic or go astray at NaN.
        let is_ordered = self.ir.compare(Compare::Equal, key, key);
        self.check(is_ordered, Fault::Guard)?;
        self.ir.make_guards();

        let ty = self.ir.ty(key);
        let arg_reduction = &mut self.arg_reductions[number];
        let best =
            *arg_reduction.key.get_or_insert_with(|| self.ir.variable("key", ty, self.at.clone()));
        let ArgReduction { wants_greatest, wants_last, position, is_root, .. } = *arg_reduction;
        let (old, old_position) = (self.ir.read(best), self.ir.read(position));
        self.same_type(old, key)?;
        let (low, high) = if wants_greatest { (old, key) } else { (key, old) };
        let is_better =
            self.ir.compare(if wants_last { Compare::LessEqual } else { Compare::Less }, low, high);
        let is_first = self.equals(old_position, 0);
        let condition = self.ir.binary(Binary::Or, is_first, is_better);

        let ordinal = is_root.then(|| self.ordinal(0)).flatten().unwrap_or_else(|| self.size(0));
        let new_position = self.with_small(Binary::Add, ordinal, 1);
        self.ir.open();
        self.ir.assign(best, key);
        self.ir.assign(position, new_position);
        let mut join =
            self.arg_reductions[number].item.take().expect("it is taken only here and at the end");
        let (mut then, sent) = (self.ir.close(), self.send(&mut join, item));
        self.arg_reductions[number].item = Some(join);
        for statement in sent? {
            self.arg_reductions[number].followers.extend(if let Stmt::Assign(to, _) = statement {
                Some(to)
            } else {
                None
            });
            then.push(statement);
        }
        self.ir.push(Stmt::If { condition, then, otherwise: Vec::new() });
        Ok(())
    }

    pub(super) fn winner(&mut self, number: usize) -> Flow<Val> {
        let ArgReduction { position, key, .. } = self.arg_reductions[number];
        let position = self.ir.read(position);
        let is_empty = self.equals(position, 0);
        let item = match self.arg_reductions[number].item.take().filter(|_| key.is_some()) {
            Some(join) => self.receive(join)?,
            None => Val::Absent,
        };
        Ok(Val::pair(Val::Scalar(self.ir.not(is_empty)), item))
    }

    /// The arg-min reduction among the variables that the outermost loop carries.
    pub(super) fn root_arg_reduction(&self, carried: &[VarId]) -> Option<ir::ArgReduction> {
        let arg_reduction = self.arg_reductions.iter().find(|arg_reduction| {
            arg_reduction.is_root && carried.contains(&arg_reduction.position)
        })?;
        let &ArgReduction { wants_greatest, wants_last, position, key, .. } = arg_reduction;
        let followers =
            arg_reduction.followers.iter().copied().filter(|id| carried.contains(id)).collect();
        Some(ir::ArgReduction { key: key?, position, followers, wants_greatest, wants_last })
    }
}
