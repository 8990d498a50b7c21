//! Which macro a call means: the latest `macro_rules!` above it, or else one that a path leads to.
//!
//! rustc rejects a call whose macro is hidden by one from another macro's output, and a glob that
//! hides a macro of `std`. So what could not be expanded leaves no doubt here.

use super::contents::{Import, ScopeKind};
use super::ids::{ItemId, ScopeId};
use super::names::Search;
use super::outline::{Path, read_file};
use super::{Crate, Expansion, ItemKind, Lookup, Meaning, Namespace, Site, macro_rules};
use crate::front::library::Edition;
use crate::front::standard;

impl Crate<'_> {
    pub(super) fn macro_at(&self, site: &Site, path: &Path) -> Lookup<Meaning> {
        self.follow(site, path, Namespace::Macros, &mut Search::hopeful()).map(|found| found.0)
    }

    /// The name of the macro of `std` that a call surely means.
    pub fn std_macro(&self, site: &Site, path: &syn::Path) -> Option<String> {
        match self.macro_at(site, &path.into()).found()? {
            Meaning::Std(mut path) if !self.agenda.is_confused() => path.pop(),
            _ => None,
        }
    }

    /// Whether it surely means one of `log` or `tracing`, all of which are `macro_rules!`.
    pub fn is_logging_macro(&self, site: &Site, path: &syn::Path) -> bool {
        let Some(Meaning::Foreign(names)) = self.macro_at(site, &path.into()).found() else {
            return false;
        };
        let found = self.invocation.dependency(&names[0]).filter(|_| !self.agenda.is_confused());
        found.is_some_and(|it| it.library == "log" || it.library == "tracing")
    }

    /// Expands a call of one of the crate's macros, or of a model's.
    pub fn expand_macro(&self, site: &Site, call: &syn::Macro) -> Option<Expansion> {
        let Meaning::Item(rules) = self.macro_at(site, &(&call.path).into()).found()? else {
            return None;
        };
        (self.rewriter(rules).is_none() && !self.agenda.is_confused()).then_some(())?;
        self.with_item(rules, |file, item| {
            let text = file.text_of(item.body.as_ref()?);
            macro_rules::expand(text, &call.tokens.to_string(), self.edition_of(rules.scope))
        })
    }

    pub(super) fn edition_of(&self, scope: ScopeId) -> Edition {
        if self.is_model(scope) { Edition::Of2024 } else { self.invocation.edition }
    }

    /// The `macro_rules!` of this name in textual scope.
    pub(super) fn textual_macro(&self, site: &Site, name: &str) -> Lookup<ItemId> {
        let mut sites =
            std::iter::successors(Some(site.clone()), |it| self.scope(it.scope).parent.clone());
        let mut unplaced = None;
        let found = sites.find_map(|site| {
            let mut defined = self.macros_defined_in(site.scope, name);
            if site.order.is_empty() {
                unplaced = unplaced.or(defined.pop().map(|last| (last.1, defined.is_empty())));
                return None;
            }
            defined
                .into_iter()
                .filter(|(at, _)| at.order < site.order)
                .max_by_key(|it| it.0.order.clone())
        });
        match (found, unplaced) {
            (None, None) => Lookup::Absent,
            (Some((_, rules)), None) => Lookup::Found(rules),
            (None, Some((rules, true))) if !standard::is_prelude_macro(name) => {
                Lookup::Found(rules)
            }
            _ => Lookup::unknown(format!("there are several macros named `{name}`")),
        }
    }

    /// Each with the site in `scope` from which it holds.
    fn macros_defined_in(&self, scope: ScopeId, name: &str) -> Vec<(Site, ItemId)> {
        let own = self
            .items_named(scope, name)
            .into_iter()
            .filter(|&id| self.kind(id) == ItemKind::MacroRules);
        let mut all: Vec<_> = own.map(|rules| (self.site(rules), rules)).collect();
        let modules = self.scope(scope).modules.borrow().clone();
        for module in modules.into_iter().filter(|&module| self.has_macro_use(module)) {
            let inside = self.open(module).found().map(|inner| self.macros_defined_in(inner, name));
            let last = inside.into_iter().flatten().max_by_key(|it| it.0.order.clone());
            all.extend(last.map(|(_, rules)| (self.site(module), rules)));
        }
        all
    }

    fn has_macro_use(&self, module: ItemId) -> bool {
        let entry = self.entry(module);
        *entry.has_macro_use.get_or_init(|| {
            let in_file =
                entry.module_files().iter().find_map(|path| read_file(path)).is_some_and(|file| {
                    let (attributes, _) =
                        self.effective_attributes(&file, &file.inner_attributes(&file.all()));
                    attributes.iter().any(|tokens| file.token(tokens.start) == "macro_use")
                });
            in_file || entry.attributes_named("macro_use").next().is_some()
        })
    }

    /// The `#[macro_export]` macro of this name, which belongs to the root wherever it is written.
    pub(super) fn exported_macro(&self, root: ScopeId, name: &str) -> Option<ItemId> {
        let mut all =
            self.modules_below(root).into_iter().flat_map(|it| self.items_named(it, name));
        all.find(|&id| self.entry(id).attributes_named("macro_export").next().is_some())
    }

    /// What `#[macro_use] extern crate` or the prelude gives to every module.
    pub(super) fn global_macro(
        &self,
        scope: ScopeId,
        name: &str,
        space: Namespace,
    ) -> Lookup<Meaning> {
        let is_standard = match space {
            Namespace::Derives => standard::is_derive(name),
            _ => standard::is_prelude_macro(name),
        };
        let is_unread = self.scope(self.module_of(scope)).kind == ScopeKind::Unread;
        if is_unread && self.may_name_anywhere(name) {
            return Lookup::unknown(format!("the crate may have a `{name}!` of its own"));
        }
        let root = if is_unread { self.open_root() } else { Some(self.root_of(scope)) };
        let crates = root.map(|root| self.find(root, |item| item.kind == ItemKind::ExternCrate));
        for item in crates.into_iter().flatten().rev() {
            let entry = self.entry(item);
            let Some(attribute) = entry.attributes_named("macro_use").next() else { continue };
            let is_listed =
                attribute.len() == 1 || entry.file.words(attribute).any(|word| word == name);
            let path = vec![self.extern_name(item), name.to_owned()];
            if is_listed && !matches!(&*path[0], "std" | "core" | "alloc") {
                match self.has_foreign_macro(&path) {
                    Lookup::Absent => {}
                    Lookup::Unknown(_) if self.invocation.is_forecast && is_standard => {}
                    found => return found.map(|()| Meaning::Foreign(path)),
                }
            }
        }
        if is_standard {
            Lookup::Found(Meaning::Std(vec![name.to_owned()]))
        } else {
            Lookup::Absent
        }
    }

    /// Whether the crate defines or imports a macro of this name, for code whose module is unknown.
    fn may_name_anywhere(&self, name: &str) -> bool {
        self.open_root().is_none_or(|root| {
            self.modules_below(root).into_iter().any(|module| {
                let scope = self.scope(module);
                let is_ours = |import: &std::rc::Rc<Import>| {
                    import.path.last() != name
                        || !matches!(&*import.path.names[0], "std" | "core" | "alloc")
                };
                scope.imports.borrow().get(name).is_some_and(|all| all.iter().any(is_ours))
                    || scope.entries.borrow().iter().any(|entry| {
                        let found = entry.file.macros_with(name, &entry.item.tokens);
                        found.iter().any(|&at| entry.file.name(at + 1) == name)
                    })
            })
        })
    }
}
