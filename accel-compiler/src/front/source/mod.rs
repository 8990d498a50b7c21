//! The user's crate, read lazily from disk: its modules, items and names.

mod attributes;
mod cfg;
mod contents;
mod expand;
mod files;
mod foreign;
mod glam;
mod ids;
mod imports;
mod index;
mod landmarks;
mod lex;
mod locate;
mod lookup;
mod macro_rules;
mod macros;
mod meaning;
mod models;
mod names;
mod outline;
mod scopes;
mod summaries;
mod survey;
#[cfg(test)]
mod tests;
mod traits;
mod unread;
mod vocabulary;

pub use crate::front::standard::Receiver;
pub use crate::front::truth::Truth;
pub use cfg::holds;
pub use files::source_files;
pub use ids::{ItemId, ScopeId, Site};
pub use lookup::{Gap, Lookup};
pub use macro_rules::{Expansion, unmarked};
pub use meaning::{Meaning, Namespace};
pub use outline::{ItemKind, Visibility};
pub use summaries::{Family, UsableTrait};
pub use survey::Outline;

use super::Invocation;
use crate::location::Location;
use contents::{Agenda, Entry, Scope, ScopeKind};
use lookup::Unread;
use outline::{File, Item};
use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::Arc;
use summaries::{Index, Query, Usable};

type SyntaxKey = (ItemId, TypeId, Extent);

pub struct Crate<'a> {
    pub invocation: &'a Invocation,
    scopes: RefCell<Vec<Rc<Scope>>>,
    root: OnceCell<Option<ScopeId>>,
    /// The scope of each module and `impl` opened so far.
    opened: Memo<ItemId, Lookup<ScopeId>>,
    /// By the parent, the file, and the position in it.
    blocks: Memo<(ScopeId, *const File, usize), ScopeId>,
    agenda: Agenda,
    /// The settings that a `cfg` was judged by, and what we took them to be.
    conditions: RefCell<BTreeMap<cfg::Setting, bool>>,
    syntax: RefCell<HashMap<SyntaxKey, Rc<dyn Any>>>,
    /// The root of each model that has been named, with the user's name for its crate.
    models: RefCell<Vec<(ScopeId, &'static str, String)>>,
    usable_traits: Memo<ScopeId, Rc<Usable>>,
    /// By the root of a crate or model, or by a block.
    indices: Memo<ScopeId, Rc<Index>>,
    impls: Memo<(String, Query), Vec<ItemId>>,
    suspects: Memo<Query, Rc<[Rc<Unread>]>>,
    families: Memo<String, Lookup<Family>>,
    meanings: Memo<(ScopeId, outline::Path, Namespace), (Meaning, usize)>,
}

/// Remembered answers. Working one out may ask for others.
struct Memo<K, V>(RefCell<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    fn get(&self, key: K, make: impl FnOnce(&K) -> V) -> V {
        let known = self.0.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let made = make(&key);
            self.0.borrow_mut().entry(key).or_insert(made).clone()
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extent {
    Whole,
    Header,
}

impl<'a> Crate<'a> {
    pub fn new(invocation: &'a Invocation) -> Self {
        Self {
            invocation,
            scopes: RefCell::default(),
            root: OnceCell::new(),
            opened: Memo::default(),
            blocks: Memo::default(),
            agenda: Agenda::default(),
            conditions: RefCell::default(),
            syntax: RefCell::default(),
            models: RefCell::default(),
            usable_traits: Memo::default(),
            indices: Memo::default(),
            impls: Memo::default(),
            suspects: Memo::default(),
            families: Memo::default(),
            meanings: Memo::default(),
        }
    }

    pub fn conditions(&self) -> Vec<(String, bool)> {
        self.conditions.borrow().iter().map(|(it, &truth)| (it.to_string(), truth)).collect()
    }

    fn scope(&self, id: ScopeId) -> Rc<Scope> {
        Rc::clone(&self.scopes.borrow()[id.0])
    }

    fn entry(&self, id: ItemId) -> Rc<Entry> {
        Rc::clone(&self.scopes.borrow()[id.scope.0].entries.borrow()[id.position])
    }

    fn with_item<R>(&self, id: ItemId, read: impl FnOnce(&Arc<File>, &Item) -> R) -> R {
        let entry = self.entry(id);
        read(&entry.file, &entry.item)
    }

    pub fn kind(&self, id: ItemId) -> ItemKind {
        self.with_item(id, |_, item| item.kind)
    }

    pub fn name(&self, id: ItemId) -> String {
        self.with_item(id, |_, item| item.name.clone())
    }

    pub fn location(&self, id: ItemId) -> Location {
        self.with_item(id, |file, item| Location {
            file: file.path.to_string_lossy().into(),
            line: item.line,
        })
    }

    /// The item's syntax, or why it cannot be trusted.
    pub fn parse<T: syn::parse::Parse + 'static>(&self, id: ItemId) -> Result<Rc<T>, String> {
        self.remembered(id, Extent::Whole, || self.parse_afresh(id).map(Rc::new))
    }

    fn remembered<T: Clone + 'static>(
        &self,
        id: ItemId,
        extent: Extent,
        make: impl FnOnce() -> T,
    ) -> T {
        let key = (id, TypeId::of::<T>(), extent);
        let known = self.syntax.borrow().get(&key).and_then(|known| known.downcast_ref().cloned());
        known.unwrap_or_else(|| {
            let made = make();
            self.syntax.borrow_mut().insert(key, Rc::new(made.clone()));
            made
        })
    }

    fn parse_afresh<T: syn::parse::Parse>(&self, id: ItemId) -> Result<T, String> {
        self.with_item(id, |file, item| {
            if let Some(attribute) = self.rewriter(id) {
                let attribute = file.text_of(&attribute);
                return Err(format!("`#[{attribute}]` may rewrite `{}`", item.name));
            }
            // Generated code could not borrow its fields.
            if self.has_attribute(id, "repr", "packed") {
                return Err(format!("`{}` is packed", item.name));
            }
            let unreadable = || format!("the source of `{}` cannot be read", item.name);
            let tokens: proc_macro2::TokenStream =
                file.text_of(&item.tokens).parse().map_err(|_| unreadable())?;
            if super::depth::is_too_deep(tokens.clone()) {
                return Err(format!(
                    "the syntax of `{}` nests over {} deep",
                    item.name,
                    super::depth::DEEPEST_SYNTAX
                ));
            }
            syn::parse2(tokens).map_err(|_| unreadable())
        })
    }

    /// A function's signature, which is quicker to parse than the whole of it.
    pub fn signature(&self, id: ItemId) -> Result<syn::Signature, String> {
        match self.header::<syn::ImplItemFn>(id) {
            Some(header) => Ok(header.sig.clone()),
            None => self.parse::<syn::TraitItemFn>(id).map(|declared| declared.sig.clone()),
        }
    }

    /// Whether one of the item's attributes has both words, as `derive(Clone)` does.
    pub fn has_attribute(&self, id: ItemId, attribute: &str, word: &str) -> bool {
        let entry = self.entry(id);
        entry.attributes_named(attribute).any(|it| entry.file.words(it).any(|other| other == word))
    }

    /// What stands in the brackets of the item's attribute of this name.
    pub fn attribute(&self, id: ItemId, name: &str) -> Option<String> {
        let entry = self.entry(id);
        let found = entry.attributes_named(name).find_map(|it| entry.file.group(it.start + 1))?;
        Some(entry.file.text_of(&found).to_owned())
    }

    pub fn last_line(&self, id: ItemId) -> u32 {
        self.with_item(id, |file, item| file.last_line(&item.tokens))
    }

    /// Where the item first has this text.
    pub fn find_text(&self, id: ItemId, text: &str) -> Option<Location> {
        let line = self.with_item(id, |file, item| file.line_of(&item.tokens, text))?;
        Some(Location { line, ..self.location(id) })
    }

    /// The `impl` or trait whose members `scope` holds.
    pub fn owner(&self, scope: ScopeId) -> Option<ItemId> {
        match self.scope(scope).kind {
            ScopeKind::Members(owner) => Some(owner),
            _ => None,
        }
    }

    /// The `impl` or trait that `scope` lies in, through any blocks.
    pub fn enclosing_owner(&self, scope: ScopeId) -> Option<ItemId> {
        self.ancestors(scope).find_map(|scope| self.owner(scope))
    }

    /// An `impl` block, a trait or a function, with nothing between its braces.
    pub fn header<T: syn::parse::Parse + 'static>(&self, id: ItemId) -> Option<Rc<T>> {
        let parse = |file: &Arc<File>, item: &Item| {
            self.rewriter(id).is_none().then_some(())?;
            let header = file.text_of(&(item.tokens.start..item.body.as_ref()?.start));
            syn::parse_str(&format!("{header}}}")).ok().map(Rc::new)
        };
        self.remembered(id, Extent::Header, || self.with_item(id, parse))
    }

    /// `scope` and all that lie around it.
    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| {
            self.scope(scope).parent.as_ref().map(|it| it.scope)
        })
    }

    fn root_of(&self, scope: ScopeId) -> ScopeId {
        self.ancestors(scope).last().unwrap_or(scope)
    }

    fn module_of(&self, scope: ScopeId) -> ScopeId {
        let is_module = |&scope: &ScopeId| {
            matches!(self.scope(scope).kind, ScopeKind::Module(_) | ScopeKind::Unread)
        };
        self.ancestors(scope).find(is_module).unwrap_or(scope)
    }

    /// The path below the crate of an item that lies in no block and no `impl`.
    pub fn item_path(&self, id: ItemId) -> Option<String> {
        self.ancestors(id.scope).all(|scope| self.module_of(scope) == scope).then_some(())?;
        (!self.is_model(id.scope)).then_some(())?;
        Some(format!("{}::{}", self.module_path(id.scope)?, self.name(id)))
    }

    /// A path that names a type where `from` is.
    pub fn path_to(&self, id: ItemId, from: ScopeId) -> Option<String> {
        let name = self.name(id);
        let full = format!("{}::{name}", self.module_path(id.scope)?);
        if let Some(krate) = self.crate_name(id.scope) {
            return Some(format!("::{krate}{full}"));
        }
        let path = syn::parse_str(&name).ok()?;
        if self.resolve(from, &path, Namespace::Types).0 == Meaning::Item(id) {
            return Some(name);
        }
        let is_visible = self.way_to(id).all(|step| self.is_item_visible(step, from));
        (is_visible && self.item_path(id).is_some()).then(|| format!("crate{full}"))
    }

    /// The item, and the modules and `impl` around it.
    fn way_to(&self, id: ItemId) -> impl Iterator<Item = ItemId> {
        std::iter::successors(Some(id), |inner| self.scope(inner.scope).item)
    }

    /// What `module_path!()` gives in `scope`, less the crate's name.
    pub fn module_path(&self, scope: ScopeId) -> Option<String> {
        let mut path = String::new();
        for scope in self.ancestors(scope).map(|scope| self.scope(scope)) {
            match &scope.kind {
                ScopeKind::Module(name) if scope.parent.is_some() => {
                    path.insert_str(0, &format!("::{name}"));
                }
                ScopeKind::Unread => return None,
                _ => {}
            }
        }
        Some(path)
    }
}
