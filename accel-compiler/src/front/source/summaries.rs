//! The results of searches through many scopes or files, which a crate remembers.

use super::ids::{ItemId, ScopeId, Site};
use super::lookup::{Gap, Unread};
use super::meaning::Meaning;
use super::outline::{File, Tokens};
use super::survey::Survey;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

/// The items of one crate, model or block.
#[derive(Default)]
pub struct Index {
    /// By each word of the header.
    pub(super) impls: HashMap<String, Vec<ItemId>>,
    /// The aliases and renamed imports that may stand for each word.
    pub(super) aliases: HashMap<String, Vec<String>>,
    pub traits: Vec<ItemId>,
    pub scopes: Vec<ScopeId>,
    pub(super) unread_modules: Vec<Rc<Unread>>,
    /// The code that has macros in it.
    pub(super) bodies: Vec<Body>,
}

pub(super) struct Body {
    pub(super) site: Site,
    pub(super) file: Arc<File>,
    pub(super) tokens: Tokens,
}

/// The names of a type or trait, and the roots of the indices to search.
pub type Query = (Option<String>, Vec<ScopeId>);

#[derive(Clone, Copy, PartialEq)]
pub struct UsableTrait {
    pub definition: ItemId,
    /// False if it may not be in scope after all.
    pub is_sure: bool,
}

#[derive(Default)]
pub struct Usable {
    pub(super) own: Vec<UsableTrait>,
    /// The traits of models, and the modules of models whose traits a glob imports.
    pub(super) modelled: Vec<Meaning>,
    /// The paths imported from `std`. That of a glob ends at its module.
    pub(super) standard: Vec<Vec<String>>,
    /// Those from other crates, each with whether it is a glob.
    pub(super) foreign: Vec<(Vec<String>, bool)>,
    /// The scopes whose traits are usable.
    pub(super) scopes: Vec<ScopeId>,
    /// What stood in the way of the imports that we could not follow.
    pub(super) gaps: Vec<Gap>,
}

/// A crate, and those whose items it passes on.
#[derive(Clone)]
pub struct Family(pub(super) Arc<[Arc<Survey>]>);
