//! The variables that patterns bind to references, which become aliases.

use super::kinds;
use super::references::Target;
use super::summary::Effect;
use super::walk::{Walk, may_borrow};
use crate::front::tree::{Declared, Expr, Kind, Pattern};
use crate::front::types::Head;
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, ITEM, NUMBERS, Places, below};
use crate::location::Position;

#[derive(Default)]
struct Bound {
    aliases: Vec<(BindingId, Places)>,
    /// On the numbers of the items that it picks.
    effects: Vec<Effect<Places>>,
}

impl Walk<'_> {
    /// Lists the variables that the pattern binds to references. False if one cannot be an alias.
    fn distribute(&self, pattern: &Pattern, target: &Target, bound: &mut Bound) -> bool {
        match (pattern, target) {
            (Pattern::Ignore, _) | (_, Target::Other) | (Pattern::None, Target::Optional(_)) => {
                true
            }
            (&Pattern::Bind { binding, by_reference: false }, Target::One(places)) => {
                bound.aliases.push((binding, places.clone()));
                true
            }
            (Pattern::Record(parts), Target::Tuple(targets)) => parts
                .iter()
                .all(|(field, part)| self.distribute(part, &targets[field.position], bound)),
            (Pattern::Some(payload), Target::Optional(own)) => self.distribute(payload, own, bound),
            (Pattern::Deref(inner), Target::One(places)) => self.take_apart(inner, places, bound),
            _ => false,
        }
    }

    /// The same for a pattern that is matched against the places themselves.
    fn take_apart(&self, pattern: &Pattern, places: &Places, bound: &mut Bound) -> bool {
        let borrow = |part: &Pattern, places, bound: &mut Bound| match *part {
            Pattern::Bind { binding, by_reference: true } => {
                bound.aliases.push((binding, places));
                true
            }
            _ => matches!(part, Pattern::Ignore),
        };
        let body = &self.function.body;
        let item = |part: &Pattern, bound: &mut Bound| {
            let Pattern::Bind { binding, by_reference: true } = *part else {
                return matches!(part, Pattern::Ignore);
            };
            let ty = body.types.solved(&body.bindings[binding].ty);
            let is_mutable = ty.head == Head::Ref { mutable: true };
            let access = if is_mutable { Access::Write } else { Access::Read };
            if !ty.inner().is_sequence() {
                bound.effects.push(Effect { at: Some(below(places.clone(), NUMBERS)), access });
            }
            bound.aliases.push((binding, below(places.clone(), ITEM)));
            ty.inner().is_sequence()
                || !ty.inner().is_pointer() && kinds::is_bulky(self.function, ty.inner())
        };
        match pattern {
            // As in `let Self { u, next, .. } = self`.
            Pattern::Record(parts) => parts
                .iter()
                .all(|(field, part)| borrow(part, below(places.clone(), field.position), bound)),
            // As in `if let Some(bias) = &self.bias`. No kernel can change the tag of such an `Option`.
            Pattern::Some(payload)
                if let Pattern::Bind { binding, by_reference: true } = **payload =>
            {
                bound.aliases.push((binding, below(places.clone(), 0)));
                body.types.solved(&body.bindings[binding].ty).inner().head == Head::Vec
            }
            // As in `let [front, back] = &mut buffers`.
            Pattern::Array(parts) | Pattern::Slice(parts) => parts.iter().all(|it| item(it, bound)),
            Pattern::Ends { parts, rest } => parts.iter().enumerate().all(|(at, part)| {
                if at == *rest { borrow(part, places.clone(), bound) } else { item(part, bound) }
            }),
            _ => false,
        }
    }

    /// For a `let`, or the arms of a `match`.
    pub fn declaration(&mut self, patterns: &[&Pattern], value: &Expr) {
        if patterns.iter().any(|it| may_borrow(it)) && !self.ty(value).is_pointer() {
            return self.matched(value, patterns.iter().copied());
        }
        let mut made = Vec::new();
        let target = self.target(value, &mut made);
        self.bind(patterns, &target, value, &made);
    }

    /// Makes aliases of the patterns' variables, if all can be.
    pub fn bind(
        &mut self,
        patterns: &[&Pattern],
        target: &Target,
        value: &Expr,
        made: &[Position],
    ) {
        let (mut bound, bindings) = (Bound::default(), &self.function.body.bindings);
        let is_fit = |&(id, ref places): &(BindingId, _)| {
            !self.spoiled.contains(&id)
                && match bindings[id].declared {
                    Declared::Let(_) => self.outlive(places, id),
                    // All that it names was declared before, and is in scope for as long.
                    Declared::Pattern => !value.all().any(|it| matches!(*it.kind, Kind::Block(..))),
                    _ => false,
                }
        };
        if patterns.iter().all(|pattern| self.distribute(pattern, target, &mut bound))
            && bound.aliases.iter().all(is_fit)
        {
            self.make_aliases(bound.aliases, made);
            for &token in made {
                bound.effects.iter().for_each(|effect| self.besides(token, effect.clone()));
            }
        }
    }
}
