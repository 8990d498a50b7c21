//! Notes what `unsafe` code does, so that it can be told from code that follows raw pointers.

use super::Infer;
use crate::front::tree::{Expr, Unchecked, UnsafeCode};
use crate::front::types::Ty;

impl Infer<'_> {
    /// Gives the code that it lies in.
    pub(super) fn enter_unsafe(&mut self, keyword: &syn::Token![unsafe]) -> Option<usize> {
        self.unsafe_code.push(UnsafeCode { keyword: keyword.span.into(), operations: Vec::new() });
        self.in_unsafe.replace(self.unsafe_code.len() - 1)
    }

    pub(super) fn note_unchecked(&mut self, operation: impl FnOnce() -> Unchecked) {
        if let Some(code) = self.in_unsafe {
            self.unsafe_code[code].operations.push(operation());
        }
    }

    /// Makes an unsupported expression that can reach nothing but its operands.
    pub(super) fn confined(
        &mut self,
        operands: Vec<Ty>,
        make: impl FnOnce(&mut Self) -> Expr,
    ) -> Expr {
        let code = self.in_unsafe.take();
        let expr = make(self);
        self.in_unsafe = code;
        self.note_unchecked(|| Unchecked::Confined { operands, result: expr.ty.clone() });
        expr
    }
}
