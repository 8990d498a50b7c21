//! Code that we could not read, and the most that it could define.

use super::ids::{ItemId, ScopeId};
use super::lookup::{Definition, Unread, Writer};
use super::meaning::is_fixed;
use super::outline::{File, Path, Tokens};
use super::vocabulary::{Declared, Vocabulary, parts_of};
use super::{Crate, Gap, ItemKind, Lookup, Meaning, Namespace, Site};
use crate::front::standard;
use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

impl Unread {
    pub fn is_derive(&self) -> bool {
        matches!(self.writer, Writer::Derive(..))
    }

    fn new(title: String, site: Site, call: Vocabulary, writer: Writer) -> Rc<Self> {
        Rc::new(Self { title, site, call, writer, definition: OnceCell::new() })
    }

    pub fn call(site: Site, file: &File, path: Path, arguments: &Tokens) -> Rc<Self> {
        let title = format!("`{}!`", path.last());
        Self::new(title, site, Vocabulary::of(file, arguments), Writer::Macro(path))
    }

    /// An `impl` for a type whose name we cannot follow.
    pub fn implementation(site: Site, file: &File, tokens: &Tokens) -> Rc<Self> {
        let title = "an `impl` for a name that a macro declares".to_owned();
        Self::new(title, site, Vocabulary::of(file, tokens), Writer::Nobody)
    }

    pub fn module(site: Site, name: &str) -> Rc<Self> {
        let title = format!("the module `{name}`, which accel cannot read,");
        Self::new(title, site, Vocabulary::default(), Writer::Anybody)
    }
}

impl Crate<'_> {
    /// All that may add items to `scope` unseen.
    pub(super) fn unread_in(&self, id: ScopeId) -> Vec<Rc<Unread>> {
        let find = || {
            let left_out = self.scope(id).left_out.borrow().clone();
            let mut all: Vec<_> = left_out.into_iter().map(|item| self.left_out(item)).collect();
            if !self.is_model(id) {
                let attributed = self.find(id, |item| !item.attributes.is_empty());
                all.extend(attributed.into_iter().flat_map(|item| self.macros_on(item)));
            }
            all
        };
        self.scope(id).unread.get_or_init(find).clone()
    }

    fn left_out(&self, id: ItemId) -> Rc<Unread> {
        self.with_item(id, |file, item| match (item.kind, &item.body) {
            (ItemKind::MacroCall, Some(arguments)) => {
                Unread::call(self.site(id), file, file.path(item.tokens.start).0, arguments)
            }
            (ItemKind::Module, None) => Unread::module(self.site(id), &item.name),
            _ => {
                let title = "an item under a `cfg` that accel cannot judge".to_owned();
                Unread::new(
                    title,
                    self.site(id),
                    Vocabulary::of(file, &item.tokens),
                    Writer::Nobody,
                )
            }
        })
    }

    /// The attribute macro and the derives of other crates that are on an item.
    fn macros_on(&self, id: ItemId) -> Vec<Rc<Unread>> {
        let entry = self.entry(id);
        let unread = |title, writer, name: &str| {
            let mut call = Vocabulary::of(&entry.file, &entry.item.tokens);
            let others =
                entry.attributes.iter().filter(|it| entry.file.token(it.start) != "derive");
            others.for_each(|attribute| call.add(&entry.file, attribute));
            call.words.insert(name.to_owned());
            Unread::new(title, self.site(id), call, writer)
        };
        let mut all = Vec::new();
        if let Some(tokens) = self.rewriter(id) {
            let path = entry.file.path(tokens.start).0;
            all.push(unread(
                format!("`#[{}]`", path.last()),
                Writer::Attribute(path.clone()),
                path.last(),
            ));
        }
        for (path, meaning) in self.derived(id) {
            if !matches!(meaning, Meaning::Std(_)) && path.last() != "Element" {
                let title = format!("`#[derive({})]`", path.last());
                all.push(unread(
                    title,
                    Writer::Derive(path.clone(), entry.item.name.clone()),
                    path.last(),
                ));
            }
        }
        all
    }

    fn definition<'u>(&self, unread: &'u Unread) -> &'u Definition {
        unread.definition.get_or_init(|| match &unread.writer {
            Writer::Nobody | Writer::Anybody if self.invocation.is_forecast => Some(Vec::new()),
            _ if unread.call.has_unread_file => None,
            Writer::Nobody => Some(Vec::new()),
            Writer::Anybody => None,
            Writer::Macro(path) => self.macro_vocabulary(&unread.site, path),
            Writer::Attribute(path) | Writer::Derive(path, _) => {
                match self.resolve_path(unread.site.scope, path.clone(), Namespace::Derives).0 {
                    Meaning::Foreign(path) => self.foreign_vocabulary(&path),
                    _ => self.invocation.is_forecast.then(Vec::new),
                }
            }
        })
    }

    /// The words of a macro, and of those that it calls.
    fn macro_vocabulary(&self, site: &Site, path: &Path) -> Definition {
        let (mut paths, mut known) = (vec![path.clone()], 0);
        let (mut own, mut all) = (Vocabulary::default(), Vec::new());
        while let Some(path) = paths.get(known) {
            match self.macro_at(site, path) {
                Lookup::Found(Meaning::Item(rules)) => {
                    let entry = self.entry(rules);
                    own.add_rules(&entry.file, entry.item.body.as_ref()?);
                    for called in entry.file.called_macros(entry.item.body.as_ref()?)? {
                        paths.extend((!paths.contains(&called)).then_some(called));
                    }
                }
                Lookup::Found(Meaning::Foreign(path)) => {
                    all.extend(self.foreign_vocabulary(&path)?)
                }
                _ if self.invocation.is_forecast || path.last() == super::macro_rules::MARKER => {}
                Lookup::Found(Meaning::Std(_)) if path.last() != "include" => {}
                _ => return None,
            }
            known += 1;
        }
        (!own.has_unread_file).then(|| all.into_iter().chain([Arc::new(own)]).collect())
    }

    /// Whether its output may have one of these words.
    pub(super) fn may_write(&self, unread: &Unread, words: &[impl AsRef<str>]) -> bool {
        let has =
            |vocabulary: &Vocabulary| words.iter().any(|it| vocabulary.words.contains(it.as_ref()));
        has(&unread.call)
            || self.definition(unread).as_ref().is_none_or(|all| all.iter().any(|it| has(it)))
    }

    /// Whether its output may be about something that has one of these names.
    pub(super) fn may_concern(&self, unread: &Unread, names: &[String]) -> bool {
        match unread.is_derive() {
            true => names.iter().any(|name| unread.call.words.contains(name)),
            false => self.may_write(unread, names),
        }
    }

    /// The tokens of the call, and of the rules that it goes through.
    fn spelt_out<'u>(
        &self,
        unread: &'u Unread,
    ) -> impl Iterator<Item = &'u Vocabulary> + Clone + use<'u> {
        let is_called = matches!(unread.writer, Writer::Macro(_));
        let definition = is_called.then(|| self.definition(unread).as_deref()).flatten();
        definition
            .into_iter()
            .flatten()
            .map(|it| &**it)
            .filter(|it| !it.is_procedural)
            .chain([&unread.call])
    }

    /// The other names that it may give to what it mentions.
    pub(super) fn aliases_from(&self, unread: &Unread) -> Vec<String> {
        let all = self.spelt_out(unread);
        let has_blank = all.clone().any(|it| it.aliases.has_blank);
        let given = unread
            .call
            .words
            .iter()
            .filter(|word| has_blank && word.starts_with(char::is_uppercase));
        all.flat_map(|it| &it.aliases.names)
            .chain(given)
            .filter(|&name| name != "_")
            .cloned()
            .collect()
    }

    pub(super) fn may_have_glob(&self, unread: &Unread) -> bool {
        matches!(unread.writer, Writer::Macro(_) | Writer::Nobody)
            && self.spelt_out(unread).any(|it| it.has_glob)
    }

    /// The other crates that its call may import from.
    pub(super) fn crates_imported_by(&self, unread: &Unread) -> Vec<String> {
        let imports = matches!(unread.writer, Writer::Macro(_) | Writer::Nobody)
            && unread.call.words.contains("use");
        unread
            .call
            .words
            .iter()
            .filter(|word| imports && self.invocation.has_crate(word))
            .cloned()
            .collect()
    }

    pub(super) fn may_define_member(&self, unread: &Unread, name: &str) -> bool {
        self.may_declare(unread, name, |vocabulary| &vocabulary.members)
    }

    fn may_declare(&self, unread: &Unread, name: &str, kind: fn(&Vocabulary) -> &Declared) -> bool {
        let Some(definition) = self.definition(unread) else { return true };
        let all = || definition.iter().map(|it| &**it).chain([&unread.call]);
        let is_part = |part: &String| {
            all().any(|it| it.parts.contains(part))
                || all()
                    .filter(|it| !it.is_procedural)
                    .flat_map(|it| &it.words)
                    .any(|word| parts_of(word).contains(part))
        };
        let can_spell = || {
            all().any(|it| !it.is_procedural && kind(it).fillers.contains(name))
                || all().any(|it| it.is_procedural) && parts_of(name).iter().all(is_part)
        };
        all().any(|it| kind(it).names.contains(name))
            || all().any(|it| kind(it).has_blank) && can_spell()
    }

    /// What may bind `name` in `scope` unseen.
    pub(super) fn unread_name(&self, scope: ScopeId, name: &str) -> Option<Gap> {
        let mut all = self.unread_in(scope);
        all.retain(|unread| {
            let is_spelt_out = |it: &Vocabulary| it.items.names.contains(name);
            let is_on_an_item = matches!(unread.writer, Writer::Derive(..) | Writer::Attribute(_));
            if is_on_an_item && (standard::is_built_in(name) || unread.call.words.contains(name)) {
                // The item is still there, and uses the name as it was.
                false
            } else if (self.module_of(scope) != scope || standard::is_built_in(name))
                && !is_fixed(name)
                && self.may_have_glob(unread)
            {
                true
            } else if standard::is_built_in(name) {
                // A call names these to use them.
                let definition = self.definition(unread).as_ref();
                is_spelt_out(&unread.call)
                    || definition.map_or(!is_fixed(name), |all| {
                        all.iter().any(|it| !it.is_procedural && is_spelt_out(it))
                    })
            } else if let Writer::Derive(_, ty) = &unread.writer
                && !parts_of(name).concat().contains(&parts_of(ty).concat())
            {
                // A name that it makes up has its type's in it, or two uses would clash.
                self.definition(unread)
                    .as_ref()
                    .is_none_or(|all| all.iter().any(|it| is_spelt_out(it)))
            } else {
                self.may_declare(unread, name, |vocabulary| &vocabulary.items)
            }
        });
        Gap::of(all, format_args!("`{name}`"))
    }

    /// Whether a call that stands as a statement may declare variables that its caller names.
    pub fn macro_may_bind(&self, site: &Site, call: &syn::Macro) -> bool {
        let Some(file) = File::new(PathBuf::new(), call.tokens.to_string()) else { return true };
        let unread = Unread::call(site.clone(), &file, (&call.path).into(), &file.all());
        unread.call.words.contains("let")
            || self.definition(&unread).as_ref().is_none_or(|all| all.iter().any(|it| it.binds))
    }
}
