//! Fields, indices and dereferences, built in or by a trait, and coercions.

use super::Infer;
use crate::diagnostic::advice;
use crate::front::program::Selection;
use crate::front::source::{ItemId, Lookup, Truth};
use crate::front::tree::{Expr, Instance, Kind, Named, Unchecked};
use crate::front::types::{Class, Head, Ty};
use crate::ir::Scalar;
use crate::location::snippet;

/// `Deref` impls could go round in a circle.
const MOST_DEREFS: usize = 12;

impl Infer<'_> {
    pub(super) fn deref(&self, expr: Expr) -> Expr {
        let ty = self.shallow(&expr).inner().clone();
        self.node(Kind::Deref(expr), ty)
    }

    /// Through references and boxes.
    pub(super) fn autoderef(&self, mut expr: Expr) -> Expr {
        while self.shallow(&expr).is_pointer() {
            expr = self.deref(expr);
        }
        expr
    }

    /// `*expr`, if its type allows that.
    pub(super) fn deref_once(&mut self, expr: &Expr) -> Lookup<Expr> {
        match self.shallow(expr) {
            ty if ty.is_pointer() => Lookup::Found(self.deref(expr.clone())),
            ty if ty.item().is_some() => self.overloaded_place("Deref", "Target", expr, None),
            _ => Lookup::Absent,
        }
    }

    /// `*pointer`, if that is a raw one.
    pub(super) fn pointee(&mut self, pointer: &Expr) -> Option<Expr> {
        let (ty, scope) = (self.shallow(pointer), self.context.scope);
        self.program.is_raw_pointer(&ty).then_some(())?;
        let method = self.program.inherent(&ty, "target", scope, &mut self.table).found()?;
        self.note_unchecked(|| Unchecked::Unread);
        let call = Kind::Call(method.instance, Named { path: None, scope }, vec![pointer.clone()]);
        Some(self.deref(self.node(call, ty.inner().clone().reference(true))))
    }

    /// The first answer for `expr`, `*expr`, `**expr` and so on.
    pub(super) fn through_derefs<R>(
        &mut self,
        expr: &Expr,
        mut answer: impl FnMut(&mut Self, &Expr) -> Lookup<R>,
    ) -> Lookup<R> {
        let mut place = expr.clone();
        for _ in 0..MOST_DEREFS {
            let found = answer(self, &place);
            if !found.is_absent() {
                return found;
            }
            place = match self.deref_once(&place) {
                Lookup::Found(inner) => inner,
                other => return Lookup::unless(other.gap()),
            };
        }
        Lookup::unknown("there are too many `Deref`s")
    }

    fn overloaded_place(
        &mut self,
        name: &str,
        result: &str,
        base: &Expr,
        index: Option<&Expr>,
    ) -> Lookup<Expr> {
        let (program, scope) = (self.program, self.context.scope);
        let definition = program.std_trait("ops", name);
        let types: Vec<_> =
            [base].into_iter().chain(index).map(|operand| operand.ty.clone()).collect();
        // rustc settles on a type that has any `Index`, before it looks at the index.
        let any: Vec<_> =
            [base.ty.clone()].into_iter().chain(index.map(|_| self.fresh())).collect();
        let unreadable = || Lookup::unknown(format!("accel cannot tell which `{name}` applies"));
        match program.implements(definition, &any, scope, &mut self.table) {
            (Truth::False, _) => return Lookup::Absent,
            (_, Some(gap)) => return Lookup::Unknown(gap),
            (Truth::Unknown, _) if index.is_some() && !self.deref_once(base).is_absent() => {
                return unreadable();
            }
            _ => {}
        }
        if let Selection::None | Selection::Unknown(_) =
            program.select(definition, &types, scope, &mut self.table)
        {
            return unreadable();
        }
        let ty = program.project(definition, &types, result, scope, &mut self.table);
        let Some((ty, item)) =
            ty.zip(program.krate.member(definition, &name.to_lowercase()).found())
        else {
            return unreadable();
        };
        let instance = Instance { item, arguments: types };
        let arguments =
            [self.borrow(base.clone(), false)].into_iter().chain(index.cloned()).collect();
        let call = self.node(
            Kind::Call(instance, Named { path: None, scope }, arguments),
            ty.reference(false),
        );
        Lookup::Found(self.deref(call))
    }

    /// The same place, reached by `IndexMut` and `DerefMut`.
    pub(super) fn for_writing(&self, place: &Expr) -> Expr {
        let kind = match &*place.kind {
            Kind::Field(base, field) => Kind::Field(self.for_writing(base), field.clone()),
            Kind::Index { base, index, text } => Kind::Index {
                base: self.for_writing(base),
                index: index.clone(),
                text: text.clone(),
            },
            Kind::Operand(node, inner, true) => Kind::Operand(*node, self.for_writing(inner), true),
            Kind::Deref(pointer) => Kind::Deref(self.for_writing(pointer)),
            Kind::Call(instance, named, arguments)
                if let Some(item) = self.mutable_twin(instance.item)
                    && let Kind::Borrow(base) = &*arguments[0].kind =>
            {
                let arguments = [&[self.borrow(base.clone(), true)], &arguments[1..]].concat();
                Kind::Call(
                    Instance { item, ..instance.clone() },
                    Named { path: None, scope: named.scope },
                    arguments,
                )
            }
            _ => return place.clone(),
        };
        Expr { kind: kind.into(), ..place.clone() }
    }

    fn mutable_twin(&self, method: ItemId) -> Option<ItemId> {
        let (krate, name) = (&self.program.krate, self.program.krate.name(method));
        let (shared, unique) = match &*name {
            "index" => ("Index", "IndexMut"),
            "deref" => ("Deref", "DerefMut"),
            _ => return None,
        };
        (krate.owner(method.scope)? == self.program.std_trait("ops", shared)).then_some(())?;
        krate.member(self.program.std_trait("ops", unique), &format!("{name}_mut")).found()
    }

    pub(super) fn borrow(&self, place: Expr, mutable: bool) -> Expr {
        let ty = place.ty.clone().reference(mutable);
        self.node(Kind::Borrow(if mutable { self.for_writing(&place) } else { place }), ty)
    }

    pub(super) fn field(&mut self, access: &syn::ExprField) -> Expr {
        let base = self.expr(&access.base);
        let found = self.through_derefs(&base, |infer, place| {
            let ty = infer.shallow(place);
            let fields = match infer.program.fields(&ty) {
                None if matches!(ty.head, Head::Struct(_)) => {
                    return Lookup::unknown("its fields cannot be read");
                }
                fields => fields.unwrap_or_default(),
            };
            // A field that is private here is not the one meant: `Deref` may supply another.
            let found = fields.iter().filter(|it| it.field.member == access.member).find(|it| {
                ty.item().is_none_or(|item| {
                    infer.program.krate.is_visible(it.visibility, item.scope, infer.context.scope)
                })
            });
            found.map_or(Lookup::Absent, |found| {
                Lookup::Found(
                    infer.node(Kind::Field(place.clone(), found.field.clone()), found.ty.clone()),
                )
            })
        });
        found.found().unwrap_or_else(|| self.of_unusable_type(&access.base, &self.autoderef(base)))
    }

    pub(super) fn index(&mut self, access: &syn::ExprIndex) -> Expr {
        let (base, index) = (self.expr(&access.expr), self.expr(&access.index));
        self.note_position(access.bracket_token.span.open());
        let found = self.through_derefs(&base, |infer, place| match infer.shallow(place) {
            sequence if sequence.is_sequence() => {
                infer.element(access, place, &index).map_or(Lookup::Absent, Lookup::Found)
            }
            ty if ty.item().is_some() => {
                infer.overloaded_place("Index", "Output", place, Some(&index))
            }
            _ => Lookup::Absent,
        });
        if let Lookup::Unknown(gap) = &found {
            return self.unsupported(gap.to_string(), advice::PLAIN_DATA);
        }
        found.found().unwrap_or_else(|| match self.autoderef(base) {
            base if self.shallow(&base).is_sequence() => {
                self.of_unusable_type(&access.index, &index)
            }
            base => self.of_unusable_type(&access.expr, &base),
        })
    }

    fn element(&mut self, access: &syn::ExprIndex, base: &Expr, index: &Expr) -> Option<Expr> {
        let element = self.shallow(base).inner().clone();
        let (position, ty) = match self.shallow(index) {
            range @ Ty { head: Head::Range { .. }, .. } => {
                (range.inner().clone(), element.within(Head::Slice))
            }
            position if position.is_variable() || position.scalar().is_some() => {
                (position, element)
            }
            _ => return None,
        };
        if let (Head::Variable(variable), Some(Class::Any)) =
            (&index.ty.head, self.table.class(&index.ty))
        {
            self.assumed_indices.insert(*variable);
        }
        self.table.unify(&position, &Scalar::Usize.into());
        Some(self.node(
            Kind::Index { base: base.clone(), index: index.clone(), text: snippet(access).into() },
            ty,
        ))
    }

    pub(super) fn coerced(&mut self, syntax: &syn::Expr, ty: &Ty) -> Expr {
        let expr = self.callable(syntax, ty).unwrap_or_else(|| self.expr(syntax));
        self.coerce(expr, ty)
    }

    pub(super) fn coerce(&mut self, expr: Expr, to: &Ty) -> Expr {
        let (from, to) = (self.shallow(&expr), self.table.shallow(to));
        // A closure passed by reference is the closure.
        if to.head == Head::Callable && from.is_pointer() {
            return self.coerce(self.autoderef(expr), &to);
        }
        let Head::Ref { mutable } = to.head else {
            self.table.unify(&from, &to);
            return expr;
        };
        // Deref coercion could hide any type behind what we do not know, so we learn nothing.
        if !matches!(from.head, Head::Ref { .. }) {
            return expr;
        }
        let wanted = self.table.shallow(to.inner());
        let mut place = self.deref(expr);
        if self.table.class(&wanted) != Some(Class::Any) {
            let arrived = self.through_derefs(&place, |infer, place| {
                let found = infer.shallow(place);
                let is_it =
                    found.head == wanted.head || wanted.head == Head::Slice && found.is_sequence();
                if is_it { Lookup::Found(place.clone()) } else { Lookup::Absent }
            });
            place = arrived.found().unwrap_or_else(|| {
                if wanted.is_pointer() { place.clone() } else { self.autoderef(place.clone()) }
            });
        }
        let found = self.shallow(&place);
        if wanted.head == Head::Slice && found.is_sequence() {
            self.table.unify(found.inner(), wanted.inner());
        } else if self.table.class(&found) != Some(Class::Any)
            || wanted.scalar().is_some()
            || wanted.is_variable()
        {
            self.table.unify(&found, &wanted);
        }
        let borrowed = self.borrow(place, mutable);
        if found.is_sequence() { Expr { ty: to, ..borrowed } } else { borrowed }
    }
}
