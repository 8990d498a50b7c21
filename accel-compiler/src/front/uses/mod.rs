//! What each mention of a variable does to the arrays that the variable owns.
//!
//! Every variable is an *owner*, an *alias* of places in owners, or untracked. A mention that is not
//! listed here may do anything with all of its variable, so what we cannot read costs only speed.

mod calls;
mod escapes;
mod kinds;
mod references;
mod walk;

use super::tree::{Body, Declared};
use super::types::Head;
use super::{Typed, marks};
use crate::ir::capture::{BindingId, Path};
use crate::location::Position;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use syn::ext::IdentExt;

pub use calls::{is_shared_slice, name_hash, reference};
pub use kinds::is_plain;

/// An owner, and the positions of fields below it. Dereferences do not count.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub variable: BindingId,
    pub fields: Vec<usize>,
}

pub type Places = BTreeSet<Place>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// It takes a length, or makes an alias.
    None,
    Read,
    Write,
}

#[derive(Clone)]
pub struct Use {
    pub variable: BindingId,
    pub places: Places,
    /// If nothing more is done about it.
    pub access: Access,
    /// Set if it reaches only the items that its first index picks.
    pub items: Option<Items>,
}

#[derive(Clone, Copy)]
pub struct Items {
    pub is_range: bool,
    /// Whether the sequence is borrowed mutably before the index is evaluated, as by `IndexMut`.
    pub is_borrowed_first: bool,
    pub touch: Touch,
}

/// As the runtime names them.
#[derive(Clone, Copy, Debug)]
pub enum Touch {
    Read,
    Update,
    Overwrite,
}

/// A call or an assignment that the frame can follow, so that the mentions it covers move nothing.
pub struct Step {
    pub kind: StepKind,
    pub covers: Vec<Position>,
}

pub enum StepKind {
    Swap(Place, Place),
    /// A `Vec` is assigned.
    Replace(Place),
    /// Scalars are copied into a new `Vec`.
    Clone(Places),
    Call {
        callee: u64,
        /// Empty for one that is not passed on.
        arguments: Vec<Places>,
        /// The arguments that call functions of their own.
        paused: Vec<usize>,
    },
}

pub struct Owner {
    /// Its number in generated code. A parameter's is its position.
    pub number: u16,
    /// Whether its arrays die with it.
    pub is_dead_at_end: bool,
    /// The variables that it may have borrowed mutably, in ways that we do not follow.
    pub lenders: Vec<BindingId>,
    pub vec: Option<VecOf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum VecOf {
    Scalars,
    Other,
}

#[derive(Default)]
pub struct Uses {
    pub owners: BTreeMap<BindingId, Owner>,
    pub aliases: BTreeMap<BindingId, Places>,
    pub mentions: HashMap<Position, Use>,
    pub steps: HashMap<Position, Step>,
    /// The variables that are shared references.
    pub shared: BTreeSet<BindingId>,
    pub returns: Option<VecOf>,
}

/// The first number that is no parameter's.
pub const MOST_PARAMETERS: usize = 64;

impl Place {
    pub fn meets(&self, other: &Self) -> bool {
        self.variable == other.variable
            && self.fields.iter().zip(&other.fields).all(|(a, b)| a == b)
    }
}

impl Uses {
    /// What the variable is, or may point to.
    pub fn of_variable(&self, variable: BindingId) -> Places {
        let own =
            self.owners.contains_key(&variable).then(|| Place { variable, fields: Vec::new() });
        self.aliases.get(&variable).cloned().unwrap_or_else(|| own.into_iter().collect())
    }

    pub fn of_path(&self, path: &Path) -> Places {
        let places = path.variable().map(|variable| self.of_variable(variable)).unwrap_or_default();
        path.fields().fold(places, |places, field| below(places, field.position))
    }
}

fn below(places: Places, field: usize) -> Places {
    places
        .into_iter()
        .map(|place| Place { fields: [place.fields, vec![field]].concat(), ..place })
        .collect()
}

pub fn find(function: &Typed, marked: &syn::Block) -> Uses {
    let (body, mut counts) = (&*function.body, HashMap::<Position, usize>::new());
    let names = marks::identifiers(quote::quote!(#marked));
    names.iter().for_each(|name| *counts.entry(name.span().into()).or_default() += 1);
    let mut walk = walk::Walk::new(function, owners(function, marked));
    loop {
        let before = (walk.uses.aliases.clone(), walk.spoiled.len());
        walk.round();
        // A macro may have repeated a token.
        walk.uses.mentions.retain(|position, _| counts.get(position) == Some(&1));
        // Code that we cannot read may point a mutable alias elsewhere.
        let unread =
            names.iter().filter(|name| !walk.uses.mentions.contains_key(&name.span().into()));
        let unread: BTreeSet<_> = unread.map(|name| name.unraw()).collect();
        let aliases = walk.uses.aliases.keys().filter(|&&id| body.bindings[id].mutable);
        walk.spoiled
            .extend(aliases.filter(|&&id| unread.contains(&body.bindings[id].name.unraw())));
        if walk.spoiled.len() > before.1 {
            walk.uses.aliases.clear();
        } else if walk.uses.aliases == before.0 {
            break;
        }
    }
    let mut uses = walk.uses;
    for mention in uses.mentions.values_mut() {
        mention
            .items
            .take_if(|_| walk.pinned.contains(&(mention.variable, mention.places.clone())));
    }
    uses.owners.retain(|id, _| !uses.aliases.contains_key(id));
    for (id, binding) in body.bindings.iter() {
        let ty = body.types.solved(&binding.ty);
        uses.shared.extend((ty.head == Head::Ref { mutable: false }).then_some(id));
    }
    uses.returns = kinds::vec_of(&body.types.solved(&body.value.ty));
    uses
}

/// The parameters and the owned locals, and the references that surely lead into those.
fn owners(function: &Typed, marked: &syn::Block) -> BTreeMap<BindingId, Owner> {
    if escapes::takes_addresses(function, marked) {
        return BTreeMap::new();
    }
    let (body, derived): (&Body, _) = (&function.body, escapes::derived_references(function));
    let is_traced = |id: &BindingId| {
        let binding = &body.bindings[*id];
        binding.is_owned || binding.declared == Declared::Parameter || derived.contains(id)
    };
    let owner = |(id, binding): (BindingId, &super::tree::Binding)| {
        let ty = body.types.solved(&binding.ty);
        kinds::may_hold_arrays(&ty).then_some(())?;
        let is_it = |pattern: &super::tree::Pattern| matches!(pattern, super::tree::Pattern::Bind { binding, by_reference: false } if *binding == id);
        let (number, lenders) = match binding.declared {
            Declared::Parameter => {
                (body.parameters.iter().take(MOST_PARAMETERS).position(is_it)?, Vec::new())
            }
            // A reference that can be pointed elsewhere may come to borrow from anything.
            Declared::Let(Some(_))
                if binding.is_owned
                    || !binding.mutable && !kinds::has_inner_reference(function, &ty) =>
            {
                let lenders = if binding.is_owned || ty.head == (Head::Ref { mutable: false }) {
                    Vec::new()
                } else {
                    body.lenders(id).filter(|all| is_traced(&id) && all.iter().all(is_traced))?
                };
                (MOST_PARAMETERS + id.0, lenders)
            }
            _ => return None,
        };
        let number = u16::try_from(number).ok().filter(|&number| number < u16::MAX - 1)?;
        let is_dead_at_end = binding.is_owned && !function.program.has_destructor(&ty);
        Some((id, Owner { number, is_dead_at_end, lenders, vec: kinds::vec_of(&ty) }))
    };
    body.bindings.iter().filter_map(owner).collect()
}
