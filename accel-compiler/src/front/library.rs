//! A compiled dependency, and the way from it to its source.

use std::collections::BTreeMap;
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Debug)]
pub struct Library {
    pub identity: Dependency,
    pub edition: Edition,
    /// Whether it is a crate of procedural macros.
    pub is_procedural: bool,
    /// Its Rust files, the root first. There are none if the build left no list of them.
    pub sources: Vec<PathBuf>,
    compiled: PathBuf,
    searched: Mutex<BTreeMap<String, bool>>,
}

impl Library {
    pub fn at(compiled: &Path) -> Arc<Self> {
        static READ: Mutex<BTreeMap<PathBuf, Arc<Library>>> = Mutex::new(BTreeMap::new());
        let mut read = READ.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(read.entry(compiled.to_owned()).or_insert_with(|| Self::read(compiled).into()))
    }

    /// Beside `libNAME-HASH.rlib`, rustc leaves `NAME-HASH.d`, which lists the sources.
    fn read(compiled: &Path) -> Self {
        let stem = stem(compiled);
        let listing = std::fs::read_to_string(compiled.with_file_name(format!("{stem}.d")));
        let listing = listing.unwrap_or_default();
        let rule = listing.lines().next().and_then(|line| line.split_once(": "));
        let sources = rule.map_or("", |(_, sources)| sources).replace("\\ ", "\0");
        let sources = sources.split(' ').filter(|name| name.ends_with(".rs"));
        let sources: Vec<PathBuf> = sources.map(|name| name.replace('\0', " ").into()).collect();
        let manifest = sources.first().and_then(|root| {
            let mut folders = root.ancestors();
            folders.find_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok())
        });
        let field = |name| package_field(manifest.as_ref()?, name);
        Self {
            identity: Dependency {
                library: stem.split('-').next().unwrap_or_default().to_owned(),
                // One that comes from a workspace is not known.
                version: field("version").flatten().unwrap_or_default().to_owned(),
            },
            edition: match field("edition") {
                None if manifest.is_some() => Edition::Of2015,
                year => year.flatten().map(Edition::of).unwrap_or_default(),
            },
            is_procedural: compiled.extension() == Some(std::env::consts::DLL_EXTENSION.as_ref()),
            searched: Mutex::default(),
            sources,
            compiled: compiled.to_owned(),
        }
    }

    /// The library that this one knows by `name`.
    pub fn dependency(&self, name: &str, search_paths: &[PathBuf]) -> Option<Arc<Self>> {
        let builds = search_paths.iter().flat_map(|folder| builds_in(folder, name));
        let builds: Vec<_> = builds.map(|compiled| Self::at(&compiled)).collect();
        if builds.iter().all(|build| build.sources.first() == builds[0].sources.first()) {
            return builds.into_iter().next();
        }
        // Metadata names the exact build of each dependency.
        builds.into_iter().find(|build| self.has_text(&stem(&build.compiled)[name.len()..]))
    }

    /// Searches its metadata, which holds the strings of the functions that can be inlined.
    pub fn has_text(&self, text: &str) -> bool {
        let search = || {
            let alone = std::fs::read(self.compiled.with_extension("rmeta"));
            contains(&alone.or_else(|_| std::fs::read(&self.compiled)).unwrap_or_default(), text)
        };
        let mut searched = self.searched.lock().unwrap_or_else(PoisonError::into_inner);
        *searched.entry(text.to_owned()).or_insert_with(search)
    }
}

/// `skip_until` is optimised even where the macro is not.
fn contains(mut bytes: &[u8], text: &str) -> bool {
    let Some((&first, others)) = text.as_bytes().split_first() else { return true };
    while bytes.skip_until(first).is_ok_and(|skipped| skipped > 0) {
        if bytes.starts_with(others) {
            return true;
        }
    }
    false
}

/// `NAME-HASH`.
fn stem(compiled: &Path) -> &str {
    let stem = compiled.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
    let has_prefix = compiled.extension().is_none_or(|extension| extension != "dll");
    stem.strip_prefix("lib").filter(|_| has_prefix).unwrap_or(stem)
}

/// The compiled libraries of this name.
fn builds_in(folder: &Path, name: &str) -> Vec<PathBuf> {
    type Builds = BTreeMap<String, Vec<PathBuf>>;
    static LISTED: Mutex<BTreeMap<PathBuf, Builds>> = Mutex::new(BTreeMap::new());
    let list = || {
        let mut builds = Builds::new();
        let kinds = ["rmeta", "rlib", std::env::consts::DLL_EXTENSION];
        for path in folder.read_dir().into_iter().flatten().flatten().map(|file| file.path()) {
            if path.extension().is_some_and(|kind| kinds.iter().any(|other| kind == *other)) {
                let name = stem(&path).split('-').next().unwrap_or_default().to_owned();
                builds.entry(name).or_default().push(path);
            }
        }
        // `cargo check` leaves metadata of a crate of macros, which does not show what it is.
        let is_macro = |path: &PathBuf| path.extension() == Some(kinds[2].as_ref());
        builds.values_mut().for_each(|all| all.sort_by_key(|path| (!is_macro(path), path.clone())));
        builds
    };
    let mut listed = LISTED.lock().unwrap_or_else(PoisonError::into_inner);
    listed.entry(folder.to_owned()).or_insert_with(list).get(name).cloned().unwrap_or_default()
}

/// A field of `[package]`, with its value if that is a plain string.
fn package_field<'m>(manifest: &'m str, name: &str) -> Option<Option<&'m str>> {
    let package = manifest.lines().skip_while(|line| line.trim() != "[package]").skip(1);
    let mut package = package.take_while(|line| !line.starts_with('['));
    Some(package.find_map(|line| line.strip_prefix(name))?.split('"').nth(1))
}

/// What a dependency's manifest says.
#[derive(Clone, Debug)]
pub struct Dependency {
    /// The name of its library.
    pub library: String,
    /// Such as `0.30.2`.
    pub version: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Edition {
    Of2015,
    Of2018,
    Of2021,
    #[default]
    Of2024,
}

impl Edition {
    pub fn of(year: &str) -> Self {
        match year {
            "2015" => Self::Of2015,
            "2018" => Self::Of2018,
            "2021" => Self::Of2021,
            _ => Self::Of2024,
        }
    }
}
