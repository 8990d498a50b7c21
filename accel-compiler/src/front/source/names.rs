//! Name resolution: what a path means where it is written, or that we cannot know.

use super::contents::{Glob, Import, ScopeKind};
use super::ids::{ItemId, ScopeId};
use super::imports::Walk;
use super::meaning::{Meaning, Namespace, is_fixed};
use super::outline::{Item, Path};
use super::{Crate, Gap, ItemKind, Lookup, Site};
use crate::front::library::Edition;
use crate::front::standard;
use crate::ir::Scalar;
use std::collections::HashMap;

/// The state of one lookup.
pub struct Search {
    /// Whether to ask if what could not be read may hide the answer.
    is_wary: bool,
    /// Each import is followed once, which also ends cycles.
    followed: HashMap<(*const Import, Namespace), Lookup<Meaning>>,
}

impl Search {
    pub fn hopeful() -> Self {
        Self { is_wary: false, followed: HashMap::new() }
    }

    pub fn wary() -> Self {
        Self { is_wary: true, ..Self::hopeful() }
    }
}

impl Crate<'_> {
    /// The meaning of as much of `path` as names modules and items, and the number of segments
    /// used. The rest are members of a type.
    pub fn resolve(&self, scope: ScopeId, path: &syn::Path, space: Namespace) -> (Meaning, usize) {
        self.resolve_path(scope, path.into(), space)
    }

    pub(super) fn resolve_path(
        &self,
        scope: ScopeId,
        path: Path,
        space: Namespace,
    ) -> (Meaning, usize) {
        debug_assert!(!self.agenda.is_settling());
        self.meanings.get((scope, path, space), |(_, path, _)| {
            let follow = |mut search| {
                self.follow(&Site::somewhere_in(scope), path, space, &mut search).found()
            };
            // Being wary may mean reading other crates, so it waits until there is an answer to doubt.
            let found = match follow(Search::hopeful()) {
                found if self.is_model(scope) => found,
                _ if self.agenda.is_confused() => None,
                found @ (None | Some((Meaning::Foreign(_), _))) => found,
                found if space == Namespace::Derives => found,
                _ => follow(Search::wary()),
            };
            found.unwrap_or((Meaning::Unknown, path.names.len()))
        })
    }

    pub(super) fn follow(
        &self,
        site: &Site,
        path: &Path,
        space: Namespace,
        search: &mut Search,
    ) -> Lookup<(Meaning, usize)> {
        let (names, scope) = (&path.names, site.scope);
        let space_at = |used: usize| if used + 1 == names.len() { space } else { Namespace::Types };
        let Some(first) = names.first() else { return Lookup::Absent };
        let mut found = match &**first {
            "crate" => Lookup::Found(Meaning::Module(self.root_of(scope))),
            "self" | "super" => Lookup::Found(Meaning::Module(self.module_of(scope))),
            _ if !path.is_global => self.in_lexical_scope(site, first, space_at(0), search),
            _ if self.edition_of(scope) == Edition::Of2015 => self
                .in_scope(self.root_of(scope), first, space_at(0), search)
                .or_else(|| self.crate_named(scope, first)),
            _ => self.crate_named(scope, first),
        };
        for (used, name) in names.iter().enumerate().skip(usize::from(first != "super")) {
            let Lookup::Found(meaning) = found else { break };
            let below = |prefix: Vec<String>| [prefix, vec![name.clone()]].concat();
            found = match meaning {
                Meaning::Module(module) if name == "super" => match &self.scope(module).parent {
                    Some(parent) => Lookup::Found(Meaning::Module(self.module_of(parent.scope))),
                    None => Lookup::unknown("the function's module is not known"),
                },
                Meaning::Module(module) => {
                    // A model leaves much of its crate out.
                    let left_out =
                        || self.crate_name(module).map(|it| Meaning::Foreign(below(vec![it])));
                    self.in_scope(module, name, space_at(used), search)
                        .or_else(|| left_out().map_or(Lookup::Absent, Lookup::Found))
                }
                Meaning::Std(prefix) => Lookup::Found(self.in_std(below(prefix), space_at(used))),
                Meaning::Foreign(prefix) => Lookup::Found(Meaning::Foreign(below(prefix))),
                Meaning::Item(item) if let Some(variant) = self.variant(item, name) => {
                    Lookup::Found(variant)
                }
                _ => return Lookup::Found((meaning, used)),
            };
        }
        found.map(|meaning| (meaning, names.len()))
    }

    /// What the model of `std` has at this path, or else the path.
    fn in_std(&self, path: Vec<String>, space: Namespace) -> Meaning {
        let is_built_in = path.len() < 2 || standard::lookup(&path).is_some();
        let modelled = (!is_built_in).then(|| self.std_item(&path, space)).flatten();
        let modelled = modelled.filter(|&item| self.kind(item) != ItemKind::Module);
        modelled.map_or(Meaning::Std(path), Meaning::Item)
    }

    pub fn std_item(&self, path: &[impl AsRef<str>], space: Namespace) -> Option<ItemId> {
        let (name, modules) = path.split_last()?;
        let module = modules.iter().try_fold(self.std_root(), |scope, name| {
            self.open(self.declared(scope, name.as_ref(), Namespace::Types).pop()?).found()
        })?;
        self.declared(module, name.as_ref(), space).pop()
    }

    pub fn variant(&self, id: ItemId, name: &str) -> Option<Meaning> {
        (self.kind(id) == ItemKind::Enum).then_some(())?;
        let declared = self.parse::<syn::ItemEnum>(id).ok()?;
        declared
            .variants
            .iter()
            .position(|variant| {
                syn::ext::IdentExt::unraw(&variant.ident) == name
                    && self.may_be_compiled(&variant.attrs)
            })
            .map(|at| Meaning::Variant(id, at))
    }

    fn may_be_compiled(&self, attributes: &[syn::Attribute]) -> bool {
        attributes.iter().all(|attribute| match &attribute.meta {
            syn::Meta::List(list) if list.path.is_ident("cfg") => {
                super::holds(&list.tokens.to_string(), self.invocation)
            }
            _ => true,
        })
    }

    /// The blocks around `scope`, from the inside, and then its module.
    pub(super) fn lexical_scopes(&self, scope: ScopeId) -> Vec<ScopeId> {
        let module = self.module_of(scope);
        let blocks = self.ancestors(scope).take_while(|&it| it != module);
        blocks.filter(|&it| self.owner(it).is_none()).chain([module]).collect()
    }

    fn in_lexical_scope(
        &self,
        site: &Site,
        name: &str,
        space: Namespace,
        search: &mut Search,
    ) -> Lookup<Meaning> {
        let (scope, is_macro) =
            (site.scope, matches!(space, Namespace::Macros | Namespace::Derives));
        let mut found = match space {
            Namespace::Macros => self.textual_macro(site, name).map(Meaning::Item),
            _ => Lookup::Absent,
        };
        let mut is_unread = false;
        for scope in self.lexical_scopes(scope) {
            is_unread = self.scope(scope).kind == ScopeKind::Unread;
            found = found.or_else(|| match () {
                () if is_unread => Lookup::Absent,
                () if is_macro
                    && (standard::is_prelude_macro(name) || standard::is_derive(name)) =>
                {
                    self.named(scope, name, space, search).map(|(_, meaning)| meaning)
                }
                () => self.in_scope(scope, name, space, search),
            });
        }
        let modelled = |module| {
            Meaning::Item(self.std_item(&[module, name], space).expect("the model has it"))
        };
        found.or_else(|| match (name, space) {
            _ if is_macro => self.global_macro(scope, name, space),
            (_, Namespace::Types) if Scalar::from_name(name).is_some() => {
                Lookup::Found(Meaning::Std(vec![name.to_owned()]))
            }
            ("char", Namespace::Types) => Lookup::Found(modelled("character")),
            ("std" | "core" | "alloc", Namespace::Types) => self.crate_named(scope, name),
            _ if is_unread => Lookup::unknown("the function's module is not known"),
            ("str" | "String", Namespace::Types) => Lookup::Found(modelled("text")),
            ("u128" | "i128", Namespace::Types) => {
                Lookup::Found(Meaning::Std(vec![name.to_owned()]))
            }
            _ if let Some(names) = standard::prelude(name) => {
                let (site, path) =
                    (Site::somewhere_in(self.std_root()), Path { names, is_global: true });
                self.follow(&site, &path, space, search).map(|found| found.0)
            }
            (_, Namespace::Types) => self.crate_named(scope, name),
            _ => Lookup::Absent,
        })
    }

    /// A crate, by the name that every module has for it.
    fn crate_named(&self, scope: ScopeId, name: &str) -> Lookup<Meaning> {
        let declared = self.items_named(self.root_of(scope), name);
        match declared.into_iter().find(|&id| self.kind(id) == ItemKind::ExternCrate) {
            Some(item) => self.external_crate(scope, &self.extern_name(item)),
            None => self.external_crate(scope, name),
        }
    }

    /// The name that follows `extern crate`.
    pub(super) fn extern_name(&self, id: ItemId) -> String {
        self.with_item(id, |file, item| {
            let mut after_keyword = file.words(&item.tokens).skip_while(|&word| word != "extern");
            after_keyword.nth(2).unwrap_or_default().to_owned()
        })
    }

    /// Whether the items of a block may hide a variable of this name.
    pub fn may_hide(&self, block: ScopeId, name: &str) -> bool {
        !self.in_scope(block, name, Namespace::Values, &mut Search::wary()).is_absent()
    }

    /// What `scope` binds to `name`, itself or through globs.
    pub(super) fn in_scope(
        &self,
        scope: ScopeId,
        name: &str,
        space: Namespace,
        search: &mut Search,
    ) -> Lookup<Meaning> {
        let mut walk = Walk::from(scope);
        let (mut gaps, mut passed, mut others) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(step) = walk.next() {
            match self.named(step.scope, name, space, search) {
                // Had another glob bound the name otherwise, rustc would call it ambiguous.
                Lookup::Found((item, meaning)) if self.reaches(item, step) => {
                    return Lookup::Found(meaning);
                }
                Lookup::Found(_) => {}
                Lookup::Unknown(gap) => gaps.push(gap),
                Lookup::Absent => {
                    others.extend(walk.pass_through(self, step));
                    passed.push(step.scope);
                }
            }
        }
        for glob in others {
            match self.globbed(&glob, name, space, search) {
                Lookup::Found(meaning) => return Lookup::Found(meaning),
                other => gaps.extend(other.gap()),
            }
        }
        if search.is_wary && !self.is_model(scope) {
            gaps.extend(passed.into_iter().filter_map(|it| self.left_out_of_model(it, name)));
        }
        Lookup::unless(gaps.into_iter().reduce(Gap::and))
    }

    fn declared(&self, scope: ScopeId, name: &str, space: Namespace) -> Vec<ItemId> {
        let mut all = self.items_named(scope, name);
        all.retain(|&id| self.with_item(id, |_, item| is_in(item, space)));
        all
    }

    /// The item or import that binds `name` outright.
    pub(super) fn named(
        &self,
        id: ScopeId,
        name: &str,
        space: Namespace,
        search: &mut Search,
    ) -> Lookup<(ItemId, Meaning)> {
        let scope = self.scope(id);
        if scope.kind == ScopeKind::Unread {
            return Lookup::unknown("the function's module is not known");
        }
        for item in self.declared(id, name, space) {
            let found = match self.kind(item) {
                ItemKind::Module => self.open(item).map(Meaning::Module),
                ItemKind::ExternCrate => self.external_crate(id, &self.extern_name(item)),
                _ => Lookup::Found(Meaning::Item(item)),
            };
            if !found.is_absent() {
                return found.map(|meaning| (item, meaning));
            }
        }
        let imports = scope.imports.borrow().get(name).cloned().unwrap_or_default();
        let mut unsure = Lookup::Absent;
        for import in imports {
            match self.target(&import, space, search).map(|meaning| (import.item, meaning)) {
                // We do not know the namespace of these, so another import may be the one meant.
                found @ (Lookup::Found((_, Meaning::Foreign(_) | Meaning::Std(_)))
                | Lookup::Unknown(_)) => {
                    unsure = if unsure.is_absent() {
                        found
                    } else {
                        Lookup::unknown(format!("`{name}` is imported twice"))
                    };
                }
                Lookup::Absent => {}
                found => return found,
            }
        }
        unsure.or_else(|| match space {
            Namespace::Macros if scope.parent.is_none() => {
                let found = self.exported_macro(id, name);
                found.map_or(Lookup::Absent, |rules| Lookup::Found((rules, Meaning::Item(rules))))
            }
            _ if search.is_wary => Lookup::unless(self.unread_name(id, name)),
            _ => Lookup::Absent,
        })
    }

    pub(super) fn target(
        &self,
        import: &Import,
        space: Namespace,
        search: &mut Search,
    ) -> Lookup<Meaning> {
        let key = (import as *const Import, space);
        if import.is_type_only && space != Namespace::Types {
            return Lookup::Absent;
        }
        if self.rewriter(import.item).is_some() {
            return Lookup::unknown(format!(
                "an attribute may rewrite the import of `{}`",
                import.path.last()
            ));
        }
        if let Some(known) = search.followed.get(&key) {
            return known.clone();
        }
        search.followed.insert(key, Lookup::Absent);
        let (site, path) = (self.site(import.item), &import.path);
        let mut found = Lookup::Absent;
        if self.edition_of(site.scope) == Edition::Of2015 {
            found = self.follow(&site, &Path { is_global: true, ..path.clone() }, space, search);
        }
        let found = found.or_else(|| self.follow(&site, path, space, search)).and_then(
            |(meaning, used)| match used == path.names.len() {
                true => Lookup::Found(meaning),
                false => Lookup::unknown(format!("`{}` cannot be found", path.last())),
            },
        );
        search.followed.insert(key, found.clone());
        found
    }

    /// What a glob of something other than a module of ours supplies.
    fn globbed(
        &self,
        glob: &Glob,
        name: &str,
        space: Namespace,
        search: &Search,
    ) -> Lookup<Meaning> {
        let (source, is_macro) =
            (glob.source.borrow().clone(), matches!(space, Namespace::Macros | Namespace::Derives));
        let below = |prefix: &[String]| [prefix, &[name.to_owned()]].concat();
        let doubt = || {
            Lookup::unknown(format!(
                "`{}::*` may import a `{name}`",
                glob.import.path.names.join("::")
            ))
        };
        match source {
            Meaning::Std(_) | Meaning::Item(_) if is_macro => Lookup::Absent,
            Meaning::Std(prefix) => match self.in_std(below(&prefix), space) {
                Meaning::Std(path) if standard::lookup(&path).is_none() => {
                    let may_exist =
                        standard::module_has(&prefix, name).unwrap_or(!standard::is_built_in(name));
                    if may_exist && search.is_wary { doubt() } else { Lookup::Absent }
                }
                // `use std::f32::*` imports constants, and none of the type's methods.
                Meaning::Std(_) if standard::module_has(&prefix, name) == Some(false) => {
                    Lookup::Absent
                }
                meaning => Lookup::Found(meaning),
            },
            Meaning::Item(item) if self.rewriter(item).is_none() => {
                self.variant(item, name).map_or(Lookup::Absent, Lookup::Found)
            }
            Meaning::Foreign(prefix) if is_macro && !standard::is_prelude_macro(name) => {
                let path = below(&prefix);
                self.has_foreign_macro(&path)
                    .found()
                    .map_or(Lookup::Absent, |()| Lookup::Found(Meaning::Foreign(path)))
            }
            _ if !search.is_wary || is_fixed(name) => Lookup::Absent,
            Meaning::Foreign(prefix) if !self.may_export(&prefix, name) => Lookup::Absent,
            Meaning::Unknown if self.invocation.is_forecast => Lookup::Absent,
            _ => doubt(),
        }
    }
}

fn is_in(item: &Item, space: Namespace) -> bool {
    use ItemKind::{
        Alias, Const, Enum, ExternCrate, Function, Module, Static, Struct, Trait, Union,
    };
    match item.kind {
        Function | Const | Static => space == Namespace::Values,
        Struct => space == Namespace::Types || space == Namespace::Values && item.body.is_none(),
        Alias | Enum | Union | Trait | Module | ExternCrate => space == Namespace::Types,
        _ => false,
    }
}
