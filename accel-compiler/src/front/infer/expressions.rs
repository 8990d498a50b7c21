//! The dispatch over expressions, with literals, casts and aggregates.

use super::Infer;
use super::paths::Form;
use crate::diagnostic::advice;
use crate::front::marks;
use crate::front::tree::{Expr, Kind, Marked};
use crate::front::types::{Class, Head, Ty};
use crate::ir::{Const, Scalar};
use crate::location::snippet;
use syn::spanned::Spanned;
use syn::visit::Visit;

/// Infers the parts of an expression that we do not support, for the loops and types in them.
struct Parts<'i, 'p>(&'i mut Infer<'p>);

impl Visit<'_> for Parts<'_, '_> {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        let part = self.0.expr(expr);
        self.0.exposed.push(part.ty);
    }

    fn visit_block(&mut self, block: &syn::Block) {
        self.0.block(block);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
}

impl Infer<'_> {
    pub(super) fn expr(&mut self, syntax: &syn::Expr) -> Expr {
        use syn::Expr as E;
        match syntax {
            _ if marks::has_conditional_part(syntax) => self.unknown(syntax),
            E::Paren(inner) => self.expr(&inner.expr),
            E::Group(inner) => self.group(inner),
            E::Lit(literal) => self.literal(&literal.lit),
            E::Path(path) => self.path(path),
            E::Infer(_) => {
                let ty = self.fresh();
                self.node(Kind::Discard, ty)
            }
            E::Unary(unary) => self.unary(unary),
            E::Binary(binary) => self.binary(binary),
            E::Cast(cast) => self.cast(cast),
            E::Assign(assign) => {
                let place = self.expr(&assign.left);
                let place = self.for_writing(&place);
                let value = self.coerced(&assign.right, &place.ty);
                self.note_position(assign.eq_token.span);
                self.placed(self.node(Kind::Assign(place, value), Ty::unit()), assign.eq_token.span)
            }
            E::Reference(reference) => {
                let place = self.expr(&reference.expr);
                self.borrow(place, reference.mutability.is_some())
            }
            E::Field(field) => self.field(field),
            E::Index(index) => self.index(index),
            E::Tuple(tuple) => {
                let parts: Vec<_> = tuple.elems.iter().map(|part| self.expr(part)).collect();
                let types: Vec<_> = parts.iter().map(|part| part.ty.clone()).collect();
                let kind = Kind::Record(parts.into_iter().enumerate().collect());
                self.node(kind, Ty::new(Head::Tuple, types))
            }
            E::Struct(literal) => self.struct_literal(literal),
            E::Array(array) => {
                let element = self.fresh();
                let parts: Vec<_> = array.elems.iter().map(|e| self.coerced(e, &element)).collect();
                let count = Ty::new(Head::Count(parts.len() as u64), []);
                self.node(Kind::Array(parts), Ty::new(Head::Array, [element, count]))
            }
            E::Repeat(repeat) => {
                let element = self.expr(&repeat.expr);
                let count = self.program.count(&repeat.len, &self.context, &mut self.table);
                let ty = Ty::new(Head::Array, [element.ty.clone(), count]);
                self.node(Kind::Repeat(element), ty)
            }
            E::Range(range) => {
                let item = self.fresh();
                let (start, end, inclusive) = self.bounds(range, &item);
                let is_plain = start.is_some() && end.is_some() && !inclusive;
                self.node(
                    Kind::Range { start, end, inclusive },
                    item.within(Head::Range { is_plain }),
                )
            }
            E::Call(call) => {
                let value = self.call_or_chain(call);
                self.placed(value, call.paren_token.span.open())
            }
            E::MethodCall(call) => {
                let value = self.method_call(call);
                self.placed(value, call.paren_token.span.open())
            }
            E::Macro(call) => self.macro_call(&call.mac),
            _ => self.control(syntax),
        }
    }

    fn group(&mut self, group: &syn::ExprGroup) -> Expr {
        let inner = self.expr(&group.expr);
        let Some(node) = marks::node(&group.attrs) else { return inner };
        let is_place = matches!(
            *inner.kind,
            Kind::Local(_)
                | Kind::Constant(..)
                | Kind::Field(..)
                | Kind::Index { .. }
                | Kind::Deref(_)
        );
        let ty = self.shallow(&inner);
        if ty.is_iterator() || is_place && ty.scalar().is_none() && !ty.is_variable() {
            return inner;
        }
        self.operands.push((node, ty));
        let variables = self.variables_in(&group.expr);
        self.marked.insert(node, Marked::Operand { variables, confirmed: Default::default() });
        Expr { kind: Kind::Operand(node, inner.clone(), is_place).into(), ..inner }
    }

    pub(super) fn unknown(&mut self, syntax: &syn::Expr) -> Expr {
        syn::visit::visit_expr(&mut Parts(self), syntax);
        self.note_position(syntax.span());
        match syntax {
            syn::Expr::Await(_) => self.unsupported("`.await` suspends the loop", advice::MOVE_OUT),
            _ => self.not_supported(syntax),
        }
    }

    pub(super) fn not_supported(&mut self, syntax: &impl quote::ToTokens) -> Expr {
        self.unsupported(format!("`{}` is not supported", snippet(syntax)), advice::SIMPLIFY)
    }

    pub(super) fn bounds(
        &mut self,
        range: &syn::ExprRange,
        item: &Ty,
    ) -> (Option<Expr>, Option<Expr>, bool) {
        let start = range.start.as_ref().map(|start| self.coerced(start, item));
        let end = range.end.as_ref().map(|end| self.coerced(end, item));
        (start, end, matches!(range.limits, syn::RangeLimits::Closed(_)))
    }

    pub(super) fn known(&self, constant: Const) -> Expr {
        self.node(Kind::Known(constant), constant.ty.into())
    }

    pub(super) fn literal(&mut self, literal: &syn::Lit) -> Expr {
        self.note_position(literal.span());
        let (digits, class) = match literal {
            syn::Lit::Int(number) => (number.base10_digits(), Class::Integer),
            syn::Lit::Float(number) => (number.base10_digits(), Class::Float),
            syn::Lit::Bool(truth) => return self.known(truth.value.into()),
            syn::Lit::Byte(byte) => {
                return self.known(Const::wrapping(Scalar::U8, byte.value().into()));
            }
            syn::Lit::Char(character) => return self.char_literal(character.value()),
            syn::Lit::ByteStr(text) => {
                let byte = |byte: u8| self.known(Const::wrapping(Scalar::U8, byte.into()));
                let bytes: Vec<_> = text.value().into_iter().map(byte).collect();
                let count = Ty::new(Head::Count(bytes.len() as u64), []);
                let ty = Ty::new(Head::Array, [Scalar::U8.into(), count]);
                return self.borrow(self.node(Kind::Array(bytes), ty), false);
            }
            syn::Lit::Str(_) => return self.node(Kind::Text, Ty::opaque("&str")),
            _ => return self.not_supported(literal),
        };
        let ty = match literal.suffix() {
            "" => self.table.fresh(class),
            suffix => Scalar::from_name(suffix).map_or_else(|| Ty::opaque(suffix), Ty::from),
        };
        self.node(Kind::Literal(digits.to_owned()), ty)
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Expr {
        let (operand, ty) = (self.expr(&cast.expr), self.ty(&cast.ty));
        if self.is_char(&ty) {
            return self.cast_to_char(operand);
        }
        let operand = if self.is_char(&operand.ty) { self.code_of(operand) } else { operand };
        // A literal right under a cast takes the cast's type if it can, as in `3_000_000_000 as u64`.
        let mut core = &operand;
        while let Kind::Negate(inner) | Kind::Not(inner) | Kind::Block(_, Some(inner)) = &*core.kind
        {
            core = inner;
        }
        if matches!(*core.kind, Kind::Literal(_)) {
            self.table.unify(&core.ty, &ty);
        }
        self.node(Kind::Cast(operand), ty)
    }

    /// Reports that `expr` is used in a way that its type, as far as we know it, does not allow.
    pub(super) fn of_unusable_type(&mut self, syntax: &syn::Expr, expr: &Expr) -> Expr {
        if let Kind::Operand(_, inner, _) = &*expr.kind {
            return self.of_unusable_type(syntax, inner);
        }
        if let Kind::Unsupported(_) = *expr.kind {
            return Expr { ty: self.fresh(), ..expr.clone() };
        }
        let (text, ty) = (snippet(syntax), self.table.solved(&expr.ty));
        if ty.is_variable() {
            return self.unsupported(format!("the type of `{text}` is unknown"), advice::ANNOTATE);
        }
        let name = self.program.describe(&ty);
        self.unsupported(format!("`{text}` is a `{name}`"), advice::PLAIN_DATA)
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Expr {
        let form = self.form(&literal.path);
        let fields =
            form.as_ref().and_then(|form| self.program.fields(&form.fields)).unwrap_or_default();
        let mut parts = Vec::new();
        for given in &literal.fields {
            let field = fields.iter().find(|field| field.field.member == given.member);
            let ty = field.map_or_else(|| self.fresh(), |field| field.ty.clone());
            let value = self.coerced(&given.expr, &ty);
            parts.extend(
                field
                    .filter(|_| !marks::is_conditional(&given.attrs))
                    .map(|field| (field.field.position, value)),
            );
        }
        let mut is_read = parts.len() == literal.fields.len();
        if let Some(rest) = &literal.rest {
            let ty = form.as_ref().map_or_else(|| self.fresh(), |form| form.fields.clone());
            let base = self.coerced(rest, &ty);
            // It is evaluated for each field that it gives.
            is_read &= can_repeat(&base);
            for field in fields.iter().filter(|field| {
                literal.fields.iter().all(|given| given.member != field.field.member)
            }) {
                parts.push((
                    field.field.position,
                    self.node(Kind::Field(base.clone(), field.field.clone()), field.ty.clone()),
                ));
            }
        }
        match form {
            Some(form) if is_read && parts.len() == fields.len() => self.construct(form, parts),
            Some(form) => Expr { ty: form.ty, ..self.not_supported(literal) },
            None => self.not_supported(literal),
        }
    }

    pub(super) fn construct(&self, form: Form, parts: Vec<(usize, Expr)>) -> Expr {
        let record = self.node(Kind::Record(parts), form.fields.clone());
        match form.fields.head {
            Head::Variant(_, position) => self.node(Kind::Variant(position, record), form.ty),
            _ => record,
        }
    }
}

fn can_repeat(expr: &Expr) -> bool {
    match &*expr.kind {
        Kind::Local(_) | Kind::Constant(..) | Kind::Literal(_) => true,
        Kind::Deref(inner) | Kind::Field(inner, _) => can_repeat(inner),
        Kind::Index { base, index, .. } => can_repeat(base) && can_repeat(index),
        Kind::Call(_, _, arguments) => arguments.is_empty(),
        _ => false,
    }
}
