//! Expressions that only make references, and the `let`s, assignments and swaps that store them.

use super::kinds;
use super::reached::{Way, target_of};
use super::summary::Effect;
use super::walk::{Walk, may_borrow};
use crate::front::tree::{Declared, Expr, Kind, Pattern};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, ITEM, Op, Place, Places, below};
use crate::location::Position;

const DEEPEST: usize = 8;

/// What a value may point to.
pub enum Target {
    One(Places),
    Tuple(Vec<Target>),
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

impl Target {
    fn or(self, other: Self) -> Option<Self> {
        Some(match (self, other) {
            (Self::One(a), Self::One(b)) => Self::One(&a | &b),
            (Self::Tuple(a), Self::Tuple(b)) => {
                Self::Tuple(a.into_iter().zip(b).map(|(a, b)| a.or(b)).collect::<Option<_>>()?)
            }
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
        }
        made.extend((!found.is_operand).then_some(token));
        Some(Target::One(found.places))
    }

    /// The branch or the block that a coercion has borrowed again.
    fn coerced<'e>(&self, place: &'e Expr) -> Option<&'e Expr> {
        let Kind::Deref(inner) = &*place.kind else { return None };
        match &*inner.kind {
            Kind::Block(..) | Kind::If(..) | Kind::Match(..) => Some(inner),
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
            (Kind::Call(instance, _, arguments), _)
                if let Some(name) = self.function.std_name(instance)
                    && name.replace("_mut", "") == "split_at" =>
            {
                arguments[1..].iter().for_each(|argument| self.value(argument));
                match self.target(&arguments[0], made) {
                    Target::One(places) => {
                        Some(Target::Tuple(vec![Target::One(places.clone()), Target::One(places)]))
                    }
                    _ => None,
                }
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

    /// Lists the variables that the pattern binds to references. False if one cannot be an alias.
    fn distribute(
        &self,
        pattern: &Pattern,
        target: &Target,
        bound: &mut Vec<(BindingId, Places)>,
    ) -> bool {
        match (pattern, target) {
            (Pattern::Ignore, _) | (_, Target::Other) => true,
            (&Pattern::Bind { binding, by_reference: false }, Target::One(places)) => {
                bound.push((binding, places.clone()));
                true
            }
            (Pattern::Record(parts), Target::Tuple(targets)) => parts
                .iter()
                .all(|(field, part)| self.distribute(part, &targets[field.position], bound)),
            // As in `let Self { u, next, .. } = self`.
            (Pattern::Deref(inner), Target::One(places))
                if let Pattern::Record(parts) = &**inner =>
            {
                parts.iter().all(|(field, part)| match *part {
                    Pattern::Bind { binding, by_reference: true } => {
                        bound.push((binding, below(places.clone(), field.position)));
                        true
                    }
                    _ => matches!(part, Pattern::Ignore),
                })
            }
            // As in `if let Some(bias) = &self.bias`. No kernel can change the tag of such an `Option`.
            (Pattern::Deref(inner), Target::One(places))
                if let Pattern::Some(payload) = &**inner
                    && let Pattern::Bind { binding, by_reference: true } = **payload =>
            {
                let body = &self.function.body;
                bound.push((binding, below(places.clone(), 0)));
                body.types.solved(&body.bindings[binding].ty).inner().head == Head::Vec
            }
            // As in `let [front, back] = &mut buffers`.
            (Pattern::Deref(inner), Target::One(places))
                if let Pattern::Array(parts) | Pattern::Slice(parts) = &**inner =>
            {
                let body = &self.function.body;
                parts.iter().all(|part| match *part {
                    Pattern::Bind { binding, by_reference: true } => {
                        bound.push((binding, below(places.clone(), ITEM)));
                        let ty = body.types.solved(&body.bindings[binding].ty);
                        ty.is_pointer() && ty.inner().is_sequence()
                    }
                    _ => matches!(part, Pattern::Ignore),
                })
            }
            _ => false,
        }
    }

    fn make_aliases(&mut self, bound: Vec<(BindingId, Places)>, made: &[Position]) {
        bound
            .into_iter()
            .for_each(|(id, places)| self.uses.roots.aliases.entry(id).or_default().extend(places));
        made.iter().for_each(|&token| self.take_over(token));
    }

    pub fn declaration(&mut self, pattern: &Pattern, value: &Expr) {
        if may_borrow(pattern) && !self.ty(value).is_pointer() {
            return self.matched(value, [pattern].into_iter());
        }
        let mut made = Vec::new();
        let target = self.target(value, &mut made);
        self.bind(pattern, &target, value, &made);
    }

    /// Makes aliases of the pattern's variables, if all can be.
    pub fn bind(&mut self, pattern: &Pattern, target: &Target, value: &Expr, made: &[Position]) {
        let (mut bound, bindings) = (Vec::new(), &self.function.body.bindings);
        let is_fit = |&(id, ref places): &(BindingId, _)| {
            !self.spoiled.contains(&id)
                && match bindings[id].declared {
                    Declared::Let(_) => self.outlive(places, id),
                    // All that it names was declared before, and is in scope for as long.
                    Declared::Pattern => !value.all().any(|it| matches!(*it.kind, Kind::Block(..))),
                    _ => false,
                }
        };
        if self.distribute(pattern, target, &mut bound) && bound.iter().all(is_fit) {
            self.make_aliases(bound, made);
        }
    }

    /// Whether the allocation roots last as long as the alias is used. What a borrower points to may outlive it,
    /// so it must have been declared first.
    fn outlive(&self, places: &Places, alias: BindingId) -> bool {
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
        let [first, second] = [a, b]
            .map(|side| self.used(side, Access::Write).filter(|found| found.first_index.is_none()));
        if let Some((first, second)) =
            first.zip(second).filter(|_| !kinds::may_have_inline_array(self.function, &self.ty(a)))
            && let Some((x, y)) = only(&first.places).zip(only(&second.places))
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

fn only(places: &Places) -> Option<Place> {
    places.first().filter(|only| places.len() == 1 && !only.is_in_item()).cloned()
}
