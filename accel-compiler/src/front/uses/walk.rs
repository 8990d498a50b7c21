//! One pass over the typed body, which records each use.

use super::kinds;
use super::reached::{Indexed, Reached, Way, target_of};
use super::summary::{Effect, Summaries};
use super::table::{Step, Uses};
use crate::front::Typed;
use crate::front::tree::{Builtin, Expr, Kind, Pattern, Statement};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, AllocationRoot, Items, Op, Pick, Places, Roots, Use};
use crate::location::Position;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

pub struct Walk<'f> {
    pub function: &'f Typed<'f>,
    pub helpers: &'f dyn Summaries,
    pub uses: Uses,
    /// The variables that can be no aliases.
    pub spoiled: BTreeSet<BindingId>,
    /// How many calls have been met that may run the user's code.
    pub calls: usize,
    /// The hashed names of the accessors that have been met, which count as no calls.
    pub accessors: Vec<u64>,
    positions: HashMap<*const Kind, Position>,
    seen: HashSet<Position>,
    /// Whether a write that is being recorded surely is one.
    pub is_sure: bool,
    /// Whether it is an assignment, and so leaves no borrow.
    is_stored: bool,
    /// The variables with a mutable borrow into an item of a slice or array. rustc lets other fields of
    /// the items be used meanwhile, but not the whole sequence, as following single items would.
    pub pinned: BTreeSet<(BindingId, Places)>,
}

impl<'f> Walk<'f> {
    pub fn new(
        function: &'f Typed<'f>,
        helpers: &'f dyn Summaries,
        all: BTreeMap<BindingId, AllocationRoot>,
    ) -> Self {
        let positions =
            function.body.positions.iter().map(|(kind, at)| (Rc::as_ptr(kind), *at)).collect();
        Self {
            function,
            helpers,
            accessors: Vec::new(),
            uses: Uses { roots: Roots { all, aliases: BTreeMap::new() }, ..Uses::default() },
            spoiled: BTreeSet::new(),
            calls: 0,
            positions,
            seen: HashSet::new(),
            is_sure: false,
            is_stored: false,
            pinned: BTreeSet::new(),
        }
    }

    /// Repeats `round` until the aliases are known.
    pub fn settle<R>(&mut self, mut round: impl FnMut(&mut Self) -> R) -> R {
        loop {
            let before = (self.uses.roots.aliases.clone(), self.spoiled.len());
            let result = round(self);
            if self.spoiled.len() > before.1 {
                self.uses.roots.aliases.clear();
            } else if self.uses.roots.aliases == before.0 {
                return result;
            }
        }
    }

    /// `main` walks the function's value.
    pub fn round<R>(&mut self, main: impl FnOnce(&mut Self) -> R) -> R {
        let body = &self.function.body;
        self.seen.clear();
        self.pinned.clear();
        self.uses.steps.clear();
        self.uses.extras.clear();
        self.accessors.clear();
        // A declaration is no use.
        let declared = |(variable, binding): (_, &crate::front::tree::Binding)| {
            (binding.name.span().into(), Use::new(variable, Places::new(), Access::None))
        };
        self.uses.tokens = body
            .bindings
            .iter()
            .filter(|(_, binding)| binding.declared != crate::front::tree::Declared::Doubtful)
            .map(declared)
            .collect();
        let result = main(self);
        body.strays.iter().for_each(|expr| self.value(expr));
        body.receivers.iter().for_each(|place| drop(self.used(place, Access::Write)));
        result
    }

    pub fn ty(&self, expr: &Expr) -> Ty {
        self.function.body.types.solved(&expr.ty)
    }

    pub fn position(&self, expr: &Expr) -> Option<Position> {
        self.positions.get(&Rc::as_ptr(&expr.kind)).copied()
    }

    pub fn step(
        &mut self,
        expr: &Expr,
        op: Op,
        covers: impl IntoIterator<Item = Option<Position>>,
    ) {
        let covers = covers.into_iter().flatten().collect();
        self.uses.steps.extend(self.position(expr).map(|at| (at, Step { op, covers })));
    }

    /// `ty` is that of the whole place.
    pub fn record(&mut self, found: &Reached, ty: &Ty, access: Access) {
        if found.is_bare
            && access == Access::Write
            && self.function.body.bindings[found.variable].mutable
            && ty.is_pointer()
        {
            self.spoiled.insert(found.variable);
        }
        let access = if found.is_shared { access.min(Access::Read) } else { access };
        if let Some(first) =
            found.first_index.as_ref().filter(|_| access == Access::Write && !self.is_stored)
            && !first.is_range
            && first.sequence.head != Head::Vec
        {
            self.pinned.insert((found.variable, first.places.clone()));
        }
        let Some(position) = found.position else { return };
        let is_field =
            found.levels == 0 && found.places.iter().all(|place| !place.fields.is_empty());
        let (items, places) = match self.items(found, ty, access) {
            Some((items, places)) => (Some(items), places),
            None if is_field && ty.scalar().is_some() && self.function.unchosen.is_none() => {
                (None, Places::new())
            }
            None if found.levels == 0 => (None, found.places.clone()),
            None if self.function.unchosen.is_some() => (None, found.narrowest(&Ty::opaque("_"))),
            None => (None, found.narrowest(ty)),
        };
        if self.seen.insert(position) {
            self.uses
                .tokens
                .insert(position, Use { items, ..Use::new(found.variable, places, access) });
        } else {
            self.uses.tokens.remove(&position);
        }
        found.effects.iter().for_each(|effect| self.besides(position, effect.clone()));
    }

    /// How the data region could be told of just what the indices pick, and in which places that is.
    fn items(&self, found: &Reached, ty: &Ty, access: Access) -> Option<(Items, Places)> {
        let items = |pick, is_borrowed_first: bool| {
            let is_fit = access == Access::Read
                || access == Access::Write && (!is_borrowed_first || self.is_sure);
            is_fit.then_some(Items {
                pick,
                is_borrowed_first: is_borrowed_first && access == Access::Write,
                are_overwritten: false,
            })
        };
        let is_number =
            ty.scalar().is_some() && self.function.unchosen.is_none() && !found.is_vague;
        let first = found.first_index.as_ref().filter(|_| found.way == Way::BuiltIn);
        if let Some(Indexed { sequence, places, is_range }) = first {
            let item = sequence.arguments.first()?;
            let pick = if *is_range { Pick::Range } else { Pick::One };
            let own = items(pick, *is_range || sequence.head == Head::Vec);
            if !kinds::is_owning_record(self.function, item) {
                // A write could move the rows that an item owns.
                let stays = access == Access::Read
                    || ty.scalar().is_some()
                    || kinds::is_plain(self.function, item);
                return own.filter(|_| stays).map(|own| (own, places.clone()));
            } else if is_number && found.levels == 1 {
                return own.map(|own| (own, found.numbers.clone()));
            }
        }
        (is_number && found.levels > 0 && found.ends_with_index && found.way != Way::Methods)
            .then_some(())?;
        Some((items(Pick::Number, true)?, found.narrowest(ty)))
    }

    /// Adds to what a token needs on the host.
    pub fn besides(&mut self, token: Position, Effect { at, access }: Effect<Places>) {
        if let Some(own) = self.uses.tokens.get(&token) {
            let extra = Use::new(own.variable, at.unwrap_or_default(), access);
            self.uses.extras.entry(token).or_default().push(extra);
        }
    }

    /// For a token whose use is accounted for elsewhere.
    pub fn take_over(&mut self, token: Position) {
        if let Some(own) = self.uses.tokens.get_mut(&token) {
            (own.access, own.items) = (Access::None, None);
        }
    }

    /// The call of `Index` or `Deref` that a place lies behind. rustc may make it the mutable one.
    fn overloaded<'e>(&self, place: &'e Expr) -> Option<&'e [Expr]> {
        match &*place.kind {
            Kind::Deref(inner)
            | Kind::Field(inner, _)
            | Kind::Index { base: inner, .. }
            | Kind::Operand(_, inner, _) => self.overloaded(inner),
            Kind::Call(instance, _, arguments)
                if matches!(
                    self.function.std_name(instance).as_deref(),
                    Some("index" | "deref")
                ) =>
            {
                Some(arguments)
            }
            _ => None,
        }
    }

    pub fn used(&mut self, expr: &Expr, access: Access) -> Option<Reached> {
        if access == Access::Write
            && let Some([base, ..]) = self.overloaded(expr)
            && let Kind::Borrow(base) = &*base.kind
        {
            // What is left unwalked counts as anything.
            self.calls += 1;
            self.used(base, access);
            return None;
        }
        let found = self.place(expr)?;
        self.record(&found, &self.ty(expr), access);
        Some(found)
    }

    /// A place that is assigned.
    pub fn stored(&mut self, expr: &Expr) -> Option<Reached> {
        self.written(expr, true)
    }

    fn written(&mut self, expr: &Expr, is_stored: bool) -> Option<Reached> {
        if self.overloaded(expr).is_some() {
            return self.used(expr, Access::Write);
        }
        let found = self.place(expr)?;
        (self.is_sure, self.is_stored) = (true, is_stored);
        self.record(&found, &self.ty(expr), Access::Write);
        (self.is_sure, self.is_stored) = (false, false);
        Some(found)
    }

    /// A place is copied, moved or reborrowed.
    pub fn value(&mut self, expr: &Expr) {
        let ty = self.ty(expr);
        if ty.head == (Head::Ref { mutable: true }) && self.overloaded(expr).is_some() {
            return drop(self.used(expr, Access::Write));
        }
        let Some(found) = self.place(expr) else { return };
        let is_copied =
            ty.head == Head::Ref { mutable: false } || kinds::is_plain(self.function, &ty);
        let is_bare = found.is_bare && !ty.is_pointer();
        self.record(
            &Reached { is_bare, ..found },
            &ty,
            if is_copied { Access::Read } else { Access::Write },
        );
    }

    pub fn matched<'p>(&mut self, subject: &Expr, mut patterns: impl Iterator<Item = &'p Pattern>) {
        if patterns.any(may_borrow) {
            self.used(subject, Access::Write);
        } else {
            self.value(subject);
        }
    }

    pub fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Expr(expr) => self.value(expr),
            Statement::Let { pattern, value, otherwise } => {
                value.iter().for_each(|value| self.declaration(&[pattern], value));
                otherwise.iter().for_each(|otherwise| self.value(otherwise));
            }
        }
    }

    /// Anything that is no place.
    pub fn operation(&mut self, expr: &Expr) {
        let parts: Vec<&Expr> = match &*expr.kind {
            Kind::Borrow(place) => {
                let is_mutable = self.ty(expr).head == Head::Ref { mutable: true };
                return drop(if is_mutable {
                    self.written(place, false)
                } else {
                    self.used(place, Access::Read)
                });
            }
            Kind::Assign(target, value) => return self.assignment(expr, target, value),
            Kind::Update(_, target, value, _) => {
                self.stored(target);
                vec![value]
            }
            Kind::Builtin(Builtin::Length, arguments)
                if let [only] = &**arguments
                    && let Kind::Borrow(place) = &*only.kind =>
            {
                return drop(self.used(place, Access::None));
            }
            Kind::Builtin(Builtin::Swap, arguments) if let [a, b] = &**arguments => {
                return self.swap(expr, a, b);
            }
            Kind::Call(..) if self.accessor(expr).is_some() => {
                let ty = self.ty(expr);
                let access = if ty.head == (Head::Ref { mutable: true }) {
                    Access::Write
                } else {
                    Access::Read
                };
                return drop(self.used(&target_of(expr, &ty), access));
            }
            Kind::For(each) => {
                self.iteration(&each.pattern, &each.iterable);
                vec![&each.body]
            }
            Kind::Call(instance, _, arguments) => return self.call(expr, instance, arguments),
            Kind::Invoke(callee, arguments) => {
                self.calls += 1;
                arguments.iter().chain([callee]).collect()
            }
            Kind::Unsupported(_) => return self.calls += 1,
            Kind::Block(statements, tail) => {
                statements.iter().for_each(|statement| self.statement(statement));
                tail.iter().collect()
            }
            Kind::Matches(pattern, subject) => return self.declaration(&[pattern], subject),
            Kind::Match(subject, arms) => {
                self.declaration(&Vec::from_iter(arms.iter().map(|arm| &arm.pattern)), subject);
                arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body])).collect()
            }
            _ => expr.parts(),
        };
        parts.into_iter().for_each(|part| self.value(part));
    }
}

/// Whether a pattern may bind a mutable reference into its subject.
pub fn may_borrow(pattern: &Pattern) -> bool {
    match pattern {
        Pattern::Bind { by_reference, .. } => *by_reference,
        Pattern::Unsupported(_) => true,
        Pattern::Deref(inner) | Pattern::Some(inner) | Pattern::Variant(_, inner) => {
            may_borrow(inner)
        }
        Pattern::Record(parts) => parts.iter().any(|(_, part)| may_borrow(part)),
        Pattern::Array(parts)
        | Pattern::Slice(parts)
        | Pattern::Ends { parts, .. }
        | Pattern::Either(parts)
        | Pattern::All(parts) => parts.iter().any(may_borrow),
        _ => false,
    }
}
