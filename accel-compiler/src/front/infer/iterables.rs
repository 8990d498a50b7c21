//! `into_iter`, as a `for` loop or a method call does it.

use super::Infer;
use crate::diagnostic::advice;
use crate::front::tree::{Builtin, Expr, Instance, Kind, Named};
use crate::front::types::Head;
use crate::location::snippet;

impl Infer<'_> {
    /// The iterable of a `for` loop.
    pub(super) fn iterator(&mut self, syntax: &syn::Expr) -> Expr {
        let iterable = self.expr(syntax);
        self.settle();
        self.iterated(iterable.clone()).unwrap_or_else(|| match self.shallow(&iterable).head {
            Head::Variable(_) => self.of_unusable_type(syntax, &iterable),
            _ => self.unsupported(
                format!("`{}` is not an iterator that accel knows", snippet(syntax)),
                advice::PLAIN_LOOP,
            ),
        })
    }

    pub(super) fn iterated(&mut self, iterable: Expr) -> Option<Expr> {
        let (ty, scope) = (self.shallow(&iterable), self.context.scope);
        if ty.is_iterator() {
            return Some(iterable);
        }
        let iterator = self.program.item_of(&ty, scope, &mut self.table)?.within(Head::Iterator);
        let place = self.autoderef(iterable.clone());
        let kind = match ty.head {
            // Through `&&mut [T]` a method call could only give shared references.
            Head::Ref { mutable } if self.shallow(&place).is_sequence() => {
                Kind::Builtin(Builtin::Iterate, vec![self.borrow(place, mutable)])
            }
            Head::Array | Head::Vec => Kind::Builtin(Builtin::Iterate, vec![iterable]),
            _ => {
                let item = self
                    .program
                    .krate
                    .member(self.program.std_trait("iter", "IntoIterator"), "into_iter")
                    .found()?;
                Kind::Call(
                    Instance { item, arguments: vec![ty] },
                    Named { path: None, scope },
                    vec![iterable],
                )
            }
        };
        Some(self.node(kind, iterator))
    }
}
