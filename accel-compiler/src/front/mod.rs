//! From the annotated function's syntax, and the crate around it, to IR for each of its loops.

mod borrows;
mod callees;
mod captures;
pub mod chains;
pub mod depth;
pub mod directives;
pub mod extents;
pub mod groups;
mod hoisting;
pub mod host;
mod infer;
mod instances;
mod invocation;
mod library;
mod liveness;
mod lower;
pub mod marks;
mod parts;
mod picking;
mod plain_chains;
mod program;
pub mod rewording;
mod sinking;
mod source;
pub mod standard;
pub mod survey;
pub mod tree;
mod truth;
mod types;
mod uses;

pub use invocation::Invocation;
pub use library::Dependency;
pub use source::{holds, source_files};

use crate::diagnostic::{Obstacle, advice};
use crate::ir::capture::Captures;
use crate::ir::host::Premises;
use crate::ir::{Choice, Floats, Form, Loop, Lowered, Nest};
use crate::location::Location;
use program::{Program, Providers};
use source::{Crate, ScopeId, Site};
use std::path::PathBuf;
use std::rc::Rc;
use tree::{Body, Marked};

/// Where an annotated function was written.
#[derive(Clone)]
pub struct Origin {
    /// Its file on disk, if it has one.
    pub path: Option<PathBuf>,
    /// With the file's name as messages give it.
    pub at: Location,
}

/// The annotated function, with its names resolved and its types inferred.
pub struct Typed<'a> {
    program: Rc<Program<'a>>,
    scope: ScopeId,
    signature: syn::Signature,
    marked: syn::Block,
    /// Whether its panics may be reported at its caller.
    pub tracks_caller: bool,
    /// The body for the first choice of its type parameters.
    pub body: Rc<Body>,
    /// Each choice of scalars for its type parameters, with its body. Only a helper has none.
    pub instances: Vec<(Choice, Rc<Body>)>,
    /// If there was a choice, the body with none made, for loops that do not depend on it.
    pub unchosen: Option<Rc<Body>>,
}

/// What has been read of the crate, for functions that share it. Their [`Premises`] run together.
pub struct Reader<'a>(Rc<Program<'a>>);

impl<'a> Reader<'a> {
    pub fn new(invocation: &'a Invocation) -> Self {
        let providers = Providers {
            body: infer::item,
            constant: |program, value, ty, context| {
                lower::evaluate(program, &Rc::new(infer::constant(program, value, ty, context)))
            },
        };
        Self(Rc::new(Program::new(Crate::new(invocation), providers)))
    }
}

impl<'a> Typed<'a> {
    /// `marked` is the body after [`survey::survey`], and `written` the body before it.
    pub fn read(
        Reader(program): &Reader<'a>,
        origin: &Origin,
        signature: &syn::Signature,
        written: &syn::Block,
        marked: &syn::Block,
    ) -> Self {
        let program = Rc::clone(program);
        program.start_function();
        let krate = &program.krate;
        let found =
            origin.path.as_ref().and_then(|path| krate.locate(path, &signature.ident, written));
        let site = found.unwrap_or_else(|| Site::somewhere_in(krate.unread_scope()));
        let scope = site.scope;
        let instances = instances::choices(&program, scope, signature).into_iter().map(|choice| {
            let choose = |name: &syn::Ident| {
                choice.iter().find(|(other, _)| other == name).map(|&(_, ty)| ty.into())
            };
            let body =
                infer::function(&program, &site, signature, marked, origin.at.clone(), &choose);
            (choice, Rc::new(body))
        });
        let instances: Vec<_> = instances.collect();
        let unchosen = (!instances[0].0.is_empty()).then(|| {
            Rc::new(infer::function(&program, &site, signature, marked, origin.at.clone(), &|_| {
                None
            }))
        });
        let (body, signature, marked) =
            (Rc::clone(&instances[0].1), signature.clone(), marked.clone());
        Self { program, scope, signature, marked, tracks_caller: false, body, instances, unchosen }
    }

    /// A function that it calls. Its tokens have no spans and no marks.
    fn helper(&self, instance: &tree::Instance) -> Option<Self> {
        let syntax = self.program.krate.parse::<syn::ImplItemFn>(instance.item).ok()?;
        Some(Self {
            program: Rc::clone(&self.program),
            scope: instance.item.scope,
            signature: syntax.sig.clone(),
            marked: syntax.block.clone(),
            tracks_caller: false,
            body: self.program.body(instance).ok()?,
            instances: Vec::new(),
            unchosen: None,
        })
    }

    /// Whether rustc makes no code of it.
    pub fn is_only_checked(&self) -> bool {
        self.program.krate.invocation.is_only_checked
    }

    /// The name of a function of `std`.
    pub fn std_name(&self, instance: &tree::Instance) -> Option<String> {
        let krate = &self.program.krate;
        (krate.crate_name(instance.item.scope)? == "std").then(|| krate.name(instance.item))
    }

    /// A call that may consume an iterator is a loop only if its types say so.
    pub fn is_loop(&self, own: &Loop) -> bool {
        own.form != Form::Chain || self.body.marked.contains_key(&own.node)
    }

    /// The loop with this position, as a nest for each choice of type arguments that it depends on.
    pub fn lower(
        &self,
        loops: &[Loop],
        position: usize,
        floats: Floats,
    ) -> Result<Vec<Lowered>, Obstacle> {
        let own = &loops[position];
        let instance = |choice: &Choice, body| {
            let (nest, captures) = self.lower_in(body, own)?;
            let is_inlined = |other: &&Loop| {
                other.closures.iter().any(|node| captures.closures.contains(node))
                    || other.parent == Some(position) && other.last_line < own.at.line
            };
            let all = [own].into_iter().chain(loops.iter().filter(is_inlined));
            let origin = crate::ir::Origin {
                position,
                node: own.node,
                members: Vec::new(),
                at: own.at.clone(),
                lines: all.map(|each| (each.at.clone(), each.last_line)).collect(),
                choice: choice.clone(),
                floats,
                gpu_if: own.directives.gpu_if.clone(),
            };
            Ok(Lowered {
                origin: origin.into(),
                captures: captures.into(),
                nest,
                rewrites: Vec::new(),
            })
        };
        if let Some(Ok(only)) = self.unchosen.as_ref().map(|body| instance(&Choice::new(), body)) {
            return Ok(vec![only]);
        }
        let mut instances = self.instances.iter().map(|(choice, body)| instance(choice, body));
        let first = instances.next().expect("a function has an instance")?;
        Ok([first].into_iter().chain(instances.flatten()).collect())
    }

    fn lower_in(&self, body: &Rc<Body>, own: &Loop) -> Result<(Nest, Captures), Obstacle> {
        let Some(Marked::Root(root)) = body.marked.get(&own.node) else {
            let cause = "it lies under a `#[cfg]` or in a type";
            return Err(Obstacle::new(cause, advice::MOVE_OUT, &own.at));
        };
        lower::lower(&self.program, body, root, own).map_err(|mut obstacle| {
            obstacle
                .cause
                .extend(self.program.krate.uncovered_version().map(|note| format!("; {note}")));
            obstacle
        })
    }

    /// Complete once every loop has been lowered.
    pub fn premises(&self) -> Premises {
        let krate = &self.program.krate;
        let mut conditions = krate.conditions();
        conditions.push(("debug_assertions".to_owned(), krate.invocation.debug_assertions));
        Premises { module_path: krate.module_path(self.scope), conditions }
    }
}
