//! What an item's attributes do to it: remove it, leave it alone, add to it, or rewrite it unseen.

use super::cfg::{self, Setting};
use super::ids::ItemId;
use super::outline::{File, Path, Tokens};
use super::{Crate, Meaning, Namespace};
use crate::front::standard;
use crate::front::truth::Truth;

/// Built-in attributes and tools, which change nothing that the front end reads.
const INERT: &str = "inline derive doc allow repr must_use accel automatically_derived bench cfg \
    clippy cold collapse_debuginfo coverage default deny deprecated diagnostic expect export_name \
    forbid global_allocator ignore instruction_set link link_name link_section macro_export \
    macro_use no_implicit_prelude no_link no_mangle non_exhaustive optimize panic_handler path \
    proc_macro proc_macro_attribute proc_macro_derive rust_analyzer rustfmt should_panic \
    target_feature test track_caller unsafe used warn";

impl Crate<'_> {
    pub(super) fn evaluate(&self, file: &File, predicate: &Tokens) -> Truth {
        cfg::evaluate(file, predicate, &|setting: Setting| {
            let truth = setting.truth(self.invocation);
            if truth != Truth::Unknown && setting.is_worth_confirming(truth == Truth::True) {
                self.conditions.borrow_mut().insert(setting, truth == Truth::True);
            }
            truth
        })
    }

    /// The attributes with each `cfg_attr` applied, and whether their item is compiled.
    pub(super) fn effective_attributes(
        &self,
        file: &File,
        written: &[Tokens],
    ) -> (Vec<Tokens>, Truth) {
        let (mut attributes, mut truth) = (Vec::new(), Truth::True);
        let mut pending: Vec<_> = written.iter().rev().cloned().collect();
        while let Some(tokens) = pending.pop() {
            let parts =
                || file.group(tokens.start + 1).map(|it| file.split(&it)).unwrap_or_default();
            match file.token(tokens.start) {
                "cfg" => {
                    let holds =
                        parts().first().map_or(Truth::Unknown, |it| self.evaluate(file, it));
                    truth = truth.min(holds);
                }
                "cfg_attr" if let [predicate, rest @ ..] = &*parts() => {
                    match self.evaluate(file, predicate) {
                        Truth::True => pending.extend(rest.iter().rev().cloned()),
                        Truth::Unknown => truth = truth.min(Truth::Unknown),
                        Truth::False => {}
                    }
                }
                _ => attributes.push(tokens),
            }
        }
        (attributes, truth)
    }

    /// An attribute that may be a macro which rewrites the item. Ours keeps a function's meaning.
    pub(super) fn rewriter(&self, id: ItemId) -> Option<Tokens> {
        let (entry, mut may_be_helper) = (self.entry(id), false);
        if entry.attributes.is_empty() || self.is_model(id.scope) {
            return None;
        }
        let file = &entry.file;
        let found = entry.attributes.iter().find(|tokens| {
            let (path, _) = file.path(tokens.start);
            let Some(first) = path.names.first() else { return false };
            if first == "derive" {
                may_be_helper |= file.words(tokens).skip(1).any(|word| !standard::is_derive(word));
            }
            let is_helper =
                may_be_helper && path.names.len() == 1 && !self.is_imported(id.scope, first);
            !is_helper && path.last() != "kernels" && INERT.split(' ').all(|inert| inert != first)
        });
        found.cloned()
    }

    /// The paths in the item's `derive`s, each with what it names.
    pub(super) fn derived(&self, id: ItemId) -> Vec<(Path, Meaning)> {
        let (entry, is_model) = (self.entry(id), self.is_model(id.scope));
        let lists =
            entry.attributes_named("derive").filter_map(|it| entry.file.group(it.start + 1));
        let paths =
            lists.flat_map(|list| entry.file.split(&list)).map(|it| entry.file.path(it.start).0);
        let meaning = |path: &Path| match is_model {
            true => Meaning::Std(path.names.clone()),
            false => self.resolve_path(id.scope, path.clone(), Namespace::Derives).0,
        };
        paths.map(|path| (path.clone(), meaning(&path))).collect()
    }

    /// Whether the item has this derive of `std`, or our `Element`.
    pub fn derives(&self, id: ItemId, name: &str) -> bool {
        if name == "Element" {
            return self.invocation.derives_element && !self.is_model(id.scope)
                || self.has_attribute(id, "derive", name);
        }
        let is_it = |meaning| matches!(meaning, Meaning::Std(path) if path.last().is_some_and(|last| last == name));
        self.derived(id).into_iter().any(|(_, meaning)| is_it(meaning))
    }

    /// Whether `#[accel::kernels]` is on the function, or on an `impl`, trait or module around it.
    /// The attribute never sees what a macro inside it makes, which has a text of its own.
    pub fn is_annotated(&self, id: ItemId) -> bool {
        self.options(id).is_some()
    }

    /// The words of the nearest such attribute.
    pub fn options(&self, id: ItemId) -> Option<Vec<String>> {
        let text = |id| self.with_item(id, |file, _| std::sync::Arc::as_ptr(file));
        self.way_to(id).take_while(|&step| text(step) == text(id)).find_map(|step| {
            let entry = self.entry(step);
            let own = entry
                .attributes
                .iter()
                .find(|it| entry.file.path(it.start).0.last() == "kernels")?;
            Some(entry.file.words(own).map(str::to_owned).collect())
        })
    }
}
