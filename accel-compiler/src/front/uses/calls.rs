//! Calls of other annotated functions, which take their arguments' arrays where they are.

use super::kinds::{self, VecOf};
use super::references::Target;
use super::walk::Walk;
use crate::front::tree::{Expr, Instance, Kind};
use crate::front::types::Head;
use crate::ir::host::{Access, Call, Op, Places, meet};
use crate::location::Position;
use quote::ToTokens;
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::ext::IdentExt;

/// The first number of an allocation root that is no parameter.
pub const MOST_PARAMETERS: usize = 64;

/// The methods of models that look at no element.
const SHAPES: [&str; 10] = [
    "len",
    "is_empty",
    "dim",
    "raw_dim",
    "shape",
    "nrows",
    "ncols",
    "width",
    "height",
    "dimensions",
];

/// A future can be forgotten.
pub fn has_region(signature: &syn::Signature) -> bool {
    signature.constness.is_none() && signature.asyncness.is_none()
}

/// How a caller and its callee recognise each other.
pub fn name_hash(name: &syn::Ident) -> u64 {
    let mut hasher = DefaultHasher::new();
    name.unraw().to_string().hash(&mut hasher);
    hasher.finish()
}

pub fn reference(ty: &syn::Type) -> Option<&syn::TypeReference> {
    match ty {
        syn::Type::Group(group) => reference(&group.elem),
        syn::Type::Reference(reference) => Some(reference),
        _ => None,
    }
}

/// The parameter's name, if it is written `name: &[T]`. Only such a one can be borrowed anew.
pub fn is_shared_slice(input: &syn::FnArg) -> Option<&syn::PatIdent> {
    let syn::FnArg::Typed(typed) = input else { return None };
    let (syn::Pat::Ident(name), ty) = (&*typed.pat, reference(&typed.ty)?) else { return None };
    (ty.mutability.is_none()
        && matches!(*ty.elem, syn::Type::Slice(_))
        && name.by_ref.is_none()
        && name.subpat.is_none())
    .then_some(name)
}

struct Passed {
    places: Places,
    made: Vec<Position>,
    is_slice: bool,
}

impl Walk<'_> {
    /// The signature of the function that will run, if it starts by taking the caller's offer.
    fn annotated(&self, instance: &Instance) -> Option<syn::Signature> {
        let (program, types) = (&self.function.program, &self.function.body.types);
        let arguments = instance.arguments.iter().map(|ty| types.solved(ty).closed()).collect();
        let found = program
            .implementation(Instance { item: instance.item, arguments }, self.function.scope)
            .ok()?;
        // Other type arguments could select another `impl`.
        let is_sure = self.function.unchosen.is_none()
            || found.item == instance.item
                && program.krate.owner(found.item.scope).is_none_or(|owner| {
                    program.krate.kind(owner) == crate::front::source::ItemKind::Impl
                });
        let signature = program
            .krate
            .signature(found.item)
            .ok()
            .filter(|_| is_sure && program.krate.is_annotated(found.item))?;
        let is_conditional = |input: &syn::FnArg| matches!(input, syn::FnArg::Typed(typed) if !typed.attrs.is_empty());
        (has_region(&signature)
            && signature.inputs.len() <= MOST_PARAMETERS
            && !signature.inputs.iter().any(is_conditional))
        .then_some(signature)
    }

    pub fn call(&mut self, whole: &Expr, instance: &Instance, arguments: &[Expr]) {
        let is_model = self.function.program.krate.is_model(instance.item.scope);
        if let Some(signature) = (!is_model).then(|| self.annotated(instance)).flatten() {
            self.annotated_call(whole, &signature, arguments);
        } else if let (Some("clone" | "to_vec"), [source]) =
            (self.function.std_name(instance).as_deref(), arguments)
            && let Kind::Borrow(place) = &*source.kind
        {
            let is_scalars = kinds::vec_of(&self.ty(whole)) == Some(VecOf::Scalars);
            // A type parameter may be a struct, whose shared slice only the host's copy shows.
            let is_sure = is_scalars && !self.ty(whole).inner().is_parameter;
            if let Some(found) = self.used(place, Access::Read)
                && (is_sure || is_scalars && !found.is_shared)
                && found.indexed.is_none()
            {
                self.step(whole, Op::Clone(found.places), [found.position]);
            }
        } else if let [only] = arguments
            && let Kind::Borrow(place) = &*only.kind
            && is_model
            && SHAPES.contains(&&*self.function.program.krate.name(instance.item))
        {
            self.used(place, Access::None);
        } else {
            arguments.iter().for_each(|argument| self.value(argument));
        }
        self.calls += usize::from(!is_model);
    }

    fn annotated_call(&mut self, whole: &Expr, signature: &syn::Signature, arguments: &[Expr]) {
        let result = self.ty(whole);
        let has_lifetimes = signature.to_token_stream().to_string().contains('\'');
        let may_escape = has_lifetimes || !self.function.program.is_owned(&result);
        let (mut passed, mut paused, mut is_quiet) =
            (Vec::new(), Vec::new(), !result.is_variable());
        for (position, (argument, input)) in arguments.iter().zip(&signature.inputs).enumerate() {
            let (calls, mut made, ty) = (self.calls, Vec::new(), self.ty(argument));
            let target = self.target(argument, &mut made);
            if self.calls > calls {
                is_quiet &= ty.scalar().is_some() && matches!(input, syn::FnArg::Typed(_));
                paused.push(position);
            }
            let is_reference = match input {
                syn::FnArg::Receiver(receiver) => {
                    matches!(receiver.kind, syn::ReceiverKind::Reference(..))
                }
                syn::FnArg::Typed(typed) => reference(&typed.ty).is_some(),
            };
            let is_fit = match ty.head {
                Head::Ref { mutable: true } => is_reference,
                Head::Ref { .. } if is_shared_slice(input).is_some() => {
                    !may_escape
                        && ty.inner().is_sequence()
                        && kinds::is_plain(self.function, ty.inner().inner())
                }
                Head::Ref { .. } => {
                    is_reference
                        && kinds::may_hold_arrays(ty.inner())
                        && !ty.inner().is_pointer()
                        && !kinds::has_inline_array(self.function, ty.inner())
                }
                _ => false,
            };
            passed.push(match target {
                Target::One(places) if is_fit => {
                    Some(Passed { places, made, is_slice: ty.inner().head == Head::Slice })
                }
                _ => None,
            });
        }
        // Bringing one argument up to date must not write to another that is a shared slice.
        let meets = |a: &Passed, b: &Passed| a.is_slice != b.is_slice && meet(&a.places, &b.places);
        let is_apart =
            passed.iter().flatten().all(|a| passed.iter().flatten().all(|b| !meets(a, b)));
        if is_quiet && is_apart {
            let covers: Vec<_> = passed
                .iter()
                .flatten()
                .flat_map(|one| one.made.iter().copied().map(Some))
                .collect();
            let arguments = passed
                .into_iter()
                .map(|one| one.map(|one| one.places).unwrap_or_default())
                .collect();
            self.step(
                whole,
                Op::Call(Call {
                    callee: name_hash(&signature.ident),
                    at: self.position(whole),
                    arguments,
                    paused,
                }),
                covers,
            );
        }
    }
}
