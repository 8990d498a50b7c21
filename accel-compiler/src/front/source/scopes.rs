//! Modules, blocks and the insides of `impl`s, with the items of theirs that are compiled.

use super::contents::{Entry, Folder, Scope, ScopeKind};
use super::ids::{ItemId, ScopeId, Site};
use super::outline::{File, Item, Tokens, read_file};
use super::{Crate, ItemKind, Lookup, Truth};
use crate::location::Location;
use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

/// Deeper nesting than this is a cycle of `#[path]`s.
const DEEPEST_MODULE: usize = 64;

impl Crate<'_> {
    pub fn site(&self, id: ItemId) -> Site {
        Site { scope: id.scope, order: Rc::clone(&self.entry(id).order) }
    }

    fn add_scope(&self, scope: Scope) -> ScopeId {
        let mut scopes = self.scopes.borrow_mut();
        scopes.push(Rc::new(scope));
        ScopeId(scopes.len() - 1)
    }

    pub fn unread_scope(&self) -> ScopeId {
        self.add_scope(Scope::default())
    }

    /// The root of a crate or model. Its macros are expanded by the next `settle`.
    pub(super) fn add_root(&self, file: &Arc<File>) -> ScopeId {
        let root =
            self.add_scope(Scope { kind: ScopeKind::Module(String::new()), ..Scope::default() });
        self.add_items(&Site::somewhere_in(root), file, &file.all(), &Folder::beside(file));
        root
    }

    /// Adds items that stand in a scope, or in place of a macro call there.
    pub(super) fn add_items(
        &self,
        at: &Site,
        file: &Arc<File>,
        tokens: &Tokens,
        folder: &Rc<Folder>,
    ) {
        let scope = self.scope(at.scope);
        for item in &*file.items(tokens) {
            let (attributes, truth) = self.effective_attributes(file, &item.attributes);
            if truth == Truth::False {
                continue;
            }
            if let (ItemKind::ExternBlock, Some(body), Truth::True) = (item.kind, &item.body, truth)
            {
                self.add_items(at, file, body, folder);
                continue;
            }
            let id = ItemId { scope: at.scope, position: scope.entries.borrow().len() };
            scope.entries.borrow_mut().push(Rc::new(Entry {
                file: Arc::clone(file),
                item: Arc::clone(item),
                attributes,
                order: at.order.iter().copied().chain([file.offset(item.tokens.start)]).collect(),
                folder: Rc::clone(folder),
                is_certain: truth == Truth::True,
                has_macro_use: OnceCell::new(),
            }));
            match item.kind {
                _ if truth == Truth::Unknown => scope.left_out.borrow_mut().push(id),
                ItemKind::Use => self.add_imports(id),
                ItemKind::MacroCall => self.agenda.add_call(id),
                ItemKind::Impl => {}
                kind => {
                    scope.modules.borrow_mut().extend((kind == ItemKind::Module).then_some(id));
                    let mut by_name = scope.by_name.borrow_mut();
                    by_name.entry(item.name.clone()).or_default().push(id.position);
                }
            }
        }
    }

    /// The items of `scope` that pass `wanted`.
    pub(super) fn find(&self, scope: ScopeId, wanted: impl Fn(&Item) -> bool) -> Vec<ItemId> {
        let inside = self.scope(scope);
        let entries = inside.entries.borrow();
        let found = entries.iter().enumerate().filter(|(_, it)| it.is_certain && wanted(&it.item));
        found.map(|(position, _)| ItemId { scope, position }).collect()
    }

    pub(super) fn items_named(&self, scope: ScopeId, name: &str) -> Vec<ItemId> {
        let inside = self.scope(scope);
        let by_name = inside.by_name.borrow();
        by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&position| ItemId { scope, position })
            .collect()
    }

    /// The scope of a block with this text, all of which counts as being on one line.
    pub fn block_scope(&self, parent: &Site, at: &Location, text: &str) -> ScopeId {
        let text = "\n".repeat(at.line.saturating_sub(1) as usize) + &text.replace('\n', " ");
        match File::new(PathBuf::from(&*at.file), text).map(Arc::new) {
            Some(file) => self.block_in(parent, &file, &file.all()),
            None => self.unread_scope(),
        }
    }

    /// The site of what starts at this offset of the text that `block_scope` was given.
    pub fn site_in_block(&self, block: ScopeId, offset: usize) -> Site {
        let start = self.scope(block).block.as_ref().map_or(0, |(file, _)| file.offset(0));
        Site::at(block, start + offset)
    }

    pub(super) fn block_in(&self, parent: &Site, file: &Arc<File>, tokens: &Tokens) -> ScopeId {
        let block = self.blocks.get((parent.scope, Arc::as_ptr(file), tokens.start), |_| {
            let block = self.add_scope(Scope {
                kind: ScopeKind::Block,
                parent: Some(parent.clone()),
                block: Some((Arc::clone(file), tokens.clone())),
                ..Scope::default()
            });
            self.add_items(&Site::somewhere_in(block), file, tokens, &Folder::beside(file));
            block
        });
        self.settle();
        block
    }

    /// The inside of a module, `impl` or trait. It is absent if `#![cfg]` turns its file off.
    pub(super) fn open(&self, id: ItemId) -> Lookup<ScopeId> {
        let scope = self.opened.get(id, |_| self.read_inside(id));
        self.settle();
        scope
    }

    fn read_inside(&self, id: ItemId) -> Lookup<ScopeId> {
        let entry = self.entry(id);
        let (name, is_module) = (&entry.item.name, entry.item.kind == ItemKind::Module);
        let unreadable = || Lookup::unknown(format!("the inside of `{name}` cannot be read"));
        if is_module
            && (self.ancestors(id.scope).count() > DEEPEST_MODULE || self.rewriter(id).is_some())
        {
            return unreadable();
        }
        let (file, tokens, folder) = if let Some(body) = &entry.item.body {
            let inner = match entry.explicit_path() {
                Some(path) => entry.folder.paths.join(path),
                None => entry.folder.modules.join(name),
            };
            (
                Arc::clone(&entry.file),
                body.clone(),
                Folder { modules: inner.clone(), paths: inner }.into(),
            )
        } else {
            let Some(file) = entry.module_files().iter().find_map(|path| read_file(path)) else {
                return unreadable();
            };
            match self.effective_attributes(&file, &file.inner_attributes(&file.all())).1 {
                Truth::False => return Lookup::Absent,
                Truth::Unknown => return unreadable(),
                Truth::True => {}
            }
            let mut folder = Folder::beside(&file);
            if entry.explicit_path().is_none() {
                let (modules, paths) = (entry.folder.modules.join(name), folder.paths.clone());
                folder = Folder { modules, paths }.into();
            }
            (Arc::clone(&file), file.all(), folder)
        };
        let scope = self.add_scope(Scope {
            kind: if is_module { ScopeKind::Module(name.clone()) } else { ScopeKind::Members(id) },
            parent: Some(self.site(id)),
            item: Some(id),
            ..Scope::default()
        });
        self.add_items(&Site::somewhere_in(scope), &file, &tokens, &folder);
        Lookup::Found(scope)
    }

    /// `root` and the modules below it that can be read.
    pub(super) fn modules_below(&self, root: ScopeId) -> Vec<ScopeId> {
        let (mut all, mut known) = (vec![root], 0);
        while let Some(&scope) = all.get(known) {
            let modules = self.scope(scope).modules.borrow().clone();
            all.extend(modules.into_iter().filter_map(|module| self.open(module).found()));
            known += 1;
        }
        all
    }
}
