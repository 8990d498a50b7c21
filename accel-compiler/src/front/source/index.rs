//! Finds `impl` blocks wherever they are, and what may hide others. Only a lookup that needs it
//! reads the whole crate.

use super::contents::ScopeKind;
use super::ids::{ItemId, ScopeId};
use super::lookup::Unread;
use super::outline::Tokens;
use super::summaries::{Body, Index};
use super::{Crate, Gap, ItemKind, Lookup, Site};
use crate::front::standard;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

/// The word under which go the aliases and `impl`s whose type need not be among their words.
const PROJECTED: &str = "as";

impl Crate<'_> {
    pub(super) fn index(&self, root: ScopeId) -> Rc<Index> {
        self.indices.get(root, |_| {
            let mut index = Index::default();
            self.add_to_index(root, &mut index);
            if let Some((file, tokens)) = self.scope(root).block.clone() {
                index.bodies = vec![Body { site: Site::somewhere_in(root), file, tokens }];
            }
            index.into()
        })
    }

    fn add_to_index(&self, scope: ScopeId, index: &mut Index) {
        let (inside, is_model) = (self.scope(scope), self.is_model(scope));
        index.scopes.extend((!is_model && self.owner(scope).is_none()).then_some(scope));
        for (name, imports) in &*inside.imports.borrow() {
            for import in imports.iter().filter(|import| import.path.last() != name) {
                index.aliases.entry(import.path.last().to_owned()).or_default().push(name.clone());
            }
        }
        for id in self.find(scope, |_| true) {
            let entry = self.entry(id);
            let (file, item) = (&entry.file, &entry.item);
            match item.kind {
                ItemKind::Alias if self.owner(scope).is_none() => {
                    for word in file.words(&item.tokens) {
                        index.aliases.entry(word.to_owned()).or_default().push(item.name.clone());
                    }
                }
                ItemKind::Trait => index.traits.push(id),
                ItemKind::Module => match self.open(id) {
                    Lookup::Found(inner) => self.add_to_index(inner, index),
                    Lookup::Absent => {}
                    // Its attribute is among what is unread in this scope.
                    Lookup::Unknown(_) if item.body.is_some() && self.rewriter(id).is_some() => {}
                    Lookup::Unknown(_) => {
                        index.unread_modules.push(Unread::module(self.site(id), &item.name))
                    }
                },
                ItemKind::Impl => {
                    let end = item.body.as_ref().map_or(item.tokens.end, |body| body.start);
                    for word in file.words(&(item.tokens.start..end)) {
                        let impls = index.impls.entry(word.to_owned()).or_default();
                        impls.extend((impls.last() != Some(&id)).then_some(id));
                    }
                }
                _ => {}
            }
            if is_model || matches!(item.kind, ItemKind::Module | ItemKind::MacroCall) {
                continue;
            }
            if file.has_macros(&item.tokens) {
                index.bodies.push(Body {
                    site: self.site(id),
                    file: Arc::clone(file),
                    tokens: item.tokens.clone(),
                });
            }
            for block in file.braces(&item.tokens).iter().filter(|it| file.has_nested_items(it)) {
                let inner = match item.kind {
                    ItemKind::Impl | ItemKind::Trait => self.open(id).found(),
                    _ => Some(self.block_in(&self.site(id), file, block)),
                };
                inner.into_iter().for_each(|inner| self.add_to_index(inner, index));
            }
        }
        if let Some((file, tokens)) = &inside.block {
            let items = file.items(tokens);
            let is_in_item =
                |block: &Tokens| items.iter().any(|item| item.tokens.contains(&block.start));
            for block in
                file.braces(tokens).iter().filter(|it| file.has_nested_items(it) && !is_in_item(it))
            {
                let site = Site::at(scope, file.offset(block.start));
                self.add_to_index(self.block_in(&site, file, block), index);
            }
        }
    }

    /// The roots of the indices that can hold an `impl` for something declared in `homes`, as `user` sees it.
    fn roots(&self, homes: &[ScopeId], user: ScopeId) -> Vec<ScopeId> {
        let own = homes.iter().filter(|&&home| !self.is_model(home));
        let blocks = own.clone().chain([&user]).flat_map(|&scope| self.ancestors(scope));
        let blocks = blocks.filter(|&scope| self.scope(scope).kind == ScopeKind::Block);
        let mut roots = self.loaded_models();
        for root in blocks.chain(own.map(|&home| self.root_of(home))) {
            roots.extend((!roots.contains(&root)).then_some(root));
        }
        roots
    }

    /// `name`, and all that may stand for it.
    fn aliases(&self, name: &str, roots: &[ScopeId]) -> Vec<String> {
        let indices: Vec<_> = roots.iter().map(|&root| self.index(root)).collect();
        let (mut names, mut known) = (vec![name.to_owned()], 0);
        while let Some(name) = names.get(known).cloned() {
            for alias in indices.iter().filter_map(|index| index.aliases.get(&name)).flatten() {
                names.extend((!names.contains(alias)).then(|| alias.clone()));
            }
            known += 1;
        }
        names
    }

    /// The `impl` blocks whose header may name `word`. They involve one of the items in `homes`, or
    /// are a model's. With a type, they may also name that, or are generic.
    pub fn impls(
        &self,
        word: &str,
        ty: Option<ItemId>,
        homes: &[ScopeId],
        user: ScopeId,
    ) -> Vec<ItemId> {
        let query = (ty.map(|ty| self.name(ty)), self.roots(homes, user));
        self.impls.get((word.to_owned(), query), |(_, (ty, roots))| {
            let naming = |word: &str| {
                let (names, mut seen) = (self.aliases(word, roots), HashSet::new());
                let mut all = Vec::new();
                for index in roots.iter().map(|&root| self.index(root)) {
                    let found = names.iter().filter_map(|name| index.impls.get(name)).flatten();
                    all.extend(found.copied().filter(|&id| seen.insert(id)));
                }
                all
            };
            let mut found = naming(word);
            if let Some(ty) = ty {
                let of_type: HashSet<_> = naming(ty).into_iter().chain(naming(PROJECTED)).collect();
                let is_generic =
                    |id| self.with_item(id, |file, item| file.token(item.tokens.start + 1) == "<");
                found.retain(|&id| of_type.contains(&id) || word != "impl" && is_generic(id));
            }
            found
        })
    }

    /// All that is unread and may be about the type or trait of this name.
    fn suspects(&self, name: String, roots: Vec<ScopeId>) -> Rc<[Rc<Unread>]> {
        self.suspects.get((Some(name.clone()), roots), |(_, roots)| {
            let indices: Vec<_> = roots.iter().map(|&root| self.index(root)).collect();
            let mut everywhere: Vec<_> =
                indices.iter().flat_map(|it| it.unread_modules.clone()).collect();
            everywhere.extend(
                indices.iter().flat_map(|it| &it.scopes).flat_map(|&it| self.unread_in(it)),
            );
            let bodies: Vec<_> = indices.iter().flat_map(|index| &index.bodies).collect();
            let (mut names, mut hidden) = (self.aliases(&name, roots), Vec::new());
            loop {
                let mut all =
                    [everywhere.clone(), self.calls_about(names.clone(), &bodies, roots)].concat();
                all.retain(|unread| self.may_concern(unread, &names));
                let aliases = all.iter().flat_map(|unread| self.aliases_from(unread));
                let new: Vec<_> = aliases
                    .flat_map(|it| self.aliases(&it, roots))
                    .filter(|it| !names.contains(it))
                    .collect();
                if new.is_empty() {
                    return all.into_iter().chain(hidden).collect();
                }
                let impls = indices
                    .iter()
                    .flat_map(|index| new.iter().filter_map(|it| index.impls.get(it)));
                hidden.extend(impls.flatten().map(|&id| {
                    self.with_item(id, |file, item| {
                        Unread::implementation(self.site(id), file, &item.tokens)
                    })
                }));
                names.extend(new);
            }
        })
    }

    /// The macro calls in bodies that have one of these words, or whose macro has.
    fn calls_about(
        &self,
        mut words: Vec<String>,
        bodies: &[&Body],
        roots: &[ScopeId],
    ) -> Vec<Rc<Unread>> {
        let (mut calls, mut seen, mut known) = (Vec::new(), HashSet::new(), 0);
        while let Some(word) = words.get(known).cloned() {
            for body @ Body { file, tokens, .. } in bodies {
                for &at in file
                    .macros_with(&word, tokens)
                    .iter()
                    .filter(|&&at| seen.insert((Arc::as_ptr(file), at)))
                {
                    let Some((start, arguments)) = file.macro_call(at) else {
                        let mut names = self.aliases(file.name(at + 1), roots);
                        names.retain(|name| !words.contains(name));
                        words.extend(names);
                        continue;
                    };
                    let path = file.path(start).0;
                    let has_item = !file.macros_with("impl", &(at..at + 1)).is_empty();
                    let is_standard =
                        standard::is_prelude_macro(path.last()) && path.last() != word;
                    if has_item || !is_standard {
                        calls.push(Unread::call(
                            self.site_within(body, at),
                            file,
                            path,
                            &arguments,
                        ));
                    }
                }
            }
            known += 1;
        }
        calls
    }

    /// The site of a token in a body, among the blocks that have macros or imports.
    fn site_within(&self, Body { site, file, tokens }: &Body, at: usize) -> Site {
        let (mut site, mut tokens) = (site.clone(), tokens.clone());
        if site.order.is_empty() {
            site = Site::at(site.scope, file.offset(at));
        }
        while let Some(block) = file.braces(&tokens).into_iter().find(|block| block.contains(&at)) {
            if file
                .items(&block)
                .iter()
                .any(|it| matches!(it.kind, ItemKind::MacroRules | ItemKind::Use))
            {
                site = Site::at(self.block_in(&site, file, &block), file.offset(at));
            }
            tokens = block;
        }
        site
    }

    /// What may implement the trait of this name unseen, for one of `subjects`: types of the
    /// user's, or the trait itself if it is the user's.
    pub fn unread_impl(&self, definition: &str, subjects: &[ItemId], user: ScopeId) -> Option<Gap> {
        let mut all = Vec::new();
        for &subject in subjects.iter().filter(|subject| !self.is_model(subject.scope)) {
            let roots = self.roots(&[subject.scope], user);
            let suspects = self.suspects(self.name(subject), roots.clone());
            let may_implement = |unread: &&Rc<Unread>| {
                self.may_write(unread, &["impl", "derive"])
                    && self.may_write(unread, &self.aliases(definition, &roots))
            };
            all.extend(suspects.iter().filter(may_implement).cloned());
        }
        Gap::of(all, format_args!("an `impl` of `{definition}`"))
    }

    /// What may give the type a member of this name unseen.
    pub fn unread_member(&self, ty: ItemId, name: &str, user: ScopeId) -> Option<Gap> {
        (!self.is_model(ty.scope)).then_some(())?;
        let mut all = self.suspects(self.name(ty), self.roots(&[ty.scope], user)).to_vec();
        all.retain(|unread| {
            self.may_write(unread, &["impl"]) && self.may_define_member(unread, name)
        });
        Gap::of(all, format_args!("`{}::{name}`", self.name(ty)))
    }

    /// Whether two `impl`s are one, read both from its file and from a function's tokens.
    pub fn is_same_impl(&self, a: ItemId, b: ItemId) -> bool {
        if a == b || self.is_model(a.scope) || self.module_of(a.scope) != self.module_of(b.scope) {
            return a == b;
        }
        let [a, b] = [a, b].map(|id| self.entry(id));
        let is_code = |word: &&str| *word != "doc";
        a.file
            .words(&a.item.tokens)
            .filter(is_code)
            .eq(b.file.words(&b.item.tokens).filter(is_code))
    }

    /// Whether an `impl` is of a trait, judged without parsing it.
    pub fn is_trait_impl(&self, id: ItemId) -> bool {
        self.with_item(id, |file, item| {
            let header =
                item.tokens.start..item.body.as_ref().map_or(item.tokens.end, |body| body.start);
            let mut header = header.take_while(|&at| file.token(at) != "where");
            header.any(|at| {
                file.token(at) == "for"
                    && !(file.token(at + 1) == "<" && file.token(at + 2).starts_with('\''))
            })
        })
    }

    /// An `impl` with this text, as if it stood beside the item.
    pub fn add_impl(&self, beside: ItemId, text: &str) -> Option<ItemId> {
        let scope = self.block_scope(&self.site(beside), &self.location(beside), text);
        self.find(scope, |item| item.kind == ItemKind::Impl).pop()
    }
}
