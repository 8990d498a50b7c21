//! From the annotated function's syntax, and the crate around it, to IR for each of its loops.

mod borrows;
pub mod capture;
pub mod directives;
mod infer;
mod invocation;
mod lower;
pub mod marks;
mod program;
mod source;
pub mod standard;
pub mod survey;
pub mod tree;
mod types;

pub use invocation::Invocation;
pub use lower::Lowered;

use crate::location::{Location, NodeId};
use capture::{Path, Root, Step};
use program::Program;
use source::{Crate, ScopeId};
use std::path::PathBuf;
use std::rc::Rc;
use tree::{Body, Marked, Obstacle, advice};

/// Where an annotated function was written.
pub struct Origin {
    /// Its file on disk, if it has one.
    pub path: Option<PathBuf>,
    /// With the file's name as messages give it.
    pub at: Location,
}

/// The annotated function, with its names resolved and its types inferred.
pub struct Function<'a> {
    program: Program<'a>,
    scope: ScopeId,
    pub body: Rc<Body>,
}

/// What reading the crate took for granted, for rustc to confirm.
pub struct Premises {
    pub module_path: Option<String>,
    /// `cfg` predicates with their truth.
    pub conditions: Vec<(String, bool)>,
}

impl<'a> Function<'a> {
    /// `marked` is the body after [`survey::survey`], and `written` the body before it.
    pub fn read(
        invocation: &'a Invocation,
        origin: &Origin,
        signature: &syn::Signature,
        written: &syn::Block,
        marked: &syn::Block,
    ) -> Self {
        let program = Program::new(Crate::new(invocation));
        let krate = &program.krate;
        let found =
            origin.path.as_ref().and_then(|path| krate.locate(path, &signature.ident, written));
        let scope = found.unwrap_or_else(|| krate.unread_scope());
        let context = program.context_in(scope, &mut types::Table::default());
        let body =
            Rc::new(infer::function(&program, context, signature, marked, origin.at.clone()));
        Self { program, scope, body }
    }

    pub fn lower(&self, node: NodeId, at: &Location) -> Result<Lowered, Obstacle> {
        match self.body.marked.get(&node) {
            Some(Marked::Loop(each)) => lower::for_loop(&self.program, &self.body, each),
            _ => Err(Obstacle::new("it lies under a `#[cfg]` or in a type", advice::MOVE_OUT, at)),
        }
    }

    /// Complete once every loop has been lowered.
    pub fn premises(&self) -> Premises {
        let krate = &self.program.krate;
        let mut conditions = krate.conditions();
        conditions.push(("debug_assertions".to_owned(), krate.invocation.debug_assertions));
        Premises { module_path: krate.module_path(self.scope), conditions }
    }

    /// The other fields of the first struct or tuple on the way to `path`.
    pub fn siblings(&self, path: &Path) -> Vec<syn::Member> {
        let (&Root::Variable(root), Some(own)) = (&path.root, path.fields().next()) else {
            return Vec::new();
        };
        let pointers = path.steps.iter().take_while(|step| matches!(step, Step::Deref(_)));
        let root = self.body.types.solved(&self.body.bindings[root].ty);
        let owner = pointers.fold(&root, |ty, _| ty.inner());
        let fields = self.program.fields(owner).unwrap_or_default().into_iter();
        fields.map(|other| other.field.member).filter(|member| *member != own.member).collect()
    }
}
