//! Lists the files that make up a crate.

use super::{Crate, ItemId, ItemKind, ScopeId, attributes};
use crate::front::Invocation;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The root, and each file that is compiled in through `mod` or `include!`, readable or not.
pub fn source_files(invocation: &Invocation) -> BTreeSet<PathBuf> {
    let (krate, mut files) = (Crate::new(invocation), BTreeSet::from_iter(invocation.root.clone()));
    if let Some(root) = krate.open_root() {
        krate.list_files(root, &mut files);
    }
    files.retain(|path| path.is_file());
    files
}

impl Crate<'_> {
    fn list_files(&self, scope: ScopeId, files: &mut BTreeSet<PathBuf>) {
        files.extend(self.scope(scope).items.iter().map(|(file, _)| file.path.clone()));
        for module in self.find(scope, |item| item.kind == ItemKind::Module) {
            files.extend(self.files_of(module));
            self.open(module).into_iter().for_each(|inner| self.list_files(inner, files));
        }
    }

    /// Where the text of `mod name;` may be.
    fn files_of(&self, module: ItemId) -> Vec<PathBuf> {
        self.with_item(module, |file, item| {
            let directory = &self.scope(module.scope).directory;
            match attributes::path(file, item) {
                _ if item.body.is_some() => Vec::new(),
                Some(path) if self.is_inline_in(module.scope, file) => vec![directory.join(path)],
                Some(path) => vec![file.path.with_file_name(path)],
                None => {
                    let folder = directory.join(&item.name);
                    vec![folder.with_extension("rs"), folder.join("mod.rs")]
                }
            }
        })
    }
}
