//! `if key > best { best = key; at = i }` and its kin become an arg-min reduction.
//!
//! The loop ends with the best of the keys that beat the value that it started from, the first of
//! equals under `>` and the last under `>=`. So an iteration enters if it beats the *start*, which
//! also keeps NaN out, and the arg-min reduction does the rest. The old key may be any function of the
//! variables, as in `x[i] > x[at]`, that gives the new key for their new values.

use super::privatise::conclude;
use crate::ir::prelude::*;
use crate::passes::serial::carried;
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
    let Op::Compare(op @ (Less | LessEqual), low, high) = *nest.op(site.condition) else {
        return None;
    };
    let (old, key) = if old_values.contains(&low) { (low, high) } else { (high, low) };
    let ty = nest.ty(key);
    require(ty != Scalar::Bool && !old_values.contains(&key) && site.becomes(nest, old, key))?;
    let (wants_greatest, wants_last) =
        ((key == high) == site.truth, (op == LessEqual) == site.truth);
    require(site.members.iter().all(|member| nest.seed(member.0).is_some()))?;

    let mut ir = Copier::new(nest);
    let (best, position) =
        (carried(&mut ir, "key", ty), carried(&mut ir, "position", Scalar::Usize));
    let result = |&(member, new): &(VarId, Value)| match new == key {
        true => (member, best),
        false => (member, carried(&mut ir, &nest.variables[member].name, nest.ty(new))),
    };
    let results: Vec<_> = site.members.iter().map(result).collect();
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
            ir.guard(Equal, key, key);
        }
        let new: Vec<_> = site.members.iter().map(|&(_, new)| ir.get(new)).collect();
        site.check_as_old(ir, nest, &old_values);
        // More iterations get here than did in order.
        ir.make_guards();

        let own = ir.read(best);
        let (low, high) = if wants_greatest { (own, key) } else { (key, own) };
        let is_better = (if wants_last { LessEqual } else { Less }, low, high);
        ir.when((Or, (Equal, position, 0), is_better), |ir| {
            ir.assign(best, key);
            ir.update(position, (Add, ordinal, 1));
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
            Stmt::Let(value) if site.new_value(nest, value).is_some() => {
                let seed = nest.variable_read(value).and_then(|member| nest.seed(member));
                ir.replace(value, seed.expect("each member has one"));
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
        let at = block.iter().position(|statement| statement.assigns(variable))?;
        match block[at] {
            Stmt::If { condition, ref then, ref otherwise }
                if let (then, [], truth) | ([], then, truth @ false) =
                    (&then[..], &otherwise[..], otherwise.is_empty())
                    && then.iter().all(|s| {
                        matches!(s, Stmt::Let(_) | Stmt::Check(..) | Stmt::Assign(..))
                    })
                    && then.assignments().all(|(to, new)| selection(nest, to, new).is_none()) =>
            {
                let (members, statements) = (then.assignments().collect(), vec![&block[at]]);
                Some(Self { block: &block[..=at], condition, truth, members, statements })
            }
            Stmt::Assign(_, value) => {
                let (condition, truth, _) = selection(nest, variable, value)?;
                let mut site =
                    Self { block, condition, truth, members: Vec::new(), statements: Vec::new() };
                for (at, statement) in block.iter().enumerate() {
                    if let Stmt::Assign(to, value) = *statement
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
                site.block[first..].iter().all(|it| it.blocks().is_empty()).then_some(site)
            }
            ref other => {
                other.blocks().into_iter().find_map(|inner| Self::of(nest, inner, variable))
            }
        }
    }

    fn new_value(&self, nest: &Nest, read: Value) -> Option<Value> {
        let variable = nest.variable_read(read)?;
        self.members.iter().find(|member| member.0 == variable).map(|member| member.1)
    }

    /// The values that depend on the variables, if nothing but the site and its checks uses one.
    fn old_values(&self, nest: &Nest) -> Option<HashSet<Value>> {
        let (all, written) = (statements(&nest.body), nest.arrays_in(&nest.body, true));
        require(self.members.iter().all(|member| nest.body.values_of(member.0).count() == 1))?;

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
                        require(is_near && is_stable)?;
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
        nest.parts(value).all(|part| match nest.op(part) {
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
            (a, b) => !a.is_unknown() && a.head() == b.head(),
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
            Stmt::Let(old) if let Some(new) = self.new_value(nest, old) => {
                ir.replace(old, ir.get(new))
            }
            Stmt::Let(value) | Stmt::Check(value, _) => !old_values.contains(&value),
            _ => true,
        });
        before.into_iter().for_each(|(old, new)| ir.set(old, new));
    }
}

/// Reads `variable = if c { new } else { variable }`, or the reverse, as `c`, its truth and `new`.
fn selection(nest: &Nest, variable: VarId, value: Value) -> Option<(Value, bool, Value)> {
    let Op::Select(condition, a, b) = *nest.op(value) else { return None };
    let mut ways = [(true, a, b), (false, b, a)].into_iter();
    ways.find(|way| *nest.op(way.2) == Op::Read(variable)).map(|way| (condition, way.0, way.1))
}
