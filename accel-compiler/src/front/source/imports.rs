//! `use` declarations, flattened to one name or glob each, and the modules that globs lead to.

use super::contents::{Glob, Import};
use super::ids::{ItemId, ScopeId};
use super::outline::Path;
use super::{Crate, ItemKind, Meaning, Visibility};
use std::collections::HashSet;
use std::rc::Rc;

/// A scope on a chain of globs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Step {
    pub scope: ScopeId,
    /// The innermost scope around all the importers, each of which must be able to see an item.
    importers: Option<ScopeId>,
}

/// Visits each scope that a chain of globs leads to. Cycles cost nothing more.
pub struct Walk {
    pending: Vec<Step>,
    seen: HashSet<Step>,
}

impl Walk {
    pub fn from(scope: ScopeId) -> Self {
        Self { pending: vec![Step { scope, importers: None }], seen: HashSet::new() }
    }

    pub fn next(&mut self) -> Option<Step> {
        self.pending.pop()
    }

    /// Goes on through the globs of `step`, and gives those that lead to no module of ours.
    pub fn pass_through(&mut self, krate: &Crate, step: Step) -> Vec<Rc<Glob>> {
        let (scope, mut others) = (krate.scope(step.scope), Vec::new());
        let globs = scope.globs.borrow();
        if globs.is_empty() {
            return others;
        }
        let importers = step.importers.and_then(|it| krate.common_ancestor(it, step.scope));
        let importers = importers.or(Some(step.scope));
        for glob in globs.iter().filter(|glob| krate.reaches(glob.import.item, step)) {
            if let Meaning::Module(scope) = *glob.source.borrow() {
                let next = Step { scope, importers };
                self.pending.extend(self.seen.insert(next).then_some(next));
            } else {
                others.push(Rc::clone(glob));
            }
        }
        others
    }
}

impl Crate<'_> {
    pub(super) fn add_imports(&self, item: ItemId) {
        let (entry, scope) = (self.entry(item), self.scope(item.scope));
        let (file, tokens) = (&entry.file, &entry.item.tokens);
        let Some(keyword) = tokens.clone().find(|&at| file.token(at) == "use") else { return };
        let mut pending = vec![(Path::default(), keyword + 1)];
        while let Some((mut path, start)) = pending.pop() {
            let (more, mut end) = file.path(start);
            path.is_global |= more.is_global;
            path.names.extend(more.names);
            end += 2 * usize::from(file.is_separator(end));
            if let Some(list) = file.group(end) {
                pending.extend(file.split(&list).iter().map(|part| (path.clone(), part.start)));
            } else if file.token(end) == "*" {
                let import = Import { item, path, is_type_only: true };
                let glob = Rc::new(Glob { import, source: Meaning::Unknown.into() });
                scope.globs.borrow_mut().push(Rc::clone(&glob));
                self.agenda.add_glob(glob);
            } else {
                let is_type_only =
                    path.names.len() > 1 && path.names.pop_if(|it| it == "self").is_some();
                let name = if file.token(end) == "as" { file.name(end + 1) } else { path.last() };
                let mut imports = scope.imports.borrow_mut();
                imports
                    .entry(name.to_owned())
                    .or_default()
                    .push(Import { item, path, is_type_only }.into());
            }
        }
    }

    /// Whether a `use` in `scope` or in a block or module around it has this name.
    pub(super) fn is_imported(&self, scope: ScopeId, name: &str) -> bool {
        self.lexical_scopes(scope)
            .iter()
            .any(|&it| self.scope(it).imports.borrow().contains_key(name))
    }

    /// Whether the globs on the way to `step` pass on an item there.
    pub(super) fn reaches(&self, item: ItemId, step: Step) -> bool {
        // Only an exported macro is found as an item.
        step.importers.is_none_or(|from| self.is_item_visible(item, from))
            || self.kind(item) == ItemKind::MacroRules
    }

    fn common_ancestor(&self, a: ScopeId, b: ScopeId) -> Option<ScopeId> {
        self.ancestors(a).find(|&outer| self.ancestors(b).any(|other| other == outer))
    }

    pub fn is_item_visible(&self, id: ItemId, from: ScopeId) -> bool {
        self.is_visible(self.with_item(id, |_, item| item.visibility), id.scope, from)
    }

    pub fn is_visible(&self, visibility: Visibility, home: ScopeId, from: ScopeId) -> bool {
        let reach = match visibility {
            Visibility::CRATE => return true,
            Visibility::PRIVATE => Some(self.module_of(home)),
            _ => {
                let modules: Vec<_> =
                    self.ancestors(home).filter(|&it| self.module_of(it) == it).collect();
                match visibility {
                    Visibility::Above(levels) => modules.get(levels).copied(),
                    Visibility::Below(levels) => modules.iter().rev().nth(levels).copied(),
                }
            }
        };
        self.ancestors(from).any(|scope| Some(scope) == reach)
    }
}
