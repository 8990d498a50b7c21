//! Patterns, with Rust's default binding modes made explicit.

use super::Infer;
use super::paths::Resolved;
use crate::diagnostic::{Obstacle, advice};
use crate::front::marks;
use crate::front::standard::Standard;
use crate::front::tree::{Builtin, Declared, Expr, Kind, Pattern};
use crate::front::types::{Head, Ty};
use crate::ir::capture::BindingId;
use crate::location::snippet;
use syn::visit::Visit;

#[derive(Clone, Copy)]
struct Binder<'s> {
    declared: Declared,
    sources: &'s [BindingId],
    /// Set below a reference that the pattern does not spell out; true if all were `&mut`.
    borrowed: Option<bool>,
}

#[derive(Default)]
struct BoundNames(Vec<syn::Ident>);

impl Visit<'_> for BoundNames {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.0.push(name.ident.clone());
        syn::visit::visit_pat_ident(self, name);
    }
}

struct HasRefMut(bool);

impl Visit<'_> for HasRefMut {
    fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
        self.0 |= name.by_ref.is_some() && name.mutability.is_some();
        syn::visit::visit_pat_ident(self, name);
    }
}

impl Infer<'_> {
    /// A `ref mut` reaches its place by `IndexMut` and `DerefMut`.
    pub(super) fn for_pattern<'s>(
        &self,
        subject: Expr,
        patterns: impl IntoIterator<Item = &'s syn::Pat>,
    ) -> Expr {
        let mut found = HasRefMut(false);
        patterns.into_iter().for_each(|pattern| found.visit_pat(pattern));
        if found.0 { self.for_writing(&subject) } else { subject }
    }

    pub(super) fn pattern(
        &mut self,
        syntax: &syn::Pat,
        ty: &Ty,
        declared: Declared,
        sources: &[BindingId],
    ) -> Pattern {
        self.subpattern(syntax, ty, Binder { declared, sources, borrowed: None })
    }

    fn subpattern(&mut self, syntax: &syn::Pat, ty: &Ty, binder: Binder) -> Pattern {
        // As in a closure's parameters, which a later call gives their types.
        if binder.declared == Declared::Pattern
            && self.table.shallow(ty).is_variable()
            && let Some(implied) = self.implied_type(syntax)
        {
            self.table.unify(ty, &implied);
        }
        let ty = self.table.shallow(ty);
        let pattern = match (syntax, &ty.head) {
            (syn::Pat::Wild(_), _) => Some(Pattern::Ignore),
            (syn::Pat::Paren(inner), _) => Some(self.subpattern(&inner.pat, &ty, binder)),
            (syn::Pat::Type(typed), _) => {
                let written = self.ty(&typed.ty);
                self.table.unify(&written, &ty);
                Some(self.subpattern(&typed.pat, &written, binder))
            }
            (syn::Pat::Ident(name), _) if let Some((_, inner)) = &name.subpat => {
                let inner = self.subpattern(inner, &ty, binder);
                Some(Pattern::All(vec![inner, self.bind(name, ty, binder)]))
            }
            (syn::Pat::Ident(name), _) if self.is_binding(name, binder) => {
                Some(self.bind(name, ty, binder))
            }
            (syn::Pat::Reference(inner), Head::Ref { .. }) => {
                let binder = Binder { borrowed: None, ..binder };
                Some(Pattern::Deref(self.subpattern(&inner.pat, ty.inner(), binder).into()))
            }
            (syn::Pat::Or(choice), _) => {
                let before = self.bindings.values().len();
                let cases = choice.cases.iter().map(|case| self.subpattern(case, &ty, binder));
                let cases = cases.collect();
                (self.bindings.values().len() == before).then_some(Pattern::Either(cases))
            }
            (_, &Head::Ref { mutable }) => {
                let borrowed = Some(mutable && binder.borrowed.unwrap_or(true));
                let inner = self.subpattern(syntax, ty.inner(), Binder { borrowed, ..binder });
                Some(Pattern::Deref(inner.into()))
            }
            _ => self.structural(syntax, &ty, binder).map(|found| self.on_code(found, &ty)),
        };
        pattern.unwrap_or_else(|| self.unsupported_pattern(syntax, binder))
    }

    fn implied_type(&mut self, pattern: &syn::Pat) -> Option<Ty> {
        match pattern {
            syn::Pat::Tuple(tuple) if !tuple.elems.iter().any(is_rest) => {
                let parts: Vec<_> = tuple.elems.iter().map(|_| self.fresh()).collect();
                Some(Ty::new(Head::Tuple, parts))
            }
            syn::Pat::Reference(inner) => Some(self.fresh().reference(inner.mutability.is_some())),
            syn::Pat::Struct(syn::PatStruct { path, .. })
            | syn::Pat::TupleStruct(syn::PatTupleStruct { path, .. }) => {
                self.form(path).map(|form| form.ty).filter(|ty| matches!(ty.head, Head::Struct(_)))
            }
            _ => None,
        }
    }

    fn unsupported_pattern(&mut self, syntax: &syn::Pat, binder: Binder) -> Pattern {
        let mut names = BoundNames::default();
        names.visit_pat(syntax);
        for name in &names.0 {
            let ty = self.fresh();
            let declared = if is_capitalised(name) { Declared::Doubtful } else { binder.declared };
            self.declare(name, ty, true, declared, binder.sources.to_vec());
        }
        let cause = format!("the pattern `{}` is not supported", snippet(syntax));
        Pattern::Unsupported(Obstacle::new(cause, advice::SIMPLIFY, &self.at))
    }

    /// A lone name in a pattern is a new variable unless it names a constant.
    fn is_binding(&mut self, name: &syn::PatIdent, binder: Binder) -> bool {
        let path = syn::Path::from(name.ident.clone());
        if !is_capitalised(&name.ident) && self.program.krate.is_model(self.context.scope) {
            return true;
        }
        match self.resolve_item(&path) {
            Resolved::Constant(_)
            | Resolved::Constructor(_)
            | Resolved::Standard(Standard::None | Standard::Const(_)) => false,
            // In an arm it may be a constant or variant that we cannot see.
            _ => !(is_capitalised(&name.ident) && binder.declared == Declared::Pattern),
        }
    }

    fn bind(&mut self, name: &syn::PatIdent, ty: Ty, binder: Binder) -> Pattern {
        let is_marked_mut = name.mutability.is_some();
        let borrowed = match name.by_ref {
            Some(_) => Some(is_marked_mut),
            None => binder.borrowed.filter(|_| !is_marked_mut),
        };
        let ty = borrowed.map_or(ty.clone(), |mutable| ty.reference(mutable));
        let mutable = is_marked_mut && name.by_ref.is_none();
        let binding =
            self.declare(&name.ident, ty, mutable, binder.declared, binder.sources.into());
        Pattern::Bind { binding, by_reference: borrowed.is_some() }
    }

    fn structural(&mut self, syntax: &syn::Pat, ty: &Ty, binder: Binder) -> Option<Pattern> {
        use syn::Pat as P;
        let constant = match (syntax, &ty.head) {
            (
                P::TupleStruct(syn::PatTupleStruct { path, .. })
                | P::Struct(syn::PatStruct { path, .. })
                | P::Path(syn::PatPath { path, .. }),
                Head::Enum(_),
            ) if let Some(pattern) = self.variant(syntax, path, ty, binder) => {
                return Some(pattern);
            }
            (P::Ident(name), Head::Enum(_))
                if let Some(pattern) =
                    self.variant(syntax, &name.ident.clone().into(), ty, binder) =>
            {
                return Some(pattern);
            }
            (P::Path(_) | P::Ident(_), Head::Variant(..)) => return Some(Pattern::Ignore),
            (P::Tuple(tuple), Head::Tuple) => return self.positional(&tuple.elems, ty, binder),
            (P::TupleStruct(tuple), Head::Struct(_) | Head::Variant(..)) => {
                return self.positional(&tuple.elems, ty, binder);
            }
            (P::TupleStruct(some), Head::Option) => {
                return Some(Pattern::Some(
                    self.subpattern(some.elems.first()?, ty.inner(), binder).into(),
                ));
            }
            (P::Struct(record), Head::Struct(_) | Head::Variant(..)) => {
                (!record.fields.iter().any(|it| marks::is_conditional(&it.attrs))).then_some(())?;
                let fields = self.program.fields(ty)?;
                let parts = record.fields.iter().map(|given| {
                    let field = fields.iter().find(|field| field.field.member == given.member)?;
                    Some((field.field.clone(), self.subpattern(&given.pat, &field.ty, binder)))
                });
                return parts.collect::<Option<_>>().map(Pattern::Record);
            }
            (P::Slice(array), Head::Array | Head::Slice) if !array.elems.iter().any(is_rest) => {
                let parts =
                    array.elems.iter().map(|part| self.subpattern(part, ty.inner(), binder));
                let kind = if ty.head == Head::Array { Pattern::Array } else { Pattern::Slice };
                return Some(kind(parts.collect()));
            }
            (P::Slice(slice), Head::Slice) => {
                let parts = slice.elems.iter().map(|part| match part {
                    P::Rest(_) => Pattern::Ignore,
                    P::Ident(name) if is_rest(part) => self.bind(name, ty.clone(), binder),
                    _ => self.subpattern(part, ty.inner(), binder),
                });
                let parts = parts.collect();
                return Some(Pattern::Ends { parts, rest: slice.elems.iter().position(is_rest)? });
            }
            (P::Slice(array), Head::Array)
                if let Head::Count(count @ ..=256) = self.table.shallow(&ty.arguments[1]).head =>
            {
                let mut parts = Vec::new();
                for part in &array.elems {
                    match part {
                        P::Rest(_) => {
                            let skipped = (count as usize + 1).checked_sub(array.elems.len())?;
                            parts.extend((0..skipped).map(|_| Pattern::Ignore));
                        }
                        _ if is_rest(part) => return None,
                        _ => parts.push(self.subpattern(part, ty.inner(), binder)),
                    }
                }
                return Some(Pattern::Array(parts));
            }
            (P::Range(range), _) => {
                let (start, end, inclusive) = self.bounds(range, ty);
                return Some(Pattern::Between { start, end, inclusive });
            }
            (P::Lit(literal), _) => self.literal(&literal.lit),
            (P::Path(path), _) => self.path(path),
            (P::Ident(syn::PatIdent { ident, .. }), _) => {
                // Were it a variable after all, the arm would match anything.
                let resolved = self.resolve_item(&ident.clone().into());
                matches!(resolved, Resolved::Constant(_) | Resolved::Standard(_)).then_some(())?;
                self.path(&syn::parse_quote!(#ident))
            }
            _ => return None,
        };
        self.table.unify(&constant.ty, ty);
        let is_none = matches!(*constant.kind, Kind::Builtin(Builtin::None, _));
        Some(if is_none { Pattern::None } else { Pattern::Equal(constant) })
    }

    fn variant(
        &mut self,
        syntax: &syn::Pat,
        path: &syn::Path,
        ty: &Ty,
        binder: Binder,
    ) -> Option<Pattern> {
        let form = self.form(path)?;
        let Head::Variant(_, position) = form.fields.head else { return None };
        self.table.unify(&form.ty, ty).then_some(())?;
        let fields = self.table.known(&form.fields);
        Some(Pattern::Variant(position, self.structural(syntax, &fields, binder)?.into()))
    }

    fn positional<'s>(
        &mut self,
        parts: impl IntoIterator<Item = &'s syn::Pat>,
        ty: &Ty,
        binder: Binder,
    ) -> Option<Pattern> {
        let (parts, fields): (Vec<_>, _) = (parts.into_iter().collect(), self.program.fields(ty)?);
        let rest = parts.iter().position(|part| is_rest(part));
        let mut found = Vec::new();
        for (position, part) in parts.iter().enumerate().filter(|(_, part)| !is_rest(part)) {
            let from_end = rest.is_some_and(|rest| position > rest);
            let position = if from_end {
                (fields.len() + position).checked_sub(parts.len())?
            } else {
                position
            };
            let field = fields.get(position)?;
            found.push((field.field.clone(), self.subpattern(part, &field.ty, binder)));
        }
        Some(Pattern::Record(found))
    }
}

fn is_rest(pattern: &syn::Pat) -> bool {
    match pattern {
        syn::Pat::Ident(name) => name.subpat.as_ref().is_some_and(|(_, inner)| is_rest(inner)),
        _ => matches!(pattern, syn::Pat::Rest(_)),
    }
}

fn is_capitalised(name: &syn::Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}
