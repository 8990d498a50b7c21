//! `min`, `max` and their kin: the item with the best key.

use super::branches::Join;
use super::{Flow, Lower, Val};
use crate::front::tree::advice;
use crate::ir::{self, Binary, Compare, Fault, Scalar, Stmt, VarId};

pub struct Contest {
    wants_greatest: bool,
    wants_last: bool,
    position: VarId,
    /// Absent until an item has entered.
    key: Option<VarId>,
    item: Option<Join>,
    followers: Vec<VarId>,
    /// Whether its loop is the outermost.
    is_root: bool,
}

impl Lower<'_> {
    pub(super) fn open_contest(&mut self, wants_greatest: bool, wants_last: bool) -> Val {
        let (position, zero) =
            (self.ir.variable("position", Scalar::Usize, self.at.clone()), self.size(0));
        self.ir.assign(position, zero);
        let (item, is_root) = (Some(self.join()), self.ir.innermost_loop().is_none());
        self.contests.push(Contest {
            wants_greatest,
            wants_last,
            position,
            key: None,
            item,
            followers: Vec::new(),
            is_root,
        });
        Val::Scalar(self.size(self.contests.len() - 1))
    }

    /// Half of a comparison, which is evaluated once for each item and so must change nothing.
    pub(super) fn key_of(&mut self, key: &Val, item: &Val) -> Flow<Val> {
        let (found, has_effects) = self.watching(|lower| lower.invoke(key, vec![item.clone()]))?;
        if has_effects {
            return self.obstacle("its comparison has a side effect", advice::SIMPLIFY);
        }
        Ok(found)
    }

    pub(super) fn enter_contest(&mut self, number: usize, key: &Val, item: &Val) -> Flow<()> {
        let key = match key {
            Val::Scalar(key) if self.ir.ty(*key) == Scalar::Bool => self.ir.cast(*key, Scalar::U8),
            Val::Scalar(key) => *key,
            Val::Ref(place) => {
                return self.read(place).and_then(|key| self.enter_contest(number, &key, item));
            }
            _ => {
                return self
                    .obstacle("it compares by something other than one number", advice::SIMPLIFY);
            }
        };
        // A comparison never looks at the key of a lone item, and may panic or go astray at NaN.
        let is_ordered = self.ir.compare(Compare::Equal, key, key);
        self.check(is_ordered, Fault::Doubt)?;
        self.ir.doubt_checks();

        let ty = self.ir.ty(key);
        let contest = &mut self.contests[number];
        let best = *contest.key.get_or_insert_with(|| self.ir.variable("key", ty, self.at.clone()));
        let Contest { wants_greatest, wants_last, position, is_root, .. } = *contest;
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
            self.contests[number].item.take().expect("it is taken only here and at the end");
        let (mut then, sent) = (self.ir.close(), self.send(&mut join, item));
        self.contests[number].item = Some(join);
        for statement in sent? {
            self.contests[number].followers.extend(if let Stmt::Assign(to, _) = statement {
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
        let Contest { position, key, .. } = self.contests[number];
        let position = self.ir.read(position);
        let is_empty = self.equals(position, 0);
        let item = match self.contests[number].item.take().filter(|_| key.is_some()) {
            Some(join) => self.receive(join)?,
            None => Val::Absent,
        };
        Ok(Val::pair(Val::Scalar(self.ir.not(is_empty)), item))
    }

    /// The contest among the variables that the outermost loop carries.
    pub(super) fn root_contest(&self, carried: &[VarId]) -> Option<ir::Contest> {
        let contest = self
            .contests
            .iter()
            .find(|contest| contest.is_root && carried.contains(&contest.position))?;
        let &Contest { wants_greatest, wants_last, position, key, .. } = contest;
        let followers =
            contest.followers.iter().copied().filter(|id| carried.contains(id)).collect();
        Some(ir::Contest { key: key?, position, followers, wants_greatest, wants_last })
    }
}
