//! Expressions that only make references, and the assignments and swaps that store them.

use super::kinds;
use super::reached::{Reached, Way, target_of};
use super::summary::Effect;
use super::walk::Walk;
use crate::front::tree::{Declared, Expr, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, Op, Place, Places};
use crate::location::Position;

const DEEPEST: usize = 8;

/// What a value may point to.
pub enum Target {
    One(Places),
    Tuple(Vec<Target>),
    /// The payload of an `Option`.
    Optional(Box<Target>),
    /// It is no reference to anything that is tracked, or its uses have been recorded in full.
    Other,
}

/// Which references into the items of a sequence are followed. Small items are better moved one by one.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    Any,
    Bulky,
    /// As `Bulky`, for an item of the sequence that the expression gives.
    BulkyItem,
}

/// What a function of `std` gives of its first argument.
#[derive(Clone, Copy)]
enum Split {
    Halves,
    Item,
    ItemAndRest,
    Payload,
}

impl Target {
    fn or(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::One(a), Self::One(b)) => Self::One(&a | &b),
            (Self::Tuple(a), Self::Tuple(b)) => {
                Self::Tuple(a.into_iter().zip(b).map(|(a, b)| a.or(b)).collect::<Option<_>>()?)
            }
            (Self::Optional(a), Self::Optional(b)) => Self::Optional(a.or(*b)?.into()),
            (Self::Other, Self::Other) => Self::Other,
            _ => return None,
        })
    }
}

impl Walk<'_> {
    /// Walks `expr` as any value. The uses in `made` move nothing if the references are followed.
    pub fn target(&mut self, expr: &Expr, made: &mut Vec<Position>) -> Target {
        self.reference(expr, made, Size::Bulky)
    }

    /// `expr` points to `place`, or else is a copy of the reference that `place` holds.
    fn borrowed(
        &mut self,
        expr: &Expr,
        place: &Expr,
        made: &mut Vec<Position>,
        size: Size,
    ) -> Option<Target> {
        let (mut found, whole, mut ty) = (self.place(place)?, self.ty(expr), self.ty(place));
        let (is_copy, mutable) =
            (std::ptr::eq(expr, place), whole.head == Head::Ref { mutable: true });
        let access = if mutable { Access::Write } else { Access::Read };
        found.is_bare &= !is_copy;
        self.is_sure = !is_copy;
        self.record(&found, &ty, access);
        self.is_sure = false;
        // Through a reference to a reference, that could be pointed elsewhere.
        let is_double = !is_copy && ty.is_pointer() && mutable;
        if size == Size::BulkyItem {
            (found, ty) = (found.item(), whole.inner().inner().clone());
            // So could an item that is a reference.
            (!mutable || !matches!(ty.head, Head::Ref { .. })).then_some(())?;
        }
        let is_worth_it =
            found.levels == 0 || size == Size::Any || kinds::is_bulky(self.function, &ty);
        (!is_double && is_worth_it && !found.is_vague && !found.places.is_empty()).then_some(())?;
        let token = found.position?;
        // Whoever takes an accessor's result sees to its numbers.
        if found.levels > 0 && !ty.is_sequence() && size != Size::Any {
            let access = if found.is_shared { Access::Read } else { access };
            self.besides(token, Effect { at: Some(found.numbers), access });
            // With the numbers apart, a call can follow the rest.
            let own = self.uses.tokens.get_mut(&token).filter(|own| own.items.is_none());
            own.into_iter().for_each(|own| own.places.clone_from(&found.places));
        }
        made.extend((!found.is_operand).then_some(token));
        Some(Target::One(found.places))
    }

    /// The branch, block or payload that a coercion has borrowed again.
    fn coerced<'e>(&self, place: &'e Expr) -> Option<&'e Expr> {
        let Kind::Deref(inner) = &*place.kind else { return None };
        match &*inner.kind {
            Kind::Block(..) | Kind::If(..) | Kind::Match(..) => Some(inner),
            Kind::Call(..) if self.split(inner).is_some() => Some(inner),
            Kind::Borrow(place) => self.coerced(place),
            _ => None,
        }
    }

    pub fn reference(&mut self, expr: &Expr, made: &mut Vec<Position>, size: Size) -> Target {
        let (ty, known) = (self.ty(expr), made.len());
        let found = match (&*expr.kind, &ty.head) {
            (Kind::Borrow(place), _) if let Some(inner) = self.coerced(place) => {
                Some(self.reference(inner, made, size))
            }
            (Kind::Borrow(place), Head::Ref { .. }) => self.borrowed(expr, place, made, size),
            (Kind::Local(_), Head::Ref { .. }) => self.borrowed(expr, expr, made, size),
            (Kind::Call(..), _) if self.accessor(expr).is_some() => {
                self.borrowed(expr, &target_of(expr, &ty), made, size)
            }
            (Kind::Record(parts), Head::Tuple) => {
                Some(Target::Tuple(parts.iter().map(|(_, part)| self.target(part, made)).collect()))
            }
            (Kind::Block(statements, Some(tail)), _) => {
                statements.iter().for_each(|statement| self.statement(statement));
                Some(self.reference(tail, made, size))
            }
            (Kind::If(condition, then, Some(otherwise)), _) => {
                self.value(condition);
                self.reference(then, made, size).or(self.reference(otherwise, made, size))
            }
            (Kind::Match(subject, arms), _) => {
                self.matched(subject, arms.iter().map(|arm| &arm.pattern));
                arms.iter().flat_map(|arm| &arm.guard).for_each(|guard| self.value(guard));
                let all: Vec<_> =
                    arms.iter().map(|arm| Some(self.reference(&arm.body, made, size))).collect();
                all.into_iter().reduce(|a, b| a?.or(b?)).flatten()
            }
            (Kind::Call(_, _, arguments), _)
                if let Some(split) = self.split(expr).filter(|_| size == Size::Bulky) =>
            {
                self.parts(split, arguments, made)
            }
            _ => {
                self.value(expr);
                None
            }
        };
        found.unwrap_or_else(|| {
            made.truncate(known);
            Target::Other
        })
    }

    fn split(&self, call: &Expr) -> Option<Split> {
        let Kind::Call(instance, _, arguments) = &*call.kind else { return None };
        let (name, own) = (self.function.std_name(instance)?, self.ty(arguments.first()?));
        let is_sequence = matches!(own.head, Head::Ref { .. }) && own.inner().is_sequence();
        Some(match (&*name.replace("_mut", ""), &arguments[..]) {
            ("unwrap" | "expect", _) if own.head == Head::Option => Split::Payload,
            _ if !is_sequence => return None,
            ("split_at", _) => Split::Halves,
            ("first" | "last", _) => Split::Item,
            ("get", [_, index]) if self.is_surely_a_number(index) => Split::Item,
            ("split_first" | "split_last", _) => Split::ItemAndRest,
            _ => return None,
        })
    }

    fn is_surely_a_number(&self, index: &Expr) -> bool {
        let assumed = &self.function.body.assumed_indices;
        self.ty(index).scalar().is_some()
            && !matches!(&index.ty.head, Head::Variable(it) if assumed.contains(it))
    }

    fn parts(
        &mut self,
        split: Split,
        arguments: &[Expr],
        made: &mut Vec<Position>,
    ) -> Option<Target> {
        arguments[1..].iter().for_each(|argument| self.value(argument));
        let picks = matches!(split, Split::Item | Split::ItemAndRest);
        let size = if picks { Size::BulkyItem } else { Size::Bulky };
        Some(match (split, self.reference(&arguments[0], made, size)) {
            (Split::Payload, Target::Optional(payload)) => *payload,
            (Split::Halves, Target::One(places)) => {
                Target::Tuple(vec![Target::One(places.clone()), Target::One(places)])
            }
            (Split::Item, item @ Target::One(_)) => Target::Optional(item.into()),
            (Split::ItemAndRest, Target::One(item)) => {
                let rest = item.iter().cloned().map(|mut place| {
                    place.fields.pop();
                    place
                });
                let rest = Target::One(rest.collect());
                Target::Optional(Target::Tuple(vec![Target::One(item), rest]).into())
            }
            _ => return None,
        })
    }

    pub fn make_aliases(&mut self, bound: Vec<(BindingId, Places)>, made: &[Position]) {
        bound
            .into_iter()
            .for_each(|(id, places)| self.uses.roots.aliases.entry(id).or_default().extend(places));
        made.iter().for_each(|&token| self.take_over(token));
    }

    /// Whether the allocation roots last as long as the alias is used. What a borrower points to may outlive it,
    /// so it must have been declared first.
    pub fn outlive(&self, places: &Places, alias: BindingId) -> bool {
        let bindings = &self.function.body.bindings;
        places.iter().map(|place| &bindings[place.variable]).all(|root| {
            match (root.declared, bindings[alias].declared) {
                (Declared::Parameter, _) => true,
                _ if root.is_owned => true,
                (Declared::Let(Some(first)), Declared::Let(Some(second))) => first < second,
                _ => false,
            }
        })
    }

    fn alias(&self, place: &Expr) -> Option<BindingId> {
        let Kind::Local(variable) = *place.kind else { return None };
        self.uses.roots.aliases.contains_key(&variable).then_some(variable)
    }

    pub fn assignment(&mut self, whole: &Expr, place: &Expr, value: &Expr) {
        if let (Kind::Record(places), Kind::Record(values)) = (&*place.kind, &*value.kind)
            && let ([(_, a), (_, b)], [(_, c), (_, d)]) = (&**places, &**values)
            && let [Kind::Local(w), Kind::Local(x), Kind::Local(y), Kind::Local(z)] =
                [a, b, c, d].map(|part| &*part.kind)
            && (w, x) == (z, y)
        {
            let values = [c, d].map(|part| self.position(part));
            let is_aliases = self.exchange(whole, a, b, &values);
            return [c, d].into_iter().for_each(|part| {
                if is_aliases {
                    self.used(part, Access::None);
                } else {
                    self.value(part)
                }
            });
        }
        if let Some(alias) = self.alias(place) {
            let mut made = Vec::new();
            let places = match self.target(value, &mut made) {
                // One that walks down a tree would get new places for ever.
                Target::One(places)
                    if self.outlive(&places, alias)
                        && places.iter().all(|place| place.fields.len() <= DEEPEST) =>
                {
                    places
                }
                _ => return drop(self.used(place, Access::Write)),
            };
            self.used(place, Access::None);
            return self.make_aliases(vec![(alias, places)], &made);
        }
        self.value(value);
        self.assigned(whole, place, true);
    }

    fn assigned(&mut self, whole: &Expr, place: &Expr, is_all: bool) {
        match &*place.kind {
            Kind::Record(parts) => {
                return parts.iter().for_each(|(_, part)| self.assigned(whole, part, false));
            }
            Kind::Array(parts) => {
                return parts.iter().for_each(|part| self.assigned(whole, part, false));
            }
            _ => {}
        }
        let Some(found) = self.stored(place).filter(|_| is_all) else { return };
        match (&found.first_index, only(&found.places)) {
            (None, Some(vec)) if self.dies_unread(&self.ty(place)) => {
                self.step(whole, Op::Alloc(Some(vec)), [found.position])
            }
            (Some(first), _)
                if !first.is_range
                    && found.way == Way::BuiltIn
                    && first
                        .sequence
                        .arguments
                        .first()
                        .is_some_and(|item| item.scalar().is_some()) =>
            {
                let own = found.position.and_then(|position| self.uses.tokens.get_mut(&position));
                own.and_then(|own| own.items.as_mut())
                    .into_iter()
                    .for_each(|items| items.are_overwritten = true);
            }
            _ => {}
        }
    }

    /// Whether it is a `Vec` whose items nothing can see once it is dropped.
    fn dies_unread(&self, ty: &Ty) -> bool {
        let program = &self.function.program;
        ty.head == Head::Vec && program.is_owned(ty) && !program.has_destructor(ty)
    }

    pub fn swap(&mut self, whole: &Expr, a: &Expr, b: &Expr) {
        let [a, b] = [a, b].map(|reference| match (&*reference.kind, self.ty(reference)) {
            (Kind::Borrow(place), _) => place.clone(),
            (_, ty) => target_of(reference, &ty),
        });
        self.exchange(whole, &a, &b, &[]);
    }

    /// True if both are aliases, which may then point to what either did.
    fn exchange(&mut self, whole: &Expr, a: &Expr, b: &Expr, also: &[Option<Position>]) -> bool {
        if let Some((first, second)) = self.alias(a).zip(self.alias(b))
            && let both = &self.uses.roots.of_variable(first) | &self.uses.roots.of_variable(second)
            && [first, second].into_iter().all(|alias| self.outlive(&both, alias))
        {
            self.make_aliases(vec![(first, both.clone()), (second, both)], &[]);
            [a, b].into_iter().for_each(|side| drop(self.used(side, Access::None)));
            return true;
        }
        let [first, second] = [a, b].map(|side| {
            let is_plain = |it: &Reached| it.first_index.is_none() && it.levels == 0;
            self.used(side, Access::Write).filter(is_plain)
        });
        if let Some((first, second)) =
            first.zip(second).filter(|_| !kinds::may_have_inline_array(self.function, &self.ty(a)))
            && let Some((x, y)) = one(&first.places).zip(one(&second.places))
            && kinds::may_hold_arrays(&self.ty(a))
        {
            self.step(
                whole,
                Op::Swap(x, y),
                [first.position, second.position].into_iter().chain(also.iter().copied()),
            );
        }
        false
    }
}

fn one(places: &Places) -> Option<Place> {
    places.first().filter(|_| places.len() == 1).cloned()
}

/// The place, if these stand for just one value.
fn only(places: &Places) -> Option<Place> {
    one(places).filter(|only| !only.is_in_item())
}
