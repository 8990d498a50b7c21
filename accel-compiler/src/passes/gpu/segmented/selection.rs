//! An inner loop that keeps the item with the best key, as `if x[j] > x[at] { at = j }` does.
//!
//! Each thread runs the loop as it stands on its own items, from the same start. It also notes the key
//! and the position of the last item that it took, by which the threads' results are then compared.

use super::edit::{private, read};
use crate::ir::{
    ArgReduction, Binary, Block, Code, Compare, Fault, For, Label, Nest, Op, Scalar, Stmt, Unary,
    Value, VarId, edit_blocks, jumps_out_of, statements,
};
use std::collections::BTreeMap;

pub enum Selection {
    Best(Best),
    /// A variable that iterations assign and never look at. It ends as the last of them left it.
    Latest(VarId),
}

impl Selection {
    /// `checks` are those that each iteration passes, hoisted or not.
    pub fn all(
        nest: &Nest,
        each: &For,
        variables: &[VarId],
        checks: &[Value],
    ) -> Option<Vec<Self>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &variable in variables {
            let found = each.body.walk().find_map(|own| {
                site(nest, own, variables)
                    .filter(|it| it.1.iter().any(|member| member.0 == variable))
            });
            groups.entry(found.map(|it| it.0)).or_default().push(variable);
        }
        let mut all = Vec::new();
        for group in groups.values() {
            match Best::of(nest, each, group, checks) {
                Some(best) => all.push(Self::Best(best)),
                None if group.iter().all(|&id| is_unseen(nest, each, id)) => {
                    all.extend(group.iter().copied().map(Self::Latest))
                }
                None => return None,
            }
        }
        Some(all)
    }

    /// Has the body note what it takes. `item` is the number of the iteration.
    pub fn record(&self, nest: &mut Nest, body: &mut Block, item: VarId) -> ArgReduction {
        let variable = match self {
            Self::Best(best) => return best.record(nest, body, item),
            &Self::Latest(variable) => variable,
        };
        let [key, position] = ["key", "position"].map(|name| private(nest, name, Scalar::U32));
        edit_blocks(body, &mut |block| {
            let Some(at) = block.iter().position(|own| own.is_assignment_to(variable)) else {
                return;
            };
            let number = read(nest, item);
            let then =
                vec![Stmt::Let(number), Stmt::Assign(key, number), Stmt::Assign(position, number)];
            match site(nest, &block[at], &[variable]) {
                Some((condition, _)) => {
                    block.insert(at, Stmt::If { condition, then, otherwise: Block::new() })
                }
                None => drop(block.splice(at..at, then)),
            }
        });
        ArgReduction {
            key,
            position,
            followers: vec![variable],
            wants_greatest: true,
            wants_last: true,
        }
    }
}

/// Whether the loop assigns the variable in one place, and uses an earlier value at most to keep it there.
fn is_unseen(nest: &Nest, each: &For, variable: VarId) -> bool {
    let is_blind = |statement: &Stmt| {
        let uses = match site(nest, statement, &[variable]) {
            Some((condition, members)) => vec![condition, members[0].1],
            None => statement.uses(),
        };
        uses.into_iter().all(|value| !nest.reads(value, variable))
    };
    each.body.values_of(variable).count() == 1 && each.body.walk().all(is_blind)
}

pub struct Best {
    /// The outermost of the shared loops.
    shared: Label,
    /// Each variable with the value that it takes.
    members: Vec<(VarId, Value)>,
    condition: Value,
    key: Value,
    wants_greatest: bool,
    wants_last: bool,
}

/// The condition under which a statement replaces some of the variables, with their new values.
fn site(
    nest: &Nest,
    statement: &Stmt,
    variables: &[VarId],
) -> Option<(Value, Vec<(VarId, Value)>)> {
    match *statement {
        Stmt::Assign(to, value) if variables.contains(&to) => match *nest.op(value) {
            Op::Select(condition, new, old) if *nest.op(old) == Op::Read(to) => {
                Some((condition, vec![(to, new)]))
            }
            _ => None,
        },
        Stmt::If { condition, ref then, ref otherwise } if otherwise.is_empty() => {
            let effects = then.iter().filter(|inner| !matches!(inner, Stmt::Let(_)));
            let members = effects.map(|inner| match *inner {
                Stmt::Assign(to, new) if variables.contains(&to) && !nest.reads(new, to) => {
                    Some((to, new))
                }
                _ => None,
            });
            Some((condition, members.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?))
        }
        _ => None,
    }
}

impl Best {
    /// The legality test.
    fn of(nest: &Nest, each: &For, variables: &[VarId], checks: &[Value]) -> Option<Self> {
        let all = statements(&each.body);
        let blocks = all.iter().flat_map(|statement| statement.blocks()).chain([&each.body]);
        let block = blocks
            .into_iter()
            .find(|block| block.iter().any(|own| site(nest, own, variables).is_some()))?;
        let sites: Vec<_> =
            block.iter().filter_map(|own| Some((own, site(nest, own, variables)?))).collect();
        let members: Vec<_> = sites.iter().flat_map(|(_, (_, members))| members.clone()).collect();
        let condition = sites[0].1.0;
        let is_old = |value| variables.iter().any(|&variable| nest.reads(value, variable));
        let assignments =
            all.iter().filter(|own| matches!(own, Stmt::Assign(to, _) if variables.contains(to)));
        let is_whole = sites.iter().all(|(_, site)| site.0 == condition)
            && [members.len(), assignments.count()] == [variables.len(); 2]
            && members.iter().all(|&(_, new)| !is_old(new))
            && jumps_out_of(&block[block.iter().position(|own| own == sites[0].0)?..]).is_empty();
        is_whole.then_some(())?;

        let mut found = Self {
            shared: each.label,
            members,
            condition,
            key: condition,
            wants_greatest: false,
            wants_last: false,
        };
        let mut test = condition;
        while let Op::Binary(Binary::And, a, b) = *nest.op(test)
            && is_old(a) != is_old(b)
        {
            test = if is_old(a) { a } else { b };
        }
        let takes_first = matches!(*nest.op(test), Op::Binary(Binary::Or, unset, _) if found.is_unset(nest, unset));
        if takes_first {
            test = nest.op(test).operands()[1];
        }
        let Op::Compare(op @ (Compare::Less | Compare::LessEqual), low, high) = *nest.op(test)
        else {
            return None;
        };
        let (old, key) = if is_old(low) { (low, high) } else { (high, low) };
        (found.key, found.wants_greatest, found.wants_last) =
            (key, key == high, op == Compare::LessEqual);
        // A NaN that came first would stay.
        let is_ordered = !takes_first
            || !nest.ty(key).is_float()
            || checks.iter().any(|&holds| *nest.op(holds) == Op::Compare(Compare::Equal, key, key));
        let is_plain = |statement: &&Stmt| match **statement {
            _ if sites.iter().any(|(own, _)| std::ptr::eq(*own, *statement)) => true,
            Stmt::Check(holds, Fault::Bounds) if is_old(holds) => {
                checks.iter().any(|&passed| found.becomes(nest, holds, passed))
            }
            _ => !statement.uses().into_iter().any(is_old),
        };
        let is_sound = is_ordered
            && nest.ty(key) != Scalar::Bool
            && !is_old(key)
            && found.becomes(nest, old, key)
            && all.iter().all(is_plain);
        is_sound.then_some(found)
    }

    fn new_value(&self, nest: &Nest, old: Value) -> Option<Value> {
        self.members
            .iter()
            .find(|member| *nest.op(old) == Op::Read(member.0))
            .map(|member| member.1)
    }

    /// Whether the test is false once an item has been taken.
    fn is_unset(&self, nest: &Nest, test: Value) -> bool {
        let taken = |tag| nest.integer(self.new_value(nest, tag)?);
        match *nest.op(test) {
            Op::Unary(Unary::Not, flag) => taken(flag) == Some(1),
            Op::Compare(Compare::Equal, tag, none) => {
                taken(tag).zip(nest.integer(none)).is_some_and(|(a, b)| a != b)
            }
            _ => false,
        }
    }

    /// Whether `old` is `new` once the variables have their new values, in any later iteration.
    fn becomes(&self, nest: &Nest, old: Value, new: Value) -> bool {
        if let Some(value) = self.new_value(nest, old) {
            return value == new;
        }
        let is_alike = match (nest.op(old), nest.op(new)) {
            // Its counters are not those of a later iteration, but those of the loops around are.
            (Op::Index(label), _) => return old == new && self.is_outer(nest, *label),
            (Op::Read(_), _) => false,
            (Op::Load(a), Op::Load(b)) => {
                a.array == b.array && !nest.arrays_in(&nest.body, true).contains(&a.array)
            }
            (a, b) => a.clone().map(|_| old) == b.clone().map(|_| old),
        };
        let mut operands = nest.op(old).operands().into_iter().zip(nest.op(new).operands());
        is_alike
            && nest.ty(old) == nest.ty(new)
            && operands.all(|(old, new)| self.becomes(nest, old, new))
    }

    fn is_outer(&self, nest: &Nest, label: Label) -> bool {
        self.shared != label && nest.is_within(Some(self.shared), label)
    }

    fn record(&self, nest: &mut Nest, body: &mut Block, item: VarId) -> ArgReduction {
        let followers: Vec<_> = self.members.iter().map(|member| member.0).collect();
        let (key, position) =
            (private(nest, "key", nest.ty(self.key)), private(nest, "position", Scalar::U32));
        let (number, mut is_done) = (read(nest, item), false);
        edit_blocks(body, &mut |block| {
            if !is_done
                && let Some(at) = block.iter().position(|own| site(nest, own, &followers).is_some())
            {
                let then = vec![
                    Stmt::Assign(key, self.key),
                    Stmt::Let(number),
                    Stmt::Assign(position, number),
                ];
                block.insert(
                    at,
                    Stmt::If { condition: self.condition, then, otherwise: Block::new() },
                );
                is_done = true;
            }
        });
        ArgReduction {
            key,
            position,
            followers,
            wants_greatest: self.wants_greatest,
            wants_last: self.wants_last,
        }
    }
}
