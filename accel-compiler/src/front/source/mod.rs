//! The user's crate, read lazily from disk: its modules, items and names.

mod attributes;
mod expand;
mod files;
mod imports;
mod index;
mod lex;
mod locate;
mod macro_rules;
mod models;
mod names;
mod outline;

pub use attributes::holds;
pub use files::source_files;
pub use macro_rules::Expansion;
pub use names::{Meaning, Namespace};
pub use outline::{ItemKind, Visibility};

use super::Invocation;
use crate::location::Location;
use imports::Import;
use index::Index;
use outline::{File, Item, Tokens};
use std::any::{Any, TypeId};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

/// Deeper nesting than this is a cycle of `#[path]`s or `include!`s.
const DEEPEST_MODULE: usize = 32;

type SyntaxKey = (ItemId, TypeId, Extent);

pub struct Crate<'a> {
    pub invocation: &'a Invocation,
    scopes: RefCell<Vec<Rc<Scope>>>,
    root: OnceCell<Option<ScopeId>>,
    /// The scope of each module and `impl` opened so far.
    opened: RefCell<HashMap<ItemId, Option<ScopeId>>>,
    /// The `cfg` predicates that a lookup relied on, and what we took them to be.
    conditions: RefCell<BTreeMap<String, bool>>,
    syntax: RefCell<HashMap<SyntaxKey, Rc<dyn Any>>>,
    /// The root of each model that has been named, with the user's name for its crate.
    models: RefCell<Vec<(ScopeId, &'static str, String)>>,
    usable_traits: RefCell<HashMap<ScopeId, Rc<[ItemId]>>>,
    /// By the root of a crate or model.
    indices: RefCell<HashMap<ScopeId, Rc<Index>>>,
    impls: RefCell<HashMap<index::Query, Vec<ItemId>>>,
    meanings: RefCell<HashMap<names::Lookup, (Meaning, usize)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ItemId {
    pub scope: ScopeId,
    position: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Extent {
    Whole,
    Header,
}

struct Scope {
    kind: ScopeKind,
    parent: Option<ScopeId>,
    /// Where the files of its `mod` items lie.
    directory: PathBuf,
    items: Vec<(Arc<File>, Arc<Item>)>,
    imports: OnceCell<Vec<Import>>,
}

#[derive(Clone, PartialEq, Eq)]
enum ScopeKind {
    Module(String),
    /// A module that could not be found. It may define anything.
    Unread,
    Block,
    /// The members of this `impl` or trait.
    Members(ItemId),
}

impl<'a> Crate<'a> {
    pub fn new(invocation: &'a Invocation) -> Self {
        Self {
            invocation,
            scopes: RefCell::default(),
            root: OnceCell::new(),
            opened: RefCell::default(),
            conditions: RefCell::default(),
            syntax: RefCell::default(),
            models: RefCell::default(),
            indices: RefCell::default(),
            impls: RefCell::default(),
            meanings: RefCell::default(),
            usable_traits: RefCell::default(),
        }
    }

    pub fn conditions(&self) -> Vec<(String, bool)> {
        let plain = |(predicate, &truth): (&String, _)| {
            (attributes::without_own_settings(predicate, self.invocation), truth)
        };
        self.conditions.borrow().iter().map(plain).collect()
    }

    fn scope(&self, id: ScopeId) -> Rc<Scope> {
        Rc::clone(&self.scopes.borrow()[id.0])
    }

    fn with_item<R>(&self, id: ItemId, read: impl FnOnce(&Arc<File>, &Item) -> R) -> R {
        let (file, item) = &self.scope(id.scope).items[id.position];
        read(file, item)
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
            if let Some(attribute) = attributes::rewriter(file, item) {
                return Err(format!("`#[{attribute}]` may rewrite `{}`", item.name));
            }
            if attributes::is_packed(file, item) {
                return Err(format!("`{}` is packed", item.name));
            }
            syn::parse_str(file.text_of(&item.tokens))
                .map_err(|_| format!("the source of `{}` cannot be read", item.name))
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
        self.with_item(id, |file, item| attributes::has(file, item, attribute, word))
    }

    /// What stands in the brackets of the item's attribute of this name.
    pub fn attribute(&self, id: ItemId, name: &str) -> Option<String> {
        self.with_item(id, |file, item| {
            let found = item
                .attributes
                .iter()
                .find(|tokens| file.token(tokens.start) == name && tokens.len() > 2)?;
            Some(file.text_of(&(found.start + 2..found.end - 1)).to_owned())
        })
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
            attributes::rewriter(file, item).is_none().then_some(())?;
            let header = file.text_of(&(item.tokens.start..item.body.as_ref()?.start));
            syn::parse_str(&format!("{header}}}")).ok().map(Rc::new)
        };
        self.remembered(id, Extent::Header, || self.with_item(id, parse))
    }

    /// The items of `scope` that pass `wanted` and are compiled in.
    fn find(&self, scope: ScopeId, wanted: impl Fn(&Item) -> bool) -> Vec<ItemId> {
        let items = &self.scope(scope).items;
        let ids = (0..items.len()).filter(|&position| wanted(&items[position].1));
        ids.map(|position| ItemId { scope, position }).filter(|&id| self.is_enabled(id)).collect()
    }

    fn is_enabled(&self, id: ItemId) -> bool {
        self.with_item(id, |file, item| {
            attributes::conditions(file, item).all(|predicate| {
                let mut conditions = self.conditions.borrow_mut();
                *conditions
                    .entry(predicate.to_owned())
                    .or_insert_with(|| attributes::holds(predicate, self.invocation))
            })
        })
    }

    fn add_scope(
        &self,
        kind: ScopeKind,
        parent: Option<ScopeId>,
        directory: PathBuf,
        contents: Option<(&Arc<File>, Tokens)>,
    ) -> ScopeId {
        let mut items = Vec::new();
        if let Some((file, tokens)) = contents {
            self.gather_items(parent, file, &tokens, 0, &mut items);
        }
        let mut scopes = self.scopes.borrow_mut();
        scopes.push(Rc::new(Scope { kind, parent, directory, items, imports: OnceCell::new() }));
        ScopeId(scopes.len() - 1)
    }

    /// A scope for the items that a block declares.
    pub fn block_scope(&self, parent: ScopeId, at: &Location, items: String) -> ScopeId {
        let text = "\n".repeat(at.line.saturating_sub(1) as usize) + &items.replace('\n', " ");
        match File::new(PathBuf::from(&*at.file), text).map(Arc::new) {
            Some(file) => {
                let contents = Some((&file, file.all()));
                self.add_scope(ScopeKind::Block, Some(parent), PathBuf::new(), contents)
            }
            None => self.unread_scope(),
        }
    }

    pub fn unread_scope(&self) -> ScopeId {
        self.add_scope(ScopeKind::Unread, None, PathBuf::new(), None)
    }

    /// The inside of a module, `impl` or trait.
    fn open(&self, id: ItemId) -> Option<ScopeId> {
        if let Some(&known) = self.opened.borrow().get(&id) {
            return known;
        }
        // Expanding its macros may look in `#[macro_use]` modules, itself among them.
        self.opened.borrow_mut().insert(id, None);
        let scope = self.with_item(id, |file, item| self.read_inside(id, file, item));
        self.opened.borrow_mut().insert(id, scope);
        scope
    }

    fn read_inside(&self, id: ItemId, file: &Arc<File>, item: &Item) -> Option<ScopeId> {
        let parent = id.scope;
        if item.kind != ItemKind::Module {
            let contents = Some((file, item.body.clone()?));
            return Some(self.add_scope(
                ScopeKind::Members(id),
                Some(parent),
                PathBuf::new(),
                contents,
            ));
        }
        if self.ancestors(parent).count() > DEEPEST_MODULE
            || attributes::rewriter(file, item).is_some()
        {
            return None;
        }
        let kind = ScopeKind::Module(item.name.clone());
        let outer = &self.scope(parent).directory;
        let explicit = attributes::path(file, item);
        if let Some(body) = &item.body {
            let directory = outer.join(explicit.as_ref().unwrap_or(&item.name));
            return Some(self.add_scope(kind, Some(parent), directory, Some((file, body.clone()))));
        }
        let (file, directory) = if let Some(path) = explicit {
            let is_nested = self.is_inline_in(parent, file);
            let path = if is_nested { outer } else { file.path.parent()? }.join(path);
            (read_file(&path)?, path.parent()?.to_owned())
        } else {
            let directory = outer.join(&item.name);
            let flat = read_file(&outer.join(format!("{}.rs", item.name)));
            (flat.or_else(|| read_file(&directory.join("mod.rs")))?, directory)
        };
        Some(self.add_scope(kind, Some(parent), directory, Some((&file, file.all()))))
    }

    /// Whether `scope` is a `mod name { .. }` written in `file`.
    fn is_inline_in(&self, scope: ScopeId, file: &Arc<File>) -> bool {
        self.scope(scope).parent.is_some_and(|parent| {
            self.scope(parent).items.iter().any(|(other, _)| Arc::ptr_eq(other, file))
        })
    }

    /// `scope` and all that lie around it.
    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scope(scope).parent)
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
        std::iter::successors(Some(id), |inner| {
            let opened = self.opened.borrow();
            opened.iter().find(|(_, scope)| **scope == Some(inner.scope)).map(|(&outer, _)| outer)
        })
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

/// Lexing is kept from one expansion to the next for as long as the text is the same.
fn read_file(path: &Path) -> Option<Arc<File>> {
    static FILES: Mutex<BTreeMap<PathBuf, Arc<File>>> = Mutex::new(BTreeMap::new());
    let text = std::fs::read_to_string(path).ok()?;
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    if files.get(path).is_none_or(|file| file.text != text) {
        files.insert(path.to_owned(), Arc::new(File::new(path.to_owned(), text)?));
    }
    files.get(path).cloned()
}
