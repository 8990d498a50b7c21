//! Lists the files that make up a crate.

use super::Crate;
use crate::front::Invocation;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The root, and each file that is compiled in through `mod` or `include!`, readable or not.
pub fn source_files(invocation: &Invocation) -> BTreeSet<PathBuf> {
    let (krate, mut files) = (Crate::new(invocation), BTreeSet::from_iter(invocation.root.clone()));
    for scope in krate.open_root().into_iter().flat_map(|root| krate.modules_below(root)) {
        let scope = krate.scope(scope);
        files.extend(scope.entries.borrow().iter().map(|entry| entry.file.path.clone()));
        let modules = scope.modules.borrow().clone();
        let compiled = modules.into_iter().filter(|&module| !krate.open(module).is_absent());
        files.extend(compiled.flat_map(|module| krate.entry(module).module_files()));
    }
    files.retain(|path| path.is_file());
    files
}
