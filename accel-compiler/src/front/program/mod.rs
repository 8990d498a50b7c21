//! The crate's declarations with their types: aliases, structs, traits, consts and functions.

mod bounds;
mod context;
mod derives;
mod records;
mod traits;
mod written;

pub use context::{Context, Demand, parameter_names, with_named_parameters};
pub use records::{Capture, StructField};
pub use traits::{Member, Selection, fresh};
pub use written::{Omitted, path_prefix};

use super::source::{Crate, Expansion, ItemId, Site};
use super::tree::{Body, Instance};
use super::types::{Head, Ty};
use crate::ir::Const;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

/// Aliases, bounds and consts that lead further than this are taken for a cycle.
const DEEPEST_DECLARATION: usize = 32;
/// Aliases that each use the next twice would otherwise take for ever.
const MOST_DECLARATIONS: usize = 100_000;
/// In declarations.
const MACRO_COST: usize = 100;

/// The later stages, which declarations need in their turn: a type may have a length that a `const fn` gives.
#[derive(Clone, Copy)]
pub struct Providers {
    /// The typed body of a function, const or static.
    pub body: for<'p> fn(&'p Program<'p>, &Instance) -> Result<Body, String>,
    /// The value of a constant expression of this type.
    pub constant: for<'p> fn(&'p Program<'p>, &syn::Expr, Ty, Context) -> Option<Const>,
}

pub struct Program<'a> {
    pub krate: Crate<'a>,
    providers: Providers,
    bodies: RefCell<HashMap<Instance, Result<Rc<Body>, String>>>,
    fields: RefCell<HashMap<Ty, Option<Rc<[StructField]>>>>,
    /// By the type, then the trait.
    derived: RefCell<HashMap<(ItemId, ItemId), Option<ItemId>>>,
    /// What each `impl` that has been tried is for, unless that is generic.
    impl_heads: RefCell<HashMap<ItemId, Head>>,
    depth: Cell<usize>,
    followed: Cell<usize>,
}

impl<'a> Program<'a> {
    pub fn new(krate: Crate<'a>, providers: Providers) -> Self {
        Self {
            krate,
            providers,
            bodies: RefCell::default(),
            fields: RefCell::default(),
            derived: RefCell::default(),
            impl_heads: RefCell::default(),
            depth: Cell::new(0),
            followed: Cell::new(0),
        }
    }

    /// Gives the next function a budget of its own, and forgets what running out may have spoilt.
    pub fn start_function(&self) {
        self.depth.set(0);
        if self.followed.take() >= MOST_DECLARATIONS {
            self.bodies.take();
            self.fields.take();
            self.derived.take();
            self.impl_heads.take();
        }
    }

    fn nested<R>(&self, work: impl FnOnce() -> Option<R>) -> Option<R> {
        let depth = self.depth.replace(self.depth.get() + 1);
        self.followed.update(|count| count + 1);
        let may_go_on = depth < DEEPEST_DECLARATION && self.followed.get() < MOST_DECLARATIONS;
        let result = if may_go_on { work() } else { None };
        self.depth.set(depth);
        result
    }

    /// Counts one step through a type, and says whether there have been too many.
    pub fn is_exhausted(&self) -> bool {
        self.nested(|| Some(())).is_none()
    }

    pub fn expand_macro(&self, site: &Site, call: &syn::Macro) -> Option<Expansion> {
        self.followed.update(|count| count + MACRO_COST);
        self.nested(|| self.krate.expand_macro(site, call))
    }

    /// The typed body of a helper function, const or static.
    pub fn body(&self, instance: &Instance) -> Result<Rc<Body>, String> {
        if let Some(known) = self.bodies.borrow().get(instance) {
            return known.clone();
        }
        let body = self.nested(|| Some((self.providers.body)(self, instance).map(Rc::new)));
        let too_deep = || {
            Err(format!(
                "declarations nest over {DEEPEST_DECLARATION} deep, or are over {MOST_DECLARATIONS}"
            ))
        };
        let body = body.unwrap_or_else(too_deep);
        self.bodies.borrow_mut().insert(instance.clone(), body.clone());
        body
    }

    /// A type as the user would write it.
    pub fn describe(&self, ty: &Ty) -> String {
        let parts: Vec<_> = ty.arguments.iter().map(|ty| self.describe(ty)).collect();
        let list = parts.join(", ");
        match &ty.head {
            Head::Variable(_) => "_".to_owned(),
            Head::Scalar(scalar) => scalar.to_string(),
            Head::Tuple => format!("({list})"),
            Head::Ref { mutable } => format!("&{}{list}", if *mutable { "mut " } else { "" }),
            Head::Slice | Head::Array => format!("[{}]", parts.join("; ")),
            Head::Count(count) => count.to_string(),
            Head::Struct(_) if self.is_raw_pointer(ty) => format!("*{list}"),
            Head::Struct(item) | Head::Enum(item) | Head::Variant(item, _) if parts.is_empty() => {
                self.krate.name(*item)
            }
            Head::Struct(item) | Head::Enum(item) | Head::Variant(item, _) => {
                format!("{}<{list}>", self.krate.name(*item))
            }
            Head::Callable => "impl Fn(..)".to_owned(),
            Head::Iterator => format!("impl Iterator<Item = {list}>"),
            Head::Opaque(name) | Head::ConstParameter(name) => name.to_string(),
            Head::Range { .. } => format!("Range<{list}>"),
            Head::Vec | Head::Box | Head::Option => format!("{:?}<{list}>", ty.head),
        }
    }
}
