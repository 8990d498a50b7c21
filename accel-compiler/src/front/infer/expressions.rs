//! Operators, literals, places and aggregates.

use super::Infer;
use crate::front::marks;
use crate::front::tree::{Expr, Kind, Relation, advice};
use crate::front::types::{Class, Head, Ty};
use crate::ir::{Binary, Const, Scalar};
use crate::location::snippet;
use syn::spanned::Spanned;
use syn::visit::Visit;

enum Operator {
    Binary(Binary),
    Update(Binary),
    Compare(Relation),
    And,
    Or,
}

fn classify(op: &syn::BinOp) -> Option<Operator> {
    use syn::BinOp as B;
    let arithmetic = match op {
        B::And(_) => return Some(Operator::And),
        B::Or(_) => return Some(Operator::Or),
        B::Lt(_) => return Some(Operator::Compare(Relation::Less)),
        B::Le(_) => return Some(Operator::Compare(Relation::LessEqual)),
        B::Gt(_) => return Some(Operator::Compare(Relation::Greater)),
        B::Ge(_) => return Some(Operator::Compare(Relation::GreaterEqual)),
        B::Eq(_) => return Some(Operator::Compare(Relation::Equal)),
        B::Ne(_) => return Some(Operator::Compare(Relation::NotEqual)),
        B::Add(_) | B::AddAssign(_) => Binary::Add,
        B::Sub(_) | B::SubAssign(_) => Binary::Sub,
        B::Mul(_) | B::MulAssign(_) => Binary::Mul,
        B::Div(_) | B::DivAssign(_) => Binary::Div,
        B::Rem(_) | B::RemAssign(_) => Binary::Rem,
        B::Shl(_) | B::ShlAssign(_) => Binary::Shl,
        B::Shr(_) | B::ShrAssign(_) => Binary::Shr,
        B::BitAnd(_) | B::BitAndAssign(_) => Binary::And,
        B::BitOr(_) | B::BitOrAssign(_) => Binary::Or,
        B::BitXor(_) | B::BitXorAssign(_) => Binary::Xor,
        _ => return None,
    };
    let assigns = quote::quote!(#op).to_string().ends_with('=');
    Some(if assigns { Operator::Update(arithmetic) } else { Operator::Binary(arithmetic) })
}

/// Infers the parts of an expression that we do not support, for the loops and types in them.
struct Parts<'i, 'p>(&'i mut Infer<'p>);

impl Visit<'_> for Parts<'_, '_> {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        self.0.expr(expr);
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
            E::Paren(inner) => self.expr(&inner.expr),
            E::Group(inner) => self.expr(&inner.expr),
            E::Lit(literal) => self.literal(&literal.lit),
            E::Path(path) => self.path(path),
            E::Unary(unary) => self.unary(unary),
            E::Binary(binary) => self.binary(binary),
            E::Cast(cast) => self.cast(cast),
            E::Assign(assign) => {
                let place = self.expr(&assign.left);
                let value = self.coerced(&assign.right, &place.ty);
                self.note_position(assign.eq_token.span);
                self.node(Kind::Assign(place, value), Ty::unit())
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
                let count = self.program.count(&repeat.len, &self.context);
                let ty = Ty::new(Head::Array, [element.ty.clone(), count]);
                self.node(Kind::Repeat(element), ty)
            }
            E::Range(range) => {
                let item = self.fresh();
                let (start, end, inclusive) = self.bounds(range, &item);
                self.node(Kind::Range { start, end, inclusive }, item.within(Head::Range))
            }
            E::Call(call) => self.call(call),
            E::MethodCall(call) => self.method_call(call),
            E::Macro(call) => self.macro_call(&call.mac),
            _ => self.control(syntax),
        }
    }

    pub(super) fn unknown(&mut self, syntax: &syn::Expr) -> Expr {
        syn::visit::visit_expr(&mut Parts(self), syntax);
        self.note_position(syntax.span());
        match syntax {
            syn::Expr::Try(_) => self.unsupported("`?` can leave the loop early", advice::NO_EXIT),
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
            _ => return self.not_supported(literal),
        };
        let ty = match literal.suffix() {
            "" => self.table.fresh(class),
            suffix => Scalar::from_name(suffix).map_or_else(|| Ty::opaque(suffix), Ty::from),
        };
        self.node(Kind::Literal(digits.to_owned()), ty)
    }

    /// An operand of a built-in operator, which `std` also accepts behind one reference.
    fn operand(&mut self, syntax: &syn::Expr) -> Expr {
        let expr = self.expr(syntax);
        if matches!(self.shallow(&expr).head, Head::Ref { .. }) { self.deref(expr) } else { expr }
    }

    /// Whether `expr` is a number, or is of unknown type and from now on taken for one.
    pub(super) fn is_number(&mut self, expr: &Expr) -> bool {
        let number = self.table.fresh(Class::Number);
        self.table.unify(&number, &expr.ty);
        let ty = self.shallow(expr);
        ty.is_variable() || ty.scalar().is_some()
    }

    fn overloaded(&mut self, op: &impl quote::ToTokens, operands: [&Expr; 2]) -> Expr {
        let mut types = operands.into_iter().map(|operand| self.table.solved(&operand.ty));
        let culprit = types.find(|ty| ty.scalar().is_none() && !ty.is_variable());
        let name = culprit.map_or("_".to_owned(), |ty| self.program.describe(&ty));
        self.unsupported(format!("`{}` is applied to `{name}`", snippet(op)), advice::SIMPLIFY)
    }

    fn unary(&mut self, unary: &syn::ExprUnary) -> Expr {
        if let syn::UnOp::Deref(_) = unary.op {
            let pointer = self.expr(&unary.expr);
            if self.shallow(&pointer).is_pointer() {
                return self.deref(pointer);
            }
            return self.of_unusable_type(&unary.expr, &pointer);
        }
        let operand = self.operand(&unary.expr);
        if !self.is_number(&operand) {
            return self.overloaded(&unary.op, [&operand, &operand]);
        }
        let ty = operand.ty.clone();
        match unary.op {
            syn::UnOp::Not(_) => self.node(Kind::Not(operand), ty),
            _ => self.node(Kind::Negate(operand), ty),
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Expr {
        let truth = Ty::from(Scalar::Bool);
        let Some(operator) = classify(&binary.op) else { return self.not_supported(binary) };
        if let Operator::And | Operator::Or = operator {
            let left = self.coerced(&binary.left, &truth);
            let right = self.coerced(&binary.right, &truth);
            let join = if let Operator::And = operator { Kind::And } else { Kind::Or };
            return self.node(join(left, right), truth);
        }
        let (left, right) = (self.operand(&binary.left), self.operand(&binary.right));
        self.note_position(binary.op.span());
        let is_plain = |infer: &Self, operand: &Expr| {
            infer.shallow(operand).is_variable() || infer.shallow(operand).scalar().is_some()
        };
        if !is_plain(self, &left) || !is_plain(self, &right) {
            return self.overloaded(&binary.op, [&left, &right]);
        }
        self.is_number(&left);
        self.is_number(&right);
        let is_shift = |op| matches!(op, Binary::Shl | Binary::Shr);
        if !matches!(operator, Operator::Binary(op) | Operator::Update(op) if is_shift(op)) {
            self.table.unify(&left.ty, &right.ty);
        }
        let ty = left.ty.clone();
        match operator {
            Operator::Binary(op) => self.node(Kind::Binary(op, left, right), ty),
            Operator::Update(op) => self.node(Kind::Update(op, left, right), Ty::unit()),
            Operator::Compare(relation) => self.node(Kind::Compare(relation, left, right), truth),
            Operator::And | Operator::Or => unreachable!("handled above"),
        }
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Expr {
        let (operand, ty) = (self.expr(&cast.expr), self.ty(&cast.ty));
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

    fn field(&mut self, access: &syn::ExprField) -> Expr {
        let base = self.expr(&access.base);
        let base = self.autoderef(base);
        let ty = self.shallow(&base);
        let fields = self.program.fields(&ty).unwrap_or_default();
        // A field that is private here is not the one meant: `Deref` may supply another.
        let found = fields.into_iter().find(|f| f.field.member == access.member).filter(|field| {
            let Head::Struct(item) = ty.head else { return true };
            self.program.krate.is_visible(field.visibility, item.scope, self.context.scope)
        });
        match found {
            Some(found) => self.node(Kind::Field(base, found.field), found.ty),
            None => self.of_unusable_type(&access.base, &base),
        }
    }

    fn index(&mut self, access: &syn::ExprIndex) -> Expr {
        let base = self.expr(&access.expr);
        let (base, index) = (self.autoderef(base), self.expr(&access.index));
        self.note_position(access.bracket_token.span.open());
        let sequence = self.shallow(&base);
        if !sequence.is_sequence() {
            return self.of_unusable_type(&access.expr, &base);
        }
        let (position, ty) = match self.shallow(&index) {
            range @ Ty { head: Head::Range, .. } => {
                (range.inner().clone(), sequence.inner().clone().within(Head::Slice))
            }
            position if position.is_variable() || position.scalar().is_some() => {
                (position, sequence.inner().clone())
            }
            _ => return self.of_unusable_type(&access.index, &index),
        };
        self.table.unify(&position, &Scalar::Usize.into());
        self.node(Kind::Index { base, index, text: snippet(access).into() }, ty)
    }

    fn struct_literal(&mut self, literal: &syn::ExprStruct) -> Expr {
        let ty = self.program.named_ty(&literal.path, &self.context, &mut self.table);
        let fields = ty.as_ref().and_then(|ty| self.program.fields(ty)).unwrap_or_default();
        let mut parts = Vec::new();
        for given in &literal.fields {
            let value = self.expr(&given.expr);
            if let Some(field) = fields.iter().find(|field| field.field.member == given.member)
                && !marks::is_conditional(&given.attrs)
            {
                parts.push((field.field.position, self.coerce(value, &field.ty)));
            }
        }
        if let Some(rest) = &literal.rest {
            self.expr(rest);
        }
        match ty {
            Some(ty) if parts.len() == fields.len() && parts.len() == literal.fields.len() => {
                self.node(Kind::Record(parts), ty)
            }
            Some(ty) => Expr { ty, ..self.not_supported(literal) },
            None => self.not_supported(literal),
        }
    }
}
