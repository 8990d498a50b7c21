//! Walks over the typed tree.

use super::tree::{Body, Expr, Kind, Pattern, Statement};
use crate::ir::capture::BindingId;

impl Expr {
    /// The expressions directly inside this one, but for those in patterns.
    pub fn parts(&self) -> Vec<&Expr> {
        match &*self.kind {
            Kind::Negate(a)
            | Kind::Not(a)
            | Kind::Cast(a)
            | Kind::Repeat(a)
            | Kind::Borrow(a)
            | Kind::Deref(a)
            | Kind::Field(a, _)
            | Kind::Operand(_, a, _)
            | Kind::Matches(_, a)
            | Kind::Variant(_, a)
            | Kind::Labelled(_, a)
            | Kind::Loop(_, _, a) => vec![a],
            Kind::Binary(_, a, b)
            | Kind::Compare(_, a, b)
            | Kind::And(a, b)
            | Kind::Or(a, b)
            | Kind::Assign(a, b)
            | Kind::Update(_, a, b, _)
            | Kind::Index { base: a, index: b, .. } => vec![a, b],
            Kind::Record(parts) => parts.iter().map(|(_, part)| part).collect(),
            Kind::Array(parts) | Kind::Builtin(_, parts) | Kind::Call(_, _, parts) => {
                parts.iter().collect()
            }
            Kind::Invoke(callee, arguments) => [callee].into_iter().chain(arguments).collect(),
            Kind::Range { start, end, .. } => start.iter().chain(end).collect(),
            Kind::If(condition, then, otherwise) => {
                [condition, then].into_iter().chain(otherwise).collect()
            }
            Kind::Match(subject, arms) => {
                let arms = arms.iter().flat_map(|arm| arm.guard.iter().chain([&arm.body]));
                [subject].into_iter().chain(arms).collect()
            }
            Kind::Block(statements, tail) => {
                let statements = statements.iter().flat_map(|statement| match statement {
                    Statement::Let { value, otherwise, .. } => [value.as_ref(), otherwise.as_ref()],
                    Statement::Expr(expr) => [Some(expr), None],
                });
                statements.flatten().chain(tail).collect()
            }
            Kind::Closure(closure) => vec![&closure.body],
            Kind::For(each) => vec![&each.iterable, &each.body],
            Kind::Break(_, value) | Kind::Return(value) => value.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// This expression, and all that are inside it.
    pub fn all(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|expr| pending.extend(expr.parts())))
    }
}

impl Body {
    /// Every expression, even those that are given to code that we cannot read.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        [&self.value].into_iter().chain(&self.strays).chain(&self.receivers).flat_map(Expr::all)
    }

    /// Every `let` with a value.
    pub fn lets(&self) -> impl Iterator<Item = (&Pattern, &Expr)> {
        let statements = self.expressions().flat_map(|expr| match &*expr.kind {
            Kind::Block(statements, _) => &statements[..],
            _ => &[],
        });
        statements.filter_map(|statement| match statement {
            Statement::Let { pattern, value, .. } => Some((pattern, value.as_ref()?)),
            Statement::Expr(_) => None,
        })
    }
}

impl Pattern {
    /// The variables that it declares.
    pub fn bindings(&self) -> Vec<BindingId> {
        match self {
            Self::Bind { binding, .. } => vec![*binding],
            Self::Deref(inner) | Self::Some(inner) | Self::Variant(_, inner) => inner.bindings(),
            Self::Record(parts) => parts.iter().flat_map(|(_, part)| part.bindings()).collect(),
            Self::Array(parts)
            | Self::Slice(parts)
            | Self::Ends { parts, .. }
            | Self::Either(parts)
            | Self::All(parts) => parts.iter().flat_map(Self::bindings).collect(),
            _ => Vec::new(),
        }
    }
}
