//! Expands the macro calls among items, and resolves globs. Either may wait on the other, so both
//! are tried in turn until nothing more comes of it.

use super::contents::{Entry, Folder, Glob};
use super::ids::ItemId;
use super::names::Search;
use super::outline::{File, Tokens, read_file};
use super::{Crate, Meaning, Namespace, Truth, cfg, macro_rules};
use crate::front::library::Edition;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

/// rustc's own default.
const DEEPEST_EXPANSION: usize = 128;
/// A macro that calls itself twice would otherwise grow without end.
const MOST_EXPANDED_BYTES: usize = 32 << 20;
const DEEPEST_CONCAT: usize = 8;

impl Crate<'_> {
    pub(super) fn settle(&self) {
        let agenda = &self.agenda;
        if agenda.is_empty() || agenda.is_settling.replace(true) {
            return;
        }
        let (mut globs, mut calls, mut resolved, mut expanded) = (vec![], vec![], vec![], vec![]);
        loop {
            globs.append(&mut agenda.globs.borrow_mut());
            calls.append(&mut agenda.calls.borrow_mut());
            let before = resolved.len() + expanded.len();
            resolved.extend(globs.extract_if(.., |glob| self.resolve_glob(glob)));
            calls.retain(|&call| {
                let Some(meaning) = self.called(call) else { return true };
                if self.expand(call, &meaning).is_none() {
                    self.scope(call.scope).left_out.borrow_mut().push(call);
                }
                expanded.push((call, meaning));
                false
            });
            if resolved.len() + expanded.len() > before || !agenda.is_empty() {
                continue;
            }
            // What a glob supplied may since have been hidden by an item from a macro.
            if !expanded.is_empty() {
                resolved.iter().for_each(|glob| _ = self.resolve_glob(glob));
            }
            if expanded.iter().any(|(call, meaning)| self.called(*call).as_ref() != Some(meaning)) {
                agenda.is_confused.set(true);
            }
            if agenda.is_empty() {
                break;
            }
        }
        calls.into_iter().for_each(|call| self.scope(call.scope).left_out.borrow_mut().push(call));
        agenda.is_settling.set(false);
    }

    fn resolve_glob(&self, glob: &Glob) -> bool {
        let source = self.target(&glob.import, Namespace::Types, &mut Search::hopeful()).found();
        source.map(|source| glob.source.replace(source)).is_some()
    }

    fn called(&self, call: ItemId) -> Option<Meaning> {
        let path = self.with_item(call, |file, item| file.path(item.tokens.start).0);
        self.macro_at(&self.site(call), &path).found()
    }

    fn expand(&self, call: ItemId, meaning: &Meaning) -> Option<()> {
        let (entry, bytes) = (self.entry(call), &self.agenda.expanded_bytes);
        (entry.order.len() < DEEPEST_EXPANSION && bytes.get() < MOST_EXPANDED_BYTES)
            .then_some(())?;
        self.rewriter(call).is_none().then_some(())?;
        let (file, arguments) = (&entry.file, entry.item.body.as_ref()?);
        let mut folder = Rc::clone(&entry.folder);
        let made = match meaning {
            Meaning::Item(rules) if self.rewriter(*rules).is_none() => {
                self.with_item(*rules, |text, item| {
                    expansion(
                        text.text_of(item.body.as_ref()?),
                        self.edition_of(rules.scope),
                        &entry,
                    )
                })?
            }
            Meaning::Std(path) => match &**path.last()? {
                "include" => {
                    let name =
                        self.text_value(file, file.split(arguments).first()?, DEEPEST_CONCAT)?;
                    read_file(&file.path.parent()?.join(name))
                        .inspect(|it| folder = Folder::beside(it))?
                }
                "cfg_select" => {
                    in_place_of(&entry, file.text_of(&self.selected(file, arguments)?))?
                }
                "thread_local" => return None,
                _ => return Some(()),
            },
            // Another crate's macro is judged by its words, unless it brings in files or names.
            Meaning::Foreign(path) if self.module_of(call.scope) == call.scope => {
                let (rules, edition) = self.foreign_rules(path)?;
                let reaches_out =
                    file.words(arguments).any(|word| matches!(word, "macro_rules" | "mod" | "use"));
                (reaches_out || rules.contains("include!")).then_some(())?;
                expansion(&rules, edition, &entry)?
            }
            _ => return None,
        };
        bytes.set(bytes.get() + made.text.len() + 1000);
        self.add_items(&self.site(call), &made, &made.all(), &folder);
        Some(())
    }

    /// The inside of the arm that `cfg_select!` takes.
    fn selected(&self, file: &File, arms: &Tokens) -> Option<Tokens> {
        let mut start = arms.start;
        loop {
            let arrow =
                (start..arms.end).find(|&at| (file.token(at), file.token(at + 1)) == ("=", ">"))?;
            let inside = file.group(arrow + 2).filter(|_| file.token(arrow + 2) == "{")?;
            match self.evaluate(file, &(start..arrow)) {
                _ if file.token(start) == "_" => return Some(inside),
                Truth::True => return Some(inside),
                Truth::Unknown => return None,
                Truth::False => {
                    start = inside.end + 1 + usize::from(file.token(inside.end + 1) == ",")
                }
            }
        }
    }

    /// A string literal, or `concat!`, `env!` or `stringify!` that comes to one.
    fn text_value(&self, file: &File, tokens: &Tokens, levels: usize) -> Option<String> {
        if tokens.len() == 1 {
            return cfg::string(file.token(tokens.start));
        }
        let (path, bang) = file.path(tokens.start);
        let (inside, levels) = (file.macro_call(bang)?.1, levels.checked_sub(1)?);
        let parts = file.split(&inside);
        let mut values = parts.iter().map(|part| self.text_value(file, part, levels));
        match path.last() {
            "concat" => values.collect(),
            "env" => std::env::var(values.next()??).ok(),
            "stringify" if inside.len() == 1 => Some(file.text_of(&inside).to_owned()),
            macro_rules::MARKER => self.text_value(file, &(inside.start + 1..inside.end), levels),
            _ => None,
        }
    }
}

fn expansion(rules: &str, edition: Edition, call: &Entry) -> Option<Arc<File>> {
    static EXPANSIONS: Mutex<BTreeMap<[String; 3], Option<Arc<File>>>> =
        Mutex::new(BTreeMap::new());
    let arguments = call.file.text_inside(call.item.body.as_ref()?);
    let place = format!("{}:{}", call.file.path.display(), call.item.line);
    let mut expansions = EXPANSIONS.lock().unwrap_or_else(PoisonError::into_inner);
    let made = expansions.entry([place, arguments.to_owned(), rules.to_owned()]);
    made.or_insert_with(|| in_place_of(call, &macro_rules::expand(rules, arguments, edition)?.text))
        .clone()
}

/// A text of its own that starts on the line of the call.
fn in_place_of(call: &Entry, text: &str) -> Option<Arc<File>> {
    File::new(call.file.path.clone(), "\n".repeat(call.item.line as usize - 1) + text).map(Arc::new)
}
