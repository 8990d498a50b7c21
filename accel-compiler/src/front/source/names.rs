//! Name resolution: what a path means where it is written, or that we cannot know.

use super::imports::Import;
use super::outline::Item;
use super::{Crate, ItemId, ItemKind, ScopeId, ScopeKind, Visibility};
use crate::front::standard;
use crate::ir::Scalar;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Types,
    Values,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    Module(ScopeId),
    Item(ItemId),
    /// A path below `std`, `core` or `alloc`. A primitive type is the module of its name.
    Std(Vec<String>),
    /// Something in another crate.
    Foreign,
    /// Something that a macro, or source we could not read, may define.
    Unknown,
}

/// The lookups in progress, which a cycle of imports would repeat.
type Trail = Vec<(ScopeId, String, Namespace)>;

impl Crate<'_> {
    /// The meaning of as much of `path` as names modules and items, and the number of segments
    /// used. The rest are members of a type.
    pub fn resolve(&self, scope: ScopeId, path: &syn::Path, space: Namespace) -> (Meaning, usize) {
        use syn::ext::IdentExt;
        let names: Vec<_> = path.segments.iter().map(|s| s.ident.unraw().to_string()).collect();
        self.follow(scope, &names, path.leading_colon.is_some(), space, &mut Trail::new())
            .unwrap_or((Meaning::Unknown, names.len()))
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
            _ if is_external => external_crate(first),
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
                    self.in_scope(module, name, space_at(used), None, trail)?
                }
                Meaning::Std(prefix) => Meaning::Std([prefix, vec![name.clone()]].concat()),
                Meaning::Item(_) => return Some((meaning, used)),
                Meaning::Foreign | Meaning::Unknown => meaning,
            };
        }
        Some((meaning, path.len()))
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
            ("Some" | "None", Namespace::Values) if !is_unread => {
                Some(Meaning::Std(["option", "Option", name].map(str::to_owned).into()))
            }
            (_, Namespace::Values) => None,
            _ if Scalar::from_name(name).is_some() => Some(Meaning::Std(vec![name.to_owned()])),
            ("std" | "core" | "alloc", _) => Some(external_crate(name)),
            _ if is_unread => Some(Meaning::Unknown),
            _ => Some(standard::prelude_type(name).map_or(Meaning::Foreign, Meaning::Std)),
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
                    external_crate(after_keyword.nth(2).unwrap_or_default())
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
                    standard::lookup(&path).map(|_| (glob, Meaning::Std(path)))
                }
                // Had a glob we cannot read also bound the name, rustc would call it ambiguous.
                _ => None,
            })
            .collect()
    }

    /// Whether a macro call among the items of `scope` could define `name`.
    fn may_expand_to(&self, scope: ScopeId, name: &str) -> bool {
        // Nobody redefines these, and a kernel confirms the types it is given all the same.
        if Scalar::from_name(name).is_some()
            || standard::prelude_type(name).is_some()
            || matches!(name, "std" | "core" | "alloc" | "Some" | "None")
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

    fn mentions(&self, id: ItemId, word: &str) -> bool {
        self.with_item(id, |file, item| file.words(&item.tokens).any(|other| other == word))
    }

    fn macro_rules(&self, scope: ScopeId, name: &str) -> Option<ItemId> {
        self.ancestors(scope).find_map(|scope| {
            self.find(scope, |item| item.kind == ItemKind::MacroRules && item.name == name).pop()
        })
    }

    /// Whether the crate defines a macro of this name, which would hide the one in `std`.
    pub fn defines_macro(&self, scope: ScopeId, name: &str) -> bool {
        self.macro_rules(scope, name).is_some()
    }

    /// Whether a call of this macro may declare variables that its caller names.
    pub fn macro_may_bind(&self, scope: ScopeId, name: &str) -> bool {
        self.macro_rules(scope, name).is_some_and(|rules| self.mentions(rules, "let"))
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

    /// One of the crate's traits that is usable in `scope` and has a member of this name.
    pub fn trait_with(&self, scope: ScopeId, member: &str) -> Option<ItemId> {
        let module = self.module_of(scope);
        let mut pending: Vec<_> = self.ancestors(scope).take_while(|&s| s != module).collect();
        pending.push(module);
        let mut seen = pending.clone();
        while let Some(id) = pending.pop() {
            let mut traits = self.find(id, |item| item.kind == ItemKind::Trait);
            let scope = self.scope(id);
            for import in self.imports(id, &scope) {
                match self.target(import, Namespace::Types, &mut Trail::new()) {
                    Some(Meaning::Item(item)) if self.kind(item) == ItemKind::Trait => {
                        traits.push(item);
                    }
                    Some(Meaning::Module(m)) if import.name.is_none() && !seen.contains(&m) => {
                        seen.push(m);
                        pending.push(m);
                    }
                    _ => {}
                }
            }
            if let Some(found) = traits.into_iter().find(|&t| self.member(t, member).is_some()) {
                return Some(found);
            }
        }
        None
    }

    /// The function or const of this name in an `impl` or trait.
    pub fn member(&self, owner: ItemId, name: &str) -> Option<ItemId> {
        self.find(self.open(owner)?, |item| item.name == name).pop()
    }

    /// The `impl` blocks that could be for `ty`, in the modules of `ty` and of `user`.
    pub fn impls_naming(&self, ty: ItemId, user: ScopeId) -> Vec<ItemId> {
        let mut scopes = vec![ty.scope];
        scopes.extend(self.ancestors(user).filter(|&scope| scope != ty.scope));
        let name = self.name(ty);
        let impls = scopes.into_iter().flat_map(|s| self.find(s, |i| i.kind == ItemKind::Impl));
        impls.filter(|&block| self.mentions(block, &name)).collect()
    }
}

fn external_crate(name: &str) -> Meaning {
    match name {
        "std" | "core" | "alloc" => Meaning::Std(Vec::new()),
        _ => Meaning::Foreign,
    }
}

fn is_in(item: &Item, space: Namespace) -> bool {
    use ItemKind::{Alias, Const, ExternCrate, Function, Module, OtherType, Static, Struct, Trait};
    match item.kind {
        Function | Const | Static => space == Namespace::Values,
        Struct => space == Namespace::Types || item.body.is_none(),
        Alias | OtherType | Trait | Module | ExternCrate => space == Namespace::Types,
        _ => false,
    }
}
