//! Calls of other annotated functions, which take their arguments' arrays where they are.

use super::kinds::{self, VecOf};
use super::reached::{Way, along};
use super::references::Target;
use super::summary::{Effect, Summary};
use super::walk::Walk;
use crate::front::tree::{Expr, Instance, Kind};
use crate::front::types::{Head, Ty};
use crate::ir::host::{Access, Call, Items, Op, Pick, Places, meet};
use crate::location::Position;
use quote::ToTokens;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;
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

/// The parameter's name, if it is written `name: &T`. Only such a one can be borrowed anew.
pub fn shared_parameter(input: &syn::FnArg) -> Option<&syn::PatIdent> {
    let syn::FnArg::Typed(typed) = input else { return None };
    let (syn::Pat::Ident(name), ty) = (&*typed.pat, reference(&typed.ty)?) else { return None };
    let is_data =
        matches!(*ty.elem, syn::Type::Slice(_) | syn::Type::Array(_) | syn::Type::Path(_));
    (ty.mutability.is_none() && is_data && name.by_ref.is_none() && name.subpat.is_none())
        .then_some(name)
}

pub fn is_conditional(input: &syn::FnArg) -> bool {
    matches!(input, syn::FnArg::Typed(typed) if !typed.attrs.is_empty())
}

struct Passed {
    places: Places,
    made: Vec<Position>,
    /// Whether its own bytes may be written back.
    is_inline: bool,
}

impl Walk<'_> {
    /// The function that will run, for all type arguments.
    pub fn callee(&self, instance: &Instance) -> Option<Instance> {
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
        is_sure.then_some(found)
    }

    /// The signature of the function that will run, if it starts by taking the caller's offer.
    fn annotated(&self, instance: &Instance) -> Option<syn::Signature> {
        let (krate, item) = (&self.function.program.krate, self.callee(instance)?.item);
        let signature = krate.signature(item).ok().filter(|_| krate.is_annotated(item))?;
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
                && found.first_index.is_none()
                && found.way == Way::BuiltIn
            {
                self.step(whole, Op::Clone(found.places), [found.position]);
            }
        } else if let (Some("truncate"), [vec, length]) =
            (self.function.std_name(instance).as_deref(), arguments)
            && let Kind::Borrow(place) = &*vec.kind
        {
            self.value(length);
            self.truncation(place);
        } else if let [only] = arguments
            && let Kind::Borrow(place) = &*only.kind
            && is_model
            && SHAPES.contains(&&*self.function.program.krate.name(instance.item))
        {
            self.used(place, Access::None);
        } else if let Some(summary) = self.summary(instance, arguments) {
            self.helper_call(&summary, arguments);
        } else {
            arguments.iter().for_each(|argument| self.value(argument));
        }
        self.calls += usize::from(!is_model);
    }

    fn truncation(&mut self, vec: &Expr) {
        let item = self.ty(vec).inner().clone();
        if let Some(found) = self.used(vec, Access::Write)
            && (found.first_index.is_none() && found.way == Way::BuiltIn)
            && kinds::is_plain(self.function, &item)
            && !self.function.program.has_destructor(&item)
            && self.function.unchosen.is_none()
            && let Some(own) = found.position.and_then(|at| self.uses.tokens.get_mut(&at))
        {
            own.items =
                Some(Items { pick: Pick::Head, is_borrowed_first: false, are_overwritten: false });
        }
    }

    fn summary(&self, instance: &Instance, arguments: &[Expr]) -> Option<Rc<Summary>> {
        let lends =
            |ty: Ty| matches!(ty.head, Head::Ref { .. }) && kinds::may_hold_arrays(ty.inner());
        arguments.iter().any(|argument| lends(self.ty(argument))).then_some(())?;
        let found = self.callee(instance)?;
        (!self.function.program.krate.is_model(found.item.scope)).then_some(())?;
        // An accessor's summary leaves out its result.
        self.helpers.summary(self.function, found).filter(|it| it.accessor().is_none())
    }

    /// A call of a function with no attribute needs only what that uses on the host.
    fn helper_call(&mut self, summary: &Summary, arguments: &[Expr]) {
        for (position, argument) in arguments.iter().enumerate() {
            let most = match self.ty(argument).head {
                Head::Ref { mutable: true } => Access::Write,
                _ => Access::Read,
            };
            let all = Effect { at: Some(Vec::new()), access: most };
            let effects = summary.effects.get(position).and_then(Option::as_ref);
            let Some(effects) = effects.filter(|effects| !effects.contains(&all)) else {
                self.value(argument);
                continue;
            };
            let mut made = Vec::new();
            let Target::One(places) = self.target(argument, &mut made) else { continue };
            for token in made {
                self.take_over(token);
                let own = effects.iter().map(|effect| effect.map(|route| along(&places, route)));
                own.for_each(|effect| self.besides(token, effect));
            }
        }
    }

    fn annotated_call(&mut self, whole: &Expr, signature: &syn::Signature, arguments: &[Expr]) {
        let result = self.ty(whole);
        let has_lifetimes = signature.to_token_stream().to_string().contains('\'');
        let may_escape = has_lifetimes || !self.function.program.is_owned(&result);
        let (mut passed, mut paused, mut is_quiet) =
            (Vec::new(), Vec::new(), !result.is_variable());
        let (callee, accessors) = (name_hash(&signature.ident), self.accessors.len());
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
            let Target::One(places) = (if is_reference && matches!(ty.head, Head::Ref { .. }) {
                target
            } else {
                Target::Other
            }) else {
                passed.push(None);
                continue;
            };
            let (is_shared, inner) = (ty.head == Head::Ref { mutable: false }, ty.inner());
            let is_inline = is_shared && kinds::has_inline_array(self.function, inner);
            let is_reborrowed = is_inline
                && !may_escape
                && shared_parameter(input).is_some()
                && kinds::is_data(self.function, inner);
            // The optimiser takes those bytes to be constant, so nothing must be left to write back.
            if is_inline && !is_reborrowed {
                made.iter().for_each(|&token| self.besides(token, Effect::read(places.clone())));
            }
            let is_fit = !is_shared || kinds::may_hold_arrays(inner) && !inner.is_pointer();
            passed.push(is_fit.then_some(Passed {
                places,
                made,
                is_inline: inner.head == Head::Slice || is_reborrowed,
            }));
        }
        // An accessor of the same name could take the offer.
        is_quiet &= !self.accessors[accessors..].contains(&callee);
        // Bringing one argument up to date must not write to another that is a shared slice.
        let meets =
            |a: &Passed, b: &Passed| a.is_inline != b.is_inline && meet(&a.places, &b.places);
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
                Op::Call(Call { callee, at: self.position(whole), arguments, paused }),
                covers,
            );
        }
    }
}
