//! The scalars that the type parameters of an annotated function may stand for.

use super::program::Program;
use super::source::{ScopeId, Truth};
use super::types::{Table, Ty};
use crate::ir::Choice;
use crate::ir::Scalar::{self, F32, F64, I32, I64, U8, U32, U64, Usize};

/// Each costs the user's build a set of kernels.
const MOST_CHOICES: usize = 8;
const COMMON: [Scalar; MOST_CHOICES] = [F32, F64, I32, U32, I64, U64, Usize, U8];

pub fn choices(program: &Program, scope: ScopeId, signature: &syn::Signature) -> Vec<Choice> {
    let context_with = |choice: &[(syn::Ident, Scalar)], table: &mut Table| {
        let mut argument = |_, parameter: &syn::GenericParam, _: &mut Table| {
            let is_it = |(name, _): &&(syn::Ident, _)| matches!(parameter, syn::GenericParam::Type(ty) if ty.ident == *name);
            choice.iter().find(is_it).map_or(Ty::opaque("_"), |&(_, ty)| ty.into())
        };
        let mut context = program.context_in(scope, table, &mut argument);
        context.declare(&signature.generics, table, &mut argument);
        context
    };
    let context = context_with(&[], &mut Table::default());
    let bounds = context.bounds();
    let mut columns = Vec::new();
    for (name, _) in context
        .generics
        .iter()
        .filter(|(name, _)| context.const_type(name).is_none() && name != "Self")
    {
        let own = bounds
            .iter()
            .filter(|(ty, _)| matches!(ty, syn::Type::Path(ty) if ty.path.is_ident(name)));
        let traits: Vec<_> =
            own.filter_map(|(_, path)| Some(path.segments.last()?.ident.to_string())).collect();
        let is_other_thing = |name: &String| {
            name.starts_with("Fn")
                || name.starts_with("As") && name != "AsPrimitive"
                || name.ends_with("Iterator")
        };
        let fits = |&ty: &Scalar| {
            let mut table = Table::default();
            program.meets_bounds(
                &context_with(&[(name.clone(), ty)], &mut table),
                scope,
                &mut table,
            ) != Truth::False
        };
        let scalars: Vec<_> = COMMON
            .into_iter()
            .filter(|ty| !traits.is_empty() && !traits.iter().any(is_other_thing) && fits(ty))
            .collect();
        columns.extend((!scalars.is_empty()).then(|| (name.clone(), scalars)));
    }
    // The rarer types go first.
    while columns.iter().map(|(_, scalars)| scalars.len()).product::<usize>() > MOST_CHOICES {
        columns
            .iter_mut()
            .map(|(_, scalars)| scalars)
            .max_by_key(|scalars| scalars.len())
            .and_then(Vec::pop);
    }
    columns.into_iter().fold(vec![Choice::new()], |choices, (name, scalars)| {
        let extended = |choice: &Choice| {
            scalars
                .iter()
                .map(|&ty| [choice.clone(), vec![(name.clone(), ty)]].concat())
                .collect::<Vec<_>>()
        };
        choices.iter().flat_map(extended).collect()
    })
}
