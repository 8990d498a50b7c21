//! The traits whose methods a scope can call, and the members of traits and `impl`s.

use super::contents::ScopeKind;
use super::foreign::ForeignMethod;
use super::ids::{ItemId, ScopeId};
use super::imports::{Step, Walk};
use super::lookup::Unread;
use super::names::Search;
use super::summaries::{Usable, UsableTrait};
use super::{Crate, Gap, ItemKind, Lookup, Meaning, Namespace, Truth};
use crate::front::standard;
use crate::front::standard::Receiver;
use std::rc::Rc;

impl Crate<'_> {
    fn usable(&self, scope: ScopeId) -> Rc<Usable> {
        self.usable_traits.get(scope, |_| {
            let mut usable = Usable::default();
            for owner in self.ancestors(scope).filter_map(|scope| self.owner(scope)) {
                self.add_trait_of(owner, &mut usable);
            }
            for level in self.lexical_scopes(scope).into_iter().filter(|&it| !self.is_model(it)) {
                let mut walk = Walk::from(level);
                while let Some(step) = walk.next() {
                    if self.scope(step.scope).kind == ScopeKind::Unread {
                        self.add_all_traits(&mut usable);
                    } else if self.is_model(step.scope) {
                        usable.modelled.push(Meaning::Module(step.scope));
                    } else {
                        self.add_traits(level, step, &mut walk, &mut usable);
                    }
                }
            }
            let modelled = usable.own.extract_if(.., |found| self.is_model(found.definition.scope));
            usable.modelled.extend(modelled.map(|found| Meaning::Item(found.definition)));
            usable.into()
        })
    }

    /// A trait is usable within itself and its `impl`s.
    fn add_trait_of(&self, owner: ItemId, usable: &mut Usable) {
        let meaning = match self.kind(owner) {
            ItemKind::Trait => Meaning::Item(owner),
            _ if self.is_model(owner.scope) => return,
            _ => {
                match self.header::<syn::ItemImpl>(owner).as_ref().and_then(|it| it.trait_.as_ref())
                {
                    Some((path, _)) => self.resolve(owner.scope, path, Namespace::Types).0,
                    None => return,
                }
            }
        };
        match meaning {
            Meaning::Item(definition) => {
                usable.own.push(UsableTrait { definition, is_sure: true });
                usable
                    .standard
                    .extend(self.is_std(definition.scope).then(|| vec![self.name(definition)]));
            }
            Meaning::Std(path) => usable.standard.push(path),
            Meaning::Foreign(path) => usable.foreign.push((path, false)),
            _ => usable.gaps.push(Gap::new("the trait of the `impl` cannot be read")),
        }
    }

    /// Whether a model's trait, which has this method, is usable in `scope`.
    pub fn imports_trait(&self, scope: ScopeId, definition: ItemId, method: &str) -> Truth {
        let (usable, name) = (self.usable(scope), self.name(definition));
        let is_imported = self.is_model(scope)
            || usable.modelled.contains(&Meaning::Item(definition))
            || self.is_std(definition.scope)
                && self.std_traits_with(scope, method).iter().any(|it| it.0 == name);
        let is_of_its_crate = |found: &Meaning| matches!(found, Meaning::Module(it) if self.root_of(*it) == self.root_of(definition.scope));
        let may_be_imported = usable.modelled.iter().any(is_of_its_crate)
            || self.module_path(scope).is_none()
            || usable.scopes.iter().flat_map(|&it| self.unread_in(it)).any(|it| {
                !it.is_derive() && self.may_write(&it, &[&name]) && self.may_write(&it, &["use"])
            });
        if is_imported || !may_be_imported { is_imported.into() } else { Truth::Unknown }
    }

    /// For a function whose module is not known.
    fn add_all_traits(&self, usable: &mut Usable) {
        let Some(root) = self.open_root() else {
            return usable.gaps.push(Gap::new("the crate's source cannot be found"));
        };
        for module in self.modules_below(root) {
            let mut walk = Walk::from(module);
            walk.next()
                .into_iter()
                .for_each(|step| self.add_traits(module, step, &mut walk, usable));
        }
        usable.own.iter_mut().for_each(|found| found.is_sure = false);
    }

    fn add_traits(&self, level: ScopeId, step: Step, walk: &mut Walk, usable: &mut Usable) {
        usable.scopes.push(step.scope);
        let declared = self.find(step.scope, |item| item.kind == ItemKind::Trait).into_iter();
        let declared = declared.filter(|&item| self.reaches(item, step));
        let mut named: Vec<_> =
            declared.map(|item| (self.name(item), Lookup::Found(Meaning::Item(item)))).collect();
        let imports = self.scope(step.scope).imports.borrow().clone();
        for (name, import) in
            imports.iter().flat_map(|(name, all)| all.iter().map(move |it| (name, it)))
        {
            if self.reaches(import.item, step) {
                let target = |mut search| self.target(import, Namespace::Types, &mut search);
                let may_be_trait = import.path.last().starts_with(char::is_uppercase);
                let found = match target(Search::hopeful()) {
                    Lookup::Absent if may_be_trait => target(Search::wary()),
                    Lookup::Found(Meaning::Foreign(_)) | Lookup::Unknown(_) if !may_be_trait => {
                        continue;
                    }
                    found => found,
                };
                named.push((name.clone(), found));
            }
        }
        for (name, found) in named {
            match found {
                Lookup::Found(Meaning::Item(definition))
                    if self.kind(definition) == ItemKind::Trait =>
                {
                    // An item of the same name hides it, and another glob's may.
                    let is_own = step.scope == level || name == "_";
                    let search = &mut Search::hopeful();
                    if is_own || self.named(level, &name, Namespace::Types, search).is_absent() {
                        let is_sure = is_own
                            || self.in_scope(level, &name, Namespace::Types, search)
                                == Lookup::Found(Meaning::Item(definition));
                        let found = UsableTrait { definition, is_sure };
                        usable.own.retain(|other| other.definition != definition || other.is_sure);
                        usable.own.extend(
                            usable
                                .own
                                .iter()
                                .all(|it| it.definition != definition)
                                .then_some(found),
                        );
                    }
                    usable
                        .standard
                        .extend(self.is_std(definition.scope).then(|| vec![self.name(definition)]));
                }
                Lookup::Found(Meaning::Std(path)) => usable.standard.push(path),
                Lookup::Found(Meaning::Foreign(path)) => usable.foreign.push((path, false)),
                other => usable.gaps.extend(other.gap()),
            }
        }
        for glob in walk.pass_through(self, step) {
            match glob.source.borrow().clone() {
                Meaning::Std(path) => usable.standard.push(path),
                Meaning::Foreign(path) => usable.foreign.push((path, true)),
                Meaning::Unknown if !self.invocation.is_forecast => {
                    let gap =
                        self.target(&glob.import, Namespace::Types, &mut Search::wary()).gap();
                    let path = glob.import.path.names.join("::");
                    usable
                        .gaps
                        .push(gap.unwrap_or(Gap::new(format!("`{path}::*` cannot be followed"))));
                }
                _ => {}
            }
        }
    }

    /// The crate's traits that are usable in `scope` and have a member of this name.
    pub fn traits_with(&self, scope: ScopeId, member: &str) -> Vec<UsableTrait> {
        let usable = self.usable(scope);
        usable
            .own
            .iter()
            .copied()
            .filter(|it| !self.member(it.definition, member).is_absent())
            .collect()
    }

    /// The traits of the models that have a member of this name.
    pub fn model_traits_with(&self, member: &str) -> Vec<ItemId> {
        let indices: Vec<_> =
            self.loaded_models().into_iter().map(|root| self.index(root)).collect();
        let traits = indices.iter().flat_map(|index| &index.traits).copied();
        traits.filter(|&id| self.member(id, member).found().is_some()).collect()
    }

    /// The traits of `std` that are usable in `scope` and have a method of this name.
    pub fn std_traits_with(&self, scope: ScopeId, method: &str) -> Vec<(&'static str, Receiver)> {
        let usable = self.usable(scope);
        let found = standard::trait_methods(method).iter().filter_map(|found| {
            let (name, module) = found.path.split_last()?;
            let imports = |path: &Vec<String>| {
                path.last().is_some_and(|last| last == name)
                    || path == module
                    || path.contains(&"prelude".to_owned())
            };
            (standard::prelude(name).is_some() || usable.standard.iter().any(imports))
                .then_some((*name, found.receiver))
        });
        found.collect()
    }

    /// The methods of this name in the usable traits of other crates. It is unknown if a trait that
    /// we could not read may have one.
    pub fn other_methods(&self, scope: ScopeId, name: &str) -> Lookup<Vec<ForeignMethod>> {
        let (usable, mut methods) = (self.usable(scope), Vec::new());
        if let Some(gap) = usable.gaps.iter().find(|gap| gap.macros.is_empty()) {
            return Lookup::Unknown(gap.clone());
        }
        let mut unread: Vec<_> =
            usable.scopes.iter().flat_map(|&scope| self.unread_in(scope)).collect();
        unread.extend(usable.gaps.iter().flat_map(|gap| gap.macros.clone()));
        let crates = unread.iter().flat_map(|unread| self.crates_imported_by(unread));
        let imports: Vec<_> = crates.map(|name| (vec![name], true)).collect();
        unread.retain(|unread| self.may_bring_trait_with(unread, name));
        if let Some(gap) = Gap::of(unread, format_args!("a trait with `{name}`")) {
            return Lookup::Unknown(gap);
        }
        for (path, is_glob) in usable.foreign.iter().chain(&imports) {
            match self.foreign_methods(path, *is_glob, name) {
                Lookup::Unknown(gap) => return Lookup::Unknown(gap),
                found => methods.extend(found.found().into_iter().flatten()),
            }
        }
        Lookup::Found(methods)
    }

    fn may_bring_trait_with(&self, unread: &Unread, member: &str) -> bool {
        let imports_one = |root| {
            let mut traits = self.index(root).traits.clone().into_iter();
            traits.any(|id| {
                (self.may_have_glob(unread) || self.may_concern(unread, &[self.name(id)]))
                    && !self.member(id, member).is_absent()
            })
        };
        self.may_write(unread, &["trait"]) && self.may_define_member(unread, member)
            || !unread.is_derive()
                && self.may_write(unread, &["use"])
                && self.open_root().is_some_and(imports_one)
    }

    /// The function, const or type of this name in an `impl` or trait.
    pub fn member(&self, owner: ItemId, name: &str) -> Lookup<ItemId> {
        self.open(owner).and_then(|inside| match self.items_named(inside, name).pop() {
            Some(member) => Lookup::Found(member),
            None => {
                let mut unread = self.unread_in(inside);
                unread.retain(|unread| self.may_define_member(unread, name));
                Lookup::unless(Gap::of(unread, format_args!("`{name}`")))
            }
        })
    }

    /// Whether an `impl` has, or may have, a function other than this one.
    pub fn has_other_functions(&self, function: ItemId) -> bool {
        self.find(function.scope, |item| item.kind == ItemKind::Function).len() > 1
            || !self.scope(function.scope).left_out.borrow().is_empty()
    }
}
