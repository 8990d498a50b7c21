//! Finds `impl` blocks and traits wherever they are. Only a lookup that needs it reads the crate.

use super::{Crate, ItemId, ItemKind, ScopeId, ScopeKind, attributes};
use std::collections::HashMap;
use std::rc::Rc;

/// The items of one crate or model.
#[derive(Default)]
pub struct Index {
    /// By each word of the header.
    impls: HashMap<String, Vec<ItemId>>,
    /// By each word of the definition.
    aliases: HashMap<String, Vec<ItemId>>,
    traits: Vec<ItemId>,
}

/// A word, a type, and the roots of the indices to search.
pub type Query = (String, Option<ItemId>, Vec<ScopeId>);

impl Crate<'_> {
    fn index(&self, root: ScopeId) -> Rc<Index> {
        if let Some(known) = self.indices.borrow().get(&root) {
            return Rc::clone(known);
        }
        // Only the conditions on what is chosen in the end matter.
        let (mut index, conditions) = (Index::default(), self.conditions.borrow().clone());
        self.add_to_index(root, &mut index);
        self.conditions.replace(conditions);
        Rc::clone(self.indices.borrow_mut().entry(root).or_insert(index.into()))
    }

    fn add_to_index(&self, scope: ScopeId, index: &mut Index) {
        use ItemKind::{Alias, Impl, Module, Trait};
        for id in self.find(scope, |item| matches!(item.kind, Alias | Impl | Module | Trait)) {
            match self.kind(id) {
                Alias => self.with_item(id, |file, item| {
                    for word in file.words(&item.tokens) {
                        index.aliases.entry(word.to_owned()).or_default().push(id);
                    }
                }),
                Trait => index.traits.push(id),
                Module => {
                    self.open(id).into_iter().for_each(|inner| self.add_to_index(inner, index))
                }
                _ => self.with_item(id, |file, item| {
                    let end = item.body.as_ref().map_or(item.tokens.end, |body| body.start);
                    for word in file.words(&(item.tokens.start..end)) {
                        let impls = index.impls.entry(word.to_owned()).or_default();
                        impls.extend((impls.last() != Some(&id)).then_some(id));
                    }
                }),
            }
        }
    }

    /// The roots of the indices that can hold an `impl` for something declared in `homes`, as `user` sees it.
    fn roots(&self, homes: &[ScopeId], user: ScopeId) -> Vec<ScopeId> {
        let own = homes.iter().filter(|&&home| !self.is_model(home));
        let blocks = own.clone().chain([&user]).flat_map(|&scope| self.ancestors(scope));
        let blocks = blocks.filter(|&scope| self.scope(scope).kind == ScopeKind::Block);
        let mut roots = self.loaded_models();
        for root in own.map(|&home| self.root_of(home)).chain(blocks) {
            roots.extend((!roots.contains(&root)).then_some(root));
        }
        roots
    }

    /// The `impl` blocks whose header has `word`. They involve one of the items in `homes`, or are a
    /// model's. With a type, they also name it or an alias of it, or are generic.
    pub fn impls(
        &self,
        word: &str,
        ty: Option<ItemId>,
        homes: &[ScopeId],
        user: ScopeId,
    ) -> Vec<ItemId> {
        let query = (word.to_owned(), ty, self.roots(homes, user));
        if let Some(known) = self.impls.borrow().get(&query) {
            return known.clone();
        }
        let found = self.find_impls(word, ty, &query.2);
        self.impls.borrow_mut().entry(query).or_insert(found).clone()
    }

    fn find_impls(&self, word: &str, ty: Option<ItemId>, roots: &[ScopeId]) -> Vec<ItemId> {
        let indices: Vec<_> = roots.iter().map(|&root| self.index(root)).collect();
        let with = |word: &str| {
            let found = indices.iter().filter_map(|index| index.impls.get(word));
            found.flatten().copied().collect::<Vec<_>>()
        };
        let Some(ty) = ty else { return with(word) };
        let (mut names, mut known) = (vec![self.name(ty)], 0);
        while let Some(name) = names.get(known).cloned() {
            let aliases = indices.iter().filter_map(|index| index.aliases.get(&name)).flatten();
            let new: Vec<_> = aliases
                .map(|&alias| self.name(alias))
                .filter(|name| !names.contains(name))
                .collect();
            names.extend(new);
            known += 1;
        }
        let naming: std::collections::HashSet<_> =
            names.iter().flat_map(|name| with(name)).collect();
        let is_blanket = |id: &ItemId| {
            word != "impl"
                && self.with_item(*id, |file, item| file.token(item.tokens.start + 1) == "<")
        };
        with(word).into_iter().filter(|id| naming.contains(id) || is_blanket(id)).collect()
    }

    /// The traits of the models that have a member of this name.
    pub fn model_traits_with(&self, member: &str) -> Vec<ItemId> {
        let indices: Vec<_> =
            self.loaded_models().into_iter().map(|root| self.index(root)).collect();
        let traits = indices.iter().flat_map(|index| &index.traits).copied();
        traits.filter(|&id| self.member(id, member).is_some()).collect()
    }

    /// Notes the `cfg`s on the way to an item that was found in an index.
    pub fn rely_on(&self, id: ItemId) {
        self.way_to(id).for_each(|step| _ = self.is_enabled(step));
    }

    /// Whether `#[accel::kernels]` is on the function, or on an `impl`, trait or module around it.
    /// The attribute never sees what a macro inside it makes, which has a text of its own.
    pub fn is_annotated(&self, id: ItemId) -> bool {
        let text = |id| self.with_item(id, |file, _| std::sync::Arc::as_ptr(file));
        self.way_to(id).take_while(|&step| text(step) == text(id)).any(|step| {
            self.with_item(step, |file, item| {
                item.attributes.iter().any(|tokens| {
                    let path = file.text_of(tokens).split('(').next().unwrap_or_default();
                    path.rsplit(':').next().map(str::trim) == Some("kernels")
                })
            })
        })
    }

    /// Whether an `impl` is of a trait, judged without parsing it.
    pub fn is_trait_impl(&self, id: ItemId) -> bool {
        self.with_item(id, |file, item| {
            let header =
                item.tokens.start..item.body.as_ref().map_or(item.tokens.end, |body| body.start);
            file.words(&header).take_while(|&word| word != "where").any(|word| word == "for")
        })
    }

    /// Whether a derive of this name is on the item.
    pub fn derives(&self, id: ItemId, name: &str) -> bool {
        self.invocation.derives_element && name == "Element" && !self.is_model(id.scope)
            || self.with_item(id, |file, item| attributes::has(file, item, "derive", name))
    }

    /// An `impl` with this text, as if it stood beside the item.
    pub fn add_impl(&self, beside: ItemId, text: String) -> Option<ItemId> {
        let scope = self.block_scope(beside.scope, &self.location(beside), text);
        self.find(scope, |item| item.kind == ItemKind::Impl).pop()
    }
}
