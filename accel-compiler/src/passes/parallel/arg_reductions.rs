//! `if key > best { best = key; at = i }` and its kin become an arg-min reduction.
//!
//! The loop ends with the best of the keys that beat the value that it started from, the first of
//! equals under `>` and the last under `>=`. So an iteration enters if it beats the *start*, which
//! also keeps NaN out, and the arg-min reduction does the rest. The old key may be any function of the
//! variables, as in `x[i] > x[at]`, that gives the new key for their new values.

use super::privatise::{carried, conclude};
use crate::ir::{
    ArgReduction, Binary, Compare, Copier, Nest, Op, Rewrite, Scalar, Stmt, Storage, Unary, Value,
    VarId, assigns, statements,
};
use std::collections::HashSet;

/// The one place where the variables change.
struct Site<'n> {
    /// The block that it stands in, up to the site's last statement.
    block: &'n [Stmt],
    condition: Value,
    /// Whether the new values are taken where the condition holds.
    truth: bool,
    /// Each variable with its new value.
    members: Vec<(VarId, Value)>,
    /// The statements that assign them.
    statements: Vec<&'n Stmt>,
}

pub fn enter(nest: &Nest, variable: VarId) -> Option<(Nest, Rewrite)> {
    let each = nest.outermost().0;
    let mut site = Site::of(nest, &each.body, variable)?;
    if let Op::Unary(Unary::Not, opposite) = *nest.op(site.condition) {
        (site.condition, site.truth) = (opposite, !site.truth);
    }
    let old_values = site.old_values(nest)?;
    let Op::Compare(op @ (Compare::Less | Compare::LessEqual), low, high) =
        *nest.op(site.condition)
    else {
        return None;
    };
    let (old, key) = if old_values.contains(&low) { (low, high) } else { (high, low) };
    let ty = nest.ty(key);
    (ty != Scalar::Bool && !old_values.contains(&key) && site.becomes(nest, old, key))
        .then_some(())?;
    let (wants_greatest, wants_last) =
        ((key == high) == site.truth, (op == Compare::LessEqual) == site.truth);
    let seeds: Vec<_> = site
        .members
        .iter()
        .map(|&(member, _)| Some((member, nest.seed(member)?)))
        .collect::<Option<_>>()?;

    let mut ir = Copier::new(nest);
    let (best, position) =
        (carried(&mut ir, "key", ty), carried(&mut ir, "position", Scalar::Usize));
    let results: Vec<_> = site
        .members
        .iter()
        .map(|&(member, new)| {
            (
                member,
                if new == key {
                    best
                } else {
                    carried(&mut ir, &nest.variables[member].name, nest.ty(new))
                },
            )
        })
        .collect();
    let followers: Vec<_> =
        results.iter().map(|result| result.1).filter(|&id| id != best).collect();
    let arg_reduction = ArgReduction { key: best, position, followers, wants_greatest, wants_last };

    let enter = |ir: &mut Copier| {
        for arm in site.statements.iter().flat_map(|statement| statement.blocks()) {
            ir.edit(arm, &mut |_, statement| matches!(statement, Stmt::Assign(..)));
        }
        let (key, ordinal) = (ir.get(key), ir.ordinal(each));
        // Where a comparison of floats fails, a NaN would be taken, and wipe out all before it.
        if ty.is_float() && !site.truth {
            ir.guard(Compare::Equal, key, key);
        }
        let new: Vec<_> = site.members.iter().map(|&(_, new)| ir.get(new)).collect();
        site.check_as_old(ir, nest, &old_values);
        // More iterations get here than did in order.
        ir.make_guards();

        let (own, own_position) = (ir.read(best), ir.read(position));
        let (low, high) = if wants_greatest { (own, key) } else { (key, own) };
        let is_better =
            ir.compare(if wants_last { Compare::LessEqual } else { Compare::Less }, low, high);
        let is_first = ir.is(own_position, Compare::Equal, 0);
        let wins = ir.binary(Binary::Or, is_first, is_better);
        ir.when(wins, |ir| {
            let number = ir.with(Binary::Add, ordinal, 1);
            ir.assign(best, key);
            ir.assign(position, number);
            for (&(_, member), value) in
                results.iter().zip(new).filter(|(result, _)| result.1 != best)
            {
                ir.assign(member, value);
            }
        });
    };
    let is = |a: &Stmt, b: &Stmt| std::ptr::eq(a, b);
    ir.edit(&nest.body, &mut |ir, statement| {
        match *statement {
            Stmt::Let(value)
                if let Some(&(_, slot)) =
                    seeds.iter().find(|seed| *nest.op(value) == Op::Read(seed.0)) =>
            {
                let start = ir.input(slot);
                ir.set(value, start);
            }
            _ if site.block.last().is_some_and(|last| is(last, statement)) => {
                let condition = ir.get(site.condition);
                let enters = if site.truth { condition } else { ir.not(condition) };
                ir.when(enters, enter);
            }
            _ => return site.statements.iter().any(|other| is(other, statement)),
        }
        true
    });
    conclude(&mut ir, arg_reduction, &results);
    Some((ir.into_nest(), Rewrite::Extreme(nest.variables[variable].name.clone())))
}

impl<'n> Site<'n> {
    fn of(nest: &'n Nest, block: &'n [Stmt], variable: VarId) -> Option<Self> {
        let at = block.iter().position(|statement| assigns(statement, variable))?;
        let assignment = |statement: &Stmt| {
            if let Stmt::Assign(to, value) = *statement { Some((to, value)) } else { None }
        };
        match block[at] {
            Stmt::If { condition, ref then, ref otherwise }
                if let (then, [], truth) | ([], then, truth @ false) =
                    (&then[..], &otherwise[..], otherwise.is_empty())
                    && then.iter().all(|s| {
                        matches!(s, Stmt::Let(_) | Stmt::Check(..) | Stmt::Assign(..))
                    })
                    && then
                        .iter()
                        .filter_map(assignment)
                        .all(|(to, value)| selection(nest, to, value).is_none()) =>
            {
                let members = then.iter().filter_map(assignment).collect();
                Some(Self {
                    block: &block[..=at],
                    condition,
                    truth,
                    members,
                    statements: vec![&block[at]],
                })
            }
            Stmt::Assign(_, value) => {
                let (condition, truth, _) = selection(nest, variable, value)?;
                let mut site =
                    Self { block, condition, truth, members: Vec::new(), statements: Vec::new() };
                for (at, statement) in block.iter().enumerate() {
                    if let Some((to, value)) = assignment(statement)
                        && let Some((c, t, new)) = selection(nest, to, value)
                        && (c, t) == (condition, truth)
                    {
                        site.block = &block[..=at];
                        site.members.push((to, new));
                        site.statements.push(statement);
                    }
                }
                // No jump may come between the assignments.
                let first =
                    block.iter().position(|other| std::ptr::eq(other, site.statements[0]))?;
                site.block[first..]
                    .iter()
                    .all(|statement| statement.blocks().is_empty())
                    .then_some(site)
            }
            ref other => {
                other.blocks().into_iter().find_map(|inner| Self::of(nest, inner, variable))
            }
        }
    }

    fn new_value(&self, nest: &Nest, read: Value) -> Option<Value> {
        self.members
            .iter()
            .find(|member| *nest.op(read) == Op::Read(member.0))
            .map(|member| member.1)
    }

    /// The values that depend on the variables, if nothing but the site and its checks uses one.
    fn old_values(&self, nest: &Nest) -> Option<HashSet<Value>> {
        let (all, written) = (statements(&nest.body), nest.arrays_in(&nest.body, true));
        let count = |variable| {
            all.iter().filter(|s| matches!(s, Stmt::Assign(to, _) if *to == variable)).count()
        };
        self.members.iter().all(|&(member, _)| count(member) == 1).then_some(())?;

        let (mut old, mut assigned) = (HashSet::new(), Vec::new());
        for &statement in &all {
            let is_near = self.block.iter().any(|other| std::ptr::eq(other, statement));
            match *statement {
                Stmt::Let(value) => {
                    let op = nest.op(value);
                    if self.new_value(nest, value).is_some()
                        || op.operands().iter().any(|operand| old.contains(operand))
                    {
                        let is_stable = match op {
                            Op::Load(from) => {
                                !written.contains(&from.array)
                                    && nest.arrays[from.array].storage == Storage::Host
                            }
                            Op::Read(variable) => !assigned.contains(variable),
                            _ => true,
                        };
                        (is_near && is_stable).then_some(())?;
                        old.insert(value);
                    }
                }
                Stmt::Assign(to, _) if self.members.iter().any(|member| member.0 == to) => {
                    assigned.push(to)
                }
                _ if self.statements.iter().any(|&other| std::ptr::eq(other, statement)) => {}
                // One that depends on the iteration too would have to be made for every pair.
                Stmt::Check(condition, _) if is_near && self.is_fixed(nest, condition) => {}
                _ if statement.uses().iter().any(|value| old.contains(value)) => return None,
                _ => {}
            }
        }
        (old.contains(&self.condition)
            && self.members.iter().all(|member| !old.contains(&member.1)))
        .then_some(old)
    }

    /// Whether the value depends on nothing that changes but the variables.
    fn is_fixed(&self, nest: &Nest, value: Value) -> bool {
        nest.parts_of(vec![value]).into_iter().all(|part| match nest.op(part) {
            Op::Index(_) => false,
            Op::Read(_) => self.new_value(nest, part).is_some(),
            Op::Load(from) => !nest.arrays_in(&nest.body, true).contains(&from.array),
            _ => true,
        })
    }

    /// Whether `old` is `new` once the variables have their new values, in any later iteration.
    fn becomes(&self, nest: &Nest, old: Value, new: Value) -> bool {
        if let Some(value) = self.new_value(nest, old) {
            return value == new;
        }
        let is_alike = match (nest.op(old), nest.op(new)) {
            (Op::Const(_) | Op::Input(_), _) => old == new,
            (Op::Load(a), Op::Load(b)) => {
                a.array == b.array && !nest.arrays_in(&nest.body, true).contains(&a.array)
            }
            (Op::Unary(a, _), Op::Unary(b, _)) => a == b,
            (Op::Binary(a, ..), Op::Binary(b, ..)) => a == b,
            (Op::Compare(a, ..), Op::Compare(b, ..)) => a == b,
            (Op::Math(a, _), Op::Math(b, _)) => a == b,
            (Op::Cast(_), Op::Cast(_))
            | (Op::Bitcast(_), Op::Bitcast(_))
            | (Op::Select(..), Op::Select(..)) => true,
            _ => false,
        };
        let mut operands = nest.op(old).operands().into_iter().zip(nest.op(new).operands());
        is_alike
            && nest.ty(old) == nest.ty(new)
            && operands.all(|(old, new)| self.becomes(nest, old, new))
    }

    /// Makes the checks that later iterations would have made on the new values.
    fn check_as_old(&self, ir: &mut Copier, nest: &Nest, old_values: &HashSet<Value>) {
        let before: Vec<_> = old_values.iter().map(|&value| (value, ir.get(value))).collect();
        ir.edit(self.block, &mut |ir, statement| match *statement {
            Stmt::Let(value) if let Some(new) = self.new_value(nest, value) => {
                ir.set(value, ir.get(new));
                true
            }
            Stmt::Let(value) | Stmt::Check(value, _) => !old_values.contains(&value),
            _ => true,
        });
        before.into_iter().for_each(|(old, new)| ir.set(old, new));
    }
}

/// Reads `variable = if c { new } else { variable }`, or the reverse, as `c`, its truth and `new`.
fn selection(nest: &Nest, variable: VarId, value: Value) -> Option<(Value, bool, Value)> {
    match *nest.op(value) {
        Op::Select(condition, new, old) if *nest.op(old) == Op::Read(variable) => {
            Some((condition, true, new))
        }
        Op::Select(condition, old, new) if *nest.op(old) == Op::Read(variable) => {
            Some((condition, false, new))
        }
        _ => None,
    }
}
