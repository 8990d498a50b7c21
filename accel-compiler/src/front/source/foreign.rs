//! What another crate may bring into the user's: names, macros and the methods of traits.

use super::ids::ScopeId;
use super::summaries::Family;
use super::survey::{Implementor, Survey};
use super::vocabulary::Vocabulary;
use super::{Crate, Gap, Lookup};
use crate::front::library::{Edition, Library};
use crate::front::standard::{self, Receiver};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

/// They write nothing of their own into a procedural macro's output.
const PARSERS: [&str; 5] = ["syn", "quote", "proc_macro2", "unicode_ident", "proc_macro"];

/// A method of a trait that is imported from another crate.
#[derive(Clone)]
pub struct ForeignMethod {
    pub family: Family,
    pub definition: String,
    pub receiver: Receiver,
}

impl Family {
    /// The `impl`s of a trait, unless it is none of the family's.
    pub fn implementors(&self, definition: &str) -> Option<impl Iterator<Item = &Implementor>> {
        let all = self.0.iter().filter_map(move |survey| survey.impls.get(definition));
        let is_own = self.0.iter().any(|survey| survey.exports.contains(definition));
        is_own.then(|| all.flatten())
    }

    /// `name`, and all that is passed on under it.
    fn originals(&self, name: &str) -> Vec<String> {
        let (mut names, mut known) = (vec![name.to_owned()], 0);
        while let Some(name) = names.get(known).cloned() {
            for old in self.0.iter().filter_map(|survey| survey.renames.get(&name)).flatten() {
                names.extend((!names.contains(old)).then(|| old.clone()));
            }
            known += 1;
        }
        names
    }

    fn procedural(&self, name: &str) -> impl Iterator<Item = &Arc<Survey>> {
        self.0.iter().filter(move |survey| {
            let root = survey.files.first().filter(|_| survey.library.is_procedural);
            root.is_some_and(|file| file.words(&file.all()).any(|word| word == name))
        })
    }
}

fn survey(library: Arc<Library>) -> Option<Arc<Survey>> {
    static SURVEYS: Mutex<BTreeMap<PathBuf, Option<Arc<Survey>>>> = Mutex::new(BTreeMap::new());
    let mut surveys = SURVEYS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = surveys.entry(library.sources.first()?.clone());
    known.or_insert_with(|| Survey::of(library).map(Arc::new)).clone()
}

impl Crate<'_> {
    /// Absent only in a forecast, which takes other crates to be harmless.
    pub fn family(&self, name: &str) -> Lookup<Family> {
        self.families.get(name.to_owned(), |_| {
            let passed_on = |survey: &Survey| survey.passed_on.iter().cloned().collect();
            match self
                .invocation
                .library(name)
                .and_then(|first| self.with_dependencies(first, passed_on))
            {
                Some(all) => Lookup::Found(Family(all.into())),
                None if self.invocation.is_forecast => Lookup::Absent,
                None => Lookup::unknown(format!("the source of `{name}` cannot be found")),
            }
        })
    }

    fn with_dependencies(
        &self,
        first: Arc<Library>,
        names: impl Fn(&Survey) -> Vec<String>,
    ) -> Option<Vec<Arc<Survey>>> {
        let (mut all, mut known) = (vec![survey(first)?], 0);
        while let Some(user) = all.get(known).cloned() {
            for name in names(&user).iter().filter(|name| !PARSERS.contains(&name.as_str())) {
                if let Some(library) = user.library.dependency(name, &self.invocation.search_paths)
                {
                    let next = survey(library)?;
                    all.extend(all.iter().all(|other| !Arc::ptr_eq(other, &next)).then_some(next));
                }
            }
            known += 1;
        }
        Some(all)
    }

    /// Whether our models are known to allow for the crate's traits and names.
    fn is_familiar(&self, name: &str) -> bool {
        self.models.borrow().iter().any(|known| known.2 == name)
            || self.invocation.dependency(name).is_some_and(|found| found.library == "rayon")
    }

    /// Whether a glob of this path may import `name`.
    pub(super) fn may_export(&self, path: &[String], name: &str) -> bool {
        if self.invocation.has_crate(name)
            || standard::is_built_in(name) && self.is_familiar(&path[0])
        {
            return false;
        }
        let found = self.family(&path[0]).and_then(|family| {
            let has = |survey: &Arc<Survey>| {
                let variants = path.last().and_then(|last| survey.variants.get(last));
                survey.exports.contains(name)
                    || survey.renames.contains_key(name)
                    || variants.is_some_and(|all| all.contains(name))
            };
            if family.0.iter().any(has) { Lookup::Found(()) } else { Lookup::Absent }
        });
        !found.is_absent()
    }

    /// A model leaves much of its crate out.
    pub(super) fn left_out_of_model(&self, scope: ScopeId, name: &str) -> Option<Gap> {
        let krate = self.crate_name(scope).filter(|krate| krate != "std")?;
        let cause = format!("`{krate}` may have a `{name}` that accel has no model of");
        self.may_export(&[krate], name).then(|| Gap::new(cause))
    }

    /// Likewise for the members of its types.
    pub fn left_out_member(&self, scope: ScopeId, name: &str) -> Option<Gap> {
        let krate = self.crate_name(scope).filter(|krate| krate != "std")?;
        match self.family(&krate) {
            Lookup::Found(family) => (family.0[0].members.contains(name))
                .then(|| Gap::new(format!("`{krate}` has a `{name}` that accel has no model of"))),
            other => other.gap(),
        }
    }

    /// The methods of this name that an import brings. A glob counts as importing every trait.
    pub(super) fn foreign_methods(
        &self,
        path: &[String],
        is_glob: bool,
        name: &str,
    ) -> Lookup<Vec<ForeignMethod>> {
        if self.is_familiar(&path[0]) {
            return Lookup::Absent;
        }
        self.family(&path[0]).map(|family| {
            let imported = family.originals(&path[path.len() - 1]);
            let all = family.0.iter().filter_map(|survey| survey.methods.get(name)).flatten();
            all.filter(|(definition, _)| is_glob || imported.contains(definition))
                .cloned()
                .map(|(definition, receiver)| ForeignMethod {
                    family: family.clone(),
                    definition,
                    receiver,
                })
                .collect()
        })
    }

    pub(super) fn has_foreign_macro(&self, path: &[String]) -> Lookup<()> {
        self.family(&path[0]).and_then(|family| {
            let has = |name: &String| {
                family.0.iter().any(|survey| survey.exported_macros.contains(name))
                    || !standard::is_prelude_macro(name) && family.procedural(name).next().is_some()
            };
            match family.originals(&path[path.len() - 1]).iter().any(has) {
                true => Lookup::Found(()),
                false => Lookup::Absent,
            }
        })
    }

    /// The rules of another crate's macro, if it has only one of that name.
    pub(super) fn foreign_rules(&self, path: &[String]) -> Option<(String, Edition)> {
        let family = self.family(&path[0]).found()?;
        let survey = family.0.first()?;
        let [(file, rules)] = &**survey.macros.get(path.last()?)? else { return None };
        Some((
            file.text_of(rules).replace("$crate", &format!("::{}", path[0])),
            survey.library.edition,
        ))
    }

    /// The words of another crate's macro, and of those that it calls. `None` if it may write anything.
    pub(super) fn foreign_vocabulary(&self, path: &[String]) -> Option<Vec<Arc<Vocabulary>>> {
        let family = match self.family(&path[0]) {
            Lookup::Found(family) => family,
            other => return other.is_absent().then(Vec::new),
        };
        let (mut names, mut known) = (family.originals(path.last()?), 0);
        let (mut of_rules, mut all) = (Vocabulary::default(), Vec::new());
        while let Some(name) = names.get(known).cloned() {
            let definitions: Vec<_> =
                family.0.iter().filter_map(|it| it.macros.get(&name)).flatten().collect();
            for (file, rules) in &definitions {
                of_rules.add_rules(file, rules);
                for called in file.called_macros(rules)? {
                    (called.last() != "include").then_some(())?;
                    let new = family
                        .originals(called.last())
                        .into_iter()
                        .filter(|it| !names.contains(it));
                    names.extend(new.collect::<Vec<_>>());
                }
            }
            if known == 0 || definitions.is_empty() && !standard::is_prelude_macro(&name) {
                for survey in family.procedural(&name) {
                    let helpers =
                        self.with_dependencies(Arc::clone(&survey.library), Survey::path_heads)?;
                    all.extend(helpers.iter().map(|helper| helper.written()));
                }
            }
            known += 1;
        }
        all.extend((!of_rules.words.is_empty()).then(|| Arc::new(of_rules)));
        (!all.is_empty()).then_some(all)
    }
}
