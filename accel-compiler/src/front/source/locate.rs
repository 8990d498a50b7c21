//! Finds the annotated function in the crate's source, by position and equal tokens.

use super::ids::{ItemId, ScopeId};
use super::outline::{File, Tokens, read_file};
use super::{Crate, ItemKind, Site};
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
    pub fn locate(&self, file: &Path, name: &syn::Ident, body: &syn::Block) -> Option<Site> {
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
        let read = || Some(self.add_root(&read_file(self.invocation.root.as_ref()?)?));
        let root = *self.root.get_or_init(read);
        self.settle();
        root
    }

    fn search_module(&self, scope: ScopeId, wanted: &Wanted, by_name: bool) -> Option<Site> {
        let mut last_file: Option<(Arc<File>, bool)> = None;
        self.find(scope, |_| true).into_iter().find_map(|id| {
            let entry = self.entry(id);
            let (file, item) = (&entry.file, &entry.item);
            let is_wanted_file = match &last_file {
                Some((last, answer)) if last.path == file.path => *answer,
                _ => file.path.canonicalize().is_ok_and(|path| path == wanted.file),
            };
            last_file = Some((Arc::clone(file), is_wanted_file));
            if is_wanted_file && file.spans_line(&item.tokens, wanted.line) {
                return self.search_item(id, wanted);
            }
            let is_on_the_way = || {
                wanted
                    .file
                    .iter()
                    .any(|part| Path::new(part).file_stem() == Some(item.name.as_ref()))
            };
            (item.kind == ItemKind::Module && (!by_name || is_on_the_way())).then_some(())?;
            self.search_module(self.open(id).found()?, wanted, by_name)
        })
    }

    fn search_item(&self, id: ItemId, wanted: &Wanted) -> Option<Site> {
        self.with_item(id, |file, item| match item.kind {
            ItemKind::Module | ItemKind::Impl | ItemKind::Trait => {
                self.search_scope(self.open(id).found()?, wanted)
            }
            ItemKind::Function
                if item.name == wanted.name && is_same_body(file, item.body.as_ref()?, wanted) =>
            {
                Some(self.site(id))
            }
            ItemKind::Function | ItemKind::Const => {
                self.search_blocks(&self.site(id), file, &item.tokens, wanted)
            }
            _ => None,
        })
    }

    fn search_scope(&self, scope: ScopeId, wanted: &Wanted) -> Option<Site> {
        self.find(scope, |_| true).into_iter().find_map(|id| {
            self.with_item(id, |file, item| file.spans_line(&item.tokens, wanted.line))
                .then_some(())?;
            self.search_item(id, wanted)
        })
    }

    /// Looks for a function declared inside another.
    fn search_blocks(
        &self,
        parent: &Site,
        file: &Arc<File>,
        tokens: &Tokens,
        wanted: &Wanted,
    ) -> Option<Site> {
        let mut blocks =
            file.braces(tokens).into_iter().filter(|b| file.spans_line(b, wanted.line));
        blocks.find_map(|block| {
            let scope = self.block_in(parent, file, &block);
            let items = file.items(&block);
            if items.iter().any(|item| file.spans_line(&item.tokens, wanted.line)) {
                return self.search_scope(scope, wanted);
            }
            file.braces(&block).into_iter().find_map(|inner| {
                let site = Site::at(scope, file.offset(inner.start - 1));
                self.search_blocks(&site, file, &(inner.start - 1..inner.end + 1), wanted)
            })
        })
    }
}

/// Doc comments reach a macro as `doc` attributes, and are not in the lexed file.
fn is_same_body(file: &File, body: &Tokens, wanted: &Wanted) -> bool {
    let is_code = |word: &&str| *word != "doc";
    file.words(body).filter(is_code).eq(wanted.body.words(&wanted.body.all()).filter(is_code))
}
