//! One pass over the tokens of another crate, for all that it could bring into the user's.
//!
//! It resolves no name and judges no `cfg`, so it finds too much rather than too little.

use super::outline::{File, Tokens, read_file};
use super::vocabulary::{Vocabulary, statement};
use crate::front::library::Library;
use crate::front::standard::Receiver;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

pub struct Survey {
    pub library: Arc<Library>,
    pub files: Vec<Arc<File>>,
    /// The rules of each `macro_rules!`.
    pub macros: HashMap<String, Vec<(Arc<File>, Tokens)>>,
    pub exported_macros: HashSet<String>,
    /// What it declares `pub`, modules apart.
    pub exports: HashSet<String>,
    /// Likewise within `impl`s.
    pub members: HashSet<String>,
    /// By the name that follows `as`.
    pub renames: HashMap<String, BTreeSet<String>>,
    pub variants: HashMap<String, HashSet<String>>,
    /// The traits that have a method of each name.
    pub methods: HashMap<String, Vec<(String, Receiver)>>,
    /// By the trait.
    pub impls: HashMap<String, Vec<Implementor>>,
    /// The first names of the paths that it passes on, some of which are crates.
    pub passed_on: BTreeSet<String>,
    written: OnceLock<Arc<Vocabulary>>,
    path_heads: OnceLock<Vec<String>>,
}

/// The type that an `impl` is for.
pub struct Implementor {
    /// Whether each reference around it is `&mut`, from the outside.
    pub references: Vec<bool>,
    pub outline: Outline,
}

pub enum Outline {
    Named(String),
    Slice,
    Array,
    Tuple,
    /// A type parameter, with the traits that it and its `Target` are bound by.
    Parameter {
        bounds: Vec<String>,
        target_bounds: Vec<String>,
    },
    /// A variable of a macro in this file.
    Blank(MacroFile),
}

pub struct MacroFile(Arc<File>);

impl MacroFile {
    pub fn may_supply(&self, ty: &str) -> bool {
        !self.0.macros_with(ty, &self.0.all()).is_empty()
    }
}

impl Survey {
    /// `None` if its source cannot be found.
    pub fn of(library: Arc<Library>) -> Option<Self> {
        library.sources.first()?.is_file().then_some(())?;
        let files = library.sources.iter().filter_map(|path| read_file(path)).collect();
        Some(Self::of_files(library, files))
    }

    pub fn of_files(library: Arc<Library>, files: Vec<Arc<File>>) -> Self {
        let mut survey = Self {
            library,
            files: files.clone(),
            macros: HashMap::new(),
            exported_macros: HashSet::new(),
            exports: HashSet::new(),
            members: HashSet::new(),
            renames: HashMap::new(),
            variants: HashMap::new(),
            methods: HashMap::new(),
            impls: HashMap::new(),
            passed_on: BTreeSet::new(),
            written: OnceLock::new(),
            path_heads: OnceLock::new(),
        };
        for file in &files {
            let mut impl_end = 0;
            file.all()
                .filter(|&at| file.is_word(at))
                .for_each(|at| survey.note(file, at, &mut impl_end));
        }
        survey
    }

    /// What it could write, if it is a procedural macro or helps one.
    pub fn written(&self) -> Arc<Vocabulary> {
        Arc::clone(self.written.get_or_init(|| {
            let mut vocabulary = Vocabulary::default();
            self.files.iter().for_each(|file| vocabulary.add_written_by(file));
            vocabulary.into()
        }))
    }

    /// The first names of its paths. Those that it only writes into its output are left out.
    pub fn path_heads(&self) -> Vec<String> {
        let find = || {
            let mut heads = BTreeSet::new();
            for file in &self.files {
                let mut at = 1;
                while at < file.all().end {
                    if file.is_word(at) && file.is_separator(at + 1) && file.token(at - 1) != ":" {
                        heads.insert(file.name(at));
                    }
                    at = file.macro_tokens(at).map_or(at + 1, |inside| inside.end);
                }
            }
            heads.into_iter().map(str::to_owned).collect()
        };
        self.path_heads.get_or_init(find).clone()
    }

    fn note(&mut self, file: &Arc<File>, at: usize, impl_end: &mut usize) {
        let rest = || statement(file, at..file.all().end);
        let body = || file.group(rest().find(|&at| file.token(at) == "{")?);
        let name = || file.name(at + 1).to_owned();
        match file.token(at) {
            "macro_rules" if let Some(rules) = file.macro_tokens(at + 1) => {
                let all = self.macros.entry(file.name(at + 2).to_owned()).or_default();
                all.push((Arc::clone(file), rules));
            }
            "macro_export" => {
                let keyword = (at..file.all().end).find(|&at| file.token(at) == "macro_rules");
                self.exported_macros.extend(keyword.map(|at| file.name(at + 2).to_owned()));
            }
            "crate" if file.token(at.wrapping_sub(1)) == "extern" => {
                _ = self.passed_on.insert(name())
            }
            "pub" if file.token(at + 1) == "use" => {
                let end = rest().last().map_or(at, |last| file.skip(last));
                let list = file.group(at + 2).map(|list| file.split(&list));
                for path in list.unwrap_or_else(|| std::iter::once(at + 2..end).collect()) {
                    self.passed_on.extend(file.words(&path).next().map(str::to_owned));
                }
                for at in (at..end).filter(|&at| file.token(at) == "as") {
                    let old = self.renames.entry(file.name(at + 1).to_owned()).or_default();
                    old.insert(file.name(at - 1).to_owned());
                }
            }
            "pub" if file.is_word(at + 1) => {
                let is_keyword = |word: &&str| {
                    matches!(
                        *word,
                        "fn" | "const"
                            | "static"
                            | "mut"
                            | "struct"
                            | "enum"
                            | "union"
                            | "type"
                            | "trait"
                            | "unsafe"
                            | "async"
                            | "extern"
                    )
                };
                let tokens = at + 1..file.all().end.min(at + 7);
                if is_keyword(&file.token(at + 1)) {
                    let names = if at < *impl_end { &mut self.members } else { &mut self.exports };
                    names.extend(
                        file.words(&tokens).find(|word| !is_keyword(word)).map(str::to_owned),
                    );
                }
            }
            "enum" if let Some(body) = body() => {
                self.variants
                    .entry(name())
                    .or_default()
                    .extend(file.words(&body).map(str::to_owned));
            }
            "trait" if let Some(body) = body() => {
                for at in body.filter(|&at| file.token(at) == "fn") {
                    let method = receiver(file, at).map(|receiver| (name(), receiver));
                    self.methods.entry(file.name(at + 1).to_owned()).or_default().extend(method);
                }
            }
            "impl"
                if matches!(
                    file.token(at.wrapping_sub(1)),
                    "" | "{" | "}" | "(" | ";" | "]" | "*" | "unsafe"
                ) =>
            {
                *impl_end = body().map_or(0, |body| body.end).max(*impl_end);
                let header: Vec<_> =
                    rest().skip(1).take_while(|&at| file.token(at) != "{").collect();
                if let Some((definition, implementor)) = implementor(file, &header) {
                    self.impls.entry(definition).or_default().push(implementor);
                }
            }
            _ => {}
        }
    }
}

/// How the function whose `fn` is at `at` takes `self`.
fn receiver(file: &File, at: usize) -> Option<Receiver> {
    let lists = statement(file, at..file.all().end).take_while(|&at| file.token(at) != "{");
    lists.filter_map(|at| file.group(at)).find_map(|list| {
        let first = file.split(&list).into_iter().next()?;
        let has = |text| first.clone().any(|at| file.token(at) == text);
        has("self").then(|| match (has("&"), has("mut")) {
            (false, _) => Receiver::Value,
            (true, false) => Receiver::Shared,
            (true, true) => Receiver::Unique,
        })
    })
}

/// The parts of `tokens` between the separators that lie in no angle brackets.
fn split<'t>(file: &File, tokens: &'t [usize], separator: &str) -> Vec<&'t [usize]> {
    let mut depth = 0;
    let is_separator = |&at: &usize| {
        match file.token(at) {
            "<" => depth += 1,
            ">" if file.token(at - 1) != "-" => depth -= 1,
            _ => {}
        }
        let is_in_path = file.is_separator(at) || file.is_separator(at - 1);
        depth == 0 && file.token(at) == separator && !is_in_path
    };
    tokens.split(is_separator).collect()
}

/// The last name of the path that `tokens` start with.
fn last_name(file: &File, tokens: &[usize]) -> Option<String> {
    let path = tokens.iter().take_while(|&&at| !matches!(file.token(at), "<" | "("));
    path.filter(|&&at| file.is_word(at)).last().map(|&at| file.name(at).to_owned())
}

/// The trait and the type in what follows `impl`.
fn implementor(file: &Arc<File>, header: &[usize]) -> Option<(String, Implementor)> {
    let text = |tokens: &[usize]| tokens.first().map_or("", |&at| file.token(at));
    let generics = if text(header) == "<" { split(file, header, ">")[0] } else { &[] };
    let header = header.get(generics.len() + usize::from(!generics.is_empty())..)?;
    let clauses = split(file, header, "where");
    let &[definition, mut ty, ..] = &*split(file, clauses[0], "for") else { return None };
    let mut references = Vec::new();
    while text(ty) == "&" {
        ty = &ty[1 + usize::from(text(&ty[1..]).starts_with('\''))..];
        references.push(text(ty) == "mut");
        ty = &ty[usize::from(text(ty) == "mut")..];
    }
    let lists = [generics.get(1..), clauses.get(1).copied()].into_iter().flatten();
    let predicates: Vec<_> =
        lists.flat_map(|list| split(file, list, ",")).map(|it| split(file, it, ":")).collect();
    let bounds_on = |subject: &[&str]| {
        let is_it = |parts: &&Vec<&[usize]>| {
            parts[0].iter().map(|&at| file.token(at)).eq(subject.iter().copied())
        };
        let lists = predicates.iter().filter(is_it).filter_map(|parts| parts.get(1));
        let bounds =
            lists.flat_map(|list| split(file, list, "+")).filter(|bound| text(bound) != "?");
        bounds.filter_map(|bound| last_name(file, bound)).collect()
    };
    let outline = match text(ty) {
        "[" if file.group(ty[0])?.any(|at| file.token(at) == ";") => Outline::Array,
        "[" => Outline::Slice,
        "(" => Outline::Tuple,
        "$" if text(&ty[1..]) != "crate" => Outline::Blank(MacroFile(Arc::clone(file))),
        name if ty.len() == 1 && predicates.iter().any(|parts| text(parts[0]) == name) => {
            Outline::Parameter {
                bounds: bounds_on(&[name]),
                target_bounds: bounds_on(&[name, ":", ":", "Target"]),
            }
        }
        _ => Outline::Named(last_name(file, ty)?),
    };
    Some((last_name(file, definition)?, Implementor { references, outline }))
}
