//! Name resolution: what a path means where it is written, or that we cannot know.

use super::imports::Import;
use super::outline::Item;
use super::{Crate, ItemId, ItemKind, ScopeId, ScopeKind, Visibility};
use crate::front::standard;
use crate::ir::Scalar;
use std::collections::HashSet;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Namespace {
    Types,
    Values,
    Macros,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Module(ScopeId),
    Item(ItemId),
    /// An enum's, by its position.
    Variant(ItemId, usize),
    /// A path below `std`, `core` or `alloc`. A primitive type is the module of its name.
    Std(Vec<String>),
    /// Something in another crate.
    Foreign,
    /// Something that a macro, or source we could not read, may define.
    Unknown,
}

/// Where a path is written, its names, whether it starts with `::`, and what it is to name.
pub type Lookup = (ScopeId, Vec<String>, bool, Namespace);

/// The lookups in progress, which a cycle of imports would repeat.
type Trail = Vec<(ScopeId, String, Namespace)>;

impl Crate<'_> {
    /// The meaning of as much of `path` as names modules and items, and the number of segments
    /// used. The rest are members of a type.
    pub fn resolve(&self, scope: ScopeId, path: &syn::Path, space: Namespace) -> (Meaning, usize) {
        use syn::ext::IdentExt;
        let names: Vec<_> = path.segments.iter().map(|s| s.ident.unraw().to_string()).collect();
        let key = (scope, names, path.leading_colon.is_some(), space);
        let follow = |(_, names, is_external, _): &Lookup| {
            let found = self.follow(scope, names, *is_external, space, &mut Trail::new());
            found.unwrap_or((Meaning::Unknown, names.len()))
        };
        // Macros are looked up while a module is only half open, so that answer may not last.
        if space == Namespace::Macros {
            return follow(&key);
        }
        let known = self.meanings.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let found = follow(&key);
            self.meanings.borrow_mut().entry(key).or_insert(found).clone()
        })
    }

    fn follow(
        &self,
        scope: ScopeId,
        path: &[String],
        is_external: bool,
        space: Namespace,
        trail: &mut Trail,
    ) -> Option<(Meaning, usize)> {
        let space_at = |used: usize| if used + 1 == path.len() { space } else { Namespace::Types };
        let first = path.first()?;
        let mut meaning = match &**first {
            _ if is_external => self.external_crate(scope, first),
            "crate" => Meaning::Module(self.ancestors(scope).last()?),
            "self" | "super" => Meaning::Module(self.module_of(scope)),
            _ => self.in_lexical_scope(scope, first, space_at(0), trail)?,
        };
        for (used, name) in path.iter().enumerate().skip(usize::from(first != "super")) {
            meaning = match meaning {
                Meaning::Module(module) if name == "super" => {
                    let parent = self.scope(module).parent;
                    parent.map_or(Meaning::Unknown, |p| Meaning::Module(self.module_of(p)))
                }
                Meaning::Module(module) if self.scope(module).kind == ScopeKind::Unread => {
                    Meaning::Unknown
                }
                Meaning::Module(module) => {
                    let found = self.in_scope(module, name, space_at(used), None, trail);
                    // A model leaves much of its crate out.
                    found.or(self.is_model(module).then_some(Meaning::Foreign))?
                }
                Meaning::Std(prefix) => {
                    self.in_std([prefix, vec![name.clone()]].concat(), space_at(used))
                }
                Meaning::Item(item) if let Some(variant) = self.variant(item, name) => variant,
                Meaning::Item(_) | Meaning::Variant(..) => return Some((meaning, used)),
                Meaning::Foreign | Meaning::Unknown => meaning,
            };
        }
        Some((meaning, path.len()))
    }

    /// What the model of `std` has at this path, or else the path.
    fn in_std(&self, path: Vec<String>, space: Namespace) -> Meaning {
        let is_built_in = path.len() < 2 || standard::lookup(&path).is_some();
        let modelled = (!is_built_in).then(|| self.std_item(&path, space)).flatten();
        modelled.map_or(Meaning::Std(path), Meaning::Item)
    }

    pub fn std_item(&self, path: &[impl AsRef<str>], space: Namespace) -> Option<ItemId> {
        let (name, modules) = path.split_last()?;
        let named = |scope, name: &str, space| {
            self.find(scope, |item| item.name == name && is_in(item, space)).pop()
        };
        let module = modules.iter().try_fold(self.std_root(), |scope, name| {
            self.open(named(scope, name.as_ref(), Namespace::Types)?)
        })?;
        named(module, name.as_ref(), space)
    }

    pub fn variant(&self, id: ItemId, name: &str) -> Option<Meaning> {
        (self.kind(id) == ItemKind::Enum).then_some(())?;
        let declared = self.parse::<syn::ItemEnum>(id).ok()?;
        declared
            .variants
            .iter()
            .position(|variant| variant.ident == name)
            .map(|at| Meaning::Variant(id, at))
    }

    fn in_prelude(&self, name: &str, space: Namespace) -> Option<Meaning> {
        let path = standard::prelude(name)?;
        let (meaning, _) = self.follow(self.std_root(), &path, true, space, &mut Trail::new())?;
        Some(meaning)
    }

    fn in_lexical_scope(
        &self,
        scope: ScopeId,
        name: &str,
        space: Namespace,
        trail: &mut Trail,
    ) -> Option<Meaning> {
        let module = self.module_of(scope);
        let mut behind_foreign_glob = false;
        for scope in self.ancestors(scope) {
            if self.owner(scope).is_none()
                && let Some(found) = self.in_scope(scope, name, space, None, trail)
            {
                // An inner block's glob from another crate would hide an outer item.
                return Some(if behind_foreign_glob { Meaning::Unknown } else { found });
            }
            if scope == module {
                break;
            }
            behind_foreign_glob |= self
                .globs(scope, trail)
                .iter()
                .any(|(_, source)| matches!(source, Meaning::Foreign | Meaning::Unknown));
        }
        let is_unread = self.scope(module).kind == ScopeKind::Unread;
        match (name, space) {
            (_, Namespace::Values) if !is_unread => self.in_prelude(name, space),
            (_, Namespace::Values | Namespace::Macros) => None,
            _ if Scalar::from_name(name).is_some() => Some(Meaning::Std(vec![name.to_owned()])),
            ("char", _) => self.std_item(&["character", name], space).map(Meaning::Item),
            ("str" | "String", _) if !is_unread => {
                self.std_item(&["text", name], space).map(Meaning::Item)
            }
            ("std" | "core" | "alloc", _) => Some(self.external_crate(scope, name)),
            _ if is_unread => Some(Meaning::Unknown),
            _ => self.in_prelude(name, space).or_else(|| Some(self.external_crate(scope, name))),
        }
    }

    /// What `scope` itself binds to `name`. With an `importer`, only what its glob can see.
    fn in_scope(
        &self,
        scope: ScopeId,
        name: &str,
        space: Namespace,
        importer: Option<ScopeId>,
        trail: &mut Trail,
    ) -> Option<Meaning> {
        let step = (scope, name.to_owned(), space);
        if trail.contains(&step) {
            return None;
        }
        trail.push(step);
        let visible = |(id, meaning): (ItemId, Meaning)| {
            importer.is_none_or(|from| self.is_item_visible(id, from)).then_some(meaning)
        };
        let found = match self.named(scope, name, space, trail) {
            Some(named) => visible(named),
            None if self.may_expand_to(scope, name) => Some(Meaning::Unknown),
            None => {
                let mut all: Vec<_> = self
                    .globbed(scope, name, space, trail)
                    .into_iter()
                    .filter_map(visible)
                    .collect();
                all.dedup();
                if all.len() > 1 { Some(Meaning::Unknown) } else { all.pop() }
            }
        };
        trail.pop();
        found
    }

    /// The item or import that binds `name` outright.
    fn named(
        &self,
        id: ScopeId,
        name: &str,
        space: Namespace,
        trail: &mut Trail,
    ) -> Option<(ItemId, Meaning)> {
        if let [item, rest @ ..] = &*self.find(id, |item| item.name == name && is_in(item, space)) {
            let meaning = match self.kind(*item) {
                _ if !rest.is_empty() => Meaning::Unknown,
                ItemKind::Module => self.open(*item).map_or(Meaning::Unknown, Meaning::Module),
                ItemKind::ExternCrate => self.with_item(*item, |file, item| {
                    let mut after_keyword = file.words(&item.tokens).skip_while(|&w| w != "extern");
                    self.external_crate(id, after_keyword.nth(2).unwrap_or_default())
                }),
                _ => Meaning::Item(*item),
            };
            return Some((*item, meaning));
        }
        let scope = self.scope(id);
        let imports = self.imports(id, &scope).iter();
        let mut matching =
            imports.filter(|i| i.name.as_deref() == Some(name) && self.is_enabled(i.item));
        matching.find_map(|import| Some((import.item, self.target(import, space, trail)?)))
    }

    fn target(&self, import: &Import, space: Namespace, trail: &mut Trail) -> Option<Meaning> {
        let (meaning, used) =
            self.follow(import.item.scope, &import.path, import.is_external, space, trail)?;
        Some(if used == import.path.len() { meaning } else { Meaning::Unknown })
    }

    /// Each glob of a scope with what it imports from.
    fn globs(&self, id: ScopeId, trail: &mut Trail) -> Vec<(ItemId, Meaning)> {
        let step = (id, "*".to_owned(), Namespace::Types);
        if trail.contains(&step) {
            return Vec::new();
        }
        trail.push(step);
        let scope = self.scope(id);
        let globs = self.imports(id, &scope).iter();
        let found = globs
            .filter(|import| import.name.is_none() && self.is_enabled(import.item))
            .filter_map(|glob| Some((glob.item, self.target(glob, Namespace::Types, trail)?)))
            .collect();
        trail.pop();
        found
    }

    fn globbed(
        &self,
        scope: ScopeId,
        name: &str,
        space: Namespace,
        trail: &mut Trail,
    ) -> Vec<(ItemId, Meaning)> {
        let globs = self.globs(scope, trail).into_iter();
        globs
            .filter_map(|(glob, source)| match source {
                Meaning::Module(module) => {
                    Some((glob, self.in_scope(module, name, space, Some(scope), trail)?))
                }
                Meaning::Std(prefix) => {
                    let path = [prefix, vec![name.to_owned()]].concat();
                    let meaning = self.in_std(path, space);
                    let exists =
                        !matches!(&meaning, Meaning::Std(path) if standard::lookup(path).is_none());
                    exists.then_some((glob, meaning))
                }
                Meaning::Item(item) => Some((glob, self.variant(item, name)?)),
                // Had a glob we cannot read also bound the name, rustc would call it ambiguous.
                _ => None,
            })
            .collect()
    }

    /// Whether a macro call among the items of `scope` could define `name`.
    fn may_expand_to(&self, scope: ScopeId, name: &str) -> bool {
        // Nobody redefines these, and a kernel confirms the types it is given all the same.
        if Scalar::from_name(name).is_some()
            || standard::prelude(name).is_some()
            || matches!(name, "char" | "std" | "core" | "alloc")
        {
            return false;
        }
        let in_module = self.scope(scope).kind != ScopeKind::Block;
        self.find(scope, |item| item.kind == ItemKind::MacroCall).into_iter().any(|call| {
            let macro_name = self.name(call);
            match self.macro_rules(scope, &macro_name) {
                Some(rules) => {
                    let declares = ["fn", "const", "static", "type", "struct", "mod", "use"];
                    (in_module || declares.iter().any(|keyword| self.mentions(rules, keyword)))
                        && (self.mentions(call, name) || self.mentions(rules, name))
                }
                None if macro_name == "include" => true,
                None => in_module && self.mentions(call, name),
            }
        })
    }

    pub(super) fn mentions(&self, id: ItemId, word: &str) -> bool {
        self.with_item(id, |file, item| file.words(&item.tokens).any(|other| other == word))
    }

    /// Whether a call of this macro may declare variables that its caller names.
    pub fn macro_may_bind(&self, scope: ScopeId, name: &str) -> bool {
        let (mut names, mut known) = (vec![name.to_owned()], 0);
        while let Some(name) = names.get(known) {
            if let Some(rules) = self.macro_rules(scope, name) {
                if self.mentions(rules, "let") {
                    return true;
                }
                self.with_item(rules, |file, item| {
                    let calls = item.tokens.clone().skip(1).filter(|&at| file.token(at) == "!");
                    for called in calls.map(|at| file.token(at - 1).to_owned()) {
                        names.extend((!names.contains(&called)).then_some(called));
                    }
                });
            }
            known += 1;
        }
        false
    }

    pub fn is_item_visible(&self, id: ItemId, from: ScopeId) -> bool {
        self.is_visible(self.with_item(id, |_, item| item.visibility), id.scope, from)
    }

    pub fn is_visible(&self, visibility: Visibility, home: ScopeId, from: ScopeId) -> bool {
        let module = self.module_of(home);
        let reach = match visibility {
            Visibility::Crate => return true,
            Visibility::Private => module,
            Visibility::Parent => self.scope(module).parent.map_or(module, |p| self.module_of(p)),
        };
        self.ancestors(from).any(|scope| scope == reach)
    }

    /// The crate's traits that are usable in `scope` and have a member of this name.
    pub fn traits_with(&self, scope: ScopeId, member: &str) -> Vec<ItemId> {
        let mut known = self.usable_traits.borrow().get(&scope).cloned();
        let usable = known.get_or_insert_with(|| self.find_usable_traits(scope));
        self.usable_traits.borrow_mut().insert(scope, Rc::clone(usable));
        usable.iter().copied().filter(|&id| self.member(id, member).is_some()).collect()
    }

    fn find_usable_traits(&self, scope: ScopeId) -> Rc<[ItemId]> {
        let (module, mut traits) = (self.module_of(scope), Vec::new());
        traits.extend(
            self.ancestors(scope)
                .filter_map(|scope| self.owner(scope))
                .filter(|&id| self.kind(id) == ItemKind::Trait),
        );
        let mut pending: Vec<_> = self.ancestors(scope).take_while(|&s| s != module).collect();
        pending.push(module);
        let mut seen = pending.clone();
        let counts = |item| self.is_item_visible(item, scope) && self.is_enabled(item);
        while let Some(id) = pending.pop() {
            let declared = self.find(id, |item| item.kind == ItemKind::Trait);
            traits.extend(declared.into_iter().filter(|&item| counts(item)));
            let scope = self.scope(id);
            for import in self.imports(id, &scope) {
                match self.target(import, Namespace::Types, &mut Trail::new()) {
                    Some(Meaning::Item(item))
                        if self.kind(item) == ItemKind::Trait && counts(import.item) =>
                    {
                        traits.push(item);
                    }
                    Some(Meaning::Module(m))
                        if import.name.is_none() && !seen.contains(&m) && counts(import.item) =>
                    {
                        seen.push(m);
                        pending.push(m);
                    }
                    _ => {}
                }
            }
        }
        let mut seen = HashSet::new();
        traits.into_iter().filter(|&id| !self.is_model(id.scope) && seen.insert(id)).collect()
    }

    /// Whether a macro that was not expanded may add members to an `impl`.
    pub fn has_unread_members(&self, owner: ItemId) -> bool {
        self.open(owner).is_none_or(|inside| {
            !self.find(inside, |item| item.kind == ItemKind::MacroCall).is_empty()
        })
    }

    /// The function or const of this name in an `impl` or trait.
    pub fn member(&self, owner: ItemId, name: &str) -> Option<ItemId> {
        self.find(self.open(owner)?, |item| item.name == name).pop()
    }
}

fn is_in(item: &Item, space: Namespace) -> bool {
    use ItemKind::{
        Alias, Const, Enum, ExternCrate, Function, MacroRules, Module, Static, Struct, Trait, Union,
    };
    match item.kind {
        Function | Const | Static => space == Namespace::Values,
        Struct => space == Namespace::Types || space == Namespace::Values && item.body.is_none(),
        Alias | Enum | Union | Trait | Module | ExternCrate => space == Namespace::Types,
        MacroRules => space == Namespace::Macros,
        _ => false,
    }
}
