//! `char`, which the model of `std` has as a struct around its code.

use super::Infer;
use crate::front::source::Namespace;
use crate::front::tree::{Expr, Kind, Pattern};
use crate::front::types::{Head, Ty};
use crate::ir::capture::Field;
use crate::ir::{Const, Scalar};

fn code_field() -> Field {
    Field { position: 0, member: quote::format_ident!("code").into() }
}

impl Infer<'_> {
    fn char_type(&self) -> Ty {
        let item = self.program.krate.std_item(&["character", "char"], Namespace::Types);
        Ty::new(Head::Struct(item.expect("the model of `std` has it")), [])
    }

    pub(super) fn is_char(&self, ty: &Ty) -> bool {
        let ty = self.table.shallow(ty);
        matches!(ty.head, Head::Struct(_)) && ty == self.char_type()
    }

    fn with_code(&self, code: Expr) -> Expr {
        self.node(Kind::Record(vec![(0, code)]), self.char_type())
    }

    pub(super) fn code_of(&self, character: Expr) -> Expr {
        self.node(Kind::Field(character, code_field()), Scalar::U32.into())
    }

    pub(super) fn char_literal(&self, value: char) -> Expr {
        self.with_code(self.known(Const::wrapping(Scalar::U32, u32::from(value).into())))
    }

    pub(super) fn cast_to_char(&mut self, operand: Expr) -> Expr {
        if self.is_char(&operand.ty) {
            return operand;
        }
        self.table.unify(&operand.ty, &Scalar::U8.into());
        self.with_code(self.node(Kind::Cast(operand), Scalar::U32.into()))
    }

    /// Turns a test of a `char` into one of its code, and leaves any other as it is.
    pub(super) fn on_code(&self, pattern: Pattern, ty: &Ty) -> Pattern {
        let code = |bound| self.code_of(bound);
        let inner = match pattern {
            _ if !self.is_char(ty) => return pattern,
            Pattern::Equal(value) => Pattern::Equal(code(value)),
            Pattern::Between { start, end, inclusive } => {
                Pattern::Between { start: start.map(code), end: end.map(code), inclusive }
            }
            other => return other,
        };
        Pattern::Record(vec![(code_field(), inner)])
    }
}
