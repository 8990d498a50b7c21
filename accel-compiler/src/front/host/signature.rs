//! What a function's signature says of its data region.

use super::copies::is_opaque;
use crate::front::tree::{Binding, Pattern};
use crate::front::types::{Head, Ty};
use crate::front::uses::{self, MOST_PARAMETERS, name_hash, reference, shared_parameter};
use crate::front::{Typed, marks};
use crate::ir::host::{Aliasing, Entry, Outline, Reference, Roots, Signature};
use quote::ToTokens;
use syn::FnArg;
use syn::ext::IdentExt;

pub fn of(function: &Typed, roots: &Roots) -> Signature {
    let is_followed = |position| {
        let root = roots.all.iter().find(|(_, root)| usize::from(root.number) == position);
        root.is_some_and(|(&id, _)| !function.body.bindings[id].mutable)
    };
    let (signature, is_on_heap) = (&function.signature, |at| keeps_arrays_on_heap(function, at));
    Signature {
        entry: entry(signature, &function.marked, is_followed, is_on_heap),
        trades_arrays: signature.inputs.iter().any(|input| as_reference(input).is_some())
            || !returns_no_vec(function),
        tracks_caller: function.tracks_caller,
        is_generic: function.unchosen.is_some(),
        outline: outline(function),
    }
}

/// For a function that could not be read, which an annotated caller may still offer its arrays.
pub fn entry_of_unread(signature: &syn::Signature, block: &syn::Block) -> Option<Entry> {
    uses::has_region(signature).then(|| entry(signature, block, |_| false, |_| false))
}

/// A parameter whose arrays are all `is_on_heap` is never written back itself, so the optimiser may go
/// on knowing that nothing else points to it.
fn entry(
    signature: &syn::Signature,
    block: &syn::Block,
    is_followed: impl Fn(usize) -> bool,
    is_on_heap: impl Fn(usize) -> bool,
) -> Entry {
    let words = marks::words(block.to_token_stream());
    let is_plain =
        |input: &&FnArg| !matches!(input, FnArg::Typed(typed) if !typed.attrs.is_empty());
    let inputs = signature.inputs.iter().take(MOST_PARAMETERS).take_while(is_plain).enumerate();
    let references = inputs.filter_map(|(position, input)| {
        let (name, is_mutable) = as_reference(input)?;
        let name = name.filter(|name| words.iter().any(|word| name.unraw() == word));
        let aliasing = match (shared_parameter(input), name) {
            (Some(pattern), Some(name)) if !is_on_heap(position) => {
                Aliasing::Reborrow { name, is_mutable: pattern.mutability.is_some() }
            }
            (_, Some(name)) if is_mutable && !is_on_heap(position) => Aliasing::Expose(name),
            _ => Aliasing::Harmless,
        };
        Some(Reference { position, is_followed: is_followed(position), aliasing })
    });
    Entry { callee: name_hash(&signature.ident), references: references.collect() }
}

/// For a parameter that is written as a reference: its name if it has one, and whether it is `&mut`.
fn as_reference(input: &FnArg) -> Option<(Option<syn::Ident>, bool)> {
    match input {
        FnArg::Receiver(receiver) => {
            let syn::ReceiverKind::Reference(_, _, mutable) = &receiver.kind else { return None };
            Some((Some(receiver.self_token.into()), mutable.is_some()))
        }
        FnArg::Typed(typed) => {
            let name = match &*typed.pat {
                syn::Pat::Ident(name) if name.by_ref.is_none() => Some(name.ident.clone()),
                _ => None,
            };
            Some((name, reference(&typed.ty)?.mutability.is_some()))
        }
    }
}

fn outline(function: &Typed) -> Option<Outline> {
    let (signature, body) = (&function.signature, &function.body);
    let output = match &signature.output {
        syn::ReturnType::Default => syn::parse_quote!(()),
        syn::ReturnType::Type(_, ty) if matches!(**ty, syn::Type::Never(_)) => return None,
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
    };
    let may_track = function.tracks_caller || may_be_of_trait(function);
    (!may_track && !is_opaque(&output) && drops_no_parameter(function)).then_some(())?;
    // A closure cannot return the borrows of its parameters.
    let returns_no_borrow = function.program.is_owned(&body.types.solved(&body.value.ty));
    let words = marks::identifiers(function.marked.to_token_stream());
    let parameters = signature.inputs.iter().filter_map(|input| {
        let FnArg::Typed(typed) = input else { return None };
        let syn::Pat::Ident(name) = &*typed.pat else { return None };
        let is_fit = typed.attrs.is_empty()
            && name.by_ref.is_none()
            && name.subpat.is_none()
            && reference(&typed.ty).is_some()
            && !is_opaque(&typed.ty);
        (is_fit && returns_no_borrow && words.contains(&name.ident))
            .then(|| (name.ident.clone(), typed.clone()))
    });
    Some(Outline { output, parameters: parameters.collect() })
}

/// Whether its result is surely no `Vec`, which an annotated caller might take from the device.
fn returns_no_vec(function: &Typed) -> bool {
    let ty = function.body.types.solved(&function.body.value.ty);
    let is_known = ty.item().is_some()
        || matches!(ty.head, Head::Scalar(_) | Head::Tuple | Head::Array | Head::Option);
    is_known && !ty.is_parameter && function.unchosen.is_none()
}

/// Whether it may implement a trait's method, and so have that one's `#[track_caller]`.
fn may_be_of_trait(function: &Typed) -> bool {
    let krate = &function.program.krate;
    krate.module_path(function.scope).is_none()
        || krate.owner(function.scope).is_some_and(|owner| krate.is_trait_impl(owner))
}

/// Whether this parameter surely refers to a `Vec`, or to a struct of `Vec`s and scalars, or is shared and has no array in its bytes.
fn keeps_arrays_on_heap(function: &Typed, parameter: usize) -> bool {
    let (body, program) = (&function.body, &function.program);
    let Some(&Pattern::Bind { binding, .. }) = body.parameters.get(parameter) else { return false };
    let ty = body.types.solved(&body.bindings[binding].ty);
    let is_flat = |ty: &Ty| matches!(ty.head, Head::Vec | Head::Scalar(_)) && !ty.is_parameter;
    if ty.head == (Head::Ref { mutable: false }) && function.unchosen.is_none() {
        return !uses::may_have_inline_array(function, ty.inner());
    }
    let is_record = |ty: &Ty| {
        ty.item().is_some_and(|item| !program.krate.is_model(item.scope))
            && program.fields(ty).is_some_and(|all| all.iter().all(|field| is_flat(&field.ty)))
    };
    ty.is_pointer() && function.unchosen.is_none() && (is_flat(ty.inner()) || is_record(ty.inner()))
}

/// Whether each parameter is surely a reference or plain numbers, so that its end does nothing.
fn drops_no_parameter(function: &Typed) -> bool {
    let body = function.unchosen.as_ref().unwrap_or(&function.body);
    let is_inert = |binding: &Binding| {
        let ty = body.types.solved(&binding.ty);
        matches!(ty.head, Head::Ref { .. })
            || uses::is_plain(function, &ty) && !function.program.has_destructor(&ty)
    };
    body.parameters.iter().flat_map(Pattern::bindings).all(|id| is_inert(&body.bindings[id]))
}
