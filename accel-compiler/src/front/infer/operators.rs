//! Operators: built in on numbers, and otherwise calls of their traits.

use super::Infer;
use crate::diagnostic::advice;
use crate::front::program::{Demand, Selection};
use crate::front::tree::{Expr, First, Instance, Kind, Named};
use crate::front::types::{Class, Head, Ty};
use crate::ir::{Binary, Relation, Scalar};
use crate::location::snippet;
use syn::spanned::Spanned;

#[derive(Clone, Copy)]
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

impl Operator {
    /// The module and the name of its trait, and the method.
    fn method(self) -> (&'static str, String, String) {
        let name = |op| match op {
            Binary::And | Binary::Or | Binary::Xor => format!("Bit{op:?}"),
            _ => format!("{op:?}"),
        };
        let (definition, method) = match self {
            Self::Binary(op) => return ("ops", name(op), name(op).to_lowercase()),
            Self::Update(op) => {
                return ("ops", name(op) + "Assign", name(op).to_lowercase() + "_assign");
            }
            Self::Compare(Relation::Equal) => ("PartialEq", "eq"),
            Self::Compare(Relation::NotEqual) => ("PartialEq", "ne"),
            Self::Compare(Relation::Less) => ("PartialOrd", "lt"),
            Self::Compare(Relation::LessEqual) => ("PartialOrd", "le"),
            Self::Compare(Relation::Greater) => ("PartialOrd", "gt"),
            Self::Compare(Relation::GreaterEqual) => ("PartialOrd", "ge"),
            Self::And | Self::Or => unreachable!("these have no trait"),
        };
        ("cmp", definition.to_owned(), method.to_owned())
    }
}

impl Infer<'_> {
    /// An operand of a built-in operator, which `std` also accepts behind one reference.
    fn plain_operand(&self, expr: &Expr) -> Option<Expr> {
        let is_borrowed = matches!(self.shallow(expr).head, Head::Ref { .. });
        let operand = if is_borrowed { self.deref(expr.clone()) } else { expr.clone() };
        let ty = self.shallow(&operand);
        (ty.is_variable() || ty.scalar().is_some()).then_some(operand)
    }

    /// Whether `expr` is a number, or is of unknown type and from now on taken for one.
    pub(super) fn is_number(&mut self, expr: &Expr) -> bool {
        let number = self.table.fresh(Class::Number);
        self.table.unify(&number, &expr.ty)
    }

    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Expr {
        let operand = self.expr(&unary.expr);
        let (kind, name): (fn(Expr) -> Kind, _) = match unary.op {
            syn::UnOp::Deref(_) if let Some(target) = self.pointee(&operand) => return target,
            syn::UnOp::Deref(_) => {
                return self
                    .deref_once(&operand)
                    .found()
                    .unwrap_or_else(|| self.of_unusable_type(&unary.expr, &operand));
            }
            syn::UnOp::Not(_) => (Kind::Not, "Not"),
            _ => (Kind::Negate, "Neg"),
        };
        let Some(number) = self.plain_operand(&operand) else {
            let method = ("ops", name.to_owned(), name.to_lowercase());
            return self.overloaded(
                &unary.op,
                method,
                vec![operand.ty.clone()],
                vec![operand],
                None,
            );
        };
        self.is_number(&number);
        let ty = number.ty.clone();
        self.node(kind(number), ty)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Expr {
        let truth = Ty::from(Scalar::Bool);
        let Some(operator) = classify(&binary.op) else { return self.not_supported(binary) };
        if let Operator::And | Operator::Or = operator {
            let left = self.coerced(&binary.left, &truth);
            let right = self.coerced(&binary.right, &truth);
            let join = if let Operator::And = operator { Kind::And } else { Kind::Or };
            return self.node(join(left, right), truth);
        }
        let (mut left, mut right) = (self.expr(&binary.left), self.expr(&binary.right));
        self.note_position(binary.op.span());
        while matches!(operator, Operator::Compare(_))
            && self.shallow(&left).is_pointer()
            && self.shallow(&right).is_pointer()
        {
            (left, right) = (self.deref(left), self.deref(right));
        }
        let is_overloaded = [&left, &right]
            .map(|side| self.shallow(side))
            .iter()
            .any(|ty| ty.is_pointer() || ty.is_parameter);
        let is_model = self.program.krate.is_model(self.context.scope);
        let first = if is_overloaded && !is_model { First::Place } else { First::Operand };
        if let Some((left, right)) = self.plain_operand(&left).zip(self.plain_operand(&right)) {
            return self.on_numbers(operator, left, right, first);
        }
        let types = vec![left.ty.clone(), right.ty.clone()];
        let (operands, ty) = match operator {
            Operator::Update(_) => (vec![self.borrow(left, true), right], Some(Ty::unit())),
            Operator::Compare(_) => {
                (vec![self.borrow(left, false), self.borrow(right, false)], Some(truth))
            }
            _ => (vec![left, right], None),
        };
        self.overloaded(&binary.op, operator.method(), types, operands, ty)
    }

    fn on_numbers(&mut self, operator: Operator, left: Expr, right: Expr, first: First) -> Expr {
        self.is_number(&left);
        self.is_number(&right);
        let is_shift = |op| matches!(op, Binary::Shl | Binary::Shr);
        if !matches!(operator, Operator::Binary(op) | Operator::Update(op) if is_shift(op)) {
            self.table.unify(&left.ty, &right.ty);
        }
        let ty = left.ty.clone();
        match operator {
            Operator::Binary(op) => self.node(Kind::Binary(op, left, right), ty),
            Operator::Update(op) => {
                self.node(Kind::Update(op, self.for_writing(&left), right, first), Ty::unit())
            }
            Operator::Compare(relation) => {
                self.node(Kind::Compare(relation, left, right), Scalar::Bool.into())
            }
            Operator::And | Operator::Or => unreachable!("these are not applied to numbers"),
        }
    }

    /// With no `result`, it is the trait's `Output`.
    fn overloaded(
        &mut self,
        op: &impl quote::ToTokens,
        (module, name, method): (&str, String, String),
        types: Vec<Ty>,
        operands: Vec<Expr>,
        result: Option<Ty>,
    ) -> Expr {
        let (program, scope) = (self.program, self.context.scope);
        let definition = program.std_trait(module, &name);
        let selection = program.select(definition, &types, scope, &mut self.table);
        if let Selection::Unknown(gap) = selection {
            return self.unsupported(gap.to_string(), advice::SIMPLIFY);
        }
        if let Selection::None = selection {
            if let Some(unread) =
                operands.iter().find(|operand| matches!(*operand.kind, Kind::Unsupported(_)))
            {
                return Expr { ty: self.fresh(), ..unread.clone() };
            }
            let names: Vec<_> = types
                .iter()
                .map(|ty| format!("`{}`", program.describe(&self.table.solved(ty))))
                .collect();
            let cause =
                format!("accel cannot find what `{}` does to {}", snippet(op), names.join(" and "));
            return self.unsupported(cause, advice::SIMPLIFY);
        }
        let ty = result.unwrap_or_else(|| {
            let output = self.fresh();
            self.demand(Demand::Output(definition, types.clone(), output.clone()));
            output
        });
        let item =
            program.krate.member(definition, &method).found().expect("the model of `std` has it");
        self.node(
            Kind::Call(Instance { item, arguments: types }, Named { path: None, scope }, operands),
            ty,
        )
    }
}
