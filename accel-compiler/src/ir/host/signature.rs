//! What the passes and the printer need to know of a function's signature.

#[derive(Clone)]
pub struct Signature {
    pub entry: Entry,
    /// Whether an annotated caller may pass it arrays, or take one from it.
    pub trades_arrays: bool,
    /// Whether its panics may be reported at its caller.
    pub tracks_caller: bool,
    /// Whether its kernels depend on its type arguments.
    pub is_generic: bool,
    /// Absent if its body would mean something else in a closure.
    pub outline: Option<Outline>,
}

/// How a function takes its caller's arrays.
#[derive(Clone)]
pub struct Entry {
    /// The hash by which a caller names it.
    pub callee: u64,
    pub references: Vec<Reference>,
}

/// A parameter that is written as a reference.
#[derive(Clone)]
pub struct Reference {
    pub position: usize,
    /// Whether it stands for the caller's variable all through. If not, its arrays go to the host at once.
    pub is_followed: bool,
    pub aliasing: Aliasing,
}

/// What keeps a write-back within what the optimiser assumes of a parameter.
#[derive(Clone)]
pub enum Aliasing {
    /// It is unused, or nothing is written back into its own bytes.
    Harmless,
    /// A shared slice is replaced by one that is not taken to be constant.
    Reborrow { name: syn::Ident, is_mutable: bool },
    /// A mutable reference has its provenance exposed.
    Expose(syn::Ident),
}

/// The signature of a closure that can hold the function's body.
#[derive(Clone)]
pub struct Outline {
    pub output: syn::Type,
    /// Only as parameters are references known not to overlap. All else is captured.
    pub parameters: Vec<(syn::Ident, syn::PatType)>,
}

/// What reading the crate took for granted, for rustc to confirm.
#[derive(Default)]
pub struct Premises {
    pub module_path: Option<String>,
    /// `cfg` predicates with their truth.
    pub conditions: Vec<(String, bool)>,
}
