//! Models: Rust source that says what `std` and some other crates do, in terms that we can lower.

use super::ids::ScopeId;
use super::outline::File;
use super::{Crate, Lookup, Meaning};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

struct Model {
    /// The name of the crate's library.
    name: &'static str,
    /// The starts of the version numbers that it was tested against.
    versions: &'static [&'static str],
    /// Releases among those that behave otherwise.
    except: &'static [&'static str],
    source: &'static str,
    file: OnceLock<Arc<File>>,
}

macro_rules! model {
    ($name:literal, $versions:expr, $(except $except:literal,)* $($file:literal),+) => {
        Model {
            name: $name,
            versions: &$versions,
            except: &[$($except),*],
            source: concat!($(include_str!(concat!("../../../models/", $file, ".rs"))),+),
            file: OnceLock::new(),
        }
    };
}

static MODELS: [Model; 7] = [
    model!(
        "std",
        [],
        "std/traits",
        "std/numbers",
        "std/chars",
        "std/options",
        "std/slices",
        "std/iterators"
    ),
    model!("accel", [""], "accel"),
    model!("num_traits", ["0.2."], "num_traits"),
    model!("num_complex", ["0.4."], "num_complex"),
    model!("glam", ["0.30."], except "0.30.0", except "0.30.1", "glam/vectors", "glam/matrices"),
    model!("image", ["0.25."], "image"),
    model!("ndarray", ["0.17."], "ndarray/arrays", "ndarray/slices", "ndarray/zip"),
];

impl Model {
    fn covers(&self, version: &str) -> bool {
        self.versions.iter().any(|start| version.starts_with(start))
            && !self.except.contains(&version)
    }
}

#[test]
fn other_versions_are_not_covered() {
    let glam = MODELS.iter().find(|model| model.name == "glam").unwrap();
    assert_eq!(
        ["0.30.10", "0.30.1", "0.31.0", "0.3.0", ""].map(|version| glam.covers(version)),
        [true, false, false, false, false]
    );
}

impl Crate<'_> {
    fn load(&self, model: &'static Model, crate_name: &str) -> ScopeId {
        if let Some(&(root, ..)) = self.models.borrow().iter().find(|known| known.1 == model.name) {
            return root;
        }
        let lexed = || File::new(PathBuf::from(model.name), model.source.to_owned());
        let file =
            model.file.get_or_init(|| Arc::new(lexed().expect("a model's brackets balance")));
        let root = self.add_root(file);
        self.models.borrow_mut().push((root, model.name, crate_name.to_owned()));
        self.settle();
        root
    }

    pub fn std_root(&self) -> ScopeId {
        self.load(&MODELS[0], "std")
    }

    pub fn is_model(&self, scope: ScopeId) -> bool {
        self.model_name(scope).is_some()
    }

    pub fn is_std(&self, scope: ScopeId) -> bool {
        self.model_name(scope) == Some("std")
    }

    /// Whether a call into this scope may be a loop. glam's `dot` and `extend` are none.
    pub fn models_sequences(&self, scope: ScopeId) -> bool {
        self.model_name(scope).is_some_and(|name| name != "glam")
    }

    pub(super) fn model_name(&self, scope: ScopeId) -> Option<&'static str> {
        let root = self.root_of(scope);
        self.models.borrow().iter().find(|known| known.0 == root).map(|known| known.1)
    }

    /// The user's name for the crate that a model's scope stands for.
    pub fn crate_name(&self, scope: ScopeId) -> Option<String> {
        let root = self.root_of(scope);
        self.models.borrow().iter().find(|known| known.0 == root).map(|known| known.2.clone())
    }

    pub(super) fn loaded_models(&self) -> Vec<ScopeId> {
        self.std_root();
        self.models.borrow().iter().map(|known| known.0).collect()
    }

    /// What the name of another crate means in `scope`.
    pub(super) fn external_crate(&self, scope: ScopeId, name: &str) -> Lookup<Meaning> {
        match name {
            "std" | "core" | "alloc" => return Lookup::Found(Meaning::Std(Vec::new())),
            "self" => return Lookup::Found(Meaning::Module(self.root_of(scope))),
            _ => {}
        }
        let model = match self.is_model(scope) {
            true => MODELS.iter().find(|model| model.name == name),
            false => self.invocation.dependency(name).and_then(|found| {
                MODELS
                    .iter()
                    .find(|model| model.name == found.library && model.covers(&found.version))
            }),
        };
        match model {
            Some(model) => Lookup::Found(Meaning::Module(self.load(model, name))),
            None if self.invocation.has_crate(name) => {
                Lookup::Found(Meaning::Foreign(vec![name.to_owned()]))
            }
            None => Lookup::Absent,
        }
    }

    /// Says so if the crate has a dependency whose version a model does not cover.
    pub fn uncovered_version(&self) -> Option<String> {
        MODELS.iter().find_map(|model| {
            let found = self.invocation.dependency(model.name)?;
            let covered: Vec<_> =
                model.versions.iter().map(|start| start.trim_end_matches('.')).collect();

            (!model.covers(&found.version)).then(|| {
                format!(
                    "accel knows `{}` {}, not {}",
                    model.name,
                    covered.join(" and "),
                    found.version
                )
            })
        })
    }
}
