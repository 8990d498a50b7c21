//! Which arrays keep their device copy from one kernel to the next, and what ends that.
//!
//! A *hold* borrows an array while the device has it. Host code that names the array's variable, or
//! one that it borrows from, must first release the hold. What we miss is a borrow error, never
//! stale data. Where we cannot follow the borrows, an array is held for one launch only.

use super::Kernel;
use crate::front::Function;
use crate::front::capture::{HostArray, Path, Pointer, Root};
use crate::front::tree::{BindingId, Declared, Marked};
use crate::location::NodeId;
use std::collections::BTreeMap;
use syn::ext::IdentExt;

pub struct Residency {
    pub holds: Vec<Hold>,
    /// For each `swap` that moves only what is held, the pairs of holds that change places.
    pub swaps: BTreeMap<NodeId, Vec<[usize; 2]>>,
    /// The `len` calls that a hold can answer.
    pub lengths: BTreeMap<NodeId, usize>,
}

pub struct Hold {
    pub array: HostArray,
    /// The `let` that it follows, or none for a parameter.
    pub after: Option<NodeId>,
    pub root: String,
    /// Fields of the root that host code may use without touching the array.
    pub siblings: Vec<syn::Member>,
    /// The variables that the root may borrow from.
    pub lenders: Vec<Lender>,
    /// Whether the array dies with the hold.
    pub is_local: bool,
    /// Whether host code cannot change it, so that its device copy stays good.
    pub is_frozen: bool,
}

pub struct Lender {
    pub name: String,
    /// Every variable that may borrow from it.
    pub borrowers: Vec<String>,
}

impl Residency {
    pub fn new(function: &Function, kernels: &[Kernel]) -> Self {
        let mut holds: Vec<Hold> = Vec::new();
        for array in kernels.iter().flat_map(|k| k.captures.arrays.values()) {
            if holds.iter().all(|hold| hold.array != *array) {
                holds.extend(Hold::new(function, array));
            }
        }
        let (body, mut swaps, mut lengths) = (&function.body, BTreeMap::new(), BTreeMap::new());
        for (&node, marked) in &body.marked {
            match marked {
                Marked::Swap(a, b) => {
                    let paths = Path::behind(a, body).zip(Path::behind(b, body));
                    swaps.extend(paths.and_then(|(a, b)| Some((node, pairs(&holds, &a, &b)?))));
                }
                Marked::Length(array) => {
                    let array =
                        Path::behind(array, body).map(|path| HostArray { path, nesting: 0 });
                    let hold = holds.iter().position(|hold| Some(&hold.array) == array.as_ref());
                    lengths.extend(hold.map(|hold| (node, hold)));
                }
                Marked::Loop(_) => {}
            }
        }
        Self { holds, swaps, lengths }
    }
}

fn pairs(holds: &[Hold], a: &Path, b: &Path) -> Option<Vec<[usize; 2]>> {
    let under = |prefix| {
        holds.iter().enumerate().filter_map(move |(k, h)| Some((k, h.array.path.below(prefix)?)))
    };
    let pairs: Vec<_> = under(a)
        .map(|(first, steps)| Some([first, under(b).find(|other| other.1 == steps)?.0]))
        .collect::<Option<_>>()?;
    (!pairs.is_empty() && pairs.len() == under(b).count()).then_some(pairs)
}

impl Hold {
    fn new(function: &Function, array: &HostArray) -> Option<Self> {
        let Root::Variable(root) = array.path.root else { return None };
        let (body, path) = (&function.body, &array.path);
        let binding = &body.bindings[root];
        let references: Vec<_> =
            path.pointers().filter(|&pointer| pointer != Pointer::Box).collect();
        let is_replaceable = binding.mutable || references.first() == Some(&Pointer::Mutable);
        let after = match binding.declared {
            Declared::Parameter => None,
            // A reference that can be pointed elsewhere may come to borrow from anything.
            Declared::Let(_) if binding.mutable && !references.is_empty() => return None,
            Declared::Let(_) if is_replaceable && references.len() > 1 => return None,
            Declared::Let(node) => Some(node?),
            Declared::Deferred | Declared::Pattern | Declared::Doubtful => return None,
        };
        let lenders = if references.is_empty() { Vec::new() } else { body.lenders(root)? };
        let name = |id: BindingId| body.bindings[id].name.unraw().to_string();
        let lender = |id| {
            let borrowers = body.bindings.iter().filter(|&(other, _)| body.may_borrow(other, id));
            Lender { name: name(id), borrowers: borrowers.map(|(other, _)| name(other)).collect() }
        };
        Some(Self {
            array: array.clone(),
            after,
            root: name(root),
            siblings: function.siblings(path),
            lenders: lenders.into_iter().map(lender).collect(),
            // A struct around it could have a `Drop` that looks at it.
            is_local: references.is_empty() && path.fields().next().is_none(),
            is_frozen: !is_replaceable,
        })
    }

    /// Whether the array can be borrowed mutably, given that its root can.
    pub fn is_writable(&self) -> bool {
        self.array.path.pointers().all(|pointer| pointer != Pointer::Shared)
    }
}
