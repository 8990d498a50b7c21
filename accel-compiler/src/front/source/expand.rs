//! The items of a scope, with `include!` and the crate's own macros expanded.

use super::macro_rules::{self, Expansion};
use super::outline::{File, Item, Tokens};
use super::{
    Crate, DEEPEST_MODULE, ItemId, ItemKind, Meaning, Namespace, ScopeId, attributes, read_file,
};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

type Items = Vec<(Arc<File>, Arc<Item>)>;

/// A macro that calls itself twice would otherwise grow without end.
const MOST_ITEMS: usize = 20_000;

impl Crate<'_> {
    pub(super) fn gather_items(
        &self,
        parent: Option<ScopeId>,
        file: &Arc<File>,
        tokens: &Tokens,
        depth: usize,
        all: &mut Items,
    ) {
        for item in &*file.items(tokens) {
            if let (ItemKind::ExternBlock, Some(body)) = (item.kind, &item.body) {
                self.gather_items(parent, file, body, depth, all);
                continue;
            }
            let is_plain_call = item.kind == ItemKind::MacroCall
                && attributes::conditions(file, item).next().is_none()
                && attributes::rewriter(file, item).is_none();
            let may_expand = is_plain_call && depth < DEEPEST_MODULE && all.len() < MOST_ITEMS;
            match may_expand.then(|| self.expanded(parent, file, item, all)).flatten() {
                Some(made) => self.gather_items(parent, &made, &made.all(), depth + 1, all),
                None => all.push((Arc::clone(file), Arc::clone(item))),
            }
        }
    }

    fn expanded(
        &self,
        parent: Option<ScopeId>,
        file: &File,
        call: &Item,
        before: &Items,
    ) -> Option<Arc<File>> {
        static EXPANSIONS: Mutex<BTreeMap<[String; 3], Option<Arc<File>>>> =
            Mutex::new(BTreeMap::new());
        let arguments = file.text_of(call.body.as_ref()?);
        if call.name == "include" {
            let name: syn::LitStr = syn::parse_str(arguments).ok()?;
            return read_file(&file.path.parent()?.join(name.value()));
        }
        let mut own = before
            .iter()
            .rev()
            .filter(|(_, item)| item.kind == ItemKind::MacroRules && item.name == call.name);
        let rules = match own.next() {
            Some((file, rules)) => unconditional_rules(file, rules)?,
            None => self.with_item(self.macro_rules(parent?, &call.name)?, |file, rules| {
                unconditional_rules(file, rules)
            })?,
        };
        let key = [rules, arguments.to_owned(), format!("{}:{}", file.path.display(), call.line)];
        let mut expansions = EXPANSIONS.lock().unwrap_or_else(PoisonError::into_inner);
        let expansion = expansions.entry(key).or_insert_with_key(|[rules, arguments, _]| {
            let tokens = macro_rules::expand(rules.parse().ok()?, arguments.parse().ok()?)?.tokens;
            let text = "\n".repeat(call.line as usize - 1) + &tokens.to_string().replace('\n', " ");
            File::new(file.path.clone(), text).map(Arc::new)
        });
        expansion.clone()
    }

    /// The only macro of this name that is in textual scope, or that a module exports.
    pub(super) fn macro_rules(&self, scope: ScopeId, name: &str) -> Option<ItemId> {
        let is_it = |item: &Item| item.kind == ItemKind::MacroRules && item.name == name;
        let all: Vec<_> = self
            .ancestors(scope)
            .flat_map(|scope| {
                let exporters = self.find(scope, |item| {
                    item.kind == ItemKind::Module && !item.attributes.is_empty()
                });
                let exporters = exporters
                    .into_iter()
                    .filter(|&module| self.has_attribute(module, "macro_use", "macro_use"));
                let scopes = exporters.filter_map(|module| self.open(module)).chain([scope]);
                scopes.flat_map(|scope| self.find(scope, is_it)).collect::<Vec<_>>()
            })
            .collect();
        all.first().copied().filter(|first| all.iter().all(|other| other == first))
    }

    /// Whether the crate defines a macro of this name, which would hide the one in `std`.
    pub fn defines_macro(&self, scope: ScopeId, name: &str) -> bool {
        let is_it = |item: &Item| item.kind == ItemKind::MacroRules && item.name == name;
        self.ancestors(scope).any(|scope| !self.find(scope, is_it).is_empty())
            || self.macro_rules(scope, name).is_some()
    }

    /// Expands a call of one of the crate's macros, or of a model's.
    pub fn expand_macro(&self, scope: ScopeId, call: &syn::Macro) -> Option<Expansion> {
        let rules = match self.resolve(scope, &call.path, Namespace::Macros).0 {
            Meaning::Item(rules) if self.is_model(rules.scope) => rules,
            Meaning::Foreign => return None,
            _ => self.macro_rules(scope, &call.path.get_ident()?.to_string())?,
        };
        let text = self.with_item(rules, |file, rules| unconditional_rules(file, rules))?;
        macro_rules::expand(text.parse().ok()?, call.tokens.clone())
    }
}

fn unconditional_rules(file: &File, rules: &Item) -> Option<String> {
    attributes::conditions(file, rules).next().is_none().then_some(())?;
    Some(file.text_of(rules.body.as_ref()?).to_owned())
}
