//! What a scope holds: its items, its imports, and the work still to do on them.

use super::cfg;
use super::ids::{ItemId, Site};
use super::lookup::Unread;
use super::meaning::Meaning;
use super::outline::{self, File, Item, Tokens};
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

#[derive(Default)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: Option<Site>,
    /// The item whose inside it is.
    pub item: Option<ItemId>,
    /// A block's text, statements and all.
    pub block: Option<(Arc<File>, Tokens)>,
    pub entries: RefCell<Vec<Rc<Entry>>>,
    pub(super) by_name: RefCell<HashMap<String, Vec<usize>>>,
    pub imports: RefCell<BTreeMap<String, Vec<Rc<Import>>>>,
    pub globs: RefCell<Vec<Rc<Glob>>>,
    pub modules: RefCell<Vec<ItemId>>,
    /// Macro calls that could not be expanded, and items whose `cfg` is unknown.
    pub left_out: RefCell<Vec<ItemId>>,
    pub unread: OnceCell<Vec<Rc<Unread>>>,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub enum ScopeKind {
    Module(String),
    /// A module that could not be found. It may define anything.
    #[default]
    Unread,
    Block,
    /// The members of this `impl` or trait.
    Members(ItemId),
}

pub struct Entry {
    pub file: Arc<File>,
    pub item: Arc<Item>,
    /// With each `cfg_attr` applied.
    pub attributes: Vec<Tokens>,
    pub order: Rc<[usize]>,
    pub folder: Rc<Folder>,
    /// False under a `cfg` that we cannot judge. No search finds such an item.
    pub is_certain: bool,
    pub has_macro_use: OnceCell<bool>,
}

/// Where the files of `mod` items lie.
#[derive(Default)]
pub struct Folder {
    pub modules: PathBuf,
    /// What a `#[path]` starts from.
    pub paths: PathBuf,
}

impl Folder {
    pub fn beside(file: &File) -> Rc<Self> {
        let folder = file.path.parent().unwrap_or(Path::new(""));
        Rc::new(Self { modules: folder.to_owned(), paths: folder.to_owned() })
    }
}

impl Entry {
    pub fn attributes_named(&self, name: &str) -> impl Iterator<Item = &Tokens> {
        self.attributes.iter().filter(move |tokens| self.file.token(tokens.start) == name)
    }

    pub(super) fn explicit_path(&self) -> Option<String> {
        cfg::string(self.file.token(self.attributes_named("path").next()?.start + 2))
    }

    /// Where the text of `mod name;` may be.
    pub fn module_files(&self) -> Vec<PathBuf> {
        let name = &self.item.name;
        match self.explicit_path() {
            _ if self.item.body.is_some() => Vec::new(),
            Some(path) => vec![self.folder.paths.join(path)],
            None => [format!("{name}.rs"), format!("{name}/mod.rs")]
                .map(|file| self.folder.modules.join(file))
                .into(),
        }
    }
}

pub struct Import {
    pub item: ItemId,
    pub path: outline::Path,
    /// `module::{self}` imports no function or macro of that name.
    pub is_type_only: bool,
}

pub struct Glob {
    pub import: Import,
    /// Unknown until it is resolved.
    pub source: RefCell<Meaning>,
}

#[derive(Default)]
pub struct Agenda {
    pub(super) globs: RefCell<Vec<Rc<Glob>>>,
    pub(super) calls: RefCell<Vec<ItemId>>,
    pub(super) is_settling: Cell<bool>,
    pub(super) expanded_bytes: Cell<usize>,
    /// Set if an expansion changed the meaning of a macro that had been expanded already.
    pub(super) is_confused: Cell<bool>,
}

impl Agenda {
    pub fn add_glob(&self, glob: Rc<Glob>) {
        self.globs.borrow_mut().push(glob);
    }

    pub fn add_call(&self, call: ItemId) {
        self.calls.borrow_mut().push(call);
    }

    /// Whether scopes may still gain items, so that no answer should be remembered.
    pub fn is_settling(&self) -> bool {
        self.is_settling.get()
    }

    pub fn is_confused(&self) -> bool {
        self.is_confused.get()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.globs.borrow().is_empty() && self.calls.borrow().is_empty()
    }
}
