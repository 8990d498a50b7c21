//! Reads a crate's modules, and resolves the paths in them as far as the file of each definition.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// From the crate's root.
pub type ModulePath = Vec<String>;
/// As it is written.
type Path = Vec<String>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    /// The modules of two files.
    pub from: ModulePath,
    pub to: ModulePath,
    name: String,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [from, to] = [&self.from, &self.to]
            .map(|path| if path.is_empty() { "the root".to_owned() } else { path.join("::") });
        write!(f, "{from} imports {} from {to}", self.name)
    }
}

#[derive(Default)]
struct Module {
    /// The module whose file holds it.
    file: ModulePath,
    defined: BTreeSet<String>,
    /// What each `use` binds, also within functions. A glob binds `*`.
    bindings: Vec<(String, Path)>,
    /// Each path, and whether it is only re-exported.
    named: BTreeSet<(Path, bool)>,
    exported_macros: Vec<String>,
}

#[derive(Default)]
pub struct Crate(BTreeMap<ModulePath, Module>);

/// Gives the text of a file below `src`.
type Files<'a> = dyn Fn(&str) -> Option<String> + 'a;

enum Target {
    Module(ModulePath),
    Item(ModulePath, String),
}

impl Crate {
    pub fn read(files: &Files<'_>) -> Self {
        let mut all = Self::default();
        all.read_file(Vec::new(), files);
        all
    }

    fn read_file(&mut self, path: ModulePath, files: &Files<'_>) {
        let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
        let text = files(&format!("{stem}/mod.rs")).or_else(|| files(&format!("{stem}.rs")));
        let text = text.unwrap_or_else(|| panic!("`{stem}` has no file"));
        let file = syn::parse_file(&text).unwrap_or_else(|error| panic!("{stem}: {error}"));
        self.read_items(path.clone(), path, &file.items, files);
    }

    fn read_items(
        &mut self,
        path: ModulePath,
        file: ModulePath,
        items: &[Item],
        files: &Files<'_>,
    ) {
        let mut module = Module { file: file.clone(), ..Module::default() };
        for item in items {
            let (attributes, name) = head(item);
            match item {
                _ if is_test(attributes) => {}
                Item::Mod(child) => {
                    let below = [&path[..], &[child.ident.to_string()]].concat();
                    match &child.content {
                        Some((_, items)) => self.read_items(below, file.clone(), items, files),
                        None => self.read_file(below, files),
                    }
                }
                _ => {
                    let name = name.map(ToString::to_string);
                    if attributes.iter().any(|own| own.path().is_ident("macro_export")) {
                        module.exported_macros.extend(name.clone());
                    }
                    module.defined.extend(name);
                    module.visit_item(item);
                }
            }
        }
        self.0.insert(path, module);
    }

    pub fn imports(&self) -> BTreeSet<Import> {
        let mut imports = BTreeSet::new();
        for (path, module) in &self.0 {
            for (named, is_re_export) in &module.named {
                for target in self.resolve(path, named, 0) {
                    // What is then taken from a module is named in a path of its own.
                    let Target::Item(home, name) = target else { continue };
                    let (from, to) = (module.file.clone(), self.0[&home].file.clone());
                    if from != to && !(*is_re_export && to.starts_with(&from)) {
                        imports.insert(Import { from, to, name });
                    }
                }
            }
        }
        imports
    }

    /// A name may stand for a module and a function at once. Another crate's path gives nothing.
    fn resolve(&self, within: &ModulePath, path: &[String], depth: usize) -> Vec<Target> {
        let mut targets = vec![Target::Module(within.clone())];
        for (position, name) in path.iter().enumerate() {
            let module = targets.iter().find_map(|target| match target {
                Target::Module(module) => Some(module.clone()),
                Target::Item(..) => None,
            });
            // The rest is a variant or an associated item.
            let Some(mut module) = module else { break };
            targets = match name.as_str() {
                "crate" => vec![Target::Module(Vec::new())],
                "self" => vec![Target::Module(module)],
                "super" => Vec::from_iter(module.pop().map(|_| Target::Module(module))),
                _ => match self.look_up(&module, name, depth) {
                    // A macro has defined it there.
                    None if position > 0 => vec![Target::Item(module, name.clone())],
                    found => found.unwrap_or_default(),
                },
            };
        }
        targets
    }

    fn look_up(&self, path: &ModulePath, name: &str, depth: usize) -> Option<Vec<Target>> {
        // `use survey::survey` would otherwise be followed for ever.
        const DEEPEST: usize = 6;
        let (module, child) = (&self.0[path], [&path[..], &[name.to_owned()]].concat());
        let item = |home: &ModulePath| Target::Item(home.clone(), name.to_owned());
        let mut found =
            Vec::from_iter(self.0.contains_key(&child).then_some(Target::Module(child)));
        found.extend((name == "*" || module.defined.contains(name)).then(|| item(path)));
        let exporters = self.0.iter().filter(|_| path.is_empty());
        let exporters =
            exporters.filter(|(_, own)| own.exported_macros.iter().any(|own| own == name));
        found.extend(exporters.map(|(home, _)| item(home)));
        let bound = |wanted| {
            let all =
                module.bindings.iter().filter(move |(own, _)| own == wanted && depth < DEEPEST);
            all.map(|(_, source)| source)
        };
        let is_bound = name != "*" && bound(name).next().is_some();
        found.extend(
            bound(name)
                .filter(|_| is_bound)
                .flat_map(|source| self.resolve(path, source, depth + 1)),
        );
        if is_bound || !found.is_empty() {
            return Some(found);
        }
        let globbed = bound("*")
            .flat_map(|source| self.resolve(path, &source[..source.len() - 1], depth + 1));
        globbed.into_iter().find_map(|target| match target {
            Target::Module(other) => self.look_up(&other, name, depth + 1),
            Target::Item(..) => None,
        })
    }
}

/// An item's attributes, and the name that it defines.
fn head(item: &Item) -> (&[Attribute], Option<&syn::Ident>) {
    match item {
        Item::Const(own) => (&own.attrs, Some(&own.ident)),
        Item::Enum(own) => (&own.attrs, Some(&own.ident)),
        Item::Fn(own) => (&own.attrs, Some(&own.sig.ident)),
        Item::Macro(own) => (&own.attrs, own.ident.as_ref()),
        Item::Static(own) => (&own.attrs, Some(&own.ident)),
        Item::Struct(own) => (&own.attrs, Some(&own.ident)),
        Item::Trait(own) => (&own.attrs, Some(&own.ident)),
        Item::Type(own) => (&own.attrs, Some(&own.ident)),
        Item::Impl(own) => (&own.attrs, None),
        Item::Mod(own) => (&own.attrs, None),
        Item::Use(own) => (&own.attrs, None),
        _ => (&[], None),
    }
}

fn is_test(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|own| {
        let condition = || own.parse_args::<syn::Ident>();
        own.path().is_ident("test")
            || own.path().is_ident("cfg") && condition().is_ok_and(|name| name == "test")
    })
}

impl Module {
    fn add_use(&mut self, mut path: Path, tree: &UseTree, is_re_export: bool) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree, is_re_export);
            }
            UseTree::Group(group) => {
                return group
                    .items
                    .iter()
                    .for_each(|tree| self.add_use(path.clone(), tree, is_re_export));
            }
            UseTree::Name(own) => (own.ident.to_string(), None),
            UseTree::Rename(own) => (own.ident.to_string(), Some(own.rename.to_string())),
            UseTree::Glob(_) => ("*".to_owned(), None),
        };
        path.extend((last != "self").then_some(last));
        self.bindings.push((name.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone()));
        self.named.insert((path, is_re_export));
    }

    /// A single name is a local variable, or has been counted at its `use`.
    fn add_path(&mut self, path: Path) {
        self.named.extend((path.len() > 1).then_some((path, false)));
    }

    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut punctuation) = (Path::new(), String::new());
        for token in tokens {
            if let TokenTree::Punct(mark) = &token {
                punctuation.push(mark.as_char());
                continue;
            }
            let before = std::mem::take(&mut punctuation);
            if before != "::" {
                self.add_path(std::mem::take(&mut path));
            }
            match token {
                // `$crate` is resolved where the macro is called.
                TokenTree::Ident(name) if before.ends_with('$') => path.push(format!("${name}")),
                TokenTree::Ident(name) => path.push(name.to_string()),
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                _ => {}
            }
        }
        self.add_path(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(Path::new(), &item.tree, !matches!(item.vis, Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.add_path(path.segments.iter().map(|step| step.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        let quotes = ["quote", "quote_spanned", "parse_quote", "parse_quote_spanned"];
        if !call
            .path
            .segments
            .last()
            .is_some_and(|last| quotes.iter().any(|name| last.ident == name))
        {
            self.add_tokens(call.tokens.clone());
        }
    }

    fn visit_expr_block(&mut self, block: &syn::ExprBlock) {
        if !is_test(&block.attrs) {
            visit::visit_expr_block(self, block);
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_test(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_visibility(&mut self, _: &Visibility) {}
}
