//! Finds the annotated function in the crate's source, by position and equal tokens.

use super::outline::{File, Tokens};
use super::{Crate, ItemId, ItemKind, ScopeId, ScopeKind, read_file};
use quote::ToTokens;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use syn::ext::IdentExt;

struct Wanted {
    file: PathBuf,
    name: String,
    line: u32,
    body: File,
}

impl Crate<'_> {
    /// The scope that declares the function.
    pub fn locate(&self, file: &Path, name: &syn::Ident, body: &syn::Block) -> Option<ScopeId> {
        let wanted = Wanted {
            file: file.canonicalize().ok()?,
            name: name.unraw().to_string(),
            line: name.span().start().line as u32,
            body: File::new(PathBuf::new(), body.to_token_stream().to_string())?,
        };
        let root = self.open_root()?;
        // Most files lie where their module's name says, which spares reading the others.
        self.search_module(root, &wanted, true).or_else(|| self.search_module(root, &wanted, false))
    }

    pub(super) fn open_root(&self) -> Option<ScopeId> {
        *self.root.get_or_init(|| self.read_root())
    }

    fn read_root(&self) -> Option<ScopeId> {
        let root = read_file(self.invocation.root.as_ref()?)?;
        let directory = root.path.parent()?.to_owned();
        let contents = Some((&root, root.all()));
        Some(self.add_scope(ScopeKind::Module(String::new()), None, directory, contents))
    }

    fn search_module(&self, id: ScopeId, wanted: &Wanted, by_name: bool) -> Option<ScopeId> {
        let scope = self.scope(id);
        let mut last_file: Option<(&Arc<File>, bool)> = None;
        scope.items.iter().enumerate().find_map(|(position, (file, item))| {
            let is_wanted_file = match last_file {
                Some((last, answer)) if Arc::ptr_eq(last, file) => answer,
                _ => file.path.canonicalize().is_ok_and(|path| path == wanted.file),
            };
            last_file = Some((file, is_wanted_file));
            let item_id = ItemId { scope: id, position };
            if is_wanted_file && file.spans_line(&item.tokens, wanted.line) {
                return self.search_item(item_id, wanted);
            }
            let is_on_the_way = || {
                wanted
                    .file
                    .iter()
                    .any(|part| Path::new(part).file_stem() == Some(item.name.as_ref()))
            };
            (item.kind == ItemKind::Module && (!by_name || is_on_the_way())).then_some(())?;
            // Only the conditions on the way to the function matter.
            let before = self.conditions.borrow().clone();
            let module = self.is_enabled(item_id).then(|| self.open(item_id)).flatten();
            let found = module.and_then(|module| self.search_module(module, wanted, by_name));
            if found.is_none() {
                self.conditions.replace(before);
            }
            found
        })
    }

    fn search_item(&self, id: ItemId, wanted: &Wanted) -> Option<ScopeId> {
        self.with_item(id, |file, item| match item.kind {
            ItemKind::Module | ItemKind::Impl | ItemKind::Trait => {
                self.search_scope(self.open(id)?, wanted)
            }
            ItemKind::Function
                if item.name == wanted.name && is_same_body(file, item.body.as_ref()?, wanted) =>
            {
                Some(id.scope)
            }
            ItemKind::Function | ItemKind::Const => {
                self.search_blocks(id.scope, file, &item.tokens, wanted)
            }
            _ => None,
        })
    }

    fn search_scope(&self, id: ScopeId, wanted: &Wanted) -> Option<ScopeId> {
        self.scope(id).items.iter().enumerate().find_map(|(position, (file, item))| {
            file.spans_line(&item.tokens, wanted.line).then_some(())?;
            self.search_item(ItemId { scope: id, position }, wanted)
        })
    }

    /// Looks for a function declared inside another.
    fn search_blocks(
        &self,
        parent: ScopeId,
        file: &Arc<File>,
        tokens: &Tokens,
        wanted: &Wanted,
    ) -> Option<ScopeId> {
        let mut blocks =
            file.braces(tokens).into_iter().filter(|b| file.spans_line(b, wanted.line));
        blocks.find_map(|block| {
            let items = file.items(&block);
            let is_in_an_item = items.iter().any(|item| file.spans_line(&item.tokens, wanted.line));
            let contents = Some((file, block.clone()));
            let scope = self.add_scope(ScopeKind::Block, Some(parent), PathBuf::new(), contents);
            if is_in_an_item {
                self.search_scope(scope, wanted)
            } else {
                self.search_blocks(scope, file, &block, wanted)
            }
        })
    }
}

/// Doc comments reach a macro as `doc` attributes, and are not in the lexed file.
fn is_same_body(file: &File, body: &Tokens, wanted: &Wanted) -> bool {
    let is_code = |word: &&str| *word != "doc";
    file.words(body).filter(is_code).eq(wanted.body.words(&wanted.body.all()).filter(is_code))
}
