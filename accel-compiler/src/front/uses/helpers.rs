//! What a function does with the arrays behind its reference parameters, if it is not offered them.
//!
//! Its body is walked as the annotated function's is. Its tokens have no positions, so they are counted
//! instead: a variable has been followed only if each token of its name was met.

use super::references::{Size, Target};
use super::summary::{Effect, Summaries, Summary};
use super::walk::Walk;
use super::{name_hash, unchecked};
use crate::front::tree::{Instance, Kind, Pattern};
use crate::front::types::Head;
use crate::front::{Typed, marks, standard};
use crate::ir::capture::BindingId;
use crate::ir::host::{Access, AllocationRoot, Use};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use syn::ext::IdentExt;

/// Calls deeper than this may do anything with their arguments.
const DEEPEST_CALL: usize = 6;

#[derive(Default)]
pub struct Helpers {
    known: RefCell<HashMap<Instance, Option<Rc<Summary>>>>,
    depth: Cell<usize>,
}

impl Summaries for Helpers {
    fn summary(&self, caller: &Typed, helper: Instance) -> Option<Rc<Summary>> {
        if let Some(known) = self.known.borrow().get(&helper) {
            return known.clone();
        }
        // For other type arguments, it may do something else.
        let is_settled = caller.unchosen.is_none() || helper.arguments.is_empty();
        (is_settled && self.depth.get() < DEEPEST_CALL).then_some(())?;
        // A recursive call finds this.
        self.known.borrow_mut().insert(helper.clone(), None);
        self.depth.update(|depth| depth + 1);
        let summary = caller.helper(&helper).and_then(|it| self.summarise(&it)).map(Rc::new);
        self.depth.update(|depth| depth - 1);
        self.known.borrow_mut().insert(helper, summary.clone());
        summary
    }
}

impl Helpers {
    fn summarise(&self, helper: &Typed) -> Option<Summary> {
        let (body, inputs, block) = (&helper.body, &helper.signature.inputs, &helper.marked);
        let is_read = standard::calls_only_plain_macros(quote!(#block))
            && !inputs.iter().any(super::calls::is_conditional)
            && unchecked::is_all_ordinary(helper, body);
        is_read.then_some(())?;
        let followed = |pattern: &Pattern| match *pattern {
            Pattern::Bind { binding, by_reference: false } => {
                let own = &body.bindings[binding];
                let is_reference = matches!(body.types.solved(&own.ty).head, Head::Ref { .. });
                (is_reference && !own.mutable).then_some(binding)
            }
            _ => None,
        };
        let parameters: Vec<_> = body.parameters.iter().map(followed).collect();
        let roots = parameters.iter().flatten().map(|&id| (id, AllocationRoot::default()));
        let mut walk = Walk::new(helper, self, roots.collect());
        let mut result = Vec::new();
        let target = walk.settle(|walk| {
            result.clear();
            walk.round(|walk| walk.reference(&body.value, &mut result, Size::Any))
        });

        let mut unmet = HashMap::new();
        count_names(quote!(#inputs #block), &mut unmet);
        let met = body.positions.iter().filter_map(|(_, at)| walk.uses.tokens.get(at));
        for id in met.map(|own| own.variable).chain(body.bindings.iter().map(|(id, _)| id)) {
            *unmet.entry(body.bindings[id].name.unraw().to_string()).or_default() -= 1;
        }
        let is_met = |id: &BindingId| unmet[&body.bindings[*id].name.unraw().to_string()] == 0;
        walk.uses.roots.aliases.keys().all(is_met).then_some(())?;

        let is_loop = |kind: &Kind| matches!(kind, Kind::For(_) | Kind::Loop(..));
        let is_quiet =
            walk.calls == 0 && !body.has_return && !body.expressions().any(|it| is_loop(&it.kind));
        let first = parameters.first().copied().flatten();
        let result = match target {
            Target::One(places)
                if is_quiet && places.iter().all(|it| Some(it.variable) == first) =>
            {
                result.iter().for_each(|&at| walk.take_over(at));
                Some(places.into_iter().map(|place| place.fields).collect())
            }
            _ => None,
        };
        let uses = walk.uses.tokens.values().chain(walk.uses.extras.values().flatten());
        let uses: Vec<_> = uses.filter(|own| own.access != Access::None).collect();
        let effects = parameters.iter().map(|id| id.filter(is_met).map(|id| effects_on(id, &uses)));
        let names = [name_hash(&helper.signature.ident)].into_iter().chain(walk.accessors.clone());
        Some(Summary { effects: effects.collect(), result, names: names.collect() })
    }
}

fn effects_on(parameter: BindingId, uses: &[&Use]) -> Vec<Effect<Vec<usize>>> {
    let mut most = BTreeMap::new();
    for own in uses {
        let places = own.places.iter().filter(|place| place.variable == parameter);
        let is_number = own.places.is_empty() && own.variable == parameter;
        for at in places.map(|place| Some(place.fields.clone())).chain(is_number.then_some(None)) {
            let known = most.entry(at).or_insert(own.access);
            *known = own.access.max(*known);
        }
    }
    most.into_iter().map(|(at, access)| Effect { at, access }).collect()
}

/// Every word that could be a variable, in a format string too.
fn count_names(tokens: TokenStream, counts: &mut HashMap<String, isize>) {
    let mut dots = 0;
    for token in tokens {
        let is_dot = matches!(&token, TokenTree::Punct(punct) if punct.as_char() == '.');
        let names = match token {
            TokenTree::Group(group) => {
                count_names(group.stream(), counts);
                Vec::new()
            }
            TokenTree::Ident(name) if dots != 1 => vec![name.unraw().to_string()],
            TokenTree::Literal(text) => {
                marks::format_arguments(&text.to_string()).map(str::to_owned).collect()
            }
            _ => Vec::new(),
        };
        names.into_iter().for_each(|name| *counts.entry(name).or_default() += 1);
        dots = if is_dot { dots + 1 } else { 0 };
    }
}
