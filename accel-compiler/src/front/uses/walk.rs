//! One pass over the typed body, which records each use.

use super::kinds;
use super::table::{Step, Uses};
use crate::front::Typed;
use crate::front::tree::{Builtin, Expr, Kind, Pattern, Statement};
use crate::front::types::{Head, Ty};
use crate::ir::Binary;
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, AllocationRoot, Items, Op, Places, Roots, Use, below};
use crate::location::Position;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

pub struct Walk<'f> {
    pub function: &'f Typed<'f>,
    pub uses: Uses,
    /// The variables that can be no aliases.
    pub spoiled: BTreeSet<BindingId>,
    /// How many calls have been met that may run the user's code.
    pub calls: usize,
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

/// A place expression that starts at a variable.
pub struct Reached {
    pub variable: BindingId,
    pub position: Option<Position>,
    pub places: Places,
    /// Whether it is the variable itself.
    pub is_bare: bool,
    /// Whether the way leads through a shared reference.
    pub is_shared: bool,
    /// The first sequence that is indexed, and whether that is by a range.
    pub indexed: Option<(Ty, bool)>,
    pub depth: Depth,
}

/// How far a place lies inside the items of a sequence.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Outside,
    /// In one of a few items, as in double buffering.
    InOneOfFew,
    Inside,
}

/// More sequences than this are the rows of one array, and are better kept as one.
pub const MOST_BUFFERS: usize = 4;

impl<'f> Walk<'f> {
    pub fn new(function: &'f Typed<'f>, all: BTreeMap<BindingId, AllocationRoot>) -> Self {
        let positions =
            function.body.positions.iter().map(|(kind, at)| (Rc::as_ptr(kind), *at)).collect();
        Self {
            function,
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

    pub fn round(&mut self) {
        let body = &self.function.body;
        self.seen.clear();
        self.pinned.clear();
        self.uses.steps.clear();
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
        [&body.value].into_iter().chain(&body.strays).for_each(|expr| self.value(expr));
        body.receivers.iter().for_each(|place| drop(self.used(place, Access::Write)));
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

    /// Walks all of `expr` but its variable, which is for the caller to record.
    pub fn place(&mut self, expr: &Expr) -> Option<Reached> {
        match &*expr.kind {
            &Kind::Local(variable) => Some(Reached {
                variable,
                position: self.position(expr),
                places: self.uses.roots.of_variable(variable),
                is_bare: true,
                is_shared: false,
                indexed: None,
                depth: Depth::Outside,
            }),
            Kind::Operand(_, inner, _) => self.place(inner),
            Kind::Deref(pointer) => {
                let is_shared = self.ty(pointer).head == Head::Ref { mutable: false };
                let (found, is_bare) = match &*pointer.kind {
                    Kind::Borrow(inner) => {
                        let found = self.place(inner)?;
                        let is_bare = found.is_bare;
                        (found, is_bare)
                    }
                    _ => (self.place(pointer)?, false),
                };
                Some(Reached { is_bare, is_shared: found.is_shared || is_shared, ..found })
            }
            Kind::Field(base, field) => {
                let found = self.place(base)?;
                let places = if found.indexed.is_some() {
                    found.places
                } else {
                    below(found.places, field.position)
                };
                Some(Reached { places, is_bare: false, ..found })
            }
            Kind::Index { base, index, .. } => {
                self.value(index);
                let (found, is_range) = (self.place(base)?, self.ty(index).is_iterator());
                let depth = match found.depth {
                    depth if is_range => depth,
                    Depth::Outside if self.picks_one_of_few(found.variable, base, index) => {
                        Depth::InOneOfFew
                    }
                    _ => Depth::Inside,
                };
                let indexed = found.indexed.or_else(|| Some((self.ty(base), is_range)));
                Some(Reached { indexed, is_bare: false, depth, ..found })
            }
            _ => {
                self.operation(expr);
                None
            }
        }
    }

    /// A short array, an index that goes round, or a fixed item of a part that was split off.
    fn picks_one_of_few(&self, variable: BindingId, base: &Expr, index: &Expr) -> bool {
        let is_few = |expr: &Expr| matches!(&*expr.kind, Kind::Literal(digits) if digits.parse().is_ok_and(|count: usize| count <= MOST_BUFFERS));
        let ty = self.ty(base);
        match (&ty.head, &ty.arguments[..], &*index.kind) {
            (Head::Array, [_, Ty { head: Head::Count(count), .. }], _)
                if *count <= MOST_BUFFERS as u64 =>
            {
                true
            }
            (_, _, Kind::Binary(Binary::Rem | Binary::And, _, period)) => is_few(period),
            (Head::Slice, ..) => is_few(index) && self.uses.roots.aliases.contains_key(&variable),
            _ => false,
        }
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
        let is_built_in =
            |(sequence, is_range): &(Ty, bool)| !is_range && sequence.head != Head::Vec;
        if access == Access::Write
            && !self.is_stored
            && found.indexed.as_ref().is_some_and(is_built_in)
        {
            self.pinned.insert((found.variable, found.places.clone()));
        }
        let Some(position) = found.position else { return };
        let items = found.indexed.as_ref().and_then(|(sequence, is_range)| {
            let item = sequence.arguments.first()?;
            // A write could move the rows that an item owns.
            match access {
                Access::None => false,
                Access::Read => true,
                Access::Write => ty.scalar().is_some() || kinds::is_plain(self.function, item),
            }
            .then_some(())?;
            let is_borrowed_first =
                access == Access::Write && (*is_range || sequence.head == Head::Vec);
            (!is_borrowed_first || self.is_sure).then_some(Items {
                is_range: *is_range,
                is_borrowed_first,
                are_overwritten: false,
            })
        });
        let is_field =
            found.indexed.is_none() && found.places.iter().all(|place| !place.fields.is_empty());
        let is_number = is_field && ty.scalar().is_some() && self.function.unchosen.is_none();
        let places = if is_number { Places::new() } else { found.places.clone() };
        if self.seen.insert(position) {
            self.uses
                .tokens
                .insert(position, Use { items, ..Use::new(found.variable, places, access) });
        } else {
            self.uses.tokens.remove(&position);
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
                value.iter().for_each(|value| self.declaration(pattern, value));
                otherwise.iter().for_each(|otherwise| self.value(otherwise));
            }
        }
    }

    /// Anything that is no place.
    fn operation(&mut self, expr: &Expr) {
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
            Kind::Matches(pattern, subject) => return self.matched(subject, [pattern].into_iter()),
            Kind::Match(subject, arms) => {
                self.matched(subject, arms.iter().map(|arm| &arm.pattern));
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
        | Pattern::Either(parts)
        | Pattern::All(parts) => parts.iter().any(may_borrow),
        _ => false,
    }
}
